//! The parameters of a payload whose length does not give them, as a ribbon's does not.

use crate::store::le_u32;

/// The parameters that are stored beside a payload.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Shape {
    /// Fingerprint bits, from 1 to 32.
    pub columns: u8,
    pub layers: u8,
    /// Buckets in the first layer.
    pub first_layer: u32,
    /// How many blocks, from the first, have one column fewer. They come first because a bucket's
    /// second block must have all the columns of its first.
    pub narrow: u32,
}

impl Shape {
    pub(crate) const LEN: usize = 10;

    pub(crate) fn to_bytes(self) -> [u8; Self::LEN] {
        let ([a, b, c, d], [e, f, g, h]) =
            (self.first_layer.to_le_bytes(), self.narrow.to_le_bytes());
        [self.columns, self.layers, a, b, c, d, e, f, g, h]
    }

    /// Reads a shape that nothing has checked. Probes shift by the columns, so those are forced into
    /// range.
    #[inline(always)]
    pub(crate) fn from_bytes(bytes: &[u8; Self::LEN]) -> Self {
        let (first_layer, narrow) = (le_u32(bytes, 2), le_u32(bytes, 6));
        Self { columns: bytes[0].wrapping_sub(1) % 32 + 1, layers: bytes[1], first_layer, narrow }
    }
}

/// Where one filter or partition lies: the words `start..end`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Region {
    pub start: u32,
    pub end: u32,
    pub shape: Shape,
}

impl Region {
    /// The region of `len` bytes from byte `start`.
    #[inline(always)]
    pub(crate) fn new(start: u64, len: u64, shape: Shape) -> Self {
        let start = (start / 4) as u32;
        Self { start, end: start.wrapping_add((len / 4) as u32), shape }
    }

    /// The payload of an unpartitioned ribbon, whose `body` ends in its shape.
    #[inline(always)]
    pub(crate) fn of(body: &[u8]) -> Self {
        let (payload, shape) = body.split_last_chunk().unwrap_or((&[], &[0; Shape::LEN]));
        Self::new(0, payload.len() as u64, Shape::from_bytes(shape))
    }
}

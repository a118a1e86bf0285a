//! A key's equation, and where a ribbon keeps what. Building and probing both go by this file.
//!
//! ```text
//! | block 0 | block 1 | ... | padding | ... thresholds, last first | sizes of layers 1, 2, ... |
//! ```
//!
//! There is one block more than there are buckets. A block has `W / 2` parts of 32 slots, and a
//! part is one 32-bit word for each column. Thresholds and layer sizes are found from the end, so
//! that a probe needs no count of blocks.

use crate::arch::window::Offsets;
use crate::error::{Error, Result};
use crate::format::le_u32;
use crate::hash::wide_mul;

/// A bucket with threshold `t` keeps the keys whose rank, from 0 to 15, is below `KEPT_RANKS[t]`.
/// Most overflows are of a few keys, so the first step is the small one.
pub(super) const KEPT_RANKS: [u8; 4] = [16, 13, 9, 0];

/// Each layer takes some 5% of the keys of the one before, so ten would do for any honest input.
pub(super) const MAX_LAYERS: u8 = 64;

/// What a vector load may read past the last block's first word.
const OVERREAD: u64 = 32;

/// The hash that a layer works from, given the one before: for the first layer, the key's. It is a
/// bijection, and strong enough that counters and other weak hashes spread over the buckets.
#[inline(always)]
pub(super) fn remix(hash: u64) -> u64 {
    hash.wrapping_mul(0xBF58_476D_1CE4_E5B9).swap_bytes().wrapping_mul(0x94D0_49BB_1331_11EB)
}

/// A key's bucket among a layer's `buckets`, and its rank there. Sorting by `mixed` sorts by both.
#[inline(always)]
pub(super) fn place(mixed: u64, buckets: u32) -> (u64, u8) {
    let (bucket_and_rank, _) = wide_mul(mixed, 16 * u64::from(buckets));
    (bucket_and_rank / 16, bucket_and_rank as u8 % 16)
}

/// A key's coefficients and its fingerprint, whose bit `c` is the right side in column `c`.
#[inline(always)]
pub(super) fn equation<const W: usize>(mixed: u64) -> ([u32; W], u32) {
    let (fingerprint, first) = wide_mul(mixed, 0xD6E8_FEB8_6659_FD93);
    let second = first.swap_bytes().wrapping_mul(0xFF51_AFD7_ED55_8CCD);
    let words = [first, first >> 32, second, second >> 32];
    (core::array::from_fn(|w| words[w] as u32), fingerprint as u32)
}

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

    #[inline(always)]
    pub(crate) fn from_bytes(bytes: &[u8; Self::LEN]) -> Self {
        let (first_layer, narrow) = (le_u32(bytes, 2), le_u32(bytes, 6));
        Self { columns: bytes[0], layers: bytes[1], first_layer, narrow }
    }

    /// Checks in constant time that a payload of `len` bytes can have this shape.
    #[inline]
    pub(crate) fn check(self, words: usize, len: usize) -> Result<()> {
        let in_range = (1..=32).contains(&self.columns) && (1..=MAX_LAYERS).contains(&self.layers);
        if in_range && self.payload_len(words, u64::from(self.first_layer)) <= len as u64 {
            return Ok(());
        }
        Err(Error::Damaged("its ribbon parameters do not fit its size"))
    }

    #[inline(always)]
    pub(super) fn columns_of(self, block: u64) -> u32 {
        // Stored parameters may be anything, and the result is used to shift.
        (u32::from(self.columns).saturating_sub(u32::from(block < u64::from(self.narrow)))).min(32)
    }

    /// The byte offset of a block, in a ribbon whose equations have `words` words.
    #[inline(always)]
    pub(super) fn block_offset(self, words: usize, block: u64) -> u64 {
        let columns = (block * u64::from(self.columns)).wrapping_sub(block.min(self.narrow.into()));
        columns.wrapping_mul(2 * words as u64)
    }

    /// The length of a payload with `buckets` buckets in all: whole columns of a block.
    #[inline]
    pub(super) fn payload_len(self, words: usize, buckets: u64) -> u64 {
        let tail = buckets.div_ceil(4) + 4 * (u64::from(self.layers) - 1);
        self.block_offset(words, buckets + 1)
            + tail.max(OVERREAD).next_multiple_of(2 * words as u64)
    }
}

/// One filter or partition: the bytes `start..end`. Its reads stay within `bytes` whatever the
/// other fields say.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub bytes: &'a [u8],
    pub start: usize,
    pub end: usize,
    pub shape: Shape,
}

impl View<'_> {
    /// Where the size of a layer after the first is stored.
    #[inline(always)]
    pub(super) fn layer_size_at(self, layer: u8) -> usize {
        self.end.wrapping_sub(4 * usize::from(self.shape.layers.wrapping_sub(layer)))
    }

    #[inline(always)]
    pub(super) fn layer_size(self, layer: u8) -> u32 {
        match layer {
            0 => self.shape.first_layer,
            _ => le_u32(self.bytes, self.layer_size_at(layer)),
        }
    }

    /// The byte that holds a bucket's threshold, in bits `2 * (bucket % 4)` and the next.
    #[inline(always)]
    pub(super) fn threshold_at(self, bucket: u64) -> usize {
        self.layer_size_at(1).wrapping_sub(1).wrapping_sub((bucket / 4) as usize)
    }

    #[inline(always)]
    pub(super) fn kept_ranks(self, bucket: u64) -> u8 {
        kept_ranks(self.bytes, self.threshold_at(bucket), bucket as u8)
    }

    #[inline(always)]
    pub(super) fn offsets<const W: usize>(self, bucket: u64) -> Offsets<W> {
        let first = self.start.wrapping_add(self.shape.block_offset(W, bucket) as usize);
        let mut offsets = [first; W];
        for word in 1..W {
            let columns = self.shape.columns_of(bucket + ((word - 1) / (W / 2)) as u64);
            offsets[word] = offsets[word - 1].wrapping_add(4 * columns as usize);
        }
        offsets
    }
}

#[inline(always)]
pub(super) fn kept_ranks(bytes: &[u8], threshold_at: usize, bucket: u8) -> u8 {
    let four = bytes.get(threshold_at).copied().unwrap_or(0);
    KEPT_RANKS[usize::from(four >> (2 * (bucket % 4)) & 3)]
}

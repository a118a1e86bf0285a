//! A key's equation, and where a ribbon keeps what. Building and probing both go by this file.
//!
//! ```text
//! | block 0 | block 1 | ... | padding | ... thresholds, last first | sizes of layers 1, 2, ... |
//! ```
//!
//! All offsets count 32-bit words. There is one block more than there are buckets. A block has
//! `W / 2` parts of 32 slots, and a part is one word for each column. Thresholds and layer sizes are
//! found from the end, so that a probe needs no count of blocks. Stored numbers may be anything, so
//! arithmetic on them wraps.

use crate::arch::kernels::ribbon_window::Words;
use crate::arch::wide_mul;
use crate::error::{Error, Result};
use crate::families::{Region, Shape};

/// A bucket with threshold `t` keeps the keys whose rank, from 0 to 15, is below `KEPT_RANKS[t]`.
/// Most overflows are of a few keys, so the first step is the small one.
pub(super) const KEPT_RANKS: [u8; 4] = [16, 13, 9, 0];

/// Each layer takes some 5% of the keys of the one before, so ten would do for any honest input.
pub(super) const MAX_LAYERS: u8 = 64;

/// The words that a vector load may read past the last block.
const OVERREAD: u64 = 8;

/// The hash that a layer works from, given the one before: for the first layer, the key's. It is a
/// bijection, and strong enough that counters and other weak hashes spread over the buckets.
#[inline(always)]
pub(super) fn remix(hash: u64) -> u64 {
    hash.wrapping_mul(0xBF58_476D_1CE4_E5B9).swap_bytes().wrapping_mul(0x94D0_49BB_1331_11EB)
}

/// Sixteen times a key's bucket among a layer's `buckets`, plus its rank there. Sorting by `mixed`
/// sorts by both.
#[inline(always)]
pub(super) fn position(mixed: u64, buckets: u32) -> u32 {
    wide_mul(mixed, buckets.wrapping_mul(16).into()).0 as u32
}

/// A key's bucket and rank.
#[inline(always)]
pub(super) fn place(mixed: u64, buckets: u32) -> (u32, u8) {
    let position = position(mixed, buckets);
    (position / 16, position as u8 % 16)
}

/// A key's coefficients and its fingerprint, whose bit `c` is the right side in column `c`.
#[inline(always)]
pub(super) fn equation<const W: usize>(mixed: u64) -> ([u32; W], u32) {
    let (fingerprint, first) = wide_mul(mixed, 0xD6E8_FEB8_6659_FD93);
    let second = first.swap_bytes().wrapping_mul(0xFF51_AFD7_ED55_8CCD);
    let words: [u32; 4] = bytemuck::cast([first.to_le(), second.to_le()]);
    (core::array::from_fn(|w| u32::from_le(words[w])), fingerprint as u32)
}

impl Shape {
    /// Reads a shape, and checks in constant time that a payload of `len` bytes can have it.
    #[inline]
    pub(crate) fn checked(bytes: &[u8; Self::LEN], words: usize, len: usize) -> Result<Self> {
        let shape = Self::from_bytes(bytes);
        if shape.columns == bytes[0]
            && (1..=MAX_LAYERS).contains(&shape.layers)
            && (shape.payload_len(words, shape.first_layer)..=Words::MAX_BYTES)
                .contains(&(len as u64))
        {
            return Ok(shape);
        }
        Err(Error::Damaged("its ribbon parameters do not fit its size"))
    }

    /// How many vectors of eight columns cover a block.
    #[inline(always)]
    pub(super) fn groups(self) -> u32 {
        u32::from(self.columns).div_ceil(8)
    }

    #[inline(always)]
    pub(super) fn columns_of(self, block: u32) -> u32 {
        u32::from(self.columns) - u32::from(block < self.narrow)
    }

    /// The offset of a block, in a ribbon whose equations have `words` words.
    #[inline(always)]
    pub(super) fn block_offset(self, words: usize, block: u32) -> u32 {
        let columns = block.wrapping_mul(self.columns.into()).wrapping_sub(block.min(self.narrow));
        columns.wrapping_mul(words as u32 / 2)
    }

    /// The bytes in a payload of `buckets` buckets in all: a multiple of one column of one block.
    #[inline]
    pub(super) fn payload_len(self, words: usize, buckets: u32) -> u64 {
        let (parts, blocks) = (words as u64 / 2, u64::from(buckets) + 1);
        let columns = blocks * u64::from(self.columns) - blocks.min(self.narrow.into());
        let tail = u64::from(buckets.div_ceil(16)) + u64::from(self.layers) - 1;
        4 * (parts * columns + tail.max(OVERREAD).next_multiple_of(parts))
    }
}

/// A region with the bytes that it lies in.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub words: Words<'a>,
    pub region: Region,
}

impl core::ops::Deref for View<'_> {
    type Target = Region;

    #[inline(always)]
    fn deref(&self) -> &Region {
        &self.region
    }
}

impl View<'_> {
    #[inline(always)]
    pub(super) fn layer_size(self, layer: u8) -> u32 {
        match layer {
            0 => self.shape.first_layer,
            _ => self.words.word(self.layer_size_at(layer)),
        }
    }

    #[inline(always)]
    pub(super) fn kept_ranks(self, bucket: u32) -> u8 {
        KEPT_RANKS[(self.words.word(self.threshold_at(bucket)) >> (2 * (bucket % 16))) as usize % 4]
    }
}

impl Region {
    #[inline(always)]
    pub(crate) fn view(self, bytes: &[u8]) -> View<'_> {
        View { words: Words::new(bytes), region: self }
    }

    /// Where the size of a layer after the first is stored.
    #[inline(always)]
    pub(super) fn layer_size_at(self, layer: u8) -> u32 {
        self.end.wrapping_sub(self.shape.layers.into()).wrapping_add(layer.into())
    }

    /// The word that holds a bucket's threshold, in bit `2 * (bucket % 16)` and the next.
    #[inline(always)]
    pub(super) fn threshold_at(self, bucket: u32) -> u32 {
        self.layer_size_at(0).wrapping_sub(bucket / 16)
    }

    /// Where each part of a bucket's two blocks starts.
    #[inline(always)]
    pub(super) fn offsets<const W: usize>(self, bucket: u32) -> [u32; W] {
        let mut offsets = [self.start.wrapping_add(self.shape.block_offset(W, bucket)); W];
        for w in 1..W {
            let block = bucket.wrapping_add(((w - 1) / (W / 2)) as u32);
            offsets[w] = offsets[w - 1].wrapping_add(self.shape.columns_of(block));
        }
        offsets
    }
}

//! RocksDB's Standard128 ribbon (Dillinger and Walzer, 2021).
//!
//! The body is a solved system of equations over GF(2), stored in blocks of 128 slots. A block has
//! one 128-bit segment for each of its columns, and the first blocks have one column fewer.

use cribble::batch::prefetch;

use crate::bits::array;

#[derive(Clone, Copy, Debug)]
pub(super) struct Ribbon {
    seed: u32,
    /// At least 2.
    blocks: u32,
    /// The columns of the later blocks.
    columns: u32,
    /// How many blocks have a column fewer.
    narrow_blocks: u32,
}

impl Ribbon {
    pub(super) fn new(body_len: usize, seed: u8, blocks: u32) -> Self {
        let segments = body_len as u64 / 16;
        let (columns, narrow_blocks) = match segments.div_ceil(blocks.into()) {
            33.. => (32, 0),
            columns => (columns as u32, (columns * u64::from(blocks) - segments) as u32),
        };
        let spread = u64::from(seed).wrapping_mul(0xC782_19A2_3EEA_DD03);
        let seed = (spread ^ (spread & 0xF0F0_F0F0_F0F0_F0F0) >> 4) as u32;
        Self { seed, blocks, columns, narrow_blocks }
    }

    /// An equation spans 128 slots, so none starts in the last 127.
    pub(super) fn starts(self) -> u32 {
        128 * self.blocks - 127
    }

    /// The key's seeded hash; the byte offset and columns of its first block; its slot there.
    #[inline]
    fn place(self, hash: u64) -> (u64, usize, usize, u32) {
        let seeded = (hash ^ u64::from(self.seed)).wrapping_mul(0x6193_D459_236A_3A0D);
        let start = ((u128::from(seeded) * u128::from(self.starts())) >> 64) as u32;
        let block = start / 128;
        let segment = block * self.columns - block.min(self.narrow_blocks);
        let columns = self.columns - u32::from(block < self.narrow_blocks);
        (seeded, 16 * segment as usize, columns as usize, start % 128)
    }

    #[inline]
    pub(super) fn prefetch(self, body: &[u8], hash: u64) {
        let (_, offset, columns, _) = self.place(hash);
        // Two blocks, and one line more because they need not start on one.
        for line in 0..=columns.div_ceil(2) {
            prefetch(body, offset + 64 * line);
        }
    }

    #[inline]
    pub(super) fn test(self, body: &[u8], hash: u64) -> bool {
        let (seeded, offset, columns, slot) = self.place(hash);
        let a = seeded.wrapping_mul(0xC28F_8282_2B65_0BED);
        let coefficients = u128::from(a) << 64 | u128::from(a ^ 0xC367_844A_6E52_731D) | 1;
        let result = a.swap_bytes() as u32;
        // An equation that starts a block does not reach the next one, which may not exist.
        let (next, spill) = match slot {
            0 => (0, 0),
            _ => (columns, coefficients >> (128 - slot)),
        };
        let segment = |i| u128::from_le_bytes(array(body, offset + 16 * i));
        (0..columns).all(|c| {
            let terms = segment(c) & coefficients << slot ^ segment(next + c) & spill;
            (terms.count_ones() ^ result >> c) & 1 == 0
        })
    }

    /// Each column halves the rate, so it is doubled for the starts in narrow blocks.
    pub(super) fn fpr(self) -> f64 {
        let narrow = f64::from(128 * self.narrow_blocks) / f64::from(self.starts());
        (1.0 + narrow.min(1.0)) * 0.5f64.powi(self.columns as i32)
    }
}

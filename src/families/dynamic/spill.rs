//! The numbers that their lines have no room for.

use alloc::vec::Vec;
use core::hint::select_unpredictable;

use crate::arch::{prefetch_near, wide_mul};
use crate::error::Result;
use crate::store::reserve_exact;

/// Ascending numbers, each in as few little-endian bytes as the largest that could come needs.
#[derive(Clone, Copy)]
pub(crate) struct Spill<B = Vec<u8>> {
    bytes: B,
    len: usize,
    width: usize,
    /// 2^64 over how many numbers there could be.
    scale: u64,
}

/// How far from its even place a number is looked for first. Spills come in clumps, and in a shard of
/// the usual size this is over two standard deviations.
const NEAR: usize = 63;

/// The bytes that a number up to `most` takes.
#[inline]
fn width(most: u64) -> usize {
    (most | 1).ilog2() as usize / 8 + 1
}

impl<B: AsRef<[u8]>> Spill<B> {
    /// The numbers, none above `most`, in these bytes.
    #[inline]
    pub(crate) fn new(bytes: B, most: u64) -> Self {
        let (width, scale) = (width(most), u64::MAX / most.saturating_add(1));
        Self { len: bytes.as_ref().len() / width, width, scale, bytes }
    }

    #[inline]
    pub(crate) fn as_bytes(&self) -> &[u8] {
        self.bytes.as_ref()
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub(crate) fn get(&self, index: usize) -> Option<u64> {
        (index < self.len).then(|| self.at(index))
    }

    #[inline(always)]
    fn at(&self, index: usize) -> u64 {
        let from = &self.as_bytes()[index * self.width..];
        let word = match from.first_chunk() {
            Some(word) => u64::from_le_bytes(*word),
            None => from.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        word & u64::MAX >> (64 - 8 * self.width)
    }

    /// The indexes about the place that a number would have among evenly spread ones.
    #[inline(always)]
    fn near(&self, number: u64) -> (usize, usize) {
        let even = wide_mul(number.wrapping_mul(self.scale), self.len as u64).0 as usize;
        (even.saturating_sub(NEAR), self.len.min(even + NEAR))
    }

    /// Starts fetching what [`rank`](Self::rank) will most likely read, so that its misses overlap.
    #[inline(always)]
    pub(crate) fn prefetch(&self, number: u64) {
        let start = self.near(number).0.saturating_sub(1) * self.width;
        (0..=2 * self.width).for_each(|line| prefetch_near(self.as_bytes(), start + 64 * line));
    }

    /// How many are smaller than `number`.
    #[inline]
    pub(crate) fn rank(&self, number: u64) -> usize {
        self.prefetch(number);
        let (low, high) = self.near(number);
        let is_near = (low == 0 || self.at(low - 1) < number)
            && self.get(high).is_none_or(|next| next >= number);
        let (mut low, mut left) = if is_near { (low, high - low) } else { (0, self.len) };
        while left > 1 {
            let half = left / 2;
            low = select_unpredictable(self.at(low + half - 1) < number, low + half, low);
            left -= half;
        }
        low + usize::from(self.get(low).is_some_and(|found| found < number))
    }

    /// How many of those from `index` on equal `number`.
    #[inline]
    pub(crate) fn copies(&self, index: usize, number: u64) -> u32 {
        (index..self.len).take_while(|&index| self.at(index) == number).count() as u32
    }
}

impl Spill {
    /// Changes nothing if it fails.
    pub(crate) fn insert(&mut self, index: usize, number: u64) -> Result<()> {
        let (at, end) = (index * self.width, self.bytes.len());
        if self.bytes.capacity() - end < self.width {
            // Doubling would cost a full filter 3% more memory.
            reserve_exact(&mut self.bytes, end / 16 + 16)?;
        }
        self.bytes.resize(end + self.width, 0);
        self.bytes.copy_within(at..end, at + self.width);
        self.bytes[at..][..self.width].copy_from_slice(&number.to_le_bytes()[..self.width]);
        self.len += 1;
        Ok(())
    }

    pub(crate) fn remove(&mut self, index: usize) {
        self.bytes.drain(index * self.width..(index + 1) * self.width);
        self.len -= 1;
    }

    pub(crate) fn clear(&mut self) {
        self.bytes.clear();
        self.len = 0;
    }

    pub(crate) fn memory(&self) -> usize {
        self.bytes.capacity()
    }
}

//! Ascending numbers in the Elias-Fano code.
//!
//! ```text
//! | samples | buckets | low bits |
//! ```
//!
//! A number's high bits name its bucket. Each bucket is stored as a one for each of its numbers, and
//! then a zero. A sample counts the numbers before every [`STRIDE`]th bucket, so that a search skips
//! to within a few words. The low bits are packed at a fixed width.

use alloc::vec::Vec;
use core::hint::select_unpredictable;

use crate::arch::{Select, prefetch_near};

const STRIDE: usize = 128;

/// So many bits can be read with one load, wherever in a byte they start.
const WIDEST: u32 = 56;

/// The most bytes in a page, and so in a sequence.
pub(super) const PAGE: usize = 4096;

/// The sizes of a sequence. Those that are stored may be any at all.
#[derive(Clone, Copy, Default)]
pub(super) struct Shape {
    len: usize,
    buckets: usize,
    width: u32,
}

impl Shape {
    /// The smallest shape for `len` numbers up to `last`.
    pub(super) fn new(len: usize, last: u64) -> Self {
        // A bucket costs 9/8 of a bit with its samples, so halving more than these pays for a bit.
        let most = len as u64 * 7 / 4 + 1;
        let near = most.leading_zeros().saturating_sub(last.leading_zeros());
        let width = (near + u32::from(last >> near >= most)).min(WIDEST);
        Self { len, buckets: (last >> width) as usize + 1, width }
    }

    #[inline(always)]
    pub(super) fn from_bytes([a, b, c, d, width]: [u8; 5]) -> Self {
        let (len, buckets) = (u16::from_le_bytes([a, b]), u16::from_le_bytes([c, d]));
        Self { len: len.into(), buckets: buckets.into(), width: WIDEST.min(width.into()) }
    }

    /// Both counts fit, since each number and each bucket takes a bit of a page.
    pub(super) fn to_bytes(self) -> [u8; 5] {
        let (len, buckets) = (self.len.to_le_bytes(), self.buckets.to_le_bytes());
        [len[0], len[1], buckets[0], buckets[1], self.width as u8]
    }

    #[inline(always)]
    pub(super) fn len(self) -> usize {
        self.len
    }

    #[inline(always)]
    fn buckets_at(self) -> usize {
        2 * (self.buckets.saturating_sub(1) / STRIDE)
    }

    #[inline(always)]
    fn lows_at(self) -> usize {
        self.buckets_at() + (self.len + self.buckets).div_ceil(8)
    }

    #[inline(always)]
    pub(super) fn bytes(self) -> usize {
        self.lows_at() + (self.len * self.width as usize).div_ceil(8)
    }

    /// Appends the `numbers` that the shape was made for to `out`, which has room for them.
    #[inline(always)]
    pub(super) fn write(self, numbers: impl Iterator<Item = u64>, out: &mut Vec<u8>) {
        const WORDS: usize = PAGE / 8;
        let (mut buckets, mut lows) = ([[0; 8]; WORDS], [[0; 8]; WORDS]);
        let (mut sample_at, mut ones, mut ones_at) = (STRIDE, 0, 0);
        let (mut held, mut held_bits, mut lows_at) = (0, 0, 0);
        for (rank, number) in numbers.enumerate() {
            let (bucket, low) = ((number >> self.width) as usize, number & ((1 << self.width) - 1));
            while bucket >= sample_at {
                out.extend((rank as u16).to_le_bytes());
                sample_at += STRIDE;
            }
            // The word stays in a register, since reading back the last store would take longer.
            let at = (bucket + rank) / 64;
            ones = select_unpredictable(at == ones_at, ones, 0u64) | 1 << ((bucket + rank) % 64);
            (buckets[at % WORDS], ones_at) = (ones.to_le_bytes(), at);

            (held, held_bits) = (held | low << held_bits, held_bits + self.width);
            if held_bits >= 64 {
                lows[lows_at % WORDS] = held.to_le_bytes();
                (lows_at, held_bits) = (lows_at + 1, held_bits - 64);
                held = low >> (self.width - held_bits);
            }
        }
        lows[lows_at] = held.to_le_bytes();
        out.extend(&buckets.as_flattened()[..self.lows_at() - self.buckets_at()]);
        out.extend(&lows.as_flattened()[..self.bytes() - self.lows_at()]);
    }

    /// Sets `out` from the numbers in `bytes`, which start with the sequence. Forged bytes may have too
    /// few for all of it.
    #[inline(always)]
    pub(super) fn read<T>(self, bytes: &[u8], out: &mut [T], make: impl Fn(u64) -> T) {
        let (mut rest, mut bit, mut bucket) = (out, 8 * self.lows_at(), 0u64);
        for at in (self.buckets_at()..self.lows_at()).step_by(8) {
            let (mut ones, slots) = (word(bytes, at), rest.len());
            let (own, later) = rest.split_at_mut(slots.min(ones.count_ones() as usize));
            for slot in own {
                let high = bucket.wrapping_add(ones.trailing_zeros().into());
                let low = word(bytes, bit / 8) >> (bit % 8) & ((1 << self.width) - 1);
                *slot = make(high << self.width | low);
                (ones, bit, bucket) =
                    (ones & (ones - 1), bit + self.width as usize, bucket.wrapping_sub(1));
            }
            (rest, bucket) = (later, bucket.wrapping_add(64));
        }
    }

    /// The numbers from the start of the bucket that `target` falls in.
    #[inline(always)]
    pub(super) fn seek(self, simd: impl Select, bytes: &[u8], target: u64) -> Numbers<'_> {
        let Some(bucket) = self.bucket(target) else { return Numbers::default() };
        let before = match bucket / STRIDE {
            0 => 0,
            sample => usize::from(word(bytes, 2 * sample - 2) as u16),
        };
        let (start, mut zeros) = (bucket - bucket % STRIDE + before, (bucket % STRIDE) as u32);
        let (mut at, earlier) = (start / 8, (1 << (start % 8)) - 1);
        let mut bits = word(bytes, self.buckets_at() + at);
        if zeros == 0 {
            return self.numbers(bytes, at, bits & !earlier, before);
        }
        bits |= earlier;
        // Words past the end are zero, so this stops.
        while bits.count_zeros() < zeros {
            (zeros, at) = (zeros - bits.count_zeros(), at + 8);
            bits = word(bytes, self.buckets_at() + at);
        }
        let zero = simd.select(!bits, zeros - 1);
        self.numbers(bytes, at, bits & (!1 << zero), 8 * at + zero as usize + 1 - bucket)
    }

    /// Prefetches what a [`seek`](Self::seek) will read if the numbers are evenly spread, so that its
    /// three cache misses are taken at once. Returns the rank that `target` would then have.
    #[inline(always)]
    pub(super) fn prefetch(self, bytes: &[u8], target: u64) -> usize {
        let Some(bucket) = self.bucket(target) else { return 0 };
        let rank = (bucket as u32 * self.len as u32 / self.buckets as u32) as usize;
        let high = self.buckets_at() + (bucket + rank) / 8;
        let low = self.lows_at() + rank * self.width as usize / 8;
        for at in [bucket / STRIDE * 2, high.wrapping_sub(24), high + 8] {
            prefetch_near(bytes, at);
        }
        // In a full page, the guess is some twenty numbers out.
        for at in [low.wrapping_sub(64), low, low + 64] {
            prefetch_near(bytes, at);
        }
        rank
    }

    #[inline(always)]
    fn bucket(self, number: u64) -> Option<usize> {
        (number >> self.width < self.buckets as u64).then_some((number >> self.width) as usize)
    }

    #[inline(always)]
    fn numbers(self, bytes: &[u8], at: usize, ones: u64, rank: usize) -> Numbers<'_> {
        let (buckets_at, lows_at) = (self.buckets_at(), self.lows_at());
        Numbers { bytes, buckets_at, lows_at, len: self.len, width: self.width, at, ones, rank }
    }
}

/// The eight bytes from `at`, with zeros for those past the end.
#[inline(always)]
fn word(bytes: &[u8], at: usize) -> u64 {
    #[cold]
    fn short(bytes: &[u8], at: usize) -> u64 {
        bytes.iter().skip(at).rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
    }
    match bytes.get(at..at + 8).and_then(<[u8]>::first_chunk) {
        Some(word) => u64::from_le_bytes(*word),
        None => short(bytes, at),
    }
}

/// The rest of a sequence.
#[derive(Clone, Default)]
pub(super) struct Numbers<'a> {
    bytes: &'a [u8],
    buckets_at: usize,
    lows_at: usize,
    len: usize,
    width: u32,
    /// The unread `ones` of the word that starts at byte `at` of the buckets.
    at: usize,
    ones: u64,
    rank: usize,
}

impl Numbers<'_> {
    /// How many numbers lie before the next.
    #[inline(always)]
    pub(super) fn rank(&self) -> usize {
        self.rank
    }

    /// Passes over the numbers below `target`, and takes the one after them.
    #[inline(always)]
    pub(super) fn next_from(&mut self, target: u64) -> Option<u64> {
        loop {
            let number = self.next()?;
            if number >= target {
                return Some(number);
            }
        }
    }
}

impl Iterator for Numbers<'_> {
    type Item = u64;

    #[inline(always)]
    fn next(&mut self) -> Option<u64> {
        if self.rank >= self.len {
            return None;
        }
        while self.ones == 0 {
            if self.buckets_at + self.at + 8 >= self.lows_at {
                return None;
            }
            self.at += 8;
            self.ones = word(self.bytes, self.buckets_at + self.at);
        }
        let bucket = (8 * self.at + self.ones.trailing_zeros() as usize - self.rank) as u64;
        let bit = self.rank * self.width as usize;
        let low = word(self.bytes, self.lows_at + bit / 8) >> (bit % 8);
        (self.ones, self.rank) = (self.ones & (self.ones - 1), self.rank + 1);
        Some(bucket << self.width | low & ((1 << self.width) - 1))
    }
}

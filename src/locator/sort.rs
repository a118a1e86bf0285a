//! Sorting the pairs of a stretch of keys, in cache.

use core::hint::select_unpredictable;

use bytemuck::Pod;

use crate::build::Scratch;
use crate::error::Result;

/// A hash or a fingerprint, and one of its places.
#[derive(Clone, Copy, Default, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, packed(4))]
pub(super) struct Pair {
    pub key: u64,
    pub place: u32,
}

/// A pair in some form.
pub(super) trait Sortable: Pod {
    fn new(key: u64, place: u32) -> Self;
    fn key(self) -> u64;
    fn place(self) -> u32;
    /// Pairs sort as these do, which takes one comparison and no branch.
    fn order(self) -> impl Ord;
    /// The lesser and the greater, with no branch.
    fn sort_two(self, other: Self) -> (Self, Self);
}

impl Sortable for Pair {
    #[inline(always)]
    fn new(key: u64, place: u32) -> Self {
        Self { key, place }
    }

    #[inline(always)]
    fn key(self) -> u64 {
        self.key
    }

    #[inline(always)]
    fn place(self) -> u32 {
        self.place
    }

    #[inline(always)]
    fn order(self) -> impl Ord {
        u128::from(self.key) << 64 | u128::from(self.place)
    }

    #[inline(always)]
    fn sort_two(self, other: Self) -> (Self, Self) {
        let falls = other.order() < self.order();
        let pick = |a: Self, b: Self| Self {
            key: select_unpredictable(falls, a.key, b.key),
            place: select_unpredictable(falls, a.place, b.place),
        };
        (pick(other, self), pick(self, other))
    }
}

/// Only the key's low half, for a stretch of keys that share the high one.
impl Sortable for u64 {
    #[inline(always)]
    fn new(key: u64, place: u32) -> Self {
        key << 32 | Self::from(place)
    }

    #[inline(always)]
    fn key(self) -> u64 {
        self >> 32
    }

    #[inline(always)]
    fn place(self) -> u32 {
        self as u32
    }

    #[inline(always)]
    fn order(self) -> impl Ord {
        self
    }

    #[inline(always)]
    fn sort_two(self, other: Self) -> (Self, Self) {
        (self.min(other), self.max(other))
    }
}

/// How many times the key changes along some pairs.
#[inline]
pub(super) fn key_changes(pairs: &[Pair]) -> usize {
    pairs.windows(2).filter(|two| two[0].key != two[1].key).count()
}

/// A counting sort with a bin for each pair. `Bins` is for sorts out of cache, and its prefetching
/// only costs time here. The memory serves the next sort too.
#[derive(Default)]
pub(super) struct Sorter<T> {
    bins: Scratch<u32>,
    sorted: Scratch<T>,
}

impl<T: Sortable> Sorter<T> {
    /// Sorts fewer than 2^32 pairs, from some `runs`. Their keys differ only in the lowest `bits`,
    /// which are below 64.
    pub(super) fn sort<'a>(
        &mut self,
        runs: impl Iterator<Item = &'a [T]> + Clone,
        bits: u32,
    ) -> Result<&[T]> {
        let len: usize = runs.clone().map(<[T]>::len).sum();
        let bins = len.next_power_of_two().ilog2().min(bits);
        let (shift, last) = (bits - bins, (1 << bins) - 1);
        if self.sorted.len() < len {
            self.sorted.fit(len + len / 8)?;
        }
        let (sorted, next) = (self.sorted.fit(len)?, self.bins.fit(last + 1)?);
        let bin_of = |pair: &T| (pair.key() >> shift) as usize & last;
        next.fill(0);
        for run in runs.clone() {
            for pair in run {
                next[bin_of(pair)] += 1;
            }
        }
        let mut total = 0;
        for count in next.iter_mut() {
            total += core::mem::replace(count, total);
        }
        for run in runs {
            for pair in run {
                let next = &mut next[bin_of(pair)];
                sorted[*next as usize] = *pair;
                *next += 1;
            }
        }
        bubble(sorted);
        settle(sorted, shift);
        Ok(sorted)
    }
}

/// One pass of a bubble sort, with no branch. It orders every bin of two, at each of which an insertion
/// sort would be mispredicted half the time.
fn bubble<T: Sortable>(pairs: &mut [T]) {
    let [first, rest @ ..] = pairs else { return };
    let (mut carried, mut slot) = (*first, first);
    for later in rest {
        (*slot, carried) = carried.sort_two(*later);
        slot = later;
    }
    *slot = carried;
}

/// Sorts pairs that are in order of `key >> shift` already.
pub(super) fn settle<T: Sortable>(pairs: &mut [T], shift: u32) {
    /// The furthest that a pair is moved by insertion. Its whole group is sorted if that is too little.
    const NEAR: usize = 24;
    let mut next = 1;
    let falls = |two: &[T]| two[1].order() < two[0].order();
    while let Some(skipped) = pairs.get(next - 1..).unwrap_or_default().windows(2).position(falls) {
        next += skipped;
        let (pair, mut at) = (pairs[next], next);
        while at > 0 && next - at < NEAR && pair.order() < pairs[at - 1].order() {
            pairs[at] = pairs[at - 1];
            at -= 1;
        }
        pairs[at] = pair;
        if next - at < NEAR {
            next += 1;
            continue;
        }
        let alike = |other: &&T| other.key() >> shift == pair.key() >> shift;
        let start = at - pairs[..at].iter().rev().take_while(alike).count();
        next = at + pairs[at..].iter().take_while(alike).count();
        pairs[start..next].sort_unstable_by_key(|pair| pair.order());
    }
}

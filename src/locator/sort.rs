//! Sorting the pairs of a stretch of keys, in cache.

use core::hint::select_unpredictable;

use crate::build::Scratch;
use crate::error::Result;

/// A hash or a fingerprint, and one of its places.
#[derive(Clone, Copy, Default, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, packed(4))]
pub(super) struct Pair {
    pub key: u64,
    pub place: u32,
}

impl Pair {
    /// Pairs sort as these do, which takes one comparison and no branch.
    #[inline(always)]
    fn order(&self) -> u128 {
        u128::from(self.key) << 64 | u128::from(self.place)
    }
}

/// How many times the key changes along some pairs.
#[inline]
pub(super) fn key_changes(pairs: &[Pair]) -> usize {
    pairs.windows(2).filter(|two| two[0].key != two[1].key).count()
}

/// A counting sort with a bin for each pair. `Bins` is for sorts out of cache, and its prefetching
/// would add half to this one's time. The memory serves the next sort too.
#[derive(Default)]
pub(super) struct Sorter {
    bins: Scratch<u32>,
    sorted: Scratch<Pair>,
}

impl Sorter {
    /// Sorts fewer than 2^32 pairs, from some `runs`. Their keys differ only in the lowest `bits`,
    /// which are below 64.
    pub(super) fn sort<'a>(
        &mut self,
        runs: impl Iterator<Item = &'a [Pair]> + Clone,
        bits: u32,
    ) -> Result<&[Pair]> {
        let len: usize = runs.clone().map(<[Pair]>::len).sum();
        let bins = len.next_power_of_two().ilog2().min(bits);
        let (shift, last) = (bits - bins, (1 << bins) - 1);
        if self.sorted.len() < len {
            self.sorted.fit(len + len / 8)?;
        }
        let (sorted, next) = (self.sorted.fit(len)?, self.bins.fit(last + 1)?);
        let bin_of = |pair: &Pair| (pair.key >> shift) as usize & last;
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
fn bubble(pairs: &mut [Pair]) {
    let [first, rest @ ..] = pairs else { return };
    let (mut carried, mut slot) = (*first, first);
    for later in rest {
        let falls = later.order() < carried.order();
        let pick = |a: Pair, b: Pair| Pair {
            key: select_unpredictable(falls, a.key, b.key),
            place: select_unpredictable(falls, a.place, b.place),
        };
        (*slot, carried) = (pick(*later, carried), pick(carried, *later));
        slot = later;
    }
    *slot = carried;
}

/// Sorts pairs that are in order of `key >> shift` already.
pub(super) fn settle(pairs: &mut [Pair], shift: u32) {
    /// The furthest that a pair is moved by insertion. Its whole group is sorted if that is too little.
    const NEAR: usize = 24;
    let mut next = 1;
    let falls = |two: &[Pair]| two[1].order() < two[0].order();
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
        let alike = |other: &&Pair| other.key >> shift == pair.key >> shift;
        let start = at - pairs[..at].iter().rev().take_while(alike).count();
        next = at + pairs[at..].iter().take_while(alike).count();
        pairs[start..next].sort_unstable_by_key(Pair::order);
    }
}

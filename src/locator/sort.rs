//! Sorting the pairs of a stretch of keys, in cache.

use crate::build::{Bins, Scratch};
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

/// Its memory serves the next sort too.
#[derive(Default)]
pub(super) struct Sorter {
    bins: Bins,
    sorted: Scratch<Pair>,
}

impl Sorter {
    /// Sorts fewer than 2^32 pairs whose keys differ only in their lowest `bits`, which are below 64.
    pub(super) fn sort(&mut self, pairs: &[Pair], bits: u32) -> Result<&[Pair]> {
        // With a bin for each pair, few are left out of order.
        let bins = pairs.len().next_power_of_two().ilog2().min(bits);
        let (shift, last) = (bits - bins, (1 << bins) - 1);
        if self.sorted.len() < pairs.len() {
            self.sorted.fit(pairs.len() + pairs.len() / 8)?;
        }
        let sorted = self.sorted.fit(pairs.len())?;
        let bin_of = |pair: Pair| (pair.key >> shift) as usize & last;
        self.bins.sort(pairs.iter().copied(), last + 1, bin_of, sorted)?;
        settle(sorted, shift);
        Ok(sorted)
    }
}

/// Sorts pairs that are in order of `key >> shift` already.
pub(super) fn settle(pairs: &mut [Pair], shift: u32) {
    /// The furthest that a pair is moved by insertion. Its whole group is sorted if that is too little.
    const NEAR: usize = 24;
    let mut next = 1;
    while let Some(&pair) = pairs.get(next) {
        let mut at = next;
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

//! Puts a layer's keys in the order in which they are eliminated: by bucket, and within a bucket
//! with those that would be bumped first coming last.
//!
//! A large layer is first spread over stretches of buckets, each of which is then sorted in cache.

use alloc::vec::Vec;
use core::ops::Range;
use core::slice::IterMut;

use super::layout::{KEPT_RANKS, place, remix};
use crate::arch::prefetch;
use crate::build::{Bins, Hashes, STREAMS, Scratch, share, without_repeats};
use crate::error::Result;
use crate::store::{reserve, resize};

/// Up to this many keys, one counting sort stays in cache.
pub(super) const ONE_PASS: usize = 1 << 18;

/// How many thresholds, short of the one that bumps all, would bump a key of each rank.
const CLASSES: [u8; 16] = {
    let mut classes = [0; 16];
    let mut rank = 0;
    while rank < 16 {
        classes[rank as usize] = (rank >= KEPT_RANKS[1]) as u8 + (rank >= KEPT_RANKS[2]) as u8;
        rank += 1;
    }
    classes
};

/// The keys that a layer is offered, in parts that threads can read side by side.
#[derive(Clone, Copy)]
pub(super) enum Offered<'a> {
    /// A build's hashes, in so many parts.
    All(Hashes<'a>, usize),
    /// What each lane of the layer before bumped, with no hash repeating its neighbour.
    Bumped(&'a [Vec<u64>]),
}

impl<'a> Offered<'a> {
    pub(super) fn len(self) -> usize {
        match self {
            Self::All(hashes, _) => hashes.len(),
            Self::Bumped(lists) => lists.iter().map(Vec::len).sum(),
        }
    }

    fn parts(self) -> usize {
        match self {
            Self::All(_, parts) => parts,
            Self::Bumped(lists) => lists.len(),
        }
    }

    /// The remixed hashes of one part.
    #[inline(always)]
    fn part(self, part: usize) -> impl Iterator<Item = u64> + Clone + 'a {
        let (before, own) = match self {
            Self::All(hashes, parts) => {
                let (all, each) = (hashes.all(), hashes.all().len().div_ceil(parts));
                all[..all.len().min((part + 1) * each)].split_at(all.len().min(part * each))
            }
            Self::Bumped(lists) => (&[][..], &lists[part][..]),
        };
        without_repeats(own, before.last().copied()).map(remix)
    }
}

/// Sorts what fits in cache.
#[derive(Default)]
pub(super) struct Sorter {
    classes: Bins,
    copy: Scratch<u64>,
}

/// A key's bin, counted from those of bucket `first`.
#[inline(always)]
fn bin_from(first: u32, buckets: u32) -> impl Fn(u64) -> usize {
    move |mixed| {
        let (bucket, rank) = place(mixed, buckets);
        3 * (bucket - first) as usize + usize::from(CLASSES[usize::from(rank)])
    }
}

impl Sorter {
    /// Fills `out` with the remixed hashes of a small layer, in order.
    #[inline(always)]
    pub(super) fn layer(&mut self, keys: Offered, buckets: u32, out: &mut [u64]) -> Result<()> {
        let mixed = (0..keys.parts()).flat_map(move |part| keys.part(part));
        self.classes.sort(mixed, 3 * buckets as usize, bin_from(0, buckets), out)
    }

    /// Sorts the keys of the stretch that has these buckets.
    #[inline(always)]
    pub(super) fn stretch(
        &mut self,
        of: &Stretches,
        own: Range<u32>,
        keys: &mut [u64],
    ) -> Result<()> {
        if keys.len() > of.longest {
            // Only repeats crowd a stretch so. Sorting in place keeps the bound on scratch.
            keys.sort_unstable();
            return Ok(());
        }
        let copy = self.copy.fit(keys.len())?;
        copy.copy_from_slice(keys);
        self.classes.sort(
            copy.iter().copied(),
            3 * own.len(),
            bin_from(own.start, of.buckets),
            keys,
        )
    }
}

/// How many of a large layer's keys each stretch has.
pub(super) struct Stretches {
    buckets: u32,
    shift: u32,
    /// The most keys in one, but for repeats.
    longest: usize,
    /// By part, and then by stretch.
    counts: Vec<[u32; STREAMS]>,
}

impl Stretches {
    pub(super) fn count(keys: Offered, buckets: u32) -> Result<Self> {
        let shift = buckets.ilog2().saturating_sub(STREAMS.ilog2() - 1).max(10);
        let mut counts = Vec::new();
        resize(&mut counts, keys.parts(), || [0; STREAMS])?;
        share(keys.parts(), &mut counts, |part, counts| {
            keys.part(part).for_each(|mixed| counts[stretch_of(mixed, buckets, shift)] += 1);
        });
        Ok(Self { buckets, shift, longest: (2 * (keys.len() / buckets as usize)) << shift, counts })
    }

    /// The buckets in a stretch: a power of two.
    pub(super) fn width(&self) -> u32 {
        1 << self.shift
    }

    /// The keys in whole stretches.
    pub(super) fn keys_in(&self, buckets: Range<u32>) -> usize {
        let stretches =
            (buckets.start >> self.shift) as usize..buckets.end.div_ceil(self.width()) as usize;
        let counts = self.counts.iter().flat_map(|counts| &counts[stretches.clone()]);
        counts.map(|&count| count as usize).sum()
    }

    /// Writes the remixed hashes stretch by stretch. Each of `outs` is as long as some whole
    /// stretches, and they come in order.
    pub(super) fn spread<'a>(
        &self,
        keys: Offered,
        mut outs: impl Iterator<Item = &'a mut [u64]>,
    ) -> Result<()> {
        // Each part has a place of its own in each stretch.
        let mut places: Vec<IterMut<u64>> = Vec::new();
        reserve(&mut places, keys.parts() * STREAMS)?;
        places.resize_with(keys.parts() * STREAMS, IterMut::default);
        let mut out: &mut [u64] = &mut [];
        for stretch in 0..STREAMS {
            for (part, counts) in self.counts.iter().enumerate() {
                while out.len() < counts[stretch] as usize {
                    out = outs.next().expect("there is room for every key");
                }
                let (place, rest) = out.split_at_mut(counts[stretch] as usize);
                (places[part * STREAMS + stretch], out) = (place.iter_mut(), rest);
            }
        }
        let (buckets, shift) = (self.buckets, self.shift);
        let places = places.as_chunks_mut::<STREAMS>().0;
        share(keys.parts(), places, |part, places| {
            keys.part(part).for_each(|mixed| {
                let place = &mut places[stretch_of(mixed, buckets, shift)];
                // Hundreds of streams are too many for the CPU to follow by itself.
                prefetch(bytemuck::cast_slice(place.as_slice()), 128);
                *place.next().expect("the key was counted") = mixed;
            });
        });
        Ok(())
    }
}

#[inline(always)]
fn stretch_of(mixed: u64, buckets: u32, shift: u32) -> usize {
    (place(mixed, buckets).0 >> shift) as usize % STREAMS
}

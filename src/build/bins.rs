//! The counting sort that groups hashes.

use bytemuck::Pod;

use super::Scratch;
use crate::arch::{prefetch, prefetch_near};
use crate::error::Result;

/// Sorts `keys` and returns them with each once.
#[cold]
pub(crate) fn distinct(keys: &mut [u64]) -> &mut [u64] {
    keys.sort_unstable();
    let mut len = 0;
    for i in 0..keys.len() {
        if len == 0 || keys[i] != keys[len - 1] {
            keys[len] = keys[i];
            len += 1;
        }
    }
    &mut keys[..len]
}

/// The most bins for a sort that is out of cache. Each is a page being written, and with more the TLB
/// misses at every key.
pub(crate) const STREAMS: usize = 512;

/// A stable counting sort into bins, which then knows where each bin lies.
#[derive(Default)]
pub(crate) struct Bins {
    /// Bin `b` is `edges[b]..edges[b + 1]`. There are fewer than 2^32 keys.
    edges: Scratch<u32>,
    bins: usize,
}

impl Bins {
    /// Writes `items` to the front of `out`, grouped by `bin_of`, which is below `bins`.
    #[inline(always)]
    pub(crate) fn sort<T: Pod>(
        &mut self,
        items: impl Iterator<Item = T> + Clone,
        bins: usize,
        bin_of: impl Fn(T) -> usize,
        out: &mut [T],
    ) -> Result<()> {
        let next = self.counts(bins)?;
        items.clone().for_each(|item| next[bin_of(item)] += 1);
        to_starts(next);
        let mut place = move |item| {
            let next = &mut next[bin_of(item)];
            core::mem::replace(next, *next + 1) as usize
        };
        let fetch = |out: &[T], at: usize| {
            prefetch_near(bytemuck::cast_slice(out), at.wrapping_mul(size_of::<T>()))
        };
        if bins <= STREAMS {
            // Hundreds of streams are too many for the CPU to follow by itself.
            items.for_each(move |item| {
                let at = place(item);
                out[at] = item;
                fetch(out, at.wrapping_add(128 / size_of::<T>()));
            });
            return Ok(());
        }
        // More do not fit in the first-level cache. Stores leave the CPU in order, so each that missed
        // would hold up the rest: an item's place is prefetched, and written some items later.
        let mut delayed = [(0, T::zeroed()); 32];
        let count = items.fold(0, |count, item| {
            let at = place(item);
            fetch(out, at);
            let (at, item) = core::mem::replace(&mut delayed[count % delayed.len()], (at, item));
            if count >= delayed.len() {
                out[at] = item;
            }
            count + 1
        });
        delayed.iter().take(count).for_each(|&(at, item)| out[at] = item);
        Ok(())
    }

    /// As [`sort`](Self::sort) for items that lie in slices, and twice as fast. Their bins are found
    /// eight at a time, before any is counted: a CPU that has seen two items share a bin makes each
    /// later load wait until the addresses of all earlier stores are known.
    #[inline(always)]
    pub(crate) fn sort_slices<'a>(
        &mut self,
        slices: impl Iterator<Item = &'a [u64]> + Clone,
        bins: usize,
        bin_of: impl Fn(u64) -> usize + Copy,
        out: &mut [u64],
    ) -> Result<()> {
        let next = self.counts(bins)?;
        let mut later = slices.clone().skip(1);
        for items in slices.clone() {
            // A short slice is over before the CPU has seen that it is a stream.
            let ahead: &[u8] = bytemuck::cast_slice(later.next().unwrap_or_default());
            (0..ahead.len().min(4096)).step_by(64).for_each(|at| prefetch(ahead, at));
            count(items, bin_of, next);
        }
        to_starts(next);
        for items in slices {
            place(items, bin_of, next, out);
        }
        Ok(())
    }

    /// Zeros, of which entry `b` is to be bin `b`'s count, then its write position, and so at last
    /// its end.
    fn counts(&mut self, bins: usize) -> Result<&mut [u32]> {
        let edges = self.edges.fit(bins + 1)?;
        self.bins = bins;
        edges.fill(0);
        Ok(&mut edges[1..])
    }

    /// Drops the repeats from each bin of the `sorted` items that has more than `most`.
    pub(crate) fn thin(&mut self, sorted: &mut [u64], most: usize) {
        let (mut start, mut dropped) = (0, 0);
        for edge in &mut self.edges[1..=self.bins] {
            let (end, items) = (*edge as usize, &mut sorted[start..*edge as usize]);
            let len = if items.len() > most { distinct(items).len() } else { items.len() };
            if dropped > 0 {
                sorted.copy_within(start..start + len, start - dropped);
            }
            dropped += end - start - len;
            (start, *edge) = (end, (end - dropped) as u32);
        }
    }

    #[inline]
    pub(crate) fn range(&self, bin: usize) -> core::ops::Range<usize> {
        self.edges[bin] as usize..self.edges[bin + 1] as usize
    }
}

fn to_starts(counts: &mut [u32]) {
    let mut total = 0;
    for count in counts {
        total += core::mem::replace(count, total);
    }
}

#[inline(never)]
fn count(items: &[u64], bin_of: impl Fn(u64) -> usize, counts: &mut [u32]) {
    let (eights, rest) = items.as_chunks::<8>();
    for eight in eights {
        for bin in bins_of(eight, &bin_of) {
            counts[bin] += 1;
        }
    }
    rest.iter().for_each(|&item| counts[bin_of(item)] += 1);
}

/// Stores leave the CPU in order, so each that missed the cache would hold up the rest. Places are
/// therefore prefetched for some items, and then written.
#[inline(never)]
fn place(items: &[u64], bin_of: impl Fn(u64) -> usize, next: &mut [u32], out: &mut [u64]) {
    // A few hundred places stay in the first-level cache, and it is their next lines that are missing.
    let ahead = if next.len() <= STREAMS { 16 } else { 0 };
    let mut take = |bin: usize| {
        next[bin] += 1;
        next[bin] as usize - 1
    };
    let ((eights, rest), mut places) = (items.as_chunks::<8>(), [[0; 8]; 8]);
    for eights in eights.chunks(places.len()) {
        let bytes = &bytemuck::cast_slice(out)[8 * out.len().min(ahead)..];
        for (places, eight) in places.iter_mut().zip(eights) {
            for (at, bin) in places.iter_mut().zip(bins_of(eight, &bin_of)) {
                *at = take(bin);
                prefetch_near(bytes, at.wrapping_mul(8));
            }
        }
        for (&at, &item) in places.as_flattened().iter().zip(eights.as_flattened()) {
            out[at] = item;
        }
    }
    rest.iter().for_each(|&item| out[take(bin_of(item))] = item);
}

#[inline(always)]
fn bins_of(items: &[u64; 8], bin_of: impl Fn(u64) -> usize) -> [usize; 8] {
    let mut bins = [0; 8];
    for (bin, &item) in bins.iter_mut().zip(items) {
        *bin = bin_of(item);
    }
    // Otherwise the compiler moves each item's work back down to where its bin is used.
    core::hint::black_box(bins)
}

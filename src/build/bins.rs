//! The counting sort that groups hashes.

use bytemuck::Pod;

use super::Scratch;
use crate::arch::prefetch;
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
        let edges = self.edges.fit(bins + 1)?;
        self.bins = bins;
        edges.fill(0);
        // Entry `b + 1` is bin `b`'s count, then its write position, and so at last its end.
        let next = &mut edges[1..];
        items.clone().for_each(|item| next[bin_of(item)] += 1);
        let mut total = 0;
        for count in next.iter_mut() {
            total += core::mem::replace(count, total);
        }
        let mut place = move |item| {
            let next = &mut next[bin_of(item)];
            core::mem::replace(next, *next + 1) as usize
        };
        let fetch = |out: &[T], at: usize| {
            prefetch(bytemuck::cast_slice(out), at.wrapping_mul(size_of::<T>()))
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

//! Probing a ribbon for one key.

use super::layout::{View, equation, place, remix};
use crate::arch::window::{Words, in_memory};
use crate::arch::{Simd, prefetch};

impl View<'_> {
    #[inline(always)]
    pub(crate) fn contains<S: Simd, const W: usize>(&self, s: S, hash: u64) -> bool {
        let mixed = remix(hash);
        let (bucket, rank) = place(mixed, self.shape.first_layer);
        if rank < self.kept_ranks(bucket) {
            return self.holds::<S, W>(s, bucket, mixed);
        }
        self.contains_rarely::<S, W>(s, mixed)
    }

    /// Out of line, so that the common path saves no registers for it.
    #[cold]
    #[inline(never)]
    fn contains_rarely<S: Simd, const W: usize>(&self, s: S, mixed: u64) -> bool {
        s.run(
            #[inline(always)]
            || self.contains_bumped::<S, W>(s, mixed),
        )
    }

    /// The answer for a key that the first layer bumped, given its hash there.
    #[inline(always)]
    pub(super) fn contains_bumped<S: Simd, const W: usize>(&self, s: S, mut mixed: u64) -> bool {
        let mut before = self.shape.first_layer;
        for layer in 1..self.shape.layers {
            mixed = remix(mixed);
            let buckets = self.layer_size(layer);
            let (bucket, rank) = place(mixed, buckets);
            if rank < self.kept_ranks(before.wrapping_add(bucket)) {
                return self.holds::<S, W>(s, before.wrapping_add(bucket), mixed);
            }
            before = before.wrapping_add(buckets);
        }
        // The last layer bumped no key, so this is none of them.
        false
    }

    /// Whether a key's equation holds in every column of its bucket.
    #[inline(always)]
    fn holds<S: Simd, const W: usize>(&self, s: S, bucket: u32, mixed: u64) -> bool {
        let (coefficients, fingerprint) = equation::<W>(mixed);
        let mut offsets = self.offsets::<W>(bucket);
        let mut wrong = fingerprint ^ self.words.sum(s, offsets, coefficients);
        let mut done = 8;
        while done < self.shape.columns {
            offsets = offsets.map(|at| at.wrapping_add(8));
            wrong ^= self.words.sum(s, offsets, coefficients) << done;
            done += 8;
        }
        wrong.trailing_zeros() >= self.shape.columns_of(bucket)
    }

    /// Prefetches what the first layer needs.
    #[inline(always)]
    pub(crate) fn prefetch<const W: usize>(self, hash: u64) {
        self.prefetch_bucket::<W>(place(remix(hash), self.shape.first_layer).0);
    }

    /// Prefetches what the second layer needs, given a key's hash in the first.
    #[inline(always)]
    pub(super) fn prefetch_bumped<const W: usize>(self, mixed: u64) {
        let (bucket, _) = place(remix(mixed), self.layer_size(1));
        self.prefetch_bucket::<W>(self.shape.first_layer.wrapping_add(bucket));
    }

    #[inline(always)]
    fn prefetch_bucket<const W: usize>(self, bucket: u32) {
        let offsets = self.offsets::<W>(bucket);
        let (threshold, groups) = (self.threshold_at(bucket), self.shape.groups());
        prefetch_windows::<W, 1>(
            self.words,
            &[offsets[0]],
            &[offsets[W - 1]],
            &[threshold],
            groups,
        );
    }
}

/// Prefetches, for `N` keys, the threshold and every line from the window's first part to the end of
/// the loads of its last.
#[inline(always)]
pub(super) fn prefetch_windows<const W: usize, const N: usize>(
    words: Words,
    first: &[u32; N],
    last: &[u32; N],
    thresholds: &[u32; N],
    groups: u32,
) {
    let fetch = |at: u32, bytes_on: u32| {
        prefetch(words.bytes(), (at as usize).wrapping_mul(4).wrapping_add(bytes_on as usize));
    };
    for key in 0..N {
        fetch(first[key], 0);
        fetch(last[key], 32 * groups - 1);
        fetch(thresholds[key], 0);
    }
    for line in 1..W as u32 / 2 * groups {
        in_memory(first).iter().for_each(|&at| fetch(at, 64 * line));
    }
}

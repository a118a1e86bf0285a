//! Probing a ribbon, singly and in batches.

use super::layout::{View, equation, kept_ranks, place, remix};
use crate::arch::window::{Offsets, terms};
use crate::arch::{Backend, Simd, check_lengths, dispatch, prefetch, stages};
use crate::hash::KeyHash;

/// Keys that go through a stage of the pipeline together.
const GROUP: usize = 8;

/// Keys in one run of the pipeline. Its bumped keys, some 5%, are settled at its end.
const RUN: usize = 1024;

#[inline(always)]
fn column_mask(columns: u32) -> u32 {
    ((1u64 << columns) - 1) as u32
}

impl View<'_> {
    #[inline(always)]
    pub(crate) fn contains<S: Simd, const W: usize>(self, s: S, hash: u64) -> bool {
        let (mut mixed, mut first_bucket) = (hash, 0);
        for layer in 0..self.shape.layers {
            mixed = remix(mixed);
            let buckets = self.layer_size(layer);
            let (bucket, rank) = place(mixed, buckets);
            if rank < self.kept_ranks(first_bucket + bucket) {
                return self.holds::<S, W>(s, first_bucket + bucket, mixed);
            }
            first_bucket += u64::from(buckets);
        }
        // The last layer bumped no key, so this is none of them.
        false
    }

    /// Whether a key's equation holds in every column of its bucket.
    #[inline(always)]
    fn holds<S: Simd, const W: usize>(self, s: S, bucket: u64, mixed: u64) -> bool {
        let (coefficients, mut wrong) = equation::<W>(mixed);
        let (offsets, columns) = (self.offsets::<W>(bucket), self.shape.columns_of(bucket));
        wrong ^= s.signs(s.parity(terms(s, self.bytes, offsets, coefficients, 0)));
        for group in 1..groups(self.shape.columns) {
            let sums = s.signs(s.parity(terms(s, self.bytes, offsets, coefficients, group)));
            wrong ^= sums << (8 * group);
        }
        wrong & column_mask(columns) == 0
    }

    /// Prefetches what the first layer needs.
    #[inline(always)]
    pub(crate) fn prefetch<const W: usize>(self, hash: u64) {
        self.prefetch_bucket::<W>(place(remix(hash), self.shape.first_layer).0);
    }

    #[inline(always)]
    fn prefetch_second_layer<const W: usize>(self, hash: u64) {
        let (bucket, _) = place(remix(remix(hash)), self.layer_size(1));
        self.prefetch_bucket::<W>(u64::from(self.shape.first_layer) + bucket);
    }

    #[inline(always)]
    fn prefetch_bucket<const W: usize>(self, bucket: u64) {
        prefetch(self.bytes, self.threshold_at(bucket));
        let offsets = self.offsets::<W>(bucket);
        let span = W * 32 * groups(self.shape.columns);
        prefetch(self.bytes, offsets[0]);
        for line in 1..span / 64 {
            prefetch(self.bytes, offsets[0].wrapping_add(64 * line));
        }
        prefetch(self.bytes, offsets[W - 1].wrapping_add(span / W - 1));
    }
}

/// How many vectors of eight columns cover a ribbon.
#[inline(always)]
fn groups(columns: u8) -> usize {
    usize::from(columns.clamp(1, 32)).div_ceil(8)
}

/// What the second stage needs of a group of keys.
#[derive(Clone, Copy)]
struct Located<const W: usize> {
    offsets: [Offsets<W>; GROUP],
    coefficients: [[u32; W]; GROUP],
    fingerprints: [u32; GROUP],
    masks: [u32; GROUP],
    thresholds_at: [usize; GROUP],
    buckets: [u8; GROUP],
    ranks: [u8; GROUP],
    groups: usize,
}

/// Answers a batch, each hash from the filter that `view_of` gives for it, all within `bytes`.
#[inline(always)]
pub(crate) fn probe_batch<'a, const W: usize>(
    backend: Backend,
    bytes: &'a [u8],
    view_of: impl Fn(u64) -> View<'a>,
    hashes: &[KeyHash],
    out: &mut [bool],
) {
    check_lengths(hashes, out);
    dispatch!(backend, |s| {
        for (hashes, out) in hashes.chunks(RUN).zip(out.chunks_mut(RUN)) {
            let mut again = [0u64; RUN / 64];
            first_layer::<_, W>(s, bytes, &view_of, hashes, out, bytemuck::cast_mut(&mut again));
            for pass in 0..2 {
                for (word, bits) in again.iter().enumerate().take(hashes.len().div_ceil(64)) {
                    let mut bits = u64::from_le(*bits);
                    while bits != 0 {
                        let i = 64 * word + bits.trailing_zeros() as usize;
                        bits &= bits - 1;
                        let hash = hashes[i].to_raw();
                        if pass == 0 {
                            view_of(hash).prefetch_second_layer::<W>(hash);
                        } else {
                            out[i] = view_of(hash).contains::<_, W>(s, hash);
                        }
                    }
                }
            }
        }
    });
}

/// Probes the first layer without a branch on any key, and marks in `again` the keys that are left
/// to settle: those that were bumped, and those after the last whole group.
#[inline(always)]
fn first_layer<'a, S: Simd, const W: usize>(
    s: S,
    bytes: &'a [u8],
    view_of: &impl Fn(u64) -> View<'a>,
    hashes: &[KeyHash],
    out: &mut [bool],
    again: &mut [u8; RUN / GROUP],
) {
    let (whole, rest) = hashes.as_chunks::<GROUP>();
    let out = out.as_chunks_mut::<GROUP>().0;
    if !rest.is_empty() {
        again[whole.len()] = (1 << rest.len()) - 1;
        for hash in rest {
            view_of(hash.to_raw()).prefetch::<W>(hash.to_raw());
        }
    }
    let empty = Located {
        offsets: [[0; W]; GROUP],
        coefficients: [[0; W]; GROUP],
        fingerprints: [0; GROUP],
        masks: [0; GROUP],
        thresholds_at: [0; GROUP],
        buckets: [0; GROUP],
        ranks: [0; GROUP],
        groups: 0,
    };
    stages(
        whole.len(),
        &mut [empty; 4],
        #[inline(always)]
        |step, to| {
            let mut columns = 0;
            for (i, hash) in whole[step].iter().enumerate() {
                let (view, mixed) = (view_of(hash.to_raw()), remix(hash.to_raw()));
                let (bucket, rank) = place(mixed, view.shape.first_layer);
                view.prefetch_bucket::<W>(bucket);
                to.offsets[i] = view.offsets(bucket);
                (to.coefficients[i], to.fingerprints[i]) = equation(mixed);
                to.masks[i] = column_mask(view.shape.columns_of(bucket));
                to.thresholds_at[i] = view.threshold_at(bucket);
                (to.buckets[i], to.ranks[i]) = (bucket as u8, rank);
                columns = view.shape.columns.max(columns);
            }
            to.groups = groups(columns);
        },
        #[inline(always)]
        |step, from| {
            let mut wrong = s.load(&from.fingerprints);
            for group in 0..from.groups {
                let mut sums = [0; GROUP];
                for half in 0..2 {
                    let mut four = [s.splat(0); 4];
                    for (i, terms_of_key) in four.iter_mut().enumerate() {
                        let i = 4 * half + i;
                        *terms_of_key =
                            terms(s, bytes, from.offsets[i], from.coefficients[i], group);
                    }
                    sums[4 * half..][..4].copy_from_slice(&s.parities(four).to_le_bytes());
                }
                let sums = s.load(&sums.map(u32::from));
                wrong = s.xor(wrong, s.shl_each(sums, s.splat(8 * group as u32)));
            }
            out[step] = s.lanes(s.and(wrong, s.load(&from.masks))).map(|wrong| wrong == 0);
            let mut bumped = 0;
            for i in 0..GROUP {
                let kept = kept_ranks(bytes, from.thresholds_at[i], from.buckets[i]);
                bumped |= u8::from(from.ranks[i] >= kept) << i;
            }
            again[step] = bumped;
        },
    );
}

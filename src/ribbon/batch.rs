//! Probing a ribbon for many keys, eight to a vector.
//!
//! All keys are probed in the first layer, without a branch on any. The few that were bumped are
//! then probed again, singly. The arithmetic here is [`View`]'s, lane by lane.

use super::layout::{KEPT_RANKS, View, equation, position, remix};
use super::probe::prefetch_windows;
use crate::arch::window::{Words, in_memory};
use crate::arch::{Backend, Simd, check_lengths, dispatch, stages, worth_prefetching};
use crate::hash::KeyHash;

/// Keys in one run of the pipeline. Its bumped keys are settled at its end.
const RUN: usize = 2048;

/// Answers a batch, each hash from the filter that `view_of` gives for it, all within `bytes`.
#[inline(always)]
pub(crate) fn probe_batch<'a, const W: usize>(
    backend: Backend,
    bytes: &'a [u8],
    view_of: impl Fn(u64) -> View<'a> + Copy,
    hashes: &[KeyHash],
    out: &mut [bool],
) {
    check_lengths(hashes, out);
    let (hashes, words): (&[u64], _) = (bytemuck::cast_slice(hashes), Words::new(bytes));
    let far = worth_prefetching(bytes.len());
    dispatch!(backend, |s| {
        let whole = hashes.len() / 8 * 8;
        if far {
            hashes[whole..].iter().for_each(|&hash| view_of(hash).prefetch::<W>(hash));
        }
        for (hashes, out) in hashes[..whole].chunks(RUN).zip(out.chunks_mut(RUN)) {
            let mut bumped = [0u64; RUN / 64];
            let bumped = &mut bumped[..hashes.len().div_ceil(64)];
            first_layer::<_, W>(
                s,
                words,
                far,
                view_of,
                hashes,
                out,
                bytemuck::cast_slice_mut(bumped),
            );
            if far {
                for i in set_bits(bumped) {
                    view_of(hashes[i]).prefetch_bumped::<W>(remix(hashes[i]));
                }
            }
            for i in set_bits(bumped) {
                out[i] = view_of(hashes[i]).contains_bumped::<_, W>(s, remix(hashes[i]));
            }
        }
        for (answer, &hash) in out[whole..].iter_mut().zip(&hashes[whole..]) {
            *answer = view_of(hash).contains::<_, W>(s, hash);
        }
    });
}

/// The positions of the set bits of a bitmap that was written as bytes.
#[inline(always)]
fn set_bits(bitmap: &[u64]) -> impl Iterator<Item = usize> {
    let (mut next_word, mut bits) = (0, 0u64);
    core::iter::from_fn(
        #[inline(always)]
        move || {
            while bits == 0 {
                bits = u64::from_le(*bitmap.get(next_word)?);
                next_word += 1;
            }
            let position = 64 * (next_word - 1) + bits.trailing_zeros() as usize;
            bits &= bits - 1;
            Some(position)
        },
    )
}

/// Eight keys between the two stages.
#[derive(Clone, Copy)]
struct Located<V, const W: usize> {
    offsets: [V; W],
    thresholds_at: V,
    positions: V,
    /// The columns that count.
    masks: V,
    fingerprints: [u32; 8],
    coefficients: [[u32; W]; 8],
    groups: u32,
}

/// Answers whole groups of eight keys from the first layer, and marks those that it bumped.
#[inline(always)]
fn first_layer<'a, S: Simd, const W: usize>(
    s: S,
    words: Words,
    far: bool,
    view_of: impl Fn(u64) -> View<'a> + Copy,
    hashes: &[u64],
    out: &mut [bool],
    bumped: &mut [u8],
) {
    let (hashes, out, zero) = (hashes.as_chunks::<8>().0, out.as_chunks_mut::<8>().0, s.splat(0));
    let empty = Located {
        offsets: [zero; W],
        thresholds_at: zero,
        positions: zero,
        masks: zero,
        fingerprints: [0; 8],
        coefficients: [[0; W]; 8],
        groups: 0,
    };
    stages(
        hashes.len(),
        &mut [empty; 4],
        #[inline(always)]
        |step, keys| {
            keys.locate(s, view_of, &hashes[step]);
            if far {
                keys.prefetch(s, words);
            }
        },
        #[inline(always)]
        |step, keys| {
            out[step] = keys.hold(s, words);
            bumped[step] = keys.bumped(s, words);
        },
    );
}

impl<V: Copy, const W: usize> Located<V, W> {
    #[inline(always)]
    fn locate<'a, S: Simd<V = V>>(
        &mut self,
        s: S,
        view_of: impl Fn(u64) -> View<'a>,
        hashes: &[u64; 8],
    ) {
        // For a filter that is not partitioned, all but the positions are the same in every lane and
        // every group, and the compiler lifts them out.
        let [mut positions, mut starts, mut thresholds, mut columns, mut narrow] = [[0; 8]; 5];
        for (key, &hash) in hashes.iter().enumerate() {
            let (view, mixed) = (view_of(hash), remix(hash));
            positions[key] = position(mixed, view.shape.first_layer);
            (self.coefficients[key], self.fingerprints[key]) = equation(mixed);
            (starts[key], thresholds[key]) = (view.start, view.threshold_at(0));
            (columns[key], narrow[key]) = (view.shape.columns.into(), view.shape.narrow);
        }
        let (columns, narrow, one) = (s.load(&columns), s.load(&narrow), s.splat(1));
        self.groups = 1;
        while s.signs(s.sub(s.splat(8 * self.groups), columns)) != 0 {
            self.groups += 1;
        }
        self.positions = s.load(&positions);
        let bucket = s.shr::<4>(self.positions);
        self.thresholds_at = s.sub(s.load(&thresholds), s.shr::<4>(bucket));

        // The narrow blocks before this one, before the next, and before the one after that. Each
        // difference is 1 for a narrow block.
        let next = s.add(bucket, one);
        let before = [s.min(bucket, narrow), s.min(next, narrow), s.min(s.add(next, one), narrow)];
        let is_narrow = [s.sub(before[1], before[0]), s.sub(before[2], before[1])];
        let block = s.sub(s.mul(bucket, columns), before[0]);
        self.offsets[0] = s.add(s.load(&starts), if W == 2 { block } else { s.add(block, block) });
        for w in 1..W {
            self.offsets[w] =
                s.add(self.offsets[w - 1], s.sub(columns, is_narrow[(w - 1) / (W / 2)]));
        }
        self.masks = s.shr_each(s.shr_each(s.splat(!0), s.sub(s.splat(32), columns)), is_narrow[0]);
    }

    #[inline(always)]
    fn prefetch<S: Simd<V = V>>(&self, s: S, words: Words) {
        let offsets =
            [s.lanes(self.offsets[0]), s.lanes(self.offsets[W - 1]), s.lanes(self.thresholds_at)];
        let [first, last, thresholds] = in_memory(offsets);
        prefetch_windows::<W, 8>(words, &first, &last, &thresholds, self.groups);
    }

    /// Whether each key's equation holds.
    #[inline(always)]
    fn hold<S: Simd<V = V>>(&self, s: S, words: Words) -> [bool; 8] {
        let (mut wrong, mut offsets) = (s.load(&self.fingerprints), self.offsets);
        for group in 0..self.groups {
            let sums = words.sums(s, offsets, &self.coefficients);
            wrong = s.xor(wrong, s.shl_each(sums, s.splat(8 * group)));
            for at in &mut offsets {
                *at = s.add(*at, s.splat(8));
            }
        }
        s.sign_bools(s.eq(s.and(wrong, self.masks), s.splat(0)))
    }

    /// Bit `i` is whether key `i` was bumped.
    #[inline(always)]
    fn bumped<S: Simd<V = V>>(&self, s: S, words: Words) -> u8 {
        let shift = s.and(s.shr::<3>(self.positions), s.splat(30));
        let threshold = s.and(s.shr_each(words.gather(s, self.thresholds_at), shift), s.splat(3));
        let kept = s.shr_each(s.splat(u32::from_le_bytes(KEPT_RANKS)), s.shl::<3>(threshold));
        let (kept, rank) = (s.and(kept, s.splat(0xFF)), s.and(self.positions, s.splat(15)));
        !s.signs(s.sub(rank, kept)) as u8
    }
}

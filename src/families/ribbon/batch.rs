//! Probing a ribbon for many keys, eight to a vector.
//!
//! All keys are probed in the first layer, without a branch on any. The few that were bumped are
//! then probed again, singly. The arithmetic here is [`View`]'s, lane by lane.
//!
//! One key's probe is a chain of some seventy cycles, and a CPU holds too few of those in flight to
//! keep it busy. So the chain is cut into stages, and each step works on different keys in each:
//!
//! ```text
//! step     0      1                  depth        depth + 1             depth + 2
//!          hash   locate, prefetch   read, fold   parities, threshold   answer
//! ```
//!
//! The shared `pipeline` has only two stages, which leave most of the chain in one piece.

use super::layout::{KEPT_RANKS, View, equation, position, remix};
use super::probe::prefetch_windows;
use crate::arch::kernels::ribbon_window::{Reads, Words, keep_scalar, terms};
use crate::arch::{Backend, LEAD, Simd, bools, dispatch, worth_prefetching};
use crate::families::Source;

/// Keys in one run of the pipeline. Its bumped keys are settled at its end.
const RUN: usize = 2048;

#[inline(always)]
pub(super) fn probe_batch<'a, P: Source<'a>, const W: usize>(
    backend: Backend,
    source: P,
    hashes: &[u64],
    out: &mut [bool],
) {
    let (bytes, words) = (source.bytes(), Words::new(source.bytes()));
    let view_of = move |hash| View { words, region: source.region(hash) };
    let far = worth_prefetching(bytes.len());
    // Setting up the pipeline costs about as much as it saves on sixteen keys.
    let piped = if hashes.len() < 16 { 0 } else { hashes.len() / 8 * 8 };
    if far {
        hashes[piped..].iter().for_each(|&hash| source.region(hash).prefetch::<W>(bytes, hash));
    }
    for (hashes, out) in hashes[..piped].chunks(RUN).zip(out.chunks_mut(RUN)) {
        let mut bumped = [0u64; RUN / 64];
        let bumped = &mut bumped[..hashes.len().div_ceil(64)];
        let (answers, marks) = (&mut *out, bytemuck::cast_slice_mut(bumped));
        dispatch!(backend, |s| first_layer::<_, _, W>(s, words, source, hashes, answers, marks));
        if far {
            set_bits(bumped)
                .for_each(|i| view_of(hashes[i]).prefetch_bumped::<W>(remix(hashes[i])));
        }
        dispatch!(backend, |s| for i in set_bits(bumped) {
            out[i] = view_of(hashes[i]).contains_from::<_, W>(s, 1, remix(hashes[i]));
        });
    }
    for (answer, &hash) in out[piped..].iter_mut().zip(&hashes[piped..]) {
        *answer = view_of(hash).contains::<W>(backend, hash);
    }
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

/// Steps between hashing eight keys and reading their words. They are prefetched after the first.
/// The deeper ring hides a cache miss, but takes longer to set up than a short batch can repay.
const SHALLOW: usize = 4;
const DEEP: usize = LEAD / 8;
const _: () = assert!(SHALLOW.is_power_of_two() && DEEP.is_power_of_two());

/// Eight keys from their hashing to the reading of their words.
#[derive(Clone, Copy)]
#[repr(C, align(32))]
struct Waiting<'a, const W: usize> {
    hashed: Hashed<W>,
    columns: [Reads<'a, 32>; W],
    thresholds: Reads<'a, 4>,
    /// The columns that count.
    masks: [u32; 8],
}

#[derive(Clone, Copy)]
#[repr(C, align(32))]
struct Hashed<const W: usize> {
    positions: [u32; 8],
    coefficients: [[u32; W]; 8],
    fingerprints: [u32; 8],
    /// The [`fields`] of each key's filter, unless all have the same.
    fields: [[u32; 8]; 4],
    groups: u32,
}

/// Eight keys whose words have been read.
#[derive(Clone, Copy)]
#[repr(C, align(32))]
struct Read<S: Simd> {
    thresholds: [u32; 8],
    positions: S::V,
    masks: S::V,
    /// The fingerprints, less the left sides in all columns but the first eight.
    wrong: S::V,
    folded: [S::Folded; 2],
    sums: [u32; 2],
}

#[inline(always)]
fn fields(view: View) -> [u32; 4] {
    [view.start, view.threshold_at(0), view.shape.columns.into(), view.shape.narrow]
}

/// Answers whole vectors of keys from the first layer, and marks those that it bumped.
#[inline(always)]
fn first_layer<'a, S: Simd, P: Source<'a>, const W: usize>(
    s: S,
    words: Words<'a>,
    source: P,
    hashes: &[u64],
    out: &mut [bool],
    bumped: &mut [u8],
) {
    let view_of = move |hash| View { words, region: source.region(hash) };
    let (hashes, zero) = (hashes.as_chunks::<8>().0, s.splat(0));
    let (out, bumped) = (&mut out.as_chunks_mut().0[..hashes.len()], &mut bumped[..hashes.len()]);
    let hashed = Hashed {
        positions: [0; 8],
        coefficients: [[0; W]; 8],
        fingerprints: [0; 8],
        fields: [[0; 8]; 4],
        groups: view_of(0).shape.groups(),
    };
    let (columns, thresholds) = ([words.reads(s, zero); W], words.reads(s, zero));
    let idle = Waiting { hashed, columns, thresholds, masks: [0; 8] };
    let far = worth_prefetching(words.bytes().len()) && hashes.len() > 2 * SHALLOW;
    let ring: &mut [_] = if far { &mut [idle; DEEP] } else { &mut [idle; SHALLOW] };
    let (depth, wrap) = (ring.len(), ring.len() - 1);
    let folded = [s.fold([zero; 4]); 2];
    let mut read = [Read::<S> {
        thresholds: [0; 8],
        positions: zero,
        masks: zero,
        wrong: zero,
        folded,
        sums: [0; 2],
    }; 4];
    let same = P::WHOLE.then(|| fields(view_of(0)));

    // Lanes that were stored singly are loaded as a vector a whole step later. Any sooner, the load
    // would wait for every instruction before it.
    for step in 0..hashes.len() + depth + 2 {
        let behind =
            |steps: usize| Some(step.wrapping_sub(steps)).filter(|&item| item < hashes.len());
        if far && let Some(coming) = hashes.get(step + SHALLOW) {
            coming.iter().for_each(|&hash| source.prefetch_route(hash));
        }
        let keys = &mut ring[step & wrap];
        let old = &mut read[step.wrapping_sub(depth) % 4];
        match (hashes.get(step), behind(depth)) {
            (Some(new), Some(_)) => keys.exchange(s, words, Some(old), Some(new), source),
            (Some(new), None) => keys.exchange(s, words, None, Some(new), source),
            (None, Some(_)) => keys.exchange(s, words, Some(old), None, source),
            (None, None) => {}
        }
        if let Some(item) = behind(1) {
            ring[item & wrap].locate(s, words, same);
        }
        if let Some(item) = behind(depth + 1) {
            let keys = &mut read[item % 4];
            keys.sums = [s.parities(keys.folded[0]), s.parities(keys.folded[1])];
            bumped[item] = keys.bumped(s);
        }
        if let Some(item) = behind(depth + 2) {
            out[item] = read[item % 4].hold(s);
        }
    }
}

impl<'a, const W: usize> Waiting<'a, W> {
    /// Reads the words of the keys here into `old`, and hashes `new` keys in their place. The one is
    /// vector work and the other scalar, so they go key by key in turn, and overlap.
    ///
    /// Gather instructions would read the thresholds no faster on Zen, nor on Intel with the
    /// microcode for Downfall.
    #[inline(always)]
    fn exchange<S: Simd, P: Source<'a>>(
        &mut self,
        s: S,
        words: Words<'a>,
        mut old: Option<&mut Read<S>>,
        new: Option<&[u64; 8]>,
        source: P,
    ) {
        if let Some(old) = &mut old {
            (old.positions, old.masks) = (s.load(&self.hashed.positions), s.load(&self.masks));
            old.wrong = s.load(&self.hashed.fingerprints);
            for group in 1..self.hashed.groups {
                old.wrong = s.xor(old.wrong, self.later_sums(s, words, group));
            }
        }
        let (columns, threshold) =
            (self.columns.each_ref().map(Reads::reader), self.thresholds.reader());
        let (mut four, mut most_columns) = ([s.splat(0); 4], 0);
        macro_rules! unrolled {
            ($($key:literal)+) => {$(
                if let Some(old) = &mut old {
                    four[$key % 4] = terms(s, columns.map(|part| part($key)), &self.hashed.coefficients[$key]);
                    old.thresholds[$key] = u32::from_le_bytes(*threshold($key));
                    if $key % 4 == 3 {
                        old.folded[$key / 4] = s.fold(four);
                    }
                }
                if let Some(new) = new {
                    let view = View { words, region: source.region(new[$key]) };
                    self.hashed.set($key, view, new[$key], P::WHOLE);
                    most_columns = view.shape.columns.max(most_columns);
                }
                keep_scalar();
            )+};
        }
        unrolled!(0 1 2 3 4 5 6 7);
        if !P::WHOLE {
            self.hashed.groups = most_columns.div_ceil(8).into();
        }
    }

    /// The left sides in a group of columns after the first, in their place among the others.
    #[inline(always)]
    fn later_sums<S: Simd>(&self, s: S, words: Words<'a>, group: u32) -> S::V {
        let mut reads = self.columns;
        for part in &mut reads {
            *part = words.reads(s, s.add(s.load(part.offsets()), s.splat(8 * group)));
        }
        let columns = core::hint::black_box(&reads).each_ref().map(Reads::reader);
        let (mut four, mut folded) = ([s.splat(0); 4], [s.fold([s.splat(0); 4]); 2]);
        for (half, folded) in folded.iter_mut().enumerate() {
            for (key, terms_of_key) in (4 * half..).zip(&mut four) {
                *terms_of_key =
                    terms(s, columns.map(|part| part(key)), &self.hashed.coefficients[key]);
            }
            *folded = s.fold(four);
        }
        s.shl_each(widen(s, [s.parities(folded[0]), s.parities(folded[1])]), s.splat(8 * group))
    }

    #[inline(always)]
    fn locate<S: Simd>(&mut self, s: S, words: Words<'a>, same: Option<[u32; 4]>) {
        let mut fields = [s.splat(0); 4];
        for (f, field) in fields.iter_mut().enumerate() {
            *field = if let Some(same) = same {
                s.splat(same[f])
            } else {
                s.load(&self.hashed.fields[f])
            };
        }
        let [start, first_threshold, columns, narrow] = fields;
        let (bucket, one) = (s.shr::<4>(s.load(&self.hashed.positions)), s.splat(1));
        self.thresholds = words.reads(s, s.sub(first_threshold, s.shr::<4>(bucket)));

        // The narrow blocks before this one, before the next, and before the one after that. Each
        // difference is 1 for a narrow block.
        let next = s.add(bucket, one);
        let before = [s.min(bucket, narrow), s.min(next, narrow), s.min(s.add(next, one), narrow)];
        let is_narrow = [s.sub(before[1], before[0]), s.sub(before[2], before[1])];
        let block = s.sub(s.mul(bucket, columns), before[0]);
        let mut offset = s.add(start, if W == 2 { block } else { s.add(block, block) });
        for (w, part) in self.columns.iter_mut().enumerate() {
            *part = words.reads(s, offset);
            offset = s.add(offset, s.sub(columns, is_narrow[w / (W / 2)]));
        }
        let all_columns = s.shr_each(s.splat(!0), s.sub(s.splat(32), columns));
        self.masks = s.lanes(s.shr_each(all_columns, is_narrow[0]));

        if worth_prefetching(words.bytes().len()) {
            // Loading the offsets back takes half the instructions of extracting them.
            let this = core::hint::black_box(&*self);
            let (first, last) = (this.columns[0].offsets(), this.columns[W - 1].offsets());
            prefetch_windows::<W, 8>(
                words.bytes(),
                first,
                last,
                this.thresholds.offsets(),
                this.hashed.groups,
            );
        }
    }
}

impl<const W: usize> Hashed<W> {
    #[inline(always)]
    fn set(&mut self, key: usize, view: View, hash: u64, same: bool) {
        let mixed = remix(hash);
        self.positions[key] = position(mixed, view.shape.first_layer);
        (self.coefficients[key], self.fingerprints[key]) = equation(mixed);
        if !same {
            for (lanes, field) in self.fields.iter_mut().zip(fields(view)) {
                lanes[key] = field;
            }
        }
    }
}

impl<S: Simd> Read<S> {
    /// Whether each key's equation holds.
    #[inline(always)]
    fn hold(&self, s: S) -> [bool; 8] {
        let wrong = s.xor(self.wrong, widen(s, self.sums));
        bools(s.signs(s.eq(s.and(wrong, self.masks), s.splat(0))) as u8)
    }

    /// Bit `i` is whether key `i` was bumped.
    #[inline(always)]
    fn bumped(&self, s: S) -> u8 {
        let shift = s.and(s.shr::<3>(self.positions), s.splat(30));
        let threshold = s.and(s.shr_each(s.load(&self.thresholds), shift), s.splat(3));
        let kept = s.shr_each(s.splat(u32::from_le_bytes(KEPT_RANKS)), s.shl::<3>(threshold));
        let (kept, rank) = (s.and(kept, s.splat(0xFF)), s.and(self.positions, s.splat(15)));
        !s.signs(s.sub(rank, kept)) as u8
    }
}

/// Each key's left sides in eight columns, in its lane.
#[inline(always)]
fn widen<S: Simd>(s: S, [low, high]: [u32; 2]) -> S::V {
    s.widen(u64::from(low) | u64::from(high) << 32)
}

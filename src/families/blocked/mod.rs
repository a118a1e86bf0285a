//! The cache-line blocked Bloom filter (Putze, Sanders and Singler, 2007), with one bit in each of
//! `k` sectors of the line (Lang, Neumann, Kemper and Boncz, 2019).
//!
//! The payload is whole lines. A hash's top bits choose its line and its low 32 bits its pattern
//! there, as [`bloom`] describes.

pub(crate) mod model;

use core::cell::Cell;

use super::lines::{self, LINE};
use super::{Basis, Design, Facts, Payload, Reach, Scale, Shape, Source, Whole};
use crate::arch::kernels::bloom::{self, with_k};
use crate::arch::{
    Backend, Inline, LEAD, Line, Simd, dispatch, dispatch_one, is_far, pick, prefetch,
    worth_prefetching,
};
use crate::build::Hashes;
use crate::error::{Error, Result};
use crate::families::rate::Goal;
use crate::probe::Kernel;

pub(crate) struct Blocked;

impl Design for Blocked {
    type Solver = ();

    const FACTS: Facts = Facts {
        reach: Some(Reach { least_bits: 1.0, most_bits: 64.0, lowest_fpr: 2e-8 }),
        unit: LINE as u64,
        partitions: true,
        counts_collisions: true,
        ..Facts::PLAIN
    };

    fn best(bits: f64) -> (u8, f64) {
        model::best(bits)
    }

    fn len(scale: Scale, keys: u64, goal: Goal) -> u64 {
        LINE as u64
            * match goal {
                Goal::Bytes(bytes) => lines::lines_in(bytes),
                Goal::Rate(rate) => model::lines_for(keys, scale.k, scale.bits, rate),
            }
    }

    fn len_in_parts(scale: Scale, keys: u64, parts: u64, rate: f64) -> u64 {
        // Each partition rounds up, by half a line on average.
        Self::len(scale, keys, Goal::Rate(rate)) + parts * LINE as u64 / 2
    }

    fn forecast(scale: Scale, keys: u64, parts: u64, len: u64, goal: Goal) -> f64 {
        let rate = |keys, lines| model::rate(keys, lines, scale.k);
        match goal {
            Goal::Bytes(bytes) if parts > 1 => lines::capped_rate(keys, parts, bytes, rate),
            _ => rate(keys, len / LINE as u64),
        }
    }

    fn rate_in_partitions(scale: Scale, _: u64, len: u64, bytes: u64) -> f64 {
        model::rate_at_scale(scale.bits * len as f64 / bytes as f64, scale.k)
    }

    fn write((): &(), backend: Backend, k: u8, hashes: Hashes, _: Shape, payload: &mut [u8]) {
        insert_batch(backend, k, payload, hashes.all());
    }

    #[inline]
    fn check(body: &[u8], k: u8) -> Result<()> {
        lines::check_len(body.len()).and_then(|()| Self::check_k(k))
    }

    #[inline]
    fn check_k(k: u8) -> Result<()> {
        if !k.is_power_of_two() || k > 16 {
            return Err(Error::Newer("number of bits for each key"));
        }
        Ok(())
    }

    #[inline(always)]
    fn contains<'a>(source: impl Source<'a>, backend: Backend, k: u8, hash: u64) -> bool {
        let (line, pattern) = (source.line(hash), hash as u32);
        // What inlines into a caller is only the usual case.
        match Inline::on(backend) {
            Some(kernels) if k == 8 => kernels.test(line, pattern),
            _ => contains_otherwise(backend, k, line, pattern),
        }
    }

    fn contains_all<'a, S: Source<'a>>(
        source: S,
        backend: Backend,
        k: u8,
        hashes: &[u64],
        out: &mut [bool],
    ) {
        // Over partitions or out of cache, whole-line vectors take a seventh longer on Zen 4.
        let is_plain = k == 8 && S::WHOLE && !is_far(source.bytes());
        let backend = if is_plain { backend } else { backend.without_masks() };
        with_k!(k, |K| dispatch!(backend, |s| lines::probe_batch(
            source,
            hashes,
            out,
            #[inline(always)]
            |lines, hashes| bloom::test_eight::<_, K>(s, lines, hashes),
            #[inline(always)]
            |line, hash| bloom::test::<_, K>(s, line, hash as u32),
        )));
    }

    #[inline(always)]
    fn prefetch<'a>(source: impl Source<'a>, _: u8, hash: u64) {
        lines::prefetch_line(source.line(hash));
    }

    #[inline(always)]
    fn kernel(k: u8) -> Kernel {
        if k == 8 { Kernel::Bloom } else { Kernel::Own }
    }

    fn rate(payload: Payload, basis: Basis) -> f64 {
        let Payload { k, keys, .. } = payload;
        let lines = (payload.bytes.len() / LINE) as u64;
        match basis {
            Basis::Expected => model::rate(keys, lines, k),
            Basis::Stored => {
                let rate = |line: &Line| model::rate_of_line(line, k);
                let passed = lines::rate_where_used(payload, &[0; LINE], rate);
                (passed + model::shared_patterns(keys, lines)).min(1.0)
            }
        }
    }
}

#[cold]
#[inline(never)]
fn contains_otherwise(backend: Backend, k: u8, line: &Line, pattern: u32) -> bool {
    with_k!(k, |K| dispatch_one!(backend, |s| bloom::test::<_, K>(s, line, pattern)))
}

/// Sets the bits of `hashes` in a payload.
pub(crate) fn insert_batch(backend: Backend, k: u8, payload: &mut [u8], hashes: &[u64]) {
    let ahead = if worth_prefetching(payload.len()) { hashes.get(LEAD..) } else { None };
    let (ahead, lines) = (ahead.unwrap_or_default(), payload.as_chunks_mut().0);
    let (early, late) = hashes.split_at(ahead.len());
    // The lines are about to be written, so they cannot wait in `pipeline` as references.
    with_k!(k, |K| dispatch!(backend.without_masks(), |s| {
        for (&hash, &ahead) in early.iter().zip(ahead) {
            prefetch(Whole::of(lines.as_flattened()).line(ahead), 0);
            insert::<_, K>(s, pick(Cell::from_mut(&mut *lines).as_slice_of_cells(), hash), hash);
        }
        insert_in_cache::<_, K>(s, Cell::from_mut(lines).as_slice_of_cells(), late);
    }));
}

/// Finds each line four keys early. A load then knows the addresses of the stores before it, and
/// waits for none that it does not overlap.
#[inline(always)]
fn insert_in_cache<S: Simd, const K: usize>(s: S, lines: &[Cell<Line>], hashes: &[u64]) {
    let (fours, mut rest) = (hashes.as_chunks::<4>().0, hashes);
    if let Some((first, later)) = fours.split_first().filter(|_| !lines.is_empty()) {
        let mut found = first.map(|hash| pick(lines, hash));
        for (four, next) in fours.iter().zip(later) {
            for i in 0..4 {
                insert::<_, K>(s, core::mem::replace(&mut found[i], pick(lines, next[i])), four[i]);
            }
        }
        rest = &hashes[4 * later.len()..];
    }
    for &hash in rest {
        insert::<_, K>(s, pick(lines, hash), hash);
    }
}

#[inline(always)]
fn insert<S: Simd, const K: usize>(s: S, line: Option<&Cell<Line>>, hash: u64) {
    if let Some(line) = line {
        line.set(bloom::with_key::<S, K>(s, &line.get(), hash as u32));
    }
}

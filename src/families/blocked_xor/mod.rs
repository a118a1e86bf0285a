//! The blocked XOR filter: each cache line is the solution of a small linear system of its own, as a
//! whole XOR filter (Graf and Lemire, 2020) or ribbon filter (Dillinger and Walzer, 2021) is of one
//! large system. Each key is an equation over GF(2): the XOR of some slots equals its fingerprint of
//! `r` bits. An absent key's equation holds by chance, one time in `2^r`.
//!
//! The payload is whole lines, and a hash's top bits choose its line. A line with few keys takes wide
//! fingerprints and a crowded one narrow ones, which absorbs the uneven loads with nothing stored
//! outside the line. [`xor_line`] describes a line. Its header uses up one slot, so it holds at most
//! `8 * slots - 1` equations:
//!
//! ```text
//! width r         31  21  16  12  10   9   8   7   6   5    4    0
//! slots a word     2   3   4   5   6   7   8   9  10  12   15
//! most keys       15  23  31  39  47  55  63  71  79  95  119  any
//! ```
//!
//! Width 0 says maybe to everything, so no keys can make a build fail. Above 12 bits a key the widths
//! lie far apart and more of each line goes unused, and near 5 bits lines begin to overflow.

mod build;
mod fill;
mod model;

pub(crate) use build::Solver;

use super::lines::{self, LINE};
use super::{Basis, Design, Facts, Payload, Reach, Scale, Shape, Source};
use crate::arch::kernels::xor_line;
use crate::arch::{Backend, Inline, Line, dispatch, dispatch_one};
use crate::build::Hashes;
use crate::error::{Error, Result};
use crate::families::rate::{Goal, mean_over_loads};
use crate::probe::Kernel;

pub(crate) struct Xor;

impl Design for Xor {
    type Solver = Solver;

    const FACTS: Facts = Facts {
        // Below 5 bits a key, more and more lines have too many keys for the narrowest width.
        reach: Some(Reach { least_bits: 5.0, most_bits: 64.0, lowest_fpr: 1e-7 }),
        unit: LINE as u64,
        partitions: true,
        uses_threads: true,
        counts_collisions: true,
        ..Facts::PLAIN
    };

    fn best(bits: f64) -> (u8, f64) {
        (0, lines::at_scale(bits, model::rate))
    }

    fn len(scale: Scale, keys: u64, goal: Goal) -> u64 {
        LINE as u64
            * match goal {
                Goal::Bytes(bytes) => lines::lines_in(bytes),
                Goal::Rate(_) => (libm::ceil(model::first_try(keys, scale)) as u64).max(1),
            }
    }

    fn leeway(scale: Scale, keys: u64) -> u64 {
        let first = libm::ceil(model::first_try(keys, scale)) as u64;
        // A plan's memory rests on the estimate for `bits=`, so that one allows for rarer luck.
        let lines = if scale.caps_rate { 0 } else { model::rare_extra(first, scale.bits) };
        LINE as u64 * lines.max(model::first_step(first))
    }

    fn len_in_parts(scale: Scale, keys: u64, parts: u64, _: f64) -> u64 {
        // Each partition rounds up, by half a line on average, and some need a second try.
        let lines = model::first_try(keys / parts, scale) + 0.65;
        (lines * (parts * LINE as u64) as f64) as u64
    }

    fn forecast(scale: Scale, keys: u64, parts: u64, len: u64, goal: Goal) -> f64 {
        match goal {
            Goal::Bytes(bytes) if parts > 1 => lines::capped_rate(keys, parts, bytes, model::rate),
            Goal::Bytes(_) => model::rate(keys, len / LINE as u64),
            Goal::Rate(rate) if parts > 1 && lines::is_few(len, parts) => {
                let lines = |load| Self::len(scale, load, goal) / LINE as u64;
                mean_over_loads(keys, parts, |load| model::rate(load, lines(load)).min(rate))
            }
            Goal::Rate(rate) if parts > 1 => {
                lines::capped_rate(keys, parts, len, model::rate).min(rate)
            }
            Goal::Rate(rate) => {
                model::rate(keys, Self::len(scale, keys, goal) / LINE as u64).min(rate)
            }
        }
    }

    fn rate_in_partitions(scale: Scale, _: u64, len: u64, bytes: u64) -> f64 {
        lines::at_scale(scale.bits * len as f64 / bytes as f64, model::rate)
    }

    fn scratch(scale: Scale, keys: u64) -> u64 {
        build::scratch(keys, Self::len(scale, keys, Goal::Rate(scale.rate)) / LINE as u64)
    }

    fn prepare(
        solver: &mut Solver,
        backend: Backend,
        scale: Scale,
        hashes: Hashes,
        goal: Goal,
    ) -> Result<(u64, Shape)> {
        let lines = Self::len(scale, hashes.len() as u64, goal) / LINE as u64;
        solver.meet(goal, hashes, lines, backend)?;
        Ok((solver.payload().len() as u64, Shape::default()))
    }

    fn write(solver: &Solver, _: Backend, _: u8, _: Hashes, _: Shape, payload: &mut [u8]) {
        solver.write(payload);
    }

    #[inline]
    fn check(body: &[u8], k: u8) -> Result<()> {
        lines::check_len(body.len()).and_then(|()| Self::check_k(k))
    }

    /// A later release may number other kinds of line by `k`.
    #[inline]
    fn check_k(k: u8) -> Result<()> {
        if k == 0 { Ok(()) } else { Err(Error::Newer("kind of line")) }
    }

    #[inline(always)]
    fn contains<'a>(source: impl Source<'a>, backend: Backend, _: u8, hash: u64) -> bool {
        let line = source.line(hash);
        match Inline::on(backend) {
            Some(kernels) => kernels.test_xor(line, hash),
            None => contains_otherwise(backend, line, hash),
        }
    }

    fn contains_all<'a, S: Source<'a>>(
        source: S,
        backend: Backend,
        _: u8,
        hashes: &[u64],
        out: &mut [bool],
    ) {
        dispatch!(backend, |s| lines::probe_batch(
            source,
            hashes,
            out,
            #[inline(always)]
            |lines, hashes| xor_line::test_eight(s, lines, hashes),
            #[inline(always)]
            |line, hash| xor_line::test(s, line, hash),
        ));
    }

    #[inline(always)]
    fn prefetch<'a>(source: impl Source<'a>, _: u8, hash: u64) {
        lines::prefetch_line(source.line(hash));
    }

    #[inline(always)]
    fn kernel(_: u8) -> Kernel {
        Kernel::Xor
    }

    /// It reads every line's header.
    fn rate(payload: Payload, basis: Basis) -> f64 {
        match basis {
            Basis::Expected => model::rate_of(payload.bytes.as_chunks().0),
            Basis::Stored => lines::rate_where_used(payload, &xor_line::EMPTY, xor_line::rate),
        }
    }
}

#[cold]
#[inline(never)]
fn contains_otherwise(backend: Backend, line: &Line, hash: u64) -> bool {
    dispatch_one!(backend, |s| xor_line::test(s, line, hash))
}

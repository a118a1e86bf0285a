//! The bumped ribbon filter, after BuRR (Dillinger, Hübschle-Schneider, Sanders and Walzer, SEA
//! 2022).
//!
//! The filter is the solution of a linear system over GF(2), with one equation a key: the XOR of a
//! random set of slots must equal the key's fingerprint. A key's bucket `b` confines that set to
//! blocks `b` and `b + 1`. Each layer is offered a few more keys than it has slots, and a bucket
//! that cannot take them all bumps the last in rank to the next layer. So nearly every slot holds a
//! key, and a build never starts again.
//!
//! In BuRR an equation covers `w` slots from any start. Here it covers two whole blocks of `w` slots.
//! A probe reads the same two blocks either way, and gains three things:
//!
//! - It shifts nothing. It ANDs each block with its coefficients, eight columns to a vector.
//! - Twice as many coefficients leave more freedom, so fewer slots stay empty at a lower load, and
//!   fewer keys are bumped.
//! - All keys of a bucket have the same columns, so a bucket is a small dense matrix, and is eliminated
//!   in vector registers with no search and no chain of dependent loads.
//!
//! ```text
//!                    w   keys offered a slot   bumped   empty slots   thresholds, bits a key
//! ribbon            32   1.036                 3.9%     0.46%         0.063
//! ribbon-compact    64   1.05                  4.8%     0.02%         0.031
//! ```
//!
//! The code is generic over `W`, the 32-bit words in an equation: 2 for `ribbon` and 4 for
//! `ribbon-compact`.

mod batch;
mod build;
mod lane;
mod layout;
mod model;
mod probe;
mod sort;

pub(crate) use build::Solver;

use super::{Basis, Design, Facts, Payload, Reach, Region, Scale, Shape, Source};
use crate::arch::Backend;
use crate::arch::kernels::ribbon_window::Words;
use crate::build::{Hashes, distinct};
use crate::error::{Error, Result};
use crate::families::rate::{Goal, LOWEST_FPR, with_collisions};
use crate::key::KeyHash;

/// Each equation sets one slot, and the others stay zero. So with `n` equations, an absent key whose
/// fingerprint is zero passes with chance `2^-n` more, and it is the same keys in every filter. With
/// this many, a read meets many small tables as independent trials.
const FEWEST: usize = 16;

/// Fewer than [`FEWEST`] hashes, and made-up ones that depend on them all. They take no more space,
/// since the smallest ribbon has 64 slots.
fn padded(hashes: Hashes) -> [u64; FEWEST] {
    let mut all = [0; FEWEST];
    all.iter_mut().zip(hashes.iter()).for_each(|(slot, hash)| *slot = hash);
    let len = distinct(&mut all[..hashes.len()]).len();
    let mix = |hash| KeyHash::of_u64(hash).to_raw();
    let seed = all[..len].iter().fold(0, |seed, hash| mix(seed ^ hash));
    (0..).zip(&mut all[len..]).for_each(|(i, slot)| *slot = mix(seed.wrapping_add(i)));
    all
}

pub(crate) struct Bumped<const W: usize>;

impl<const W: usize> Design for Bumped<W> {
    type Solver = Solver;

    const FACTS: Facts = Facts {
        reach: Some(Reach { least_bits: 1.0, most_bits: 32.0, lowest_fpr: LOWEST_FPR }),
        unit: 2 * W as u64,
        has_shape: true,
        // A batch reaches all of it by 32-bit offsets.
        most_bytes: Words::MAX_BYTES,
        partitions: true,
        uses_threads: true,
        counts_collisions: false,
    };

    fn best(bits: f64) -> (u8, f64) {
        (0, model::rate_at_scale(W, bits))
    }

    fn bits_for(rate: f64, _: Reach) -> f64 {
        model::bits_at_scale(W, rate)
    }

    fn len(_: Scale, keys: u64, goal: Goal) -> u64 {
        model::estimate(W, keys, goal).0
    }

    fn leeway(scale: Scale, keys: u64) -> u64 {
        model::leeway(W, keys, scale)
    }

    fn forecast(scale: Scale, keys: u64, parts: u64, _: u64, goal: Goal) -> f64 {
        let rate = match goal {
            Goal::Rate(rate) => rate,
            Goal::Bytes(bytes) => model::rate_in_parts(W, keys, parts, bytes, scale.rate),
        };
        with_collisions(rate, keys)
    }

    fn rate_in_partitions(_: Scale, keys: u64, len: u64, _: u64) -> f64 {
        model::estimate(W, keys, Goal::Bytes(len)).1
    }

    fn scratch(_: Scale, keys: u64) -> u64 {
        model::scratch(W, keys)
    }

    fn prepare(
        solver: &mut Solver,
        backend: Backend,
        _: Scale,
        hashes: Hashes,
        goal: Goal,
    ) -> Result<(u64, Shape)> {
        match hashes.len() {
            1..FEWEST => solver.eliminate::<W>(Hashes::counted(&padded(hashes), 0), backend)?,
            _ => solver.eliminate::<W>(hashes, backend)?,
        }
        let (shape, len) = solver.shape(W, goal);
        Ok((len, shape))
    }

    fn write(
        solver: &Solver,
        backend: Backend,
        _: u8,
        _: Hashes,
        shape: Shape,
        payload: &mut [u8],
    ) {
        solver.write::<W>(shape, payload, backend);
    }

    #[inline]
    fn check(body: &[u8], _: u8) -> Result<()> {
        let Some((payload, shape)) = body.split_last_chunk() else {
            return Err(Error::Damaged("it is too short for a ribbon"));
        };
        Shape::checked(shape, W, payload.len()).map(drop)
    }

    #[inline(always)]
    fn contains<'a>(source: impl Source<'a>, backend: Backend, _: u8, hash: u64) -> bool {
        source.region(hash).contains(backend, W, source.bytes(), hash)
    }

    fn contains_all<'a, S: Source<'a>>(
        source: S,
        backend: Backend,
        _: u8,
        hashes: &[u64],
        out: &mut [bool],
    ) {
        batch::probe_batch::<_, W>(backend, source, hashes, out);
    }

    #[inline(always)]
    fn prefetch<'a>(source: impl Source<'a>, _: u8, hash: u64) {
        source.region(hash).prefetch::<W>(source.bytes(), hash);
    }

    /// Every hash is mixed again, so both rates follow from the stored shape.
    fn rate(Payload { bytes, shape, keys, rivals, .. }: Payload, _: Basis) -> f64 {
        let view = Region::new(0, bytes.len() as u64, shape).view(bytes);
        if keys == 0 { 0.0 } else { with_collisions(view.rate(), rivals) }
    }
}

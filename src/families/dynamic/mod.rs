//! The layout of a [`DynamicFilter`](crate::DynamicFilter), and the probe of its stored bytes.
//!
//! The filter is a multiset of fingerprints, in three generations. Each has a *universe*, and cuts a
//! hash to a fingerprint below it, so its rate is its distinct fingerprints over its universe. A
//! fingerprint's low bits choose a *shard*, and the rest is its *number* there. A shard deals runs of
//! consecutive numbers to its lines. A line keeps the smallest of them, as many as fit, and the others
//! lie in the shard's sorted [`Spill`].

mod spill;
mod stored;

use core::hint::select_unpredictable;

pub(crate) use spill::Spill;
pub(crate) use stored::{Footer, GenerationRecord, ShardRecord, Stored};

use super::{Basis, Design, Facts, Payload, Source};
use crate::arch::kernels::dynamic::{Layout, Spot};
use crate::arch::{Backend, Line, Select, dispatch, pipeline, wide_mul};
use crate::error::{Error, Result};

pub(crate) const GENERATIONS: usize = 3;

/// A hash's fingerprint. Where one universe divides another, it follows from the other's.
///
/// The first product is a bijection. It spreads hashes that share their top bits, as in one partition
/// of an engine's, which would else crowd a few lines and their spill.
#[inline(always)]
pub(crate) fn fingerprint(hash: u64, universe: u64) -> u64 {
    wide_mul(hash.wrapping_mul(0x9E37_79B9_7F4A_7C15), universe).0
}

/// One less than the least power of two that is not below a count of shards.
#[inline(always)]
pub(crate) fn shard_mask(shards: usize) -> usize {
    shards.next_power_of_two() - 1
}

/// The shard of a fingerprint, by Litwin's linear hashing. So any count of shards will do, and one
/// more takes half the fingerprints of a single other.
#[inline(always)]
pub(crate) fn shard_of(fingerprint: u64, shards: usize, mask: usize) -> usize {
    let shard = fingerprint as usize & mask;
    select_unpredictable(shard < shards, shard, shard & mask >> 1)
}

/// How many low bits the fingerprints of a shard share.
#[inline]
pub(crate) fn depth(shard: usize, shards: usize) -> u32 {
    let whole = 1 << shards.ilog2();
    shards.ilog2() + u32::from(shard >= whole || shard < shards - whole)
}

/// How many lines the numbers up to `most` take.
pub(crate) fn line_count(layout: &Layout, most: u64) -> u64 {
    most / layout.span() + 1
}

/// Whether a shard has a number, given its line and spot.
#[inline(always)]
pub(crate) fn search<B: AsRef<[u8]>>(
    simd: impl Select,
    layout: &Layout,
    (line, spot): (&Line, Spot),
    spill: &Spill<B>,
    number: u64,
) -> bool {
    let place = layout.find(simd, line, spot);
    place.copies > 0 || layout.ends_with(place) && spill.get(spill.rank(number)) == Some(number)
}

/// The chance that an absent key has any of so many distinct fingerprints, in each universe.
pub(crate) fn rate(generations: &[GenerationRecord; GENERATIONS]) -> f64 {
    let passed = generations.iter().map(|it| f64::from(it.distinct) / it.universe.max(1) as f64);
    passed.fold(0.0, |sum, rate| sum + (1.0 - sum) * rate.min(1.0))
}

pub(crate) struct Dynamic;

impl Design for Dynamic {
    type Solver = ();

    const FACTS: Facts = Facts::PLAIN;

    fn check(body: &[u8], k: u8) -> Result<()> {
        if k != 0 {
            return Err(Error::Newer("layout of a dynamic filter"));
        }
        Stored::read(body).map(drop)
    }

    fn contains<'a>(source: impl Source<'a>, backend: Backend, _: u8, hash: u64) -> bool {
        let Ok(stored) = &Stored::read(source.bytes()) else { return true };
        dispatch!(backend, |simd| stored.contains(simd, hash))
    }

    fn contains_all<'a, S: Source<'a>>(
        source: S,
        backend: Backend,
        _: u8,
        hashes: &[u64],
        out: &mut [bool],
    ) {
        let Ok(stored) = &Stored::read(source.bytes()) else { return out.fill(true) };
        let locate = |&hash: &u64| {
            stored.prefetch(hash);
            hash
        };
        pipeline(hashes, out, locate, |hash| {
            dispatch!(backend, |simd| stored.contains(simd, hash))
        });
    }

    fn prefetch<'a>(source: impl Source<'a>, _: u8, hash: u64) {
        if let Ok(stored) = Stored::read(source.bytes()) {
            stored.prefetch(hash);
        }
    }

    fn rate(payload: Payload, _: Basis) -> f64 {
        Stored::read(payload.bytes).map_or(1.0, |stored| rate(&stored.footer.generations))
    }
}

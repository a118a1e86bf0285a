//! What a family supplies.

use super::rate::{Goal, least};
use super::{Shape, Source};
use crate::arch::Backend;
use crate::build::Hashes;
use crate::error::Result;
use crate::probe::Kernel;

/// What is fixed about a family.
pub(crate) struct Facts {
    /// The sizes that a spec may ask for, if the family has specs with a size.
    pub reach: Option<Reach>,
    /// A payload's length is a multiple of this.
    pub unit: u64,
    /// Whether a [`Shape`] is stored beside each payload.
    pub has_shape: bool,
    /// The most bytes in one filter, whole or partitioned by hash.
    pub most_bytes: u64,
    pub partitions: bool,
    /// Whether threads share the build of a large payload.
    pub uses_threads: bool,
    /// Whether the rate model counts the absent keys whose hash equals a member's.
    pub counts_collisions: bool,
}

impl Facts {
    /// What most families have.
    pub(super) const PLAIN: Self = Self {
        reach: None,
        unit: 8,
        has_shape: false,
        most_bytes: u64::MAX,
        partitions: false,
        uses_threads: false,
        counts_collisions: false,
    };

    /// The bytes between the payload of a filter that is not partitioned and its description.
    pub(crate) const fn shape_len(&self) -> usize {
        if self.has_shape { Shape::LEN } else { 0 }
    }
}

/// The limits of `bits=` and `fpr=`.
#[derive(Clone, Copy)]
pub(crate) struct Reach {
    pub least_bits: f64,
    pub most_bits: f64,
    pub lowest_fpr: f64,
}

/// A spec as a large filter has it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Scale {
    /// The trailer's `k`.
    pub k: u8,
    /// Bits a key.
    pub bits: f64,
    pub rate: f64,
    /// Whether the spec names the rate, and not the bits.
    pub caps_rate: bool,
}

/// A family's size model, rate model, build and probe.
///
/// The defaults are those of a family that no spec builds.
pub(crate) trait Design {
    const FACTS: Facts;

    /// What a build keeps between [`prepare`](Self::prepare) and [`write`](Self::write).
    type Solver;

    /// The best `k`, and the rate, of a large filter of `bits` bits a key.
    fn best(_bits: f64) -> (u8, f64) {
        (0, 1.0)
    }

    /// The bits a key that a large filter needs for `rate`.
    fn bits_for(rate: f64, reach: Reach) -> f64 {
        const STEPS: f64 = 4096.0;
        let (low, high) = ((reach.least_bits * STEPS) as u64, (reach.most_bits * STEPS) as u64);
        least(low, high, |steps| Self::best(steps as f64 / STEPS).1 <= rate) as f64 / STEPS
    }

    /// The length of the payload that meets `goal`: exact, or the usual one.
    fn len(_scale: Scale, _keys: u64, _goal: Goal) -> u64 {
        0
    }

    /// How much longer than the usual [`len`](Self::len) a payload that meets a rate may turn out.
    fn leeway(_scale: Scale, _keys: u64) -> u64 {
        0
    }

    /// The length of `parts` payloads that share `keys` keys by hash, and each meet `rate`.
    fn len_in_parts(scale: Scale, keys: u64, parts: u64, rate: f64) -> u64 {
        let (each, larger) = (keys / parts, keys % parts);
        let len = |keys| Self::len(scale, keys, Goal::Rate(rate));
        (parts - larger) * len(each) + larger * len(each + 1)
    }

    /// The rate that `keys` keys will have in `parts` payloads of `len` bytes in all, built to `goal`.
    fn forecast(_scale: Scale, _keys: u64, _parts: u64, _len: u64, _goal: Goal) -> f64 {
        1.0
    }

    /// The rate of a large filter in partitions of `keys` keys, whose payloads get `len` of each
    /// partition's `bytes`.
    fn rate_in_partitions(_scale: Scale, _keys: u64, _len: u64, _bytes: u64) -> f64 {
        1.0
    }

    /// The memory that building one payload needs, beyond its hashes and its output.
    fn scratch(_scale: Scale, _keys: u64) -> u64 {
        0
    }

    /// Does all of a build that can fail. Returns the payload's length and its shape.
    fn prepare(
        _: &mut Self::Solver,
        _: Backend,
        scale: Scale,
        hashes: Hashes,
        goal: Goal,
    ) -> Result<(u64, Shape)> {
        Ok((Self::len(scale, hashes.len() as u64, goal), Shape::default()))
    }

    /// Writes what was prepared into zeroed bytes.
    fn write(
        _: &Self::Solver,
        _: Backend,
        _k: u8,
        _hashes: Hashes,
        _shape: Shape,
        _payload: &mut [u8],
    ) {
    }

    /// Checks, in constant time, a whole filter's [body](crate::store::Trailer::body).
    fn check(body: &[u8], k: u8) -> Result<()>;

    /// Checks the `k` of a partitioned filter.
    fn check_k(_k: u8) -> Result<()> {
        Ok(())
    }

    fn contains<'a>(source: impl Source<'a>, backend: Backend, k: u8, hash: u64) -> bool;

    /// `hashes` and `out` have one length.
    fn contains_all<'a, S: Source<'a>>(
        source: S,
        backend: Backend,
        k: u8,
        hashes: &[u64],
        out: &mut [bool],
    );

    fn prefetch<'a>(source: impl Source<'a>, k: u8, hash: u64);

    /// The kernel that tests a line, if it is one that filters share.
    #[inline(always)]
    fn kernel(_k: u8) -> Kernel {
        Kernel::Own
    }

    fn rate(payload: Payload, basis: Basis) -> f64;
}

/// One stored payload, as its rate model needs it.
#[derive(Clone, Copy)]
pub(crate) struct Payload<'a> {
    pub bytes: &'a [u8],
    pub shape: Shape,
    pub k: u8,
    pub keys: u64,
    /// How many hashes an absent key's might equal: those of all partitions that it could go to.
    pub rivals: u64,
}

/// Which of a filter's two rates is wanted.
#[derive(Clone, Copy)]
pub(crate) enum Basis {
    /// [`Filter::expected_fpr`](crate::Filter::expected_fpr).
    Expected,
    /// [`Filter::stored_fpr`](crate::Filter::stored_fpr).
    Stored,
}

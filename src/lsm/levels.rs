//! One memory budget for all the levels of a tree.

use alloc::vec::Vec;

use super::allocate::{Claim, candidates, total_bytes, uniform, wasted_reads};
use super::sizing::{Sizing, check_keys, refusal};
use crate::error::{Error, Result};
use crate::spec::{Spec, reach};
use crate::store::{Family, MAX_KEYS};

const MOST_LEVELS: usize = 1000;

/// A level or a sorted run, as a [`Budget`] needs to know it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Level {
    keys: u64,
    weight: f64,
    family: Family,
}

impl Level {
    /// A level of `keys` keys with ribbon filters, of which a read probes one.
    pub const fn new(keys: u64) -> Self {
        Self { keys, weight: 1.0, family: Family::Ribbon }
    }

    /// How many of the level's filters a read probes on average, if it gets this far: 4 for four
    /// overlapping files, 0.5 if key ranges rule out half of the reads. Scale it further where a
    /// wasted read costs more or less than in other levels. From 0 to 10^9.
    #[must_use]
    pub const fn with_weight(mut self, weight: f64) -> Self {
        self.weight = weight;
        self
    }

    /// The level's kind of filter. [`Family::Blocked`] suits a short-lived level, where the time to
    /// build counts for more than size. [`Family::None`] keeps the level without a filter.
    #[must_use]
    pub const fn with_family(mut self, family: Family) -> Self {
        self.family = family;
        self
    }
}

/// Memory for filters, to be spread over levels so that wasted reads are fewest.
///
/// A false positive costs one read in any level, while a bit for each key costs far more in a large
/// level than in a small one. So small levels get more bits.
///
/// ```
/// use cribble::lsm::{Budget, Level};
///
/// let levels = [1_000_000, 10_000_000, 100_000_000, 1_000_000_000].map(Level::new);
/// let plan = Budget::new(1_000_000_000).plan(&levels)?;
/// assert!(plan.best.wasted_reads < 0.4 * plan.uniform.wasted_reads);
/// let builder = plan.best.levels[0].spec.builder();
///
/// // If every read finds its key, a filter on the last level would never save one.
/// let plan = Budget::new(1_000_000_000).with_hit_rate(1.0).plan(&levels)?;
/// assert_eq!(plan.best.levels[3].spec, cribble::Spec::NONE);
/// # Ok::<(), cribble::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Budget {
    bytes: u64,
    hit_rate: f64,
    headroom: f64,
    file_keys: u64,
    builds: u32,
}

/// What [`Budget::plan`] advises.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Plan {
    /// The allocation with the fewest wasted reads.
    pub best: Allocation,
    /// For comparison: the same families and budget, with equal bits a key at every level.
    pub uniform: Allocation,
    /// The bytes kept free for compactions.
    pub headroom_bytes: u64,
    /// The bytes kept free for builds.
    pub scratch_bytes: u64,
}

/// A filter for each level, and what reads then cost.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Allocation {
    /// In the order given. Each spec is sized by bits, or is [`Spec::NONE`].
    pub levels: Vec<Sizing>,
    /// The most that all the filters take.
    pub bytes: u64,
    /// How many files a read opens in vain, on average.
    pub wasted_reads: f64,
    /// The chance that a read opens at least one file in vain.
    pub read_fpr: f64,
}

impl Budget {
    /// A budget of `bytes`, all of it for filters, for reads of keys that are not in the tree.
    pub const fn new(bytes: u64) -> Self {
        Self { bytes, hit_rate: 0.0, headroom: 0.0, file_keys: MAX_KEYS, builds: 0 }
    }

    /// The share of reads that find their key, from 0 to 1. Every key is taken to be as likely as
    /// any other, and a read stops at the level that has it.
    #[must_use]
    pub const fn with_hit_rate(mut self, hit_rate: f64) -> Self {
        self.hit_rate = hit_rate;
        self
    }

    /// The share of the budget to keep free, from 0 to below 1. A compaction holds the filters of
    /// its inputs and of its outputs at once.
    #[must_use]
    pub const fn with_headroom(mut self, share: f64) -> Self {
        self.headroom = share;
        self
    }

    /// The most keys in one file, and so in one filter. A level is taken to be the fewest files of
    /// equal size that this allows. By default it is all that a filter holds.
    #[must_use]
    pub const fn with_file_keys(mut self, keys: u64) -> Self {
        self.file_keys = keys;
        self
    }

    /// Keeps room for this many [`Builder`](crate::Builder)s at work on the largest file at once.
    #[must_use]
    pub const fn with_builds(mut self, builds: u32) -> Self {
        self.builds = builds;
        self
    }

    /// Spreads the budget over `levels`, given in the order in which a read visits them.
    ///
    /// # Errors
    ///
    /// If a setting is out of its range, a level is empty, or the budget does not cover what must be
    /// kept free. Past 1,000 levels or 10^15 keys.
    pub fn plan(&self, levels: &[Level]) -> Result<Plan> {
        let keys = self.check(levels)?;
        let mut deeper = keys;
        let claim = |level: &Level| {
            deeper -= level.keys;
            // Reads pass this level if their key is nowhere, or further down.
            let passing = 1.0 - self.hit_rate + self.hit_rate * (deeper as f64 / keys as f64);
            let file_keys = self.file_keys.min(MAX_KEYS);
            let bare = Sizing::of(Spec::NONE, level.keys, file_keys)?;
            Ok(Claim { family: level.family, bare, file_keys, misses: level.weight * passing })
        };
        let claims = levels.iter().map(claim).collect::<Result<Vec<_>>>()?;

        let headroom_bytes = (self.headroom * self.bytes as f64) as u64;
        let scratch_bytes = largest_build(&claims)?.saturating_mul(self.builds.into());
        let bytes = self.bytes.saturating_sub(headroom_bytes).saturating_sub(scratch_bytes);
        let trailers: u64 = claims.iter().map(|claim| claim.bare.bytes).sum();
        if bytes < trailers {
            return Err(refusal(format_args!(
                "a budget of {} bytes is too small: headroom takes {headroom_bytes}, builds take \
                 {scratch_bytes}, and the files need at least {trailers}",
                self.bytes
            )));
        }

        let allocation = |sizings: Vec<Sizing>| Allocation {
            bytes: total_bytes(&sizings),
            wasted_reads: wasted_reads(&claims, &sizings),
            read_fpr: self.read_fpr(levels, &sizings, keys),
            levels: sizings,
        };
        let uniform = allocation(uniform(&claims, bytes));
        let better = |best: Allocation, next: Allocation| {
            if (next.wasted_reads, next.bytes) < (best.wasted_reads, best.bytes) {
                next
            } else {
                best
            }
        };
        let best =
            candidates(&claims, bytes).into_iter().map(allocation).fold(uniform.clone(), better);
        Ok(Plan { best, uniform, headroom_bytes, scratch_bytes })
    }

    /// Returns the keys of all the levels.
    fn check(&self, levels: &[Level]) -> Result<u64> {
        if levels.len() > MOST_LEVELS {
            return Err(Error::TooLarge("a plan covers at most 1,000 levels"));
        }
        let Self { hit_rate, headroom, .. } = *self;
        if !(0.0..=1.0).contains(&hit_rate) {
            return Err(refusal(format_args!("a hit rate is from 0 to 1, not {hit_rate}")));
        }
        if !(0.0..1.0).contains(&headroom) {
            return Err(refusal(format_args!("headroom is from 0 to below 1, not {headroom}")));
        }
        if self.file_keys == 0 {
            return Err(refusal(format_args!("a file holds at least one key")));
        }
        for &Level { keys, weight, .. } in levels {
            if keys == 0 {
                return Err(refusal(format_args!("a level needs at least one key")));
            }
            if !(0.0..=1e9).contains(&weight) {
                return Err(refusal(format_args!("a weight is from 0 to 10^9, not {weight}")));
            }
        }
        let keys = levels.iter().fold(0, |keys, level| level.keys.saturating_add(keys));
        check_keys(keys).map(|()| keys)
    }

    /// The mean, over the places where a read may stop, of its chance to waste one on the way.
    fn read_fpr(&self, levels: &[Level], sizings: &[Sizing], keys: u64) -> f64 {
        let (mut so_far, mut chance) = (0.0, 0.0);
        for (level, sizing) in levels.iter().zip(sizings) {
            chance += self.hit_rate * (level.keys as f64 / keys as f64) * so_far;
            let (sometimes, always) = libm::modf(level.weight);
            so_far += (1.0 - so_far) * sizing.read_fpr(always as u32);
            so_far += (1.0 - so_far) * sometimes * sizing.fpr;
        }
        chance + (1.0 - self.hit_rate) * so_far
    }
}

/// The memory of a builder that is finishing the most demanding file.
fn largest_build(claims: &[Claim]) -> Result<u64> {
    claims.iter().filter(|claim| claim.family != Family::None).try_fold(0, |most, claim| {
        let keys = claim.bare.keys.min(claim.file_keys);
        // The level's bits are not chosen yet, so allow for the family's most. The hashes take
        // eight bytes each, in a vector that may be half empty.
        let largest = Spec::with_bits(claim.family, reach(claim.family)?.most_bits)?;
        let scratch = largest.estimate_scratch(keys)?;
        Ok((scratch + 16 * keys).max(most))
    })
}

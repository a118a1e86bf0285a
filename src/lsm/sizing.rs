//! Any two of keys, memory and rate give the third.

use alloc::format;
use core::fmt;

use crate::error::{Error, Result};
use crate::families::facts;
use crate::families::rate::least;
use crate::spec::Spec;
use crate::store::{Family, MAX_KEYS};

/// The most keys in a plan. Their bytes then fit in 64 bits, even at one key a file.
const MOST_KEYS: u64 = 1_000_000_000_000_000;

/// Sizes are searched in thousandths of a bit a key, so that specs print short.
pub(super) const ONE_BIT: u64 = 1000;

/// No family takes more.
pub(super) const MOST_BITS: u64 = 64 * ONE_BIT;

/// A spec, and what it costs and gives for a number of keys.
///
/// More keys than one filter holds are taken to lie in several filters of equal size.
///
/// ```
/// use cribble::{Family, lsm::Sizing};
///
/// let sizing = Sizing::with_memory(Family::Classic, 500_000_000, 1_000_000_000)?;
/// assert_eq!(sizing.spec.to_string(), "classic:bits=16");
/// assert_eq!(format!("{:.3}%", 100.0 * sizing.fpr), "0.046%");
/// # Ok::<(), cribble::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sizing {
    /// What to build.
    pub spec: Spec,
    /// How many distinct keys.
    pub keys: u64,
    /// The stored size: an upper bound under a `bits=` spec, and an estimate under `fpr=`.
    pub bytes: u64,
    /// The false-positive rate of one probe.
    pub fpr: f64,
}

impl Sizing {
    /// The lowest rate that `keys` keys reach within `bytes`. The spec is sized by bits, so the
    /// filter fits. Bytes past the family's most bits a key are left over.
    ///
    /// # Errors
    ///
    /// Unless there are from 1 to 10^15 keys, and room for the family's smallest filter.
    pub fn with_memory(family: Family, keys: u64, bytes: u64) -> Result<Self> {
        check_keys(keys)?;
        let needed = Self::of(smallest(family)?, keys, keys)?.bytes;
        Self::largest(family, keys, keys, bytes).ok_or_else(|| {
            refusal(format_args!(
                "{bytes} bytes are too few for {keys} keys: {family} needs at least {needed}"
            ))
        })
    }

    /// The memory that `keys` keys need for a rate of at most `fpr`.
    ///
    /// # Errors
    ///
    /// Unless there are from 1 to 10^15 keys, and the rate is within the reach of the family and of
    /// 64-bit hashes.
    pub fn with_fpr(family: Family, keys: u64, fpr: f64) -> Result<Self> {
        check_keys(keys)?;
        let (spec, floor) = (Spec::with_fpr(family, fpr), hash_floor(keys));
        if spec.is_ok() && fpr < floor {
            return Err(refusal(format_args!(
                "a rate of {fpr:.3e} is out of reach for {keys} keys: \
                 64-bit hashes allow none below keys / 2^64 = {floor:.3e}"
            )));
        }
        Self::of(spec?, keys, keys)
    }

    /// What `spec` costs and gives for `keys` keys.
    ///
    /// # Errors
    ///
    /// Unless there are from 1 to 10^15 keys, and the spec's rate is within reach of so many.
    pub fn with_spec(spec: Spec, keys: u64) -> Result<Self> {
        check_keys(keys)?;
        Self::of(spec, keys, keys)
    }

    /// The most keys that `bytes` hold at a rate of at most `fpr`. The spec is sized by bits, so the
    /// filter fits.
    ///
    /// # Errors
    ///
    /// If the rate is out of the family's reach, or the answer is not from 1 to 10^15 keys.
    pub fn most_keys(family: Family, bytes: u64, fpr: f64) -> Result<Self> {
        Spec::with_fpr(family, fpr)?;
        let too_many = |keys| Self::largest(family, keys, keys, bytes).is_none_or(|s| s.fpr > fpr);
        match least(1, MOST_KEYS + 2, too_many) - 1 {
            0 => Err(refusal(format_args!(
                "a rate of {fpr:.3e} is out of reach in {bytes} bytes: \
                 {family} gives {:.3e} for a single key",
                Self::with_memory(family, 1, bytes)?.fpr
            ))),
            keys => Self::with_memory(family, keys, bytes),
        }
    }

    /// The stored bits for each key.
    pub fn bits_per_key(&self) -> f64 {
        8.0 * self.bytes as f64 / self.keys as f64
    }

    /// The chance of at least one false positive, for a read that probes `files` such filters which
    /// lack its key. Above 0.01, wasted reads reach the 99th percentile of latency.
    ///
    /// ```
    /// use cribble::{Family, lsm::Sizing};
    ///
    /// let sizing = Sizing::with_fpr(Family::Ribbon, 1_000_000, 0.01)?;
    /// assert_eq!(format!("{:.2}%", 100.0 * sizing.read_fpr(10)), "9.56%");
    /// # Ok::<(), cribble::Error>(())
    /// ```
    pub fn read_fpr(&self, files: u32) -> f64 {
        // 1 - (1 - fpr)^files, in a form that keeps a tiny rate's digits.
        if files == 0 { 0.0 } else { -libm::expm1(f64::from(files) * libm::log1p(-self.fpr)) }
    }

    /// `keys` keys in the fewest files of equal size that have at most `file_keys` each.
    pub(super) fn of(spec: Spec, keys: u64, file_keys: u64) -> Result<Self> {
        let files = keys.div_ceil(file_keys.min(MAX_KEYS));
        let (each, larger) = (keys / files, keys % files);
        // A budget is met with `bits=`, and must allow for bad luck.
        let size = if spec.bits().is_some() { Spec::estimate_bytes } else { Spec::usual_bytes };
        let bytes =
            (files - larger) * size(&spec, each)? + larger * size(&spec, keys.div_ceil(files))?;
        let fpr = spec.estimate_fpr(each)?.max(hash_floor(keys.min(file_keys)));
        Ok(Self { spec, keys, bytes, fpr })
    }

    /// The most bits a key that fit in `bytes`, if any do.
    pub(super) fn largest(family: Family, keys: u64, file_keys: u64, bytes: u64) -> Option<Self> {
        most_bits(least_millibits(family), |millibits| {
            let sizing = Self::of(with_millibits(family, millibits).ok()?, keys, file_keys).ok()?;
            (sizing.bytes <= bytes).then_some(sizing)
        })
    }
}

/// The chance that an absent key's hash equals that of one of `keys` keys.
fn hash_floor(keys: u64) -> f64 {
    libm::ldexp(keys as f64, -64)
}

pub(super) fn with_millibits(family: Family, millibits: u64) -> Result<Spec> {
    Spec::with_bits(family, millibits as f64 / ONE_BIT as f64)
}

/// The fewest thousandths of a bit a key that a family takes.
pub(super) fn least_millibits(family: Family) -> u64 {
    facts(family).reach.map_or(ONE_BIT, |reach| (reach.least_bits * ONE_BIT as f64) as u64)
}

pub(super) fn smallest(family: Family) -> Result<Spec> {
    with_millibits(family, least_millibits(family))
}

/// What `fit` gives for the most thousandths of a bit, from `fewest` up, that it accepts.
pub(super) fn most_bits<T>(fewest: u64, fit: impl Fn(u64) -> Option<T>) -> Option<T> {
    fit(least(fewest + 1, MOST_BITS + 1, |millibits| fit(millibits).is_none()) - 1)
}

pub(super) fn check_keys(keys: u64) -> Result<()> {
    match keys {
        0 => Err(refusal(format_args!("a plan needs at least one key"))),
        1..=MOST_KEYS => Ok(()),
        _ => Err(Error::TooLarge("a plan covers at most 10^15 keys")),
    }
}

pub(super) fn refusal(why: fmt::Arguments) -> Error {
    Error::InvalidSpec(format!("{why}"))
}

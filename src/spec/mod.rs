//! Which family, and how large.

mod create;
mod estimate;
pub(crate) mod partitions;
mod text;

use alloc::format;
use core::fmt;
use core::hash::{Hash, Hasher};

pub(crate) use text::{fraction, number, prefix_rule, settings};

use crate::error::{Error, Result};
use crate::families::rate::{Goal, less_collisions, out_of_reach};
use crate::families::{Design, Facts, Reach, Scale, facts, with_design};
use crate::key::PrefixRule;
use crate::store::{Description, Family, Routing, Trailer};

/// From this many keys up, `bits=` counts every stored byte.
pub(crate) const COUNTS_EVERY_BYTE: u64 = 10_000;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Size {
    Bits(f64),
    Fpr(f64),
}

/// Which filter to build. It is checked when it is made, so a bad setting fails at start-up.
///
/// The text form is `FAMILY:NAME=VALUE,...`, or `none` for a filter that always says maybe. The
/// families are `blocked-xor`, `blocked`, `ribbon`, `ribbon-compact` and `classic`. With none named,
/// as in `fpr=1%`, it is `blocked-xor` down to a rate of 0.1%, and `ribbon` below.
///
/// | Setting | Meaning |
/// |---|---|
/// | `fpr=0.01`, `fpr=1%`, `fpr=1/128` | The highest false-positive rate: from 2^-32 to 0.5, for `blocked` from 2e-8, and for `blocked-xor` from 1e-7. |
/// | `bits=10` | Bits a key: from 1 to 64, for a ribbon to 32, and for `blocked-xor` from 5. From 10,000 keys up this caps every stored byte. Below that it buys the same rate, and size gives way. |
/// | `partition=4096` | Split into partitions of about this many bytes: from 256 to 2^30. Not for `classic`. |
/// | `prefix=8`; `until=/`; `until=0x2f,nth=2`; `until=/,nth=every` | Hold [prefixes](PrefixRule) of the keys too. Each distinct one counts as a key. |
/// | `hash=1` | A tag from 1 to 255 for the caller's own hash function. 0 is XXH3. |
///
/// Exactly one of `fpr` and `bits` is needed.
///
/// ```
/// use cribble::{Family, Spec};
///
/// let spec: Spec = "ribbon:fpr=1%,partition=4096".parse()?;
/// assert_eq!(spec, Spec::with_fpr(Family::Ribbon, 0.01)?.partitioned(4096)?);
/// assert_eq!(spec.to_string(), "ribbon:fpr=0.01,partition=4096");
/// assert!("blocked:fpr=0".parse::<Spec>().is_err());
/// # Ok::<(), cribble::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq)]
pub struct Spec {
    family: Family,
    size: Option<Size>,
    partition: Option<u32>,
    prefixes: Option<PrefixRule>,
    hash_tag: u8,
    /// It follows from the above, and is worked out once.
    pub(crate) scale: Scale,
}

pub(crate) fn invalid<T>(why: fmt::Arguments) -> Result<T> {
    Err(Error::InvalidSpec(format!("{why}")))
}

impl Spec {
    /// The kind of filter, or of its partitions.
    pub const fn family(&self) -> Family {
        self.family
    }

    /// The bits a key, if the spec is sized by them.
    pub const fn bits(&self) -> Option<f64> {
        if let Some(Size::Bits(bits)) = self.size { Some(bits) } else { None }
    }

    /// The highest rate, if the spec is sized by one.
    pub const fn fpr(&self) -> Option<f64> {
        if let Some(Size::Fpr(fpr)) = self.size { Some(fpr) } else { None }
    }

    /// The size of a partition, if the filter is partitioned.
    pub const fn partition_bytes(&self) -> Option<u32> {
        self.partition
    }

    /// Which prefixes of its keys the filter holds.
    pub const fn prefixes(&self) -> Option<PrefixRule> {
        self.prefixes
    }

    /// Which hash the keys go in by: 0 for XXH3, or the caller's own number.
    pub const fn hash_tag(&self) -> u8 {
        self.hash_tag
    }

    pub(crate) fn facts(&self) -> &'static Facts {
        facts(self.family)
    }

    /// What a [`PayloadBuilder`](crate::families::PayloadBuilder) needs to know.
    pub(crate) fn order(&self) -> (Family, Scale) {
        (self.family, self.scale)
    }

    /// A payload's length: exact, or the usual one.
    pub(crate) fn payload_len(&self, keys: u64, goal: Goal) -> u64 {
        with_design!(self.family, |D| D::len(self.scale, keys, goal))
    }

    pub(crate) fn trailer(&self, keys: u64, routing: Option<Routing>) -> Trailer {
        Trailer {
            keys,
            k: self.scale.k,
            routing,
            hash_tag: self.hash_tag,
            ..Trailer::new(self.family)
        }
    }

    /// What the spec itself says of a filter's keys.
    pub(crate) fn description(&self) -> Description {
        Description::new(self.prefixes)
    }

    pub(crate) fn keys_a_partition(&self) -> u64 {
        self.partition.map_or(u64::MAX, |bytes| (8.0 * f64::from(bytes) / self.scale.bits) as u64)
    }

    /// The bytes that `keys` keys pay for, if the spec is sized by bits.
    pub(crate) fn allowance(&self, keys: u64) -> Option<u64> {
        self.bits().map(|bits| (bits * keys as f64 / 8.0) as u64)
    }

    /// Whether a filter of `keys` keys in all must keep within their allowance.
    pub(crate) fn is_capped(&self, keys: u64) -> bool {
        self.bits().is_some() && keys >= COUNTS_EVERY_BYTE
    }

    /// What a payload must meet in a filter of `keys` keys that has `overhead` other bytes.
    pub(crate) fn goal(&self, keys: u64, overhead: u64) -> Result<Goal> {
        match self.allowance(keys) {
            Some(bytes) if self.is_capped(keys) => Ok(Goal::Bytes(bytes.saturating_sub(overhead))),
            _ => self.rate_goal(keys),
        }
    }

    /// The rate that a layout must reach, where a stranger's hash could equal any of `keys`.
    pub(crate) fn rate_goal(&self, keys: u64) -> Result<Goal> {
        let Some(fpr) = self.fpr().filter(|_| !self.facts().counts_collisions) else {
            return Ok(Goal::Rate(self.scale.rate));
        };
        let rate = less_collisions(fpr, keys);
        let lowest = with_design!(self.family, |D| D::best(64.0).1);
        if rate < lowest {
            return out_of_reach(fpr, keys, lowest + fpr - rate);
        }
        Ok(Goal::Rate(rate))
    }
}

/// The sizes that a family's specs may have, or why it has none.
pub(crate) fn reach(family: Family) -> Result<Reach> {
    match (facts(family).reach, family) {
        (Some(reach), _) => Ok(reach),
        (None, Family::Counting) => invalid(format_args!(
            "{family} has no spec of its own: give a CountingBloom a blocked one"
        )),
        (None, Family::Scan) => invalid(format_args!("{family} takes a ScanSpec, and not a Spec")),
        (None, Family::Locator) => {
            invalid(format_args!("{family} takes a LocatorBuilder, and not a Spec"))
        }
        (None, Family::Dynamic) => {
            invalid(format_args!("{family} has no spec: give a DynamicFilter a rate"))
        }
        (None, _) => invalid(format_args!("{family} takes no size")),
    }
}

impl fmt::Debug for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Spec({self})")
    }
}

// No field is ever NaN.
impl Eq for Spec {}

impl Hash for Spec {
    fn hash<H: Hasher>(&self, state: &mut H) {
        // A size is above zero, so equal ones have equal bits.
        let size = [self.bits(), self.fpr()].map(|size| size.map(f64::to_bits));
        (self.family, size, self.partition, self.prefixes, self.hash_tag).hash(state);
    }
}

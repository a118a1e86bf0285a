//! What a scan filter costs, and how often it is wrong.
//!
//! With `n` keys among `U` places, each key of another window falls on an arc of `s` steps with
//! chance `s / U`. So an empty run passes with chance `1 - exp(-s n / U)`. Keys that are fewer than
//! `s` steps apart fall on it together, which only lowers that.
//!
//! With `l` low bits and `b` buckets a key, a key has `b 2^l` places and costs `l + 1 + 1.5 b` bits.
//! A low bit doubles the places for one bit, and so does doubling `b` from 2/3. Hence `b` stays
//! between 2/3 and 4/3, and a key costs from 2.50 to 2.59 bits more than `log2(U / n)`.

use super::set::{BITS_A_BLOCK, BUCKETS_A_BLOCK, Grid, PLACE_BITS};
use super::shape::{OVERHEAD, WHOLES_OVERHEAD};
use super::spec::{ScanSpec, Size};
use super::stem::Stem;
use crate::error::Result;
use crate::spec::{COUNTS_EVERY_BYTE, Spec, invalid};
use crate::store::{Family, check_key_count};

/// The most windows whose length a probe searches. Scattered keys leave at most half the buckets
/// empty, so only keys that lie close together make it worth going further than one.
const MOST_WINDOWS: u64 = 16;

/// The longest run that the set is asked about.
#[inline(always)]
pub(super) fn reach(grid: Grid) -> u64 {
    MOST_WINDOWS << grid.low_bits
}

/// The chance that an empty run of `steps` steps passes, if its stem is present.
pub(super) fn rate(grid: Grid, keys: u64, steps: u64) -> f64 {
    if keys > 0 && steps > reach(grid) {
        return 1.0;
    }
    -libm::expm1(-(steps as f64 * keys as f64 / grid.places() as f64))
}

impl ScanSpec {
    /// The stored size of a filter of `keys` keys that differ in stem or step, and have `stems`
    /// distinct stems.
    ///
    /// With no stem it is exact, and `stems` is ignored. Otherwise it is the usual size, to within
    /// 0.5% and 150 bytes. It is for keys of one length that their tails hold. For others, a filter
    /// under `fpr=` has a ribbon of the whole keys on top.
    ///
    /// ```
    /// let spec: cribble::ScanSpec = "scan:fpr=0.25%,span=32,stem=8".parse()?;
    /// let bits_a_key = 8.0 * spec.estimate_bytes(1_000_000, 1000)? as f64 / 1e6;
    /// assert!((16.1..16.3).contains(&bits_a_key));
    /// # Ok::<(), cribble::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a [`ScanBuilder`](crate::ScanBuilder) would refuse so many keys.
    pub fn estimate_bytes(&self, keys: u64, stems: u64) -> Result<u64> {
        let (grid, stem_bytes) = self.forecast(keys, stems)?;
        Ok(grid.len(keys) + stem_bytes + OVERHEAD as u64)
    }

    /// The rate at which that filter lets an empty range of [`span`](Self::span) steps pass.
    ///
    /// # Errors
    ///
    /// As [`estimate_bytes`](Self::estimate_bytes).
    pub fn estimate_fpr(&self, keys: u64, stems: u64) -> Result<f64> {
        Ok(rate(self.forecast(keys, stems)?.0, keys, self.span()))
    }

    fn forecast(&self, keys: u64, stems: u64) -> Result<(Grid, u64)> {
        check_key_count(keys)?;
        let stems = stems.max(1).min(keys);
        let spec = self.stem_spec(keys, stems)?;
        // `Spec::estimate_bytes` allows for bad luck, which under `bits=` would come out of the set.
        let stem_bytes = spec.map_or(Ok(0), |spec| spec.usual_bytes(stems))?;
        Ok((self.grid(keys, stems, stem_bytes)?, stem_bytes))
    }

    /// The point filter of the stems, if there is one.
    pub(super) fn stem_spec(&self, keys: u64, stems: u64) -> Result<Option<Spec>> {
        if self.stem() == Stem::None || keys == 0 {
            return Ok(None);
        }
        let fpr = match self.size {
            Size::Bits(bits) => libm::exp2(-self.bits_a_stem(bits, keys, stems)),
            Size::Fpr(fpr) => fpr,
        };
        Spec::nearest_fpr(Family::Ribbon, fpr).map(Some)
    }

    /// The spec for `steps` steps beside so many whole keys. Under `bits=` a step gets as much as it
    /// would alone, but whole keys keep a quarter.
    pub(super) fn beside_wholes(&self, steps: u64, wholes: u64) -> Self {
        let mut spec = *self;
        if let (Size::Bits(bits), 1..) = (&mut spec.size, wholes) {
            *bits *= (0.75 * wholes as f64 / steps as f64).min(1.0);
        }
        spec
    }

    /// The point filter of so many whole keys, where `steps` steps and all else take `other_bytes`.
    pub(super) fn wholes_spec(&self, wholes: u64, steps: u64, other_bytes: u64) -> Result<Spec> {
        let left = match (self.size, self.beside_wholes(steps, wholes).bits()) {
            (Size::Fpr(fpr), _) => return Spec::with_fpr(Family::Ribbon, fpr),
            (Size::Bits(bits), Some(a_step)) if wholes < COUNTS_EVERY_BYTE => {
                bits * wholes as f64 - a_step * steps as f64
            }
            (Size::Bits(bits), _) => {
                let allowed = (bits * wholes as f64 / 8.0) as u64;
                8.0 * allowed.saturating_sub(other_bytes + WHOLES_OVERHEAD as u64) as f64
            }
        };
        Spec::nearest_bits(Family::Ribbon, (left / wholes as f64).max(1.0))
    }

    /// What a stem gets of `bits` bits a key: 7, for a rate under 1%, and up to 20 while that takes
    /// only 1/128 of the filter. But ranges keep three quarters, however many stems there are.
    fn bits_a_stem(&self, bits: f64, keys: u64, stems: u64) -> f64 {
        if self.stem() == Stem::None {
            return 0.0;
        }
        let all = bits * (keys as f64 / stems as f64);
        (all / 128.0).clamp(7.0, 20.0).min(all / 4.0)
    }

    /// The set that meets the spec beside the `stem_bytes` of the stems' filter and a description.
    pub(super) fn grid(&self, keys: u64, stems: u64, stem_bytes: u64) -> Result<Grid> {
        match self.size {
            _ if keys == 0 => Ok(Grid { blocks: 1, low_bits: 1 }),
            Size::Fpr(fpr) => grid_for_rate(keys, self.span(), fpr),
            Size::Bits(bits) if keys >= COUNTS_EVERY_BYTE => {
                // The directory has one entry more than there are blocks.
                let others = stem_bytes + OVERHEAD as u64 + 4;
                let bytes = ((bits * keys as f64 / 8.0) as u64).saturating_sub(others);
                Ok(grid_within(keys, 8 * bytes, 0))
            }
            Size::Bits(bits) => {
                let left = bits * keys as f64 - self.bits_a_stem(bits, keys, stems) * stems as f64;
                Ok(grid_within(keys, libm::ceil(left) as u64, BITS_A_BLOCK - 1))
            }
        }
    }
}

/// The most places that `bits` bits buy, where the last block may take `over` more.
fn grid_within(keys: u64, bits: u64, over: u64) -> Grid {
    // Past the most places, more bits buy nothing.
    let most_blocks = (2 * keys).div_ceil(BITS_A_BLOCK);
    let most_low_bits = PLACE_BITS - (BUCKETS_A_BLOCK * most_blocks).next_power_of_two().ilog2();
    let low_bits = (bits / keys).saturating_sub(2).clamp(1, most_low_bits.into());
    let blocks = (bits.saturating_sub(keys * (low_bits + 1)) + over) / BITS_A_BLOCK;
    Grid { blocks: blocks.clamp(1, most_blocks) as u32, low_bits: low_bits as u8 }
}

fn grid_for_rate(keys: u64, span: u64, fpr: f64) -> Result<Grid> {
    let places_a_key = span as f64 / -libm::log1p(-fpr);
    let low_bits = ((1.5 * places_a_key) as u64).ilog2();
    let blocks = keys as f64 * places_a_key / (BUCKETS_A_BLOCK << low_bits) as f64;
    // The margin is far above the rounding errors here and in `rate`.
    let grid = Grid { blocks: (blocks * (1.0 + 1e-12)) as u32 + 1, low_bits: low_bits as u8 };
    if !grid.is_valid() {
        return invalid(format_args!(
            "a rate of {fpr:.3e} for {span} steps is out of reach for {keys} keys with 64-bit \
             hashes: count in larger steps with step="
        ));
    }
    Ok(grid)
}

//! How keys are cut, and how large a scan filter is.

use core::fmt;
use core::hash::{Hash, Hasher};
use core::str::FromStr;

use super::stem::Stem;
use crate::error::{Error, Result};
use crate::families::rate::LOWEST_FPR;
use crate::spec::{fraction, invalid, number, prefix_rule, settings};
use crate::store::Family;

const DEFAULT_SPAN: u64 = 32;

/// The most that the span may be, over the rate. A filter of 4,096 keys then uses all its places.
const MOST_PRECISION: f64 = (1u64 << 48) as f64;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Size {
    Bits(f64),
    Fpr(f64),
}

/// Which [`ScanFilter`](crate::ScanFilter) to build. It is checked when it is made.
///
/// A key is a *stem*, which is hashed, and then a *tail*: the next eight bytes, padded with zeros,
/// as a big-endian number. The filter counts tails in *steps*, and no range tells apart keys that
/// share a stem and a step. Where keys run past the tail or differ in length, the filter also holds
/// each whole, for [`contains`](crate::Filter::contains). The text form is `scan:NAME=VALUE,...`.
///
/// | Setting | Meaning |
/// |---|---|
/// | `fpr=0.25%` | The highest false-positive rate for an empty range of `span` steps, for a scan of an absent stem, and for a whole key: from 2^-32 to 0.5. |
/// | `bits=17` | Bits a key: from 4 to 64. From 10,000 keys up this caps every stored byte. Below that it buys the same rate, and size gives way. Whole keys take what the steps leave, and at least a quarter. |
/// | `span=32` | How many steps a scan is expected to touch; 32 by default. Longer scans are still answered, at a higher rate. |
/// | `stem=12` | The stem is the first 12 bytes. By default there is none. |
/// | `until=0x3a`, `until=:` | The stem runs through the first such byte. |
/// | `until=/,nth=2`, `until=/,nth=every` | It runs through the second, or a key has a stem through [each](Stem::Every). |
/// | `step=1000000` | Tails are divided by this; 1 by default. |
/// | `points=no` | Holds [no whole keys](Self::without_points). |
///
/// Exactly one of `fpr` and `bits` is needed.
///
/// ```
/// use cribble::{ScanSpec, Stem};
///
/// let spec: ScanSpec = "scan:fpr=0.25%,span=60,stem=12".parse()?;
/// assert_eq!(spec, ScanSpec::with_fpr(0.0025)?.with_span(60)?.with_stem(Stem::Len(12)));
/// assert_eq!(spec.to_string(), "scan:fpr=0.0025,span=60,stem=12");
/// assert!("scan:bits=17,step=0".parse::<ScanSpec>().is_err());
/// # Ok::<(), cribble::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq)]
pub struct ScanSpec {
    pub(super) size: Size,
    span: u64,
    stem: Stem,
    step: u64,
    has_points: bool,
}

impl ScanSpec {
    /// A filter of `bits` bits a key, with no stem.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidSpec`] unless `bits` is from 4 to 64.
    pub fn with_bits(bits: f64) -> Result<Self> {
        if !(4.0..=64.0).contains(&bits) {
            return invalid(format_args!("scan takes from 4 to 64 bits a key, not {bits}"));
        }
        Ok(Self::of(Size::Bits(bits)))
    }

    /// A filter with no stem, which lets an empty range of [`span`](Self::span) steps pass at a
    /// rate of at most `fpr`.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidSpec`] unless `fpr` is from 2^-32 to 0.5.
    pub fn with_fpr(fpr: f64) -> Result<Self> {
        if !(LOWEST_FPR..=0.5).contains(&fpr) {
            return invalid(format_args!(
                "scan takes a false-positive rate from {LOWEST_FPR:.3e} to 0.5, not {fpr:?}"
            ));
        }
        Ok(Self::of(Size::Fpr(fpr)))
    }

    fn of(size: Size) -> Self {
        Self { size, span: DEFAULT_SPAN, stem: Stem::None, step: 1, has_points: true }
    }

    /// The same filter for scans that touch `steps` steps.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidSpec`] if `steps` is zero, or more than 2^48 times the spec's rate.
    pub fn with_span(self, steps: u64) -> Result<Self> {
        if steps == 0 {
            return invalid(format_args!("span takes at least one step, not 0"));
        }
        if let Some(fpr) = self.fpr().filter(|fpr| steps as f64 > fpr * MOST_PRECISION) {
            let most = (fpr * MOST_PRECISION) as u64;
            return invalid(format_args!(
                "at a rate of {fpr}, span takes at most {most} steps, not {steps}: \
                 count in larger ones with step="
            ));
        }
        Ok(Self { span: steps, ..self })
    }

    /// The same filter with tails divided by `step`.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidSpec`] if `step` is zero.
    pub fn with_step(self, step: u64) -> Result<Self> {
        if step == 0 {
            return invalid(format_args!("step divides a key's tail, so it cannot be 0"));
        }
        Ok(Self { step, ..self })
    }

    /// The same filter for keys that start with a stem. One of no bytes is [`Stem::None`].
    #[must_use]
    pub const fn with_stem(self, stem: Stem) -> Self {
        Self { stem: stem.plain(), ..self }
    }

    /// The same filter for a caller that asks only about ranges, and has another filter for single
    /// keys. It never holds whole keys, so [`contains`](crate::Filter::contains) passes every key
    /// that shares a stem and a step with one in the set.
    #[must_use]
    pub const fn without_points(self) -> Self {
        Self { has_points: false, ..self }
    }

    pub(super) const fn has_points(&self) -> bool {
        self.has_points
    }

    /// The bits a key, if the spec is sized by them.
    pub const fn bits(&self) -> Option<f64> {
        if let Size::Bits(bits) = self.size { Some(bits) } else { None }
    }

    /// The highest rate, if the spec is sized by one.
    pub const fn fpr(&self) -> Option<f64> {
        if let Size::Fpr(fpr) = self.size { Some(fpr) } else { None }
    }

    /// How many steps a scan is expected to touch.
    pub const fn span(&self) -> u64 {
        self.span
    }

    /// Where a key's stem ends.
    pub const fn stem(&self) -> Stem {
        self.stem
    }

    /// What tails are divided by.
    pub const fn step(&self) -> u64 {
        self.step
    }
}

impl FromStr for ScanSpec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (family, rest) = text.split_once(':').unwrap_or((text, ""));
        if !family.trim().eq_ignore_ascii_case(Family::Scan.name()) {
            return invalid(format_args!(
                "a scan filter's spec starts with \"scan:\", as in scan:bits=17; {text:?} does not"
            ));
        }
        let [bits, fpr, span, stem, until, nth, step, points] =
            settings(rest, ["bits", "fpr", "span", "stem", "until", "nth", "step", "points"])?;
        let spec = match (bits, fpr) {
            (Some(bits), None) => Self::with_bits(number("bits", bits)?)?,
            (None, Some(fpr)) => Self::with_fpr(fraction(fpr)?)?,
            _ => return invalid(format_args!("scan needs exactly one of bits= and fpr=")),
        };
        let spec = match points {
            None | Some("yes") => spec,
            Some("no") => spec.without_points(),
            Some(other) => return invalid(format_args!("points={other:?}: give yes or no")),
        };
        let stem = prefix_rule(("stem", stem), until, nth)?.map_or(Stem::None, Stem::from);
        spec.with_stem(stem)
            .with_span(span.map_or(Ok(DEFAULT_SPAN), |span| number("span", span))?)?
            .with_step(step.map_or(Ok(1), |step| number("step", step))?)
    }
}

impl fmt::Display for ScanSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.size {
            Size::Bits(bits) => write!(f, "scan:bits={bits}")?,
            Size::Fpr(fpr) => write!(f, "scan:fpr={fpr}")?,
        }
        // A rate means little without its span.
        if self.span != DEFAULT_SPAN || self.fpr().is_some() {
            write!(f, ",span={}", self.span)?;
        }
        if let Some(rule) = self.stem.rule() {
            f.write_str(",")?;
            rule.write("stem", f)?;
        }
        if self.step != 1 {
            write!(f, ",step={}", self.step)?;
        }
        if self.has_points { Ok(()) } else { f.write_str(",points=no") }
    }
}

impl fmt::Debug for ScanSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ScanSpec({self})")
    }
}

// No size is ever NaN or zero, so equal sizes have equal bits.
impl Eq for ScanSpec {}

impl Hash for ScanSpec {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let (Size::Bits(size) | Size::Fpr(size)) = self.size;
        (size.to_bits(), self.span, self.stem, self.step, self.has_points).hash(state);
    }
}

//! A spec as text.

use alloc::format;
use core::fmt;
use core::str::FromStr;

use arrayvec::ArrayString;

use super::{Spec, invalid, reach};
use crate::error::{Error, Result};
use crate::key::PrefixRule;
use crate::store::Family;

impl FromStr for Family {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let known = Self::ALL.into_iter().find(|family| family.name().eq_ignore_ascii_case(name));
        known.ok_or_else(|| {
            let names = "blocked-xor, blocked, ribbon, ribbon-compact, classic and none";
            Error::InvalidSpec(format!("unknown family {name:?}; there are {names}"))
        })
    }
}

impl FromStr for Spec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (family, rest) = match text.split_once(':').unwrap_or((text, "")) {
            (settings, _) if settings.contains('=') => (None, text),
            (family, rest) => (Some(family.trim().parse()?), rest),
        };
        family.filter(|&family| family != Family::None).map(reach).transpose()?;
        let [bits, fpr, partition, prefix, until, nth, hash] =
            settings(rest, ["bits", "fpr", "partition", "prefix", "until", "nth", "hash"])?;
        let mut spec = match (family, bits, fpr) {
            (Some(Family::None), None, None) => Self::NONE,
            (Some(family), Some(bits), None) => Self::with_bits(family, number("bits", bits)?)?,
            (Some(family), None, Some(fpr)) => Self::with_fpr(family, fraction(fpr)?)?,
            (None, Some(bits), None) => Self::for_bits(number("bits", bits)?)?,
            (None, None, Some(fpr)) => Self::for_fpr(fraction(fpr)?)?,
            _ => {
                let family = family.map_or("a spec", Family::name);
                return invalid(format_args!("{family} needs exactly one of bits= and fpr="));
            }
        };
        if let Some(bytes) = partition {
            spec = spec.partitioned(number("partition", bytes)?)?;
        }
        spec.prefixes =
            prefix_rule(("prefix", prefix), until, nth)?.map(PrefixRule::checked).transpose()?;
        spec.hash_tag = hash.map_or(Ok(0), |tag| number("hash", tag))?;
        if spec.prefixes.is_some() && spec.hash_tag != 0 {
            return invalid(format_args!("prefixes are cut from keys, and hash= takes no keys"));
        }
        Ok(spec)
    }
}

/// The rule that these settings give, where `len` is the name and the value of that for a fixed
/// length. A length of zero is the caller's to judge.
pub(crate) fn prefix_rule(
    (len_name, len): (&str, Option<&str>),
    until: Option<&str>,
    nth: Option<&str>,
) -> Result<Option<PrefixRule>> {
    Ok(Some(match (len, until.map(delimiter).transpose()?, nth) {
        (None, None, None) => return Ok(None),
        (Some(len), None, None) => PrefixRule::Len(number(len_name, len)?),
        (None, Some(delimiter), Some("every")) => PrefixRule::Every(delimiter),
        (None, Some(delimiter), nth) => match nth.map_or(Ok(1), str::parse) {
            Ok(nth @ 1..) => PrefixRule::Through { delimiter, nth },
            _ => return invalid(format_args!("nth= takes a number from 1 to 255, or \"every\"")),
        },
        (_, None, Some(_)) => return invalid(format_args!("nth= counts the delimiters of until=")),
        (Some(_), Some(_), _) => {
            return invalid(format_args!(
                "{len_name}= and until= both end the {len_name}: give one"
            ));
        }
    }))
}

/// A digit is refused, since `until=0` could mean either of two bytes.
fn delimiter(text: &str) -> Result<u8> {
    let byte = match text.as_bytes() {
        [mark] if mark.is_ascii_punctuation() => Some(*mark),
        [b'0', b'x' | b'X', b'0'..=b'f', ..] => u8::from_str_radix(&text[2..], 16).ok(),
        _ => None,
    };
    let why = "give one byte in hex, such as 0x2c for a comma, or a punctuation mark";
    byte.map_or_else(|| invalid(format_args!("until={text:?}: {why}")), Ok)
}

/// The value of each of these `names` in a list of `NAME=VALUE` settings.
pub(crate) fn settings<'a, const N: usize>(
    text: &'a str,
    names: [&str; N],
) -> Result<[Option<&'a str>; N]> {
    let mut values = [None; N];
    for setting in text.split(',').filter(|setting| !setting.trim().is_empty()) {
        let (name, value) = setting.split_once('=').unwrap_or((setting, ""));
        let Some(known) = names.iter().position(|known| *known == name.trim()) else {
            let (most, last) = (names[..N - 1].join(", "), names[N - 1]);
            return invalid(format_args!(
                "unknown setting {setting:?}; there are {most} and {last}"
            ));
        };
        if values[known].replace(value.trim()).is_some() {
            return invalid(format_args!("{} is set twice", names[known]));
        }
    }
    Ok(values)
}

pub(crate) fn number<T: FromStr<Err: fmt::Display>>(name: &str, text: &str) -> Result<T> {
    text.trim().parse().or_else(|why| invalid(format_args!("{name}={text:?}: {why}")))
}

pub(crate) fn fraction(text: &str) -> Result<f64> {
    if let Some(percent) = text.strip_suffix('%') {
        let percent: f64 = number("fpr", percent)?;
        Ok(hundredth(percent).unwrap_or(percent / 100.0))
    } else if let Some((above, below)) = text.split_once('/') {
        Ok(number::<f64>("fpr", above)? / number::<f64>("fpr", below)?)
    } else {
        number("fpr", text)
    }
}

/// Moves the decimal point, since dividing would round twice and 0.7% would not equal 0.007. It works
/// on the stack, for hosts that parse a spec when memory is short. Only a number far from any rate
/// does not fit.
fn hundredth(percent: f64) -> Option<f64> {
    let mut text = ArrayString::<48>::new();
    fmt::write(&mut text, format_args!("{percent}e-2")).ok()?;
    text.parse().ok()
}

impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.family.name())?;
        let mut marks = [':'].into_iter();
        let mut setting = |text: fmt::Arguments| write!(f, "{}{text}", marks.next().unwrap_or(','));
        self.bits().map_or(Ok(()), |bits| setting(format_args!("bits={bits}")))?;
        self.fpr().map_or(Ok(()), |fpr| setting(format_args!("fpr={fpr}")))?;
        self.partition.map_or(Ok(()), |bytes| setting(format_args!("partition={bytes}")))?;
        self.prefixes.map_or(Ok(()), |rule| setting(format_args!("{rule}")))?;
        if self.hash_tag == 0 { Ok(()) } else { setting(format_args!("hash={}", self.hash_tag)) }
    }
}

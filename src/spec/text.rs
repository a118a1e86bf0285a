//! A spec as text.

use alloc::format;
use core::fmt;
use core::str::FromStr;

use super::{Spec, invalid, reach};
use crate::error::{Error, Result};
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
        let (family, rest) = text.split_once(':').unwrap_or((text, ""));
        let family = family.trim().parse()?;
        if family != Family::None {
            reach(family)?;
        }
        let [bits, fpr, partition, hash] = settings(rest, ["bits", "fpr", "partition", "hash"])?;
        let mut spec = match (bits, fpr) {
            (None, None) if family == Family::None => Self::NONE,
            (Some(bits), None) => Self::with_bits(family, number("bits", bits)?)?,
            (None, Some(fpr)) => Self::with_fpr(family, fraction(fpr)?)?,
            _ => return invalid(format_args!("{family} needs exactly one of bits= and fpr=")),
        };
        if let Some(bytes) = partition {
            spec = spec.partitioned(number("partition", bytes)?)?;
        }
        Ok(spec.with_hash_tag(hash.map_or(Ok(0), |tag| number("hash", tag))?))
    }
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
    struct Text([u8; 48], usize);
    impl fmt::Write for Text {
        fn write_str(&mut self, more: &str) -> fmt::Result {
            let room = self.0.get_mut(self.1..self.1 + more.len()).ok_or(fmt::Error)?;
            room.copy_from_slice(more.as_bytes());
            self.1 += more.len();
            Ok(())
        }
    }
    let mut text = Text([0; _], 0);
    fmt::write(&mut text, format_args!("{percent}e-2")).ok()?;
    str::from_utf8(&text.0[..text.1]).ok()?.parse().ok()
}

impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let settings = [
            self.bits().map(|bits| ("bits", bits)),
            self.fpr().map(|fpr| ("fpr", fpr)),
            self.partition.map(|bytes| ("partition", bytes.into())),
            (self.hash_tag != 0).then_some(("hash", self.hash_tag.into())),
        ];
        f.write_str(self.family.name())?;
        for (i, (name, value)) in settings.into_iter().flatten().enumerate() {
            write!(f, "{}{name}={value}", if i == 0 { ':' } else { ',' })?;
        }
        Ok(())
    }
}

//! From the text of a value to the bytes that its column hashes.
//!
//! Hashing the wrong bytes would give a wrong "no", so nothing is rounded, and where several byte
//! strings are equal in SQL, or could be meant, all are tried.

use cribble_keys::parse::{self, DAY, Number};

use super::types::{Meaning, Physical, Type};
use crate::error::{Error, quoted};

const JULIAN_DAY_OF_1970: i128 = 2_440_588;

/// The stored values that some text stands for.
#[derive(Debug)]
pub(super) enum Value {
    OneOf(Vec<Vec<u8>>),
    /// Too many to try, or of a type that has no filters.
    Any,
    /// Of the column's kind, but too large or too fine for its type, as for the old files of a
    /// column that has been widened.
    Unheld,
}

impl Value {
    fn of(forms: impl IntoIterator<Item = Option<Vec<u8>>>) -> Self {
        let mut forms: Vec<_> = forms.into_iter().flatten().collect();
        forms.dedup();
        if forms.is_empty() { Self::Unheld } else { Self::OneOf(forms) }
    }
}

/// `None` if the text is no value of the column's kind.
pub(super) fn encode(of: Type, text: &[u8]) -> Option<Value> {
    let width = of.width();
    let word = str::from_utf8(text).unwrap_or_default().trim();
    let whole = |number: i128| narrowed(&number.to_le_bytes(), width?);
    let ticks = |nanos: i128, tick: i128| whole(nanos / tick).filter(|_| nanos % tick == 0);
    let sized = |mut forms: Vec<Vec<u8>>| {
        forms.retain(|form| width.is_none_or(|width| width == form.len()));
        (!forms.is_empty()).then(|| Value::of(forms.into_iter().map(Some)))
    };
    Some(match of.meaning {
        Meaning::Opaque | Meaning::List | Meaning::Map => return None,
        Meaning::Null => Value::OneOf(Vec::new()),
        Meaning::Boolean => {
            let words = ["true", "false", "t", "f", "1", "0"];
            words.contains(&&*word.to_lowercase()).then_some(Value::Any)?
        }
        Meaning::Text => sized(vec![text.to_vec()])?,
        Meaning::Binary => sized(binary(text, width))?,
        Meaning::Uuid => sized(vec![parse::uuid(text)?.into()])?,
        Meaning::Float => floats(word, of.physical == Physical::Float)?,
        Meaning::Integer { bits, signed } => {
            let least = if signed { -1i128 << (bits - 1) } else { 0 };
            let (number, end) = (parse::number(word)?, least + (1 << bits));
            // With an exponent it is a double, which from here on equals many integers.
            let double = number.to_f64();
            if word.contains(['e', 'E'])
                && double.abs() >= (1u64 << f64::MANTISSA_DIGITS) as f64
                && (least as f64..=end as f64).contains(&double)
            {
                return Some(Value::Any);
            }
            let number = number.to_i128().filter(|number| (least..end).contains(number));
            Value::of([number.zip(width).map(|(n, width)| n.to_le_bytes()[..width].to_vec())])
        }
        Meaning::Decimal { scale } => {
            let mut bytes = decimal(parse::number(word)?, scale, width?);
            if let (Some(bytes), Physical::Fixed(_)) = (&mut bytes, of.physical) {
                bytes.reverse();
            }
            Value::of([bytes])
        }
        // DuckDB stores these as the largest number and its negative.
        Meaning::Date | Meaning::Timestamp { .. } if matches!(word, "infinity" | "-infinity") => {
            let largest = (1 << (8 * width? - 1)) - 1;
            Value::of([whole(if word == "infinity" { largest } else { -largest })])
        }
        Meaning::Date => {
            let day = parse::instant(word).filter(|day| day.offset.is_none_or(|ahead| ahead == 0));
            Value::of([ticks(day?.nanos, DAY)])
        }
        Meaning::Time { tick, utc } => {
            let time = parse::time_of_day(word).filter(|time| utc || time.offset.is_none())?;
            // Writers differ over whether an offset is applied or dropped.
            let applied = time.offset.map(|_| time.in_utc().rem_euclid(DAY));
            let readings = [time.nanos].into_iter().chain(applied);
            Value::of(readings.map(|nanos| ticks(nanos, tick.into())))
        }
        Meaning::Timestamp { tick, utc } => {
            let time = parse::instant(word).filter(|time| time.offset.is_some() == utc)?;
            Value::of([ticks(time.in_utc(), tick.into())])
        }
        // Nothing says whether these are in UTC, so text without an offset is taken as stored.
        Meaning::Int96 => {
            let nanos = parse::instant(word)?.in_utc();
            // Before 1970, some writers count back from the next midnight.
            let form = |day: i128| {
                let time = narrowed(&(nanos - day * DAY).to_le_bytes(), 8)?;
                Some([time, narrowed(&(day + JULIAN_DAY_OF_1970).to_le_bytes(), 4)?].concat())
            };
            Value::of([form(nanos.div_euclid(DAY)), form(nanos / DAY)])
        }
    })
}

/// Every string that a [`Search`](crate::Search) for this text looks for, in a column of text or of
/// bytes: the text itself, a UUID in either case, what an escape stands for, and so on.
///
/// ```
/// assert!(cribble_interop::parquet::spellings(br"\xFF").contains(&vec![0xFF]));
/// ```
pub fn spellings(text: &[u8]) -> Vec<Vec<u8>> {
    let mut all = [binary(text, Some(text.len() / 2)), respellings(text)].concat();
    all.sort_unstable();
    all.dedup();
    all
}

/// How else a column of strings may have the UUID or the whole number that this text spells.
pub(super) fn respellings(text: &[u8]) -> Vec<Vec<u8>> {
    let mut others = Vec::new();
    if let Some(id) = parse::uuid(text) {
        let groups = [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex::encode(&id[group]));
        // Digits alone are more often a digest, which is as likely to differ in case.
        let bare = (!text.contains(&b'-')).then(|| groups.concat());
        for lower in [groups.join("-")].into_iter().chain(bare) {
            others.extend([lower.to_uppercase(), lower]);
        }
    } else if let Ok(word) = str::from_utf8(text)
        && word.contains(['.', '+'])
    {
        others.extend(parse::number(word).and_then(|it| it.to_i128()).map(|it| it.to_string()));
    }
    others.into_iter().map(String::into_bytes).filter(|other| other != text).collect()
}

/// Says what a column takes, of text that it cannot hold.
pub(super) fn misfit(of: Type, text: &[u8], column: &str) -> Error {
    let places = |tick: u32| format!("with up to {} decimal places", 9 - tick.ilog10());
    let width = of.width().unwrap_or(0);
    let wanted = match of.meaning {
        Meaning::Text | Meaning::Binary => format!("exactly {width} bytes"),
        Meaning::Boolean => "true or false".into(),
        Meaning::Integer { bits, signed: true } => format!("signed {bits}-bit integers"),
        Meaning::Integer { bits, signed: false } => format!("unsigned {bits}-bit integers"),
        Meaning::Float => format!("numbers within the range of a {}-bit float", 8 * width),
        Meaning::Decimal { scale } => {
            format!("numbers that fit {width} bytes, with up to {scale} decimal places")
        }
        Meaning::Date => "dates like 2024-02-29".into(),
        Meaning::Time { tick, .. } => format!("times like 23:59:59, {}", places(tick)),
        Meaning::Timestamp { tick, utc: true } => {
            format!("timestamps with an offset like 2024-02-29T23:59:59Z, {}", places(tick))
        }
        Meaning::Timestamp { tick, utc: false } => {
            format!("timestamps without an offset like 2024-02-29T23:59:59, {}", places(tick))
        }
        Meaning::Int96 => "timestamps like 2024-02-29T23:59:59".into(),
        Meaning::Uuid => "UUIDs".into(),
        Meaning::Opaque | Meaning::Null | Meaning::List | Meaning::Map => {
            "only the stored bytes: its type has no text form here".into()
        }
    };
    let (text, column) = (quoted(text), quoted(column.as_bytes()));
    Error::BadInput(format!("{text} does not fit column {column}, which takes {wanted}"))
}

/// The bytes themselves, and those that would be printed so.
fn binary(text: &[u8], width: Option<usize>) -> Vec<Vec<u8>> {
    let postgres = text.strip_prefix(b"\\x").and_then(|digits| hex::decode(digits).ok());
    // Arrow prints bare hex, which only a fixed length tells from the bytes themselves.
    let arrow = width.and_then(|_| hex::decode(text).ok());
    // Writers that have no type for UUIDs keep them so.
    let uuid = parse::uuid(text).map(Vec::from);
    let duckdb = unescaped(text);
    [Some(text.to_vec()), duckdb, postgres, arrow, uuid].into_iter().flatten().collect()
}

/// DuckDB prints a byte as itself or as `\xFF`.
fn unescaped(mut text: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = Vec::with_capacity(text.len());
    while let Some(&byte) = text.split_off_first() {
        match byte {
            b'\\' => bytes.extend(hex::decode(text.split_off(..3)?.strip_prefix(b"x")?).ok()?),
            _ => bytes.push(byte),
        }
    }
    Some(bytes)
}

fn floats(word: &str, single: bool) -> Option<Value> {
    let double: f64 = word.parse().ok()?;
    if double.is_nan() {
        return Some(Value::Any);
    }
    // A writer may have rounded the text to a double first, which in rare cases ends elsewhere.
    let mut numbers = match single {
        true => [word.parse::<f32>().ok()?, double as f32].map(f64::from),
        false => [double; 2],
    };
    // Parsing takes what is out of range for infinity or for zero.
    let mantissa = word.split(['e', 'E']).next()?;
    let finite_and_not_zero = mantissa.contains(|c| matches!(c, '1'..='9'));
    if finite_and_not_zero && (numbers[0].is_infinite() || numbers[0] == 0.0) {
        return Some(Value::Unheld);
    }
    if double == 0.0 {
        numbers = [0.0, -0.0];
    }
    let bytes =
        |x: f64| if single { (x as f32).to_le_bytes().into() } else { x.to_le_bytes().into() };
    Some(Value::of(numbers.map(|x| Some(bytes(x)))))
}

/// The number times `10^scale` in little-endian order, if that is whole and fits.
fn decimal(number: Number, scale: u8, width: usize) -> Option<Vec<u8>> {
    // 19.989999999999998 is how the double that SQL calls equal to 19.99 prints in full.
    let as_double = || {
        let shortest = Some(number.to_f64()).filter(|double| double.is_normal())?;
        parse::number(&format!("{shortest:e}"))?.scaled(scale.into())
    };
    narrowed(&number.scaled(scale.into()).or_else(as_double)?, width)
}

/// The low bytes of a number in little-endian two's complement, if it fits in them.
fn narrowed(bytes: &[u8], width: usize) -> Option<Vec<u8>> {
    let (low, high) = bytes.split_at_checked(width)?;
    let sign = if *low.last()? < 0x80 { 0 } else { 0xFF };
    high.iter().all(|&byte| byte == sign).then(|| low.into())
}

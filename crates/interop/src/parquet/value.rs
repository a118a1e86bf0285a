//! From the text of a value to the bytes that its column hashes.
//!
//! Hashing the wrong bytes would give a wrong "no", so nothing is rounded or guessed.

use std::borrow::Cow;

use ::parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use ::parquet::schema::types::ColumnDescriptor;
use chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, Timelike, Utc};

use crate::error::{Error, Result, quoted};

const NANOS_A_SECOND: i128 = 1_000_000_000;
const NANOS_A_DAY: i128 = 86_400 * NANOS_A_SECOND;
const JULIAN_DAY_OF_1970: i128 = 2_440_588;

/// What a column's physical, logical and converted types come to. A `tick` is in nanoseconds.
#[derive(Clone, Copy, Debug)]
enum Meaning {
    Bytes,
    Boolean,
    Integer { bits: u32, signed: bool },
    Float,
    Double,
    Decimal { scale: usize },
    Date,
    Time { tick: i128 },
    Timestamp { tick: i128, utc: bool },
    Int96,
    Uuid,
    Opaque,
}

pub(super) fn width(leaf: &ColumnDescriptor) -> Option<usize> {
    match leaf.physical_type() {
        Type::INT32 | Type::FLOAT => Some(4),
        Type::INT64 | Type::DOUBLE => Some(8),
        Type::INT96 => Some(12),
        Type::FIXED_LEN_BYTE_ARRAY => leaf.type_length().try_into().ok(),
        Type::BOOLEAN | Type::BYTE_ARRAY => None,
    }
}

fn meaning(leaf: &ColumnDescriptor) -> Meaning {
    use ConvertedType as C;
    let tick = |unit: &TimeUnit| match unit {
        TimeUnit::MILLIS => 1_000_000,
        TimeUnit::MICROS => 1_000,
        TimeUnit::NANOS => 1,
    };
    let integer = |bits, signed| Meaning::Integer { bits, signed };
    // The parquet crate fills in the converted type for every logical type that has one.
    match (leaf.logical_type_ref(), leaf.converted_type()) {
        (Some(LogicalType::Time(time)), _) => Meaning::Time { tick: tick(&time.unit) },
        (Some(LogicalType::Timestamp(time)), _) => {
            Meaning::Timestamp { tick: tick(&time.unit), utc: time.is_adjusted_to_u_t_c }
        }
        (Some(LogicalType::Uuid), _) => Meaning::Uuid,
        (_, C::UTF8 | C::ENUM | C::JSON) => Meaning::Bytes,
        (_, C::INT_8) => integer(8, true),
        (_, C::INT_16) => integer(16, true),
        (_, C::INT_32) => integer(32, true),
        (_, C::INT_64) => integer(64, true),
        (_, C::UINT_8) => integer(8, false),
        (_, C::UINT_16) => integer(16, false),
        (_, C::UINT_32) => integer(32, false),
        (_, C::UINT_64) => integer(64, false),
        (_, C::DATE) => Meaning::Date,
        (_, C::TIME_MILLIS) => Meaning::Time { tick: 1_000_000 },
        (_, C::TIME_MICROS) => Meaning::Time { tick: 1_000 },
        (_, C::TIMESTAMP_MILLIS) => Meaning::Timestamp { tick: 1_000_000, utc: true },
        (_, C::TIMESTAMP_MICROS) => Meaning::Timestamp { tick: 1_000, utc: true },
        // At a variable length, a writer may pad a decimal as it likes.
        (_, C::DECIMAL) if matches!(width(leaf), Some(1..=32)) => match leaf.type_scale() {
            scale @ 0..=38 => Meaning::Decimal { scale: scale as usize },
            _ => Meaning::Opaque,
        },
        (None, C::NONE) => match leaf.physical_type() {
            Type::BOOLEAN => Meaning::Boolean,
            Type::INT32 => integer(32, true),
            Type::INT64 => integer(64, true),
            Type::INT96 => Meaning::Int96,
            Type::FLOAT => Meaning::Float,
            Type::DOUBLE => Meaning::Double,
            Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY => Meaning::Bytes,
        },
        _ => Meaning::Opaque,
    }
}

/// The hashed bytes, or `None` for a value that no one byte string stands for.
pub(super) fn encode<'a>(leaf: &ColumnDescriptor, text: &'a [u8]) -> Result<Option<Cow<'a, [u8]>>> {
    let meaning = meaning(leaf);
    let width = width(leaf);
    let word = str::from_utf8(text).unwrap_or_default().trim();
    let whole = |number: Option<i128>| signed_bytes(number?, width?);
    let bytes = match meaning {
        Meaning::Bytes if width.is_none_or(|width| width == text.len()) => {
            return Ok(Some(text.into()));
        }
        Meaning::Boolean if word.to_lowercase().parse::<bool>().is_ok() => return Ok(None),
        Meaning::Float | Meaning::Double if word.parse().is_ok_and(f64::is_nan) => return Ok(None),
        Meaning::Bytes | Meaning::Boolean | Meaning::Opaque => None,
        Meaning::Float => word.parse().ok().map(|x: f32| x.to_le_bytes().to_vec()),
        Meaning::Double => word.parse().ok().map(|x: f64| x.to_le_bytes().to_vec()),
        Meaning::Integer { bits, signed } => {
            let least = if signed { -1i128 << (bits - 1) } else { 0 };
            let number = word.parse().ok().filter(|n| (least..least + (1 << bits)).contains(n));
            number.zip(width).map(|(n, width)| n.to_le_bytes().into_iter().take(width).collect())
        }
        Meaning::Decimal { scale } => whole(unscaled(word, scale)).map(|mut bytes| {
            if leaf.physical_type() == Type::FIXED_LEN_BYTE_ARRAY {
                bytes.reverse();
            }
            bytes
        }),
        Meaning::Date => {
            let midnight = word.parse().ok().map(|day: NaiveDate| day.and_time(NaiveTime::MIN));
            whole(midnight.and_then(|time| ticks(nanos(time.and_utc()), NANOS_A_DAY)))
        }
        Meaning::Time { tick } => whole(word.parse().ok().and_then(|time: NaiveTime| {
            let seconds = i128::from(time.num_seconds_from_midnight());
            ticks(seconds * NANOS_A_SECOND + i128::from(time.nanosecond()), tick)
        })),
        Meaning::Timestamp { tick, utc } => whole(instant(word, utc).and_then(|n| ticks(n, tick))),
        // Nothing says whether these are in UTC, so text without an offset is taken as stored.
        Meaning::Int96 => instant(word, true).or(instant(word, false)).and_then(|nanos| {
            let day = signed_bytes(nanos.div_euclid(NANOS_A_DAY) + JULIAN_DAY_OF_1970, 4)?;
            Some([signed_bytes(nanos.rem_euclid(NANOS_A_DAY), 8)?, day].concat())
        }),
        Meaning::Uuid => uuid::Uuid::try_parse(word).ok().map(|id| id.as_bytes().to_vec()),
    };
    bytes.map(|bytes| Some(bytes.into())).ok_or_else(|| {
        let (text, name) = (quoted(text), quoted(leaf.path().string().as_bytes()));
        let wanted = describe(meaning, width.unwrap_or(0));
        Error::BadInput(format!("{text} does not fit column {name}, which takes {wanted}"))
    })
}

fn describe(meaning: Meaning, width: usize) -> String {
    let places = |tick: i128| format!("with up to {} decimal places", 9 - tick.ilog10());
    match meaning {
        Meaning::Bytes => format!("exactly {width} bytes"),
        Meaning::Boolean => "true or false".into(),
        Meaning::Integer { bits, signed: true } => format!("signed {bits}-bit integers"),
        Meaning::Integer { bits, signed: false } => format!("unsigned {bits}-bit integers"),
        Meaning::Float | Meaning::Double => "floating-point numbers".into(),
        Meaning::Decimal { scale } => format!("numbers with up to {scale} decimal places"),
        Meaning::Date => "dates like 2024-02-29".into(),
        Meaning::Time { tick } => format!("times like 23:59:59, {}", places(tick)),
        Meaning::Timestamp { tick, utc: true } => {
            format!("timestamps with an offset like 2024-02-29T23:59:59Z, {}", places(tick))
        }
        Meaning::Timestamp { tick, utc: false } => {
            format!("timestamps without an offset like 2024-02-29T23:59:59, {}", places(tick))
        }
        Meaning::Int96 => "timestamps like 2024-02-29T23:59:59".into(),
        Meaning::Uuid => "UUIDs".into(),
        Meaning::Opaque => "only the stored bytes: its type has no text form here".into(),
    }
}

/// Little-endian two's complement, if the number fits.
fn signed_bytes(number: i128, width: usize) -> Option<Vec<u8>> {
    let sign = number >> 127;
    let bytes = number.to_le_bytes().into_iter().chain(std::iter::repeat(sign as u8));
    (width >= 16 || number >> (8 * width - 1) == sign).then(|| bytes.take(width).collect())
}

/// The number times 10^scale, if that is whole.
fn unscaled(word: &str, scale: usize) -> Option<i128> {
    let (whole, fraction) = word.split_once('.').unwrap_or((word, ""));
    let digits = fraction.trim_end_matches('0');
    let plain = word.contains(char::is_numeric) && digits.bytes().all(|b| b.is_ascii_digit());
    (plain && digits.len() <= scale).then(|| format!("{whole}{digits:0<scale$}").parse().ok())?
}

fn ticks(nanos: i128, tick: i128) -> Option<i128> {
    (nanos % tick == 0).then_some(nanos / tick)
}

fn nanos(time: DateTime<Utc>) -> i128 {
    i128::from(time.timestamp()) * NANOS_A_SECOND + i128::from(time.timestamp_subsec_nanos())
}

/// Nanoseconds since 1970, from text that has an offset or from text that has none.
fn instant(word: &str, with_offset: bool) -> Option<i128> {
    Some(nanos(match with_offset {
        true => word.parse::<DateTime<FixedOffset>>().ok()?.to_utc(),
        false => word.replacen(' ', "T", 1).parse::<NaiveDateTime>().ok()?.and_utc(),
    }))
}

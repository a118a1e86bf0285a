//! `--type`: keys that are values, which have one key however they are written.

use anyhow::{Context, Result, bail, ensure};
use cribble::{KeyHash, Kinds};
use cribble_keys::parse::{self, Clock, DAY};
use cribble_keys::{Ordered, Value, hash};

use super::spelling::unwrapped;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Type {
    /// UTF-8, exactly as it is written
    Text,
    /// Any bytes, exactly as they are
    Bytes,
    /// Integers, floats and decimals alike
    Number,
    /// Numbers, each rounded to a float of 64 bits
    Float,
    /// Numbers, none of them rounded
    Decimal,
    /// As 2026-03-04
    Date,
    /// As 2026-03-04 10:00:00+02, and in UTC if it has no offset
    Timestamp,
    /// A time of day or a duration, as 10:30:00
    #[value(alias = "duration")]
    Time,
    /// In either case, with hyphens or without
    Uuid,
}

impl Type {
    pub fn kind(self) -> Kinds {
        match self {
            Self::Text => Kinds::TEXT,
            Self::Bytes => Kinds::BYTES,
            Self::Number | Self::Float | Self::Decimal => Kinds::NUMBER,
            Self::Date | Self::Timestamp => Kinds::INSTANT,
            Self::Time => Kinds::DURATION,
            Self::Uuid => Kinds::UUID,
        }
    }

    pub fn is_string(self) -> bool {
        matches!(self, Self::Text | Self::Bytes)
    }

    /// The value that text from [`value_text`] stands for.
    pub fn read<'a>(self, text: &'a str, date_format: Option<&str>) -> Result<Value<'a>> {
        if self.kind() == Kinds::INSTANT {
            return Ok(Value::Instant(self.clock(text, date_format)?.in_utc()));
        }
        let form = match self {
            Self::Time => "a time or a duration such as 10:30:00",
            Self::Uuid => "a UUID",
            _ => "a number such as -1234.5, with no unit, comma or space",
        };
        Value::parse(text, self.kind()).with_context(|| format!("{text:.60?} is not {form}"))
    }

    /// As [`read`](Self::read), for a date or a timestamp.
    pub fn clock(self, text: &str, date_format: Option<&str>) -> Result<Clock> {
        let clock = match date_format {
            None => parse::instant(text).with_context(|| not_iso(text))?,
            Some(format) => parse::instant_as(text, format)
                .with_context(|| format!("{text:.60?} is not a date of the form {format:?}"))?,
        };
        if self == Self::Date {
            let is_day = clock.nanos % DAY == 0;
            ensure!(is_day, "{text:.60?} has a time of day; --type timestamp keeps it");
            return Ok(Clock { offset: None, ..clock });
        }
        Ok(clock)
    }

    /// Hands over the keys to store for a value, which are all that it may be asked by.
    pub fn each_hash(self, value: Value, mut take: impl FnMut(KeyHash)) -> Result<()> {
        let hashes = value.hashes();
        let Value::Number(number) = value else {
            hashes.iter().copied().for_each(take);
            return Ok(());
        };
        let (exact, float) = (number.exact_hash(), hash::float(number.to_f64()));
        match self {
            Self::Float => take(float),
            _ if hashes.is_empty() => bail!("the number is out of range"),
            Self::Decimal => take(exact.context("a decimal is finite, with at most 76 digits")?),
            // An integer that was exported as `123456790.0` never was the `f32` that prints so.
            _ if number.to_i128().is_some() => {
                hashes.iter().copied().filter(|&it| Some(it) == exact || it == float).for_each(take)
            }
            _ => hashes.iter().copied().for_each(take),
        }
        Ok(())
    }
}

/// The text of a key that is a value. It is empty for a null.
pub fn value_text(key: &[u8]) -> Result<&str> {
    as_utf8(key).map(unwrapped)
}

pub fn as_utf8(key: &[u8]) -> Result<&str> {
    str::from_utf8(key).ok().with_context(|| {
        format!(
            "\"{}\" is not UTF-8; name the file's encoding, as in --encoding windows-1252, or give \
             --type bytes",
            key[..key.len().min(60)].escape_ascii()
        )
    })
}

/// The key of a value in a filter that keeps their order.
pub fn ordered<'a>(value: &'a Value) -> Result<Ordered<'a>> {
    value.ordered().context(
        "keys in order are whole numbers of at most 64 bits, or times from the year 1678 to 2553",
    )
}

pub fn not_iso(text: &str) -> String {
    format!(
        "{text:.60?} is not a date as ISO 8601 writes it, such as 2026-03-04; say how it is \
         written, as in --date-format %d/%m/%Y"
    )
}

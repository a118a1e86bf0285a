//! Values from text, as databases, data frames and ISO 8601 write them.
//!
//! Spaces around a value are ignored. Nothing is guessed: `3/4/2026` and `1,234` give `None`.

mod number;
mod time;

pub use self::number::{Number, number};
pub use self::time::{Clock, DAY, duration, instant, instant_as, is_iso_date, time_of_day};

/// The 16 bytes of a UUID in either case: with hyphens or without, in braces, or after `urn:uuid:`.
pub fn uuid(text: &[u8]) -> Option<[u8; 16]> {
    uuid::Uuid::try_parse_ascii(text.trim_ascii()).ok().map(uuid::Uuid::into_bytes)
}

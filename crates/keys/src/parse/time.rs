//! Dates, times and durations as ISO 8601, DuckDB, PostgreSQL, Python and Arrow write them.

use chrono::format::{Parsed, StrftimeItems};
use chrono::{DateTime, Datelike, NaiveDate, NaiveTime, Timelike};

const SECOND: i128 = 1_000_000_000;
const DAYS_TO_1970: i128 = 719_163;

/// In nanoseconds.
pub const DAY: i128 = 86_400 * SECOND;

/// What a clock shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clock {
    /// Since 1970 began, or for a time of day since midnight.
    pub nanos: i128,
    /// How many nanoseconds the clock is ahead of UTC, if the text says.
    pub offset: Option<i128>,
}

impl Clock {
    /// The same moment on a clock in UTC, or as it is if there is no offset.
    pub fn in_utc(self) -> i128 {
        self.nanos - self.offset.unwrap_or(0)
    }

    /// The date as ISO 8601 writes it, if the clock shows midnight.
    pub fn iso_date(self) -> Option<String> {
        let days = i32::try_from(self.nanos / DAY + DAYS_TO_1970).ok()?;
        let date = NaiveDate::from_num_days_from_ce_opt(days)?;
        (self.nanos % DAY == 0).then(|| date.to_string())
    }

    /// The moment in UTC, as `2026-03-04 08:00:00` with any fraction of a second.
    pub fn iso_timestamp(self) -> Option<String> {
        let (seconds, nanos) = (self.in_utc().div_euclid(SECOND), self.in_utc().rem_euclid(SECOND));
        Some(
            DateTime::from_timestamp(seconds.try_into().ok()?, nanos as u32)?
                .naive_utc()
                .to_string(),
        )
    }
}

/// Whether the text is exactly of the form `2026-03-04`. It does not count the month's days.
#[inline]
pub fn is_iso_date(text: &[u8]) -> bool {
    let [a, b, c, d, b'-', month @ (b'0' | b'1'), e, b'-', b'0'..=b'3', f] = *text else {
        return false;
    };
    [a, b, c, d, e, f].iter().all(u8::is_ascii_digit) && (month == b'0' || e <= b'2')
}

/// Reads `10:00`, `23:59:59.5` or `10:00:00+02`.
pub fn time_of_day(text: &str) -> Option<Clock> {
    let text = text.trim();
    let end = text.find(|c: char| !matches!(c, '0'..='9' | ':' | '.')).unwrap_or(text.len());
    let (clock, zone) = text.split_at(end);
    // Both databases have the end of the day as a time of its own.
    let nanos = match clock.strip_prefix("24:00") {
        Some(rest) if rest.chars().all(|c| matches!(c, '0' | ':' | '.')) => DAY,
        _ => since_midnight(clock.parse().ok()?),
    };
    let offset = match zone.trim() {
        "" => None,
        "Z" | "z" | "UTC" | "GMT" => Some(0),
        zone => Some(offset(zone)?),
    };
    Some(Clock { nanos, offset })
}

/// Reads a date, with or without a time of day.
///
/// ```
/// use cribble_keys::parse::{DAY, instant};
///
/// assert_eq!(instant("1970-01-02 02:00:00+02").unwrap().in_utc(), DAY);
/// assert_eq!(instant("1/2/1970"), None);
/// ```
pub fn instant(text: &str) -> Option<Clock> {
    // DuckDB marks the era after the date, and PostgreSQL at the end.
    let text = text.trim();
    let plain = text.replacen(" (BC)", "", 1);
    let plain = plain.strip_suffix(" BC").unwrap_or(&plain);
    let (date, time) = match plain.split_once([' ', 'T', 't']) {
        Some((date, time)) => (date, time_of_day(time)?),
        None => (plain, Clock { nanos: 0, offset: None }),
    };
    let mut fields = date.rsplitn(3, '-');
    let (day, month, year) = (fields.next()?, fields.next()?, fields.next()?);
    // A shorter year may stand for any century.
    let year: i32 = year.parse().ok().filter(|_| year.len() >= 4)?;
    let year = if plain.len() < text.len() { 1i32.checked_sub(year)? } else { year };
    let date = NaiveDate::from_ymd_opt(year, month.parse().ok()?, day.parse().ok()?)?;
    Some(Clock { nanos: since_1970(date) + time.nanos, ..time })
}

/// Reads a date, with or without a time of day, in a format of `strftime`'s such as `%m/%d/%Y`.
pub fn instant_as(text: &str, format: &str) -> Option<Clock> {
    let mut fields = Parsed::new();
    chrono::format::parse(&mut fields, text.trim(), StrftimeItems::new(format)).ok()?;
    // `%Y` reads "26" as the year 26.
    if fields.year().is_some_and(|year| (0..100).contains(&year)) {
        return None;
    }
    if fields.hour_mod_12().is_none() && fields.timestamp().is_none() {
        fields.set_hour(0).ok()?;
    }
    if fields.minute().is_none() && fields.timestamp().is_none() {
        fields.set_minute(0).ok()?;
    }
    let shown = fields.to_naive_datetime_with_offset(fields.offset().unwrap_or(0)).ok()?;
    Some(Clock {
        nanos: since_1970(shown.date()) + since_midnight(shown.time()),
        offset: fields.offset().map(|seconds| i128::from(seconds) * SECOND),
    })
}

/// The nanoseconds of `26:30:00`, `-00:00:01.5`, `1 day, 2:30:00` or `1h 30m`. A time of day counts
/// from midnight, and its zone is ignored.
pub fn duration(text: &str) -> Option<i128> {
    let text = text.trim();
    if !text.contains(':') {
        let (sign, size) = signed(text);
        return Some(sign * i128::try_from(humantime::parse_duration(size).ok()?.as_nanos()).ok()?);
    }
    // The days and the clock each have their own sign: Python writes -1 s as "-1 day, 23:59:59".
    let (days, clock) = match text.split_once("day") {
        Some((days, rest)) => (days.trim().parse().ok()?, rest.trim_start_matches(['s', ',', ' '])),
        None => (0i64, text),
    };
    let (sign, clock) = signed(clock);
    let (hours, rest) = clock.split_once(':')?;
    let hours = i128::from(hours.parse::<u64>().ok()?) * 3600 * SECOND;
    Some(i128::from(days) * DAY + sign * (hours + time_of_day(&format!("00:{rest}"))?.nanos))
}

fn signed(text: &str) -> (i128, &str) {
    text.strip_prefix('-').map_or((1, text), |size| (-1, size))
}

fn since_1970(date: NaiveDate) -> i128 {
    (i128::from(date.num_days_from_ce()) - DAYS_TO_1970) * DAY
}

fn since_midnight(time: NaiveTime) -> i128 {
    i128::from(time.num_seconds_from_midnight()) * SECOND + i128::from(time.nanosecond())
}

/// `+01`, `-0530`, `+05:30` or, from before time zones, `+05:53:28`.
fn offset(text: &str) -> Option<i128> {
    let digits = text.strip_prefix(['+', '-'])?.replace(':', "");
    if !matches!(digits.len(), 2 | 4 | 6) {
        return None;
    }
    let length = NaiveTime::parse_from_str(&format!("{digits:0<6}"), "%H%M%S").ok()?;
    Some(signed(text).0 * since_midnight(length))
}

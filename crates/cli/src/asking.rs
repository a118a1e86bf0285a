//! Asks one of cribble's filters for keys as they were written, by what it knows of its own.

use std::borrow::Cow;

use anyhow::{Context, Result, bail, ensure};
use cribble::{Filter, Kinds};
use cribble_keys::{Ask, Held, Parser, Value, hash, parse};

use crate::keys::{Batch, Format, Type, as_utf8, may_be_date, not_iso, value_text};
use crate::stored::Stored;

pub struct Asking<'a> {
    stored: &'a Stored,
    filter: &'a dyn Filter,
    format: &'a Format,
    held: Kinds,
    reading: Reading,
}

/// What a written key stands for.
#[derive(Clone, Copy)]
enum Reading {
    /// Its bytes.
    Exact,
    /// Text in any spelling, or a value of another kind that the filter holds too.
    Text(Option<Parser>),
    /// A date, of a filter that holds them as ISO text.
    DateText,
    /// A value of the kinds that the filter holds.
    AsHeld(Parser),
    /// A value of the type that the user named.
    AsGiven(Type),
}

impl<'a> Asking<'a> {
    /// Fails if no key in this format can be in the filter.
    pub fn new(stored: &'a Stored, format: &'a Format) -> Result<Self> {
        let filter = stored.for_keys()?;
        let held = match Held::lone(filter.key_columns()) {
            Err(_) if format.takes_bytes() => Kinds::NONE,
            held => held?.kinds(),
        };
        Ok(Self { stored, filter, format, held, reading: Reading::of(held, format)? })
    }

    /// Whether the filter knows what went into it, and so can answer for a null.
    pub fn knows_kinds(&self) -> bool {
        self.filter.key_columns().len() > 0
    }

    /// Whether keys are read as values, and not as text or bytes.
    pub fn reads_values(&self) -> bool {
        matches!(self.reading, Reading::AsHeld(_) | Reading::AsGiven(_))
    }

    /// Sets each answer to whether that key may be present.
    pub fn probe(&self, batch: &Batch, answers: &mut [bool]) -> Result<()> {
        let as_written = matches!(self.reading, Reading::Exact | Reading::Text(_));
        if as_written {
            self.filter.contains_batch(&batch.keys, answers);
        }
        if matches!(self.reading, Reading::Exact) && !self.format.has_fields() {
            return Ok(());
        }
        for (index, (key, answer)) in batch.keys.iter().zip(answers).enumerate() {
            let other = match batch.written[index] {
                [] => Ok(self.has_null()),
                _ => self.otherwise(key),
            };
            *answer = other.with_context(|| batch.place(index))? || as_written && *answer;
        }
        Ok(())
    }

    /// As [`probe`](Self::probe), but it goes on past a key that cannot be asked, which is a
    /// "maybe". The error is that of the first.
    pub fn probe_all(&self, keys: &[&[u8]], answers: &mut [bool]) -> Result<()> {
        match self.reading {
            Reading::Exact | Reading::Text(_) => self.filter.contains_batch(keys, answers),
            _ => answers.fill(false),
        }
        let mut outcome = Ok(());
        for (key, answer) in keys.iter().zip(answers) {
            let other = self.otherwise(key);
            *answer |= !matches!(other, Ok(false));
            outcome = outcome.and(other.map(drop));
        }
        outcome
    }

    /// Whether a key may start with this prefix, in any spelling.
    pub fn prefix(&self, prefix: &[u8]) -> Result<bool> {
        ensure!(!self.reads_values(), "--prefixes is for keys that are text or bytes");
        let Reading::Text(_) = self.reading else { return self.stored.contains_prefix(prefix) };
        self.check_encoding(prefix)?;
        let plain = self.format.plain_spelling(prefix);
        Ok(self.stored.contains_prefix(prefix)?
            || plain.map_or(Ok(false), |plain| self.stored.contains_prefix(plain.as_bytes()))?)
    }

    /// The value of a key, where [`reads_values`](Self::reads_values).
    pub fn value<'k>(&self, text: &'k str) -> Result<Value<'k>> {
        match self.reading {
            Reading::AsGiven(of) => of.read(text, self.format.date_format.as_deref()),
            Reading::AsHeld(parser) if self.held.contains(Kinds::INSTANT) => {
                (parser.value(text).ok()).with_context(|| {
                    format!("the filter holds dates or timestamps, and {}", not_iso(text))
                })
            }
            Reading::AsHeld(parser) => Ok(parser.value(text)?),
            _ => bail!("the filter holds text"),
        }
    }

    /// The end of a range of text or bytes, as the filter would hold it.
    pub fn range_end<'k>(&self, key: &'k [u8]) -> Result<Cow<'k, [u8]>> {
        match self.reading {
            Reading::DateText => Ok(self.iso_date(value_text(key)?)?.into_bytes().into()),
            Reading::Text(_) => self.check_text(key).map(|()| key.into()),
            _ => Ok(key.into()),
        }
    }

    fn has_null(&self) -> bool {
        self.held.contains(Kinds::NULL)
    }

    /// Whether the filter may hold what the key stands for, besides its own bytes.
    #[inline]
    fn otherwise(&self, key: &[u8]) -> Result<bool> {
        match self.reading {
            Reading::Exact => Ok(false),
            Reading::Text(others) => {
                self.check_text(key)?;
                let as_value = |parser: Parser| {
                    value_text(key).is_ok_and(|text| parser.values(text).any(|it| self.holds(it)))
                };
                let as_plain = |plain: String| {
                    plain.is_empty() && self.has_null() || self.filter.contains(plain.as_bytes())
                };
                Ok(others.is_some_and(as_value)
                    || self.format.plain_spelling(key).is_some_and(as_plain))
            }
            _ => match value_text(key)? {
                "" => Ok(self.has_null() && self.format.has_fields()),
                text => self.as_value(text),
            },
        }
    }

    fn as_value(&self, text: &str) -> Result<bool> {
        match self.reading {
            Reading::DateText => Ok(self.filter.contains(self.iso_date(text)?.as_bytes())),
            Reading::AsHeld(parser) => (parser.values(text).map(|it| self.holds(it)).max())
                .map_or_else(|| self.value(text).map(|it| self.holds(it)), Ok),
            _ => self.value(text).map(|value| self.holds(value)),
        }
    }

    fn holds(&self, value: Value) -> bool {
        let float = if let Value::Number(number) = value { Some(number.to_f64()) } else { None };
        // pandas turns each into the other.
        if float.is_some_and(f64::is_nan) && self.has_null() {
            return true;
        }
        let Some(filter) = self.stored.by_hash() else {
            return value.ordered().is_some_and(|key| self.filter.contains(key.bytes()));
        };
        let rounded = float.filter(|_| self.format.of_type == Some(Type::Float)).map(hash::float);
        value.hashes().iter().chain(&rounded).any(|&hash| filter.contains_hash(hash))
    }

    fn iso_date(&self, text: &str) -> Result<String> {
        let clock = Type::Date.clock(text, self.format.date_format.as_deref())?;
        clock.iso_date().context("the date is out of range")
    }

    #[inline]
    fn check_encoding(&self, key: &[u8]) -> Result<()> {
        if !key.is_ascii() && !self.held.contains(Kinds::BYTES) {
            as_utf8(key).context("the filter holds UTF-8 text")?;
        }
        Ok(())
    }

    /// Refuses text that may be a member, in a spelling that the filter would deny.
    #[inline]
    fn check_text(&self, key: &[u8]) -> Result<()> {
        self.check_encoding(key)?;
        if self.held | Kinds::NULL != Kinds::DATE_TEXT | Kinds::NULL || !self.format.respells() {
            return Ok(());
        }
        let text = value_text(key)?;
        let is_known = parse::is_iso_date(text.as_bytes()) || !may_be_date(text.as_bytes());
        ensure!(is_known, "the filter holds dates as text, and {}", not_iso(text));
        Ok(())
    }
}

impl Reading {
    fn of(held: Kinds, format: &Format) -> Result<Self> {
        // A filter in a file takes no more keys, whatever it is.
        let ask = |held, asked| Held::new(held, false).ask(asked);
        let holds_values = held | Kinds::NULL != Kinds::NULL;
        let of_dates = held.contains(Kinds::DATE_TEXT) && !held.contains(Kinds::INSTANT);
        let given = match (format.of_type, &format.date_format) {
            (None | Some(Type::Date), Some(_)) | (Some(Type::Date), None) if of_dates => {
                return Ok(Self::DateText);
            }
            (None, Some(_)) if holds_values => Some(Type::Timestamp),
            (Some(Type::Date | Type::Timestamp), _) | (_, None) => format.of_type,
            (_, Some(_)) => bail!("--date-format needs --type date or --type timestamp"),
        };
        if let Some(of) = given.filter(|of| !of.is_string()) {
            ask(held, of.kind())?;
            return Ok(Self::AsGiven(of));
        }
        if format.takes_bytes() || !holds_values {
            return Ok(Self::Exact);
        }
        Ok(match ask(held, Kinds::TEXT)? {
            Ask::Parse(parser) if !parser.has_strings() => Self::AsHeld(parser),
            Ask::Parse(parser) if format.respells() => Self::Text(Some(parser)),
            _ => Self::Text(None),
        })
    }
}

//! Text as a value of the kinds that a filter holds.

use std::ops::Deref;

use cribble::{KeyHash, Kinds};

use crate::parse::{self, Number};
use crate::{Error, Ordered, hash};

/// What some text stands for.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Value<'a> {
    /// A number, or a boolean.
    Number(Number<'a>),
    /// Nanoseconds since 1970 began, in UTC.
    Instant(i128),
    /// Nanoseconds: of a duration, or since midnight.
    Duration(i128),
    /// Its bytes, in the order in which they are written.
    Uuid([u8; 16]),
    /// Only itself.
    Text(&'a str),
}

impl<'a> Value<'a> {
    /// Reads text as one kind. `None` if it is no such value, or the kind is not one of these four.
    pub fn parse(text: &'a str, kind: Kinds) -> Option<Self> {
        if kind == Kinds::NUMBER {
            let is = |word: &str| text.trim().eq_ignore_ascii_case(word);
            let boolean = || [("false", "0"), ("true", "1")].into_iter().find(|(word, _)| is(word));
            parse::number(text).or_else(|| parse::number(boolean()?.1)).map(Self::Number)
        } else if kind == Kinds::INSTANT {
            parse::instant(text).map(|clock| Self::Instant(clock.in_utc()))
        } else if kind == Kinds::DURATION {
            parse::duration(text).map(Self::Duration)
        } else if kind == Kinds::UUID {
            parse::uuid(text.trim().as_bytes()).map(Self::Uuid)
        } else {
            None
        }
    }

    /// The keys that it may have: one, but for [a fraction](Number::hashes).
    pub fn hashes(&self) -> Hashes {
        match self {
            Self::Number(number) => Hashes::default().with(number.hashes()),
            Self::Instant(nanos) | Self::Duration(nanos) => hash::nanoseconds(*nanos).into(),
            Self::Uuid(bytes) => KeyHash::of(bytes).into(),
            Self::Text(text) => KeyHash::of(text.as_bytes()).into(),
        }
    }

    /// Its key in a scan filter. `None` for a fraction, and for what does not fit in 64 bits.
    pub fn ordered(&self) -> Option<Ordered<'_>> {
        match self {
            Self::Number(number) => Ordered::integer(number.to_i128()?),
            Self::Instant(nanos) | Self::Duration(nanos) => Ordered::integer(*nanos),
            Self::Uuid(bytes) => Some(Ordered::Bytes(bytes)),
            Self::Text(text) => Some(Ordered::Bytes(text.as_bytes())),
        }
    }
}

/// The few keys that one text may stand for. It may be present if any of them is.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hashes {
    /// A number has up to three. Each other kind, and the text itself, has one.
    all: [KeyHash; 7],
    len: usize,
}

impl From<KeyHash> for Hashes {
    fn from(hash: KeyHash) -> Self {
        Self { all: [hash; 7], len: 1 }
    }
}

impl Hashes {
    fn with(mut self, hashes: impl IntoIterator<Item = KeyHash>) -> Self {
        for hash in hashes {
            self.all[self.len] = hash;
            self.len += 1;
        }
        self
    }
}

impl Deref for Hashes {
    type Target = [KeyHash];

    #[inline]
    fn deref(&self) -> &[KeyHash] {
        &self.all[..self.len]
    }
}

/// Reads text for a filter that holds other kinds. It comes from [`Held::ask`](crate::Held::ask).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parser {
    pub(crate) held: Kinds,
    pub(crate) may_grow: bool,
    pub(crate) has_strings: bool,
}

impl Parser {
    /// Whether the filter holds text or bytes as well.
    pub fn has_strings(&self) -> bool {
        self.has_strings
    }

    /// The keys of the text, as each kind held that it can be.
    ///
    /// # Errors
    ///
    /// [`Error::NotParsed`] if it can be none. A filter that holds strings, or may come to, is asked
    /// for the text itself too, and gives no error.
    pub fn hashes(&self, text: &str) -> Result<Hashes, Error> {
        let own = (self.may_grow || self.has_strings).then(|| Value::Text(text).hashes());
        let all = self.values(text).map(|value| value.hashes()).chain(own);
        all.reduce(|all, more| all.with(more.iter().copied())).ok_or_else(|| self.refusal(text))
    }

    /// The value, for a scan filter. A range has one reading, so where strings went in, it is text.
    ///
    /// # Errors
    ///
    /// [`Error::NotParsed`] if the text is of no kind held.
    pub fn value<'a>(&self, text: &'a str) -> Result<Value<'a>, Error> {
        let own = self.has_strings.then_some(Value::Text(text));
        own.or_else(|| self.values(text).next()).ok_or_else(|| self.refusal(text))
    }

    /// The text as each kind held that it can be.
    pub fn values<'a>(self, text: &'a str) -> impl Iterator<Item = Value<'a>> {
        // A UUID with no hyphens and no letters is a number too, but none that a scan filter takes.
        let kinds = [Kinds::UUID, Kinds::NUMBER, Kinds::INSTANT, Kinds::DURATION].into_iter();
        kinds
            .filter(move |&kind| self.held.contains(kind))
            .filter_map(|kind| Value::parse(text, kind))
    }

    #[cold]
    fn refusal(&self, text: &str) -> Error {
        Error::NotParsed { text: text.chars().take(60).collect(), held: self.held }
    }
}

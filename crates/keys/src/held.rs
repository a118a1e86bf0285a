//! How a filter is asked, given the kinds of value that went into it.

use cribble::{KeyColumns, Kinds};

use crate::{Error, Parser, parse};

/// The kind to record for a string: [`Kinds::DATE_TEXT`] for an ISO date, or [`Kinds::TEXT`].
#[inline]
pub fn kind_of_text(text: &[u8]) -> Kinds {
    if parse::is_iso_date(text) { Kinds::DATE_TEXT } else { Kinds::TEXT }
}

/// What went into one column of a filter's keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Held {
    kinds: Kinds,
    may_grow: bool,
}

/// How to ask for values of some kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ask {
    /// By their own keys.
    AsIs,
    /// They are text, which may stand for values of another kind.
    Parse(Parser),
}

impl Held {
    /// Of a filter that does not describe its keys. It is asked for anything as it is.
    pub const UNKNOWN: Self = Self::new(Kinds::NONE, false);

    /// A filter that `may_grow` takes any kind, as a set does, so no question is an error.
    pub const fn new(kinds: Kinds, may_grow: bool) -> Self {
        Self { kinds, may_grow }
    }

    /// For asking with one column.
    ///
    /// # Errors
    ///
    /// [`Error::Columns`] if the filter's keys have several.
    #[inline]
    pub fn lone(columns: KeyColumns<'_>) -> Result<Self, Error> {
        match columns.clone().next() {
            None => Ok(Self::UNKNOWN),
            Some(only) if columns.len() == 1 => Ok(Self::new(only.kinds, columns.may_grow())),
            Some(_) => Err(Error::other_columns(columns.map(|column| column.name), &[""])),
        }
    }

    /// The kinds that went in.
    #[inline]
    pub fn kinds(self) -> Kinds {
        self.kinds
    }

    /// The answer for a null: maybe if one went in, since pandas and null-safe joins match them.
    #[inline]
    pub fn has_null(self) -> bool {
        self.kinds.contains(Kinds::NULL)
    }

    /// How to ask for values of one kind. Text and bytes count as one kind here.
    ///
    /// | Asked with | Of a filter that holds | Gives |
    /// |---|---|---|
    /// | text | numbers, times or UUIDs, with or without text | [`Ask::Parse`] |
    /// | anything else | that kind, or no values | [`Ask::AsIs`] |
    /// | bytes | anything | [`Ask::AsIs`] |
    ///
    /// # Errors
    ///
    /// [`Error::WrongKind`] in every other case, unless the filter may grow.
    #[inline]
    pub fn ask(self, asked: Kinds) -> Result<Ask, Error> {
        let Self { kinds: held, may_grow } = self;
        let text = Kinds::TEXT | Kinds::DATE_TEXT;
        let typed = Kinds::NUMBER | Kinds::INSTANT | Kinds::DURATION | Kinds::UUID;
        let has_strings = held.intersects(text | Kinds::BYTES);
        if asked.intersects(text) && held.intersects(typed) {
            return Ok(Ask::Parse(Parser { held, may_grow, has_strings }));
        }
        let has_values = has_strings || held.intersects(typed);
        if asked.intersects(typed) && !held.intersects(asked) && has_values && !may_grow {
            return Err(Error::WrongKind { asked, held });
        }
        Ok(Ask::AsIs)
    }
}

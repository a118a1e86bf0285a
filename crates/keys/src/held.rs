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
    /// They are text, which stands for values of another kind.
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
            Some(_) => Err(other_columns(columns, &[""])),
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
    /// | anything | that kind, or no values | [`Ask::AsIs`] |
    /// | bytes | anything | [`Ask::AsIs`] |
    /// | text | other kinds only | [`Ask::Parse`] |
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
        if asked.intersects(text) && !has_strings && held.intersects(typed) {
            return Ok(Ask::Parse(Parser { held, may_grow }));
        }
        let has_values = has_strings || held.intersects(typed);
        if asked.intersects(typed) && !held.intersects(asked) && has_values && !may_grow {
            return Err(Error::WrongKind { asked, held });
        }
        Ok(Ask::AsIs)
    }
}

/// Matches the columns that a filter is asked with to those that it was built from: by name where
/// both have names, and otherwise by position. An empty name is none.
///
/// For each column of the filter's keys in turn, it gives an index into `names`, and what went in.
///
/// # Errors
///
/// [`Error::Columns`] if their counts or their names differ.
pub fn align(columns: KeyColumns<'_>, names: &[&str]) -> Result<Vec<(usize, Held)>, Error> {
    if columns.len() == 0 {
        return Ok((0..names.len()).map(|index| (index, Held::UNKNOWN)).collect());
    }
    let by_name = names.iter().any(|name| !name.is_empty())
        && columns.clone().any(|column| !column.name.is_empty());
    // Columns of one name are matched in their order.
    let mut left: Vec<_> = (0..names.len()).collect();
    let matched = columns.clone().map(|column| {
        let at = left.iter().position(|&index| !by_name || names[index] == column.name)?;
        Some((left.remove(at), Held::new(column.kinds, columns.may_grow())))
    });
    let matched: Option<Vec<_>> = matched.collect();
    matched.filter(|_| left.is_empty()).ok_or_else(|| other_columns(columns, names))
}

#[cold]
fn other_columns(columns: KeyColumns<'_>, names: &[&str]) -> Error {
    Error::Columns {
        asked: names.iter().map(|&name| name.into()).collect(),
        held: columns.map(|column| column.name.into()).collect(),
    }
}

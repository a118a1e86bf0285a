//! Why a filter cannot be asked for a key.

use std::fmt;

use cribble::Kinds;

/// A question whose answer "no" would not mean that the value is absent.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// No value of the kind that was asked for went into the filter.
    #[non_exhaustive]
    WrongKind {
        /// What the filter was asked for.
        asked: Kinds,
        /// What it holds.
        held: Kinds,
    },
    /// The filter holds no text, and this text is no value of a kind that it holds.
    #[non_exhaustive]
    NotParsed {
        /// The start of the text.
        text: String,
        /// What the filter holds.
        held: Kinds,
    },
    /// The filter's keys have more, fewer or other columns.
    #[non_exhaustive]
    Columns {
        /// The names of the columns that were asked with, empty where they have none.
        asked: Vec<String>,
        /// Those of the filter's keys.
        held: Vec<String>,
    },
}

impl Error {
    #[cold]
    pub(crate) fn other_columns<'a>(held: impl Iterator<Item = &'a str>, asked: &[&str]) -> Self {
        let asked = asked.iter().map(|&name| name.into()).collect();
        Self::Columns { asked, held: held.map(String::from).collect() }
    }
}

/// Each kind: its values, how one is written, and the command's `--type` for it.
const WORDS: [(Kinds, &str, &str, &str); 7] = [
    (Kinds::TEXT, "text", "", "text"),
    (Kinds::DATE_TEXT, "text", "", "text"),
    (Kinds::BYTES, "bytes", "", "bytes"),
    (Kinds::NUMBER, "numbers", "a number such as -1234.5", "number"),
    (Kinds::INSTANT, "dates or timestamps", "a date such as 2026-03-04", "date or timestamp"),
    (Kinds::DURATION, "times or durations", "a time or a duration such as 10:30:00", "time"),
    (Kinds::UUID, "UUIDs", "a UUID", "uuid"),
];

/// The values, the forms and the types of all these kinds.
fn words(kinds: Kinds) -> [String; 3] {
    let rows = || WORDS.iter().filter(|row| kinds.contains(row.0));
    let mut values: Vec<_> = rows().map(|row| row.1).collect();
    values.dedup();
    let forms: Vec<_> = rows().map(|row| row.2).collect();
    let first_type = rows().next().map_or("", |row| row.3);
    [values.join(" and "), forms.join(", or "), first_type.into()]
}

fn columns(names: &[String]) -> String {
    match names {
        [] | [_] => "one column".into(),
        _ if names.iter().all(String::is_empty) => format!("{} columns", names.len()),
        _ => format!("the columns {names:?}"),
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::WrongKind { asked, held } => {
                let ([asked, _, option], [held, ..]) = (words(*asked), words(*held));
                write!(
                    f,
                    "the filter holds {held}, and was asked for {asked}: convert the keys to \
                     {held}, or build it from {asked} (with the command, --type {option})"
                )
            }
            Self::NotParsed { text, held } => {
                let [held, form, _] = words(*held);
                write!(f, "the filter holds {held}, and the text {text:?} is not {form}")
            }
            Self::Columns { asked, held } => write!(
                f,
                "the filter's keys have {}, and it was asked with {}: give the columns that it \
                 was built from",
                columns(held),
                columns(asked)
            ),
        }
    }
}

impl std::error::Error for Error {}

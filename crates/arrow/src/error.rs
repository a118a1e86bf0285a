//! The crate's one error type.

use std::fmt;

use arrow_schema::{ArrowError, DataType};

/// Why columns were not taken as keys, or a filter was not built from them. It converts to an
/// [`ArrowError`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// Values of this type cannot be keys.
    UnsupportedType(DataType),
    /// Values of this extension type cannot be keys, since equal ones may be stored otherwise.
    UnsupportedExtension(String),
    /// A scan filter or a filter with prefixes cannot take these values, which the text names.
    Unordered(String),
    /// A field has the first type, and its array the second.
    WrongField(DataType, DataType),
    /// The filter's keys have other kinds or other columns, so "no" would not mean absent.
    OtherKeys(cribble_keys::Error),
    /// A key needs at least one column.
    NoColumns,
    /// The columns of a key have different numbers of rows: the first column's, and another's.
    UnequalLengths(usize, usize),
    /// The filter has this hash tag, so it takes another hash than the one computed here.
    HashTag(u8),
    /// The library could not build the filter.
    Filter(cribble::Error),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnsupportedType(name) => write!(f, "values of type {name} cannot be keys"),
            Self::UnsupportedExtension(name) => {
                write!(f, "values of the extension type {name} cannot be keys: cast them first")
            }
            Self::Unordered(name) => write!(
                f,
                "prefixes take strings and bytes, and a scan filter integers and times of 64 bits \
                 too, but not {name}"
            ),
            Self::WrongField(field, array) => {
                write!(f, "the field's type is {field}, and the array's is {array}")
            }
            Self::OtherKeys(error) => error.fmt(f),
            Self::NoColumns => f.write_str("a key needs at least one column"),
            Self::UnequalLengths(first, other) => {
                write!(f, "the columns of a key have {first} and {other} rows")
            }
            Self::HashTag(tag) => {
                write!(f, "a filter with hash tag {tag} takes the caller's hashes, and not keys")
            }
            Self::Filter(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {}

impl From<cribble::Error> for Error {
    fn from(error: cribble::Error) -> Self {
        Self::Filter(error)
    }
}

impl From<cribble_keys::Error> for Error {
    fn from(error: cribble_keys::Error) -> Self {
        Self::OtherKeys(error)
    }
}

impl From<Error> for ArrowError {
    fn from(error: Error) -> Self {
        Self::ExternalError(Box::new(error))
    }
}

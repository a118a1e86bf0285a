//! The library's one error type.

use alloc::string::String;
use core::fmt;

/// Why a spec was refused, a filter was not built, or stored bytes were not opened.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// A setting is malformed or out of reach. The text says which, and what is possible.
    InvalidSpec(String),
    /// The job is past the limit that the text states.
    TooLarge(&'static str),
    /// An allocation failed.
    #[non_exhaustive]
    OutOfMemory {
        /// How much was asked for.
        bytes: usize,
    },
    /// The bytes do not end in a cribble trailer: they are something else, or were cut short.
    NotAFilter,
    /// The bytes are not as they were written. The text says what gave it away.
    Damaged(&'static str),
    /// A newer release wrote the bytes. The text names the field that this one does not know.
    Newer(&'static str),
    /// The bytes are a filter, but not of a kind that this type or call can use.
    #[non_exhaustive]
    WrongKind {
        /// What was needed.
        expected: &'static str,
        /// What the bytes hold.
        found: &'static str,
    },
    /// A key for a range-partitioned filter sorts before the key added just before it.
    #[non_exhaustive]
    Unsorted {
        /// How many keys were accepted before this one.
        position: u64,
    },
    /// A range-partitioned filter was built in one key order and opened with another.
    #[non_exhaustive]
    WrongOrder {
        /// The name of the order that built it.
        stored: String,
        /// The name of the order given now.
        given: String,
    },
    /// The bytes that the caller fetched are not those that the probe needs.
    NotFetched(&'static str),
    /// Stored bytes cannot be merged into a filter, or reopened as one, without losing keys.
    #[non_exhaustive]
    Mismatch {
        /// The parameter that differs.
        what: &'static str,
        /// What it had to be.
        expected: u64,
        /// What it is in the bytes.
        found: u64,
    },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InvalidSpec(why) => f.write_str(why),
            Self::TooLarge(limit) => write!(f, "too large: {limit}"),
            Self::OutOfMemory { bytes } => {
                write!(f, "out of memory: cannot allocate {bytes} bytes")
            }
            Self::NotAFilter => f.write_str("not a cribble filter, or one that was cut short"),
            Self::Damaged(how) => write!(f, "damaged filter: {how}"),
            Self::Newer(field) => {
                write!(f, "filter from a newer release of cribble: unknown {field}")
            }
            Self::WrongKind { expected, found } => write!(f, "expected {expected}, found {found}"),
            Self::Unsorted { position } => {
                write!(f, "the key at position {position} (from 0) sorts before the one it follows")
            }
            Self::WrongOrder { stored, given } => {
                write!(f, "the filter's keys are in the order {stored:?}, not {given:?}")
            }
            Self::NotFetched(why) => write!(f, "wrong bytes fetched: {why}"),
            Self::Mismatch { what, expected, found } => {
                write!(f, "the stored filter's {what} is {found}, and must be {expected}")
            }
        }
    }
}

impl core::error::Error for Error {}

pub(crate) type Result<T> = core::result::Result<T, Error>;

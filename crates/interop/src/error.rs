//! Why a file could not be read.

use std::{fmt, io};

/// Why a file or a value could not be used. Text taken from a file is quoted and escaped.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// Reading failed.
    Io(io::Error),
    /// The bytes contradict their format or their checksum.
    Damaged(String),
    /// The file may be sound, but needs the version, codec or feature that is named, or is past a
    /// limit.
    Unsupported(String),
    /// The caller's column name or value does not fit the file.
    BadInput(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(error) => error.fmt(f),
            Self::Damaged(why) => write!(f, "damaged: {why}"),
            Self::Unsupported(what) => write!(f, "not supported: {what}"),
            Self::BadInput(why) => f.write_str(why),
        }
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

pub(crate) fn damaged(why: impl Into<String>) -> Error {
    Error::Damaged(why.into())
}

pub(crate) fn unsupported(what: impl Into<String>) -> Error {
    Error::Unsupported(what.into())
}

/// A name from a file, safe to print.
pub(crate) fn quoted(name: &[u8]) -> String {
    format!("{:?}", String::from_utf8_lossy(&name[..name.len().min(200)]))
}

//! One file that a walk has reached, and what it turns out to be.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::unfiltered;
use crate::engine::{Content, Engine};
use crate::error::{Error, Result};
use crate::file::TableFile;

const DELETED: &str = "deleted meanwhile";

/// A file that a [`walk`](crate::walk) has reached. Finding out what it is takes reads, which
/// [`open`](Self::open) leaves to any thread.
#[derive(Debug)]
pub struct Entry {
    pub(super) path: PathBuf,
    /// It is one of the paths that the walk was given.
    pub(super) named: bool,
    /// `None` for a regular file that has not been looked into.
    pub(super) known: Option<Result<Found>>,
}

/// What an [`Entry`] is. A key is in none of a walk's files only if every table rules it out, and
/// nothing was an error, [`Unfiltered`](Self::Unfiltered) or [`Gone`](Self::Gone).
#[derive(Debug)]
#[non_exhaustive]
pub enum Found {
    /// An engine's table.
    Table(TableFile),
    /// One of cribble's own files.
    Cribble,
    /// It may hold any key, as a write-ahead log may. The text says what it is.
    Unfiltered(String),
    /// It may have held keys, and is not there: a link leads nowhere, or a table was deleted during
    /// the walk, which may then have missed the one that replaced it.
    Gone(String),
    /// It looks like a part of a database but is not used as one, for this reason.
    PassedOver(String),
    /// Any other file.
    Other,
}

impl Entry {
    pub(super) fn new(path: PathBuf, known: Option<Result<Found>>) -> Self {
        Self { path, named: false, known }
    }

    pub(super) fn failed(path: PathBuf, error: io::Error) -> Self {
        Self::new(path, Some(Err(error.into())))
    }

    pub(super) fn deleted(path: PathBuf) -> Self {
        Self::new(path, Some(Ok(Found::Gone(DELETED.into()))))
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether it is one of the paths that the walk was given, and not a file below one.
    pub fn is_named(&self) -> bool {
        self.named
    }

    /// Its path, and what it is or why that cannot be told.
    pub fn open(self) -> (PathBuf, Result<Found>) {
        let Self { path, named, known } = self;
        let found = match known.unwrap_or_else(|| look_into(&path)) {
            Err(Error::Io(error)) if error.kind() == ErrorKind::NotFound && !named => {
                Ok(if is_named_as_table(&path) {
                    Found::Gone(DELETED.into())
                } else {
                    Found::Other
                })
            }
            found => found,
        };
        (path, found)
    }
}

fn is_named_as_table(path: &Path) -> bool {
    #[cfg(feature = "hbase")]
    if crate::hbase::store::column_family(path).is_some() {
        return true;
    }
    Engine::by_name(path).is_some()
}

fn look_into(path: &Path) -> Result<Found> {
    let file = match Content::of(path)? {
        (Content::Table(engine), file) => {
            return Ok(Found::Table(TableFile::new(path, engine, file)));
        }
        (Content::Cribble, _) => return Ok(Found::Cribble),
        (Content::Other, None) => return Ok(Found::Other),
        (Content::Other, Some(file)) => file,
    };
    #[cfg(feature = "hbase")]
    if let Some(target) = crate::hbase::store::follow(path)? {
        return Ok(Found::Table(TableFile::new(path, Engine::HBase, Some(target))));
    }
    Ok(unfiltered::what(path, &file)?.map_or(Found::Other, |what| Found::Unfiltered(what.into())))
}

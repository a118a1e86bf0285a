//! The RocksDB and LevelDB databases that a walk meets. Their tables and logs are those that the
//! engine's own files name, wherever they lie.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::entry::{Entry, Found};
use crate::engine::{Content, Engine};
use crate::error::Error;
use crate::file::TableFile;
use crate::rocksdb::database::{self, Database, Opened};
use crate::rocksdb::wal;

#[derive(Debug, Default)]
pub(super) struct Databases {
    /// The folders that were named and are no database's own, which may be some of its `db_paths`.
    other_folders: Vec<PathBuf>,
    in_hand: Option<Database>,
    /// What follows its tables. The next is last.
    after: Vec<Entry>,
    /// The folders whose MANIFEST has been read.
    with_manifest: HashSet<PathBuf>,
    /// The numbered files so far, since a folder may be reached both by itself and from a database.
    given: HashSet<PathBuf>,
}

impl Databases {
    pub(super) fn new(named: &[PathBuf]) -> Self {
        let others = named.iter().filter(|path| path.is_dir() && database::current(path).is_none());
        Self { other_folders: others.cloned().collect(), ..Self::default() }
    }

    /// Takes a database in hand, if the folder is that of one.
    pub(super) fn enter(&mut self, folder: &Path) {
        let Some(manifest) = database::current(folder) else { return };
        // The logs come first. A flush deletes one only once the MANIFEST has the table that took
        // its keys, so in this order no key slips between the two.
        for (path, why) in wal::logs(folder).into_iter().rev() {
            if self.is_new(&path) {
                self.after.push(Entry::new(path, Some(Ok(Found::Unfiltered(why)))));
            }
        }
        let found = match Database::open(folder, manifest.clone(), &self.other_folders) {
            Ok(database) => {
                self.with_manifest.insert(folder.into());
                self.in_hand = Some(database);
                return;
            }
            Err(Error::Io(error)) if error.kind() != ErrorKind::NotFound => Err(error.into()),
            Err(error @ Error::Damaged(_)) => Err(error),
            Err(error) => {
                Ok(Found::PassedOver(format!("{error}, so every table of its folder is taken")))
            }
        };
        self.after.push(Entry::new(manifest, Some(found)));
    }

    pub(super) fn next(&mut self) -> Option<Entry> {
        while let Some((path, opened)) = self.in_hand.as_mut().and_then(Iterator::next) {
            if self.is_new(&path) {
                return Some(listed(path, opened));
            }
        }
        self.in_hand = None;
        self.after.pop()
    }

    /// What becomes of a file that the walk has reached by itself.
    pub(super) fn unless_given(&mut self, mut entry: Entry) -> Option<Entry> {
        let path = &entry.path;
        let is_table = database::is_table(path);
        if (is_table || wal::is_log(path)) && !self.is_new(path) {
            return None;
        }
        if is_table && path.parent().is_some_and(|folder| self.with_manifest.contains(folder)) {
            let why = "not in the MANIFEST: being written, or no longer needed";
            entry.known = Some(Ok(Found::PassedOver(why.into())));
        }
        Some(entry)
    }

    fn is_new(&mut self, path: &Path) -> bool {
        let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
        let real = folder.zip(path.file_name()).map(|(folder, name)| folder.join(name));
        self.given.insert(real.unwrap_or_else(|| path.into()))
    }
}

fn listed(path: PathBuf, opened: Opened) -> Entry {
    let found = opened.and_then(|(listed, file)| {
        let engine = match Content::of_open(&path, &file)? {
            Content::Table(engine) => engine,
            _ => Engine::RocksDb,
        };
        let table = TableFile::new(&path, engine, Some(file));
        Ok(Found::Table(TableFile { listed: Some(listed), ..table }))
    });
    Entry::new(path, Some(found))
}

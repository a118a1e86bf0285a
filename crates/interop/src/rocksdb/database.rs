//! The folder of a RocksDB or LevelDB database, which may be running.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use super::manifest::{self, Listed};
use crate::error::{Error, Result};
use crate::source::open;

/// How often compactions may overtake a reader before it gives up.
const MAX_RESTARTS: u32 = 100;

/// The MANIFEST that a folder's `CURRENT` names, if it has such a file.
pub(crate) fn current(folder: &Path) -> Option<PathBuf> {
    let mut text = String::new();
    open(&folder.join("CURRENT")).ok()?.take(64).read_to_string(&mut text).ok()?;
    let name = text.trim_end();
    name.strip_prefix("MANIFEST-").is_some_and(is_number).then(|| folder.join(name))
}

pub(super) fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether it is named as in `000012.sst`, or `000012.sst.trash`.
pub(crate) fn is_table(path: &Path) -> bool {
    let name = &*path.file_name().unwrap_or_default().to_string_lossy();
    let mut parts = name.split('.');
    parts.next().is_some_and(is_number) && matches!(parts.next(), Some("sst" | "ldb"))
}

/// Whether it is a file, other than a table, that a database in its folder needs.
pub(crate) fn owns(path: &Path) -> bool {
    let name = &*path.file_name().unwrap_or_default().to_string_lossy();
    let numbered = ["MANIFEST-", "OPTIONS-"].iter().filter_map(|start| name.strip_prefix(start));
    let mut numbered =
        numbered.chain([".log", ".blob"].iter().filter_map(|e| name.strip_suffix(e)));
    (matches!(name, "CURRENT" | "IDENTITY" | "LOCK") || numbered.any(is_number))
        && path.parent().and_then(current).is_some()
}

/// Opens a database's tables one by one. An open file outlasts its deletion. If a compaction has
/// deleted one before its turn, the MANIFEST is read again and the tables that took its place
/// follow, so that no key is missed.
#[derive(Debug)]
pub(crate) struct Database {
    folder: PathBuf,
    /// Where else its tables may be.
    other_folders: Vec<PathBuf>,
    /// The MANIFEST's path, and its length before it was read.
    version: (PathBuf, u64),
    /// The next table is last.
    pending: Vec<Listed>,
    given: HashSet<u64>,
    restarts: u32,
}

pub(crate) type Opened = Result<(Listed, File)>;

impl Database {
    /// `manifest` is the [`current`] one.
    pub(crate) fn open(folder: &Path, manifest: PathBuf, others: &[PathBuf]) -> Result<Self> {
        let mut database = Self {
            folder: folder.into(),
            other_folders: others.into(),
            version: (manifest, 0),
            pending: Vec::new(),
            given: HashSet::new(),
            restarts: 0,
        };
        database.read_manifest().map(|()| database)
    }

    fn read_manifest(&mut self) -> Result<()> {
        let file = loop {
            // The engine may have started another, and deleted this one, since `CURRENT` was read.
            match (open(&self.version.0), current(&self.folder)) {
                (_, Some(latest)) if latest != self.version.0 => self.version.0 = latest,
                (file, _) => break file?,
            }
        };
        self.version.1 = file.metadata()?.len();
        self.pending = manifest::read(file)?;
        self.pending.retain(|table| !self.given.contains(&table.number));
        self.pending.reverse();
        Ok(())
    }

    fn has_changed(&self) -> bool {
        let now = current(&self.folder).and_then(|path| Some((path.metadata().ok()?.len(), path)));
        now.is_none_or(|(length, path)| (path, length) != self.version)
    }

    /// `None` if it is in none of the folders.
    fn open_table(&self, table: &Listed) -> Option<(PathBuf, io::Result<File>)> {
        let own = ["sst", "ldb"].map(|extension| table_path(&self.folder, table, extension));
        // Another database's table may have the same number.
        let others = self.other_folders.iter().map(|folder| table_path(folder, table, "sst"));
        let others = others.filter(|path| path.metadata().is_ok_and(|it| it.len() == table.size));
        own.into_iter().chain(others).find_map(|path| match open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            file => Some((path, file)),
        })
    }
}

fn table_path(folder: &Path, table: &Listed, extension: &str) -> PathBuf {
    folder.join(format!("{:06}.{extension}", table.number))
}

impl Iterator for Database {
    type Item = (PathBuf, Opened);

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let table = self.pending.pop()?;
            let found = self.open_table(&table);
            if found.is_none() && self.has_changed() {
                self.restarts += 1;
                let read = match self.restarts {
                    ..=MAX_RESTARTS => self.read_manifest(),
                    _ => {
                        Err(io::Error::other("its tables change faster than they can be read")
                            .into())
                    }
                };
                let Err(error) = read else { continue };
                self.pending.clear();
                return Some((self.version.0.clone(), Err(error)));
            }
            self.given.insert(table.number);
            let why = "the MANIFEST lists it, but it is lost, or in a folder of db_paths or \
                       cf_paths that was not named";
            let missing = || (table_path(&self.folder, &table, "sst"), Err(io::Error::other(why)));
            let (path, file) = found.unwrap_or_else(missing);
            return Some((path, file.map(|file| (table, file)).map_err(Error::Io)));
        }
    }
}

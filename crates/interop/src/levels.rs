//! The shape of a RocksDB or LevelDB tree.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::Path;

use crate::engine::{Content, Engine};
use crate::error::{Error, Result, unsupported};
use crate::leveldb;
use crate::rocksdb::database::{Database, current};
use crate::rocksdb::head::Head;
use crate::rocksdb::manifest::Listed;

/// One level of one column family.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Level {
    /// `default` for LevelDB.
    pub column_family: String,
    /// From 0, the newest.
    pub level: u32,
    /// The size of its files.
    pub bytes: u64,
    /// For each table, how many keys its filter holds, or would hold if it had one. In level 0
    /// each table is a run of its own. LevelDB stores no count, so there it may be an estimate.
    pub keys: Vec<u64>,
}

/// The levels that have tables in a database's folder, by column family and then by level. It goes
/// by the MANIFEST, so the database may be running.
pub fn levels(folder: impl AsRef<Path>) -> Result<Vec<Level>> {
    let folder = folder.as_ref();
    folder.metadata()?;
    let other = "not the folder of a RocksDB or LevelDB database: it has no CURRENT file";
    let manifest = current(folder).ok_or_else(|| Error::BadInput(other.into()))?;
    let database = Database::open(folder, manifest, &[])?;
    let mut families = BTreeMap::<String, BTreeMap<u32, (u64, Vec<u64>)>>::new();
    for (path, opened) in database {
        let named = |error| match error {
            Error::Damaged(why) => Error::Damaged(format!("{path:?}: {why}")),
            Error::Unsupported(what) => unsupported(format!("{path:?}: {what}")),
            Error::Io(error) => io::Error::new(error.kind(), format!("{path:?}: {error}")).into(),
            other => other,
        };
        let (listed, file) = opened.map_err(named)?;
        let family = families.entry(listed.family.name.clone()).or_default();
        let (bytes, keys) = family.entry(listed.level).or_default();
        *bytes += file.metadata()?.len();
        keys.push(count_keys(&path, &file, &listed).map_err(named)?);
    }
    let flattened = families.into_iter().flat_map(|(name, levels)| {
        levels.into_iter().map(move |(level, (bytes, keys))| Level {
            column_family: name.clone(),
            level,
            bytes,
            keys,
        })
    });
    Ok(flattened.collect())
}

fn count_keys(path: &Path, file: &File, listed: &Listed) -> Result<u64> {
    if !matches!(Content::of_open(path, file)?, Content::Table(Engine::LevelDb)) {
        return Ok(Head::read(file)?.keys());
    }
    match leveldb::Table::read_listed(file, Some(listed))?.report().filters.first() {
        Some(filter) if filter.keys > 0 => Ok(filter.keys),
        _ => {
            let entries = leveldb::Table::read(file)?.report().entries;
            entries.ok_or_else(|| unsupported("a table whose keys cannot be counted"))
        }
    }
}

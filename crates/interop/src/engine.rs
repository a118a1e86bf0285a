//! Telling whose a file is.

use std::fmt;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;

use cribble::AnyFilter;

use crate::error::Result;
#[cfg(feature = "rocksdb")]
use crate::rocksdb::{database, sst};
use crate::source::Source;

/// Enough of a file's end for any magic, and for the whole of a cribble filter's trailer.
const TAIL: u64 = 24;

/// An engine whose tables this build can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// RocksDB. Its plain and cuckoo tables, and Pebble's, are recognised as this but not read.
    #[cfg(feature = "rocksdb")]
    RocksDb,
    /// Apache Cassandra.
    #[cfg(feature = "cassandra")]
    Cassandra,
    /// Apache HBase.
    #[cfg(feature = "hbase")]
    HBase,
    /// Apache Parquet.
    #[cfg(feature = "parquet")]
    Parquet,
    /// LevelDB.
    #[cfg(feature = "rocksdb")]
    LevelDb,
}

/// What a regular file turns out to be.
pub(crate) enum Content {
    Table(Engine),
    Cribble,
    Other,
}

impl Content {
    /// Also gives the open file, unless its name was enough.
    pub(crate) fn of(path: &Path) -> Result<(Self, Option<File>)> {
        #[cfg(feature = "cassandra")]
        if crate::cassandra::filter_path(path).is_some() {
            return Ok((Self::Table(Engine::Cassandra), None));
        }
        let file = File::open(path)?;
        Ok((Self::of_open(path, &file)?, Some(file)))
    }

    pub(crate) fn of_open(path: &Path, file: &File) -> Result<Self> {
        Ok(match Self::by_bytes(&mut Source::new(file)?)? {
            Self::Other => Engine::by_name(path).map_or(Self::Other, Self::Table),
            known => known,
        })
    }

    fn by_bytes(source: &mut Source<impl Read + Seek>) -> Result<Self> {
        let tail = source.read_tail(source.len().min(TAIL), "a magic")?;
        #[cfg(feature = "rocksdb")]
        if tail.ends_with(&sst::MAGIC) || sst::unread_format(&tail).is_some() {
            return Ok(Self::Table(Engine::RocksDb));
        } else if tail.ends_with(&sst::LEVELDB_MAGIC) {
            return Ok(Self::Table(Engine::LevelDb));
        }
        if !matches!(AnyFilter::open_unverified(&tail), Err(cribble::Error::NotAFilter)) {
            return Ok(Self::Cribble);
        }
        let head = source.read(0, source.len().min(8), "a magic")?;
        // After the first magic comes a page header, whose first field is an integer.
        #[cfg(feature = "parquet")]
        if head.starts_with(b"PAR1\x15")
            || [b"PAR1", b"PARE"].iter().any(|&m| head.starts_with(m) && tail.ends_with(m))
        {
            return Ok(Self::Table(Engine::Parquet));
        }
        #[cfg(feature = "hbase")]
        if head.len() == 8 && crate::hbase::is_hfile(source, &head)? {
            return Ok(Self::Table(Engine::HBase));
        }
        Ok(Self::Other)
    }
}

impl Engine {
    /// Recognises a table by its last bytes or, so that a damaged one is not overlooked, by its
    /// first bytes or its extension. Cassandra's have only their names: both the `Data.db` and the
    /// `Filter.db` stand for the table. Anything but a regular file is `None`, and is not opened.
    pub fn detect(path: impl AsRef<Path>) -> Result<Option<Self>> {
        let path = path.as_ref();
        if !path.metadata()?.is_file() {
            return Ok(None);
        }
        Ok(if let (Content::Table(engine), _) = Content::of(path)? { Some(engine) } else { None })
    }

    pub(crate) fn by_name(path: &Path) -> Option<Self> {
        #[cfg(feature = "cassandra")]
        if crate::cassandra::filter_path(path).is_some() {
            return Some(Self::Cassandra);
        }
        match path.extension()?.to_str()? {
            #[cfg(feature = "rocksdb")]
            "sst" => Some(Self::RocksDb),
            #[cfg(feature = "rocksdb")]
            "ldb" => Some(Self::LevelDb),
            #[cfg(feature = "hbase")]
            "hfile" => Some(Self::HBase),
            #[cfg(feature = "parquet")]
            "parquet" => Some(Self::Parquet),
            _ => None,
        }
    }
}

/// Says what a file is, such as "a Parquet file", if it belongs to an engine: a table, read here or
/// not, or another of a database's own files. Ask before overwriting a file, or taking it for text.
///
/// A cribble filter is `None` under any name, as is anything but a regular file.
///
/// ```
/// let what = cribble_interop::recognise("tests/fixtures/rocksdb/no-filter/table.sst")?;
/// assert_eq!(what, Some("a RocksDB table"));
/// # Ok::<(), cribble_interop::Error>(())
/// ```
pub fn recognise(path: impl AsRef<Path>) -> Result<Option<&'static str>> {
    let path = path.as_ref();
    if !path.metadata()?.is_file() {
        return Ok(None);
    }
    let mut source = Source::new(File::open(path)?)?;
    // The name that counts is the file's own, and not that of a link to it.
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    let engine = match Content::by_bytes(&mut source)? {
        Content::Cribble => return Ok(None),
        Content::Table(engine) => Some(engine),
        Content::Other => Engine::by_name(&path),
    };
    Ok(Some(match engine {
        #[cfg(feature = "rocksdb")]
        Some(Engine::RocksDb) => {
            let tail = source.read_tail(source.len().min(TAIL), "a magic")?;
            sst::unread_format(&tail).unwrap_or("a RocksDB table")
        }
        #[cfg(feature = "rocksdb")]
        Some(Engine::LevelDb) => "a LevelDB table",
        #[cfg(feature = "hbase")]
        Some(Engine::HBase) => "an HBase store file",
        #[cfg(feature = "parquet")]
        Some(Engine::Parquet) => "a Parquet file",
        #[cfg(feature = "cassandra")]
        _ if engine.is_some() || crate::cassandra::is_component(&path) => {
            "a part of a Cassandra table"
        }
        #[cfg(feature = "rocksdb")]
        _ if database::owns(&path) => "a file of a RocksDB or LevelDB database",
        _ => return Ok(None),
    }))
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match *self {
            #[cfg(feature = "rocksdb")]
            Self::RocksDb => "RocksDB",
            #[cfg(feature = "cassandra")]
            Self::Cassandra => "Cassandra",
            #[cfg(feature = "hbase")]
            Self::HBase => "HBase",
            #[cfg(feature = "parquet")]
            Self::Parquet => "Parquet",
            #[cfg(feature = "rocksdb")]
            Self::LevelDb => "LevelDB",
        })
    }
}

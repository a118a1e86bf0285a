//! Telling whose a file is.

use std::fmt;
use std::fs::File;
use std::path::Path;

use crate::error::Result;
use crate::report::Report;
use crate::source::Source;

/// An engine whose tables this build can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// RocksDB.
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
        #[cfg(feature = "cassandra")]
        if crate::cassandra::filter_path(path).is_some() {
            return Ok(Some(Self::Cassandra));
        }
        let mut source = Source::new(File::open(path)?)?;
        let size = source.len().min(8);
        let (head, tail) = (source.read(0, size, "a magic")?, source.read_tail(size, "a magic")?);
        #[cfg(feature = "rocksdb")]
        if tail == crate::rocksdb::MAGIC {
            return Ok(Some(Self::RocksDb));
        }
        #[cfg(feature = "hbase")]
        if size == 8 && crate::hbase::is_hfile(&mut source, &head)? {
            return Ok(Some(Self::HBase));
        }
        // After the first magic comes a page header, whose first field is an integer.
        #[cfg(feature = "parquet")]
        if head.starts_with(b"PAR1\x15")
            || [b"PAR1", b"PARE"].iter().any(|&m| head.starts_with(m) && tail.ends_with(m))
        {
            return Ok(Some(Self::Parquet));
        }
        Ok(match path.extension().and_then(|extension| extension.to_str()) {
            #[cfg(feature = "rocksdb")]
            Some("sst") => Some(Self::RocksDb),
            #[cfg(feature = "hbase")]
            Some("hfile") => Some(Self::HBase),
            #[cfg(feature = "parquet")]
            Some("parquet") => Some(Self::Parquet),
            _ => None,
        })
    }

    /// Reads and verifies the filters of one of this engine's tables, and reports on them.
    pub fn report(self, path: impl AsRef<Path>) -> Result<Report> {
        Ok(match self {
            #[cfg(feature = "rocksdb")]
            Self::RocksDb => crate::rocksdb::Table::read(File::open(path)?)?.report(),
            #[cfg(feature = "cassandra")]
            Self::Cassandra => crate::cassandra::Table::open(path)?.report(),
            #[cfg(feature = "hbase")]
            Self::HBase => crate::hbase::Table::read(File::open(path)?)?.report(),
            #[cfg(feature = "parquet")]
            Self::Parquet => crate::parquet::Table::read(File::open(path)?)?.report(None)?,
        })
    }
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
        })
    }
}

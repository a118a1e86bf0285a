//! A table that a walk has found.

use std::fs::File;
use std::path::{Path, PathBuf};

use crate::engine::Engine;
use crate::error::Result;
use crate::report::Report;
#[cfg(feature = "rocksdb")]
use crate::rocksdb::{head::Head, manifest::Listed};
use crate::source::open;

/// A table that a [`walk`](crate::walk) has found, with what its database's MANIFEST says of it.
/// It keeps the file open, so a compaction cannot take it away.
#[derive(Debug)]
pub struct TableFile {
    pub(crate) path: PathBuf,
    pub(crate) engine: Engine,
    /// Cassandra's are known by name, and opened when they are read.
    pub(crate) file: Option<File>,
    #[cfg(feature = "rocksdb")]
    pub(crate) listed: Option<Listed>,
}

impl TableFile {
    pub(crate) fn new(path: &Path, engine: Engine, file: Option<File>) -> Self {
        Self {
            path: path.into(),
            engine,
            file,
            #[cfg(feature = "rocksdb")]
            listed: None,
        }
    }

    /// Whose it is.
    pub fn engine(&self) -> Engine {
        self.engine
    }

    /// The size of the file, if it holds the table's data as well as its filter.
    pub fn size(&self) -> Option<u64> {
        Some(self.file.as_ref()?.metadata().ok()?.len())
    }

    pub(crate) fn take_file(&mut self) -> Result<File> {
        Ok(self.file.take().map_or_else(|| open(&self.path), Ok)?)
    }

    /// Its column family, if that is known: a RocksDB or LevelDB table's by the MANIFEST or by its
    /// own word, and an HBase store file's by its folder.
    pub fn column_family(&self) -> Option<String> {
        #[cfg(feature = "rocksdb")]
        if let Some(listed) = &self.listed {
            // An ingested table does not know its own.
            return Some(listed.family.name.chars().take(MAX_NAME).collect());
        }
        match self.engine {
            #[cfg(feature = "rocksdb")]
            Engine::RocksDb => Head::read(self.file.as_ref()?).ok()?.column_family(),
            #[cfg(feature = "hbase")]
            Engine::HBase => crate::hbase::store::column_family(&self.path),
            #[allow(unreachable_patterns, reason = "in a build with only the engines above")]
            _ => None,
        }
    }

    /// Reads and verifies its filters, and reports on them. `column` narrows that of a Parquet
    /// file to one column, and means nothing to the others.
    pub fn report(mut self, column: Option<&str>) -> Result<Report> {
        let report: Report = match self.engine {
            #[cfg(feature = "rocksdb")]
            Engine::RocksDb => crate::rocksdb::Table::read(self.take_file()?)?.report(),
            #[cfg(feature = "rocksdb")]
            Engine::LevelDb => {
                crate::leveldb::Table::read_listed(self.take_file()?, self.listed.as_ref())?
                    .report()
            }
            #[cfg(feature = "cassandra")]
            Engine::Cassandra => crate::cassandra::Table::open(&self.path)?.report(),
            #[cfg(feature = "hbase")]
            Engine::HBase => crate::hbase::Table::read(self.take_file()?)?.report(),
            #[cfg(feature = "parquet")]
            Engine::Parquet => crate::parquet::Table::read(self.take_file()?)?.report(column)?,
        };
        Ok(Report {
            #[cfg(feature = "rocksdb")]
            level: self.listed.as_ref().map(|listed| listed.level),
            column_family: self.column_family().or(report.column_family),
            ..report
        })
    }
}

/// A MANIFEST holds a column family's name once, and every table's report repeats it.
#[cfg(feature = "rocksdb")]
const MAX_NAME: usize = 1024;

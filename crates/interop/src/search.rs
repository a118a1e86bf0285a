//! Which of some keys can each of many tables hold?

use crate::engine::Engine;
use crate::error::Result;
use crate::file::TableFile;
use crate::keys::{Keys, Matches};

/// Keys to try on many tables, from any number of threads. Each is hashed once for each format.
///
/// A table is ruled out by its filter, and by its range of keys or a row group's minimum and
/// maximum where their order is certain:
///
/// | Engine | The range that is used |
/// |---|---|
/// | RocksDB | the MANIFEST's, or else the table's own, under the bytewise comparator or its reverse |
/// | LevelDB | the same, in bytewise order |
/// | Cassandra | none, since its order is that of a partitioner's tokens |
/// | HBase | from the first row to the last, under the standard comparator |
/// | Parquet | each row group's, if the footer names their order or the type is a signed number. Not for `INT96` or a decimal in a byte array, which writers have misordered. |
///
/// ```
/// use cribble_interop::{Found, Search, walk};
///
/// let search = Search::new(vec![b"user00784".to_vec(), b"nobody".to_vec()]).with_column("k");
/// for entry in walk(["tests/fixtures/parquet/arrow-row-groups"]) {
///     if let (_path, Ok(Found::Table(table))) = entry.open() {
///         assert_eq!(search.run(table)?.keys, [0]);
///     }
/// }
/// # Ok::<(), cribble_interop::Error>(())
/// ```
#[derive(Debug)]
pub struct Search {
    keys: Keys,
    #[cfg(feature = "parquet")]
    parquet: crate::parquet::Lookup,
}

impl Search {
    /// For Parquet the keys are the text of values. For HBase they are rows.
    pub fn new(keys: Vec<Vec<u8>>) -> Self {
        Self {
            keys: Keys::new(keys),
            #[cfg(feature = "parquet")]
            parquet: Default::default(),
        }
    }

    /// Also looks for each key in the spelling that `respell` gives it, if any, such as a field
    /// without its padding.
    pub fn with_spellings(mut self, respell: impl Fn(&[u8]) -> Option<Vec<u8>>) -> Self {
        self.keys = self.keys.with_spellings(respell);
        self
    }

    /// Names the column of Parquet files. Without it, a file must have only one.
    #[cfg(feature = "parquet")]
    pub fn with_column(mut self, name: &str) -> Self {
        self.parquet.column = Some(name.into());
        self
    }

    /// Takes the keys for the bytes that a Parquet column hashes, and not for text.
    #[cfg(feature = "parquet")]
    pub fn with_stored_bytes(mut self) -> Self {
        self.parquet.stored = true;
        self
    }

    /// The keys, in the order that they were given.
    pub fn keys(&self) -> &[Vec<u8>] {
        self.keys.given()
    }

    /// The keys that this table may hold. After an error, it may hold any.
    pub fn run(&self, mut table: TableFile) -> Result<Matches> {
        let keys = &self.keys;
        let found: Result<Matches> = match table.engine {
            #[cfg(feature = "rocksdb")]
            Engine::RocksDb => {
                crate::rocksdb::Table::search(table.take_file()?, table.listed.as_ref(), keys)
            }
            #[cfg(feature = "rocksdb")]
            Engine::LevelDb => {
                crate::leveldb::Table::search(table.take_file()?, table.listed.as_ref(), keys)
            }
            #[cfg(feature = "cassandra")]
            Engine::Cassandra => Ok(crate::cassandra::Table::open(&table.path)?.search(keys)),
            #[cfg(feature = "hbase")]
            Engine::HBase => crate::hbase::Table::search(table.take_file()?, keys),
            #[cfg(feature = "parquet")]
            Engine::Parquet => self.parquet.run(keys, table.take_file()?),
        };
        let mut found = found?;
        keys.to_given(&mut found.keys);
        Ok(found)
    }
}

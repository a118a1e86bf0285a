//! RocksDB's filters, and the block-based `.sst` files of format versions 2 to 7 that hold them.
//!
//! Format version 3, capped prefixes without whole keys, and the reverse comparator follow RocksDB's
//! source, and have not been compared with its answers.
//!
//! ```
//! use cribble::Filter;
//! use cribble_interop::rocksdb::Table;
//!
//! let file = std::fs::File::open("tests/fixtures/rocksdb/ribbon-small/table.sst")?;
//! let table = Table::read(file)?;
//! assert!(table.expected_fpr() < 0.02);
//! assert!(!table.contains(b"not a stored key"));
//! # Ok::<(), cribble_interop::Error>(())
//! ```

pub(crate) mod block;
pub(crate) mod database;
mod filter;
pub(crate) mod hash;
pub(crate) mod head;
mod log;
pub(crate) mod manifest;
mod ribbon;
pub(crate) mod sst;
mod table;
pub(crate) mod wal;

pub use filter::{FilterBlock, Kind};
pub use hash::{hash32, hash64};
pub use table::Table;

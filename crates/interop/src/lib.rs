//! Reads and audits the membership filters of RocksDB, LevelDB, Cassandra, HBase and Parquet.
//!
//! Each engine is a module, with a borrowed view of a filter's bytes and a `Table` that finds them
//! in the engine's files. Both implement [`cribble::Filter`] (for Parquet, a table's columns do) and
//! answer as the engine's filter does, false positives included. [`walk`] finds the tables of a
//! folder, and a [`Search`] tries keys on each. Every engine is a Cargo feature, but for LevelDB,
//! which comes with `rocksdb`.
//!
//! A wrong "no" is never given for want of understanding. What a reader does not know is either an
//! [`Error`] that names it, or a "maybe" with the reason in the table's [`Report`]. Checksums are
//! verified where the format has them, and no file is ever written to.
//!
//! ```
//! use cribble_interop::{Found, Status, walk};
//!
//! let mut bare = Vec::new();
//! for entry in walk(["tests/fixtures/folders/rocksdb"]) {
//!     let (path, found) = entry.open();
//!     if let Found::Table(table) = found?
//!         && table.report(None)?.status == Status::NoFilter
//!     {
//!         bare.push(path);
//!     }
//! }
//! assert!(bare[0].ends_with("000025.sst"));
//! # Ok::<(), cribble_interop::Error>(())
//! ```
//!
//! # Limits
//!
//! Every length is checked against the file before anything is allocated for it. A file past one of
//! these is [`Error::Unsupported`]:
//!
//! | What | Limit |
//! |---|---|
//! | a block of metadata, a MANIFEST's record, or an HBase chunk once decompressed | 256 MiB |
//! | a RocksDB or LevelDB block once decompressed | 32 times its stored size |
//! | the keys of such an index, written out | 4 times the file, and 1 MiB |
//! | an HFile's filter blocks together, once decompressed | 16 times the file, and 4 MiB |
//! | a Parquet schema | 128 levels and 2^20 columns, whose paths, in a file with filters, are at most 16 times the footer |

#![forbid(unsafe_code)]
#![cfg_attr(
    not(all(feature = "rocksdb", feature = "cassandra", feature = "hbase", feature = "parquet")),
    allow(unused, reason = "each engine uses only part of the shared code")
)]

mod bits;
mod error;
mod keys;
mod report;
mod source;

#[cfg(feature = "cassandra")]
pub mod cassandra;
#[cfg(feature = "hbase")]
pub mod hbase;
#[cfg(feature = "rocksdb")]
pub mod leveldb;
#[cfg(feature = "parquet")]
pub mod parquet;
#[cfg(feature = "rocksdb")]
pub mod rocksdb;

mod engine;
mod file;
#[cfg(feature = "rocksdb")]
mod levels;
mod search;
mod walk;

pub use engine::{Engine, recognise};
pub use error::Error;
pub use file::TableFile;
pub use keys::Matches;
#[cfg(feature = "rocksdb")]
pub use levels::{Level, levels};
pub use report::{FilterReport, Report, Status};
pub use search::Search;
pub use walk::{Entry, Found, Walk, walk};

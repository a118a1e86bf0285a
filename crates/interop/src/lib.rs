//! Reads and audits the membership filters of RocksDB, Cassandra, HBase and Parquet.
//!
//! Each engine is a Cargo feature and a module, with a borrowed view of a filter's bytes and a
//! `Table` that finds them in the engine's files. Both implement [`cribble::Filter`] (for Parquet,
//! a table's columns do) and answer as the engine does, false positives included.
//!
//! A wrong "no" is never given for want of understanding. What a reader does not know is either an
//! [`Error`] that names it, or a "maybe" with the reason in the table's [`Report`]. Checksums are
//! verified where the format has them, and no file is ever written to.
//!
//! ```
//! use cribble_interop::{Engine, Status};
//!
//! let path = "tests/fixtures/rocksdb/no-filter/table.sst";
//! let engine = Engine::detect(path)?.expect("a table");
//! assert_eq!(engine.report(path)?.status, Status::NoFilter);
//! # Ok::<(), cribble_interop::Error>(())
//! ```

#![forbid(unsafe_code)]
#![cfg_attr(
    not(all(feature = "rocksdb", feature = "cassandra", feature = "hbase", feature = "parquet")),
    allow(unused, reason = "each engine uses only part of the shared code")
)]

mod bits;
mod engine;
mod error;
mod report;
mod source;
mod walk;

#[cfg(feature = "cassandra")]
pub mod cassandra;
#[cfg(feature = "hbase")]
pub mod hbase;
#[cfg(feature = "parquet")]
pub mod parquet;
#[cfg(feature = "rocksdb")]
pub mod rocksdb;

pub use engine::Engine;
pub use error::Error;
pub use report::{FilterReport, Report, Status};
pub use walk::find_tables;

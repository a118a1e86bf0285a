//! [cribble]'s filters for the [`rocksdb`] crate. [`set_filter`] takes less memory than RocksDB's
//! own filters at the same rate, and [`set_scan_filter`] lets a short [`Scan`] skip tables.
//!
//! ```
//! use rocksdb::{DB, Options};
//!
//! # let path = tempfile::tempdir()?;
//! let mut options = Options::default();
//! options.create_if_missing(true);
//! cribble_rocksdb::set_filter(&mut options, "fpr=1%".parse()?)?;
//!
//! let db = DB::open(&options, &path)?;
//! db.put("key", "value")?;
//! assert!(db.get("key")?.is_some());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Each column family has options of its own, and so its own filters. An existing database can
//! adopt them, and go back, by being reopened.

#![allow(unsafe_code, reason = "the plug-ins are C++, behind RocksDB's C interface")]

mod bridge;
mod error;
mod options;
mod scan;

pub use cribble::{ScanSpec, Spec, set_huge_pages};
pub use error::Error;
pub use options::{register, set_filter, set_scan_filter};
pub use scan::Scan;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rocksdb.md")]
struct Manual;

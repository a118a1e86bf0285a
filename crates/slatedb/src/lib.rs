//! [cribble]'s filters for [SlateDB](slatedb). [`CribblePolicy`] needs less memory than the
//! built-in Bloom filter, or wastes far fewer object-store reads in the same memory. [`ScanPolicy`]
//! skips tables on range scans too.
//!
//! ```
//! use std::sync::Arc;
//!
//! use cribble_slatedb::CribblePolicy;
//! use slatedb::{Db, object_store::memory::InMemory};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let db = Db::builder("db", Arc::new(InMemory::new()))
//!     .with_filter_policies(vec![Arc::new(CribblePolicy::new("ribbon:bits=10".parse()?))])
//!     .build()
//!     .await?;
//!
//! db.put("key", "value").await?;
//! assert!(db.get("key").await?.is_some());
//! db.close().await?;
//! # Ok(())
//! # }
//! ```
//!
//! Give the same policies to every `DbReader`, and to compactors and compaction workers that run
//! on their own. For a database that already has tables, see [`ReadOnlyBloomPolicy`].

#![forbid(unsafe_code)]

mod builtin;
mod filter;
mod policy;
mod scan;
mod scope;
mod stored;

pub use builtin::ReadOnlyBloomPolicy;
pub use cribble::{ScanSpec, Spec, set_huge_pages};
pub use policy::CribblePolicy;
pub use scan::ScanPolicy;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/slatedb.md")]
struct Manual;

//! HBase's compound Bloom filters, and the HFiles of versions 2 and 3 that hold them.
//!
//! ```
//! use cribble::Filter;
//! use cribble_interop::hbase::Table;
//!
//! let file = std::fs::File::open("tests/fixtures/hbase/row-delete-family/table.hfile")?;
//! let table = Table::read(file)?;
//! assert!(table.contains(b"user01359"));
//! assert!(!table.contains_delete_family(b"user01359"));
//! # Ok::<(), cribble_interop::Error>(())
//! ```

mod chunk;
mod compound;
mod hfile;
pub(crate) mod store;
mod table;

pub use chunk::{Chunk, HashType};
pub use table::Table;

pub(crate) use hfile::is_hfile;

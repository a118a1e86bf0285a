//! Parquet's split-block Bloom filters, and the files that hold them.
//!
//! A key is the bytes that the column's physical type hashes: a number in little-endian order, or
//! a byte array without its length. Parquet has no checksum over filters or metadata, so only
//! damage to their structure can be noticed.
//!
//! ```
//! use cribble::Filter;
//! use cribble_interop::parquet::Table;
//!
//! let file = std::fs::File::open("tests/fixtures/parquet/arrow-row-groups/table.parquet")?;
//! let column = Table::read(file)?.column("k")?;
//! assert!(column.contains(b"user00784"));
//!
//! let to_scan = column.row_groups().map(|filter| filter.is_none_or(|f| f.contains(b"user00784")));
//! assert_eq!(to_scan.collect::<Vec<_>>(), [false, true, false, false]);
//! # Ok::<(), cribble_interop::Error>(())
//! ```

mod column;
mod metadata;
mod schema;
mod search;
mod split_block;
mod table;
mod thrift;
mod types;
mod value;

pub use column::Column;
pub use split_block::{SplitBlock, hash};
pub use table::Table;
pub use value::spellings;

pub(crate) use search::Lookup;

//! Small filters under a top-level index, so that a cold probe reads the index and one partition.
//!
//! ```text
//! | partition 0 | partition 1 | ... | entries | text ends | text | footer | trailer |
//!                                   '------------------ the index ------------------'
//! ```
//!
//! Partitions are bare payloads. Only a filter routed by key range has text: the name of its key
//! order, and then the lower bound of each partition after the first.

pub(crate) mod by_hash;
mod index;
pub(crate) mod layout;
mod order;
mod range_builder;
mod range_filter;

pub use index::{Fetched, Lookup, PartitionIndex};
pub use order::{Bytewise, KeyOrder};
pub use range_builder::RangeBuilder;
pub use range_filter::RangeFilter;

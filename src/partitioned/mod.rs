//! Small filters under a top-level index, so that a cold probe reads the index and one partition.
//!
//! ```text
//! | partition 0 | partition 1 | ... | entries | text ends | text | footer | trailer |
//!                                   '------------------ the index ------------------'
//! ```
//!
//! Partitions are bare payloads. The text of a filter routed by key range is the name of its key
//! order, the lower bound of each partition after the first, and what `bounds.rs` describes. Either
//! way, it ends in the description of the keys, if there is one.

mod bounds;
pub(crate) mod by_hash;
mod diagnose;
mod index;
pub(crate) mod layout;
mod order;
mod parts;
mod range_builder;
mod range_filter;
mod reads;

// Rustdoc lists methods in the order of their files, so this follows the constructors.
mod fetched;

pub use index::{Lookup, PartitionIndex};
pub use order::{Bytewise, KeyOrder};
pub use parts::Fetched;
pub(crate) use parts::{Part, Parts};
pub use range_builder::RangeBuilder;
pub use range_filter::RangeFilter;
pub use reads::ReadLimits;

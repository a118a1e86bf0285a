//! The filter that grows and takes removals. `families::dynamic` has its layout.
//!
//! A fingerprint cannot be lengthened once its key is gone, so growing spends its bits: a filter with
//! room for four billion keys would be large while it had few. Hence the generations, each with longer
//! fingerprints than the last, and a share of the rate. A key goes to the first that has room.
//!
//! Each universe divides the next, so keys that share a long fingerprint share the short ones too. A
//! removal takes the longest that matches. If that was another key's, then the shorter one which this
//! key leaves behind stands for the other, and no member is lost.
//!
//! A generation grows by writing one shard anew, a third larger or split in two. A shard has some tens
//! of thousands of keys at any size of the filter, which bounds the work of an insert.

mod contents;
mod filter;
mod generation;
mod plan;
mod saving;
mod shard;

// Rustdoc lists methods in the order of their files, so this follows the constructors.
mod batches;

pub use filter::DynamicFilter;

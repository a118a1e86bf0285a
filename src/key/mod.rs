//! Keys: their hashes, and what a filter knows of them.

mod columns;
mod hash;
mod kinds;
mod many;
mod prefix;

pub use columns::{KeyColumn, KeyColumns};
pub use hash::KeyHash;
pub use kinds::Kinds;
pub(crate) use many::{CHUNK, hash_in_chunks};
pub use prefix::PrefixRule;

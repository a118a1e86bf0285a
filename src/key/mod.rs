//! Keys: their hashes, and what a filter knows of them.

mod hash;
mod many;

pub use hash::KeyHash;
pub(crate) use many::{CHUNK, hash_in_chunks};

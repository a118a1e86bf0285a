//! Membership filters for storage and query engines.

#![no_std]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

mod arch;
mod filter;
mod hash;

pub use filter::{Filter, HashFilter};
pub use hash::KeyHash;

/// The prefetch pipeline, for implementing [`Filter`] over a format of your own.
pub mod batch {
    pub use crate::arch::{pipeline, prefetch};
}

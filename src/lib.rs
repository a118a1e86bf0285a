//! Membership filters for storage and query engines.

#![no_std]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

// In layers: each module imports only from those above it.
mod error;
mod hash;

mod arch;

mod buffer;
mod filter;
mod format;
mod rate;

mod hashes;

mod blocked;
mod classic;
mod counting;
mod ribbon;

mod spec;

mod payload;

mod mutable;
mod partitioned;

mod any;
mod builder;
mod estimate;

pub mod lsm;

pub use any::AnyFilter;
pub use arch::Backend;
pub use blocked::BlockedBloom;
pub use buffer::Buffer;
pub use builder::Builder;
pub use error::Error;
pub use filter::{Filter, HashFilter};
pub use format::{Family, Routing};
pub use hash::KeyHash;
#[cfg(all(target_has_atomic = "32", target_has_atomic = "ptr"))]
pub use mutable::AtomicBloom;
pub use mutable::{CountingBloom, MutableBloom};
pub use partitioned::{
    Bytewise, Fetched, KeyOrder, Lookup, PartitionIndex, RangeBuilder, RangeFilter,
};
pub use ribbon::Ribbon;
pub use spec::Spec;

/// The prefetch pipeline, for implementing [`Filter`] over a format of your own.
pub mod batch {
    pub use crate::arch::{pipeline, prefetch};
}

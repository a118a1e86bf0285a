//! Membership filters for storage and query engines: ask "can this key be in that file?" and skip
//! the read when the answer is no. A key that was added is never answered no.
//!
//! ```
//! use cribble::{AnyFilter, HashFilter, KeyHash, Spec};
//!
//! let spec: Spec = "blocked-xor:fpr=1%".parse()?;
//! let hashes: Vec<_> = (0..10_000).map(KeyHash::of_u64).collect();
//! let stored = spec.build(&hashes)?.as_bytes().to_vec();
//!
//! let filter = AnyFilter::open(&stored)?;
//! let mut maybe = vec![false; hashes.len()];
//! filter.contains_hashes(&hashes, &mut maybe);
//! assert!(maybe.iter().all(|&maybe| maybe));
//! # Ok::<(), cribble::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | choose a family and a size | [`Spec`]; the planner in [`lsm`] |
//! | build | [`Spec::build`], [`Builder`], [`RangeBuilder`] |
//! | open stored bytes | [`AnyFilter`]; [`BlockedXor`], [`BlockedBloom`] or [`Ribbon`] if you know which; [`RangeFilter`] |
//! | probe | [`Filter`] by key, [`HashFilter`] by hash |
//! | skip a file on a range scan | [`ScanSpec`], [`ScanFilter`] |
//! | load only part of a filter | [`PartitionIndex`] |
//! | insert while probing | [`MutableBloom`], [`AtomicBloom`], [`CountingBloom`] |
//! | grow without a capacity, and remove keys | [`DynamicFilter`] |
//!
//! # Features
//!
//! - `std` (default) chooses the [`Backend`] at run time and asks for huge pages. Without it the
//!   crate needs only `alloc`.
//! - `rayon` builds large filters on the current rayon pool, to the same bytes.

#![no_std]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

// In layers: each module imports only from those above it.
mod error;

mod arch;

mod key;

mod probe;

mod store;

mod build;

mod families;

mod spec;

mod dynamic;
mod mutable;
mod partitioned;

mod any;
mod builder;

mod locator;
mod scan;

pub mod lsm;

/// Runs the Rust in the manual.
#[cfg(doctest)]
mod manual {
    macro_rules! pages {
        ($($name:ident: $path:literal,)+) => {$(
            #[doc = include_str!($path)]
            struct $name;
        )+};
    }
    pages! {
        Readme: "../README.md",
        Choosing: "../docs/choosing.md",
        Embedding: "../docs/embedding.md",
        Limits: "../docs/limits.md",
        Mutable: "../docs/mutable.md",
        Partitions: "../docs/partitions.md",
        ReadPath: "../docs/read-path.md",
        Scan: "../docs/scan.md",
    }
}

pub use any::AnyFilter;
pub use arch::{Backend, set_huge_pages};
pub use builder::Builder;
pub use dynamic::DynamicFilter;
pub use error::Error;
pub use families::{BlockedBloom, BlockedXor, Ribbon};
pub use key::{KeyColumn, KeyColumns, KeyHash, Kinds, PrefixRule};
pub use locator::{Locator, LocatorBuilder, LocatorIndex, LocatorMerger};
#[cfg(all(target_has_atomic = "32", target_has_atomic = "ptr"))]
pub use mutable::AtomicBloom;
pub use mutable::{CountingBloom, MutableBloom};
pub use partitioned::{
    Bytewise, Fetched, KeyOrder, Lookup, PartitionIndex, RangeBuilder, RangeFilter, ReadLimits,
};
pub use probe::{Filter, HashFilter};
pub use scan::{ScanBuilder, ScanFilter, ScanSpec, Stem};
pub use spec::Spec;
pub use store::{Buffer, Family, Routing};

/// The prefetch pipeline, for implementing [`Filter`] over a format of your own.
pub mod batch {
    pub use crate::arch::{pipeline, prefetch};
}

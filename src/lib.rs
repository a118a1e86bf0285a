//! Membership filters for storage and query engines: ask "can this key be in that file?" and skip
//! the read when the answer is no. A key that was added is never answered no.
//!
//! Five names do for most uses. A [`Spec`] says which filter, and a [`Builder`] takes the keys. An
//! [`AnyFilter`] is a view of the stored bytes, and the trait [`Filter`] has its probes. A [`KeyHash`]
//! lets one hash of a key serve many filters.
//!
//! ```
//! use cribble::{AnyFilter, Filter, Spec};
//!
//! let mut builder = "fpr=1%".parse::<Spec>()?.builder();
//! builder.add(b"apple");
//! builder.add(b"pear");
//! let stored = builder.finish()?.as_bytes().to_vec();
//!
//! let filter = AnyFilter::open(&stored)?;
//! let mut maybe = [false; 2];
//! filter.contains_batch(&[b"pear", b"quince"], &mut maybe);
//! assert_eq!(maybe, [true, false]);
//! # Ok::<(), cribble::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | build and probe from hashes | [`Spec::build`], [`HashFilter`] |
//! | ask many files for one key | [`lsm::probe_all`]; or one [`Locator`] for them all |
//! | skip a file on a prefix scan, or a range scan | [`PrefixRule`]; [`ScanSpec`], [`ScanFilter`] |
//! | grow without a capacity, and remove keys | [`DynamicFilter`] |
//! | insert while probing, up to a capacity | [`MutableBloom`], [`AtomicBloom`], [`CountingBloom`] |
//! | load only part of a filter | [`PartitionIndex`]; [`RangeBuilder`] and [`RangeFilter`] for sorted keys |
//! | share memory among levels, and count the reads saved | [`lsm`] |
//! | record which kinds of value the keys were | [`KeyColumn`], [`Kinds`] |
//! | open only one family | [`BlockedXor`], [`BlockedBloom`], [`Ribbon`] |
//! | choose memory and instructions | [`Buffer`], [`set_huge_pages`], [`Backend`] |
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
        Locator: "../docs/locator.md",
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

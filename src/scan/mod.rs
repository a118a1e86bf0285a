//! Filters for ranges of keys.
//!
//! [`key`] cuts a key into a stem and a step, and a range into a run of steps. [`set`] hashes steps
//! to places so that a short run stays together, and stores the places. Scans that are too long for
//! that ask a point filter of the stems, and single keys that a step does not tell apart ask one of
//! the whole keys. `docs/scan.md` is the manual.

// In layers: each module imports only from those above it.
mod set;
mod stem;

mod key;
mod spec;

mod shape;
mod sort;
mod steps;

mod input;
mod model;

mod view;

mod filter;

mod builder;

pub use builder::ScanBuilder;
pub use filter::ScanFilter;
pub use spec::ScanSpec;
pub use stem::Stem;

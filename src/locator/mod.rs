//! One index over many files, from a key's hash to the places that may hold it.
//!
//! ```text
//! | page 0 | page 1 | ... | an entry for each page | footer | trailer |
//!                         '--------------- the index ----------------'
//! ```
//!
//! A key's fingerprint is the top bits of its hash. The pages hold every pair of a fingerprint and a
//! place, in order. So a lookup reads one page, and locators merge without their keys.
//!
//! Reading goes from `directory` (which page) through `page` (which places) to `sequence` (the
//! code). A build and a merge both `sort` a stretch of pairs at a time, and hand it to the `writer`.

mod builder;
mod directory;
mod index;
mod page;
mod sequence;
mod sort;
mod view;
mod writer;

// Rustdoc lists methods in the order of their files, so this follows the constructors.
mod merge;

pub use builder::LocatorBuilder;
pub use index::LocatorIndex;
pub use merge::LocatorMerger;
pub use view::Locator;

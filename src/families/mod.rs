//! The families of filter, each in a folder behind the one trait [`Design`].
//!
//! [`with_design!`] is the only place that leads from a [`Family`](crate::Family) to its code. The layers above
//! never ask which family they have, but to inline the commonest probes.

// What the families build on.
mod design;
mod lines;
pub(crate) mod rate;
mod shape;
mod source;

pub(crate) mod blocked;
pub(crate) mod blocked_xor;
pub(crate) mod classic;
pub(crate) mod counting;
pub(crate) mod dynamic;
pub(crate) mod none;
pub(crate) mod ribbon;

// What builds on them all.
mod by_name;
mod payload_builder;
mod views;

pub(crate) use by_name::{facts, with_design};
pub(crate) use design::{Basis, Design, Facts, Payload, Reach, Scale};
pub(crate) use lines::{LINE, prefetch_line, shortcut};
pub(crate) use payload_builder::PayloadBuilder;
pub(crate) use shape::{Region, Shape};
pub(crate) use source::{Source, Whole, missing_line};
pub use views::{BlockedBloom, BlockedXor, Ribbon};

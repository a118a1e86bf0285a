//! The one place with SIMD and `unsafe`.
//!
//! An instruction set in `isa` supplies the vector operations that the [`kernels`] are written over.
//! [`dispatch!`] compiles a piece of code for each set, and runs the one that a [`Backend`] names.

#![allow(unsafe_code, reason = "this layer wraps it in safe functions")]

#[cfg(all(feature = "std", target_os = "linux"))]
mod huge_pages;
mod isa;
pub(crate) mod kernels;
mod memory;
mod pipeline;
mod reduce;

pub use isa::Backend;
pub(crate) use isa::{Isa, Lanes, MOST_LANES, Select, Simd, Splice, bools, dispatch, dispatch_one};
pub(crate) use kernels::assembly::{Inline, Shortcut};
#[cfg(all(target_has_atomic = "32", target_has_atomic = "ptr"))]
pub(crate) use memory::Atomics;
pub(crate) use memory::Memory;
pub use memory::set_huge_pages;
pub(crate) use pipeline::{
    LEAD, check_lengths, is_far, pipeline_with_lead, prefetch_in, prefetch_near, worth_prefetching,
};
pub use pipeline::{pipeline, prefetch};
pub(crate) use reduce::{pick, wide_mul};

/// A cache line.
pub(crate) type Line = [u8; 64];

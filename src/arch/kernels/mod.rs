//! The inner loops, over slices and plain numbers.
//!
//! Each is written once, in safe code, over the vector operations of [`Simd`](super::Simd). So every
//! back end reads and writes the same bytes by construction. The exception is `assembly`, which repeats
//! three short probes.

#![allow(clippy::needless_range_loop, reason = "kernels step through several small arrays at once")]

pub(super) mod assembly;
pub(crate) mod bloom;
pub(crate) mod bloom_scalar;
pub(crate) mod dynamic;
mod elimination;
pub(crate) mod ribbon_band;
pub(crate) mod ribbon_window;
pub(crate) mod xor_line;
pub(crate) mod xor_solver;
pub(crate) mod xxh3;

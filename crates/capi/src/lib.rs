//! The C interface to cribble. `include/cribble.h` is generated from this crate and opens with the
//! rules that all its functions share.
//!
//! A pointer to one value is an `Option` of a reference or a `Box` here, which has the same ABI.

#![allow(unsafe_code, reason = "exported symbols and C's arrays need it")]

mod answer;
mod builder;
mod draft;
mod dynamic;
mod filter;
mod hash;
mod list;
mod locator;
mod memory;
mod raw;
mod scan;
mod spec;
mod status;
mod text;
mod view;

pub use builder::*;
pub use dynamic::*;
pub use filter::*;
pub use hash::*;
pub use locator::*;
pub use memory::*;
pub use scan::*;
pub use spec::*;
pub use status::{Status, cribble_last_error};

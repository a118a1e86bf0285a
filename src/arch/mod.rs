//! The one place with SIMD and `unsafe`.

#![allow(unsafe_code, reason = "this layer wraps it in safe functions")]

mod pipeline;

pub use pipeline::{pipeline, prefetch};

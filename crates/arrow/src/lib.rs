//! Columns in, masks out: builds [cribble]'s membership filters from Arrow arrays, and probes
//! arrays to a [`BooleanArray`].
//!
//! ```
//! use arrow_array::{BooleanArray, Int32Array, Int64Array};
//!
//! let customers = Int64Array::from(vec![7, 11, 13]);
//! let filter = cribble_arrow::build("blocked:fpr=0.01%".parse()?, &customers)?;
//!
//! let orders = Int32Array::from(vec![Some(11), None, Some(12)]);
//! let mask = cribble_arrow::contains(&filter, &orders)?;
//! assert_eq!(mask, BooleanArray::from(vec![Some(true), None, Some(false)]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Keys`] takes keys of several columns, many batches, and mutable and scan filters. The [`key`]
//! module hashes single values.

#![forbid(unsafe_code)]

// In layers: each module imports only from those above it.
mod error;
pub mod key;

mod extension;
mod nulls;

mod cells;
mod column;

mod leaf;

mod keys;

mod asking;
mod ordered;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/arrow.md")]
struct Manual;

use arrow_array::{Array, BooleanArray};
use cribble::{AnyFilter, HashFilter, Spec};

pub use cribble_keys::Described;
pub use error::Error;
pub use keys::Keys;

/// Builds a filter of the values of an array that are not null. The fields of a struct are the
/// columns of one key.
///
/// # Errors
///
/// As [`Keys::new`], [`Keys::add_to`] and [`Spec::build`].
pub fn build(spec: Spec, array: &dyn Array) -> Result<AnyFilter, Error> {
    let mut builder = spec.builder();
    Keys::new(array)?.add_to(&mut builder)?;
    Ok(builder.finish()?)
}

/// Whether each value of an array may be in a filter. A null gives null, unless one went in.
///
/// # Errors
///
/// As [`Keys::new`] and [`Keys::try_probe`].
pub fn contains(filter: &dyn HashFilter, array: &dyn Array) -> Result<BooleanArray, Error> {
    Keys::new(array)?.try_probe(filter)
}

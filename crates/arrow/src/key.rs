//! The keys of single values, which are those of equal values in an array. [`cribble_keys::hash`]
//! gives the bytes of each, and hashes times too.
//!
//! ```
//! use cribble::KeyHash;
//! use cribble_arrow::key;
//!
//! assert_eq!(key::float(-0.0), KeyHash::of_u64(0));
//! assert_eq!(key::decimal(500.into(), 2), KeyHash::of_u64(5));
//! assert_eq!(key::decimal(250.into(), 2), key::float(2.5));
//! ```

use arrow_buffer::i256;
use cribble::KeyHash;
use cribble_keys::hash;

/// The key of a float. A whole one is that integer's.
#[inline]
pub fn float(value: f64) -> KeyHash {
    hash::float(value)
}

/// The key of two columns, given the key of each.
#[inline]
pub fn pair(first: KeyHash, second: KeyHash) -> KeyHash {
    hash::pair(first, second)
}

/// The key of the number `coefficient / 10^scale`.
#[inline]
pub fn decimal(coefficient: i256, scale: i32) -> KeyHash {
    hash::wide_decimal(coefficient.to_le_bytes(), scale)
}

//! How a value becomes a key. Stored filters depend on this, so it never changes.
//!
//! Equal values are one key, whatever their type, width or layout.
//!
//! | Value | The bytes that [`KeyHash::of`] hashes |
//! |---|---|
//! | a string or a binary | its own |
//! | a UUID | its 16, in the order in which they are written |
//! | a whole number from -2^63 to 2^64 - 1 | its low 64 bits, as in [`KeyHash::of_u64`] |
//! | any other number that an `f64` holds exactly | that `f64`; every NaN is `0x7FF8 << 48` |
//! | any other decimal, `c * 10^e` with no factor 10 in `c` | `c` in 32 bytes, then `e` in 8 |
//! | a boolean | those of the number 0 or 1 |
//! | a timestamp or a date | those of its number of nanoseconds since 1970 began |
//! | a time of day or a duration | those of its number of nanoseconds |
//! | several columns | see [`pair`] |
//!
//! Numbers are little-endian, and in two's complement.
//!
//! ```
//! use cribble::KeyHash;
//! use cribble_keys::hash;
//!
//! assert_eq!(hash::float(-0.0), KeyHash::of_u64(0));
//! assert_eq!(hash::decimal(500, 2), KeyHash::of_u64(5));
//! assert_eq!(hash::decimal(250, 2), hash::float(2.5));
//! ```

use std::ops::{Div, Rem};

use cribble::KeyHash;
use ethnum::I256;

/// The key of a float. `0.0` and `-0.0` are one key, and so are all NaNs.
#[inline]
pub fn float(value: f64) -> KeyHash {
    const TWO_TO_63: f64 = (1u64 << 63) as f64;
    let signed = value as i64;
    KeyHash::of_u64(if (TWO_TO_63..2.0 * TWO_TO_63).contains(&value) {
        value as u64
    } else if signed as f64 == value {
        signed as u64
    } else if value.is_nan() {
        0x7FF8 << 48
    } else {
        value.to_bits()
    })
}

/// The key of the number `coefficient / 10^scale`.
#[inline]
pub fn decimal(coefficient: i128, scale: i32) -> KeyHash {
    // Dividing a narrow number by a constant is a multiplication.
    match i64::try_from(coefficient) {
        Ok(narrow) => scaled(narrow, -i64::from(scale)),
        Err(_) => scaled(coefficient, -i64::from(scale)),
    }
}

/// As [`decimal`], for a coefficient of 256 bits: little-endian, and in two's complement.
#[inline]
pub fn wide_decimal(coefficient: [u8; 32], scale: i32) -> KeyHash {
    let wide = I256::from_le_bytes(coefficient);
    match i128::try_from(wide) {
        Ok(narrow) => decimal(narrow, scale),
        Err(_) => scaled(wide, -i64::from(scale)),
    }
}

/// The key of `count` units of time, each of `unit` nanoseconds.
#[inline]
pub fn time(count: i64, unit: i64) -> KeyHash {
    match count.checked_mul(unit) {
        Some(narrow) => KeyHash::of_u64(narrow as u64),
        None => nanoseconds(i128::from(count) * i128::from(unit)),
    }
}

/// The key of a duration, a time since midnight, or an instant since 1970 began.
#[inline]
pub fn nanoseconds(count: i128) -> KeyHash {
    match i64::try_from(count) {
        Ok(narrow) => KeyHash::of_u64(narrow as u64),
        Err(_) => scaled(count, 0),
    }
}

/// The key of two columns, given the key of each: the hash of their 16 bytes. A third column pairs
/// with the result, and so on. A key of one column is that column's.
#[inline]
pub fn pair(first: KeyHash, second: KeyHash) -> KeyHash {
    KeyHash::of([first, second].map(|hash| hash.to_raw().to_le_bytes()).as_flattened())
}

/// The low 64 bits, if an `i64` or a `u64` holds the number.
#[inline]
pub(crate) fn word(number: i128) -> Option<u64> {
    (i128::from(i64::MIN)..=u64::MAX.into()).contains(&number).then_some(number as u64)
}

trait Integer: Copy + Eq + From<u8> + Into<I256> + Div<Output = Self> + Rem<Output = Self> {}

impl Integer for i64 {}
impl Integer for i128 {}
impl Integer for I256 {}

/// The key of `coefficient * 10^exponent`.
fn scaled<T: Integer>(mut coefficient: T, mut exponent: i64) -> KeyHash {
    if coefficient == T::from(0) {
        return KeyHash::of_u64(0);
    }
    while let Some(tenth) = divided(coefficient, 10) {
        (coefficient, exponent) = (tenth, exponent + 1);
    }
    if let Some(bits) = whole(coefficient.into(), exponent).and_then(word) {
        return KeyHash::of_u64(bits);
    }
    if let Some(exact) = binary(coefficient, exponent) {
        return float(exact);
    }
    let mut bytes = [0; 40];
    bytes[..32].copy_from_slice(&coefficient.into().to_le_bytes());
    bytes[32..].copy_from_slice(&exponent.to_le_bytes());
    KeyHash::of(&bytes)
}

#[inline(always)]
fn divided<T: Integer>(number: T, by: u8) -> Option<T> {
    (number % T::from(by) == T::from(0)).then(|| number / T::from(by))
}

/// `c * 10^e` with no factor 10 in `c`, if an `i128` holds it.
#[inline]
pub(crate) fn whole(coefficient: I256, exponent: i64) -> Option<i128> {
    let power = 10i128.checked_pow(exponent.try_into().ok()?)?;
    i128::try_from(coefficient).ok()?.checked_mul(power)
}

/// The `f64` that is exactly `c * 10^e`, which is `(c * 5^e) * 2^e`. There is one if the bracket is
/// whole and its odd part fits in 53 bits. That bounds `e` by -110 and 22, far inside the range.
fn binary<T: Integer>(coefficient: T, exponent: i64) -> Option<f64> {
    let bracket: I256 = (exponent..0).try_fold(coefficient, |c, _| divided(c, 5))?.into();
    let twos = bracket.trailing_zeros();
    let fives = 5i128.checked_pow(exponent.max(0).try_into().ok()?)?;
    let odd = i128::try_from(bracket >> twos).ok()?.checked_mul(fives)?;
    (odd.unsigned_abs() < 1 << 53).then(|| {
        let power_of_two = f64::from_bits(((1023 + exponent + i64::from(twos)) as u64) << 52);
        odd as f64 * power_of_two
    })
}

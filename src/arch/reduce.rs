//! From a hash to one of many places, with no division and no check of bounds.

/// The 128-bit product of two numbers, high half first.
///
/// With a hash as `a`, the high half is an even choice among `b` places, made by the hash's top
/// bits, and the low half says how far into that place the hash fell (Lemire's range reduction).
#[inline(always)]
pub(crate) fn wide_mul(a: u64, b: u64) -> (u64, u64) {
    let product = u128::from(a) * u128::from(b);
    ((product >> 64) as u64, product as u64)
}

/// The item that a hash's top bits choose, if there are any.
#[inline(always)]
pub(crate) fn pick<T>(items: &[T], hash: u64) -> Option<&T> {
    let index = wide_mul(hash, items.len() as u64).0 as usize;
    // SAFETY: the hash is below 2^64, so the product's high half is below a length that is not zero.
    (!items.is_empty()).then(|| unsafe { items.get_unchecked(index) })
}

//! The classic Bloom filter (Bloom, 1970): `k` bits a key, anywhere in one bit array.
//!
//! At equal size it lets a little less through than the blocked one, and a probe costs up to `k`
//! cache misses for one. A key's `i`th bit is chosen by the top bits of `hash * STEP^i`. Double
//! hashing would save a multiplication, but repeats positions in small filters.

use crate::arch::{pipeline, prefetch};
use crate::error::{Error, Result};
use crate::hash::{KeyHash, wide_mul};
use crate::rate::with_collisions;

/// 2^64 over the golden ratio.
const STEP: u64 = 0x9E37_79B9_7F4A_7C15;

/// A payload is whole words of this many bytes.
pub(crate) const WORD: usize = 8;

/// Half the bits are set, so seven strangers in eight are refused within three.
const PREFETCHED: u8 = 3;

#[inline(always)]
fn positions(hash: u64, k: u8, payload_len: usize) -> impl Iterator<Item = (usize, u8)> {
    let hashes = core::iter::successors(Some(hash), |hash| Some(hash.wrapping_mul(STEP)));
    hashes.take(k.into()).map(move |hash| {
        let (byte, within) = wide_mul(hash, payload_len as u64);
        (byte as usize, 1 << (within >> 61))
    })
}

/// Checks a stored payload's length and `k`.
#[inline]
pub(crate) fn check(payload_len: usize, k: u8) -> Result<()> {
    if payload_len == 0 || !payload_len.is_multiple_of(WORD) || k == 0 {
        return Err(Error::Damaged("its Bloom parameters do not fit its size"));
    }
    Ok(())
}

pub(crate) fn contains(payload: &[u8], k: u8, hash: u64) -> bool {
    positions(hash, k, payload.len()).all(|(at, bit)| payload.get(at).is_none_or(|b| b & bit != 0))
}

pub(crate) fn prefetch_first(payload: &[u8], k: u8, hash: u64) {
    positions(hash, k.min(PREFETCHED), payload.len()).for_each(|(at, _)| prefetch(payload, at));
}

#[track_caller]
pub(crate) fn contains_all(payload: &[u8], k: u8, hashes: &[KeyHash], out: &mut [bool]) {
    let locate = |hash: &KeyHash| {
        prefetch_first(payload, k, hash.to_raw());
        hash.to_raw()
    };
    pipeline(hashes, out, locate, |hash| contains(payload, k, hash));
}

pub(crate) fn insert_batch(payload: &mut [u8], k: u8, hashes: &[u64]) {
    for &hash in hashes {
        positions(hash, k, payload.len()).for_each(|(at, bit)| payload[at] |= bit);
    }
}

/// The textbook rate, `(1 - e^(-kn/m))^k`, with half a key more and one bit less. That makes it an
/// upper bound for small filters too (Goel and Gupta, 2010).
pub(crate) fn rate(keys: u64, payload_len: u64, k: u8) -> f64 {
    if keys == 0 {
        return 0.0;
    }
    let bits = (8.0 * payload_len as f64 - 1.0).max(1.0) / (keys as f64 + 0.5);
    with_collisions(textbook(bits, k), keys)
}

fn textbook(bits: f64, k: u8) -> f64 {
    libm::pow(-libm::expm1(-f64::from(k) / bits), k.into())
}

/// The `k` with the lowest rate for a large filter of `bits` bits a key, and that rate.
pub(crate) fn best(bits: f64) -> (u8, f64) {
    let below = ((bits * core::f64::consts::LN_2) as u8).max(1);
    let k = if textbook(bits, below) <= textbook(bits, below + 1) { below } else { below + 1 };
    (k, textbook(bits, k))
}

/// The payload that `keys` keys need for `target`: [`rate`] solved for the length.
pub(crate) fn payload_for(keys: u64, k: u8, target: f64) -> u64 {
    let k = f64::from(k);
    let bits = -k / libm::log1p(-libm::pow(target, 1.0 / k));
    ((bits * (keys as f64 + 0.5) + 2.0) as u64).div_ceil(8 * WORD as u64) * WORD as u64
}

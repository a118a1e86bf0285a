//! Bits and words of byte slices, and what a Bloom filter's bits tell about it.

use cribble::KeyHash;

/// Bit `index`, counting from the low bit of the first byte.
#[inline]
pub(crate) fn bit(bytes: &[u8], index: u64) -> bool {
    bytes[(index / 8) as usize] >> (index % 8) & 1 == 1
}

/// The `N` bytes at `offset`, which the caller knows to be there.
#[inline]
pub(crate) fn array<const N: usize>(bytes: &[u8], offset: usize) -> [u8; N] {
    bytes[offset..offset + N].try_into().expect("the range is N long")
}

#[inline]
pub(crate) fn le32(bytes: &[u8], offset: usize) -> u32 {
    u32::from_le_bytes(array(bytes, offset))
}

#[inline]
pub(crate) fn le64(bytes: &[u8], offset: usize) -> u64 {
    u64::from_le_bytes(array(bytes, offset))
}

/// The bytes of a hash's tail, each sign-extended and moved to its little-endian place. Java's
/// bytes are signed, as were the C++ chars that fixed RocksDB's first hash.
#[inline]
pub(crate) fn signed_tail(tail: &[u8]) -> impl Iterator<Item = u64> {
    tail.iter().enumerate().map(|(i, &byte)| (byte as i8 as u64) << (8 * i))
}

/// The share of bits that are set. `bytes` is not empty.
pub(crate) fn fill(bytes: &[u8]) -> f64 {
    let (words, rest) = bytes.as_chunks::<8>();
    let ones = words.iter().map(|&word| u64::from_ne_bytes(word).count_ones());
    let ones = ones.chain(rest.iter().map(|byte| byte.count_ones())).map(u64::from);
    ones.sum::<u64>() as f64 / (8.0 * bytes.len() as f64)
}

/// How many distinct keys set this many bits, at `probes` bits each. After n keys a bit of m is
/// still clear with chance exp(-kn/m), whether or not a key's bits share a block. A filter with no
/// clear bit is counted as having half of one.
pub(crate) fn estimate_keys(bytes: &[u8], probes: u32) -> u64 {
    let bits = 8.0 * bytes.len() as f64;
    let clear = (1.0 - fill(bytes)).max(0.5 / bits);
    (-clear.ln() * bits / f64::from(probes)).round() as u64
}

/// A Bloom filter is at its best with half of its bits set. Three quarters take twice those keys.
pub(crate) const OVERFULL: f64 = 0.75;

pub(crate) fn is_overfull(bytes: &[u8]) -> bool {
    fill(bytes) > OVERFULL
}

/// The share of some fixed, random-looking hashes that pass. Probes a fixed step apart are not
/// independent within a few thousand bits, and pass more often than the share of set bits implies.
pub(crate) fn sampled_rate(samples: usize, passes: impl Fn(u64, u64) -> bool) -> f64 {
    let hash = |i: usize| KeyHash::of_u64(i as u64).to_raw();
    (0..samples).filter(|i| passes(hash(2 * i), hash(2 * i + 1))).count() as f64 / samples as f64
}

/// The rate of a classic Bloom filter that probes by double hashing.
pub(crate) fn classic_rate(bytes: &[u8], probes: u32, passes: impl Fn(u64, u64) -> bool) -> f64 {
    let independent = fill(bytes).powi(probes as i32);
    if bytes.len() > 1024 { independent } else { sampled_rate(1 << 16, passes).max(independent) }
}

/// The mean of some rates, or 0 of none.
pub(crate) fn mean(rates: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = rates.len().max(1);
    rates.fold(0.0, |sum, rate| sum + rate) / count as f64
}

/// The rate of a filter in parts, from each one's rate and keys. A lookup asks the part that its
/// key falls in, and absent keys fall much as the stored ones do. So a last part of a few keys,
/// whose rate may be next to nothing, counts for as little.
pub(crate) fn mean_by_keys(parts: impl Iterator<Item = (f64, u64)>) -> f64 {
    let (passing, all) = parts.fold((0.0, 0.0), |(passing, all), (rate, keys)| {
        let weight = keys.max(1) as f64;
        (passing + rate * weight, all + weight)
    });
    passing / f64::max(all, 1.0)
}

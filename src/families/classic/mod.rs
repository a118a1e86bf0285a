//! The classic Bloom filter (Bloom, 1970): `k` bits a key, anywhere in one bit array.
//!
//! At equal size it lets a little less through than the blocked one, and a probe costs up to `k`
//! cache misses for one. A key's `i`th bit is chosen by the top bits of `hash * STEP^i`. Double
//! hashing would save a multiplication, but repeats positions in small filters.

use super::{Basis, Design, Facts, Payload, Reach, Scale, Shape, Source};
use crate::arch::{Backend, pipeline, prefetch_in, wide_mul};
use crate::build::Hashes;
use crate::error::{Error, Result};
use crate::families::rate::{Goal, LOWEST_FPR, with_collisions};

/// 2^64 over the golden ratio.
const STEP: u64 = 0x9E37_79B9_7F4A_7C15;

/// A payload is whole words of this many bytes.
const WORD: usize = 8;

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

pub(crate) struct Classic;

impl Design for Classic {
    type Solver = ();

    const FACTS: Facts = Facts {
        reach: Some(Reach { least_bits: 1.0, most_bits: 64.0, lowest_fpr: LOWEST_FPR }),
        unit: WORD as u64,
        ..Facts::PLAIN
    };

    fn best(bits: f64) -> (u8, f64) {
        let below = ((bits * core::f64::consts::LN_2) as u8).max(1);
        let k = if textbook(bits, below) <= textbook(bits, below + 1) { below } else { below + 1 };
        (k, textbook(bits, k))
    }

    fn len(scale: Scale, keys: u64, goal: Goal) -> u64 {
        match goal {
            Goal::Bytes(bytes) => (bytes / WORD as u64).max(1) * WORD as u64,
            Goal::Rate(rate) => payload_for(keys, scale.k, rate),
        }
    }

    fn forecast(scale: Scale, keys: u64, _: u64, len: u64, _: Goal) -> f64 {
        rate(keys, len, scale.k)
    }

    fn write((): &(), _: Backend, k: u8, hashes: Hashes, _: Shape, payload: &mut [u8]) {
        for &hash in hashes.all() {
            positions(hash, k, payload.len()).for_each(|(at, bit)| payload[at] |= bit);
        }
    }

    fn check(body: &[u8], k: u8) -> Result<()> {
        if body.is_empty() || !body.len().is_multiple_of(WORD) || k == 0 {
            return Err(Error::Damaged("its Bloom parameters do not fit its size"));
        }
        Ok(())
    }

    fn contains<'a>(source: impl Source<'a>, _: Backend, k: u8, hash: u64) -> bool {
        let payload = source.bytes();
        let is_set = |(at, bit): (usize, u8)| payload.get(at).is_none_or(|byte| byte & bit != 0);
        positions(hash, k, payload.len()).all(is_set)
    }

    fn contains_all<'a, S: Source<'a>>(
        source: S,
        backend: Backend,
        k: u8,
        hashes: &[u64],
        out: &mut [bool],
    ) {
        let locate = |&hash: &u64| {
            Self::prefetch(source, k, hash);
            hash
        };
        pipeline(hashes, out, locate, |hash| Self::contains(source, backend, k, hash));
    }

    fn prefetch<'a>(source: impl Source<'a>, k: u8, hash: u64) {
        let payload = source.bytes();
        positions(hash, k.min(PREFETCHED), payload.len())
            .for_each(|(at, _)| prefetch_in(payload, at));
    }

    fn rate(Payload { bytes, k, keys, .. }: Payload, basis: Basis) -> f64 {
        match basis {
            Basis::Expected => rate(keys, bytes.len() as u64, k),
            Basis::Stored => {
                let set: u64 = bytes.iter().map(|byte| u64::from(byte.count_ones())).sum();
                with_collisions(libm::pow(set as f64 / (8.0 * bytes.len() as f64), k.into()), keys)
            }
        }
    }
}

/// The textbook rate, `(1 - e^(-kn/m))^k`, with half a key more and one bit less. That makes it an
/// upper bound for small filters too (Goel and Gupta, 2010).
fn rate(keys: u64, payload_len: u64, k: u8) -> f64 {
    if keys == 0 {
        return 0.0;
    }
    let bits = (8.0 * payload_len as f64 - 1.0).max(1.0) / (keys as f64 + 0.5);
    with_collisions(textbook(bits, k), keys)
}

fn textbook(bits: f64, k: u8) -> f64 {
    libm::pow(-libm::expm1(-f64::from(k) / bits), k.into())
}

/// The payload that `keys` keys need for `target`: [`rate`] solved for the length.
fn payload_for(keys: u64, k: u8, target: f64) -> u64 {
    let k = f64::from(k);
    let bits = -k / libm::log1p(-libm::pow(target, 1.0 / k));
    ((bits * (keys as f64 + 0.5) + 2.0) as u64).div_ceil(8 * WORD as u64) * WORD as u64
}

//! Keeps repeated keys from swelling a filter.
//!
//! Dropping every repeat would take a sort, which costs more than most builds. So a build first
//! estimates its distinct keys from a sample, and sorts only if they seem to be under three quarters
//! of all. The sample is chosen by hash, so a key is in it with all its repeats or not at all, and its
//! distinct hashes are an even share of the whole set's.

use alloc::vec::Vec;

use crate::arch::{Backend, dispatch};
use crate::error::Result;
use crate::store::reserve;

/// The sample's hashes are counted by the bits that they set among these. It has under 1,024, so
/// few share one.
const BITS: usize = 1 << 14;

/// Hashes that are passed over together if none is in the sample, and otherwise take a bit each.
const STRIDE: usize = u32::BITS as usize;

/// What a survey of the hashes showed.
pub(crate) struct Survey {
    /// How many equal the one before.
    pub adjacent: usize,
    /// Whether a quarter or more of the others may be repeats. It is all but certain to be true if
    /// half are: for the smallest sample, that is four standard deviations away.
    pub many_more: bool,
}

pub(crate) fn survey(all: &[u64], backend: Backend) -> Survey {
    let wanted = (all.len() / 256).clamp(128, 512);
    let shift_for = |keys: usize| (keys / wanted).max(1).ilog2();
    let mut shift = shift_for(all.len());
    let mut sample = Sample::take(all, shift, backend);
    let keys = all.len() - sample.adjacent;
    // Adjacent repeats may leave too small a sample to judge by. A second pass is cheaper than a sort.
    if shift > 0 && keys >> shift < wanted / 2 {
        shift = shift_for(keys);
        sample = Sample::take(all, shift, backend);
    }
    let Sample { adjacent, size, distinct } = sample;
    let expected = keys >> shift;
    // Weak hashes may give too large a one.
    let unsure = size > 2 * expected;
    Survey { adjacent, many_more: unsure || 4 * distinct < 3 * expected || 8 * distinct < 7 * size }
}

/// Counts from one pass over the hashes.
struct Sample {
    /// How many equal the one before. Those are left out of the sample.
    adjacent: usize,
    size: usize,
    distinct: usize,
}

impl Sample {
    /// Samples one key in `2^shift`.
    fn take(all: &[u64], shift: u32, backend: Backend) -> Self {
        let sampled = move |hash: u64| (hash ^ hash >> 32) & ((1 << shift) - 1) == 0;
        let (mut seen, mut adjacent, mut size, mut distinct) = ([0u64; BITS / 64], 0, 0, 0);
        let mut count = |hash: u64| {
            let bit = (hash.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - BITS.ilog2())) as usize;
            distinct += (!seen[bit / 64] >> (bit % 64) & 1) as usize;
            seen[bit / 64] |= 1 << (bit % 64);
            size += 1;
        };
        let (strides, rest) = all.get(1..).unwrap_or_default().as_chunks::<STRIDE>();
        // The first hash has none before it, and the last few fill no stride.
        for i in (0..all.len().min(1)).chain(all.len() - rest.len()..all.len()) {
            if i > 0 && all[i] == all[i - 1] {
                adjacent += 1;
            } else if sampled(all[i]) {
                count(all[i]);
            }
        }
        adjacent += dispatch!(backend, |_simd| {
            let mut adjacent = 0;
            for (hashes, before) in strides.iter().zip(all.as_chunks::<STRIDE>().0) {
                let repeats = |i: usize| hashes[i] == before[i];
                if !(0..STRIDE).fold(false, |any, i| any | repeats(i) | sampled(hashes[i])) {
                    continue;
                }
                let repeats = bits(repeats);
                adjacent += repeats.count_ones() as usize;
                let mut hits = bits(|i| sampled(hashes[i])) & !repeats;
                while hits != 0 {
                    count(hashes[hits.trailing_zeros() as usize]);
                    hits &= hits - 1;
                }
            }
            adjacent
        });
        Self { adjacent, size, distinct }
    }
}

/// A bit for each place in a stride.
#[inline(always)]
fn bits(test: impl Fn(usize) -> bool) -> u32 {
    (0..STRIDE).fold(0, |bits, i| bits | u32::from(test(i)) << i)
}

/// Each hash once. It takes memory in proportion to the distinct hashes, however many repeat.
pub(crate) fn without_any(mut all: &[u64]) -> Result<Vec<u64>> {
    let mut distinct = Vec::new();
    while !all.is_empty() {
        // Taking in as many again as are kept sorts each hash twice at most, on average.
        let room = (2 * distinct.len()).max(1 << 12) - distinct.len();
        let (next, later) = all.split_at(all.len().min(room));
        reserve(&mut distinct, next.len())?;
        distinct.extend_from_slice(next);
        distinct.sort_unstable();
        distinct.dedup();
        all = later;
    }
    Ok(distinct)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::key::KeyHash;

    /// Each key `run` times in a row, and all of that `rounds` times.
    fn rows(keys: usize, run: usize, rounds: usize) -> Vec<u64> {
        let key = |row: usize| (row / run % keys) as u64;
        (0..keys * run * rounds).map(|row| KeyHash::of_u64(key(row)).to_raw()).collect()
    }

    #[test]
    fn runs_are_counted_and_only_repeats_far_apart_call_for_a_sort() {
        for keys in [0, 1, 2, 31, 32, 33, 34, 300, 4000, 25_000] {
            for (run, rounds) in [(1, 1), (2, 1), (4, 1), (33, 1), (1, 2), (4, 2), (33, 3)] {
                let all = rows(keys, run, rounds);
                let adjacent = all.windows(2).filter(|pair| pair[0] == pair[1]).count();
                for backend in Backend::available() {
                    let found = survey(&all, backend);
                    assert_eq!(
                        (found.adjacent, found.many_more),
                        (adjacent, keys > 1 && rounds > 1),
                        "{keys} keys in runs of {run}, {rounds} times, on {backend:?}"
                    );
                }
            }
        }
    }
}

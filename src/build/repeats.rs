//! Keeps repeated keys from swelling a filter.
//!
//! Dropping every repeat would take a sort, which costs more than most builds. So a build first
//! estimates its distinct keys from a sample, and sorts only if they seem to be under three quarters
//! of all. The sample is chosen by hash, so a key is in it with all its repeats or not at all, and its
//! distinct hashes are an even share of the whole set's.

use alloc::vec::Vec;

use super::{for_each, threads};
use crate::arch::{Backend, dispatch};
use crate::error::Result;
use crate::store::{reserve, resize};

/// The sample's hashes are counted by the bits that they set among these. It has under 1,024, so
/// few share one.
const BITS: usize = 1 << 14;

/// Hashes that are passed over together if none is in the sample, and otherwise take a bit each.
const STRIDE: usize = u32::BITS as usize;

/// The hashes that a thread takes at a time.
const PIECE: usize = 1 << 20;

/// What a survey of the hashes showed.
pub(crate) struct Survey {
    /// How many equal the one before.
    pub adjacent: usize,
    /// Whether a quarter or more of the others may be repeats. It is all but certain to be true if
    /// half are: for the smallest sample, that is four standard deviations away.
    pub many_more: bool,
}

/// Threads share a large survey if the build `uses_threads` anyway.
pub(crate) fn survey(all: &[u64], uses_threads: bool, backend: Backend) -> Result<Survey> {
    let threads = if uses_threads { threads(all.len() / PIECE) } else { 1 };
    let wanted = (all.len() / 256).clamp(128, 512);
    let shift_for = |keys: usize| (keys / wanted).max(1).ilog2();
    let mut sample = Sample::new(shift_for(all.len()));
    sample.take(all, threads, backend)?;
    let keys = all.len() - sample.adjacent;
    // Adjacent repeats may leave too small a sample to judge by. A second pass is cheaper than a sort.
    if sample.shift > 0 && keys >> sample.shift < wanted / 2 {
        sample = Sample::new(shift_for(keys));
        sample.take(all, threads, backend)?;
    }
    let Sample { shift, adjacent, size, distinct, .. } = sample;
    let expected = keys >> shift;
    // Weak hashes may give too large a one.
    let unsure = size > 2 * expected;
    let many_more = unsure || 4 * distinct < 3 * expected || 8 * distinct < 7 * size;
    Ok(Survey { adjacent, many_more })
}

/// Counts from one pass over the hashes.
struct Sample {
    /// It takes one key in `2^shift`.
    shift: u32,
    /// How many equal the one before. Those are left out of the sample.
    adjacent: usize,
    size: usize,
    /// How many bits are set in `seen`.
    distinct: usize,
    seen: [u64; BITS / 64],
}

impl Sample {
    fn new(shift: u32) -> Self {
        Self { shift, adjacent: 0, size: 0, distinct: 0, seen: [0; _] }
    }

    fn take(&mut self, all: &[u64], threads: usize, backend: Backend) -> Result<()> {
        if let Some(&first) = all.first().filter(|&&hash| is_sampled(hash, self.shift)) {
            self.count(first);
        }
        if threads <= 1 {
            self.take_after_first(all, backend);
            return Ok(());
        }
        let mut parts = Vec::new();
        resize(&mut parts, threads, || Self::new(self.shift))?;
        for_each((0..all.len()).step_by(PIECE), &mut parts, |part, _, start| {
            // A piece ends with the first hash of the next.
            part.take_after_first(&all[start..all.len().min(start + PIECE + 1)], backend);
            Ok(())
        })?;
        for part in &parts {
            self.adjacent += part.adjacent;
            self.size += part.size;
            for (seen, more) in self.seen.iter_mut().zip(&part.seen) {
                self.distinct += (more & !*seen).count_ones() as usize;
                *seen |= more;
            }
        }
        Ok(())
    }

    fn take_after_first(&mut self, all: &[u64], backend: Backend) {
        let (strides, rest) = all.get(1..).unwrap_or_default().as_chunks::<STRIDE>();
        let shift = self.shift;
        for i in all.len() - rest.len()..all.len() {
            if all[i] == all[i - 1] {
                self.adjacent += 1;
            } else if is_sampled(all[i], shift) {
                self.count(all[i]);
            }
        }
        dispatch!(backend, |_simd| {
            for (hashes, before) in strides.iter().zip(all.as_chunks::<STRIDE>().0) {
                let repeats = |i: usize| hashes[i] == before[i];
                let sampled = |i: usize| is_sampled(hashes[i], shift);
                if !(0..STRIDE).fold(false, |any, i| any | repeats(i) | sampled(i)) {
                    continue;
                }
                let repeats = bits(repeats);
                self.adjacent += repeats.count_ones() as usize;
                let mut hits = bits(sampled) & !repeats;
                while hits != 0 {
                    self.count(hashes[hits.trailing_zeros() as usize]);
                    hits &= hits - 1;
                }
            }
        });
    }

    #[inline(always)]
    fn count(&mut self, hash: u64) {
        let bit = (hash.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - BITS.ilog2())) as usize;
        self.distinct += (!self.seen[bit / 64] >> (bit % 64) & 1) as usize;
        self.seen[bit / 64] |= 1 << (bit % 64);
        self.size += 1;
    }
}

#[inline(always)]
fn is_sampled(hash: u64, shift: u32) -> bool {
    (hash ^ hash >> 32) & ((1 << shift) - 1) == 0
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
    fn pieces_add_up_to_the_sample_of_the_whole() {
        // Runs of three cross both ends of the middle piece.
        for (run, rounds) in [(1, 1), (3, 1), (1, 2)] {
            let all = rows((2 * PIECE + 100) / run / rounds, run, rounds);
            let [whole, pieces] = [1, 3].map(|threads| {
                let mut sample = Sample::new(10);
                sample.take(&all, threads, Backend::best()).unwrap();
                (sample.adjacent, sample.size, sample.distinct, sample.seen)
            });
            assert_eq!(whole, pieces);
        }
    }

    #[test]
    fn runs_are_counted_and_only_repeats_far_apart_call_for_a_sort() {
        for keys in [0, 1, 2, 31, 32, 33, 34, 300, 4000, 25_000] {
            for (run, rounds) in [(1, 1), (2, 1), (4, 1), (33, 1), (1, 2), (4, 2), (33, 3)] {
                let all = rows(keys, run, rounds);
                let adjacent = all.windows(2).filter(|pair| pair[0] == pair[1]).count();
                for backend in Backend::available() {
                    let found = survey(&all, false, backend).unwrap();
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

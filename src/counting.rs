//! The counting Bloom layout (Fan, Cao, Almeida and Broder, 2000): the blocked layout with a 4-bit
//! counter for each bit.
//!
//! A line becomes a block of 256 bytes. Bit `b` of the line's word `w` becomes counter `32w + b`,
//! and counter `c` is the low half of byte `c / 2` if `c` is even, and else the high half. A trailer
//! is shorter than a block, so every function here takes bytes with or without one.

use crate::arch::bloom::{Line, with_k};
use crate::arch::positions::{WORDS, positions, sector_of};
use crate::arch::{pipeline, prefetch};
use crate::blocked::{self, LINE};
use crate::error::{Error, Result};
use crate::hash::{KeyHash, wide_mul};

pub(crate) const BLOCK: usize = 4 * LINE;
pub(crate) type Block = [u8; BLOCK];

/// A counter that gets here has lost count, so it never moves again.
const STUCK: u8 = 15;

/// Checks a stored payload's length and `k`.
#[inline]
pub(crate) fn check(payload_len: usize, k: u8) -> Result<()> {
    if !payload_len.is_multiple_of(BLOCK) {
        return Err(Error::Damaged("it is not a whole number of blocks of counters"));
    }
    blocked::check(payload_len / 4, k)
}

#[inline(always)]
pub(crate) fn blocks(bytes: &[u8]) -> &[Block] {
    bytes.as_chunks().0
}

#[inline(always)]
fn block_number(bytes: &[u8], hash: u64) -> usize {
    wide_mul(hash, (bytes.len() / BLOCK) as u64).0 as usize
}

/// The byte and the shift of each of a key's counters. No two share a byte.
#[inline(always)]
fn counters<const K: usize>(hash: u64) -> impl Iterator<Item = (usize, u32)> {
    positions::<K>(hash).map(|(word, bit)| (16 * word + bit as usize / 2, 4 * (bit % 2)))
}

#[inline(always)]
pub(crate) fn prefetch_block(bytes: &[u8], hash: u64) {
    let start = block_number(bytes, hash) * BLOCK;
    (0..BLOCK / LINE).for_each(|line| prefetch(bytes, start + line * LINE));
}

/// A block that is not there says maybe.
#[inline(always)]
fn test<const K: usize>(bytes: &[u8], hash: u64) -> bool {
    // No early exit: each counter of a stranger is a coin toss, which no branch predictor wins.
    blocks(bytes).get(block_number(bytes, hash)).is_none_or(|block| {
        counters::<K>(hash).fold(true, |all, (at, shift)| all & (block[at] >> shift & 15 != 0))
    })
}

pub(crate) fn contains(bytes: &[u8], k: u8, hash: u64) -> bool {
    with_k!(k, |K| test::<K>(bytes, hash))
}

#[track_caller]
pub(crate) fn contains_all(bytes: &[u8], k: u8, hashes: &[KeyHash], out: &mut [bool]) {
    let locate = |hash: &KeyHash| {
        prefetch_block(bytes, hash.to_raw());
        hash.to_raw()
    };
    with_k!(k, |K| pipeline(hashes, out, locate, |hash| test::<K>(bytes, hash)));
}

/// Moves each of a key's counters by `step`, unless it is stuck.
#[inline(always)]
fn adjust<const K: usize>(bytes: &mut [u8], hash: u64, step: i8) {
    let number = block_number(bytes, hash);
    let block: &mut Block = &mut bytes.as_chunks_mut().0[number];
    for (at, shift) in counters::<K>(hash) {
        let moves = i8::from(block[at] >> shift & 15 != STUCK);
        block[at] = block[at].wrapping_add_signed((moves * step) << shift);
    }
}

/// Adds a key to at least one block.
#[inline]
pub(crate) fn insert(bytes: &mut [u8], k: u8, hash: u64) {
    with_k!(k, |K| adjust::<K>(bytes, hash, 1));
}

/// Takes a key out of at least one block, unless a zero counter shows that it is not there.
#[inline]
pub(crate) fn remove(bytes: &mut [u8], k: u8, hash: u64) -> bool {
    with_k!(k, |K| test::<K>(bytes, hash).then(|| adjust::<K>(bytes, hash, -1)).is_some())
}

pub(crate) fn any_stuck(bytes: &[u8]) -> bool {
    let stuck = |pair: &u8| (pair & 15 == STUCK) | (pair >> 4 == STUCK);
    blocks(bytes).iter().any(|block| block.iter().fold(false, |any, pair| any | stuck(pair)))
}

/// The blocked filter's line: a bit for each counter that is not zero.
pub(crate) fn to_line(block: &Block) -> Line {
    let eights = block.as_chunks().0;
    core::array::from_fn(|byte| {
        // OR each counter into its lowest bit, then close the gaps between those, doubling.
        let x = u32::from_le_bytes(eights[byte]);
        let x = x | x >> 1;
        let x = (x | x >> 2) & 0x1111_1111;
        let x = (x | x >> 3) & 0x0303_0303;
        let x = (x | x >> 6) & 0x000F_000F;
        (x | x >> 12) as u8
    })
}

/// The rate, read off the counters: a key count says nothing of those that removed keys left stuck.
///
/// A stranger tries one counter in each sector of one block, so it passes with the product of the
/// sectors' shares of counters in use. As in the blocked model, it may also share a key's pattern.
pub(crate) fn rate(bytes: &[u8], k: u8, keys: u64) -> f64 {
    let passes = |block: &Block| -> f64 {
        let mut used = [0; WORDS];
        for (word, bits) in to_line(block).as_chunks().0.iter().enumerate() {
            used[sector_of(word, k)] += u32::from_le_bytes(*bits).count_ones();
        }
        used[..k.into()].iter().map(|&used| f64::from(used * u32::from(k)) / 512.0).product()
    };
    let passed: f64 = blocks(bytes).iter().map(passes).sum();
    // With no blocks this is not a number, for which `min` gives 1.
    ((passed + keys as f64 / 4_294_967_296.0) / blocks(bytes).len() as f64).min(1.0)
}

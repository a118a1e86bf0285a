//! The counting Bloom layout (Fan, Cao, Almeida and Broder, 2000): the blocked layout with a 4-bit
//! counter for each bit.
//!
//! A line becomes a block of 256 bytes. Bit `b` of the line's word `w` becomes counter `32w + b`,
//! and counter `c` is the low half of byte `c / 2` if `c` is even, and else the high half.

use super::blocked::{Blocked, model};
use super::{Basis, Design, Facts, LINE, Payload, Source};
use crate::arch::kernels::bloom::with_k;
use crate::arch::kernels::bloom_scalar::positions;
use crate::arch::{Backend, Line, pipeline, prefetch_in, wide_mul};
use crate::error::{Error, Result};

pub(crate) const BLOCK: usize = 4 * LINE;
pub(crate) type Block = [u8; BLOCK];

/// A counter that gets here has lost count, so it never moves again.
const STUCK: u8 = 15;

pub(crate) struct Counting;

impl Design for Counting {
    type Solver = ();

    const FACTS: Facts = Facts::PLAIN;

    fn check(body: &[u8], k: u8) -> Result<()> {
        if !body.len().is_multiple_of(BLOCK) {
            return Err(Error::Damaged("it is not a whole number of blocks of counters"));
        }
        Blocked::check(body, k)
    }

    fn contains<'a>(source: impl Source<'a>, _: Backend, k: u8, hash: u64) -> bool {
        with_k!(k, |K| test::<K>(source.bytes(), hash))
    }

    fn contains_all<'a, S: Source<'a>>(
        source: S,
        _: Backend,
        k: u8,
        hashes: &[u64],
        out: &mut [bool],
    ) {
        let locate = |&hash: &u64| {
            Self::prefetch(source, k, hash);
            hash
        };
        with_k!(k, |K| pipeline(hashes, out, locate, |hash| test::<K>(source.bytes(), hash)));
    }

    #[inline(always)]
    fn prefetch<'a>(source: impl Source<'a>, _: u8, hash: u64) {
        let start = block_number(source.bytes(), hash) * BLOCK;
        (0..BLOCK / LINE).for_each(|line| prefetch_in(source.bytes(), start + line * LINE));
    }

    /// It is read off the counters: a key count says nothing of those that removed keys left stuck.
    fn rate(Payload { bytes, k, keys, .. }: Payload, _: Basis) -> f64 {
        let blocks = blocks(bytes);
        let passed: f64 = blocks.iter().map(|block| model::rate_of_line(&to_line(block), k)).sum();
        // With no blocks this is not a number, for which `min` gives 1.
        (passed / blocks.len() as f64 + model::shared_patterns(keys, blocks.len() as u64)).min(1.0)
    }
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

/// A block that is not there says maybe.
#[inline(always)]
fn test<const K: usize>(bytes: &[u8], hash: u64) -> bool {
    // No early exit: each counter of a stranger is a coin toss, which no branch predictor wins.
    blocks(bytes).get(block_number(bytes, hash)).is_none_or(|block| {
        counters::<K>(hash).fold(true, |all, (at, shift)| all & (block[at] >> shift & 15 != 0))
    })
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

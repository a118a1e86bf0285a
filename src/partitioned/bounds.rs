//! The text of an index routed by key range.
//!
//! ```text
//! | order's name | bound 1 | bound 2 | ... | prefix lengths | skip | head 1 | head 2 | ... |
//! ```
//!
//! A text of version 1 may end after the bounds. Only the bytewise order has a skip and heads.

use alloc::vec::Vec;

use crate::error::Result;
use crate::families::rate::least;
use crate::store::{le_u32, le_u64, reserve};

pub(super) const HEAD_LEN: usize = 16;
pub(super) const SKIP_LEN: usize = 4;

/// Stored ends may be wrong, and a probe must not panic.
#[derive(Clone, Copy, Default)]
pub(super) struct Bounds<'a> {
    /// Where each string ends in `text`. There is one for each partition.
    pub ends: &'a [[u8; 4]],
    pub text: &'a [u8],
}

impl<'a> Bounds<'a> {
    /// String 0 is the order's name, and any other is that partition's lower bound.
    #[inline]
    pub(super) fn string(self, number: usize) -> &'a [u8] {
        let start = number.checked_sub(1).map_or(0, |before| self.end(before));
        self.text.get(start..self.end(number)).unwrap_or_default()
    }

    #[inline]
    fn end(self, number: usize) -> usize {
        le_u32(self.ends.as_flattened(), 4 * number) as usize
    }

    /// The last partition whose lower bound passes. The first has none, and always does.
    #[inline]
    pub(super) fn last_where(self, passes: impl Fn(&[u8]) -> bool) -> usize {
        let fails = |number: u64| !passes(self.string(number as usize));
        least(1, self.ends.len() as u64, fails) as usize - 1
    }

    fn after_strings(self) -> &'a [u8] {
        self.text.get(self.end(self.ends.len().saturating_sub(1))..).unwrap_or_default()
    }

    pub(super) fn prefix_lens(self) -> Option<PrefixLens> {
        let stored = self.after_strings().get(..PrefixLens::LEN)?;
        Some(PrefixLens { shortest: le_u32(stored, 0), longest: le_u32(stored, 4) })
    }

    /// For a text in bytewise order, which `tail_len` more bytes follow.
    pub(super) fn heads(self, tail_len: usize) -> Option<Heads> {
        let stored = self.after_strings().get(PrefixLens::LEN..)?;
        let (skip, heads) = stored.split_first_chunk::<SKIP_LEN>()?;
        let (skip, count) = (u32::from_le_bytes(*skip) as usize, self.ends.len().checked_sub(1)?);
        let from_end = |at: usize| Some(self.text.len().checked_sub(at)? + tail_len);
        let shared = from_end(self.end(0)).filter(|_| skip <= self.string(1).len())?;
        (count <= heads.len() / HEAD_LEN).then_some(Heads {
            shared,
            skip,
            first: heads.len() + tail_len,
            count,
        })
    }

    /// The skip and the heads, to store. The skip is no longer than the heads need it to be, since
    /// most keys then need none.
    pub(super) fn make_heads(self) -> Result<Vec<u8>> {
        let bounds = (1..self.ends.len()).map(|number| self.string(number));
        let (first, last) = (bounds.clone().next(), bounds.clone().next_back());
        let pairs = first.unwrap_or_default().iter().zip(last.unwrap_or_default());
        let shared = pairs.take_while(|(a, b)| a == b).count();
        let longest = bounds.clone().map(<[u8]>::len).max().unwrap_or(0);
        let skip = shared.min(longest.saturating_sub(HEAD_LEN));
        let mut stored = Vec::new();
        reserve(&mut stored, SKIP_LEN + HEAD_LEN * bounds.len())?;
        stored.extend((skip as u32).to_le_bytes());
        stored.extend(bounds.flat_map(|bound| head(&bound[skip..]).to_le_bytes()));
        Ok(stored)
    }
}

/// Where the [`head`]s of the bounds lie, counted back from the filter's end. Each is taken after
/// the first `skip` bytes, which all the bounds share.
///
/// Strings whose heads differ are in the order of their heads. So a round of the search compares
/// three numbers at once and adds up the results, where each bound needs a call and a branch that no
/// predictor wins. Compilers turn a choice between two halves back into that branch.
#[derive(Clone, Copy)]
pub(super) struct Heads {
    shared: usize,
    skip: usize,
    first: usize,
    count: usize,
}

impl Heads {
    /// The partition of a key, or `None` if only the bounds can tell.
    #[inline(always)]
    pub(super) fn route(self, index: &[u8], mut key: &[u8]) -> Option<usize> {
        let from = |back: usize| index.get(index.len().wrapping_sub(back)..);
        if self.skip > 0 {
            key = key.strip_prefix(from(self.shared)?.get(..self.skip)?)?;
        }
        let heads: &[[u8; HEAD_LEN]] = from(self.first)?.as_chunks().0.get(..self.count)?;
        let key = head(key);
        let passes = |head: &[u8; HEAD_LEN]| usize::from(u128::from_le_bytes(*head) <= key);
        // The partition is among `count` from `first`. Head `n` starts partition `n + 1`.
        let (mut first, mut count) = (0, heads.len() + 1);
        while count > 6 {
            let quarter = count / 4;
            let at = |quarters: usize| heads.get(first + quarters * quarter - 1).map(passes);
            first += quarter * (at(1)? + at(2)? + at(3)?);
            count -= 3 * quarter;
        }
        first += heads.get(first..first + count - 1)?.iter().map(passes).sum::<usize>();
        (heads.get(first.wrapping_sub(1)) != Some(&key.to_le_bytes())).then_some(first)
    }
}

/// The first 16 bytes, padded with zeros, as a big-endian number.
#[inline(always)]
fn head(key: &[u8]) -> u128 {
    let word = |at| u128::from(le_u64(key, at).swap_bytes());
    match key.len() {
        16.. => word(0) << 64 | word(8),
        // The two loads overlap, and agree where they do.
        len @ 8.. => word(0) << 64 | word(len - 8) << (8 * (16 - len)),
        _ => (0..).zip(key).fold(0, |head, (at, &byte)| head | u128::from(byte) << (120 - 8 * at)),
    }
}

/// The least and the greatest `prefix_len` that keys were added with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct PrefixLens {
    shortest: u32,
    longest: u32,
}

impl PrefixLens {
    pub(super) const LEN: usize = 8;
    pub(super) const NONE: Self = Self { shortest: u32::MAX, longest: 0 };

    pub(super) fn include(&mut self, len: usize) {
        let len = u32::try_from(len).unwrap_or(u32::MAX);
        *self = Self { shortest: self.shortest.min(len), longest: self.longest.max(len) };
    }

    pub(super) fn to_bytes(self) -> [u8; Self::LEN] {
        (u64::from(self.longest) << 32 | u64::from(self.shortest)).to_le_bytes()
    }

    /// Whether keys were added with this length and no other. Where lengths vary, the rule that chose
    /// them is not known, so a prefix may lie within a key whose own was cut elsewhere.
    pub(super) fn is_only(self, len: usize) -> bool {
        self.shortest == self.longest && self.longest as usize == len
    }

    /// What to store, given the longest key that was added with no prefix. If that could have had
    /// one, the others' prefixes rule nothing out.
    pub(super) fn given_bare(self, longest_bare: usize) -> Self {
        if longest_bare >= self.shortest.max(1) as usize { Self::NONE } else { self }
    }
}

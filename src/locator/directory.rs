//! The bytes of the index, and the way from a hash to its pages.

use alloc::vec::Vec;
use core::ops::Range;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::page::{ENTRY_LEN, Entry, List, OFFSET_BITS};
use crate::arch::wide_mul;
use crate::error::{Error, Result};
use crate::families::rate::LOWEST_FPR;
use crate::key::KeyHash;
use crate::partitioned::Parts;
use crate::spec::invalid;
use crate::store::{Family, TRAILER_LEN, Trailer, le_u32, le_u64, reserve};

/// The shortest fingerprint.
pub(super) const LEAST_BITS: u32 = 8;

const FIELDS_LEN: usize = 24;
pub(super) const TAIL_LEN: usize = FIELDS_LEN + 8 + TRAILER_LEN;

/// The length of the shortest fingerprints at which so many `keys` pass at most `fpr`.
pub(super) fn fingerprint_bits(fpr: f64, keys: u64) -> Result<u32> {
    if !(LOWEST_FPR..=0.5).contains(&fpr) {
        return invalid(format_args!(
            "a locator takes a false-positive rate from {LOWEST_FPR:.3e} to 0.5, not {fpr:?}"
        ));
    }
    match (LEAST_BITS..=u64::BITS).find(|&bits| keys.max(1) <= capacity(fpr, bits)) {
        Some(bits) => Ok(bits),
        None => invalid(format_args!(
            "a rate of {fpr:.3e} is out of reach for {keys} keys with 64-bit hashes"
        )),
    }
}

pub(super) fn capacity(fpr: f64, bits: u32) -> u64 {
    libm::ldexp(fpr, bits as i32) as u64
}

/// ```text
/// 0            8       16      20                 24               32
/// | page bytes | pairs | pages | fingerprint bits | index checksum | trailer
/// ```
#[derive(Clone, Copy, Default)]
pub(super) struct Footer {
    pub page_bytes: u64,
    pub pairs: u64,
    pub pages: u32,
    pub fingerprint_bits: u32,
    pub checksum: u64,
    /// The distinct fingerprints. This and the tag are stored in the trailer.
    pub keys: u64,
    pub hash_tag: u8,
}

impl Footer {
    /// Reads the footer from bytes that end where the locator does.
    #[inline]
    pub(super) fn read(bytes: &[u8]) -> Result<Self> {
        let trailer = Trailer::read(bytes)?;
        if trailer.family != Family::Locator || trailer.routing.is_some() {
            return Err(trailer.wrong_kind("a locator"));
        }
        let footer = Self::of(bytes);
        if trailer.fields() != footer.trailer().fields() {
            return Err(Error::Newer("kind of locator"));
        }
        if bytes.len() < TAIL_LEN {
            return Err(Error::NotFetched("the tail is too short"));
        }
        if !(LEAST_BITS..=u64::BITS).contains(&footer.fingerprint_bits)
            || footer.page_bytes >> OFFSET_BITS != 0
        {
            return Err(Error::Damaged("its index has no valid footer"));
        }
        Ok(footer)
    }

    /// As [`read`](Self::read), unchecked.
    #[inline]
    pub(super) fn of(bytes: &[u8]) -> Self {
        let tail = bytes.last_chunk().unwrap_or(&[0; TAIL_LEN]);
        let Trailer { keys, hash_tag, .. } = Trailer::of(bytes);
        Self {
            page_bytes: le_u64(tail, 0),
            pairs: le_u64(tail, 8),
            pages: le_u32(tail, 16),
            fingerprint_bits: le_u32(tail, 20),
            checksum: le_u64(tail, FIELDS_LEN),
            keys,
            hash_tag,
        }
    }

    /// Appends the footer and the trailer to the entries. `hash` has taken in the pages.
    pub(super) fn seal(&self, index: &mut Vec<u8>, hash: impl FnOnce(&[u8]) -> u64) -> Result<()> {
        reserve(index, TAIL_LEN)?;
        index.extend([self.page_bytes, self.pairs].into_iter().flat_map(u64::to_le_bytes));
        index.extend([self.pages, self.fingerprint_bits].into_iter().flat_map(u32::to_le_bytes));
        index.extend(self.checksum_of(index).to_le_bytes());
        index.extend([0; TRAILER_LEN]);
        self.trailer().seal_with(index, hash);
        Ok(())
    }

    /// Whether `bytes` end in the whole index that this footer was written with.
    pub(super) fn matches(&self, bytes: &[u8]) -> bool {
        let covered = |index: &[u8]| self.checksum_of(&index[..index.len() - 8 - TRAILER_LEN]);
        self.index(bytes).map(covered) == Some(self.checksum)
    }

    fn checksum_of(&self, covered: &[u8]) -> u64 {
        xxh3_64_with_seed(covered, xxh3_64(&self.trailer().fields()))
    }

    pub(super) fn trailer(&self) -> Trailer {
        Trailer { keys: self.keys, hash_tag: self.hash_tag, ..Trailer::new(Family::Locator) }
    }

    #[inline]
    fn index_len(&self) -> u64 {
        u64::from(self.pages) * ENTRY_LEN as u64 + TAIL_LEN as u64
    }

    /// Where the index lies.
    pub(super) fn range(&self) -> Range<u64> {
        self.page_bytes..self.page_bytes + self.index_len()
    }

    pub(super) fn check_len(&self, len: u64) -> Result<()> {
        if self.range().end != len {
            return Err(Error::Damaged("its length is not what its index says"));
        }
        Ok(())
    }

    /// The index, if `bytes` reach back that far.
    #[inline(always)]
    pub(super) fn index<'a>(&self, bytes: &'a [u8]) -> Option<&'a [u8]> {
        Some(&bytes[(bytes.len() as u64).checked_sub(self.index_len())? as usize..])
    }

    /// An absent key gets a place exactly if its fingerprint is one of those stored.
    pub(super) fn rate(&self) -> f64 {
        libm::ldexp(self.keys as f64, -(self.fingerprint_bits as i32)).min(1.0)
    }

    #[inline(always)]
    pub(super) fn directory<'a>(&self, bytes: &'a [u8]) -> Directory<'a> {
        let index = self.index(bytes).unwrap_or_default();
        let entries = index[..index.len().saturating_sub(TAIL_LEN)].as_chunks::<ENTRY_LEN>().0;
        let parts = Parts { entries: bytemuck::cast_slice(entries), checksum: self.checksum };
        Directory { parts, shift: u64::BITS - self.fingerprint_bits }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Directory<'a> {
    pub parts: Parts<'a, Entry>,
    /// The low bits of a hash that are not in its fingerprint.
    shift: u32,
}

impl Directory<'_> {
    #[inline(always)]
    pub(super) fn fingerprint(&self, hash: KeyHash) -> u64 {
        hash.to_raw() >> self.shift
    }

    /// The pages that may hold a fingerprint. There are several only if all of them start with it.
    #[inline(always)]
    pub(super) fn pages(&self, fingerprint: u64) -> Range<usize> {
        let entries = self.parts.entries;
        let page = self.guess(fingerprint);
        let is_before = |entry: &Entry| entry.first() < fingerprint;
        let is_after = |entry: &Entry| entry.first() > fingerprint;
        if entries.get(page).is_some_and(is_before) && entries.get(page + 1).is_none_or(is_after) {
            return page..page + 1;
        }
        self.search(fingerprint, page)
    }

    /// Pages cover about equal stretches. So the fingerprint's share of them leads to a page that is
    /// near, and its distance from that page's first nearly always to its own.
    #[inline(always)]
    fn guess(&self, fingerprint: u64) -> usize {
        let (entries, hash) = (self.parts.entries, fingerprint << self.shift);
        let near = wide_mul(hash, entries.len() as u64).0 as usize;
        let first = entries.get(near).map_or(0, Entry::first) << self.shift;
        let distance = i128::from(hash.wrapping_sub(first) as i64);
        near.saturating_add_signed(((distance * entries.len() as i128) >> 64) as isize)
    }

    #[inline(never)]
    fn search(&self, fingerprint: u64, guess: usize) -> Range<usize> {
        let entries = self.parts.entries;
        let reaches = |entry: &Entry| entry.first() <= fingerprint;
        let (mut start, mut end) = (guess.saturating_sub(3), guess.saturating_add(5));
        if !entries.get(start).is_some_and(reaches) || entries.get(end).is_some_and(reaches) {
            (start, end) = (0, entries.len());
        }
        let end = start + entries[start..end.min(entries.len())].partition_point(reaches);
        match &entries[..end] {
            [] => 0..0,
            [earlier @ .., last] if last.first() == fingerprint => {
                earlier.partition_point(|entry| entry.first() < fingerprint)..end
            }
            _ => end - 1..end,
        }
    }
}

/// A key's places in each of its `pages`, which `list_in` finds.
#[inline(always)]
pub(super) fn places<'a>(
    mut pages: Range<usize>,
    list_in: impl Fn(usize) -> List<'a>,
) -> impl Iterator<Item = u32> {
    let mut list = pages.next().map(&list_in).unwrap_or_default();
    core::iter::from_fn(
        #[inline(always)]
        move || loop {
            match list.next() {
                None => list = list_in(pages.next()?),
                place => return place,
            }
        },
    )
}

//! The bytes of the index, and the way from an entry to its partition.

use core::ops::Range;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::parts::Part;
use crate::arch::{Backend, Line, check_lengths, pick, prefetch, wide_mul};
use crate::error::{Error, Result};
use crate::families::{
    Basis, Design, LINE, Payload, Region, Shape, Source, facts, missing_line, with_design,
};
use crate::key::KeyHash;
use crate::spec::partitions::{INDEX_ENTRY_LEN, TAIL_LEN, check_size};
use crate::store::{Description, Routing, TRAILER_LEN, Trailer, le_u32, le_u64};

/// What chooses a hash's partition. Multiplying makes the choice depend on all its bits, so those
/// that the partition goes on to use are as evenly spread there as in the whole set.
#[inline(always)]
fn routed(hash: u64) -> u64 {
    hash.wrapping_mul(0xC4CE_B9FE_1A85_EC53)
}

#[inline(always)]
pub(super) fn route(hash: u64, partitions: u32) -> usize {
    wide_mul(routed(hash), partitions.into()).0 as usize
}

/// ```text
/// 0        6              16       20     24         32
/// | offset | ribbon shape | length | keys | checksum |
/// ```
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub(super) struct Entry([u8; INDEX_ENTRY_LEN]);

impl Entry {
    /// The entry of a partition at offset zero.
    pub(super) fn new(payload: &[u8], shape: Shape, keys: usize) -> Result<Self> {
        let Ok(len) = u32::try_from(payload.len()) else {
            return Err(Error::TooLarge("a partition holds less than 4 GiB"));
        };
        let mut entry = [0; INDEX_ENTRY_LEN];
        entry[6..16].copy_from_slice(&shape.to_bytes());
        entry[16..20].copy_from_slice(&len.to_le_bytes());
        entry[20..24].copy_from_slice(&(keys as u32).to_le_bytes());
        entry[24..].copy_from_slice(&xxh3_64(payload).to_le_bytes());
        Ok(Self(entry))
    }

    pub(super) fn at(mut self, offset: u64) -> Self {
        self.0[..6].copy_from_slice(&offset.to_le_bytes()[..6]);
        self
    }

    pub(super) fn keys(&self) -> u64 {
        le_u32(&self.0, 20).into()
    }

    #[inline(always)]
    fn len(&self) -> u64 {
        le_u32(&self.0, 16).into()
    }

    #[inline(always)]
    fn shape(&self) -> Shape {
        Shape::from_bytes(bytemuck::from_bytes(&self.0[6..16]))
    }
}

impl Part for Entry {
    #[inline(always)]
    fn range(&self) -> Range<u64> {
        let offset = le_u64(&self.0, 0) << 16 >> 16;
        offset..offset + self.len()
    }

    fn matches(&self, payload: &[u8]) -> bool {
        le_u64(&self.0, 24) == xxh3_64(payload)
    }
}

/// A partition whose bytes are at hand: `bytes` are the filter's from offset `base`.
#[derive(Clone, Copy)]
pub(crate) struct Partition<'a> {
    entry: &'a Entry,
    bytes: &'a [u8],
    base: u64,
}

impl<'a> Partition<'a> {
    /// Cuts the partition out of `bytes`, so that a ribbon's 32-bit offsets reach it wherever it is.
    #[inline]
    pub(super) fn new(entry: &'a Entry, bytes: &'a [u8], base: u64) -> Self {
        let Range { start, end } = entry.range();
        let within = start.wrapping_sub(base) as usize..end.wrapping_sub(base) as usize;
        Self { entry, bytes: bytes.get(within).unwrap_or_default(), base: start }
    }

    #[inline(always)]
    pub(crate) fn contains(self, trailer: &Trailer, backend: Backend, hash: u64) -> bool {
        with_design!(trailer.family, |D| D::contains(self, backend, trailer.k, hash))
    }

    #[inline]
    pub(crate) fn prefetch(self, trailer: &Trailer, hash: u64) {
        with_design!(trailer.family, |D| D::prefetch(self, trailer.k, hash));
    }

    /// Which of the lines in `bytes` is a hash's. Only a damaged entry points past the end.
    #[inline(always)]
    fn line_number(self, hash: u64) -> usize {
        // The shape is zeros, so the offset needs no mask. Choosing a byte and rounding down chooses
        // the same line as choosing a line.
        let start = le_u64(&self.entry.0, 0).wrapping_sub(self.base);
        start.wrapping_add(wide_mul(hash, self.entry.len()).0) as usize / LINE
    }
}

impl<'a> Source<'a> for Partition<'a> {
    const WHOLE: bool = false;

    #[inline(always)]
    fn bytes(self) -> &'a [u8] {
        self.bytes
    }

    #[inline(always)]
    fn line(self, hash: u64) -> &'a Line {
        let lines: &[Line] = self.bytes.as_chunks().0;
        let Some(last) = lines.len().checked_sub(1) else { return missing_line() };
        // Clamping spares every key of a batch a branch.
        &lines[self.line_number(hash).min(last)]
    }

    #[inline(always)]
    fn region(self, _: u64) -> Region {
        let start = self.entry.range().start.wrapping_sub(self.base);
        Region::new(start, self.entry.len(), self.entry.shape())
    }
}

/// ```text
/// 0                  8            12            16               24
/// | partition bytes  | partitions | text length | index checksum |
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Footer {
    pub payload_len: u64,
    pub partitions: u32,
    pub text_len: u32,
}

impl Footer {
    /// Reads the footer from bytes that end where the filter does.
    #[inline]
    pub(crate) fn read(bytes: &[u8], trailer: &Trailer) -> Result<Self> {
        if trailer.routing.is_none() {
            return Err(trailer.wrong_kind("a partitioned filter"));
        }
        if !facts(trailer.family).partitions {
            return Err(Error::Newer("family of partitions"));
        }
        with_design!(trailer.family, |D| D::check_k(trailer.k))?;
        let footer = Self::of(bytes);
        if footer.partitions == 0 || footer.payload_len >> 48 != 0 {
            return Err(Error::Damaged("its index has no valid footer"));
        }
        Ok(footer)
    }

    /// As [`read`](Self::read), unchecked.
    #[inline(always)]
    pub(crate) fn of(bytes: &[u8]) -> Self {
        let tail = bytes.last_chunk().unwrap_or(&[0; TAIL_LEN]);
        Self {
            payload_len: le_u64(tail, 0),
            partitions: le_u32(tail, 8),
            text_len: le_u32(tail, 12),
        }
    }

    #[inline]
    pub(super) fn index_len(self, trailer: &Trailer) -> u64 {
        let text_end = if trailer.routing == Some(Routing::Range) { 4 } else { 0 };
        let entries = u64::from(self.partitions) * (INDEX_ENTRY_LEN as u64 + text_end);
        entries + u64::from(self.text_len) + TAIL_LEN as u64
    }

    /// Checks that the footer is that of a filter of `len` bytes.
    #[inline]
    pub(crate) fn check_len(self, trailer: &Trailer, len: u64) -> Result<()> {
        if self.payload_len + self.index_len(trailer) != len {
            return Err(Error::Damaged("its length is not what its index says"));
        }
        if trailer.routing == Some(Routing::Hash) {
            check_size(trailer.family, len)
        } else {
            Ok(())
        }
    }

    /// Fills in the description and the footer of an index that has room for them and the trailer.
    pub(super) fn write(self, index: &mut [u8], description: &Description, trailer: &Trailer) {
        let at = index.len() - TAIL_LEN;
        description.write(&mut index[..at]);
        index[at..][..8].copy_from_slice(&self.payload_len.to_le_bytes());
        index[at + 8..][..4].copy_from_slice(&self.partitions.to_le_bytes());
        index[at + 12..][..4].copy_from_slice(&self.text_len.to_le_bytes());
        let checksum = index_checksum(index, trailer);
        index[at + 16..][..8].copy_from_slice(&checksum.to_le_bytes());
    }

    /// The entries, given bytes that start with them.
    #[inline(always)]
    pub(super) fn entries(self, index: &[u8]) -> &[Entry] {
        let entries: &[Entry] = bytemuck::cast_slice(index.as_chunks::<INDEX_ENTRY_LEN>().0);
        &entries[..entries.len().min(self.partitions as usize)]
    }
}

/// The checksum of an index, which covers the trailer's fields too.
pub(super) fn index_checksum(index: &[u8], trailer: &Trailer) -> u64 {
    let covered = &index[..index.len().saturating_sub(TRAILER_LEN + 8)];
    xxh3_64_with_seed(covered, xxh3_64(&trailer.fields()))
}

pub(super) fn stored_index_checksum(index: &[u8]) -> u64 {
    le_u64(index, index.len().saturating_sub(TRAILER_LEN + 8))
}

/// Stands in for an index that is no longer there.
const MISSING: &[Entry] = &[Entry([0; INDEX_ENTRY_LEN])];

/// A whole partitioned filter in memory.
#[derive(Clone, Copy)]
pub(crate) struct Partitions<'a> {
    bytes: &'a [u8],
    entries: &'a [Entry],
}

impl<'a> Partitions<'a> {
    #[inline(always)]
    pub(crate) fn new(bytes: &'a [u8], footer: Footer) -> Self {
        let index = bytes.get(footer.payload_len as usize..).unwrap_or_default();
        let entries = footer.entries(index);
        Self { bytes, entries: if entries.is_empty() { MISSING } else { entries } }
    }

    #[inline(always)]
    pub(super) fn partition(self, number: usize) -> Partition<'a> {
        Partition::new(&self.entries[number.min(self.entries.len() - 1)], self.bytes, 0)
    }

    /// The partition of a hash, in a filter routed by hash. All share the one run of bytes, as a
    /// batch needs.
    #[inline(always)]
    fn partition_of(self, hash: u64) -> Partition<'a> {
        let entry = pick(self.entries, routed(hash)).expect("there is always an entry");
        Partition { entry, bytes: self.bytes, base: 0 }
    }

    /// As [`Source::line`], in the fewest instructions for one key. A damaged entry may give none.
    #[inline(always)]
    pub(crate) fn sound_line(self, hash: u64) -> Option<&'a Line> {
        self.bytes.as_chunks().0.get(self.partition_of(hash).line_number(hash))
    }

    /// Answers a batch in a filter routed by hash.
    #[track_caller]
    pub(crate) fn contains_all(
        self,
        trailer: &Trailer,
        backend: Backend,
        hashes: &[KeyHash],
        out: &mut [bool],
    ) {
        check_lengths(hashes, out);
        let hashes = bytemuck::cast_slice(hashes);
        with_design!(trailer.family, |D| if D::FACTS.partitions {
            D::contains_all(self, backend, trailer.k, hashes, out);
        });
    }

    /// The mean rate of the partitions. Strangers spread evenly when routed by hash, and are taken
    /// to spread as the keys do when routed by range.
    pub(crate) fn rate(self, trailer: &Trailer, basis: Basis) -> f64 {
        let by_hash = trailer.routing == Some(Routing::Hash);
        let (mut sum, mut weights, mut worst, mut offset) = (0.0, 0.0, 0.0f64, 0);
        for entry in self.entries {
            // Overlapping partitions would make this quadratic.
            let Range { start, end } = entry.range();
            if start != core::mem::replace(&mut offset, end) || end > self.bytes.len() as u64 {
                return 1.0;
            }
            let bytes = Partition::new(entry, self.bytes, 0).bytes;
            let (shape, keys) = (entry.shape(), entry.keys());
            let rivals = if by_hash { trailer.keys } else { keys };
            let payload = Payload { bytes, shape, k: trailer.k, keys, rivals };
            let rate = with_design!(trailer.family, |D| D::rate(payload, basis));
            let weight = if by_hash { 1.0 } else { entry.keys() as f64 };
            (sum, weights, worst) = (sum + weight * rate, weights + weight, worst.max(rate));
        }
        // Rounding must not lift the mean above every term.
        (sum / f64::max(weights, 1.0)).min(worst)
    }
}

/// Routed by hash.
impl<'a> Source<'a> for Partitions<'a> {
    const WHOLE: bool = false;

    #[inline(always)]
    fn bytes(self) -> &'a [u8] {
        self.bytes
    }

    #[inline(always)]
    fn line(self, hash: u64) -> &'a Line {
        self.partition_of(hash).line(hash)
    }

    #[inline(always)]
    fn region(self, hash: u64) -> Region {
        self.partition_of(hash).region(hash)
    }

    #[inline(always)]
    fn prefetch_route(self, hash: u64) {
        prefetch(&self.partition_of(hash).entry.0, 0);
    }
}

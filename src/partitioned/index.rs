//! Partial loading: the index tells the caller which bytes to fetch, and probes them.

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use core::ops::Range;

use super::layout::{
    Entry, Footer, Partition, TAIL_LEN, index_checksum, route, stored_index_checksum,
};
use super::order::{Bytewise, KeyOrder};
use crate::arch::{Backend, pipeline};
use crate::buffer::Buffer;
use crate::error::{Error, Result};
use crate::format::{Family, Routing, Trailer, le_u32};
use crate::hash::KeyHash;
use crate::rate::least;
use crate::spec::INDEX_ENTRY_LEN;

/// A question for a [`PartitionIndex`]. One that the filter cannot judge needs no bytes, and is
/// answered maybe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lookup<'a> {
    /// A key. It cannot be judged under the caller's own hash tag.
    Key(&'a [u8]),
    /// A prefix, as keys were added with it.
    Prefix(&'a [u8]),
    /// The hash of a key. It cannot be judged where routing is by key range.
    Hash(KeyHash),
}

/// The index of a partitioned filter, routed either way, for probing without loading the whole.
/// It does no I/O: it names byte ranges, and the caller fetches them in any way it likes.
///
/// ```
/// use cribble::{KeyHash, Lookup, PartitionIndex, Spec};
///
/// let hashes: Vec<_> = (0..100_000).map(KeyHash::of_u64).collect();
/// let built = "ribbon:fpr=1%,partition=4096".parse::<Spec>()?.build(&hashes)?;
/// let file = built.as_bytes();
/// let fetch = |range: std::ops::Range<u64>| &file[range.start as usize..range.end as usize];
///
/// let len = file.len() as u64;
/// let tail = fetch(len - PartitionIndex::TAIL_LEN as u64..len);
/// let index = PartitionIndex::open(fetch(PartitionIndex::locate(tail, len)?))?;
///
/// let key = Lookup::Key(&7u64.to_le_bytes());
/// let range = index.byte_range(key);
/// assert!(range.end - range.start < 5000);
/// let fetched = index.verify(range.start, fetch(range))?;
/// assert!(index.contains(&[fetched], key)?);
/// # Ok::<(), cribble::Error>(())
/// ```
#[derive(Clone)]
pub struct PartitionIndex<B = Buffer, O = Bytewise> {
    /// They end where the filter does.
    pub(super) bytes: B,
    order: O,
    pub(super) trailer: Trailer,
    pub(super) footer: Footer,
    pub(super) backend: Backend,
    /// Ties a [`Fetched`] to the filter that it came from.
    checksum: u64,
}

/// Whole partitions that [`PartitionIndex::verify`] has checked. Keep it in a cache for as long as
/// is useful: probing it checks nothing again.
#[derive(Clone)]
pub struct Fetched<B> {
    bytes: B,
    offset: u64,
    partitions: Range<usize>,
    index_checksum: u64,
}

impl PartitionIndex {
    /// How many of a filter's last bytes [`locate`](Self::locate) needs.
    pub const TAIL_LEN: usize = TAIL_LEN;

    /// Where the index lies in a filter of `filter_len` bytes, given at least the last
    /// [`TAIL_LEN`](Self::TAIL_LEN). It runs to the filter's end.
    ///
    /// # Errors
    ///
    /// If the bytes are not the tail of a partitioned filter of that length. Only the whole filter's
    /// checksum can tell a newer release's trailer from a damaged one, so here and in
    /// [`open`](Self::open), [`Error::Newer`] may mean either.
    pub fn locate(tail: &[u8], filter_len: u64) -> Result<Range<u64>> {
        let trailer = Trailer::read(tail)?;
        if trailer.routing.is_some() && tail.len() < TAIL_LEN {
            return Err(Error::NotFetched("the tail is too short"));
        }
        let footer = Footer::read(tail, &trailer)?;
        footer.check_len(&trailer, filter_len)?;
        Ok(footer.payload_len..filter_len)
    }
}

impl<B: AsRef<[u8]>> PartitionIndex<B> {
    /// Opens the index of a filter routed by hash, or by key range in [`Bytewise`] order.
    ///
    /// # Errors
    ///
    /// As [`open_with_order`](Self::open_with_order).
    pub fn open(bytes: B) -> Result<Self> {
        Self::open_with_order(bytes, Bytewise)
    }
}

impl<B: AsRef<[u8]>, O: KeyOrder> PartitionIndex<B, O> {
    /// Opens an index after checking it against its own checksum. `bytes` end where the filter does,
    /// and may start anywhere before the index, so a generous first read can save the second.
    ///
    /// # Errors
    ///
    /// If the bytes do not hold the whole index of a partitioned filter, are damaged or come from a
    /// newer release, or if the filter was built in another order.
    pub fn open_with_order(bytes: B, order: O) -> Result<Self> {
        let this = Self::read(bytes, order)?;
        if index_checksum(this.index(), &this.trailer) != this.checksum {
            return Err(Error::Damaged("the checksum of its index does not match"));
        }
        this.check_order()
    }

    /// Reads the footer and the trailer, and nothing else.
    pub(super) fn read(bytes: B, order: O) -> Result<Self> {
        let trailer = Trailer::read(bytes.as_ref())?;
        let footer = Footer::read(bytes.as_ref(), &trailer)?;
        if footer.index_len(&trailer) > bytes.as_ref().len() as u64 {
            return Err(Error::NotFetched(
                "the index starts before them, or its footer is damaged",
            ));
        }
        let checksum = stored_index_checksum(bytes.as_ref());
        Ok(Self { bytes, order, trailer, footer, backend: Backend::best(), checksum })
    }

    pub(super) fn check_order(self) -> Result<Self> {
        let (stored, given) = (self.text(0), self.order.name());
        if self.routing() == Routing::Range && stored != given.as_bytes() {
            // A damaged length must not cause a large allocation.
            let stored = String::from_utf8_lossy(&stored[..stored.len().min(256)]).into();
            return Err(Error::WrongOrder { stored, given: given.into() });
        }
        Ok(self)
    }

    /// The family of the partitions.
    pub fn family(&self) -> Family {
        self.trailer.family
    }

    /// How keys find their partitions.
    pub fn routing(&self) -> Routing {
        self.trailer.routing.unwrap_or(Routing::Hash)
    }

    /// How many partitions there are.
    pub fn partitions(&self) -> usize {
        self.footer.partitions as usize
    }

    /// How many keys and prefixes went in. Repeats count unless they were adjacent.
    pub fn key_count(&self) -> u64 {
        self.trailer.keys
    }

    /// Which hash the keys went in by: 0 for XXH3, or the caller's own number.
    pub fn hash_tag(&self) -> u8 {
        self.trailer.hash_tag
    }

    /// The instruction set that probes run on.
    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// Picks the instruction set, for tests and benchmarks.
    pub fn set_backend(&mut self, backend: Backend) {
        self.backend = backend;
    }

    /// The bytes that a lookup needs, counted from the filter's start: one partition, or for a
    /// prefix those that its keys could be in. The range is empty if the filter cannot judge it.
    pub fn byte_range(&self, lookup: Lookup) -> Range<u64> {
        let partitions = self.resolve(lookup).map_or(0..0, |(partitions, _)| partitions);
        match self.entries().get(partitions) {
            Some(entries @ [first, ..]) => {
                first.range().start..entries[entries.len() - 1].range().end
            }
            _ => 0..0,
        }
    }

    /// The bytes that a batch needs, in ascending order, with neighbours merged.
    pub fn byte_ranges(&self, lookups: &[Lookup]) -> Vec<Range<u64>> {
        let ranges = lookups.iter().map(|&lookup| self.byte_range(lookup));
        let mut ranges: Vec<_> = ranges.filter(|range| !range.is_empty()).collect();
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, merged| {
            let touches = next.start <= merged.end;
            if touches {
                merged.end = merged.end.max(next.end);
            }
            touches
        });
        ranges
    }

    /// Checks the `bytes` that were fetched from `offset` against their partitions' checksums. They
    /// must be a run of whole partitions, as the ranges from this index are.
    ///
    /// # Errors
    ///
    /// [`Error::NotFetched`] if they start or end within a partition, and [`Error::Damaged`] if
    /// they are other bytes than were written there.
    pub fn verify<P: AsRef<[u8]>>(&self, offset: u64, bytes: P) -> Result<Fetched<P>> {
        let (entries, mut rest, mut at) = (self.entries(), bytes.as_ref(), offset);
        let first = entries.partition_point(|entry| entry.range().start < offset);
        let mut end = first;
        while !rest.is_empty() {
            let entry = entries.get(end).filter(|entry| entry.range().start == at);
            let split = entry
                .and_then(|e| Some((e, rest.split_at_checked((e.range().end - at) as usize)?)));
            let Some((entry, (payload, later))) = split else {
                return Err(Error::NotFetched("they are not a run of whole partitions"));
            };
            if !entry.matches(payload) {
                return Err(Error::Damaged("the checksum of a partition does not match"));
            }
            (rest, at, end) = (later, entry.range().end, end + 1);
        }
        Ok(Fetched { bytes, offset, partitions: first..end, index_checksum: self.checksum })
    }

    /// Answers a lookup from `fetched`, which are in ascending order.
    ///
    /// # Errors
    ///
    /// [`Error::NotFetched`] if the bytes that it needs are not among them.
    pub fn contains<P: AsRef<[u8]>>(&self, fetched: &[Fetched<P>], lookup: Lookup) -> Result<bool> {
        let Some((partitions, hash)) = self.resolve(lookup) else { return Ok(true) };
        self.any_contains(fetched, partitions, hash)
    }

    /// Sets `out[i]` to the answer for `lookups[i]`, from `fetched`, which are in ascending order.
    ///
    /// # Errors
    ///
    /// [`Error::NotFetched`] if the bytes that a lookup needs are not among them. It is answered
    /// maybe, and the others as usual.
    ///
    /// # Panics
    ///
    /// If `lookups` and `out` differ in length.
    #[track_caller]
    pub fn contains_batch<P: AsRef<[u8]>>(
        &self,
        fetched: &[Fetched<P>],
        lookups: &[Lookup],
        out: &mut [bool],
    ) -> Result<()> {
        let mut result = Ok(());
        let locate = |&lookup: &Lookup| {
            let (Range { start, end }, hash) = self.resolve(lookup)?;
            if let Ok(partition) = self.find(fetched, start) {
                partition.prefetch(&self.trailer, hash);
            }
            Some((start, end, hash))
        };
        pipeline(lookups, out, locate, |located| {
            let Some((start, end, hash)) = located else { return true };
            self.any_contains(fetched, start..end, hash).unwrap_or_else(|error| {
                result = Err(error);
                true
            })
        });
        result
    }

    fn any_contains<P: AsRef<[u8]>>(
        &self,
        fetched: &[Fetched<P>],
        partitions: Range<usize>,
        hash: u64,
    ) -> Result<bool> {
        for number in partitions {
            if self.find(fetched, number)?.contains(&self.trailer, self.backend, hash) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn find<'a, P: AsRef<[u8]>>(
        &'a self,
        fetched: &'a [Fetched<P>],
        number: usize,
    ) -> Result<Partition<'a>> {
        let run = fetched.get(fetched.partition_point(|run| run.partitions.end <= number));
        match (run, self.entries().get(number)) {
            (Some(run), _) if run.index_checksum != self.checksum => {
                Err(Error::NotFetched("they belong to another filter"))
            }
            (Some(run), Some(entry)) if run.partitions.contains(&number) => {
                Ok(Partition::new(entry, run.bytes.as_ref(), run.offset))
            }
            _ => Err(Error::NotFetched("the partition of a lookup is not among them")),
        }
    }

    /// The partitions to ask, at least one, and the hash to ask them.
    #[inline]
    pub(super) fn resolve(&self, lookup: Lookup) -> Option<(Range<usize>, u64)> {
        let hash = match lookup {
            Lookup::Hash(hash) => hash.to_raw(),
            _ if self.trailer.hash_tag != 0 => return None,
            Lookup::Key(bytes) | Lookup::Prefix(bytes) => KeyHash::of(bytes).to_raw(),
        };
        let one = |partition| Some((partition..partition + 1, hash));
        match (self.routing(), lookup) {
            (Routing::Hash, _) => one(route(hash, self.footer.partitions)),
            (Routing::Range, Lookup::Hash(_)) => None,
            (Routing::Range, Lookup::Key(key)) => {
                one(self.last_with_bound(|bound| self.order.compare(bound, key).is_le()))
            }
            (Routing::Range, Lookup::Prefix(prefix)) => {
                // The prefix's keys may start in the last partition whose bound is before them all,
                // and go on through every partition whose bound is among them. Each of those holds
                // the prefix if it holds one of its keys. An order that cannot say rules none out.
                let place = |bound: &[u8]| self.order.compare_to_prefix(bound, prefix);
                place(prefix)?;
                let first = self.last_with_bound(|bound| place(bound).is_some_and(|o| o.is_lt()));
                let last = self.last_with_bound(|bound| place(bound).is_none_or(|o| o.is_le()));
                Some((first..last.max(first) + 1, hash))
            }
        }
    }

    /// The last partition whose lower bound passes. The first has none, and always does.
    #[inline]
    fn last_with_bound(&self, passes: impl Fn(&[u8]) -> bool) -> usize {
        let (ends, text) = self.texts();
        let fails = |partition: u64| !passes(text_at(ends, text, partition as usize));
        least(1, self.footer.partitions.into(), fails) as usize - 1
    }

    #[inline]
    fn index(&self) -> &[u8] {
        let bytes = self.bytes.as_ref();
        &bytes[bytes.len().saturating_sub(self.footer.index_len(&self.trailer) as usize)..]
    }

    fn entries(&self) -> &[Entry] {
        self.footer.entries(self.index())
    }

    #[inline]
    fn texts(&self) -> (&[u8], &[u8]) {
        let after_entries = self.index().get(self.partitions() * INDEX_ENTRY_LEN..);
        after_entries
            .and_then(|rest| rest.split_at_checked(4 * self.partitions()))
            .unwrap_or_default()
    }

    fn text(&self, number: usize) -> &[u8] {
        let (ends, text) = self.texts();
        text_at(ends, text, number)
    }
}

/// Text 0 is the order's name, and any other is that partition's lower bound.
#[inline]
fn text_at<'a>(ends: &[u8], text: &'a [u8], number: usize) -> &'a [u8] {
    let start = number.checked_sub(1).map_or(0, |before| le_u32(ends, 4 * before));
    text.get(start as usize..le_u32(ends, 4 * number) as usize).unwrap_or_default()
}

impl<B, O> fmt::Debug for PartitionIndex<B, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PartitionIndex")
            .field("family", &self.trailer.family)
            .field("keys", &self.trailer.keys)
            .field("partitions", &self.footer.partitions)
            .finish_non_exhaustive()
    }
}

impl<B> fmt::Debug for Fetched<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fetched").field("partitions", &self.partitions).finish_non_exhaustive()
    }
}

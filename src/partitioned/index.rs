//! The index of a partitioned filter: opening it, and finding the partitions of a lookup.

use alloc::string::String;
use core::fmt;
use core::ops::Range;

use super::bounds::{Bounds, Heads};
use super::diagnose::or_damaged;
use super::layout::{Entry, Footer, index_checksum, route, stored_index_checksum};
use super::order::{Bytewise, KeyOrder, is_bytewise};
use crate::arch::Backend;
use crate::error::{Error, Result};
use crate::key::{KeyColumns, KeyHash, PrefixRule};
use crate::spec::partitions::{INDEX_ENTRY_LEN, TAIL_LEN};
use crate::store::{Buffer, Family, Routing, Trailer};

/// A question for a [`PartitionIndex`]. One that the filter cannot judge needs no bytes, and is
/// answered maybe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lookup<'a> {
    /// A key. It cannot be judged under the caller's own hash tag.
    Key(&'a [u8]),
    /// A prefix, answered as by [`AnyFilter::contains_prefix`](crate::AnyFilter::contains_prefix) or
    /// [`RangeFilter::contains_prefix`](crate::RangeFilter::contains_prefix).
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
    index_len: usize,
    heads: Option<Heads>,
    /// Ties fetched bytes to the filter that they came from.
    pub(super) checksum: u64,
}

impl PartitionIndex {
    /// How many of a filter's last bytes [`locate`](Self::locate) needs.
    pub const TAIL_LEN: usize = TAIL_LEN;

    /// Where the index lies in a filter of `filter_len` bytes, given at least the last
    /// [`TAIL_LEN`](Self::TAIL_LEN). It runs to the filter's end.
    ///
    /// # Errors
    ///
    /// If the bytes are not the tail of a partitioned filter of that length. It takes the whole
    /// index to tell a newer release's trailer from a damaged one. Given less, [`Error::Newer`] may
    /// mean either.
    pub fn locate(tail: &[u8], filter_len: u64) -> Result<Range<u64>> {
        let (trailer, footer) = read_tail(tail).map_err(|error| or_damaged(error, tail))?;
        footer.check_len(&trailer, filter_len)?;
        Ok(footer.payload_len..filter_len)
    }
}

#[inline]
fn read_tail(bytes: &[u8]) -> Result<(Trailer, Footer)> {
    let trailer = Trailer::read(bytes)?;
    if trailer.routing.is_some() && bytes.len() < TAIL_LEN {
        return Err(Error::NotFetched("the tail is too short"));
    }
    Ok((trailer, Footer::read(bytes, &trailer)?))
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

    /// As [`open`](Self::open) without the checksum: see
    /// [`open_unverified_with_order`](Self::open_unverified_with_order).
    ///
    /// # Errors
    ///
    /// As there.
    pub fn open_unverified(bytes: B) -> Result<Self> {
        Self::open_unverified_with_order(bytes, Bytewise)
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
        let tail = read_tail(bytes.as_ref()).map_err(|error| or_damaged(error, bytes.as_ref()))?;
        let this = Self::new(bytes, order, tail)?;
        if index_checksum(this.index(), &this.trailer) != this.checksum {
            return Err(Error::Damaged("the checksum of its index does not match"));
        }
        this.check_text()
    }

    /// Opens an index in constant time, with no allocation, for bytes from the caller's own cache.
    /// Damaged bytes may give wrong answers, but never a panic or undefined behaviour.
    ///
    /// # Errors
    ///
    /// As [`open_with_order`](Self::open_with_order), as far as the last few bytes show.
    pub fn open_unverified_with_order(bytes: B, order: O) -> Result<Self> {
        let tail = read_tail(bytes.as_ref())?;
        Self::new(bytes, order, tail)?.check_text()
    }

    fn new(bytes: B, order: O, (trailer, footer): (Trailer, Footer)) -> Result<Self> {
        if footer.index_len(&trailer) > bytes.as_ref().len() as u64 {
            return Err(Error::NotFetched(
                "the index starts before them, or its footer is damaged",
            ));
        }
        let index_len = footer.index_len(&trailer) as usize;
        let checksum = stored_index_checksum(bytes.as_ref());
        let backend = Backend::best();
        let mut this =
            Self { bytes, order, trailer, footer, backend, index_len, heads: None, checksum };
        if trailer.routing == Some(Routing::Range) && is_bytewise(&this.order) {
            this.heads = this.bounds().heads(TAIL_LEN);
        }
        Ok(this)
    }

    fn check_text(self) -> Result<Self> {
        self.trailer.check_description(self.index())?;
        let (stored, given) = (self.bounds().string(0), self.order.name());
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

    /// As [`Filter::key_columns`](crate::Filter::key_columns).
    pub fn key_columns(&self) -> KeyColumns<'_> {
        self.trailer.described(self.index()).columns()
    }

    /// Which prefixes of its keys the filter holds.
    #[inline]
    pub fn prefixes(&self) -> Option<PrefixRule> {
        self.trailer.described(self.index()).prefixes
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

    /// Where the index lies, counted from the filter's start. It runs to the filter's end.
    pub fn range(&self) -> Range<u64> {
        self.footer.payload_len..self.footer.payload_len + self.footer.index_len(&self.trailer)
    }

    /// The partitions to ask, at least one, and the hash to ask them.
    #[inline]
    pub(super) fn resolve(&self, lookup: Lookup) -> Option<(Range<usize>, u64)> {
        let (partition, hash) = match (self.routing(), lookup) {
            (Routing::Range, Lookup::Hash(_)) => return None,
            (Routing::Hash, Lookup::Hash(hash)) => self.by_hash(hash),
            _ if self.trailer.hash_tag != 0 => return None,
            (Routing::Hash, Lookup::Key(key)) => self.by_hash(KeyHash::of(key)),
            (Routing::Hash, Lookup::Prefix(prefix)) => {
                self.by_hash(KeyHash::of(self.prefixes()?.cut(prefix)?))
            }
            (Routing::Range, Lookup::Key(key)) => self.by_range(key),
            (Routing::Range, Lookup::Prefix(prefix)) => return self.by_prefix(prefix),
        };
        Some((partition..partition + 1, hash))
    }

    #[inline(always)]
    fn by_hash(&self, hash: KeyHash) -> (usize, u64) {
        (route(hash.to_raw(), self.footer.partitions), hash.to_raw())
    }

    #[inline(always)]
    pub(super) fn by_range(&self, key: &[u8]) -> (usize, u64) {
        let partition = self.heads.and_then(|heads| heads.route(self.bytes.as_ref(), key));
        (partition.unwrap_or_else(|| self.by_bounds(key)), KeyHash::of(key).to_raw())
    }

    #[inline(never)]
    fn by_bounds(&self, key: &[u8]) -> usize {
        self.bounds().last_where(|bound| self.order.compare(bound, key).is_le())
    }

    fn by_prefix(&self, prefix: &[u8]) -> Option<(Range<usize>, u64)> {
        let bounds = self.bounds();
        let form = match self.prefixes() {
            Some(rule) => rule.cut(prefix)?,
            None => bounds.prefix_lens()?.is_only(prefix.len()).then_some(prefix)?,
        };
        // The prefix's keys may start in the last partition whose bound is before them all, and go
        // on through every partition whose bound is among them. Each of those holds its form if it
        // holds one of its keys. An order that cannot say rules none out.
        let place = |bound: &[u8]| self.order.compare_to_prefix(bound, prefix);
        place(prefix)?;
        let first = bounds.last_where(|bound| place(bound).is_some_and(|o| o.is_lt()));
        let last = bounds.last_where(|bound| place(bound).is_none_or(|o| o.is_le()));
        Some((first..last.max(first) + 1, KeyHash::of(form).to_raw()))
    }

    #[inline(always)]
    fn index(&self) -> &[u8] {
        let bytes = self.bytes.as_ref();
        &bytes[bytes.len().saturating_sub(self.index_len)..]
    }

    #[inline]
    pub(super) fn entries(&self) -> &[Entry] {
        self.footer.entries(self.index())
    }

    #[inline(always)]
    fn bounds(&self) -> Bounds<'_> {
        let index = self.index();
        let (start, end) =
            (self.partitions() * INDEX_ENTRY_LEN, index.len().wrapping_sub(TAIL_LEN));
        let parts = index.get(start..end).and_then(|it| it.split_at_checked(4 * self.partitions()));
        parts.map_or_else(Bounds::default, |(ends, text)| Bounds { ends: ends.as_chunks().0, text })
    }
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

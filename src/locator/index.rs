//! Looking up in a locator that is not loaded.

use alloc::vec::Vec;
use core::fmt;
use core::ops::Range;

use super::directory::{Directory, Footer, TAIL_LEN, capacity, places};
use super::page::Entry;
use crate::arch::{Backend, dispatch_one};
use crate::error::{Error, Result};
use crate::key::KeyHash;
use crate::partitioned::{Fetched, Parts, ReadLimits};
use crate::store::Buffer;

/// The index of a [`Locator`](crate::Locator), for lookups that load only the pages they need. It is
/// the locator's last 0.8%, and a page takes at most 4 KiB.
///
/// Like a [`PartitionIndex`](crate::PartitionIndex) it does no I/O: it names byte ranges, and the
/// caller fetches them. The pages are the partitions that a [`Fetched`] speaks of.
///
/// ```
/// use cribble::{KeyHash, LocatorBuilder, LocatorIndex};
///
/// let mut builder = LocatorBuilder::new(0.001)?;
/// (0..100_000).for_each(|id| builder.add_hashes(id / 1000, &[KeyHash::of_u64(id.into())]));
/// let built = builder.finish()?;
/// let file = built.as_bytes();
/// let fetch = |range: std::ops::Range<u64>| &file[range.start as usize..range.end as usize];
///
/// let len = file.len() as u64;
/// let tail = fetch(len - LocatorIndex::TAIL_LEN as u64..len);
/// let index = LocatorIndex::open(fetch(LocatorIndex::locate(tail, len)?))?;
///
/// let hash = KeyHash::of_u64(42_007);
/// let range = index.byte_range(hash);
/// assert!(range.end - range.start <= 4096);
/// let fetched = [index.verify(range.start, fetch(range))?];
/// assert!(index.places(&fetched, hash)?.eq([42]));
/// # Ok::<(), cribble::Error>(())
/// ```
#[derive(Clone)]
pub struct LocatorIndex<B = Buffer> {
    /// They end where the locator does.
    pub(super) bytes: B,
    pub(super) footer: Footer,
    pub(super) backend: Backend,
}

impl LocatorIndex {
    /// How many of a locator's last bytes [`locate`](Self::locate) needs.
    pub const TAIL_LEN: usize = TAIL_LEN;

    /// Where the index lies in a locator of `len` bytes, given at least the last
    /// [`TAIL_LEN`](Self::TAIL_LEN). It runs to the locator's end.
    ///
    /// # Errors
    ///
    /// If the bytes are not the tail of a locator of that length. Given less than the whole index,
    /// [`Error::Newer`] and [`Error::WrongKind`] may also mean damage.
    pub fn locate(tail: &[u8], len: u64) -> Result<Range<u64>> {
        let footer = read_footer(tail)?;
        footer.check_len(len).map(|()| footer.range())
    }
}

/// The index's checksum covers the trailer as it was written. If it fits this release's trailer, one
/// that says otherwise has been damaged since.
fn read_footer(bytes: &[u8]) -> Result<Footer> {
    Footer::read(bytes).map_err(|error| match error {
        Error::Newer(_) | Error::WrongKind { .. } if Footer::of(bytes).matches(bytes) => {
            Error::Damaged("its trailer is not the one that its index was written with")
        }
        error => error,
    })
}

impl<B: AsRef<[u8]>> LocatorIndex<B> {
    /// Opens an index after checking it against its own checksum. `bytes` end where the locator does,
    /// and may start anywhere before the index, so a generous first read can save the second.
    ///
    /// # Errors
    ///
    /// If the bytes do not hold the whole index of a locator, are damaged, or come from a newer
    /// release.
    pub fn open(bytes: B) -> Result<Self> {
        let this = Self::new(read_footer(bytes.as_ref())?, bytes)?;
        if !this.footer.matches(this.bytes.as_ref()) {
            return Err(Error::Damaged("the checksum of its index does not match"));
        }
        Ok(this)
    }

    /// Opens an index in constant time, for bytes from the caller's own cache. Damaged bytes may give
    /// wrong answers, but never a panic or undefined behaviour.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open), as far as the last few bytes show.
    pub fn open_unverified(bytes: B) -> Result<Self> {
        Self::new(Footer::read(bytes.as_ref())?, bytes)
    }

    fn new(footer: Footer, bytes: B) -> Result<Self> {
        let short = Error::NotFetched("the index starts before them, or its footer is damaged");
        footer.index(bytes.as_ref()).ok_or(short)?;
        Ok(Self { bytes, footer, backend: Backend::best() })
    }

    /// The bytes that a lookup needs, counted from the locator's start. They are one page, or several
    /// for a key with thousands of scattered places, or none for a key before all others.
    pub fn byte_range(&self, hash: KeyHash) -> Range<u64> {
        self.parts().span(self.pages(hash))
    }

    /// The reads that a batch needs, as [`PartitionIndex::plan_reads`](crate::PartitionIndex::plan_reads)
    /// gives them.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`].
    pub fn plan_reads(
        &self,
        hashes: &[KeyHash],
        limits: ReadLimits,
        cached: impl FnMut(Range<u64>) -> bool,
    ) -> Result<Vec<Range<u64>>> {
        self.parts().plan_reads(hashes.iter().map(|&hash| self.pages(hash)), limits, cached)
    }

    /// Checks the whole pages in the `bytes` that were fetched from `offset` against their checksums.
    /// Bytes before and after those are passed over.
    ///
    /// # Errors
    ///
    /// [`Error::NotFetched`] if there are bytes but no whole page among them, and [`Error::Damaged`]
    /// if they are other bytes than were written there.
    pub fn verify<P: AsRef<[u8]>>(&self, offset: u64, bytes: P) -> Result<Fetched<P>> {
        self.parts().verify(offset, bytes)
    }

    /// As [`verify`](Self::verify) without the checksums, for bytes that have passed it before.
    ///
    /// # Errors
    ///
    /// [`Error::NotFetched`] if there are bytes but no whole page among them.
    pub fn assume_verified<P: AsRef<[u8]>>(&self, offset: u64, bytes: P) -> Result<Fetched<P>> {
        self.parts().assume_verified(offset, bytes)
    }

    /// Each page of a read by itself, to cache it.
    ///
    /// # Errors
    ///
    /// [`Error::NotFetched`] if the read belongs to another locator.
    pub fn split<'a, P: AsRef<[u8]>>(
        &'a self,
        fetched: &'a Fetched<P>,
    ) -> Result<impl ExactSizeIterator<Item = Fetched<&'a [u8]>>> {
        self.parts().split(fetched)
    }

    /// As [`Locator::places`](crate::Locator::places), from `fetched`. They may be in any order, and
    /// overlap; in ascending order they are searched fastest.
    ///
    /// # Errors
    ///
    /// [`Error::NotFetched`] if the bytes that it needs are not among them.
    pub fn places<'a, P: AsRef<[u8]>>(
        &'a self,
        fetched: &'a [Fetched<P>],
        hash: KeyHash,
    ) -> Result<impl Iterator<Item = u32>> {
        let (parts, pages, backend) = (self.parts(), self.pages(hash), self.backend);
        let fingerprint = self.directory().fingerprint(hash);
        pages.clone().try_for_each(|number| parts.find(fetched, number).map(drop))?;
        Ok(places(pages, move |number| {
            let list = |(entry, page): (&Entry, _)| {
                dispatch_one!(backend, |simd| entry.list(simd, page, fingerprint))
            };
            parts.find(fetched, number).map(list).unwrap_or_default()
        }))
    }

    /// Where the index lies, counted from the locator's start. It runs to the locator's end.
    pub fn range(&self) -> Range<u64> {
        self.footer.range()
    }

    /// How many distinct fingerprints the locator holds.
    pub fn key_count(&self) -> u64 {
        self.footer.keys
    }

    /// As [`Locator::pair_count`](crate::Locator::pair_count).
    pub fn pair_count(&self) -> u64 {
        self.footer.pairs
    }

    /// As [`Locator::capacity`](crate::Locator::capacity).
    pub fn capacity(&self, fpr: f64) -> u64 {
        capacity(fpr, self.footer.fingerprint_bits)
    }

    /// The chance that an absent key gets any place.
    pub fn expected_fpr(&self) -> f64 {
        self.footer.rate()
    }

    /// Which hash the keys went in by: 0 for XXH3, or the caller's own number.
    pub fn hash_tag(&self) -> u8 {
        self.footer.hash_tag
    }

    fn directory(&self) -> Directory<'_> {
        self.footer.directory(self.bytes.as_ref())
    }

    pub(super) fn parts(&self) -> Parts<'_, Entry> {
        self.directory().parts
    }

    fn pages(&self, hash: KeyHash) -> Range<usize> {
        let directory = self.directory();
        directory.pages(directory.fingerprint(hash))
    }
}

impl<B> fmt::Debug for LocatorIndex<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocatorIndex")
            .field("pairs", &self.footer.pairs)
            .field("pages", &self.footer.pages)
            .finish_non_exhaustive()
    }
}

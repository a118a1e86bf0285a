//! A whole locator in memory.

use core::ops::Range;

use super::directory::{Directory, Footer, capacity, places};
use super::index::LocatorIndex;
use super::page::{Entry, List};
use crate::arch::{Backend, Select, check_lengths, dispatch, dispatch_one, pipeline_with_lead};
use crate::error::Result;
use crate::key::KeyHash;
use crate::probe::{Filter, HashFilter, probes_by_key};
use crate::store::{Buffer, Trailer, stored_facts, stored_filter};

/// The lookups between a prefetch and its use. Each has several lines in flight.
const LEAD: usize = 16;

/// An index over many files: from a key's hash to the places that may hold the key, never missing
/// one. A place is a number of the caller's, for a table, a file or a row group.
///
/// It is a view of its stored bytes, and no lookup allocates. As a [`Filter`] it says whether a key
/// may be anywhere. A [`LocatorBuilder`](crate::LocatorBuilder) makes one, and a [`LocatorIndex`]
/// looks up in one that is not loaded.
///
/// Keys are told apart by fingerprints, the top bits of their hashes. Keys that share one get each
/// other's places, and count as one key. That befalls any key, present or not, with the chance
/// [`expected_fpr`](Filter::expected_fpr), which is exact.
///
/// ```
/// use cribble::{KeyHash, Locator, LocatorBuilder};
///
/// let mut builder = LocatorBuilder::new(0.001)?;
/// for file in 0..100 {
///     let ids = (0..1000).map(|row| KeyHash::of_u64(500 * u64::from(file) + row));
///     builder.add_hashes(file, &ids.collect::<Vec<_>>());
/// }
/// let stored = builder.finish()?.as_bytes().to_vec();
///
/// let locator = Locator::open(&stored)?;
/// assert!(locator.places(KeyHash::of_u64(20_123)).eq([39, 40]));
/// # Ok::<(), cribble::Error>(())
/// ```
#[derive(Clone)]
pub struct Locator<B = Buffer> {
    bytes: B,
    trailer: Trailer,
    backend: Backend,
    footer: Footer,
}

stored_filter!(Locator);

impl<B: AsRef<[u8]>> Locator<B> {
    #[inline]
    fn read(bytes: B) -> Result<Self> {
        let footer = Footer::read(bytes.as_ref())?;
        footer.check_len(bytes.as_ref().len() as u64)?;
        Ok(Self { bytes, trailer: footer.trailer(), backend: Backend::best(), footer })
    }

    /// The places that may hold a key with this hash, in ascending order.
    #[inline]
    pub fn places(&self, hash: KeyHash) -> impl Iterator<Item = u32> {
        let (pages, backend) = (self.pages(), self.backend);
        let Found { fingerprint, start, end } = pages.find(hash);
        places(start..end, move |number| {
            dispatch_one!(backend, |simd| pages.list(simd, number, fingerprint))
        })
    }

    /// Calls `found(i, place)` for each place that may hold `hashes[i]`, in ascending order of both.
    /// The lookups' cache misses overlap.
    ///
    /// ```
    /// use cribble::{KeyHash, LocatorBuilder};
    ///
    /// let keys = [b"fig", b"nut", b"pea"].map(|key| KeyHash::of(key));
    /// let mut builder = LocatorBuilder::new(1e-6)?;
    /// builder.add_hashes(4, &keys[2..]);
    /// builder.add_hashes(9, &keys[1..]);
    /// let mut found = Vec::new();
    /// builder.finish()?.places_batch(&keys, |key, place| found.push((key, place)));
    /// assert_eq!(found, [(1, 9), (2, 4), (2, 9)]);
    /// # Ok::<(), cribble::Error>(())
    /// ```
    pub fn places_batch(&self, hashes: &[KeyHash], mut found: impl FnMut(usize, u32)) {
        // Units take no memory.
        let (pages, out) = (self.pages(), &mut alloc::vec![(); hashes.len()][..]);
        let mut key = 0;
        dispatch!(self.backend, |simd| pages.batch(
            hashes,
            out,
            #[inline(always)]
            |Found { fingerprint, start, end }| {
                for number in start..end {
                    for place in pages.list(simd, number, fingerprint) {
                        found(key, place);
                    }
                }
                key += 1;
            }
        ));
    }

    /// How many distinct pairs of a fingerprint and a place it holds.
    pub fn pair_count(&self) -> u64 {
        self.footer.pairs
    }

    /// How many distinct keys its fingerprints have room for at a rate. A merge keeps the rate up to
    /// the least capacity among its inputs.
    pub fn capacity(&self, fpr: f64) -> u64 {
        capacity(fpr, self.footer.fingerprint_bits)
    }

    /// Its index, as a [merge](crate::LocatorMerger) takes it.
    pub fn index(&self) -> LocatorIndex<&[u8]> {
        LocatorIndex { bytes: self.as_bytes(), footer: self.footer, backend: self.backend }
    }

    #[inline(always)]
    fn pages(&self) -> Pages<'_> {
        Pages { bytes: self.as_bytes(), directory: self.footer.directory(self.as_bytes()) }
    }
}

stored_facts!(Locator);

#[derive(Clone, Copy)]
struct Pages<'a> {
    bytes: &'a [u8],
    directory: Directory<'a>,
}

/// A fingerprint and its pages, the first of which is on its way to the cache.
#[derive(Clone, Copy)]
struct Found {
    fingerprint: u64,
    start: usize,
    end: usize,
}

impl<'a> Pages<'a> {
    #[inline(always)]
    fn get(self, number: usize) -> Option<(&'a Entry, &'a [u8])> {
        let entry = self.directory.parts.entries.get(number)?;
        Some((entry, self.bytes.get(entry.offset() as usize..)?))
    }

    #[inline(always)]
    fn find(self, hash: KeyHash) -> Found {
        let fingerprint = self.directory.fingerprint(hash);
        let Range { start, end } = self.directory.pages(fingerprint);
        if let Some((entry, page)) = self.get(start) {
            entry.prefetch(page, fingerprint);
        }
        Found { fingerprint, start, end }
    }

    #[inline(always)]
    fn list(self, simd: impl Select, number: usize, fingerprint: u64) -> List<'a> {
        match self.get(number) {
            Some((entry, page)) => entry.list(simd, page, fingerprint),
            None => List::default(),
        }
    }

    #[inline(always)]
    fn batch<A>(self, hashes: &[KeyHash], out: &mut [A], answer: impl FnMut(Found) -> A) {
        pipeline_with_lead::<LEAD, _, _, _>(
            hashes,
            out,
            #[inline(always)]
            |&hash| self.find(hash),
            answer,
        );
    }
}

impl<B: AsRef<[u8]>> Filter for Locator<B> {
    probes_by_key!();

    fn expected_fpr(&self) -> f64 {
        self.footer.rate()
    }

    fn size_in_bytes(&self) -> usize {
        self.as_bytes().len()
    }
}

impl<B: AsRef<[u8]>> HashFilter for Locator<B> {
    #[inline]
    fn contains_hash(&self, hash: KeyHash) -> bool {
        self.places(hash).next().is_some()
    }

    #[track_caller]
    fn contains_hashes(&self, hashes: &[KeyHash], out: &mut [bool]) {
        check_lengths(hashes, out);
        let pages = self.pages();
        dispatch!(self.backend, |simd| pages.batch(
            hashes,
            out,
            #[inline(always)]
            |Found { fingerprint, start, end }| {
                start < end && pages.list(simd, start, fingerprint).next().is_some()
            }
        ));
    }

    #[inline]
    fn prefetch(&self, hash: KeyHash) {
        self.pages().find(hash);
    }

    fn hash_tag(&self) -> u8 {
        self.trailer.hash_tag
    }
}

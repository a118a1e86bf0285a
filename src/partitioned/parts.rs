//! Bytes that the caller has fetched, of anything that lies in checksummed parts under an index: a
//! filter's partitions, or a locator's pages.

use core::fmt;
use core::ops::Range;

use crate::error::{Error, Result};

/// Whole partitions that [`PartitionIndex::verify`](crate::PartitionIndex::verify) has checked, or pages
/// that [`LocatorIndex::verify`](crate::LocatorIndex::verify) has. Keep it in a cache for as long as is
/// useful: probing it checks nothing again.
#[derive(Clone)]
pub struct Fetched<B> {
    /// The filter's bytes from `offset`. They may start before `range`, and end after it.
    bytes: B,
    offset: u64,
    range: Range<u64>,
    partitions: Range<usize>,
    index_checksum: u64,
}

impl<B> Fetched<B> {
    /// Where its partitions lie, counted from the filter's start.
    pub fn range(&self) -> Range<u64> {
        self.range.clone()
    }

    /// The numbers of its partitions.
    pub fn partitions(&self) -> Range<usize> {
        self.partitions.clone()
    }

    /// Moves the bytes to another holder, such as an `Arc<[u8]>`, with no second check. That must
    /// hold the same bytes.
    pub fn map<C>(self, hold: impl FnOnce(B) -> C) -> Fetched<C> {
        let Self { bytes, offset, range, partitions, index_checksum } = self;
        Fetched { bytes: hold(bytes), offset, range, partitions, index_checksum }
    }

    /// Gives back what holds the bytes.
    pub fn into_bytes(self) -> B {
        self.bytes
    }
}

impl<B: AsRef<[u8]>> Fetched<B> {
    /// The bytes of [`range`](Self::range).
    pub fn as_bytes(&self) -> &[u8] {
        self.part(self.range())
    }

    fn part(&self, range: Range<u64>) -> &[u8] {
        let within = |at: u64| at.wrapping_sub(self.offset) as usize;
        self.bytes.as_ref().get(within(range.start)..within(range.end)).unwrap_or_default()
    }
}

impl<B> fmt::Debug for Fetched<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fetched").field("partitions", &self.partitions).finish_non_exhaustive()
    }
}

const OF_ANOTHER_FILTER: Error = Error::NotFetched("they belong to another filter");

/// A part's entry in an index.
pub(crate) trait Part: Copy {
    fn range(&self) -> Range<u64>;

    /// Whether `bytes` have the part's checksum.
    fn matches(&self, bytes: &[u8]) -> bool;
}

/// The entries of an index.
#[derive(Clone, Copy)]
pub(crate) struct Parts<'a, E> {
    pub entries: &'a [E],
    /// The index's, which ties fetched bytes to it.
    pub checksum: u64,
}

impl<'a, E: Part> Parts<'a, E> {
    /// The bytes of a run of parts.
    pub(crate) fn span(self, numbers: Range<usize>) -> Range<u64> {
        match self.entries.get(numbers) {
            Some(entries @ [first, ..]) => {
                first.range().start..entries[entries.len() - 1].range().end
            }
            _ => 0..0,
        }
    }

    pub(crate) fn verify<P: AsRef<[u8]>>(self, offset: u64, bytes: P) -> Result<Fetched<P>> {
        let fetched = self.assume_verified(offset, bytes)?;
        let mut entries = self.entries.get(fetched.partitions()).unwrap_or_default().iter();
        if !entries.all(|entry| entry.matches(fetched.part(entry.range()))) {
            return Err(Error::Damaged("the checksum of a partition does not match"));
        }
        Ok(fetched)
    }

    pub(crate) fn assume_verified<P: AsRef<[u8]>>(
        self,
        offset: u64,
        bytes: P,
    ) -> Result<Fetched<P>> {
        let (entries, limit) = (self.entries, offset.saturating_add(bytes.as_ref().len() as u64));
        let first = entries.partition_point(|entry| entry.range().start < offset);
        let start = entries.get(first).map_or(offset, |entry| entry.range().start);
        // Overlapping partitions in a forged index would make checking them quadratic.
        let mut end = start;
        let whole = entries[first..].iter().map(|entry| entry.range()).take_while(|range| {
            let follows = range.start == end && range.end <= limit;
            end = if follows { range.end } else { end };
            follows
        });
        let partitions = first..first + whole.count();
        if partitions.is_empty() && limit > offset {
            return Err(Error::NotFetched("they hold no whole partition"));
        }
        Ok(Fetched { bytes, offset, range: start..end, partitions, index_checksum: self.checksum })
    }

    pub(crate) fn split<P: AsRef<[u8]>>(
        self,
        fetched: &Fetched<P>,
    ) -> Result<impl ExactSizeIterator<Item = Fetched<&[u8]>>> {
        if !self.owns(fetched) {
            return Err(OF_ANOTHER_FILTER);
        }
        Ok(fetched.partitions().map(move |number| {
            let (partitions, index_checksum) = (number..number + 1, self.checksum);
            let range = self.span(partitions.clone());
            let (bytes, offset) = (fetched.part(range.clone()), range.start);
            Fetched { bytes, offset, range, partitions, index_checksum }
        }))
    }

    /// A part's entry and its bytes. Runs in ascending order are searched fastest.
    #[inline]
    pub(crate) fn find<P: AsRef<[u8]>>(
        self,
        fetched: &[Fetched<P>],
        number: usize,
    ) -> Result<(&'a E, &[u8])> {
        let likely = fetched.partition_point(|run| run.partitions.end <= number);
        let mut runs = fetched.get(likely).into_iter().chain(fetched);
        runs.find_map(|run| self.cut(run, number)).ok_or_else(|| self.not_among(fetched))
    }

    /// A part's entry and its bytes, if the run holds it.
    #[inline]
    pub(super) fn cut<P: AsRef<[u8]>>(
        self,
        run: &Fetched<P>,
        number: usize,
    ) -> Option<(&'a E, &[u8])> {
        let entry = self.entries.get(number)?;
        (self.owns(run) && run.partitions.contains(&number))
            .then(|| (entry, run.part(entry.range())))
    }

    pub(super) fn owns<P>(self, run: &Fetched<P>) -> bool {
        run.index_checksum == self.checksum
    }

    pub(super) fn not_among<P>(self, fetched: &[Fetched<P>]) -> Error {
        if fetched.iter().all(|run| self.owns(run)) {
            Error::NotFetched("the partition of a lookup is not among them")
        } else {
            OF_ANOTHER_FILTER
        }
    }
}

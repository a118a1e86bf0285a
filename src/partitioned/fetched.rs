//! Bytes that the caller has fetched: checking them, splitting them for a cache, and probing them.

use alloc::vec::Vec;
use core::fmt;
use core::ops::Range;

use super::index::{Lookup, PartitionIndex};
use super::layout::Partition;
use super::order::KeyOrder;
use crate::arch::pipeline;
use crate::error::{Error, Result};
use crate::families::rate::least;
use crate::store::reserve;

/// Whole partitions that [`PartitionIndex::verify`] has checked. Keep it in a cache for as long as
/// is useful: probing it checks nothing again.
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

const OF_ANOTHER_FILTER: Error = Error::NotFetched("they belong to another filter");

impl<B: AsRef<[u8]>, O: KeyOrder> PartitionIndex<B, O> {
    /// Checks the whole partitions in the `bytes` that were fetched from `offset` against their
    /// checksums. Bytes before and after those are passed over, so a read may be rounded out to
    /// pages.
    ///
    /// # Errors
    ///
    /// [`Error::NotFetched`] if there are bytes but no whole partition among them, and
    /// [`Error::Damaged`] if they are other bytes than were written there.
    pub fn verify<P: AsRef<[u8]>>(&self, offset: u64, bytes: P) -> Result<Fetched<P>> {
        let fetched = self.assume_verified(offset, bytes)?;
        let mut entries = self.entries().get(fetched.partitions()).unwrap_or_default().iter();
        if !entries.all(|entry| entry.matches(fetched.part(entry.range()))) {
            return Err(Error::Damaged("the checksum of a partition does not match"));
        }
        Ok(fetched)
    }

    /// As [`verify`](Self::verify) without the checksums, for bytes that have passed it before, or
    /// a check of the caller's own. Other bytes than were written may give wrong answers, but never
    /// a panic or undefined behaviour.
    ///
    /// # Errors
    ///
    /// [`Error::NotFetched`] if there are bytes but no whole partition among them.
    pub fn assume_verified<P: AsRef<[u8]>>(&self, offset: u64, bytes: P) -> Result<Fetched<P>> {
        let (entries, limit) = (self.entries(), offset.saturating_add(bytes.as_ref().len() as u64));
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

    /// Each partition of a read by itself, to cache it. [`Fetched::map`] gives it bytes of its own.
    ///
    /// # Errors
    ///
    /// [`Error::NotFetched`] if the read belongs to another filter.
    pub fn split<'a, P: AsRef<[u8]>>(
        &'a self,
        fetched: &'a Fetched<P>,
    ) -> Result<impl ExactSizeIterator<Item = Fetched<&'a [u8]>>> {
        if !self.owns(fetched) {
            return Err(OF_ANOTHER_FILTER);
        }
        Ok(fetched.partitions().map(|number| {
            let (partitions, index_checksum) = (number..number + 1, self.checksum);
            let range = self.span(partitions.clone());
            let (bytes, offset) = (fetched.part(range.clone()), range.start);
            Fetched { bytes, offset, range, partitions, index_checksum }
        }))
    }

    /// Answers a lookup from `fetched`. They may be in any order, and overlap; in ascending order
    /// they are searched fastest.
    ///
    /// # Errors
    ///
    /// [`Error::NotFetched`] if the bytes that it needs are not among them.
    pub fn contains<P: AsRef<[u8]>>(&self, fetched: &[Fetched<P>], lookup: Lookup) -> Result<bool> {
        let Some((partitions, hash)) = self.resolve(lookup) else { return Ok(true) };
        let find = |number| {
            let likely = fetched.partition_point(|run| run.partitions.end <= number);
            fetched.get(likely).into_iter().chain(fetched).find_map(|run| self.cut(run, number))
        };
        self.any_contains(find, partitions, hash).ok_or_else(|| self.not_among(fetched))
    }

    /// Sets `out[i]` to the answer for `lookups[i]`, from `fetched`. They may be in any order, and
    /// overlap; unless they are in ascending order, a sorted list of them is allocated.
    ///
    /// # Errors
    ///
    /// [`Error::NotFetched`] if the bytes that a lookup needs are not among them. It is answered
    /// maybe, and the others as usual. If memory for that list runs out, all are answered maybe.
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
        let ascending = fetched.is_sorted_by(|a, b| a.partitions.end <= b.partitions.start);
        let complete = if ascending && fetched.iter().all(|run| self.owns(run)) {
            self.answer_all(fetched, |run| run, lookups, out)
        } else {
            let mut sorted = Vec::new();
            reserve(&mut sorted, fetched.len()).inspect_err(|_| out.fill(true))?;
            sorted.extend(fetched.iter().filter(|run| self.owns(run)));
            sorted.sort_unstable_by_key(|run| run.partitions.start);
            sorted.dedup_by(|next, kept| next.partitions.end <= kept.partitions.end);
            self.answer_all(&sorted, |run| *run, lookups, out)
        };
        if complete { Ok(()) } else { Err(self.not_among(fetched)) }
    }

    /// Returns whether every partition was found in `runs`, whose starts and ends both ascend.
    #[track_caller]
    fn answer_all<'a, R, P: AsRef<[u8]> + 'a>(
        &'a self,
        runs: &'a [R],
        run: impl Fn(&'a R) -> &'a Fetched<P>,
        lookups: &[Lookup],
        out: &mut [bool],
    ) -> bool {
        let find = |number| {
            let reaches = |at: u64| run(&runs[at as usize]).partitions.end > number;
            self.cut(run(runs.get(least(0, runs.len() as u64, reaches) as usize)?), number)
        };
        let locate = |&lookup: &Lookup| {
            let (Range { start, end }, hash) = self.resolve(lookup)?;
            if let Some(partition) = find(start) {
                partition.prefetch(&self.trailer, hash);
            }
            Some((start, end, hash))
        };
        let mut complete = true;
        pipeline(lookups, out, locate, |located| {
            let Some((start, end, hash)) = located else { return true };
            let answer = self.any_contains(find, start..end, hash);
            complete &= answer.is_some();
            answer.unwrap_or(true)
        });
        complete
    }

    /// `None` if the answer needs a partition that is not found.
    fn any_contains<'a>(
        &self,
        find: impl Fn(usize) -> Option<Partition<'a>>,
        partitions: Range<usize>,
        hash: u64,
    ) -> Option<bool> {
        for number in partitions {
            if find(number)?.contains(&self.trailer, self.backend, hash) {
                return Some(true);
            }
        }
        Some(false)
    }

    fn owns<P>(&self, run: &Fetched<P>) -> bool {
        run.index_checksum == self.checksum
    }

    /// A partition, if the run holds it.
    fn cut<'a, P: AsRef<[u8]>>(
        &'a self,
        run: &'a Fetched<P>,
        number: usize,
    ) -> Option<Partition<'a>> {
        let entry = self.entries().get(number)?;
        (self.owns(run) && run.partitions.contains(&number))
            .then(|| Partition::new(entry, run.bytes.as_ref(), run.offset))
    }

    fn not_among<P>(&self, fetched: &[Fetched<P>]) -> Error {
        if fetched.iter().all(|run| self.owns(run)) {
            Error::NotFetched("the partition of a lookup is not among them")
        } else {
            OF_ANOTHER_FILTER
        }
    }
}

impl<B> fmt::Debug for Fetched<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fetched").field("partitions", &self.partitions).finish_non_exhaustive()
    }
}

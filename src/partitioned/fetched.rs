//! Checking and probing the partitions that the caller has fetched.

use alloc::vec::Vec;
use core::ops::{Deref, Range};
use core::slice;

use super::index::{Lookup, PartitionIndex};
use super::layout::{Entry, Partition};
use super::order::KeyOrder;
use super::parts::{Fetched, Part, Parts};
use crate::arch::pipeline;
use crate::error::Result;
use crate::families::rate::least;
use crate::store::reserve;

impl<B: AsRef<[u8]>, O: KeyOrder> PartitionIndex<B, O> {
    /// Checks the whole partitions in the `bytes` that were fetched from `offset` against their
    /// checksums. Bytes before and after those are passed over, so a read may be rounded out to
    /// pages.
    ///
    /// # Errors
    ///
    /// [`Error::NotFetched`](crate::Error::NotFetched) if there are bytes but no whole partition among them, and
    /// [`Error::Damaged`](crate::Error::Damaged) if they are other bytes than were written there.
    pub fn verify<P: AsRef<[u8]>>(&self, offset: u64, bytes: P) -> Result<Fetched<P>> {
        self.parts().verify(offset, bytes)
    }

    /// As [`verify`](Self::verify) without the checksums, for bytes that have passed it before, or
    /// a check of the caller's own. Other bytes than were written may give wrong answers, but never
    /// a panic or undefined behaviour.
    ///
    /// # Errors
    ///
    /// [`Error::NotFetched`](crate::Error::NotFetched) if there are bytes but no whole partition among them.
    pub fn assume_verified<P: AsRef<[u8]>>(&self, offset: u64, bytes: P) -> Result<Fetched<P>> {
        self.parts().assume_verified(offset, bytes)
    }

    /// Each partition of a read by itself, to cache it. [`Fetched::map`] gives it bytes of its own.
    ///
    /// # Errors
    ///
    /// [`Error::NotFetched`](crate::Error::NotFetched) if the read belongs to another filter.
    pub fn split<'a, P: AsRef<[u8]>>(
        &'a self,
        fetched: &'a Fetched<P>,
    ) -> Result<impl ExactSizeIterator<Item = Fetched<&'a [u8]>>> {
        self.parts().split(fetched)
    }

    /// Answers a lookup from `fetched`. They may be in any order, and overlap, but only in ascending
    /// order can they be searched by halves. For many in no order, use
    /// [`contains_with`](Self::contains_with).
    ///
    /// # Errors
    ///
    /// [`Error::NotFetched`](crate::Error::NotFetched) if the bytes that it needs are not among them.
    pub fn contains<P: AsRef<[u8]>>(&self, fetched: &[Fetched<P>], lookup: Lookup) -> Result<bool> {
        let Some((partitions, hash)) = self.resolve(lookup) else { return Ok(true) };
        let find = |number| self.parts().find(fetched, number).ok().map(partition);
        self.any_contains(find, partitions, hash).ok_or_else(|| self.parts().not_among(fetched))
    }

    /// Answers a lookup from the caller's cache, in time that does not grow with it. `cached` gets the
    /// byte range of each partition that is needed, and gives a read that holds it.
    ///
    /// ```
    /// use std::collections::HashMap;
    /// use cribble::{KeyHash, Lookup, PartitionIndex, Spec};
    ///
    /// let hashes: Vec<_> = (0..10_000).map(KeyHash::of_u64).collect();
    /// let built = "fpr=1%,partition=256".parse::<Spec>()?.build(&hashes)?;
    /// let index = PartitionIndex::open(built.as_bytes())?;
    /// let read = index.verify(0, built.as_bytes())?;
    /// let mut cache: HashMap<_, _> = index.split(&read)?.map(|one| (one.range().start, one)).collect();
    ///
    /// let lookup = Lookup::Hash(hashes[7]);
    /// assert!(index.contains_with(lookup, |range| cache.get(&range.start))?);
    /// cache.remove(&index.byte_range(lookup).start);
    /// assert!(index.contains_with(lookup, |range| cache.get(&range.start)).is_err());
    /// # Ok::<(), cribble::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::NotFetched`](crate::Error::NotFetched) if `cached` gives nothing, or other bytes.
    pub fn contains_with<P: AsRef<[u8]>, F: Deref<Target = Fetched<P>>>(
        &self,
        lookup: Lookup,
        mut cached: impl FnMut(Range<u64>) -> Option<F>,
    ) -> Result<bool> {
        let Some((partitions, hash)) = self.resolve(lookup) else { return Ok(true) };
        for number in partitions {
            let read = cached(self.parts().span(number..number + 1));
            let found = self.parts().find(read.as_deref().map_or(&[], slice::from_ref), number)?;
            if partition(found).contains(&self.trailer, self.backend, hash) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Sets `out[i]` to the answer for `lookups[i]`, from `fetched`. They may be in any order, and
    /// overlap; unless they are in ascending order, a sorted list of them is allocated.
    ///
    /// # Errors
    ///
    /// [`Error::NotFetched`](crate::Error::NotFetched) if the bytes that a lookup needs are not among them. It is answered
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
        let ascending = fetched.is_sorted_by(|a, b| a.partitions().end <= b.partitions().start);
        let complete = if ascending && fetched.iter().all(|run| self.parts().owns(run)) {
            self.answer_all(fetched, |run| run, lookups, out)
        } else {
            let mut sorted = Vec::new();
            reserve(&mut sorted, fetched.len()).inspect_err(|_| out.fill(true))?;
            sorted.extend(fetched.iter().filter(|run| self.parts().owns(run)));
            sorted.sort_unstable_by_key(|run| run.partitions().start);
            sorted.dedup_by(|next, kept| next.partitions().end <= kept.partitions().end);
            self.answer_all(&sorted, |run| *run, lookups, out)
        };
        if complete { Ok(()) } else { Err(self.parts().not_among(fetched)) }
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
        let parts = self.parts();
        let find = |number| {
            let reaches = |at: u64| run(&runs[at as usize]).partitions().end > number;
            parts
                .cut(run(runs.get(least(0, runs.len() as u64, reaches) as usize)?), number)
                .map(partition)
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

    #[inline]
    pub(super) fn parts(&self) -> Parts<'_, Entry> {
        Parts { entries: self.entries(), checksum: self.checksum }
    }
}

#[inline]
fn partition<'a>((entry, bytes): (&'a Entry, &'a [u8])) -> Partition<'a> {
    Partition::new(entry, bytes, entry.range().start)
}

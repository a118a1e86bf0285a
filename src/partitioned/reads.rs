//! Which bytes to fetch for a lookup, or for a batch.

use alloc::vec::Vec;
use core::ops::Range;

use super::index::{Lookup, PartitionIndex};
use super::order::KeyOrder;
use super::parts::{Part, Parts};
use crate::error::Result;
use crate::store::reserve;

/// How [`PartitionIndex::plan_reads`] may merge partitions into one read. By default it merges
/// neighbours, without limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReadLimits {
    gap: u64,
    largest: u64,
}

impl ReadLimits {
    /// Reads of any size, with no bytes that are not needed.
    pub const fn new() -> Self {
        Self { gap: 0, largest: u64::MAX }
    }

    /// Reads through up to so many bytes that are not needed, to save a request.
    #[must_use]
    pub const fn gap(self, bytes: u64) -> Self {
        Self { gap: bytes, ..self }
    }

    /// Merges no read past so many bytes. A partition that is larger is read alone.
    #[must_use]
    pub const fn largest(self, bytes: u64) -> Self {
        Self { largest: bytes, ..self }
    }
}

impl Default for ReadLimits {
    fn default() -> Self {
        Self::new()
    }
}

impl<B: AsRef<[u8]>, O: KeyOrder> PartitionIndex<B, O> {
    /// The bytes that a lookup needs, counted from the filter's start: one partition, or for a
    /// prefix those that its keys could be in. The range is empty if the filter cannot judge it.
    pub fn byte_range(&self, lookup: Lookup) -> Range<u64> {
        self.parts().span(self.resolve(lookup).map_or(0..0, |(partitions, _)| partitions))
    }

    /// The reads that a batch needs, in ascending order.
    ///
    /// `cached` is called once with the byte range of each partition that is needed, in order, and
    /// says whether the caller has it already. Take hold of it there and then, so that it cannot be
    /// evicted before the probe.
    ///
    /// ```
    /// use std::collections::HashMap;
    /// use cribble::{Fetched, KeyHash, Lookup, PartitionIndex, ReadLimits, Spec};
    ///
    /// let hashes: Vec<_> = (0..100_000).map(KeyHash::of_u64).collect();
    /// let built = "ribbon:fpr=1%,partition=1024".parse::<Spec>()?.build(&hashes)?;
    /// let (file, index) = (built.as_bytes(), PartitionIndex::open(built.as_bytes())?);
    /// let lookups: Vec<_> = hashes[..20].iter().map(|&hash| Lookup::Hash(hash)).collect();
    ///
    /// let mut cache = HashMap::<u64, Fetched<Vec<u8>>>::new();
    /// let limits = ReadLimits::new().gap(16 << 10).largest(1 << 20);
    /// for read in index.plan_reads(&lookups, limits, |range| cache.contains_key(&range.start))? {
    ///     let run = index.verify(read.start, &file[read.start as usize..read.end as usize])?;
    ///     cache.extend(index.split(&run)?.map(|one| (one.range().start, one.map(Vec::from))));
    /// }
    /// assert!(index.plan_reads(&lookups, limits, |r| cache.contains_key(&r.start))?.is_empty());
    /// # Ok::<(), cribble::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory).
    pub fn plan_reads(
        &self,
        lookups: &[Lookup],
        limits: ReadLimits,
        cached: impl FnMut(Range<u64>) -> bool,
    ) -> Result<Vec<Range<u64>>> {
        let partitions = |&lookup| self.resolve(lookup).map_or(0..0, |(partitions, _)| partitions);
        self.parts().plan_reads(lookups.iter().map(partitions), limits, cached)
    }
}

impl<E: Part> Parts<'_, E> {
    /// The reads for the parts that each of some `lookups` needs.
    pub(crate) fn plan_reads(
        self,
        lookups: impl ExactSizeIterator<Item = Range<usize>>,
        limits: ReadLimits,
        mut cached: impl FnMut(Range<u64>) -> bool,
    ) -> Result<Vec<Range<u64>>> {
        let mut needed = Vec::new();
        reserve(&mut needed, lookups.len())?;
        needed.extend(lookups);
        needed.sort_unstable_by_key(|partitions| partitions.start);
        let (mut reads, mut next) = (Vec::<Range<u64>>::new(), 0);
        for partitions in needed {
            for number in partitions.start.max(next)..partitions.end {
                next = number + 1;
                let range = self.span(number..next);
                // Only a forged index has a partition that is empty, or before the last.
                let gap = range.start.checked_sub(reads.last().map_or(0, |last| last.end));
                let Some(gap) = gap.filter(|_| !range.is_empty() && !cached(range.clone())) else {
                    continue;
                };
                match reads.last_mut() {
                    Some(last) if gap <= limits.gap && range.end - last.start <= limits.largest => {
                        last.end = range.end;
                    }
                    _ => reserve(&mut reads, 1).map(|()| reads.push(range))?,
                }
            }
        }
        Ok(reads)
    }
}

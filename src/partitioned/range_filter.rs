//! A whole filter, routed by key range, in memory.

use alloc::vec::Vec;
use core::fmt;

use super::index::{Lookup, PartitionIndex};
use super::layout::Partitions;
use super::order::{Bytewise, KeyOrder};
use crate::arch::{Backend, check_lengths, pipeline, worth_prefetching};
use crate::error::Result;
use crate::families::Basis;
use crate::key::KeyColumns;
use crate::probe::Filter;
use crate::store::{Buffer, Routing, Trailer, verify};

/// A filter partitioned by key range, as a view of its stored bytes. It needs the key to find the
/// partition, so it is a [`Filter`] and no `HashFilter`. A [`RangeBuilder`](crate::RangeBuilder)
/// makes one, and a [`PartitionIndex`] probes one without loading it all.
#[derive(Clone)]
pub struct RangeFilter<B = Buffer, O = Bytewise> {
    index: PartitionIndex<B, O>,
}

impl<B: AsRef<[u8]>> RangeFilter<B> {
    /// Opens a filter in [`Bytewise`] order, after checking every byte against the checksum.
    ///
    /// # Errors
    ///
    /// As [`open_with_order`](Self::open_with_order).
    pub fn open(bytes: B) -> Result<Self> {
        Self::open_with_order(bytes, Bytewise)
    }

    /// Opens a filter in [`Bytewise`] order, as
    /// [`open_unverified_with_order`](Self::open_unverified_with_order) does.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open), as far as the last few bytes show.
    pub fn open_unverified(bytes: B) -> Result<Self> {
        Self::open_unverified_with_order(bytes, Bytewise)
    }
}

impl<B: AsRef<[u8]>, O: KeyOrder> RangeFilter<B, O> {
    /// Opens stored bytes after checking every one against the checksum.
    ///
    /// # Errors
    ///
    /// If the bytes are not a filter, are damaged, come from a newer release, hold another kind of
    /// filter, or were built in another order.
    pub fn open_with_order(bytes: B, order: O) -> Result<Self> {
        verify(bytes.as_ref())?;
        Self::open_unverified_with_order(bytes, order)
    }

    /// Opens stored bytes in constant time, with no allocation. Damaged bytes may give wrong
    /// answers, but never a panic or undefined behaviour.
    ///
    /// # Errors
    ///
    /// As [`open_with_order`](Self::open_with_order), as far as the last few bytes show.
    pub fn open_unverified_with_order(bytes: B, order: O) -> Result<Self> {
        let trailer = Trailer::read(bytes.as_ref())?;
        if trailer.routing != Some(Routing::Range) {
            return Err(trailer.wrong_kind("a filter partitioned by key range"));
        }
        PartitionIndex::locate(bytes.as_ref(), bytes.as_ref().len() as u64)?;
        Ok(Self { index: PartitionIndex::open_unverified_with_order(bytes, order)? })
    }

    /// Whether any key may start with this prefix. It is cut to the longest form that the spec's
    /// [`PrefixRule`](crate::PrefixRule) stored, and with no such form the answer is maybe.
    ///
    /// With no rule, it can judge only the length that all keys were
    /// [added with](crate::RangeBuilder::add_with_prefix_into).
    ///
    /// ```
    /// use cribble::{RangeBuilder, RangeFilter};
    ///
    /// let (mut builder, mut stored) = (RangeBuilder::new("fpr=0.01%,until=/".parse()?)?, Vec::new());
    /// builder.add_into(b"user1/name", &mut stored)?;
    /// builder.finish_into(&mut stored)?;
    /// let filter = RangeFilter::open(stored)?;
    /// assert!(filter.contains_prefix(b"user1/") && !filter.contains_prefix(b"user22/na"));
    /// // No stored form is so short.
    /// assert!(filter.contains_prefix(b"item"));
    /// # Ok::<(), cribble::Error>(())
    /// ```
    pub fn contains_prefix(&self, prefix: &[u8]) -> bool {
        self.index.resolve(Lookup::Prefix(prefix)).is_none_or(|(mut partitions, hash)| {
            partitions.any(|number| self.partition_contains(number, hash))
        })
    }

    /// The bytes to store.
    pub fn as_bytes(&self) -> &[u8] {
        self.index.bytes.as_ref()
    }

    /// Gives back what holds the bytes.
    pub fn into_bytes(self) -> B {
        self.index.bytes
    }

    /// The index, which knows the family and counts the keys and the partitions.
    pub fn index(&self) -> &PartitionIndex<B, O> {
        &self.index
    }

    /// Picks the instruction set, for tests and benchmarks. The [index](Self::index) says which it is.
    pub fn set_backend(&mut self, backend: Backend) {
        self.index.set_backend(backend);
    }

    /// The partition of a key and its hash, unless the filter takes another hash.
    #[inline(always)]
    fn locate(&self, key: &[u8]) -> Option<(usize, u64)> {
        (self.index.hash_tag() == 0).then(|| self.index.by_range(key))
    }

    #[inline]
    fn partition_contains(&self, number: usize, hash: u64) -> bool {
        self.whole().partition(number).contains(&self.index.trailer, self.index.backend, hash)
    }

    #[inline]
    fn whole(&self) -> Partitions<'_> {
        Partitions::new(self.as_bytes(), self.index.footer)
    }
}

impl<B: AsRef<[u8]>, O: KeyOrder> Filter for RangeFilter<B, O> {
    fn contains(&self, key: &[u8]) -> bool {
        self.locate(key).is_none_or(|(number, hash)| self.partition_contains(number, hash))
    }

    #[track_caller]
    fn contains_batch(&self, keys: &[&[u8]], out: &mut [bool]) {
        if !worth_prefetching(self.as_bytes().len()) {
            check_lengths(keys, out);
            return out.iter_mut().zip(keys).for_each(|(out, key)| *out = self.contains(key));
        }
        let locate = |key: &&[u8]| {
            let (number, hash) = self.locate(key)?;
            self.whole().partition(number).prefetch(&self.index.trailer, hash);
            Some((number, hash))
        };
        pipeline(keys, out, locate, |located| {
            located.is_none_or(|(number, hash)| self.partition_contains(number, hash))
        });
    }

    fn expected_fpr(&self) -> f64 {
        self.whole().rate(&self.index.trailer, Basis::Expected)
    }

    fn stored_fpr(&self) -> f64 {
        self.whole().rate(&self.index.trailer, Basis::Stored)
    }

    fn size_in_bytes(&self) -> usize {
        self.as_bytes().len()
    }

    fn key_columns(&self) -> KeyColumns<'_> {
        self.index.key_columns()
    }
}

impl<B: AsRef<[u8]>, O> AsRef<[u8]> for RangeFilter<B, O> {
    fn as_ref(&self) -> &[u8] {
        self.index.bytes.as_ref()
    }
}

impl<B: AsRef<[u8]>, O> From<RangeFilter<B, O>> for Vec<u8> {
    /// Copies the bytes to store.
    fn from(filter: RangeFilter<B, O>) -> Self {
        filter.as_ref().into()
    }
}

impl<B, O> fmt::Debug for RangeFilter<B, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("RangeFilter").field(&self.index).finish()
    }
}

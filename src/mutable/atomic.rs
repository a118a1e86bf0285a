//! The blocked Bloom filter that threads share without a lock.

use alloc::vec;
use core::fmt;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicUsize};

use super::by_key::inserts_by_key;
use super::draft::{Draft, lines_for};
use super::fill::{self, Fill};
use crate::arch::kernels::bloom::with_k;
use crate::arch::kernels::bloom_scalar::{WORDS, positions};
use crate::arch::{Atomics, Memory, pipeline, wide_mul};
use crate::error::Result;
use crate::families::{BlockedBloom, LINE};
use crate::key::KeyHash;
use crate::probe::{Filter, HashFilter, probes_by_key};
use crate::spec::Spec;
use crate::store::{TRAILER_LEN, Trailer, addressable};

/// A blocked Bloom filter that any number of threads insert into and probe at once, as a memtable
/// needs. It takes no lock, and every access to its bits is atomic. Past its capacity its rate
/// rises; no key is lost. Keys may repeat, so [`expected_fpr`](Filter::expected_fpr) reads every bit.
///
/// # Ordering
///
/// A probe or a [`freeze`](Self::freeze) finds every key whose insert *happens before* it: earlier
/// on the same thread, or before a release that the reader has acquired. So insert the key here
/// first, and then publish the write as the engine does anyway, by its sequence number or its
/// skip list's link. A probe that races with the insert may answer either way.
///
/// The filter's own accesses are relaxed, so a "maybe" makes no other memory visible.
///
/// ```
/// use cribble::{AtomicBloom, Filter};
///
/// let filter = AtomicBloom::new("blocked:bits=10".parse()?, 1000)?;
/// std::thread::scope(|scope| {
///     scope.spawn(|| filter.insert(b"apple").unwrap());
///     scope.spawn(|| filter.insert(b"pear").unwrap());
/// });
/// assert!(filter.contains(b"apple"));
/// assert!(filter.freeze()?.contains(b"pear"));
/// # Ok::<(), cribble::Error>(())
/// ```
pub struct AtomicBloom {
    memory: Atomics,
    /// With no keys: `inserts` counts those.
    trailer: Trailer,
    capacity: u64,
    inserts: Alone,
}

/// Keeps the count, which every insert writes, off the cache lines that every probe reads.
#[repr(align(128))]
struct Alone(AtomicUsize);

/// Its words are in the CPU's byte order.
#[derive(Clone, Copy)]
struct Line<'a>(&'a [AtomicU32; WORDS]);

impl Line<'_> {
    #[inline(always)]
    fn test<const K: usize>(self, hash: u64) -> bool {
        let found = |(word, bit): (usize, u32)| self.0[word].load(Relaxed) >> bit;
        positions::<K>(hash).map(found).fold(1, |all, found| all & found) == 1
    }

    /// A repeat writes nothing, so the line stays in the readers' caches. That keeps the promised
    /// order: a load that happens after ours cannot see an older word, and bits are never cleared.
    #[inline(always)]
    fn set<const K: usize>(self, hash: u64) {
        if !self.test::<K>(hash) {
            for (word, bit) in positions::<K>(hash) {
                self.0[word].fetch_or(1 << bit, Relaxed);
            }
        }
    }
}

impl AtomicBloom {
    /// An empty filter of the size that [`MutableBloom::new`](crate::MutableBloom::new) gives.
    ///
    /// # Errors
    ///
    /// As there.
    pub fn new(spec: Spec, capacity: u64) -> Result<Self> {
        let len = addressable(lines_for(&spec, capacity)? * LINE as u64)?;
        let (memory, inserts) = (Atomics::new(Memory::zeroed(len)?), Alone(AtomicUsize::new(0)));
        Ok(Self { memory, trailer: spec.trailer(0, None), capacity, inserts })
    }

    inserts_by_key!();

    /// Adds a key by its hash.
    #[inline]
    pub fn insert_hash(&self, hash: KeyHash) {
        let line = self.line(hash);
        with_k!(self.trailer.k, |K| line.set::<K>(hash.to_raw()));
        self.count(1);
    }

    /// Adds keys by their hashes, with their cache misses overlapped. It updates the shared key
    /// count once, and so scales over threads better than single inserts.
    pub fn insert_hashes(&self, hashes: &[KeyHash]) {
        // Units take no memory.
        let (out, locate) = (&mut vec![(); hashes.len()], |hash: &KeyHash| self.locate(*hash));
        with_k!(self.trailer.k, |K| pipeline(hashes, out, locate, |(line, h)| line.set::<K>(h)));
        self.count(hashes.len());
    }

    /// A 32-bit count can overflow, and must not then claim that the filter is empty.
    #[inline]
    fn count(&self, more: usize) {
        if self.inserts.0.fetch_add(more, Relaxed).checked_add(more).is_none() {
            self.inserts.0.store(usize::MAX, Relaxed);
        }
    }

    /// Copies the filter to the stored format. Other threads may go on using it meanwhile. The key
    /// count is as [`MutableBloom::freeze`](crate::MutableBloom::freeze) stores it.
    ///
    /// # Errors
    ///
    /// If memory runs out.
    pub fn freeze(&self) -> Result<BlockedBloom> {
        let len = (self.memory.lines().len() * LINE) as u64;
        let mut draft = Draft::zeroed(len, self.trailer, self.capacity)?;
        let copies = draft.payload_mut().as_chunks_mut().0.iter_mut();
        copies.zip(self.stored_lines()).for_each(|(copy, line)| *copy = line);
        draft.trailer.add_keys(self.key_count());
        draft.recount();
        Ok(draft.freeze())
    }

    /// Removes every key, and keeps the size. No other thread may be using it, since a key that was
    /// inserted meanwhile could be half lost.
    pub fn clear(&mut self) {
        self.memory.lines().as_flattened().iter().for_each(|word| word.store(0, Relaxed));
        *self.inserts.0.get_mut() = 0;
    }

    /// How many keys it was sized for.
    pub fn capacity(&self) -> u64 {
        self.capacity
    }

    /// How many inserts there have been. Every repeat counts.
    pub fn key_count(&self) -> u64 {
        self.inserts.0.load(Relaxed) as u64
    }

    /// As [`MutableBloom::distinct_keys`](crate::MutableBloom::distinct_keys).
    pub fn distinct_keys(&self) -> u64 {
        Fill::of(self.stored_lines(), self.trailer.k).distinct(self.key_count())
    }

    fn stored_lines(&self) -> impl Iterator<Item = [u8; LINE]> {
        let bytes = |word: &AtomicU32| word.load(Relaxed).to_le_bytes();
        self.memory.lines().iter().map(move |line| bytemuck::cast(line.each_ref().map(bytes)))
    }

    /// Which hash the keys go in by: 0 for XXH3, or the caller's own number.
    #[inline]
    pub fn hash_tag(&self) -> u8 {
        self.trailer.hash_tag
    }

    #[inline(always)]
    fn index(&self, hash: KeyHash) -> usize {
        wide_mul(hash.to_raw(), self.memory.lines().len() as u64).0 as usize
    }

    #[inline(always)]
    fn line(&self, hash: KeyHash) -> Line<'_> {
        Line(&self.memory.lines()[self.index(hash)])
    }

    #[inline(always)]
    fn locate(&self, hash: KeyHash) -> (Line<'_>, u64) {
        self.memory.prefetch(self.index(hash));
        (self.line(hash), hash.to_raw())
    }
}

impl Filter for AtomicBloom {
    probes_by_key!();

    fn expected_fpr(&self) -> f64 {
        fill::rate(self.stored_lines(), self.trailer.k, self.key_count())
    }

    fn size_in_bytes(&self) -> usize {
        self.memory.lines().len() * LINE + TRAILER_LEN
    }
}

impl HashFilter for AtomicBloom {
    #[inline]
    fn contains_hash(&self, hash: KeyHash) -> bool {
        let line = self.line(hash);
        with_k!(self.trailer.k, |K| line.test::<K>(hash.to_raw()))
    }

    #[track_caller]
    fn contains_hashes(&self, hashes: &[KeyHash], out: &mut [bool]) {
        let locate = |hash: &KeyHash| self.locate(*hash);
        with_k!(self.trailer.k, |K| pipeline(hashes, out, locate, |(line, h)| line.test::<K>(h)));
    }

    #[inline]
    fn prefetch(&self, hash: KeyHash) {
        self.locate(hash);
    }

    fn hash_tag(&self) -> u8 {
        self.hash_tag()
    }
}

impl fmt::Debug for AtomicBloom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AtomicBloom")
            .field("keys", &self.key_count())
            .field("bytes", &self.size_in_bytes())
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_count_sticks_at_its_limit() {
        let filter = AtomicBloom::new("blocked:bits=10".parse().unwrap(), 100).unwrap();
        filter.count(usize::MAX - 1);
        filter.insert_hashes(&[KeyHash::of_u64(1); 3]);
        filter.insert_hash(KeyHash::of_u64(2));
        assert_eq!(filter.key_count(), usize::MAX as u64);
        assert_eq!(filter.freeze().unwrap().key_count(), 2);
    }
}

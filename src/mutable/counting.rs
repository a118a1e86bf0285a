//! The Bloom filter that takes removals.

use alloc::vec;
use core::cell::RefCell;

use super::by_key::inserts_by_key;
use super::draft::{Draft, lines_for};
use super::fill::Fill;
use crate::arch::{Backend, pipeline};
use crate::error::Result;
use crate::families::blocked::model;
use crate::families::counting::{self, BLOCK, Counting};
use crate::families::rate::least;
use crate::families::{Basis, BlockedBloom, Design, LINE, Whole};
use crate::key::{KeyHash, hash_in_chunks};
use crate::probe::{Filter, HashFilter, probes_by_key};
use crate::spec::Spec;
use crate::store::{Family, Trailer, check_hash_tag};

/// A blocked Bloom filter with a 4-bit counter for each bit, so that keys can be removed. It takes
/// four times the memory for the same rate, and a key touches four adjacent cache lines.
///
/// It is a multiset: a key inserted twice stays until it is removed twice. A counter that reaches
/// 15 sticks there, so overflow costs false positives and never a member. Within capacity at 10 bits
/// a key, distinct keys bring fewer than one counter in 10^13 that far.
///
/// **Remove only keys that are in the set.** Most others are refused, but a false positive looks
/// like a member. Removing one takes counts from real members, which may then be answered "no".
///
/// [`expected_fpr`](Filter::expected_fpr) reads every counter, so that it allows for stuck ones.
///
/// ```
/// use cribble::{AnyFilter, CountingBloom, Filter};
///
/// let mut filter = CountingBloom::new("blocked:fpr=1%".parse()?, 1000)?;
/// filter.insert_batch(&[b"apple", b"pear"])?;
/// assert!(filter.remove(b"apple")?);
/// assert!(!filter.contains(b"apple"));
///
/// let stored = filter.seal().to_vec();
/// assert!(AnyFilter::open(&stored)?.contains(b"pear"));
/// assert!(CountingBloom::open(&stored, 0)?.remove(b"pear")?);
/// # Ok::<(), cribble::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct CountingBloom {
    draft: Draft,
}

impl CountingBloom {
    /// An empty filter with a counter for each bit that
    /// [`MutableBloom::new`](crate::MutableBloom::new) gives. So the spec describes the frozen
    /// filter, and `bits=10` takes 40 bits a key here.
    ///
    /// # Errors
    ///
    /// As there.
    pub fn new(spec: Spec, capacity: u64) -> Result<Self> {
        let trailer = Trailer { family: Family::Counting, ..spec.trailer(0, None) };
        let len = lines_for(&spec, capacity)? * BLOCK as u64;
        Ok(Self { draft: Draft::zeroed(len, trailer, capacity)? })
    }

    /// Copies what [`seal`](Self::seal) gave, to change it further. `hash_tag` names the hash that
    /// keys will come by: 0 for XXH3. To probe the bytes in place, use an
    /// [`AnyFilter`](crate::AnyFilter).
    ///
    /// # Errors
    ///
    /// If the bytes are not a sound counting filter with that hash tag, or if memory runs out.
    pub fn open(stored: &[u8], hash_tag: u8) -> Result<Self> {
        Ok(Self { draft: Draft::open(stored, Family::Counting, BLOCK, hash_tag)? })
    }

    inserts_by_key!(mut draft);

    /// Adds a key by its hash.
    #[inline]
    pub fn insert_hash(&mut self, hash: KeyHash) {
        let k = self.draft.trailer.k;
        counting::insert(self.draft.payload_mut(), k, hash.to_raw());
        self.draft.trailer.add_keys(1);
    }

    /// Adds keys by their hashes, with their cache misses overlapped.
    pub fn insert_hashes(&mut self, hashes: &[KeyHash]) {
        self.change_each(hashes, Self::insert_hash);
    }

    /// Removes a key that is in the set. Returns `false`, and changes nothing, if the filter can
    /// tell that it is not.
    ///
    /// # Errors
    ///
    /// Only if the filter has a hash tag other than 0. Nothing is then removed.
    #[inline]
    pub fn remove(&mut self, key: &[u8]) -> Result<bool> {
        check_hash_tag(self.hash_tag()).map(|()| self.remove_hash(KeyHash::of(key)))
    }

    /// Removes keys in order, with their cache misses overlapped, and returns how many were found.
    ///
    /// # Errors
    ///
    /// As [`remove`](Self::remove).
    pub fn remove_batch(&mut self, keys: &[&[u8]]) -> Result<usize> {
        check_hash_tag(self.hash_tag())?;
        let mut found = 0;
        hash_in_chunks(keys, |_, hashes| found += self.remove_hashes(hashes));
        Ok(found)
    }

    /// As [`remove`](Self::remove), by hash.
    #[inline]
    pub fn remove_hash(&mut self, hash: KeyHash) -> bool {
        let Trailer { k, keys, .. } = self.draft.trailer;
        let found = counting::remove(self.draft.payload_mut(), k, hash.to_raw());
        self.draft.trailer.keys = keys.saturating_sub(found.into());
        found
    }

    /// As [`remove_batch`](Self::remove_batch), by hash.
    pub fn remove_hashes(&mut self, hashes: &[KeyHash]) -> usize {
        let mut found = 0;
        self.change_each(hashes, |filter, hash| found += usize::from(filter.remove_hash(hash)));
        found
    }

    #[inline(always)]
    fn change_each(&mut self, hashes: &[KeyHash], mut change: impl FnMut(&mut Self, KeyHash)) {
        // The two stages take turns with the filter. Their answers are units, which take no memory.
        let (filter, out) = (RefCell::new(self), &mut vec![(); hashes.len()]);
        let locate = |&hash: &KeyHash| {
            filter.borrow().prefetch(hash);
            hash
        };
        pipeline(hashes, out, locate, |hash| change(&mut filter.borrow_mut(), hash));
    }

    /// Brings the trailer and its checksum up to date, and gives the bytes to store, counters and
    /// all. The filter can go on changing afterwards.
    pub fn seal(&mut self) -> &[u8] {
        self.draft.seal()
    }

    /// The blocked Bloom filter that gives the same answers, in a quarter of the size.
    ///
    /// A blocked filter's expected rate follows from its key count. So repeats are taken out of the
    /// count, as in [`MutableBloom::freeze`](crate::MutableBloom::freeze), and if removed keys have
    /// left counters stuck, it is raised as far as the rate needs.
    ///
    /// # Errors
    ///
    /// If memory runs out.
    pub fn freeze(&self) -> Result<BlockedBloom> {
        let blocks = counting::blocks(self.draft.payload());
        let lines = blocks.len() as u64;
        let trailer = Trailer { family: Family::Blocked, ..self.draft.trailer };
        let mut frozen = Draft::zeroed(lines * LINE as u64, trailer, self.capacity())?;
        for (line, block) in frozen.payload_mut().as_chunks_mut().0.iter_mut().zip(blocks) {
            *line = counting::to_line(block);
        }
        frozen.recount();
        if counting::any_stuck(self.draft.payload()) {
            // The model reaches 1 before 2^16 keys a line.
            let rate = self.expected_fpr();
            let explains = |keys| model::rate(keys, lines, trailer.k) >= rate;
            frozen.trailer.keys = least(frozen.trailer.keys, lines << 16, explains);
        }
        Ok(frozen.freeze())
    }

    /// As [`MutableBloom::distinct_keys`](crate::MutableBloom::distinct_keys), for the keys that are
    /// in the set now.
    pub fn distinct_keys(&self) -> u64 {
        let lines = counting::blocks(self.draft.payload()).iter().map(counting::to_line);
        Fill::of(lines, self.draft.trailer.k).distinct(self.key_count())
    }

    /// Removes every key, and keeps the size.
    pub fn clear(&mut self) {
        self.draft.clear();
    }

    /// As [`MutableBloom::capacity`](crate::MutableBloom::capacity).
    pub fn capacity(&self) -> u64 {
        self.draft.capacity
    }

    /// Inserts less removals.
    pub fn key_count(&self) -> u64 {
        self.draft.trailer.keys
    }

    /// Which hash the keys go in by: 0 for XXH3, or the caller's own number.
    #[inline]
    pub fn hash_tag(&self) -> u8 {
        self.draft.trailer.hash_tag
    }
}

impl Filter for CountingBloom {
    probes_by_key!();

    fn expected_fpr(&self) -> f64 {
        Whole::of(self.draft.payload()).rate(&self.draft.trailer, Basis::Stored)
    }

    fn size_in_bytes(&self) -> usize {
        self.draft.stored_len()
    }
}

impl HashFilter for CountingBloom {
    #[inline]
    fn contains_hash(&self, hash: KeyHash) -> bool {
        let (whole, k) = (Whole::of(self.draft.payload()), self.draft.trailer.k);
        Counting::contains(whole, Backend::best(), k, hash.to_raw())
    }

    #[track_caller]
    fn contains_hashes(&self, hashes: &[KeyHash], out: &mut [bool]) {
        Whole::of(self.draft.payload()).contains_all(
            &self.draft.trailer,
            Backend::best(),
            hashes,
            out,
        );
    }

    #[inline]
    fn prefetch(&self, hash: KeyHash) {
        Counting::prefetch(Whole::of(self.draft.payload()), self.draft.trailer.k, hash.to_raw());
    }

    fn hash_tag(&self) -> u8 {
        self.hash_tag()
    }
}

//! The public type, and its changes one key at a time.

use core::fmt;

use super::generation::Generation;
use super::plan;
use crate::arch::{Backend, dispatch_one};
use crate::error::{Error, Result};
use crate::families::dynamic::{GENERATIONS, rate};
use crate::key::{KeyColumn, KeyColumns, KeyHash};
use crate::probe::{Filter, HashFilter, probes_by_key};
use crate::store::{Description, check_hash_tag};

/// A filter that grows as keys come, keeps its rate, and takes removals.
///
/// It is a multiset: a key that was added many times stays until it is removed as often. The first
/// four copies take the room of a key each, and all the rest 16 bytes together.
///
/// Nearly every probe reads one cache line. Past its capacity or, if it was given none, past four
/// million keys, it reads two; past both, three. It grows some tens of thousands of keys at a time,
/// so an insert never waits for the whole filter to move.
///
/// ```
/// use cribble::{AnyFilter, DynamicFilter, Filter};
///
/// let mut filter = DynamicFilter::new(0.01)?;
/// filter.insert_batch(&[b"apple", b"pear"])?;
/// assert!(filter.remove(b"apple")?);
/// assert!(!filter.contains(b"apple"));
///
/// let stored = filter.to_bytes()?;
/// assert!(AnyFilter::open(&stored)?.contains(b"pear"));
/// assert!(DynamicFilter::open(&stored, 0)?.remove(b"pear")?);
/// # Ok::<(), cribble::Error>(())
/// ```
#[derive(Clone)]
pub struct DynamicFilter {
    /// From the shortest fingerprints to the longest.
    pub(super) generations: [Generation; GENERATIONS],
    pub(super) len: u64,
    pub(super) fpr: f64,
    pub(super) hash_tag: u8,
    pub(super) backend: Backend,
    pub(super) description: Description,
}

impl DynamicFilter {
    /// An empty filter, which allocates nothing yet, and stays under the rate `fpr` at any size. At 1%
    /// it takes at most 24 bits a key from 100,000 keys up.
    ///
    /// # Errors
    ///
    /// Unless `fpr` is from 1e-9 to 0.5.
    pub fn new(fpr: f64) -> Result<Self> {
        Self::with_capacity(fpr, 0)
    }

    /// The smallest filter that stays under the rate `fpr` with so many keys at a time: 10.1 to 10.4 bits a key
    /// at 1%. With more it grows, and stays under twice that rate.
    ///
    /// # Errors
    ///
    /// As [`new`](Self::new), past 4,000,000,000 keys, or if memory runs out.
    pub fn with_capacity(fpr: f64, keys: u64) -> Result<Self> {
        let mut filter = Self::of(fpr, plan::generations(fpr, keys)?)?;
        if keys > 0 {
            filter.generations[0].make_room(keys)?;
        }
        Ok(filter)
    }

    /// One with no shards, given each generation's universe and limit.
    pub(super) fn of(fpr: f64, plan: [(u64, u64); GENERATIONS]) -> Result<Self> {
        let [first, middle, last] = plan.map(Generation::new);
        let (generations, description) = ([first?, middle?, last?], Description::default());
        Ok(Self { generations, len: 0, fpr, hash_tag: 0, backend: Backend::best(), description })
    }

    /// Names the caller's own hash, as [`Spec::with_hash_tag`](crate::Spec::with_hash_tag) does. With
    /// a tag other than 0, changes by key are errors, and probes by key answer maybe.
    ///
    /// # Errors
    ///
    /// If the filter has keys, which went in by another hash.
    pub fn with_hash_tag(self, tag: u8) -> Result<Self> {
        if tag != self.hash_tag && !self.is_empty() {
            return Err(Error::InvalidSpec("only an empty filter takes another hash tag".into()));
        }
        Ok(Self { hash_tag: tag, ..self })
    }

    /// Adds a key, or one more copy of it.
    ///
    /// # Errors
    ///
    /// As [`insert_hash`](Self::insert_hash), or if the filter has a hash tag other than 0.
    #[inline]
    pub fn insert(&mut self, key: &[u8]) -> Result<()> {
        check_hash_tag(self.hash_tag)?;
        self.description.took_bytes();
        self.insert_hash(KeyHash::of(key))
    }

    /// Adds a key by its hash.
    ///
    /// # Errors
    ///
    /// If memory runs out, or past 4,000,000,000 distinct keys. The filter is then as it was.
    #[inline(always)]
    pub fn insert_hash(&mut self, hash: KeyHash) -> Result<()> {
        let (first, hash, _none) = (&mut self.generations[0], hash.to_raw(), ());
        let done = dispatch_one!(self.backend, |simd, first, hash, _none| {
            first.has_grid() && first.distinct < first.limit && first.quick_insert(simd, hash)
        });
        if !done {
            self.insert_anywhere(hash)?;
        }
        self.len += 1;
        Ok(())
    }

    #[inline(never)]
    fn insert_anywhere(&mut self, hash: u64) -> Result<()> {
        let Some(to) = self.generations.iter_mut().find(|it| it.distinct < it.limit) else {
            return Err(Error::TooLarge("a dynamic filter holds at most 4,000,000,000 keys"));
        };
        let (backend, tried) = (self.backend, to.has_grid() || to.shards.is_empty());
        dispatch_one!(
            backend,
            |simd, to, hash, backend| match !tried && to.quick_insert(simd, hash) {
                true => Ok(()),
                false => to.insert(backend, hash),
            }
        )
    }

    /// Adds a key unless the filter answers maybe for it, and says whether it did: for dropping the
    /// repeats of a stream. A key that is there is never called new. A false positive is not added, so
    /// remove only the keys that were.
    ///
    /// ```
    /// let mut seen = cribble::DynamicFilter::new(1e-6)?;
    /// assert!(seen.insert_new(b"apple")?);
    /// assert!(!seen.insert_new(b"apple")?);
    /// assert_eq!(seen.len(), 1);
    /// # Ok::<(), cribble::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`insert`](Self::insert).
    #[inline]
    pub fn insert_new(&mut self, key: &[u8]) -> Result<bool> {
        check_hash_tag(self.hash_tag)?;
        self.description.took_bytes();
        self.insert_new_hash(KeyHash::of(key))
    }

    /// As [`insert_new`](Self::insert_new), by hash.
    ///
    /// # Errors
    ///
    /// As [`insert_hash`](Self::insert_hash).
    #[inline]
    pub fn insert_new_hash(&mut self, hash: KeyHash) -> Result<bool> {
        if self.contains_hash(hash) { Ok(false) } else { self.insert_hash(hash).map(|()| true) }
    }

    /// Removes one copy of a key. Returns `false`, and changes nothing, if the filter can tell that it
    /// has none.
    ///
    /// **Remove only keys that were added.** As in any filter, a false positive looks like a member,
    /// and removing it removes that member.
    ///
    /// # Errors
    ///
    /// Only if the filter has a hash tag other than 0. Nothing is then removed.
    #[inline]
    pub fn remove(&mut self, key: &[u8]) -> Result<bool> {
        check_hash_tag(self.hash_tag).map(|()| self.remove_hash(KeyHash::of(key)))
    }

    /// As [`remove`](Self::remove), by hash.
    #[inline(always)]
    pub fn remove_hash(&mut self, hash: KeyHash) -> bool {
        let (generations, hash, backend) = (&mut self.generations, hash.to_raw(), self.backend);
        let found = dispatch_one!(backend, |simd, generations, hash, backend| {
            if !is_one_grid(generations) {
                return remove_anywhere(generations, hash, backend);
            }
            let [first, ..] = generations;
            first.quick_remove(simd, hash).unwrap_or_else(|| first.remove(backend, hash))
        });
        self.len -= u64::from(found);
        found
    }

    /// Removes every key, forgets their kinds, and keeps the memory.
    pub fn clear(&mut self) {
        self.generations.iter_mut().for_each(Generation::clear);
        self.description.clear();
        self.len = 0;
    }

    /// Gives back the memory that removals have left unused. No answer changes, and the filter grows
    /// again as it needs to.
    ///
    /// # Errors
    ///
    /// If there is no memory to write the smaller parts into. No key is lost.
    pub fn shrink_to_fit(&mut self) -> Result<()> {
        self.generations.iter_mut().try_for_each(Generation::shrink_to_fit)
    }

    /// As `clone`, which aborts if memory runs out.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`].
    pub fn try_clone(&self) -> Result<Self> {
        let [first, middle, last] = self.generations.each_ref().map(Generation::try_clone);
        let description = self.description.with(KeyColumns::default())?;
        Ok(Self { generations: [first?, middle?, last?], description, ..*self })
    }

    /// As [`MutableBloom::describe`](crate::MutableBloom::describe).
    ///
    /// # Errors
    ///
    /// As there. The filter is then unchanged.
    pub fn describe(&mut self, columns: &[KeyColumn]) -> Result<()> {
        self.description = self.description.with(columns.iter().copied())?;
        Ok(())
    }

    /// Inserts less removals, so each copy of a key counts.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Whether it has no key.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// About how many distinct keys it can hold before it grows.
    pub fn capacity(&self) -> u64 {
        self.generations.iter().map(Generation::capacity).sum()
    }

    /// The rate that it was made for. [`expected_fpr`](Filter::expected_fpr) is the one that it has.
    pub fn fpr(&self) -> f64 {
        self.fpr
    }

    /// The bytes that it has allocated. That is about 1% more than
    /// [`size_in_bytes`](Filter::size_in_bytes), until keys are removed.
    pub fn memory_in_bytes(&self) -> usize {
        self.generations.iter().map(Generation::memory).sum::<usize>() + self.description.len()
    }

    /// Which hash the keys go in by: 0 for XXH3, or the caller's own number.
    #[inline]
    pub fn hash_tag(&self) -> u8 {
        self.hash_tag
    }

    /// Picks the instruction set, for tests and benchmarks. In a program compiled for AVX2 or better,
    /// single keys mostly use that regardless.
    pub fn set_backend(&mut self, backend: Backend) {
        self.backend = backend;
    }

    /// The generations that have keys.
    #[inline(always)]
    pub(super) fn used(&self) -> impl Iterator<Item = &Generation> {
        self.generations.iter().filter(|generation| generation.distinct > 0)
    }
}

/// Whether the filter is as it was sized. Its operations then take the shortest way.
#[inline(always)]
fn is_one_grid([first, middle, last]: &[Generation; GENERATIONS]) -> bool {
    first.has_grid() && middle.distinct | last.distinct == 0
}

#[inline(never)]
fn contains_anywhere(generations: &[Generation; GENERATIONS], hash: u64, backend: Backend) -> bool {
    dispatch_one!(backend, |simd, generations, hash, backend| {
        // The CPU does not look far enough ahead to overlap this miss with the others by itself.
        let [.., last] = generations;
        if last.distinct > 0 {
            last.prefetch(hash);
        }
        // No early exit: which generation has a member is a coin toss.
        let mut found = false;
        for it in generations {
            if it.distinct > 0 {
                found |= it.quick_test(simd, hash).unwrap_or_else(|| it.contains(backend, hash));
            }
        }
        found
    })
}

/// Takes the longest fingerprint that matches.
#[inline(never)]
fn remove_anywhere(
    generations: &mut [Generation; GENERATIONS],
    hash: u64,
    backend: Backend,
) -> bool {
    dispatch_one!(backend, |simd, generations, hash, backend| {
        for it in generations.iter_mut().rev() {
            if it.distinct > 0
                && it.quick_remove(simd, hash).unwrap_or_else(|| it.remove(backend, hash))
            {
                return true;
            }
        }
        false
    })
}

impl Filter for DynamicFilter {
    probes_by_key!();

    fn expected_fpr(&self) -> f64 {
        rate(&self.generations.each_ref().map(Generation::record))
    }

    fn size_in_bytes(&self) -> usize {
        self.stored_len()
    }

    fn key_columns(&self) -> KeyColumns<'_> {
        self.description.columns().growing()
    }
}

impl HashFilter for DynamicFilter {
    #[inline(always)]
    fn contains_hash(&self, hash: KeyHash) -> bool {
        let (generations, hash, backend) = (&self.generations, hash.to_raw(), self.backend);
        dispatch_one!(backend, |simd, generations, hash, backend| {
            if !is_one_grid(generations) {
                return contains_anywhere(generations, hash, backend);
            }
            let [first, ..] = generations;
            first.quick_test(simd, hash).unwrap_or_else(|| first.contains(backend, hash))
        })
    }

    #[track_caller]
    fn contains_hashes(&self, hashes: &[KeyHash], out: &mut [bool]) {
        self.contains_all(hashes, out);
    }

    #[inline]
    fn prefetch(&self, hash: KeyHash) {
        self.used().for_each(|generation| generation.prefetch(hash.to_raw()));
    }

    fn hash_tag(&self) -> u8 {
        self.hash_tag
    }
}

impl fmt::Debug for DynamicFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DynamicFilter")
            .field("fpr", &self.fpr)
            .field("keys", &self.len)
            .field("bytes", &self.stored_len())
            .finish_non_exhaustive()
    }
}

//! Building a locator from hashes in any order.

use alloc::vec::Vec;
use core::fmt;
use core::mem::replace;

use super::directory::{LEAST_BITS, fingerprint_bits};
use super::sort::{Pair, Sorter, key_changes, settle};
use super::view::Locator;
use super::writer::{Gathered, Writer};
use crate::build::{Bins, Scratch};
use crate::error::{Error, Result};
use crate::key::KeyHash;
use crate::store::{Buffer, MAX_KEYS, check_hash_tag, reserve, resize};

/// Pairs are grouped by the top bits of their hashes, so that no fingerprint is in two groups.
const GROUPS: usize = 1 << LEAST_BITS;

/// So many pairs are enough for huge pages.
const SLICE: usize = 512 << 10;

/// So many pairs stay in cache while they are written.
const STRETCH: usize = 4 << 10;

fn group_of(pair: Pair) -> usize {
    (pair.key >> (u64::BITS - LEAST_BITS)) as usize
}

/// Pairs in order of their groups. A group is its run in every slice.
#[derive(Default)]
struct Slice {
    pairs: Scratch<Pair>,
    runs: Bins,
}

/// Collects keys with their places, and builds a [`Locator`]. The same distinct pairs give the same
/// bytes, in any order and on any CPU.
///
/// It holds 12 bytes a pair, and twice the result more while it finishes. It takes at most
/// 4,000,000,000 pairs: build a larger locator in parts, and [merge](crate::LocatorMerger) them.
///
/// ```
/// use cribble::{KeyHash, LocatorBuilder};
///
/// let mut builder = LocatorBuilder::new(0.01)?;
/// builder.add_hashes(7, &[KeyHash::of(b"apple"), KeyHash::of(b"pear")]);
/// builder.add(2, b"pear");
/// let locator = builder.finish()?;
/// assert!(locator.places(KeyHash::of(b"pear")).eq([2, 7]));
/// # Ok::<(), cribble::Error>(())
/// ```
pub struct LocatorBuilder {
    fpr: f64,
    capacity: u64,
    hash_tag: u8,
    /// The pairs that are in no slice yet.
    staged: Vec<Pair>,
    slices: Vec<Slice>,
    /// The latest pair of each group.
    latest: Vec<Pair>,
    pairs: u64,
    /// Why a pair was not kept.
    lost: Option<Error>,
}

impl LocatorBuilder {
    /// A builder of locators in which an absent key gets any place with a chance of at most `fpr`.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidSpec`] unless the rate is from 2^-32 to 0.5.
    pub fn new(fpr: f64) -> Result<Self> {
        Self::with_capacity(fpr, 0)
    }

    /// As [`new`](Self::new), with room for so many distinct `keys` if fewer go in. Locators of one
    /// capacity keep the rate between them, merged or not, until they hold that many in all. Each
    /// doubling of the room costs a bit a key.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidSpec`] also if 64-bit hashes cannot give the rate for so many keys.
    pub fn with_capacity(fpr: f64, keys: u64) -> Result<Self> {
        fingerprint_bits(fpr, keys)?;
        let (staged, slices, latest, pairs, hash_tag, lost) = Default::default();
        Ok(Self { fpr, capacity: keys, hash_tag, staged, slices, latest, pairs, lost })
    }

    /// Says that the hashes are the caller's own, as [`Spec::with_hash_tag`](crate::Spec::with_hash_tag)
    /// does. Set it before adding any.
    pub fn set_hash_tag(&mut self, tag: u8) {
        self.hash_tag = tag;
    }

    /// Records that a place holds a key. Under a hash tag, this fails the build.
    pub fn add(&mut self, place: u32, key: &[u8]) {
        match check_hash_tag(self.hash_tag) {
            Ok(()) => self.add_hashes(place, &[KeyHash::of(key)]),
            Err(error) => self.lost = Some(error),
        }
    }

    /// Records that a place holds these keys. Places may come in any order, and again.
    ///
    /// A pair takes as many bits as the highest place does, so number places densely from zero.
    pub fn add_hashes(&mut self, place: u32, hashes: &[KeyHash]) {
        if self.lost.is_none() {
            self.lost = self.keep(place, hashes).err();
        }
    }

    /// Builds the locator, and leaves the builder empty.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`], after which the pairs are still there to try again with, and
    /// [`Error::InvalidSpec`] if they have too many keys for the rate. If a pair could not be added,
    /// this and every later call give the reason.
    pub fn finish(&mut self) -> Result<Locator> {
        self.lost.clone().map_or(Ok(()), Err)?;
        if !self.staged.is_empty() {
            self.close_slice()?;
        }
        self.staged = Vec::new();
        // The fingerprints' length follows from the distinct keys, which only a sort can count.
        let bits = fingerprint_bits(self.fpr, self.sort()?.max(self.capacity))?;
        let locator = Locator::open_unverified(self.write(bits)?)?;
        (self.slices, self.latest, self.pairs) = Default::default();
        Ok(locator)
    }

    fn keep(&mut self, place: u32, hashes: &[KeyHash]) -> Result<()> {
        if self.pairs + hashes.len() as u64 > MAX_KEYS {
            return Err(Error::TooLarge(
                "one build of a locator takes at most 4,000,000,000 pairs",
            ));
        }
        if self.latest.is_empty() {
            resize(&mut self.latest, GROUPS, Pair::default)?;
            // Each starts as a pair of some other group, which none of its own can repeat.
            self.latest[0].key = u64::MAX;
        }
        for hashes in hashes.chunks(STRETCH) {
            if self.staged.len() + hashes.len() > SLICE {
                self.close_slice()?;
            }
            reserve(&mut self.staged, hashes.len())?;
            let (before, latest) = (self.staged.len(), &mut self.latest[..GROUPS]);
            let pairs = hashes.iter().map(|hash| Pair { key: hash.to_raw(), place });
            // This drops nearly all repeats of a column with few values.
            self.staged
                .extend(pairs.filter(|&pair| replace(&mut latest[group_of(pair)], pair) != pair));
            self.pairs += (self.staged.len() - before) as u64;
        }
        Ok(())
    }

    fn close_slice(&mut self) -> Result<()> {
        let mut slice = Slice::default();
        let pairs = slice.pairs.fit(self.staged.len())?;
        slice.runs.sort(self.staged.iter().copied(), GROUPS, group_of, pairs)?;
        reserve(&mut self.slices, 1)?;
        self.slices.push(slice);
        self.staged.clear();
        Ok(())
    }

    /// Sorts each group across its runs, and counts the distinct hashes.
    fn sort(&mut self) -> Result<u64> {
        let (mut sorter, mut keys) = (Sorter::default(), 0);
        for group in 0..GROUPS {
            let mut sorted = sorter.sort(self.runs(group), u64::BITS - LEAST_BITS)?;
            keys += sorted.len().min(1) + key_changes(sorted);
            for Slice { pairs, runs } in &mut self.slices {
                let own;
                (own, sorted) = sorted.split_at(runs.range(group).len());
                pairs[runs.range(group)].copy_from_slice(own);
            }
        }
        Ok(keys as u64)
    }

    fn runs(&self, group: usize) -> impl Iterator<Item = &[Pair]> + Clone {
        self.slices.iter().map(move |slice| &slice.pairs[slice.runs.range(group)])
    }

    /// Cuts the sorted hashes to fingerprints of so many `bits`, and writes them.
    fn write(&self, bits: u32) -> Result<Buffer> {
        let mut out = Gathered::new(3 * self.pairs as usize)?;
        let (mut writer, mut stretch) = (Writer::new(bits, self.hash_tag), Vec::<Pair>::new());
        let cut = |pair: &Pair| Pair { key: pair.key >> (u64::BITS - bits), ..*pair };
        let runs = (0..GROUPS).flat_map(|group| self.runs(group));
        let mut pieces = runs.flat_map(|run| run.chunks(STRETCH)).peekable();
        while let Some(piece) = pieces.next() {
            reserve(&mut stretch, piece.len())?;
            stretch.extend(piece.iter().map(cut));
            // The last fingerprint waits if it goes on.
            let next = pieces.peek().map(|piece| cut(&piece[0]).key);
            let whole = stretch.partition_point(|pair| Some(pair.key) != next);
            if whole >= STRETCH / 2 || next.is_none() {
                // Keys that share a fingerprint share its list of places.
                settle(&mut stretch[..whole], 0);
                writer.push(&stretch[..whole], 0, |bytes| out.write(bytes))?;
                stretch.drain(..whole);
            }
        }
        writer.finish(|bytes| out.write(bytes))?;
        out.finish()
    }
}

impl fmt::Debug for LocatorBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocatorBuilder")
            .field("fpr", &self.fpr)
            .field("pairs", &self.pairs)
            .finish_non_exhaustive()
    }
}

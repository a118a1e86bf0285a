//! Building a locator from hashes in any order.

use alloc::vec::Vec;
use core::fmt;

use super::directory::{LEAST_BITS, fingerprint_bits};
use super::sort::{Pair, Sorter, key_changes, settle};
use super::view::Locator;
use super::writer::Writer;
use crate::error::{Error, Result};
use crate::key::KeyHash;
use crate::store::{MAX_KEYS, check_hash_tag, reserve, resize};

/// Collects keys with their places, and builds a [`Locator`]. The same distinct pairs give the same
/// bytes, in any order and on any CPU.
///
/// It holds 12 bytes a pair until it finishes, and at most 4,000,000,000 pairs. Build a larger
/// locator in parts, and [merge](crate::LocatorMerger) them.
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
    /// The pairs, by the top [`LEAST_BITS`] of their hashes. So no fingerprint is in two groups.
    groups: Vec<Vec<Pair>>,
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
        Ok(Self { fpr, capacity: keys, hash_tag: 0, groups: Vec::new(), pairs: 0, lost: None })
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

    fn keep(&mut self, place: u32, hashes: &[KeyHash]) -> Result<()> {
        if self.pairs + hashes.len() as u64 > MAX_KEYS {
            return Err(Error::TooLarge(
                "one build of a locator takes at most 4,000,000,000 pairs",
            ));
        }
        resize(&mut self.groups, 1 << LEAST_BITS, Vec::new)?;
        for hash in hashes {
            let pair = Pair { key: hash.to_raw(), place };
            let group = &mut self.groups[(pair.key >> (64 - LEAST_BITS)) as usize];
            // This drops nearly all repeats of a column with few values.
            if group.last() != Some(&pair) {
                reserve(group, 1)?;
                group.push(pair);
                self.pairs += 1;
            }
        }
        Ok(())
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
        // The fingerprints' length follows from the distinct keys, which only a sort can count.
        let (mut sorter, mut keys) = (Sorter::default(), 0);
        for group in self.groups.iter_mut().filter(|group| !group.is_empty()) {
            let sorted = sorter.sort(group, 64 - LEAST_BITS)?;
            keys += 1 + key_changes(sorted) as u64;
            group.copy_from_slice(sorted);
        }
        drop(sorter);
        let bits = fingerprint_bits(self.fpr, keys.max(self.capacity))?;
        let (mut writer, mut stretch) = (Writer::new(bits, self.hash_tag), Vec::new());
        let cut = |pair: &Pair| Pair { key: pair.key >> (64 - bits), ..*pair };
        for mut rest in self.groups.iter().map(|group| &group[..]) {
            while let Some(last) = rest[..rest.len().min(STRETCH)].last().map(cut) {
                let len = rest.partition_point(|pair| cut(pair).key <= last.key);
                stretch.clear();
                reserve(&mut stretch, len)?;
                stretch.extend(rest[..len].iter().map(cut));
                // Keys that share a fingerprint share its list of places.
                settle(&mut stretch, 0);
                writer.push(&stretch)?;
                rest = &rest[len..];
            }
        }
        let index = writer.finish()?;
        let locator = Locator::of_parts(&[&writer.pages, &index])?;
        (self.groups, self.pairs) = (Vec::new(), 0);
        Ok(locator)
    }
}

/// So many pairs stay in the second-level cache while they are written.
const STRETCH: usize = 16 << 10;

impl fmt::Debug for LocatorBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocatorBuilder")
            .field("fpr", &self.fpr)
            .field("pairs", &self.pairs)
            .finish_non_exhaustive()
    }
}

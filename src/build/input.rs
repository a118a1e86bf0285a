//! The input of a build.

use alloc::vec::Vec;

use crate::arch::{Backend, dispatch};
use crate::error::Result;
use crate::key::{KeyHash, PrefixRule};
use crate::store::{MAX_KEYS, check_key_count, reserve, reserve_exact};

/// The hashes that a builder has been given so far, with none repeating its neighbour.
#[derive(Default)]
pub(crate) struct Collected {
    hashes: Vec<u64>,
    /// The latest of each key's first prefix, its second, and so on.
    last_prefixes: Vec<KeyHash>,
}

impl Collected {
    #[inline]
    pub(crate) fn push(&mut self, hash: KeyHash) -> Result<()> {
        if self.hashes.last() != Some(&hash.to_raw()) {
            if self.hashes.len() == self.hashes.capacity() {
                self.grow()?;
            }
            self.hashes.push(hash.to_raw());
        }
        Ok(())
    }

    /// Doubles the room, up to the most keys.
    #[cold]
    fn grow(&mut self) -> Result<()> {
        let len = self.hashes.len() as u64;
        check_key_count(len + 1)?;
        reserve_exact(&mut self.hashes, len.max(16).min(MAX_KEYS - len) as usize)
    }

    /// Adds the prefixes that `rule` cuts from a key.
    #[inline]
    pub(crate) fn push_prefixes(&mut self, key: &[u8], rule: PrefixRule) -> Result<()> {
        rule.for_each(key, |number, prefix| self.push_prefix(number, prefix))
    }

    /// Adds a key's prefix of this `number`, unless the latest was the same. Sorted keys come in
    /// runs with one prefix, and the keys between would hide its repeats from `push`.
    #[inline]
    pub(crate) fn push_prefix(&mut self, number: usize, prefix: &[u8]) -> Result<()> {
        let hash = KeyHash::of(prefix);
        if self.last_prefixes.get(number) != Some(&hash) {
            self.push(hash)?;
            self.last_prefixes.truncate(number);
            reserve(&mut self.last_prefixes, 1)?;
            self.last_prefixes.push(hash);
        }
        Ok(())
    }

    pub(crate) fn hashes(&self) -> Hashes<'_> {
        Hashes { all: &self.hashes, len: self.hashes.len() }
    }

    pub(crate) fn clear(&mut self) {
        self.hashes.clear();
        self.last_prefixes.clear();
    }
}

/// Hashes, less those that repeat their neighbour.
#[derive(Clone, Copy)]
pub(crate) struct Hashes<'a> {
    all: &'a [u64],
    len: usize,
}

impl<'a> Hashes<'a> {
    pub(crate) fn new(all: &'a [u64], backend: Backend) -> Self {
        let later = all.get(1..).unwrap_or_default();
        let repeats = dispatch!(backend, |_simd| {
            let mut repeats = 0;
            for (a, b) in all.iter().zip(later) {
                repeats += usize::from(a == b);
            }
            repeats
        });
        Self::counted(all, repeats)
    }

    /// For a caller that has counted the repeats.
    pub(crate) fn counted(all: &'a [u64], repeats: usize) -> Self {
        Self { all, len: all.len() - repeats }
    }

    pub(crate) fn len(self) -> usize {
        self.len
    }

    /// The hashes with their repeats, for work that those do not harm.
    pub(crate) fn all(self) -> &'a [u64] {
        self.all
    }

    #[inline(always)]
    pub(crate) fn iter(self) -> impl Iterator<Item = u64> + Clone + 'a {
        without_repeats(self.all, None)
    }
}

/// The hashes that differ from the one before, which for the first is `before`.
#[inline(always)]
pub(crate) fn without_repeats(
    all: &[u64],
    before: Option<u64>,
) -> impl Iterator<Item = u64> + Clone + '_ {
    let mut previous = before.or(all.first().map(|first| !first)).unwrap_or(0);
    all.iter().copied().filter(move |&hash| core::mem::replace(&mut previous, hash) != hash)
}

//! Probes and changes of many keys, with their cache misses overlapped.

use super::DynamicFilter;
use super::generation::Generation;
use crate::arch::{Backend, LEAD, check_lengths, dispatch, pipeline_with_lead, prefetch_near};
use crate::error::{Error, Result};
use crate::key::{CHUNK, KeyHash, hash_in_chunks};
use crate::probe::HashFilter;
use crate::store::check_hash_tag;

/// A key takes several times as long here as in a Bloom filter, so a shorter lead hides as much.
const AHEAD: usize = LEAD / 4;

impl DynamicFilter {
    /// Adds keys: all of them or, on an error, none.
    ///
    /// # Errors
    ///
    /// As [`insert`](Self::insert).
    pub fn insert_batch(&mut self, keys: &[&[u8]]) -> Result<()> {
        check_hash_tag(self.hash_tag)?;
        self.description.took_bytes();
        let result = try_in_chunks(keys, |_, hashes| self.insert_hashes(hashes));
        result.or_else(|(done, error)| self.remove_batch(&keys[..done]).and(Err(error)))
    }

    /// As [`insert_batch`](Self::insert_batch), by hash.
    ///
    /// # Errors
    ///
    /// As [`insert_hash`](Self::insert_hash).
    pub fn insert_hashes(&mut self, hashes: &[KeyHash]) -> Result<()> {
        for index in 0..hashes.len() {
            self.prefetch_for(hashes, index);
            if let Err(error) = self.insert_hash(hashes[index]) {
                self.remove_hashes(&hashes[..index]);
                return Err(error);
            }
        }
        Ok(())
    }

    /// Sets `new[i]` to [`insert_new(keys[i])`](Self::insert_new), in order. So a key that comes twice
    /// is new the first time. On an error none is added.
    ///
    /// # Errors
    ///
    /// As [`insert`](Self::insert).
    ///
    /// # Panics
    ///
    /// If `keys` and `new` differ in length.
    #[track_caller]
    pub fn insert_new_batch(&mut self, keys: &[&[u8]], new: &mut [bool]) -> Result<()> {
        check_lengths(keys, new);
        check_hash_tag(self.hash_tag)?;
        self.description.took_bytes();
        let result = try_in_chunks(keys, |from, hashes| {
            self.insert_new_hashes(hashes, &mut new[from..][..hashes.len()])
        });
        result.map_err(|(done, error)| {
            self.take_back(keys[..done].iter().map(|key| KeyHash::of(key)), new);
            error
        })
    }

    /// As [`insert_new_batch`](Self::insert_new_batch), by hash.
    ///
    /// # Errors
    ///
    /// As [`insert_hash`](Self::insert_hash).
    ///
    /// # Panics
    ///
    /// If `hashes` and `new` differ in length.
    #[track_caller]
    pub fn insert_new_hashes(&mut self, hashes: &[KeyHash], new: &mut [bool]) -> Result<()> {
        check_lengths(hashes, new);
        for index in 0..hashes.len() {
            self.prefetch_for(hashes, index);
            new[index] = self.insert_new_hash(hashes[index]).inspect_err(|_| {
                self.take_back(hashes[..index].iter().copied(), new);
            })?;
        }
        Ok(())
    }

    fn take_back(&mut self, hashes: impl Iterator<Item = KeyHash>, new: &[bool]) {
        for (hash, _) in hashes.zip(new).filter(|&(_, &new)| new) {
            self.remove_hash(hash);
        }
    }

    /// [Removes](Self::remove) keys in order, and returns how many were found.
    ///
    /// # Errors
    ///
    /// As there.
    pub fn remove_batch(&mut self, keys: &[&[u8]]) -> Result<usize> {
        check_hash_tag(self.hash_tag)?;
        let mut found = 0;
        hash_in_chunks(keys, |_, hashes| found += self.remove_hashes(hashes));
        Ok(found)
    }

    /// As [`remove_batch`](Self::remove_batch), by hash.
    pub fn remove_hashes(&mut self, hashes: &[KeyHash]) -> usize {
        let removed = (0..hashes.len()).filter(|&index| {
            self.prefetch_for(hashes, index);
            self.remove_hash(hashes[index])
        });
        removed.count()
    }

    /// Keeps the prefetches ahead of the change at `index`.
    #[inline(always)]
    fn prefetch_for(&self, hashes: &[KeyHash], index: usize) {
        if index == 0 {
            hashes.iter().take(AHEAD).for_each(|&hash| self.prefetch(hash));
        }
        if let Some(&hash) = hashes.get(index + AHEAD) {
            self.prefetch(hash);
        }
    }

    #[track_caller]
    pub(super) fn contains_all(&self, hashes: &[KeyHash], out: &mut [bool]) {
        check_lengths(hashes, out);
        let hashes: &[u64] = bytemuck::cast_slice(hashes);
        for (hashes, out) in hashes.chunks(CHUNK).zip(out.chunks_mut(CHUNK)) {
            let mut used = self.used();
            match used.next() {
                Some(first) => probe(first, self.backend, hashes, out),
                None => out.fill(false),
            }
            for generation in used {
                let here = &mut [false; CHUNK][..hashes.len()];
                probe(generation, self.backend, hashes, here);
                out.iter_mut().zip(here).for_each(|(answer, here)| *answer |= *here);
            }
        }
    }
}

/// Hands over the hashes of each chunk until one fails, and then says how many keys came before it.
fn try_in_chunks(
    keys: &[&[u8]],
    mut take: impl FnMut(usize, &[KeyHash]) -> Result<()>,
) -> core::result::Result<(), (usize, Error)> {
    let mut result = Ok(());
    hash_in_chunks(keys, |from, hashes| {
        if result.is_ok() {
            result = take(from, hashes).map_err(|error| (from, error));
        }
    });
    result
}

/// Answers at most a chunk. The few answers that need the spill are put off to the end, where their
/// cache misses overlap too.
fn probe(generation: &Generation, backend: Backend, hashes: &[u64], out: &mut [bool]) {
    let (mut put_off, answers) = ([0u16; CHUNK], &mut *out);
    let indexes = &mut put_off;
    let count = dispatch!(backend, |simd| {
        let (mut index, mut count) = (0, 0);
        pipeline_with_lead::<AHEAD, _, _, _>(
            hashes,
            answers,
            #[inline(always)]
            |&hash| {
                let place = generation.line(hash);
                prefetch_near(place.1, 0);
                place
            },
            #[inline(always)]
            |(layout, line, spot)| {
                let (found, counts) = layout.quick_test(simd, line, spot);
                indexes[count % CHUNK] = index;
                (index, count) = (index + 1, count + usize::from(!counts));
                found
            },
        );
        count
    });
    let put_off = put_off[..count].iter().map(|&index| usize::from(index));
    put_off.clone().for_each(|index| generation.prefetch_spill(hashes[index]));
    put_off.for_each(|index| out[index] = generation.contains(backend, hashes[index]));
}

//! What every filter can do.

use crate::arch::check_lengths;
use crate::hash::KeyHash;

/// Keys handled in one go where a batch needs scratch, which then fits on the stack. The pipeline
/// drains once a chunk, which costs about one cache miss.
pub(crate) const CHUNK: usize = 512;

/// A set of keys that answers "maybe" (`true`) or "no" (`false`). A key that was added is never
/// answered "no".
///
/// No method allocates.
pub trait Filter {
    /// Whether the key may be in the set.
    fn contains(&self, key: &[u8]) -> bool;

    /// Sets `out[i]` to whether `keys[i]` may be in the set.
    ///
    /// # Panics
    ///
    /// If `keys` and `out` differ in length.
    fn contains_batch(&self, keys: &[&[u8]], out: &mut [bool]);

    /// The chance that a key outside the set is answered "maybe".
    fn expected_fpr(&self) -> f64;

    /// The size of the filter as stored.
    fn size_in_bytes(&self) -> usize;

    /// Answers a batch as a bitmap in Arrow's order: bit `i % 8` of `bitmap[i / 8]` is the answer
    /// for `keys[i]`. The spare bits of the last byte are cleared.
    ///
    /// # Panics
    ///
    /// Unless `bitmap` has `keys.len().div_ceil(8)` bytes.
    fn contains_batch_bitmap(&self, keys: &[&[u8]], bitmap: &mut [u8]) {
        fill_bitmap(keys, bitmap, |keys, out| self.contains_batch(keys, out));
    }

    /// Narrows a selection vector of indices into `keys`: moves those whose keys may be in the set
    /// to the front, in order, and returns how many they are.
    ///
    /// # Panics
    ///
    /// If an index is out of range.
    #[must_use = "the entries past the returned count are stale"]
    fn select_batch(&self, keys: &[&[u8]], selection: &mut [u32]) -> usize {
        narrow(keys, selection, |keys, out| self.contains_batch(keys, out))
    }
}

/// A [`Filter`] that needs only the hash of a key.
pub trait HashFilter: Filter {
    /// Whether a key with this hash may be in the set.
    fn contains_hash(&self, hash: KeyHash) -> bool;

    /// As [`Filter::contains_batch`], for hashes.
    fn contains_hashes(&self, hashes: &[KeyHash], out: &mut [bool]);

    /// Starts fetching the memory that a probe for this hash will read.
    fn prefetch(&self, hash: KeyHash);

    /// As [`Filter::contains_batch_bitmap`], for hashes.
    fn contains_hashes_bitmap(&self, hashes: &[KeyHash], bitmap: &mut [u8]) {
        fill_bitmap(hashes, bitmap, |hashes, out| self.contains_hashes(hashes, out));
    }

    /// As [`Filter::select_batch`], for hashes.
    #[must_use = "the entries past the returned count are stale"]
    fn select_hashes(&self, hashes: &[KeyHash], selection: &mut [u32]) -> usize {
        narrow(hashes, selection, |hashes, out| self.contains_hashes(hashes, out))
    }
}

/// The probes by key of a [`HashFilter`] that has a `hash_tag` method.
macro_rules! probes_by_key {
    () => {
        #[inline]
        fn contains(&self, key: &[u8]) -> bool {
            self.hash_tag() != 0 || self.contains_hash($crate::hash::KeyHash::of(key))
        }

        #[track_caller]
        fn contains_batch(&self, keys: &[&[u8]], out: &mut [bool]) {
            $crate::filter::hash_and_probe(self, self.hash_tag(), keys, out);
        }
    };
}
pub(crate) use probes_by_key;

#[track_caller]
pub(crate) fn hash_and_probe(filter: &dyn HashFilter, tag: u8, keys: &[&[u8]], out: &mut [bool]) {
    check_lengths(keys, out);
    if tag != 0 {
        return out.fill(true);
    }
    let mut probe = |hashes: &mut [KeyHash]| {
        for (keys, out) in keys.chunks(hashes.len()).zip(out.chunks_mut(hashes.len())) {
            for (hash, key) in hashes.iter_mut().zip(keys) {
                *hash = KeyHash::of(key);
            }
            filter.contains_hashes(&hashes[..keys.len()], out);
        }
    };
    // Clearing a whole chunk of scratch would cost a short batch more than its probes.
    if keys.len() <= 64 {
        probe(&mut [KeyHash::default(); 64]);
    } else {
        probe(&mut [KeyHash::default(); CHUNK]);
    }
}

fn fill_bitmap<T>(items: &[T], bitmap: &mut [u8], probe: impl Fn(&[T], &mut [bool])) {
    assert_eq!(items.len().div_ceil(8), bitmap.len(), "a bitmap needs one bit for each key");
    for (items, bitmap) in items.chunks(CHUNK).zip(bitmap.chunks_mut(CHUNK / 8)) {
        let mut answers = [false; CHUNK];
        probe(items, &mut answers[..items.len()]);
        for (byte, eight) in bitmap.iter_mut().zip(answers.as_chunks::<8>().0) {
            // The product moves bit 8i to bit 56 + i, and no two of its terms collide.
            let spread = u64::from_le_bytes(eight.map(u8::from));
            *byte = (spread.wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
        }
    }
}

fn narrow<T: Copy + Default>(
    items: &[T],
    selection: &mut [u32],
    probe: impl Fn(&[T], &mut [bool]),
) -> usize {
    let mut picked = [T::default(); CHUNK];
    let mut answers = [false; CHUNK];
    let mut kept = 0;
    for from in (0..selection.len()).step_by(CHUNK) {
        let count = CHUNK.min(selection.len() - from);
        for (item, &index) in picked.iter_mut().zip(&selection[from..]) {
            *item = items[index as usize];
        }
        probe(&picked[..count], &mut answers[..count]);
        for (i, &answer) in answers[..count].iter().enumerate() {
            selection[kept] = selection[from + i];
            kept += usize::from(answer);
        }
    }
    kept
}

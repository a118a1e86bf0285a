//! Hashing many keys at once.

use super::KeyHash;
use crate::arch::kernels::xxh3::{first_round, second_round};
use crate::arch::{Backend, dispatch};

/// Keys handled in one go where a batch needs scratch, which then fits on the stack. The pipeline
/// drains once a chunk, which costs about one cache miss.
pub(crate) const CHUNK: usize = 512;

impl KeyHash {
    /// Sets `out[i]` to [`of_u64(keys[i])`](Self::of_u64), several to a vector.
    ///
    /// # Panics
    ///
    /// If `keys` and `out` differ in length.
    ///
    /// ```
    /// use cribble::KeyHash;
    ///
    /// let mut hashes = [KeyHash::default(); 3];
    /// KeyHash::of_u64s(&[7, 8, 9], &mut hashes);
    /// assert_eq!(hashes[1], KeyHash::of_u64(8));
    /// ```
    #[track_caller]
    pub fn of_u64s(keys: &[u64], out: &mut [Self]) {
        assert!(keys.len() == out.len(), "hashing needs room for one hash of each key");
        let out: &mut [u64] = bytemuck::cast_slice_mut(out);
        // One round at a time: both together are so long a chain that the CPU overlaps few of them.
        let chunks = out.chunks_mut(CHUNK).zip(keys.chunks(CHUNK));
        dispatch!(Backend::best(), |_simd| for (out, keys) in chunks {
            for (hash, &key) in out.iter_mut().zip(keys) {
                *hash = first_round(key);
            }
            for hash in out {
                *hash = second_round(*hash);
            }
        });
    }
}

/// Hands over the hashes of each chunk of keys, with the index of its first.
#[inline(always)]
pub(crate) fn hash_in_chunks(keys: &[&[u8]], mut take: impl FnMut(usize, &[KeyHash])) {
    let mut through = |hashes: &mut [KeyHash]| {
        for (chunk, keys) in keys.chunks(hashes.len()).enumerate() {
            hash_keys(keys, &mut hashes[..keys.len()]);
            take(chunk * hashes.len(), &hashes[..keys.len()]);
        }
    };
    // Clearing a whole chunk of scratch would cost a short batch more than its probes.
    if keys.len() <= 64 {
        through(&mut [KeyHash::default(); 64]);
    } else {
        through(&mut [KeyHash::default(); CHUNK]);
    }
}

/// XXH3 has a formula for each range of lengths. Keys mostly have one length, so the leading run of
/// them goes through a loop that is compiled for its range alone.
fn hash_keys(keys: &[&[u8]], out: &mut [KeyHash]) {
    let done = match keys.first().map_or(0, |key| key.len()) {
        8 if keys.len() >= 16 => hash_words(keys, bytemuck::cast_slice_mut(out)),
        4..=8 => hash_run::<4, 8>(keys, out),
        9..=16 => hash_run::<9, 16>(keys, out),
        17..=32 => hash_run::<17, 32>(keys, out),
        _ => 0,
    };
    out[done..].iter_mut().zip(&keys[done..]).for_each(|(hash, key)| *hash = KeyHash::of(key));
}

/// Hashes the leading keys of `LEAST` to `MOST` bytes, and returns how many they are.
fn hash_run<const LEAST: usize, const MOST: usize>(keys: &[&[u8]], out: &mut [KeyHash]) -> usize {
    let run = keys.iter().take_while(|key| (LEAST..=MOST).contains(&key.len()));
    run.zip(out).fold(0, |done, (key, hash)| {
        *hash = KeyHash::of(key);
        done + 1
    })
}

/// As [`hash_run`] for eight bytes: it gathers the keys, and then hashes them in vectors.
fn hash_words(keys: &[&[u8]], out: &mut [u64]) -> usize {
    let mut done = 0;
    for (four, words) in keys.as_chunks::<4>().0.iter().zip(out.as_chunks_mut::<4>().0) {
        let [Ok(a), Ok(b), Ok(c), Ok(d)] = four.map(<&[u8; 8]>::try_from) else { break };
        *words = [*a, *b, *c, *d].map(u64::from_le_bytes);
        done += 4;
    }
    dispatch!(Backend::best(), |_simd| {
        for word in &mut out[..done] {
            *word = first_round(*word);
        }
        for word in &mut out[..done] {
            *word = second_round(*word);
        }
    });
    done
}

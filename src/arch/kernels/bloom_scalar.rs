//! Where a key's bits lie in a line, one at a time, for the filters that cannot use the vector
//! kernel: those of atomic words and of counters. [`bloom`](super::bloom) describes the layout.

use super::bloom::SALTS;

/// The 32-bit words in a line.
pub(crate) const WORDS: usize = 16;

/// The word, and the bit of it counted from the lowest, for each of a key's `K` bits. No two are in
/// the same word.
#[inline(always)]
pub(crate) fn positions<const K: usize>(hash: u64) -> impl Iterator<Item = (usize, u32)> {
    (0..K).map(move |sector| {
        let product = (hash as u32).wrapping_mul(SALTS[sector]);
        let choice = (product >> (23 + K.ilog2())) as usize % (8 / K).max(1);
        let half = if K < WORDS { product as usize >> 31 } else { 0 };
        (8 * half + choice * K + sector, 31 - (product >> 26) % 32)
    })
}

/// Which of a key's `k` bits may fall in `word`.
pub(crate) fn sector_of(word: usize, k: u8) -> usize {
    word & (usize::from(k) - 1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arch::Backend;
    use crate::arch::kernels::bloom::with_k;
    use crate::families::blocked::insert_batch;
    use crate::key::KeyHash;

    #[test]
    fn positions_are_the_bits_that_the_kernel_sets() {
        let hashes = (0..5000).map(|i| KeyHash::of_u64(i).to_raw()).chain([0, u64::MAX]);
        for hash in hashes {
            for k in [1, 2, 4, 8, 16] {
                let mut words = [0u32; WORDS];
                with_k!(k, |K| for (sector, (word, bit)) in positions::<K>(hash).enumerate() {
                    assert_eq!(sector_of(word, k), sector);
                    words[word] |= 1 << bit;
                });
                for backend in Backend::available() {
                    let mut line = [0; 64];
                    insert_batch(backend, k, &mut line, &[hash]);
                    let expected = words.map(u32::to_le_bytes);
                    assert_eq!(line, expected.as_flattened(), "{hash:#x}, k = {k}, {backend}");
                }
            }
        }
    }
}

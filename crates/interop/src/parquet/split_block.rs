//! The split-block Bloom filter: blocks of eight 32-bit words, with one bit of a key in each word.

use bytemuck::cast;
use cribble::Filter;
use cribble::batch::{pipeline, prefetch};
use wide::{f32x4, u16x8, u32x4};
use xxhash_rust::xxh64::xxh64;

use crate::bits::{le32, mean};
use crate::error::{Result, damaged};

type Block = [u8; 32];

const SALT: [u32; 8] = [
    0x47B6_137B,
    0x4497_4D91,
    0x8824_AD5B,
    0xA2B7_289D,
    0x7054_95C7,
    0x2DF1_424B,
    0x9EFC_4947,
    0x5C6B_FB31,
];

/// Sixteen bits of every salt. Those for words `i` and `i + 4` share lane `i`.
const fn salt_halves(shift: u32) -> [u32; 4] {
    const fn lane(i: usize, shift: u32) -> u32 {
        SALT[i] >> shift & 0xFFFF | SALT[i + 4] >> shift << 16
    }
    [lane(0, shift), lane(1, shift), lane(2, shift), lane(3, shift)]
}

/// The hash of a value's bytes: XXH64 with seed 0.
#[inline]
pub fn hash(value: &[u8]) -> u64 {
    xxh64(value, 0)
}

/// Whether each word `i` of the block has bit `(key * SALT[i]) >> 27` set.
///
/// A default x86-64 build has SSE2, which can neither multiply four 32-bit lanes nor shift each by
/// its own count, and so a compiler takes the plain loop apart into scalar code. This gets by with
/// what every vector unit has.
#[inline(always)]
fn test((block, key): (&Block, u32)) -> bool {
    let low_salts: u16x8 = cast(const { salt_halves(0) });
    let high_salts: u16x8 = cast(const { salt_halves(16) });
    // The top halves of all eight products, by long multiplication.
    let (low, high) = (u16x8::splat(key as u16), u16x8::splat((key >> 16) as u16));
    let top = low.mul_keep_high(low_salts) + low * high_salts + high * low_salts;
    // Their top five bits n, added to the exponent of -1.0, give the top halves of the floats -2^n.
    // Those convert to integers exactly, which 2^31 would not.
    let floats: u32x4 = cast((top >> 11u32 << 7u32) + u16x8::splat(0xBF80));
    let missing = |floats: u32x4, offset: usize| {
        let bits: u32x4 = cast(-cast::<_, f32x4>(floats).fast_trunc_int());
        let word = |i: usize| le32(block, offset + 4 * i);
        bits & !u32x4::from([word(0), word(1), word(2), word(3)])
    };
    missing(floats << 16u32, 0) | missing(floats & u32x4::splat(0xFFFF_0000), 16) == u32x4::ZERO
}

/// A view of a filter's bitset, without its header. It may lie at any alignment.
///
/// ```
/// use cribble_interop::parquet::{SplitBlock, hash};
///
/// let filter = SplitBlock::new(&[0; 64])?;
/// let mut answers = [true; 2];
/// filter.contains_hashes(&[hash(b"a"), hash(&7i64.to_le_bytes())], &mut answers);
/// assert_eq!(answers, [false, false]);
/// # Ok::<(), cribble_interop::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct SplitBlock<'a> {
    /// From 1 to 2^32.
    pub(super) blocks: &'a [Block],
}

impl<'a> SplitBlock<'a> {
    /// Takes any positive multiple of 32 bytes below 2 GiB, the most that a header can state.
    pub fn new(bitset: &'a [u8]) -> Result<Self> {
        match bitset.as_chunks() {
            (blocks @ [_, ..], []) if i32::try_from(bitset.len()).is_ok() => Ok(Self { blocks }),
            _ => Err(damaged(format!("a split-block filter of {} bytes", bitset.len()))),
        }
    }

    /// Whether a value with this [`hash`] may be present.
    #[inline]
    pub fn contains_hash(&self, hash: u64) -> bool {
        test((self.block(hash), hash as u32))
    }

    /// Sets `out[i]` to whether a value with `hashes[i]` may be present.
    ///
    /// # Panics
    ///
    /// If `hashes` and `out` differ in length.
    pub fn contains_hashes(&self, hashes: &[u64], out: &mut [bool]) {
        pipeline(hashes, out, |&hash| self.locate(hash), test);
    }

    #[inline(always)]
    fn block(&self, hash: u64) -> &'a Block {
        &self.blocks[(((hash >> 32) * self.blocks.len() as u64) >> 32) as usize]
    }

    #[inline(always)]
    fn locate(&self, hash: u64) -> (&'a Block, u32) {
        let block = self.block(hash);
        prefetch(block, 0);
        // Unless the bitset is aligned, every other block spans two cache lines.
        if !self.blocks.as_ptr().addr().is_multiple_of(size_of::<Block>()) {
            prefetch(block, size_of::<Block>() - 1);
        }
        (block, hash as u32)
    }
}

impl Filter for SplitBlock<'_> {
    #[inline]
    fn contains(&self, key: &[u8]) -> bool {
        self.contains_hash(hash(key))
    }

    fn contains_batch(&self, keys: &[&[u8]], out: &mut [bool]) {
        pipeline(keys, out, |key| self.locate(hash(key)), test);
    }

    /// Counts the bits of every word.
    fn expected_fpr(&self) -> f64 {
        let fill = |word: &[u8; 4]| f64::from(u32::from_le_bytes(*word).count_ones()) / 32.0;
        mean(self.blocks.iter().map(|block| block.as_chunks().0.iter().map(fill).product()))
    }

    fn size_in_bytes(&self) -> usize {
        size_of_val(self.blocks)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_vector_test_needs_exactly_the_eight_bits_of_the_definition() {
        let mut rng = fastrand::Rng::with_seed(1);
        for key in [0, u32::MAX].into_iter().chain((0..20_000).map(|_| rng.u32(..))) {
            let bits = SALT.map(|salt| 1u32 << (key.wrapping_mul(salt) >> 27));
            assert!(test((&cast(bits.map(u32::to_le)), key)));
            for word in 0..8 {
                let mut all_but_one = [u32::MAX; 8];
                all_but_one[word] ^= bits[word].to_le();
                assert!(!test((&cast(all_but_one), key)));
            }
        }
    }
}

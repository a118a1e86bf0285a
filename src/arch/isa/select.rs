//! Finding the nth set bit of a word.

use super::portable::Portable;
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
use super::{avx2::Avx2, avx512::Avx512};

/// An instruction set's way to find a set bit.
pub(crate) trait Select: Copy {
    /// The position of the set bit that has `rank` others below it, or 64 if there is none. The
    /// rank is below 64.
    ///
    /// This is Vigna's method ("Broadword implementation of rank/select queries", 2008), with a
    /// table for the last step.
    #[inline(always)]
    fn select(self, word: u64, rank: u32) -> u32 {
        const ONES: u64 = u64::MAX / 0xFF;
        static IN_BYTE: [[u8; 8]; 256] = {
            let (mut table, mut at) = ([[0; 8]; 256], 0);
            while at < 8 * 256 {
                let (byte, bit) = (at / 8, at % 8);
                if byte >> bit & 1 == 1 {
                    table[byte][(byte & ((1usize << bit) - 1)).count_ones() as usize] = bit as u8;
                }
                at += 1;
            }
            table
        };
        let pairs = word - (word >> 1 & (0x55 * ONES));
        let nibbles = (pairs & (0x33 * ONES)) + (pairs >> 2 & (0x33 * ONES));
        // Byte `i` of the product counts the set bits of bytes 0 to `i`.
        let sums = ((nibbles + (nibbles >> 4)) & (0x0F * ONES)).wrapping_mul(ONES);
        // A byte keeps its top bit here if its count is above the rank.
        let above = (sums + u64::from(0x7F - rank) * ONES) & (0x80 * ONES);
        if above == 0 {
            return 64;
        }
        let shift = above.trailing_zeros() - 7;
        let rank = rank - u32::from((sums << 8 >> shift) as u8);
        shift + u32::from(IN_BYTE[usize::from((word >> shift) as u8)][rank as usize % 8])
    }
}

impl Select for Portable {}

// Zen and Zen 2 have PDEP only in microcode, which is many times slower than the above.
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
impl Select for Avx2 {}

#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
impl Select for Avx512 {
    #[inline(always)]
    fn select(self, word: u64, rank: u32) -> u32 {
        // SAFETY: `self` proves BMI2, and the intrinsic touches no memory.
        unsafe { core::arch::x86_64::_pdep_u64(1 << rank, word) }.trailing_zeros()
    }
}

#[cfg(test)]
mod tests {
    use super::Select;
    use crate::arch::{Backend, dispatch};
    use crate::key::KeyHash;

    #[test]
    fn every_back_end_finds_every_bit() {
        let random = |seed| KeyHash::of_u64(seed).to_raw();
        let mixed =
            (0..200).flat_map(|i| [random(i), random(i) & random(!i), random(i) << (i % 64)]);
        for word in mixed.chain([0, 1, 1 << 63, u64::MAX]) {
            let mut set = (0..64).filter(|bit| word >> bit & 1 == 1);
            for rank in 0..64 {
                let expected = set.next().unwrap_or(64);
                for backend in Backend::available() {
                    assert_eq!(dispatch!(backend, |simd| simd.select(word, rank)), expected);
                }
            }
        }
    }
}

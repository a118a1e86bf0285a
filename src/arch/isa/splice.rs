//! Putting bits into the middle of a line, and taking them out.

use super::portable::Portable;
use crate::arch::Line;

/// An instruction set's way to shift the upper part of a line, as one little-endian number of 512
/// bits. `width` is from 1 to 56, and `at + width` is at most 512.
pub(crate) trait Splice: Copy {
    /// Moves the bits from `at` up by `width`, and puts `value`, which is no wider, in the gap.
    #[inline(always)]
    fn splice_in(self, line: &mut Line, at: u32, width: u32, value: u64) {
        let (first, shift) = (at as usize / 64, at % 64);
        let Some((word, later)) = line.as_chunks_mut().0[first..].split_first_mut() else { return };
        let old = u64::from_le_bytes(*word);
        let moved = u128::from(old >> shift) << width | u128::from(value);
        let joined = moved << shift | u128::from(old & !(u64::MAX << shift));
        *word = (joined as u64).to_le_bytes();
        let mut carry = (joined >> 64) as u64;
        for word in later {
            let old = u64::from_le_bytes(*word);
            *word = (old << width | carry).to_le_bytes();
            carry = old >> (64 - width);
        }
    }

    /// Drops `width` bits from `at`, and moves those above them down. Zeros come in at the top.
    #[inline(always)]
    fn splice_out(self, line: &mut Line, at: u32, width: u32) {
        let (first, moved) = (at as usize / 64, u64::MAX << (at % 64));
        let Some((word, later)) = line.as_chunks_mut().0[first..].split_first_mut() else { return };
        let mut carry = 0;
        for word in later.iter_mut().rev() {
            let old = u64::from_le_bytes(*word);
            *word = (old >> width | carry).to_le_bytes();
            carry = old << (64 - width);
        }
        let old = u64::from_le_bytes(*word);
        *word = (old & !moved | (old >> width | carry) & moved).to_le_bytes();
    }
}

impl Splice for Portable {}

/// The whole line is shifted, and blended with itself, so that no branch depends on `at`.
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod x86 {
    use core::arch::x86_64::*;

    use bytemuck::{cast, pod_read_unaligned};

    use super::super::{Avx2, Avx512};
    use super::{Line, Splice};

    /// Four words from word `first`.
    #[inline(always)]
    fn words(line: &Line, first: usize) -> __m256i {
        pod_read_unaligned(&line[8 * first..][..32])
    }

    /// Overwrites the bytes from `byte` with the 64 bits from bit `by` of each pair of words.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn funnel(line: &mut Line, byte: usize, low: [__m256i; 2], high: [__m256i; 2], by: u32) {
        static STEP: [[u8; 64]; 2] = [[0; 64], [0xFF; 64]];
        let (down, up) = (_mm_cvtsi32_si128(by as i32), _mm_cvtsi32_si128(64 - by as i32));
        let mut halves = [words(line, 0), words(line, 4)];
        for (half, old) in halves.iter_mut().enumerate() {
            let new = _mm256_or_si256(
                _mm256_srl_epi64(low[half], down),
                _mm256_sll_epi64(high[half], up),
            );
            let from = pod_read_unaligned(&STEP.as_flattened()[64 - byte + 32 * half..][..32]);
            *old = _mm256_xor_si256(*old, _mm256_and_si256(_mm256_xor_si256(*old, new), from));
        }
        *line = cast(halves);
    }

    /// The word that holds the bits to be spliced: its first byte, its value, and where they start.
    #[inline(always)]
    fn word_at(line: &Line, at: u32) -> (usize, u64, u32) {
        let byte = (at / 8).min(56);
        (byte as usize, pod_read_unaligned(&line[byte as usize..][..8]), at - 8 * byte)
    }

    /// The blend is by bytes, and a scalar store mends the place where the two meet.
    impl Splice for Avx2 {
        #[inline(always)]
        fn splice_in(self, line: &mut Line, at: u32, width: u32, value: u64) {
            let (byte, old, shift) = word_at(line, at);
            let moved = old & u64::MAX << shift;
            // SAFETY: `self` proves AVX2, and these intrinsics touch no memory.
            unsafe {
                // What comes in below the first word is overwritten or dropped.
                let first = _mm256_permute4x64_epi64::<0b10_01_00_00>(words(line, 0));
                let halves = [words(line, 0), words(line, 4)];
                funnel(line, byte, [first, words(line, 3)], halves, 64 - width);
            }
            let new = old ^ moved | value << shift | moved << width;
            line[byte..][..8].copy_from_slice(&new.to_le_bytes());
        }

        #[inline(always)]
        fn splice_out(self, line: &mut Line, at: u32, width: u32) {
            let ((_, old, shift), byte) = (word_at(line, at), at as usize / 8 % 64);
            let new = old ^ (old ^ old >> width) & u64::MAX << shift;
            // SAFETY: `self` proves AVX2, and these intrinsics touch no memory.
            unsafe {
                let last = _mm256_permute4x64_epi64::<0b11_11_10_01>(words(line, 4));
                let after = [words(line, 1), _mm256_and_si256(last, cast([-1i64, -1, -1, 0]))];
                funnel(line, byte, [words(line, 0), words(line, 4)], after, width);
            }
            line[byte] = (new >> (shift & !7)) as u8;
        }
    }

    /// How far bit `at` lies from the start of each word, and the line's bits from there up.
    #[inline]
    #[target_feature(enable = "avx512f")]
    fn from_bit(at: u32) -> (__m512i, __m512i) {
        let starts = _mm512_setr_epi64(0, 64, 128, 192, 256, 320, 384, 448);
        let distances = _mm512_sub_epi64(_mm512_set1_epi64(at.into()), starts);
        let below = _mm512_max_epi64(distances, _mm512_setzero_si512());
        (distances, _mm512_sllv_epi64(_mm512_set1_epi64(-1), below))
    }

    /// The bits of the second operand where the first has ones, and else those of the third.
    const BLEND: i32 = 0xCA;

    /// With the line in one register, masks of single bits are cheap, and nothing needs mending.
    impl Splice for Avx512 {
        #[inline(always)]
        fn splice_in(self, line: &mut Line, at: u32, width: u32, value: u64) {
            // SAFETY: `self` proves AVX-512 F, and these intrinsics touch no memory.
            *line = cast(unsafe {
                let (old, zero) = (cast(*line), _mm512_setzero_si512());
                let (distances, changed) = from_bit(at);
                let moved = _mm512_and_si512(old, changed);
                let carried = _mm512_alignr_epi64::<7>(moved, zero);
                let moved = _mm512_or_si512(
                    _mm512_sll_epi64(moved, _mm_cvtsi32_si128(width as i32)),
                    _mm512_srl_epi64(carried, _mm_cvtsi32_si128(64 - width as i32)),
                );
                // A negative count shifts everything out.
                let value = _mm512_set1_epi64(value as i64);
                let value = _mm512_or_si512(
                    _mm512_sllv_epi64(value, distances),
                    _mm512_srlv_epi64(value, _mm512_sub_epi64(zero, distances)),
                );
                _mm512_ternarylogic_epi64::<BLEND>(changed, _mm512_or_si512(moved, value), old)
            });
        }

        #[inline(always)]
        fn splice_out(self, line: &mut Line, at: u32, width: u32) {
            // SAFETY: as above.
            *line = cast(unsafe {
                let old = cast(*line);
                let carried = _mm512_alignr_epi64::<1>(_mm512_setzero_si512(), old);
                let moved = _mm512_or_si512(
                    _mm512_srl_epi64(old, _mm_cvtsi32_si128(width as i32)),
                    _mm512_sll_epi64(carried, _mm_cvtsi32_si128(64 - width as i32)),
                );
                _mm512_ternarylogic_epi64::<BLEND>(from_bit(at).1, moved, old)
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    use super::{Line, Splice};
    use crate::arch::{Backend, dispatch};
    use crate::key::KeyHash;

    fn bits(line: &Line) -> Vec<bool> {
        (0..512).map(|at| line[at / 8] >> (at % 8) & 1 == 1).collect()
    }

    #[test]
    fn every_back_end_splices_as_a_vector_of_bits_does() {
        let random = |seed: u32| KeyHash::of_u64(seed.into()).to_raw();
        for width in [1, 7, 8, 33, 56] {
            for at in 0..=512 - width {
                let old: Line = core::array::from_fn(|byte| random(64 * at + byte as u32) as u8);
                let (value, gap) = (random(!at) >> (64 - width), at as usize);
                let (mut longer, mut shorter) = (bits(&old), bits(&old));
                longer.splice(gap..gap, (0..width).map(|bit| value >> bit & 1 == 1));
                shorter.drain(gap..gap + width as usize);
                shorter.resize(512, false);
                for backend in Backend::available() {
                    let mut lines = [old; 2];
                    let [with, without] = &mut lines;
                    dispatch!(backend, |simd| {
                        simd.splice_in(with, at, width, value);
                        simd.splice_out(without, at, width);
                    });
                    assert_eq!(bits(&lines[0]), longer[..512], "{width} at {at} on {backend}");
                    assert_eq!(bits(&lines[1]), shorter, "{width} at {at} on {backend}");
                }
            }
        }
    }
}

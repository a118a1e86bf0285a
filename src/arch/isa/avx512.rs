//! The AVX-512 back end: Ice Lake, Zen 4 and later.
//!
//! A line is one register. The solver has sixteen lanes, and a batch of probes takes each line whole.
//! Ribbons keep to eight lanes, and gain from the lane-wise population count, which gives a parity in
//! two instructions for six.

use core::arch::x86_64::*;

use bytemuck::cast;

use super::avx2::{Avx2, has_features, transposed};
use super::lanes::{Lanes, operations};
use super::simd::{Simd, parities_one_by_one};
use crate::arch::Line;

/// Proof of AVX-512 F, VL, BW, DQ, VBMI and VPOPCNTDQ, on top of AVX2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Avx512(Avx2);

impl Avx512 {
    /// The proof, if the whole program is compiled for these features.
    pub(super) const COMPILED_IN: Option<Self> = match Avx2::COMPILED_IN {
        Some(avx2)
            if cfg!(all(
                target_feature = "avx512vl",
                target_feature = "avx512bw",
                target_feature = "avx512dq",
                target_feature = "avx512vbmi",
                target_feature = "avx512vpopcntdq"
            )) =>
        {
            Some(Self(avx2))
        }
        _ => None,
    };

    pub(super) fn detect() -> Option<Self> {
        let present = has_features!(
            "avx512f",
            "avx512vl",
            "avx512bw",
            "avx512dq",
            "avx512vbmi",
            "avx512vpopcntdq"
        );
        Avx2::detect().filter(|_| present).map(Self)
    }

    pub(super) fn avx2(self) -> Avx2 {
        self.0
    }
}

macro_rules! as_avx2 {
    ($($name:ident$(<$by:ident>)?($($v:ident: $type:ty),+) -> $result:ty;)+) => {$(
        #[inline(always)]
        fn $name$(<const $by: i32>)?(self, $($v: $type),+) -> $result {
            self.0.$name$(::<$by>)?($($v),+)
        }
    )+};
}

// SAFETY: both constructors prove the features, and `splat` is AVX2's.
unsafe impl Lanes for Avx512 {
    type V = __m256i;

    #[inline(always)]
    fn parity(self, v: __m256i) -> __m256i {
        // SAFETY: `self` proves VPOPCNTDQ and VL.
        self.shl::<31>(unsafe { _mm256_popcnt_epi32(v) })
    }

    as_avx2! {
        splat(value: u32) -> __m256i;
        and(a: __m256i, b: __m256i) -> __m256i;
        and_not(a: __m256i, b: __m256i) -> __m256i;
        or(a: __m256i, b: __m256i) -> __m256i;
        xor(a: __m256i, b: __m256i) -> __m256i;
        add(a: __m256i, b: __m256i) -> __m256i;
        sub(a: __m256i, b: __m256i) -> __m256i;
        mul(a: __m256i, b: __m256i) -> __m256i;
        eq(a: __m256i, b: __m256i) -> __m256i;
        shl<BY>(v: __m256i) -> __m256i;
        shr<BY>(v: __m256i) -> __m256i;
        shl_each(v: __m256i, by: __m256i) -> __m256i;
        shr_each(v: __m256i, by: __m256i) -> __m256i;
        spread_sign(v: __m256i) -> __m256i;
        signs(v: __m256i) -> u32;
        lookup(table: &[u8; 16], v: __m256i) -> __m256i;
    }
}

// SAFETY: as above, and the clamping operations are AVX2's.
unsafe impl Simd for Avx512 {
    type Widest = Sixteen;

    #[inline(always)]
    fn run_with<A, B, C, R>(self, a: A, b: B, c: C, work: impl FnOnce(A, B, C) -> R) -> R {
        #[inline]
        #[target_feature(
            enable = "avx2,bmi1,bmi2,popcnt,avx512f,avx512vl,avx512bw,avx512dq,avx512vbmi,avx512vpopcntdq"
        )]
        fn with_avx512<A, B, C, R>(a: A, b: B, c: C, work: impl FnOnce(A, B, C) -> R) -> R {
            work(a, b, c)
        }
        // As for AVX2.
        if const { Self::COMPILED_IN.is_some() } {
            return work(a, b, c);
        }
        // SAFETY: `self` proves the features.
        unsafe { with_avx512(a, b, c, work) }
    }

    #[inline(always)]
    fn widest(self) -> Sixteen {
        Sixteen(())
    }

    #[inline(always)]
    fn xors_of_picks(
        self,
        lines: [&Line; 8],
        shifts: [&[u8; 16]; 8],
        hashes: &[u64; 8],
    ) -> __m256i {
        const EVEN: i32 = 0b10_00_10_00;
        const ODD: i32 = 0b11_01_11_01;
        const LOW_BYTES: u64 = 0x0101_0101_0101_0101;
        // SAFETY: `self` proves the features, and these intrinsics touch no memory.
        unsafe {
            let mut picks = [_mm512_setzero_ps(); 8];
            for key in 0..8 {
                let places = _mm512_setr_epi64(0, 4, 8, 12, 16, 20, 24, 28);
                let nibbles = _mm512_srlv_epi64(_mm512_set1_epi64(hashes[key] as i64), places);
                // The table is there four times, so the two bits above a nibble do not matter.
                let table = _mm512_broadcast_i32x4(cast(*shifts[key]));
                let shifts = _mm512_maskz_permutexvar_epi8(hidden_bytes(LOW_BYTES), nibbles, table);
                picks[key] = cast(_mm512_srlv_epi64(cast(*lines[key]), shifts));
            }
            // Each round of the XOR also merges two vectors. First, each quarter gets four keys.
            let mut fours = [_mm512_setzero_si512(); 2];
            for (four, [a, b, c, d]) in fours.iter_mut().zip(picks.as_chunks().0) {
                let ab = _mm512_shuffle_ps::<EVEN>(*a, *b);
                let cd = _mm512_shuffle_ps::<EVEN>(*c, *d);
                let (even, odd) =
                    (_mm512_shuffle_ps::<EVEN>(ab, cd), _mm512_shuffle_ps::<ODD>(ab, cd));
                *four = _mm512_xor_si512(cast(even), cast(odd));
            }
            let [a, b] = fours;
            let sum = _mm512_xor_si512(
                _mm512_permutex2var_epi64(a, _mm512_setr_epi64(2, 3, 8, 9, 6, 7, 12, 13), b),
                _mm512_mask_blend_epi64(0b1100_1100, a, b),
            );
            self.xor(_mm512_castsi512_si256(sum), _mm512_extracti64x4_epi64::<1>(sum))
        }
    }

    /// One permutation picks the eight words of two keys from their two lines.
    #[inline(always)]
    fn test_bloom_lines(
        self,
        lines: [&Line; 8],
        hashes: &[u64; 8],
        salts: &[u32; 8],
    ) -> Option<u8> {
        let (s, mut signs) = (self.widest(), [0; 4]);
        let (salts, low_words) = (s.each(|i| salts[i % 8]), s.each(|i| (i + i / 8 * 8) as u32));
        for (pair, signs) in signs.iter_mut().enumerate() {
            // SAFETY: `self` proves the features, and these intrinsics touch no memory.
            *signs = unsafe {
                let patterns = s.each(|i| (4 * pair + i / 8 * 2) as u32);
                let products = s.mul(_mm512_permutexvar_epi32(patterns, cast(*hashes)), salts);
                let words = s.or(s.and(s.shr::<28>(products), s.splat(8)), low_words);
                let (a, b) = (cast(*lines[2 * pair]), cast(*lines[2 * pair + 1]));
                let words = _mm512_permutex2var_epi32(a, words, b);
                _mm512_movepi32_mask(_mm512_rolv_epi32(words, s.shr::<26>(products)))
            };
        }
        // SAFETY: as above.
        unsafe {
            let signs = _mm_cvtsi64_si128(cast::<[u16; 4], i64>(signs));
            Some(_mm_movemask_epi8(_mm_cmpeq_epi8(signs, _mm_set1_epi8(-1))) as u8)
        }
    }

    parities_one_by_one!();

    as_avx2! {
        load(lanes: &[u32; 8]) -> __m256i;
        load_le(bytes: &[u8; 32]) -> __m256i;
        lanes(v: __m256i) -> [u32; 8];
        le_bytes(v: __m256i) -> [u8; 32];
        min(a: __m256i, b: __m256i) -> __m256i;
        xor_of_picks(line: &Line, shifts: &[u8; 16], pattern: u32) -> u32;
        widen(bytes: u64) -> __m256i;
        bit_at(depth: __m256i) -> __m256i;
        all_signs_of_eight(vector: impl Fn(usize) -> __m256i) -> u8;
        select_by_sign(flags: __m256i, set: __m256i, clear: __m256i) -> __m256i;
    }
}

/// [`Avx512`] in whole registers. Only that makes one.
#[derive(Clone, Copy)]
pub(crate) struct Sixteen(());

// SAFETY: it comes from a proof of the features, and the operations are the instructions of their
// names.
unsafe impl Lanes for Sixteen {
    type V = __m512i;

    #[inline(always)]
    fn splat(self, value: u32) -> __m512i {
        // SAFETY: `self` proves AVX-512.
        unsafe { _mm512_set1_epi32(value as i32) }
    }

    #[inline(always)]
    fn signs(self, v: __m512i) -> u32 {
        // SAFETY: `self` proves AVX-512.
        unsafe { _mm512_movepi32_mask(v).into() }
    }

    #[inline(always)]
    fn halves<'a>(self, pair: impl Fn(usize) -> &'a [u64; 2]) -> [__m512i; 4] {
        let mut rows = [self.splat(0); 4];
        // SAFETY: `self` proves AVX-512, and these intrinsics touch no memory.
        unsafe {
            for (i, row) in rows.iter_mut().enumerate() {
                let low = _mm256_set_m128i(cast(*pair(i + 4)), cast(*pair(i)));
                let high = _mm256_set_m128i(cast(*pair(i + 12)), cast(*pair(i + 8)));
                *row = _mm512_inserti64x4::<1>(_mm512_castsi256_si512(low), high);
            }
            transposed!(rows, _mm512_unpacklo_epi32 _mm512_unpackhi_epi32 _mm512_unpacklo_epi64 _mm512_unpackhi_epi64)
        }
    }

    #[inline(always)]
    fn mul_high(self, v: __m512i, by: u32) -> __m512i {
        // SAFETY: `self` proves AVX-512, and these intrinsics touch no memory.
        unsafe {
            let even = _mm512_srli_epi64::<32>(_mm512_mul_epu32(v, self.splat(by)));
            let odd = _mm512_mul_epu32(_mm512_srli_epi64::<32>(v), self.splat(by));
            _mm512_mask_blend_epi32(0xAAAA, even, odd)
        }
    }

    #[inline(always)]
    fn lookup(self, table: &[u8; 16], v: __m512i) -> __m512i {
        // SAFETY: `self` proves AVX-512, and these intrinsics touch no memory.
        unsafe { _mm512_shuffle_epi8(_mm512_broadcast_i32x4(cast(*table)), v) }
    }

    operations! { __m512i:
        xor_where_odd(sum, term, v) = {
            let counts = _mm512_and_si512(_mm512_popcnt_epi32(v), _mm512_set1_epi32(1));
            Self(()).xor_where(sum, term, counts)
        };
        and(a, b) = _mm512_and_si512(a, b);
        and_not(a, b) = _mm512_andnot_si512(b, a);
        or(a, b) = _mm512_or_si512(a, b);
        xor(a, b) = _mm512_xor_si512(a, b);
        add(a, b) = _mm512_add_epi32(a, b);
        sub(a, b) = _mm512_sub_epi32(a, b);
        mul(a, b) = _mm512_mullo_epi32(a, b);
        eq(a, b) = _mm512_movm_epi32(_mm512_cmpeq_epi32_mask(a, b));
        shl<BY>(v) = _mm512_sll_epi32(v, _mm_cvtsi32_si128(BY));
        shr<BY>(v) = _mm512_srl_epi32(v, _mm_cvtsi32_si128(BY));
        shl_each(v, by) = _mm512_sllv_epi32(v, by);
        shr_each(v, by) = _mm512_srlv_epi32(v, by);
        spread_sign(v) = _mm512_srai_epi32::<31>(v);
        xor_where(sum, term, hit) = _mm512_mask_xor_epi32(sum, hidden_mask(_mm512_test_epi32_mask(hit, hit)), sum, term);
    }
}

/// Functions that hide from the compiler where a value came from.
macro_rules! hiding {
    ($($(#[$why:meta])+ $name:ident($type:ty, $class:ident);)+) => {$(
        $(#[$why])+
        #[inline]
        #[target_feature(enable = "avx512f,avx512bw")]
        fn $name(mut value: $type) -> $type {
            // SAFETY: there is no instruction.
            unsafe {
                core::arch::asm!("/* {} */", inout($class) value, options(pure, nomem, nostack, preserves_flags))
            };
            value
        }
    )+};
}

hiding! {
    /// The compiler would invert the mask, and follow each XOR with a move.
    hidden_mask(u16, kreg);
    /// The compiler would make a constant mask an instruction of its own.
    hidden_bytes(u64, kreg);
}

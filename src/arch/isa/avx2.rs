//! The AVX2 back end: x86-64-v3, which is Haswell, Zen and later.

use core::arch::x86_64::*;

use bytemuck::cast;

use super::lanes::{Lanes, operations};
use super::simd::Simd;
use crate::arch::Line;

/// Whether the CPU has all these features: asked at run time with `std`, and otherwise read from
/// the compiler's flags.
macro_rules! has_features {
    ($($feature:tt),+) => {{
        #[cfg(feature = "std")]
        let present = $(std::is_x86_feature_detected!($feature))&&+;
        #[cfg(not(feature = "std"))]
        let present = cfg!(all($(target_feature = $feature),+));
        present
    }};
}
pub(super) use has_features;

/// Transposes four vectors within each of their 128-bit parts, given the intrinsics that interleave.
macro_rules! transposed {
    ($rows:expr, $low:ident $high:ident $low_pairs:ident $high_pairs:ident) => {{
        let [a, b, c, d] = $rows;
        let (first, second) = (($low(a, b), $low(c, d)), ($high(a, b), $high(c, d)));
        [
            $low_pairs(first.0, first.1),
            $high_pairs(first.0, first.1),
            $low_pairs(second.0, second.1),
            $high_pairs(second.0, second.1),
        ]
    }};
}
pub(super) use transposed;

/// Proof of AVX2, BMI1, BMI2 and POPCNT. The private field leaves this file's constructors as the only
/// ways to one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Avx2(());

impl Avx2 {
    /// The proof, if the whole program is compiled for these features.
    pub(super) const COMPILED_IN: Option<Self> = if cfg!(all(
        target_feature = "avx2",
        target_feature = "bmi1",
        target_feature = "bmi2",
        target_feature = "popcnt"
    )) {
        Some(Self(()))
    } else {
        None
    };

    pub(super) fn detect() -> Option<Self> {
        has_features!("avx2", "bmi1", "bmi2", "popcnt").then_some(Self(()))
    }

    /// Four 64-bit lanes, whose XOR is that of a key's picks.
    #[inline(always)]
    fn picks(self, line: &Line, shifts: &[u8; 16], pattern: u32) -> __m256i {
        let [low, high]: &[[u8; 32]; 2] = bytemuck::cast_ref(line);
        let nibbles = self.shr_each(self.splat(pattern), self.load(&NIBBLE_OF_LANE));
        // A lane's other three bytes are zero, and so look up zero.
        let shifts = self.lookup(shifts, self.and(nibbles, self.splat(15)));
        // SAFETY: `self` proves AVX2, and these intrinsics touch no memory.
        unsafe {
            let even = self.and(shifts, _mm256_set1_epi64x(0xFF));
            let odd = hidden(_mm256_srli_epi64::<32>(shifts));
            let low = _mm256_srlv_epi64(self.load_le(low), even);
            self.xor(low, _mm256_srlv_epi64(self.load_le(high), odd))
        }
    }
}

/// Where each lane's nibble lies in a pattern. Even lanes serve a line's first four words, and odd
/// ones its last four.
pub(in crate::arch) const NIBBLE_OF_LANE: [u32; 8] = [0, 16, 4, 20, 8, 24, 12, 28];

// SAFETY: both constructors prove the features, and the operations are the instructions of their
// names.
unsafe impl Lanes for Avx2 {
    type V = __m256i;

    #[inline(always)]
    fn splat(self, value: u32) -> __m256i {
        // SAFETY: `self` proves AVX2.
        unsafe { _mm256_set1_epi32(value as i32) }
    }

    #[inline(always)]
    fn signs(self, v: __m256i) -> u32 {
        // SAFETY: `self` proves AVX2.
        unsafe { _mm256_movemask_ps(cast(v)) as u32 }
    }

    #[inline(always)]
    fn halves<'a>(self, pair: impl Fn(usize) -> &'a [u64; 2]) -> [__m256i; 4] {
        let mut rows = [self.splat(0); 4];
        for (i, row) in rows.iter_mut().enumerate() {
            // SAFETY: `self` proves AVX2.
            *row = unsafe { _mm256_set_m128i(cast(*pair(i + 4)), cast(*pair(i))) };
        }
        // SAFETY: `self` proves AVX2, and these intrinsics touch no memory.
        unsafe {
            transposed!(rows, _mm256_unpacklo_epi32 _mm256_unpackhi_epi32 _mm256_unpacklo_epi64 _mm256_unpackhi_epi64)
        }
    }

    #[inline(always)]
    fn mul_high(self, v: __m256i, by: u32) -> __m256i {
        // SAFETY: `self` proves AVX2, and these intrinsics touch no memory.
        unsafe {
            let even = _mm256_srli_epi64::<32>(_mm256_mul_epu32(v, self.splat(by)));
            let odd = _mm256_mul_epu32(_mm256_srli_epi64::<32>(v), self.splat(by));
            _mm256_blend_epi32::<0xAA>(even, odd)
        }
    }

    #[inline(always)]
    fn lookup(self, table: &[u8; 16], v: __m256i) -> __m256i {
        // SAFETY: `self` proves AVX2, and the load is of the array's 16 bytes at any alignment.
        unsafe {
            let table = _mm256_broadcastsi128_si256(_mm_loadu_si128(table.as_ptr().cast()));
            _mm256_shuffle_epi8(table, v)
        }
    }

    operations! { __m256i:
        and(a, b) = _mm256_and_si256(a, b);
        and_not(a, b) = _mm256_andnot_si256(b, a);
        or(a, b) = _mm256_or_si256(a, b);
        xor(a, b) = _mm256_xor_si256(a, b);
        add(a, b) = _mm256_add_epi32(a, b);
        sub(a, b) = _mm256_sub_epi32(a, b);
        mul(a, b) = _mm256_mullo_epi32(a, b);
        eq(a, b) = _mm256_cmpeq_epi32(a, b);
        shl<BY>(v) = _mm256_slli_epi32::<BY>(v);
        shr<BY>(v) = _mm256_srli_epi32::<BY>(v);
        shl_each(v, by) = _mm256_sllv_epi32(v, by);
        shr_each(v, by) = _mm256_srlv_epi32(v, by);
        spread_sign(v) = _mm256_srai_epi32::<31>(v);
    }
}

// SAFETY: as above.
unsafe impl Simd for Avx2 {
    type Widest = Self;
    type Folded = __m256i;

    #[inline(always)]
    fn run_with<A, B, C, R>(self, a: A, b: B, c: C, work: impl FnOnce(A, B, C) -> R) -> R {
        #[inline]
        #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
        fn with_avx2<A, B, C, R>(a: A, b: B, c: C, work: impl FnOnce(A, B, C) -> R) -> R {
            work(a, b, c)
        }
        // The compiler may leave a long function out of line even where it needs no new features.
        if const { Self::COMPILED_IN.is_some() } {
            return work(a, b, c);
        }
        // SAFETY: `self` proves the features.
        unsafe { with_avx2(a, b, c, work) }
    }

    #[inline(always)]
    fn widest(self) -> Self {
        self
    }

    #[inline(always)]
    fn load(self, lanes: &[u32; 8]) -> __m256i {
        // SAFETY: `self` proves AVX2, and the load is of the array's 32 bytes at any alignment.
        unsafe { _mm256_loadu_si256(lanes.as_ptr().cast()) }
    }

    #[inline(always)]
    fn load_le(self, bytes: &[u8; 32]) -> __m256i {
        // SAFETY: as in `load`.
        unsafe { _mm256_loadu_si256(bytes.as_ptr().cast()) }
    }

    #[inline(always)]
    fn lanes(self, v: __m256i) -> [u32; 8] {
        cast(v)
    }

    #[inline(always)]
    fn le_bytes(self, v: __m256i) -> [u8; 32] {
        cast(v)
    }

    #[inline(always)]
    fn widen(self, bytes: u64) -> __m256i {
        // SAFETY: `self` proves AVX2.
        unsafe { _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(bytes as i64)) }
    }

    #[inline(always)]
    fn xor_of_picks(self, line: &Line, shifts: &[u8; 16], pattern: u32) -> u32 {
        let four = self.picks(line, shifts, pattern);
        // SAFETY: `self` proves AVX2, and these intrinsics touch no memory.
        unsafe {
            let two =
                _mm_xor_si128(_mm256_castsi256_si128(four), _mm256_extracti128_si256::<1>(four));
            _mm_cvtsi128_si32(_mm_xor_si128(two, _mm_unpackhi_epi64(two, two))) as u32
        }
    }

    /// Each round of the XOR also merges two vectors, so eight keys take thirteen instructions.
    #[inline(always)]
    fn xors_of_picks(
        self,
        lines: [&Line; 8],
        shifts: [&[u8; 16]; 8],
        hashes: &[u64; 8],
    ) -> __m256i {
        const EVEN: i32 = 0b10_00_10_00;
        const ODD: i32 = 0b11_01_11_01;
        let mut fours = [self.splat(0); 2];
        for (half, four) in fours.iter_mut().enumerate() {
            let mut picks = [cast(self.splat(0)); 4];
            for (key, picks) in (4 * half..).zip(&mut picks) {
                *picks = cast(self.picks(lines[key], shifts[key], hashes[key] as u32));
            }
            // SAFETY: `self` proves AVX2, and these intrinsics touch no memory.
            *four = unsafe {
                let ab = cast(hidden(cast(_mm256_shuffle_ps::<EVEN>(picks[0], picks[1]))));
                let cd = cast(hidden(cast(_mm256_shuffle_ps::<EVEN>(picks[2], picks[3]))));
                self.xor(
                    cast(_mm256_shuffle_ps::<EVEN>(ab, cd)),
                    cast(_mm256_shuffle_ps::<ODD>(ab, cd)),
                )
            };
        }
        let [a, b] = fours;
        // SAFETY: as above.
        unsafe {
            self.xor(_mm256_blend_epi32::<0xF0>(a, b), _mm256_permute2x128_si256::<0x21>(a, b))
        }
    }

    /// Packing keeps signs, and brings each vector's down to four bytes in each half of a register.
    #[inline(always)]
    fn all_signs_of_eight(self, vector: impl Fn(usize) -> __m256i) -> u8 {
        let signs = self.splat(0x8080_8080);
        // SAFETY: `self` proves AVX2, and these intrinsics touch no memory.
        let both_halves = unsafe {
            let a = _mm256_packs_epi32(vector(0), vector(1));
            let a = _mm256_packs_epi16(a, _mm256_packs_epi32(vector(2), vector(3)));
            let b = _mm256_packs_epi32(vector(4), vector(5));
            let b = _mm256_packs_epi16(b, _mm256_packs_epi32(vector(6), vector(7)));
            self.and(_mm256_blend_epi32::<0xF0>(a, b), _mm256_permute2x128_si256::<0x21>(a, b))
        };
        self.signs(self.eq(self.and(both_halves, signs), signs)) as u8
    }

    operations! { __m256i:
        min(a, b) = _mm256_min_epu32(a, b);
        bit_at(depth) = _mm256_srlv_epi32(_mm256_set1_epi32(i32::MIN), depth);
        select_by_sign(flags, set, clear) = cast(_mm256_blendv_ps(cast(clear), cast(set), cast(flags)));
    }

    /// XORing a lane's four bytes keeps its parity, and then four vectors fit in one. Each half of the
    /// result has that half's four lanes of `a`, a byte each, then of `b`, `c` and `d`.
    #[inline(always)]
    fn fold(self, [a, b, c, d]: [__m256i; 4]) -> __m256i {
        // SAFETY: `self` proves AVX2, and these intrinsics touch no memory.
        unsafe {
            // Word `i` gets byte `i` of each lane, so that whole words are to be XORed.
            let by_byte = _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
            let by_byte = _mm256_broadcastsi128_si256(by_byte);
            let by_byte = hidden(by_byte);
            let (a, b) = (_mm256_shuffle_epi8(a, by_byte), _mm256_shuffle_epi8(b, by_byte));
            let (c, d) = (_mm256_shuffle_epi8(c, by_byte), _mm256_shuffle_epi8(d, by_byte));
            let ab = self.xor(_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
            let cd = self.xor(_mm256_unpacklo_epi32(c, d), _mm256_unpackhi_epi32(c, d));
            self.xor(_mm256_unpacklo_epi64(ab, cd), _mm256_unpackhi_epi64(ab, cd))
        }
    }

    #[inline(always)]
    fn parities(self, folded: __m256i) -> u32 {
        // SAFETY: `self` proves AVX2, and these intrinsics touch no memory.
        unsafe {
            let bytes = _mm256_permutevar8x32_epi32(folded, self.load(&[0, 4, 1, 5, 2, 6, 3, 7]));
            let nibbles = self.and(self.xor(bytes, self.shr::<4>(bytes)), self.splat(0x0F0F_0F0F));
            let is_odd = _mm_setr_epi8(0, -1, -1, 0, -1, 0, 0, -1, -1, 0, 0, -1, 0, -1, -1, 0);
            let is_odd = _mm256_broadcastsi128_si256(is_odd);
            _mm256_movemask_epi8(_mm256_shuffle_epi8(is_odd, nibbles)) as u32
        }
    }
}

/// Hides a shuffle or a shift from the compiler, which would merge it with the next into more
/// instructions than the two.
#[inline]
#[target_feature(enable = "avx2")]
fn hidden(mut v: __m256i) -> __m256i {
    // SAFETY: there is no instruction.
    unsafe {
        core::arch::asm!("/* {} */", inout(ymm_reg) v, options(pure, nomem, nostack, preserves_flags))
    };
    v
}

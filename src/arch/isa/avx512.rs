//! The AVX-512 back end: Ice Lake, Zen 4 and later.
//!
//! It keeps to 256-bit registers, which lower no CPU's clock. What shortens the kernels is the
//! lane-wise population count, which gives a parity in two instructions for six, and the compiler's
//! use of three-way logic, mask registers and sixteen more vector registers.

use core::arch::x86_64::{__m256i, _mm256_popcnt_epi32};

use super::avx2::{Avx2, has_features};
use super::simd::{Simd, parities_one_by_one};
use crate::arch::Line;

/// Proof of AVX-512 F, VL, BW, DQ and VPOPCNTDQ, on top of AVX2.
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
                target_feature = "avx512vpopcntdq"
            )) =>
        {
            Some(Self(avx2))
        }
        _ => None,
    };

    pub(super) fn detect() -> Option<Self> {
        let present =
            has_features!("avx512f", "avx512vl", "avx512bw", "avx512dq", "avx512vpopcntdq");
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

// SAFETY: both constructors prove the features, and the clamping operations are AVX2's.
unsafe impl Simd for Avx512 {
    type V = __m256i;

    #[inline(always)]
    fn run_with<A, B, C, R>(self, a: A, b: B, c: C, work: impl FnOnce(A, B, C) -> R) -> R {
        #[inline]
        #[target_feature(
            enable = "avx2,bmi1,bmi2,popcnt,avx512f,avx512vl,avx512bw,avx512dq,avx512vpopcntdq"
        )]
        fn with_avx512<A, B, C, R>(a: A, b: B, c: C, work: impl FnOnce(A, B, C) -> R) -> R {
            work(a, b, c)
        }
        // As for AVX2.
        if Self::COMPILED_IN.is_some() {
            return work(a, b, c);
        }
        // SAFETY: `self` proves the features.
        unsafe { with_avx512(a, b, c, work) }
    }

    #[inline(always)]
    fn parity(self, v: __m256i) -> __m256i {
        // SAFETY: `self` proves VPOPCNTDQ and VL.
        self.shl::<31>(unsafe { _mm256_popcnt_epi32(v) })
    }

    parities_one_by_one!();

    as_avx2! {
        splat(value: u32) -> __m256i;
        load(lanes: &[u32; 8]) -> __m256i;
        load_le(bytes: &[u8; 32]) -> __m256i;
        lanes(v: __m256i) -> [u32; 8];
        le_bytes(v: __m256i) -> [u8; 32];
        and(a: __m256i, b: __m256i) -> __m256i;
        and_not(a: __m256i, b: __m256i) -> __m256i;
        or(a: __m256i, b: __m256i) -> __m256i;
        xor(a: __m256i, b: __m256i) -> __m256i;
        add(a: __m256i, b: __m256i) -> __m256i;
        min(a: __m256i, b: __m256i) -> __m256i;
        lookup(table: &[u8; 16], v: __m256i) -> __m256i;
        xor_of_picks(line: &Line, shifts: &[u8; 16], pattern: u32) -> u32;
        xors_of_picks(lines: [&Line; 8], shifts: [&[u8; 16]; 8], hashes: &[u64; 8]) -> __m256i;
        widen(bytes: u64) -> __m256i;
        bit_at(depth: __m256i) -> __m256i;
        all_signs_of_eight(vector: impl Fn(usize) -> __m256i) -> [bool; 8];
        sub(a: __m256i, b: __m256i) -> __m256i;
        mul(a: __m256i, b: __m256i) -> __m256i;
        eq(a: __m256i, b: __m256i) -> __m256i;
        shl<BY>(v: __m256i) -> __m256i;
        shr<BY>(v: __m256i) -> __m256i;
        shl_each(v: __m256i, by: __m256i) -> __m256i;
        shr_each(v: __m256i, by: __m256i) -> __m256i;
        spread_sign(v: __m256i) -> __m256i;
        signs(v: __m256i) -> u32;
        select_by_sign(flags: __m256i, set: __m256i, clear: __m256i) -> __m256i;
    }
}

//! The back end for every CPU: SSE2, NEON, wasm SIMD or plain integers, as `wide` finds at compile
//! time.

use bytemuck::cast;
use wide::{f32x8, i32x4, i32x8, u32x8};

use super::lanes::{Lanes, operations};
use super::simd::{Simd, parities_one_by_one};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Portable;

/// Whether there are vectors, but no shift by a count in each lane.
const SHIFTS_ARE_SLOW: bool = cfg!(any(
    all(target_feature = "sse2", not(target_feature = "avx2")),
    target_feature = "simd128"
));

/// `2^31 >> depth`, for depths below 32.
#[inline(always)]
fn bit_below_sign(depth: u32x8) -> u32x8 {
    if !SHIFTS_ARE_SLOW {
        return u32x8::splat(1 << 31) >> depth;
    }
    // Lowering the exponent of the float -2^31 halves it, and unlike 2^31 it fits in an `i32`.
    let float = u32x8::splat((i32::MIN as f32).to_bits()) - (depth << 23);
    u32x8::ZERO - cast::<_, u32x8>(cast::<_, f32x8>(float).fast_trunc_int())
}

// SAFETY: `wide` uses only what the program is compiled for.
unsafe impl Lanes for Portable {
    type V = u32x8;

    #[inline(always)]
    fn splat(self, value: u32) -> u32x8 {
        u32x8::splat(value)
    }

    #[inline(always)]
    fn signs(self, v: u32x8) -> u32 {
        cast::<_, i32x8>(self.spread_sign(v)).to_bitmask()
    }

    operations! { u32x8:
        and(a, b) = a & b;
        and_not(a, b) = a & !b;
        or(a, b) = a | b;
        xor(a, b) = a ^ b;
        add(a, b) = a + b;
        sub(a, b) = a - b;
        mul(a, b) = a * b;
        eq(a, b) = a.simd_eq(b);
        shl<BY>(v) = v << BY;
        shr<BY>(v) = v >> BY;
        shl_each(v, by) = v << by;
        shr_each(v, by) = v >> by;
        spread_sign(v) = cast(cast::<_, i32x8>(v) >> 31);
    }
}

// SAFETY: `wide`'s `min` is unsigned.
unsafe impl Simd for Portable {
    type Widest = Self;

    // Out of line, like the other back ends, so that a dispatching caller stays small.
    #[cfg_attr(target_arch = "x86_64", inline(never))]
    #[cfg_attr(not(target_arch = "x86_64"), inline(always))]
    fn run_with<A, B, C, R>(self, a: A, b: B, c: C, work: impl FnOnce(A, B, C) -> R) -> R {
        work(a, b, c)
    }

    #[inline(always)]
    fn widest(self) -> Self {
        self
    }

    #[inline(always)]
    fn load(self, lanes: &[u32; 8]) -> u32x8 {
        cast(*lanes)
    }

    #[inline(always)]
    fn lanes(self, v: u32x8) -> [u32; 8] {
        cast(v)
    }

    #[inline(always)]
    fn all_signs(self, v: u32x8) -> bool {
        let [low, high]: [i32x4; 2] = cast(v);
        ((low & high) >> 31_i32).all()
    }

    #[inline(always)]
    fn sign_from(self, v: u32x8, depth: u32x8) -> u32x8 {
        if !SHIFTS_ARE_SLOW {
            return v << depth;
        }
        let bit = bit_below_sign(depth);
        (v & bit).simd_eq(bit)
    }

    #[inline(always)]
    fn bit_at(self, depth: u32x8) -> u32x8 {
        bit_below_sign(depth & self.splat(31)) & !self.spread_sign(depth << 26)
    }

    parities_one_by_one!();

    operations! { u32x8:
        min(a, b) = a.min(b);
    }
}

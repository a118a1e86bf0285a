//! The vector operations that treat all lanes alike, and so serve a vector of any length.

use core::slice;

use bytemuck::{Pod, Zeroable};

/// The most lanes that any instruction set has.
pub(crate) const MOST_LANES: usize = 16;

/// An instruction set, as lanes of 32 bits. Holding a value proves that the CPU has it.
///
/// A flag lives in its lane's sign bit, where x86 blends and collects it from.
///
/// # Safety
///
/// A value must exist only on a CPU that has every instruction which the methods use. And `splat`
/// must do exactly what it says, since unchecked reads are clamped with it.
pub(crate) unsafe trait Lanes: Copy {
    type V: Pod;

    const LANES: usize = size_of::<Self::V>() / 4;

    fn splat(self, value: u32) -> Self::V;

    fn and(self, a: Self::V, b: Self::V) -> Self::V;
    /// `a & !b`.
    fn and_not(self, a: Self::V, b: Self::V) -> Self::V;
    fn or(self, a: Self::V, b: Self::V) -> Self::V;
    fn xor(self, a: Self::V, b: Self::V) -> Self::V;
    fn add(self, a: Self::V, b: Self::V) -> Self::V;
    fn sub(self, a: Self::V, b: Self::V) -> Self::V;
    fn mul(self, a: Self::V, b: Self::V) -> Self::V;
    /// All ones where the lanes are equal, and zero elsewhere.
    fn eq(self, a: Self::V, b: Self::V) -> Self::V;

    // Every count is below 32.
    fn shl<const BY: i32>(self, v: Self::V) -> Self::V;
    fn shr<const BY: i32>(self, v: Self::V) -> Self::V;
    fn shl_each(self, v: Self::V, by: Self::V) -> Self::V;
    fn shr_each(self, v: Self::V, by: Self::V) -> Self::V;

    /// Copies each lane's sign to all its bits.
    fn spread_sign(self, v: Self::V) -> Self::V;
    /// Lane `i`'s sign as bit `i`.
    fn signs(self, v: Self::V) -> u32;

    /// `value(i)` in lane `i`.
    #[inline(always)]
    fn each(self, value: impl Fn(usize) -> u32) -> Self::V {
        let mut v = Self::V::zeroed();
        let lanes: &mut [u32] = bytemuck::cast_slice_mut(slice::from_mut(&mut v));
        for (i, lane) in lanes.iter_mut().enumerate() {
            *lane = value(i);
        }
        v
    }

    #[inline(always)]
    fn lane(self, v: &Self::V, i: usize) -> u32 {
        bytemuck::cast_slice(slice::from_ref(v))[i]
    }

    /// The halves of each lane's two numbers: the first's low and high, and then the second's.
    #[inline(always)]
    fn halves<'a>(self, pair: impl Fn(usize) -> &'a [u64; 2]) -> [Self::V; 4] {
        core::array::from_fn(|half| self.each(|i| (pair(i)[half / 2] >> (half % 2 * 32)) as u32))
    }

    /// The high halves of the products.
    #[inline(always)]
    fn mul_high(self, v: Self::V, by: u32) -> Self::V {
        self.each(|i| ((u64::from(self.lane(&v, i)) * u64::from(by)) >> 32) as u32)
    }

    #[inline(always)]
    fn is_zero(self, v: Self::V) -> bool {
        self.signs(self.eq(v, self.splat(0))) == (1 << Self::LANES) - 1
    }

    /// `sum ^ term` in the lanes where `hit` is not zero, and `sum` in the others.
    #[inline(always)]
    fn xor_where(self, sum: Self::V, term: Self::V, hit: Self::V) -> Self::V {
        self.xor(sum, self.and_not(term, self.eq(hit, self.splat(0))))
    }

    /// `sum ^ term` in the lanes where `v` has an odd number of bits, and `sum` in the others.
    #[inline(always)]
    fn xor_where_odd(self, sum: Self::V, term: Self::V, v: Self::V) -> Self::V {
        self.xor(sum, self.and(term, self.spread_sign(self.parity(v))))
    }

    #[inline(always)]
    fn lowest_bit(self, v: Self::V) -> Self::V {
        self.and(v, self.sub(self.splat(0), v))
    }

    /// Replaces each byte, which is below 16, by that entry of `table`.
    #[inline(always)]
    fn lookup(self, table: &[u8; 16], mut v: Self::V) -> Self::V {
        for byte in bytemuck::bytes_of_mut(&mut v) {
            *byte = table[usize::from(*byte % 16)];
        }
        v
    }

    /// Each lane's parity, as its sign.
    #[inline(always)]
    fn parity(self, v: Self::V) -> Self::V {
        // Two folds leave each nibble's parity in its top bit. The product sums those eight bits
        // at bit 31, and no lower nibble's sum is large enough to carry into the next.
        let v = self.xor(v, self.shl::<1>(v));
        let v = self.xor(v, self.shl::<2>(v));
        self.mul(self.and(v, self.splat(0x8888_8888)), self.splat(0x1111_1111))
    }
}

/// Methods that are one expression each, over vectors of the given type.
macro_rules! operations {
    ($V:ty: $($name:ident$(<$by:ident>)?($($v:ident),+) = $result:expr;)+) => {$(
        #[inline(always)]
        #[allow(unused_unsafe, reason = "the portable operations are safe")]
        fn $name$(<const $by: i32>)?(self, $($v: $V),+) -> $V {
            // SAFETY: `self` proves the instruction set, and these operations touch no memory.
            unsafe { $result }
        }
    )+};
}
pub(super) use operations;

//! The vector operations that the kernels are written in.

use super::Lanes;
use crate::arch::Line;

/// An instruction set, as eight [`Lanes`].
///
/// # Safety
///
/// As there. And `min` and `lanes` must do exactly what they say, since unchecked reads are clamped
/// with them.
pub(crate) unsafe trait Simd: Lanes {
    /// The same instruction set with as many lanes as it has.
    type Widest: Lanes;
    type Folded: Copy;

    /// Runs `work` in a function compiled for this instruction set. Whatever is to use the
    /// instructions must be inlined into it, hence `#[inline(always)]` throughout the kernels.
    /// The arguments travel in registers, where what `work` captures may not.
    fn run_with<A, B, C, R>(self, a: A, b: B, c: C, work: impl FnOnce(A, B, C) -> R) -> R;

    fn widest(self) -> Self::Widest;

    fn load(self, lanes: &[u32; 8]) -> Self::V;
    fn lanes(self, v: Self::V) -> [u32; 8];

    /// The unsigned minimum. Unchecked reads rest on it.
    fn min(self, a: Self::V, b: Self::V) -> Self::V;

    #[inline(always)]
    fn select_by_sign(self, flags: Self::V, if_set: Self::V, if_clear: Self::V) -> Self::V {
        let set = self.spread_sign(flags);
        self.or(self.and(if_set, set), self.and_not(if_clear, set))
    }

    /// The bit that lies `depth` below the sign, for depths below 64: none from 32 up.
    fn bit_at(self, depth: Self::V) -> Self::V;

    /// Each lane's bit that lies `depth` below the sign, as its sign. Depths are below 32.
    #[inline(always)]
    fn sign_from(self, v: Self::V, depth: Self::V) -> Self::V {
        self.shl_each(v, depth)
    }

    /// Whether all lanes' signs are set.
    #[inline(always)]
    fn all_signs(self, v: Self::V) -> bool {
        self.signs(v) == 0xFF
    }

    /// [`all_signs`](Self::all_signs) of `vector(i)` as bit `i`, for `i` below 8.
    #[inline(always)]
    fn all_signs_of_eight(self, vector: impl Fn(usize) -> Self::V) -> u8 {
        let mut answers = 0;
        for i in 0..8 {
            answers |= u8::from(self.all_signs(vector(i))) << i;
        }
        answers
    }

    /// The XOR of a line's eight 64-bit words, each shifted right by the entry of `shifts` that its
    /// nibble of `pattern` names. A shift of 64 gives zero, and entry 0 is 0.
    #[inline(always)]
    fn xor_of_picks(self, line: &Line, shifts: &[u8; 16], pattern: u32) -> u32 {
        let mut sum = 0;
        for (j, word) in line.as_chunks().0.iter().enumerate() {
            let shift = shifts[(pattern >> (4 * j)) as usize % 16];
            sum ^= u64::from_le_bytes(*word).unbounded_shr(shift.into()) as u32;
        }
        sum
    }

    /// [`xor_of_picks`](Self::xor_of_picks) in each lane, with the low half of a hash as the pattern.
    #[inline(always)]
    fn xors_of_picks(
        self,
        lines: [&Line; 8],
        shifts: [&[u8; 16]; 8],
        hashes: &[u64; 8],
    ) -> Self::V {
        let mut sums = [0; 8];
        for key in 0..8 {
            sums[key] = self.xor_of_picks(lines[key], shifts[key], hashes[key] as u32);
        }
        self.load(&sums)
    }

    /// A bit for each key whose eight bits are set, if there is a way that is faster than one line at a time.
    /// The bits are those of [`bloom`](crate::arch::kernels::bloom), for `K = 8` and these `salts`.
    #[inline(always)]
    fn test_bloom_lines(self, _: [&Line; 8], _: &[u64; 8], _salts: &[u32; 8]) -> Option<u8> {
        None
    }

    /// Byte `i`, from the lowest, in lane `i`.
    #[inline(always)]
    fn widen(self, bytes: u64) -> Self::V {
        self.load(&bytes.to_le_bytes().map(u32::from))
    }

    #[inline(always)]
    fn load_le(self, bytes: &[u8; 32]) -> Self::V {
        self.load(&bytemuck::cast::<_, [u32; 8]>(*bytes).map(u32::from_le))
    }

    #[inline(always)]
    fn le_bytes(self, v: Self::V) -> [u8; 32] {
        bytemuck::cast(self.lanes(v).map(u32::to_le))
    }

    /// The first half of taking four vectors' parities. The halves are two links of a long chain,
    /// which a batch keeps apart.
    fn fold(self, vectors: [Self::V; 4]) -> Self::Folded;

    /// The second half: bit `8 * i + lane` for that lane of `vectors[i]`.
    fn parities(self, folded: Self::Folded) -> u32;
}

/// Each bit, from the lowest.
#[inline(always)]
pub(crate) fn bools(bits: u8) -> [bool; 8] {
    static BOOLS: [[bool; 8]; 256] = {
        let (mut bools, mut bit) = ([[false; 8]; 256], 0);
        while bit < 8 * 256 {
            bools[bit / 8][bit % 8] = (bit / 8) >> (bit % 8) & 1 == 1;
            bit += 1;
        }
        bools
    };
    BOOLS[usize::from(bits)]
}

/// [`Simd::fold`] and [`Simd::parities`] for an instruction set that does it all in the first.
macro_rules! parities_one_by_one {
    () => {
        type Folded = u32;

        #[inline(always)]
        fn fold(self, [a, b, c, d]: [Self::V; 4]) -> u32 {
            let (a, b, c, d) = (self.parity(a), self.parity(b), self.parity(c), self.parity(d));
            self.signs(a) | self.signs(b) << 8 | self.signs(c) << 16 | self.signs(d) << 24
        }

        #[inline(always)]
        fn parities(self, folded: u32) -> u32 {
            folded
        }
    };
}
pub(super) use parities_one_by_one;

//! The vector operations that the kernels are written in.

use crate::arch::Line;

/// An instruction set, as eight lanes of 32 bits. Holding a value proves that the CPU has it.
///
/// A flag lives in its lane's sign bit, where x86 blends and collects it from.
///
/// # Safety
///
/// A value must exist only on a CPU that has every instruction which the methods use. And `splat`,
/// `min` and `lanes` must do exactly what they say, since unchecked reads are clamped with them.
pub(crate) unsafe trait Simd: Copy {
    type V: Copy;
    type Folded: Copy;

    /// Runs `work` in a function compiled for this instruction set. Whatever is to use the
    /// instructions must be inlined into it, hence `#[inline(always)]` throughout the kernels.
    /// The arguments travel in registers, where what `work` captures may not.
    fn run_with<A, B, C, R>(self, a: A, b: B, c: C, work: impl FnOnce(A, B, C) -> R) -> R;

    fn splat(self, value: u32) -> Self::V;
    fn load(self, lanes: &[u32; 8]) -> Self::V;
    fn lanes(self, v: Self::V) -> [u32; 8];

    fn and(self, a: Self::V, b: Self::V) -> Self::V;
    /// `a & !b`.
    fn and_not(self, a: Self::V, b: Self::V) -> Self::V;
    fn or(self, a: Self::V, b: Self::V) -> Self::V;
    fn xor(self, a: Self::V, b: Self::V) -> Self::V;
    fn add(self, a: Self::V, b: Self::V) -> Self::V;
    fn sub(self, a: Self::V, b: Self::V) -> Self::V;
    fn mul(self, a: Self::V, b: Self::V) -> Self::V;
    /// The unsigned minimum. Unchecked reads rest on it.
    fn min(self, a: Self::V, b: Self::V) -> Self::V;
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

    /// [`all_signs`](Self::all_signs) of `vector(0)` to `vector(7)`.
    #[inline(always)]
    fn all_signs_of_eight(self, vector: impl Fn(usize) -> Self::V) -> [bool; 8] {
        let mut answers = [false; 8];
        for (i, answer) in answers.iter_mut().enumerate() {
            *answer = self.all_signs(vector(i));
        }
        answers
    }

    /// `sum ^ term` in the lanes where `hit` is not zero, and `sum` in the others.
    #[inline(always)]
    fn xor_where(self, sum: Self::V, term: Self::V, hit: Self::V) -> Self::V {
        self.xor(sum, self.and_not(term, self.eq(hit, self.splat(0))))
    }

    #[inline(always)]
    fn lowest_bit(self, v: Self::V) -> Self::V {
        self.and(v, self.sub(self.splat(0), v))
    }

    /// Replaces each byte, which is below 16, by that entry of `table`.
    #[inline(always)]
    fn lookup(self, table: &[u8; 16], v: Self::V) -> Self::V {
        let bytes: [u8; 32] = bytemuck::cast(self.lanes(v));
        self.load(&bytemuck::cast(bytes.map(|byte| table[usize::from(byte % 16)])))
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

    /// Byte `i`, from the lowest, in lane `i`.
    #[inline(always)]
    fn widen(self, bytes: u64) -> Self::V {
        self.load(&bytes.to_le_bytes().map(u32::from))
    }

    #[inline(always)]
    fn sign_bools(self, v: Self::V) -> [bool; 8] {
        static BOOLS: [[bool; 8]; 256] = {
            let (mut bools, mut bit) = ([[false; 8]; 256], 0);
            while bit < 8 * 256 {
                bools[bit / 8][bit % 8] = (bit / 8) >> (bit % 8) & 1 == 1;
                bit += 1;
            }
            bools
        };
        BOOLS[self.signs(v) as usize % 256]
    }

    #[inline(always)]
    fn load_le(self, bytes: &[u8; 32]) -> Self::V {
        self.load(&bytemuck::cast::<_, [u32; 8]>(*bytes).map(u32::from_le))
    }

    #[inline(always)]
    fn le_bytes(self, v: Self::V) -> [u8; 32] {
        bytemuck::cast(self.lanes(v).map(u32::to_le))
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

    /// The first half of taking four vectors' parities. The halves are two links of a long chain,
    /// which a batch keeps apart.
    fn fold(self, vectors: [Self::V; 4]) -> Self::Folded;

    /// The second half: bit `8 * i + lane` for that lane of `vectors[i]`.
    fn parities(self, folded: Self::Folded) -> u32;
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

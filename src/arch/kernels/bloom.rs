//! Sets and tests a key's `K` bits in one cache line, for `K` of 1, 2, 4, 8 or 16.
//!
//! A line is sixteen little-endian 32-bit words. Sector `i` is words `i, i + K, i + 2K, ...`, and a
//! key has one bit in each sector. That bit comes from `p = pattern * SALTS[i]`:
//!
//! ```text
//! bit of p   31     30 ... 26                          25 ...
//!            half | bit, counted down from the top   | which of the half's 8 / K words
//! ```
//!
//! A vector covers half a line, with lane `j` on word `j` or `j + 8`. With `K = 8` that is all. With
//! fewer, lane `j` works on sector `j % K` and counts only if the last field comes to `j / K`. With
//! 16, each half has its own salts and the first field is not used.

use crate::arch::{Line, Simd};

/// SHA-256's first round constants, made odd: they have no structure to share with a hash.
pub(crate) const SALTS: [u32; 16] = [
    0x428A_2F99,
    0x7137_4491,
    0xB5C0_FBCF,
    0xE9B5_DBA5,
    0x3956_C25B,
    0x59F1_11F1,
    0x923F_82A5,
    0xAB1C_5ED5,
    0xD807_AA99,
    0x1283_5B01,
    0x2431_85BF,
    0x550C_7DC3,
    0x72BE_5D75,
    0x80DE_B1FF,
    0x9BDC_06A7,
    0xC19B_F175,
];

/// `with_k!(k, |K| work)` runs `work` with `K` as a constant. `k` was checked when it was read.
macro_rules! with_k {
    ($k:expr, |$K:ident| $work:expr) => {
        $crate::arch::kernels::bloom::with_k!($k, $K, $work, 8 => 8, 16 => 16, 4 => 4, 2 => 2, _ => 1)
    };
    ($k:expr, $K:ident, $work:expr, $($pattern:pat => $value:literal),+) => {
        match $k {
            $($pattern => {
                const $K: usize = $value;
                $work
            })+
        }
    };
}
pub(crate) use with_k;

struct Sectors<const K: usize>;

impl<const K: usize> Sectors<K> {
    /// The salts for each half of a line.
    const SALTS: [[u32; 8]; 2] = {
        let mut salts = [[0; 8]; 2];
        let mut word = 0;
        while word < 16 {
            salts[word / 8][word % 8] = SALTS[word % K];
            word += 1;
        }
        salts
    };

    /// For `K < 8`: the last field, as it stands in a product, for each lane.
    const CHOICES: [u32; 8] = {
        let mut choices = [0; 8];
        let mut lane = 0;
        while lane < 8 {
            choices[lane] = ((lane / K) as u32) << (23 + K.ilog2());
            lane += 1;
        }
        choices
    };

    #[inline(always)]
    fn products<S: Simd>(s: S, pattern: u32, half: usize) -> S::V {
        s.mul(s.splat(pattern), s.load(&Self::SALTS[half]))
    }

    /// All ones in the lanes that count. The last lane's choice fills the field.
    #[inline(always)]
    fn counted<S: Simd>(s: S, products: S::V) -> S::V {
        s.eq(s.and(products, s.splat(Self::CHOICES[7])), s.load(&Self::CHOICES))
    }
}

#[inline(always)]
fn halves<S: Simd>(s: S, line: &Line) -> [S::V; 2] {
    let [low, high]: &[[u8; 32]; 2] = bytemuck::cast_ref(line);
    [s.load_le(low), s.load_le(high)]
}

/// The middle field.
#[inline(always)]
fn depth<S: Simd>(s: S, products: S::V) -> S::V {
    s.and(s.shr::<26>(products), s.splat(31))
}

/// The signs are all set if the key's bits are.
#[inline(always)]
fn found<S: Simd, const K: usize>(s: S, line: &Line, pattern: u32) -> S::V {
    let [low, high] = halves(s, line);
    let p = Sectors::<K>::products(s, pattern, 0);
    if K == 16 {
        let q = Sectors::<K>::products(s, pattern, 1);
        return s.and(s.sign_from(low, depth(s, p)), s.sign_from(high, depth(s, q)));
    }
    let found = s.sign_from(s.select_by_sign(p, high, low), depth(s, p));
    if K < 8 { s.or(found, s.xor(Sectors::<K>::counted(s, p), s.splat(!0))) } else { found }
}

/// Whether all of a key's bits are set.
#[inline(always)]
pub(crate) fn test<S: Simd, const K: usize>(s: S, line: &Line, pattern: u32) -> bool {
    s.all_signs(found::<S, K>(s, line, pattern))
}

/// A bit for each key that passes.
#[inline(always)]
pub(crate) fn test_eight<S: Simd, const K: usize>(
    s: S,
    lines: [&Line; 8],
    hashes: &[u64; 8],
) -> u8 {
    if K == 8
        && let Some(answers) = s.test_bloom_lines(lines, hashes, &Sectors::<K>::SALTS[0])
    {
        return answers;
    }
    s.all_signs_of_eight(
        #[inline(always)]
        |key| found::<S, K>(s, lines[key], hashes[key] as u32),
    )
}

/// The line with a key's bits set.
#[inline(always)]
pub(crate) fn with_key<S: Simd, const K: usize>(s: S, line: &Line, pattern: u32) -> Line {
    let p = Sectors::<K>::products(s, pattern, 0);
    let (mut low_bits, mut high_bits) = if K == 16 {
        let q = Sectors::<K>::products(s, pattern, 1);
        (s.bit_at(depth(s, p)), s.bit_at(depth(s, q)))
    } else {
        // The first two fields together put the bit clean out of the wrong half.
        let both = s.shr::<26>(p);
        (s.bit_at(both), s.bit_at(s.xor(both, s.splat(32))))
    };
    if K < 8 {
        let counted = Sectors::<K>::counted(s, p);
        (low_bits, high_bits) = (s.and(low_bits, counted), s.and(high_bits, counted));
    }
    let [low, high] = halves(s, line);
    bytemuck::cast([s.le_bytes(s.or(low, low_bits)), s.le_bytes(s.or(high, high_bits))])
}

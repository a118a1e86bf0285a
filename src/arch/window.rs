//! Evaluates ribbon equations against the stored solution, eight columns at a time.

use super::simd::Simd;

/// Stored bytes as little-endian 32-bit words, at any alignment. An offset past the end reads the
/// last words instead, so a probe needs no branch to be safe from wrong ones.
#[derive(Clone, Copy)]
pub(crate) struct Words<'a> {
    bytes: &'a [u8],
    /// The eight words from this offset are within `bytes`.
    last: u32,
}

impl<'a> Words<'a> {
    /// Offsets have 32 bits, which reach this far.
    pub(crate) const MAX_BYTES: u64 = (4 << 32) - 64;

    #[inline(always)]
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        let bytes = if bytes.len() < 32 { &[0; 32] } else { bytes };
        // Truncation can only lower it.
        Self { bytes, last: (bytes.len() / 4 - 8) as u32 }
    }

    #[inline(always)]
    pub(crate) fn bytes(self) -> &'a [u8] {
        self.bytes
    }

    /// The `N` bytes from word `at`, which with their length must not pass word `last + 8`.
    #[inline(always)]
    unsafe fn read<const N: usize>(self, at: u32) -> &'a [u8; N] {
        // SAFETY: the caller keeps the bytes in bounds, and a byte array needs no alignment.
        unsafe { &*self.bytes.as_ptr().add(4 * at as usize).cast() }
    }

    #[inline(always)]
    pub(crate) fn word(self, at: u32) -> u32 {
        // SAFETY: word `last + 7` is in bounds, and so are those before.
        u32::from_le_bytes(*unsafe { self.read(at.min(self.last.saturating_add(7))) })
    }

    /// [`word`](Self::word) in each lane. Gather instructions are no faster on Zen, nor on Intel
    /// with the microcode for Downfall.
    #[inline(always)]
    pub(crate) fn gather<S: Simd>(self, s: S, at: S::V) -> S::V {
        let at = in_memory(s.lanes(s.min(at, s.splat(self.last.saturating_add(7)))));
        // SAFETY: as in `word`.
        s.load(&at.map(|at| u32::from_le_bytes(*unsafe { self.read(at) })))
    }

    /// An equation's left side in eight columns: bit `c` for column `c`.
    ///
    /// For each word of coefficients, `at` is where its 32 slots have the first of those columns.
    /// Lanes past a block's last column read its neighbour's words, and the caller ignores them.
    #[inline(always)]
    pub(crate) fn sum<S: Simd, const W: usize>(
        self,
        s: S,
        at: [u32; W],
        coefficients: [u32; W],
    ) -> u32 {
        let mut terms = s.splat(0);
        for w in 0..W {
            // SAFETY: the offset is at most `last`.
            let columns = s.load_le(unsafe { self.read(at[w].min(self.last)) });
            terms = s.xor(terms, s.and(columns, s.splat(coefficients[w])));
        }
        s.signs(s.parity(terms))
    }

    /// [`sum`](Self::sum) for eight equations, one to a lane.
    #[inline(always)]
    pub(crate) fn sums<S: Simd, const W: usize>(
        self,
        s: S,
        at: [S::V; W],
        coefficients: &[[u32; W]; 8],
    ) -> S::V {
        let mut offsets = [[0; 8]; W];
        for w in 0..W {
            offsets[w] = s.lanes(s.min(at[w], s.splat(self.last)));
        }
        let offsets = in_memory(offsets);
        let mut sums = 0;
        for half in 0..2 {
            let mut terms = [s.splat(0); 4];
            for (key, terms) in (4 * half..).zip(&mut terms) {
                for w in 0..W {
                    // SAFETY: the offset is at most `last`.
                    let columns = s.load_le(unsafe { self.read(offsets[w][key]) });
                    *terms = s.xor(*terms, s.and(columns, s.splat(coefficients[key][w])));
                }
            }
            sums |= u64::from(s.parities(terms)) << (32 * half);
        }
        s.widen(sums)
    }
}

/// Makes the compiler store a vector and load its lanes, which takes half the instructions of
/// extracting them.
#[inline(always)]
pub(crate) fn in_memory<T>(value: T) -> T {
    core::hint::black_box(value)
}

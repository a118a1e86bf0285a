//! Evaluates a ribbon equation against the stored solution, eight columns at a time.

use super::simd::Simd;

/// Where an equation's unknowns are stored: for each of its `W` coefficient words, the byte offset
/// of the 32 slots' first column. The other columns follow at four-byte steps.
pub(crate) type Offsets<const W: usize> = [usize; W];

/// For each of the eight columns from `8 * group`, a word whose parity is the equation's left side.
///
/// Columns that lie past the end of `bytes` read as zero, so any offsets are safe. Lanes past a
/// block's last column hold its neighbour's words, and the caller ignores them.
#[inline(always)]
pub(crate) fn terms<S: Simd, const W: usize>(
    s: S,
    bytes: &[u8],
    offsets: Offsets<W>,
    coefficients: [u32; W],
    group: usize,
) -> S::V {
    let mut sum = s.splat(0);
    let Some(last) = bytes.len().checked_sub(32) else { return sum };
    for word in 0..W {
        let at = offsets[word].wrapping_add(32 * group);
        if at <= last {
            // SAFETY: `at + 32` is at most the length, and a byte array needs no alignment.
            let columns = unsafe { &*bytes.as_ptr().add(at).cast::<[u8; 32]>() };
            sum = s.xor(sum, s.and(s.load_le(columns), s.splat(coefficients[word])));
        }
    }
    sum
}

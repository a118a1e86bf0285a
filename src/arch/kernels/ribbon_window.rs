//! Evaluates ribbon equations against the stored solution, eight columns at a time.

use crate::arch::Simd;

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
        Self { bytes, last: last_window(bytes.len()) }
    }

    #[inline(always)]
    pub(crate) fn bytes(self) -> &'a [u8] {
        self.bytes
    }

    /// The last offset from which `N` bytes, of 4 or 32, can be read.
    #[inline(always)]
    fn last<const N: usize>(self) -> u32 {
        const { assert!(N == 4 || N == 32) };
        self.last.saturating_add(8 - N as u32 / 4)
    }

    /// The `N` bytes from word `at`.
    #[inline(always)]
    pub(crate) fn read<const N: usize>(self, at: u32) -> &'a [u8; N] {
        // SAFETY: the offset is at most the last.
        unsafe { read(self.bytes, at.min(self.last::<N>())) }
    }

    #[inline(always)]
    pub(crate) fn word(self, at: u32) -> u32 {
        u32::from_le_bytes(*self.read(at))
    }

    /// [`read`](Self::read) at eight offsets, later.
    #[inline(always)]
    pub(crate) fn reads<S: Simd, const N: usize>(self, s: S, at: S::V) -> Reads<'a, N> {
        Reads { at: s.lanes(s.min(at, s.splat(self.last::<N>()))), bytes: self.bytes }
    }
}

/// The last offset from which eight words lie within `len` bytes, of at least 32. It saturates:
/// with its trailer, the largest filter is longer than offsets reach.
#[inline(always)]
fn last_window(len: usize) -> u32 {
    u32::try_from(len / 4 - 8).unwrap_or(u32::MAX)
}

/// # Safety
///
/// The `N` bytes from word `at` must be within `bytes`.
#[inline(always)]
unsafe fn read<const N: usize>(bytes: &[u8], at: u32) -> &[u8; N] {
    // SAFETY: the caller keeps the bytes in bounds, and a byte array needs no alignment.
    unsafe { &*bytes.as_ptr().add(4 * at as usize).cast() }
}

/// Eight offsets, from each of which `N` bytes can be read.
#[derive(Clone, Copy)]
#[repr(C, align(32))]
pub(crate) struct Reads<'a, const N: usize> {
    at: [u32; 8],
    bytes: &'a [u8],
}

impl<'a, const N: usize> Reads<'a, N> {
    #[inline(always)]
    pub(crate) fn offsets(&self) -> &[u32; 8] {
        &self.at
    }

    /// Gives each lane's bytes. It keeps their base in a register meanwhile.
    #[inline(always)]
    pub(crate) fn reader(&self) -> impl Fn(usize) -> &'a [u8; N] + Copy {
        let bytes = self.bytes;
        // SAFETY: `Words::reads` clamped the offset to these bytes.
        #[inline(always)]
        move |lane| unsafe { read(bytes, self.at[lane]) }
    }
}

/// An equation's terms in eight columns. Each lane's parity is the left side in that column.
///
/// Each word of coefficients goes with those columns of its 32 slots. Lanes past a block's last
/// column hold its neighbour's words, and the caller ignores them.
#[inline(always)]
pub(crate) fn terms<S: Simd, const W: usize>(
    s: S,
    columns: [&[u8; 32]; W],
    coefficients: &[u32; W],
) -> S::V {
    let mut terms = s.splat(0);
    for w in 0..W {
        terms = s.xor(terms, s.and(s.load_le(columns[w]), s.splat(coefficients[w])));
    }
    terms
}

/// An equation's left side in eight columns: bit `c` for column `c`.
#[inline(always)]
pub(crate) fn sum<S: Simd, const W: usize>(
    s: S,
    columns: [&[u8; 32]; W],
    coefficients: [u32; W],
) -> u32 {
    s.signs(s.parity(terms(s, columns, &coefficients)))
}

/// Stops the compiler from merging the stores on each side into a vector, and so vectorising the
/// scalar code that feeds them. Moving its lanes in and out would cost more than it saves.
#[inline(always)]
pub(crate) fn keep_scalar() {
    core::sync::atomic::compiler_fence(core::sync::atomic::Ordering::Release);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_window_ends_within_the_bytes() {
        assert_eq!([32, 35, 36, 4096].map(last_window), [0, 0, 1, 1016]);
    }

    #[test]
    #[cfg(target_pointer_width = "64")]
    fn bytes_past_the_largest_filter_hide_none_of_it() {
        let most = Words::MAX_BYTES as usize;
        let lengths = [most, most + 92, most + 96, most + 65_536];
        assert_eq!(lengths.map(last_window), [u32::MAX - 23, u32::MAX, u32::MAX, u32::MAX]);
    }
}

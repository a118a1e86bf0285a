//! The three kernels that single probes use most, in a form that inlines into any caller.
//!
//! Code compiled without AVX2 cannot inline intrinsics that need it, and a call costs a quarter of
//! these probes. It can inline assembly. Where there is no call to save, these are the usual kernels.

use super::{bloom, ribbon_window, xor_line};
use crate::arch::{Backend, Isa, Line, dispatch_one, wide_mul};

/// Proof that the kernels here can run, and will inline. They are in assembly, or there is no
/// choice of back end to make.
#[derive(Clone, Copy)]
pub(crate) struct Inline(());

/// Whether the kernels are in assembly. An `Inline` then proves AVX2.
const ASSEMBLY: bool =
    cfg!(all(target_arch = "x86_64", target_feature = "sse2", target_pointer_width = "64"))
        && Isa::COMPILED_IN.is_none();

/// Runs instructions that leave their result in `{result}`. Clearing the upper halves, which
/// spares the caller's SSE code a stall, touches all sixteen registers.
#[cfg(all(target_arch = "x86_64", target_feature = "sse2", target_pointer_width = "64"))]
macro_rules! result_of {
    ($($instruction:literal),+; $($name:ident = $value:expr),+) => {{
        let result: u32;
        core::arch::asm!(
            $($instruction,)+
            "vzeroupper",
            $($name = in(reg) $value,)+
            result = lateout(reg) result,
            out("xmm0") _, out("xmm1") _, out("xmm2") _, out("xmm3") _,
            out("xmm4") _, out("xmm5") _, out("xmm6") _, out("xmm7") _,
            out("xmm8") _, out("xmm9") _, out("xmm10") _, out("xmm11") _,
            out("xmm12") _, out("xmm13") _, out("xmm14") _, out("xmm15") _,
            options(pure, readonly, nostack),
        );
        result
    }};
}

/// All that a single probe of a whole filter of lines must check, settled into one comparison. Out of
/// cache, the fewer instructions a probe has, the more of them the CPU overlaps.
#[derive(Clone, Copy)]
pub(crate) struct Shortcut {
    /// The place of the filter's last byte, given an [`Inline`]. With no shortcut, it is past the end
    /// of any bytes.
    last: usize,
    /// The length of the payload: one line or more, which end by `last`.
    len: usize,
}

impl Shortcut {
    pub(crate) const NONE: Self = Self { last: usize::MAX, len: 0 };

    /// For a filter of `filter_len` bytes, whose first `len` are its payload.
    #[inline(always)]
    pub(crate) fn new(backend: Backend, filter_len: usize, len: usize) -> Self {
        let is_lines = len > 0 && len.is_multiple_of(64) && len <= filter_len;
        let kernels = Inline::on(backend).filter(|_| is_lines);
        kernels.map_or(Self::NONE, |_| Self { last: filter_len - 1, len })
    }

    /// A hash's line in a filter's `bytes`, unless there is no shortcut to it.
    #[inline(always)]
    pub(crate) fn line(self, bytes: &[u8], hash: u64) -> Option<(Inline, &Line)> {
        if self.last >= bytes.len() {
            return None;
        }
        // Choosing a byte and rounding down chooses the same line as choosing a line.
        let start = wide_mul(hash, self.len as u64).0 as usize / 64 * 64;
        // SAFETY: that line is one of the payload's, which `bytes` are long enough to hold.
        Some((Inline(()), unsafe { &*bytes.as_ptr().add(start).cast() }))
    }
}

impl Inline {
    #[inline(always)]
    pub(crate) fn on(backend: Backend) -> Option<Self> {
        // Every x86 back end but the portable one includes AVX2.
        (!ASSEMBLY || !matches!(backend.0, Isa::Portable(_))).then_some(Self(()))
    }

    /// [`bloom::test`] for `K = 8`.
    #[inline(always)]
    pub(crate) fn test(self, line: &Line, pattern: u32) -> bool {
        #[cfg(all(target_arch = "x86_64", target_feature = "sse2", target_pointer_width = "64"))]
        if ASSEMBLY {
            let salts: &[u32; 16] = &bloom::SALTS;
            // SAFETY: `self` proves AVX2. The reads are within the two arrays, at any alignment.
            let signs = unsafe {
                result_of!(
                    "vmovd xmm1, {pattern:e}",
                    "vpbroadcastd ymm1, xmm1",
                    "vpmulld ymm1, ymm1, ymmword ptr [{salts}]",
                    "vmovups ymm0, ymmword ptr [{line}]",
                    "vblendvps ymm0, ymm0, ymmword ptr [{line} + 32], ymm1",
                    "vpaddd ymm1, ymm1, ymm1",
                    "vpsrld ymm1, ymm1, 27",
                    "vpsllvd ymm0, ymm0, ymm1",
                    "vmovmskps {result:e}, ymm0";
                    pattern = pattern, salts = salts, line = line
                )
            };
            return signs == 0xFF;
        }
        dispatch_one!(Backend::PORTABLE, |s| bloom::test::<_, 8>(s, line, pattern))
    }

    /// [`xor_line::test`].
    #[inline(always)]
    pub(crate) fn test_xor(self, line: &Line, hash: u64) -> bool {
        #[cfg(all(target_arch = "x86_64", target_feature = "sse2", target_pointer_width = "64"))]
        if ASSEMBLY {
            let constants: &[[u32; 8]; 3] = &[
                crate::arch::isa::avx2::NIBBLE_OF_LANE,
                [15; 8],
                [0xFF, 0, 0xFF, 0, 0xFF, 0, 0xFF, 0],
            ];
            let shifts: &[u8; 8 * 256 + 64] = &xor_line::TABLES.shifts;
            // SAFETY: `self` proves AVX2. The header is a byte, so the reads are within the three
            // arrays, at any alignment.
            let sum = unsafe {
                result_of!(
                    "vmovd xmm0, {hash:e}",
                    "vpbroadcastd ymm0, xmm0",
                    "vpsrlvd ymm0, ymm0, ymmword ptr [{constants}]",
                    "vpand ymm0, ymm0, ymmword ptr [{constants} + 32]",
                    "vbroadcasti128 ymm1, xmmword ptr [{shifts} + 8 * {header}]",
                    "vpshufb ymm1, ymm1, ymm0",
                    "vpand ymm0, ymm1, ymmword ptr [{constants} + 64]",
                    "vpsrlq ymm1, ymm1, 32",
                    "vmovdqu ymm2, ymmword ptr [{line}]",
                    "vmovdqu ymm3, ymmword ptr [{line} + 32]",
                    "vpsrlvq ymm0, ymm2, ymm0",
                    "vpsrlvq ymm1, ymm3, ymm1",
                    "vpxor ymm0, ymm0, ymm1",
                    "vextracti128 xmm1, ymm0, 1",
                    "vpxor xmm0, xmm0, xmm1",
                    "vpshufd xmm1, xmm0, 2",
                    "vpxor xmm0, xmm0, xmm1",
                    "vmovd {result:e}, xmm0";
                    hash = hash, constants = constants, shifts = shifts, line = line,
                    header = usize::from(line[63])
                )
            };
            return xor_line::holds(line, hash, sum);
        }
        dispatch_one!(Backend::PORTABLE, |s| xor_line::test(s, line, hash))
    }

    /// [`ribbon_window::sum`] for `W = 2`.
    #[inline(always)]
    pub(crate) fn sum(self, columns: [&[u8; 32]; 2], coefficients: [u32; 2]) -> u32 {
        #[cfg(all(target_arch = "x86_64", target_feature = "sse2", target_pointer_width = "64"))]
        if ASSEMBLY {
            let constants: &[[u32; 8]; 2] = &[[0x8888_8888; 8], [0x1111_1111; 8]];
            let both: u64 = bytemuck::cast(coefficients);
            // SAFETY: `self` proves AVX2. The reads are within the three arrays, at any alignment.
            return unsafe {
                result_of!(
                    "vmovq xmm1, {both}",
                    "vpbroadcastd ymm0, xmm1",
                    "vpsrlq xmm1, xmm1, 32",
                    "vpbroadcastd ymm1, xmm1",
                    "vpand ymm0, ymm0, ymmword ptr [{first}]",
                    "vpand ymm1, ymm1, ymmword ptr [{second}]",
                    "vpxor ymm0, ymm0, ymm1",
                    "vpaddd ymm1, ymm0, ymm0",
                    "vpxor ymm0, ymm0, ymm1",
                    "vpslld ymm1, ymm0, 2",
                    "vpxor ymm0, ymm0, ymm1",
                    "vpand ymm0, ymm0, ymmword ptr [{constants}]",
                    "vpmulld ymm0, ymm0, ymmword ptr [{constants} + 32]",
                    "vmovmskps {result:e}, ymm0";
                    both = both, first = columns[0], second = columns[1], constants = constants
                )
            };
        }
        dispatch_one!(Backend::PORTABLE, |s| ribbon_window::sum(s, columns, coefficients))
    }
}

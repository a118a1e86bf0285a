//! A probe that is half done, so that one hash can be tested in many filters' lines at once.

use crate::arch::kernels::{bloom, xor_line};
use crate::arch::{Backend, Inline, Line, dispatch};

/// How a line is tested. These are bits, so that the OR of several tells whether they agree.
#[derive(Clone, Copy)]
pub(crate) enum Kernel {
    /// A blocked Bloom filter of eight bits a key.
    Bloom = 1,
    Xor = 2,
    /// Only the filter itself can test it.
    Own = 3,
}

/// The line that a probe will read. No user can name this type, so only the library's filters say.
#[derive(Clone, Copy)]
#[allow(missing_debug_implementations, reason = "it is not exported")]
pub struct Located<'a> {
    pub(crate) line: &'a Line,
    pub(crate) kernel: Kernel,
    pub(crate) backend: Backend,
}

impl Located<'_> {
    pub(crate) const ELSEWHERE: Self =
        Self { line: &[0; _], kernel: Kernel::Own, backend: Backend::PORTABLE };
}

impl Kernel {
    /// One line's answer. It is not for [`Own`](Self::Own).
    #[inline(always)]
    pub(crate) fn test_one(self, (inline, line): (Inline, &Line), hash: u64) -> bool {
        match self {
            Self::Bloom => inline.test(line, hash as u32),
            _ => inline.test_xor(line, hash),
        }
    }

    /// Bit `i` is the answer of line `i`, for up to 64 lines. It is not for [`Own`](Self::Own).
    pub(crate) fn test(self, backend: Backend, lines: &[[&Line; 8]], hash: u64) -> u64 {
        // The compiler sees that all lanes have one hash, and works out its picks once.
        match self {
            Self::Bloom => dispatch!(backend, |s| bits(
                lines,
                #[inline(always)]
                |lines| bloom::test_eight::<_, 8>(s, lines, &[hash; 8])
            )),
            _ => dispatch!(backend, |s| bits(
                lines,
                #[inline(always)]
                |lines| xor_line::test_eight(s, lines, &[hash; 8])
            )),
        }
    }
}

#[inline(always)]
fn bits(lines: &[[&Line; 8]], test: impl Fn([&Line; 8]) -> u8) -> u64 {
    let mut bits = 0;
    for (byte, &eight) in (0..8).zip(lines) {
        bits |= u64::from(test(eight)) << (8 * byte);
    }
    bits
}

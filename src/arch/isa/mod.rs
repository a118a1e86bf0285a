//! The instruction sets, a file for each, and the choice among them.

#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
pub(super) mod avx2;
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod avx512;
mod lanes;
mod portable;
mod select;
mod simd;
mod splice;
#[cfg(test)]
mod tests;

use core::fmt;

pub(crate) use lanes::{Lanes, MOST_LANES};
use portable::Portable;
pub(crate) use select::Select;
pub(crate) use simd::{Simd, bools};
pub(crate) use splice::Splice;
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
use {avx2::Avx2, avx512::Avx512};

/// An instruction set that this CPU can run the filters on. All give the same bytes and the same
/// answers.
///
/// Filters and builders use the [best](Self::best) one. Tests and benchmarks can give them
/// another.
///
/// ```
/// use cribble::{Backend, Filter, Spec};
///
/// let mut builder = "ribbon:fpr=1%".parse::<Spec>()?.builder();
/// builder.add(b"apple");
/// let mut filter = builder.finish()?;
/// assert_eq!(filter.backend(), Backend::best());
/// for backend in Backend::available() {
///     filter.set_backend(backend);
///     assert!(filter.contains(b"apple"), "on {backend}");
/// }
/// # Ok::<(), cribble::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Backend(pub(crate) Isa);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Isa {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
    Avx2(Avx2),
    #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
    Avx512(Avx512),
    Portable(Portable),
}

impl Isa {
    /// The best x86 instruction set that the whole program is compiled for, if any.
    #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
    pub(crate) const COMPILED_IN: Option<Self> = match (Avx512::COMPILED_IN, Avx2::COMPILED_IN) {
        (Some(avx512), _) => Some(Self::Avx512(avx512)),
        (None, Some(avx2)) => Some(Self::Avx2(avx2)),
        (None, None) => None,
    };
    #[cfg(not(all(target_arch = "x86_64", target_feature = "sse2")))]
    pub(crate) const COMPILED_IN: Option<Self> = None;
}

impl Backend {
    pub(crate) const PORTABLE: Self = Self(Isa::Portable(Portable));

    /// The fastest back end. Without the `std` feature it is the fastest that the compiler's flags
    /// allow.
    #[inline]
    pub fn best() -> Self {
        #[cfg(feature = "std")]
        {
            // Some engines open a filter at every probe, so this is one load.
            static BEST: std::sync::LazyLock<Backend> = std::sync::LazyLock::new(Backend::detect);
            *BEST
        }
        #[cfg(not(feature = "std"))]
        Self::detect()
    }

    fn detect() -> Self {
        Self::available().last().unwrap_or(Self::PORTABLE)
    }

    /// Every back end that this CPU can run, slowest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let all = [
            Some(Isa::Portable(Portable)),
            #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
            Avx2::detect().map(Isa::Avx2),
            #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
            Avx512::detect().map(Isa::Avx512),
        ];
        all.into_iter().flatten().map(Self)
    }

    /// AVX2 in place of AVX-512, for the Bloom kernels of eight lanes. Given mask registers, the compiler moves a
    /// probe's signs there and back, which on Ice Lake takes a fifth longer, and guards an insert's
    /// shifts with two needless compares.
    #[inline(always)]
    pub(crate) fn without_masks(self) -> Self {
        #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
        if let Isa::Avx512(avx512) = self.0 {
            return Self(Isa::Avx2(avx512.avx2()));
        }
        self
    }

    /// `"portable"` (SSE2, NEON or wasm SIMD, as compiled), `"avx2"` or `"avx512"`.
    pub fn name(self) -> &'static str {
        match self.0 {
            Isa::Portable(_) => "portable",
            #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
            Isa::Avx2(_) => "avx2",
            #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
            Isa::Avx512(_) => "avx512",
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// `dispatch!(backend, |simd| work)` compiles `work` once for each instruction set, with `simd`
/// bound to its proof, and runs the one that `backend` names. `work` moves what it captures. With
/// `|simd, a, b, c|`, those three variables are passed as arguments instead.
macro_rules! dispatch {
    ($backend:expr, |$simd:ident| $work:expr) => {{
        let (_a, _b, _c) = ((), (), ());
        $crate::arch::dispatch!($backend, |$simd, _a, _b, _c| $work)
    }};
    ($backend:expr, |$simd:ident, $($arg:ident),+| $work:expr) => {
        match $backend.0 {
            #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
            $crate::arch::Isa::Avx2($simd) => $crate::arch::dispatch!(@run $simd, $($arg)+, $work),
            #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
            $crate::arch::Isa::Avx512($simd) => $crate::arch::dispatch!(@run $simd, $($arg)+, $work),
            $crate::arch::Isa::Portable($simd) => $crate::arch::dispatch!(@run $simd, $($arg)+, $work),
        }
    };
    (@run $simd:ident, $($arg:ident)+, $work:expr) => {
        $crate::arch::Simd::run_with($simd, $($arg),+, #[inline(always)] move |$($arg),+| $work)
    };
}
pub(crate) use dispatch;

/// [`dispatch!`] for a single probe. A program compiled for AVX2 or better has no choice to make,
/// so the probe inlines into its caller.
macro_rules! dispatch_one {
    ($backend:expr, $($closure:tt)+) => {
        $crate::arch::dispatch!(
            $crate::arch::Isa::COMPILED_IN.map_or($backend, $crate::arch::Backend),
            $($closure)+
        )
    };
}
pub(crate) use dispatch_one;

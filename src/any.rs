//! A filter of whichever family its trailer names.

use core::ops::Range;

use crate::arch::{Backend, Inline, Line, Shortcut};
use crate::error::Result;
use crate::families::blocked::Blocked;
use crate::families::blocked_xor::Xor;
use crate::families::ribbon::Bumped;
use crate::families::{
    Basis, BlockedBloom, BlockedXor, Design, Region, Ribbon, Source, Whole, prefetch_line,
    shortcut, with_design,
};
use crate::key::{KeyColumns, KeyHash, PrefixRule};
use crate::partitioned::layout::{Footer, Partitions};
use crate::probe::{Filter, HashFilter, Kernel, Located, probes_by_key};
use crate::store::{Buffer, Family, Routing, Trailer, stored_facts, stored_filter};

/// Any stored filter that needs only a key's hash, as a view of its bytes: every family, whole or
/// partitioned by hash. `B` is whatever holds the bytes: `&[u8]`, `Bytes`, `Arc<[u8]>`, a memory
/// map.
///
/// ```
/// use cribble::{AnyFilter, Family, Filter, KeyHash, Spec};
///
/// let spec: Spec = "ribbon:fpr=1%".parse()?;
/// let stored = spec.build(&[KeyHash::of(b"apple")])?.as_bytes().to_vec();
///
/// let filter = AnyFilter::open(&stored)?;
/// assert_eq!(filter.family(), Family::Ribbon);
/// assert!(filter.contains(b"apple"));
/// # Ok::<(), cribble::Error>(())
/// ```
#[derive(Clone)]
pub struct AnyFilter<B = Buffer> {
    bytes: B,
    trailer: Trailer,
    backend: Backend,
    /// Where the payload lies, if the filter is a whole ribbon.
    region: Region,
    /// Where the index lies, if the filter is partitioned.
    footer: Footer,
    /// The way to a line, if the filter is a whole one of a family that has a shared [`Kernel`].
    shortcut: Shortcut,
    /// Present if it is a partitioned one of such a family. As one enum with the next, this would
    /// cost each probe a jump table.
    routed_lines: Option<Inline>,
    /// Present if it is a [`Family::Ribbon`], whole or partitioned.
    ribbon: Option<Inline>,
}

stored_filter!(AnyFilter);

impl<B: AsRef<[u8]>> AnyFilter<B> {
    #[inline(always)]
    fn read(bytes: B) -> Result<Self> {
        let (all, backend) = (bytes.as_ref(), Backend::best());
        // Some engines open a filter at every probe, so the usual checks inline into a caller.
        // With a branch for each, the compiler knows which probe follows.
        if Inline::on(backend).is_some() {
            if let Some(trailer) = sound::<Xor>(all, Family::BlockedXor) {
                return Ok(Self::new(bytes, trailer, backend, Default::default()));
            }
            if let Some(trailer) = sound::<Blocked>(all, Family::Blocked) {
                return Ok(Self::new(bytes, trailer, backend, Default::default()));
            }
            if let Some(trailer) = sound::<Bumped<2>>(all, Family::Ribbon) {
                let region = Region::of(trailer.body(all));
                return Ok(Self::new(bytes, trailer, backend, (region, Footer::default())));
            }
        }
        let trailer = check(all)?;
        let footer = trailer.routing.map_or_else(Footer::default, |_| Footer::of(all));
        let region = Region::of(trailer.body(all));
        Ok(Self::new(bytes, trailer, backend, (region, footer)))
    }

    #[inline(always)]
    fn new(
        bytes: B,
        trailer: Trailer,
        backend: Backend,
        (region, footer): (Region, Footer),
    ) -> Self {
        let (shortcut, routed_lines, ribbon) = (Shortcut::NONE, None, None);
        let mut this =
            Self { bytes, trailer, backend, region, footer, shortcut, routed_lines, ribbon };
        this.find_shortcut();
        this
    }

    #[inline(always)]
    fn find_shortcut(&mut self) {
        let Trailer { family, routing, k, .. } = self.trailer;
        let kernel = with_design!(family, |D| D::kernel(k));
        if routing.is_none() {
            self.shortcut = shortcut(kernel, self.backend, self.as_bytes(), &self.trailer);
        } else if !matches!(kernel, Kernel::Own) {
            self.routed_lines = Inline::on(self.backend);
        }
        self.ribbon = Inline::on(self.backend).filter(|_| family == Family::Ribbon);
    }

    /// A hash's line, if a shared [`Kernel`] can test it.
    #[inline(always)]
    fn line(&self, hash: u64) -> Option<(Inline, &Line)> {
        match self.shortcut.line(self.as_bytes(), hash) {
            None => Some((self.routed_lines?, self.routed().sound_line(hash)?)),
            whole => whole,
        }
    }

    /// For a filter that has a [`line`](Self::line).
    #[inline(always)]
    fn kernel(&self) -> Kernel {
        if self.trailer.family == Family::BlockedXor { Kernel::Xor } else { Kernel::Bloom }
    }

    /// Whether any key may start with this prefix. It is cut to the longest form that the spec's
    /// [`PrefixRule`] stored, and with no such form the answer is maybe.
    #[inline]
    pub fn contains_prefix(&self, prefix: &[u8]) -> bool {
        self.prefixes().and_then(|rule| rule.cut(prefix)).is_none_or(|form| self.contains(form))
    }

    /// Which prefixes of its keys it holds.
    #[inline]
    pub fn prefixes(&self) -> Option<PrefixRule> {
        self.trailer.described(self.as_bytes()).prefixes
    }

    /// How many partitions there are, if the filter is partitioned.
    pub fn partitions(&self) -> Option<usize> {
        self.trailer.routing.map(|_| self.footer.partitions as usize)
    }

    /// Where the index lies, if the filter is partitioned. Store it beside the filter's own place,
    /// and a reader needs one round trip less.
    pub fn index_range(&self) -> Option<Range<u64>> {
        self.trailer.routing.map(|_| self.footer.payload_len..self.as_bytes().len() as u64)
    }

    fn rate(&self, basis: Basis) -> f64 {
        match self.trailer.routing {
            None => self.whole().rate(&self.trailer, basis),
            Some(_) => self.routed().rate(&self.trailer, basis),
        }
    }

    #[inline(never)]
    fn prefetch_otherwise(&self, hash: u64) {
        let Trailer { family, routing, k, .. } = self.trailer;
        with_design!(family, |D| match routing {
            None => D::prefetch(self.whole(), k, hash),
            Some(_) => D::prefetch(self.routed(), k, hash),
        });
    }

    #[inline(always)]
    fn whole(&self) -> Whole<'_> {
        Whole { bytes: self.trailer.body(self.as_bytes()), region: self.region }
    }

    /// A ribbon's region bounds it, so its probes need not work out where the body ends.
    #[inline(always)]
    fn whole_ribbon(&self) -> Whole<'_> {
        Whole { bytes: self.as_bytes(), region: self.region }
    }

    #[inline(always)]
    fn routed(&self) -> Partitions<'_> {
        Partitions::new(self.as_bytes(), self.footer)
    }
}

stored_facts!(AnyFilter, find_shortcut);

/// The trailer, if the bytes pass as a whole filter of this family, whose design is `D`.
#[inline(always)]
fn sound<D: Design>(bytes: &[u8], family: Family) -> Option<Trailer> {
    let Trailer { keys, k, hash_tag, .. } = Trailer::of(bytes);
    let trailer = Trailer { keys, k, hash_tag, ..Trailer::new(family) };
    (Trailer::is_whole(bytes, family) && D::check(trailer.body(bytes), k).is_ok())
        .then_some(trailer)
}

#[inline(never)]
fn check(bytes: &[u8]) -> Result<Trailer> {
    let trailer = Trailer::read(bytes)?;
    match (trailer.routing, trailer.family) {
        (Some(Routing::Range), _) | (None, Family::Scan | Family::Locator) => {
            return Err(trailer.wrong_kind("a filter probed by hash"));
        }
        (Some(Routing::Hash), _) => {
            Footer::read(bytes, &trailer)?.check_len(&trailer, bytes.len() as u64)?;
            trailer.check_description(bytes)?;
        }
        (None, family) => with_design!(family, |D| D::check(trailer.body(bytes), trailer.k))?,
    }
    Ok(trailer)
}

#[inline(always)]
fn ribbon<'a>(source: impl Source<'a>, kernels: Inline, backend: Backend, hash: u64) -> bool {
    source.region(hash).contains_inline(kernels, backend, source.bytes(), hash)
}

/// The probes that do not inline.
#[inline(never)]
fn contains<'a>(
    source: impl Source<'a>,
    family: Family,
    backend: Backend,
    k: u8,
    hash: u64,
) -> bool {
    with_design!(family, |D| call::<D>(source, backend, k, hash))
}

/// A function for each family saves only the registers that it needs.
#[inline(never)]
fn call<'a, D: Design>(source: impl Source<'a>, backend: Backend, k: u8, hash: u64) -> bool {
    D::contains(source, backend, k, hash)
}

impl<B: AsRef<[u8]>> Filter for AnyFilter<B> {
    probes_by_key!();

    fn expected_fpr(&self) -> f64 {
        self.rate(Basis::Expected)
    }

    fn stored_fpr(&self) -> f64 {
        self.rate(Basis::Stored)
    }

    fn size_in_bytes(&self) -> usize {
        self.as_bytes().len()
    }

    fn key_columns(&self) -> KeyColumns<'_> {
        self.trailer.described(self.as_bytes()).columns()
    }
}

impl<B: AsRef<[u8]>> HashFilter for AnyFilter<B> {
    #[inline(always)]
    fn contains_hash(&self, hash: KeyHash) -> bool {
        let hash = hash.to_raw();
        if let Some(line) = self.line(hash) {
            return self.kernel().test_one(line, hash);
        }
        let Some(kernels) = self.ribbon else {
            let (Trailer { family, routing, k, .. }, backend) = (self.trailer, self.backend);
            return match routing {
                None => contains(self.whole(), family, backend, k, hash),
                Some(_) => contains(self.routed(), family, backend, k, hash),
            };
        };
        match self.trailer.routing {
            None => ribbon(self.whole_ribbon(), kernels, self.backend, hash),
            Some(_) => ribbon(self.routed(), kernels, self.backend, hash),
        }
    }

    #[track_caller]
    fn contains_hashes(&self, hashes: &[KeyHash], out: &mut [bool]) {
        let (trailer, backend) = (&self.trailer, self.backend);
        match trailer.routing {
            None if self.ribbon.is_some() => {
                self.whole_ribbon().contains_all(trailer, backend, hashes, out)
            }
            None => self.whole().contains_all(trailer, backend, hashes, out),
            Some(_) => self.routed().contains_all(trailer, backend, hashes, out),
        }
    }

    #[inline]
    fn prefetch(&self, hash: KeyHash) {
        self.locate(hash);
    }

    #[inline(always)]
    fn locate(&self, hash: KeyHash) -> Located<'_> {
        let hash = hash.to_raw();
        if let Some((_, line)) = self.line(hash) {
            prefetch_line(line);
            return Located { line, kernel: self.kernel(), backend: self.backend };
        }
        match (self.ribbon, self.trailer.routing) {
            (Some(_), None) => Bumped::<2>::prefetch(self.whole_ribbon(), 0, hash),
            _ => self.prefetch_otherwise(hash),
        }
        Located::ELSEWHERE
    }

    fn hash_tag(&self) -> u8 {
        self.trailer.hash_tag
    }
}

/// A filter of a known family is one of any family, with no copy and no check of its bytes again.
macro_rules! from_typed {
    ($($name:ident),+) => {$(
        impl<B: AsRef<[u8]>> From<$name<B>> for AnyFilter<B> {
            fn from(filter: $name<B>) -> Self {
                let (trailer, backend) = (Trailer::of(filter.as_bytes()), filter.backend());
                let region = Region::of(trailer.body(filter.as_bytes()));
                Self::new(filter.into_bytes(), trailer, backend, (region, Footer::default()))
            }
        }
    )+};
}
from_typed!(BlockedBloom, BlockedXor, Ribbon);

//! The bumped ribbon filter, after BuRR (Dillinger, Hübschle-Schneider, Sanders and Walzer, SEA
//! 2022). `docs/ribbon.md` explains the design.
//!
//! The filter is the solution of a linear system over GF(2), with one equation a key: the XOR of a
//! random set of slots must equal the key's fingerprint. A key's bucket `b` confines that set to
//! blocks `b` and `b + 1`. Each layer is offered a few more keys than it has slots, and a bucket
//! that cannot take them all bumps the last in rank to the next layer. So nearly every slot holds a
//! key, and a build never starts again.
//!
//! The code is generic over `W`, the 32-bit words in an equation: 2 for `ribbon` and 4 for
//! `ribbon-compact`.

mod batch;
mod build;
mod layout;
pub(crate) mod model;
mod probe;
mod sort;

pub(crate) use batch::probe_batch;
pub(crate) use build::Solver;
pub(crate) use layout::{Region, Shape, View};

use crate::arch::Backend;
use crate::buffer::Buffer;
use crate::error::{Error, Result};
use crate::filter::{Filter, HashFilter, probes_by_key};
use crate::format::{Family, TRAILER_LEN, Trailer, stored_filter};
use crate::hash::KeyHash;
use crate::rate::with_collisions;

/// `W` for a ribbon family.
pub(crate) const fn words(family: Family) -> usize {
    if matches!(family, Family::RibbonCompact) { 4 } else { 2 }
}

/// `with_words!(family, |W| work)` runs `work` with a ribbon family's `W` as a constant.
macro_rules! with_words {
    ($family:expr, |$W:ident| $work:expr) => {
        if $crate::ribbon::words($family) == 2 {
            const $W: usize = 2;
            $work
        } else {
            const $W: usize = 4;
            $work
        }
    };
}
pub(crate) use with_words;

/// A ribbon filter of either width, as a view of its stored bytes.
///
/// ```
/// use cribble::{Filter, KeyHash, Ribbon, Spec};
///
/// let hashes: Vec<_> = (0..100_000).map(KeyHash::of_u64).collect();
/// let built = "ribbon:fpr=1%".parse::<Spec>()?.build(&hashes)?;
/// let filter = Ribbon::open(built.as_bytes())?;
/// assert!(filter.contains(&7u64.to_le_bytes()));
/// assert!(filter.size_in_bytes() * 8 < 7 * hashes.len());
/// # Ok::<(), cribble::Error>(())
/// ```
#[derive(Clone)]
pub struct Ribbon<B = Buffer> {
    bytes: B,
    trailer: Trailer,
    backend: Backend,
    region: Region,
}

stored_filter!(Ribbon);

impl<B: AsRef<[u8]>> Ribbon<B> {
    #[inline]
    fn read(bytes: B) -> Result<Self> {
        let trailer = Trailer::read(bytes.as_ref())?;
        if !trailer.family.is_ribbon() || trailer.routing.is_some() {
            return Err(trailer.wrong_kind("ribbon"));
        }
        let region = Region::whole(bytes.as_ref(), trailer.family)?;
        Ok(Self { bytes, trailer, backend: Backend::best(), region })
    }

    #[inline(always)]
    fn view(&self) -> View<'_> {
        self.region.view(self.as_bytes())
    }
}

impl Region {
    /// The payload of an unpartitioned ribbon, whose shape lies between that and its trailer.
    #[inline]
    pub(crate) fn whole(bytes: &[u8], family: Family) -> Result<Self> {
        let body = &bytes[..bytes.len().saturating_sub(TRAILER_LEN)];
        let Some((payload, shape)) = body.split_last_chunk() else {
            return Err(Error::Damaged("it is too short for a ribbon"));
        };
        Ok(Self::new(0, payload.len() as u64, Shape::checked(shape, words(family), payload.len())?))
    }

    /// As [`whole`](Self::whole), unchecked.
    #[inline(always)]
    pub(crate) fn of(bytes: &[u8]) -> Self {
        const TAIL: usize = Shape::LEN + TRAILER_LEN;
        let (payload, tail) = bytes.split_last_chunk().unwrap_or((&[], &[0; TAIL]));
        Self::new(
            0,
            payload.len() as u64,
            Shape::from_bytes(bytemuck::from_bytes(&tail[..Shape::LEN])),
        )
    }

    #[inline(always)]
    pub(crate) fn contains_on(
        &self,
        backend: Backend,
        family: Family,
        bytes: &[u8],
        hash: u64,
    ) -> bool {
        self.contains(backend, words(family), bytes, hash)
    }
}

impl View<'_> {
    pub(crate) fn expected_fpr(self, keys: u64) -> f64 {
        if keys == 0 { 0.0 } else { with_collisions(self.rate(), keys) }
    }

    #[inline(always)]
    pub(crate) fn prefetch_on(self, family: Family, hash: u64) {
        with_words!(family, |W| self.prefetch::<W>(hash));
    }

    #[track_caller]
    pub(crate) fn contains_all(
        self,
        backend: Backend,
        family: Family,
        hashes: &[KeyHash],
        out: &mut [bool],
    ) {
        let whole = move |_| Self { region: Region { start: 0, ..self.region }, ..self };
        with_words!(family, |W| probe_batch::<W, true>(
            backend,
            self.words.bytes(),
            whole,
            |_| (),
            hashes,
            out
        ));
    }
}

impl<B: AsRef<[u8]>> Filter for Ribbon<B> {
    probes_by_key!();

    fn expected_fpr(&self) -> f64 {
        self.view().expected_fpr(self.trailer.keys)
    }

    fn size_in_bytes(&self) -> usize {
        self.as_bytes().len()
    }
}

impl<B: AsRef<[u8]>> HashFilter for Ribbon<B> {
    #[inline(always)]
    fn contains_hash(&self, hash: KeyHash) -> bool {
        self.region.contains_on(self.backend, self.trailer.family, self.as_bytes(), hash.to_raw())
    }

    #[track_caller]
    fn contains_hashes(&self, hashes: &[KeyHash], out: &mut [bool]) {
        self.view().contains_all(self.backend, self.trailer.family, hashes, out);
    }

    #[inline]
    fn prefetch(&self, hash: KeyHash) {
        self.view().prefetch_on(self.trailer.family, hash.to_raw());
    }
}

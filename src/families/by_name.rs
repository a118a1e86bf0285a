//! From a [`Family`] to its code.

use super::{Basis, Design, Facts, Payload, Whole};
use crate::arch::{Backend, check_lengths};
use crate::key::KeyHash;
use crate::store::{Family, Trailer};

/// `with_design!(family, |D| work)` runs `work` with the type `D` as that family's [`Design`].
macro_rules! with_design {
    ($family:expr, |$D:ident| $work:expr) => {
        $crate::families::with_design!($family, $D, $work,
            Blocked => blocked::Blocked,
            BlockedXor => blocked_xor::Xor,
            Ribbon => ribbon::Bumped<2>,
            RibbonCompact => ribbon::Bumped<4>,
            Classic => classic::Classic,
            Counting => counting::Counting,
            Dynamic => dynamic::Dynamic,
            // The last two have probes of their own, and never come here.
            None | Scan | Locator => none::Nothing)
    };
    ($family:expr, $D:ident, $work:expr, $($($name:ident)|+ => $module:ident::$design:ident$(<$n:literal>)?),+) => {
        match $family {
            $($($crate::store::Family::$name)|+ => {
                type $D = $crate::families::$module::$design$(<$n>)?;
                $work
            })+
        }
    };
}
pub(crate) use with_design;

#[inline]
pub(crate) fn facts(family: Family) -> &'static Facts {
    with_design!(family, |D| &D::FACTS)
}

impl Whole<'_> {
    /// Answers a batch. It is not generic, so the kernels are compiled here and not by each user.
    #[track_caller]
    pub(crate) fn contains_all(
        self,
        trailer: &Trailer,
        backend: Backend,
        hashes: &[KeyHash],
        out: &mut [bool],
    ) {
        check_lengths(hashes, out);
        let hashes = bytemuck::cast_slice(hashes);
        with_design!(trailer.family, |D| D::contains_all(self, backend, trailer.k, hashes, out));
    }

    /// The rate of the filter that has this `trailer`.
    pub(crate) fn rate(self, trailer: &Trailer, basis: Basis) -> f64 {
        let (shape, Trailer { k, keys, .. }) = (self.region.shape, *trailer);
        with_design!(trailer.family, |D| {
            let bytes = &self.bytes[..self.bytes.len().saturating_sub(D::FACTS.shape_len())];
            D::rate(Payload { bytes, shape, k, keys, rivals: keys }, basis)
        })
    }
}

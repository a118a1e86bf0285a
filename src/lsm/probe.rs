//! One hash against many filters.

use crate::key::KeyHash;
use crate::probe::HashFilter;

/// Prefetches `hash` in every filter, and returns their answers in order.
///
/// A loop that acts on each answer before it asks the next filter waits for one cache miss after
/// another. Here they all overlap. Each filter is probed only when its answer is taken, so a read
/// that finds its key can stop early. Nothing is allocated.
///
/// The filters may be of mixed families, as [`AnyFilter`](crate::AnyFilter)s or as pointers to
/// `dyn HashFilter`.
///
/// `hash` is the key's [`KeyHash::of`]. A filter with a [tag](HashFilter::hash_tag) cannot judge that,
/// and answers maybe: [`probe_all_tagged`] serves those.
///
/// ```
/// use cribble::{KeyHash, Spec, lsm};
///
/// let (apple, pear) = (KeyHash::of(b"apple"), KeyHash::of(b"pear"));
/// let tables = [
///     ("new.sst", "blocked:bits=16".parse::<Spec>()?.build(&[pear])?),
///     ("old.sst", "ribbon:bits=16".parse::<Spec>()?.build(&[apple])?),
/// ];
/// let answers = lsm::probe_all(tables.iter().map(|(_, filter)| filter), apple);
/// let to_read = tables.iter().zip(answers).filter(|&(_, maybe)| maybe);
/// assert!(to_read.map(|((name, _), _)| *name).eq(["old.sst"]));
/// # Ok::<(), cribble::Error>(())
/// ```
#[inline]
pub fn probe_all<'a, F: HashFilter + ?Sized + 'a>(
    filters: impl IntoIterator<Item = &'a F, IntoIter: Clone>,
    hash: KeyHash,
) -> impl Iterator<Item = bool> {
    probe_all_tagged(filters, hash, 0)
}

/// As [`probe_all`], for a `hash` from the function that `tag` names: 0 for [`KeyHash::of`]. A filter
/// that was built with another cannot judge it, and answers maybe.
///
/// ```
/// use cribble::{KeyHash, Spec, lsm};
///
/// let foreign = "blocked:bits=16,hash=1".parse::<Spec>()?.build(&[KeyHash::from_raw(7)])?;
/// assert!(lsm::probe_all_tagged([&foreign], KeyHash::of(b"apple"), 0).eq([true]));
/// # Ok::<(), cribble::Error>(())
/// ```
#[inline]
pub fn probe_all_tagged<'a, F: HashFilter + ?Sized + 'a>(
    filters: impl IntoIterator<Item = &'a F, IntoIter: Clone>,
    hash: KeyHash,
    tag: u8,
) -> impl Iterator<Item = bool> {
    let filters = filters.into_iter();
    filters.clone().for_each(|filter| filter.prefetch(hash));
    filters.map(move |filter| filter.contains_hash(hash) | (filter.hash_tag() != tag))
}

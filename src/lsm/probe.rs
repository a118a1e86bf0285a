//! One hash against many filters.

use crate::filter::HashFilter;
use crate::hash::KeyHash;

/// Prefetches `hash` in every filter, and returns their answers in order.
///
/// A loop that acts on each answer before it asks the next filter waits for one cache miss after
/// another. Here they all overlap. Each filter is probed only when its answer is taken, so a read
/// that finds its key can stop early. Nothing is allocated.
///
/// The filters may be of mixed families, as [`AnyFilter`](crate::AnyFilter)s or as pointers to
/// `dyn HashFilter`. All must have been built with the hash function that gave `hash`.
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
    let filters = filters.into_iter();
    filters.clone().for_each(|filter| filter.prefetch(hash));
    filters.map(move |filter| filter.contains_hash(hash))
}

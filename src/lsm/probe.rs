//! One hash against many filters.

use crate::key::KeyHash;
use crate::probe::{HashFilter, Kernel, Located};

/// The most filters that are probed together. Their answers are the bits of one number.
const MOST: usize = 64;

/// How many are probed before the first answer. A read of a levelled tree meets under two dozen, and
/// is fastest if all their cache misses overlap. A read of very many can afford to start small, and so
/// costs little if its key is in the newest file.
const FIRST_OF_FEW: usize = 24;
const FIRST_OF_MANY: usize = 1;

/// The answers of all the filters for one hash, in order.
///
/// A loop that acts on each answer before it asks the next filter waits for one cache miss after
/// another. Here a few dozen overlap, and the lines of one family are tested eight at a time. Later
/// filters are not touched until their answers are near, so a read that finds its key can stop early.
/// Nothing is allocated.
///
/// Many filters are probed faster if they [share one allocation](crate::Buffer::copy_all).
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
    let mut filters = filters.into_iter().fuse();
    let mut most = if filters.size_hint().0 > MOST { FIRST_OF_MANY } else { FIRST_OF_FEW };
    let (mut answers, mut left) = (0, 0);
    core::iter::from_fn(move || {
        if left == 0 {
            (answers, left) = probe_next(&mut filters, most, hash, tag);
            most = MOST.min(8 * most);
        }
        left = left.checked_sub(1)?;
        let maybe = answers & 1 == 1;
        answers >>= 1;
        Some(maybe)
    })
}

/// Probes the next filters, at `most` so many. Returns a bit for each, and how many they are.
#[inline(always)]
fn probe_next<'a, F: HashFilter + ?Sized + 'a>(
    filters: &mut (impl Iterator<Item = &'a F> + Clone),
    most: usize,
    hash: KeyHash,
    tag: u8,
) -> (u64, usize) {
    let mut later = filters.clone();
    let Some(first) = later.next() else { return (0, 0) };
    let Located { line, kernel, backend } = first.locate(hash);
    let mut located = 1_usize;
    if most > 1 && !matches!(kernel, Kernel::Own) {
        let (mut kernels, mut other_tags) = (kernel as u8, first.hash_tag() ^ tag);
        // The last eight are filled up with the first line, and their answers are ignored.
        let mut lines = [line; MOST];
        for (line, filter) in lines[1..most].iter_mut().zip(&mut later) {
            let found = filter.locate(hash);
            kernels |= found.kernel as u8;
            other_tags |= filter.hash_tag() ^ tag;
            (*line, located) = (found.line, located + 1);
        }
        if kernels == kernel as u8 && other_tags == 0 {
            *filters = later;
            let eights = &lines.as_chunks().0[..located.div_ceil(8)];
            return (kernel.test(backend, eights, hash.to_raw()), located);
        }
    }
    for filter in later.take(most - located) {
        filter.locate(hash);
    }
    let (mut answers, mut count) = (0, 0);
    for filter in filters.take(most) {
        answers |= u64::from(filter.contains_hash(hash) | (filter.hash_tag() != tag)) << count;
        count += 1;
    }
    (answers, count)
}

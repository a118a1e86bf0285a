//! What every filter can do.

use alloc::boxed::Box;

use super::Located;
use super::batch::{ITEMS, answers, fill, fill_bitmap, narrow};
use crate::arch::check_lengths;
use crate::key::{KeyColumns, KeyHash, hash_in_chunks};

/// A set of keys that answers "maybe" (`true`) or "no" (`false`). A key that was added is never
/// answered "no".
///
/// No method allocates. A reference, a `Box` or an `Arc` of a filter is a filter too.
///
/// ```
/// use cribble::{Filter, KeyHash, Spec};
///
/// let filter = "ribbon:fpr=0.01%".parse::<Spec>()?.build(&[KeyHash::of(b"pear")])?;
/// let keys: [&[u8]; 3] = [b"apple", b"pear", b"quince"];
///
/// let mut bitmap = [0];
/// filter.contains_batch_bitmap(&keys, &mut bitmap);
/// assert_eq!(bitmap, [0b010]);
///
/// let mut rows = [1, 2];
/// let kept = filter.select_batch(&keys, &mut rows);
/// assert_eq!(rows[..kept], [1]);
/// # Ok::<(), cribble::Error>(())
/// ```
pub trait Filter {
    /// Whether the key may be in the set.
    fn contains(&self, key: &[u8]) -> bool;

    /// Sets `out[i]` to whether `keys[i]` may be in the set.
    ///
    /// # Panics
    ///
    /// If `keys` and `out` differ in length.
    fn contains_batch(&self, keys: &[&[u8]], out: &mut [bool]);

    /// The chance that a key outside the set is answered "maybe".
    fn expected_fpr(&self) -> f64;

    /// The rate worked out from the stored bits, for absent keys whose hashes fall as the members' did.
    /// It may read the whole filter.
    ///
    /// With well-mixed hashes it is close to [`expected_fpr`](Self::expected_fpr). If it is several
    /// times higher, the hashes crowd part of the filter. If it is several times lower in a Bloom
    /// filter, many keys set the same bits: they are repeats, or the low half of their hashes is weak
    /// and absent keys will pass as well. [`KeyHash::of_u64`] mends a weak hash.
    ///
    /// ```
    /// use cribble::{Filter, KeyHash, Spec};
    ///
    /// let counters: Vec<_> = (0..100_000).map(KeyHash::from_raw).collect();
    /// let filter = "blocked:fpr=1%,hash=1".parse::<Spec>()?.build(&counters)?;
    /// assert!(filter.expected_fpr() <= 0.01 && filter.stored_fpr() > 0.99);
    /// # Ok::<(), cribble::Error>(())
    /// ```
    fn stored_fpr(&self) -> f64 {
        self.expected_fpr()
    }

    /// The size of the filter as stored.
    fn size_in_bytes(&self) -> usize;

    /// The kinds of value that its keys were made from, if its builder was
    /// [told](crate::Builder::describe).
    fn key_columns(&self) -> KeyColumns<'_> {
        KeyColumns::default()
    }

    /// Answers a batch as a bitmap in Arrow's order: bit `i % 8` of `bitmap[i / 8]` is the answer
    /// for `keys[i]`. The spare bits of the last byte are cleared.
    ///
    /// # Panics
    ///
    /// Unless `bitmap` has `keys.len().div_ceil(8)` bytes.
    fn contains_batch_bitmap(&self, keys: &[&[u8]], bitmap: &mut [u8]) {
        fill_bitmap(keys, bitmap, |keys, out| self.contains_batch(keys, out));
    }

    /// Narrows a selection vector of indices into `keys`: moves those whose keys may be in the set
    /// to the front, in order, and returns how many they are.
    ///
    /// # Panics
    ///
    /// If an index is out of range.
    #[must_use = "the entries past the returned count are stale"]
    fn select_batch(&self, keys: &[&[u8]], selection: &mut [u32]) -> usize {
        narrow(keys, selection, |keys, out| self.contains_batch(keys, out))
    }

    /// Answers keys of any type from any collection or iterator, in order. It draws a few hundred at
    /// a time, and probes them as a batch. On a `&dyn Filter`, call it as `(&filter).contains_each`.
    ///
    /// ```
    /// use cribble::{Filter, KeyHash, Spec};
    ///
    /// let filter = "ribbon:fpr=0.01%".parse::<Spec>()?.build(&[KeyHash::of(b"row 2")])?;
    /// let maybe: Vec<bool> = filter.contains_each((1..4).map(|row| format!("row {row}"))).collect();
    /// assert_eq!(maybe, [false, true, false]);
    /// # Ok::<(), cribble::Error>(())
    /// ```
    #[must_use = "nothing is probed until the answers are read"]
    fn contains_each<I>(&self, keys: I) -> impl Iterator<Item = bool>
    where
        I: IntoIterator<Item: AsRef<[u8]>>,
        Self: Sized,
    {
        answers(keys.into_iter(), |keys, out| {
            let (mut held, mut bytes) = ([const { None }; ITEMS], [&[][..]; ITEMS]);
            let count = fill(&mut held, keys.map(Some));
            fill(&mut bytes, held[..count].iter().flatten().map(AsRef::as_ref));
            self.contains_batch(&bytes[..count], &mut out[..count]);
            count
        })
    }
}

/// A [`Filter`] that needs only the hash of a key.
pub trait HashFilter: Filter {
    /// Whether a key with this hash may be in the set.
    fn contains_hash(&self, hash: KeyHash) -> bool;

    /// As [`Filter::contains_batch`], for hashes.
    fn contains_hashes(&self, hashes: &[KeyHash], out: &mut [bool]);

    /// Starts fetching the memory that a probe for this hash will read.
    fn prefetch(&self, hash: KeyHash);

    /// As [`prefetch`](Self::prefetch), and tells [`probe_all`](crate::lsm::probe_all) the line.
    #[doc(hidden)]
    #[inline]
    fn locate(&self, hash: KeyHash) -> Located<'_> {
        self.prefetch(hash);
        Located::ELSEWHERE
    }

    /// Which hash the keys went in by: 0 for XXH3, or the caller's own number. A probe by a hash of
    /// any other function may answer no for a member.
    fn hash_tag(&self) -> u8 {
        0
    }

    /// As [`Filter::contains_batch_bitmap`], for hashes.
    fn contains_hashes_bitmap(&self, hashes: &[KeyHash], bitmap: &mut [u8]) {
        fill_bitmap(hashes, bitmap, |hashes, out| self.contains_hashes(hashes, out));
    }

    /// As [`Filter::select_batch`], for hashes.
    #[must_use = "the entries past the returned count are stale"]
    fn select_hashes(&self, hashes: &[KeyHash], selection: &mut [u32]) -> usize {
        narrow(hashes, selection, |hashes, out| self.contains_hashes(hashes, out))
    }

    /// As [`Filter::contains_each`], for hashes.
    ///
    /// ```
    /// use cribble::{HashFilter, KeyHash, Spec};
    ///
    /// let filter = "ribbon:fpr=0.01%".parse::<Spec>()?.build(&[KeyHash::of_u64(7)])?;
    /// let mut answers = filter.contains_each_hash((0..100).map(KeyHash::of_u64));
    /// assert_eq!(answers.position(|maybe| maybe), Some(7));
    /// # Ok::<(), cribble::Error>(())
    /// ```
    #[must_use = "nothing is probed until the answers are read"]
    fn contains_each_hash<I>(&self, hashes: I) -> impl Iterator<Item = bool>
    where
        I: IntoIterator<Item = KeyHash>,
        Self: Sized,
    {
        answers(hashes.into_iter(), |hashes, out| {
            let mut held = [KeyHash::default(); ITEMS];
            let count = fill(&mut held, hashes);
            self.contains_hashes(&held[..count], &mut out[..count]);
            count
        })
    }
}

/// Both traits for a pointer to a filter.
macro_rules! through_pointer {
    ($pointer:ty) => {
        impl<F: Filter + ?Sized> Filter for $pointer {
            forward! {
                contains(key: &[u8]) -> bool;
                contains_batch(keys: &[&[u8]], out: &mut [bool]);
                expected_fpr() -> f64;
                stored_fpr() -> f64;
                size_in_bytes() -> usize;
                key_columns() -> KeyColumns<'_>;
                contains_batch_bitmap(keys: &[&[u8]], bitmap: &mut [u8]);
                select_batch(keys: &[&[u8]], selection: &mut [u32]) -> usize;
            }
        }

        impl<F: HashFilter + ?Sized> HashFilter for $pointer {
            forward! {
                contains_hash(hash: KeyHash) -> bool;
                contains_hashes(hashes: &[KeyHash], out: &mut [bool]);
                prefetch(hash: KeyHash);
                locate(hash: KeyHash) -> Located<'_>;
                hash_tag() -> u8;
                contains_hashes_bitmap(hashes: &[KeyHash], bitmap: &mut [u8]);
                select_hashes(hashes: &[KeyHash], selection: &mut [u32]) -> usize;
            }
        }
    };
}

macro_rules! forward {
    ($($method:ident($($name:ident: $type:ty),*) $(-> $result:ty)?;)*) => {$(
        #[inline(always)]
        fn $method(&self, $($name: $type),*) $(-> $result)? {
            F::$method(self, $($name),*)
        }
    )*};
}

through_pointer!(&F);
through_pointer!(Box<F>);
#[cfg(target_has_atomic = "ptr")]
through_pointer!(alloc::sync::Arc<F>);

/// The probes by key of a [`HashFilter`] that has a `hash_tag` method.
macro_rules! probes_by_key {
    () => {
        #[inline]
        fn contains(&self, key: &[u8]) -> bool {
            let hash = $crate::key::KeyHash::of(key);
            self.hash_tag() != 0 || $crate::probe::HashFilter::contains_hash(self, hash)
        }

        #[track_caller]
        fn contains_batch(&self, keys: &[&[u8]], out: &mut [bool]) {
            $crate::probe::hash_and_probe(self, self.hash_tag(), keys, out);
        }
    };
}
pub(crate) use probes_by_key;

#[track_caller]
pub(crate) fn hash_and_probe(filter: &dyn HashFilter, tag: u8, keys: &[&[u8]], out: &mut [bool]) {
    check_lengths(keys, out);
    if tag != 0 {
        return out.fill(true);
    }
    hash_in_chunks(keys, |from, hashes| {
        filter.contains_hashes(hashes, &mut out[from..][..hashes.len()]);
    });
}

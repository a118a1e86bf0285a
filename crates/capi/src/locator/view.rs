//! Looking up in a locator that is loaded.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use cribble::KeyHash;

use crate::hash::key_hashes;
use crate::list::list;
use crate::raw::{required, store};
use crate::status::Status;
use crate::view::view;

/// A view of a locator in the caller's bytes: from a key's hash to the places that may hold the key.
/// A place is a number of the caller's, for a table, a file or a row group. It never changes, so
/// threads may share it.
#[derive(Debug)]
pub struct Locator(cribble::Locator<&'static [u8]>);

/// One answer to a batch of lookups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Match {
    /// The key's position in the batch.
    pub key: usize,
    /// A place that may hold it.
    pub place: u32,
}

/// What a locator says of itself.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct LocatorFacts {
    /// Its distinct keys. Those that it does not tell apart count as one.
    pub keys: u64,
    /// Its distinct pairs of a key and a place.
    pub pairs: u64,
    /// The chance that an absent key gets any place.
    pub fpr: f64,
    /// The tag that it was built under. Under another hash than the builder's, the answers are wrong.
    pub hash_tag: u8,
}

impl LocatorFacts {
    pub(super) fn of(index: &cribble::LocatorIndex<&[u8]>) -> Self {
        let (keys, pairs) = (index.key_count(), index.pair_count());
        Self { keys, pairs, fpr: index.expected_fpr(), hash_tag: index.hash_tag() }
    }
}

/// As `cribble_filter_open`, for a locator.
///
/// Ownership: as there, with `cribble_locator_free`.
///
/// # Safety
///
/// As there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_locator_open(
    data: *const c_void,
    len: usize,
    out: Option<&mut MaybeUninit<Option<Box<Locator>>>>,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { view(data, len, out, cribble::Locator::open, Locator) }
}

/// As `cribble_filter_open_unverified`, for a locator.
///
/// Ownership: as there, with `cribble_locator_free`.
///
/// # Safety
///
/// As there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_locator_open_unverified(
    data: *const c_void,
    len: usize,
    out: Option<&mut MaybeUninit<Option<Box<Locator>>>>,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { view(data, len, out, cribble::Locator::open_unverified, Locator) }
}

/// As `cribble_filter_free`.
///
/// Ownership: as there.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_locator_free(locator: Option<Box<Locator>>) {
    drop(locator);
}

/// Writes the places that may hold the key with this hash to `out`, in ascending order, and their
/// number to `*found`. If `capacity` is too small, it returns `CRIBBLE_BUFFER_TOO_SMALL` with the
/// number needed in `*found`. After any other failure `*found` is 0.
///
/// Check the status: after a failure the key may be in any place.
///
/// Ownership: nothing is kept.
///
/// # Safety
///
/// `out` points to room for `capacity` values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_locator_places(
    locator: Option<&Locator>,
    hash: u64,
    out: *mut u32,
    capacity: usize,
    found: Option<&mut MaybeUninit<usize>>,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe {
        list(out, capacity, found, |out| {
            out.extend(required(locator, "locator")?.0.places(KeyHash::from_raw(hash)));
            Ok(())
        })
    }
}

/// As `cribble_locator_places`, for `count` hashes, in order of key and then of place. The cache
/// misses of a batch overlap, so it is faster than single lookups.
///
/// Ownership: nothing is kept.
///
/// # Safety
///
/// `hashes` points to `count` values, and `out` to room for `capacity`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_locator_places_batch(
    locator: Option<&Locator>,
    hashes: *const u64,
    count: usize,
    out: *mut Match,
    capacity: usize,
    found: Option<&mut MaybeUninit<usize>>,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe {
        list(out, capacity, found, |out| {
            let (locator, hashes) = (required(locator, "locator")?, key_hashes(hashes, count)?);
            locator.0.places_batch(hashes, |key, place| out.extend([Match { key, place }]));
            Ok(())
        })
    }
}

/// Stores in `*out` a locator's counts, rate and hash tag.
///
/// Ownership: nothing is kept.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_locator_describe(
    locator: Option<&Locator>,
    out: Option<&mut MaybeUninit<LocatorFacts>>,
) -> Status {
    store(out, || Ok(LocatorFacts::of(&required(locator, "locator")?.0.index())))
}

//! Looking up in a locator that is not loaded.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ops::Range;

use cribble::{KeyHash, ReadLimits};

use super::view::LocatorFacts;
use crate::hash::key_hashes;
use crate::list::list;
use crate::raw::{bytes, required, store};
use crate::status::{Status, fail, report};
use crate::view::view;

/// So many of a locator's last bytes are enough for `cribble_locator_index_locate`.
pub const CRIBBLE_LOCATOR_TAIL_LEN: usize = 64;
const _: () = assert!(CRIBBLE_LOCATOR_TAIL_LEN >= cribble::LocatorIndex::TAIL_LEN);

/// A view of the index at a locator's end, which is under 1% of it. It names the bytes that a lookup
/// needs, and the caller fetches them. It never changes, so threads may share it.
#[derive(Debug)]
pub struct LocatorIndex(pub(super) cribble::LocatorIndex<&'static [u8]>);

/// Some of a locator's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Extent {
    /// Counted from the locator's start.
    pub offset: u64,
    /// How many they are.
    pub len: u64,
}

impl From<Range<u64>> for Extent {
    fn from(range: Range<u64>) -> Self {
        Self { offset: range.start, len: range.end.saturating_sub(range.start) }
    }
}

/// Stores in `*out` where the index lies in a locator of `locator_len` bytes, given its last
/// `CRIBBLE_LOCATOR_TAIL_LEN` or more, or all if it has fewer. Keep the answer to save this read.
///
/// Ownership: nothing is kept.
///
/// # Safety
///
/// `tail` points to `tail_len` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_locator_index_locate(
    tail: *const c_void,
    tail_len: usize,
    locator_len: u64,
    out: Option<&mut MaybeUninit<Extent>>,
) -> Status {
    store(out, || {
        // SAFETY: the caller's promise.
        let tail = unsafe { bytes(tail, tail_len, "tail") }?;
        cribble::LocatorIndex::locate(tail, locator_len).map(Extent::from).map_err(report)
    })
}

/// As `cribble_filter_open`, for a locator's index. The bytes end where the locator does, and may
/// start anywhere before the index.
///
/// Ownership: as there, with `cribble_locator_index_free`.
///
/// # Safety
///
/// As there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_locator_index_open(
    data: *const c_void,
    len: usize,
    out: Option<&mut MaybeUninit<Option<Box<LocatorIndex>>>>,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { view(data, len, out, cribble::LocatorIndex::open, LocatorIndex) }
}

/// As `cribble_filter_free`.
///
/// Ownership: as there.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_locator_index_free(index: Option<Box<LocatorIndex>>) {
    drop(index);
}

/// Stores in `*out` the bytes that a lookup needs: one page of at most 4 KiB, or several for a key
/// with thousands of scattered places, or none.
///
/// Ownership: nothing is kept.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_locator_index_extent(
    index: Option<&LocatorIndex>,
    hash: u64,
    out: Option<&mut MaybeUninit<Extent>>,
) -> Status {
    store(out, || Ok(required(index, "index")?.0.byte_range(KeyHash::from_raw(hash)).into()))
}

/// Writes to `out` the reads that `count` lookups need, in ascending order, and their number to
/// `*found`, as `cribble_locator_places` writes places. They are never more than the lookups. A read
/// runs through up to `gap` bytes that are not needed, to save a request.
///
/// Ownership: nothing is kept.
///
/// # Safety
///
/// `hashes` points to `count` values, and `out` to room for `capacity`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_locator_index_plan_reads(
    index: Option<&LocatorIndex>,
    hashes: *const u64,
    count: usize,
    gap: u64,
    out: *mut Extent,
    capacity: usize,
    found: Option<&mut MaybeUninit<usize>>,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe {
        list(out, capacity, found, |out| {
            let (index, hashes) = (required(index, "index")?, key_hashes(hashes, count)?);
            let reads = index.0.plan_reads(hashes, ReadLimits::new().gap(gap), |_| false);
            out.extend(reads.map_err(report)?.into_iter().map(Extent::from));
            Ok(())
        })
    }
}

/// As `cribble_locator_places`, from the `len` bytes that were read at `offset`. They must take in
/// the hash's `cribble_locator_index_extent`, which alone is checked against its checksum.
///
/// Ownership: nothing is kept.
///
/// # Safety
///
/// `data` points to `len` bytes, and `out` to room for `capacity` values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_locator_index_places(
    index: Option<&LocatorIndex>,
    hash: u64,
    offset: u64,
    data: *const c_void,
    len: usize,
    out: *mut u32,
    capacity: usize,
    found: Option<&mut MaybeUninit<usize>>,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe {
        list(out, capacity, found, |out| {
            let (index, hash) = (&required(index, "index")?.0, KeyHash::from_raw(hash));
            let needed = index.byte_range(hash);
            let pages = within(bytes(data, len, "data")?, offset, &needed).ok_or_else(|| {
                let why = format_args!("the lookup needs bytes {needed:?}, not {len} at {offset}");
                fail(Status::CribbleInvalidArgument, why)
            })?;
            let fetched = [index.verify(needed.start, pages).map_err(report)?];
            out.extend(index.places(&fetched, hash).map_err(report)?);
            Ok(())
        })
    }
}

fn within<'a>(read: &'a [u8], offset: u64, needed: &Range<u64>) -> Option<&'a [u8]> {
    let at = |place: u64| usize::try_from(place.checked_sub(offset)?).ok();
    if needed.is_empty() { Some(&[]) } else { read.get(at(needed.start)?..at(needed.end)?) }
}

/// As `cribble_locator_describe`.
///
/// Ownership: as there.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_locator_index_describe(
    index: Option<&LocatorIndex>,
    out: Option<&mut MaybeUninit<LocatorFacts>>,
) -> Status {
    store(out, || Ok(LocatorFacts::of(&required(index, "index")?.0)))
}

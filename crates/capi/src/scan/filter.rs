//! Opening a stored scan filter and asking it about ranges.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ops::Bound;

use arrayvec::ArrayVec;
use cribble::Filter as _;

use crate::answer::{answer, answer_batch, answer_key};
use crate::filter::Key;
use crate::raw::{array, bytes, required, store};
use crate::status::Status;
use crate::view::view;

/// Ranges converted at a time, on the stack.
const CHUNK: usize = 256;

/// A view of a scan filter in the caller's bytes. It never changes, so threads may share it. Its
/// keys are in the order of `memcmp`, with a key before any longer one that starts with it.
#[derive(Debug)]
pub struct ScanFilter(cribble::ScanFilter<&'static [u8]>);

/// One range of a batch. Both ends are included.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Range {
    /// Its least key.
    pub first: Key,
    /// Its greatest key.
    pub last: Key,
}

/// As `cribble_filter_open`, for a scan filter.
///
/// Ownership: as there, with `cribble_scan_filter_free`.
///
/// # Safety
///
/// As there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_scan_filter_open(
    data: *const c_void,
    len: usize,
    out: Option<&mut MaybeUninit<Option<Box<ScanFilter>>>>,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { view(data, len, out, cribble::ScanFilter::open, ScanFilter) }
}

/// As `cribble_filter_open_unverified`, for a scan filter.
///
/// Ownership: as there, with `cribble_scan_filter_free`.
///
/// # Safety
///
/// As there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_scan_filter_open_unverified(
    data: *const c_void,
    len: usize,
    out: Option<&mut MaybeUninit<Option<Box<ScanFilter>>>>,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { view(data, len, out, cribble::ScanFilter::open_unverified, ScanFilter) }
}

/// As `cribble_filter_free`.
///
/// Ownership: as there.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_scan_filter_free(filter: Option<Box<ScanFilter>>) {
    drop(filter);
}

/// Returns 0 if the set has no key from `first` to `last`, both included, 1 if it may have, or a
/// negative `cribble_status`. Used as a condition, a failure thus counts as "maybe". A range that
/// crosses stems, or whose ends are reversed, gives 1.
///
/// Ownership: nothing is kept.
///
/// # Safety
///
/// `first` points to `first_len` bytes, and `last` to `last_len`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_scan_filter_overlaps(
    filter: Option<&ScanFilter>,
    first: *const c_void,
    first_len: usize,
    last: *const c_void,
    last_len: usize,
) -> c_int {
    answer(|| {
        // SAFETY: the caller's promise.
        let (first, last) =
            unsafe { (bytes(first, first_len, "first")?, bytes(last, last_len, "last")?) };
        Ok(required(filter, "filter")?.0.overlaps(first, last))
    })
}

/// As `cribble_scan_filter_overlaps`, for the keys from `first` up to but not including `end`.
///
/// Ownership: nothing is kept.
///
/// # Safety
///
/// `first` points to `first_len` bytes, and `end` to `end_len`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_scan_filter_overlaps_half_open(
    filter: Option<&ScanFilter>,
    first: *const c_void,
    first_len: usize,
    end: *const c_void,
    end_len: usize,
) -> c_int {
    answer(|| {
        // SAFETY: the caller's promise.
        let (first, end) =
            unsafe { (bytes(first, first_len, "first")?, bytes(end, end_len, "end")?) };
        let filter = &required(filter, "filter")?.0;
        Ok(filter.overlaps_bounds(Bound::Included(first), Bound::Excluded(end)))
    })
}

/// As `cribble_scan_filter_overlaps`, for the keys that start with `prefix`.
///
/// Ownership: nothing is kept.
///
/// # Safety
///
/// `prefix` points to `len` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_scan_filter_overlaps_prefix(
    filter: Option<&ScanFilter>,
    prefix: *const c_void,
    len: usize,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { answer_key(filter, (prefix, len, "prefix"), |filter, p| filter.0.overlaps_prefix(p)) }
}

/// As `cribble_scan_filter_overlaps`, for one key.
///
/// Ownership: nothing is kept.
///
/// # Safety
///
/// `key` points to `len` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_scan_filter_contains(
    filter: Option<&ScanFilter>,
    key: *const c_void,
    len: usize,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { answer_key(filter, (key, len, "key"), |filter, key| filter.0.contains(key)) }
}

/// Sets `out[i]` to whether the set may have a key in `ranges[i]`. The cache misses of a batch
/// overlap, so it is faster than single probes. A failure sets every answer to true.
///
/// Ownership: nothing is kept.
///
/// # Safety
///
/// `ranges` points to `count` ranges, each with its bytes, and `out` to room for `count` answers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_scan_filter_overlaps_batch(
    filter: Option<&ScanFilter>,
    ranges: *const Range,
    count: usize,
    out: *mut bool,
) -> Status {
    let probe = |ScanFilter(filter): &ScanFilter, out: &mut [bool]| {
        // SAFETY: the caller's promise.
        let ranges = unsafe { array(ranges, count, "ranges") }?;
        for (ranges, out) in ranges.chunks(CHUNK).zip(out.chunks_mut(CHUNK)) {
            let mut slices = ArrayVec::<_, CHUNK>::new();
            for Range { first, last } in ranges {
                // SAFETY: the caller's promise.
                slices.push(unsafe {
                    (
                        bytes(first.data, first.len, "ranges[i].first.data")?,
                        bytes(last.data, last.len, "ranges[i].last.data")?,
                    )
                });
            }
            filter.overlaps_batch(&slices, out);
        }
        Ok(())
    };
    // SAFETY: the caller's promise.
    unsafe { answer_batch(filter, out, count, probe) }
}

/// Stores in `*out` the chance that an empty range within one stem, which touches `steps` steps,
/// is answered "maybe".
///
/// Ownership: nothing is kept.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_scan_filter_expected_range_fpr(
    filter: Option<&ScanFilter>,
    steps: u64,
    out: Option<&mut MaybeUninit<f64>>,
) -> Status {
    store(out, || Ok(required(filter, "filter")?.0.expected_range_fpr(steps)))
}

/// Stores in `*out` how many keys the filter holds. Keys with the same stem and step count as one.
///
/// Ownership: nothing is kept.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_scan_filter_key_count(
    filter: Option<&ScanFilter>,
    out: Option<&mut MaybeUninit<u64>>,
) -> Status {
    store(out, || Ok(required(filter, "filter")?.0.key_count()))
}

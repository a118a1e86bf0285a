//! The filter that grows and takes removals.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;

use cribble::{DynamicFilter, Error, Filter as _, HashFilter, KeyHash};

use crate::answer::{answer, answer_batch, answer_key};
use crate::draft::{check_room, copy_out};
use crate::hash::key_hashes;
use crate::raw::{bytes, check_array, create, filled, required, store};
use crate::status::{Status, fail, guard, report};

/// A filter that grows as keys come, keeps its rate, and takes removals. It counts repeats: a key
/// stays until it is removed as often as it was added. Threads may share it while none changes it.
#[derive(Debug)]
pub struct Dynamic(DynamicFilter);

/// Runs a change that gives only a status.
#[inline(always)]
fn change(
    filter: Option<&mut Dynamic>,
    body: impl FnOnce(&mut DynamicFilter) -> Result<(), Status>,
) -> Status {
    guard(|| body(&mut required(filter, "filter")?.0))
}

/// Makes an empty filter with a false-positive rate of at most `fpr`, which is from 1e-9 to 0.5.
///
/// With a `capacity` of 0 it starts small, and keeps that rate at any size. With another it is
/// smallest for that many keys at a time. It grows past that too, and stays under twice the rate.
///
/// `hash_tag` is 0 for keys and the hashes of `cribble_hash`. Any other names the caller's own
/// well-mixed hash, as `hash=` does in a spec: changes by key then fail, and probes by key answer 1.
///
/// Ownership: the caller frees `*out` with `cribble_dynamic_free`. It is null after a failure.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_dynamic_new(
    fpr: f64,
    capacity: u64,
    hash_tag: u8,
    out: Option<&mut MaybeUninit<Option<Box<Dynamic>>>>,
) -> Status {
    create(out, || {
        let filter = DynamicFilter::with_capacity(fpr, capacity).map_err(report)?;
        filter.with_hash_tag(hash_tag).map(Dynamic).map_err(report)
    })
}

/// Copies what `cribble_dynamic_save` wrote, to change it further. `hash_tag` must be the one that it
/// was made with. To probe the bytes in place, use `cribble_filter_open`.
///
/// Ownership: `data` is not kept. The caller frees `*out` with `cribble_dynamic_free`. It is null
/// after a failure.
///
/// # Safety
///
/// `data` points to `len` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_dynamic_open(
    data: *const c_void,
    len: usize,
    hash_tag: u8,
    out: Option<&mut MaybeUninit<Option<Box<Dynamic>>>>,
) -> Status {
    // SAFETY: the caller's promise.
    create(out, || match DynamicFilter::open(unsafe { bytes(data, len, "data") }?, hash_tag) {
        Err(error @ Error::Mismatch { .. }) => Err(fail(Status::CribbleInvalidArgument, error)),
        opened => opened.map(Dynamic).map_err(report),
    })
}

/// Writes the filter to `buffer`, with a checksum, and its size to `*len`.
///
/// If `capacity` is too small, it returns `CRIBBLE_BUFFER_TOO_SMALL` with the size needed in `*len`.
/// Pass a null buffer and 0 to ask for the size.
///
/// Ownership: `buffer` stays the caller's and is not kept.
///
/// # Safety
///
/// `buffer` points to room for `capacity` bytes, at any alignment.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_dynamic_save(
    filter: Option<&Dynamic>,
    buffer: *mut c_void,
    capacity: usize,
    len: Option<&mut MaybeUninit<usize>>,
) -> Status {
    guard(|| {
        let (len, filter) = (required(len, "len")?.write(0), &required(filter, "filter")?.0);
        check_array(buffer.cast::<u8>(), capacity, "buffer")?;
        check_room(filter.size_in_bytes(), capacity, len)?;
        // SAFETY: the caller's promise.
        unsafe { copy_out(&filter.to_bytes().map_err(report)?, buffer, capacity, len) }
    })
}

/// Frees a filter.
///
/// Ownership: takes `filter`.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_dynamic_free(filter: Option<Box<Dynamic>>) {
    drop(filter);
}

/// Adds a key, or one more copy of it. Check the status: after a failure, such as for want of memory,
/// the filter is as it was, without the key.
///
/// Ownership: `key` is not kept.
///
/// # Safety
///
/// `key` points to `len` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_dynamic_insert(
    filter: Option<&mut Dynamic>,
    key: *const c_void,
    len: usize,
) -> Status {
    // SAFETY: the caller's promise.
    change(filter, |filter| filter.insert(unsafe { bytes(key, len, "key") }?).map_err(report))
}

/// As `cribble_dynamic_insert`, for a key's hash.
///
/// Ownership: nothing is kept.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_dynamic_insert_hash(filter: Option<&mut Dynamic>, hash: u64) -> Status {
    change(filter, |filter| filter.insert_hash(KeyHash::from_raw(hash)).map_err(report))
}

/// Adds `count` hashes, with their cache misses overlapped: all of them or, after a failure, none.
///
/// Ownership: `hashes` is not kept.
///
/// # Safety
///
/// `hashes` points to `count` values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_dynamic_insert_hashes(
    filter: Option<&mut Dynamic>,
    hashes: *const u64,
    count: usize,
) -> Status {
    // SAFETY: the caller's promise.
    change(filter, |it| it.insert_hashes(unsafe { key_hashes(hashes, count) }?).map_err(report))
}

/// Adds a key unless the filter answers "maybe" for it. Returns 1 if it did, 0 if not, or a negative
/// `cribble_status`. A false positive is not added, so remove only the keys that gave 1.
///
/// Ownership: `key` is not kept.
///
/// # Safety
///
/// `key` points to `len` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_dynamic_insert_new(
    filter: Option<&mut Dynamic>,
    key: *const c_void,
    len: usize,
) -> c_int {
    // SAFETY: the caller's promise.
    let key = || unsafe { bytes(key, len, "key") };
    answer(|| required(filter, "filter")?.0.insert_new(key()?).map_err(report))
}

/// As `cribble_dynamic_insert_new` for each hash in order, with the answers in `out`. After a failure
/// none is added, and every answer is false.
///
/// Ownership: `hashes` is not kept.
///
/// # Safety
///
/// `hashes` points to `count` values, and `out` to room for `count` answers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_dynamic_insert_new_hashes(
    filter: Option<&mut Dynamic>,
    hashes: *const u64,
    count: usize,
    out: *mut bool,
) -> Status {
    guard(|| {
        // SAFETY: the caller's promise.
        let (out, hashes) =
            unsafe { (filled(out, count, false, "out")?, key_hashes(hashes, count)?) };
        let inserted = required(filter, "filter")?.0.insert_new_hashes(hashes, out);
        inserted.inspect_err(|_| out.fill(false)).map_err(report)
    })
}

/// Removes one copy of a key. Returns 1 if it did, 0 if the filter can tell that it has none, or a
/// negative `cribble_status`.
///
/// Remove only keys that were added. As in any filter, a false positive looks like a member, and
/// removing it removes that member.
///
/// Ownership: `key` is not kept.
///
/// # Safety
///
/// `key` points to `len` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_dynamic_remove(
    filter: Option<&mut Dynamic>,
    key: *const c_void,
    len: usize,
) -> c_int {
    // SAFETY: the caller's promise.
    let key = || unsafe { bytes(key, len, "key") };
    answer(|| required(filter, "filter")?.0.remove(key()?).map_err(report))
}

/// As `cribble_dynamic_remove`, for a key's hash.
///
/// Ownership: nothing is kept.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_dynamic_remove_hash(filter: Option<&mut Dynamic>, hash: u64) -> c_int {
    answer(|| Ok(required(filter, "filter")?.0.remove_hash(KeyHash::from_raw(hash))))
}

/// Removes `count` hashes in order, with their cache misses overlapped, and stores in `*out` how many
/// were found.
///
/// Ownership: `hashes` is not kept.
///
/// # Safety
///
/// `hashes` points to `count` values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_dynamic_remove_hashes(
    filter: Option<&mut Dynamic>,
    hashes: *const u64,
    count: usize,
    out: Option<&mut MaybeUninit<usize>>,
) -> Status {
    // SAFETY: the caller's promise.
    let hashes = || unsafe { key_hashes(hashes, count) };
    store(out, || Ok(required(filter, "filter")?.0.remove_hashes(hashes()?)))
}

/// As `cribble_filter_contains`.
///
/// Ownership: nothing is kept.
///
/// # Safety
///
/// `key` points to `len` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_dynamic_contains(
    filter: Option<&Dynamic>,
    key: *const c_void,
    len: usize,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { answer_key(filter, (key, len, "key"), |filter, key| filter.0.contains(key)) }
}

/// As `cribble_filter_contains_hash`.
///
/// Ownership: nothing is kept.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_dynamic_contains_hash(filter: Option<&Dynamic>, hash: u64) -> c_int {
    answer(|| Ok(required(filter, "filter")?.0.contains_hash(KeyHash::from_raw(hash))))
}

/// As `cribble_filter_contains_hashes`.
///
/// Ownership: nothing is kept.
///
/// # Safety
///
/// `hashes` points to `count` values, and `out` to room for `count` answers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_dynamic_contains_hashes(
    filter: Option<&Dynamic>,
    hashes: *const u64,
    count: usize,
    out: *mut bool,
) -> Status {
    let probe = |Dynamic(filter): &Dynamic, out: &mut [bool]| {
        // SAFETY: the caller's promise.
        unsafe { key_hashes(hashes, count) }.map(|hashes| filter.contains_hashes(hashes, out))
    };
    // SAFETY: the caller's promise.
    unsafe { answer_batch(filter, out, count, probe) }
}

/// Removes every key, and keeps the memory.
///
/// Ownership: `filter` stays the caller's.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_dynamic_clear(filter: Option<&mut Dynamic>) -> Status {
    guard(|| required(filter, "filter").map(|filter| filter.0.clear()))
}

/// Gives back the memory that removals have left unused. No answer changes, even if it fails.
///
/// Ownership: `filter` stays the caller's.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_dynamic_shrink_to_fit(filter: Option<&mut Dynamic>) -> Status {
    change(filter, |filter| filter.shrink_to_fit().map_err(report))
}

/// Stores in `*out` the inserts less the removals.
///
/// Ownership: nothing is kept.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_dynamic_key_count(
    filter: Option<&Dynamic>,
    out: Option<&mut MaybeUninit<u64>>,
) -> Status {
    store(out, || Ok(required(filter, "filter")?.0.len()))
}

/// Stores in `*out` the chance that a key outside the set is answered "maybe" now.
///
/// Ownership: nothing is kept.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_dynamic_expected_fpr(
    filter: Option<&Dynamic>,
    out: Option<&mut MaybeUninit<f64>>,
) -> Status {
    store(out, || Ok(required(filter, "filter")?.0.expected_fpr()))
}

/// Stores in `*out` how many bytes the filter has allocated.
///
/// Ownership: nothing is kept.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_dynamic_memory(
    filter: Option<&Dynamic>,
    out: Option<&mut MaybeUninit<usize>>,
) -> Status {
    store(out, || Ok(required(filter, "filter")?.0.memory_in_bytes()))
}

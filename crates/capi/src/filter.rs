//! Opening stored bytes and probing them.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;

use arrayvec::ArrayVec;
use cribble::{AnyFilter, Filter as _, HashFilter, KeyHash};

use crate::answer::{answer, answer_batch, answer_key};
use crate::hash::key_hashes;
use crate::raw::{array, bytes, required, store};
use crate::status::{Status, guard};
use crate::view::view;

/// Keys hashed at a time. The prefetch pipeline drains once a chunk, and more would fill a page of
/// the stack, which every call would then have to touch.
const CHUNK: usize = 384;

/// The longest batch that is quicker as single probes, prefetched, than through the pipeline.
/// An engine's batch is often this short once it has been shared out among the tables.
const FEW: usize = 4;

/// A view of a filter in the caller's bytes. It never changes, so threads may share it.
#[derive(Debug)]
pub struct Filter(AnyFilter<&'static [u8]>);

/// One key of a batch.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Key {
    /// Its bytes. May be null if `len` is 0.
    pub data: *const c_void,
    /// How many they are.
    pub len: usize,
}

/// Opens a filter of any family but `scan`, and checks every byte against its checksum. The bytes
/// may lie at any address, but `blocked` and `blocked-xor` filters are fastest at a multiple of 64.
///
/// Ownership: `data` is borrowed, not copied. The caller frees `*out` with `cribble_filter_free`.
/// It is null after a failure.
///
/// # Safety
///
/// `data` points to `len` bytes, which stay there unchanged until the filter is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_filter_open(
    data: *const c_void,
    len: usize,
    out: Option<&mut MaybeUninit<Option<Box<Filter>>>>,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { view(data, len, out, AnyFilter::open, Filter) }
}

/// As `cribble_filter_open`, in constant time, for bytes that another checksum covers. Damage that
/// it misses can give wrong answers, but never a read outside the bytes.
///
/// Ownership: as for `cribble_filter_open`.
///
/// # Safety
///
/// As for `cribble_filter_open`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_filter_open_unverified(
    data: *const c_void,
    len: usize,
    out: Option<&mut MaybeUninit<Option<Box<Filter>>>>,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { view(data, len, out, AnyFilter::open_unverified, Filter) }
}

/// Frees a view.
///
/// Ownership: takes `filter`. Its bytes stay the caller's, who may now free them.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_filter_free(filter: Option<Box<Filter>>) {
    drop(filter);
}

/// Returns 0 if the key is not in the set, 1 if it may be, or a negative `cribble_status`. Used as
/// a condition, a failure thus counts as "maybe". A filter with a `hash=` tag answers 1 to any key.
///
/// Ownership: nothing is kept.
///
/// # Safety
///
/// `key` points to `len` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_filter_contains(
    filter: Option<&Filter>,
    key: *const c_void,
    len: usize,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { answer_key(filter, (key, len, "key"), |filter, key| filter.0.contains(key)) }
}

/// As `cribble_filter_contains`, for any key that starts with `prefix`. The prefix is cut to the
/// longest form that the spec's rule stored. With no such form, or no rule, the answer is 1.
///
/// Ownership: nothing is kept.
///
/// # Safety
///
/// `prefix` points to `len` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_filter_contains_prefix(
    filter: Option<&Filter>,
    prefix: *const c_void,
    len: usize,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { answer_key(filter, (prefix, len, "prefix"), |filter, p| filter.0.contains_prefix(p)) }
}

/// As `cribble_filter_contains`, for a key's hash. It must be the hash that the filter was built
/// with: that of `cribble_hash` if `cribble_filter_hash_tag` gives 0, and otherwise the one that the
/// tag stands for. The filter cannot tell one hash from another, and a wrong one denies its keys.
///
/// Ownership: nothing is kept.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_filter_contains_hash(filter: Option<&Filter>, hash: u64) -> c_int {
    answer(|| Ok(required(filter, "filter")?.0.contains_hash(KeyHash::from_raw(hash))))
}

#[inline(always)]
fn probe_hashes(filter: &AnyFilter<&[u8]>, hashes: &[KeyHash], out: &mut [bool]) {
    if hashes.len() <= FEW {
        hashes.iter().for_each(|&hash| filter.prefetch(hash));
        out.iter_mut().zip(hashes).for_each(|(answer, &hash)| *answer = filter.contains_hash(hash));
    } else {
        filter.contains_hashes(hashes, out);
    }
}

/// Sets `out[i]` to whether `keys[i]` may be in the set. The cache misses of a batch overlap, so it
/// is faster than single probes. A failure sets every answer to true.
///
/// Ownership: nothing is kept.
///
/// # Safety
///
/// `keys` points to `count` keys, each with its bytes, and `out` to room for `count` answers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_filter_contains_batch(
    filter: Option<&Filter>,
    keys: *const Key,
    count: usize,
    out: *mut bool,
) -> Status {
    let probe = |Filter(filter): &Filter, out: &mut [bool]| {
        // SAFETY: the caller's promise.
        let keys = unsafe { array(keys, count, "keys") }?;
        for (keys, out) in keys.chunks(CHUNK).zip(out.chunks_mut(CHUNK)) {
            let mut hashes = ArrayVec::<KeyHash, CHUNK>::new();
            for key in keys {
                // SAFETY: the caller's promise.
                hashes.push(KeyHash::of(unsafe { bytes(key.data, key.len, "keys[i].data") }?));
            }
            // Under another hash than ours the answers stay at "maybe".
            if filter.hash_tag() == 0 {
                probe_hashes(filter, &hashes, out);
            }
        }
        Ok(())
    };
    // SAFETY: the caller's promise.
    unsafe { answer_batch(filter, out, count, probe) }
}

/// As `cribble_filter_contains_batch`, for hashes such as `cribble_filter_contains_hash` takes.
///
/// Ownership: nothing is kept.
///
/// # Safety
///
/// `hashes` points to `count` values, and `out` to room for `count` answers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_filter_contains_hashes(
    filter: Option<&Filter>,
    hashes: *const u64,
    count: usize,
    out: *mut bool,
) -> Status {
    let probe = |Filter(filter): &Filter, out: &mut [bool]| {
        // SAFETY: the caller's promise.
        unsafe { key_hashes(hashes, count) }.map(|hashes| probe_hashes(filter, hashes, out))
    };
    // SAFETY: the caller's promise.
    unsafe { answer_batch(filter, out, count, probe) }
}

/// Starts fetching the memory that a probe for this hash will read. To ask many filters about one
/// key, call this on them all first.
///
/// Ownership: nothing is kept.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_filter_prefetch(filter: Option<&Filter>, hash: u64) -> Status {
    guard(|| required(filter, "filter").map(|filter| filter.0.prefetch(KeyHash::from_raw(hash))))
}

/// Stores in `*out` the chance that a key outside the set is answered "maybe", if the hashes were
/// well mixed.
///
/// Ownership: nothing is kept.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_filter_expected_fpr(
    filter: Option<&Filter>,
    out: Option<&mut MaybeUninit<f64>>,
) -> Status {
    store(out, || Ok(required(filter, "filter")?.0.expected_fpr()))
}

/// Stores in `*out` how many keys the filter was built from.
///
/// Ownership: nothing is kept.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_filter_key_count(
    filter: Option<&Filter>,
    out: Option<&mut MaybeUninit<u64>>,
) -> Status {
    store(out, || Ok(required(filter, "filter")?.0.key_count()))
}

/// Stores in `*out` the `hash=` tag that the filter was built under. Check it before probing by
/// hash: under another hash than the builder's, the answers are wrong.
///
/// Ownership: nothing is kept.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_filter_hash_tag(
    filter: Option<&Filter>,
    out: Option<&mut MaybeUninit<u8>>,
) -> Status {
    store(out, || Ok(required(filter, "filter")?.0.hash_tag()))
}

//! Keys in, bytes out.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use crate::draft::{Draft, add_key, change, clear, drafting, finish};
use crate::hash::key_hashes;
use crate::raw::{create, required};
use crate::spec::Spec;
use crate::status::Status;

/// Collects keys, at 8 bytes each, and builds filters from them. One thread may use it at a time.
#[derive(Debug)]
pub struct Builder(Draft<cribble::Builder>);

drafting!(Builder, cribble::Builder);

/// Makes an empty builder. It needs no count of keys.
///
/// Ownership: `spec` is copied. The caller frees `*out` with `cribble_builder_free`. It is null
/// after a failure.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_builder_new(
    spec: Option<&Spec>,
    out: Option<&mut MaybeUninit<Option<Box<Builder>>>>,
) -> Status {
    create(out, || Ok(Builder(Draft::new(required(spec, "spec")?.0.spec.builder()))))
}

/// Frees a builder.
///
/// Ownership: takes `builder`.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_builder_free(builder: Option<Box<Builder>>) {
    drop(builder);
}

/// Adds a key. Keys may come in any order and may repeat. A spec with a `hash=` tag takes only
/// hashes. One with a prefix rule takes only keys, and adds their prefixes too.
///
/// It is enough to check the status of `cribble_builder_finish`, which fails if any key was
/// refused or there was no memory for it.
///
/// Ownership: `key` is not kept.
///
/// # Safety
///
/// `key` points to `len` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_builder_add(
    builder: Option<&mut Builder>,
    key: *const c_void,
    len: usize,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { add_key(builder, key, len, cribble::Builder::add) }
}

/// As `cribble_builder_add`, for `count` hashes. They come from `cribble_hash` or, if the spec has
/// a `hash=` tag, from the caller's own well-mixed hash. The builder cannot tell which: your own
/// hashes under a spec with no tag make a filter that denies its keys in `cribble_filter_contains`.
///
/// Ownership: `hashes` is not kept.
///
/// # Safety
///
/// `hashes` points to `count` values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_builder_add_hashes(
    builder: Option<&mut Builder>,
    hashes: *const u64,
    count: usize,
) -> Status {
    change(builder, |keys| {
        // SAFETY: the caller's promise.
        for &hash in unsafe { key_hashes(hashes, count) }? {
            keys.add_hash(hash);
        }
        Ok(())
    })
}

/// Writes the filter to `buffer` and its size to `*len`, and empties the builder for the next one.
///
/// If `capacity` is too small, it returns `CRIBBLE_BUFFER_TOO_SMALL` with the size needed in `*len`
/// and leaves `buffer` alone. The builder then holds the finished filter, so the next call only
/// copies it. Pass a null buffer and 0 to ask for the size. After any other failure `*len` is 0.
/// Every failure keeps the keys.
///
/// Ownership: `buffer` stays the caller's and is not kept.
///
/// # Safety
///
/// `buffer` points to room for `capacity` bytes, at any alignment.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_builder_finish(
    builder: Option<&mut Builder>,
    buffer: *mut c_void,
    capacity: usize,
    len: Option<&mut MaybeUninit<usize>>,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { finish(builder, buffer, capacity, len) }
}

/// Drops the builder's keys and forgets its failures. It keeps its memory for the next filter.
///
/// Ownership: `builder` stays the caller's.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_builder_clear(builder: Option<&mut Builder>) -> Status {
    clear(builder)
}

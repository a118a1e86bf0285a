//! The C interface through which a peer is measured. One call covers thousands of keys.

use std::ffi::c_void;
use std::slice;

use crate::{Call, Subject, probe};

/// A Rust peer.
pub trait Rival: Subject {
    fn build(hashes: &[u64]) -> Self;
}

/// Mirrored by `Exports` in rivals/cpp/exports.h. A "set" is an array of filters, held in place as
/// cribble's are. It comes from `build`, and goes only to functions of the same `Exports`.
#[repr(C)]
pub struct Exports {
    /// Builds `filters` filters from consecutive runs of `each` hashes. Neither may be zero.
    pub build: unsafe extern "C" fn(hashes: *const u64, filters: usize, each: usize) -> *mut c_void,
    pub destroy: unsafe extern "C" fn(set: *mut c_void),
    pub bytes: unsafe extern "C" fn(set: *const c_void) -> usize,
    /// As [`probe`], with `count` hashes and answers.
    pub probe: unsafe extern "C" fn(
        set: *const c_void,
        call: Call,
        hashes: *const u64,
        count: usize,
        out: *mut bool,
    ),
}

impl Exports {
    pub const fn of<R: Rival>() -> Self {
        Self { build: build::<R>, destroy: destroy::<R>, bytes: bytes::<R>, probe: answer::<R> }
    }
}

unsafe extern "C" fn build<R: Rival>(
    hashes: *const u64,
    filters: usize,
    each: usize,
) -> *mut c_void {
    // SAFETY: the caller passes that many hashes.
    let hashes = unsafe { slice::from_raw_parts(hashes, filters * each) };
    Box::into_raw(Box::new(hashes.chunks(each).map(R::build).collect::<Vec<R>>())).cast()
}

unsafe extern "C" fn destroy<R>(set: *mut c_void) {
    // SAFETY: the caller gives up a set that `build` boxed.
    drop(unsafe { Box::from_raw(set.cast::<Vec<R>>()) });
}

unsafe extern "C" fn bytes<R: Rival>(set: *const c_void) -> usize {
    // SAFETY: the caller passes a live set from `build`.
    unsafe { &*set.cast::<Vec<R>>() }.iter().map(R::bytes).sum()
}

unsafe extern "C" fn answer<R: Rival>(
    set: *const c_void,
    call: Call,
    hashes: *const u64,
    count: usize,
    out: *mut bool,
) {
    // SAFETY: the caller passes a live set from `build`, and two arrays of `count` items.
    let (set, hashes, out) = unsafe {
        let set = &*set.cast::<Vec<R>>();
        (set, slice::from_raw_parts(hashes, count), slice::from_raw_parts_mut(out, count))
    };
    probe(set, call, hashes, out);
}

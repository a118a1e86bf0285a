//! The functions of `bridge.cc`.

use std::ffi::c_char;

// The plug-ins call the C interface, so it must be linked though no Rust names it.
use cribble_capi as _;
use librocksdb_sys::{rocksdb_options_t, rocksdb_readoptions_t};

/// Gives `options` a plug-in, for the text of a spec.
pub(crate) type Setter =
    unsafe extern "C" fn(options: *mut rocksdb_options_t, *const c_char, error: *mut *mut c_char);

unsafe extern "C" {
    pub(crate) safe fn cribble_rocksdb_register();

    pub(crate) fn cribble_rocksdb_set_filter(
        options: *mut rocksdb_options_t,
        spec: *const c_char,
        error: *mut *mut c_char,
    );

    pub(crate) fn cribble_rocksdb_set_scan_filter(
        options: *mut rocksdb_options_t,
        spec: *const c_char,
        error: *mut *mut c_char,
    );

    pub(crate) fn cribble_rocksdb_set_range(
        read: *mut rocksdb_readoptions_t,
        lower: *const u8,
        lower_len: usize,
        upper: *const u8,
        upper_len: usize,
        error: *mut *mut c_char,
    );
}

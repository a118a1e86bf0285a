//! Keys in, a scan filter's bytes out.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use super::spec::ScanSpec;
use crate::draft::{Draft, add_key, clear, drafting, finish};
use crate::raw::{create, required};
use crate::status::Status;

/// Collects keys and builds scan filters from them. One thread may use it at a time.
#[derive(Debug)]
pub struct ScanBuilder(Draft<cribble::ScanBuilder>);

drafting!(ScanBuilder, cribble::ScanBuilder);

/// As `cribble_builder_new`.
///
/// Ownership: as there, with `cribble_scan_builder_free`.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_scan_builder_new(
    spec: Option<&ScanSpec>,
    out: Option<&mut MaybeUninit<Option<Box<ScanBuilder>>>>,
) -> Status {
    create(out, || Ok(ScanBuilder(Draft::new(required(spec, "spec")?.0.spec.builder()))))
}

/// As `cribble_builder_free`.
///
/// Ownership: as there.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_scan_builder_free(builder: Option<Box<ScanBuilder>>) {
    drop(builder);
}

/// As `cribble_builder_add`.
///
/// Ownership: as there.
///
/// # Safety
///
/// As there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_scan_builder_add(
    builder: Option<&mut ScanBuilder>,
    key: *const c_void,
    len: usize,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { add_key(builder, key, len, cribble::ScanBuilder::add) }
}

/// As `cribble_builder_finish`.
///
/// Ownership: as there.
///
/// # Safety
///
/// As there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_scan_builder_finish(
    builder: Option<&mut ScanBuilder>,
    buffer: *mut c_void,
    capacity: usize,
    len: Option<&mut MaybeUninit<usize>>,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { finish(builder, buffer, capacity, len) }
}

/// As `cribble_builder_clear`.
///
/// Ownership: as there.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_scan_builder_clear(builder: Option<&mut ScanBuilder>) -> Status {
    clear(builder)
}

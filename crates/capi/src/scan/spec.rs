//! Choosing a scan filter and sizing it.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use crate::raw::{create, required, store};
use crate::spec::{Parsed, parse};
use crate::status::{Status, report};

/// How a scan filter splits its keys, and how large it is. It never changes, so threads may share
/// it.
#[derive(Debug)]
pub struct ScanSpec(pub(crate) Parsed<cribble::ScanSpec>);

/// As `cribble_spec_parse`, for a spec such as "scan:bits=17" or "scan:fpr=0.25%,span=32,stem=12".
///
/// Ownership: as there, with `cribble_scan_spec_free`.
///
/// # Safety
///
/// As there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_scan_spec_parse(
    text: *const c_char,
    out: Option<&mut MaybeUninit<Option<Box<ScanSpec>>>>,
) -> Status {
    // SAFETY: the caller's promise.
    create(out, || unsafe { parse(text) }.map(ScanSpec))
}

/// As `cribble_spec_free`.
///
/// Ownership: as there.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_scan_spec_free(spec: Option<Box<ScanSpec>>) {
    drop(spec);
}

/// As `cribble_spec_text`.
///
/// Ownership: as there.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_scan_spec_text(
    spec: Option<&ScanSpec>,
    out: Option<&mut MaybeUninit<*const c_char>>,
) -> Status {
    store(out, || Ok(required(spec, "spec")?.0.text.as_ptr()))
}

/// Stores in `*out` about how many bytes a filter takes for `keys` keys that have `stems` stems
/// among them.
///
/// Ownership: nothing is kept.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_scan_spec_estimate_bytes(
    spec: Option<&ScanSpec>,
    keys: u64,
    stems: u64,
    out: Option<&mut MaybeUninit<u64>>,
) -> Status {
    store(out, || required(spec, "spec")?.0.spec.estimate_bytes(keys, stems).map_err(report))
}

/// Stores in `*out` the chance that such a filter passes an empty range of the spec's span.
///
/// Ownership: nothing is kept.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_scan_spec_estimate_fpr(
    spec: Option<&ScanSpec>,
    keys: u64,
    stems: u64,
    out: Option<&mut MaybeUninit<f64>>,
) -> Status {
    store(out, || required(spec, "spec")?.0.spec.estimate_fpr(keys, stems).map_err(report))
}

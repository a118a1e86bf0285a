//! Choosing a filter and sizing it.

use std::ffi::{CStr, c_char};
use std::fmt::Display;
use std::mem::MaybeUninit;
use std::str::FromStr;

use cribble::Error;

use crate::raw::{create, required, store};
use crate::status::{Status, fail, report};
use crate::text::Text;

/// Twice what the longest spec takes.
const TEXT_BYTES: usize = 320;

/// A spec of either kind, and its text as the library writes it.
#[derive(Debug)]
pub(crate) struct Parsed<S> {
    pub(crate) spec: S,
    pub(crate) text: Text<TEXT_BYTES>,
}

/// Which family of filter, and how large. It never changes, so threads may share it.
#[derive(Debug)]
pub struct Spec(pub(crate) Parsed<cribble::Spec>);

/// Parses a spec such as "fpr=1%", "blocked:bits=10" or "ribbon:fpr=0.01,until=/".
///
/// Ownership: `text` is not kept. The caller frees `*out` with `cribble_spec_free`. It is null
/// after a failure.
///
/// # Safety
///
/// `text` ends in a zero byte.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_spec_parse(
    text: *const c_char,
    out: Option<&mut MaybeUninit<Option<Box<Spec>>>>,
) -> Status {
    // SAFETY: the caller's promise.
    create(out, || unsafe { parse(text) }.map(Spec))
}

/// # Safety
///
/// Unless it is null, `text` ends in a zero byte.
pub(crate) unsafe fn parse<S: FromStr<Err = Error> + Display>(
    text: *const c_char,
) -> Result<Parsed<S>, Status> {
    required((!text.is_null()).then_some(()), "text")?;
    // SAFETY: not null, and terminated by the caller's promise.
    let text = unsafe { CStr::from_ptr(text) }.to_str();
    let text = text.map_err(|_| fail(Status::CribbleInvalidSpec, "the spec is not UTF-8"))?;
    text.parse().map(|spec| Parsed { text: Text::of(&spec), spec }).map_err(report)
}

/// Frees a spec. Builders made from it live on.
///
/// Ownership: takes `spec`.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_spec_free(spec: Option<Box<Spec>>) {
    drop(spec);
}

/// Stores in `*out` the spec's plain text, which parses to the same spec. It has no white space and
/// none of `;{}\#`, so it can stand in a file of settings.
///
/// Ownership: the text is `spec`'s, and is valid until that is freed.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_spec_text(
    spec: Option<&Spec>,
    out: Option<&mut MaybeUninit<*const c_char>>,
) -> Status {
    store(out, || Ok(required(spec, "spec")?.0.text.as_ptr()))
}

/// Stores the spec's `hash=` tag in `*out`. It is 0 for the hash of `cribble_hash`.
///
/// Ownership: nothing is kept.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_spec_hash_tag(
    spec: Option<&Spec>,
    out: Option<&mut MaybeUninit<u8>>,
) -> Status {
    store(out, || Ok(required(spec, "spec")?.0.spec.hash_tag()))
}

/// Stores in `*out` whether the spec has a prefix rule: `prefix=` or `until=`.
///
/// Ownership: nothing is kept.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_spec_has_prefixes(
    spec: Option<&Spec>,
    out: Option<&mut MaybeUninit<bool>>,
) -> Status {
    store(out, || Ok(required(spec, "spec")?.0.spec.prefixes().is_some()))
}

/// Stores in `*out` about how many bytes a filter of `keys` keys takes. A ribbon may come out a
/// little larger: `cribble_builder_finish` gives the exact size.
///
/// Ownership: nothing is kept.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_spec_estimate_bytes(
    spec: Option<&Spec>,
    keys: u64,
    out: Option<&mut MaybeUninit<u64>>,
) -> Status {
    store(out, || required(spec, "spec")?.0.spec.estimate_bytes(keys).map_err(report))
}

/// Stores in `*out` about how many keys fit in a filter of `bytes` bytes.
///
/// Ownership: nothing is kept.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_spec_estimate_keys(
    spec: Option<&Spec>,
    bytes: u64,
    out: Option<&mut MaybeUninit<u64>>,
) -> Status {
    store(out, || Ok(required(spec, "spec")?.0.spec.estimate_keys(bytes)))
}

/// Stores in `*out` the false-positive rate to expect of a filter of `keys` keys.
///
/// Ownership: nothing is kept.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_spec_estimate_fpr(
    spec: Option<&Spec>,
    keys: u64,
    out: Option<&mut MaybeUninit<f64>>,
) -> Status {
    store(out, || required(spec, "spec")?.0.spec.estimate_fpr(keys).map_err(report))
}

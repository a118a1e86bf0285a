//! Opening the caller's bytes, for every kind of view.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use cribble::Error;

use crate::raw::{bytes, create};
use crate::status::{Status, report};

/// Makes a `handle` of what `open` finds in the bytes.
///
/// # Safety
///
/// Unless it is null, `data` points to `len` bytes, which stay unchanged until the handle is freed.
pub(crate) unsafe fn view<V, H>(
    data: *const c_void,
    len: usize,
    out: Option<&mut MaybeUninit<Option<Box<H>>>>,
    open: impl FnOnce(&'static [u8]) -> Result<V, Error>,
    handle: impl FnOnce(V) -> H,
) -> Status {
    // SAFETY: by the caller's promise, the bytes outlive the only holder of this slice.
    create(out, || open(unsafe { bytes(data, len, "data") }?).map(handle).map_err(report))
}

//! Checked conversions between C's pointers and Rust's types.

use std::alloc::{Layout, alloc};
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::slice;

use crate::status::{Status, fail, guard};

#[cold]
fn invalid(name: &str, why: &str) -> Status {
    fail(Status::CribbleInvalidArgument, format_args!("`{name}` {why}"))
}

/// Refuses a null pointer.
#[inline]
pub(crate) fn required<T>(pointer: Option<T>, name: &str) -> Result<T, Status> {
    pointer.ok_or_else(|| invalid(name, "is null"))
}

/// Refuses what cannot be an array of `len` values. An empty one may start anywhere.
#[inline]
pub(crate) fn check_array<T>(start: *const T, len: usize, name: &str) -> Result<(), Status> {
    if len == 0 {
        Ok(())
    } else if start.is_null() {
        Err(invalid(name, "is null"))
    } else if !start.is_aligned() {
        Err(invalid(name, "is misaligned"))
    } else if Layout::array::<T>(len).is_err() {
        Err(invalid(name, "is longer than any array can be"))
    } else {
        Ok(())
    }
}

/// # Safety
///
/// Unless it is null, `start` points to `len` values that stay unchanged for `'a`.
#[inline]
pub(crate) unsafe fn array<'a, T>(
    start: *const T,
    len: usize,
    name: &str,
) -> Result<&'a [T], Status> {
    if len == 0 {
        return Ok(&[]);
    }
    check_array(start, len, name)?;
    // SAFETY: the caller vouches for what the check cannot see.
    Ok(unsafe { slice::from_raw_parts(start, len) })
}

/// # Safety
///
/// As for [`array()`].
#[inline]
pub(crate) unsafe fn bytes<'a>(
    start: *const c_void,
    len: usize,
    name: &str,
) -> Result<&'a [u8], Status> {
    // SAFETY: the same contract.
    unsafe { array(start.cast(), len, name) }
}

/// Takes an array to write to, which C need not have initialised, and fills it with `value`.
///
/// # Safety
///
/// Unless it is null, `start` points to room for `len` values that nothing else uses for `'a`.
#[inline]
pub(crate) unsafe fn filled<'a, T: Copy>(
    start: *mut T,
    len: usize,
    value: T,
    name: &str,
) -> Result<&'a mut [T], Status> {
    if len == 0 {
        return Ok(&mut []);
    }
    check_array(start, len, name)?;
    // SAFETY: the caller vouches for the room, and the first line initialises it for the second.
    unsafe {
        slice::from_raw_parts_mut(start.cast(), len).fill(MaybeUninit::new(value));
        Ok(slice::from_raw_parts_mut(start, len))
    }
}

/// Runs a function that stores one value in `*out`.
#[inline(always)]
pub(crate) fn store<T>(
    out: Option<&mut MaybeUninit<T>>,
    body: impl FnOnce() -> Result<T, Status>,
) -> Status {
    guard(|| {
        required(out, "out")?.write(body()?);
        Ok(())
    })
}

/// Runs a function that makes a handle. `*out` is null if it fails.
pub(crate) fn create<T>(
    out: Option<&mut MaybeUninit<Option<Box<T>>>>,
    body: impl FnOnce() -> Result<T, Status>,
) -> Status {
    guard(|| {
        let out = required(out, "out")?.write(None);
        *out = Some(try_box(body()?)?);
        Ok(())
    })
}

/// `Box::new` would abort the host when memory runs out.
fn try_box<T>(value: T) -> Result<Box<T>, Status> {
    const { assert!(size_of::<T>() > 0) };
    // SAFETY: the layout is not empty.
    let place = unsafe { alloc(Layout::new::<T>()) }.cast::<T>();
    if place.is_null() {
        return Err(fail(Status::CribbleOutOfMemory, "out of memory for a handle"));
    }
    // SAFETY: `place` is fresh from the global allocator, with the layout that `Box` frees it by.
    unsafe {
        place.write(value);
        Ok(Box::from_raw(place))
    }
}

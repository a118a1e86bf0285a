//! Merging locators through the caller's reads and writes.

use std::ffi::c_void;
use std::slice;

use cribble::{Error, LocatorMerger};

use super::index::{Extent, LocatorIndex};
use crate::raw::{array, required};
use crate::status::{Status, fail, guard, report};

/// What a merge calls, on the thread that started it. None may throw or jump out.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct MergeCalls {
    /// Is passed to each.
    pub context: *mut c_void,
    /// Returns those bytes of the locator `inputs[input]`, or null if it fails. They must stay until
    /// that input is next read or the merge ends. Each byte is asked for once, in order, about 1 MiB
    /// at a time.
    pub read: Option<
        unsafe extern "C" fn(context: *mut c_void, input: usize, extent: Extent) -> *const c_void,
    >,
    /// Takes the result's next bytes, and returns false if it fails.
    pub write:
        Option<unsafe extern "C" fn(context: *mut c_void, data: *const c_void, len: usize) -> bool>,
    /// May change a place of `inputs[input]` to any number, or return false to drop it. If it is
    /// null, places stay as they are.
    pub renumber:
        Option<unsafe extern "C" fn(context: *mut c_void, input: usize, place: *mut u32) -> bool>,
}

/// Lets `?` record the library's errors beside those of the calls.
struct Failure(Status);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(report(error))
    }
}

fn failed(name: &str) -> Failure {
    Failure(fail(Status::CribbleCallFailed, format_args!("the merge's `{name}` failed")))
}

/// Merges `count` locators, given by their indexes, in one pass and without their keys. No locator
/// need fit in memory, and all that is read is checked against its checksum. After a failure, what
/// was written is no locator.
///
/// The result keeps the inputs' rate only if they were built with the capacity for all its keys.
///
/// Ownership: nothing is kept.
///
/// # Safety
///
/// `inputs` points to `count` indexes, and the calls do as `cribble_merge_calls` says.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_locator_merge(
    inputs: *const Option<&LocatorIndex>,
    count: usize,
    calls: Option<&MergeCalls>,
) -> Status {
    guard(|| {
        let MergeCalls { context, read, write, renumber } = *required(calls, "calls")?;
        let (read, write) = (required(read, "calls->read")?, required(write, "calls->write")?);
        // SAFETY: the caller's promise.
        let inputs = unsafe { array(inputs, count, "inputs") }?;
        let mut indexes = Vec::new();
        indexes.try_reserve_exact(count).map_err(|why| fail(Status::CribbleOutOfMemory, why))?;
        for &input in inputs {
            indexes.push(required(input, "inputs[i]")?.0.clone());
        }

        let renumber = |input, mut place| {
            // SAFETY: the caller's promise.
            let kept = renumber.is_none_or(|call| unsafe { call(context, input, &raw mut place) });
            kept.then_some(place)
        };
        let read = |input, range| {
            let extent = Extent::from(range);
            // SAFETY: the caller's promise. The merger lets go of an input's bytes before it asks
            // for more.
            unsafe {
                let start = read(context, input, extent).cast::<u8>();
                if start.is_null() {
                    return Err(failed("read"));
                }
                Ok(slice::from_raw_parts(start, extent.len as usize))
            }
        };
        let write = |bytes: &[u8]| {
            // SAFETY: the caller's promise.
            let written = unsafe { write(context, bytes.as_ptr().cast(), bytes.len()) };
            written.then_some(()).ok_or_else(|| failed("write"))
        };
        let merged = LocatorMerger::new().merge(&indexes, renumber, read, write);
        merged.map(drop).map_err(|Failure(status)| status)
    })
}

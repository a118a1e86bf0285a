//! How probes answer, so that a failure reads as "maybe".

use std::ffi::{c_int, c_void};

use crate::raw::{bytes, filled, required};
use crate::status::{Status, catch, guard};

#[inline(always)]
pub(crate) fn answer(probe: impl FnOnce() -> Result<bool, Status>) -> c_int {
    catch(probe).map_or_else(|status| status as c_int, c_int::from)
}

/// Answers a question about the `len` bytes at `start`, which is the argument called `name`.
///
/// # Safety
///
/// As for [`bytes`].
#[inline(always)]
pub(crate) unsafe fn answer_key<F>(
    filter: Option<&F>,
    (start, len, name): (*const c_void, usize, &str),
    probe: impl FnOnce(&F, &[u8]) -> bool,
) -> c_int {
    // SAFETY: the same contract.
    answer(|| Ok(probe(required(filter, "filter")?, unsafe { bytes(start, len, name) }?)))
}

/// Runs a batch whose answers start at "maybe", and go back to it after a failure.
///
/// # Safety
///
/// As for [`filled`].
#[inline(always)]
pub(crate) unsafe fn answer_batch<F>(
    filter: Option<&F>,
    out: *mut bool,
    count: usize,
    probe: impl FnOnce(&F, &mut [bool]) -> Result<(), Status>,
) -> Status {
    guard(|| {
        // SAFETY: the same contract.
        let out = unsafe { filled(out, count, true, "out") }?;
        catch(|| probe(required(filter, "filter")?, out)).inspect_err(|_| out.fill(true))
    })
}

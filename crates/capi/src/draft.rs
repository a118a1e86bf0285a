//! What every kind of builder does: it never loses a key unnoticed, and its filter is copied out in
//! two calls.

use std::ffi::c_void;
use std::fmt::Debug;
use std::mem::MaybeUninit;

use cribble::{Buffer, Error};

use crate::raw::{bytes, check_array, required};
use crate::status::{Status, catch, fail, guard, report};

#[derive(Debug)]
pub(crate) struct Draft<K> {
    keys: K,
    /// The filter of `keys`, kept after a short buffer so that the next try is only a copy.
    built: Option<Buffer>,
    /// How a change failed, if one did. C lets a caller ignore a status, and a filter without the
    /// keys of that call would deny them.
    spoilt: Option<Status>,
}

impl<K> Draft<K> {
    pub(crate) fn new(keys: K) -> Self {
        Self { keys, built: None, spoilt: None }
    }
}

/// C's handle of one of the library's builders.
pub(crate) trait Drafting: Sized {
    type Keys: Debug;

    fn draft(&mut self) -> &mut Draft<Self::Keys>;
    fn build(keys: &mut Self::Keys) -> Result<Buffer, Error>;
    fn clear(keys: &mut Self::Keys);
}

/// Makes `$handle`, which wraps the [`Draft`] of a `$keys`, a builder.
macro_rules! drafting {
    ($handle:ty, $keys:ty) => {
        impl $crate::draft::Drafting for $handle {
            type Keys = $keys;

            #[inline(always)]
            fn draft(&mut self) -> &mut $crate::draft::Draft<$keys> {
                &mut self.0
            }

            fn build(keys: &mut $keys) -> Result<cribble::Buffer, cribble::Error> {
                Ok(keys.build()?.into_bytes())
            }

            fn clear(keys: &mut $keys) {
                keys.clear();
            }
        }
    };
}
pub(crate) use drafting;

pub(crate) fn clear<H: Drafting>(builder: Option<&mut H>) -> Status {
    guard(|| required(builder, "builder").map(|builder| reset::<H>(builder.draft())))
}

fn reset<H: Drafting>(draft: &mut Draft<H::Keys>) {
    H::clear(&mut draft.keys);
    draft.built = None;
    draft.spoilt = None;
}

#[inline(always)]
pub(crate) fn change<H: Drafting>(
    builder: Option<&mut H>,
    body: impl FnOnce(&mut H::Keys) -> Result<(), Status>,
) -> Status {
    guard(|| {
        let draft = required(builder, "builder")?.draft();
        draft.built = None;
        catch(|| body(&mut draft.keys)).inspect_err(|&status| draft.spoilt = Some(status))
    })
}

/// # Safety
///
/// As for [`bytes`].
#[inline(always)]
pub(crate) unsafe fn add_key<H: Drafting>(
    builder: Option<&mut H>,
    key: *const c_void,
    len: usize,
    add: impl FnOnce(&mut H::Keys, &[u8]),
) -> Status {
    // SAFETY: the same contract.
    change(builder, |keys| unsafe { bytes(key, len, "key") }.map(|key| add(keys, key)))
}

/// # Safety
///
/// Unless it is null, `buffer` points to room for `capacity` bytes.
pub(crate) unsafe fn finish<H: Drafting>(
    builder: Option<&mut H>,
    buffer: *mut c_void,
    capacity: usize,
    len: Option<&mut MaybeUninit<usize>>,
) -> Status {
    guard(|| {
        let len = required(len, "len")?.write(0);
        let draft = required(builder, "builder")?.draft();
        check_array(buffer.cast::<u8>(), capacity, "buffer")?;
        if let Some(status) = draft.spoilt {
            let why = "an earlier call failed and keys may be missing: clear the builder";
            return Err(fail(status, why));
        }
        let filter = match &mut draft.built {
            Some(filter) => filter,
            empty => {
                // Stays set if the build panics.
                draft.spoilt = Some(Status::CribbleInternal);
                let built = H::build(&mut draft.keys);
                draft.spoilt = None;
                empty.insert(built.map_err(report)?)
            }
        };
        // SAFETY: the same contract, and the buffer was checked.
        unsafe { copy_out(filter, buffer, capacity, len) }?;
        reset::<H>(draft);
        Ok(())
    })
}

/// Stores the size of a filter in `len`, and fails if that is more than the buffer's `capacity`.
pub(crate) fn check_room(size: usize, capacity: usize, len: &mut usize) -> Result<(), Status> {
    *len = size;
    if capacity < size {
        let why = format_args!("the filter takes {size} bytes and the buffer has {capacity}");
        return Err(fail(Status::CribbleBufferTooSmall, why));
    }
    Ok(())
}

/// As [`check_room`], and copies the filter if it fits.
///
/// # Safety
///
/// `buffer` has passed [`check_array`], and points to room for `capacity` bytes.
pub(crate) unsafe fn copy_out(
    filter: &[u8],
    buffer: *mut c_void,
    capacity: usize,
    len: &mut usize,
) -> Result<(), Status> {
    check_room(filter.len(), capacity, len)?;
    // SAFETY: a filter is never empty, so `buffer` is not null, and the caller vouches for it.
    unsafe { buffer.cast::<u8>().copy_from_nonoverlapping(filter.as_ptr(), filter.len()) };
    Ok(())
}

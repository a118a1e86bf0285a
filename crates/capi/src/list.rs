//! Answers of any number, in the caller's array.

use std::mem::MaybeUninit;

use crate::raw::{check_array, required};
use crate::status::{Status, fail, guard};

/// Counts all that it is given, and keeps what fits.
pub(crate) struct List<T> {
    start: *mut T,
    capacity: usize,
    len: usize,
}

impl<T> Extend<T> for List<T> {
    #[inline(always)]
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        for item in items {
            if self.len < self.capacity {
                // SAFETY: only `list` makes one, and its caller vouches for the room.
                unsafe { self.start.add(self.len).write(item) };
            }
            self.len += 1;
        }
    }
}

/// Runs a function that writes its answers to `out` and their number to `*found`.
///
/// # Safety
///
/// Unless it is null, `out` points to room for `capacity` values.
#[inline(always)]
pub(crate) unsafe fn list<T>(
    out: *mut T,
    capacity: usize,
    found: Option<&mut MaybeUninit<usize>>,
    body: impl FnOnce(&mut List<T>) -> Result<(), Status>,
) -> Status {
    guard(|| {
        let found = required(found, "found")?.write(0);
        check_array(out, capacity, "out")?;
        let mut list = List { start: out, capacity, len: 0 };
        body(&mut list)?;
        *found = list.len;
        if list.len > capacity {
            let why = format_args!("there are {found} answers and `out` has room for {capacity}");
            return Err(fail(Status::CribbleBufferTooSmall, why));
        }
        Ok(())
    })
}

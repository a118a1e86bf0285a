//! A failure, in RocksDB's words.

use std::ffi::{CStr, c_char};
use std::{fmt, ptr};

/// Why options were refused, or a scan failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(String);

impl Error {
    /// Makes a call in the manner of RocksDB's C interface.
    ///
    /// # Safety
    ///
    /// `call` leaves its argument null, or sets it to a string from `malloc` that is ours to free.
    pub(crate) unsafe fn check(call: impl FnOnce(*mut *mut c_char)) -> Result<(), Self> {
        let mut message = ptr::null_mut();
        call(&raw mut message);
        if message.is_null() {
            return Ok(());
        }
        // SAFETY: the caller's promise. The text is copied before it is freed.
        unsafe {
            let error = Self(CStr::from_ptr(message).to_string_lossy().into_owned());
            librocksdb_sys::rocksdb_free(message.cast());
            Err(error)
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

//! Strings for C that need no allocation.

use std::ffi::c_char;
use std::fmt::Display;
use std::io::Write;

/// UTF-8 and then a zero, within `N` bytes.
#[derive(Debug)]
pub(crate) struct Text<const N: usize>([u8; N]);

impl<const N: usize> Text<N> {
    pub(crate) const EMPTY: Self = Self([0; N]);

    /// Keeps the whole letters that fit.
    pub(crate) fn of(value: impl Display) -> Self {
        let mut bytes = [0; N];
        let _clipped = write!(&mut bytes[..N - 1], "{value}");
        if let Err(cut) = str::from_utf8(&bytes) {
            bytes[cut.valid_up_to()] = 0;
        }
        Self(bytes)
    }

    pub(crate) fn as_ptr(&self) -> *const c_char {
        self.0.as_ptr().cast()
    }
}

//! How failures and panics become a status and a message.

use std::cell::RefCell;
use std::ffi::c_char;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use cribble::Error;

use crate::text::Text;

/// The outcome of a call. Later releases may add negative values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
#[non_exhaustive]
pub enum Status {
    /// Success.
    CribbleOk = 0,
    /// A null or misaligned pointer, an impossible length, or arguments that do not go together.
    CribbleInvalidArgument = -1,
    /// The text is not a spec, or asks for what its family cannot give.
    CribbleInvalidSpec = -2,
    /// The buffer cannot hold the result.
    CribbleBufferTooSmall = -3,
    /// The filter would pass a limit of its format.
    CribbleTooLarge = -4,
    /// An allocation failed.
    CribbleOutOfMemory = -5,
    /// The bytes are not a cribble filter of the kind that the call opens. One that is partitioned
    /// by key range needs Rust.
    CribbleNotAFilter = -6,
    /// The bytes are a damaged filter.
    CribbleDamaged = -7,
    /// The bytes are a filter from a newer release.
    CribbleNewer = -8,
    /// A bug in cribble.
    CribbleInternal = -9,
    /// A function of the caller's reported a failure.
    CribbleCallFailed = -10,
}

const MESSAGE_BYTES: usize = 512;

thread_local! {
    // A fixed size, so that running out of memory can be reported. With no destructor, it is also
    // still there for the destructors of the caller's own thread-locals.
    static MESSAGE: RefCell<Text<MESSAGE_BYTES>> = const { RefCell::new(Text::EMPTY) };
}

/// Says why the calling thread's latest failed call failed, in UTF-8. It is empty before the
/// first failure, and never null.
///
/// Ownership: the library keeps the text. It is valid until the thread's next failure or its exit.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_last_error() -> *const c_char {
    MESSAGE.with_borrow(Text::as_ptr)
}

/// Records the message for `cribble_last_error` and hands the status back.
#[cold]
pub(crate) fn fail(status: Status, why: impl Display) -> Status {
    MESSAGE.set(Text::of(why));
    status
}

/// As [`fail`], for the library's errors.
pub(crate) fn report(error: Error) -> Status {
    let status = match error {
        Error::InvalidSpec(_) => Status::CribbleInvalidSpec,
        Error::TooLarge(_) => Status::CribbleTooLarge,
        Error::OutOfMemory { .. } => Status::CribbleOutOfMemory,
        Error::NotAFilter | Error::WrongKind { .. } => Status::CribbleNotAFilter,
        Error::Damaged(_) => Status::CribbleDamaged,
        Error::Newer(_) => Status::CribbleNewer,
        Error::NotFetched(_) | Error::Mismatch { .. } => Status::CribbleInvalidArgument,
        _ => Status::CribbleInternal,
    };
    fail(status, error)
}

/// Runs the body of an exported function, and turns a panic into a failure.
#[inline(always)]
pub(crate) fn catch<T>(body: impl FnOnce() -> Result<T, Status>) -> Result<T, Status> {
    // Only a builder changes, and it refuses to finish after a failed change.
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        Err(fail(Status::CribbleInternal, format_args!("a bug in cribble: {text}")))
    })
}

/// As [`catch`], for a function that returns only a status.
#[inline(always)]
pub(crate) fn guard(body: impl FnOnce() -> Result<(), Status>) -> Status {
    catch(body).err().unwrap_or(Status::CribbleOk)
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;

    fn message() -> String {
        // SAFETY: the text is terminated, and copied before the next failure.
        unsafe { CStr::from_ptr(cribble_last_error()) }.to_str().unwrap().to_owned()
    }

    #[test]
    fn a_panic_becomes_a_status() {
        assert_eq!(guard(|| panic!("fixed")), Status::CribbleInternal);
        assert_eq!(message(), "a bug in cribble: fixed");
        assert_eq!(guard(|| panic!("{}", message().len())), Status::CribbleInternal);
        assert_eq!(message(), "a bug in cribble: 23");
    }

    #[test]
    fn a_long_message_is_cut_between_letters() {
        fail(Status::CribbleInvalidSpec, "é".repeat(MESSAGE_BYTES));
        assert_eq!(message(), "é".repeat(MESSAGE_BYTES / 2 - 1));
    }

    #[test]
    fn each_thread_has_its_own_message() {
        fail(Status::CribbleDamaged, "here");
        assert_eq!(std::thread::spawn(message).join().unwrap(), "");
        assert_eq!(message(), "here");
    }
}

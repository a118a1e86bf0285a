//! A lock that Python's threads share, and that a forked child never finds taken.
//!
//! Python forks with the interpreter held. A thread that holds a lock has either the interpreter,
//! and so is not running then, or is counted in [`DETACHED`], which the fork waits to reach zero.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{PoisonError, RwLock};

use pyo3::prelude::*;

/// How many threads hold a lock, or wait for one, without the interpreter.
static DETACHED: AtomicUsize = AtomicUsize::new(0);

#[cfg(unix)]
#[expect(unsafe_code, reason = "Python's own hooks may let other threads run before the fork")]
pub fn init() -> PyResult<()> {
    extern "C" fn wait() {
        while DETACHED.load(Ordering::Acquire) > 0 {
            std::thread::sleep(std::time::Duration::from_micros(100));
        }
    }
    // SAFETY: `wait` is sound on any thread, and Python never unloads an extension's code.
    match unsafe { libc::pthread_atfork(Some(wait), None, None) } {
        0 => Ok(()),
        number => Err(std::io::Error::from_raw_os_error(number).into()),
    }
}

#[cfg(not(unix))]
pub fn init() -> PyResult<()> {
    Ok(())
}

/// What runs under the lock must not run Python code, or take another lock.
#[derive(Debug)]
pub struct Shared<T>(RwLock<T>);

impl<T: Send + Sync> Shared<T> {
    pub fn new(value: T) -> Self {
        Self(value.into())
    }

    /// For quick work: it lets go of the interpreter only if it has to wait.
    #[inline]
    pub fn read<R: Send>(&self, py: Python, work: impl FnOnce(&T) -> R + Send) -> R {
        match self.0.try_read() {
            Ok(value) => work(&value),
            Err(poisoned_or_taken) => {
                drop(poisoned_or_taken);
                self.read_detached(py, work)
            }
        }
    }

    /// As [`read`](Self::read).
    #[inline]
    pub fn write<R: Send>(&self, py: Python, work: impl FnOnce(&mut T) -> R + Send) -> R {
        match self.0.try_write() {
            Ok(mut value) => work(&mut value),
            Err(poisoned_or_taken) => {
                drop(poisoned_or_taken);
                self.write_detached(py, work)
            }
        }
    }

    pub fn read_detached<R: Send>(&self, py: Python, work: impl FnOnce(&T) -> R + Send) -> R {
        detach(py, || work(&self.0.read().unwrap_or_else(PoisonError::into_inner)))
    }

    pub fn write_detached<R: Send>(&self, py: Python, work: impl FnOnce(&mut T) -> R + Send) -> R {
        detach(py, || work(&mut self.0.write().unwrap_or_else(PoisonError::into_inner)))
    }
}

fn detach<R: Send>(py: Python, work: impl FnOnce() -> R + Send) -> R {
    struct Counted;

    impl Drop for Counted {
        fn drop(&mut self) {
            DETACHED.fetch_sub(1, Ordering::Release);
        }
    }

    DETACHED.fetch_add(1, Ordering::Relaxed);
    py.detach(|| {
        let _counted = Counted;
        work()
    })
}

//! The peers, from the shared library that peers/compare puts beside this program.

use std::env;
use std::ffi::{CStr, CString, c_char, c_void};

use anyhow::{Context, Result};
use libloading::Library;
use subject::Exports;

use crate::built::{Build, Built, call, timed};
use crate::results::Case;
use crate::workload::Probes;

#[derive(Clone, Copy)]
pub struct Rivals {
    rival: unsafe extern "C" fn(*const c_char) -> Option<&'static Exports>,
    compilers: extern "C" fn() -> *const c_char,
}

impl Rivals {
    pub fn load() -> Result<Self> {
        let path = env::current_exe()?.with_file_name("librivals.so");
        // SAFETY: the library is this workspace's own, and has these functions with these types. It
        // is never unloaded.
        unsafe {
            let library = Box::leak(Box::new(Library::new(path).context("run peers/compare")?));
            Ok(Self { rival: *library.get(b"rival")?, compilers: *library.get(b"compilers")? })
        }
    }

    pub fn compilers(self) -> String {
        // SAFETY: it returns a static C string.
        unsafe { CStr::from_ptr((self.compilers)()) }.to_string_lossy().into()
    }

    pub fn build(self, name: &str) -> Build {
        let name = CString::new(name).expect("a name has no NUL");
        // SAFETY: `name` is a C string.
        let exports = unsafe { (self.rival)(name.as_ptr()) }.expect("the library has this peer");
        Box::new(move |hashes, each| {
            let filters = hashes.len() / each;
            assert!(filters > 0);
            // SAFETY: `hashes` has at least `filters * each` items, and neither number is zero.
            let (set, time) = timed(|| unsafe { (exports.build)(hashes.as_ptr(), filters, each) });
            (Box::new(Set { exports, set }), time)
        })
    }
}

/// Owns a set that `exports` built.
struct Set {
    exports: &'static Exports,
    set: *mut c_void,
}

impl Built for Set {
    fn bytes(&self) -> usize {
        // SAFETY: the set is alive.
        unsafe { (self.exports.bytes)(self.set) }
    }

    fn probe(&self, case: Case, Probes { hashes, .. }: Probes, out: &mut [bool]) {
        assert_eq!(hashes.len(), out.len());
        let probe = self.exports.probe;
        // SAFETY: the set is alive, and both slices have this length.
        unsafe { probe(self.set, call(case), hashes.as_ptr(), out.len(), out.as_mut_ptr()) }
    }
}

impl Drop for Set {
    fn drop(&mut self) {
        // SAFETY: the set is not used again.
        unsafe { (self.exports.destroy)(self.set) }
    }
}

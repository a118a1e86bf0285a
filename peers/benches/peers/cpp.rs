//! The C++ peers, behind the interface of cpp/exports.h.

use std::ffi::c_void;
use std::marker::PhantomData;

use cribble::KeyHash;

use crate::subject::Subject;

#[repr(C)]
pub struct Exports {
    build: unsafe extern "C" fn(*const KeyHash, usize, u32) -> *mut c_void,
    destroy: unsafe extern "C" fn(*mut c_void),
    bytes: unsafe extern "C" fn(*const c_void) -> usize,
    singles: unsafe extern "C" fn(*const c_void, *const KeyHash, usize, *mut bool),
    batches: unsafe extern "C" fn(*const c_void, usize, *const KeyHash, usize, *mut bool),
    in_turn: unsafe extern "C" fn(*const *const c_void, usize, *const KeyHash, usize, *mut bool),
}

// The package's library carries the C++ code, so these link through it.
unsafe extern "C" {
    safe static PEER_BOOST_BLOOM: Exports;
    safe static PEER_ROCKSDB_BLOOM: Exports;
    safe static PEER_ROCKSDB_RIBBON: Exports;
}

/// Names a C++ class.
pub trait Class: 'static {
    fn exports() -> &'static Exports;
}

macro_rules! class {
    ($name:ident, $exports:ident) => {
        pub enum $name {}

        impl Class for $name {
            fn exports() -> &'static Exports {
                &$exports
            }
        }
    };
}

class!(BoostBloom, PEER_BOOST_BLOOM);
class!(RocksBloom, PEER_ROCKSDB_BLOOM);
class!(RocksRibbon, PEER_ROCKSDB_RIBBON);

/// Owns an object of the class `C`.
#[repr(transparent)]
pub struct Cpp<C: Class>(*mut c_void, PhantomData<C>);

impl<C: Class> Cpp<C> {
    /// `setting` is bits a key for a Bloom filter, and one over the rate for a ribbon.
    pub fn build(hashes: &[KeyHash], setting: usize) -> Self {
        assert!(!hashes.is_empty() && setting > 1);
        // SAFETY: the pointer and length are a slice's, and it has the first hash that C++ reads.
        let object = unsafe { (C::exports().build)(hashes.as_ptr(), hashes.len(), setting as u32) };
        Self(object, PhantomData)
    }
}

impl<C: Class> Drop for Cpp<C> {
    fn drop(&mut self) {
        // SAFETY: the object came from this class's `build`, and is not used again.
        unsafe { (C::exports().destroy)(self.0) }
    }
}

impl<C: Class> Subject for Cpp<C> {
    fn bytes(&self) -> usize {
        // SAFETY: the object is alive and of this class.
        unsafe { (C::exports().bytes)(self.0) }
    }

    fn contains(&self, hash: KeyHash) -> bool {
        let mut out = [false];
        self.singles(&[hash], &mut out);
        out[0]
    }

    fn batch(&self, hashes: &[KeyHash], out: &mut [bool]) {
        self.batches(hashes.len(), hashes, out);
    }

    fn singles(&self, hashes: &[KeyHash], out: &mut [bool]) {
        assert_eq!(hashes.len(), out.len());
        // SAFETY: the object is alive and of this class, and both slices have this length.
        unsafe { (C::exports().singles)(self.0, hashes.as_ptr(), out.len(), out.as_mut_ptr()) }
    }

    fn batches(&self, size: usize, hashes: &[KeyHash], out: &mut [bool]) {
        assert_eq!(hashes.len(), out.len());
        let batches = C::exports().batches;
        // SAFETY: the object is alive and of this class, and both slices have this length.
        unsafe { batches(self.0, size, hashes.as_ptr(), out.len(), out.as_mut_ptr()) }
    }

    fn in_turn(filters: &[Self], hashes: &[KeyHash], out: &mut [bool]) {
        assert_eq!(hashes.len(), out.len());
        let (in_turn, objects) = (C::exports().in_turn, filters.as_ptr().cast());
        // SAFETY: `Self` is a transparent pointer to a live object of this class, and `hashes` and
        // `out` have this length.
        unsafe { in_turn(objects, filters.len(), hashes.as_ptr(), out.len(), out.as_mut_ptr()) }
    }
}

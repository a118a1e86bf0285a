//! `key in filter`, with nothing between the interpreter and the probe.
//!
//! PyO3 wraps each method in a count of attachments and a guard against panics, which cost more than
//! hashing a short key does. The stable ABI cannot change a slot of a class that exists, so `Filter`
//! gets this one from a base class, and its own `__contains__` serves the rarer keys.

#![expect(unsafe_code, reason = "a slot is a C function")]

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

use pyo3::prelude::*;
use pyo3::types::PyType;
use pyo3::{Borrowed, ffi};

use crate::filter::Filter;

/// `Filter`, and the slot that PyO3 gave it.
static WRAPPED: OnceLock<(Py<PyType>, ffi::objobjproc)> = OnceLock::new();

pub fn init(py: Python) -> PyResult<()> {
    if WRAPPED.get().is_some() {
        return Ok(());
    }
    let class = py.get_type::<Filter>();
    // SAFETY: the class has `__contains__`, and this is the type of that slot.
    let wrapped = unsafe {
        let slot = ffi::PyType_GetSlot(class.as_type_ptr(), ffi::Py_sq_contains);
        std::mem::transmute::<*mut c_void, ffi::objobjproc>(slot)
    };
    WRAPPED.get_or_init(|| (class.clone().unbind(), wrapped));

    let ours = ffi::PyType_Slot { slot: ffi::Py_sq_contains, pfunc: contains as *mut c_void };
    let mut slots = [ours, ffi::PyType_Slot::default()];
    let mut spec = ffi::PyType_Spec {
        name: c"cribble._native._Contains".as_ptr(),
        basicsize: 0,
        itemsize: 0,
        flags: (ffi::Py_TPFLAGS_DEFAULT | ffi::Py_TPFLAGS_BASETYPE) as _,
        slots: slots.as_mut_ptr(),
    };
    // SAFETY: the slots end in an empty one, the name is static, and the result is a new reference.
    let base = unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyType_FromSpec(&raw mut spec)) }?;
    class.setattr("__bases__", class.getattr("__bases__")?.add((base,))?)?;
    class.delattr("__contains__")
}

unsafe extern "C" fn contains(this: *mut ffi::PyObject, key: *mut ffi::PyObject) -> c_int {
    // SAFETY: the interpreter calls a slot while it is attached, with two live objects.
    let (object, lent) = unsafe {
        let py = Python::assume_attached();
        (Borrowed::from_ptr(py, this), Borrowed::from_ptr(py, key))
    };
    match WRAPPED.get() {
        Some((class, wrapped)) if object.get_type_ptr().cast() == class.as_ptr() => {
            // SAFETY: its class is `Filter`.
            match unsafe { object.cast_unchecked::<Filter>() }.get().contains_simple(&lent) {
                Some(maybe) => maybe.into(),
                // SAFETY: these are the arguments of the same slot, for that class.
                None => unsafe { wrapped(this, key) },
            }
        }
        _ => {
            // SAFETY: the interpreter is attached, and the text is a C string.
            unsafe { ffi::PyErr_SetString(ffi::PyExc_TypeError, c"not a cribble.Filter".as_ptr()) };
            -1
        }
    }
}

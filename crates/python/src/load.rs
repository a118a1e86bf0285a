//! Stored bytes in, a filter of whichever kind they hold out.

use std::path::PathBuf;

use bytes::Bytes;
use cribble::{AnyFilter, Buffer};
use pyo3::prelude::*;

use crate::filter::Filter;
use crate::scan::ScanFilter;
use crate::{error, stored};

fn verify(py: Python, bytes: Bytes) -> PyResult<Bound<PyAny>> {
    if cribble::ScanFilter::open_unverified(&bytes).is_ok() {
        let filter = py.detach(|| cribble::ScanFilter::open(bytes)).map_err(error::of_library)?;
        ScanFilter::new(py, filter).map(Bound::into_any)
    } else {
        let filter = py.detach(|| AnyFilter::open(bytes)).map_err(error::of_library)?;
        Filter::new(py, filter).map(Bound::into_any)
    }
}

/// Copies what bytes(filter) gave. Raises ValueError if it is damaged.
#[pyfunction]
pub fn load<'py>(data: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let bytes = stored::immutable(data)?;
    let bytes = bytes.as_bytes();
    let copy = data.py().detach(|| Buffer::copy_of(bytes)).map_err(error::of_library)?;
    verify(data.py(), Bytes::from_owner(copy))
}

/// Reads a file that holds a filter. Raises ValueError if it is damaged.
///
/// With mmap=True it is mapped, so that processes share one copy. Nothing may then write into the
/// file while the filter is in use. To replace it, use save.
#[pyfunction]
#[pyo3(signature = (path, *, mmap = false))]
pub fn open(py: Python, path: PathBuf, mmap: bool) -> PyResult<Bound<PyAny>> {
    verify(py, py.detach(|| if mmap { stored::map(&path) } else { stored::read(&path) })?)
}

//! What all filters that never change have in common.

use std::path::PathBuf;

use bytes::Bytes;
use cribble::Family;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::known::Known;
use crate::stored;

/// The stored bytes of a filter, and what they say of it.
#[derive(Debug)]
#[pyclass(frozen, subclass, name = "_Finished", module = "cribble._native")]
pub struct Finished {
    pub bytes: Bytes,
    pub family: Family,
    pub key_count: u64,
    pub known: Known,
}

#[pymethods]
impl Finished {
    fn __bytes__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        stored::bytes(py, &self.bytes)
    }

    /// Writes the filter to a new file, and renames that to path.
    ///
    /// Raises FileExistsError if something other than a filter is there, unless force is set.
    #[pyo3(signature = (path, *, force = false))]
    fn save(&self, py: Python, path: PathBuf, force: bool) -> PyResult<()> {
        stored::save(py, &self.bytes, &path, force)
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyAny>, (Bound<'py, PyBytes>,))> {
        Ok((py.import("cribble")?.getattr("load")?, (self.__bytes__(py)?,)))
    }

    /// The kind of filter.
    #[getter]
    fn family(&self) -> &'static str {
        self.family.name()
    }

    /// How many keys the filter was sized for. Some repeats may count.
    #[getter]
    fn key_count(&self) -> u64 {
        self.key_count
    }

    /// The name and the kinds of each column of the keys, such as [("", "number, null")].
    #[getter]
    fn key_columns(&self) -> Vec<(String, String)> {
        self.known.shown()
    }

    /// The size as stored.
    #[getter]
    fn nbytes(&self) -> usize {
        self.bytes.len()
    }

    fn __repr__(this: &Bound<Self>) -> PyResult<String> {
        let (class, Self { bytes, family, key_count, known }) =
            (this.get_type().name()?, this.get());
        let (kinds, len) = (known.in_brackets(), bytes.len());
        Ok(format!("<cribble.{class}: {family}, {key_count} keys{kinds} in {len} bytes>"))
    }
}

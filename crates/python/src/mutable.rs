//! The filter that takes more keys, up to a capacity.

use std::path::PathBuf;

use cribble::{Buffer, Family, Filter as _, MutableBloom};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyType};

use crate::changing::Changing;
use crate::filter::Filter;
use crate::limited::{Limited, Promise};
use crate::settings::Size;
use crate::{error, stored};

/// A blocked Bloom filter that takes keys while it answers. Threads may share it.
///
/// The rate (by default fpr=0.01) holds up to `capacity` distinct keys. A key that could take it
/// past twice that raises OverflowError, unless fixed=True lets the rate rise.
#[derive(Debug)]
#[pyclass(frozen, module = "cribble")]
pub struct MutableFilter(Changing<Limited>);

impl MutableFilter {
    fn copy(&self, py: Python) -> PyResult<(MutableBloom, Promise)> {
        let copy = self.0.read(py, |it| it.bloom.try_clone().map(|bloom| (bloom, it.promise)));
        copy.map_err(error::of_library)
    }

    fn frozen(&self, py: Python) -> PyResult<(Buffer, Promise)> {
        let (bloom, promise) = self.copy(py)?;
        Ok((py.detach(|| bloom.freeze().into_bytes()), promise))
    }
}

/// What `__reduce__` returns: a function, the bytes to call it with, and the state.
type Reduced<'py> = (Bound<'py, PyAny>, (Bound<'py, PyBytes>,), Promise);

#[pymethods]
impl MutableFilter {
    #[new]
    #[pyo3(signature = (capacity, *, fpr = None, bits = None, fixed = false))]
    fn new(capacity: i64, fpr: Option<f64>, bits: Option<f64>, fixed: bool) -> PyResult<Self> {
        let negative = |_| PyValueError::new_err("the capacity cannot be negative");
        let capacity = capacity.try_into().map_err(negative)?;
        let filter =
            Limited::new(Size::of(fpr, bits)?.spec(Some(Family::Blocked))?, capacity, fixed);
        Ok(Self(Changing::new(filter.map_err(error::of_library)?)))
    }

    /// Copies the bytes of a filter of the blocked family, to add more keys.
    ///
    /// They do not hold the rate that it was made for. With no fpr, it takes keys until about 58% of
    /// its bits are set, which in a filter made for 0.1% to 1% is a rate of 1.6%.
    #[classmethod]
    #[pyo3(signature = (data, *, fpr = None, fixed = false))]
    fn load(
        _class: &Bound<PyType>,
        data: &Bound<PyAny>,
        fpr: Option<f64>,
        fixed: bool,
    ) -> PyResult<Self> {
        let bytes = stored::immutable(data)?;
        let bytes = bytes.as_bytes();
        let filter = data.py().detach(|| Limited::open(bytes, fpr, fixed));
        Ok(Self(Changing::new(filter.map_err(error::of_library)?)))
    }

    /// Adds one key.
    fn add(&self, key: &Bound<PyAny>) -> PyResult<()> {
        self.0.add(key)
    }

    /// Adds a collection of keys. After an error, some of them may have gone in.
    fn update(&self, keys: &Bound<PyAny>) -> PyResult<()> {
        self.0.update(keys)
    }

    fn __or__(&self, py: Python, other: &Self) -> PyResult<Self> {
        let (other, promise) = other.copy(py)?;
        self.0.read(py, |it| it.union(other, promise)).map(Changing::new).map(Self)
    }

    fn __ior__(&self, py: Python, other: &Self) -> PyResult<()> {
        let (other, promise) = other.copy(py)?;
        self.0.write(py, |it| it.union(other, promise).map(|union| *it = union))
    }

    fn __contains__(&self, key: &Bound<PyAny>) -> PyResult<bool> {
        self.0.contains(key)
    }

    /// Whether each key may be in the set, as a numpy array of bools.
    fn contains<'py>(&self, keys: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        self.0.mask(keys)
    }

    /// Halves the filter as often as its rate stays at most fpr, and returns how often.
    fn fold_within(&self, py: Python, fpr: f64) -> PyResult<u32> {
        self.0.write(py, |it| it.fold_within(fpr)).map_err(error::of_library)
    }

    /// A Filter of the keys so far. This one can go on changing.
    fn freeze<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, Filter>> {
        Filter::just_made(py, self.frozen(py)?.0)
    }

    fn __bytes__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        stored::bytes(py, &self.frozen(py)?.0)
    }

    /// As Filter.save.
    #[pyo3(signature = (path, *, force = false))]
    fn save(&self, py: Python, path: PathBuf, force: bool) -> PyResult<()> {
        stored::save(py, &self.frozen(py)?.0, &path, force)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Reduced<'py>> {
        let (bytes, promise) = self.frozen(py)?;
        Ok((py.get_type::<Self>().getattr("load")?, (stored::bytes(py, &bytes)?,), promise))
    }

    fn __setstate__(&self, py: Python, state: Promise) {
        self.0.write(py, |it| it.set_promise(state));
    }

    /// An estimate of how many different keys went in, from the bits that are set.
    #[getter]
    fn distinct_keys(&self, py: Python) -> u64 {
        self.0.read(py, |it| it.bloom.distinct_keys())
    }

    /// The chance that a key outside the set is answered True, from the bits that are set.
    #[getter]
    fn expected_fpr(&self, py: Python) -> f64 {
        self.0.read(py, |it| it.bloom.expected_fpr())
    }

    /// As Filter.key_columns.
    #[getter]
    fn key_columns(&self, py: Python) -> Vec<(String, String)> {
        self.0.known(py).shown()
    }

    /// The size as stored.
    #[getter]
    fn nbytes(&self, py: Python) -> usize {
        self.0.read(py, |it| it.bloom.size_in_bytes())
    }

    fn __repr__(&self, py: Python) -> String {
        let kinds = self.0.known(py).in_brackets();
        format!("<cribble.MutableFilter{kinds}: {} bytes>", self.nbytes(py))
    }
}

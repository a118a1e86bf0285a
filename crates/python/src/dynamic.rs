//! The filter that grows and takes removals.

use std::path::PathBuf;

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use cribble::{Buffer, DynamicFilter as Inner, Filter as _, HashFilter, KeyColumn, KeyHash, Kinds};
use cribble_keys::Described;
use pyo3::exceptions::{PyKeyError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyType};

use crate::changing::{Changes, Changing};
use crate::filter::Filter;
use crate::hashed::{Batch, Incoming};
use crate::known::Known;
use crate::objects::Hashed;
use crate::{error, pieces, stored};

/// A filter that grows as keys come, keeps its rate, and takes removals. Threads may share it.
///
/// It reads like a set, but counts repeats: a key stays until it is removed as often as it was added.
/// With a capacity it is smallest for so many keys at a time. It grows past that too, and then stays
/// under twice the rate.
#[derive(Debug)]
#[pyclass(frozen, module = "cribble")]
pub struct DynamicFilter(Changing<Inner>);

impl Changes for Inner {
    fn filter(&self) -> &impl HashFilter {
        self
    }

    fn has_keys(&self) -> bool {
        !self.is_empty()
    }

    fn describe(&mut self, columns: &[KeyColumn]) -> Result<(), cribble::Error> {
        Inner::describe(self, columns)
    }

    #[inline]
    fn insert(&mut self, hashes: &[KeyHash]) -> PyResult<()> {
        self.insert_hashes(hashes).map_err(error::of_library)
    }
}

/// Adds the keys that are new, and says which rows they are. A row that is no key repeats nothing.
fn insert_new(filter: &mut Inner, batch: Batch) -> PyResult<BooleanBuffer> {
    let (mut keys, mut new) = (BooleanBufferBuilder::new(0), Vec::new());
    batch.for_each(|hashes| {
        new.resize(hashes.len(), false);
        filter.insert_new_hashes(hashes, &mut new).map_err(error::of_library)?;
        keys.append_slice(&new);
        Ok(())
    })?;
    let keys = keys.finish();
    let spread = |rows, is_key: &dyn Fn(usize) -> bool| {
        let mut keys = keys.iter();
        BooleanBuffer::collect_bool(rows, |row| !is_key(row) || keys.next() == Some(true))
    };
    Ok(match &batch {
        Batch::Objects(rows) => spread(rows.len(), &|row| rows[row].is_some()),
        Batch::Array(array) => match array.nulls() {
            Some(nulls) => spread(nulls.len(), &|row| nulls.is_valid(row)),
            None => keys,
        },
    })
}

/// Whether a filter of one column has never taken any kind of these keys. Removing them could only
/// hit false positives, as when numbers went in and are read back as text.
fn is_foreign(incoming: &Incoming, known: &Known) -> PyResult<bool> {
    let mut theirs = Described::default();
    incoming.describe(&mut theirs)?;
    let ([ours], [theirs]) = (&known.described.columns()[..], &theirs.columns()[..]) else {
        return Ok(false);
    };
    let both_have = |kinds| ours.kinds.intersects(kinds) && theirs.kinds.intersects(kinds);
    // A text and its bytes are one key, as are a UUID and its bytes.
    let strings = [Kinds::TEXT | Kinds::DATE_TEXT | Kinds::BYTES, Kinds::UUID | Kinds::BYTES];
    let others = [Kinds::NUMBER, Kinds::INSTANT, Kinds::DURATION];
    Ok(!strings.into_iter().chain(others).any(both_have))
}

fn one(key: &Bound<PyAny>) -> PyResult<Hashed> {
    Hashed::of([key.clone()].into_iter())
}

impl DynamicFilter {
    fn of(filter: Result<Inner, cribble::Error>) -> PyResult<Self> {
        filter.map(|filter| Self(Changing::new(filter))).map_err(error::of_library)
    }

    fn stored(&self, py: Python) -> PyResult<Buffer> {
        self.0.read(py, Inner::to_bytes).map_err(error::of_library)
    }

    /// Returns how many were found.
    fn remove_all(&self, py: Python, incoming: &Incoming) -> PyResult<usize> {
        let (mut known, mut found) = (self.0.known(py), 0);
        self.0.write(py, |filter| {
            if is_foreign(incoming, &known)? {
                return Ok(0);
            }
            incoming.describe(&mut known.described)?.for_each(|hashes| {
                found += filter.remove_hashes(hashes);
                Ok(())
            })?;
            Ok(found)
        })
    }
}

#[pymethods]
impl DynamicFilter {
    #[new]
    #[pyo3(signature = (capacity = None, *, fpr = 0.01))]
    fn new(capacity: Option<i64>, fpr: f64) -> PyResult<Self> {
        let negative = |_| PyValueError::new_err("the capacity cannot be negative");
        Self::of(Inner::with_capacity(fpr, capacity.unwrap_or(0).try_into().map_err(negative)?))
    }

    /// Copies what bytes(filter) gave, to change it further.
    #[classmethod]
    fn load(_class: &Bound<PyType>, data: &Bound<PyAny>) -> PyResult<Self> {
        let bytes = stored::immutable(data)?;
        let bytes = bytes.as_bytes();
        Self::of(data.py().detach(|| Inner::open(bytes, 0)))
    }

    /// Adds one key, or one more copy of it.
    fn add(&self, key: &Bound<PyAny>) -> PyResult<()> {
        self.0.add(key)
    }

    /// Adds a collection of keys. After an error, some of them may have gone in.
    fn update(&self, keys: &Bound<PyAny>) -> PyResult<()> {
        self.0.update(keys)
    }

    /// Adds a key unless it may be there already, and returns whether it did.
    ///
    /// A false positive is not added, so remove only keys that gave True. A null is no key, and is
    /// never taken for a repeat.
    fn add_new(&self, key: &Bound<PyAny>) -> PyResult<bool> {
        match self.0.change_one(key, Inner::insert_new_hash)? {
            Some(new) => new.map_err(error::of_library),
            None => {
                Ok(self.0.change(key.py(), &Incoming::Objects(one(key)?), insert_new)?.value(0))
            }
        }
    }

    /// As add_new for each key in order, with the answers as a numpy array of bools. After an error,
    /// some of them may have gone in.
    fn update_new<'py>(&self, keys: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        pieces::mask(keys, self.0.known(keys.py()).undescribed, |piece| {
            self.0.change(keys.py(), &Incoming::of(piece)?, insert_new)
        })
    }

    /// Removes one copy of a key. Raises KeyError if the filter can tell that it has none.
    ///
    /// Remove only keys that were added. As in any filter, a false positive looks like a member, and
    /// removing it removes that member. A null that went in stays.
    fn remove(&self, key: &Bound<PyAny>) -> PyResult<()> {
        if self.discard(key)? || one(key)?.hashes[0].is_none() && self.0.contains(key)? {
            return Ok(());
        }
        // In a tuple of its own, lest a key that is one be taken for the arguments.
        Err(PyKeyError::new_err((key.clone().unbind(),)))
    }

    /// As remove, but returns whether the key was found.
    fn discard(&self, key: &Bound<PyAny>) -> PyResult<bool> {
        match self.0.change_one(key, Inner::remove_hash)? {
            Some(found) => Ok(found),
            None => Ok(self.remove_all(key.py(), &Incoming::Objects(one(key)?))? > 0),
        }
    }

    /// Discards each of a collection of keys, and returns how many were found.
    fn difference_update(&self, keys: &Bound<PyAny>) -> PyResult<usize> {
        let mut found = 0;
        pieces::for_each(keys, self.0.known(keys.py()).undescribed, |piece| {
            self.remove_all(keys.py(), &Incoming::of(piece)?).map(|here| found += here)
        })?;
        Ok(found)
    }

    fn __contains__(&self, key: &Bound<PyAny>) -> PyResult<bool> {
        self.0.contains(key)
    }

    /// Whether each key may be in the set, as a numpy array of bools.
    fn contains<'py>(&self, keys: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        self.0.mask(keys)
    }

    fn __len__(&self, py: Python) -> PyResult<usize> {
        Ok(self.0.read(py, Inner::len).try_into()?)
    }

    /// Removes every key, and keeps the memory.
    fn clear(&self, py: Python) {
        self.0.write(py, Inner::clear);
    }

    /// Gives back the memory that removals have left unused. No answer changes.
    fn shrink_to_fit(&self, py: Python) -> PyResult<()> {
        self.0.write(py, Inner::shrink_to_fit).map_err(error::of_library)
    }

    /// A filter of the same keys, which changes apart from this one.
    fn copy(&self, py: Python) -> PyResult<Self> {
        Self::of(self.0.read(py, Inner::try_clone))
    }

    /// A Filter of the keys so far. This one can go on changing.
    fn freeze<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, Filter>> {
        Filter::just_made(py, self.stored(py)?)
    }

    fn __bytes__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        stored::bytes(py, &self.stored(py)?)
    }

    /// As Filter.save.
    #[pyo3(signature = (path, *, force = false))]
    fn save(&self, py: Python, path: PathBuf, force: bool) -> PyResult<()> {
        stored::save(py, &self.stored(py)?, &path, force)
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyAny>, (Bound<'py, PyBytes>,))> {
        Ok((py.get_type::<Self>().getattr("load")?, (self.__bytes__(py)?,)))
    }

    /// About how many distinct keys it can hold before it grows.
    #[getter]
    fn capacity(&self, py: Python) -> u64 {
        self.0.read(py, Inner::capacity)
    }

    /// The chance that a key outside the set is answered True now.
    #[getter]
    fn expected_fpr(&self, py: Python) -> f64 {
        self.0.read(py, Inner::expected_fpr)
    }

    /// As Filter.key_columns.
    #[getter]
    fn key_columns(&self, py: Python) -> Vec<(String, String)> {
        self.0.known(py).shown()
    }

    /// The size as stored.
    #[getter]
    fn nbytes(&self, py: Python) -> usize {
        self.0.read(py, Inner::size_in_bytes)
    }

    fn __repr__(&self, py: Python) -> String {
        let (kinds, keys) = (self.0.known(py).in_brackets(), self.0.read(py, Inner::len));
        format!("<cribble.DynamicFilter{kinds}: {keys} keys, {} bytes>", self.nbytes(py))
    }
}

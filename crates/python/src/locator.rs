//! What `cribble.lake` needs of locators. It does all the reading and writing itself.
//!
//! Hashes cross as `bytes`, eight each, in this machine's byte order.

use std::ops::Range;

use cribble::{KeyColumn, KeyHash, Kinds, LocatorMerger, ReadLimits};
use cribble_keys::Described;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;

use crate::error::of_library;
use crate::{hashed, stored};

/// A place with a null or a NaN is filed under this hash too.
const NULL: KeyHash = KeyHash::from_raw(0);

/// The hashes of the keys that are not null, in order, and the bits of their kinds.
#[pyfunction(name = "_hashes")]
pub fn hashes<'py>(keys: &Bound<'py, PyAny>) -> PyResult<(Bound<'py, PyBytes>, u16)> {
    let mut bytes = Vec::new();
    let kinds = for_each(keys, |hashes| bytes.extend(hashes.iter().flat_map(to_bytes)))?;
    Ok((stored::bytes(keys.py(), &bytes)?, kinds.to_bits()))
}

/// The hashes under which a column of these kinds has the keys, and whether one is null.
#[pyfunction(name = "_hashes_to_ask")]
pub fn hashes_to_ask<'py>(
    keys: &Bound<'py, PyAny>,
    held: u16,
) -> PyResult<(Bound<'py, PyBytes>, bool)> {
    let held = Kinds::from_bits(held)
        .ok_or_else(|| PyValueError::new_err("the index has a new kind of key: upgrade cribble"))?;
    let each = hashed::ask(keys, &[KeyColumn::new("", held)])?;
    let bytes: Vec<u8> = each.iter().flatten().flat_map(to_bytes).collect();
    Ok((stored::bytes(keys.py(), &bytes)?, each.iter().any(Vec::is_empty)))
}

#[derive(Debug)]
#[pyclass(name = "_LocatorBuilder", module = "cribble._native")]
pub struct LocatorBuilder(cribble::LocatorBuilder);

#[pymethods]
impl LocatorBuilder {
    #[new]
    fn new(fpr: f64, capacity: u64) -> PyResult<Self> {
        cribble::LocatorBuilder::with_capacity(fpr, capacity).map(Self).map_err(of_library)
    }

    /// Gives the bits of the keys' kinds.
    fn add(&mut self, place: u32, keys: &Bound<PyAny>) -> PyResult<u16> {
        let kinds = for_each(keys, |hashes| self.0.add_hashes(place, hashes))?;
        if kinds.contains(Kinds::NULL) {
            self.0.add_hashes(place, &[NULL]);
        }
        Ok(kinds.to_bits())
    }

    /// Gives the locator, and where its index starts. The builder is then empty.
    fn finish<'py>(&mut self, py: Python<'py>) -> PyResult<(Bound<'py, PyBytes>, u64)> {
        let locator = py.detach(|| self.0.finish()).map_err(of_library)?;
        Ok((stored::bytes(py, locator.as_bytes())?, locator.index().range().start))
    }
}

#[derive(Debug)]
#[pyclass(frozen, name = "_LocatorIndex", module = "cribble._native")]
pub struct LocatorIndex {
    bytes: PyBackedBytes,
}

impl LocatorIndex {
    fn view(&self) -> cribble::LocatorIndex<&[u8]> {
        cribble::LocatorIndex::open_unverified(&*self.bytes).expect("`new` checked them")
    }
}

#[pymethods]
impl LocatorIndex {
    #[new]
    fn new(data: PyBackedBytes) -> PyResult<Self> {
        cribble::LocatorIndex::open(&*data).map_err(of_library)?;
        Ok(Self { bytes: data })
    }

    /// Where the pages end.
    #[getter]
    fn start(&self) -> u64 {
        self.view().range().start
    }

    /// What `places` needs fetched.
    fn ranges(&self, hashes: &[u8]) -> PyResult<Vec<(u64, u64)>> {
        let ranges = self.view().plan_reads(&from_bytes(hashes), ReadLimits::default(), |_| false);
        Ok(ranges.map_err(of_library)?.iter().map(|range| (range.start, range.end)).collect())
    }

    /// The places that may hold any of the hashes. `pages` has each range's start and bytes.
    fn places(&self, hashes: &[u8], pages: Vec<(u64, PyBackedBytes)>) -> PyResult<Vec<u32>> {
        let index = self.view();
        let fetched = pages.iter().map(|(start, bytes)| index.verify(*start, &**bytes));
        let fetched = fetched.collect::<Result<Vec<_>, _>>().map_err(of_library)?;
        let mut places = Vec::new();
        for hash in from_bytes(hashes) {
            places.extend(index.places(&fetched, hash).map_err(of_library)?);
        }
        places.sort_unstable();
        places.dedup();
        Ok(places)
    }
}

/// The first of some places, how many they are, and the number that the first is to have.
type Move = (u32, u32, u32);

/// Streams locators into one, without the places that no move names. Gives where its index starts.
///
/// It calls `read(input, start, end)` for their bytes, and `write(bytes)` with its own.
#[pyfunction(name = "_merge_locators")]
pub fn merge(
    py: Python,
    inputs: Vec<(Py<LocatorIndex>, Vec<Move>)>,
    fpr: f64,
    capacity: u64,
    read_size: u64,
    read: Py<PyAny>,
    write: Py<PyAny>,
) -> PyResult<u64> {
    let indexes: Vec<_> = inputs.iter().map(|(index, _)| index.get().view()).collect();
    let numbers: Vec<_> = inputs.iter().map(|(_, moves)| renumbering(moves)).collect();
    let mut merger = LocatorMerger::with_capacity(fpr, capacity).map_err(of_library)?;
    merger.set_read_size(read_size);
    let merged = py.detach(|| {
        merger.merge(
            &indexes,
            |input, place| *numbers[input].get(place as usize)?,
            |input, Range { start, end }| {
                call(|py| Ok(read.call1(py, (input, start, end))?.extract::<PyBackedBytes>(py)?))
            },
            |bytes| call(|py| write.call1(py, (stored::bytes(py, bytes)?,)).map(drop)),
        )
    });
    merged.map(|index| index.range().start).map_err(|Failure(error)| error)
}

fn renumbering(moves: &[Move]) -> Vec<Option<u32>> {
    let end = moves.iter().map(|&(first, count, _)| first as usize + count as usize).max();
    let mut numbers = vec![None; end.unwrap_or(0)];
    for &(first, count, to) in moves {
        for (number, step) in numbers[first as usize..].iter_mut().zip(0..count) {
            *number = Some(to + step);
        }
    }
    numbers
}

/// A merge's error, which is the library's or a callback's.
struct Failure(PyErr);

impl From<cribble::Error> for Failure {
    fn from(error: cribble::Error) -> Self {
        Self(of_library(error))
    }
}

fn call<T>(callback: impl FnOnce(Python) -> PyResult<T>) -> Result<T, Failure> {
    Python::attach(callback).map_err(Failure)
}

/// Hands over the hashes of a lone column, and gives its kinds.
fn for_each(keys: &Bound<PyAny>, mut take: impl FnMut(&[KeyHash]) + Send) -> PyResult<Kinds> {
    let mut described = Described::default();
    hashed::for_each(keys, &mut described, |hashes| {
        take(hashes);
        Ok(())
    })?;
    match described.columns()[..] {
        [] => Ok(Kinds::NONE),
        [only] => Ok(only.kinds),
        _ => {
            Err(PyTypeError::new_err("a lake is asked about one column, and the keys have several"))
        }
    }
}

fn to_bytes(hash: &KeyHash) -> [u8; 8] {
    hash.to_raw().to_ne_bytes()
}

fn from_bytes(hashes: &[u8]) -> Vec<KeyHash> {
    hashes.as_chunks().0.iter().map(|&bytes| KeyHash::from_raw(u64::from_ne_bytes(bytes))).collect()
}

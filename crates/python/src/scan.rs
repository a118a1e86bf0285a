//! The filter for ranges of keys.

use arrow_buffer::BooleanBuffer;
use bytes::Bytes;
use cribble::{Filter as _, Stem};
use cribble_keys::{Held, Ordered};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::finished::Finished;
use crate::known::Known;
use crate::ordered::{self, Column, Place};
use crate::settings::{self, Size};
use crate::{error, pieces};

/// Builds a ScanFilter from strings, bytes, integers or times.
///
/// A key is a stem (none, its first `stem` bytes, or all through the `nth` or "every" delimiter
/// `until`) and then a number of eight bytes, counted in units of `step`. The rate (by default
/// fpr=0.01) is that of an empty range of `span` steps.
#[pyfunction]
#[pyo3(signature = (
    keys, *, fpr = None, bits = None, span = None, step = None, stem = None, until = None, nth = None
))]
#[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
pub fn build_scan<'py>(
    keys: &Bound<'py, PyAny>,
    fpr: Option<f64>,
    bits: Option<f64>,
    span: Option<u64>,
    step: Option<u64>,
    stem: Option<u32>,
    until: Option<&Bound<PyAny>>,
    nth: Option<&Bound<PyAny>>,
) -> PyResult<Bound<'py, ScanFilter>> {
    let stem = settings::prefix_rule(("stem", stem), until, nth)?.map_or(Stem::None, Stem::from);
    let spec = (Size::of(fpr, bits)?.scan_spec())
        .and_then(|spec| span.map_or(Ok(spec), |span| spec.with_span(span)))
        .and_then(|spec| step.map_or(Ok(spec), |step| spec.with_step(step)))
        .map_err(error::of_library)?;

    let mut builder = spec.with_stem(stem).builder();
    let described = ordered::for_each(keys, |key| builder.add(key))?;
    let built = keys.py().detach(move || {
        builder.describe(&described.columns())?;
        cribble::ScanFilter::open_unverified(Bytes::from_owner(builder.finish()?.into_bytes()))
    });
    ScanFilter::new(keys.py(), built.map_err(error::of_library)?)
}

/// A set of ordered keys that answers "maybe" (True) or "no" (False) for ranges too.
#[derive(Debug)]
#[pyclass(frozen, extends = Finished, module = "cribble")]
pub struct ScanFilter {
    filter: cribble::ScanFilter<Bytes>,
    held: Held,
    undescribed: bool,
}

impl ScanFilter {
    pub fn new(py: Python, filter: cribble::ScanFilter<Bytes>) -> PyResult<Bound<Self>> {
        let (bytes, family, key_count) =
            (filter.clone().into_bytes(), filter.family(), filter.key_count());
        let held = Held::lone(filter.key_columns()).map_err(error::of_kinds)?;
        let known = Known::new(filter.key_columns().into(), key_count > 0);
        let scan = Self { filter, held, undescribed: known.undescribed };
        let finished = Finished { bytes, family, key_count, known };
        Bound::new(py, PyClassInitializer::from(finished).add_subclass(scan))
    }

    fn between(&self, first: Place, last: Place) -> PyResult<bool> {
        let maybe = match (first, last) {
            (Place::At(first), Place::At(last)) => Ordered::overlaps(&self.filter, first, last),
            (Place::Null, _) | (_, Place::Null) => None,
            _ => Some(true),
        };
        maybe
            .ok_or_else(|| PyTypeError::new_err("a range has two strings, or two numbers or times"))
    }
}

#[pymethods]
impl ScanFilter {
    fn __contains__(&self, key: &Bound<PyAny>) -> PyResult<bool> {
        ordered::with(key, self.held, |place, _| match place {
            Place::At(key) => Ok(self.filter.contains(key.bytes())),
            Place::Null => Ok(self.held.has_null()),
            Place::Between => Ok(false),
        })
    }

    /// Whether each key may be in the set, as a numpy array of bools.
    fn contains<'py>(&self, keys: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        pieces::mask(keys, self.undescribed, |piece| match Column::of(piece)? {
            Column::Objects(objects) => {
                let each = objects.iter().map(|object| self.__contains__(&object));
                each.collect::<PyResult<Vec<_>>>().map(BooleanBuffer::from)
            }
            Column::Array(array) => keys.py().detach(|| {
                let maybe = array.keys()?.try_probe_scan(&self.filter).map_err(error::of_keys)?;
                Ok(maybe.into_parts().0)
            }),
        })
    }

    /// Whether any key may lie from first to last, both included.
    fn overlaps(&self, first: &Bound<PyAny>, last: &Bound<PyAny>) -> PyResult<bool> {
        ordered::with(first, self.held, |first, _| {
            ordered::with(last, self.held, |last, _| self.between(first, last))
        })
    }

    /// Whether any key may start with the prefix.
    fn overlaps_prefix(&self, prefix: &Bound<PyAny>) -> PyResult<bool> {
        ordered::with_prefix(prefix, self.held, |prefix| self.filter.overlaps_prefix(prefix))
    }

    /// The chance that an empty range of `span` steps is answered True.
    #[getter]
    fn expected_fpr(&self) -> f64 {
        self.filter.expected_range_fpr(self.filter.span())
    }
}

//! The finished filter for single keys and prefixes.

use bytes::Bytes;
use cribble::{AnyFilter, Buffer, Filter as _, HashFilter, Kinds};
use cribble_keys::{Described, Held};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::finished::Finished;
use crate::hashed::{self, Question};
use crate::known::Known;
use crate::objects::Asker;
use crate::settings::{self, Size};
use crate::{error, key, ordered, pieces};

/// Builds a Filter from a list or other iterable, a numpy array, or Arrow data.
///
/// Give the highest false-positive rate or the bits a key; the default is fpr=0.01. Keys may
/// repeat. For contains_prefix, say which prefixes to hold: the first `prefix` bytes, or all
/// through the `nth` (or "every") delimiter `until`.
#[pyfunction]
#[pyo3(signature = (
    keys, *, fpr = None, bits = None, family = None, prefix = None, until = None, nth = None
))]
pub fn build<'py>(
    keys: &Bound<'py, PyAny>,
    fpr: Option<f64>,
    bits: Option<f64>,
    family: Option<&str>,
    prefix: Option<u32>,
    until: Option<&Bound<PyAny>>,
    nth: Option<&Bound<PyAny>>,
) -> PyResult<Bound<'py, Filter>> {
    let family = family.map(str::parse).transpose().map_err(error::of_library)?;
    let spec = Size::of(fpr, bits)?.spec(family)?;
    let rule = settings::prefix_rule(("prefix", prefix), until, nth)?;
    let spec = rule.map_or(Ok(spec), |rule| spec.with_prefixes(rule)).map_err(error::of_library)?;

    let (mut builder, mut described) = (spec.builder(), Described::default());
    if rule.is_some() {
        described = ordered::for_each(keys, |key| builder.add(key))?;
        // Ordered numbers are big-endian, so the filter would deny them when asked by hash.
        let numbers = Kinds::NUMBER | Kinds::INSTANT | Kinds::DURATION;
        if described.columns().iter().any(|column| column.kinds.intersects(numbers)) {
            return Err(PyTypeError::new_err(
                "prefixes take strings and bytes, not numbers or times",
            ));
        }
    } else {
        hashed::for_each(keys, &mut described, |hashes| {
            builder.extend(hashes.iter().copied());
            Ok(())
        })?;
    }
    builder.describe(&described.columns()).map_err(error::of_library)?;
    let built = keys.py().detach(move || builder.finish()).map_err(error::of_library)?;
    Filter::just_made(keys.py(), built.into_bytes())
}

/// A set of keys that answers "maybe" (True) or "no" (False). It never changes.
#[derive(Debug)]
#[pyclass(frozen, extends = Finished, module = "cribble")]
pub struct Filter {
    filter: AnyFilter<Bytes>,
    known: Known,
}

impl Filter {
    pub fn new(py: Python, filter: AnyFilter<Bytes>) -> PyResult<Bound<Self>> {
        let (bytes, family, key_count) =
            (filter.clone().into_bytes(), filter.family(), filter.key_count());
        let known = Known::of(filter.key_columns(), key_count > 0, filter.hash_tag());
        let finished = Finished { bytes, family, key_count, known: known.clone() };
        Bound::new(py, PyClassInitializer::from(finished).add_subclass(Self { filter, known }))
    }

    pub fn just_made(py: Python, bytes: Buffer) -> PyResult<Bound<Self>> {
        let filter = AnyFilter::open_unverified(Bytes::from_owner(bytes));
        Self::new(py, filter.map_err(error::of_library)?)
    }

    /// The answer for a key of the commonest types, unless the filter holds other kinds.
    #[inline(always)]
    pub fn contains_simple(&self, key: &Bound<PyAny>) -> Option<bool> {
        Some(self.filter.contains_hash(key::simple_hash(key, self.known.as_is)?))
    }
}

#[pymethods]
impl Filter {
    // `slot.rs` comes first.
    fn __contains__(&self, key: &Bound<PyAny>) -> PyResult<bool> {
        Ok(hashed::answer(&self.filter, &Asker::new(&self.known).lookup(key)?))
    }

    /// Whether each key may be in the set, as a numpy array of bools.
    fn contains<'py>(&self, keys: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        pieces::mask(keys, self.known.undescribed, |piece| {
            let question = Question::of(piece, &self.known)?;
            keys.py().detach(|| question.answer(&self.filter))
        })
    }

    /// Whether any key may start with the prefix. True if the filter holds no prefix so short.
    fn contains_prefix(&self, prefix: &Bound<PyAny>) -> PyResult<bool> {
        let held = self.known.lone.unwrap_or(Held::UNKNOWN);
        ordered::with_prefix(prefix, held, |prefix| self.filter.contains_prefix(prefix))
    }

    /// The chance that a key outside the set is answered True.
    #[getter]
    fn expected_fpr(&self) -> f64 {
        self.filter.expected_fpr()
    }
}

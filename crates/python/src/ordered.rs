//! Keys as bytes that keep their order, for scan filters and prefixes.

use cribble::{KeyColumn, Kinds};
use cribble_arrow::Error::Unordered;
use cribble_keys::{Ask, Described, Held, Ordered};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyList;

use crate::key::{self, Key};
use crate::pieces::{self, Lent, Piece};
use crate::{error, objects};

/// What an object is to a filter of ordered keys.
pub enum Place<'a> {
    Null,
    At(Ordered<'a>),
    /// Text for a number that no key can be, such as a fraction.
    Between,
}

/// Lends the place of an object in a filter that holds `held`, and its kind.
#[inline]
pub fn with<T>(
    object: &Bound<PyAny>,
    held: Held,
    take: impl FnOnce(Place, Key) -> PyResult<T>,
) -> PyResult<T> {
    let unordered = || Err(error::of_keys(Unordered(object.get_type().name()?.to_string())));
    if objects::is_tuple(object) {
        return unordered();
    }
    key::with(object, |key| {
        let value;
        let place = match (key, held.ask(key.kind()).map_err(error::of_kinds)?) {
            (Key::Null | Key::NaN, _) => Place::Null,
            (Key::Text(text), Ask::Parse(parser)) => {
                value = parser.value(text).map_err(error::of_kinds)?;
                value.ordered().map_or(Place::Between, Place::At)
            }
            (Key::Text(text), Ask::AsIs) => Place::At(Ordered::Bytes(text.as_bytes())),
            (Key::Bytes(_, bytes), _) => Place::At(Ordered::Bytes(bytes)),
            (Key::Whole(_, number), _) => Place::At(Ordered::integer(number).ok_or_else(|| {
                PyValueError::new_err("a scan filter's times are from 1678 to 2553")
            })?),
            (Key::Number(_), _) => return unordered(),
        };
        take(place, key)
    })
}

/// Lends the bytes of a prefix.
pub fn with_prefix<T>(
    prefix: &Bound<PyAny>,
    held: Held,
    take: impl FnOnce(&[u8]) -> T,
) -> PyResult<T> {
    key::with(prefix, |prefix| match (prefix, held.ask(Kinds::TEXT)) {
        (Key::Bytes(_, prefix), _) => Ok(take(prefix)),
        (Key::Text(prefix), Ok(Ask::AsIs)) => Ok(take(prefix.as_bytes())),
        (Key::Text(prefix), Ok(Ask::Parse(parser))) if parser.has_strings() => {
            Ok(take(prefix.as_bytes()))
        }
        (Key::Text(_), _) => Err(PyTypeError::new_err(format!(
            "the filter's keys are no text but {}, so a prefix of them is bytes",
            held.kinds()
        ))),
        _ => Err(PyTypeError::new_err("a prefix is a string or bytes")),
    })
}

/// A piece of one column.
pub enum Column<'py> {
    Objects(Bound<'py, PyList>),
    Array(Lent),
}

impl<'py> Column<'py> {
    pub fn of(piece: Piece<'py>) -> PyResult<Self> {
        match piece {
            Piece::Objects(objects) => Ok(Self::Objects(objects)),
            Piece::Frame(..) => Err(error::of_keys(Unordered("several columns".into()))),
            Piece::Array(array) => Ok(Self::Array(array)),
        }
    }
}

/// Hands over the keys that are not null, and gives the kinds of all.
pub fn for_each(keys: &Bound<PyAny>, mut take: impl FnMut(&[u8]) + Send) -> PyResult<Described> {
    let mut described = Described::default();
    pieces::for_each(keys, false, |piece| match Column::of(piece)? {
        Column::Objects(objects) => {
            let mut kinds = Kinds::NONE;
            for object in &objects {
                kinds |= with(&object, Held::UNKNOWN, |place, key| {
                    if let Place::At(key) = place {
                        take(key.bytes());
                    }
                    Ok(key.recorded())
                })?;
            }
            described.add(&[KeyColumn::new("", kinds)]).map(drop).map_err(error::of_kinds)
        }
        Column::Array(array) => keys.py().detach(|| {
            let keys = array.keys()?.describe(&mut described);
            keys.and_then(|keys| keys.for_each_ordered(&mut take)).map_err(error::of_keys)
        }),
    })?;
    Ok(described)
}

//! One Python object as a value. It has the key and the kind of an equal value in an Arrow array.

use arrow_buffer::i256;
use cribble::{KeyHash, Kinds};
use cribble_keys::{hash, kind_of_text};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyFloat, PyInt, PyString};

use crate::imports;

#[derive(Clone, Copy)]
pub enum Key<'a> {
    Null,
    /// It has a key, and counts as a null too, since pandas does not tell the two apart.
    NaN,
    Text(&'a str),
    /// Bytes, or a UUID.
    Bytes(Kinds, &'a [u8]),
    /// An integer, or a time in nanoseconds.
    Whole(Kinds, i128),
    /// A float, a decimal or a wide integer.
    Number(KeyHash),
}

impl Key<'_> {
    /// The kind that it is asked for as.
    #[inline(always)]
    pub fn kind(self) -> Kinds {
        match self {
            Self::Null | Self::NaN => Kinds::NULL,
            Self::Text(_) => Kinds::TEXT,
            Self::Bytes(kind, _) | Self::Whole(kind, _) => kind,
            Self::Number(_) => Kinds::NUMBER,
        }
    }

    /// The kind that a filter records for it.
    #[inline(always)]
    pub fn recorded(self) -> Kinds {
        if let Self::Text(text) = self { kind_of_text(text.as_bytes()) } else { self.kind() }
    }

    #[inline(always)]
    pub fn hash(self) -> Option<KeyHash> {
        Some(match self {
            Self::Null => return None,
            Self::NaN => hash::float(f64::NAN),
            Self::Text(text) => KeyHash::of(text.as_bytes()),
            Self::Bytes(_, bytes) => KeyHash::of(bytes),
            Self::Whole(_, number) => hash::nanoseconds(number),
            Self::Number(hash) => hash,
        })
    }
}

/// Lends the value of any object but a tuple.
#[inline(always)]
pub fn with<T>(object: &Bound<PyAny>, take: impl FnOnce(Key) -> PyResult<T>) -> PyResult<T> {
    let mut plain = None;
    take(match simple(object, Some) {
        Some(key) => key,
        None => other(object, &mut plain)?,
    })
}

/// The hash of a value of the commonest types, if its kind is among these.
#[inline(always)]
pub fn simple_hash(object: &Bound<PyAny>, kinds: Kinds) -> Option<KeyHash> {
    simple(
        object,
        #[inline(always)]
        |key| if kinds.intersects(key.kind()) { key.hash() } else { None },
    )
}

/// The commonest types. Each calls `take` itself, so that no `Key` is ever made. An error is
/// dropped here, to be met again by [`other`].
#[inline(always)]
fn simple<'a, T>(object: &'a Bound<PyAny>, take: impl FnOnce(Key<'a>) -> Option<T>) -> Option<T> {
    // A failed cast costs more than a check.
    if object.is_exact_instance_of::<PyString>() {
        take(Key::Text(object.cast_exact::<PyString>().ok()?.to_str().ok()?))
    } else if object.is_exact_instance_of::<PyInt>() {
        match object.extract::<i64>() {
            Ok(signed) => take(Key::Whole(Kinds::NUMBER, signed.into())),
            Err(_) => take(Key::Whole(Kinds::NUMBER, object.extract::<u64>().ok()?.into())),
        }
    } else if object.is_exact_instance_of::<PyBytes>() {
        take(Key::Bytes(Kinds::BYTES, object.cast_exact::<PyBytes>().ok()?.as_bytes()))
    } else if object.is_exact_instance_of::<PyFloat>() {
        take(float(object.cast_exact::<PyFloat>().ok()?.value()))
    } else if object.get_type_ptr().cast() == imports::get().int64.as_ptr() {
        // A loop over an array gives these.
        take(Key::Whole(Kinds::NUMBER, object.extract::<i64>().ok()?.into()))
    } else {
        None
    }
}

#[inline(always)]
fn float(value: f64) -> Key<'static> {
    if value.is_nan() { Key::NaN } else { Key::Number(hash::float(value)) }
}

/// `plain` keeps what `_values.py` makes of the object.
#[inline(never)]
fn other<'a, 'py>(
    object: &Bound<'py, PyAny>,
    plain: &'a mut Option<Bound<'py, PyAny>>,
) -> PyResult<Key<'a>> {
    if object.is_none() {
        return Ok(Key::Null);
    }
    let reduced = imports::get().plain.bind(object.py()).call1((object,))?;
    let (form, value): (Bound<PyString>, Bound<PyAny>) = reduced.extract()?;
    let value = &*plain.insert(value);
    let whole = |kind| {
        let number = value.extract::<i64>().map(i128::from).or_else(|_| value.extract());
        number.map(|number| Key::Whole(kind, number))
    };
    Ok(match form.to_str()? {
        "null" => Key::Null,
        "text" => Key::Text(value.cast::<PyString>()?.to_str()?),
        "bytes" => Key::Bytes(Kinds::BYTES, value.cast::<PyBytes>()?.as_bytes()),
        "uuid" => Key::Bytes(Kinds::UUID, value.cast::<PyBytes>()?.as_bytes()),
        "integer" => whole(Kinds::NUMBER)?,
        "instant" => whole(Kinds::INSTANT)?,
        "duration" => whole(Kinds::DURATION)?,
        "float" => float(value.extract()?),
        _ => {
            let (coefficient, scale): (String, i32) = value.extract()?;
            let coefficient = i256::from_string(&coefficient).expect("76 digits fit in 256 bits");
            Key::Number(cribble_arrow::key::decimal(coefficient, scale))
        }
    })
}

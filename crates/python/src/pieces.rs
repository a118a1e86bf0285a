//! Reads a collection of keys a piece at a time. Arrays are borrowed, not copied.

#![expect(unsafe_code, reason = "memory that numpy or Arrow's C interface lends comes as pointers")]

use std::hint::black_box;
use std::panic::AssertUnwindSafe;
use std::ptr::NonNull;
use std::sync::Arc;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi};
use arrow_array::ffi_stream::{ArrayStreamReader, FFI_ArrowArrayStream};
use arrow_array::{ArrayRef, make_array};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, Buffer};
use arrow_data::ArrayData;
use arrow_schema::{ArrowError, DataType, Field};
use cribble_arrow::Keys;
use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyCapsule, PyList, PyTuple};

use crate::{error, imports, stored};

/// Covers the chunks of hashes that a piece is worked through.
const SCRATCH: usize = 1 << 18;

/// Covers what is kept for each object of a piece: at most, the readings of a text.
const OBJECT: usize = 128;

pub enum Piece<'py> {
    Objects(Bound<'py, PyList>),
    /// The names and the objects of several columns.
    Frame(Vec<String>, Vec<Bound<'py, PyList>>),
    Array(Lent),
}

/// Its owner may need the interpreter to take it back, so it is never dropped under a lock.
pub struct Lent(Field, ArrayRef);

impl Lent {
    pub fn keys(&self) -> PyResult<Keys> {
        Keys::with_field(&self.0, &self.1).map_err(error::of_keys)
    }
}

/// Hands over what `pieces` in `_columns.py` yields. For a filter of `undescribed` keys, the
/// collection is read as format version 1 read it: an extension type is what it is stored as.
pub fn for_each<'py>(
    keys: &Bound<'py, PyAny>,
    undescribed: bool,
    mut take: impl FnMut(Piece<'py>) -> PyResult<()>,
) -> PyResult<()> {
    let py = keys.py();
    let mut take = |piece: Piece<'py>| {
        check_memory(match &piece {
            Piece::Objects(objects) => OBJECT * objects.len(),
            Piece::Frame(_, columns) => columns.iter().map(|objects| OBJECT * objects.len()).sum(),
            Piece::Array(Lent(field, array)) => array.len() / 2 * field_count(field),
        })?;
        take(piece)?;
        py.check_signals()
    };
    for piece in imports::get().pieces.bind(py).call1((keys, undescribed))?.try_iter()? {
        let piece = piece?;
        if let Ok(objects) = piece.cast_exact::<PyList>() {
            take(Piece::Objects(objects.clone()))?;
        } else if piece.is_exact_instance_of::<PyTuple>() {
            let (names, columns) = piece.extract()?;
            take(Piece::Frame(names, columns))?;
        } else if let Some(export) = piece.getattr_opt("__arrow_c_array__")? {
            take(Piece::Array(import_array(&export.call0()?, undescribed)?))?;
        } else if let Some(export) = piece.getattr_opt("__arrow_c_stream__")? {
            let (field, mut stream) = import_stream(&export.call0()?, undescribed)?;
            // The producer may wait for threads that need the interpreter.
            while let Some(array) = py.detach(|| stream.next()) {
                take(Piece::Array(Lent(field.clone(), array.map_err(error::of_arrow)?)))?;
            }
        } else {
            let array = borrow_numbers(piece.extract()?)?;
            take(Piece::Array(Lent(Field::new("", array.data_type().clone(), true), array)))?;
        }
    }
    Ok(())
}

/// Joins the answers for each piece into a numpy array.
pub fn mask<'py>(
    keys: &Bound<'py, PyAny>,
    undescribed: bool,
    mut answer: impl FnMut(Piece<'py>) -> PyResult<BooleanBuffer>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, mut all) = (keys.py(), BooleanBufferBuilder::new(0));
    for_each(keys, undescribed, |piece| {
        let answers = answer(piece)?;
        let rows = all.len() + answers.len();
        if rows > all.capacity() {
            check_memory(2 * rows / 8)?;
        }
        all.append_buffer(&answers);
        Ok(())
    })?;
    imports::get().mask.bind(py).call1((stored::bytes(py, all.as_slice())?, all.len()))
}

/// Arrow ends the process when it cannot allocate a bitmap, so the room for those is tried first.
fn check_memory(bytes: usize) -> PyResult<()> {
    let (bytes, mut trial) = (bytes.saturating_add(SCRATCH), Vec::<u8>::new());
    let tried = black_box(&mut trial).try_reserve_exact(bytes);
    black_box(trial);
    tried.map_err(|_| {
        PyMemoryError::new_err(format!("out of memory: cannot allocate {bytes} bytes"))
    })
}

fn field_count(field: &Field) -> usize {
    match field.data_type() {
        DataType::Struct(fields) => fields.iter().map(|field| field_count(field)).sum(),
        _ => 1,
    }
}

fn import_array(capsules: &Bound<PyAny>, as_stored: bool) -> PyResult<Lent> {
    let (schema, array): (Bound<PyCapsule>, Bound<PyCapsule>) = capsules.extract()?;
    let schema_at = schema.pointer_checked(Some(c"arrow_schema"))?.cast::<FFI_ArrowSchema>();
    let array_at = array.pointer_checked(Some(c"arrow_array"))?.cast::<FFI_ArrowArray>();
    // SAFETY: capsules of these names hold these structs, which outlive this call. `from_raw` moves
    // the array out and leaves it marked as released, as the interface asks.
    let (array, schema) =
        unsafe { (FFI_ArrowArray::from_raw(array_at.as_ptr()), schema_at.as_ref()) };
    if array.is_released() {
        return Err(PyValueError::new_err("cannot read the Arrow data: it was consumed already"));
    }
    // SAFETY: the interface promises an array that is valid for its schema.
    let array = unsafe { from_ffi(array, schema) }.map(make_array);
    array.and_then(|array| Ok(Lent(field(schema, as_stored)?, array))).map_err(error::of_arrow)
}

fn import_stream(capsule: &Bound<PyAny>, as_stored: bool) -> PyResult<(Field, ArrayStreamReader)> {
    let stream = capsule.cast::<PyCapsule>()?.pointer_checked(Some(c"arrow_array_stream"))?;
    // SAFETY: a capsule of this name holds this struct, which `from_raw` moves out.
    let mut stream = unsafe { FFI_ArrowArrayStream::from_raw(stream.cast().as_ptr()) };
    let (mut schema, get) = (FFI_ArrowSchema::empty(), stream.release().and(stream.get_schema()));
    // SAFETY: the stream is not released, and the callback is its own.
    let has_schema = get.is_some_and(|get| unsafe { get(&raw mut stream, &raw mut schema) } == 0);
    // This gives the producer's own words for a failure.
    let reader = ArrayStreamReader::try_new(stream).map_err(error::of_arrow)?;
    if !has_schema {
        return Err(PyValueError::new_err("cannot read the Arrow data: it has no schema"));
    }
    Ok((field(&schema, as_stored).map_err(error::of_arrow)?, reader))
}

/// Arrow's own conversion forgets the extension type of a dictionary's values. Here it passes to
/// the dictionary's field.
fn field(schema: &FFI_ArrowSchema, as_stored: bool) -> Result<Field, ArrowError> {
    let own = Field::try_from(schema)?;
    let mut children = schema.children().map(|child| field(child, as_stored).map(Arc::new));
    let mut metadata = if as_stored { Default::default() } else { own.metadata().clone() };
    let data_type = match (own.data_type(), schema.dictionary()) {
        (DataType::Dictionary(index, _), Some(values)) => {
            let values = field(values, as_stored)?;
            if own.extension_type_name().is_none() {
                metadata = values.metadata().clone();
            }
            DataType::Dictionary(index.clone(), values.data_type().clone().into())
        }
        (DataType::Struct(_), _) => DataType::Struct(children.collect::<Result<_, _>>()?),
        (DataType::RunEndEncoded(ends, values), _) => {
            DataType::RunEndEncoded(ends.clone(), children.nth(1).unwrap_or(Ok(values.clone()))?)
        }
        (other, _) => other.clone(),
    };
    Ok(own.with_data_type(data_type).with_metadata(metadata))
}

#[derive(FromPyObject)]
struct Numbers<'py> {
    format: String,
    values: Bound<'py, PyAny>,
    valid: Option<Bound<'py, PyBytes>>,
}

fn borrow_numbers(numbers: Numbers) -> PyResult<ArrayRef> {
    let lent = PyUntypedBuffer::get(&numbers.values)?;
    let start = NonNull::new(lent.buf_ptr().cast()).filter(|_| lent.is_c_contiguous());
    let start = start.ok_or_else(|| PyValueError::new_err("the array is not contiguous"))?;
    let (rows, len) = (lent.item_count(), lent.len_bytes());
    // SAFETY: the `len` bytes stay where they are until `lent` is dropped. They are read as plain
    // numbers, never as offsets. The manual asks that no other thread write to them meanwhile.
    let values =
        unsafe { Buffer::from_custom_allocation(start, len, Arc::new(AssertUnwindSafe(lent))) };
    let data = FFI_ArrowSchema::try_new(&numbers.format, Vec::new(), None)
        .and_then(|schema| DataType::try_from(&schema))
        .and_then(|data_type| {
            let valid = numbers.valid.map(|valid| valid.as_bytes().into());
            ArrayData::try_new(data_type, rows, valid, 0, vec![values], Vec::new())
        });
    data.map(make_array).map_err(error::of_arrow)
}

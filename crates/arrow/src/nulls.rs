//! Finds the rows that are null or NaN, under any encoding.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float16Type, Float32Type, Float64Type};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, BooleanArray};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType;

/// The values of a dictionary or a run-end encoding.
pub(crate) fn values_of(array: &dyn Array) -> Option<&ArrayRef> {
    let of_dictionary = array.as_any_dictionary_opt().map(|dictionary| dictionary.values());
    of_dictionary.or_else(|| Some(array.as_any_ree_opt()?.values()))
}

/// A dictionary or a run-end encoding, over as many other values.
pub(crate) fn with_values(encoded: &dyn Array, values: ArrayRef) -> ArrayRef {
    match encoded.as_any_dictionary_opt() {
        Some(dictionary) => dictionary.with_values(values),
        None => encoded.as_any_ree().with_values(values),
    }
}

/// The null rows of an encoded array, given the nulls among its values.
pub(crate) fn through(encoded: &dyn Array, nulls: Option<NullBuffer>) -> Option<NullBuffer> {
    let Some(nulls) = nulls else { return encoded.nulls().cloned() };
    // Stand-ins with the same nulls let Arrow do the work.
    let stand_ins = BooleanArray::new(nulls.inner().clone(), Some(nulls));
    with_values(encoded, Arc::new(stand_ins)).logical_nulls()
}

/// Marks the rows that are NaN as null. Rows that are null may be marked too.
pub(crate) fn nans(array: &dyn Array) -> Option<NullBuffer> {
    fn find<T: ArrowPrimitiveType>(array: &dyn Array) -> Option<NullBuffer> {
        let values = &array.as_primitive::<T>().values()[..];
        let is_number = |row: usize| values[row].partial_cmp(&values[row]).is_some();
        Some(BooleanBuffer::collect_bool(values.len(), is_number).into())
    }
    match array.data_type() {
        DataType::Float16 => find::<Float16Type>(array),
        DataType::Float32 => find::<Float32Type>(array),
        DataType::Float64 => find::<Float64Type>(array),
        _ => through(array, Some(nans(values_of(array)?)?)),
    }
}

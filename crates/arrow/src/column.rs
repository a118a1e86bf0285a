//! Hashes the rows of an array of any supported type and layout.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{
    Array, ArrowPrimitiveType, DictionaryArray, RunArray, downcast_dictionary_array,
    downcast_run_array,
};
use arrow_buffer::{ArrowNativeType, ScalarBuffer};
use arrow_schema::{DataType, TimeUnit};
use cribble::KeyHash;
use cribble_keys::hash;

use crate::cells::{nanoseconds, numbers};
use crate::error::Error;
use crate::extension::{self, Meaning};
use crate::key;

/// The most rows hashed in one call. Their hashes stay in the first-level cache until probed.
pub(crate) const CHUNK: usize = 2048;

/// Given a first row, fills a slice of 1 to [`CHUNK`] with the hashes of the rows from there on.
/// A null row gets any hash. It shares the array's buffers, and its type is looked at only once.
pub(crate) type Column = Arc<dyn Fn(usize, &mut [KeyHash]) + Send + Sync>;

/// For any array but one of structs.
pub(crate) fn of(array: &dyn Array, meaning: Meaning) -> Result<Column, Error> {
    let unsupported = |data_type: &DataType| Err(Error::UnsupportedType(data_type.clone()));
    match (array.data_type(), meaning) {
        (DataType::Dictionary(..), _) => downcast_dictionary_array! {
            array => Ok(dictionary(array, of(array.values(), meaning)?)),
            other => unsupported(other),
        },
        (DataType::RunEndEncoded(..), _) => downcast_run_array! {
            array => Ok(runs(array, of(array.values(), meaning)?)),
            other => unsupported(other),
        },
        (_, Meaning::Plain) | (DataType::FixedSizeBinary(16), Meaning::Uuid) => plain(array),
        (DataType::Int8, Meaning::Boolean) => Ok(words::<Int8Type>(array, |on| (on != 0).into())),
        (DataType::FixedSizeBinary(16), Meaning::Wide { signed }) => {
            let array = array.as_fixed_size_binary().clone();
            Ok(by_row(move |row| extension::wide(array.value(row), signed)))
        }
        (DataType::Binary, Meaning::Bignum) => {
            bignums(array.as_binary::<i32>(), |a, row| a.value(row))
        }
        (DataType::LargeBinary, Meaning::Bignum) => {
            bignums(array.as_binary::<i64>(), |a, row| a.value(row))
        }
        (DataType::BinaryView, Meaning::Bignum) => {
            bignums(array.as_binary_view(), |a, row| a.value(row))
        }
        (other, _) => unsupported(other),
    }
}

fn plain(array: &dyn Array) -> Result<Column, Error> {
    Ok(match array.data_type() {
        DataType::Null => Arc::new(|_, _| {}),
        DataType::Boolean => {
            let bits = array.as_boolean().values().clone();
            by_row(move |row| KeyHash::of_u64(bits.value(row).into()))
        }
        DataType::Int8 => words::<Int8Type>(array, |value| value as u64),
        DataType::Int16 => words::<Int16Type>(array, |value| value as u64),
        DataType::Int32 => words::<Int32Type>(array, |value| value as u64),
        DataType::UInt8 => words::<UInt8Type>(array, u64::from),
        DataType::UInt16 => words::<UInt16Type>(array, u64::from),
        DataType::UInt32 => words::<UInt32Type>(array, u64::from),
        DataType::Int64
        | DataType::UInt64
        | DataType::Time64(TimeUnit::Nanosecond)
        | DataType::Timestamp(TimeUnit::Nanosecond, _)
        | DataType::Duration(TimeUnit::Nanosecond) => in_place(numbers(array)),
        DataType::Float16 => each::<Float16Type>(array, |value| key::float(value.into())),
        DataType::Float32 => each::<Float32Type>(array, |value| key::float(value.into())),
        DataType::Float64 => each::<Float64Type>(array, key::float),
        &DataType::Decimal32(_, scale) => decimals::<Decimal32Type>(array, scale),
        &DataType::Decimal64(_, scale) => decimals::<Decimal64Type>(array, scale),
        &DataType::Decimal128(_, scale) => decimals::<Decimal128Type>(array, scale),
        &DataType::Decimal256(_, scale) => {
            each::<Decimal256Type>(array, move |value| key::decimal(value, scale.into()))
        }
        DataType::Date32 => times::<i32>(array, 86_400 * nanoseconds(TimeUnit::Second)),
        DataType::Date64 => times::<i64>(array, nanoseconds(TimeUnit::Millisecond)),
        &DataType::Time32(unit) => times::<i32>(array, nanoseconds(unit)),
        &(DataType::Time64(unit) | DataType::Timestamp(unit, _) | DataType::Duration(unit)) => {
            times::<i64>(array, nanoseconds(unit))
        }
        DataType::Utf8 => bytes(array.as_string::<i32>(), |a, row| a.value(row).as_bytes()),
        DataType::LargeUtf8 => bytes(array.as_string::<i64>(), |a, row| a.value(row).as_bytes()),
        DataType::Utf8View => bytes(array.as_string_view(), |a, row| a.value(row).as_bytes()),
        DataType::Binary => bytes(array.as_binary::<i32>(), |a, row| a.value(row)),
        DataType::LargeBinary => bytes(array.as_binary::<i64>(), |a, row| a.value(row)),
        DataType::BinaryView => bytes(array.as_binary_view(), |a, row| a.value(row)),
        DataType::FixedSizeBinary(_) => bytes(array.as_fixed_size_binary(), |a, row| a.value(row)),
        other => return Err(Error::UnsupportedType(other.clone())),
    })
}

/// The rows of a column's own scratch, which is cleared at each call.
const SCRATCH: usize = 256;

fn by_row(hash: impl Fn(usize) -> KeyHash + Send + Sync + 'static) -> Column {
    Arc::new(move |from, out| (from..).zip(out).for_each(|(row, out)| *out = hash(row)))
}

fn bytes<A: Array + Clone + 'static>(
    array: &A,
    value: impl Fn(&A, usize) -> &[u8] + Send + Sync + 'static,
) -> Column {
    let array = array.clone();
    // The view of a null may point anywhere.
    by_row(move |row| KeyHash::of(if array.is_null(row) { &[] } else { value(&array, row) }))
}

/// All are checked at once, since any of them may be too long.
fn bignums<A: Array + Clone + 'static>(
    array: &A,
    value: fn(&A, usize) -> &[u8],
) -> Result<Column, Error> {
    let (rows, array) = (0..array.len(), array.clone());
    let hash = move |row| array.is_valid(row).then(|| extension::bignum(value(&array, row)));
    rows.filter_map(&hash).try_for_each(|hash| hash.map(drop))?;
    Ok(by_row(move |row| hash(row).and_then(Result::ok).unwrap_or_default()))
}

fn in_place(values: ScalarBuffer<u64>) -> Column {
    Arc::new(move |from, out| KeyHash::of_u64s(&values[from..][..out.len()], out))
}

/// Narrow integers are widened first, so that they too are hashed a vector at a time.
fn words<T: ArrowPrimitiveType>(
    array: &dyn Array,
    widen: impl Fn(T::Native) -> u64 + Send + Sync + 'static,
) -> Column {
    let values = numbers::<T::Native>(array);
    Arc::new(move |from, out| {
        let mut wide = [0; SCRATCH];
        for (values, out) in values[from..].chunks(SCRATCH).zip(out.chunks_mut(SCRATCH)) {
            let wide = &mut wide[..out.len()];
            wide.iter_mut().zip(values).for_each(|(wide, &value)| *wide = widen(value));
            KeyHash::of_u64s(wide, out);
        }
    })
}

fn each<T: ArrowPrimitiveType>(
    array: &dyn Array,
    hash: impl Fn(T::Native) -> KeyHash + Send + Sync + 'static,
) -> Column {
    let values = numbers::<T::Native>(array);
    by_row(move |row| hash(values[row]))
}

fn decimals<T: DecimalType<Native: Into<i128>>>(array: &dyn Array, scale: i8) -> Column {
    each::<T>(array, move |value| hash::decimal(value.into(), scale.into()))
}

fn times<T: ArrowNativeType + Into<i64>>(array: &dyn Array, unit: i64) -> Column {
    let values = numbers::<T>(array);
    by_row(move |row| hash::time(values[row].into(), unit))
}

/// `None` if there is no memory for them.
fn hash_all(column: &Column, len: usize) -> Option<Vec<KeyHash>> {
    let mut hashes = Vec::new();
    hashes.try_reserve_exact(len).ok()?;
    hashes.resize(len, KeyHash::default());
    (0..).step_by(CHUNK).zip(hashes.chunks_mut(CHUNK)).for_each(|(from, out)| column(from, out));
    Some(hashes)
}

/// The index of a null may be out of range.
fn dictionary<K: ArrowDictionaryKeyType>(array: &DictionaryArray<K>, values: Column) -> Column {
    let (indices, count) = (array.keys().values().clone(), array.values().len());
    // Short batches often share one large dictionary. Hashing it for each would be quadratic.
    if let Some(hashes) = (count <= indices.len()).then(|| hash_all(&values, count)).flatten() {
        return by_row(move |row| hashes.get(indices[row].as_usize()).copied().unwrap_or_default());
    }
    by_row(move |row| {
        let (index, mut hash) = (indices[row].as_usize(), [KeyHash::default()]);
        if index < count {
            values(index, &mut hash);
        }
        hash[0]
    })
}

fn runs<R: RunEndIndexType>(array: &RunArray<R>, values: Column) -> Column {
    let ends = array.run_ends().clone();
    Arc::new(move |from, out| {
        let [first, last] = [from, from + out.len() - 1].map(|row| ends.get_physical_index(row));
        values(first, &mut out[..=last - first]);
        // From the end, so that no run's hash is overwritten before it is spread.
        let mut run = last;
        for at in (0..out.len()).rev() {
            let row = ends.offset() + from + at;
            run -= usize::from(run > first && row < ends.values()[run - 1].as_usize());
            out[at] = out[run - first];
        }
    })
}

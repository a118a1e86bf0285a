//! Reads the rows of an array one by one, for what needs more of a value than its hash.

use arrow_array::cast::AsArray;
use arrow_array::{Array, downcast_dictionary_array, downcast_integer_array, downcast_run_array};
use arrow_buffer::{ArrowNativeType, ScalarBuffer};
use arrow_schema::{DataType, TimeUnit};

/// The value of a row.
#[derive(Clone, Copy)]
pub(crate) enum Cell<'a> {
    Text(&'a str),
    Bytes(&'a [u8]),
    /// An integer, or a time in nanoseconds.
    Whole(i128),
}

/// Gives the value of a row that is not null.
pub(crate) type Reader<'a> = Box<dyn Fn(usize) -> Cell<'a> + 'a>;

/// `None` for booleans, floats and decimals.
pub(crate) fn reader(array: &dyn Array) -> Option<Reader<'_>> {
    fn text<'a, A>(array: &'a A, value: impl Fn(&'a A, usize) -> &'a str + 'a) -> Reader<'a> {
        Box::new(move |row| Cell::Text(value(array, row)))
    }
    fn bytes<'a, A>(array: &'a A, value: impl Fn(&'a A, usize) -> &'a [u8] + 'a) -> Reader<'a> {
        Box::new(move |row| Cell::Bytes(value(array, row)))
    }
    fn times<T: ArrowNativeType + Into<i128>>(array: &dyn Array, unit: i64) -> Reader<'_> {
        let counts = numbers::<T>(array);
        Box::new(move |row| Cell::Whole(i128::from(unit) * counts[row].into()))
    }
    Some(match array.data_type() {
        DataType::Utf8 => text(array.as_string::<i32>(), |a, row| a.value(row)),
        DataType::LargeUtf8 => text(array.as_string::<i64>(), |a, row| a.value(row)),
        DataType::Utf8View => text(array.as_string_view(), |a, row| a.value(row)),
        DataType::Binary => bytes(array.as_binary::<i32>(), |a, row| a.value(row)),
        DataType::LargeBinary => bytes(array.as_binary::<i64>(), |a, row| a.value(row)),
        DataType::BinaryView => bytes(array.as_binary_view(), |a, row| a.value(row)),
        DataType::FixedSizeBinary(_) => bytes(array.as_fixed_size_binary(), |a, row| a.value(row)),
        DataType::Date32 => times::<i32>(array, 86_400 * nanoseconds(TimeUnit::Second)),
        DataType::Date64 => times::<i64>(array, nanoseconds(TimeUnit::Millisecond)),
        &DataType::Time32(unit) => times::<i32>(array, nanoseconds(unit)),
        &(DataType::Time64(unit) | DataType::Timestamp(unit, _) | DataType::Duration(unit)) => {
            times::<i64>(array, nanoseconds(unit))
        }
        DataType::Dictionary(..) => downcast_dictionary_array! {
            array => {
                let (indices, read) = (array.keys().values(), reader(array.values())?);
                Box::new(move |row| read(indices[row].as_usize()))
            },
            _ => return None,
        },
        DataType::RunEndEncoded(..) => downcast_run_array! {
            array => {
                let read = reader(array.values())?;
                Box::new(move |row| read(array.get_physical_index(row)))
            },
            _ => return None,
        },
        _ => downcast_integer_array! {
            array => Box::new(|row| Cell::Whole(array.value(row).into())),
            _ => return None,
        },
    })
}

/// The values of a primitive array, as any numbers of their width.
pub(crate) fn numbers<T: ArrowNativeType>(array: &dyn Array) -> ScalarBuffer<T> {
    let data = array.to_data();
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
}

pub(crate) fn nanoseconds(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    }
}

//! Takes structs apart, down to the columns that a filter describes.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;
use cribble::Kinds;
use cribble_keys::{Ask, Held, kind_of_text};

use crate::cells::{self, Cell, Reader};
use crate::column::{self, Column};
use crate::error::Error;
use crate::extension::Meaning;
use crate::nulls;

/// One column of a key: an array of anything but structs.
#[derive(Clone)]
pub(crate) struct Leaf {
    /// The names of the fields that lead to it, joined by dots.
    pub name: String,
    /// Their places in their structs, innermost first.
    pub path: Vec<usize>,
    pub array: ArrayRef,
    pub meaning: Meaning,
    /// Its own, and those of the structs around it.
    pub nulls: Option<NullBuffer>,
}

/// `data_type` is the array's, perhaps with more metadata.
pub(crate) fn leaves(
    data_type: &DataType,
    meaning: Meaning,
    array: &ArrayRef,
) -> Result<Vec<Leaf>, Error> {
    let (data_type, meaning) = match data_type {
        DataType::Struct(fields) => {
            let each = fields.iter().zip(array.as_struct().columns()).map(|(field, array)| {
                let meaning = Meaning::of(field, meaning)?;
                Ok((&field.name()[..], leaves(field.data_type(), meaning, array)?))
            });
            return together(each.collect::<Result<_, Error>>()?, array.nulls());
        }
        DataType::Dictionary(_, values) => (&**values, meaning),
        DataType::RunEndEncoded(_, values) => (values.data_type(), Meaning::of(values, meaning)?),
        _ => {
            let (name, path, nulls) = (String::new(), Vec::new(), array.logical_nulls());
            return Ok(vec![Leaf { name, path, array: array.clone(), meaning, nulls }]);
        }
    };
    let values = nulls::values_of(array).expect("it is encoded");
    let encoded = leaves(data_type, meaning, values)?.into_iter().map(|leaf| Leaf {
        array: nulls::with_values(array, leaf.array),
        nulls: nulls::through(array, leaf.nulls),
        ..leaf
    });
    Ok(encoded.collect())
}

/// The leaves of a struct, given the name and the leaves of each field.
pub(crate) fn together(
    fields: Vec<(&str, Vec<Leaf>)>,
    nulls: Option<&NullBuffer>,
) -> Result<Vec<Leaf>, Error> {
    let (mut all, several) = (Vec::new(), fields.len() > 1);
    for (place, (name, leaves)) in fields.into_iter().enumerate() {
        for mut leaf in leaves {
            // A struct of one field is that field.
            if several {
                let is_whole = name.is_empty() || leaf.name.is_empty();
                leaf.name = if is_whole { name.into() } else { format!("{name}.{}", leaf.name) };
                leaf.path.push(place);
            }
            all.push(Leaf { nulls: NullBuffer::union(nulls, leaf.nulls.as_ref()), ..leaf });
        }
    }
    if all.is_empty() { Err(Error::NoColumns) } else { Ok(all) }
}

impl Leaf {
    pub(crate) fn column(&self) -> Result<Column, Error> {
        column::of(&self.array, self.meaning)
    }

    /// The type of its values, under any encoding.
    pub(crate) fn data_type(&self) -> &DataType {
        let mut array = &self.array;
        while let Some(values) = nulls::values_of(array) {
            array = values;
        }
        array.data_type()
    }

    /// The kind of its type.
    pub(crate) fn kind(&self) -> Kinds {
        match self.data_type() {
            _ if self.meaning == Meaning::Uuid => Kinds::UUID,
            other if self.meaning.is_number() || other.is_numeric() => Kinds::NUMBER,
            DataType::Boolean => Kinds::NUMBER,
            DataType::Null => Kinds::NONE,
            DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => Kinds::TEXT,
            DataType::Date32 | DataType::Date64 | DataType::Timestamp(..) => Kinds::INSTANT,
            DataType::Time32(_) | DataType::Time64(_) | DataType::Duration(_) => Kinds::DURATION,
            _ => Kinds::BYTES,
        }
    }

    /// The kinds of its values, so that a column is recorded as a list of them would be.
    pub(crate) fn kinds(&self) -> Kinds {
        let missing = self.missing_count();
        let null = if missing > 0 { Kinds::NULL } else { Kinds::NONE };
        if missing == self.array.len() {
            return null;
        }
        let Some(read) = self.texts() else { return null | self.kind() };
        let rows = (0..self.array.len()).filter_map(read);
        rows.fold(null, |kinds, text| kinds | kind_of_text(text.as_bytes()))
    }

    /// How a filter is asked for its values. A column with none has no kind that could be wrong.
    pub(crate) fn ask(&self, held: Held) -> Result<Ask, Error> {
        match held.ask(self.kind()) {
            Err(_) if !self.has_values() => Ok(Ask::AsIs),
            ask => Ok(ask?),
        }
    }

    /// The rows that are null or NaN. pandas does not tell the two apart.
    pub(crate) fn missing(&self) -> Option<NullBuffer> {
        NullBuffer::union(self.nulls.as_ref(), nulls::nans(&self.array).as_ref())
    }

    pub(crate) fn has_values(&self) -> bool {
        self.missing_count() < self.array.len()
    }

    fn missing_count(&self) -> usize {
        self.missing().map_or(0, |missing| missing.null_count())
    }

    #[inline]
    pub(crate) fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    pub(crate) fn reader(&self) -> Option<Reader<'_>> {
        cells::reader(&self.array).filter(|_| !self.meaning.is_number())
    }

    /// If it is of text, gives that of each row that is not null.
    pub(crate) fn texts<'a>(&'a self) -> Option<impl Fn(usize) -> Option<&'a str>> {
        let read = (self.kind() == Kinds::TEXT).then(|| self.reader())??;
        Some(move |row| match (!self.is_null(row)).then(|| read(row)) {
            Some(Cell::Text(text)) => Some(text),
            _ => None,
        })
    }
}

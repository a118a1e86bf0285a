//! Rows as bytes that keep their order, for scan filters and prefixes.

use arrow_array::BooleanArray;
use arrow_buffer::BooleanBufferBuilder;
use cribble::{Filter, Kinds, ScanBuilder, ScanFilter};
use cribble_keys::{Ordered, Value};

use crate::cells::Cell;
use crate::error::Error;
use crate::keys::Keys;
use crate::leaf::Leaf;

/// The rows that a scan filter is asked for at once, so that its cache misses overlap.
const BATCH: usize = 256;

impl Keys {
    /// Adds the keys and their kinds to the builder of a scan filter.
    ///
    /// ```
    /// use arrow_array::{Int32Array, StringArray};
    /// use cribble::ScanSpec;
    /// use cribble_arrow::Keys;
    ///
    /// let mut builder = ScanSpec::with_fpr(1e-6)?.builder();
    /// Keys::new(&Int32Array::from(vec![7, 11]))?.add_to_scan(&mut builder)?;
    /// let filter = builder.finish()?;
    /// assert!(filter.overlaps(&5u64.to_be_bytes(), &8u64.to_be_bytes()));
    ///
    /// let mask = Keys::new(&StringArray::from(vec!["11", "12"]))?.try_probe_scan(&filter)?;
    /// assert!(mask.value(0) && !mask.value(1));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`for_each_ordered`](Self::for_each_ordered).
    pub fn add_to_scan(&self, builder: &mut ScanBuilder) -> Result<(), Error> {
        self.lone()?;
        let held = (builder.key_columns().into(), builder.is_empty());
        self.record(held, |columns| builder.describe(columns))?;
        self.for_each_ordered(|key| builder.add(key))
    }

    /// As [`try_probe`](Self::try_probe), for a scan filter.
    ///
    /// # Errors
    ///
    /// As there, and as [`for_each_ordered`](Self::for_each_ordered).
    pub fn try_probe_scan<B: AsRef<[u8]>>(
        &self,
        filter: &ScanFilter<B>,
    ) -> Result<BooleanArray, Error> {
        let asked = self.asked(&filter.key_columns().into())?;
        let (leaf, mut maybe) = (self.lone()?, BooleanBufferBuilder::new(self.rows()));
        if let (Some(parser), Some(text)) = (asked[0].parser, leaf.texts()) {
            for row in 0..self.rows() {
                let value = text(row).map(|text| parser.value(text)).transpose()?;
                let key = value.as_ref().and_then(Value::ordered);
                maybe.append(key.is_some_and(|key| filter.contains(key.bytes())));
            }
        } else {
            let (mut rows, mut keys) = (rows(leaf), Vec::with_capacity(BATCH));
            while maybe.len() < self.rows() {
                keys.clear();
                rows.by_ref().take(BATCH).try_for_each(|row| row.map(|key| keys.push(key)))?;
                // The mask settles the nulls.
                let bytes = keys.iter().map(|key| key.as_ref().map_or(&[][..], Ordered::bytes));
                filter.contains_each(bytes).for_each(|answer| maybe.append(answer));
            }
        }
        Ok(self.mask(&asked, maybe.finish()))
    }

    /// Hands over the bytes of each key that is not null, as [`Ordered`] gives them.
    ///
    /// # Errors
    ///
    /// [`Error::Unordered`] unless there is one column, of strings, binaries, integers or times.
    /// [`Error::Filter`] at the first time that does not fit in 64 bits.
    pub fn for_each_ordered(&self, mut take: impl FnMut(&[u8])) -> Result<(), Error> {
        let mut keys = rows(self.lone()?).filter_map(Result::transpose);
        keys.try_for_each(|key| key.map(|key| take(key.bytes())))
    }

    pub(crate) fn check_strings(&self) -> Result<(), Error> {
        let leaf = self.lone()?;
        let is_string = (Kinds::TEXT | Kinds::BYTES | Kinds::UUID).contains(leaf.kind());
        if is_string || !leaf.has_values() { Ok(()) } else { Err(unordered(leaf)) }
    }

    fn lone(&self) -> Result<&Leaf, Error> {
        match &self.columns[..] {
            [(leaf, _)] if leaf.reader().is_some() || !leaf.has_values() => Ok(leaf),
            [(leaf, _)] => Err(unordered(leaf)),
            _ => Err(Error::Unordered("several columns".into())),
        }
    }
}

fn unordered(leaf: &Leaf) -> Error {
    let of_extension = if leaf.meaning.is_number() { "numbers stored as " } else { "" };
    Error::Unordered(format!("{of_extension}{}", leaf.data_type()))
}

/// The key of each row, or `None` for a null.
fn rows(leaf: &Leaf) -> impl Iterator<Item = Result<Option<Ordered<'_>>, Error>> {
    let read = leaf.reader();
    let too_far = || cribble::Error::TooLarge("a scan filter's times are from 1678 to 2553");
    (0..leaf.array.len()).map(move |row| {
        Ok(match read.as_ref().filter(|_| !leaf.is_null(row)).map(|read| read(row)) {
            None => None,
            Some(Cell::Text(text)) => Some(Ordered::Bytes(text.as_bytes())),
            Some(Cell::Bytes(bytes)) => Some(Ordered::Bytes(bytes)),
            Some(Cell::Whole(number)) => Some(Ordered::integer(number).ok_or_else(too_far)?),
        })
    })
}

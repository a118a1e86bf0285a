//! Rows as bytes that keep their order, for scan filters and prefixes.

use arrow_array::BooleanArray;
use arrow_buffer::BooleanBufferBuilder;
use cribble::{Filter, Kinds, ScanBuilder, ScanFilter};
use cribble_keys::{Ordered, Parser};

use crate::cells::Cell;
use crate::error::Error;
use crate::keys::Keys;
use crate::leaf::Leaf;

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
        let mut maybe = BooleanBufferBuilder::new(self.rows());
        for_each(self.lone()?, asked[0].parser, |key| {
            maybe.append(key.is_some_and(|key| filter.contains(key)));
        })?;
        Ok(self.mask(&asked, maybe.finish()))
    }

    /// Hands over the bytes of each key that is not null, as [`Ordered`] gives them.
    ///
    /// # Errors
    ///
    /// [`Error::Unordered`] unless there is one column, of strings, binaries, integers or times.
    /// [`Error::Filter`] at the first time that does not fit in 64 bits.
    pub fn for_each_ordered(&self, mut take: impl FnMut(&[u8])) -> Result<(), Error> {
        for_each(self.lone()?, None, |key| key.into_iter().for_each(&mut take))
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

/// Hands over each row, with `None` for one that no scan filter can hold.
fn for_each(
    leaf: &Leaf,
    parser: Option<Parser>,
    mut take: impl FnMut(Option<&[u8]>),
) -> Result<(), Error> {
    let read = leaf.reader();
    for row in 0..leaf.array.len() {
        match (read.as_ref().filter(|_| !leaf.is_null(row)).map(|read| read(row)), parser) {
            (None, _) => take(None),
            (Some(Cell::Text(text)), Some(parser)) => {
                take(parser.value(text)?.ordered().as_ref().map(Ordered::bytes));
            }
            (Some(Cell::Text(text)), None) => take(Some(text.as_bytes())),
            (Some(Cell::Bytes(bytes)), _) => take(Some(bytes)),
            (Some(Cell::Whole(number)), _) => {
                let limit =
                    || cribble::Error::TooLarge("a scan filter's times are from 1678 to 2553");
                take(Some(Ordered::integer(number).ok_or_else(limit)?.bytes()));
            }
        }
    }
    Ok(())
}

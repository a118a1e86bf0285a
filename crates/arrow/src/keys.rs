//! Rows as keys, and how they go into a filter.

use std::fmt;

use arrow_array::{Array, ArrayRef, RecordBatch, StructArray};
use arrow_buffer::NullBuffer;
use arrow_schema::Field;
use cribble::{Builder, Filter, KeyColumn, KeyHash, MutableBloom};
use cribble_keys::Described;

use crate::column::{CHUNK, Column};
use crate::error::Error;
use crate::extension::Meaning;
use crate::key;
use crate::leaf::{self, Leaf};

/// The rows of one or more columns, as keys. It shares their buffers. A row with a null in any
/// column is no key: a filter records only that a null came.
///
/// ```
/// use arrow_array::{BooleanArray, record_batch};
/// use cribble::Spec;
/// use cribble_arrow::Keys;
///
/// let born = record_batch!(("name", Utf8, ["ada", "alan"]), ("year", Int32, [1815, 1912]))?;
/// let mut builder = "fpr=0.01%".parse::<Spec>()?.builder();
/// Keys::from_batch(&born)?.add_to(&mut builder)?;
/// let filter = builder.finish()?;
///
/// let asked = record_batch!(("year", Int64, [1912, 1912]), ("name", Utf8, ["ada", "alan"]))?;
/// let mask = Keys::from_batch(&asked)?.try_probe(&filter)?;
/// assert_eq!(mask, BooleanArray::from(vec![false, true]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Keys {
    /// At least one.
    pub(crate) columns: Vec<(Leaf, Column)>,
    nulls: Option<NullBuffer>,
}

impl Keys {
    /// The values of an array. The fields of a struct are the columns of one key.
    ///
    /// An array does not know its own extension type, so give a column that may have one
    /// [with its field](Self::with_field).
    ///
    /// # Errors
    ///
    /// [`Error::UnsupportedType`] for lists, maps, unions and intervals.
    /// [`Error::UnsupportedExtension`] for extension types other than UUIDs, JSON, 8-bit booleans
    /// and DuckDB's wide integers.
    pub fn new(array: &dyn Array) -> Result<Self, Error> {
        Self::of(leaf::leaves(array.data_type(), Meaning::Plain, &array.slice(0, array.len()))?)
    }

    /// The values of an array, as the extension type of its field has them.
    ///
    /// # Errors
    ///
    /// As [`new`](Self::new), or if the field is of another type.
    pub fn with_field(field: &Field, array: &ArrayRef) -> Result<Self, Error> {
        if !field.data_type().equals_datatype(array.data_type()) {
            return Err(Error::WrongField(field.data_type().clone(), array.data_type().clone()));
        }
        Self::of(leaf::leaves(field.data_type(), Meaning::of(field, Meaning::Plain)?, array)?)
    }

    /// Keys of all the columns of a batch, which a filter matches by name.
    ///
    /// # Errors
    ///
    /// As [`new`](Self::new), or if there are no columns.
    pub fn from_batch(batch: &RecordBatch) -> Result<Self, Error> {
        Self::new(&StructArray::from(batch.clone()))
    }

    /// Keys of several columns, which a filter matches by position.
    ///
    /// # Errors
    ///
    /// As [`new`](Self::new), or if there are no columns or their lengths differ.
    pub fn from_columns(columns: &[ArrayRef]) -> Result<Self, Error> {
        if let Some(other) = columns.iter().find(|column| column.len() != columns[0].len()) {
            return Err(Error::UnequalLengths(columns[0].len(), other.len()));
        }
        let unnamed = |array: &ArrayRef| {
            leaf::leaves(array.data_type(), Meaning::Plain, array).map(|leaves| ("", leaves))
        };
        Self::of(leaf::together(columns.iter().map(unnamed).collect::<Result<_, _>>()?, None)?)
    }

    fn of(leaves: Vec<Leaf>) -> Result<Self, Error> {
        let nulls = NullBuffer::union_many(leaves.iter().map(|leaf| leaf.nulls.as_ref()));
        let columns = leaves.into_iter().map(|leaf| leaf.column().map(|column| (leaf, column)));
        Ok(Self { columns: columns.collect::<Result<_, _>>()?, nulls })
    }

    /// How many rows there are, null or not.
    pub fn rows(&self) -> usize {
        self.columns[0].0.array.len()
    }

    /// The rows that are no keys.
    pub fn nulls(&self) -> Option<&NullBuffer> {
        self.nulls.as_ref()
    }

    /// Adds the keys and their kinds to a builder, which may take any number of batches. If it
    /// takes other keys too, add those first or [describe](Builder::describe) them.
    ///
    /// # Errors
    ///
    /// [`Error::HashTag`] if its spec has one, [`Error::OtherKeys`] if it has keys of other columns,
    /// and [`Error::Unordered`] if its spec has prefixes and these are not strings or binaries.
    /// Nothing is then added.
    pub fn add_to(&self, builder: &mut Builder) -> Result<(), Error> {
        check_hash_tag(builder.spec().hash_tag())?;
        let has_prefixes = builder.spec().prefixes().is_some();
        if has_prefixes {
            self.check_strings()?;
        }
        let held = (builder.key_columns().into(), builder.is_empty());
        let keys = self.record(held, |columns| builder.describe(columns))?;
        if has_prefixes {
            return keys.for_each_ordered(|key| builder.add(key));
        }
        keys.for_each_batch(|hashes| builder.extend(hashes.iter().copied()));
        Ok(())
    }

    /// Inserts the keys and their kinds into a mutable filter.
    ///
    /// # Errors
    ///
    /// As [`add_to`](Self::add_to). Nothing is then inserted.
    pub fn insert_into(&self, filter: &mut MutableBloom) -> Result<(), Error> {
        check_hash_tag(filter.hash_tag())?;
        let held = (filter.key_columns().into(), filter.key_count() == 0);
        let keys = self.record(held, |columns| filter.describe(columns))?;
        keys.for_each_batch(|hashes| filter.insert_hashes(hashes));
        Ok(())
    }

    /// Has a filter describe these keys, unless it holds some that nobody described.
    pub(crate) fn record(
        &self,
        (mut described, has_no_keys): (Described, bool),
        describe: impl FnOnce(&[KeyColumn]) -> Result<(), cribble::Error>,
    ) -> Result<Self, Error> {
        if described.is_empty() && !has_no_keys {
            return Ok(self.clone());
        }
        let keys = self.describe(&mut described)?;
        describe(&described.columns())?;
        Ok(keys)
    }

    /// Records the kinds of the keys, for a filter that you fill yourself. It gives the same keys
    /// with their columns in that filter's order.
    ///
    /// # Errors
    ///
    /// [`Error::OtherKeys`] if other columns are described already.
    pub fn describe(&self, described: &mut Described) -> Result<Self, Error> {
        let each = self.columns.iter().map(|(leaf, _)| KeyColumn::new(&leaf.name, leaf.kinds()));
        let order = described.add(&each.collect::<Vec<_>>())?;
        let columns = order.into_iter().map(|index| self.columns[index].clone()).collect();
        Ok(Self { columns, nulls: self.nulls.clone() })
    }

    /// Hands over the hashes of the keys in order, a batch at a time, for any other use: an
    /// `AtomicBloom`'s `insert_hashes`, say. Null rows are left out.
    pub fn for_each_batch(&self, mut take: impl FnMut(&[KeyHash])) {
        let mut pairing = Pairing::new(self.columns.iter().map(|(leaf, _)| leaf));
        for (from, len) in self.chunks() {
            let hashes = pairing.hash(len, |index, out| (self.columns[index].1)(from, out));
            let Some(nulls) = &self.nulls else {
                take(hashes);
                continue;
            };
            let mut kept = 0;
            for row in nulls.inner().slice(from, len).set_indices() {
                hashes[kept] = hashes[row];
                kept += 1;
            }
            take(&hashes[..kept]);
        }
    }

    /// The first row and the length of each chunk.
    pub(crate) fn chunks(&self) -> impl Iterator<Item = (usize, usize)> {
        let rows = self.rows();
        (0..rows).step_by(CHUNK).map(move |from| (from, CHUNK.min(rows - from)))
    }
}

fn check_hash_tag(tag: u8) -> Result<(), Error> {
    if tag == 0 { Ok(()) } else { Err(Error::HashTag(tag)) }
}

impl fmt::Debug for Keys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Keys").field("rows", &self.rows()).finish_non_exhaustive()
    }
}

/// Pairs the hashes of a key's columns from the left, those of an inner struct first.
pub(crate) struct Pairing {
    /// For each column, how many pairs are complete once it is hashed.
    pairs: Vec<usize>,
    /// The hashes that wait for their other halves, a chunk of each.
    stack: Vec<KeyHash>,
}

impl Pairing {
    pub(crate) fn new<'a>(leaves: impl Iterator<Item = &'a Leaf>) -> Self {
        let (mut leaves, mut pairs, mut open) = (leaves.peekable(), Vec::new(), Vec::new());
        while let Some(leaf) = leaves.next() {
            // How deep the struct lies that this column shares with the next.
            let depth = leaves.peek().map(|next| {
                let outermost_first = leaf.path.iter().rev().zip(next.path.iter().rev());
                outermost_first.take_while(|(ours, theirs)| ours == theirs).count()
            });
            let closed = open.iter().rev().take_while(|&&open| Some(open) >= depth).count();
            open.truncate(open.len() - closed);
            open.extend(depth);
            pairs.push(closed);
        }
        Self { pairs, stack: Vec::new() }
    }

    /// The keys of `len` rows, given a way to hash each column of them.
    pub(crate) fn hash(
        &mut self,
        len: usize,
        mut column: impl FnMut(usize, &mut [KeyHash]),
    ) -> &mut [KeyHash] {
        let mut end = 0;
        for (index, &pairs) in self.pairs.iter().enumerate() {
            end += len;
            if self.stack.len() < end {
                self.stack.resize(end, KeyHash::default());
            }
            column(index, &mut self.stack[end - len..end]);
            for _ in 0..pairs {
                let (first, second) = self.stack[end - 2 * len..end].split_at_mut(len);
                first.iter_mut().zip(second).for_each(|(a, b)| *a = key::pair(*a, *b));
                end -= len;
            }
        }
        &mut self.stack[..len]
    }
}

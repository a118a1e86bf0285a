//! Collections of keys as hashes: into a filter, or against one.
//!
//! Each piece is first read with the interpreter. What is left of the work needs none, so the
//! filter may be behind a lock.

use std::borrow::Cow;

use arrow_buffer::BooleanBuffer;
use cribble::{HashFilter, KeyColumn, KeyHash};
use cribble_arrow::Keys;
use cribble_keys::Described;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};

use crate::known::Known;
use crate::objects::{self, Asker, Hashed, Lookup};
use crate::pieces::{self, Lent, Piece};
use crate::{error, key};

/// The most hashes of objects that are handed over at once.
const CHUNK: usize = 2048;

/// A piece that is to go into a filter.
pub enum Incoming {
    Objects(Hashed),
    Frame(Vec<String>, Vec<Hashed>),
    Array(Lent),
}

impl Incoming {
    pub fn of(piece: Piece) -> PyResult<Self> {
        Ok(match piece {
            Piece::Objects(objects) => Self::Objects(Hashed::of(objects.iter())?),
            Piece::Frame(names, columns) => {
                let columns = columns.iter().map(|objects| Hashed::of(objects.iter()));
                let columns = columns.collect::<PyResult<Vec<_>>>()?;
                if columns.iter().any(|column| !column.tuples.is_empty()) {
                    return Err(PyTypeError::new_err("a tuple cannot be one value of a frame"));
                }
                Self::Frame(names, columns)
            }
            Piece::Array(array) => Self::Array(array),
        })
    }

    /// Records its kinds, and gives its keys with their columns in the described order.
    pub fn describe(&self, described: &mut Described) -> PyResult<Batch<'_>> {
        match self {
            Self::Objects(hashed) => {
                hashed.describe(described).map(|()| Batch::Objects(Cow::from(&hashed.hashes)))
            }
            Self::Frame(names, columns) => {
                let each =
                    names.iter().zip(columns).map(|(name, it)| KeyColumn::new(name, it.lone));
                let order = described.add(&each.collect::<Vec<_>>()).map_err(error::of_kinds)?;
                let rows = (0..columns[0].hashes.len()).map(|row| {
                    order.iter().map(|&index| columns[index].hashes[row]).reduce(objects::pair)?
                });
                Ok(Batch::Objects(rows.collect()))
            }
            Self::Array(array) => {
                array.keys()?.describe(described).map(Batch::Array).map_err(error::of_keys)
            }
        }
    }
}

/// Keys whose kinds have been recorded.
pub enum Batch<'a> {
    Objects(Cow<'a, [Option<KeyHash>]>),
    Array(Keys),
}

impl Batch<'_> {
    /// Hands over the hashes of the keys that are not null, a few thousand at a time.
    pub fn for_each(&self, mut take: impl FnMut(&[KeyHash]) -> PyResult<()>) -> PyResult<()> {
        match self {
            Self::Objects(hashes) => hashes
                .chunks(CHUNK)
                .try_for_each(|chunk| take(&chunk.iter().flatten().copied().collect::<Vec<_>>())),
            Self::Array(keys) => {
                let mut result = Ok(());
                keys.for_each_batch(|hashes| {
                    if result.is_ok() {
                        result = take(hashes);
                    }
                });
                result
            }
        }
    }
}

/// Records the kinds of a collection, and hands over the hashes of the keys that are not null.
pub fn for_each(
    keys: &Bound<PyAny>,
    described: &mut Described,
    mut take: impl FnMut(&[KeyHash]) -> PyResult<()> + Send,
) -> PyResult<()> {
    pieces::for_each(keys, false, |piece| {
        let incoming = Incoming::of(piece)?;
        keys.py().detach(|| incoming.describe(described)?.for_each(&mut take))
    })
}

/// A piece that a filter is to be asked for.
pub enum Question {
    /// A hash for each row, and the rows that it does not decide.
    Objects(Vec<KeyHash>, Vec<(usize, Lookup)>),
    Array(Lent),
}

impl Question {
    pub fn of(piece: Piece, known: &Known) -> PyResult<Self> {
        let objects = match piece {
            Piece::Objects(objects) => objects,
            Piece::Frame(names, columns) => rows(&names, &columns, known)?,
            Piece::Array(array) => return Ok(Self::Array(array)),
        };
        let (mut hashes, mut others) = (Vec::with_capacity(objects.len()), Vec::new());
        let mut asker = Asker::new(known);
        for object in &objects {
            hashes.push(match key::simple_hash(&object, known.as_is) {
                Some(hash) => hash,
                None => match asker.lookup(&object)? {
                    Lookup::One(hash) => hash,
                    other => {
                        others.push((hashes.len(), other));
                        KeyHash::default()
                    }
                },
            });
        }
        Ok(Self::Objects(hashes, others))
    }

    pub fn answer(&self, filter: &impl HashFilter) -> PyResult<BooleanBuffer> {
        match self {
            Self::Objects(hashes, others) => {
                let mut maybe = vec![true; hashes.len()];
                if filter.hash_tag() == 0 {
                    filter.contains_hashes(hashes, &mut maybe);
                }
                others.iter().for_each(|(row, lookup)| maybe[*row] = answer(filter, lookup));
                Ok(BooleanBuffer::collect_bool(maybe.len(), |row| maybe[row]))
            }
            Self::Array(array) => {
                Ok(array.keys()?.try_probe(filter).map_err(error::of_keys)?.into_parts().0)
            }
        }
    }
}

/// A frame's rows as tuples, with their items in the filter's order.
fn rows<'py>(
    names: &[String],
    columns: &[Bound<'py, PyList>],
    known: &Known,
) -> PyResult<Bound<'py, PyList>> {
    let (py, names) = (columns[0].py(), names.iter().map(String::as_str).collect::<Vec<_>>());
    let order = known.described.ask(&names).map_err(error::of_kinds)?;
    let ordered = PyTuple::new(py, order.into_iter().map(|(index, _)| &columns[index]))?;
    let zipped = py.import("builtins")?.call_method1("zip", ordered)?;
    Ok(py.get_type::<PyList>().call1((zipped,))?.cast_into()?)
}

pub fn answer(filter: &impl HashFilter, lookup: &Lookup) -> bool {
    let passes = |&hash: &KeyHash| filter.hash_tag() != 0 || filter.contains_hash(hash);
    matches!(lookup, Lookup::Null(true)) || lookup.hashes().iter().any(passes)
}

/// For each key, every hash to look up in a structure that holds these columns. A null has none.
pub fn ask(keys: &Bound<PyAny>, held: &[KeyColumn]) -> PyResult<Vec<Vec<KeyHash>>> {
    let (known, mut all) = (Known::new(held.iter().copied().collect(), false), Vec::new());
    pieces::for_each(keys, false, |piece| {
        let first = all.len();
        match Question::of(piece, &known)? {
            Question::Objects(hashes, others) => {
                all.extend(hashes.into_iter().map(|hash| vec![hash]));
                others.iter().for_each(|(row, lookup)| all[first + row] = lookup.hashes().into());
            }
            Question::Array(array) => {
                let keys = array.keys()?;
                all.resize(first + keys.rows(), Vec::new());
                let is_key = |row| keys.nulls().is_none_or(|nulls| nulls.is_valid(row));
                let asked = keys.for_each_asked(&known.described, |from, hashes| {
                    for (row, &hash) in (from..).zip(hashes).filter(|&(row, _)| is_key(row)) {
                        all[first + row].push(hash);
                    }
                });
                asked.map_err(error::of_keys)?;
            }
        }
        Ok(())
    })?;
    Ok(all)
}

//! Python objects as keys, tuples included: what to insert for them, and what to look up.

use cribble::{KeyColumn, KeyHash, Kinds};
use cribble_keys::{Ask, Described, Held, hash};
use pyo3::exceptions::{PyRecursionError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::error;
use crate::key::{self, Key};
use crate::known::Known;

/// Tuples are hashed by recursion, so their depth must be bounded.
const MOST_DEPTH: u32 = 32;

/// A fraction in text may be a decimal, an `f64` or an `f32`. This allows six in a tuple.
const MOST_READINGS: usize = 729;

/// The keys of some objects, and their kinds.
#[derive(Default)]
pub struct Hashed {
    /// `None` for a null, and for a tuple with one.
    pub hashes: Vec<Option<KeyHash>>,
    /// Of the objects that are not tuples.
    pub lone: Kinds,
    /// For each length of tuple, the kinds of its items.
    pub tuples: Vec<Vec<Kinds>>,
}

impl Hashed {
    pub fn of<'py>(objects: impl ExactSizeIterator<Item = Bound<'py, PyAny>>) -> PyResult<Self> {
        let mut all = Self { hashes: Vec::with_capacity(objects.len()), ..Self::default() };
        let mut items = Vec::new();
        for object in objects {
            let hash = if is_tuple(&object) {
                items.clear();
                let mut item = |key: Key| {
                    items.push(key.recorded());
                    Ok(key.hash())
                };
                let hash = fold(&object, 0, &mut item, &|a, b| Ok(pair(a, b)))?;
                all.record(&items);
                hash
            } else {
                key::with(&object, |key| {
                    all.lone |= key.recorded();
                    Ok(key.hash())
                })?
            };
            all.hashes.push(hash);
        }
        Ok(all)
    }

    fn record(&mut self, items: &[Kinds]) {
        match self.tuples.iter_mut().find(|kinds| kinds.len() == items.len()) {
            Some(kinds) => kinds.iter_mut().zip(items).for_each(|(kinds, item)| *kinds |= *item),
            None => self.tuples.push(items.into()),
        }
    }

    pub fn describe(&self, described: &mut Described) -> PyResult<()> {
        // Tuples come first, so that a `None` among them is a missing row.
        for kinds in self.tuples.iter().map(Vec::as_slice).chain([&[self.lone][..]]) {
            let columns: Vec<_> = kinds.iter().map(|&kinds| KeyColumn::new("", kinds)).collect();
            described.add(&columns).map_err(error::of_kinds)?;
        }
        Ok(())
    }
}

pub fn pair(first: Option<KeyHash>, second: Option<KeyHash>) -> Option<KeyHash> {
    Some(hash::pair(first?, second?))
}

/// What decides the answer for one object.
pub enum Lookup {
    /// It is a null, and this is whether one went in.
    Null(bool),
    One(KeyHash),
    /// It is text that may stand for any of these.
    Any(Vec<KeyHash>),
}

impl Lookup {
    pub fn hashes(&self) -> &[KeyHash] {
        match self {
            Self::Null(_) => &[],
            Self::One(hash) => std::slice::from_ref(hash),
            Self::Any(hashes) => hashes,
        }
    }

    fn of(key: Key, held: Held) -> PyResult<Self> {
        let Some(hash) = key.hash().filter(|_| key.kind() != Kinds::NULL || !held.has_null())
        else {
            return Ok(Self::Null(held.has_null()));
        };
        let (Ask::Parse(parser), Key::Text(text)) =
            (held.ask(key.kind()).map_err(error::of_kinds)?, key)
        else {
            return Ok(Self::One(hash));
        };
        Ok(match parser.hashes(text).map_err(error::of_kinds)?[..] {
            [only] => Self::One(only),
            ref several => Self::Any(several.into()),
        })
    }

    fn pair(self, second: Self) -> PyResult<Self> {
        Ok(match (self, second) {
            (Self::One(first), Self::One(second)) => Self::One(hash::pair(first, second)),
            (Self::Null(true), _) | (_, Self::Null(true)) => Self::Null(true),
            (Self::Null(_), _) | (_, Self::Null(_)) => Self::Null(false),
            (first, second) if first.hashes().len() * second.hashes().len() > MOST_READINGS => {
                return Err(PyValueError::new_err("at most six columns give fractions as text"));
            }
            (first, second) => {
                let pairs = |&first| second.hashes().iter().map(move |&it| hash::pair(first, it));
                Self::Any(first.hashes().iter().flat_map(pairs).collect())
            }
        })
    }
}

/// Reads objects as a filter's keys.
pub struct Asker<'a> {
    known: &'a Known,
    /// What the items of the latest tuple met.
    items: Vec<Held>,
}

impl<'a> Asker<'a> {
    pub fn new(known: &'a Known) -> Self {
        Self { known, items: Vec::new() }
    }

    pub fn lookup(&mut self, object: &Bound<PyAny>) -> PyResult<Lookup> {
        if !is_tuple(object) {
            return key::with(object, |key| match self.known.lone {
                Some(held) => Lookup::of(key, held),
                None if key.kind() == Kinds::NULL => {
                    Ok(Lookup::Null(self.known.described.has_null()))
                }
                None => Lookup::of(key, self.held(1)?[0]),
            });
        }
        let mut held = self.held(item_count(object, 0))?.iter();
        let mut item = |key: Key| Lookup::of(key, held.next().copied().unwrap_or(Held::UNKNOWN));
        fold(object, 0, &mut item, &Lookup::pair)
    }

    fn held(&mut self, count: usize) -> PyResult<&[Held]> {
        if self.items.len() != count {
            let columns = self.known.described.ask(&vec![""; count]).map_err(error::of_kinds)?;
            self.items = columns.into_iter().map(|(_, held)| held).collect();
        }
        Ok(&self.items)
    }
}

#[inline(always)]
pub fn is_tuple(object: &Bound<PyAny>) -> bool {
    object.is_instance_of::<PyTuple>()
}

/// How many values [`fold`] meets, unless it fails.
fn item_count(object: &Bound<PyAny>, depth: u32) -> usize {
    match (depth < MOST_DEPTH && is_tuple(object)).then(|| object.cast::<PyTuple>()) {
        Some(Ok(tuple)) => tuple.iter_borrowed().map(|item| item_count(&item, depth + 1)).sum(),
        _ => 1,
    }
}

/// Pairs the items of a tuple from the left, those of an inner tuple first.
fn fold<T>(
    object: &Bound<PyAny>,
    depth: u32,
    item: &mut impl FnMut(Key) -> PyResult<T>,
    pair: &impl Fn(T, T) -> PyResult<T>,
) -> PyResult<T> {
    if !is_tuple(object) {
        return key::with(object, item);
    } else if depth == MOST_DEPTH {
        return Err(PyRecursionError::new_err(format!("a key nests at most {MOST_DEPTH} tuples")));
    }
    let mut items = object.cast::<PyTuple>()?.iter_borrowed();
    let first = items.next().ok_or_else(|| PyValueError::new_err("an empty tuple is no key"))?;
    let first = fold(&first, depth + 1, item, pair)?;
    items.try_fold(first, |paired, next| pair(paired, fold(&next, depth + 1, item, pair)?))
}

//! What all filters that change have in common: threads share them, and they take any kind of key.

use cribble::{Filter, HashFilter, KeyColumn, KeyHash};
use pyo3::prelude::*;

use crate::hashed::{self, Batch, Incoming, Question};
use crate::known::Known;
use crate::objects::{self, Asker, Hashed};
use crate::shared::Shared;
use crate::{error, key, pieces};

pub trait Changes: Send + Sync {
    fn filter(&self) -> &impl HashFilter;

    fn has_keys(&self) -> bool;

    fn describe(&mut self, columns: &[KeyColumn]) -> Result<(), cribble::Error>;

    fn insert(&mut self, hashes: &[KeyHash]) -> PyResult<()>;
}

#[derive(Debug)]
pub struct Changing<F>(Shared<State<F>>);

#[derive(Debug)]
struct State<F> {
    inner: F,
    known: Known,
}

fn known(inner: &impl Changes) -> Known {
    Known::of(inner.filter().key_columns(), inner.has_keys(), inner.filter().hash_tag())
}

impl<F: Changes> Changing<F> {
    pub fn new(inner: F) -> Self {
        Self(Shared::new(State { known: known(&inner), inner }))
    }

    /// Runs without the interpreter.
    pub fn read<R: Send>(&self, py: Python, work: impl FnOnce(&F) -> R + Send) -> R {
        self.0.read_detached(py, |state| work(&state.inner))
    }

    /// Runs without the interpreter.
    pub fn write<R: Send>(&self, py: Python, work: impl FnOnce(&mut F) -> R + Send) -> R {
        self.0.write_detached(py, |state| {
            let result = work(&mut state.inner);
            state.known = known(&state.inner);
            result
        })
    }

    pub fn known(&self, py: Python) -> Known {
        self.0.read(py, |state| state.known.clone())
    }

    /// As `in` answers.
    pub fn contains(&self, object: &Bound<PyAny>) -> PyResult<bool> {
        let py = object.py();
        let as_is = self.with_hash(object, |kind, _, hash| {
            self.0.read(py, |State { inner, known }| {
                known.as_is.intersects(kind).then(|| inner.filter().contains_hash(hash))
            })
        })?;
        as_is.map(Ok).unwrap_or_else(|| {
            let lookup = Asker::new(&self.known(py)).lookup(object)?;
            Ok(self.0.read(py, |state| hashed::answer(state.inner.filter(), &lookup)))
        })
    }

    /// As `contains` answers.
    pub fn mask<'py>(&self, keys: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let py = keys.py();
        pieces::mask(keys, self.known(py).undescribed, |piece| {
            let question = Question::of(piece, &self.known(py))?;
            self.read(py, |inner| question.answer(inner.filter()))
        })
    }

    pub fn add(&self, object: &Bound<PyAny>) -> PyResult<()> {
        self.change_one(object, |inner, hash| inner.insert(&[hash]))?.unwrap_or_else(|| {
            let incoming = Incoming::Objects(Hashed::of([object.clone()].into_iter())?);
            self.0.write(object.py(), |state| state.insert(&incoming))
        })
    }

    pub fn update(&self, keys: &Bound<PyAny>) -> PyResult<()> {
        pieces::for_each(keys, self.known(keys.py()).undescribed, |piece| {
            let incoming = Incoming::of(piece)?;
            self.0.write_detached(keys.py(), |state| state.insert(&incoming))
        })
    }

    /// Runs `work` only for a value that has a key, of a kind that is recorded already.
    #[inline]
    pub fn change_one<R: Send>(
        &self,
        object: &Bound<PyAny>,
        work: impl FnOnce(&mut F, KeyHash) -> R + Send,
    ) -> PyResult<Option<R>> {
        self.with_hash(object, |_, recorded, hash| {
            self.0.write(object.py(), |State { inner, known }| {
                known.has_recorded(recorded).then(|| work(inner, hash))
            })
        })
    }

    /// Records the kinds of some keys, and runs `work` on them without the interpreter.
    pub fn change<R: Send>(
        &self,
        py: Python,
        incoming: &Incoming,
        work: impl FnOnce(&mut F, Batch) -> PyResult<R> + Send,
    ) -> PyResult<R> {
        self.0.write_detached(py, |state| {
            let batch = state.describe(incoming)?;
            work(&mut state.inner, batch)
        })
    }

    /// Tries the short way with a value that has a key: its kind as asked, as recorded, and its hash.
    #[inline]
    fn with_hash<T>(
        &self,
        object: &Bound<PyAny>,
        take: impl FnOnce(cribble::Kinds, cribble::Kinds, KeyHash) -> Option<T>,
    ) -> PyResult<Option<T>> {
        if objects::is_tuple(object) {
            return Ok(None);
        }
        key::with(object, |key| {
            Ok(key.hash().and_then(|hash| take(key.kind(), key.recorded(), hash)))
        })
    }
}

impl<F: Changes> State<F> {
    fn insert(&mut self, incoming: &Incoming) -> PyResult<()> {
        self.describe(incoming)?.for_each(|hashes| self.inner.insert(hashes))
    }

    /// Comes before the keys go in, so that the filter never holds a kind that it does not know of.
    fn describe<'a>(&mut self, incoming: &'a Incoming) -> PyResult<Batch<'a>> {
        let mut described = self.known.described.clone();
        let batch = incoming.describe(&mut described)?;
        if described != self.known.described && !self.known.undescribed {
            self.inner.describe(&described.columns()).map_err(error::of_library)?;
            self.known = known(&self.inner);
        }
        Ok(batch)
    }
}

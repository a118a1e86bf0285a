//! A mutable Bloom filter that refuses keys, and unions, that would spoil its rate.

use cribble::{Family, Filter, HashFilter, KeyColumn, KeyHash, MutableBloom, Spec};
use pyo3::exceptions::{PyOverflowError, PyValueError};
use pyo3::prelude::*;

use crate::changing::Changes;
use crate::error;

/// A key sets at most so many bits, so the rate grows at most as this power of the keys.
const MOST_BITS: f64 = 16.0;

/// With room for a smaller share of keys than this, the filter is full. That bounds how often all
/// its bits are read.
const LEAST_GROWTH: f64 = 0.002;

/// So many keys that rounding the size up to whole blocks does not show in a rate.
const MANY: u64 = 1 << 24;

/// What a filter was made for. Its bytes do not say, so a pickle carries this beside them.
#[derive(Clone, Copy, Debug, PartialEq, FromPyObject, IntoPyObject)]
#[pyo3(from_item_all)]
pub struct Promise {
    fpr: f64,
    capacity: u64,
    /// How many it had then. Folding takes capacity away with them.
    blocks: u64,
    fixed: bool,
}

#[derive(Debug)]
pub struct Limited {
    pub bloom: MutableBloom,
    pub promise: Promise,
    /// How many new keys may go in before the rate is read off the bits again.
    room: u64,
    is_full: bool,
}

impl Limited {
    pub fn new(spec: Spec, capacity: u64, fixed: bool) -> Result<Self, cribble::Error> {
        let bloom = MutableBloom::new(spec, capacity)?;
        let fpr = spec.fpr().map_or_else(|| spec.estimate_fpr(MANY), Ok)?;
        let promise = Promise { fpr, capacity, blocks: bloom.blocks(), fixed };
        Ok(Self { room: capacity, ..Self::of(bloom, promise) })
    }

    /// Stored bytes tell only how many bits a key sets. A spec chooses that number for loads of up
    /// to a third more than set half the bits. With no `fpr` this stops at a quarter more, which
    /// keeps a filter of the default rate under twice that.
    pub fn open(bytes: &[u8], fpr: Option<f64>, fixed: bool) -> Result<Self, cribble::Error> {
        let bloom = MutableBloom::open(bytes, 0)?;
        let (fpr, capacity) = match fpr {
            Some(fpr) => Spec::with_fpr(Family::Blocked, fpr).map(|_| (fpr, 0))?,
            None => {
                let capacity = bloom.capacity() * 5 / 4;
                let bits = 512.0 * bloom.blocks() as f64 / capacity as f64;
                (Spec::nearest_bits(Family::Blocked, bits)?.estimate_fpr(MANY)? / 2.0, capacity)
            }
        };
        let promise = Promise { fpr, capacity, blocks: bloom.blocks(), fixed };
        Ok(Self::of(bloom, promise))
    }

    fn of(bloom: MutableBloom, promise: Promise) -> Self {
        Self { bloom, promise, room: 0, is_full: false }
    }

    pub fn set_promise(&mut self, promise: Promise) {
        (self.promise, self.room, self.is_full) = (promise, 0, false);
    }

    pub fn fold_within(&mut self, fpr: f64) -> Result<u32, cribble::Error> {
        let halvings = self.bloom.fold_within(fpr)?;
        if halvings > 0 {
            self.set_promise(Promise { fpr: self.promise.fpr.max(fpr), ..self.promise });
        }
        Ok(halvings)
    }

    /// A filter of the keys of both, with this one's promise. `other` is a copy, which it is made in.
    pub fn union(&self, mut other: MutableBloom, theirs: Promise) -> PyResult<Self> {
        let advice = "give both one capacity and rate";
        let made_alike =
            (self.promise.capacity, self.promise.blocks) == (theirs.capacity, theirs.blocks);
        if other.blocks() < self.bloom.blocks() && !made_alike {
            let (ours, theirs) = (self.bloom.blocks(), other.blocks());
            let why = format!("the filters differ in their number of blocks, {ours} and {theirs}");
            return Err(PyValueError::new_err(format!("{why}: {advice}")));
        }
        other.merge(&self.bloom).map_err(|error| match error {
            cribble::Error::Mismatch { what, expected, found, .. } => PyValueError::new_err(
                format!("the filters differ in their {what}, {found} and {expected}: {advice}"),
            ),
            _ => error::of_library(error),
        })?;
        let union = Self::of(other, self.promise);
        // The estimate of distinct keys is off by about a third of their square root.
        let (capacity, bloom) = (union.capacity(), &union.bloom);
        let is_kept = self.promise.fixed && bloom.blocks() == self.bloom.blocks()
            || bloom.key_count() <= capacity
            || bloom.distinct_keys() <= capacity + capacity.isqrt()
            || bloom.expected_fpr() <= self.promise.fpr.max(self.bloom.expected_fpr());
        if !is_kept {
            let (rate, fpr) = (bloom.expected_fpr(), self.promise.fpr);
            return Err(PyValueError::new_err(format!(
                "the union's rate would be {rate:.2e}, and the filter was made for {fpr:.2e}: give \
                 both the capacity for all their keys, or use a DynamicFilter, which grows"
            )));
        }
        Ok(union)
    }

    fn capacity(&self) -> u64 {
        let Promise { capacity, blocks, .. } = self.promise;
        capacity / (blocks / self.bloom.blocks()).max(1)
    }

    /// Reads the bits. The capacity is always taken, however they happened to fall.
    fn measure_room(&self) -> u64 {
        let (keys, rate) = (self.bloom.distinct_keys(), self.bloom.expected_fpr());
        if keys == 0 {
            return self.capacity().max(1);
        }
        // Halved, since in a small filter a few keys can raise the rate by more than their share.
        let growth = ((2.0 * self.promise.fpr / rate).powf(1.0 / MOST_BITS) - 1.0) / 2.0;
        let by_rate = if growth < LEAST_GROWTH { 0 } else { (keys as f64 * growth) as u64 };
        by_rate.max(self.capacity().saturating_sub(keys))
    }

    #[cold]
    fn insert_near_limit(&mut self, hashes: &[KeyHash]) -> PyResult<()> {
        // A key that passes already sets no bit.
        let answers = self.bloom.contains_each_hash(hashes.iter().copied());
        let new = answers.filter(|maybe| !maybe).count() as u64;
        if let Some(room) = self.room.checked_sub(new) {
            self.room = room;
            self.bloom.insert_hashes(hashes);
            return Ok(());
        }
        for &hash in hashes {
            if !self.bloom.contains_hash(hash) {
                if self.room == 0 && !self.is_full {
                    self.room = self.measure_room();
                    self.is_full = self.room == 0;
                }
                self.room = self.room.checked_sub(1).ok_or_else(|| self.refusal())?;
            }
            self.bloom.insert_hash(hash);
        }
        Ok(())
    }

    fn refusal(&self) -> PyErr {
        PyOverflowError::new_err(format!(
            "the MutableFilter is full: it keeps its keys, but more would pass twice its rate of \
             {:.2e}. Use a DynamicFilter, which grows, or a larger capacity, or fixed=True to let \
             the rate rise",
            self.promise.fpr
        ))
    }
}

impl Changes for Limited {
    fn filter(&self) -> &impl HashFilter {
        &self.bloom
    }

    fn has_keys(&self) -> bool {
        self.bloom.key_count() > 0
    }

    fn describe(&mut self, columns: &[KeyColumn]) -> Result<(), cribble::Error> {
        self.bloom.describe(columns)
    }

    #[inline]
    fn insert(&mut self, hashes: &[KeyHash]) -> PyResult<()> {
        match self.room.checked_sub(hashes.len() as u64) {
            Some(room) => self.room = room,
            None if self.promise.fixed => {}
            None => return self.insert_near_limit(hashes),
        }
        self.bloom.insert_hashes(hashes);
        Ok(())
    }
}

//! Keys that are tried on many tables: sorted once, and hashed once for each function.

use std::sync::OnceLock;

use crate::error::Error;

/// The engines' hash functions.
#[derive(Clone, Copy)]
pub(crate) enum Function {
    Cribble,
    RocksDb64,
    RocksDb32,
    LevelDb,
    Cassandra,
    Jenkins,
    Murmur,
    Murmur3,
}

const FUNCTIONS: usize = Function::Murmur3 as usize + 1;

/// Room for any of their results.
type Hash = (u64, u64);

/// A key that may remember its hashes.
pub(crate) trait Key: Copy {
    fn bytes(&self) -> &[u8];

    /// `compute` is that function.
    fn hash(self, function: Function, compute: impl Fn(&[u8]) -> Hash) -> Hash;
}

impl Key for &[u8] {
    #[inline]
    fn bytes(&self) -> &[u8] {
        self
    }

    #[inline]
    fn hash(self, _: Function, compute: impl Fn(&[u8]) -> Hash) -> Hash {
        compute(self)
    }
}

#[derive(Debug)]
pub(crate) struct Keys {
    /// The caller's, and then their other spellings.
    keys: Vec<Vec<u8>>,
    /// For each of those other spellings, the number of its key. They ascend.
    respelled: Vec<usize>,
    /// The keys' numbers in bytewise order.
    sorted: Vec<usize>,
    hashes: [OnceLock<Vec<Hash>>; FUNCTIONS],
}

/// One of some [`Keys`].
#[derive(Clone, Copy)]
pub(crate) struct Member<'a>(&'a Keys, usize);

impl Key for Member<'_> {
    fn bytes(&self) -> &[u8] {
        self.0.get(self.1)
    }

    fn hash(self, function: Function, compute: impl Fn(&[u8]) -> Hash) -> Hash {
        let Self(Keys { keys, hashes, .. }, number) = self;
        hashes[function as usize].get_or_init(|| keys.iter().map(|key| compute(key)).collect())
            [number]
    }
}

impl Keys {
    pub(crate) fn new(keys: Vec<Vec<u8>>) -> Self {
        let mut sorted: Vec<usize> = (0..keys.len()).collect();
        sorted.sort_unstable_by_key(|&number| &keys[number]);
        Self { keys, respelled: Vec::new(), sorted, hashes: Default::default() }
    }

    pub(crate) fn with_spellings(self, respell: impl Fn(&[u8]) -> Option<Vec<u8>>) -> Self {
        let numbered = self.given().iter().enumerate();
        let (respelled, others): (_, Vec<_>) =
            numbered.filter_map(|(number, key)| Some((number, respell(key)?))).unzip();
        Self { respelled, ..Self::new([self.given(), &others].concat()) }
    }

    /// The same key as it is otherwise spelled.
    pub(crate) fn other_spelling(&self, number: usize) -> Option<&[u8]> {
        let given = self.given().len();
        let other = match number.checked_sub(given) {
            Some(index) => self.respelled[index],
            None => given + self.respelled.binary_search(&number).ok()?,
        };
        Some(self.get(other))
    }

    /// Turns the numbers of other spellings into those of their keys.
    pub(crate) fn to_given(&self, numbers: &mut Vec<usize>) {
        let given = self.given().len();
        for number in numbers.iter_mut().filter(|number| **number >= given) {
            *number = self.respelled[*number - given];
        }
        numbers.sort_unstable();
        numbers.dedup();
    }

    pub(crate) fn len(&self) -> usize {
        self.keys.len()
    }

    pub(crate) fn given(&self) -> &[Vec<u8>] {
        &self.keys[..self.keys.len() - self.respelled.len()]
    }

    pub(crate) fn get(&self, number: usize) -> &[u8] {
        &self.keys[number]
    }

    /// Those in the range, or all of them.
    pub(crate) fn within(
        &self,
        range: Option<&KeyRange>,
    ) -> impl Iterator<Item = Member<'_>> + use<'_> {
        let mut numbers = &self.sorted[..];
        if let Some(KeyRange { first, last }) = range {
            numbers = &numbers[numbers.partition_point(|&n| self.keys[n] < *first)..];
            numbers = &numbers[..numbers.partition_point(|&n| self.keys[n] <= *last)];
        }
        numbers.iter().map(|&number| Member(self, number))
    }
}

/// Bounds on a table's keys in bytewise order, both included.
#[derive(Debug)]
pub(crate) struct KeyRange {
    first: Vec<u8>,
    last: Vec<u8>,
}

impl KeyRange {
    /// `None` if they are not in order, and so not to be trusted.
    pub(crate) fn new(first: &[u8], last: &[u8]) -> Option<Self> {
        (first <= last).then(|| Self { first: first.to_vec(), last: last.to_vec() })
    }

    pub(crate) fn contains(&self, key: &[u8]) -> bool {
        (&*self.first..=&*self.last).contains(&key)
    }
}

/// What a [`Search`](crate::Search) finds in one table.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Matches {
    /// The numbers of the keys that the table may hold, counted from 0 and in order.
    pub keys: Vec<usize>,
    /// Why no filter could rule some of them out, or which Parquet column was taken.
    pub note: Option<String>,
    /// Why a key is no value of the Parquet column's kind. Such keys are not ruled out. One that is
    /// only too large or too fine for the column's type is simply not there.
    pub misfit: Option<Error>,
}

impl Matches {
    pub(crate) fn of<'a>(
        held: impl IntoIterator<Item = Member<'a>>,
        doubt: Option<&str>,
        filtered: bool,
    ) -> Self {
        let keys: Vec<usize> = held.into_iter().map(|Member(_, number)| number).collect();
        let note = doubt.or((!filtered).then_some("no filter")).filter(|_| !keys.is_empty());
        Self { note: note.map(String::from), keys, misfit: None }
    }
}

//! The keys that go into the filters, and the probes that are put to them.

use cribble::KeyHash;

use crate::results::{CACHED, LARGE, LARGE_TABLE, MANY, SMALL_TABLE};

/// The probes in one call. Every workload's number of filters divides it.
pub const CALL: usize = 4096;

/// Keys are numbered. The first `keys` go into the first filter, the next into the second, and so
/// on; numbers past the last filter are absent.
pub struct Workload {
    pub name: &'static str,
    pub filters: usize,
    /// In each filter.
    pub keys: usize,
    /// How many times each filter is timed being built.
    pub builds: usize,
    /// The length of each stream of probes, a multiple of `sample`.
    pub probes: usize,
    /// The probes in one timed sample, a multiple of [`CALL`].
    pub sample: usize,
    /// How many absent keys measure a rate, a multiple of [`CALL`].
    pub rate_probes: usize,
}

/// `shrink`, a power of two up to 512, divides the two largest. A smoke run makes all tiny.
pub fn workloads(rounds: usize, shrink: usize, smoke: bool) -> [Workload; 5] {
    let of = |name, filters, keys, builds, probes| match smoke {
        // About 30,000 false positives put a rate within 0.6% of itself (one standard error).
        false => {
            Workload { name, filters, keys, builds, probes, sample: 1 << 16, rate_probes: 1 << 22 }
        }
        true => {
            let (filters, keys) = (filters.min(4), keys.min(100_000) / 5);
            Workload {
                name,
                filters,
                keys,
                builds: 1,
                probes: CALL,
                sample: CALL,
                rate_probes: 8 * CALL,
            }
        }
    };
    // In cache, the stream leaves room there for the filter and is still more than a branch
    // predictor can learn. Out of cache it touches 256 MB of lines before it comes round again.
    [
        of(SMALL_TABLE, 1, 10_000, rounds, 1 << 16),
        of(CACHED, 1, 100_000, rounds, 1 << 16),
        of(LARGE_TABLE, 1, 1_000_000, rounds.div_ceil(8), 1 << 16),
        of(MANY, 1024 / shrink, 100_000, 1, 1 << 22),
        of(LARGE, 1, 100_000_000 / shrink, rounds.div_ceil(10), 1 << 22),
    ]
}

pub fn hash(number: u64) -> u64 {
    KeyHash::of_u64(number).to_raw()
}

/// A key as an engine has them: "user" and twelve scattered digits, after YCSB's.
pub type Text = [u8; 16];

pub fn text(number: u64) -> Text {
    // A product with a number that is prime to ten keeps distinct numbers distinct.
    let digits = u128::from(number) * 618_033_988_749 % 1_000_000_000_000;
    format!("user{digits:012}").as_bytes().try_into().expect("four bytes and twelve")
}

impl Workload {
    pub fn total_keys(&self) -> usize {
        self.filters * self.keys
    }

    pub fn members(&self) -> Vec<u64> {
        (0..self.total_keys() as u64).map(hash).collect()
    }

    /// The numbers of members and absent keys, as many of each, shuffled. Member `i` is in filter
    /// `i % filters`.
    pub fn mixed(&self) -> Vec<u64> {
        let mut random = fastrand::Rng::with_seed(1);
        let mut is_member: Vec<bool> = (0..self.probes).map(|i| i % 2 == 0).collect();
        random.shuffle(&mut is_member);
        let number = |(i, member)| match member {
            true => i % self.filters * self.keys + random.usize(..self.keys),
            false => self.total_keys() + i,
        };
        is_member.into_iter().enumerate().map(number).map(|number| number as u64).collect()
    }

    /// The numbers of keys that are in no filter, nor in the mixed stream.
    pub fn absent(&self, count: usize) -> Vec<u64> {
        ((self.total_keys() + self.probes) as u64..).take(count).collect()
    }
}

/// The same probes in each form that a call may take. A form that nothing asks for is empty.
#[derive(Clone, Copy, Default)]
pub struct Probes<'a> {
    pub numbers: &'a [u64],
    pub hashes: &'a [u64],
    /// The numbers' eight bytes.
    pub keys: &'a [&'a [u8]],
    /// See [`text`].
    pub texts: &'a [&'a [u8]],
}

impl Probes<'_> {
    /// The probes of the call with this index.
    pub fn call(self, index: usize) -> Self {
        fn part<T>(all: &[T], index: usize) -> &[T] {
            all.get(index * CALL..(index + 1) * CALL).unwrap_or_default()
        }
        Self {
            numbers: part(self.numbers, index),
            hashes: part(self.hashes, index),
            keys: part(self.keys, index),
            texts: part(self.texts, index),
        }
    }

    pub fn calls(self) -> usize {
        self.numbers.len() / CALL
    }
}

/// Lends `work` the probes for these numbers, as keys too if `as_keys`.
pub fn with_probes<T>(numbers: &[u64], as_keys: bool, work: impl FnOnce(Probes) -> T) -> T {
    let hashes: Vec<u64> = numbers.iter().copied().map(hash).collect();
    let keyed = if as_keys { numbers } else { &[] };
    let keys: Vec<u8> = keyed.iter().flat_map(|number| number.to_le_bytes()).collect();
    let texts: Vec<u8> = keyed.iter().copied().flat_map(text).collect();
    let [keys, texts] = [keys.chunks(8), texts.chunks(16)].map(Vec::from_iter);
    work(Probes { numbers, hashes: &hashes, keys: &keys, texts: &texts })
}

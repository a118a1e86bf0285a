//! The keys that go into the filters, and the probes that are put to them.

use std::iter;

use cribble::KeyHash;

use crate::subject::Call;

/// The probes in one timed iteration. Only a smoke run is unoptimised, and it wants to be short.
pub const PASS: usize = if cfg!(debug_assertions) { 1 << 13 } else { 1 << 16 };

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Cached,
    Uncached,
    /// Keys of this many bytes, a multiple of eight.
    ByteKeys(usize),
    ManyFilters,
}

impl Kind {
    pub fn has(self, call: Call) -> bool {
        match call {
            Call::Batch | Call::Batches(_) | Call::Single => self.times_builds(),
            Call::Any | Call::Reopen => self == Self::Cached,
            Call::Floor => self == Self::Uncached,
            Call::Keys => matches!(self, Self::ByteKeys(_)),
            Call::InTurn => self == Self::ManyFilters,
        }
    }

    pub fn times_builds(self) -> bool {
        matches!(self, Self::Cached | Self::Uncached)
    }
}

/// Keys are numbered. The first `keys` go into the first filter, the next into the second, and so
/// on; numbers past the last filter are strangers.
pub struct Workload {
    pub name: &'static str,
    pub kind: Kind,
    pub filters: usize,
    /// In each filter.
    pub keys: usize,
    /// The length of the probe stream, a multiple of [`PASS`].
    pub probes: usize,
}

pub struct Members {
    hashes: Vec<KeyHash>,
    each: usize,
}

impl Members {
    pub fn sets(&self) -> impl Iterator<Item = &[KeyHash]> {
        self.hashes.chunks(self.each)
    }
}

/// Members and strangers in equal number, shuffled.
pub struct Stream {
    pub hashes: Vec<KeyHash>,
    pub is_member: Vec<bool>,
    /// The keys end to end, where the workload has byte keys.
    bytes: Vec<u8>,
}

impl Stream {
    pub fn keys(&self) -> Vec<&[u8]> {
        self.bytes.chunks((self.bytes.len() / self.hashes.len()).max(1)).collect()
    }
}

impl Workload {
    pub fn total_keys(&self) -> usize {
        self.filters * self.keys
    }

    pub fn members(&self) -> Members {
        Members { hashes: (0..self.total_keys()).map(|n| self.hash(n)).collect(), each: self.keys }
    }

    pub fn stream(&self) -> Stream {
        let mut random = fastrand::Rng::with_seed(1);
        let mut is_member: Vec<bool> = (0..self.probes).map(|i| i % 2 == 0).collect();
        random.shuffle(&mut is_member);
        let number = |(i, &member)| match member {
            // Each pass starts again at the first filter.
            true => i % PASS % self.filters * self.keys + random.usize(..self.keys),
            false => self.total_keys() + i,
        };
        let numbers: Vec<usize> = is_member.iter().enumerate().map(number).collect();
        Stream {
            hashes: numbers.iter().map(|&n| self.hash(n)).collect(),
            bytes: numbers.iter().flat_map(|&n| self.key(n)).collect(),
            is_member,
        }
    }

    /// The hashes of `count` keys that are in no filter.
    pub fn strangers(&self, count: usize) -> Vec<KeyHash> {
        (0..count).map(|i| KeyHash::of_u64((self.total_keys() + i) as u64)).collect()
    }

    fn key(&self, number: usize) -> impl Iterator<Item = u8> {
        let length = if let Kind::ByteKeys(length) = self.kind { length } else { 0 };
        iter::repeat_n((number as u64).to_le_bytes(), length / 8).flatten()
    }

    fn hash(&self, number: usize) -> KeyHash {
        match self.kind {
            Kind::ByteKeys(_) => KeyHash::of(&self.key(number).collect::<Vec<u8>>()),
            _ => KeyHash::of_u64(number as u64),
        }
    }
}

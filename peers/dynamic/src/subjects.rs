//! The filters, behind one trait. All hash a key as cribble does, since the cuckoo crates' default,
//! SipHash, would take longer than the probe.

use std::hash::Hasher;

use cribble::{DynamicFilter, HashFilter, KeyHash};

pub const FPR: f64 = 0.01;

pub trait Subject: Sized {
    const NAME: &str;

    /// One for so many keys, or one that starts small, if it can grow.
    fn new(capacity: Option<usize>) -> Option<Self>;
    /// Whether it could.
    fn insert(&mut self, key: u64) -> bool;
    fn remove(&mut self, key: u64) -> bool;
    fn contains(&self, key: u64) -> bool;
    fn bytes(&self) -> usize;

    /// Answers a batch, and says whether it has a way to.
    fn contains_all(&self, _keys: &[u64], _out: &mut [bool]) -> bool {
        false
    }
}

/// The capacity that a peer starts from when it has to grow.
const SMALL: usize = 1024;

#[inline(always)]
fn hash(key: u64) -> u64 {
    KeyHash::of_u64(key).to_raw()
}

/// Hashes the last thing written, which is a key or a fingerprint.
#[derive(Clone, Default)]
pub struct Xxh3(u64);

impl Hasher for Xxh3 {
    #[inline(always)]
    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
    }

    #[inline(always)]
    fn write_u64(&mut self, word: u64) {
        self.0 = word;
    }

    #[inline(always)]
    fn write_usize(&mut self, word: usize) {
        self.0 = word as u64;
    }

    #[inline(always)]
    fn finish(&self) -> u64 {
        hash(self.0)
    }
}

/// Hashes a batch a part at a time, for a filter that probes hashes.
fn in_hashes(keys: &[u64], out: &mut [bool], probe: impl Fn(&[KeyHash], &mut [bool])) -> bool {
    let mut hashes = [KeyHash::default(); 2048];
    for (keys, out) in keys.chunks(hashes.len()).zip(out.chunks_mut(hashes.len())) {
        KeyHash::of_u64s(keys, &mut hashes[..keys.len()]);
        probe(&hashes[..keys.len()], out);
    }
    true
}

/// The three operations, each with its arguments' names, so that they inline into the timed loops.
macro_rules! operations {
    (|$it:ident, $key:ident| $insert:expr, $remove:expr, $contains:expr) => {
        #[inline(always)]
        fn insert(&mut self, $key: u64) -> bool {
            let $it = self;
            $insert
        }

        #[inline(always)]
        fn remove(&mut self, $key: u64) -> bool {
            let $it = self;
            $remove
        }

        #[inline(always)]
        fn contains(&self, $key: u64) -> bool {
            let $it = self;
            $contains
        }
    };
}

impl Subject for DynamicFilter {
    const NAME: &str = "cribble";

    fn new(capacity: Option<usize>) -> Option<Self> {
        Self::with_capacity(FPR, capacity.unwrap_or(0) as u64).ok()
    }

    operations!(
        |it, key| it.insert_hash(KeyHash::of_u64(key)).is_ok(),
        it.remove_hash(KeyHash::of_u64(key)),
        it.contains_hash(KeyHash::of_u64(key))
    );

    fn bytes(&self) -> usize {
        self.memory_in_bytes()
    }

    fn contains_all(&self, keys: &[u64], out: &mut [bool]) -> bool {
        in_hashes(keys, out, |hashes, out| self.contains_hashes(hashes, out))
    }
}

impl Subject for qfilter::Filter {
    const NAME: &str = "qfilter";

    /// It has to be told how far it may grow, and is told cribble's limit.
    fn new(capacity: Option<usize>) -> Option<Self> {
        match capacity {
            Some(keys) => Self::new(keys as u64, FPR).ok(),
            None => Self::new_resizeable(SMALL as u64, 4_000_000_000, FPR).ok(),
        }
    }

    operations!(
        |it, key| it.insert_fingerprint(true, hash(key)).is_ok(),
        it.remove_fingerprint(hash(key)),
        it.contains_fingerprint(hash(key))
    );

    fn bytes(&self) -> usize {
        self.memory_usage()
    }
}

/// Its fingerprints have 8 bits, whatever rate is wanted.
impl Subject for cuckoofilter::CuckooFilter<Xxh3> {
    const NAME: &str = "cuckoofilter";

    fn new(capacity: Option<usize>) -> Option<Self> {
        capacity.map(Self::with_capacity)
    }

    operations!(|it, key| it.add(&key).is_ok(), it.delete(&key), it.contains(&key));

    fn bytes(&self) -> usize {
        self.memory_usage()
    }
}

/// Its default of 16 bits a fingerprint is the least that reaches the rate.
impl Subject for atomic_cuckoo_filter::CuckooFilter<Xxh3> {
    const NAME: &str = "atomic-cuckoo-filter";

    fn new(capacity: Option<usize>) -> Option<Self> {
        atomic_cuckoo_filter::CuckooFilterBuilder::default().capacity(capacity?).build().ok()
    }

    operations!(
        |it, key| Self::insert(it, &key).is_ok(),
        Self::remove(it, &key),
        it.contains(&key)
    );

    fn bytes(&self) -> usize {
        2 * self.capacity()
    }
}

impl Subject for scalable_cuckoo_filter::ScalableCuckooFilter<u64, Xxh3> {
    const NAME: &str = "scalable_cuckoo_filter";

    fn new(capacity: Option<usize>) -> Option<Self> {
        let builder = scalable_cuckoo_filter::ScalableCuckooFilterBuilder::new();
        let builder = builder.initial_capacity(capacity.unwrap_or(SMALL));
        Some(builder.false_positive_probability(FPR).hasher(Xxh3(0)).finish())
    }

    operations!(
        |it, key| {
            it.insert(&key);
            true
        },
        it.remove(&key),
        it.contains(&key)
    );

    fn bytes(&self) -> usize {
        self.bits() as usize / 8
    }
}

impl Subject for autoscale_cuckoo_filter::CuckooFilter<u64, Xxh3> {
    const NAME: &str = "autoscale_cuckoo_filter";

    fn new(capacity: Option<usize>) -> Option<Self> {
        let builder = autoscale_cuckoo_filter::CuckooFilterBuilder::new();
        let builder = builder.initial_capacity(capacity.unwrap_or(SMALL));
        Some(builder.false_positive_probability(FPR).hasher(Xxh3(0)).finish())
    }

    operations!(
        |it, key| {
            it.add_hash(hash(key));
            true
        },
        it.remove_hash(hash(key)),
        it.contains_hash(hash(key))
    );

    fn bytes(&self) -> usize {
        self.bytes()
    }

    fn contains_all(&self, keys: &[u64], out: &mut [bool]) -> bool {
        let probe = |hashes: &[KeyHash], out: &mut [bool]| {
            self.contains_hash_batch_into(bytemuck::cast_slice(hashes), out);
        };
        in_hashes(keys, out, probe)
    }
}

//! Fuzzer-chosen filters.

use cribble::{Family, KeyHash, RangeBuilder, Spec};
use libfuzzer_sys::arbitrary::{self, Arbitrary};

#[path = "../tests/common/reference.rs"]
pub mod reference;

/// A spec and its keys.
#[derive(Arbitrary, Debug)]
pub struct Recipe {
    family: u8,
    size: u16,
    by_rate: bool,
    partition: Option<u8>,
    /// How many hashed counters to add, so that short inputs reach later layers and partitions.
    counters: u16,
    raw: Vec<u64>,
}

impl Recipe {
    pub fn spec(&self) -> Spec {
        let families = [Family::Blocked, Family::Ribbon, Family::RibbonCompact, Family::Classic];
        let family = families[usize::from(self.family) % families.len()];
        let share = f64::from(self.size) / f64::from(u16::MAX);
        let spec = match self.by_rate {
            true => Spec::with_fpr(family, 0.5f64.powf(1.0 + 24.0 * share)),
            false => Spec::with_bits(family, 1.0 + 31.0 * share),
        };
        let spec = spec.unwrap();
        self.partition
            .and_then(|size| spec.partitioned(256 + 8 * u32::from(size)).ok())
            .unwrap_or(spec)
    }

    pub fn hashes(&self) -> Vec<KeyHash> {
        let counters = (0..u64::from(self.counters % 2048)).map(KeyHash::of_u64);
        self.raw.iter().copied().map(KeyHash::from_raw).chain(counters).collect()
    }

    /// The hashes' own bytes as sorted keys, and a filter of them routed by key range, with their
    /// first bytes as prefixes.
    pub fn by_range(&self) -> Option<(Vec<[u8; 8]>, Vec<u8>)> {
        let mut keys: Vec<_> =
            self.hashes().iter().map(|hash| hash.to_raw().to_be_bytes()).collect();
        keys.sort_unstable();
        let (mut builder, mut stored) = (RangeBuilder::new(self.spec()).ok()?, Vec::new());
        keys.iter().for_each(|key| stored.extend(builder.add_with_prefix(key, 1).unwrap()));
        stored.extend(builder.finish().unwrap());
        Some((keys, stored))
    }
}

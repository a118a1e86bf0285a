//! Fuzzer-chosen filters.

use cribble::{Family, KeyHash, RangeBuilder, Spec};
use libfuzzer_sys::arbitrary::{self, Arbitrary};

use crate::described::{Columns, Rule};

/// A spec and its keys.
#[derive(Arbitrary, Debug)]
pub struct Recipe {
    family: u8,
    size: u16,
    by_rate: bool,
    partition: Option<u8>,
    pub rule: Option<Rule>,
    pub columns: Columns,
    /// How many hashed counters to add, so that short inputs reach later layers and partitions.
    counters: u16,
    /// Runs of hashes as a weak function would give them: a start, a step and a count.
    runs: [Option<(u64, u64, u8)>; 2],
    raw: Vec<u64>,
}

impl Recipe {
    pub fn spec(&self) -> Spec {
        let families = [
            Family::Blocked,
            Family::BlockedXor,
            Family::Ribbon,
            Family::RibbonCompact,
            Family::Classic,
        ];
        let family = families[usize::from(self.family) % families.len()];
        let share = f64::from(self.size) / f64::from(u16::MAX);
        let spec = match self.by_rate {
            true => Spec::nearest_fpr(family, 0.5f64.powf(1.0 + 31.0 * share)),
            false => Spec::nearest_bits(family, 1.0 + 31.0 * share),
        };
        let spec = spec.unwrap();
        self.partition
            .and_then(|size| spec.partitioned(256 + 8 * u32::from(size)).ok())
            .unwrap_or(spec)
    }

    /// The highest rate that a filter of the hashes may have. No size lets a blocked XOR line tell
    /// apart hashes that differ in a few bits, so with weak ones it only reports what it got.
    pub fn highest_rate(&self) -> f64 {
        let weak = !self.raw.is_empty() || self.runs.iter().any(Option::is_some);
        let excused = weak && self.spec().family() == Family::BlockedXor;
        self.spec().fpr().filter(|_| !excused).unwrap_or(1.0)
    }

    pub fn hashes(&self) -> Vec<KeyHash> {
        // A few recipes pass 10,000 keys, where `bits=` starts to cap the size.
        let count =
            if self.counters >> 8 == 0xAB { self.counters / 4 } else { self.counters % 2048 };
        let runs = self.runs.iter().flatten().flat_map(|&(start, step, count)| {
            (0..count.into()).map(move |i| start.wrapping_add(step.wrapping_mul(i)))
        });
        let raw = self.raw.iter().copied().chain(runs).map(KeyHash::from_raw);
        raw.chain((0..count.into()).map(KeyHash::of_u64)).collect()
    }

    /// The hashes' own bytes as sorted keys of 0 to 8 bytes.
    pub fn keys(&self) -> Vec<Vec<u8>> {
        let key =
            |hash: KeyHash| hash.to_raw().to_be_bytes()[..hash.to_raw() as usize % 9].to_vec();
        let mut keys: Vec<_> = self.hashes().into_iter().map(key).collect();
        keys.sort_unstable();
        keys
    }

    fn spec_with_rule(&self) -> Spec {
        self.rule.map_or(self.spec(), |rule| self.spec().with_prefixes(rule.get()).unwrap())
    }

    /// A filter of [`keys`](Self::keys) routed by key range. With no rule, their first bytes are
    /// its prefixes.
    pub fn by_range(&self) -> Option<Vec<u8>> {
        let (mut builder, mut stored) =
            (RangeBuilder::new(self.spec_with_rule()).ok()?, Vec::new());
        for key in self.keys() {
            match self.rule {
                Some(_) => builder.add_into(&key, &mut stored).unwrap(),
                None => builder.add_with_prefix_into(&key, 1, &mut stored).unwrap(),
            }
        }
        builder.describe(&self.columns.get()).unwrap();
        builder.finish_into(&mut stored).unwrap();
        Some(stored)
    }

    /// A filter of [`keys`](Self::keys), with the rule's prefixes.
    pub fn by_key(&self) -> Vec<u8> {
        let mut builder = self.spec_with_rule().builder();
        self.keys().iter().for_each(|key| builder.add(key));
        builder.describe(&self.columns.get()).unwrap();
        builder.finish().unwrap().into()
    }

    /// A filter of the hashes.
    pub fn stored(&self) -> Vec<u8> {
        let mut builder = self.spec().builder();
        builder.extend(self.hashes());
        builder.describe(&self.columns.get()).unwrap();
        builder.finish().unwrap().into()
    }
}

//! A reader written from `docs/format.md` alone, a bit at a time.

use std::collections::BTreeMap;

/// Each generation's universe, and the copies of each of its fingerprints.
pub struct Reference(Vec<(u64, BTreeMap<u64, u64>)>);

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte))
}

/// The numbers of a line, less its first.
fn offsets(line: &[u8], bits: usize, buckets: usize) -> Vec<u64> {
    let bit = |at: usize| u64::from(line[at / 8] >> (at % 8) & 1);
    let header = buckets + ((512 - buckets) / (bits + 1)).min(128 - buckets);
    let ones = (0..header).filter(|&at| bit(at) == 1).enumerate();
    ones.map(|(slot, at)| {
        let remainder: u64 = (0..bits).map(|i| bit(header + slot * bits + i) << i).sum();
        ((at - slot - 1) as u64) << bits | remainder
    })
    .collect()
}

impl Reference {
    pub fn new(stored: &[u8]) -> Self {
        let (body, trailer) = stored.split_at(stored.len() - 24);
        assert_eq!(trailer[7..10], [0, 9, 0]);
        let described = if trailer[11] == 2 { number(&body[body.len() - 2..]) } else { 0 };
        let (body, footer) = body.split_at(body.len() - described as usize - 68);
        let generations = footer[..60].chunks(20);
        let shards: u64 = generations.clone().map(|record| number(&record[16..])).sum();
        let mut records = body[body.len() - 34 * shards as usize..].chunks(34);
        let generations = generations.map(|generation| {
            let (universe, shards) = (number(&generation[..8]), number(&generation[16..]));
            let mut copies = BTreeMap::new();
            for (shard, record) in (0..shards).zip(&mut records) {
                let whole = 1 << shards.ilog2();
                let depth = shards.ilog2() + u32::from(shard < shards - whole || shard >= whole);
                let mut add = |number: u64, count| {
                    *copies.entry(number << depth | shard).or_default() += count;
                };
                let [lines, spill, repeats, end] =
                    [0, 8, 16, 24].map(|at| number(&record[at..at + 8]) as usize);
                let (most, span) = ((universe - 1) >> depth, u64::from(record[33]) << record[32]);
                for (index, line) in (0..=most / span).zip(body[lines..].chunks(64)) {
                    for offset in offsets(line, record[32].into(), record[33].into()) {
                        add(index * span + offset, 1);
                    }
                }
                let width = (1..8).find(|width| most >> (8 * width) == 0).unwrap_or(8);
                body[spill..repeats].chunks(width).for_each(|it| add(number(it), 1));
                body[repeats..end]
                    .chunks(16)
                    .for_each(|it| add(number(&it[..8]), number(&it[8..])));
            }
            assert_eq!(copies.len() as u64, number(&generation[12..16]));
            (universe, copies)
        });
        let reference = Self(generations.collect());
        let keys: u64 = reference.0.iter().flat_map(|(_, copies)| copies.values()).sum();
        assert_eq!(keys, number(&trailer[..7]));
        reference
    }

    pub fn contains(&self, hash: u64) -> bool {
        let mixed = u128::from(hash.wrapping_mul(0x9E37_79B9_7F4A_7C15));
        let fingerprint = |universe: u64| ((mixed * u128::from(universe)) >> 64) as u64;
        self.0.iter().any(|(universe, copies)| copies.contains_key(&fingerprint(*universe)))
    }
}

//! A reader written from `docs/format.md` alone, a bit at a time. It checks all that the page says.

use std::collections::BTreeMap;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

pub struct Reference {
    pub fingerprint_bits: u64,
    /// By fingerprint.
    pub places: BTreeMap<u64, Vec<u32>>,
}

fn bits(bytes: &[u8], from: u64, count: u64) -> u64 {
    let bit = |at: u64| u64::from(bytes[at as usize / 8] >> (at % 8) & 1);
    (0..count).map(|i| bit(from + i) << i).sum()
}

fn number(bytes: &[u8], at: u64, len: u64) -> u64 {
    bits(bytes, 8 * at, 8 * len)
}

/// Reads the sequence at `*at`, and moves past it.
fn sequence(file: &[u8], at: &mut u64, shape: &[u8]) -> Vec<u64> {
    let (n, b, w) = (number(shape, 0, 2), number(shape, 2, 2), number(shape, 4, 1));
    if (n, b, w) == (0, 0, 0) {
        return Vec::new();
    }
    let (samples, buckets) = (*at, *at + 2 * ((b - 1) / 128));
    let lows = buckets + (n + b).div_ceil(8);
    *at = lows + (n * w).div_ceil(8);
    let ones = (0..n + b).filter(|bit| bits(file, 8 * buckets + bit, 1) == 1).zip(0..);
    let numbers: Vec<_> =
        ones.map(|(bit, i)| (bit - i) << w | bits(file, 8 * lows + i * w, w)).collect();
    assert!(w <= 56 && numbers.len() as u64 == n && numbers.is_sorted());
    for j in 1..=(b - 1) / 128 {
        let below = numbers.partition_point(|number| number >> w < 128 * j);
        assert_eq!(number(file, samples + 2 * (j - 1), 2), below as u64);
    }
    numbers
}

impl Reference {
    pub fn new(file: &[u8]) -> Self {
        let (footer, trailer) = file[file.len() - 56..].split_at(32);
        assert_eq!((&trailer[7..10], &trailer[11..16]), (&[0, 8, 0][..], &b"\x01crib"[..]));
        assert_eq!(number(trailer, 16, 8), xxh3_64(&file[..file.len() - 8]));
        let index = &file[number(footer, 0, 8) as usize..file.len() - 32];
        assert_eq!(number(footer, 24, 8), xxh3_64_with_seed(index, xxh3_64(&trailer[..16])));
        assert_eq!(index.len() as u64, 32 * number(footer, 16, 4) + 24);

        let (mut places, mut at, mut starts) = (BTreeMap::<_, Vec<u32>>::new(), 0, None);
        for entry in index.chunks_exact(32) {
            let (first, start, p) = (number(entry, 0, 8), at, number(entry, 13, 1));
            let keys = sequence(file, &mut at, &entry[14..19]);
            let items = sequence(file, &mut at, &entry[19..24]);
            assert!(start == number(entry, 8, 5) && at - start <= 4096);
            assert_eq!(number(entry, 24, 8), xxh3_64(&file[start as usize..at as usize]));
            assert!(starts.replace(first) == Some(first) || places.range(first..).next().is_none());
            let mut rest = &items[..];
            while let Some(&item) = rest.first() {
                let (last, len) = if rest.get(1) == Some(&item) { (rest[2], 3) } else { (item, 1) };
                let key = if keys.is_empty() { item >> p } else { keys[(item >> p) as usize] };
                let run = (item..=last).map(|item| (item % (1 << p)) as u32);
                places.entry(first + key).or_default().extend(run);
                rest = &rest[len..];
            }
        }
        assert_eq!(at, number(footer, 0, 8));
        assert_eq!(places.len() as u64, number(trailer, 0, 7));
        assert_eq!(places.values().flatten().count() as u64, number(footer, 8, 8));
        Self { fingerprint_bits: number(footer, 20, 4), places }
    }

    pub fn places(&self, hash: u64) -> &[u32] {
        self.places.get(&(hash >> (64 - self.fingerprint_bits))).map_or(&[], |places| places)
    }
}

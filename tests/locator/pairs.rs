//! Keys with their places.

#![allow(dead_code, reason = "each test crate uses a part")]

use std::ops::Range;

use cribble::{KeyHash, Locator, LocatorBuilder};

pub type Pairs = Vec<(KeyHash, u32)>;

pub fn random(seed: u64) -> u64 {
    KeyHash::of_u64(!seed).to_raw()
}

/// Each of the `keys` in so many of `places`, at random.
pub fn scattered(keys: Range<u64>, each: u64, places: u64) -> Pairs {
    let mut pairs = Pairs::new();
    for key in keys {
        let start = pairs.len();
        let mut draws = (0..).map(|i| (random(key << 24 | i) % places) as u32);
        let mut seen = std::collections::BTreeSet::new();
        while pairs.len() < start + each as usize {
            pairs.extend(draws.find(|&it| seen.insert(it)).map(|it| (KeyHash::of_u64(key), it)));
        }
    }
    pairs
}

/// Each of the `keys` in all these `places`.
pub fn everywhere(keys: Range<u64>, places: impl Iterator<Item = u32> + Clone) -> Pairs {
    keys.flat_map(|key| places.clone().map(move |place| (KeyHash::of_u64(key), place))).collect()
}

/// Pages of both layouts, runs, and a key that spans pages.
pub fn mixed() -> Pairs {
    let mut pairs = scattered(0..3000, 1, 500);
    // These crowd one end of the hashes, so that some pages have only long lists.
    let crowded = |(hash, place): (KeyHash, u32)| (KeyHash::from_raw(hash.to_raw() >> 4), place);
    pairs.extend(scattered(3000..3400, 12, 500).into_iter().map(crowded));
    pairs.extend(everywhere(4000..4005, 20..480));
    pairs.extend(everywhere(4005..4006, (0..24_000).filter(|place| place % 30 < 4)));
    pairs.extend(scattered(4006..4007, 3000, 1 << 26));
    pairs
}

pub fn build(fpr: f64, capacity: u64, pairs: &[(KeyHash, u32)]) -> Locator {
    let mut builder = LocatorBuilder::with_capacity(fpr, capacity).unwrap();
    pairs.iter().for_each(|&(hash, place)| builder.add_hashes(place, &[hash]));
    builder.finish().unwrap()
}

pub fn fetch(file: &[u8], range: Range<u64>) -> &[u8] {
    &file[range.start as usize..range.end as usize]
}

//! Stored filters of each format version, with their answers. Every later release must open them, and
//! every platform must build the same bytes. They are compiled in, for emulators with no files.
//!
//! Each `.filter` holds the keys `0..2000` as big-endian `u64`s. Each `.answers` is the bitmap of
//! its answers for the keys `0..8192`.

mod common;

use common::{build_range, spec};
use cribble::{AnyFilter, CountingBloom, Filter, KeyColumn, Kinds, RangeFilter};

macro_rules! frozen {
    ($($name:literal: $spec:literal,)+) => {
        [$((
            $name,
            $spec,
            include_bytes!(concat!("frozen/", $name, ".filter")),
            include_bytes!(concat!("frozen/", $name, ".answers")),
        )),+]
    };
}

const FROZEN: [(&str, &str, &[u8], &[u8]); 33] = frozen![
    "none": "none",
    "blocked-k1": "blocked:bits=1.5",
    "blocked-k2": "blocked:bits=3",
    "blocked-k4": "blocked:fpr=5%",
    "blocked-k8": "blocked:fpr=1%",
    "blocked-k16": "blocked:bits=24",
    "classic": "classic:fpr=1%",
    "counting": "blocked:bits=6",
    "ribbon": "ribbon:fpr=1%",
    "ribbon-wide": "ribbon:bits=12.5",
    "ribbon-compact": "ribbon-compact:fpr=3%",
    "blocked-xor": "blocked-xor:fpr=1%",
    "blocked-xor-narrow": "blocked-xor:bits=5",
    "blocked-xor-middle": "blocked-xor:bits=11",
    "blocked-xor-wide": "blocked-xor:bits=26",
    "hash-blocked-xor": "blocked-xor:fpr=2%,partition=512",
    "range-blocked-xor": "blocked-xor:bits=8,partition=512",
    "hash-blocked": "blocked:bits=8,partition=512",
    "hash-ribbon": "ribbon:fpr=3%,partition=256",
    "hash-ribbon-compact": "ribbon-compact:bits=7,partition=512",
    "range-blocked": "blocked:fpr=2%,partition=512",
    "range-ribbon": "ribbon:bits=7,partition=256",
    "range-blocked-lens": "blocked:fpr=2%,partition=512",
    "range-ribbon-lens": "ribbon:bits=7,partition=256",
    "range-blocked-small": "blocked:fpr=2%,partition=512",
    "range-blocked-xor-small": "blocked-xor:bits=8,partition=512",
    "range-ribbon-small": "ribbon:bits=7,partition=256",
    // Version 2. Those that are "described" have `COLUMNS`.
    "blocked-xor-described": "blocked-xor:fpr=1%",
    "classic-described": "classic:fpr=1%",
    "ribbon-described": "ribbon:fpr=1%,until=0x00,nth=every",
    "hash-blocked-described": "blocked:bits=8,partition=512,until=0x00,nth=6",
    "blocked-prefixes": "blocked:fpr=1%,prefix=7",
    "range-ribbon-prefixes": "ribbon:fpr=1%,partition=256,prefix=7",
];

const COLUMNS: [KeyColumn; 2] =
    [KeyColumn::new("día", Kinds::INSTANT), KeyColumn::new("id", Kinds::NUMBER)];

fn keys(count: u64) -> Vec<[u8; 8]> {
    (0..count).map(u64::to_be_bytes).collect()
}

fn build(name: &str, text: &str) -> Vec<u8> {
    if name.starts_with("range") {
        return build_range(spec(text), keys(2000));
    }
    if name == "counting" {
        let mut filter = CountingBloom::new(spec(text), 2000).unwrap();
        keys(2000).iter().for_each(|key| filter.insert(key).unwrap());
        return filter.seal().to_vec();
    }
    let mut builder = spec(text).builder();
    keys(2000).iter().for_each(|key| builder.add(key));
    if name.ends_with("described") {
        builder.describe(&COLUMNS).unwrap();
    }
    builder.finish().unwrap().as_bytes().to_vec()
}

fn answers(name: &str, stored: &[u8]) -> Vec<u8> {
    let filter: Box<dyn Filter> = match name.starts_with("range") {
        true => Box::new(RangeFilter::open(stored).unwrap()),
        false => Box::new(AnyFilter::open(stored).unwrap()),
    };
    let columns = if name.ends_with("described") { &COLUMNS[..] } else { &[] };
    assert!(filter.key_columns().eq(columns.iter().copied()), "{name}");
    let (keys, mut bitmap) = (keys(8192), vec![0; 1024]);
    filter.contains_batch_bitmap(&keys.iter().map(|key| &key[..]).collect::<Vec<_>>(), &mut bitmap);
    bitmap
}

#[test]
fn frozen_filters_give_their_answers() {
    for (name, _, stored, expected) in FROZEN {
        assert!(expected[..250] == [0xFF; 250] && answers(name, stored) == expected, "{name}");
    }
}

#[test]
fn frozen_filters_know_their_prefixes() {
    for (name, text, stored, _) in FROZEN.into_iter().filter(|it| spec(it.1).prefixes().is_some()) {
        let answer = |prefix: &[u8]| match name.starts_with("range") {
            true => RangeFilter::open(stored).unwrap().contains_prefix(prefix),
            false => AnyFilter::open(stored).unwrap().contains_prefix(prefix),
        };
        assert!((0..=8).all(|len| answer(&1999u64.to_be_bytes()[..len])), "{text}");
        assert!(!answer(&[9, 0, 0, 0, 0, 0, 0]), "{text}");
    }
}

/// A release that builds better filters freezes those beside these, and compares with them here.
#[test]
fn this_platform_builds_the_frozen_bytes() {
    for (name, text, stored, _) in FROZEN {
        // These are read, and a build gives their `-small` twins, which keep the estimated rate.
        let superseded =
            name.starts_with("range") && !name.ends_with("small") && !name.ends_with("prefixes");
        assert!(superseded || build(name, text) == stored, "{name}");
    }
}

//! A locator's size and rate.

use cribble::{Filter, HashFilter, KeyHash};

use crate::pairs::*;

fn bits_a_pair(pairs: &Pairs) -> f64 {
    8.0 * build(0.01, 0, pairs).size_in_bytes() as f64 / pairs.len() as f64
}

/// Fingerprints have whole bits, so one key more than 83,886 or 20,971 is the worst case.
#[test]
fn pairs_take_few_bits_at_any_count_of_keys() {
    for keys in [83_886, 83_887, 120_000] {
        let bits = bits_a_pair(&scattered(0..keys, 1, 1024));
        assert!(bits <= 20.0, "{bits} for {keys}");
    }
    for keys in [20_971, 20_972] {
        let bits = bits_a_pair(&scattered(0..keys, 10, 2000));
        assert!(bits <= 11.0, "{bits} for {keys}");
    }
}

#[test]
fn a_key_in_every_place_takes_next_to_nothing() {
    assert!(bits_a_pair(&everywhere(0..100, 0..1024)) < 0.1);

    let others = scattered(100..50_000, 1, 1024);
    let both = [others.clone(), everywhere(0..100, 0..1024)].concat();
    let more = build(0.01, 0, &both).size_in_bytes() - build(0.01, 0, &others).size_in_bytes();
    assert!(8.0 * more as f64 / 102_400.0 < 0.1);
}

#[test]
fn the_stated_rate_is_the_measured_rate() {
    const PROBES: u64 = 400_000;
    for (fpr, capacity) in [(0.5, 0), (0.01, 0), (0.01, 100_000), (0.001, 0)] {
        let locator = build(fpr, capacity, &scattered(0..20_000, 3, 100));
        let absent = (1 << 40..(1 << 40) + PROBES).map(KeyHash::of_u64);
        let passed = locator.contains_each_hash(absent).filter(|&maybe| maybe).count() as f64;
        let expected = locator.expected_fpr() * PROBES as f64;
        assert!((passed - expected).abs() < 4.0 * expected.sqrt(), "{passed} for {expected}");
        assert!(locator.expected_fpr() <= fpr);
        assert!(capacity > 0 || locator.expected_fpr() > fpr / 2.5);
    }
}

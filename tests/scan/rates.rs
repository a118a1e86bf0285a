//! Sizes and rates are what the spec and the model say.

use cribble::{Error, Filter, ScanFilter};

use crate::common::assert_rate;
use crate::keys::{build, random, reading, series, spec};

/// How many ranges of `steps` steps pass, and how many there are.
fn passes(filter: &ScanFilter, steps: u64, starts: impl Iterator<Item = u64>) -> (usize, usize) {
    starts.fold((0, 0), |(passed, all), first| {
        let maybe = filter.overlaps(&first.to_be_bytes(), &(first + (steps - 1)).to_be_bytes());
        (passed + usize::from(maybe), all + 1)
    })
}

#[test]
fn a_million_keys_at_17_bits_pass_under_one_range_in_400() {
    const KEYS: u64 = 1_000_000;
    let filter = build("scan:bits=17", (0..KEYS).map(|i| random(i).to_be_bytes()));
    let anywhere = passes(&filter, 32, (0..KEYS).map(|i| random(!i))).0;
    let beside_keys = passes(&filter, 32, (0..KEYS).map(|i| random(i) + 1)).0;

    let times = |sensor| series(random(u64::from(sensor)) >> 32, 1000, 33, 5000);
    let readings = || (0..1000).flat_map(|sensor| times(sensor).map(move |time| (sensor, time)));
    let stemmed = build("scan:bits=17,stem=4", readings().map(|(id, time)| reading(id, time)));
    let after = |&(id, time): &_| stemmed.overlaps(&reading(id, time + 1), &reading(id, time + 32));
    let beside_times = readings().filter(after).count();

    for (filter, passed) in [(&filter, anywhere), (&filter, beside_keys), (&stemmed, beside_times)]
    {
        assert!(passed <= 2500 && filter.size_in_bytes() as u64 <= 17 * KEYS / 8);
        assert_rate(passed, KEYS as usize, filter.expected_range_fpr(32), filter);
    }
}

#[test]
fn the_model_gives_the_rate_for_any_length() {
    for text in ["bits=4", "bits=8.3", "bits=12.99", "bits=17", "fpr=0.5,span=1", "fpr=1%,span=999"]
    {
        let filter = build(&format!("scan:{text}"), (0..30_000).map(|i| random(i).to_be_bytes()));
        for steps in [1, 7, 32, 1000, 40_000, 1 << 30] {
            let (passed, all) = passes(&filter, steps, (0..100_000).map(|i| random(!i) / 2));
            assert_rate(passed, all, filter.expected_range_fpr(steps), (text, steps));
        }
        assert_eq!(filter.expected_fpr(), filter.expected_range_fpr(1));
    }
}

#[test]
fn regular_keys_do_not_raise_the_rate() {
    for gap in [1 << 14, 1 << 15, 1 << 32, 1_000_000, 1 << 46] {
        let filter = build("scan:bits=17", (0..100_000u64).map(|i| (i * gap).to_be_bytes()));
        let (passed, all) = passes(&filter, 32, (100_000..250_000).map(|i| i * gap));
        assert_rate(passed, all, filter.expected_range_fpr(32), gap);
    }
    let dense = build("scan:bits=17", (0..100_000u64).map(u64::to_be_bytes));
    let (passed, all) = passes(&dense, 32, (0..200_000).map(|i| random(i) / 2));
    assert!((passed as f64) < dense.expected_range_fpr(32) * all as f64);
}

#[test]
fn absent_stems_pass_at_their_rate() {
    for (text, stems, most) in [
        ("scan:bits=17,stem=4", 100, 1e-4),
        ("scan:bits=17,stem=4", 3000, 0.008),
        ("scan:bits=17,stem=4", 30_000, 0.06),
        ("scan:fpr=1%,stem=4", 30_000, 0.01),
    ] {
        let filter = build(text, (0..30_000).map(|i| reading(i % stems, random(i.into()))));
        let absent = (stems..stems + 200_000).map(u32::to_be_bytes);
        let passed = absent.filter(|stem| filter.overlaps_prefix(stem)).count();
        assert!(filter.expected_stem_fpr() <= most, "{text} with {stems} stems");
        assert_rate(passed, 200_000, filter.expected_stem_fpr(), (text, stems));
    }
}

#[test]
fn specs_and_estimates_are_met() {
    let sizes = ["bits=4", "bits=10.5", "bits=17", "bits=45", "fpr=0.5", "fpr=0.25%", "fpr=1e-9"];
    for (size, keys) in sizes.iter().flat_map(|s| [0, 1, 2, 99, 9999, 10_000].map(|n| (s, n))) {
        for stems in [0, 1, keys / 10 + 1, keys] {
            let text = format!("scan:{size},stem={}", if stems == 0 { 0 } else { 4 });
            let key = |i: u32| match i.checked_rem(stems) {
                Some(sensor) => reading(sensor, i.into()).to_vec(),
                None => (u64::from(i) << 32).to_be_bytes().to_vec(),
            };
            let (spec, filter) = (spec(&text), build(&text, (0..keys).map(key)));
            let (keys, stems, what) = (u64::from(keys), u64::from(stems), (&text, keys, stems));
            let (bytes, rate) = (filter.size_in_bytes() as u64, filter.expected_range_fpr(32));

            assert!(rate.max(filter.expected_fpr()) <= spec.fpr().unwrap_or(1.0), "{what:?}");
            if let Some(bits) = spec.bits().filter(|_| keys >= 10_000) {
                let allowed = (bits * keys as f64 / 8.0) as u64;
                assert!((allowed - 12..=allowed).contains(&bytes), "{what:?}: {bytes}");
            }
            let (estimate, estimated_rate) = (
                spec.estimate_bytes(keys, stems).unwrap(),
                spec.estimate_fpr(keys, stems).unwrap(),
            );
            if stems == 0 {
                assert_eq!((estimate, estimated_rate), (bytes, rate), "{what:?}");
            }
            assert!(estimate.abs_diff(bytes) <= 150 + bytes / 200, "{what:?}: {estimate}, {bytes}");
            assert!((estimated_rate - rate).abs() <= 0.05 * rate, "{what:?}: {estimated_rate}");
        }
    }
}

#[test]
fn a_small_filter_has_the_rate_of_a_large_one() {
    let spec = spec("scan:bits=17");
    let large = spec.estimate_fpr(1 << 30, 0).unwrap();
    assert!((1..10_000).all(|keys| spec.estimate_fpr(keys, 0).unwrap() <= large * 1.001));
}

#[test]
fn limits_are_errors() {
    for text in ["scan:bits=4,stem=1", "scan:bits=64", "scan:fpr=0.5,span=1", "scan:fpr=1e-6"] {
        let (spec, most) = (spec(text), 4_000_000_000);
        assert!(spec.estimate_bytes(most, most).is_ok_and(|bytes| bytes <= 8 * most));
        assert!(matches!(spec.estimate_bytes(most + 1, 1), Err(Error::TooLarge(_))));
    }
    let mut builder = spec("scan:fpr=1e-9,span=250000").builder();
    builder.extend((0..10_000u64).map(|i| (i % 10).to_be_bytes()));
    assert_eq!(builder.build().unwrap().key_count(), 10);
    builder.extend((0..10_000u64).map(u64::to_be_bytes));
    assert!(builder.finish().unwrap_err().to_string().contains("out of reach for 10000 keys"));
    assert_eq!(builder.len(), 10_000);
}

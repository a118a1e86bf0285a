//! Stored sizes and measured rates, against the targets and against the models.

mod common;

use common::*;
use cribble::{Family, Filter, KeyHash, Spec};

fn bits_a_key(filter: &dyn Filter, keys: u64) -> f64 {
    8.0 * filter.size_in_bytes() as f64 / keys as f64
}

#[test]
fn the_published_sizes_and_rates_are_reached() {
    let probes = strangers(8_000_000);
    for (text, keys, most_bits, highest_rate) in [
        ("blocked:bits=6", 1_000_000, 6.0, Some(0.06)),
        ("blocked:bits=10", 1_000_000, 10.0, Some(0.0108)),
        ("blocked:bits=16", 1_000_000, 16.0, Some(0.001)),
        ("blocked:bits=24", 1_000_000, 24.0, Some(0.000085)),
        ("blocked-xor:fpr=1%", 4_000, 7.95, Some(0.01)),
        ("blocked-xor:fpr=1%", 1_000_000, 7.7, None),
        ("blocked-xor:bits=8", 1_000_000, 8.0, Some(0.0078)),
        ("blocked-xor:bits=10", 1_000_000, 10.0, Some(0.0025)),
        ("blocked-xor:bits=12", 1_000_000, 12.0, Some(0.0011)),
        ("blocked-xor:bits=16", 1_000_000, 16.0, Some(0.00024)),
        ("ribbon:fpr=1/128", 4_000, 7.38, None),
        ("ribbon:fpr=1/128", 100_000, 7.12, None),
        ("ribbon:fpr=1/128", 1_000_000, 7.12, None),
        ("ribbon:fpr=1%", 1_000_000, 6.85, None),
        ("ribbon:bits=10", 1_000_000, 10.0, Some(0.0012)),
        ("ribbon-compact:fpr=1/128", 1_000_000, 7.035, None),
        ("ribbon:fpr=1/128,partition=4096", 1_000_000, 7.42, None),
    ] {
        let filter = build(text, keys);
        let (bits, passed) = (bits_a_key(&filter, keys), passes(&filter, &probes));
        let rate = passed as f64 / probes.len() as f64;
        println!("{text} with {keys} keys: {bits:.3} bits a key, {:.4}%", 100.0 * rate);
        assert!(bits <= most_bits, "{text}: {bits}");
        assert!((filter.expected_fpr() / rate - 1.0).abs() <= 0.1, "{text}: {rate}");
        match highest_rate {
            Some(highest) => assert!(rate <= highest, "{text}: {rate}"),
            None => assert_rate(passed, probes.len(), spec(text).fpr().unwrap(), text),
        }
    }
}

#[test]
fn classic_bloom_has_the_textbook_rates() {
    let probes = strangers(4_000_000);
    for (bits, rate) in [(1.6, 0.4647), (10.0, 0.00819), (16.0, 0.000459), (20.0, 0.0000671)] {
        let filter = build(&format!("classic:bits={bits}"), 200_000);
        assert!((filter.expected_fpr() / rate - 1.0).abs() < 0.005, "{bits}");
        assert_rate(passes(&filter, &probes), probes.len(), rate, bits);
    }
}

#[test]
fn the_models_match_what_is_built() {
    let probes = strangers(1_000_000);
    for (spec, keys) in specs().flat_map(|spec| [50_000, 400_000].map(|keys| (spec, keys))) {
        let filter = spec.build(&members(keys)).unwrap();
        let (size, rate) = (filter.size_in_bytes() as f64, filter.expected_fpr());
        assert_rate(passes(&filter, &probes), probes.len(), rate, spec);
        assert!((filter.stored_fpr() / rate - 1.0).abs() <= 0.1, "{spec}: {}", filter.stored_fpr());
        assert!(rate <= spec.fpr().unwrap_or(1.0), "{spec}: {rate}");
        let (size_estimate, rate_estimate) =
            (spec.estimate_bytes(keys).unwrap() as f64, spec.estimate_fpr(keys).unwrap());
        let share =
            if spec.partition_bytes().is_some_and(|bytes| bytes < 4096) { 0.03 } else { 0.005 };
        assert!(
            (size_estimate - size).abs() <= share * size + 100.0,
            "{spec}: {size_estimate} for {size}"
        );
        assert!((rate_estimate / rate - 1.0).abs() <= 0.1, "{spec}: {rate_estimate} for {rate}");
    }
}

#[test]
fn bits_count_every_stored_byte_from_ten_thousand_keys() {
    for (spec, keys) in specs().flat_map(|spec| [10_000, 33_333, 500_000].map(|keys| (spec, keys)))
    {
        let Some(bits) = spec.bits() else { continue };
        let size = spec.build(&members(keys)).unwrap().size_in_bytes() as u64;
        let allowed = (bits * keys as f64 / 8.0) as u64;
        assert!((allowed - 64..=allowed).contains(&size), "{spec}: {size} of {allowed}");
        assert!(size <= spec.estimate_bytes(keys).unwrap());
    }
}

#[test]
fn a_tiny_filter_is_no_worse_than_asked() {
    let probes = strangers(4000);
    for (spec, keys) in
        specs().flat_map(|spec| [1, 2, 9, 50, 64, 65, 200, 1000].map(|keys| (spec, keys)))
    {
        let asked = spec.fpr().unwrap_or_else(|| spec.estimate_fpr(10_000_000).unwrap() * 1.01);
        let mut passed = 0;
        for set in 0..50 {
            let hashes: Vec<_> = (0..keys).map(|i| KeyHash::of_u64(set << 32 | i)).collect();
            let filter = spec.build(&hashes).unwrap();
            assert!(
                filter.expected_fpr() <= asked,
                "{spec} with {keys}: {}",
                filter.expected_fpr()
            );
            passed += passes(&filter, &probes);
        }
        let most = asked * 50.0 * probes.len() as f64;
        assert!(
            passed as f64 <= 1.05 * most + 4.0 * most.sqrt() + 1.0,
            "{spec} with {keys}: {passed}"
        );
    }
}

#[test]
fn small_filters_pass_an_absent_key_independently() {
    let probes = strangers(3000);
    for text in ["ribbon:fpr=1%", "ribbon-compact:fpr=1%", "blocked-xor:fpr=1%", "blocked:fpr=1%"] {
        for sizes in [1..2, 1..6, 6..20, 20..200] {
            let mut counts = vec![0; probes.len()];
            for (set, keys) in (0..1000).zip(sizes.clone().cycle()) {
                let hashes: Vec<_> = (0..keys).map(|i| KeyHash::of_u64(set << 32 | i)).collect();
                let answers = answers(&spec(text).build(&hashes).unwrap(), &probes);
                counts
                    .iter_mut()
                    .zip(answers)
                    .for_each(|(count, maybe)| *count += u32::from(maybe));
            }
            // The mean is ten at most, and independent trials reach 33 once in 10^8.
            let most = counts.into_iter().max().unwrap();
            assert!(most < 33, "{text}, {sizes:?} keys: one key passed {most} filters");
        }
    }
}

#[test]
fn a_rate_is_a_cap_across_each_family_s_reach() {
    let hashes = members(20_000);
    for family in [Family::Blocked, Family::Ribbon, Family::RibbonCompact, Family::Classic] {
        let lowest = if family == Family::Blocked { 2e-8 } else { 0.5f64.powi(32) };
        let rates = (0..).map(|step| 0.5 * 0.61f64.powi(step)).take_while(|&rate| rate > lowest);
        for fpr in rates.chain([lowest]) {
            let filter = Spec::with_fpr(family, fpr).unwrap().build(&hashes).unwrap();
            let rate = filter.expected_fpr();
            assert!(rate <= fpr && rate > 0.9 * fpr, "{family} at {fpr}: {rate}");
        }
    }
}

#[test]
fn keys_for_a_size_is_the_inverse_of_size_for_keys() {
    // Others keep room to spare, and `tests/estimates.rs` holds their builds to the bytes.
    let is_bound = |spec: &Spec| spec.family() != Family::BlockedXor || spec.bits().is_some();
    let specs = || specs().filter(|spec| spec.partition_bytes().is_none() && is_bound(spec));
    for (spec, bytes) in
        specs().flat_map(|spec| [4096, 1 << 20, 100 << 20].map(|bytes| (spec, bytes)))
    {
        let keys = spec.estimate_keys(bytes);
        assert!(spec.estimate_bytes(keys).unwrap() <= bytes, "{spec}");
        assert!(!spec.estimate_bytes(keys + 1).is_ok_and(|more| more <= bytes), "{spec}");
    }
    for spec in specs() {
        assert!(spec.estimate_keys(spec.estimate_bytes(10_000).unwrap()) >= 10_000, "{spec}");
    }
    assert_eq!(spec("ribbon:fpr=1%").estimate_keys(10), 0);
}

#[test]
fn a_ribbon_of_as_many_keys_as_fit_a_size_fits_it() {
    for text in ["ribbon:fpr=1%", "ribbon:bits=10", "ribbon:fpr=1e-6", "ribbon-compact:fpr=1%"] {
        for (bytes, sets) in [(256, 500), (4096, 500), (65_536, 20)] {
            let (keys, mut builder) = (spec(text).estimate_keys(bytes), spec(text).builder());
            for set in 0..sets {
                builder.extend((0..keys).map(|i| KeyHash::of_u64(set << 32 | i)));
                let size = builder.finish().unwrap().size_in_bytes() as u64;
                assert!(
                    size <= bytes && size + 300 >= bytes * 49 / 50,
                    "{text}: {size} of {bytes}"
                );
            }
        }
    }
}

//! Any spec that is accepted, by any routing, against what its estimates say.

mod common;
mod seeded;

use common::*;
use cribble::{Family, Filter, KeyHash, RangeFilter, Spec};
use proptest::prelude::*;

fn any_spec() -> impl Strategy<Value = Spec> {
    use Family::{Blocked, BlockedXor, Classic, Ribbon, RibbonCompact};
    let family = prop::sample::select(vec![Blocked, BlockedXor, Ribbon, RibbonCompact, Classic]);
    let partition =
        prop_oneof![Just(None), Just(Some(256)), Just(Some(4096)), (256..9000u32).prop_map(Some)];
    (family, any::<bool>(), 0.0..1.0f64, partition).prop_filter_map(
        "refused",
        |(family, by_bits, size, partition)| {
            let spec = match by_bits {
                true => Spec::nearest_bits(family, 1.0 + 31.0 * size * size),
                false => Spec::nearest_fpr(family, 0.5f64.powf(1.0 + 23.0 * size * size)),
            };
            spec.and_then(|spec| partition.map_or(Ok(spec), |bytes| spec.partitioned(bytes))).ok()
        },
    )
}

/// The share of absent keys that pass, over sets of `keys` keys. There are enough sets to even out
/// the luck of single lines. Absent keys lie between the members, and so reach every partition.
fn measure(keys: u64, build: impl Fn(&[[u8; 8]]) -> Box<dyn Filter>) -> (f64, f64) {
    let (sets, mut passed) = (100_000u64.div_ceil(keys), 0);
    for set in 0..sets {
        let key = |i: u64| (set << 32 | i).to_be_bytes();
        let filter = build(&(0..keys).map(|i| key(2 * i)).collect::<Vec<_>>());
        passed +=
            filter.contains_each((0..keys).map(|i| key(2 * i + 1))).filter(|&maybe| maybe).count();
    }
    (passed as f64, (sets * keys) as f64)
}

fn assert_keeps_its_rate(spec: Spec, keys: u64) {
    let check = |routing, (passed, probes): (f64, f64)| {
        let expected = spec.estimate_fpr(keys).unwrap() * probes;
        let most = 1.25 * expected + 4.0 * expected.sqrt() + 2.0;
        assert!(passed <= most, "{spec}, {keys} keys, {routing}: {passed}, not {expected:.1}");
    };
    let hashes = |keys: &[[u8; 8]]| keys.iter().map(|key| KeyHash::of(key)).collect::<Vec<_>>();
    check("by hash", measure(keys, |keys| Box::new(spec.build(&hashes(keys)).unwrap())));
    if spec.partition_bytes().is_some() {
        let build = |keys: &[_]| Box::new(RangeFilter::open(build_range(spec, keys)).unwrap()) as _;
        check("by range", measure(keys, build));
    }
}

fn assert_fits(spec: Spec, bytes: u64, sets: u64) {
    let (keys, mut builder) = (spec.estimate_keys(bytes), spec.builder());
    for set in 0..sets {
        builder.extend((0..keys).map(|i| KeyHash::of_u64(set << 32 | i)));
        let size = builder.finish().unwrap().size_in_bytes() as u64;
        assert!(size <= bytes && size + 1000 >= bytes * 4 / 5, "{spec}: {size} of {bytes}");
    }
}

#[test]
fn the_smallest_partitions_keep_their_rate() {
    for family in ["blocked", "blocked-xor", "ribbon", "ribbon-compact"] {
        for keys in [3000, 60_000] {
            assert_keeps_its_rate(spec(&format!("{family}:bits=5,partition=256")), keys);
        }
    }
}

#[test]
fn long_bounds_do_not_cost_the_rate() {
    let (spec, key) = (spec("ribbon:bits=10,partition=4096"), |i| format!("{i:0400}"));
    let filter = RangeFilter::open(build_range(spec, (0..30_000).map(key))).unwrap();
    assert!(filter.expected_fpr() <= 1.2 * spec.estimate_fpr(30_000).unwrap());
}

#[test]
fn a_partitioned_ribbon_fits_two_pages() {
    assert_fits(spec("ribbon:fpr=1%,partition=4096"), 8192, 200);
}

proptest! {
    #![proptest_config(seeded::seeded(120))]

    #[test]
    fn the_measured_rate_is_the_estimate(spec in any_spec(), keys in prop_oneof![100..10_000u64, 10_000..100_000u64]) {
        assert_keeps_its_rate(spec, keys);
    }

    #[test]
    fn as_many_keys_as_are_said_to_fit_do(spec in any_spec(), bytes in prop_oneof![1000..10_000u64, 10_000..100_000u64]) {
        assert_fits(spec, bytes, 1 + 40_000 / bytes);
    }
}

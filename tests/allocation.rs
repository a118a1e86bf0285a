//! What is allocated, counted at the allocator.

mod common;

use allocation_counter::measure;
use common::*;
use cribble::{AnyFilter, Filter, HashFilter, RangeBuilder};

#[test]
fn opening_and_probing_allocate_nothing() {
    let hashes = members(3000);
    let keys = vec![&b"key"[..]; 3000];
    let (mut out, mut bitmap, mut selection) = (vec![false; 3000], vec![0; 375], vec![5; 3000]);
    for built in specs().map(|spec| spec.build(&hashes).unwrap()) {
        let counted = measure(|| {
            let filter = AnyFilter::open_unverified(built.as_bytes()).unwrap();
            assert!(filter.contains_hash(hashes[0]));
            filter.contains_hashes(&hashes, &mut out);
            filter.contains_batch(&keys, &mut out);
            filter.contains_batch_bitmap(&keys, &mut bitmap);
            assert_eq!(filter.select_hashes(&hashes, &mut selection), 3000);
        });
        assert_eq!(counted.count_total, 0, "{built:?}");
    }
}

#[test]
fn scratch_stays_within_its_bound_and_its_estimate() {
    let distinct = members(2_000_000);
    let repeated: Vec<_> = distinct[..3].iter().copied().cycle().take(distinct.len()).collect();
    for (text, most) in [
        ("blocked:bits=10", 0.0),
        ("ribbon:fpr=1/256", 16.0),
        ("ribbon:bits=32", 21.0),
        ("ribbon-compact:bits=32", 21.0),
        ("ribbon:fpr=1%,partition=4096", 16.0),
    ] {
        let spec = spec(text);
        for hashes in [&distinct[..], &distinct[..250_000], &distinct[..100], &repeated] {
            // Other threads' allocations go uncounted, and repeats crowd one partition.
            if spec.partition_bytes().is_some() && (cfg!(feature = "rayon") || hashes == repeated) {
                continue;
            }
            let mut size = 0;
            let peak =
                measure(|| size = spec.build(hashes).unwrap().size_in_bytes() as u64).bytes_max;
            let (keys, scratch) = (hashes.len() as u64, peak - size);
            println!("{text} with {keys} keys: {:.1} bytes a key", scratch as f64 / keys as f64);
            assert!(
                scratch as f64 <= most * keys as f64 + 500_000.0,
                "{text} with {keys}: {scratch}"
            );
            assert!(
                scratch <= spec.estimate_scratch(keys).unwrap(),
                "{text} with {keys}: {scratch}"
            );
        }
    }
}

#[test]
fn a_large_bloom_build_needs_no_scratch() {
    let (spec, hashes, mut size) = (spec("blocked:bits=64"), members(4_400_000), 0);
    let peak = measure(|| size = spec.build(&hashes).unwrap().size_in_bytes() as u64).bytes_max;
    assert_eq!((peak, spec.estimate_scratch(4_400_000).unwrap()), (size, 0));
}

#[test]
fn a_builder_reuses_its_memory() {
    let hashes = members(100_000);
    for text in [
        "blocked:bits=10",
        "ribbon:fpr=1%",
        "ribbon-compact:fpr=1%",
        "ribbon:fpr=1%,partition=1048576",
    ] {
        let (mut builder, mut out) = (spec(text).builder(), Vec::new());
        let mut round = || {
            out.clear();
            builder.extend(hashes.iter().copied());
            builder.finish_into(&mut out).unwrap();
        };
        round();
        assert_eq!(measure(round).count_total, 0, "{text}");
    }
}

#[test]
fn a_range_builder_holds_one_partition_and_the_index() {
    let mut handed_out = 0;
    let counted = measure(|| {
        let mut builder = RangeBuilder::new(spec("ribbon:fpr=1%,partition=4096")).unwrap();
        for key in 0..2_000_000u64 {
            handed_out += builder.add(&key.to_be_bytes()).unwrap().len();
        }
    });
    assert!(handed_out > 1_690_000 && counted.bytes_max < 250_000, "{counted:?}");
}

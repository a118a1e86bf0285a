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
fn a_builder_reuses_its_memory() {
    let hashes = members(100_000);
    for text in [
        "blocked:bits=10",
        "blocked-xor:fpr=1%",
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
        let mut out = Vec::new();
        for key in 0..2_000_000u64 {
            builder.add_into(&key.to_be_bytes(), &mut out).unwrap();
            handed_out += out.drain(..).len();
        }
    });
    assert!(handed_out > 1_690_000 && counted.bytes_max < 250_000, "{counted:?}");
}

#[test]
fn parsing_a_good_spec_allocates_nothing() {
    let counted = measure(|| {
        assert_eq!(specs().count(), SPECS.len());
        assert_eq!(spec("ribbon:fpr=0.7%").fpr(), Some(0.007));
        assert_eq!(spec("ribbon:fpr=7e-6%").fpr(), Some(7e-8));
    });
    assert_eq!(counted.count_total, 0);
}

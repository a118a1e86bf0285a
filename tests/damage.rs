//! Bytes that are not as they were written.

mod common;
mod seeded;

use std::cell::Cell;

use common::*;
use cribble::{
    AnyFilter, Backend, BlockedBloom, BlockedXor, Error, Filter, HashFilter, KeyColumn, Kinds,
    Lookup, PartitionIndex, RangeFilter, ReadLimits, Ribbon, Spec,
};
use proptest::prelude::*;

fn samples() -> Vec<Vec<u8>> {
    let whole = specs()
        .chain([Spec::NONE])
        .map(|spec| spec.build(&members(300)).unwrap().as_bytes().to_vec());
    let by_range = [
        "blocked:bits=10,partition=256",
        "ribbon:fpr=0.1%,partition=256",
        "fpr=1%,partition=256,prefix=7",
    ]
    .map(|text| build_range(spec(text), (0..500u64).map(u64::to_be_bytes)));
    let described = ["blocked:fpr=1%", "ribbon:bits=4,prefix=1", "fpr=1%,partition=256,until=/"]
        .map(|text| {
            let mut builder = spec(text).builder();
            (0..300).for_each(|i| builder.add(format!("{}/{i}", i / 9).as_bytes()));
            builder.describe(&["é", "b"].map(|name| KeyColumn::new(name, Kinds::TEXT))).unwrap();
            builder.finish().unwrap().as_bytes().to_vec()
        });
    whole.chain(by_range).chain(described).collect()
}

fn opens(bytes: &[u8]) -> bool {
    AnyFilter::open(bytes).is_ok()
        || BlockedBloom::open(bytes).is_ok()
        || BlockedXor::open(bytes).is_ok()
        || Ribbon::open(bytes).is_ok()
        || RangeFilter::open(bytes).is_ok()
}

/// Probes whatever opens unverified. Nothing may panic, and single and batched probes must agree.
fn probe_unverified(bytes: &[u8]) {
    if let Ok(mut filter) = AnyFilter::open_unverified(bytes) {
        let hashes = members(43);
        let singly: Vec<_> = hashes.iter().map(|&hash| filter.contains_hash(hash)).collect();
        for backend in Backend::available() {
            filter.set_backend(backend);
            assert_eq!(answers(&filter, &hashes), singly);
        }
        assert!((0.0..=1.0).contains(&filter.expected_fpr()));
        assert!((0.0..=1.0).contains(&filter.stored_fpr()));
        assert_eq!(filter.key_columns().len(), filter.key_columns().count());
        filter.contains_prefix(b"1/10");
    }
    if let Ok(filter) = RangeFilter::open_unverified(bytes) {
        let keys = [0u64, 250, 499, u64::MAX].map(u64::to_be_bytes);
        let (keys, mut out) = (keys.each_ref().map(|key| &key[..]), [false; 4]);
        filter.contains_batch(&keys, &mut out);
        assert_eq!(out, keys.map(|key| filter.contains(key)));
        filter.contains_prefix(&[0; 7]);
        filter.index().plan_reads(&keys.map(Lookup::Prefix), ReadLimits::new(), |_| false).unwrap();
        let _ = filter.index().verify(0, bytes);
        assert!((0.0..=1.0).contains(&filter.expected_fpr()));
    }
}

#[test]
fn every_cut_and_every_flipped_bit_is_refused_and_harmless() {
    for mut bytes in samples() {
        assert!(opens(&bytes));
        for cut in 1..=bytes.len() {
            for part in [&bytes[cut..], &bytes[..bytes.len() - cut]] {
                assert!(!opens(part));
                probe_unverified(part);
            }
        }
        for bit in 0..8 * bytes.len() {
            bytes[bit / 8] ^= 1 << (bit % 8);
            let error = AnyFilter::open(&bytes).unwrap_err();
            assert!(matches!(error, Error::Damaged(_) | Error::NotAFilter), "{error}");
            assert!(!opens(&bytes));
            probe_unverified(&bytes);
            bytes[bit / 8] ^= 1 << (bit % 8);
        }
    }
}

#[test]
fn a_flipped_bit_in_an_index_is_refused_without_the_partitions() {
    for bytes in samples() {
        let Ok(range) = PartitionIndex::locate(&bytes, bytes.len() as u64) else { continue };
        let mut index = bytes[range.start as usize..].to_vec();
        assert!(PartitionIndex::open(&index).is_ok());
        // The last eight bytes are the whole filter's checksum, which the index does not use.
        for bit in 0..8 * (index.len() - 8) {
            index[bit / 8] ^= 1 << (bit % 8);
            assert!(PartitionIndex::open(&index).is_err(), "bit {bit}");
            index[bit / 8] ^= 1 << (bit % 8);
        }
    }
}

#[test]
fn a_newer_release_is_told_from_damage() {
    for (from_end, field) in [(13, "format version"), (16, "family"), (15, "routing")] {
        let mut bytes = build("ribbon:fpr=1%", 100).as_bytes().to_vec();
        let at = bytes.len() - from_end;
        bytes[at] = 99;
        assert!(matches!(AnyFilter::open(&bytes), Err(Error::Damaged(_))));
        reseal(&mut bytes);
        assert_eq!(AnyFilter::open(&bytes).unwrap_err(), Error::Newer(field));
    }
    assert_eq!(
        AnyFilter::open(b"a text file, long enough to have a trailer").unwrap_err(),
        Error::NotAFilter
    );
}

#[test]
fn bytes_that_change_after_opening_are_harmless() {
    struct Shrinking(Vec<u8>, Cell<usize>);
    impl AsRef<[u8]> for &Shrinking {
        fn as_ref(&self) -> &[u8] {
            &self.0[..self.1.get()]
        }
    }
    for bytes in samples() {
        let bytes = Shrinking(bytes.clone(), Cell::new(bytes.len()));
        let (any, by_range) = (AnyFilter::open(&bytes), RangeFilter::open(&bytes));
        for len in (0..bytes.0.len()).rev() {
            bytes.1.set(len);
            if let Ok(filter) = &any {
                let hashes = members(20);
                assert!(
                    hashes
                        .iter()
                        .map(|&hash| filter.contains_hash(hash))
                        .eq(answers(filter, &hashes))
                );
                assert!(filter.expected_fpr() <= 1.0);
            } else {
                let (filter, mut out) = (by_range.as_ref().unwrap(), [false]);
                filter.contains_batch(&[b"key"], &mut out);
                assert_eq!(out, [filter.contains(b"key")]);
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded::seeded(200))]

    #[test]
    fn scrambled_parameters_are_harmless(
        edits in prop::collection::vec((1..160usize, prop_oneof![any::<u8>(), Just(0), Just(255)]), 1..12),
    ) {
        static SAMPLES: std::sync::LazyLock<Vec<Vec<u8>>> = std::sync::LazyLock::new(samples);
        for mut bytes in SAMPLES.iter().cloned() {
            let len = bytes.len();
            edits.iter().for_each(|&(from_end, byte)| bytes[len - from_end.min(len)] = byte);
            probe_unverified(&bytes);
        }
    }
}

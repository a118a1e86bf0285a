//! Opening and probing arbitrary bytes, and valid filters with edits. Nothing may panic, all ways to
//! probe must agree, and no edit may get past the checksum.

#![no_main]

use cribble::{
    AnyFilter, Backend, Filter, HashFilter, KeyHash, Lookup, PartitionIndex, RangeFilter,
};
use cribble_fuzz::Recipe;
use libfuzzer_sys::arbitrary::{self, Arbitrary};

#[derive(Arbitrary, Debug)]
enum Input<'a> {
    Bytes(&'a [u8]),
    /// Each edit is a distance from the end, where the parameters are, and a byte.
    Edited {
        edits: Vec<(u16, u8)>,
        cut: u8,
        by_range: bool,
        recipe: Recipe,
    },
}

libfuzzer_sys::fuzz_target!(|input: Input| match input {
    Input::Bytes(bytes) => probe(bytes),
    Input::Edited { edits, cut, by_range, recipe } => {
        let valid = match by_range.then(|| recipe.by_range()).flatten() {
            Some((_, stored)) => stored,
            None => recipe.spec().build(&recipe.hashes()).unwrap().as_bytes().to_vec(),
        };
        let mut bytes = valid[usize::from(cut).min(valid.len() - 1)..].to_vec();
        let len = bytes.len();
        edits
            .iter()
            .for_each(|&(from_end, byte)| bytes[len - 1 - usize::from(from_end) % len] = byte);
        assert_eq!(
            AnyFilter::open(&bytes).is_ok() || RangeFilter::open(&bytes).is_ok(),
            bytes == valid
        );
        probe(&bytes);
    }
});

fn probe(bytes: &[u8]) {
    let hashes: Vec<_> = (0..43).map(KeyHash::of_u64).collect();
    let mut out = vec![false; hashes.len()];
    if let Ok(mut filter) = AnyFilter::open_unverified(bytes) {
        let singly: Vec<_> = hashes.iter().map(|&hash| filter.contains_hash(hash)).collect();
        for backend in Backend::available() {
            filter.set_backend(backend);
            filter.contains_hashes(&hashes, &mut out);
            assert_eq!(out, singly);
        }
        assert!((0.0..=1.0).contains(&filter.expected_fpr()));
    }
    let owned: Vec<_> = hashes.iter().map(|hash| hash.to_raw().to_be_bytes()).collect();
    let keys: Vec<&[u8]> = owned.iter().map(|key| &key[..]).collect();
    if let Ok(filter) = RangeFilter::open_unverified(bytes) {
        filter.contains_batch(&keys, &mut out);
        assert!(keys.iter().map(|key| filter.contains(key)).eq(out.iter().copied()));
        assert!((0.0..=1.0).contains(&filter.expected_fpr()));
        load_in_parts(filter.index(), bytes, &keys);
    }
    if let Ok(index) = PartitionIndex::open(bytes) {
        load_in_parts(&index, bytes, &keys);
    }
}

fn load_in_parts(index: &PartitionIndex<&[u8]>, bytes: &[u8], keys: &[&[u8]]) {
    let lookups: Vec<_> =
        keys.iter().flat_map(|key| [Lookup::Key(key), Lookup::Prefix(&key[..1])]).collect();
    let fetch = |range: std::ops::Range<u64>| {
        index.verify(range.start, bytes.get(range.start as usize..range.end as usize)?).ok()
    };
    let fetched: Vec<_> = index.byte_ranges(&lookups).into_iter().filter_map(fetch).collect();
    let mut out = vec![false; lookups.len()];
    let _ = index.contains_batch(&fetched, &lookups, &mut out);
    assert!(lookups.iter().map(|&lookup| index.contains(&fetched, lookup).unwrap_or(true)).eq(out));
}

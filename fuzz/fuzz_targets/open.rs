//! Opening and probing arbitrary bytes, and valid filters with edits. Nothing may panic, all ways to
//! probe must agree, and no edit may get past the checksum unless it is resealed.

#![no_main]

use cribble::{
    AnyFilter, Backend, BlockedBloom, BlockedXor, CountingBloom, Filter, HashFilter, KeyHash,
    MutableBloom, RangeFilter, Ribbon, ScanFilter, ScanSpec, Stem,
};
use cribble_fuzz::{Edit, Recipe, answers, edited, hash_answers, reseal};
use libfuzzer_sys::arbitrary::{self, Arbitrary};

#[derive(Arbitrary, Debug)]
enum Input<'a> {
    Bytes(&'a [u8]),
    Edited(Kind, Vec<Edit>, Box<Recipe>),
}

#[derive(Arbitrary, Debug)]
enum Kind {
    ByHash,
    ByKey,
    ByRange,
    Counting,
    Scan { bits: u8 },
}

libfuzzer_sys::fuzz_target!(|input: Input| {
    let mut bytes = match input {
        Input::Bytes(bytes) => bytes.to_vec(),
        Input::Edited(kind, edits, recipe) => {
            let valid = match kind {
                Kind::ByHash => None,
                Kind::ByKey => Some(recipe.by_key()),
                Kind::ByRange => recipe.by_range(),
                Kind::Counting => counting(&recipe),
                Kind::Scan { bits } => scan(&recipe, bits),
            };
            let valid = valid.unwrap_or_else(|| recipe.stored());
            let bytes = edited(&valid, &edits);
            // With several edits, the fuzzer could copy a checksum from a comparison that it saw.
            if edits.len() <= 1 && edits.iter().all(Edit::is_small) {
                assert_eq!(opens(&bytes), bytes == valid);
            }
            bytes
        }
    };
    let unverified = probe(&bytes);
    assert!(unverified || !opens(&bytes));
    reseal(&mut bytes);
    assert_eq!(opens(&bytes), unverified);
    change(&bytes);
});

fn counting(recipe: &Recipe) -> Option<Vec<u8>> {
    let mut filter = CountingBloom::new(recipe.spec(), 100).ok()?;
    filter.insert_hashes(&recipe.hashes());
    Some(filter.seal().to_vec())
}

fn scan(recipe: &Recipe, bits: u8) -> Option<Vec<u8>> {
    let stem = recipe.rule.map_or(Stem::None, |rule| rule.get().into());
    let mut builder = ScanSpec::with_bits(f64::from(bits % 65)).ok()?.with_stem(stem).builder();
    builder.describe(&recipe.columns.get()).unwrap();
    builder.extend(recipe.keys());
    Some(builder.finish().unwrap().into())
}

fn opens(bytes: &[u8]) -> bool {
    AnyFilter::open(bytes).is_ok()
        || RangeFilter::open(bytes).is_ok()
        || ScanFilter::open(bytes).is_ok()
}

fn hashes() -> Vec<KeyHash> {
    (0..43).map(KeyHash::of_u64).chain([0, u64::MAX].map(KeyHash::from_raw)).collect()
}

/// Returns whether the bytes open unverified.
fn probe(bytes: &[u8]) -> bool {
    let typed = [
        BlockedBloom::open_unverified(bytes).map(|filter| hash_answers(&filter, &hashes())),
        BlockedXor::open_unverified(bytes).map(|filter| hash_answers(&filter, &hashes())),
        Ribbon::open_unverified(bytes).map(|filter| hash_answers(&filter, &hashes())),
    ];
    let typed: Vec<_> = typed.into_iter().flatten().collect();
    if let Ok(mut filter) = AnyFilter::open_unverified(bytes) {
        let first = hash_answers(&filter, &hashes());
        assert!(typed.iter().all(|typed| *typed == first));
        for backend in Backend::available() {
            filter.set_backend(backend);
            assert_eq!(hash_answers(&filter, &hashes()), first);
        }
        probe_by_key(&filter, |prefix| filter.contains_prefix(prefix));
        return true;
    }
    assert!(typed.is_empty());
    if let Ok(filter) = RangeFilter::open_unverified(bytes) {
        probe_by_key(&filter, |prefix| filter.contains_prefix(prefix));
        return true;
    }
    let scan = ScanFilter::open_unverified(bytes);
    scan.map(|filter| probe_by_key(&filter, |prefix| filter.overlaps_prefix(prefix))).is_ok()
}

fn probe_by_key(filter: &dyn Filter, by_prefix: impl Fn(&[u8]) -> bool) {
    let keys = Vec::from_iter(hashes().iter().map(|hash| hash.to_raw().to_be_bytes()));
    answers(filter, &keys);
    std::hint::black_box(keys.iter().filter(|key| by_prefix(&key[..5])).count());
    assert_eq!(filter.key_columns().len(), filter.key_columns().count());
    assert!((0.0..=1.0).contains(&filter.expected_fpr()));
    assert!((0.0..=1.0).contains(&filter.stored_fpr()));
}

/// Whatever reopens for changes must keep the keys that then go in.
fn change(bytes: &[u8]) {
    let holds_all = |filter: &dyn HashFilter| !hash_answers(filter, &hashes()).contains(&false);
    if let Ok(mut filter) = MutableBloom::open(bytes, 0) {
        filter.insert_hashes(&hashes());
        filter.merge(&MutableBloom::open(bytes, 0).unwrap()).unwrap();
        filter.fold_within(0.5).unwrap();
        assert!(holds_all(&filter.freeze()));
    }
    if let Ok(mut filter) = CountingBloom::open(bytes, 0) {
        filter.remove_hashes(&hashes());
        filter.insert_hashes(&hashes());
        assert!(holds_all(&filter) && holds_all(&filter.freeze().unwrap()));
    }
}

//! Opening and probing arbitrary bytes, and valid filters with edits. Nothing may panic, all ways to
//! probe must agree, and no edit may get past the checksum unless it is resealed.

#![no_main]

use cribble::{
    AnyFilter, Backend, BlockedBloom, CountingBloom, Filter, HashFilter, KeyHash, MutableBloom,
    RangeFilter, Ribbon,
};
use cribble_fuzz::{Edit, Recipe, answers, edited, hash_answers, reseal};
use libfuzzer_sys::arbitrary::{self, Arbitrary};

#[derive(Arbitrary, Debug)]
enum Input<'a> {
    Bytes(&'a [u8]),
    Edited(Kind, Vec<Edit>, Recipe),
}

#[derive(Arbitrary, Debug)]
enum Kind {
    ByHash,
    ByRange,
    Counting,
}

libfuzzer_sys::fuzz_target!(|input: Input| {
    let mut bytes = match input {
        Input::Bytes(bytes) => bytes.to_vec(),
        Input::Edited(kind, edits, recipe) => {
            let valid = match kind {
                Kind::ByHash => None,
                Kind::ByRange => recipe.by_range(),
                Kind::Counting => counting(&recipe),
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

fn opens(bytes: &[u8]) -> bool {
    AnyFilter::open(bytes).is_ok() || RangeFilter::open(bytes).is_ok()
}

fn hashes() -> Vec<KeyHash> {
    (0..43).map(KeyHash::of_u64).chain([0, u64::MAX].map(KeyHash::from_raw)).collect()
}

/// Returns whether the bytes open unverified.
fn probe(bytes: &[u8]) -> bool {
    let (blocked, ribbon) = (BlockedBloom::open_unverified(bytes), Ribbon::open_unverified(bytes));
    let typed = blocked.iter().map(|f| f as &dyn HashFilter).chain(ribbon.iter().map(|f| f as _));
    let typed: Vec<_> = typed.map(|filter| hash_answers(filter, &hashes())).collect();
    if let Ok(mut filter) = AnyFilter::open_unverified(bytes) {
        let first = hash_answers(&filter, &hashes());
        assert!(typed.iter().all(|typed| *typed == first));
        for backend in Backend::available() {
            filter.set_backend(backend);
            assert_eq!(hash_answers(&filter, &hashes()), first);
        }
        assert!((0.0..=1.0).contains(&filter.expected_fpr()));
        return true;
    }
    assert!(typed.is_empty());
    let Ok(filter) = RangeFilter::open_unverified(bytes) else { return false };
    answers(&filter, &Vec::from_iter(hashes().iter().map(|hash| hash.to_raw().to_be_bytes())));
    assert!((0.0..=1.0).contains(&filter.expected_fpr()));
    true
}

/// Whatever reopens for changes must keep the keys that then go in.
fn change(bytes: &[u8]) {
    let holds_all = |filter: &dyn HashFilter| !hash_answers(filter, &hashes()).contains(&false);
    if let Ok(mut filter) = MutableBloom::open(bytes, 0) {
        filter.insert_hashes(&hashes());
        filter.union(bytes).unwrap();
        filter.fold_within(0.5).unwrap();
        assert!(holds_all(&filter.freeze()));
    }
    if let Ok(mut filter) = CountingBloom::open(bytes, 0) {
        filter.remove_hashes(&hashes());
        filter.insert_hashes(&hashes());
        assert!(holds_all(&filter) && holds_all(&filter.freeze().unwrap()));
    }
}

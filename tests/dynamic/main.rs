//! The filter that grows and takes removals.

#[path = "../common/mod.rs"]
mod common;
mod footer;
mod model;
mod plain;
#[path = "../seeded/mod.rs"]
mod seeded;
mod sizes;
mod stored;

use common::*;
use cribble::{AnyFilter, DynamicFilter, Error, Filter, KeyColumn, KeyHash, Kinds};

fn filled(fpr: f64, capacity: u64, hashes: &[KeyHash]) -> DynamicFilter {
    let mut filter = DynamicFilter::with_capacity(fpr, capacity).unwrap();
    filter.insert_hashes(hashes).unwrap();
    filter
}

fn bytes(filter: &DynamicFilter) -> Vec<u8> {
    filter.to_bytes().unwrap().to_vec()
}

#[test]
fn rates_and_capacities_out_of_reach_are_refused() {
    for fpr in [0.0, -0.01, 9e-10, 0.51, f64::NAN, f64::INFINITY] {
        assert!(matches!(DynamicFilter::new(fpr), Err(Error::InvalidSpec(_))), "{fpr}");
    }
    for keys in [4_000_000_001, u64::MAX] {
        assert!(matches!(DynamicFilter::with_capacity(0.01, keys), Err(Error::TooLarge(_))));
    }
}

#[test]
fn changes_by_key_are_those_by_hash() {
    let keys: Vec<_> = (0..2000u64).map(u64::to_le_bytes).collect();
    let keys: Vec<&[u8]> = keys.iter().map(|key| &key[..]).collect();
    let mut filter = DynamicFilter::new(1e-9).unwrap();
    filter.insert(keys[0]).unwrap();
    filter.insert_batch(&keys[1..1000]).unwrap();
    assert!(filter.insert_new(keys[1000]).unwrap() && !filter.insert_new(keys[1000]).unwrap());
    let mut new = vec![false; keys.len()];
    filter.insert_new_batch(&keys, &mut new).unwrap();
    assert!((0..).zip(new).all(|(key, new)| new == (key > 1000)));
    assert_eq!(bytes(&filter), bytes(&filled(1e-9, 0, &members(2000))));

    assert!(filter.remove(keys[0]).unwrap() && !filter.remove(keys[0]).unwrap());
    assert_eq!(filter.remove_batch(&keys[..1500]), Ok(1499));
    assert!((0..).zip(filter.contains_each(&keys)).all(|(key, maybe)| maybe == (key >= 1500)));
}

#[test]
fn a_tagged_filter_takes_only_hashes() {
    let mut filter = DynamicFilter::new(0.01).unwrap().with_hash_tag(7).unwrap();
    assert!(filter.insert(b"a").is_err() && filter.insert_batch(&[b"a"]).is_err());
    assert!(filter.insert_new(b"a").is_err());
    assert!(filter.insert_new_batch(&[b"a"], &mut [false]).is_err());
    assert!(filter.remove(b"a").is_err() && filter.remove_batch(&[b"a"]).is_err());
    assert!(filter.is_empty() && filter.contains(b"a"));

    filter.insert_hash(KeyHash::from_raw(5)).unwrap();
    let stored = bytes(&filter);
    assert!(AnyFilter::open(&stored).unwrap().contains(b"a"));
    assert_eq!(DynamicFilter::open(&stored, 7).unwrap().hash_tag(), 7);
    assert!(matches!(DynamicFilter::open(&stored, 0), Err(Error::Mismatch { .. })));
    assert!(filter.with_hash_tag(0).is_err());
}

#[test]
fn kinds_of_keys_are_kept_while_they_are_all_known() {
    let kinds = |filter: &dyn Filter| filter.key_columns().map(|it| it.kinds).collect::<Vec<_>>();
    let mut filter = filled(0.01, 0, &members(10));
    let mut unknown = DynamicFilter::open(&bytes(&filter), 0).unwrap();
    unknown.describe(&[KeyColumn::new("", Kinds::TEXT)]).unwrap();
    assert_eq!(kinds(&unknown), []);

    filter.describe(&[KeyColumn::new("", Kinds::NUMBER)]).unwrap();
    assert!(filter.describe(&[KeyColumn::new("", Kinds::TEXT); 2]).is_err());
    let mut filter = DynamicFilter::open(&bytes(&filter), 0).unwrap().try_clone().unwrap();
    filter.describe(&[KeyColumn::new("", Kinds::TEXT)]).unwrap();
    let view = AnyFilter::open(filter.to_bytes().unwrap()).unwrap();
    assert_eq!(kinds(&view), [Kinds::NUMBER | Kinds::TEXT]);
    assert_eq!(view.size_in_bytes(), filter.size_in_bytes());
    assert_holds(&view, &members(10), "described");
    assert!(filter.key_columns().may_grow());
    filter.clear();
    assert_eq!(kinds(&filter), []);
}

//! A locator is exactly a map from fingerprints to sets of places.

use std::collections::{BTreeMap, BTreeSet};

use cribble::{
    AnyFilter, Backend, Error, Filter, HashFilter, KeyHash, Locator, LocatorBuilder, Spec,
};
use proptest::prelude::*;

use crate::pairs::*;
use crate::plain::Reference;
use crate::seeded::seeded;

/// Groups of keys of every shape, whose hashes may be crowded to either end.
pub fn any_pairs() -> impl Strategy<Value = Pairs> {
    let places = prop::sample::select(vec![1, 2, 40, 1024, 2000, 1 << 20, 1 << 32]);
    let group = prop_oneof![
        (0..4000u64, places.clone()).prop_map(|(keys, places)| scattered(0..keys, 1, places)),
        (0..300u64, 1..30u64, places).prop_map(|(keys, each, places)| {
            scattered(1000..1000 + keys, each.min(places), places)
        }),
        (0..9u64, 0..1500u32).prop_map(|(keys, places)| everywhere(keys..9, keys as u32..places)),
        (0..9u64, 0..5u32).prop_map(|(key, few)| everywhere(key..key + 1, !few..=u32::MAX)),
        (0..9u64, 2..9u32).prop_map(|(key, period)| {
            everywhere(key..key + 1, (0..20_000).filter(move |place| place % period > 0))
        }),
    ];
    let crowding = (prop::sample::select(vec![0, 0, 0, 3, 30, 63]), any::<bool>());
    let crowded = (group, crowding).prop_map(|(mut pairs, (by, high))| {
        for (hash, _) in &mut pairs {
            *hash =
                KeyHash::from_raw(if high { !(hash.to_raw() >> by) } else { hash.to_raw() >> by });
        }
        pairs
    });
    prop::collection::vec(crowded, 0..4).prop_map(|groups| groups.concat())
}

/// Rates with capacities, which give fingerprints from 8 bits to 64.
pub fn any_size() -> impl Strategy<Value = (f64, u64)> {
    prop::sample::select(vec![(0.5, 0), (0.01, 0), (0.01, 1 << 20), (1e-9, 0), (0.25, 1 << 62)])
}

fn check(locator: &[u8], pairs: &Pairs) {
    let plain = Reference::new(locator);
    let shift = 64 - plain.fingerprint_bits;
    let mut map = BTreeMap::<_, BTreeSet<_>>::new();
    for (hash, place) in pairs {
        map.entry(hash.to_raw() >> shift).or_default().insert(*place);
    }
    assert!(map.keys().eq(plain.places.keys()));
    assert!(map.values().zip(plain.places.values()).all(|(set, list)| set.iter().eq(list)));

    let near = |&key: &u64| [key.wrapping_sub(1), key, key.wrapping_add(1)].map(|it| it << shift);
    let hashes = map.keys().flat_map(near).chain((0..200).map(random)).chain([0, u64::MAX]);
    let hashes: Vec<_> = hashes.map(KeyHash::from_raw).collect();
    let expected = |i: usize| plain.places(hashes[i].to_raw()).iter().map(move |&place| (i, place));
    let expected: Vec<_> = (0..hashes.len()).flat_map(expected).collect();

    let shifted = [&[0; 3], locator].concat();
    let mut locator = Locator::open(&shifted[3..]).unwrap();
    for backend in Backend::available() {
        locator.set_backend(backend);
        let singly = |i: usize| locator.places(hashes[i]).map(move |place| (i, place));
        assert!((0..hashes.len()).flat_map(singly).eq(expected.iter().copied()), "{backend}");
        let (mut found, mut maybe) = (Vec::new(), vec![false; hashes.len()]);
        locator.places_batch(&hashes, |i, place| found.push((i, place)));
        assert!(found == expected, "{backend}");
        locator.contains_hashes(&hashes, &mut maybe);
        for (&hash, maybe) in hashes.iter().zip(maybe) {
            assert_eq!(maybe, !plain.places(hash.to_raw()).is_empty());
            assert_eq!(maybe, locator.contains_hash(hash));
        }
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn it_answers_as_a_map(pairs in any_pairs(), (fpr, capacity) in any_size()) {
        let locator = build(fpr, capacity, &pairs);
        check(locator.as_bytes(), &pairs);
        prop_assert!(locator.expected_fpr() <= fpr);

        let mut again = [&pairs[..], &pairs[..pairs.len() / 2]].concat();
        again.sort_by_cached_key(|(hash, place)| random(hash.to_raw() ^ u64::from(*place)));
        again.extend(&pairs[pairs.len() / 3..]);
        prop_assert!(build(fpr, capacity, &again).as_bytes() == locator.as_bytes());
    }
}

#[test]
fn many_pages_are_found_however_they_spread() {
    let mut pairs = scattered(10_000..110_000, 1, 1 << 30);
    check(build(0.01, 0, &pairs).as_bytes(), &pairs);
    pairs.extend(mixed());
    check(build(0.01, 0, &pairs).as_bytes(), &pairs);
}

#[test]
fn a_builder_starts_again_empty() {
    let mut builder = LocatorBuilder::new(0.01).unwrap();
    builder.add(3, b"pear");
    assert!(builder.finish().unwrap().contains(b"pear"));
    let empty = builder.finish().unwrap();
    assert!(!empty.contains(b"pear") && empty.expected_fpr() == 0.0 && empty.pair_count() == 0);
}

#[test]
fn under_a_hash_tag_keys_are_neither_taken_nor_judged() {
    let mut builder = LocatorBuilder::new(0.01).unwrap();
    builder.set_hash_tag(5);
    builder.add_hashes(3, &[KeyHash::from_raw(7)]);
    let locator = builder.finish().unwrap();
    assert_eq!((locator.hash_tag(), locator.index().hash_tag()), (5, 5));
    assert!(locator.contains(b"pear") && !locator.contains_hash(KeyHash::of(b"pear")));
    builder.add(3, b"pear");
    assert!(matches!(builder.finish(), Err(Error::InvalidSpec(_))));
}

#[test]
fn a_rate_out_of_reach_is_refused() {
    for (fpr, keys) in [(0.0, 0), (0.6, 0), (f64::NAN, 0), (1e-10, 0), (1e-9, 1 << 40)] {
        assert!(matches!(LocatorBuilder::with_capacity(fpr, keys), Err(Error::InvalidSpec(_))));
    }
}

#[test]
fn a_locator_and_a_filter_are_not_taken_for_each_other() {
    let (locator, filter) = (build(0.01, 0, &[]), Spec::NONE.build(&[]).unwrap());
    assert!(matches!(AnyFilter::open(locator), Err(Error::WrongKind { found: "locator", .. })));
    assert!(matches!(Locator::open(filter), Err(Error::WrongKind { found: "none", .. })));
}

#[test]
fn a_build_of_several_slices_loses_nothing() {
    let pair = |i: u64| (KeyHash::of_u64(i % 400_000), (random(i) % 50) as u32);
    let pairs: Pairs = (0..1_100_000).map(pair).collect();
    let whole = build(0.01, 0, &pairs);
    assert!(pairs.iter().all(|&(hash, place)| whole.places(hash).any(|it| it == place)));
    let parts: Vec<_> = pairs.chunks(300_000).map(|part| build(0.01, 400_000, part)).collect();
    assert!(Locator::merge(&parts, |_, place| Some(place)).unwrap().as_bytes() == whole.as_bytes());
}

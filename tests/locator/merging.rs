//! A merge gives the bytes that one build would.

use std::ops::Range;

use cribble::{Error, Filter, Locator, LocatorBuilder, LocatorMerger};
use proptest::prelude::*;

use crate::map::any_pairs;
use crate::pairs::*;
use crate::seeded::seeded;

const RENUMBERINGS: [fn(usize, u32) -> Option<u32>; 5] = [
    |_, place| Some(place),
    |input, place| place.checked_add(1500 * input as u32),
    |input, place| (place % 3 != input as u32).then_some(place / 2),
    |_, place| Some(!place),
    |_, place| Some(random(place.into()) as u32 % 5000),
];

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn it_is_one_build_of_the_renumbered_pairs(
        inputs in prop::collection::vec((any_pairs(), prop::sample::select(vec![15, 40, 62])), 1..4),
        renumber in prop::sample::select(&RENUMBERINGS[..]),
        most in prop::sample::select(vec![16, 31, 32, 62]),
        read_size in prop::sample::select(vec![0, 10_000, u64::MAX]),
    ) {
        let built: Vec<_> = inputs.iter().map(|(pairs, room)| build(0.25, 1 << room, pairs)).collect();
        let indexes: Vec<_> = built.iter().map(Locator::index).collect();
        let (mut merged, mut read_to) = (Vec::<u8>::new(), vec![0; built.len()]);
        let read = |input: usize, range: Range<u64>| {
            assert_eq!(std::mem::replace(&mut read_to[input], range.end), range.start);
            assert!(range.end - range.start <= read_size.max(4096));
            Ok::<_, Error>(fetch(built[input].as_bytes(), range).to_vec())
        };
        let mut merger = LocatorMerger::with_capacity(0.25, 1 << most).unwrap();
        merger.set_read_size(read_size);
        let write = |bytes: &[u8]| {
            merged.extend(bytes);
            Ok(())
        };
        let index = merger.merge(&indexes, renumber, read, write).unwrap();
        prop_assert_eq!(index.range().end, merged.len() as u64);

        let mut pairs = Pairs::new();
        for (input, (own, _)) in inputs.iter().enumerate() {
            pairs.extend(own.iter().filter_map(|&(hash, place)| Some((hash, renumber(input, place)?))));
        }
        let rooms = inputs.iter().filter(|(pairs, _)| !pairs.is_empty()).map(|(_, room)| *room);
        let room = rooms.min().or(inputs.iter().map(|(_, room)| *room).max()).unwrap().min(most);
        prop_assert!(merged == build(0.25, 1 << room, &pairs).as_bytes());
    }
}

#[test]
fn the_rate_holds_up_to_the_capacity_and_no_further() {
    let part = |capacity, i: u64| build(0.01, capacity, &scattered(i * 500..i * 500 + 500, 1, 9));
    let merged = |capacity| {
        let parts: Vec<_> = (0..200).map(|i| part(capacity, i)).collect();
        Locator::merge(&parts, RENUMBERINGS[0]).unwrap()
    };
    let (planned, crowded) = (merged(100_000), merged(0));
    assert!(planned.expected_fpr() <= 0.01 && planned.capacity(0.01) >= 100_000);
    assert!(crowded.expected_fpr() > 0.5 && crowded.capacity(0.01) < 1000);
    let pairs = scattered(0..100_000, 1, 9);
    assert!(planned.as_bytes() == build(0.01, 0, &pairs).as_bytes());
    assert!(pairs.iter().all(|&(hash, place)| crowded.places(hash).any(|it| it == place)));
}

#[test]
fn nothing_merges_to_an_empty_locator() {
    let merged = Locator::merge::<&[u8]>(&[], RENUMBERINGS[0]).unwrap();
    assert_eq!(Locator::open(merged.as_bytes()).unwrap().pair_count(), 0);
}

#[test]
fn hash_tags_must_agree() {
    let tagged = |tag| {
        let mut builder = LocatorBuilder::new(0.01).unwrap();
        builder.set_hash_tag(tag);
        builder.finish().unwrap()
    };
    assert_eq!(Locator::merge(&[3, 3].map(tagged), RENUMBERINGS[0]).unwrap().hash_tag(), 3);
    let refused = Locator::merge(&[3, 0].map(tagged), RENUMBERINGS[0]);
    assert!(matches!(refused, Err(Error::Mismatch { what: "hash tag", .. })));
}

#[test]
fn a_failed_or_short_read_stops_the_merge() {
    let built = build(0.01, 0, &mixed());
    let merge = |read: &dyn Fn(Range<u64>) -> Result<Vec<u8>, Error>| {
        let inputs = [built.index()];
        LocatorMerger::new().merge(&inputs, RENUMBERINGS[0], |_, range| read(range), |_| Ok(()))
    };
    assert_eq!(merge(&|_| Err(Error::NotAFilter)).unwrap_err(), Error::NotAFilter);
    assert!(matches!(merge(&|_| Ok(Vec::new())), Err(Error::NotFetched(_))));
    let short =
        |range: Range<u64>| Ok(fetch(built.as_bytes(), range.start..range.end - 1).to_vec());
    assert!(matches!(merge(&short), Err(Error::NotFetched(_))));
}

//! No range that holds a key is ever answered no, and bounds are read as tightly as is safe.

use std::collections::BTreeSet;
use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::ops::RangeBounds;

use cribble::{Backend, Buffer, Filter, ScanFilter, Stem};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::keys::{build, random, reading, series, spec};
use crate::plain::Reference;
use crate::seeded::seeded;

fn any_spec() -> impl Strategy<Value = String> {
    let size = select(&["bits=4", "bits=9.5", "bits=17", "bits=64", "fpr=0.5", "fpr=1e-6"][..]);
    let lens = select(&["", "stem=1", "stem=3", "stem=5", "stem=9"][..]).prop_map(String::from);
    let delimited = (select(&[":", "0x00", "0xff"][..]), select(&["1", "2", "5", "every"][..]))
        .prop_map(|(delimiter, nth)| format!("until={delimiter},nth={nth}"));
    let stem = (prop_oneof![lens, delimited], select(&["yes", "yes", "no"][..]))
        .prop_map(|(stem, points)| format!("{stem},points={points}"));
    let step = select(&[1, 1, 1, 3, 1000, 1 << 40, 1 << 56, u64::MAX][..]);
    (size, stem, step, select(&[1, 32, 70_000][..]))
        .prop_map(|(size, stem, step, span)| format!("scan:{size},{stem},step={step},span={span}"))
}

/// Few distinct bytes and long runs of one, so that keys share stems, tails and padding.
fn any_key() -> impl Strategy<Value = Vec<u8>> {
    let bytes = |most| vec(select(&[0, 1, b':', b';', 0xFE, 0xFF][..]), 0..most);
    (bytes(3), select(&[0, 0xFF][..]), 0..9usize, bytes(3))
        .prop_map(|(front, fill, len, back)| [front, vec![fill; len], back].concat())
}

/// The key, and those just around it.
fn neighbours(key: &[u8]) -> Vec<Vec<u8>> {
    let mut all = vec![key.to_vec(), [key, &[0]].concat(), [key, &[0xFF; 9]].concat()];
    for (len, last) in key
        .iter()
        .enumerate()
        .skip(key.len().saturating_sub(2))
        .chain(key.iter().enumerate().take(3))
    {
        all.push(key[..len].to_vec());
        all.extend([1, 0xFF].map(|by| [&key[..len], &[last.wrapping_add(by)]].concat()));
    }
    all
}

fn bounds(key: &[u8]) -> [Bound<&[u8]>; 3] {
    [Included(key), Excluded(key), Unbounded]
}

/// The answers of a batch, which single probes and every back end must give too.
fn answers(stored: &[u8], ranges: &[(&[u8], &[u8])]) -> Vec<bool> {
    let mut filter = ScanFilter::open(stored).unwrap();
    let expected: Vec<_> = ranges.iter().map(|range| filter.overlaps(range.0, range.1)).collect();
    let firsts: Vec<_> = ranges.iter().map(|range| range.0).collect();
    let points: Vec<_> = firsts.iter().map(|key| filter.overlaps(key, key)).collect();
    for backend in Backend::available() {
        filter.set_backend(backend);
        let mut out: Vec<_> = expected.iter().map(|answer| !answer).collect();
        filter.overlaps_batch(ranges, &mut out);
        assert!(out == expected, "a batch on {backend}");
        filter.contains_batch(&firsts, &mut out);
        assert!(out == points, "a batch of keys on {backend}");
        assert!(firsts.iter().map(|key| filter.contains(key)).eq(out), "keys on {backend}");
    }
    expected
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn no_range_loses_a_key(
        text in any_spec(),
        mut keys in vec(any_key(), 0..5),
        one_length in proptest::option::of(0..13usize),
        others in vec(any_key(), 2),
    ) {
        if let Some(len) = one_length {
            keys.iter_mut().for_each(|key| key.resize(len, 0));
        }
        let (filter, set) = (build(&text, &keys), BTreeSet::from_iter(keys.iter().map(|key| &key[..])));
        let ends: BTreeSet<_> = keys.iter().flat_map(|key| neighbours(key)).chain(others).collect();
        let ranges: Vec<_> =
            ends.iter().flat_map(|first| ends.iter().map(move |last| (&first[..], &last[..]))).collect();
        let reference = Reference::new(filter.as_bytes());
        for (&(first, last), answer) in ranges.iter().zip(answers(filter.as_bytes(), &ranges)) {
            prop_assert_eq!(answer, reference.overlaps(first, last), "{:?} to {:?}", first, last);
            prop_assert_eq!(answer, filter.overlaps_bounds(Included(first), Included(last)));
            for range in bounds(first).into_iter().flat_map(|a| bounds(last).map(|b| (a, b))) {
                let holds = set.iter().any(|key| RangeBounds::<[u8]>::contains(&range, *key));
                prop_assert!(!holds || filter.overlaps_bounds(range.0, range.1), "{:?}", range);
            }
        }
        for key in set {
            prop_assert!(filter.contains(key));
            prop_assert!((0..=key.len()).all(|len| filter.overlaps_prefix(&key[..len])));
        }
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    /// Clusters of every size, so that every way to find and search a bucket is taken.
    #[test]
    fn clusters_are_searched_exactly(
        size in select(&["bits=4", "bits=12", "bits=17.9", "bits=31", "bits=40", "fpr=1%"][..]),
        clusters in vec((any::<u64>(), select(&[3, 60, 500, 1500][..]), 0..40u64), 0..5),
        scattered in 0..1500u64,
    ) {
        let near = |&(start, count, spread): &(u64, u64, u64)| series(start / 2, count, 1, spread);
        let set: BTreeSet<_> =
            clusters.iter().flat_map(near).chain((0..scattered).map(random)).chain([0, !0]).collect();
        let filter = build(&format!("scan:{size}"), set.iter().map(|key| key.to_be_bytes()));
        let around = |&key: &u64| {
            let first = key.saturating_add(random(key) % 4).saturating_sub(random(!key) % 3 * 9);
            let len = random(first) % (1 << (random(!first) % 20));
            [(key, key), (first, first.saturating_add(len))]
        };
        let numbers: Vec<_> = set.iter().flat_map(around).collect();
        let ends: Vec<_> = numbers.iter().map(|(a, b)| (a.to_be_bytes(), b.to_be_bytes())).collect();
        let ranges: Vec<_> = ends.iter().map(|(first, last)| (&first[..], &last[..])).collect();
        let reference = Reference::new(filter.as_bytes());
        for (i, answer) in answers(filter.as_bytes(), &ranges).into_iter().enumerate() {
            prop_assert!(answer || set.range(numbers[i].0..=numbers[i].1).next().is_none());
            prop_assert_eq!(answer, reference.overlaps(ranges[i].0, ranges[i].1));
        }
    }
}

#[test]
fn blocks_on_both_sides_of_crowding_keep_their_keys() {
    for count in [55, 56, 57, 167, 168, 169, 575, 576, 577, 1023, 1024, 16_384, 70_000] {
        let filter = build("scan:bits=40", (0..count).map(|i: u64| (2 * i).to_be_bytes()));
        Reference::new(filter.as_bytes());
        for key in 0..2 * count + 9 {
            assert_eq!(filter.contains(&key.to_be_bytes()), key % 2 == 0 && key < 2 * count);
        }
    }
}

#[test]
fn order_and_repeats_change_no_byte() {
    let sorted: Vec<_> = (0..30)
        .flat_map(|sensor| series(0, 700, 1, 50).map(move |time| reading(sensor, time)))
        .collect();
    let mut shuffled = sorted.clone();
    shuffled.sort_by_key(|key| cribble::KeyHash::of(key));
    let repeated = [&shuffled[..], &sorted, &shuffled[..100]].concat();
    for text in ["scan:bits=17,stem=4", "scan:fpr=1%,stem=4,step=60", "scan:bits=6"] {
        let (expected, mut builder) = (build(text, &sorted), spec(text).builder());
        for keys in [&shuffled, &repeated, &sorted] {
            builder.extend(keys);
            assert!(builder.build().unwrap().as_bytes() == expected.as_bytes(), "{text}");
            let mut out = vec![7];
            assert_eq!(builder.finish_into(&mut out), Ok(expected.size_in_bytes()));
            assert!(out[1..] == *expected.as_bytes() && builder.is_empty());
            builder.add(b"forgotten, and of another length");
            builder.clear();
        }
    }
    let filter = build("scan:bits=17,stem=4,span=9,step=1", repeated);
    assert_eq!((filter.key_count(), filter.stem_count()), (21_000, 30));
    assert_eq!((filter.stem(), filter.span(), filter.step()), (Stem::Len(4), 9, 1));
}

#[test]
fn engines_bounds_are_read_tightly() {
    let filter = build("scan:fpr=1e-9,stem=4", [256, 512].map(|time| reading(0x1FF, time)));
    let (at, next) = (reading(0x1FF, 256), reading(0x1FF, 512));
    assert!(!filter.overlaps_bounds(Excluded(&at), Excluded(&next)));
    assert!(!filter.overlaps_bounds(Included(&[&at[..], &[0]].concat()), Excluded(&next)));
    assert!(!filter.overlaps_bounds(Included(&at), Excluded(&at)));
    assert!(!filter.contains(&[&at[..], b"x"].concat()));
    assert!(filter.overlaps_prefix(&at[..11]) && !filter.overlaps_prefix(&reading(0x1FF, 0)[..11]));

    // A prefix scan ends at the next prefix, which is shorter after a carry.
    assert!(filter.overlaps_bounds(Included(&[0, 0, 1, 0xFF]), Excluded(&[0, 0, 2])));
    assert!(!filter.overlaps_bounds(Included(&[0, 0, 2, 0xFF]), Excluded(&[0, 0, 3])));
    assert!(!filter.overlaps_bounds(Included(&reading(7, 9)), Excluded(&[0, 0, 0, 8])));
    assert!(!filter.overlaps_bounds(Included(&[0xFF; 4]), Unbounded));
    assert!(!filter.overlaps(&reading(7, 0), &reading(7, u64::MAX)));
}

#[test]
fn what_cannot_be_told_is_maybe() {
    let filter = build("scan:bits=40,stem=4", [reading(5, 5)]);
    assert!(filter.overlaps(&reading(7, 0), &reading(8, 0)), "across stems");
    assert!(filter.overlaps(&reading(7, 1), &reading(7, 0)), "reversed");
    assert!(filter.overlaps(&reading(5, 6), &reading(5, u64::MAX)), "long");
    assert!(filter.overlaps_prefix(&[9, 9, 9]), "shorter than a stem");
    assert!(filter.overlaps_bounds(Included(&reading(7, 0)), Unbounded));

    let empty = build::<&[u8]>("scan:bits=17,stem=4", []);
    assert!(!empty.overlaps_bounds(Unbounded, Unbounded) && !empty.contains(b""));
    assert_eq!((empty.expected_fpr(), empty.expected_stem_fpr()), (0.0, 0.0));
}

#[test]
fn any_alignment_will_do() {
    let keys: Vec<_> = (0..500).map(|i| reading(i % 9, random(i.into()))).collect();
    let filter = build("scan:bits=17,stem=4", &keys);
    for offset in 0..64 {
        let moved = Buffer::copy_of(&[&vec![0; offset], filter.as_bytes()].concat()).unwrap();
        let filter = ScanFilter::open(&moved[offset..]).unwrap();
        assert!(keys.iter().all(|key| filter.contains(key) && filter.overlaps_prefix(&key[..4])));
    }
}

#[test]
#[should_panic = "one answer for each"]
fn a_batch_refuses_unequal_lengths() {
    build("scan:bits=17", [b"a"]).overlaps_batch(&[(b"a", b"b")], &mut []);
}

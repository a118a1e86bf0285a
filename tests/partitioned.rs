//! Partitions: partial loading, and routing by key range.

mod common;
mod seeded;

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::ops::Range;

use common::*;
use cribble::{
    AnyFilter, Bytewise, Error, Filter, KeyHash, KeyOrder, Lookup, PartitionIndex, RangeBuilder,
    RangeFilter, ReadLimits, Routing,
};
use proptest::prelude::*;

fn fetch(file: &[u8], range: Range<u64>) -> Vec<u8> {
    file[range.start as usize..range.end as usize].to_vec()
}

fn open_index(file: &[u8]) -> PartitionIndex<Vec<u8>> {
    let tail = &file[file.len() - PartitionIndex::TAIL_LEN..];
    PartitionIndex::open(fetch(file, PartitionIndex::locate(tail, file.len() as u64).unwrap()))
        .unwrap()
}

/// The even numbers below 100,000, in each family, routed each way.
fn files() -> Vec<(Vec<u8>, Box<dyn Filter>)> {
    let keys = || (0..50_000u64).map(|i| (2 * i).to_be_bytes());
    let mut files: Vec<(_, Box<dyn Filter>)> = Vec::new();
    for family in ["blocked", "ribbon", "ribbon-compact"] {
        let spec = spec(&format!("{family}:fpr=1%,partition=1024"));
        let by_hash = spec.build(&keys().map(|key| KeyHash::of(&key)).collect::<Vec<_>>()).unwrap();
        files.push((by_hash.as_bytes().to_vec(), Box::new(by_hash)));
        let by_range = build_range(spec, keys());
        files.push((by_range.clone(), Box::new(RangeFilter::open(by_range).unwrap())));
    }
    files
}

#[test]
fn a_cold_probe_reads_the_index_and_one_partition() {
    for (file, whole) in files() {
        let index = open_index(&file);
        assert!(index.partitions() > 40 && index.key_count() == 50_000);
        for number in (0..100_100u64).step_by(7) {
            let key = number.to_be_bytes();
            let range = index.byte_range(Lookup::Key(&key));
            assert!((1..1400).contains(&(range.end - range.start)), "{range:?}");
            let fetched = [index.verify(range.start, fetch(&file, range)).unwrap()];
            let answer = index.contains(&fetched, Lookup::Key(&key)).unwrap();
            assert_eq!(answer, whole.contains(&key));
            assert!(answer || number % 2 == 1 || number >= 100_000);

            let by_hash = Lookup::Hash(KeyHash::of(&key));
            let judged = index.routing() == Routing::Hash;
            assert_eq!(index.byte_range(by_hash).is_empty(), !judged);
            assert_eq!(index.contains(&fetched, by_hash), Ok(answer || !judged));
        }
    }
}

#[test]
fn a_batch_fetches_merged_ranges() {
    for ((file, whole), count) in
        files().iter().flat_map(|file| [0, 1, 20, 5000].map(|count| (file, count)))
    {
        let index = open_index(file);
        let owned: Vec<_> = (0..count).map(|i: u64| (i * 7919 % 100_000).to_be_bytes()).collect();
        let keys: Vec<&[u8]> = owned.iter().map(|key| &key[..]).collect();
        let lookups: Vec<_> = keys.iter().map(|key| Lookup::Key(key)).collect();
        let ranges = index.plan_reads(&lookups, ReadLimits::new(), |_| false).unwrap();
        assert!(ranges.windows(2).all(|pair| pair[0].end < pair[1].start));
        let needed: BTreeSet<_> =
            lookups.iter().map(|&l| index.byte_range(l)).map(|r| (r.start, r.end)).collect();
        let total: u64 = ranges.iter().map(|range| range.end - range.start).sum();
        assert_eq!(total, needed.iter().map(|(start, end)| end - start).sum());

        let fetched: Vec<_> =
            ranges.into_iter().map(|r| index.verify(r.start, fetch(file, r)).unwrap()).collect();
        let (mut out, mut expected) = (vec![false; keys.len()], vec![false; keys.len()]);
        index.contains_batch(&fetched, &lookups, &mut out).unwrap();
        whole.contains_batch(&keys, &mut expected);
        assert_eq!(out, expected);
        assert!(keys.iter().map(|key| whole.contains(key)).eq(expected));
    }
}

#[test]
fn the_wrong_bytes_never_give_an_answer() {
    let files = files();
    for (number, (file, _)) in files.iter().enumerate() {
        let index = open_index(file);
        let (key, other_key) = (Lookup::Key(&[0; 8]), Lookup::Key(&60_000u64.to_be_bytes()));
        let range = index.byte_range(key);
        assert_ne!(range, index.byte_range(other_key));
        let shifted = fetch(file, range.start + 1..range.end + 1);
        assert!(matches!(index.verify(range.start, &shifted), Err(Error::Damaged(_))));
        assert!(matches!(index.verify(range.start + 1, &shifted), Err(Error::NotFetched(_))));
        assert!(matches!(index.verify(range.start, &shifted[1..]), Err(Error::NotFetched(_))));

        let fetched = [index.verify(range.start, fetch(file, range)).unwrap()];
        assert!(matches!(index.contains(&fetched, other_key), Err(Error::NotFetched(_))));
        let mut out = [false; 2];
        assert!(
            index.contains_batch(&fetched, &[other_key, key], &mut out).is_err()
                && out == [true; 2]
        );
        let other_index = open_index(&files[(number + 2) % files.len()].0);
        assert!(matches!(other_index.contains(&fetched, key), Err(Error::NotFetched(_))));
        assert!(PartitionIndex::locate(file, file.len() as u64 + 1).is_err());
    }
}

#[test]
fn a_range_filter_keeps_its_keys_at_every_size() {
    for text in [
        "blocked:bits=10,partition=256",
        "ribbon:bits=10,partition=256",
        "ribbon-compact:fpr=1%,partition=256",
    ] {
        for count in 0..700u32 {
            let filter =
                RangeFilter::open(build_range(spec(text), (0..count).map(u32::to_be_bytes)))
                    .unwrap();
            assert!(
                (0..count).all(|key| filter.contains(&key.to_be_bytes())),
                "{text} with {count}"
            );
            assert!(count > 0 || (!filter.contains(b"") && filter.expected_fpr() == 0.0));
            assert!(matches!(AnyFilter::open(filter.as_bytes()), Err(Error::WrongKind { .. })));
        }
    }
}

#[test]
fn a_range_filter_meets_its_spec() {
    for family in ["blocked", "ribbon", "ribbon-compact"] {
        let keys = (0..400_000u64).map(|i| (2 * i).to_be_bytes());
        let filter =
            RangeFilter::open(build_range(spec(&format!("{family}:bits=10")), keys)).unwrap();
        assert!(
            filter.size_in_bytes().abs_diff(500_000) < 200,
            "{family}: {}",
            filter.size_in_bytes()
        );
        let passed =
            (0..400_000u64).filter(|i| filter.contains(&(2 * i + 1).to_be_bytes())).count();
        assert_rate(passed, 400_000, filter.expected_fpr(), family);
    }
}

#[test]
fn an_unsorted_key_is_refused_by_position_and_changes_nothing() {
    let mut builder = RangeBuilder::new(spec("ribbon:fpr=1%")).unwrap();
    let mut stored = Vec::new();
    for key in ["", "a", "a", "c"] {
        builder.add_into(key.as_bytes(), &mut stored).unwrap();
        assert!(stored.is_empty());
    }
    assert!(matches!(
        builder.add_into(b"b", &mut stored),
        Err(Error::Unsorted { position: 4, .. })
    ));
    builder.add_into(b"d", &mut stored).unwrap();
    builder.finish_into(&mut stored).unwrap();
    assert_eq!(stored, build_range(spec("ribbon:fpr=1%"), ["", "a", "c", "d"]));
    assert!(RangeBuilder::new(spec("ribbon:fpr=1%,hash=1")).is_err());
    assert!(RangeBuilder::new(spec("classic:fpr=1%")).is_err());
}

/// Descending by the first two bytes only, so that many keys compare equal. Its separator is wrong.
struct Coarse;

impl KeyOrder for Coarse {
    fn name(&self) -> &str {
        "coarse"
    }
    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        b.iter().take(2).cmp(a.iter().take(2))
    }
    fn separator<'a>(&self, _: &[u8], next: &'a [u8]) -> &'a [u8] {
        &next[..1]
    }
}

#[test]
fn a_custom_order_routes_and_no_other_opens_it() {
    let keys = || (0..20_000u32).rev().map(|i| (i << 8).to_be_bytes());
    let mut builder =
        RangeBuilder::with_order(spec("ribbon:fpr=0.1%,partition=256"), Coarse).unwrap();
    let mut stored = Vec::new();
    keys().for_each(|key| builder.add_into(&key, &mut stored).unwrap());
    builder.finish_into(&mut stored).unwrap();
    let filter = RangeFilter::open_with_order(&stored, Coarse).unwrap();
    assert!(filter.index().partitions() > 50 && keys().all(|key| filter.contains(&key)));
    assert!(filter.contains_prefix(b"an order that cannot place a prefix says maybe"));
    for error in [
        RangeFilter::open(&stored).err(),
        RangeFilter::open_unverified(&stored).err(),
        PartitionIndex::open(&stored).err(),
    ] {
        assert!(matches!(error, Some(Error::WrongOrder { stored, .. }) if stored == "coarse"));
    }
}

/// Bytewise under another name, so that it is searched by `compare`.
struct Plain;

impl KeyOrder for Plain {
    fn name(&self) -> &str {
        "plain"
    }
    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        a.cmp(b)
    }
    fn separator<'a>(&self, last: &[u8], next: &'a [u8]) -> &'a [u8] {
        Bytewise.separator(last, next)
    }
}

#[test]
fn a_range_filter_lends_and_gives_its_bytes() {
    let stored = build_range(spec("ribbon:fpr=1%"), [b"apple"]);
    let filter = RangeFilter::open(&stored).unwrap();
    assert_eq!(filter.as_ref(), stored);
    assert_eq!(Vec::from(filter), stored);
}

#[cfg(feature = "rayon")]
#[test]
fn any_number_of_threads_builds_the_same_bytes() {
    let hashes = members(300_000);
    for spec in specs().filter(|spec| spec.partition_bytes().is_some()) {
        let [one, two, five] = [1, 2, 5].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| spec.build(&hashes).unwrap())
        });
        assert!(one.as_bytes() == two.as_bytes() && one.as_bytes() == five.as_bytes(), "{spec}");
    }
}

proptest! {
    #![proptest_config(seeded::seeded(150))]

    /// Few letters, zero among them, make bounds and keys that agree far past their first 16 bytes.
    #[test]
    fn bytewise_routing_agrees_with_plain_comparisons(
        shared in 0..20usize,
        // Keys that share nothing leave no bytes to skip.
        outliers in prop::sample::select(vec![0, 100u8]),
        tails in prop::collection::btree_set(prop::collection::vec(prop::sample::select(vec![0u8, 1, 255]), 0..12), 300..600),
    ) {
        let keys = tails.iter().map(|tail| [&vec![1; shared][..], tail].concat());
        let keys: BTreeSet<_> = keys.chain((0..outliers).map(|i| vec![2, i])).collect();
        let spec = spec("ribbon:fpr=1e-9,partition=256");
        let (mut builder, mut plain) = (RangeBuilder::with_order(spec, Plain).unwrap(), Vec::new());
        keys.iter().for_each(|key| builder.add_into(key, &mut plain).unwrap());
        builder.finish_into(&mut plain).unwrap();
        let plain = PartitionIndex::open_with_order(plain, Plain).unwrap();
        let fast = open_index(&build_range(spec, &keys));
        for key in &keys {
            let longer = [key, &[0; 3][..]].concat();
            for lookup in (0..=longer.len()).map(|len| Lookup::Key(&longer[..len])) {
                prop_assert_eq!(fast.byte_range(lookup), plain.byte_range(lookup));
            }
        }
    }
}

//! Partial loading through a cache: planned reads, split fetches, and an index read by itself.

mod common;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use common::{build_range, spec};
use cribble::{
    AnyFilter, Error, Fetched, Filter, KeyHash, Lookup, PartitionIndex, RangeBuilder, RangeFilter,
    ReadLimits,
};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

fn fetch<'a>(file: &'a [u8], range: &Range<u64>) -> &'a [u8] {
    &file[range.start as usize..range.end as usize]
}

/// Numbers below 40,000 in partitions of 256 bytes, routed each way, with the whole filter's answers
/// for [`keys`].
fn files() -> Vec<(Vec<u8>, Vec<bool>)> {
    let members = || (0..20_000u64).map(|i| (2 * i).to_be_bytes());
    let answers = |filter: &dyn Filter| keys().iter().map(|key| filter.contains(key)).collect();
    let hashes: Vec<_> = members().map(|key| KeyHash::of(&key)).collect();
    let by_hash = spec("blocked:fpr=1%,partition=256").build(&hashes).unwrap();
    let by_range = build_range(spec("ribbon:fpr=1%,partition=256"), members());
    let by_range = RangeFilter::open(by_range).unwrap();
    vec![
        (by_hash.as_bytes().to_vec(), answers(&by_hash)),
        (by_range.as_bytes().to_vec(), answers(&by_range)),
    ]
}

fn keys() -> Vec<[u8; 8]> {
    (0..40u64).map(|i| (i * i * i * 7919 % 40_000).to_be_bytes()).collect()
}

fn lookups(keys: &[[u8; 8]]) -> Vec<Lookup<'_>> {
    keys.iter().map(|key| Lookup::Key(key)).collect()
}

/// The answers, once single and batched probes are seen to agree.
fn answers(index: &PartitionIndex<&[u8]>, fetched: &[Fetched<impl AsRef<[u8]>>]) -> Vec<bool> {
    let (keys, mut out) = (keys(), vec![false; 40]);
    index.contains_batch(fetched, &lookups(&keys), &mut out).unwrap();
    let singly = lookups(&keys).into_iter().map(|lookup| index.contains(fetched, lookup).unwrap());
    assert!(singly.eq(out.iter().copied()));
    out
}

#[test]
fn reads_keep_to_their_limits_and_pass_over_what_is_cached() {
    for (file, _) in files() {
        let (index, keys) = (PartitionIndex::open(&file[..]).unwrap(), keys());
        let lookups = lookups(&keys);
        let ranges = lookups.iter().map(|&lookup| index.byte_range(lookup));
        let needed: BTreeMap<_, _> = ranges.map(|range| (range.start, range.end)).collect();
        let cached: BTreeSet<_> = needed.keys().copied().step_by(3).collect();
        let missing = || needed.iter().filter(|(start, _)| !cached.contains(start));

        let mut counts = Vec::new();
        for (gap, largest) in
            [(9999, 0), (0, u64::MAX), (999, 2000), (999, 9999), (u64::MAX, u64::MAX)]
        {
            let mut asked = Vec::new();
            let limits = ReadLimits::new().gap(gap).largest(largest);
            let reads = index.plan_reads(&lookups, limits, |range| {
                asked.push((range.start, range.end));
                cached.contains(&range.start)
            });
            let reads = reads.unwrap();
            assert!(asked.into_iter().eq(needed.clone()));
            let mut covered = 0;
            for read in &reads {
                let inside: Vec<_> = missing().filter(|(start, _)| read.contains(start)).collect();
                assert_eq!(*inside[0].0..*inside[inside.len() - 1].1, *read);
                assert!(inside.is_sorted_by(|a, b| b.0 - a.1 <= gap));
                assert!(inside.len() == 1 || read.end - read.start <= largest);
                covered += inside.len();
            }
            assert_eq!(covered, missing().count());
            let apart = |a: &Range<u64>, b: &Range<u64>| {
                b.start - a.end > gap || needed[&b.start] - a.start > largest
            };
            assert!(reads.is_sorted_by(apart));
            counts.push(reads.len());
        }
        assert!(counts[0] == missing().count() && counts[3] < counts[1] && counts[4] == 1);
    }
}

#[test]
fn a_merged_read_splits_into_partitions_that_need_no_second_check() {
    let files = files();
    for (file, expected) in &files {
        let index = PartitionIndex::open(&file[..]).unwrap();
        let whole = index.verify(0, file).unwrap();
        assert_eq!(whole.range(), 0..index.range().start);
        let pieces: Vec<_> = index.split(&whole).unwrap().map(|one| one.map(Vec::from)).collect();
        assert_eq!(pieces.len(), index.partitions());
        assert!(pieces.iter().flat_map(Fetched::as_bytes).eq(whole.as_bytes()));
        assert!((0..).zip(&pieces).all(|(number, one)| one.partitions() == (number..number + 1)));
        assert_eq!(answers(&index, &pieces), *expected);

        // As from an engine's own cache, which holds only bytes.
        let again = PartitionIndex::open_unverified(fetch(file, &index.range())).unwrap();
        let trust =
            |one: Fetched<Vec<u8>>| again.assume_verified(one.range().start, one.into_bytes());
        let trusted: Result<Vec<_>, _> = pieces.into_iter().map(trust).collect();
        assert_eq!(answers(&again, &trusted.unwrap()), *expected);

        let mut damaged = file.clone();
        damaged[index.range().start as usize - 1] ^= 1;
        assert!(matches!(index.verify(0, &damaged), Err(Error::Damaged(_))));
        assert!(index.assume_verified(0, &damaged).is_ok());
    }
    let [first, second] = [0, 1].map(|i| PartitionIndex::open(&files[i].0).unwrap());
    assert!(second.split(&first.verify(0, &files[0].0).unwrap()).is_err());
}

#[test]
fn reads_may_be_rounded_to_pages_overlap_and_come_in_any_order() {
    let files = files();
    for (number, (file, expected)) in files.iter().enumerate() {
        let index = PartitionIndex::open(&file[..]).unwrap();
        let other = &files[1 - number].0;
        for page in [1, 100, 512, 4096] {
            let read = |range: Range<u64>| {
                let end = range.end.next_multiple_of(page).min(file.len() as u64);
                let pages = range.start / page * page..end;
                let fetched = index.verify(pages.start, fetch(file, &pages)).unwrap();
                assert!(fetched.range().start <= range.start && fetched.range().end >= range.end);
                assert_eq!(fetched.as_bytes(), fetch(file, &fetched.range()));
                fetched
            };
            let mut fetched: Vec<_> =
                lookups(&keys()).into_iter().map(|lookup| read(index.byte_range(lookup))).collect();
            assert_eq!(answers(&index, &fetched), *expected);
            fetched.sort_by_key(|run| run.range().start);
            assert_eq!(answers(&index, &fetched), *expected);
            fetched.insert(0, PartitionIndex::open(other).unwrap().verify(0, &other[..]).unwrap());
            assert_eq!(answers(&index, &fetched), *expected);
        }
        assert!(matches!(index.verify(1, &file[1..100]), Err(Error::NotFetched(_))));
    }
}

#[test]
fn the_writer_is_told_where_the_index_lies() {
    let mut builder = RangeBuilder::new(spec("ribbon:fpr=1%,partition=256")).unwrap();
    let (mut table, mut pending) = (b"data blocks".to_vec(), Vec::new());
    for key in 0..5000u32 {
        builder.add_into(&key.to_be_bytes(), &mut pending).unwrap();
        table.append(&mut pending);
    }
    let told = builder.finish_into(&mut table).unwrap();
    let filter = &table[11..];
    assert!(
        filter == build_range(spec("ribbon:fpr=1%,partition=256"), (0..5000).map(u32::to_be_bytes))
    );
    assert_eq!(PartitionIndex::locate(filter, filter.len() as u64), Ok(told.clone()));
    assert_eq!(PartitionIndex::open(fetch(filter, &told)).unwrap().range(), told);

    let by_hash = AnyFilter::open(files().swap_remove(0).0).unwrap();
    assert_eq!(
        by_hash.index_range(),
        Some(PartitionIndex::open(by_hash.as_bytes()).unwrap().range())
    );
}

#[test]
fn a_newer_index_is_told_from_a_damaged_one() {
    for (file, _) in files() {
        let (start, len) =
            (PartitionIndex::open(&file).unwrap().range().start as usize, file.len());
        let open = |bytes: &[u8]| PartitionIndex::open(bytes).unwrap_err();
        // The trailer's family, routing and version, and k where the family has one.
        for at in [8, 9, 11].into_iter().chain((file[len - 17] != 0).then_some(7)) {
            let mut changed = file.clone();
            changed[len - 24 + at] = 99;
            assert!(matches!(open(&changed[start..]), Error::Damaged(_)), "{at}");
            assert!(matches!(open(&changed), Error::Damaged(_)), "{at}");
            let located = PartitionIndex::locate(&changed[start..], len as u64);
            assert!(matches!(located, Err(Error::Damaged(_))), "{at}");

            // A writer that meant it would have made the checksums fit.
            let seed = xxh3_64(&changed[len - 24..len - 8]);
            let checksum = xxh3_64_with_seed(&changed[start..len - 32], seed);
            changed[len - 32..len - 24].copy_from_slice(&checksum.to_le_bytes());
            let checksum = xxh3_64(&changed[..len - 8]);
            changed[len - 8..].copy_from_slice(&checksum.to_le_bytes());
            assert!(matches!(open(&changed[start..]), Error::Newer(_)), "{at}");
            assert!(matches!(open(&changed), Error::Newer(_)), "{at}");
        }
    }
}

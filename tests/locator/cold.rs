//! Lookups that load only the pages they need.

use std::ops::Range;

use cribble::{Error, Filter, KeyHash, LocatorIndex, ReadLimits};

use crate::pairs::*;

fn open_index(file: &[u8]) -> LocatorIndex<&[u8]> {
    let tail = &file[file.len() - LocatorIndex::TAIL_LEN..];
    LocatorIndex::open(fetch(file, LocatorIndex::locate(tail, file.len() as u64).unwrap())).unwrap()
}

#[test]
fn a_lookup_reads_one_page_under_a_small_index() {
    for pairs in [scattered(0..100_000, 1, 1024), scattered(0..10_000, 10, 2000)] {
        let built = build(0.01, 0, &pairs);
        let (file, index) = (built.as_bytes(), open_index(built.as_bytes()));
        assert!(100 * (index.range().end - index.range().start) < file.len() as u64);
        assert_eq!(index.expected_fpr(), built.expected_fpr());
        for hash in (0..200_000).step_by(37).map(KeyHash::of_u64) {
            let range = index.byte_range(hash);
            assert!(range.end - range.start <= 4096);
            let fetched = [index.verify(range.start, fetch(file, range)).unwrap()];
            assert!(index.places(&fetched, hash).unwrap().eq(built.places(hash)));
        }
    }
}

#[test]
fn a_batch_is_answered_from_its_planned_reads_or_from_a_cache() {
    let pairs = mixed();
    let built = build(0.01, 0, &pairs);
    let (file, index) = (built.as_bytes(), open_index(built.as_bytes()));
    let mut hashes: Vec<_> = pairs.iter().map(|pair| pair.0).collect();
    hashes.dedup();
    let reads = index.plan_reads(&hashes, ReadLimits::new().largest(9000), |_| false).unwrap();
    let verify = |range: Range<u64>| index.verify(range.start, fetch(file, range)).unwrap();
    let runs: Vec<_> = reads.into_iter().map(verify).collect();
    let cache: Vec<_> = runs.iter().rev().flat_map(|run| index.split(run).unwrap()).collect();
    assert!(runs.len() > 1 && cache.len() > runs.len());
    for &hash in &hashes {
        assert!(index.places(&runs, hash).unwrap().eq(built.places(hash)));
        assert!(index.places(&cache, hash).unwrap().eq(built.places(hash)));
    }
    let cached = |range| cache.iter().any(|page| page.range() == range);
    assert_eq!(index.plan_reads(&hashes, ReadLimits::new(), cached).unwrap(), []);
}

#[test]
fn a_page_that_is_missing_or_foreign_is_an_error() {
    let (built, other) = (build(0.01, 0, &mixed()), build(0.02, 0, &mixed()));
    let (index, long) = (built.index(), KeyHash::of_u64(4006));
    let range = index.byte_range(long);
    let most = index.verify(range.start, fetch(built.as_bytes(), range.start..range.end - 1));
    for fetched in [most.unwrap(), other.index().verify(0, other.as_bytes()).unwrap()] {
        assert!(matches!(index.places(&[fetched], long), Err(Error::NotFetched(_))));
    }
    let short = LocatorIndex::open(&built.as_bytes()[index.range().start as usize + 1..]);
    assert!(matches!(short, Err(Error::NotFetched(_))));
}

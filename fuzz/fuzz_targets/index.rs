//! Partial loading. A sound index gives the whole filter's answers and refuses other bytes than it
//! asked for. A forged one, with its checksum made right, is harmless.

#![no_main]

use std::ops::Range;

use cribble::{AnyFilter, Filter, HashFilter, Lookup, PartitionIndex, RangeFilter, ReadLimits};
use cribble_fuzz::{Edit, Recipe, edited};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

libfuzzer_sys::fuzz_target!(|input: (Option<bool>, (u16, u16, u16), Vec<Edit>, Recipe)| {
    let (by_range, stray, edits, recipe) = input;
    let of_keys = |by_range| if by_range { recipe.by_range() } else { Some(recipe.by_key()) };
    let valid = by_range.and_then(of_keys).unwrap_or_else(|| recipe.stored());
    let (keys, hashes) = (recipe.keys(), recipe.hashes());
    let lookups: Vec<_> = (keys.iter().zip(hashes).step_by(keys.len() / 20 + 1))
        .flat_map(|(key, hash)| {
            let (first, other) = key.split_at(key.len().min(1));
            [
                Lookup::Key(key),
                Lookup::Key(other),
                Lookup::Prefix(first),
                Lookup::Prefix(key),
                Lookup::Hash(hash),
            ]
        })
        .collect();

    let Ok(place) = PartitionIndex::locate(&valid, valid.len() as u64) else {
        return assert!(recipe.spec().partition_bytes().is_none());
    };
    let index = PartitionIndex::open(fetch(&valid, place.clone()).unwrap()).unwrap();
    let whole: Vec<_> = match RangeFilter::open(&valid) {
        Ok(filter) => lookups.iter().map(|&lookup| by_key_range(&filter, lookup)).collect(),
        Err(_) => {
            let filter = AnyFilter::open(&valid).unwrap();
            lookups.iter().map(|&lookup| by_hash(&filter, lookup)).collect()
        }
    };
    assert_eq!(load(&index, &valid, &lookups), (true, whole));

    let [claimed, start, len] = <[u16; 3]>::from(stray).map(u64::from);
    if let Some(bytes) = fetch(&valid, start..start + len).filter(|bytes| !bytes.is_empty())
        && let Ok(fetched) = index.verify(claimed, bytes)
    {
        assert!(fetch(&valid, fetched.range()) == Some(fetched.as_bytes()));
    }

    let mut forged = edited(&valid, &edits);
    reseal_index(&mut forged);
    if let Ok(place) = PartitionIndex::locate(&forged, forged.len() as u64) {
        assert!(place.start < place.end && place.end == forged.len() as u64);
    }
    let opened = PartitionIndex::open(&forged[..]);
    if let Ok(index) = opened.or_else(|_| PartitionIndex::open_unverified(&forged[..])) {
        load(&index, &forged, &lookups);
    }
});

fn by_key_range(filter: &RangeFilter<&Vec<u8>>, lookup: Lookup) -> bool {
    match lookup {
        Lookup::Key(key) => filter.contains(key),
        Lookup::Prefix(prefix) => filter.contains_prefix(prefix),
        _ => true,
    }
}

fn by_hash(filter: &AnyFilter<&Vec<u8>>, lookup: Lookup) -> bool {
    match lookup {
        Lookup::Key(key) => filter.contains(key),
        Lookup::Prefix(prefix) => filter.contains_prefix(prefix),
        Lookup::Hash(hash) => filter.contains_hash(hash),
        _ => true,
    }
}

fn fetch(file: &[u8], range: Range<u64>) -> Option<&[u8]> {
    file.get(range.start as usize..range.end as usize)
}

/// Whether all the bytes needed were there, and the answers.
fn load(index: &PartitionIndex<&[u8]>, file: &[u8], lookups: &[Lookup]) -> (bool, Vec<bool>) {
    let ranges = index.plan_reads(lookups, ReadLimits::new(), |_| false).unwrap();
    assert!(ranges.is_sorted_by(|a, b| a.end < b.start));
    let verified = |range: Range<u64>| index.verify(range.start, fetch(file, range)?).ok();
    let fetched: Vec<_> = ranges.into_iter().filter_map(verified).collect();
    let mut out = vec![false; lookups.len()];
    let complete = index.contains_batch(&fetched, lookups, &mut out).is_ok();
    let singly = lookups.iter().map(|&lookup| index.contains(&fetched, lookup).unwrap_or(true));
    assert!(singly.eq(out.iter().copied()));

    // The same through a cache, with reads that bridge gaps and arrive last first.
    let reads = index.plan_reads(lookups, ReadLimits::new().gap(600).largest(2000), |_| false);
    let trusted = |range: Range<u64>| index.assume_verified(range.start, fetch(file, range)?).ok();
    let runs: Vec<_> = reads.unwrap().into_iter().rev().filter_map(trusted).collect();
    let pieces: Vec<_> = runs.iter().flat_map(|run| index.split(run).unwrap()).collect();
    let mut again = vec![false; lookups.len()];
    let also_complete = index.contains_batch(&pieces, lookups, &mut again).is_ok();
    assert!(!(complete && also_complete) || again == out);
    (complete && also_complete, out)
}

/// Follows `docs/format.md`.
fn reseal_index(bytes: &mut [u8]) -> Option<()> {
    let (rest, trailer) = bytes.split_last_chunk_mut::<24>()?;
    let (covered, checksum) = rest.split_last_chunk_mut::<8>()?;
    let (before, footer) = covered.split_last_chunk::<16>()?;
    let description = if trailer[11] == 2 { u16::from_le_bytes(*before.last_chunk()?) } else { 0 };
    let field = |at: usize| u32::from_le_bytes(footer[at..at + 4].try_into().unwrap()) as usize;
    let text = if trailer[9] == 2 { 4 * field(8) + field(12) } else { 0 };
    let index = &covered
        [covered.len().checked_sub(32 * field(8) + text + usize::from(description) + 16)?..];
    *checksum = xxh3_64_with_seed(index, xxh3_64(&trailer[..16])).to_le_bytes();
    Some(())
}

//! A dynamic filter that runs out of memory.

use cribble::{DynamicFilter, KeyHash};

use crate::common::*;
use crate::{with_growing_room, within};

fn filled(capacity: u64, hashes: &[KeyHash]) -> DynamicFilter {
    let mut filter = DynamicFilter::with_capacity(0.01, capacity).unwrap();
    filter.insert_hashes(hashes).unwrap();
    filter
}

pub fn a_failed_insert_changes_nothing() {
    let keys = [members(1500), members(20).repeat(6)].concat();
    for (capacity, room) in [(0, 0), (0, 300), (500, 0), (500, 2000)] {
        let (mut filter, mut failures) = (filled(capacity, &[]), 0);
        for &key in &keys {
            let before = filter.to_bytes().unwrap();
            if within(room, || filter.insert_hash(key)).is_none() {
                assert!(*filter.to_bytes().unwrap() == *before);
                filter.insert_hash(key).unwrap();
                failures += 1;
            }
        }
        assert!(failures > 0 || room > 0);
        assert_holds(&filter, &keys, (capacity, room));
        assert_eq!(within(0, || Ok(filter.remove_hashes(&keys))), Some(keys.len()));
    }
}

pub fn a_failed_batch_adds_no_key() {
    let keys: Vec<_> = (0..4000u64).map(u64::to_le_bytes).collect();
    let keys: Vec<&[u8]> = keys.iter().map(|key| &key[..]).collect();
    let (hashes, mut new) = (members(4000), vec![false; 4000]);
    for form in 0..4 {
        with_growing_room(|room| {
            let mut filter = filled(0, &hashes[..300]);
            let before = answers(&filter, &hashes);
            let done = within(room, || match form {
                0 => filter.insert_hashes(&hashes),
                1 => filter.insert_batch(&keys),
                2 => filter.insert_new_hashes(&hashes, &mut new),
                _ => filter.insert_new_batch(&keys, &mut new),
            });
            match done {
                Some(()) => assert_holds(&filter, &hashes, room),
                None => assert!(filter.len() == 300 && answers(&filter, &hashes) == before),
            }
            done.is_some()
        });
    }
}

pub fn copies_and_shrinks_fail_cleanly() {
    let keys = members(70_000);
    let mut filter = filled(70_000, &keys);
    filter.remove_hashes(&keys[5000..]);
    let stored = filter.to_bytes().unwrap();
    with_growing_room(|room| within(room, || DynamicFilter::with_capacity(0.01, 70_000)).is_some());
    with_growing_room(|room| within(room, || DynamicFilter::open(&stored, 0)).is_some());
    with_growing_room(|room| within(room, || filter.to_bytes()).is_some());
    with_growing_room(|room| within(room, || filter.try_clone()).is_some());
    with_growing_room(|room| {
        let mut filter = filter.clone();
        let shrunk = within(room, || filter.shrink_to_fit()).is_some();
        let reopened = DynamicFilter::open(&filter.to_bytes().unwrap(), 0).unwrap();
        assert_holds(&reopened, &keys[..5000], room);
        shrunk
    });
}

//! Sizes and rates: filled, grown, churned, repeated and shrunk.

use cribble::{DynamicFilter, Filter, HashFilter, KeyHash};

use crate::common::*;
use crate::filled;

/// The larger of the stored size and the memory.
fn bits_a_key(filter: &DynamicFilter) -> f64 {
    8.0 * filter.size_in_bytes().max(filter.memory_in_bytes()) as f64 / filter.len() as f64
}

#[track_caller]
fn assert_rate_within(filter: &DynamicFilter, most: f64) {
    let (probes, expected) = (1_000_000, filter.expected_fpr());
    let passed = passes(filter, &strangers(probes));
    assert_rate(passed, probes as usize, expected, filter);
    assert!(expected <= most && passed as f64 <= most * probes as f64, "{filter:?}: {passed}");
}

#[test]
fn filled_to_its_capacity_it_takes_ten_and_a_half_bits_a_key() {
    let keys = members(1_600_000);
    let close = (10_000..10_400).step_by(7);
    let far = std::iter::successors(Some(11_000), |count| Some(count + count / 5));
    for count in
        close.chain(far.take_while(|&count| count < keys.len())).chain([49_152, 49_153, 1_572_865])
    {
        let filter = filled(0.01, count as u64, &keys[..count]);
        assert!(bits_a_key(&filter) <= 10.5, "{count}: {}", bits_a_key(&filter));
        assert!(filter.expected_fpr() <= 0.01 && filter.capacity() >= count as u64);
    }
    for fpr in [0.5, 0.1, 0.01] {
        assert_rate_within(&filled(fpr, 100_000, &keys[..100_000]), fpr);
    }
}

/// The last stretch is in the last generation.
#[test]
fn grown_from_nothing_it_keeps_its_rate_in_24_bits_a_key() {
    let (mut filter, keys) = (DynamicFilter::new(0.01).unwrap(), members(5_000_000));
    assert_eq!((filter.memory_in_bytes(), filter.capacity()), (0, 0));
    for keys in keys.chunks(5000) {
        filter.insert_hashes(keys).unwrap();
        assert!(filter.len() < 100_000 || bits_a_key(&filter) <= 24.0, "{filter:?}");
    }
    assert_rate_within(&filter, 0.01);
    assert_eq!(passes(&filter, &keys), keys.len());
}

#[test]
fn past_its_capacity_it_stays_under_twice_its_rate() {
    let keys = members(1_300_000);
    for capacity in [1, 10_000, 1_100_000] {
        let filter = filled(0.01, capacity, &keys);
        assert_rate_within(&filter, 0.02);
        assert!(bits_a_key(&filter) <= 24.0 && passes(&filter, &keys) == keys.len(), "{filter:?}");
    }
}

#[test]
fn replacing_every_key_ten_times_keeps_the_rate_and_the_size() {
    let (count, keys) = (100_000, members(1_100_000));
    for (capacity, bits) in [(count, 10.5), (0, 24.0)] {
        let mut filter = filled(0.01, capacity as u64, &keys[..count]);
        for (&old, &new) in keys.iter().zip(&keys[count..]) {
            filter.insert_hash(new).unwrap();
            assert!(filter.remove_hash(old));
        }
        assert_holds(&filter, &keys[10 * count..], capacity);
        assert_rate_within(&filter, 0.01);
        assert!(bits_a_key(&filter) <= bits, "{filter:?}");
    }
}

#[test]
fn a_million_copies_of_a_key_take_a_few_bytes() {
    let (keys, hot) = (members(10_000), KeyHash::of(b"hot"));
    for capacity in [0, 10_000] {
        let mut filter = filled(0.01, capacity, &keys);
        let before = filter.size_in_bytes();
        (0..1_000_000).for_each(|_| filter.insert_hash(hot).unwrap());
        assert!(filter.size_in_bytes() <= before + 40 && filter.len() == 1_010_000);
        let mut filter = DynamicFilter::open(&filter.to_bytes().unwrap(), 0).unwrap();
        assert!((0..1_000_000).all(|_| filter.remove_hash(hot)));
        assert!(!filter.contains_hash(hot) && filter.size_in_bytes() == before);
        assert_holds(&filter, &keys, capacity);
    }
}

#[test]
fn repeats_do_not_count_against_the_capacity() {
    let filter = filled(0.01, 50_000, &members(50_000).repeat(3));
    assert_rate_within(&filter, 0.01);
    assert!(bits_a_key(&filter) < 13.0, "{filter:?}");
}

#[test]
fn hashes_that_share_their_top_bits_keep_the_rate_and_the_size() {
    let low = |hashes: Vec<KeyHash>| -> Vec<_> {
        hashes.into_iter().map(|hash| KeyHash::from_raw(hash.to_raw() >> 16)).collect()
    };
    let filter = filled(0.01, 50_000, &low(members(50_000)));
    assert!(bits_a_key(&filter) <= 10.5 && passes(&filter, &low(strangers(500_000))) <= 5000);
}

#[test]
fn shrinking_gives_memory_back_and_changes_no_answer() {
    let (keys, probes) = (members(200_000), strangers(100_000));
    for (capacity, bits) in [(200_000, 16.0), (0, 22.0)] {
        let mut filter = filled(0.01, capacity, &keys);
        let full = filter.memory_in_bytes();
        filter.shrink_to_fit().unwrap();
        assert!(filter.memory_in_bytes() <= full);

        assert_eq!(filter.remove_hashes(&keys[10_000..]), 190_000);
        let before = answers(&filter, &probes);
        filter.shrink_to_fit().unwrap();
        assert!(bits_a_key(&filter) <= bits, "{filter:?}");
        assert!(answers(&filter, &probes) == before);

        filter.insert_hashes(&keys[10_000..]).unwrap();
        assert_holds(&filter, &keys, capacity);
        assert_rate_within(&filter, 0.01);
        filter.clear();
        filter.shrink_to_fit().unwrap();
        assert_eq!(filter.memory_in_bytes(), 0);
    }
}

/// Whatever an insert moves, it allocates a place for.
#[test]
fn no_insert_moves_more_than_a_few_shards() {
    let mut filter = DynamicFilter::new(0.01).unwrap();
    for keys in members(1_500_000).chunks(1 << 16) {
        let each = keys.iter().map(|&key| {
            allocation_counter::measure(|| filter.insert_hash(key).unwrap()).bytes_total
        });
        assert!(each.max().unwrap() < 2 << 20, "{filter:?}");
    }
}

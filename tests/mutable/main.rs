//! The filters that change, against a built filter.

mod counting;
#[path = "../seeded/mod.rs"]
mod seeded;

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use cribble::{
    AnyFilter, AtomicBloom, BlockedBloom, CountingBloom, Error, Family, Filter, HashFilter,
    KeyHash, MutableBloom, Spec,
};
use proptest::collection::vec;
use proptest::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

const TRAILER: usize = 24;
/// Bits a key for which k is 1, 2, 4, 8 and 16.
const BITS: [f64; 5] = [1.5, 3.0, 6.0, 12.0, 32.0];

fn blocked(bits: f64) -> Spec {
    Spec::with_bits(Family::Blocked, bits).unwrap()
}

fn hashes(keys: Range<u64>) -> Vec<KeyHash> {
    keys.map(KeyHash::of_u64).collect()
}

fn filled(spec: &Spec, capacity: u64, keys: Range<u64>) -> MutableBloom {
    let mut filter = MutableBloom::new(*spec, capacity).unwrap();
    filter.insert_hashes(&hashes(keys));
    filter
}

fn payload(stored: &[u8]) -> &[u8] {
    &stored[..stored.len() - TRAILER]
}

/// The answers, once single and batched probes are seen to agree.
fn answers(filter: &dyn HashFilter, hashes: &[KeyHash]) -> Vec<bool> {
    let mut out = vec![false; hashes.len()];
    filter.contains_hashes(hashes, &mut out);
    for (&hash, &batched) in hashes.iter().zip(&out) {
        filter.prefetch(hash);
        assert_eq!(filter.contains_hash(hash), batched);
    }
    out
}

#[track_caller]
fn assert_rate_is_honest(filter: &dyn HashFilter) {
    let strangers = hashes(1 << 40..(1 << 40) + 200_000);
    let passed = answers(filter, &strangers).iter().filter(|&&maybe| maybe).count() as f64;
    let expected = filter.expected_fpr() * strangers.len() as f64;
    // Five standard deviations of the count, and 5% for how this filter's keys fell.
    let slack = 5.0 * expected.sqrt() + 0.05 * expected;
    assert!((passed - expected).abs() <= slack, "{passed} passed, {expected} expected");
}

#[test]
fn all_freeze_to_the_bytes_of_a_build() {
    for (i, bits) in BITS.into_iter().enumerate() {
        // As many keys as fill 128 lines, a count that needs no rounding.
        let (spec, count) = (blocked(bits), (128.5 * 512.0 / bits) as u64);
        let count = (count / 2..2 * count)
            .find(|&count| spec.estimate_bytes(count).unwrap() == 128 * 64 + TRAILER as u64)
            .unwrap();
        let keys = hashes(0..count);
        let built = spec.build(&keys).unwrap();
        assert_eq!(built.as_bytes()[128 * 64 + 7], 1 << i, "k at {bits} bits");

        let mut plain = MutableBloom::new(spec, count).unwrap();
        let atomic = AtomicBloom::new(spec, count).unwrap();
        let mut counting = CountingBloom::new(spec, count).unwrap();
        let (singly, batched) = keys.split_at(100);
        for &hash in singly {
            plain.insert_hash(hash);
            atomic.insert_hash(hash);
            counting.insert_hash(hash);
        }
        plain.insert_hashes(batched);
        atomic.insert_hashes(batched);
        counting.insert_hashes(batched);

        let probes = hashes(count - 1000..count + 1000);
        let stored = AnyFilter::open(counting.seal().to_vec()).unwrap();
        for filter in [&plain as &dyn HashFilter, &atomic, &counting, &stored] {
            assert_eq!(answers(filter, &probes), answers(&built, &probes));
        }
        assert_eq!(atomic.size_in_bytes(), built.size_in_bytes());
        assert_eq!((stored.family(), stored.size_in_bytes()), (Family::Counting, 128 * 256 + 24));
        for frozen in [plain.freeze(), atomic.freeze().unwrap(), counting.freeze().unwrap()] {
            assert!(frozen.as_bytes() == built.as_bytes(), "{bits} bits");
        }
    }
}

#[test]
fn capacity_rounds_up_to_four_binary_digits() {
    let spec: Spec = "blocked:fpr=1%".parse().unwrap();
    for capacity in [0, 1, 700, 801, 5_000, 123_456, 1_000_000] {
        let needed = spec.estimate_bytes(capacity).unwrap() / 64;
        let least = (needed..).find(|blocks| blocks >> blocks.trailing_zeros() < 16);
        let filter = filled(&spec, capacity, 0..capacity);
        assert_eq!(Some(filter.blocks()), least);
        assert!(filter.freeze().expected_fpr() <= 0.01);
    }
}

#[test]
fn keys_go_in_as_their_hashes() {
    let keys: Vec<[u8; 8]> = (0..1500u64).map(u64::to_le_bytes).collect();
    let keys: Vec<&[u8]> = keys.iter().map(|key| &key[..]).collect();
    let spec = blocked(10.0);
    let mut plain = MutableBloom::new(spec, 1500).unwrap();
    let atomic = AtomicBloom::new(spec, 1500).unwrap();
    let mut counting = CountingBloom::new(spec, 1500).unwrap();
    plain.insert(keys[0]).and(plain.insert_batch(&keys[1..])).unwrap();
    atomic.insert(keys[0]).and(atomic.insert_batch(&keys[1..])).unwrap();
    counting.insert(keys[0]).and(counting.insert_batch(&keys[1..])).unwrap();
    // An adjacent repeat does not count, even across calls.
    plain.insert(keys[1499]).unwrap();

    let expected = filled(&spec, 1500, 0..1500).freeze();
    for frozen in [plain.freeze(), atomic.freeze().unwrap(), counting.freeze().unwrap()] {
        assert_eq!(frozen.as_bytes(), expected.as_bytes());
    }
    assert_eq!(counting.remove_batch(&keys), Ok(1500));
    assert_eq!((counting.key_count(), counting.expected_fpr()), (0, 0.0));
}

#[test]
fn a_hash_tag_refuses_keys() {
    let (spec, own) = (blocked(10.0).with_hash_tag(7), KeyHash::of(b"apple"));
    let mut plain = MutableBloom::new(spec, 100).unwrap();
    let atomic = AtomicBloom::new(spec, 100).unwrap();
    let mut counting = CountingBloom::new(spec, 100).unwrap();
    counting.insert_hash(own);
    assert!(plain.insert(b"a").is_err() && plain.insert_batch(&[b"a"]).is_err());
    assert!(atomic.insert(b"a").is_err() && atomic.insert_batch(&[b"a"]).is_err());
    assert!(counting.insert(b"a").is_err() && counting.insert_batch(&[b"a"]).is_err());
    assert!(counting.remove(b"apple").is_err() && counting.remove_batch(&[b"apple"]).is_err());
    assert!(counting.contains_hash(own));
    for filter in [&plain as &dyn Filter, &atomic, &counting] {
        let mut out = [false];
        filter.contains_batch(&[b"pear"], &mut out);
        assert!(out[0] && filter.contains(b"pear"));
    }
    assert!(matches!(CountingBloom::open(counting.seal(), 0), Err(Error::Mismatch { .. })));
    for frozen in [plain.freeze(), atomic.freeze().unwrap(), counting.freeze().unwrap()] {
        assert!(matches!(MutableBloom::open(frozen.as_bytes(), 0), Err(Error::Mismatch { .. })));
        assert_eq!(MutableBloom::open(frozen.as_bytes(), 7).unwrap().hash_tag(), 7);
    }
}

#[test]
fn other_specs_and_sizes_are_refused() {
    for spec in ["none", "ribbon:fpr=1%", "classic:bits=10", "blocked:bits=10,partition=4096"] {
        let spec = spec.parse().unwrap();
        assert!(matches!(MutableBloom::new(spec, 10), Err(Error::InvalidSpec(_))));
        assert!(matches!(AtomicBloom::new(spec, 10), Err(Error::InvalidSpec(_))));
        assert!(matches!(CountingBloom::new(spec, 10), Err(Error::InvalidSpec(_))));
    }
    assert!(matches!(CountingBloom::new(blocked(10.0), u64::MAX), Err(Error::TooLarge(_))));
    for text in ["counting", "counting:bits=10", "counting:fpr=1%"] {
        assert!(text.parse::<Spec>().unwrap_err().to_string().contains("CountingBloom"), "{text}");
    }
}

fn merge_stored(filter: &mut MutableBloom, stored: &[u8]) -> Result<(), Error> {
    filter.merge(&MutableBloom::open(stored, filter.hash_tag())?)
}

#[test]
fn merging_and_reopening_equal_inserting_all() {
    let spec = blocked(10.0);
    let whole = filled(&spec, 100_000, 0..100_000).freeze();
    let part = filled(&spec, 100_000, 0..40_000).freeze();

    let mut united = filled(&spec, 100_000, 40_000..100_000);
    merge_stored(&mut united, part.as_bytes()).unwrap();
    assert_rate_is_honest(&united);
    let mut reopened = MutableBloom::open(part.as_bytes(), 0).unwrap();
    reopened.insert_hashes(&hashes(40_000..100_000));
    assert!(united.freeze().as_bytes() == whole.as_bytes());
    assert!(reopened.freeze().as_bytes() == whole.as_bytes());
}

#[test]
fn a_refused_merge_names_its_cause_and_changes_nothing() {
    let spec = blocked(10.0);
    let mut filter = filled(&spec, 1000, 0..500);
    let stored = |spec, capacity| filled(&spec, capacity, 500..600).freeze().as_bytes().to_vec();
    let built = |spec: &str| spec.parse::<Spec>().unwrap().build(&[]).unwrap().as_bytes().to_vec();
    let mut damaged = stored(spec, 1000);
    damaged[0] ^= 1;
    for (other, cause) in [
        (stored(spec, 1500), "number of blocks"),
        (stored(spec, 100), "number of blocks"),
        (stored(blocked(5.0), 2000), "number of bits"),
        (stored(spec.with_hash_tag(1), 1000), "hash tag is 1"),
        (damaged, "checksum"),
        (built("ribbon:bits=10"), "found ribbon"),
        (built("blocked:bits=10,partition=4096"), "partitioned"),
        (CountingBloom::new(spec, 250).unwrap().seal().to_vec(), "found counting"),
        (vec![], "not a cribble filter"),
    ] {
        let error = merge_stored(&mut filter, &other).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert_eq!(filter.freeze().as_bytes(), filled(&spec, 1000, 0..500).freeze().as_bytes());
}

#[test]
fn the_key_count_survives_any_number_of_merges() {
    let mut filter = filled(&blocked(10.0), 1000, 0..1000);
    for _ in 0..70 {
        let stored = filter.clone().freeze();
        merge_stored(&mut filter, stored.as_bytes()).unwrap();
    }
    assert!(filter.freeze().key_count().abs_diff(1000) < 50);

    // With every bit set, nothing shows that keys were repeated.
    let mut full = filled(&blocked(10.0), 1, 0..10_000);
    for _ in 0..70 {
        full.merge(&full.clone()).unwrap();
    }
    let frozen = full.freeze();
    assert_eq!((frozen.key_count(), frozen.expected_fpr()), ((1 << 56) - 1, 1.0));
}

#[test]
fn repeats_change_neither_the_rate_nor_the_folding() {
    let (spec, keys): (Spec, _) = ("blocked:fpr=1%".parse().unwrap(), hashes(0..1000));
    let mut roomy = MutableBloom::new(spec, 200_000).unwrap();
    let mut plain = MutableBloom::new(spec, 1000).unwrap();
    let atomic = AtomicBloom::new(spec, 1000).unwrap();
    let mut counting = CountingBloom::new(spec, 1000).unwrap();
    for _ in 0..200 {
        roomy.insert_hashes(&keys);
        plain.insert_hashes(&keys);
        atomic.insert_hashes(&keys);
        counting.insert_hashes(&keys);
    }
    let mut once = filled(&spec, 200_000, 0..1000);
    assert_eq!((roomy.fold_within(0.01), once.fold_within(0.01)), (Ok(7), Ok(7)));
    assert_eq!(plain.key_count(), 200_000);
    for filter in [&roomy as &dyn HashFilter, &plain, &atomic, &counting] {
        assert_rate_is_honest(filter);
    }
    for estimate in [plain.distinct_keys(), atomic.distinct_keys(), counting.distinct_keys()] {
        assert!(estimate.abs_diff(1000) < 30, "{estimate}");
    }
    // A stored rate is the mean over all sets of so many keys, and this is one small set.
    let rate = plain.expected_fpr();
    for frozen in [plain.freeze(), atomic.freeze().unwrap(), counting.freeze().unwrap()] {
        assert!((frozen.expected_fpr() / rate - 1.0).abs() < 0.25, "{frozen:?} at {rate}");
    }
}

#[test]
fn distinct_keys_are_estimated_and_their_exact_count_is_stored() {
    for bits in BITS {
        // At 1.5 bits, the estimate's standard deviation is 1.6 at 40 keys, 21 at 1,000 and 140 at 50,000.
        for (count, most_error) in [(0, 0), (1, 0), (3, 1), (40, 6), (1000, 60), (50_000, 500)] {
            let mut total = 0;
            for first in (0..10).map(|round| round << 32) {
                let mut filter = filled(&blocked(bits), count, first..first + count);
                assert_eq!(filter.clone().freeze().key_count(), count);
                filter.merge(&filter.clone()).unwrap();
                let estimate = filter.distinct_keys();
                assert!(estimate.abs_diff(count) <= most_error, "{estimate} at {bits} bits");
                total += estimate;
            }
            // With no bias, ten errors add up to about three times one.
            assert!(total.abs_diff(10 * count) <= 3 * most_error, "{total} at {bits} bits");
        }
    }
}

#[test]
fn merging_equals_inserting_all_into_the_smaller() {
    let spec = blocked(10.0);
    let capacity = |blocks| (0..).find(|&n| MutableBloom::new(spec, n).unwrap().blocks() == blocks);
    let [small, other] = [12, 16].map(|blocks| capacity(blocks).unwrap());
    let whole = filled(&spec, small, 0..600).freeze();
    for blocks in [12, 24, 36, 96] {
        let pair =
            [filled(&spec, small, 0..200), filled(&spec, capacity(blocks).unwrap(), 200..600)];
        for (into, from) in [(0, 1), (1, 0)] {
            let mut merged = pair[into].clone();
            merged.merge(&pair[from]).unwrap();
            assert!(merged.freeze().as_bytes() == whole.as_bytes(), "{blocks} blocks");
        }
    }
    let mut filter = filled(&spec, small, 0..600);
    for (other, cause) in [
        (filled(&spec, other, 0..9), "number of blocks"),
        (filled(&blocked(5.0), small, 0..9), "number of bits"),
        (filled(&spec.with_hash_tag(1), small, 0..9), "hash tag"),
    ] {
        assert!(filter.merge(&other).unwrap_err().to_string().contains(cause));
    }
    assert!(filter.freeze().as_bytes() == whole.as_bytes());
}

#[test]
fn folding_equals_inserting_into_fewer_blocks() {
    let spec = blocked(10.0);
    let mut filter = filled(&spec, 1_600_000, 0..100_000);
    let (mut stepwise, small) = (filter.clone(), filled(&spec, 100_000, 0..100_000));
    assert_eq!(filter.fold_within(1e-12), Ok(0));
    assert_eq!(filter.fold_within(0.011), Ok(4));
    assert_rate_is_honest(&filter);
    assert!(filter.freeze().as_bytes() == small.freeze().as_bytes());

    while stepwise.fold().unwrap() {
        assert!(!answers(&stepwise, &hashes(0..5000)).contains(&false));
    }
    assert!(stepwise.blocks() < 16 && stepwise.blocks() % 2 == 1);
}

#[test]
fn readers_find_every_published_key() {
    const WRITERS: u64 = 3;
    const EACH: u64 = 30_000;
    let spec = blocked(16.0);
    let filter = AtomicBloom::new(spec, WRITERS * EACH).unwrap();
    let published = [const { AtomicU64::new(0) }; WRITERS as usize];
    std::thread::scope(|scope| {
        for (first, done) in (0..).step_by(EACH as usize).zip(&published) {
            let filter = &filter;
            scope.spawn(move || {
                for from in (0..EACH).step_by(10) {
                    filter.insert_hash(KeyHash::of_u64(first + from));
                    filter.insert_hashes(&hashes(first + from + 1..first + from + 10));
                    done.store(from + 10, Ordering::Release);
                }
            });
            scope.spawn(move || {
                let mut seen = 0;
                while seen < EACH {
                    let now = done.load(Ordering::Acquire);
                    let new = hashes(first + seen..first + now);
                    assert!(!answers(filter, &new).contains(&false));
                    assert!(!answers(&filter.freeze().unwrap(), &new).contains(&false));
                    seen = now;
                    std::thread::yield_now();
                }
            });
        }
    });
    assert_rate_is_honest(&filter);
    let alone = filled(&spec, WRITERS * EACH, 0..WRITERS * EACH).freeze();
    assert!(filter.freeze().unwrap().as_bytes() == alone.as_bytes());
}

proptest! {
    #![proptest_config(seeded::seeded(200))]

    /// Bytes with a true checksum and anything else either fail to open or lose no new key.
    #[test]
    fn forged_bytes_are_refused_or_work(
        len in prop::sample::select(&[0usize, 1, 64, 128, 255, 256, 320, 512][..]),
        noise in vec(any::<u8>(), 512 + 7),
        k in prop::sample::select(&[0u8, 1, 2, 3, 4, 8, 16, 32][..]),
        family in prop::sample::select(&[1u8, 5][..]),
    ) {
        let mut bytes = [&noise[..len + 7], &[k, family, 0, 0, 1], b"crib"].concat();
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        let (keys, opens) = (hashes(0..40), AnyFilter::open(&bytes).is_ok());
        let frozen: Result<BlockedBloom, Error> = if family == 1 {
            MutableBloom::open(&bytes, 0).and_then(|mut filter| {
                filter.insert_hashes(&keys);
                merge_stored(&mut filter, &bytes).and(filter.fold()).map(|_| filter.freeze())
            })
        } else {
            CountingBloom::open(&bytes, 0).and_then(|mut filter| {
                filter.remove_hashes(&keys);
                filter.insert_hashes(&keys);
                filter.freeze()
            })
        };
        prop_assert_eq!(frozen.is_ok(), opens);
        if let Ok(frozen) = frozen {
            prop_assert!(!answers(&frozen, &keys).contains(&false));
            prop_assert!((0.0..=1.0).contains(&frozen.expected_fpr()));
        }
    }
}

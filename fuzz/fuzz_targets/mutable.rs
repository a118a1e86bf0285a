//! The filters that change, against a list of their keys and the reference's bits.

#![no_main]

use cribble::{
    AnyFilter, AtomicBloom, CountingBloom, Family, Filter, HashFilter, KeyHash, MutableBloom, Spec,
};
use cribble_fuzz::{hash_answers, reference};
use libfuzzer_sys::arbitrary::{self, Arbitrary};

#[derive(Arbitrary, Debug)]
enum Step {
    Insert(u64),
    /// Enough copies to make counters stick.
    Repeat(u64, u8),
    InsertKeys {
        first: u8,
        count: u8,
    },
    Remove(u16),
    RemoveLast(u8),
    Merge,
    Fold,
    FoldWithin(u8),
    Reopen,
}

libfuzzer_sys::fuzz_target!(|input: (u8, u16, Vec<Step>)| {
    let (bits, capacity, steps) = input;
    let spec = Spec::with_bits(Family::Blocked, 1.0 + f64::from(bits) / 8.0).unwrap();
    let capacity = u64::from(capacity % 4096);
    let mut plain = MutableBloom::new(spec, capacity).unwrap();
    let atomic = AtomicBloom::new(spec, capacity).unwrap();
    let mut counting = CountingBloom::new(spec, capacity).unwrap();
    // Every hash that went in, and those that the counting filter still holds.
    let (mut ever, mut held) = (Vec::new(), Vec::new());

    for step in steps.into_iter().take(64) {
        let mut new = Vec::new();
        match step {
            Step::Insert(raw) => {
                new.push(KeyHash::from_raw(raw));
                plain.insert_hash(new[0]);
                atomic.insert_hash(new[0]);
                counting.insert_hash(new[0]);
            }
            Step::Repeat(raw, copies) => {
                new.resize(usize::from(copies % 40), KeyHash::from_raw(raw));
                plain.insert_hashes(&new);
                atomic.insert_hashes(&new);
                counting.insert_hashes(&new);
            }
            Step::InsertKeys { first, count } => {
                let keys: Vec<_> = (0..count).map(|i| [first, i]).collect();
                let keys: Vec<&[u8]> = keys.iter().map(|key| &key[..]).collect();
                new.extend(keys.iter().map(|key| KeyHash::of(key)));
                plain.insert_batch(&keys).unwrap();
                atomic.insert_batch(&keys).unwrap();
                counting.insert_batch(&keys).unwrap();
            }
            Step::Remove(_) if held.is_empty() => {}
            Step::Remove(at) => {
                assert!(counting.remove_hash(held.swap_remove(usize::from(at) % held.len())));
            }
            Step::RemoveLast(count) => {
                let gone = held.split_off(held.len().saturating_sub(count.into()));
                assert_eq!(counting.remove_hashes(&gone), gone.len());
            }
            Step::Merge => {
                // However far it was folded, its blocks divide these.
                let mut other = MutableBloom::open(atomic.freeze().unwrap().as_bytes(), 0).unwrap();
                other.merge(&plain).unwrap();
                plain.merge(&other).unwrap();
                assert!(other.distinct_keys() <= other.key_count());
            }
            Step::Fold => {
                let even = plain.blocks().is_multiple_of(2);
                assert_eq!(plain.fold().unwrap(), even);
            }
            Step::FoldWithin(rate) => {
                let rate = f64::from(rate) / 255.0;
                assert!(plain.fold_within(rate).unwrap() == 0 || plain.expected_fpr() <= rate);
            }
            Step::Reopen => {
                plain = MutableBloom::open(plain.freeze().as_bytes(), 0).unwrap();
                counting = CountingBloom::open(counting.seal(), 0).unwrap();
            }
        }
        ever.extend_from_slice(&new);
        held.extend(new);
    }

    let holds = |filter: &dyn HashFilter, hashes| !hash_answers(filter, hashes).contains(&false);
    assert!(holds(&plain, &ever) && holds(&atomic, &ever) && holds(&counting, &held));
    assert_eq!((atomic.key_count(), counting.key_count()), (ever.len() as u64, held.len() as u64));
    assert_bits(plain.freeze().as_bytes(), &ever);
    assert_bits(atomic.freeze().unwrap().as_bytes(), &ever);
    let expected = hash_answers(&counting, &ever);
    assert_eq!(hash_answers(&counting.freeze().unwrap(), &ever), expected);
    let stored = counting.seal();
    assert_eq!(hash_answers(&AnyFilter::open(stored).unwrap(), &ever), expected);
    // Unless a counter stuck, a removal undoes its insert exactly.
    if stored[..stored.len() - 24].iter().all(|pair| pair & 15 != 15 && pair >> 4 != 15) {
        assert_bits(counting.freeze().unwrap().as_bytes(), &held);
    }
});

/// A blocked filter must have the bits of these hashes, and no others.
fn assert_bits(stored: &[u8], hashes: &[KeyHash]) {
    let (payload, trailer) = stored.split_at(stored.len() - 24);
    let mut expected = vec![0u8; payload.len()];
    for hash in hashes {
        for bit in reference::blocked_bits(payload.len(), trailer[7].into(), hash.to_raw()) {
            expected[bit / 8] |= 1 << (bit % 8);
        }
    }
    assert!(payload == expected);
}

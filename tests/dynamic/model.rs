//! Any sequence of operations, against a multiset.

use std::collections::BTreeMap;

use cribble::{AnyFilter, Backend, DynamicFilter, Filter, HashFilter, KeyHash};
use proptest::prelude::*;
use proptest::sample::select;

use crate::common::*;
use crate::footer::with_short_generations;
use crate::plain::Reference;
use crate::seeded::seeded;
use crate::{bytes, filled};

/// The keys from the first, so many of them, each so many times.
type Keys = (u64, u64, usize);

#[derive(Clone, Debug)]
enum Step {
    Insert(Keys),
    InsertNew(Keys),
    /// Those that are there.
    Remove(Keys),
    Shrink,
    Reopen,
    Copy,
    Clear,
}

fn steps(keys: u64) -> impl Strategy<Value = Vec<Step>> {
    let some = || (0..keys, 0..keys, select(&[1, 1, 1, 2, 5][..]));
    let step = prop_oneof![
        6 => some().prop_map(Step::Insert),
        2 => some().prop_map(Step::InsertNew),
        6 => some().prop_map(Step::Remove),
        2 => Just(Step::Shrink),
        2 => Just(Step::Reopen),
        1 => Just(Step::Copy),
        1 => Just(Step::Clear),
    ];
    prop::collection::vec(step, 1..16)
}

fn hashes((first, count, times): Keys) -> Vec<KeyHash> {
    (first..first + count).map(KeyHash::of_u64).collect::<Vec<_>>().repeat(times)
}

fn apply(step: &Step, filter: &mut DynamicFilter, model: &mut BTreeMap<KeyHash, u64>) {
    match *step {
        Step::Insert(keys) => {
            filter.insert_hashes(&hashes(keys)).unwrap();
            hashes(keys).into_iter().for_each(|hash| *model.entry(hash).or_default() += 1);
        }
        Step::InsertNew(keys) => {
            let mut new = vec![false; hashes(keys).len()];
            filter.insert_new_hashes(&hashes(keys), &mut new).unwrap();
            for (hash, _) in hashes(keys).into_iter().zip(new).filter(|&(_, new)| new) {
                assert_eq!(model.insert(hash, 1), None, "a member was called new");
            }
        }
        Step::Remove(keys) => {
            for hash in hashes(keys) {
                if let Some(copies) = model.remove(&hash) {
                    assert!(filter.remove_hash(hash));
                    model.extend((copies > 1).then_some((hash, copies - 1)));
                } else if !filter.contains_hash(hash) {
                    assert!(!filter.remove_hash(hash));
                }
            }
        }
        Step::Shrink => filter.shrink_to_fit().unwrap(),
        Step::Reopen => {
            let stored = bytes(filter);
            *filter = DynamicFilter::open(&stored, 0).unwrap();
            assert!(bytes(filter) == stored);
        }
        Step::Copy => *filter = filter.try_clone().unwrap(),
        Step::Clear => {
            filter.clear();
            model.clear();
        }
    }
}

/// Returns the bytes after the last step.
fn follow(mut filter: DynamicFilter, steps: &[Step], backend: Backend) -> Vec<u8> {
    let mut model = BTreeMap::new();
    for step in steps {
        filter.set_backend(backend);
        apply(step, &mut filter, &mut model);
        assert_eq!(filter.len(), model.values().sum());
        assert_holds(&filter, &model.keys().copied().collect::<Vec<_>>(), step);
    }
    let (stored, probes) = (bytes(&filter), [members(1000), strangers(1000)].concat());
    let (plain, mut view) = (Reference::new(&stored), AnyFilter::open(&stored).unwrap());
    view.set_backend(backend);
    let expected: Vec<_> = probes.iter().map(|hash| plain.contains(hash.to_raw())).collect();
    for filter in [&filter as &dyn HashFilter, &view] {
        assert_eq!(answers(filter, &probes), expected);
        assert!(probes.iter().map(|&hash| filter.contains_hash(hash)).eq(expected.clone()));
        assert_eq!(filter.size_in_bytes(), stored.len());
    }
    assert_eq!(view.expected_fpr(), filter.expected_fpr());

    assert!(model.iter().all(|(&hash, &copies)| (0..copies).all(|_| filter.remove_hash(hash))));
    assert!(filter.is_empty() && filter.expected_fpr() == 0.0 && passes(&filter, &probes) == 0);
    stored
}

fn follow_on_every_back_end(filter: &DynamicFilter, steps: &[Step]) {
    let all: Vec<_> = Backend::available().map(|on| follow(filter.clone(), steps, on)).collect();
    assert!(all.iter().all(|stored| *stored == all[0]));
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn no_sequence_loses_a_key(
        fpr in select(&[0.5, 0.2, 0.03, 0.01, 1e-4, 1e-9][..]),
        capacity in select(&[0, 1, 30, 700, 5000][..]),
        steps in steps(1500),
    ) {
        follow_on_every_back_end(&DynamicFilter::with_capacity(fpr, capacity).unwrap(), &steps);
    }

    /// Here most keys share a fingerprint with another, within a generation and between them.
    #[test]
    fn nor_among_crowded_generations(capacity in 0..200u64, longer in 1..6u64, steps in steps(600)) {
        follow_on_every_back_end(&with_short_generations(0.5, capacity, 100, longer), &steps);
    }
}

proptest! {
    #![proptest_config(seeded(6))]

    #[test]
    fn nor_while_shards_split_and_join(
        capacity in select(&[0, 70_000][..]),
        steps in steps(60_000),
    ) {
        follow(DynamicFilter::with_capacity(0.01, capacity).unwrap(), &steps, Backend::best());
    }
}

#[test]
fn within_its_capacity_its_bytes_follow_from_its_keys() {
    let (keys, others) = (members(40_000), strangers(40_000));
    let mut filter = filled(0.01, 40_000, &others);
    for (&key, &other) in keys.iter().rev().zip(&others) {
        filter.insert_hash(key).unwrap();
        assert!(filter.remove_hash(other));
    }
    assert!(bytes(&filter) == bytes(&filled(0.01, 40_000, &keys)));
}

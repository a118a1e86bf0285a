//! The dynamic filter, against a list of its keys, through saving, forgery and growth.

#![no_main]

#[path = "../../tests/dynamic/footer.rs"]
mod footer;
#[path = "../../tests/dynamic/plain.rs"]
mod plain;

use cribble::{AnyFilter, Backend, DynamicFilter, HashFilter, KeyHash};
use cribble_fuzz::{Edit, edited, hash_answers, reseal};
use libfuzzer_sys::arbitrary::{self, Arbitrary};

#[derive(Arbitrary, Debug)]
enum Step {
    Repeat(u64, u8),
    /// Enough of these split a shard.
    InsertKeys {
        first: u16,
        count: u8,
        many: u8,
    },
    /// Hashes with neighbouring fingerprints, which crowd one line.
    InsertClose {
        first: u64,
        shift: u8,
        count: u8,
    },
    InsertNew(u64),
    Remove(u16),
    RemoveLast(u16),
    RemoveAbsent(u64),
    Shrink,
    Clear,
    Copy,
    Reopen,
    Backend(u8),
    /// If the edited bytes open, the steps go on with them.
    Forge(Vec<Edit>),
}

/// Undoes the product that a fingerprint starts with.
const UNMIX: u64 = 0xF1DE_83E1_9937_733D;

libfuzzer_sys::fuzz_target!(|input: (u8, u16, Option<(u8, u8)>, Vec<Step>)| {
    let (rate, capacity, short, steps) = input;
    let (fpr, capacity) = (0.5 * 0.925f64.powi(rate.into()), u64::from(capacity % 2048));
    let mut filter = match short {
        Some((middle, longer)) => {
            footer::with_short_generations(fpr, capacity, middle.into(), u64::from(longer) + 1)
        }
        None => DynamicFilter::with_capacity(fpr, capacity).unwrap(),
    };
    // What went in since the last forgery, and how many keys that had.
    let (mut held, mut forged) = (Vec::new(), 0);

    for step in steps.into_iter().take(32) {
        let mut new = Vec::new();
        match step {
            Step::Repeat(raw, copies) => {
                new.resize(usize::from(copies % 8), KeyHash::from_raw(raw))
            }
            Step::InsertKeys { first, count, many } => {
                let count = u64::from(count) << if many == 0xA5 { 7 } else { many % 2 };
                new.extend((0..count).map(|i| KeyHash::of_u64(u64::from(first) + i)));
            }
            Step::InsertClose { first, shift, count } => {
                let mixed = (0..u64::from(count)).map(|i| first.wrapping_add(i << (shift % 64)));
                new.extend(mixed.map(|mixed| KeyHash::from_raw(mixed.wrapping_mul(UNMIX))));
            }
            Step::InsertNew(raw) => {
                let hash = KeyHash::from_raw(raw);
                if filter.insert_new_hash(hash).unwrap() {
                    assert!(!held.contains(&hash));
                    held.push(hash);
                }
            }
            Step::Remove(_) if held.is_empty() => {}
            Step::Remove(at) => {
                assert!(filter.remove_hash(held.swap_remove(usize::from(at) % held.len())));
            }
            Step::RemoveLast(count) => {
                let gone = held.split_off(held.len().saturating_sub(count.into()));
                assert_eq!(filter.remove_hashes(&gone), gone.len());
            }
            Step::RemoveAbsent(raw) => {
                let hash = KeyHash::from_raw(raw);
                assert!(filter.contains_hash(hash) || !filter.remove_hash(hash));
            }
            Step::Shrink => filter.shrink_to_fit().unwrap(),
            Step::Clear => {
                filter.clear();
                (held, forged) = (Vec::new(), 0);
            }
            Step::Copy => filter = filter.try_clone().unwrap(),
            Step::Reopen => filter = DynamicFilter::open(&filter.to_bytes().unwrap(), 0).unwrap(),
            Step::Backend(index) => {
                filter.set_backend(
                    Backend::available().take(usize::from(index % 3) + 1).last().unwrap(),
                );
            }
            Step::Forge(edits) => {
                let mut bytes = edited(&filter.to_bytes().unwrap(), &edits);
                reseal(&mut bytes);
                let in_place = AnyFilter::open(&bytes).map(|view| hash_answers(&view, &held));
                if let Ok(opened) = DynamicFilter::open(&bytes, 0) {
                    assert_eq!(Ok(hash_answers(&opened, &held)), in_place);
                    (held, forged, filter) = (Vec::new(), opened.len(), opened);
                }
            }
        }
        filter.insert_hashes(&new).unwrap();
        held.extend(new);
        assert_eq!(filter.len(), forged + held.len() as u64);
    }

    let stored = filter.to_bytes().unwrap();
    let probes: Vec<_> =
        held.iter().copied().chain((0..256).map(|i| KeyHash::of_u64(!i))).collect();
    let answers = hash_answers(&filter, &probes);
    assert!(!answers[..held.len()].contains(&false));
    assert_eq!(hash_answers(&AnyFilter::open(&stored).unwrap(), &probes), answers);
    let plain = plain::Reference::new(&stored);
    assert!(probes.iter().map(|hash| plain.contains(hash.to_raw())).eq(answers));
    assert_eq!(filter.remove_hashes(&held), held.len());
});

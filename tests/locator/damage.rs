//! Damage is found where it is checked for, and harmless where it is not.

use cribble::{Error, Locator, LocatorIndex};
use proptest::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use crate::forged::{exercise, reseal_pages};
use crate::pairs::*;
use crate::seeded::seeded;

#[test]
fn a_change_to_any_byte_is_found() {
    let built = build(0.01, 0, &scattered(0..2500, 1, 1000));
    let (index, mut bytes) = (built.index(), built.as_bytes().to_vec());
    for at in 0..bytes.len() {
        bytes[at] ^= 1 << (at % 8);
        assert!(matches!(Locator::open(&bytes), Err(Error::Damaged(_) | Error::NotAFilter)));
        if (at as u64) < index.range().start {
            assert!(matches!(index.verify(0, &bytes), Err(Error::Damaged(_))));
            let merged = Locator::merge(&[Locator::open_unverified(&bytes).unwrap()], |_, _| None);
            assert!(matches!(merged, Err(Error::Damaged(_))));
        } else if at < bytes.len() - 8 {
            let error = LocatorIndex::open(&bytes).unwrap_err();
            assert!(matches!(error, Error::Damaged(_) | Error::NotAFilter | Error::NotFetched(_)));
        }
        bytes[at] ^= 1 << (at % 8);
        assert!(Locator::open_unverified(&bytes[..at]).is_err());
        assert!(Locator::open_unverified(&bytes[at + 1..]).is_err());
    }
}

#[test]
fn a_few_bytes_of_runs_cannot_make_a_merge_take_any_memory() {
    let mut builder = cribble::LocatorBuilder::new(0.01).unwrap();
    (0..1 << 16).for_each(|place| builder.add(place, b"everywhere"));
    let inputs = vec![builder.finish().unwrap(); 300];
    let merged = Locator::merge(&inputs, |input, place| Some((input as u32) << 16 | place));
    assert!(matches!(merged, Err(Error::TooLarge(_))));
}

#[test]
fn a_later_version_is_not_called_damaged() {
    let mut bytes = build(0.01, 0, &mixed()).as_bytes().to_vec();
    let end = bytes.len() - 8;
    // A later version's index has another checksum too.
    (bytes[end - 5], bytes[end - 17]) = (3, !bytes[end - 17]);
    let checksum = xxh3_64(&bytes[..end]);
    bytes[end..].copy_from_slice(&checksum.to_le_bytes());
    assert!(matches!(Locator::open(&bytes), Err(Error::Newer(_))));
    assert!(matches!(LocatorIndex::open(&bytes), Err(Error::Newer(_))));
}

#[test]
fn forged_bytes_never_cause_a_panic() {
    let pairs = mixed();
    let files = [build(0.01, 0, &pairs), build(0.25, 1 << 62, &pairs[2000..9000])];
    let hashes: Vec<_> = pairs.iter().step_by(150).map(|pair| pair.0).collect();
    let from_end = prop_oneof![0..56usize, 56..300usize, 0..30_000usize];
    let edit = (from_end, 1..9usize, prop_oneof![Just(0), Just(255), any::<u8>()]);
    proptest!(seeded(600), |(file in 0..2usize, edits in prop::collection::vec(edit, 1..4))| {
        let mut bytes = files[file].as_bytes().to_vec();
        for (from_end, len, value) in edits {
            bytes.iter_mut().rev().skip(from_end).take(len).for_each(|byte| *byte = value);
        }
        reseal_pages(&mut bytes);
        exercise(&bytes, &hashes);
    });
}

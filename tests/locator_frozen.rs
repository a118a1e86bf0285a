//! Stored locators. Every later release must open them and give the same places, and every platform
//! must build the same bytes. They are compiled in, for emulators with no files.

#[path = "locator/pairs.rs"]
mod pairs;
#[path = "locator/plain.rs"]
mod plain;

use std::collections::{BTreeMap, BTreeSet};

use cribble::{Backend, KeyHash, Locator};
use pairs::{Pairs, build, everywhere, mixed, random, scattered};

/// The bytes, the length of their fingerprints, and what they were built from.
fn frozen() -> [(&'static [u8], u32, Pairs); 2] {
    let wide = [scattered(0..40, 2, 1 << 32), everywhere(40..41, u32::MAX - 9..=u32::MAX)];
    [
        (include_bytes!("frozen/locator.filter"), 19, mixed()),
        (include_bytes!("frozen/locator-wide.filter"), 64, wide.concat()),
    ]
}

#[test]
fn frozen_locators_give_their_places() {
    for (stored, bits, pairs) in frozen() {
        let fingerprint = |hash: KeyHash| hash.to_raw() >> (64 - bits);
        let mut map = BTreeMap::<_, BTreeSet<_>>::new();
        for &(hash, place) in &pairs {
            map.entry(fingerprint(hash)).or_default().insert(place);
        }
        let strangers = (0..2000).map(|i| KeyHash::from_raw(random(i)));
        let hashes: BTreeSet<_> = pairs.iter().map(|pair| pair.0).chain(strangers).collect();

        let (plain, mut locator) = (plain::Reference::new(stored), Locator::open(stored).unwrap());
        for hash in hashes {
            let expected: Vec<_> =
                map.get(&fingerprint(hash)).into_iter().flatten().copied().collect();
            assert_eq!(plain.places(hash.to_raw()), expected);
            for backend in Backend::available() {
                locator.set_backend(backend);
                assert!(locator.places(hash).eq(expected.iter().copied()), "on {backend}");
            }
        }
    }
}

#[test]
fn this_platform_builds_and_merges_to_the_frozen_bytes() {
    for (stored, bits, pairs) in frozen() {
        let build = |pairs| build(0.25, 1 << (bits - 2), pairs);
        assert!(build(&pairs).as_bytes() == stored);
        let parts: Vec<_> = pairs.chunks(pairs.len() / 3).map(build).collect();
        assert!(Locator::merge(&parts, |_, place| Some(place)).unwrap().as_bytes() == stored);
    }
}

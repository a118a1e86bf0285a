//! Stored bytes that are not as they were written.

use cribble::{AnyFilter, DynamicFilter, Error, HashFilter};

use crate::bytes;
use crate::common::*;
use crate::footer::with_short_generations;

/// With three generations, spills and repeats.
fn small() -> Vec<u8> {
    let mut filter = with_short_generations(0.01, 200, 60, 9);
    filter.insert_hashes(&[members(3).repeat(6), members(300)].concat()).unwrap();
    bytes(&filter)
}

#[test]
fn other_kinds_and_cut_or_damaged_bytes_are_refused() {
    let other = DynamicFilter::open(build("blocked:bits=10", 10).as_bytes(), 0);
    assert!(matches!(other, Err(Error::WrongKind { .. })));
    let stored = small();
    for at in 0..stored.len() {
        let mut damaged = stored.clone();
        damaged[at] ^= 4;
        for bytes in [&damaged[..], &stored[..at], &stored[at + 1..]] {
            assert!(DynamicFilter::open(bytes, 0).is_err() && AnyFilter::open(bytes).is_err());
        }
    }
}

/// What opens must answer as its bytes do in place, and take changes.
#[test]
fn forged_bytes_are_refused_or_sound() {
    let (stored, keys, mut opened) = (small(), members(400), 0);
    for (at, flip) in (0..stored.len() - 8).flat_map(|at| [1, 16, 128, 255].map(|flip| (at, flip)))
    {
        let mut forged = stored.clone();
        forged[at] ^= flip;
        reseal(&mut forged);
        let Ok(view) = AnyFilter::open(&forged) else { continue };
        let in_place = answers(&view, &keys);
        let Ok(mut filter) = DynamicFilter::open(&forged, view.hash_tag()) else { continue };
        opened += 1;
        assert!(answers(&filter, &keys) == in_place && bytes(&filter) == forged, "byte {at}");
        filter.insert_hashes(&keys).unwrap();
        filter.shrink_to_fit().unwrap();
        assert!(keys.iter().all(|&key| filter.contains_hash(key) && filter.remove_hash(key)));
        DynamicFilter::open(&bytes(&filter), view.hash_tag()).unwrap();
    }
    assert!(opened > 0 && opened < 2 * stored.len());
}

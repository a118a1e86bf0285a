//! Locators: no place is missed, every way to ask agrees with a plain reader, a merge is one build,
//! and damaged bytes cause no panic.

#![no_main]

#[path = "../../tests/locator/forged.rs"]
mod forged;
#[path = "../../tests/locator/plain.rs"]
mod plain;

use cribble::{KeyHash, Locator, LocatorBuilder};
use cribble_fuzz::{Edit, edited};
use libfuzzer_sys::arbitrary::{self, Arbitrary};

/// Some keys, each in a series of places.
#[derive(Arbitrary, Debug)]
struct Group {
    first_key: u8,
    keys: u16,
    /// The hashes are crowded into so many fewer bits.
    crowding: Option<u8>,
    first_place: u32,
    places: u16,
    step: u16,
}

#[derive(Arbitrary, Debug)]
struct Case {
    room: u8,
    groups: [Option<Group>; 4],
    /// A merge drops the places that are multiples of this, and divides the others by that.
    renumbering: (u8, u8),
    edits: Vec<Edit>,
}

impl Group {
    fn pairs(&self) -> impl Iterator<Item = (KeyHash, u32)> {
        let keys = u64::from(self.keys % 2000) + 1;
        let places = u32::from(self.places) % (8000 / keys as u32) + 1;
        let place = |i: u32| self.first_place.wrapping_add(i * u32::from(self.step));
        (0..keys).flat_map(move |key| {
            let hash = KeyHash::of_u64(key + u64::from(self.first_key)).to_raw();
            let hash = KeyHash::from_raw(hash >> (self.crowding.unwrap_or(0) % 64));
            (0..places).map(move |i| (hash, place(i)))
        })
    }
}

libfuzzer_sys::fuzz_target!(|case: Case| {
    // There is room for every key, so all builds have one length of fingerprint.
    let mut builder = LocatorBuilder::with_capacity(0.5, 1 << (13 + case.room % 51)).unwrap();
    let mut build = |pairs: &mut dyn Iterator<Item = (KeyHash, u32)>| {
        pairs.for_each(|(hash, place)| builder.add_hashes(place, &[hash]));
        builder.finish().unwrap()
    };
    let pairs: Vec<_> = case.groups.iter().flatten().flat_map(Group::pairs).collect();
    let whole = build(&mut pairs.iter().copied());
    let reference = plain::Reference::new(whole.as_bytes());
    for (hash, place) in &pairs {
        assert!(reference.places(hash.to_raw()).binary_search(place).is_ok());
    }

    let near = |pair: &(KeyHash, u32)| [0, 1, 1 << 45].map(|by| pair.0.to_raw() ^ by);
    let sample = pairs.iter().step_by(pairs.len() / 20 + 1).flat_map(near);
    let hashes: Vec<_> = sample.map(KeyHash::from_raw).collect();
    let mut batched = vec![Vec::new(); hashes.len()];
    whole.places_batch(&hashes, |key, place| batched[key].push(place));
    let (index, bytes) = (whole.index(), whole.as_bytes());
    for (&hash, places) in hashes.iter().zip(batched) {
        assert_eq!(places, reference.places(hash.to_raw()));
        assert!(whole.places(hash).eq(places.iter().copied()));
        let range = index.byte_range(hash);
        let fetched = index.verify(range.start, &bytes[range.start as usize..range.end as usize]);
        assert!(index.places(&[fetched.unwrap()], hash).unwrap().eq(places));
    }

    let (dropped, joined) = (u32::from(case.renumbering.0), u32::from(case.renumbering.1) + 1);
    let renumber = |place: u32| (!place.is_multiple_of(dropped)).then_some(place / joined);
    let parts: Vec<_> =
        case.groups.iter().map(|group| build(&mut group.iter().flat_map(Group::pairs))).collect();
    let merged = Locator::merge(&parts, |_, place| renumber(place)).unwrap();
    let mut kept = pairs.iter().filter_map(|&(hash, place)| Some((hash, renumber(place)?)));
    assert!(merged.as_bytes() == build(&mut kept).as_bytes());

    let mut damaged = edited(bytes, &case.edits);
    if matches!(&case.edits[..], [edit] if edit.is_small()) {
        assert!(damaged == bytes || Locator::open(&damaged).is_err());
    }
    forged::reseal_pages(&mut damaged);
    forged::exercise(&damaged, &hashes);
});

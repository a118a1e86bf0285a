//! Damaged bytes are refused, or else probed with no panic.

use std::cell::Cell;

use cribble::{AnyFilter, Error, Filter, KeyColumn, Kinds, ScanFilter};

use crate::common::{self, reseal};
use crate::keys::{build, random, reading, spec};

/// One crowded block and several others.
fn keys() -> Vec<[u8; 12]> {
    let scattered = (0..200).map(|i| reading(i % 3, random(i.into())));
    (0..600).map(|time| reading(0, time)).chain(scattered).collect()
}

fn stored() -> Vec<u8> {
    build("scan:bits=14,stem=4", keys()).as_bytes().to_vec()
}

/// With whole keys, a stem through each zero, and a description.
fn stored_in_full() -> Vec<u8> {
    let mut builder = spec("scan:bits=9,until=0x00,nth=every").builder();
    builder.extend(&keys()[550..700]);
    builder.describe(&[KeyColumn::new("", Kinds::BYTES)]).unwrap();
    builder.finish().unwrap().into()
}

fn probe(filter: &ScanFilter<impl AsRef<[u8]>>, keys: &[[u8; 12]]) {
    let ranges: Vec<_> = keys.windows(2).map(|pair| (&pair[0][..], &pair[1][..])).collect();
    filter.overlaps_batch(&ranges, &mut vec![false; ranges.len()]);
    for key in keys {
        std::hint::black_box((filter.contains(key), filter.overlaps_prefix(&key[..11])));
    }
    std::hint::black_box((filter.expected_fpr(), filter.expected_stem_fpr(), filter.stem_count()));
}

#[test]
fn every_changed_byte_is_caught_and_harmless() {
    let keys = &keys()[590..680];
    [stored(), stored_in_full()].iter().for_each(|valid| change_every_byte(valid, keys));
}

fn change_every_byte(valid: &[u8], keys: &[[u8; 12]]) {
    for (at, flip) in (0..valid.len()).flat_map(|at| [1, 0x80, 0xFF].map(|flip| (at, flip))) {
        let mut bytes = valid.to_vec();
        bytes[at] ^= flip;
        assert!(matches!(ScanFilter::open(&bytes), Err(Error::Damaged(_) | Error::NotAFilter)));
        if let Ok(filter) = ScanFilter::open_unverified(&bytes) {
            probe(&filter, keys);
        }
    }
}

#[test]
fn a_filter_cut_at_either_end_is_refused() {
    let plain = build("scan:bits=14", keys().iter().map(|key| &key[4..])).as_bytes().to_vec();
    for valid in [stored(), stored_in_full(), plain] {
        for cut in 1..=valid.len() {
            assert!(ScanFilter::open(&valid[cut..]).is_err());
            assert!(ScanFilter::open_unverified(&valid[cut..]).is_err(), "{cut}");
            assert!(ScanFilter::open_unverified(&valid[..valid.len() - cut]).is_err());
        }
    }
}

#[test]
fn newer_is_told_from_damaged() {
    let open_with = |from_end: usize, byte: u8| {
        let mut bytes = stored();
        let at = bytes.len() - from_end;
        bytes[at] = byte;
        reseal(&mut bytes);
        ScanFilter::open(bytes).unwrap_err()
    };
    assert_eq!(open_with(13, 3), Error::Newer("format version"));
    assert_eq!(open_with(14, 1), Error::Newer("hash for a scan filter"));
    assert_eq!(open_with(25, 3), Error::Newer("scan layout"));
    assert_eq!(open_with(29, 5), Error::Newer("kind of stem"));
    assert_eq!(open_with(53 + 16, 200), Error::Newer("family"), "of the stems");
    // The layout, lengths, low bits, stem, blocks, span, step, key count, `k` and the stems' magic.
    for (from_end, byte) in [
        (25, 2),
        (29, 3),
        (26, 10),
        (27, 9),
        (28, 0),
        (28, 61),
        (29, 0),
        (33, 0),
        (37, 0),
        (45, 0),
        (53, 0),
        (24, 1),
        (17, 1),
        (53 + 12, 0),
    ] {
        assert!(matches!(open_with(from_end, byte), Error::Damaged(_)), "{from_end}");
    }
}

#[test]
fn kinds_are_told_apart() {
    let error = ScanFilter::open(common::build("ribbon:fpr=1%", 9).as_bytes()).unwrap_err();
    assert_eq!(error.to_string(), "expected a scan filter, found ribbon");
    assert!(matches!(AnyFilter::open(stored()), Err(Error::WrongKind { found: "scan", .. })));
}

#[test]
fn bytes_that_shrink_after_opening_cause_no_panic() {
    struct Shrinking<'a>(&'a [u8], &'a Cell<usize>);
    impl AsRef<[u8]> for Shrinking<'_> {
        fn as_ref(&self) -> &[u8] {
            &self.0[..self.1.get()]
        }
    }
    let (valid, keys) = (stored(), keys());
    let len = Cell::new(valid.len());
    let filter = ScanFilter::open(Shrinking(&valid, &len)).unwrap();
    for shorter in (0..valid.len()).step_by(37) {
        len.set(shorter);
        probe(&filter, &keys);
    }
}

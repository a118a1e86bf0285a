//! Stored scan filters, with their answers. Every later release must open them, and every platform
//! must build the same bytes. They are compiled in, for emulators with no files.
//!
//! Each `.filter` holds [`keys`], and each `.answers` is the bitmap of its answers for [`ranges`].

#[path = "scan/keys.rs"]
mod keys;
#[path = "scan/plain.rs"]
mod plain;
#[allow(dead_code, reason = "each test binary uses a part")]
#[path = "common/reference.rs"]
mod reference;

use cribble::{Backend, Filter, KeyColumn, Kinds, ScanFilter};
use keys::{build, random, series, spec};

macro_rules! frozen {
    ($($name:literal: $spec:literal,)+) => {
        [$((
            $spec,
            include_bytes!(concat!("frozen/", $name, ".filter")),
            include_bytes!(concat!("frozen/", $name, ".answers")),
        )),+]
    };
}

/// Format version 1, with no whole keys.
const FROZEN: [(&str, &[u8], &[u8]); 4] = frozen![
    "scan": "scan:bits=12,step=3",
    "scan-stem": "scan:bits=17,stem=2",
    "scan-until": "scan:fpr=5%,span=8,until=0x3a,step=10",
    "scan-wide": "scan:bits=36,span=1000,stem=2",
];

/// Format version 2, described by [`COLUMN`]. All but the last hold whole keys.
const DESCRIBED: [(&str, &[u8], &[u8]); 4] = frozen![
    "scan-whole": "scan:bits=12,step=3",
    "scan-whole-stem": "scan:fpr=5%,span=8,stem=2",
    "scan-every": "scan:bits=17,until=0x00,nth=every",
    "scan-nth": "scan:fpr=5%,span=8,until=0x00,nth=2,step=10",
];

const COLUMN: KeyColumn = KeyColumn::new("", Kinds::BYTES);

fn key(stem: u64, time: u64) -> Vec<u8> {
    [&[b'A' + stem as u8, b':'][..], &time.to_be_bytes()].concat()
}

/// Each key's stem and time: a crowd, a cluster, and scattered ones.
fn readings() -> impl Iterator<Item = (u64, u64)> {
    let close = series(0, 700, 1, 3).map(|time| (0, time));
    let loose = series(0, 300, 1, 90).map(|time| (1, time));
    close.chain(loose).chain((0..1000).map(|i| (i % 20, random(i) / 2)))
}

/// With two that have no whole stem, and one whose tail is short.
fn keys() -> Vec<Vec<u8>> {
    let odd = [&b""[..], b"Z", b"Y:short"].map(Vec::from);
    readings().map(|(stem, time)| key(stem, time)).chain(odd).collect()
}

/// Every key, three ranges after each, and whole stems.
fn ranges() -> Vec<[Vec<u8>; 2]> {
    let after = |(stem, time): (u64, u64)| {
        let ends = [[1, 1 << (random(time) % 20)], [20, 60], [1 << 20, 2 << 20]];
        ends.map(|ends| ends.map(|by| key(stem, time + by)))
    };
    let stems = (0..100).map(|stem| [key(stem, 0), key(stem, u64::MAX)]);
    let points = keys().into_iter().map(|key| [key.clone(), key]);
    points.chain(readings().flat_map(after)).chain(stems).collect()
}

fn bitmap(answers: &[bool]) -> Vec<u8> {
    let byte = |eight: &[bool]| eight.iter().rev().fold(0, |byte, &bit| byte << 1 | u8::from(bit));
    answers.chunks(8).map(byte).collect()
}

#[test]
fn frozen_filters_give_their_answers() {
    let ends = ranges();
    let ranges: Vec<_> = ends.iter().map(|[first, last]| (&first[..], &last[..])).collect();
    for (text, stored, expected) in FROZEN.into_iter().chain(DESCRIBED) {
        let plain = plain::Reference::new(stored);
        let answers: Vec<_> = ranges.iter().map(|range| plain.overlaps(range.0, range.1)).collect();
        assert!(!answers[..keys().len()].contains(&false) && answers.contains(&false), "{text}");
        assert!(bitmap(&answers) == expected, "{text}");

        let mut filter = ScanFilter::open(stored).unwrap();
        for backend in Backend::available() {
            let mut out = vec![false; ranges.len()];
            filter.set_backend(backend);
            filter.overlaps_batch(&ranges, &mut out);
            assert!(out == answers, "{text} on {backend}");
            assert!(ranges.iter().map(|range| filter.overlaps(range.0, range.1)).eq(out), "{text}");
        }
    }
}

/// A release that builds better filters freezes those beside these, and compares with them here.
#[test]
fn this_platform_builds_the_frozen_bytes() {
    for (text, stored, _) in FROZEN {
        assert!(build(&format!("{text},points=no"), keys()).as_bytes() == stored, "{text}");
    }
    for (text, stored, _) in DESCRIBED {
        let mut builder = spec(text).builder();
        builder.extend(keys());
        builder.describe(&[COLUMN]).unwrap();
        assert!(builder.finish().unwrap().as_bytes() == stored, "{text}");
        assert!(ScanFilter::open(stored).unwrap().key_columns().eq([COLUMN]), "{text}");
    }
}

//! Scan filters: no range that holds a key is answered no, every way to ask agrees with a plain
//! reader, and damaged bytes cause no panic.

#![no_main]

#[path = "../../tests/scan/plain.rs"]
mod plain;

use std::collections::BTreeSet;
use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::ops::RangeBounds;

use cribble::{Backend, Filter, ScanFilter, ScanSpec, Stem};
use cribble_fuzz::{Columns, Edit, Rule, edited, reference, reseal};
use libfuzzer_sys::arbitrary::{self, Arbitrary};
use plain::Reference;

#[derive(Arbitrary, Debug)]
struct Case<'a> {
    by_rate: bool,
    size: u8,
    span: u16,
    step: (u64, u8),
    stem: Option<Rule>,
    has_points: bool,
    columns: Columns,
    /// Keys of one length let a filter read bounds more tightly.
    one_length: Option<u8>,
    /// A key, and how many follow it at what distance.
    clusters: [Option<(&'a [u8], u16, u8)>; 4],
    /// Each end is a key, cut short and then added to.
    ends: [(u16, u8, &'a [u8]); 6],
    edits: Vec<Edit>,
    text: &'a str,
}

impl Case<'_> {
    fn spec(&self) -> ScanSpec {
        let size = f64::from(self.size);
        let spec = match self.by_rate {
            true => ScanSpec::with_fpr(0.5 / (size / 12.0).exp2()),
            false => ScanSpec::with_bits(4.0 + size / 4.25),
        };
        let stem = self.stem.map_or(Stem::None, |rule| rule.get().into());
        let step = (self.step.0 >> self.step.1.min(63)).max(1);
        let spec = spec.and_then(|spec| spec.with_span(u64::from(self.span) + 1)?.with_step(step));
        let spec = spec.unwrap().with_stem(stem);
        if self.has_points { spec } else { spec.without_points() }
    }

    fn keys(&self) -> Vec<Vec<u8>> {
        let mut keys = Vec::new();
        for &(first, more, gap) in self.clusters.iter().flatten() {
            let mut key = first.to_vec();
            key.resize(self.one_length.map_or(key.len(), |len| usize::from(len % 16)), 0);
            for _ in 0..=more % 700 {
                keys.push(key.clone());
                key.iter_mut().rev().fold(gap, |carry, byte| {
                    let (sum, over) = byte.overflowing_add(carry);
                    *byte = sum;
                    u8::from(over)
                });
            }
        }
        keys
    }
}

fn bounds(key: &[u8]) -> [Bound<&[u8]>; 3] {
    [Included(key), Excluded(key), Unbounded]
}

/// The answers of single probes, which batches on every back end must give too.
fn answers(mut filter: ScanFilter<&[u8]>, ranges: &[(&[u8], &[u8])]) -> Vec<bool> {
    let singly: Vec<_> = ranges.iter().map(|range| filter.overlaps(range.0, range.1)).collect();
    for backend in Backend::available() {
        let mut out = vec![false; ranges.len()];
        filter.set_backend(backend);
        filter.overlaps_batch(ranges, &mut out);
        assert_eq!(out, singly);
    }
    assert!((0.0..=1.0).contains(&filter.expected_range_fpr(filter.span())));
    singly
}

libfuzzer_sys::fuzz_target!(|case: Case| {
    if let Ok(spec) = format!("scan:{}", case.text).parse::<ScanSpec>() {
        assert_eq!(spec.to_string().parse(), Ok(spec));
    }

    let (spec, keys) = (case.spec(), case.keys());
    let set: BTreeSet<_> = keys.iter().map(Vec::as_slice).collect();
    let (mut builder, mut stored) = (spec.builder(), Vec::new());
    builder.extend(&keys);
    builder.describe(&case.columns.get()).unwrap();
    builder.finish_into(&mut stored).unwrap();
    builder.extend(set.iter().rev());
    builder.describe(&case.columns.get()).unwrap();
    assert!(builder.finish().unwrap().as_bytes() == stored);

    let filter = ScanFilter::open(&stored[..]).unwrap();
    let rate = filter.expected_range_fpr(spec.span()).max(filter.expected_fpr());
    assert!(rate <= spec.fpr().unwrap_or(1.0) && filter.key_columns().eq(case.columns.get()));
    assert!(set.iter().all(|key| filter.contains(key)));

    let ends = case.ends.map(|(which, cut, more)| {
        let key = keys.get(usize::from(which) % keys.len().max(1)).map_or(&[][..], Vec::as_slice);
        [&key[..key.len().saturating_sub(cut.into())], more].concat()
    });
    let ranges: Vec<_> =
        ends.iter().flat_map(|first| ends.iter().map(|last| (&first[..], &last[..]))).collect();
    let reference = Reference::new(&stored);
    for (&(first, last), answer) in ranges.iter().zip(answers(filter.clone(), &ranges)) {
        assert_eq!(answer, reference.overlaps(first, last));
        for lower in bounds(first) {
            let Some(&next) = set.range::<[u8], _>((lower, Unbounded)).next() else { continue };
            assert!(!next.starts_with(first) || filter.overlaps_prefix(first));
            for upper in bounds(last) {
                let holds = RangeBounds::<[u8]>::contains(&(lower, upper), next);
                assert!(!holds || filter.overlaps_bounds(lower, upper));
            }
        }
    }

    let mut damaged = edited(&stored, &case.edits);
    if matches!(&case.edits[..], [edit] if edit.is_small()) {
        assert!(damaged == stored || ScanFilter::open(&damaged).is_err());
    }
    reseal(&mut damaged);
    if let Ok(filter) = ScanFilter::open(&damaged[..]) {
        std::hint::black_box((filter.expected_stem_fpr(), filter.expected_fpr()));
        answers(filter, &ranges);
    }
});

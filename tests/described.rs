//! What a filter knows of its keys: the description of format version 2.

mod common;

use common::*;
use cribble::{
    AnyFilter, BlockedBloom, BlockedXor, Builder, DynamicFilter, Error, Filter, HashFilter,
    KeyColumn, KeyHash, Kinds, MutableBloom, PartitionIndex, RangeBuilder, RangeFilter, Ribbon,
    Spec,
};

const NUMBER: [KeyColumn; 1] = [KeyColumn::new("", Kinds::NUMBER)];
const TEXT: [KeyColumn; 1] = [KeyColumn::new("", Kinds::TEXT)];

fn described(spec: Spec, keys: u64, columns: &[KeyColumn]) -> Builder {
    let mut builder = spec.builder();
    builder.extend(members(keys));
    builder.describe(columns).unwrap();
    builder
}

fn version(stored: &[u8]) -> u8 {
    stored[stored.len() - 13]
}

fn kinds(filter: &dyn Filter) -> Vec<Kinds> {
    filter.key_columns().map(|column| column.kinds).collect()
}

#[test]
fn a_description_changes_no_answer_in_any_family() {
    // Longer than a line, and than a block of counters.
    let (long, probes) = ("é".repeat(200), [members(2000), strangers(2000)].concat());
    let columns =
        [KeyColumn::new(&long, Kinds::UUID | Kinds::NULL), KeyColumn::new("", Kinds::NONE)];
    for spec in specs().chain([Spec::NONE]) {
        let plain = spec.build(&members(2000)).unwrap();
        let built = described(spec, 2000, &columns).finish().unwrap();
        let (stored, expected) = (built.as_bytes(), answers(&plain, &probes));
        assert_eq!(
            (version(plain.as_bytes()), version(stored), plain.key_columns().len()),
            (1, 2, 0)
        );
        assert_eq!(reference::columns(stored), [(0xC0, &long[..]), (0, "")]);
        assert!(
            probes
                .iter()
                .map(|hash| reference::contains(stored, hash.to_raw()))
                .eq(expected.clone())
        );

        let views: [Option<Box<dyn HashFilter>>; 4] = [
            Some(Box::new(AnyFilter::open(stored).unwrap())),
            BlockedBloom::open(stored).ok().map(|it| Box::new(it) as _),
            BlockedXor::open(stored).ok().map(|it| Box::new(it) as _),
            Ribbon::open(stored).ok().map(|it| Box::new(it) as _),
        ];
        for view in views.into_iter().flatten() {
            assert!(view.key_columns().eq(columns) && !view.key_columns().may_grow(), "{spec}");
            assert_eq!(answers(&view, &probes), expected, "{spec}");
            assert!(
                probes.iter().map(|&hash| view.contains_hash(hash)).eq(expected.clone()),
                "{spec}"
            );
            assert_eq!(
                (view.expected_fpr(), view.stored_fpr()),
                (plain.expected_fpr(), plain.stored_fpr())
            );
        }
        if let Some(range) = built.index_range() {
            let index = PartitionIndex::open(&stored[range.start as usize..]).unwrap();
            assert!(index.key_columns().eq(columns));
        }
    }
}

#[test]
fn a_filter_by_key_range_is_described_too() {
    let (mut builder, mut stored) =
        (RangeBuilder::new(spec("fpr=1e-6,prefix=1")).unwrap(), Vec::new());
    builder.add_into(b"apple", &mut stored).unwrap();
    builder.describe(&TEXT).unwrap();
    builder.finish_into(&mut stored).unwrap();
    let filter = RangeFilter::open(stored).unwrap();
    assert!(
        filter.key_columns().eq(TEXT) && filter.contains(b"apple") && !filter.contains_prefix(b"p")
    );
}

#[test]
fn bits_pay_for_a_description() {
    for spec in specs().filter(|spec| spec.bits().is_some()) {
        let size = described(spec, 16_000, &NUMBER).finish().unwrap().size_in_bytes();
        assert!(size as f64 <= 2000.0 * spec.bits().unwrap(), "{spec}: {size}");
    }
}

#[test]
fn kinds_add_up_in_the_same_columns_until_the_builder_is_cleared() {
    let mut builder = described(spec("fpr=1%"), 9, &[KeyColumn::new("id", Kinds::NUMBER)]);
    builder.describe(&[KeyColumn::new("other", Kinds::NULL)]).unwrap();
    builder.describe(&[]).unwrap();
    assert!(builder.describe(&[NUMBER[0], TEXT[0]]).is_err());
    let both = KeyColumn::new("", Kinds::NUMBER | Kinds::NULL);
    assert!(builder.key_columns().eq([both]) && builder.finish().unwrap().key_columns().eq([both]));
    assert_eq!(version(builder.finish().unwrap().as_bytes()), 1);

    let [a, b] = ["a", "b"].map(|name| KeyColumn::new(name, Kinds::TEXT));
    let huge = "x".repeat(65_536);
    assert!(matches!(
        builder.describe(&[a, KeyColumn::new(&huge, a.kinds)]),
        Err(Error::TooLarge(_))
    ));
    builder.describe(&[a, b]).unwrap();
    assert!(builder.describe(&[b, a]).is_err() && builder.key_columns().eq([a, b]));
}

#[test]
fn a_newer_description_is_told_from_a_malformed_one() {
    let malformed = |error| matches!(error, Error::Damaged(_));
    for (text, after) in [("fpr=1%", 24), ("fpr=1%,partition=256", 48)] {
        let built = described(spec(text), 500, &NUMBER).finish().unwrap();
        let error = |at: usize, byte: u8| {
            let mut bytes = built.as_bytes().to_vec();
            let start = bytes.len() - after - 11;
            bytes[start + at] = byte;
            reseal(&mut bytes);
            AnyFilter::open(&bytes).unwrap_err()
        };
        assert_eq!(error(1, 1), Error::Newer("kind of key"));
        assert_eq!(error(4, 4), Error::Newer("rule for prefixes"));
        assert!(
            [error(2, 1), error(9, 6), error(9, 10), error(10, 255)].into_iter().all(malformed)
        );
    }
}

fn mutable(keys: u64, columns: &[KeyColumn]) -> MutableBloom {
    let mut filter = MutableBloom::new(spec("blocked:fpr=1%"), 10_000).unwrap();
    filter.insert_hashes(&members(keys));
    filter.describe(columns).unwrap();
    filter
}

#[test]
fn a_filter_that_changes_keeps_its_kinds_and_its_keys() {
    let mut filter = mutable(100, &NUMBER);
    filter.merge(&mutable(200, &TEXT)).unwrap();
    filter.merge(&mutable(0, &[])).unwrap();
    assert!(
        filter.merge(&mutable(300, &[NUMBER[0]; 2])).is_err() && filter.key_columns().may_grow()
    );
    assert_eq!((filter.fold(), filter.capacity()), (Ok(true), 5000));
    let frozen = filter.try_clone().unwrap().freeze();
    let reopened = MutableBloom::open(frozen.as_bytes(), 0).unwrap();
    for filter in [&filter as &dyn HashFilter, &frozen, &reopened] {
        assert_eq!(kinds(filter), [Kinds::NUMBER | Kinds::TEXT]);
        assert_holds(filter, &members(200), "described");
        assert_eq!(filter.size_in_bytes(), frozen.as_bytes().len());
    }
    filter.clear();
    assert_eq!((kinds(&filter), passes(&filter, &members(200))), (vec![Kinds::NONE], 0));
}

#[test]
fn keys_that_nobody_describes_are_not_taken_for_the_kinds_before_them() {
    let (both, stored) = (Kinds::NUMBER | Kinds::BYTES, mutable(9, &NUMBER).freeze());
    let mut reopened = MutableBloom::open(stored.as_bytes(), 0).unwrap();
    let mut told = reopened.clone();
    reopened.insert(b"123").unwrap();
    told.describe(&NUMBER).unwrap();
    told.insert(&123u64.to_le_bytes()).unwrap();
    assert_eq!([kinds(&reopened.freeze()), kinds(&told)], [[both], [Kinds::NUMBER]]);

    let mut by_key = mutable(9, &TEXT);
    by_key.clear();
    let mut by_hash = by_key.clone();
    by_key.insert_batch(&[b"123"]).unwrap();
    by_hash.insert_hash(KeyHash::of(b"123"));
    [&mut by_key, &mut by_hash].into_iter().for_each(|filter| filter.merge(&told).unwrap());
    assert_eq!([kinds(&by_key), kinds(&by_hash)], [vec![both], vec![]]);

    let mut dynamic = DynamicFilter::new(0.01).unwrap();
    dynamic.describe(&NUMBER).unwrap();
    dynamic.insert(&123u64.to_le_bytes()).unwrap();
    let mut reopened = DynamicFilter::open(&dynamic.to_bytes().unwrap(), 0).unwrap();
    reopened.insert(b"123").unwrap();
    assert_eq!([kinds(&reopened), kinds(&dynamic)], [[both], [Kinds::NUMBER]]);
}

#[test]
fn keys_of_unknown_kinds_leave_a_filter_undescribed() {
    let reopened = MutableBloom::open(mutable(100, &[]).freeze().as_bytes(), 0).unwrap();
    let merged = [(&NUMBER[..], &[][..]), (&[], &NUMBER)].map(|(ours, theirs)| {
        let mut filter = mutable(100, ours);
        filter.merge(&mutable(50, theirs)).map(|()| filter).unwrap()
    });
    for mut filter in merged.into_iter().chain([reopened]) {
        filter.describe(&TEXT).unwrap();
        let frozen = filter.freeze();
        assert_eq!((frozen.key_columns().len(), version(frozen.as_bytes())), (0, 1));
        assert_holds(&frozen, &members(100), "undescribed");
    }
}

#[test]
fn a_key_is_found_by_the_form_that_the_format_gives() {
    for rule in ["prefix=3", "until=/,nth=2", "until=/,nth=every,partition=256"] {
        let mut builder = spec(&format!("fpr=1%,{rule}")).builder();
        (0..300).for_each(|i| builder.add(format!("{}/{}/{i}", i % 7, i % 31).as_bytes()));
        let filter = builder.finish().unwrap();
        for key in (0..900).map(|i| format!("{}/{}/{i}", i % 11, i % 41)) {
            for prefix in (0..key.len()).map(|len| &key.as_bytes()[..len]) {
                let passes =
                    |form| reference::contains(filter.as_bytes(), KeyHash::of(form).to_raw());
                assert_eq!(
                    filter.contains_prefix(prefix),
                    reference::form(filter.as_bytes(), prefix).is_none_or(passes)
                );
            }
        }
    }
}

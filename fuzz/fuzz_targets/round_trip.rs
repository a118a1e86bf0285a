//! Build, store, open and probe: no key or prefix is lost, the description comes back, and the spec is met.

#![no_main]

use cribble::{AnyFilter, Filter, KeyHash, RangeFilter};
use cribble_fuzz::{Recipe, answers, hash_answers, reference};

libfuzzer_sys::fuzz_target!(|recipe: Recipe| {
    let (spec, hashes, keys) = (recipe.spec(), recipe.hashes(), recipe.keys());
    let (stored, columns) = (recipe.stored(), recipe.columns.get());
    let filter = AnyFilter::open(&stored).unwrap();
    assert!(!hash_answers(&filter, &hashes).contains(&false));
    assert!(filter.expected_fpr() <= recipe.highest_rate());

    // One builder makes two filters, so that the second finds the first one's scratch.
    let (mut builder, mut table) = (spec.builder(), vec![0]);
    keys.iter().for_each(|key| builder.add_with_prefix(key, 1));
    let by_key = builder.finish().unwrap();
    let prefixes: Vec<_> = keys.iter().map(|key| &key[..key.len().min(1)]).collect();
    assert!(!answers(&by_key, &keys).contains(&false));
    assert!(!answers(&by_key, &prefixes).contains(&false));
    builder.extend(hashes.iter().copied());
    builder.describe(&columns).unwrap();
    builder.finish_into(&mut table).unwrap();
    assert!(table[1..] == stored);
    assert!(!columns.is_empty() || spec.build(&hashes).unwrap().as_bytes() == stored);

    let every_prefix = || keys.iter().flat_map(|key| (0..=key.len()).map(|len| &key[..len]));
    let stored = recipe.by_key();
    let filter = AnyFilter::open(&stored).unwrap();
    assert!(!answers(&filter, &keys).contains(&false));
    assert!(every_prefix().all(|prefix| filter.contains_prefix(prefix)));
    assert_eq!(filter.prefixes(), recipe.rule.map(|rule| rule.get()));
    assert!(filter.key_columns().eq(columns.iter().copied()));
    let plainly = columns.iter().map(|column| (column.kinds.to_bits(), column.name));
    assert!(plainly.eq(reference::columns(&stored)));
    for key in keys.iter().step_by(keys.len() / 16 + 1) {
        let other = Vec::from_iter(key.iter().rev().copied());
        let holds = |form| reference::contains(&stored, KeyHash::of(form).to_raw());
        assert_eq!(
            filter.contains_prefix(&other),
            reference::form(&stored, &other).is_none_or(holds)
        );
    }

    if let Some(stored) = recipe.by_range() {
        let filter = RangeFilter::open(stored).unwrap();
        assert!(!answers(&filter, &keys).contains(&false));
        assert!(every_prefix().all(|prefix| filter.contains_prefix(prefix)));
        assert!(filter.key_columns().eq(columns));
        assert!(filter.expected_fpr() <= spec.fpr().unwrap_or(1.0));
    }
});

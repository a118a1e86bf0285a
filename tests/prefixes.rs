//! Prefixes, against a sorted set: none is lost, and those that a rule can judge are ruled out.

mod common;
mod seeded;

use std::collections::BTreeSet;

use common::*;
use cribble::{
    AnyFilter, Filter, KeyHash, Lookup, MutableBloom, PartitionIndex, PrefixRule, RangeBuilder,
    RangeFilter, Spec,
};
use proptest::prelude::*;

const EXACT: &str = "ribbon:fpr=1e-9";
const IN_PARTS: &str = "ribbon:fpr=1e-9,partition=256";

/// The answer of a partitioned filter from only the bytes that its index names.
fn cold(stored: &[u8], prefix: &[u8]) -> bool {
    let index = PartitionIndex::open(stored).unwrap();
    let range = index.byte_range(Lookup::Prefix(prefix));
    let read = index.verify(range.start, &stored[range.start as usize..range.end as usize]);
    index.contains(&[read.unwrap()], Lookup::Prefix(prefix)).unwrap()
}

fn build_whole<K: AsRef<[u8]>>(spec: Spec, keys: impl IntoIterator<Item = K>) -> AnyFilter {
    let mut builder = spec.builder();
    keys.into_iter().for_each(|key| builder.add(key.as_ref()));
    builder.finish().unwrap()
}

/// By key range, with each key's own length of prefix, if it has one.
fn with_lens<K: AsRef<[u8]>>(keys: impl IntoIterator<Item = (K, Option<usize>)>) -> Vec<u8> {
    let (mut builder, mut stored) = (RangeBuilder::new(spec(IN_PARTS)).unwrap(), Vec::new());
    for (key, len) in keys {
        match len {
            Some(len) => builder.add_with_prefix_into(key.as_ref(), len, &mut stored).unwrap(),
            None => builder.add_into(key.as_ref(), &mut stored).unwrap(),
        }
    }
    builder.finish_into(&mut stored).unwrap();
    stored
}

#[test]
fn with_no_rule_only_one_length_for_all_keys_is_judged() {
    let keys: Vec<_> = (0..3000).map(|i| format!("{:04}/{:04}", i / 7, i)).collect();
    // The lengths that keys take in turn, those that are stored, and the one that can be ruled out.
    for (lens, stored_lens, judged) in [
        (&[None][..], [u32::MAX, 0], None),
        (&[Some(5)], [5, 5], Some(5)),
        (&[Some(6), Some(4)], [4, 6], None),
        (&[None, None, None, None, None, None, None, Some(5)], [u32::MAX, 0], None),
        (&[Some(usize::MAX)], [u32::MAX; 2], None),
    ] {
        let stored = with_lens(keys.iter().zip(lens.iter().copied().cycle()));
        let filter = RangeFilter::open(&stored).unwrap();
        let heads = 4 + 16 * (filter.index().partitions() - 1);
        let record = &stored[stored.len() - PartitionIndex::TAIL_LEN - heads - 8..][..8];
        assert_eq!(record, stored_lens.map(u32::to_le_bytes).as_flattened());
        for len in 0..10 {
            assert!(keys.iter().all(|key| filter.contains_prefix(&key.as_bytes()[..len])));
            let absent = &b"999999999"[..len];
            let answers = [filter.contains_prefix(absent), cold(&stored, absent)];
            assert_eq!(answers, [judged != Some(len); 2], "{lens:?}, {len}");
        }
    }
    let stored = with_lens([("t/1/a", Some(4)), ("t/123/a", Some(6))]);
    assert!(RangeFilter::open(stored).unwrap().contains_prefix(b"t/12"));
}

#[test]
fn a_filter_with_no_record_of_prefixes_says_maybe() {
    let by_range = RangeFilter::open(include_bytes!("frozen/range-ribbon.filter")).unwrap();
    let by_hash = include_bytes!("frozen/hash-ribbon.filter");
    let whole = AnyFilter::open(include_bytes!("frozen/ribbon.filter")).unwrap();
    for prefix in (0..=8).map(|len| &[0; 8][..len]) {
        assert!(by_range.contains_prefix(prefix) && whole.contains_prefix(prefix));
        assert!(cold(by_hash, prefix));
    }
}

#[test]
fn nothing_takes_a_key_without_the_prefixes_that_it_claims() {
    let (spec, hash) = (spec("blocked:fpr=0.01%,prefix=2"), KeyHash::of(b"apple"));
    let mut builder = spec.builder();
    builder.add_hash(hash);
    for error in
        [builder.finish().err(), spec.build(&[hash]).err(), MutableBloom::new(spec, 9).err()]
    {
        assert!(error.unwrap().to_string().contains("prefixes"));
    }
    let mut reopened = MutableBloom::open(build_whole(spec, ["pear"]).as_bytes(), 0).unwrap();
    reopened.insert_hash(hash);
    assert!(AnyFilter::from(reopened.freeze()).contains_prefix(b"ap"));
}

#[test]
fn sorted_keys_store_each_prefix_once_and_deep_ones_are_cut() {
    let spec = spec("fpr=1e-9,until=/,nth=every");
    let keys = (0..1000).map(|i| format!("{}/{}/{i:03}", i / 100, i / 10 % 10));
    assert_eq!(build_whole(spec, keys).key_count(), 1000 + 100 + 10);

    let deep = "a/".repeat(100_000);
    let filter = build_whole(spec, [&deep]);
    assert_eq!(filter.key_count(), 65);
    assert!(
        [127, 128, 130, 1001].iter().all(|&len| filter.contains_prefix(&deep.as_bytes()[..len]))
    );
}

#[test]
fn rules_are_read_and_written_as_text() {
    for (text, rule, written) in [
        ("prefix=8", PrefixRule::Len(8), "prefix=8"),
        ("until=:", PrefixRule::Through { delimiter: b':', nth: 1 }, "until=0x3a"),
        ("until==,nth=3", PrefixRule::Through { delimiter: b'=', nth: 3 }, "until=0x3d,nth=3"),
        ("nth=every,until=0x00", PrefixRule::Every(0), "until=0x00,nth=every"),
    ] {
        let parsed = spec(&format!("fpr=1%,{text}"));
        assert_eq!(parsed, Spec::for_fpr(0.01).unwrap().with_prefixes(rule).unwrap());
        assert_eq!(parsed.to_string(), format!("blocked-xor:fpr=0.01,{written}"));
        assert_eq!(spec(&parsed.to_string()), parsed);
    }
    for (text, cause) in [
        ("prefix=0", "at least one byte"),
        ("until=/,nth=0", "from 1 to 255"),
        ("until=/,nth=256", "from 1 to 255"),
        ("nth=2", "until="),
        ("prefix=2,until=/", "give one"),
        ("until=0", "hex"),
        ("prefix=2,hash=1", "hash="),
    ] {
        let error = format!("fpr=1%,{text}").parse::<Spec>().unwrap_err().to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
}

/// The longest stored form that `prefix` starts with, by the rule's definition.
fn form(rule: PrefixRule, prefix: &[u8]) -> Option<&[u8]> {
    let count = |form: &[u8], byte| form.iter().filter(|&&other| other == byte).count();
    (1..=prefix.len()).rev().map(|len| &prefix[..len]).find(|form| match rule {
        PrefixRule::Len(len) => form.len() == len as usize,
        PrefixRule::Through { delimiter, nth } => {
            form.ends_with(&[delimiter]) && count(form, delimiter) == nth.into()
        }
        PrefixRule::Every(delimiter) => form.ends_with(&[delimiter]),
        _ => unreachable!(),
    })
}

fn word() -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(prop::sample::select(vec![0, b'/', b'a', 255]), 0..9)
}

fn rule() -> impl Strategy<Value = PrefixRule> {
    prop_oneof![
        (1..8u32).prop_map(PrefixRule::Len),
        (1..4u8).prop_map(|nth| PrefixRule::Through { delimiter: b'/', nth }),
        prop::sample::select(vec![0, b'/', 255]).prop_map(PrefixRule::Every),
    ]
}

proptest! {
    #![proptest_config(seeded::seeded(100))]

    /// Four letters and partitions of some sixty hashes make short prefixes span many partitions,
    /// and long ones end at borders and equal their bounds.
    #[test]
    fn any_prefix_is_answered_as_a_sorted_set_answers_its_form(
        keys in prop::collection::btree_set(word(), 200..600),
        others in prop::collection::vec(word(), 200),
        rule in rule(),
    ) {
        let [exact, in_parts] = [EXACT, IN_PARTS].map(|text| spec(text).with_prefixes(rule).unwrap());
        let (whole, by_hash) = (build_whole(exact, &keys), build_whole(in_parts, &keys));
        let by_range = RangeFilter::open(build_range(in_parts, &keys)).unwrap();
        prop_assert!(by_range.index().partitions() > 3);
        prop_assert!(keys.iter().all(|key| whole.contains(key) && by_hash.contains(key) && by_range.contains(key)));

        let starts = |prefix: &[u8]| keys.range(prefix.to_vec()..).next().is_some_and(|key| key.starts_with(prefix));
        let prefixes = keys.iter().chain(&others).flat_map(|key| (0..=key.len()).map(|len| &key[..len]));
        for prefix in prefixes.collect::<BTreeSet<_>>() {
            let expected = form(rule, prefix).is_none_or(starts);
            let answers = [whole.contains_prefix(prefix), by_hash.contains_prefix(prefix), cold(by_hash.as_bytes(), prefix)];
            prop_assert_eq!(answers, [expected; 3], "{:?}", prefix);
            // The bounds may rule out more.
            let answer = by_range.contains_prefix(prefix);
            prop_assert!(starts(prefix) <= answer && answer <= expected, "{prefix:?}");
            prop_assert_eq!(cold(by_range.as_bytes(), prefix), answer);
        }
    }

    #[test]
    fn no_prefix_of_the_callers_length_is_lost_at_a_border(
        keys in prop::collection::btree_set(word(), 200..600),
        len in 0..8usize,
    ) {
        let stored = with_lens(keys.iter().map(|key| (key, Some(len))));
        let filter = RangeFilter::open(&stored).unwrap();
        for prefix in keys.iter().map(|key| &key[..len.min(key.len())]) {
            prop_assert!(filter.contains_prefix(prefix) && cold(&stored, prefix), "{prefix:?}");
            if let Some((_, first)) = prefix.split_last().filter(|_| prefix.len() == len) {
                prop_assert!(!filter.contains_prefix(&[first, &[7]].concat()));
            }
        }
    }
}

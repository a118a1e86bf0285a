//! Keys that a tail does not tell apart, and stems of several parts.

use std::collections::BTreeSet;

use cribble::{Filter, KeyColumn, Kinds, PrefixRule, ScanFilter, Stem};

use crate::common::assert_rate;
use crate::keys::{build, random, reading, series, spec};

fn url(number: u64) -> Vec<u8> {
    format!("https://example.org/items/{number}").into()
}

fn passes(filter: &ScanFilter, keys: impl Iterator<Item = Vec<u8>>) -> usize {
    keys.filter(|key| filter.contains(key)).count()
}

/// Each absent key has a member's stem and step.
#[test]
fn single_keys_keep_their_rate_where_tails_agree() {
    type Key = fn(u64, bool) -> Vec<u8>;
    let long: Key = |i, is_member| url(2 * i + u64::from(is_member));
    let suffixed: Key = |i, is_member| [&reading(7, random(i))[..], &[is_member.into()]].concat();
    // One long key keeps the others' padded twins from being refused for their length.
    let padded: Key = |i, is_member| {
        let digits = if i == 0 { 7 } else { 1 };
        format!("{i:0digits$}{}", if is_member { "" } else { "\0" }).into()
    };
    for (key, cut) in [(long, ""), (long, "until=/"), (suffixed, "stem=4,step=9"), (padded, "")] {
        for (size, most) in [("fpr=1%", 0.01), ("fpr=0.01%", 0.0001), ("bits=17", 0.06)] {
            let (text, keys) =
                (format!("scan:{size},{cut}"), |is| (0..20_000).map(move |i| key(i, is)));
            let filter = build(&text, keys(true));
            assert_eq!((passes(&filter, keys(true)), filter.key_count()), (20_000, 20_000));
            assert!(filter.expected_fpr() <= most, "{text}: {}", filter.expected_fpr());
            assert_rate(passes(&filter, keys(false)), 20_000, filter.expected_fpr(), &text);
        }
    }
}

#[test]
fn whole_keys_take_the_bits_that_steps_leave() {
    let suffixed = |i| [&random(i).to_be_bytes()[..], b"x"].concat();
    for bits in [4, 17, 30] {
        let text = format!("scan:bits={bits}");
        let [alike, apart] = [url, suffixed].map(|key| build(&text, (0..16_000).map(key)));
        for filter in [&alike, &apart] {
            assert!((1980 * bits..=2000 * bits).contains(&filter.size_in_bytes()), "{text}");
        }
        assert!(-alike.expected_fpr().log2() > 0.9 * bits as f64, "{text}");
        assert!(-apart.expected_fpr().log2() > 0.2 * bits as f64, "{text}");
    }
}

#[test]
fn one_odd_key_gives_the_same_bytes_wherever_it_comes() {
    let usual = Vec::from_iter((0..3000).map(|i| reading(i % 7, random((i / 2).into())).to_vec()));
    for odd in [&b"ab"[..], b"stem+", b"stem and much more"] {
        for text in ["scan:bits=17,stem=4", "scan:fpr=1%,stem=4,step=1000"] {
            let expected = build(text, [odd].into_iter().chain(usual.iter().map(Vec::as_slice)));
            assert!(expected.contains(odd) && usual.iter().all(|key| expected.contains(key)));
            let mut builder = spec(text).builder();
            for at in [1, 1500, 3000] {
                builder.extend(&usual[..at]);
                builder.build().unwrap();
                builder.add(odd);
                builder.build().unwrap();
                builder.extend(&usual[at..]);
                assert!(builder.finish().unwrap().as_bytes() == expected.as_bytes(), "{text}");
            }
        }
    }
}

#[test]
fn a_filter_without_points_holds_steps_alone() {
    let filter = build("scan:fpr=1%,points=no", (0..1000).map(url));
    assert_eq!((filter.key_count(), passes(&filter, (1000..2000).map(url))), (1, 1000));
}

/// Times with the delimiter among their bytes are the hard case for a stem through each.
#[test]
fn tenant_table_time_gains_in_full() {
    let table = |i: u64| format!("tenant{}/table{}/", i % 13, i / 13).into_bytes();
    let key = |i: u64, time: u64| [table(i), time.to_be_bytes().into()].concat();
    let times = |i: u64| series(u64::from(b'/') << 32 | random(i) >> 40, 200, 34, 5000);
    let rows = || (0..100).flat_map(|i| times(i).map(move |time| (i, time)));
    for nth in ["2", "every"] {
        let text = format!("scan:fpr=1%,until=/,nth={nth}");
        let filter = build(&text, rows().map(|(i, time)| key(i, time)));
        let overlaps = |i, first, last| filter.overlaps(&key(i, first), &key(i, last));
        assert!(rows().all(|(i, time)| overlaps(i, time - 5, time + 5)));
        let beside = rows().filter(|&(i, time)| overlaps(i, time + 1, time + 32)).count();
        assert_rate(beside, 20_000, filter.expected_range_fpr(32), &text);

        let tables = (100..20_100).filter(|&i| filter.overlaps_prefix(&table(i))).count();
        assert!(tables < 260, "{text}: {tables}");
        let tenants =
            (13..20_013).filter(|i| filter.overlaps_prefix(format!("tenant{i}/").as_bytes()));
        assert_eq!(tenants.count() < 260, nth == "every");
    }
}

#[test]
fn keys_with_more_delimiters_than_stems_are_found() {
    let keys = BTreeSet::from_iter((0..100).map(|depth| format!("{}{depth}", "a/".repeat(depth))));
    let filter = build("scan:fpr=1e-6,until=/,nth=every", &keys);
    for key in keys.iter().map(String::as_bytes) {
        assert!(
            filter.contains(key) && (0..=key.len()).all(|len| filter.overlaps_prefix(&key[..len]))
        );
        assert!(!filter.contains(&[key, b"x"].concat()));
    }
}

#[test]
fn a_stem_is_a_rule_for_prefixes() {
    for (rule, text) in [
        (PrefixRule::Len(4), "stem=4"),
        (PrefixRule::Through { delimiter: b'/', nth: 1 }, "until=/"),
        (PrefixRule::Through { delimiter: b'/', nth: 255 }, "until=/,nth=255"),
        (PrefixRule::Every(b'/'), "until=/,nth=every"),
    ] {
        let text = format!("scan:bits=17,{text}");
        assert_eq!(spec("scan:bits=17").with_stem(rule.into()), spec(&text));
        assert_eq!(build(&text, [b"a/b"]).stem(), Stem::from(rule));
    }
}

#[test]
fn a_description_is_stored_and_changes_no_answer() {
    for keys in [(0..500).map(url).collect(), vec![7u64.to_be_bytes().to_vec()], vec![]] {
        let (plain, mut builder) = (build("scan:fpr=5%", &keys), spec("scan:fpr=5%").builder());
        builder.extend(&keys);
        builder.describe(&[KeyColumn::new("id", Kinds::TEXT)]).unwrap();
        builder.describe(&[KeyColumn::new("id", Kinds::NULL)]).unwrap();
        assert!(builder.describe(&[KeyColumn::new("", Kinds::TEXT); 2]).is_err());
        let expected = [KeyColumn::new("", Kinds::TEXT | Kinds::NULL)];
        assert!(builder.key_columns().eq(expected));

        let stored = Vec::from(builder.finish().unwrap());
        let filter = ScanFilter::open(&stored).unwrap();
        assert!(filter.key_columns().eq(expected) && plain.key_columns().len() == 0);
        assert!((0..1000).map(url).all(|key| filter.contains(&key) == plain.contains(&key)));
        assert!(keys.iter().all(|key| filter.contains(key)) && builder.key_columns().len() == 0);
    }
}

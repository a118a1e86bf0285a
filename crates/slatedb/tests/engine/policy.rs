//! The policies, called as SlateDB calls them.

use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::sync::Arc;

use cribble::{AnyFilter, Family, KeyHash, Spec};
use cribble_slatedb::{CribblePolicy, ReadOnlyBloomPolicy, ScanPolicy, set_huge_pages};
use slatedb::bytes::Bytes;
use slatedb::{
    BloomFilterPolicy, Filter, FilterPolicy, FilterQuery, PrefixTarget, RowEntry, ValueDeletable,
};

use crate::support::{cribble, extractor, first};

/// So low a rate that these tests meet no false positive.
const SHARP: &str = "ribbon:fpr=0.0000001";

fn keys(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("{number:06}")).collect()
}

fn encode(filter: &dyn Filter) -> Vec<u8> {
    let mut bytes = Vec::new();
    filter.encode(&mut bytes);
    bytes
}

/// The filter of a table of tombstones for `keys`.
fn build(policy: &dyn FilterPolicy, keys: &[impl AsRef<[u8]>]) -> Arc<dyn Filter> {
    let mut builder = policy.builder();
    for key in keys {
        let (key, value) = (Bytes::copy_from_slice(key.as_ref()), ValueDeletable::Tombstone);
        builder.add_entry(&RowEntry { key, value, seq: 0, create_ts: None, expire_ts: None });
    }
    builder.build()
}

fn stored(policy: &dyn FilterPolicy, keys: &[impl AsRef<[u8]>]) -> Vec<u8> {
    encode(&*build(policy, keys))
}

fn reread(policy: &dyn FilterPolicy, keys: &[impl AsRef<[u8]>]) -> Arc<dyn Filter> {
    policy.decode(&stored(policy, keys))
}

fn point(key: &str) -> FilterQuery {
    FilterQuery::point(key.to_owned().into())
}

fn prefix(prefix: &str) -> FilterQuery {
    FilterQuery::prefix(prefix.to_owned().into())
}

#[test]
fn every_family_keeps_its_keys_and_refuses_most_others() {
    let specs = [
        "blocked:fpr=1%",
        "blocked-xor:fpr=1%",
        "blocked-xor:fpr=1%,partition=4096",
        "classic:fpr=1%",
        "ribbon:fpr=1%",
        "ribbon-compact:fpr=1%",
        "blocked:fpr=1%,partition=4096",
        "ribbon:fpr=1%,partition=4096",
        "ribbon:fpr=1%,hash=7",
    ];
    for spec in specs {
        for keys in [0, 1, 33, 5000].map(keys) {
            let filter = reread(&cribble(spec), &keys);
            assert!(keys.iter().all(|key| filter.might_match(&point(key))), "{spec}");
            let passed = (0..2000).filter(|n| filter.might_match(&point(&format!("no{n}"))));
            assert!(passed.count() < 50, "{spec}");
        }
    }
}

#[test]
fn names_are_pinned_and_tell_scopes_apart() {
    let plain = cribble(SHARP);
    let both = plain.clone().with_prefixes(first::<4>());
    let only = plain.clone().with_prefixes_only(first::<4>());
    assert_eq!(plain.name(), "cribble");
    assert_eq!(both.name(), "cribble:keys+prefix=first-4");
    assert_eq!(only.name(), "cribble:prefix=first-4");
    assert_eq!([plain, both, only].map(|p| p.supports_prefix_queries()), [false, true, true]);
}

#[test]
fn each_scope_refuses_only_what_it_can_judge() {
    let range = FilterQuery::range(Included("x".into()), Excluded("y".into()));
    // The answers with keys, with keys and prefixes, and with prefixes only.
    let cases = [
        (point("aaaa1"), [true, true, true]),
        (point("aaaa2"), [false, false, true]),
        (point("bbbb1"), [false, false, false]),
        (point("ab"), [true, true, true]),
        (point("zz"), [false, false, true]),
        (prefix("aaaa"), [true, true, true]),
        (prefix("aaaa2"), [true, true, true]),
        (prefix("bbbb"), [true, false, false]),
        (prefix("bbbb1"), [true, false, false]),
        (prefix("bbb"), [true, true, true]),
        (prefix(""), [true, true, true]),
        (range, [true, true, true]),
    ];
    let filters = [
        cribble(SHARP),
        cribble(SHARP).with_prefixes(first::<4>()),
        cribble(SHARP).with_prefixes_only(first::<4>()),
    ]
    .map(|policy| reread(&policy, &["aaaa1", "ab"]));
    for (query, answers) in cases {
        assert_eq!(filters.each_ref().map(|f| f.might_match(&query)), answers, "{query:?}");
    }
}

#[test]
fn a_rule_in_the_spec_serves_prefix_scans_whatever_the_reader_has() {
    let keys = ["aaaa/1/x", "aaaa/123/x", "ab", "t/1/a", "t/123/a"];
    let scopes: [fn(CribblePolicy) -> CribblePolicy; 3] = [
        |policy| policy,
        |policy| policy.with_prefixes(first::<4>()),
        |policy| policy.with_prefixes_only(first::<4>()),
    ];
    let rules = ["", ",prefix=3", ",prefix=6", ",until=/,nth=2", ",until=/,nth=every"];
    let policies = rules.map(|rule| cribble(&format!("{SHARP}{rule}")));
    for (writer, scope) in policies.iter().flat_map(|writer| scopes.map(|scope| (writer, scope))) {
        let bytes = stored(&scope(writer.clone()), &keys);
        for reader in &policies {
            let filter = scope(reader.clone()).decode(&bytes);
            for key in keys {
                assert!(filter.might_match(&point(key)));
                assert!((0..=key.len()).all(|len| filter.might_match(&prefix(&key[..len]))));
            }
        }
    }
    for (policy, has_rule) in policies.iter().zip(rules.map(|rule| !rule.is_empty())) {
        assert_eq!((policy.name(), policy.supports_prefix_queries()), ("cribble", has_rule));
        assert_eq!(reread(policy, &keys).might_match(&prefix("zzzz/1/")), !has_rule);
    }
    let small = cribble(SHARP).with_small_tables(100, "fpr=0.01%,until=/".parse().unwrap());
    assert!(small.supports_prefix_queries());
    assert!(!reread(&small, &keys).might_match(&prefix("zzzz/1/")));
}

#[test]
fn a_scan_filter_judges_points_prefixes_and_ranges() {
    let policy = ScanPolicy::new("scan:bits=40,stem=2".parse().unwrap());
    assert_eq!(policy.name(), "cribble:scan");
    assert!(policy.supports_range_queries() && !policy.supports_prefix_queries());

    let range = |lower: Bound<&'static str>, upper: Bound<&'static str>| {
        FilterQuery::range(lower.map(Bytes::from), upper.map(Bytes::from))
    };
    let cases = [
        (point("a:00000005"), true),
        (point("a:00000006"), false),
        (prefix("a:"), true),
        (prefix("b:"), false),
        (prefix("b"), true),
        (range(Included("a:00000001"), Included("a:00000005")), true),
        (range(Included("a:00000001"), Excluded("a:00000005")), false),
        (range(Included("a:00000006"), Included("a:00000009")), false),
        (range(Included("b:"), Excluded("b;")), false),
        (range(Included("b:"), Included("c:")), true),
        (range(Unbounded, Unbounded), true),
    ];
    let mut bytes = stored(&policy, &["a:00000005"]);
    let filter = policy.decode(&bytes);
    bytes[0] ^= 1;
    let damaged = policy.decode(&bytes);
    for (query, answer) in cases {
        assert_eq!(filter.might_match(&query), answer, "{query:?}");
        assert!(damaged.might_match(&query), "{query:?}");
    }
}

#[test]
fn an_empty_prefix_filter_hides_no_key() {
    let filter = reread(&cribble(SHARP).with_prefixes_only(first::<4>()), &["a", "bc"]);
    assert!(filter.might_match(&point("a")) && filter.might_match(&prefix("b")));
    assert!(!filter.might_match(&point("aaaa1")) && !filter.might_match(&prefix("aaaa")));
}

#[test]
fn an_extractor_may_serve_point_reads_alone() {
    let directory = extractor("to-last-slash", |target| match target {
        PrefixTarget::Point(key) => key.iter().rposition(|&byte| byte == b'/'),
        PrefixTarget::Prefix(_) => None,
    });
    let keys = ["a/b/c", "a/c", "a/d/e", "a/f"];
    let filter = reread(&cribble(SHARP).with_prefixes_only(directory), &keys);
    assert!(keys.iter().all(|key| filter.might_match(&point(key))));
    assert!(filter.might_match(&prefix("z/")));
    assert!(!filter.might_match(&point("z/a")));
}

#[test]
fn a_prefix_longer_than_its_key_means_maybe() {
    let policy = cribble(SHARP).with_prefixes_only(extractor("careless", |_| Some(4)));
    assert!(reread(&policy, &["aaaa1"]).might_match(&prefix("a")));
    assert!(!reread(&policy, &["aaaa1"]).might_match(&prefix("bbbb")));
    assert!(reread(&policy, &["aaaa1", "b"]).might_match(&prefix("bbbb")));
}

#[test]
fn repeated_keys_and_prefixes_cost_nothing() {
    let policy = cribble("blocked:bits=10").with_prefixes(first::<4>());
    let once = keys(1000);
    let thrice: Vec<_> = once.iter().flat_map(|key| [key; 3]).collect();
    let bytes = stored(&policy, &thrice);
    assert_eq!(bytes, stored(&policy, &once));
    assert_eq!(AnyFilter::open(bytes).unwrap().key_count(), 1000 + 10);
}

#[test]
fn small_tables_get_their_own_spec() {
    let policy = cribble(SHARP).with_small_tables(100, "blocked:bits=10".parse().unwrap());
    let family = |count| AnyFilter::open(stored(&policy, &keys(count))).unwrap().family();
    assert_eq!([family(99), family(100)], [Family::Blocked, Family::Ribbon]);
}

#[test]
fn bytes_that_cannot_be_read_mean_maybe() {
    let policy = cribble(SHARP);
    let good = stored(&policy, &keys(100));
    assert!(!policy.decode(&good).might_match(&point("absent")));

    let cut = (0..good.len()).map(|len| good[..len].to_vec());
    let flipped = (0..good.len()).map(|at| {
        let mut bytes = good.clone();
        bytes[at] ^= 1 << (at % 8);
        bytes
    });
    let other_hash: Spec = "ribbon:fpr=0.01%,hash=7".parse().unwrap();
    let other_hash = other_hash.build(&[KeyHash::from_raw(1)]).unwrap().as_bytes().to_vec();
    for bytes in cut.chain(flipped).chain([other_hash]) {
        let filter = policy.decode(&bytes);
        assert!(filter.might_match(&point("absent")));
        // A cache on disk encodes the filter again.
        assert!(policy.decode(&encode(&*filter)).might_match(&point("absent")));
    }
}

#[test]
fn a_cached_filter_is_the_same_filter() {
    let policy = cribble(SHARP).with_prefixes(first::<4>());
    let bytes = stored(&policy, &keys(1000));
    let cached = policy.decode(&bytes).clamp_allocated_size();
    assert_eq!((cached.size(), encode(&*cached)), (bytes.len(), bytes));
    assert!(cached.might_match(&prefix("0001")) && !cached.might_match(&prefix("9999")));
}

/// No other test makes a filter large enough to ask.
#[test]
#[cfg(target_os = "linux")]
fn huge_pages_can_be_declined() {
    let advised = || {
        let maps = std::fs::read_to_string("/proc/self/smaps").unwrap();
        maps.lines().filter(|line| line.starts_with("VmFlags:") && line.contains(" hg")).count()
    };
    let kernel_has_them = std::fs::exists("/sys/kernel/mm/transparent_hugepage").unwrap();
    let (keys, before) = (keys(600_000), advised());
    for huge in [false, true] {
        set_huge_pages(huge);
        let policy = cribble("blocked:bits=64");
        let built = build(&policy, &keys);
        assert_eq!(advised() > before, huge && kernel_has_them);
        let bytes = encode(&*built);
        drop(built);
        let decoded = policy.decode(&bytes);
        assert_eq!(advised() > before, huge && kernel_has_them);
        assert!(decoded.might_match(&point("000007")) && !decoded.might_match(&point("absent")));
    }
}

#[test]
fn the_size_estimate_is_close() {
    for policy in ["ribbon:fpr=1%", "blocked:bits=12", "blocked-xor:fpr=1%"].map(cribble) {
        let actual = stored(&policy, &keys(20_000)).len();
        assert!(policy.estimate_size(20_000).abs_diff(actual) < actual / 20, "{policy:?}");
        assert!(policy.estimate_size(usize::MAX) > actual);
    }
}

#[test]
fn the_built_in_policy_reads_the_stand_in_as_maybe() {
    let variants: [fn() -> BloomFilterPolicy; 3] = [
        || BloomFilterPolicy::new(10),
        || BloomFilterPolicy::new(10).with_prefix_extractor(first::<4>()),
        || {
            let policy = BloomFilterPolicy::new(10).with_prefix_extractor(first::<4>());
            policy.with_whole_key_filtering(false)
        },
    ];
    for builtin in variants {
        let (builtin, read_only) = (builtin(), ReadOnlyBloomPolicy::new(builtin()));
        assert_eq!(read_only.name(), builtin.name());
        assert_eq!(read_only.supports_prefix_queries(), builtin.supports_prefix_queries());

        let keys = keys(1000);
        let bytes = stored(&read_only, &keys);
        assert_eq!(bytes.len(), 3);
        let filter = builtin.decode(&bytes);
        assert!(
            keys.iter().all(|k| filter.might_match(&point(k)) && filter.might_match(&prefix(k)))
        );
    }
}

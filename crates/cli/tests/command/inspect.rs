use std::cmp::Ordering;

use cribble::{KeyColumn, KeyHash, KeyOrder, Kinds, RangeBuilder, Spec};
use serde_json::json;

use crate::common::{Folder, lines};

#[test]
fn describes_the_file() {
    let folder = Folder::with_filter(lines("key", 2000));
    let (json, bytes) = (folder.json("inspect filter --json"), folder.read("filter").len());
    assert_eq!((&json["path"], &json["format"]), (&"filter".into(), &"cribble".into()));
    assert_eq!(json["bytes"], bytes);
    assert!((json["bits_per_key"].as_f64().unwrap() - bytes as f64 / 250.0).abs() < 1e-9);
    assert!((5e-7..=1e-6).contains(&json["fpr"].as_f64().unwrap()));
    assert!(folder.text("inspect filter").contains("keys           2,000\n"));
}

#[test]
fn shows_what_a_filter_knows_of_its_keys() {
    let folder = Folder::new();
    let described = |spec: &str, columns: &[KeyColumn]| {
        let mut builder = spec.parse::<Spec>().unwrap().builder();
        builder.describe(columns).unwrap();
        builder.add(b"a/b");
        folder.write("filter", builder.finish().unwrap().as_bytes());
        let json = folder.json("inspect filter --json");
        (json!([json["key_columns"], json["prefixes"]]), folder.text("inspect filter"))
    };
    let pair =
        [KeyColumn::new("id", Kinds::NUMBER | Kinds::NULL), KeyColumn::new("u", Kinds::UUID)];
    let (json, text) = described("fpr=1%", &pair);
    let columns =
        json!([{"name": "id", "kinds": ["number", "null"]}, {"name": "u", "kinds": ["uuid"]}]);
    assert_eq!(json, json!([columns, null]));
    assert!(text.contains("key kinds      id: number, null; u: uuid\n"), "{text}");

    let (json, text) = described("fpr=1%,prefix=2", &[KeyColumn::new("", Kinds::TEXT)]);
    assert_eq!(json, json!([[{"name": null, "kinds": ["text"]}], "prefix=2"]));
    assert!(text.contains("key kinds      text\nprefixes       prefix=2\n"), "{text}");
}

#[test]
fn damage_is_refused() {
    let folder = Folder::with_filter(lines("key", 2000));
    for partition in ["", "--partition range"] {
        folder.text(&format!("build keys -o filter {partition}"));
        let mut bytes = folder.read("filter");
        bytes[100] ^= 1;
        folder.write("flipped", &bytes);
        folder.fails("inspect flipped", "flipped: damaged filter");
        folder.fails("query flipped keys", "flipped: damaged filter");
    }
    folder.write("empty", "");
    folder.fails("inspect empty", "empty: not a cribble filter");
    folder.fails("query keys filter", "keys: not a cribble filter");
    folder.fails("inspect \u{1b}[2J", "\\u{1b}[2J: ");
}

#[test]
fn another_hash_or_order_is_described_but_not_queried() {
    struct Reversed;
    impl KeyOrder for Reversed {
        fn name(&self) -> &str {
            "reversed"
        }
        fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
            b.cmp(a)
        }
    }

    let folder = Folder::new();
    let spec: Spec = "ribbon:fpr=1%".parse().unwrap();
    let tagged = spec.with_hash_tag(7).build(&[KeyHash::from_raw(1)]).unwrap();
    folder.write("tagged", tagged.as_bytes());
    assert_eq!(folder.json("inspect tagged --json")["hash_tag"], 7);
    folder.fails("query tagged", "hash tag 7");

    let mut stored = Vec::new();
    RangeBuilder::with_order(spec, Reversed).unwrap().finish_into(&mut stored).unwrap();
    folder.write("ordered", stored);
    assert_eq!(folder.json("inspect ordered --json")["key_order"], "reversed");
    folder.fails("query ordered", "key order (\"reversed\")");
}

#[test]
fn badly_mixed_hashes_get_a_warning_and_fail_a_check() {
    let folder = Folder::new();
    let counters: Vec<_> = (0..10_000).map(KeyHash::from_raw).collect();
    for family in ["blocked", "blocked-xor"] {
        let spec: Spec = format!("{family}:fpr=1%,hash=1").parse().unwrap();
        folder.write(family, spec.build(&counters).unwrap().as_bytes());
        let json = folder.json(&format!("inspect {family} --json"));
        assert!(json["fpr"].as_f64() <= Some(0.01) && json["stored_fpr"].as_f64() > Some(0.9));
        assert!(folder.notes(&format!("inspect {family}")).contains("badly mixed"));
        let check = folder.run(&format!("inspect {family} --check --max-fpr 2%"));
        assert_eq!(check.status.code(), Some(1));
    }
    assert_eq!(folder.text("inspect blocked blocked-xor").matches("badly mixed").count(), 2);
}

#[test]
fn a_locator_and_a_dynamic_filter_are_described_and_searched() {
    let mut locator = cribble::LocatorBuilder::new(1e-4).unwrap();
    let mut dynamic = cribble::DynamicFilter::new(1e-4).unwrap();
    for key in lines("key", 100).lines() {
        locator.add(7, key.as_bytes());
        dynamic.insert(key.as_bytes()).unwrap();
    }
    let folder = Folder::new();
    folder.write("locator", locator.finish().unwrap().as_bytes());
    folder.write("dynamic", dynamic.to_bytes().unwrap());
    for family in ["locator", "dynamic"] {
        let json = folder.json(&format!("inspect {family} --json --check"));
        let shown = json!([json["family"], json["keys"], json["bytes"]]);
        assert_eq!(shown, json!([family, 100, folder.read(family).len()]));
        assert!(json["fpr"].as_f64().is_some_and(|fpr| fpr <= 1e-4), "{json}");
    }
    assert_eq!(folder.json("inspect . --json")["totals"]["tables"], 2);
    assert_eq!(folder.text("find . -l --key key7"), "./dynamic\n./locator\n");
}

#[test]
fn shows_where_a_scan_filters_stems_end() {
    let folder = Folder::new();
    for (rule, nth) in [("", json!(1)), (",nth=2", json!(2)), (",nth=every", json!("every"))] {
        let spec: cribble::ScanSpec = format!("scan:fpr=1%,until=/{rule}").parse().unwrap();
        folder.write("filter", spec.builder().finish().unwrap().as_bytes());
        let scan = &folder.json("inspect filter --json")["scan"];
        assert_eq!((&scan["until"], &scan["nth"]), (&json!(b'/'), &nth));
    }
}

use std::cmp::Ordering;

use cribble::{KeyHash, KeyOrder, RangeBuilder, Spec};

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

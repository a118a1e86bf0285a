use crate::common::Folder;

#[test]
fn the_rate_is_measured_on_absent_keys_only() {
    let folder = Folder::new();
    // The very keys that the command would first make up. Probing them would double the rate.
    let made_up = (0..10_000).map(|i| hex::encode((u64::MAX - i).to_le_bytes()) + "\n");
    folder.write("keys", made_up.collect::<String>());
    let json = folder.json("compare keys --hex --json");
    assert_eq!(json["keys"], 10_000);
    assert_eq!(json["backend"], cribble::Backend::best().name());
    assert_eq!(json["default_family"], "blocked-xor");
    let filters = json["filters"].as_array().unwrap();
    let families: Vec<_> = filters.iter().map(|row| &row["family"]).collect();
    assert_eq!(families, ["classic", "blocked", "ribbon", "ribbon-compact", "blocked-xor"]);
    for row in filters {
        assert!((0.008..0.012).contains(&row["measured_fpr"].as_f64().unwrap()), "{row}");
        assert!(row["many_filters_probe_ns_per_key"].as_f64().unwrap() > 0.0, "{row}");
        let backend = if row["family"] == "classic" { &"scalar".into() } else { &json["backend"] };
        assert_eq!(&row["backend"], backend);
    }
}

#[test]
fn one_key_is_enough_and_a_family_out_of_reach_is_left_out() {
    let folder = Folder::new();
    folder.write("keys", "a");
    let table = folder.text("compare keys --bits 40");
    assert!(table.contains("\nblocked ") && !table.contains("ribbon"), "{table}");
    folder.fails("compare keys --bits 65", "--bits");
    folder.fails("compare -", "standard input: no keys");
}

#[test]
fn has_keys_of_its_own() {
    assert_eq!(Folder::new().json("compare --json")["keys"], 1_000_000);
}

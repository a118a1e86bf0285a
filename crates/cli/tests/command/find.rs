use serde_json::{Value, json};

use crate::common::Folder;
use crate::engines::cases::Case;
use crate::engines::{copy_folder, data_directory};

fn outcome(folder: &Folder, args: &str) -> (i32, String, String) {
    let output = folder.run(args);
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

fn databases() -> Folder {
    let folder = Folder::with_filter("user0007\nkey0400\n");
    copy_folder(&folder, "rocksdb");
    copy_folder(&folder, "leveldb");
    folder
}

#[test]
fn prints_each_table_that_may_hold_a_key() {
    let folder = databases();
    let found = "user0007\trocksdb/000012.sst\nkey0400\tleveldb/000008.ldb\n";
    let own = "user0007\tfilter\nkey0400\tfilter\n";
    assert_eq!(folder.text("find rocksdb leveldb --key user0007 --key key0400"), found);
    assert_eq!(folder.text("find rocksdb leveldb filter --keys keys"), format!("{found}{own}"));
    assert_eq!(folder.text("find . --keys keys --key key0400").lines().count(), 4);
    assert_eq!(
        folder.text("find leveldb --hex --key 0x6b657930303031"),
        "0x6b657930303031\tleveldb/000005.ldb\n"
    );

    folder.write("rows.csv", "name,id\n\"Doe, J\",user0450\n");
    assert_eq!(
        folder.text("find rocksdb --keys rows.csv --field id"),
        "user0450\trocksdb/000014.sst\n"
    );
    assert_eq!(outcome(&folder, "find . --key zebra"), (1, String::new(), String::new()));
}

#[test]
fn every_engine_finds_what_it_stored() {
    let folder = data_directory();
    for (case, path, count) in [
        ("rocksdb/partitioned-v6-delta", "db/rocks/000007.sst", 55),
        ("cassandra/md-high-bytes", "db/cassandra/md-1-big-Filter.db", 20),
        ("hbase/row-delete-family", "db/hbase/5f0c1e", 71),
        ("parquet/arrow-overfull", "db/lake/part-0.parquet", 271),
    ] {
        let probes = Case::fixture(case).probes();
        let line = |key: &[u8]| format!("0x{}", hex::encode(key));
        folder.write("keys", String::from_iter(probes.iter().map(|probe| line(&probe.key) + "\n")));
        let (_, found, _) = outcome(&folder, "find db --keys keys --hex --column k");
        let listed = |key| found.contains(&format!("{}\t{path}\n", line(key)));
        assert!(probes.iter().all(|probe| probe.answers[0] || !listed(&probe.key)), "{case}");
        assert_eq!(probes.iter().filter(|probe| listed(&probe.key)).count(), count, "{case}");
    }
}

#[test]
fn a_table_without_a_filter_is_listed_within_its_range() {
    let (code, found, notes) = outcome(&databases(), "find rocksdb --key bulk0100x --key bulk9");
    assert_eq!((code, &*found), (0, "bulk0100x\trocksdb/000025.sst\n"));
    assert_eq!(notes, "cribble: rocksdb/000025.sst: no filter\n");
}

#[test]
fn what_cannot_be_read_is_listed_and_is_an_error() {
    let folder = databases();
    folder.write("rocksdb/000018.sst", "cut");
    folder.write("leveldb/cut.filter", &folder.read("filter")[..10]);
    let (code, found, notes) = outcome(&folder, "find rocksdb leveldb typo keys --key zebra");
    assert_eq!((code, &*found), (2, "zebra\trocksdb/000018.sst\nzebra\tleveldb/cut.filter\n"));
    for part in ["000018.sst: damaged", "cut.filter: not a cribble", "typo: ", "keys: not a table"]
    {
        assert!(notes.contains(part), "{notes}");
    }

    folder.write("t.parquet", Case::fixture("parquet/arrow-int8").bytes());
    for (args, cause) in
        [("--key 1 --column kay", "no column"), ("--key x --column k", "does not fit")]
    {
        let (code, found, notes) = outcome(&folder, &format!("find t.parquet {args}"));
        assert!(code == 2 && found.ends_with("\tt.parquet\n") && notes.contains(cause), "{notes}");
    }
    folder.fails("find . --hex --key xyz", "--key \"xyz\"");
    folder.fails("find .", "--key");
}

#[test]
fn a_filter_under_another_hash_rules_nothing_out() {
    let folder = Folder::new();
    let spec: cribble::Spec = "ribbon:fpr=1e-6,hash=7".parse().unwrap();
    folder.write("tagged", spec.build(&[]).unwrap().as_bytes());
    let (code, found, notes) = outcome(&folder, "find . --key -5");
    assert!(code == 0 && found == "-5\t./tagged\n" && notes.contains("hash tag 7"), "{notes}");
}

#[test]
fn json_is_one_document() {
    let folder = databases();
    folder.write("rocksdb/000018.sst", "");
    let (_, text, _) = outcome(&folder, "find rocksdb --json --key bulk0001\"");
    let mut json: Value = serde_json::from_str(&text).unwrap();
    assert!(json["matches"][0]["error"].take().as_str().unwrap().starts_with("damaged"));
    let row = |path: &str, note: Value| json!({"key": "bulk0001\"", "path": path, "note": note, "error": null});
    let matches =
        [row("rocksdb/000018.sst", Value::Null), row("rocksdb/000025.sst", json!("no filter"))];
    assert_eq!(json, json!({"matches": matches, "tables": 4, "errors": 1}));

    let (code, text, _) = outcome(&folder, "find leveldb --json --key zebra");
    let none = json!({"matches": [], "tables": 2, "errors": 0});
    assert_eq!((code, serde_json::from_str::<Value>(&text).unwrap()), (1, none));
}

#[test]
fn no_table_at_all_is_an_error() {
    let folder = Folder::new();
    folder.write("part-1", "the start of a filter");
    folder.fails("find . --key a", "no tables were found");
}

#[test]
fn a_filter_that_was_cut_short_is_known_by_its_name_or_its_neighbours() {
    for (whole, cut) in [("whole", "a.filter"), ("part-9", "part-10"), ("a.bf", "b.bf")] {
        let folder = Folder::with_filter("a\n");
        folder.write(whole, folder.read("filter"));
        assert_eq!(outcome(&folder, "find . --key zebra").0, 1);
        assert_eq!(folder.json("inspect . --json")["totals"]["tables"], 2);
        folder.write(cut, &folder.read("filter")[..30]);
        folder.fails("find . --key zebra", cut);
        folder.fails("inspect .", cut);
    }
}

#[test]
fn a_log_may_hold_any_key() {
    let folder = databases();
    folder.write("rocksdb/000026.log", "");
    assert_eq!(outcome(&folder, "find rocksdb --key zebra").0, 1);
    folder.write("rocksdb/000026.log", "a record");
    let (code, found, notes) = outcome(&folder, "find rocksdb --key zebra");
    assert_eq!((code, &*found), (0, "zebra\trocksdb/000026.log\n"));
    assert!(notes.contains("write-ahead log"), "{notes}");
    assert_eq!(folder.json("inspect rocksdb --json")["totals"]["tables"], 4);
}

#[test]
fn a_table_in_another_folder_is_an_error_until_that_is_named() {
    let folder = databases();
    std::fs::create_dir(folder.path("cold")).unwrap();
    std::fs::rename(folder.path("rocksdb/000012.sst"), folder.path("cold/000012.sst")).unwrap();
    folder.fails("find rocksdb --key user0007", "db_paths");
    folder.fails("inspect rocksdb", "db_paths");
    for paths in ["rocksdb cold", "cold rocksdb"] {
        assert_eq!(folder.text(&format!("find {paths} -l --key user0007")), "cold/000012.sst\n");
    }
}

#[cfg(unix)]
#[test]
fn a_link_that_leads_nowhere_may_have_led_to_tables() {
    let folder = databases();
    std::os::unix::fs::symlink("unmounted/data", folder.path("disk2")).unwrap();
    folder.fails("find . --key zebra", "disk2: a link that leads nowhere");
}

#[test]
fn paths_can_be_listed_alone_and_by_column_family() {
    let folder = databases();
    let find = "find rocksdb --files-with-matches --key user0001 --key user0002 --key event0001";
    assert_eq!(folder.text(find), "rocksdb/000012.sst\nrocksdb/000018.sst\n");
    assert_eq!(folder.text(&format!("{find} --column-family events")), "rocksdb/000018.sst\n");
    assert_eq!(outcome(&folder, "find rocksdb --key user0001 --column-family events").0, 1);
    assert_eq!(folder.json("inspect rocksdb --column-family events --json")["totals"]["tables"], 2);
    for command in [find, "inspect rocksdb"] {
        folder.fails(&format!("{command} --column-family event"), "[\"default\", \"events\"]");
    }
}

#[test]
fn a_mistake_is_told_once_however_many_files_meet_it() {
    let folder = Folder::new();
    for name in ["a", "b", "c"] {
        folder.write(name, Case::fixture("parquet/arrow-int8").bytes());
    }
    assert_eq!(outcome(&folder, "find . --column k --key 5000000000").0, 1);
    for args in ["--column kay --key 1", "--column k --key x"] {
        let (code, _, notes) = outcome(&folder, &format!("find . {args}"));
        assert_eq!((code, notes.lines().count()), (2, 1), "{notes}");
        assert!(notes.starts_with("cribble: ./a and 2 more: "), "{notes}");
    }
}

#[test]
fn each_filter_is_asked_by_the_kinds_that_it_holds() {
    let folder = Folder::new();
    for (kind, stored, asked, absent) in [
        ("number", "1001", "1.001e3", "1002"),
        ("timestamp", "2026-03-04T08:00:00Z", "2026-03-04T10:00:00+02", "2026-03-04"),
        ("uuid", &"ab".repeat(16), &"AB".repeat(16), &"cd".repeat(16)),
    ] {
        folder.write("keys", format!("{stored}\n"));
        folder.text(&format!("build keys --type {kind} -o {kind} --fpr 1e-6"));
        let find = format!("find {kind} --key {asked} --key {absent}");
        assert_eq!(folder.text(&find), format!("{asked}\t{kind}\n"));
        // What is no such value is not ruled out, and does not stop the other keys.
        let (code, found, notes) = outcome(&folder, &format!("{find} --key zebra"));
        assert_eq!((code, found), (2, format!("{asked}\t{kind}\nzebra\t{kind}\n")));
        assert!(notes.contains("zebra"), "{notes}");
    }
    folder.fails("find uuid --type number --key 1", "uuid: ");
}

#[test]
fn a_field_is_found_however_a_spreadsheet_saved_it() {
    let folder = databases();
    folder.write("rows.csv", "id\n user0007\u{a0}\n");
    let found = folder.text("find rocksdb filter -l --keys rows.csv --field id");
    assert_eq!(found, "rocksdb/000012.sst\nfilter\n");
    folder.fails("find rocksdb --type number --key 1", "--type");
}

//! `query` and `inspect` on files that other engines wrote.

#[path = "../../../interop/tests/common/mod.rs"]
pub mod cases;

use std::fs;

use cases::{Case, Probe};
use serde_json::json;

use crate::common::Folder;

/// Copies a committed case's table into the folder.
fn copy(folder: &Folder, case: &str, name: &str) {
    fs::create_dir_all(folder.path(name).parent().unwrap()).unwrap();
    folder.write(name, Case::fixture(case).bytes());
}

/// Checks that `query` selects the lines that the engine passes. A probe may have no line.
fn check(case: &Case, options: &str, line: impl Fn(&Probe) -> Option<Vec<u8>>) -> usize {
    let (mut all, mut passed, mut count) = (b"\n".to_vec(), Vec::<u8>::new(), 0);
    for probe in case.probes() {
        let Some(line) = line(&probe).map(|line| [&line[..], b"\n"].concat()) else { continue };
        // HBase's second answer is for the delete-family lookup.
        let answers =
            if case.meta["bloom_type"].is_null() { &probe.answers } else { &probe.answers[..1] };
        if answers.contains(&true) {
            passed.extend(&line);
        }
        all.extend(line);
        count += 1;
    }
    let folder = Folder::new();
    folder.write("keys", all);
    let mut command = folder.command(&format!("query {options}"));
    command.args(case.meta["column"].as_str().map(|name| format!("--column={name}")));
    let output = command.arg(&case.table).arg("keys").output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(passed.is_empty().into()), "{:?}: {stderr}", case.table);
    assert!(output.stdout == passed, "{:?} {options}", case.table);
    count
}

fn fields(probe: &Probe) -> impl Iterator<Item = &Vec<u8>> {
    [&probe.key].into_iter().chain(&probe.qualifier)
}

/// The probe as a user would type it, if it can be.
fn text(case: &Case, probe: &Probe) -> Option<Vec<u8>> {
    let key = &probe.key[..];
    let number = match case.meta["type"].as_str() {
        Some("int8") => i8::try_from(i32::from_le_bytes(key.try_into().unwrap())).ok()?.to_string(),
        Some("int32") => i32::from_le_bytes(key.try_into().unwrap()).to_string(),
        Some("uint32") => u32::from_le_bytes(key.try_into().unwrap()).to_string(),
        Some("int64") => i64::from_le_bytes(key.try_into().unwrap()).to_string(),
        Some("float") => format!("{:e}", f32::from_le_bytes(key.try_into().unwrap())),
        Some("double") => format!("{:e}", f64::from_le_bytes(key.try_into().unwrap())),
        Some("timestamp[ns]") => return None,
        _ => {
            let plain = !key.is_empty() && !fields(probe).flatten().any(|b| b"\t\r\n".contains(b));
            return plain.then(|| fields(probe).cloned().collect::<Vec<_>>().join(&b'\t'));
        }
    };
    // As text, either zero stands for both.
    (!matches!(&*number, "NaN" | "0e0" | "-0e0")).then(|| number.into())
}

#[test]
fn every_answer_is_the_engines() {
    for engine in ["rocksdb", "leveldb", "cassandra", "hbase", "parquet"] {
        let mut typed = 0;
        for case in Case::all(engine) {
            check(&case, "--hex", |probe| {
                let fields = fields(probe).map(|field| format!("0x{}", hex::encode(field)));
                Some(fields.collect::<Vec<_>>().join("\t").into())
            });
            typed += check(&case, "", |probe| text(&case, probe));

            let output = Folder::new().command("inspect --json").arg(&case.table).output().unwrap();
            let json: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
            assert_eq!(
                (output.status.code(), &json["tables"][0]["format"]),
                (Some(0), &json!(engine))
            );
        }
        assert!(typed > 100, "{engine}");
    }
}

#[test]
fn a_key_that_cannot_be_meant_is_refused() {
    let folder = Folder::with_filter("12\n300\n");
    copy(&folder, "parquet/arrow-int8", "t.parquet");
    copy(&folder, "rocksdb/ribbon-small", "t.sst");
    copy(&folder, "hbase/rowcol-chunks", "cells");
    copy(&folder, "cassandra/md-high-bytes", "Filter.db");
    folder.fails("query t.parquet keys --column k", "\"300\" does not fit column \"k\"");
    folder.fails("query t.parquet keys --column k --hex", "values have 4 bytes");
    folder.fails("query t.parquet keys --column K", "no column is named \"K\"");
    folder.fails("query t.sst keys --column k", "--column is for Parquet");
    folder.fails("query filter keys --column k", "--column is for Parquet");
    folder.fails("query cells keys --hex", "\"300\" is not a row");
    folder.fails("query Filter.db keys", "version letters");

    // The line is counted across reads, blank ones included.
    folder.write("keys", "12000000\r\n\n".repeat(10_000) + "abcd\n");
    folder.fails("query t.parquet keys --column k", "keys, line 1: a value");
    folder.fails("query t.parquet keys --column k --hex", "keys, line 20001: this column's");
    folder.write("keys", "12\n\n300\n");
    folder.fails("query t.parquet keys --column k", "keys, line 3: a value");
    folder.fails("query cells keys --hex", "keys, line 3: \"300\"");
}

#[test]
fn what_cannot_be_ruled_out_is_selected() {
    let folder = Folder::with_filter("row\nrow\ta\tb\n");
    copy(&folder, "hbase/rowcol-chunks", "cells");
    assert_eq!(folder.text("query cells keys --count"), "2\n");
    copy(&folder, "rocksdb/no-filter", "t.sst");
    let output = folder.run("query t.sst keys --count");
    assert_eq!(output.stdout, b"2\n");
    assert!(String::from_utf8(output.stderr).unwrap().contains("t.sst: no filter"));
}

#[test]
fn a_cribble_filter_is_known_under_any_name() {
    let folder = Folder::with_filter("a\n");
    folder.write("mine.sst", folder.read("filter"));
    assert_eq!(folder.text("query mine.sst keys"), "a\n");
    assert_eq!(folder.json("inspect mine.sst --json")["format"], "cribble");
}

/// Copies a committed database's folder, under its own name.
pub fn copy_folder(folder: &Folder, name: &str) {
    fs::create_dir(folder.path(name)).unwrap();
    for file in fs::read_dir(cases::fixtures().join("folders").join(name)).unwrap() {
        let file = file.unwrap();
        fs::write(folder.path(name).join(file.file_name()), fs::read(file.path()).unwrap())
            .unwrap();
    }
}

pub fn data_directory() -> Folder {
    let folder = Folder::with_filter("a\n");
    copy(&folder, "rocksdb/partitioned-v6-delta", "db/rocks/000007.sst");
    copy(&folder, "cassandra/md-high-bytes", "db/cassandra/md-1-big-Filter.db");
    copy(&folder, "hbase/row-delete-family", "db/hbase/5f0c1e");
    copy(&folder, "parquet/arrow-overfull", "db/lake/part-0.parquet");
    for other in ["rocks/LOG", "rocks/CURRENT", "cassandra/md-1-big-Data.db", "lake/_SUCCESS"] {
        folder.write(&format!("db/{other}"), "not a filter");
    }
    folder
}

#[test]
fn a_directory_is_summed_up() {
    let folder = data_directory();
    let json = folder.json("inspect db db/rocks db/cassandra/md-1-big-Data.db --json");
    let tables = json["tables"].as_array().unwrap();
    let formats: Vec<_> = tables.iter().map(|table| table["format"].as_str().unwrap()).collect();
    assert_eq!(formats, ["cassandra", "hbase", "parquet", "rocksdb"]);
    assert_eq!(json["overfull"], json!(["db/lake/part-0.parquet"]));

    let rows: Vec<_> = tables.iter().flat_map(|t| t["filters"].as_array().unwrap()).collect();
    let estimated: Vec<_> = rows.iter().map(|row| row["keys_estimated"] == true).collect();
    assert_eq!(estimated, [true, false, false, true, false]);
    assert_eq!(
        rows[4]["keys"],
        Case::fixture("rocksdb/partitioned-v6-delta").meta["filter_entries"]
    );
    let bytes: u64 = rows.iter().map(|row| row["bytes"].as_u64().unwrap()).sum();
    assert_eq!(json["totals"]["bytes"], bytes);
    let saving = json["totals"]["ribbon_saving"].as_u64().unwrap();
    assert!((bytes / 10..bytes / 2).contains(&saving), "{saving} of {bytes}");

    let text = folder.text("inspect db");
    for part in ["split-block Bloom on k", "total of 4", "overfull: db/lake/", "would save about"] {
        assert!(text.contains(part), "{text}");
    }
}

#[test]
fn check_fails_where_a_filter_is_lacking() {
    for (case, name) in [
        ("rocksdb/no-filter", "db/rocks/000009.sst"),
        ("hbase/no-filter", "db/hbase/77aa"),
        ("parquet/arrow-no-filter", "db/lake/part-1.parquet"),
        ("rocksdb/no-filter", "db/cassandra/md-2-big-Data.db"),
    ] {
        let folder = data_directory();
        copy(&folder, case, name);
        assert_eq!(folder.json("inspect db --json")["no_filter"], json!([name]));
        fs::remove_file(folder.path("db/lake/part-0.parquet")).unwrap();
        assert_eq!(folder.run("inspect db --check").status.code(), Some(1));
        assert_eq!(folder.run(&format!("inspect {name} --check")).status.code(), Some(1));
    }
}

#[test]
fn check_never_passes_for_want_of_tables() {
    let folder = data_directory();
    fs::create_dir(folder.path("none")).unwrap();
    folder.fails("inspect none", "no tables");
    folder.fails("inspect db typo --check", "typo: ");
    folder.fails("inspect db --check --column other", "no column is named");
}

#[test]
fn named_files_may_be_of_any_kind() {
    let folder = data_directory();
    let json = folder.json("inspect filter db/rocks/LOG db/rocks/000007.sst --json --check");
    assert_eq!(
        (&json["tables"][0]["format"], &json["totals"]["tables"]),
        (&json!("cribble"), &json!(2))
    );
    folder.write("none", "none".parse::<cribble::Spec>().unwrap().build(&[]).unwrap().as_bytes());
    for args in ["inspect none --check", "inspect filter none --check"] {
        assert_eq!(folder.run(args).status.code(), Some(1));
    }
}

#[test]
fn a_damaged_table_is_reported_and_the_rest_go_on() {
    let folder = data_directory();
    let case = Case::fixture("rocksdb/ribbon-small");
    let mut bytes = case.bytes();
    bytes[case.meta["filters"][0]["offset"].as_u64().unwrap() as usize] ^= 1;
    folder.write("db/a\u{1b}.sst", &bytes);
    folder.write("db/cut.sst", &bytes[..100]);
    folder.fails("query db/a\u{1b}.sst keys", "checksum mismatch");
    folder.fails("inspect db", "db/a\\u{1b}.sst: damaged: checksum mismatch");
    assert!(!folder.run("inspect db").stdout.contains(&0x1b));
    let json: serde_json::Value =
        serde_json::from_slice(&folder.run("inspect db --json").stdout).unwrap();
    assert_eq!(json["unreadable"], json!(["db/a\u{1b}.sst", "db/cut.sst"]));
    assert_eq!(json["totals"]["tables"], 6);
}

#[cfg(unix)]
#[test]
fn links_are_followed_once() {
    let folder = data_directory();
    for (target, link) in [("..", "db/rocks/up"), ("rocks", "db/again"), ("gone", "db/dangling")] {
        std::os::unix::fs::symlink(target, folder.path(link)).unwrap();
    }
    assert_eq!(folder.json("inspect db --json")["totals"]["tables"], 4);
}

#[test]
fn a_tree_is_summed_by_column_family_and_level() {
    let folder = Folder::new();
    copy_folder(&folder, "rocksdb");
    folder.write("rocksdb/000031.sst", "still being written");
    let json = folder.json("inspect rocksdb --json");
    let fields = |list: &str, names: &[&str]| {
        let row = |item: &serde_json::Value| names.iter().map(|&name| item[name].clone()).collect();
        json!(json[list].as_array().unwrap().iter().map(row).collect::<Vec<Vec<_>>>())
    };
    assert_eq!(
        fields("tables", &["column_family", "level", "entries", "file_bytes", "ingested"]),
        json!([
            ["default", 6, 400, 2428, false],
            ["default", 0, 100, 1968, false],
            ["events", 0, 300, 3335, false],
            ["events", 6, 200, 1417, true],
        ])
    );
    assert_eq!(
        fields("levels", &["column_family", "level", "tables", "entries", "no_filter"]),
        json!([
            ["default", 0, 1, 100, 0],
            ["default", 6, 1, 400, 0],
            ["events", 0, 1, 300, 0],
            ["events", 6, 1, 200, 1],
        ])
    );
    assert_eq!(json["levels"][3]["fpr"], 1.0);
    assert_eq!(fields("passed_over", &["path"]), json!([["rocksdb/000031.sst"]]));

    let text = folder.text("inspect rocksdb --max-fpr 2%");
    let last: Vec<&str> = text.lines().rev().take(2).collect();
    assert!(last[0].starts_with("no filter: rocksdb/000025.sst: bulk-loaded"), "{text}");
    assert!(last[1].starts_with("weak: rocksdb/000018.sst: give filter_policy more"), "{text}");
    assert!(text.find("total of 4") < text.find("filter bytes"), "{text}");
}

#[test]
fn check_fails_on_a_weak_filter() {
    let folder = Folder::with_filter("a\n");
    copy_folder(&folder, "rocksdb");
    copy_folder(&folder, "leveldb");
    folder.text("build keys -o loose --family ribbon --fpr 10%");
    let code = |args: &str| folder.run(&format!("inspect --check {args}")).status.code();
    assert_eq!(code("rocksdb/000018.sst"), Some(1));
    let table = &folder.json("inspect rocksdb/000018.sst --json")["tables"][0];
    assert_eq!((&table["status"], &table["weak"]), (&json!("weak"), &json!(true)));
    folder.text("build keys -o loosest --family ribbon --fpr 50%");
    assert!(folder.notes("inspect loosest").contains("weak"));
    for (paths, passing, failing) in [
        ("rocksdb/000018.sst", "30%", "2%"),
        ("leveldb", "2%", "0.1%"),
        ("filter", "1e-6", "1e-9"),
        ("filter loose", "10%", "1e-6"),
    ] {
        assert_eq!(code(paths), Some(i32::from(passing == "30%")));
        assert_eq!(code(&format!("{paths} --max-fpr {passing}")), Some(0), "{paths}");
        assert_eq!(code(&format!("{paths} --max-fpr {failing}")), Some(1), "{paths}");
    }
    folder.fails("inspect leveldb --max-fpr 2", "--max-fpr");
}

#[test]
fn a_missing_column_is_not_called_unreadable() {
    let folder = data_directory();
    copy(&folder, "parquet/arrow-int8", "db/lake/part-1.parquet");
    let output = folder.run("inspect db/lake --column kay");
    assert_eq!(output.stderr.iter().filter(|&&byte| byte == b'\n').count(), 1);
    let all = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(
        all.contains("named \"kay\" among \"pad\", \"k\"") && !all.contains("unreadable"),
        "{all}"
    );
}

#[test]
fn a_parquet_file_shows_the_rate_of_a_row_group_and_of_the_whole() {
    let folder = Folder::new();
    copy(&folder, "parquet/arrow-row-groups", "t.parquet");
    let filter = &folder.json("inspect t.parquet --json")["tables"][0]["filters"][0];
    let ratio = filter["file_fpr"].as_f64().unwrap() / filter["fpr"].as_f64().unwrap();
    assert!((3.5..=4.0).contains(&ratio), "{filter}");
    assert!(folder.text("inspect t.parquet").contains("est. rate  whole file"));
}

#[test]
fn a_filter_whose_rate_cannot_be_read_is_not_called_ok() {
    let folder = Folder::new();
    let mut table = Case::fixture("rocksdb/bloom-no-checksum").bytes();
    let policy = table.windows(18).position(|name| name == b"BuiltinBloomFilter").unwrap();
    table[policy] = b'Q';
    folder.write("t.sst", table);
    assert_eq!(folder.json("inspect t.sst --json --check")["tables"][0]["status"], "unrated");
    assert_eq!(folder.run("inspect t.sst --check --max-fpr 5%").status.code(), Some(1));
}

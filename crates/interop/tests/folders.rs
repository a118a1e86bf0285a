//! Whole folders: MANIFESTs, running databases, links, and files that are not tables.

mod common;

use std::fs;
use std::path::{Path, PathBuf};

use common::{Case, fixtures};
use cribble::Filter;
use cribble_interop::{Error, Found, Search, Status, leveldb, levels, recognise, walk};
use tempfile::TempDir;

fn copy_of(name: &str) -> TempDir {
    let copy = TempDir::new().unwrap();
    for file in fs::read_dir(fixtures().join("folders").join(name)).unwrap().map(Result::unwrap) {
        fs::write(copy.path().join(file.file_name()), fs::read(file.path()).unwrap()).unwrap();
    }
    copy
}

fn name(path: &Path) -> String {
    path.file_name().unwrap().to_str().unwrap().into()
}

/// Each table's name, with a `?` if it is passed over and a `!` if it cannot be read. What holds
/// keys and has no filter has a `*`.
fn listing(entries: impl Iterator<Item = cribble_interop::Entry>) -> Vec<String> {
    let mark = |(path, found): (PathBuf, _)| match found {
        Ok(Found::Table(table)) => Some(name(&path) + table.report(None).map_or("!", |_| "")),
        Ok(Found::PassedOver(_)) => Some(name(&path) + "?"),
        Ok(Found::Unfiltered(_)) => Some(name(&path) + "*"),
        Ok(_) => None,
        Err(_) => Some(name(&path) + "!"),
    };
    entries.filter_map(|entry| mark(entry.open())).collect()
}

const TABLES: [&str; 4] = ["000012.sst", "000014.sst", "000018.sst", "000025.sst"];
const MANIFEST: &str = "MANIFEST-000005";

/// Appends an edit to the MANIFEST, cut into fragments as the engine would.
fn append(folder: &TempDir, edit: &[u8]) {
    let path = folder.path().join(MANIFEST);
    let (mut log, mut rest) = (fs::read(&path).unwrap(), edit);
    while !rest.is_empty() {
        let first = rest.len() == edit.len();
        let part = rest.split_off(..rest.len().min(32768 - 7 - log.len() % 32768)).unwrap();
        let typed =
            [&[[[3, 4], [2, 1]][usize::from(first)][usize::from(rest.is_empty())]], part].concat();
        log.extend(crc32c::crc32c(&typed).rotate_right(15).wrapping_add(0xA282_EAD8).to_le_bytes());
        log.extend((part.len() as u16).to_le_bytes());
        log.extend(typed);
    }
    fs::write(path, log).unwrap();
}

const DELETE_14: &[u8] = b"\x06\x00\x0e";
const ADD_30: &[u8] =
    b"\x07\x01\x1e\x00\x10user0400\x01\0\0\0\0\0\0\0\x10user0499\x01\0\0\0\0\0\0\0";

#[test]
fn levels_are_those_that_the_engine_reported() {
    let shape = |name: &str| {
        let levels = levels(fixtures().join("folders").join(name)).unwrap();
        Vec::from_iter(levels.into_iter().map(|l| (l.column_family, l.level, l.bytes, l.keys)))
    };
    let level = |name: &str, level, bytes, keys| (name.to_owned(), level, bytes, vec![keys]);
    let expected = [
        level("default", 0, 1968, 100),
        level("default", 6, 2428, 400),
        level("events", 0, 3335, 300),
        level("events", 6, 1417, 200),
    ];
    assert_eq!(shape("rocksdb"), expected);
    let keys: u64 = shape("leveldb").iter().flat_map(|level| &level.3).sum();
    assert!(keys.abs_diff(600) < 60, "{keys}");
    assert!(matches!(levels(fixtures()), Err(Error::BadInput(_))));
}

#[test]
fn only_what_the_manifest_lists_is_a_table() {
    let db = copy_of("rocksdb");
    for other in ["000030.sst", "000003.sst.trash"] {
        fs::write(db.path().join(other), "half").unwrap();
    }
    fs::copy(db.path().join(TABLES[0]), db.path().join("bulk.sst")).unwrap();
    let others = ["000003.sst.trash?", "000030.sst?", "bulk.sst"];
    assert_eq!(listing(walk([&db])), [&TABLES[..], &others].concat());

    let db = copy_of("rocksdb");
    fs::remove_file(db.path().join(TABLES[1])).unwrap();
    fs::write(db.path().join(TABLES[2]), "cut").unwrap();
    assert_eq!(listing(walk([&db])), [TABLES[0], "000014.sst!", "000018.sst!", TABLES[3]]);
}

#[test]
fn a_compaction_during_the_walk_loses_no_table() {
    let db = copy_of("rocksdb");
    let mut entries = walk([&db]);
    let first = entries.next().unwrap();
    fs::remove_file(db.path().join(TABLES[0])).unwrap();
    fs::rename(db.path().join(TABLES[1]), db.path().join("000030.sst")).unwrap();
    append(&db, &[b"\x06\x06\x0c", DELETE_14, ADD_30].concat());
    let expected = [TABLES[0], TABLES[2], TABLES[3], "000030.sst"];
    assert_eq!(listing([first].into_iter().chain(entries)), expected);
}

#[test]
fn an_edit_counts_once_it_is_whole() {
    let (db, without_14) = (copy_of("rocksdb"), [TABLES[0], TABLES[2], TABLES[3], "000014.sst?"]);
    // One of an atomic group of two, and then the other, with 80 kB under an unknown tag.
    append(&db, &[DELETE_14, b"\xac\x02\x01"].concat());
    assert_eq!(listing(walk([&db])), TABLES);
    append(&db, &[&b"\xac\x02\x00\xff\x40\x80\xf1\x04"[..], &[7; 80_000]].concat());
    assert_eq!(listing(walk([&db])), without_14);

    let log = fs::read(db.path().join(MANIFEST)).unwrap();
    for length in [log.len() - 1, 65536, 32768 + 3] {
        fs::write(db.path().join(MANIFEST), &log[..length]).unwrap();
        assert_eq!(listing(walk([&db])), TABLES);
    }
}

#[test]
fn without_a_sound_manifest_every_table_is_taken() {
    let marked =
        |mark: &str| [vec![format!("{MANIFEST}{mark}")], TABLES.map(String::from).into()].concat();
    let db = copy_of("rocksdb");
    append(&db, &[DELETE_14, b"\x63"].concat());
    assert_eq!(listing(walk([&db])), marked("?"));
    let mut log = fs::read(db.path().join(MANIFEST)).unwrap();
    log[100] ^= 1;
    for damaged in [&log[..], b""] {
        fs::write(db.path().join(MANIFEST), damaged).unwrap();
        assert_eq!(listing(walk([&db])), marked("!"));
    }
    fs::remove_file(db.path().join(MANIFEST)).unwrap();
    assert_eq!(listing(walk([&db])), marked("?"));
}

/// For each table, the numbers of the keys that it may hold.
fn search(folder: &Path, keys: impl IntoIterator<Item = String>) -> Vec<Vec<usize>> {
    let search = Search::new(keys.into_iter().map(String::into_bytes).collect());
    let tables = walk([folder]).filter_map(|entry| match entry.open().1.unwrap() {
        Found::Table(table) => Some(search.run(table).unwrap().keys),
        _ => None,
    });
    tables.collect()
}

#[test]
fn ranges_are_the_same_from_the_manifest_and_from_the_tables() {
    let numbered = |stem: &'static str| (0..600).map(move |i| format!("{stem}{i:04}"));
    let rocksdb = [0..400, 400..500, 600..900, 1200..1400].map(Vec::from_iter);
    for (name, stems, expected) in [
        ("rocksdb", &["user", "event", "bulk"][..], &rocksdb[..]),
        ("leveldb", &["key", "kex", "kez"], &[0..300, 300..600].map(Vec::from_iter)),
    ] {
        let (db, keys) = (copy_of(name), || stems.iter().flat_map(|stem| numbered(stem)));
        assert_eq!(search(db.path(), keys()), expected);
        fs::remove_file(db.path().join("CURRENT")).unwrap();
        assert_eq!(search(db.path(), keys()), expected);
    }
}

#[test]
fn an_hfile_without_a_filter_still_has_a_range() {
    let case = Case::fixture("hbase/no-filter");
    let keys = ["", "user00000", "\u{10ffff}"].map(String::from);
    assert_eq!(search(&case.folder, keys), [[1]]);
}

#[test]
fn another_order_in_leveldb_loses_no_key() {
    let db = copy_of("leveldb-numeric");
    let keys = || (1..400).map(|i| i.to_string());
    assert_eq!(search(db.path(), keys()), [Vec::from_iter(0..399)]);
    let table =
        leveldb::Table::read(fs::File::open(db.path().join("000005.ldb")).unwrap()).unwrap();
    assert!(keys().all(|key| table.contains(key.as_bytes())));
    assert!(table.doubt().unwrap().contains("order"));
    assert_eq!(table.report().status, Status::Ok);
}

fn put(folder: &TempDir, name: &str, bytes: &[u8]) -> PathBuf {
    let path = folder.path().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, bytes).unwrap();
    path
}

#[test]
fn logs_and_unfinished_output_are_left_out_unless_named() {
    let (lake, table) = (TempDir::new().unwrap(), Case::fixture("parquet/arrow-int8").bytes());
    for hidden in [
        "_delta_log/0.parquet",
        "t/_temporary/0/1.parquet",
        ".spark-staging-7/2.parquet",
        "_cribble/7.parquet",
        "._3.parquet",
        ".4.inprogress.a1",
    ] {
        put(&lake, hidden, &table[..100]);
    }
    for shown in [".index/5.parquet", "_day=1/6.parquet"] {
        put(&lake, shown, &table);
    }
    let (lake, log) = (lake.path(), &*lake.path().join("_delta_log"));
    assert_eq!(listing(walk([lake, log, lake])), ["5.parquet", "6.parquet", "0.parquet!"]);
}

#[test]
fn a_large_folder_is_listed_whole_in_bounded_memory() {
    let folder = TempDir::new().unwrap();
    let names: Vec<String> = (0..4100).map(|i| format!("{i:04}")).collect();
    names.iter().for_each(|name| fs::write(folder.path().join(name), "").unwrap());
    let mut listed = Vec::from_iter(walk([&folder]).in_bounded_memory().map(|e| name(&e.open().0)));
    listed.sort();
    assert_eq!(listed, names);
}

#[cfg(unix)]
#[test]
fn folders_that_link_to_each_other_are_visited_once() {
    let (root, table) = (TempDir::new().unwrap(), Case::fixture("rocksdb/no-filter").bytes());
    for from in 0..50 {
        let file = put(&root, &format!("{from}/t.sst"), &table);
        for to in 0..50 {
            std::os::unix::fs::symlink(format!("../{to}"), file.with_file_name(to.to_string()))
                .unwrap();
        }
    }
    std::os::unix::fs::symlink("itself", root.path().join("0/itself")).unwrap();
    for start in [root.path(), &root.path().join("7")] {
        assert_eq!(listing(walk([start])), ["t.sst"; 50]);
    }
    std::os::unix::fs::symlink("gone", root.path().join("lost.parquet")).unwrap();
    assert_eq!(listing(walk([&root])).last().unwrap(), "lost.parquet!");
}

#[cfg(unix)]
#[test]
fn a_named_pipe_is_never_opened() {
    let folder = TempDir::new().unwrap();
    put(&folder, "nb-3-big-Data.db", b"rows");
    let pipes = ["nb-3-big-Filter.db", "CURRENT", "t.parquet"].map(|name| folder.path().join(name));
    assert!(std::process::Command::new("mkfifo").args(&pipes).status().unwrap().success());
    assert_eq!(listing(walk([&folder])), ["nb-3-big-Data.db!"]);
    assert!(listing(walk(&pipes)).is_empty());
    assert_eq!(recognise(&pipes[2]).unwrap(), None);
}

#[test]
fn every_file_that_an_engine_needs_is_recognised() {
    let db = copy_of("leveldb");
    let own = "ribbon:fpr=1%".parse::<cribble::Spec>().unwrap().build(&[]).unwrap();
    let table = |name| Case::fixture(name).bytes();
    for (name, bytes, what) in [
        ("a", &table("leveldb/one-key")[..], Some("LevelDB table")),
        ("b", &table("hbase/no-filter"), Some("HBase")),
        ("c", &table("parquet/arrow-int8"), Some("Parquet")),
        ("d", "pebbles 🪳🪳".as_bytes(), Some("Pebble")),
        ("nb-1-big-Index.db", b"", Some("Cassandra")),
        ("000003.log", b"", Some("database")),
        ("MANIFEST-000009", b"", Some("database")),
        ("other/000003.log", b"", None),
        ("keys.log", b"a\n", None),
        ("mine.sst", own.as_bytes(), None),
    ] {
        let said = recognise(put(&db, name, bytes)).unwrap();
        assert_eq!(said.is_some(), what.is_some(), "{name}");
        assert!(said.zip(what).is_none_or(|(said, what)| said.contains(what)), "{name}");
    }
}

#[test]
fn a_table_in_another_of_the_paths_keeps_its_level() {
    let (db, cold, other) = (copy_of("rocksdb"), TempDir::new().unwrap(), TempDir::new().unwrap());
    fs::rename(db.path().join(TABLES[0]), cold.path().join(TABLES[0])).unwrap();
    put(&other, TABLES[0], &Case::fixture("rocksdb/no-filter").bytes());
    assert_eq!(listing(walk([&db, &other]))[0], "000012.sst!");
    assert_eq!(listing(walk([&db, &cold])), TABLES);
    let (_, Ok(Found::Table(table))) = walk([&db, &cold]).next().unwrap().open() else { panic!() };
    assert_eq!(table.report(None).unwrap().level, Some(6));
}

#[test]
fn logs_are_found_where_the_options_put_them() {
    let (db, disk) = (copy_of("rocksdb"), TempDir::new().unwrap());
    let logs = |paths: &[&Path]| listing(walk(paths)).split_off(TABLES.len());
    let wal_dir = disk.path().join("logs#1");
    let options = format!("[DBOptions]\n  wal_dir={}\n", wal_dir.display()).replace('#', "\\#");
    put(&db, "OPTIONS-000009", b"[DBOptions]\n  wal_dir=\n");
    put(&db, "OPTIONS-000010", options.as_bytes());
    assert_eq!(logs(&[db.path()]), ["logs#1*"]);
    // Room that was set aside, in a checkpoint.
    put(&db, "000026.log", &[0; 100]);
    assert!(logs(&[db.path()]).is_empty());
    put(&disk, "logs#1/000027.log", b"crc!\x01\0\x01k");
    assert_eq!(logs(&[db.path(), &wal_dir]), ["000027.log*"]);
}

#[test]
fn a_flush_during_the_walk_loses_no_key() {
    let db = copy_of("rocksdb");
    let log = put(&db, "000026.log", b"crc!\x01\0\x01k");
    let mut entries = walk([&db]);
    entries.next();
    fs::remove_file(log).unwrap();
    assert_eq!(listing(entries).last().unwrap(), "000026.log*");
}

#[test]
fn what_holds_keys_and_has_no_filter_is_told_apart() {
    let folder = TempDir::new().unwrap();
    for (name, bytes) in [
        (".f1_001.log.1_0-1-0", &b"#HUDI#.."[..]),
        ("000003.log", b"crc!\x01\0\x01k"),
        ("20240229.log", b"started up\n"),
        ("CommitLog-7-1.log", b"\0\0\0\x07"),
        ("WALs/host.1", b"PWAL.."),
        ("archive/000002.log", b"crc!\x01\0\x01k"),
        ("data/a.avro", b"Obj\x01"),
        ("data/b.orc", b"ORC\x11"),
        ("metadata/snap.avro", b"Obj\x01"),
        ("oldWALs/host.0", b"PWAL.."),
    ] {
        put(&folder, name, bytes);
    }
    let listed = ".f1_001.log.1_0-1-0* 000003.log* CommitLog-7-1.log* host.1* a.avro* b.orc*";
    assert_eq!(listing(walk([&folder])).join(" "), listed);
}

#[test]
fn a_table_that_goes_during_the_walk_is_not_forgotten() {
    let folder = TempDir::new().unwrap();
    let table = put(&folder, "a.parquet", b"");
    let entry = walk([&folder]).next().unwrap();
    fs::remove_file(table).unwrap();
    assert!(matches!(entry.open().1, Ok(Found::Gone(_))));
}

#[test]
fn hbase_links_and_references_stand_for_their_store_files() {
    let [parent, child, file] = ["a", "b", "c"].map(|digit| digit.repeat(32));
    let family = format!("data/default/t/{child}/cf");
    for (name, place) in [
        (format!("{file}.{parent}"), "data/default/t"),
        (format!("{file}.{parent}"), "archive/data/default/t"),
        (format!("old-t={parent}-{file}"), "archive/data/default/old-t"),
        (format!("ns=u={parent}-{file}"), "data/ns/u"),
        (format!("u={parent}-{file}.{parent}"), "mobdir/data/default/u"),
    ] {
        let root = TempDir::new().unwrap();
        let link = put(&root, &format!("{family}/{name}"), b"");
        put(&root, &format!("{family}/.links-{file}/{parent}.{child}"), b"");
        let folder = root.path().join(&family);
        assert_eq!(listing(walk([&folder])), [format!("{name}!")]);
        let table = Case::fixture("hbase/row-delete-family").bytes();
        put(&root, &format!("{place}/{parent}/cf/{file}"), &table);
        assert_eq!(search(&folder, ["user01359", "zebra"].map(String::from)), [[0]]);
        assert_eq!(common::table_at(link).column_family().unwrap(), "cf");
    }
    let others = TempDir::new().unwrap();
    put(&others, "1.db", b"");
    put(&others, "day=2024-01", b"");
    assert!(listing(walk([&others])).is_empty());
}

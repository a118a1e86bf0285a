//! `find` in a lake that `cribble.lake` has indexed.

#![cfg(unix)]

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use cribble::KeyHash;
use serde_json::Value;

use crate::common::Folder;

/// Its files have the ids from 0, 100 and 200, the names `user 0` and on, and no filters.
const FROZEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../python/tests/lake/frozen-1");
const FILES: [&str; 3] = ["part=1/a.parquet", "part=1/b.parquet", "part=2/c.parquet"];

/// A copy of the frozen lake, and its segments. A checkout keeps no times, so they get new stamps.
fn lake(version: u32) -> (Folder, Vec<PathBuf>) {
    let folder = Folder::new();
    for name in ["part=1", "part=2", "_cribble"] {
        fs::create_dir(folder.path(name)).unwrap();
    }
    for name in FILES {
        fs::copy(format!("{FROZEN}/{name}"), folder.path(name)).unwrap();
    }
    let segments = fs::read_dir(format!("{FROZEN}/_cribble")).unwrap().map(|entry| {
        let path = entry.unwrap().path();
        let (mut bytes, name) = (fs::read(&path).unwrap(), path.file_stem().unwrap());
        let name: Vec<_> = name.to_str().unwrap().split('-').collect();
        let index_start = bytes.len() - name[3].parse::<usize>().unwrap();
        let end = bytes.len() - 16;
        let start = end - u32::from_le_bytes(*bytes[end..].first_chunk().unwrap()) as usize;
        let mut contents: Value = serde_json::from_slice(&bytes[start..end]).unwrap();
        let stamps = contents["files"]["name"].as_array().unwrap().iter().map(|name| {
            let it = fs::metadata(folder.path(name.as_str().unwrap())).unwrap();
            let modified = format!("{}{:09}", it.mtime(), it.mtime_nsec());
            format!("{} {modified} {}{:09}", it.len(), it.ctime(), it.ctime_nsec())
        });
        contents["files"]["stamp"] = stamps.collect();
        bytes.truncate(start);
        serde_json::to_writer(&mut bytes, &contents).unwrap();
        bytes.extend([(bytes.len() - start) as u32, version].map(u32::to_le_bytes).as_flattened());
        bytes.extend(KeyHash::of(&bytes[start..]).to_raw().to_le_bytes());
        let (size, tail) = (bytes.len(), bytes.len() - index_start);
        let path = folder.path(&format!("_cribble/{}-{}-{size}-{tail}.segment", name[0], name[1]));
        fs::write(&path, bytes).unwrap();
        path
    });
    let segments = segments.collect();
    (folder, segments)
}

/// The letters of the files that may hold a key.
fn found(folder: &Folder, path: &str, column: &str, key: &str) -> String {
    let mut find = folder.command(&format!("find {path} --column {column} --key"));
    let text = String::from_utf8(find.arg(key).output().unwrap().stdout).unwrap();
    text.lines().map(|line| &line[line.len() - 9..][..1]).collect()
}

#[test]
fn an_index_rules_files_out() {
    let (folder, _) = lake(1);
    for (column, key, files) in [
        ("id", "7", "a"),
        ("id", "+150.0", "b"),
        ("id", "300", ""),
        ("name", "user 299", "c"),
        ("name", "user 1000", ""),
        // The last file lacks the column.
        ("uuid", "00000000-0000-0000-0000-00000000006F", "bc"),
    ] {
        assert_eq!(found(&folder, ".", column, key), files, "{key}");
    }
    assert_eq!(found(&folder, "part=1", "id", "7"), "a");
    assert_eq!(found(&folder, FILES[1], "id", "7"), "");
    assert_eq!(folder.notes("find . --column id --key 7"), "");
    folder.fails("find . --column id --key seven", "does not fit");
}

#[test]
fn a_file_that_has_changed_is_asked_itself() {
    let (folder, _) = lake(1);
    fs::rename(folder.path(FILES[0]), folder.path(FILES[1])).unwrap();
    assert_eq!(found(&folder, ".", "id", "7"), "b");
}

#[test]
fn a_damaged_or_later_index_is_not_used() {
    let (later, _) = lake(2);
    assert_eq!(found(&later, ".", "id", "7"), "abc");
    assert!(later.notes("find . --column id --key 7").contains("not used: it is of version 2"));

    let (folder, segments) = lake(1);
    let good: Vec<_> = segments.iter().map(|path| fs::read(path).unwrap()).collect();
    for tenth in 0..10 {
        for (path, mut bytes) in segments.iter().zip(good.clone()) {
            let at = bytes.len() * tenth / 10;
            bytes[at] ^= 1;
            fs::write(path, bytes).unwrap();
        }
        assert_eq!(found(&folder, ".", "id", "7"), "abc");
    }
}

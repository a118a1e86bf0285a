//! The cases that real engines wrote: a table, `meta.json`, and the engine's answers.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::fs;
use std::path::{Path, PathBuf};

use cribble_interop::{Found, TableFile, walk};
use serde_json::Value;

/// The command's tests and the fuzz targets share this file, each from a folder of its own.
pub fn fixtures() -> PathBuf {
    ["tests/fixtures", "../interop/tests/fixtures", "../crates/interop/tests/fixtures"]
        .map(|path| Path::new(env!("CARGO_MANIFEST_DIR")).join(path))
        .into_iter()
        .find(|path| path.is_dir())
        .unwrap()
}

pub struct Case {
    pub folder: PathBuf,
    pub table: PathBuf,
    pub meta: Value,
}

/// A key, with the qualifier if it is a cell's, and the engine's answers.
pub struct Probe {
    pub key: Vec<u8>,
    pub qualifier: Option<Vec<u8>>,
    pub answers: Vec<bool>,
}

impl Case {
    fn at(folder: PathBuf) -> Self {
        let meta: Value =
            serde_json::from_slice(&fs::read(folder.join("meta.json")).unwrap()).unwrap();
        Self { table: folder.join(meta["container"].as_str().unwrap()), folder, meta }
    }

    /// A case, such as `rocksdb/no-filter`.
    pub fn fixture(name: &str) -> Self {
        Self::at(fixtures().join(name))
    }

    pub fn all(engine: &str) -> Vec<Self> {
        let folders = fs::read_dir(fixtures().join(engine)).unwrap().map(|e| e.unwrap().path());
        let cases = Vec::from_iter(folders.filter(|it| !it.ends_with("vectors")).map(Self::at));
        assert!(!cases.is_empty(), "no {engine} cases");
        cases
    }

    /// The table, as a walk finds it.
    pub fn file(&self) -> TableFile {
        table_at(&self.table)
    }

    pub fn bytes(&self) -> Vec<u8> {
        fs::read(&self.table).unwrap()
    }

    pub fn probes(&self) -> Vec<Probe> {
        let probe = |row: Vec<String>| Probe {
            answers: digits(&row[0]),
            key: hex::decode(&row[1]).unwrap(),
            qualifier: row.get(2).map(|qualifier| hex::decode(qualifier).unwrap()),
        };
        rows(&self.folder.join("probes.tsv")).into_iter().map(probe).collect()
    }
}

#[track_caller]
pub fn table_at(path: impl AsRef<Path>) -> TableFile {
    match walk([path]).next().unwrap().open() {
        (_, Ok(Found::Table(table))) => table,
        other => panic!("{other:?}"),
    }
}

pub fn digits(text: &str) -> Vec<bool> {
    text.bytes().map(|digit| digit == b'1').collect()
}

/// The rows of a tab-separated table, without its comments.
pub fn rows(path: &Path) -> Vec<Vec<String>> {
    let text = fs::read_to_string(path).unwrap();
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    let rows: Vec<_> = lines.map(|line| line.split('\t').map(String::from).collect()).collect();
    assert!(!rows.is_empty(), "{path:?} is empty");
    rows
}

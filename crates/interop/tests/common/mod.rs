//! The cases that real engines wrote: a table, `meta.json`, and the engine's answers.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

/// The committed fixtures, and the full set if `CRIBBLE_GOLDEN` names its folder.
pub fn roots() -> Vec<PathBuf> {
    let full = std::env::var_os("CRIBBLE_GOLDEN").filter(|path| !path.is_empty());
    [fixtures()].into_iter().chain(full.map(PathBuf::from)).collect()
}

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

    /// A committed case, such as `rocksdb/no-filter`.
    pub fn fixture(name: &str) -> Self {
        Self::at(fixtures().join(name))
    }

    pub fn all(engine: &str) -> Vec<Self> {
        let mut cases = Vec::new();
        for root in roots() {
            let folders = fs::read_dir(root.join(engine)).unwrap().map(|e| e.unwrap().path());
            let before = cases.len();
            cases.extend(folders.filter(|folder| !folder.ends_with("vectors")).map(Self::at));
            assert!(cases.len() > before, "no {engine} cases in {root:?}");
        }
        cases
    }

    pub fn bytes(&self) -> Vec<u8> {
        fs::read(&self.table).unwrap()
    }

    pub fn probes(&self) -> Vec<Probe> {
        // The one file that its engine was not asked about.
        if self.folder.ends_with("upstream-2.4-no-filter") {
            return Vec::new();
        }
        let probe = |row: Vec<String>| Probe {
            answers: digits(&row[0]),
            key: hex::decode(&row[1]).unwrap(),
            qualifier: row.get(2).map(|qualifier| hex::decode(qualifier).unwrap()),
        };
        rows(&self.folder.join("probes.tsv")).into_iter().map(probe).collect()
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

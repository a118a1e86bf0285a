//! What an audit finds in one table.

use std::fmt;

use cribble::{Family, Spec};

/// Whether a table has the filter that it should.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It has one.
    Ok,
    /// It has one with over three quarters of its bits set, as twice the keys that suit it would.
    Overfull,
    /// It has none that its engine would use, so every lookup reads the table.
    NoFilter,
    /// It has none, and no keys to put in one.
    Empty,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Ok => "ok",
            Self::Overfull => "overfull",
            Self::NoFilter => "no filter",
            Self::Empty => "empty",
        })
    }
}

/// One filter of a table, summed over its partitions, chunks or row groups.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FilterReport {
    /// What sort of filter it is, in words.
    pub kind: String,
    /// The Parquet column that it covers.
    pub column: Option<String>,
    /// Its size once loaded.
    pub bytes: u64,
    /// How many keys and prefixes it holds.
    pub keys: u64,
    /// Whether `keys` is an estimate, because the file holds no count.
    pub keys_estimated: bool,
    /// The false-positive rate that its bits give, or `None` if the format is unknown. Its parts count
    /// as lookups meet them: partitions and chunks by their keys, and row groups alike.
    pub fpr: Option<f64>,
    /// For Parquet, where a lookup asks every row group: the chance that at least one of them lets
    /// an absent key through.
    pub file_fpr: Option<f64>,
    /// Whether any part is [overfull](Status::Overfull).
    pub overfull: bool,
}

impl FilterReport {
    pub(crate) fn new(kind: impl Into<String>, bytes: u64, keys: u64) -> Self {
        Self {
            kind: kind.into(),
            column: None,
            bytes,
            keys,
            keys_estimated: false,
            fpr: None,
            file_fpr: None,
            overfull: false,
        }
    }

    /// Its bits a key, if it has keys.
    pub fn bits_per_key(&self) -> Option<f64> {
        (self.keys > 0).then(|| 8.0 * self.bytes as f64 / self.keys as f64)
    }

    /// The size of a cribble ribbon of as many keys, at the same rate or the nearest that a ribbon
    /// can have. `None` if the rate is unknown, or the filter rules nothing out.
    pub fn ribbon_bytes(&self) -> Option<u64> {
        let fpr = self.fpr.filter(|&fpr| fpr < 1.0)?.clamp(0.5f64.powi(32), 0.5);
        Spec::with_fpr(Family::Ribbon, fpr).ok()?.estimate_bytes(self.keys).ok()
    }
}

/// The filters of one table.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// The verdict.
    pub status: Status,
    /// One for most tables; up to two for HBase, and one a column for Parquet.
    pub filters: Vec<FilterReport>,
    /// What else its owner should know, such as why lookups here always answer "maybe".
    pub note: Option<String>,
    /// As [`TableFile::column_family`](crate::TableFile::column_family) gives it.
    pub column_family: Option<String>,
    /// The level of a table that was found through its database's MANIFEST.
    pub level: Option<u32>,
    /// How many entries a RocksDB table has, deletions and old versions included.
    pub entries: Option<u64>,
    /// Whether a RocksDB table was written outside the database, to be ingested.
    pub ingested: bool,
}

impl Report {
    /// `filtered`: whether a filter stands before all of the table's keys.
    pub(crate) fn new(
        filters: Vec<FilterReport>,
        filtered: bool,
        empty: bool,
        note: Option<String>,
    ) -> Self {
        let status = match (filtered, empty) {
            (false, true) => Status::Empty,
            (false, false) => Status::NoFilter,
            _ if filters.iter().any(|filter| filter.overfull) => Status::Overfull,
            _ => Status::Ok,
        };
        Self {
            status,
            filters,
            note,
            column_family: None,
            level: None,
            entries: None,
            ingested: false,
        }
    }
}

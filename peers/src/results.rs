//! What a run measured, and where it is kept.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

/// The workload whose filters fit the cache.
pub const CACHED: &str = "100k";
/// The workload whose filters do not.
pub const UNCACHED: &str = "100M";
/// Ends the name of a cribble filter that declines huge pages.
pub const NO_HUGE: &str = "-nohuge";

/// Every filter that is not cribble's.
pub const PEERS: &[&str] = &[
    "boost",
    "fastbloom",
    "parquet",
    "pleat",
    "pleat-arrival",
    "rocksdb-bloom",
    "rocksdb-ribbon",
    "sbbf-rs",
    "xorf",
];

/// How much of the comparison a run covered. Each kind keeps its own last results, so that only a
/// full run reaches the docs.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Full,
    Filtered,
    Smoke,
}

impl Scope {
    /// Set this variable to shrink every size and time.
    pub const SMOKE_VARIABLE: &str = "PEERS_SMOKE";

    pub fn of(filtered: bool) -> Self {
        match (std::env::var_os(Self::SMOKE_VARIABLE), filtered) {
            (Some(_), _) => Self::Smoke,
            (None, true) => Self::Filtered,
            (None, false) => Self::Full,
        }
    }

    pub fn folder(self) -> PathBuf {
        let name = match self {
            Self::Full => "full",
            Self::Filtered => "filtered",
            Self::Smoke => "smoke",
        };
        Path::new(env!("CARGO_MANIFEST_DIR")).join(".cache").join(name)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Results {
    /// Facts about the machine and the build, each with its name.
    pub machine: Vec<(String, String)>,
    pub spaces: Vec<Space>,
    pub timings: Vec<Timing>,
}

/// The size and measured rate of a filter.
#[derive(Serialize, Deserialize)]
pub struct Space {
    pub filter: String,
    pub workload: String,
    pub bits_a_key: f64,
    pub fpr: f64,
}

impl Space {
    /// By what percentage the size exceeds log2(1/fpr), the least that any filter of this rate needs.
    pub fn over_limit(&self) -> f64 {
        100.0 * (self.bits_a_key / -self.fpr.log2() - 1.0)
    }
}

/// The result of the benchmark `filter/case/workload`.
#[derive(Serialize, Deserialize)]
pub struct Timing {
    pub filter: String,
    pub case: String,
    pub workload: String,
    pub ns_a_key: f64,
}

impl Results {
    pub fn save(&self, scope: Scope) -> Result<()> {
        fs::create_dir_all(scope.folder())?;
        Ok(fs::write(scope.folder().join("results.json"), serde_json::to_vec_pretty(self)?)?)
    }

    pub fn load(scope: Scope) -> Result<Self> {
        let path = scope.folder().join("results.json");
        let json = fs::read(&path)
            .with_context(|| format!("cannot read {}; peers/compare writes it", path.display()))?;
        Ok(serde_json::from_slice(&json)?)
    }

    /// The quickest of the measured pairings of these filters and cases.
    pub fn fastest(&self, filters: &[&str], cases: &[&str], workload: &str) -> Option<&Timing> {
        self.timings
            .iter()
            .filter(|t| t.workload == workload)
            .filter(|t| filters.contains(&t.filter.as_str()) && cases.contains(&t.case.as_str()))
            .min_by(|a, b| a.ns_a_key.total_cmp(&b.ns_a_key))
    }
}

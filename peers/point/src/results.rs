//! What a run measured.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// The workload whose filter fits the cache.
pub const CACHED: &str = "100k";
/// The workload of many filters, probed in turn.
pub const MANY: &str = "many";
/// The workload of one filter that does not fit the cache.
pub const LARGE: &str = "large";
/// The workloads that are only built: an engine's small and large tables.
pub const SMALL_TABLE: &str = "10k";
pub const LARGE_TABLE: &str = "1M";

/// Names what one figure is of: a filter, a case and a workload.
pub type Benchmark<'a> = (&'a str, Case, &'a str);

/// What is timed. Half of the probes are members, in shuffled order, unless all are absent.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Case {
    /// From a slice of hashes to a finished filter, allocation included.
    Build,
    /// The same from keys of 16 bytes: for cribble, a new builder's `add` and `finish`.
    Add,
    /// The filter's batch call, with 4,096 hashes.
    Batch,
    BatchAbsent,
    /// The same with the 32 of RocksDB's `MultiGet`.
    Batch32,
    /// A loop that probes once and stores the answer.
    Single,
    SingleAbsent,
    /// Absent probes, each of whose hashes waits for the answer before it.
    Dependent,
    /// `KeyHash::of_u64s`, then the batch call.
    U64s,
    /// `contains_batch` on 8-byte keys.
    Keys,
    /// `contains` on 16-byte keys.
    SingleKey,
    /// `Single` through `AnyFilter`.
    Any,
    /// The same with `open_unverified` before every probe.
    Reopen,
}

impl Case {
    /// The cases that peers have too.
    pub const SHARED: [Self; 8] = [
        Self::Build,
        Self::Add,
        Self::Batch,
        Self::BatchAbsent,
        Self::Batch32,
        Self::Single,
        Self::SingleAbsent,
        Self::Dependent,
    ];

    pub fn is_build(self) -> bool {
        matches!(self, Self::Build | Self::Add)
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Build => "build",
            Self::Add => "add",
            Self::Batch => "batch",
            Self::BatchAbsent => "batch-absent",
            Self::Batch32 => "batch-32",
            Self::Single => "single",
            Self::SingleAbsent => "single-absent",
            Self::Dependent => "dependent",
            Self::U64s => "u64s",
            Self::Keys => "keys",
            Self::SingleKey => "single-key",
            Self::Any => "any",
            Self::Reopen => "reopen",
        })
    }
}

/// One filter on one workload.
#[derive(Serialize, Deserialize)]
pub struct Row {
    pub filter: String,
    /// cribble's back end. A peer has none.
    pub backend: Option<String>,
    pub workload: String,
    /// Whether it is a variant of another filter, which docs/benchmarks.md leaves out.
    pub is_variant: bool,
    pub bits_a_key: f64,
    pub fpr: f64,
    /// Nanoseconds a key.
    pub times: BTreeMap<Case, f64>,
}

impl Row {
    /// By what percentage the size exceeds log2(1/fpr), the least that any filter of this rate needs.
    pub fn over_limit(&self) -> f64 {
        100.0 * (self.bits_a_key / -self.fpr.log2() - 1.0)
    }

    /// The least time of these cases that was measured.
    pub fn fastest(&self, cases: &[Case]) -> Option<f64> {
        cases.iter().filter_map(|case| self.times.get(case).copied()).reduce(f64::min)
    }

    /// Whether it is a peer's, or cribble's on this back end.
    pub fn goes_with(&self, backend: &str) -> bool {
        self.backend.as_ref().is_none_or(|own| own == backend)
    }
}

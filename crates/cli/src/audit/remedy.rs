//! What to do about a table that needs attention. An engine of `None` is cribble itself.

use cribble_interop::{Engine, Error};

pub const FOR_UNKNOWN_RATE: &str = "its rate cannot be read here: see its engine's own statistics";

pub struct Advice {
    pub no_filter: &'static str,
    /// For a filter that is overfull too.
    pub weak: &'static str,
}

pub fn for_engine(engine: Option<Engine>, ingested: bool) -> Advice {
    const MORE_BITS: &str = "give filter_policy more bits a key, and compact";
    let (no_filter, weak) = match engine {
        Some(Engine::RocksDb) if ingested => (
            "bulk-loaded without one: give SstFileWriter a filter_policy, and force a compaction",
            "give SstFileWriter's filter_policy more bits a key, and force a compaction",
        ),
        Some(Engine::RocksDb) => (
            "set filter_policy (optimize_filters_for_hits leaves out the last level), and compact",
            MORE_BITS,
        ),
        Some(Engine::LevelDb) => ("set filter_policy, and compact", MORE_BITS),
        Some(Engine::Cassandra) => (
            "set bloom_filter_fp_chance below 1, and run nodetool upgradesstables -a",
            "lower bloom_filter_fp_chance, and run nodetool upgradesstables -a",
        ),
        Some(Engine::HBase) => (
            "alter the family to BLOOMFILTER => 'ROW', and run major_compact",
            "lower io.storefile.bloom.error.rate, and run major_compact",
        ),
        Some(Engine::Parquet) => (
            "rewrite it with Bloom filters on the columns that are looked up",
            "rewrite it with a higher ndv or a lower fpp, or smaller row groups",
        ),
        _ => (
            "build it again, from well-mixed hashes and in a family other than none",
            "build it again with a lower --fpr",
        ),
    };
    Advice { no_filter, weak }
}

pub fn for_error(error: &Error) -> &'static str {
    match error {
        Error::Damaged(_) => "restore it from a backup or a replica",
        Error::Unsupported(_) => "it may be sound: look at it with its engine's own tools",
        Error::BadInput(_) => "check the name that --column was given",
        _ => "check its path and its permissions",
    }
}

pub fn for_own(error: Option<&cribble::Error>) -> &'static str {
    match error {
        Some(cribble::Error::Newer(_)) => "it is sound: use a newer release of cribble",
        _ => "build it again",
    }
}

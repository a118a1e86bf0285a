//! The policy that skips tables on range scans.

use std::sync::Arc;

use cribble::{Filter as _, ScanBuilder, ScanFilter, ScanSpec};
use slatedb::{Filter, FilterBuilder, FilterPolicy, FilterTarget, RowEntry};

use crate::stored::{self, Judge, TYPICAL_KEYS};

/// A SlateDB [`FilterPolicy`] that gives each table a [`ScanFilter`], so that short scans skip the
/// tables that have no key in their range. It serves `get` and `scan_prefix` too.
///
/// A stored filter describes itself, so the spec can change at any time. One that cannot be built
/// or read answers "maybe", and a warning goes to the [`log`].
///
/// ```
/// use std::sync::Arc;
///
/// use cribble_slatedb::ScanPolicy;
/// use slatedb::{Db, object_store::memory::InMemory};
///
/// # #[tokio::main]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// // Four bytes name the sensor, and eight give the time.
/// let key = |time: u64| [&b"roof"[..], &time.to_be_bytes()].concat();
/// let policy = ScanPolicy::new("scan:bits=17,span=32,stem=4".parse()?);
/// let db = Db::builder("db", Arc::new(InMemory::new()))
///     .with_filter_policies(vec![Arc::new(policy)])
///     .build()
///     .await?;
///
/// db.put(key(1000), "21.5").await?;
/// assert!(db.scan(key(990)..key(1020)).await?.next().await?.is_some());
/// db.close().await?;
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug)]
pub struct ScanPolicy {
    spec: ScanSpec,
    typical_bytes: u64,
}

impl ScanPolicy {
    /// Filters keys as `spec` says.
    pub fn new(spec: ScanSpec) -> Self {
        let typical_bytes = spec.estimate_bytes(TYPICAL_KEYS, 1).unwrap_or(0);
        Self { spec, typical_bytes }
    }
}

impl FilterPolicy for ScanPolicy {
    // Part of the stored format.
    fn name(&self) -> &str {
        "cribble:scan"
    }

    fn builder(&self) -> Box<dyn FilterBuilder> {
        Box::new(TableBuilder(self.spec.builder()))
    }

    fn decode(&self, data: &[u8]) -> Arc<dyn Filter> {
        stored::decode(data, ScanFilter::open)
    }

    fn estimate_size(&self, num_keys: usize) -> usize {
        stored::estimate_size(self.typical_bytes, num_keys)
    }

    fn supports_range_queries(&self) -> bool {
        true
    }

    // The filter can judge a prefix. But if any policy says so, `scan_prefix` passes the bare prefix
    // to every filter, and if none does it passes its bounds, which its subrange has narrowed.
    fn supports_prefix_queries(&self) -> bool {
        false
    }
}

struct TableBuilder(ScanBuilder);

impl FilterBuilder for TableBuilder {
    // Tombstones count: a scan that skipped one would find the value that it deletes.
    fn add_entry(&mut self, entry: &RowEntry) {
        self.0.add(&entry.key);
    }

    fn build(&mut self) -> Arc<dyn Filter> {
        stored::built(self.0.finish())
    }
}

impl Judge for ScanFilter {
    fn stored(&self) -> &[u8] {
        self.as_bytes()
    }

    fn might_match(&self, target: &FilterTarget) -> bool {
        match target {
            FilterTarget::Point(key) => self.contains(key),
            FilterTarget::Prefix(prefix) => self.overlaps_prefix(prefix),
            FilterTarget::Range { lower, upper } => {
                let [lower, upper] = [lower, upper].map(|end| end.as_ref().map(|key| &key[..]));
                self.overlaps_bounds(lower, upper)
            }
        }
    }
}

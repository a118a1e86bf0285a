//! A database in a local directory that flushes and compacts when told to.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use cribble_slatedb::CribblePolicy;
use slatedb::admin::Admin;
use slatedb::compactor::{CompactionSpec, SourceId};
use slatedb::config::{CompactionWorkerOptions, CompactorOptions, FlushOptions, FlushType};
use slatedb::db_stats::{FILTER_KIND_LABEL, SST_FILTER_NEGATIVE_COUNT};
use slatedb::object_store::{ObjectStore, local::LocalFileSystem};
use slatedb::{Db, DbBuilder, DbReader, FilterPolicy, PrefixExtractor, PrefixTarget, Settings};
use slatedb_common::metrics::{DefaultMetricsRecorder, MetricValue};

use crate::cache::KeepAll;

pub type Policies = Vec<Arc<dyn FilterPolicy>>;

pub const DB: &str = "db";
const POLL: Duration = Duration::from_millis(20);

pub fn cribble(spec: &str) -> CribblePolicy {
    CribblePolicy::new(spec.parse().unwrap())
}

struct Extractor(&'static str, fn(&PrefixTarget) -> Option<usize>);

impl PrefixExtractor for Extractor {
    fn name(&self) -> &str {
        self.0
    }

    fn prefix_len(&self, target: &PrefixTarget) -> Option<usize> {
        self.1(target)
    }
}

pub fn extractor(
    name: &'static str,
    prefix_len: fn(&PrefixTarget) -> Option<usize>,
) -> Arc<dyn PrefixExtractor> {
    Arc::new(Extractor(name, prefix_len))
}

/// The first `N` bytes. Shorter keys have no prefix.
pub fn first<const N: usize>() -> Arc<dyn PrefixExtractor> {
    extractor(format!("first-{N}").leak(), |target| {
        let (PrefixTarget::Point(bytes) | PrefixTarget::Prefix(bytes)) = target;
        (bytes.len() >= N).then_some(N)
    })
}

pub fn store(dir: &Path) -> Arc<dyn ObjectStore> {
    Arc::new(LocalFileSystem::new_with_prefix(dir).unwrap())
}

/// A compactor that is quick to take up work and proposes none.
pub fn compactor_options() -> CompactorOptions {
    CompactorOptions {
        poll_interval: POLL,
        commit_compacted_interval: POLL,
        scheduler_options: [("min_compaction_sources".into(), "1000".into())].into(),
        worker: Some(CompactionWorkerOptions {
            compactions_poll_interval: POLL,
            min_filter_keys: 0,
            ..CompactionWorkerOptions::default()
        }),
        ..CompactorOptions::default()
    }
}

pub fn settings() -> Settings {
    Settings {
        flush_interval: Some(POLL),
        min_filter_keys: 0,
        l0_max_ssts: 100,
        l0_max_ssts_per_key: 100,
        compactor_options: Some(compactor_options()),
        garbage_collector_options: None,
        ..Settings::default()
    }
}

pub fn writer(dir: &Path, policies: Policies) -> DbBuilder<&'static str> {
    Db::builder(DB, store(dir))
        .with_settings(settings())
        .with_db_cache(Arc::new(KeepAll::default()), 0)
        .with_filter_policies(policies)
}

pub async fn flush(db: &Db) {
    db.flush_with_options(FlushOptions { flush_type: FlushType::MemTable }).await.unwrap();
}

/// Merges every table into one sorted run.
pub async fn compact(dir: &Path, db: &Db) {
    let manifest = db.manifest();
    let tables = manifest.l0().iter().map(|view| SourceId::SstView(view.id));
    let runs = manifest.compacted().iter().map(|run| SourceId::SortedRun(run.id));
    let spec = CompactionSpec::new(tables.chain(runs).collect(), 0);
    assert!(spec.has_l0_sources());
    let admin = Admin::builder(DB, store(dir)).build();

    let finished = async {
        // Work cannot be submitted before a compactor has started.
        while admin.read_compactions(None).await.unwrap().is_none() {
            tokio::time::sleep(POLL).await;
        }
        admin.submit_compaction(spec).await.unwrap();
        while !db.manifest().l0().is_empty() {
            tokio::time::sleep(POLL).await;
            db.refresh_manifest().await.unwrap();
        }
    };
    tokio::time::timeout(Duration::from_secs(120), finished).await.expect("compaction hangs");
}

/// A reader that counts the tables that its filters skip.
pub struct Reader {
    pub db: DbReader,
    metrics: Arc<DefaultMetricsRecorder>,
}

impl Reader {
    pub async fn open(dir: &Path, policies: Policies) -> Self {
        let metrics = Arc::new(DefaultMetricsRecorder::new());
        let builder = DbReader::builder(DB, store(dir))
            .with_db_cache(Arc::new(KeepAll::default()), 0)
            .with_filter_policies(policies);
        Self { db: builder.with_metrics_recorder(metrics.clone()).build().await.unwrap(), metrics }
    }

    pub fn skipped(&self, kind: &str) -> u64 {
        let metrics = self.metrics.snapshot();
        let labels = [(FILTER_KIND_LABEL, kind)];
        match metrics.by_name_and_labels(SST_FILTER_NEGATIVE_COUNT, &labels).unwrap().value {
            MetricValue::Counter(count) => count,
            ref other => panic!("not a counter: {other:?}"),
        }
    }
}

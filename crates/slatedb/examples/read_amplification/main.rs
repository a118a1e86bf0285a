//! Counts the object-store reads that SlateDB wastes on absent keys, with its built-in filter and
//! with cribble's ribbon at the same rate and in the same memory.

mod cache;

use std::sync::Arc;

use clap::{Parser, value_parser};
use cribble::KeyHash;
use cribble_slatedb::CribblePolicy;
use serde_json::{Map, json};
use slatedb::config::{FlushOptions, FlushType};
use slatedb::db_cache::SplitCache;
use slatedb::instrumented_object_store_stats::REQUEST_COUNT;
use slatedb::object_store::memory::InMemory;
use slatedb::{BloomFilterPolicy, Db, FilterPolicy, Settings, WriteBatch};
use slatedb_common::metrics::{DefaultMetricsRecorder, MetricValue};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// The built-in filter has 10 bits a key and 6 probes, so its rate is (1 - e^-0.6)^6 = 0.84%.
/// Both specs leave a margin in its favour.
const EQUAL_RATE: &str = "ribbon:fpr=0.8%";
const EQUAL_BYTES: &str = "ribbon:bits=9.99";

/// Counts the object-store reads that SlateDB wastes on absent keys, under three filters.
#[derive(Clone, Copy, Parser)]
struct Args {
    /// Tables to load. Each spans the whole key range.
    #[arg(long, default_value_t = 8, value_parser = value_parser!(u64).range(1..=64))]
    tables: u64,
    /// Keys in each table.
    #[arg(long, default_value_t = 250_000, value_parser = value_parser!(u64).range(1000..=1_000_000))]
    keys_per_table: u64,
    /// Absent keys to look up.
    #[arg(long, default_value_t = 100_000, value_parser = value_parser!(u64).range(1..=1 << 32))]
    lookups: u64,
    /// Print JSON.
    #[arg(long)]
    json: bool,
}

#[derive(Debug)]
struct Outcome {
    filter_bytes: u64,
    wasted_reads: u64,
}

/// Distinct numbers give distinct keys, in scattered order.
fn key(number: u64) -> Vec<u8> {
    [KeyHash::of_u64(number).to_raw().to_be_bytes(), number.to_be_bytes()].concat()
}

/// SlateDB's own count of the ranged reads that it has sent to the object store. Tables are read
/// by range; manifests, which are polled in the background, are not.
fn table_reads(metrics: &DefaultMetricsRecorder) -> Result<u64> {
    let labels = [("component", "db"), ("store_type", "main"), ("op", "get"), ("api", "get_range")];
    match metrics.snapshot().by_name_and_labels(REQUEST_COUNT, &labels).map(|found| &found.value) {
        Some(&MetricValue::Counter(reads)) => Ok(reads),
        _ => Err("SlateDB keeps no count of ranged reads".into()),
    }
}

/// Opens a database that never compacts, flushes only when asked, and caches filters and indexes
/// but no data.
async fn open(policy: Arc<dyn FilterPolicy>, metrics: Arc<DefaultMetricsRecorder>) -> Result<Db> {
    let settings = Settings {
        compactor_options: None,
        garbage_collector_options: None,
        l0_max_ssts: usize::MAX,
        l0_max_ssts_per_key: usize::MAX,
        l0_sst_size_bytes: 512 << 20,
        ..Settings::default()
    };
    let cache = SplitCache::new().with_meta_cache(Some(Arc::new(cache::KeepAll::default())));
    Ok(Db::builder("db", Arc::new(InMemory::new()))
        .with_filter_policies(vec![policy])
        .with_settings(settings)
        .with_db_cache(Arc::new(cache.build()), 0)
        .with_metrics_recorder(metrics)
        .build()
        .await?)
}

async fn measure(args: Args, policy: Arc<dyn FilterPolicy>) -> Result<Outcome> {
    let metrics = Arc::new(DefaultMetricsRecorder::new());
    let db = open(policy, metrics.clone()).await?;
    let keys = args.tables * args.keys_per_table;
    for table in 0..args.tables {
        let mut batch = WriteBatch::new();
        for number in table * args.keys_per_table..(table + 1) * args.keys_per_table {
            batch.put(key(number), number.to_be_bytes());
        }
        db.write(batch).await?;
        db.flush_with_options(FlushOptions { flush_type: FlushType::MemTable }).await?;
    }

    // Finding keys in every table also brings its filter and index into the cache.
    for number in (0..keys).step_by(499) {
        if db.get(key(number)).await?.as_deref() != Some(&number.to_be_bytes()) {
            return Err(format!("key {number} was lost").into());
        }
    }

    let before = table_reads(&metrics)?;
    for number in keys..keys + args.lookups {
        if db.get(key(number)).await?.is_some() {
            return Err(format!("key {number} was found but never written").into());
        }
    }
    let wasted_reads = table_reads(&metrics)? - before;
    let filter_bytes = db.manifest().all_sst_views().map(|view| view.sst.info.filter_len).sum();
    db.close().await?;
    Ok(Outcome { filter_bytes, wasted_reads })
}

async fn compare(args: &Args) -> Result<[Outcome; 3]> {
    let start = |policy: Arc<dyn FilterPolicy>| tokio::spawn(measure(*args, policy));
    let builtin = start(Arc::new(BloomFilterPolicy::new(10)));
    let equal_rate = start(Arc::new(CribblePolicy::new(EQUAL_RATE.parse()?)));
    let equal_bytes = start(Arc::new(CribblePolicy::new(EQUAL_BYTES.parse()?)));
    Ok([builtin.await??, equal_rate.await??, equal_bytes.await??])
}

fn print_table(args: &Args, outcomes: &[Outcome; 3]) {
    println!(
        "| Filter | Filter bytes | Bits a key | Wasted reads | Rate | Memory | Reads |\n\
         |---|--:|--:|--:|--:|--:|--:|"
    );
    let names = ["built-in".to_owned(), format!("`{EQUAL_RATE}`"), format!("`{EQUAL_BYTES}`")];
    let builtin = &outcomes[0];
    for (name, &Outcome { filter_bytes, wasted_reads }) in names.iter().zip(outcomes) {
        let ratio = |count: u64, total: u64| count as f64 / total.max(1) as f64;
        println!(
            "| {name} | {filter_bytes} | {:.2} | {wasted_reads} | {:.3}% | {:.1}% | {:.1}% |",
            8.0 * ratio(filter_bytes, args.tables * args.keys_per_table),
            100.0 * ratio(wasted_reads, args.tables * args.lookups),
            100.0 * ratio(filter_bytes, builtin.filter_bytes),
            100.0 * ratio(wasted_reads, builtin.wasted_reads),
        );
    }
}

fn print_json(outcomes: &[Outcome; 3]) {
    let mut report = Map::new();
    for (name, outcome) in ["builtin", "equal_rate", "equal_bytes"].into_iter().zip(outcomes) {
        let Outcome { filter_bytes, wasted_reads } = outcome;
        let counts = json!({ "filter_bytes": filter_bytes, "wasted_reads": wasted_reads });
        report.insert(name.to_owned(), counts);
    }
    println!("{:#}", json!(report));
}

#[tokio::main]
async fn main() -> Result<()> {
    let args = Args::parse();
    let outcomes = compare(&args).await?;
    if args.json {
        print_json(&outcomes);
    } else {
        print_table(&args, &outcomes);
    }
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn ribbon_saves_memory_or_reads() -> Result<()> {
    let args = Args { tables: 4, keys_per_table: 50_000, lookups: 50_000, json: false };
    let all @ [builtin, equal_rate, equal_bytes] = &compare(&args).await?;

    // 0.84% of 200,000 probes is 1,690 ± 41: the count is of false positives and nothing else.
    assert!((1500..1900).contains(&builtin.wasted_reads), "{all:?}");
    // The rates are near enough for chance to swap them, so allow two deviations.
    assert!(equal_rate.wasted_reads <= builtin.wasted_reads + 2 * 41, "{all:?}");
    assert!(equal_rate.filter_bytes * 100 <= builtin.filter_bytes * 73, "{all:?}");
    assert!(equal_bytes.filter_bytes <= builtin.filter_bytes, "{all:?}");
    assert!(equal_bytes.wasted_reads * 6 <= builtin.wasted_reads, "{all:?}");
    Ok(())
}

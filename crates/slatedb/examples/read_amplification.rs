//! Counts the object-store reads that SlateDB wastes on absent keys, and times those gets, with its
//! built-in filter and with cribble's at the same rate and in the same memory.

mod common;

use std::sync::Arc;
use std::time::Instant;

use clap::{Parser, value_parser};
use common::{Counted, Result};
use cribble::KeyHash;
use cribble_slatedb::CribblePolicy;
use serde_json::{Map, json};
use slatedb::{BloomFilterPolicy, FilterPolicy, WriteBatch};

/// Each row's name in JSON, and its spec. The built-in filter has 10 bits a key and 6 probes, so its
/// rate is (1 - e^-0.6)^6 = 0.844%. No spec has a higher rate or, for the same memory, more bits.
const ROWS: [(&str, Option<&str>); 5] = [
    ("builtin", None),
    ("blocked_xor_equal_rate", Some("blocked-xor:fpr=0.84%")),
    ("blocked_xor_equal_bytes", Some("blocked-xor:bits=9.99")),
    ("equal_rate", Some("ribbon:fpr=0.8%")),
    ("equal_bytes", Some("ribbon:bits=9.99")),
];

/// What `blocked-xor` is meant to save of the built-in filter's bytes at the same rate, in percent.
const SAVING_TARGET: f64 = 22.0;

/// The databases take turns at this many gets, so that any drift in the machine's speed falls on
/// them all.
const TURN: u64 = 5000;

/// Counts the object-store reads that SlateDB wastes on absent keys, under five filters.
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

#[derive(Debug, Default)]
struct Outcome {
    filter_bytes: u64,
    wasted_reads: u64,
    /// The nanoseconds that a get took, in each turn.
    turns: Vec<f64>,
}

fn percent_saved(ours: &Outcome, builtin: &Outcome) -> f64 {
    100.0 - 100.0 * ours.filter_bytes as f64 / builtin.filter_bytes as f64
}

fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Distinct numbers give distinct keys, in scattered order.
fn key(number: u64) -> Vec<u8> {
    [KeyHash::of_u64(number).to_raw().to_be_bytes(), number.to_be_bytes()].concat()
}

async fn load(args: Args, spec: Option<&str>) -> Result<Counted> {
    let policy: Arc<dyn FilterPolicy> = match spec {
        Some(spec) => Arc::new(CribblePolicy::new(spec.parse()?)),
        None => Arc::new(BloomFilterPolicy::new(10)),
    };
    let counted = Counted::open(policy).await?;
    for table in 0..args.tables {
        let mut batch = WriteBatch::new();
        for number in table * args.keys_per_table..(table + 1) * args.keys_per_table {
            batch.put(key(number), number.to_be_bytes());
        }
        counted.write_table(batch).await?;
    }

    // Finding keys in every table also brings its filter and index into the cache.
    for number in (0..args.tables * args.keys_per_table).step_by(499) {
        if counted.db.get(key(number)).await?.as_deref() != Some(&number.to_be_bytes()) {
            return Err(format!("key {number} was lost").into());
        }
    }
    Ok(counted)
}

async fn compare<const N: usize>(
    args: Args,
    specs: [Option<&'static str>; N],
) -> Result<[Outcome; N]> {
    let mut databases = Vec::new();
    for loading in specs.map(|spec| tokio::spawn(load(args, spec))) {
        databases.push(loading.await??);
    }

    let mut outcomes = specs.map(|_| Outcome::default());
    let keys = args.tables * args.keys_per_table;
    for from in (0..args.lookups).step_by(TURN as usize) {
        let count = TURN.min(args.lookups - from);
        for (counted, outcome) in databases.iter().zip(&mut outcomes) {
            let (reads, start) = (counted.table_reads()?, Instant::now());
            for number in keys + from..keys + from + count {
                if counted.db.get(key(number)).await?.is_some() {
                    return Err(format!("key {number} was found but never written").into());
                }
            }
            outcome.turns.push(start.elapsed().as_nanos() as f64 / count as f64);
            outcome.wasted_reads += counted.table_reads()? - reads;
        }
    }
    for (counted, outcome) in databases.iter().zip(&mut outcomes) {
        outcome.filter_bytes = counted.filter_bytes();
        counted.db.close().await?;
    }
    Ok(outcomes)
}

fn print_table(args: &Args, outcomes: &[Outcome]) {
    println!(
        "| Filter | Filter bytes | Bits a key | Wasted reads | Rate | Memory | Reads | Get, ns |\n\
         |---|--:|--:|--:|--:|--:|--:|--:|"
    );
    let builtin = &outcomes[0];
    for ((_, spec), Outcome { filter_bytes, wasted_reads, turns }) in ROWS.iter().zip(outcomes) {
        let name = spec.map_or("built-in".to_owned(), |spec| format!("`{spec}`"));
        let ratio = |count: &u64, total: u64| *count as f64 / total.max(1) as f64;
        println!(
            "| {name} | {filter_bytes} | {:.2} | {wasted_reads} | {:.3}% | {:.1}% | {:.1}% \
             | {:.0} ({:.2}) |",
            8.0 * ratio(filter_bytes, args.tables * args.keys_per_table),
            100.0 * ratio(wasted_reads, args.tables * args.lookups),
            100.0 * ratio(filter_bytes, builtin.filter_bytes),
            100.0 * ratio(wasted_reads, builtin.wasted_reads),
            median(turns.iter().copied()),
            median(turns.iter().zip(&builtin.turns).map(|(ours, theirs)| ours / theirs)),
        );
    }
    let saved = percent_saved(&outcomes[1], builtin);
    let verdict = if saved >= SAVING_TARGET { "meets" } else { "misses" };
    println!(
        "\nAt the same rate blocked-xor saves {saved:.1}%, which {verdict} its target of \
         {SAVING_TARGET}%."
    );
}

fn print_json(outcomes: &[Outcome]) {
    let mut report = Map::new();
    for ((name, _), Outcome { filter_bytes, wasted_reads, turns }) in ROWS.iter().zip(outcomes) {
        let get_ns = median(turns.iter().copied()).round();
        let row =
            json!({ "filter_bytes": filter_bytes, "wasted_reads": wasted_reads, "get_ns": get_ns });
        report.insert((*name).to_owned(), row);
    }
    println!("{:#}", json!(report));
}

#[tokio::main]
async fn main() -> Result<()> {
    let args = Args::parse();
    let outcomes = compare(args, ROWS.map(|(_, spec)| spec)).await?;
    if args.json {
        print_json(&outcomes);
    } else {
        print_table(&args, &outcomes);
    }
    Ok(())
}

#[cfg(test)]
const SMALL: Args = Args { tables: 4, keys_per_table: 50_000, lookups: 50_000, json: false };

#[tokio::test(flavor = "multi_thread")]
async fn cribble_saves_memory_or_reads() -> Result<()> {
    let all @ [builtin, blocked_xor, equal_rate, equal_bytes] =
        &compare(SMALL, [0, 1, 3, 4].map(|row| ROWS[row].1)).await?;

    // 0.84% of 200,000 probes is 1,690 ± 41: the count is of false positives and nothing else.
    assert!((1500..1900).contains(&builtin.wasted_reads), "{all:?}");
    // The rates are near enough for chance to swap them, so allow two deviations.
    assert!(equal_rate.wasted_reads <= builtin.wasted_reads + 2 * 41, "{all:?}");
    assert!(equal_rate.filter_bytes * 100 <= builtin.filter_bytes * 73, "{all:?}");
    assert!(equal_bytes.filter_bytes <= builtin.filter_bytes, "{all:?}");
    assert!(equal_bytes.wasted_reads * 6 <= builtin.wasted_reads, "{all:?}");
    // Here the rates are equal, and the difference of two counts has a deviation of 58.
    assert!(blocked_xor.wasted_reads <= builtin.wasted_reads + 2 * 58, "{all:?}");
    // The plug-in adds nothing to the library's filter but SlateDB's framing of some 25 bytes.
    let spec: cribble::Spec = ROWS[1].1.unwrap().parse()?;
    let most = SMALL.tables * (spec.estimate_bytes(SMALL.keys_per_table)? + 32);
    assert!(blocked_xor.filter_bytes <= most, "{all:?}");
    Ok(())
}

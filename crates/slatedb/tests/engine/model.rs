//! SlateDB with cribble must answer as a map does, in the writer and in another process.

use std::collections::BTreeMap;
use std::env;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use slatedb::bytes::Bytes;
use slatedb::config::{CloseOptions, FlushType};
use slatedb::db_stats::{FILTER_KIND_POINT, FILTER_KIND_PREFIX};
use slatedb::{DbReadOps, WriteBatch};

use crate::support::{Policies, Reader, compact, cribble, first, flush, writer};

const ROUNDS: u64 = 6;
const GROUPS: u32 = 40;
const MEMBERS: u32 = 20;
/// Set in the second process, to the directory and to the last round written.
const READER_DIR: &str = "CRIBBLE_TEST_READER_DIR";
const READER_ROUND: &str = "CRIBBLE_TEST_READER_ROUND";
const READER_AGREES: &str = "the reader agrees with the model";

type Model = BTreeMap<Bytes, Bytes>;

/// Among a group's keys are one too short to have a four-byte prefix and one that is the prefix.
fn key(group: u32, member: u32) -> Bytes {
    match member {
        0 => format!("{group:03}").into(),
        1 => format!("{group:03}/").into(),
        _ => format!("{group:03}/{member:02}").into(),
    }
}

/// Three batches of puts and deletes in a few groups, so that each table lacks most prefixes.
/// They are applied to `model` too.
fn batches(round: u64, model: &mut Model) -> [WriteBatch; 3] {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(round);
    let groups: [u32; 14] = std::array::from_fn(|_| rng.random_range(0..GROUPS));
    std::array::from_fn(|_| {
        let mut batch = WriteBatch::new();
        for _ in 0..20 + 40 * (round % 3) {
            let key = key(groups[rng.random_range(0..groups.len())], rng.random_range(0..MEMBERS));
            if rng.random_ratio(1, 3) {
                batch.delete(&key);
                model.remove(&key);
            } else {
                let value = Bytes::from(rng.random::<u64>().to_string());
                batch.put(&key, &value);
                model.insert(key, value);
            }
        }
        batch
    })
}

async fn check(db: &(impl DbReadOps + Sync), model: &Model) {
    for group in 0..GROUPS {
        for key in (0..MEMBERS).map(|member| key(group, member)) {
            assert_eq!(db.get(&key).await.unwrap().as_ref(), model.get(&key), "{key:?}");
        }
        // Shorter than the extracted prefix, equal to it, and longer.
        for prefix in (0..3).map(|member| key(group, member).slice(..3 + member as usize)) {
            let mut scan = db.scan_prefix(&prefix, ..).await.unwrap();
            for (key, value) in model.iter().filter(|(key, _)| key.starts_with(&prefix)) {
                let found = scan.next().await.unwrap().map(|row| (row.key, row.value));
                assert_eq!(found, Some((key.clone(), value.clone())), "{prefix:?}");
            }
            assert_eq!(scan.next().await.unwrap(), None, "{prefix:?}");
        }
    }
}

async fn read_as_second_process(dir: &Path, last_round: u64, policies: Policies) {
    let mut model = Model::new();
    for round in 0..=last_round {
        batches(round, &mut model);
    }
    let judges_prefixes = policies[0].supports_prefix_queries();
    let reader = Reader::open(dir, policies).await;
    check(&reader.db, &model).await;
    assert!(reader.skipped(FILTER_KIND_POINT) > 0);
    assert_eq!(reader.skipped(FILTER_KIND_PREFIX) > 0, judges_prefixes);
    reader.db.close().await.unwrap();
    println!("{READER_AGREES}");
}

/// Runs the calling test again in a new process, where it takes the reader's part.
fn check_in_second_process(test: &str, dir: &Path, round: u64) {
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", &format!("model::{test}"), "--nocapture"])
        .env(READER_DIR, dir)
        .env(READER_ROUND, round.to_string())
        .output()
        .unwrap();
    let agrees = String::from_utf8_lossy(&output.stdout).contains(READER_AGREES);
    assert!(output.status.success() && agrees, "{}", String::from_utf8_lossy(&output.stderr));
}

async fn run(test: &str, policies: Policies) {
    if let (Some(dir), Ok(round)) = (env::var_os(READER_DIR), env::var(READER_ROUND)) {
        return read_as_second_process(dir.as_ref(), round.parse().unwrap(), policies).await;
    }

    let dir = tempfile::tempdir().unwrap();
    let dir = dir.path();
    let mut model = Model::new();
    let mut db = writer(dir, policies.clone()).build().await.unwrap();
    for round in 0..ROUNDS {
        // Snapshots keep overwritten versions alive, so the filter is fed repeated keys.
        let before = (db.snapshot().unwrap(), model.clone());
        let mut snapshots = Vec::new();
        for batch in batches(round, &mut model) {
            db.write(batch).await.unwrap();
            snapshots.push(db.snapshot().unwrap());
        }

        if round % 3 == 1 {
            // The rows are in the write-ahead log alone, and reach a table after its replay.
            let options = CloseOptions::default().with_flush_type(Some(FlushType::Wal));
            db.close_with_options(options).await.unwrap();
            db = writer(dir, policies.clone()).build().await.unwrap();
        }
        flush(&db).await;
        if round % 3 == 2 {
            compact(dir, &db).await;
            check(&*before.0, &before.1).await;
        }
        check(&db, &model).await;
        check_in_second_process(test, dir, round);
    }
    db.close().await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn whole_keys() {
    run("whole_keys", vec![Arc::new(cribble("ribbon:bits=10"))]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn keys_and_prefixes_with_bloom_for_small_tables() {
    let policy = cribble("ribbon-compact:fpr=0.1%")
        .with_small_tables(100, "blocked:bits=12".parse().unwrap())
        .with_prefixes(first::<4>());
    run("keys_and_prefixes_with_bloom_for_small_tables", vec![Arc::new(policy)]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn blocked_xor_with_prefixes() {
    let policy = cribble("blocked-xor:fpr=1%").with_prefixes(first::<4>());
    run("blocked_xor_with_prefixes", vec![Arc::new(policy)]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn prefixes_only() {
    let policy = cribble("ribbon:fpr=1%").with_prefixes_only(first::<4>());
    run("prefixes_only", vec![Arc::new(policy)]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn prefixes_by_the_spec() {
    run("prefixes_by_the_spec", vec![Arc::new(cribble("fpr=1%,until=/,nth=every"))]).await;
}

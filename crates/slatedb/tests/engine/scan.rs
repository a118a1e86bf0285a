//! Scans through scan filters must return what they do with no filter, which is what a map does.

use std::collections::BTreeMap;
use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::sync::Arc;

use cribble_slatedb::ScanPolicy;
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::{RngExt, SeedableRng};
use slatedb::bytes::Bytes;
use slatedb::config::ScanOptions;
use slatedb::db_stats::{FILTER_KIND_POINT, FILTER_KIND_PREFIX, FILTER_KIND_RANGE};
use slatedb::{DbIterator, DbReadOps, IterationOrder, WriteBatch};

use crate::support::{Policies, Reader, compact, cribble, first, flush, writer};

const SENSORS: u8 = 8;
/// Sensor 3 has no rows, and a table's key range cannot tell.
const IN_USE: [u8; 7] = [0, 1, 2, 4, 5, 6, 7];
const TIMES: u64 = 2000;

type Model = BTreeMap<Bytes, Bytes>;
type Rows = Vec<(Bytes, Bytes)>;

fn stem(sensor: u8) -> [u8; 2] {
    [b'a' + sensor, b':']
}

/// A stem and a big-endian time. Some are cut short and some run on.
fn key(random: &mut Random, sensor: u8, time: u64) -> Bytes {
    let mut key = [&stem(sensor)[..], &time.to_be_bytes()].concat();
    match random.random_range(0..16) {
        0 => key.truncate(random.random_range(1..10)),
        1 => key.push(b'x'),
        _ => {}
    }
    key.into()
}

/// Mostly short and within a stem. Some are long, cross stems or lack an end.
fn range(random: &mut Random) -> (Bound<Bytes>, Bound<Bytes>) {
    let (sensor, time) = (random.random_range(0..SENSORS), random.random_range(0..TIMES));
    let (last_sensor, last_time) = match random.random_range(0..16) {
        0 => (sensor, time + 1000),
        1 => (sensor + 1, 100),
        _ => (sensor, time + random.random_range(1..40)),
    };
    let mut ends = [key(random, sensor, time), key(random, last_sensor, last_time)];
    ends.sort();
    // SlateDB refuses a range that cannot hold a key.
    if ends[1].starts_with(&ends[0]) {
        return (Included(ends[0].clone()), Included(ends[1].clone()));
    }
    let [lower, upper] = ends.map(|key| match random.random_range(0..33) {
        0 => Unbounded,
        1..17 => Included(key),
        _ => Excluded(key),
    });
    (lower, upper)
}

async fn rows(cursor: Result<DbIterator, slatedb::Error>) -> Rows {
    let (mut cursor, mut rows) = (cursor.unwrap(), Rows::new());
    while let Some(row) = cursor.next().await.unwrap() {
        rows.push((row.key, row.value));
    }
    rows
}

async fn check(db: &(impl DbReadOps + Sync), model: &Model, seed: u64) {
    let random = &mut Random::seed_from_u64(seed);
    let within = |range: (Bound<Bytes>, Bound<Bytes>)| -> Rows {
        model.range(range).map(|(key, value)| (key.clone(), value.clone())).collect()
    };
    for _ in 0..100 {
        let range = range(random);
        let (mut expected, mut options) = (within(range.clone()), ScanOptions::default());
        if random.random_ratio(1, 4) {
            options.order = IterationOrder::Descending;
            expected.reverse();
        }
        let found = rows(db.scan_with_options(range.clone(), &options).await).await;
        assert_eq!(found, expected, "{range:?}");
    }
    for sensor in 0..SENSORS {
        let whole = |time: u64| Bytes::from([&stem(sensor)[..], &time.to_be_bytes()].concat());
        let mut expected = within((Unbounded, Unbounded));
        expected.retain(|(key, _)| key.starts_with(&stem(sensor)));
        assert_eq!(rows(db.scan_prefix(stem(sensor), ..).await).await, expected);

        let time = random.random_range(0..TIMES);
        let part = db.scan_prefix(stem(sensor), time.to_be_bytes()..(time + 30).to_be_bytes());
        let expected = within((Included(whole(time)), Excluded(whole(time + 30))));
        assert_eq!(rows(part.await).await, expected);

        for key in expected.into_iter().map(|row| row.0).chain([whole(time)]) {
            assert_eq!(db.get(&key).await.unwrap().as_ref(), model.get(&key), "{key:?}");
        }
    }
}

/// Returns how many tables were skipped for points, prefixes and ranges.
async fn run(policies: Policies) -> [u64; 3] {
    let dir = tempfile::tempdir().unwrap();
    let (dir, random) = (dir.path(), &mut Random::seed_from_u64(1));
    let (mut model, mut written) = (Model::new(), Vec::<Bytes>::new());
    let db = writer(dir, policies.clone()).build().await.unwrap();
    for round in 0..9u8 {
        let before = (db.snapshot().unwrap(), model.clone());
        let mut batch = WriteBatch::new();
        for _ in 0..150 {
            // Old keys are overwritten and deleted. Each table has new keys for only some sensors.
            let key = if !written.is_empty() && random.random_ratio(1, 3) {
                written[random.random_range(0..written.len())].clone()
            } else {
                let (sensor, time) = (random.random_range(0..3), random.random_range(0..TIMES));
                written.push(key(
                    random,
                    IN_USE[(usize::from(round) + sensor) % IN_USE.len()],
                    time,
                ));
                written[written.len() - 1].clone()
            };
            if random.random_ratio(1, 4) {
                batch.delete(&key);
                model.remove(&key);
            } else {
                let value = Bytes::from(random.random::<u64>().to_string());
                batch.put(&key, &value);
                model.insert(key, value);
            }
        }
        db.write(batch).await.unwrap();
        flush(&db).await;
        if round % 3 == 2 && round < 8 {
            compact(dir, &db).await;
            check(&*before.0, &before.1, round.into()).await;
        }
        check(&db, &model, round.into()).await;
    }
    db.close().await.unwrap();

    let unfiltered = Reader::open(dir, vec![]).await;
    check(&unfiltered.db, &model, 99).await;
    unfiltered.db.close().await.unwrap();
    let reader = Reader::open(dir, policies).await;
    check(&reader.db, &model, 99).await;
    reader.db.close().await.unwrap();
    [FILTER_KIND_POINT, FILTER_KIND_PREFIX, FILTER_KIND_RANGE].map(|kind| reader.skipped(kind))
}

#[tokio::test(flavor = "multi_thread")]
async fn alone_it_is_given_ranges_even_for_prefix_scans() {
    let policy = ScanPolicy::new("scan:bits=20,stem=2".parse().unwrap());
    let [points, prefixes, ranges] = run(vec![Arc::new(policy)]).await;
    assert!(points > 0 && prefixes == 0 && ranges > 50, "{points} {prefixes} {ranges}");
}

#[tokio::test(flavor = "multi_thread")]
async fn beside_a_prefix_policy_it_is_given_prefixes() {
    let policy = ScanPolicy::new("scan:fpr=1%,until=0x3a,step=4".parse().unwrap());
    // It claims prefixes and skips nothing, so every skip is the scan filter's.
    let claims_prefixes = cribble("none").with_prefixes(first::<2>());
    let [points, prefixes, ranges] = run(vec![Arc::new(policy), Arc::new(claims_prefixes)]).await;
    assert!(points > 0 && prefixes > 0 && ranges > 50, "{points} {prefixes} {ranges}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_key_may_have_a_stem_at_every_delimiter() {
    let policy = ScanPolicy::new("scan:fpr=0.1%,until=:,nth=every".parse().unwrap());
    let [points, _, ranges] = run(vec![Arc::new(policy)]).await;
    assert!(points > 0 && ranges > 50, "{points} {ranges}");
}

//! The filters inside a real database, judged by RocksDB's own counts.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use cribble_rocksdb::{Scan, set_filter, set_scan_filter};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rocksdb::perf::set_perf_stats;
use rocksdb::{
    BlockBasedOptions, Cache, DB, Direction, Env, Options, PerfContext, PerfMetric, PerfStatsLevel,
    PlainTableFactoryOptions, SliceTransform, WriteBatch,
};
use tempfile::tempdir;

const SCAN_SPEC: &str = "scan:bits=20,until=;";

fn key(sensor: u8, time: u64) -> Vec<u8> {
    [&[b'a' + sensor, b';'][..], &time.to_be_bytes()].concat()
}

/// With no cache, so that every read of a data block counts.
fn options(table: impl FnOnce(&mut BlockBasedOptions)) -> Options {
    let (mut options, mut block_based) = (Options::default(), BlockBasedOptions::default());
    options.create_if_missing(true);
    options.create_missing_column_families(true);
    options.set_disable_auto_compactions(true);
    block_based.disable_cache();
    table(&mut block_based);
    options.set_block_based_table_factory(&block_based);
    options
}

fn with_both_filters() -> Options {
    let mut options = options(|_| {});
    set_filter(&mut options, "fpr=1%".parse().unwrap()).unwrap();
    set_scan_filter(&mut options, SCAN_SPEC.parse().unwrap()).unwrap();
    options
}

/// Writes a table of a sensor's readings at every hundredth time.
fn write_table(db: &DB, sensor: u8) {
    let mut batch = WriteBatch::default();
    (0..5000).for_each(|n| batch.put(key(sensor, n * 100), "21.5"));
    db.write(batch).unwrap();
    db.flush().unwrap();
}

fn blocks_read(reads: impl FnOnce()) -> u64 {
    set_perf_stats(PerfStatsLevel::EnableCount);
    let mut counts = PerfContext::default();
    counts.reset();
    reads();
    counts.metric(PerfMetric::BlockReadCount)
}

/// The blocks read by 4,000 gets of keys that a sensor's table lacks. It must have the others.
fn wasted_by_gets(db: &DB, sensor: u8) -> u64 {
    assert!((0..5000).all(|n| db.get(key(sensor, n * 100)).unwrap().is_some()));
    blocks_read(|| assert!((0..4000).all(|n| db.get(key(sensor, n * 100 + 1)).unwrap().is_none())))
}

/// The blocks read by 1,000 scans that fall between a sensor's readings.
fn wasted_by_scans(db: &DB, sensor: u8) -> u64 {
    let between = |n: u64| key(sensor, n * 100 + 1)..key(sensor, n * 100 + 30);
    let rows = |n| Scan::new(db, between(n), Direction::Forward).unwrap().count();
    blocks_read(|| assert_eq!((0..1000).map(rows).sum::<usize>(), 0))
}

fn options_file(path: &Path) -> String {
    let files = path.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let latest = files.filter(|file| file.to_string_lossy().contains("OPTIONS-")).max();
    std::fs::read_to_string(latest.unwrap()).unwrap()
}

#[test]
fn filters_are_adopted_and_dropped_with_no_key_lost() {
    let (path, stock) = (tempdir().unwrap(), options(|table| table.set_bloom_filter(10.0, false)));
    write_table(&DB::open(&stock, &path).unwrap(), 0);

    let mut ours = stock.clone();
    set_filter(&mut ours, "fpr=0.1%".parse().unwrap()).unwrap();
    let db = DB::open(&ours, &path).unwrap();
    write_table(&db, 1);
    // At rates of 0.96% and 0.1%, these are 38 ± 6 and 4 ± 2.
    assert!((15..65).contains(&wasted_by_gets(&db, 0)));
    assert!(wasted_by_gets(&db, 1) < 13);
    drop(db);

    // The options that were copied are as they were.
    let db = DB::open(&stock, &path).unwrap();
    assert!(wasted_by_gets(&db, 1) >= 4000);
    assert!(wasted_by_scans(&db, 1) >= 1000);
}

#[test]
fn other_options_are_kept() {
    let (path, mut options) = (tempdir().unwrap(), options(|table| table.set_block_size(777)));
    options.add_compact_on_deletion_collector_factory(100, 10, 0.5);
    set_scan_filter(&mut options, SCAN_SPEC.parse().unwrap()).unwrap();
    set_filter(&mut options, "ribbon:bits=9".parse().unwrap()).unwrap();
    let _db = DB::open(&options, &path).unwrap();
    let saved = options_file(path.path());
    for setting in ["block_size=777", "CompactOnDeletion", "until=0x3b", r"ribbon\:bits=9"] {
        assert!(saved.contains(setting), "{setting} is not in {saved}");
    }
}

#[test]
fn saved_options_restore_both_filters() {
    let path = tempdir().unwrap();
    let db = DB::open(&with_both_filters(), &path).unwrap();
    db.set_options(&[("write_buffer_size", "9000000")]).unwrap();
    drop(db);

    let (env, cache) = (Env::new().unwrap(), Cache::new_lru_cache(0));
    let (options, families) = Options::load_latest(&path, env, false, cache).unwrap();
    let db = DB::open_cf_descriptors(&options, &path, families).unwrap();
    write_table(&db, 0);
    assert!(wasted_by_gets(&db, 0) < 65);
    assert!(wasted_by_scans(&db, 0) < 5);
}

#[test]
fn what_cannot_work_is_refused_by_name() {
    let refusal = |options: &mut Options, spec: &str| {
        set_filter(options, spec.parse().unwrap()).unwrap_err().to_string()
    };
    let mut options = Options::default();
    assert!(refusal(&mut options, "fpr=1%,until=/").contains("prefix_extractor"));
    assert!(refusal(&mut options, "fpr=1%,hash=7").contains("hash="));

    options.set_plain_table_factory(&PlainTableFactoryOptions {
        user_key_length: 0,
        bloom_bits_per_key: 10,
        hash_table_ratio: 0.75,
        index_sparseness: 16,
        huge_page_tlb_size: 0,
        encoding_type: Default::default(),
        full_scan_mode: false,
        store_index_in_file: false,
    });
    assert!(refusal(&mut options, "fpr=1%").contains("PlainTable"));

    options.set_comparator("by-length", Box::new(|a, b| (a.len(), a).cmp(&(b.len(), b))));
    let refused = set_scan_filter(&mut options, SCAN_SPEC.parse().unwrap()).unwrap_err();
    assert!(refused.to_string().contains("by-length"));
}

#[test]
fn a_scan_that_fails_says_so_once() {
    let (path, options) = (tempdir().unwrap(), with_both_filters());
    let db = DB::open(&options, &path).unwrap();
    write_table(&db, 0);
    let table = path.path().join(db.live_files().unwrap()[0].name.trim_start_matches('/'));
    let mut bytes = std::fs::read(&table).unwrap();
    bytes[100] ^= 1;
    std::fs::write(&table, bytes).unwrap();

    let mut scan = Scan::new(&db, key(0, 0)..key(0, 10), Direction::Forward).unwrap();
    assert!(scan.next().unwrap().unwrap_err().to_string().contains("checksum mismatch"));
    assert!(scan.next().is_none());
}

#[test]
fn scans_of_a_column_family_agree_with_a_map() {
    let (path, mut family_options) = (tempdir().unwrap(), with_both_filters());
    family_options.set_prefix_extractor(SliceTransform::create_fixed_prefix(2));
    family_options.set_target_file_size_base(2048);
    let db = DB::open_cf_with_opts(&options(|_| {}), &path, [("series", family_options)]).unwrap();
    let family = db.cf_handle("series").unwrap();

    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    // Mostly short. Some run on into the next sensor.
    let mut any_range = || -> Range<Vec<u8>> {
        let (sensor, time) = (random.random_range(0..5), random.random_range(0..3000));
        let last_sensor = sensor + u8::from(random.random_ratio(1, 30));
        key(sensor, time)..key(last_sensor, time + random.random_range(1..60))
    };
    let (mut model, mut rows_seen) = (BTreeMap::<Vec<u8>, Vec<u8>>::new(), 0);
    for round in 0..12 {
        for n in 0..100 {
            // Some values are empty.
            let (key, value) = (any_range().start, vec![round; n % 20]);
            db.put_cf(&family, &key, &value).unwrap();
            model.insert(key, value);
        }
        let gone = any_range();
        db.delete_range_cf(&family, &gone.start, &gone.end).unwrap();
        model.retain(|key, _| !gone.contains(key));
        db.flush_cf(&family).unwrap();
        if round % 5 == 4 {
            db.compact_range_cf(&family, None::<&[u8]>, None::<&[u8]>);
        }

        for range in (0..100).map(|_| any_range()).chain([gone]) {
            let rows = |direction| {
                let scan = Scan::new_cf(&db, &family, range.clone(), direction).unwrap();
                scan.map(|row| row.map(|(k, v)| (k.into_vec(), v.into_vec())).unwrap())
            };
            let expected = model.range(range.clone()).map(|(k, v)| (k.clone(), v.clone()));
            assert!(rows(Direction::Forward).eq(expected.clone()), "{range:?}");
            assert!(rows(Direction::Reverse).eq(expected.clone().rev()), "{range:?}");
            rows_seen += expected.count();
        }
    }
    assert!(rows_seen > 1000);
}

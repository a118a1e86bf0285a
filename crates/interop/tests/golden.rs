//! Every answer matches that of the engine which wrote the file.

mod common;

use std::fs::{self, File};
use std::io::{self, Cursor, Read, Seek, SeekFrom};

use common::{Case, digits, fixtures, rows};
use cribble::{Family, Filter, KeyHash, Spec};
use cribble_interop::hbase::HashType;
use cribble_interop::{Engine, Search, Status, cassandra, hbase, leveldb, parquet, rocksdb};

/// Checks single and batched answers.
#[track_caller]
fn check(filter: &dyn Filter, case: &Case, expected: impl Fn(&[bool]) -> bool) {
    let probes = case.probes();
    let keys: Vec<&[u8]> = probes.iter().map(|probe| &*probe.key).collect();
    let mut batch: Vec<bool> = probes.iter().map(|probe| !expected(&probe.answers)).collect();
    filter.contains_batch(&keys, &mut batch);
    for (probe, batched) in probes.iter().zip(batch) {
        let (answers, expected) =
            ([filter.contains(&probe.key), batched], expected(&probe.answers));
        assert_eq!(answers, [expected; 2], "{:?} {:02x?}", case.table, probe.key);
    }
}

/// Checks the stated rate against random keys, within four standard deviations of the difference:
/// some stated rates come from a sample as large as this one.
#[track_caller]
fn check_rate(filter: &dyn Filter, case: &Case) {
    const PROBES: usize = 30_000;
    let mut rng = fastrand::Rng::with_seed(7);
    let passed = (0..PROBES).filter(|_| filter.contains(&rng.u128(..).to_le_bytes())).count();
    let expected = filter.expected_fpr() * PROBES as f64;
    let allowed = 4.0 * (2.0 * expected).sqrt() + 3.0;
    let close = (passed as f64 - expected).abs() <= allowed;
    assert!(close, "{:?}: {passed} passed, {expected:.1} expected", case.table);
}

/// An engine's cases, each of which is recognised as its own.
fn cases(engine: Engine) -> impl Iterator<Item = Case> {
    let all = Case::all(&engine.to_string().to_lowercase()).into_iter();
    all.inspect(move |case| assert_eq!(Engine::detect(&case.table).unwrap(), Some(engine)))
}

#[test]
fn a_partitioned_filter_has_the_rate_that_lookups_meet() {
    // One partition has only a few keys, and passes next to none.
    let file = File::open(fixtures().join("folders/rocksdb-uneven.sst")).unwrap();
    let table = rocksdb::Table::read(file).unwrap();
    let rates = Vec::from_iter(table.filters().map(|filter| filter.expected_fpr()));
    assert!(rates.len() == 3 && rates[1] < rates[0] / 100.0, "{rates:?}");
    let keys = 830;
    assert_eq!(table.report().entries, Some(keys + 1));
    let absent = (0..keys).flat_map(|key| (0..100).map(move |i| format!("user{key:04}.{i}")));
    let measured = absent.filter(|key| table.contains(key.as_bytes())).count() as f64;
    let expected = table.report().filters[0].fpr.unwrap() * 100.0 * keys as f64;
    assert!((measured - expected).abs() < 4.0 * expected.sqrt(), "{measured} for {expected}");
}

#[test]
fn rocksdb_tables() {
    for case in cases(Engine::RocksDb) {
        let table = rocksdb::Table::read(File::open(&case.table).unwrap()).unwrap();
        check(&table, &case, |answers| answers[0]);

        let listed = case.meta["filters"].as_array().unwrap();
        assert_eq!(table.filters().len(), listed.len());
        for (filter, listed) in table.filters().zip(listed) {
            assert_eq!(listed["length"], filter.size_in_bytes());
            check_rate(&filter, &case);
        }
        match &table.report().filters[..] {
            [] => assert_eq!((table.report().status, listed.len()), (Status::NoFilter, 0)),
            [filter, ..] => assert_eq!(case.meta["filter_entries"], filter.keys),
        }
    }
}

#[test]
fn leveldb_tables() {
    for case in cases(Engine::LevelDb) {
        let table = leveldb::Table::read(File::open(&case.table).unwrap()).unwrap();
        assert_eq!(table.doubt(), None);
        check(&table, &case, |answers| answers[0]);
        table.filters().take(2).for_each(|filter| check_rate(&filter, &case));

        let listed = case.meta["filters"].as_array().unwrap();
        let entries: u64 = listed.iter().map(|filter| filter["entries"].as_u64().unwrap()).sum();
        let report = table.report();
        assert_eq!((report.status, report.filters[0].keys), (Status::Ok, entries));
        assert_eq!(case.meta["filter_block"]["length"], report.filters[0].bytes);
    }
}

/// A search may also rule a key out by the table's range, but never one that was stored.
#[test]
fn a_search_passes_what_was_stored_and_no_more_than_the_engine() {
    for engine in ["rocksdb", "leveldb", "cassandra", "hbase", "parquet"] {
        let (mut passed, mut by_engine) = (0, 0);
        for case in Case::all(engine) {
            let run = |keys: Vec<Vec<u8>>| {
                let column = case.meta["column"].as_str().unwrap_or_default();
                let search = Search::new(keys).with_column(column).with_stored_bytes();
                search.run(case.file()).unwrap().keys
            };
            let stored = fs::read_to_string(case.folder.join("keys.hex")).unwrap();
            let rows = stored.lines().map(|line| hex::decode(line.split('\t').next().unwrap()));
            let stored: Vec<_> = rows.map(Result::unwrap).collect();
            assert!(run(stored.clone()).into_iter().eq(0..stored.len()), "{:?}", case.table);

            let probes = case.probes();
            if probes.iter().all(|probe| probe.qualifier.is_none()) {
                let found = run(probes.iter().map(|probe| probe.key.clone()).collect());
                assert!(found.iter().all(|&key| probes[key].answers.contains(&true)));
                passed += found.len();
                by_engine += probes.iter().filter(|probe| probe.answers.contains(&true)).count();
            }
        }
        assert!(3 * passed > by_engine, "{engine}: {passed} of {by_engine}");
    }
}

#[test]
fn cassandra_tables() {
    for case in cases(Engine::Cassandra) {
        let table = cassandra::Table::open(&case.table).unwrap();
        check(&table, &case, |answers| answers[0]);
        check_rate(&table, &case);

        let name = case.table.file_name().unwrap().to_str().unwrap();
        let (bytes, variant) = (case.bytes(), cassandra::Variant::of_file_name(name).unwrap());
        check(&cassandra::Bloom::new(&bytes, variant).unwrap(), &case, |answers| answers[0]);
        check_estimate(table.report().filters[0].keys, &case);
    }
}

fn check_estimate(estimate: u64, case: &Case) {
    let keys = case.meta["key_count"].as_u64().unwrap();
    assert!(estimate.abs_diff(keys) <= 3 + keys / 8, "{:?}: {estimate} for {keys}", case.table);
}

#[test]
fn hbase_tables() {
    for case in cases(Engine::HBase) {
        let table = hbase::Table::read(File::open(&case.table).unwrap()).unwrap();
        assert_eq!(table.doubt(), None);
        check(&table, &case, |answers| answers[0] || table.is_by_column());
        for probe in case.probes() {
            let general = table.contains_column(&probe.key, &probe.qualifier.unwrap_or_default());
            let answers = [general, table.contains_delete_family(&probe.key)];
            assert_eq!(answers, *probe.answers, "{:?} {:02x?}", case.table, probe.key);
        }
        table.chunks().for_each(|chunk| check_rate(&chunk, &case));

        let listed = ["general", "delete_family"].map(|name| case.meta[name]["keys"].as_u64());
        let counts = table.report().filters.into_iter().map(|filter| filter.keys);
        assert!(counts.eq(listed.into_iter().flatten()), "{:?}", case.table);
    }
}

#[test]
fn parquet_tables() {
    for case in cases(Engine::Parquet) {
        let mut table = parquet::Table::read(File::open(&case.table).unwrap()).unwrap();
        let name = case.meta["column"].as_str().unwrap();
        let column = table.column(name).unwrap();
        check(&column, &case, |answers| answers.contains(&true));
        check_rate(&column, &case);
        assert_eq!(column.row_groups().len(), case.probes()[0].answers.len());
        for (group, filter) in column.row_groups().enumerate() {
            match filter {
                Some(filter) => check(&filter, &case, |answers| answers[group]),
                None => check(&column, &case, |answers| answers[group]),
            }
        }
        if let [filter] = &table.report(Some(name)).unwrap().filters[..] {
            check_estimate(filter.keys, &case);
        }
    }
}

#[test]
fn verdicts() {
    for (name, status) in [
        ("rocksdb/no-filter", Status::NoFilter),
        ("rocksdb/partitioned-prefix", Status::Ok),
        ("cassandra/md-high-bytes", Status::Ok),
        ("hbase/no-filter", Status::NoFilter),
        ("hbase/row-one-key", Status::Ok),
        ("parquet/arrow-no-filter", Status::NoFilter),
        ("parquet/arrow-overfull", Status::Overfull),
        ("parquet/arrow-row-groups", Status::Ok),
    ] {
        assert_eq!(Case::fixture(name).file().report(None).unwrap().status, status, "{name}");
    }
}

#[test]
fn the_forecast_ribbon_is_the_one_that_would_be_built() {
    let report = Case::fixture("rocksdb/partitioned-v6-delta").file().report(None).unwrap();
    let filter = &report.filters[0];
    let hashes: Vec<_> = (0..filter.keys).map(KeyHash::of_u64).collect();
    let spec = Spec::with_fpr(Family::Ribbon, filter.fpr.unwrap()).unwrap();
    let built = spec.build(&hashes).unwrap().size_in_bytes() as u64;
    let forecast = filter.ribbon_bytes().unwrap();
    assert!(forecast.abs_diff(built) <= built / 20, "{forecast} for {built}");
    assert!(forecast < filter.bytes);
}

/// Compares a table of hashes, by input length, with what `hashes` gives in hex.
fn check_hashes(engine: &str, hashes: impl Fn(&[u8]) -> Vec<String>) {
    for row in rows(&fixtures().join(engine).join("vectors/hashes.tsv")) {
        let n: usize = row[0].parse().unwrap();
        let input: Vec<u8> = (0..n).map(|i| (167 * i + 13 * n + i / 256) as u8).collect();
        assert_eq!(hashes(&input), row[1..], "{engine}, length {n}");
    }
}

#[test]
fn hash_tables() {
    check_hashes("rocksdb", |key| {
        vec![format!("{:016x}", rocksdb::hash64(key)), format!("{:08x}", rocksdb::hash32(key))]
    });
    check_hashes("cassandra", |key| {
        <[u64; 2]>::from(cassandra::hash(key)).map(|hash| format!("{hash:016x}")).into()
    });
    check_hashes("hbase", |key| {
        let types = [HashType::Jenkins, HashType::Murmur, HashType::Murmur3];
        let hashes = types.into_iter().flat_map(|hash| <[u32; 2]>::from(hash.hash(key)));
        hashes.map(|hash| format!("{hash:08x}")).collect()
    });
}

fn check_markers(engine: &str, contains: impl Fn(&[u8], &[u8]) -> bool) {
    let path = fixtures().join(engine).join("vectors/markers.tsv");
    let text = fs::read_to_string(&path).unwrap();
    let probes = text.lines().find_map(|line| line.strip_prefix("# probes: ")).unwrap();
    for row in rows(&path) {
        let bytes = hex::decode(&row[1]).unwrap();
        let answers = probes.split(' ').map(|key| contains(&bytes, &hex::decode(key).unwrap()));
        assert_eq!(answers.collect::<Vec<_>>(), digits(&row[2]), "{}", row[0]);
    }
}

#[test]
fn markers() {
    check_markers("rocksdb", |bytes, key| rocksdb::FilterBlock::new(bytes).contains(key));
    check_markers("leveldb", |bytes, key| leveldb::Bloom::new(bytes).contains(key));
}

/// A file that counts the bytes read from it.
struct Counted(Cursor<Vec<u8>>, usize);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|count| self.1 += count)
    }
}

impl Seek for Counted {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

#[test]
fn only_the_filter_and_what_locates_it_is_read() {
    // The allowance is for the footer and metadata; an HFile's trailer alone takes 4,096 bytes.
    let check = |name: &str, allowance: usize, read: &dyn Fn(&mut Counted) -> usize| {
        let mut file = Counted(Cursor::new(Case::fixture(name).bytes()), 0);
        let most = read(&mut file) + allowance;
        assert!(file.1 <= most, "{name}: read {} bytes, not {most}", file.1);
        assert!(2 * most < file.0.get_ref().len(), "{name} is too small to tell");
    };
    for name in ["rocksdb/ribbon-small", "rocksdb/partitioned-v6-delta"] {
        check(name, 1500, &|file| rocksdb::Table::read(file).unwrap().size_in_bytes());
    }
    check("hbase/row-delete-family", 4096 + 2000, &|file| {
        hbase::Table::read(file).unwrap().size_in_bytes()
    });
    check("parquet/arrow-row-groups", 1000, &|file| {
        parquet::Table::read(file).unwrap().column("k").unwrap().size_in_bytes()
    });
}

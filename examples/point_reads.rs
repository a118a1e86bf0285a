//! Point reads over 20 sorted files on disk: with no filters, with the same Bloom filter on each,
//! with ribbons that the planner sized from the same memory, and with one locator over them all.
//!
//! ```text
//! cargo run --release --example point_reads
//! ```

use std::error::Error;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};

use cribble::lsm::{Allocation, Budget, Level, Sizing};
use cribble::{AnyFilter, Family, Filter, HashFilter, KeyHash, Locator, LocatorBuilder};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The keys of each file, newest first: five tiers of four runs whose key ranges all overlap.
const TIERS: [u64; 5] = [1_000, 4_000, 16_000, 64_000, 256_000];
const RUNS_A_TIER: usize = 4;
const BITS_A_KEY: u64 = 8;
const READS: u64 = 100_000;
const HIT_RATE: f64 = 0.5;

/// A record is a key and a value of eight bytes each.
const RECORD: usize = 16;
const BLOCK: usize = 4096;

type Key = [u8; 8];

/// Scatters the keys over the key space. The multiplier is odd, so no two numbers share a key.
fn key(number: u64) -> Key {
    number.wrapping_mul(0x9E37_79B9_7F4A_7C15).to_be_bytes()
}

/// A sorted file. Only the first key of each block stays in memory.
struct Table {
    file: File,
    len: usize,
    first_keys: Vec<Key>,
}

impl Table {
    fn write(numbers: std::ops::Range<u64>) -> Result<Self> {
        let mut records: Vec<_> = numbers.map(|n| [key(n), n.to_le_bytes()]).collect();
        records.sort_unstable();
        let mut file = tempfile::tempfile()?;
        file.write_all(records.as_flattened().as_flattened())?;
        let first_keys = records.iter().step_by(BLOCK / RECORD).map(|[key, _]| *key).collect();
        Ok(Self { file, len: records.len() * RECORD, first_keys })
    }

    fn read(&self, offset: usize, len: usize) -> Result<Vec<[Key; 2]>> {
        let mut records = vec![[[0; 8]; 2]; len.min(self.len - offset) / RECORD];
        (&self.file).seek(SeekFrom::Start(offset as u64))?;
        (&self.file).read_exact(records.as_flattened_mut().as_flattened_mut())?;
        Ok(records)
    }

    /// Costs one read of the file.
    fn get(&self, key: Key) -> Result<Option<u64>> {
        let block = self.first_keys.partition_point(|first| *first <= key).saturating_sub(1);
        let records = self.read(block * BLOCK, BLOCK)?;
        let found = records.binary_search_by_key(&key, |[key, _]| *key);
        Ok(found.ok().map(|at| u64::from_le_bytes(records[at][1])))
    }
}

fn build_filters(tables: &[Table], allocation: &Allocation) -> Result<Vec<AnyFilter>> {
    let build = |(table, level): (&Table, &Sizing)| {
        let mut builder = level.spec.builder();
        table.read(0, table.len)?.iter().for_each(|[key, _]| builder.add(key));
        Ok(builder.finish()?)
    };
    tables.iter().zip(&allocation.levels).map(build).collect()
}

/// A table's place is its position, so a lookup names the newest first.
fn build_locator(tables: &[Table]) -> Result<Locator> {
    let mut builder = LocatorBuilder::new(0.01)?;
    for (place, table) in (0..).zip(tables) {
        table.read(0, table.len)?.iter().for_each(|[key, _]| builder.add(place, key));
    }
    Ok(builder.finish()?)
}

/// Looks up `READS` keys, each in the tables that are its `candidates`. Checks every answer, and
/// returns how many file reads that took.
fn count_reads<'a, I>(keys: u64, candidates: impl Fn(KeyHash) -> I) -> Result<u64>
where
    I: Iterator<Item = &'a Table>,
{
    let mut file_reads = 0;
    for read in 0..READS {
        // Evenly spaced numbers, of which those below `keys` are in the files.
        let number = ((read * keys) as f64 / READS as f64 / HIT_RATE) as u64;
        let mut value = None;
        for table in candidates(KeyHash::of(&key(number))) {
            file_reads += 1;
            value = table.get(key(number))?;
            if value.is_some() {
                break;
            }
        }
        assert_eq!(value, (number < keys).then_some(number));
    }
    Ok(file_reads)
}

fn main() -> Result<()> {
    let sizes = TIERS.map(|keys| [keys; RUNS_A_TIER]).concat();
    let (mut tables, mut keys) = (Vec::new(), 0);
    for size in &sizes {
        tables.push(Table::write(keys..keys + size)?);
        keys += size;
    }

    let budget = Budget::new(keys * BITS_A_KEY / 8).with_hit_rate(HIT_RATE);
    let plan = |family| {
        let levels = sizes.iter().map(|&keys| Level::new(keys).with_family(family));
        budget.plan(&levels.collect::<Vec<_>>())
    };
    let setups = [
        ("no filters", plan(Family::None)?.best),
        ("uniform Bloom", plan(Family::Blocked)?.uniform),
        ("planned ribbons", plan(Family::Ribbon)?.best),
    ];

    let hits = (HIT_RATE * READS as f64) as u64;
    println!("{READS} reads, of which {hits} find their key, over {keys} keys in 20 files\n");
    println!("                 filter bytes  file reads    forecast      wasted    forecast");
    let report = |name: &str, bytes: usize, counted: u64, wasted_a_read: f64| {
        let forecast = (wasted_a_read * READS as f64).round() as u64;
        let (in_all, wasted) = (hits + forecast, counted - hits);
        println!("{name:<17}{bytes:>12}{counted:>12}{in_all:>12}{wasted:>12}{forecast:>12}");
    };
    for (name, allocation) in setups {
        let filters = build_filters(&tables, &allocation)?;
        let bytes: usize = filters.iter().map(|filter| filter.as_bytes().len()).sum();
        let counted = count_reads(keys, |hash| {
            let passed = tables.iter().zip(&filters).filter(move |(_, it)| it.contains_hash(hash));
            passed.map(|(table, _)| table)
        })?;
        report(name, bytes, counted, allocation.wasted_reads);
    }

    // It makes one lookup where the filters make up to twenty probes, and takes more memory for it.
    let locator = build_locator(&tables)?;
    let counted = count_reads(keys, |hash| locator.places(hash).map(|at| &tables[at as usize]))?;
    // A key that shares a fingerprint wastes a read if it is absent, or in an older table than its twin.
    let same_table: f64 = sizes.iter().map(|&size| (size as f64 / keys as f64).powi(2)).sum();
    let wasted = locator.expected_fpr() * (1.0 - HIT_RATE + HIT_RATE * (1.0 - same_table) / 2.0);
    report("one locator", locator.size_in_bytes(), counted, wasted);
    Ok(())
}

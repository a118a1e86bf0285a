//! Probes `Int64Array`s against 100,000 keys, hashing and the mask included, beside a hashbrown set
//! and the parquet crate's `Sbbf`.
//!
//! All take turns on the same batches, and each one's median counts.

use std::hint::black_box;
use std::time::Instant;

use arrow_array::{BooleanArray, Int64Array};
use arrow_buffer::BooleanBuffer;
use clap::{Command, arg, value_parser};
use cribble::{Filter, KeyHash};
use parquet::bloom_filter::Sbbf;
use report::{median, ns, percent};
use twox_hash::XxHash64;

const KEYS: u64 = 100_000;
const BATCH: u64 = 8192;

type Probe<'a> = Box<dyn Fn(&Int64Array) -> BooleanArray + 'a>;

/// Distinct numbers give distinct keys, in no order.
fn key(number: u64) -> i64 {
    KeyHash::of_u64(number).to_raw() as i64
}

fn batches(count: u64, percent_present: u64) -> Vec<Int64Array> {
    let row = |row: u64| {
        let dice = key(!row) as u64;
        key(if dice % 100 < percent_present { dice / 100 % KEYS } else { KEYS + row })
    };
    (0..count).map(|batch| (batch * BATCH..(batch + 1) * BATCH).map(row).collect()).collect()
}

fn by_row(array: &Int64Array, test: impl Fn(&i64) -> bool) -> BooleanArray {
    let values = &array.values()[..];
    BooleanBuffer::collect_bool(values.len(), |row| test(&values[row])).into()
}

/// Nanoseconds a row.
fn time(batches: &[Int64Array], probe: &Probe) -> f64 {
    let start = Instant::now();
    batches.iter().for_each(|batch| drop(black_box(probe(black_box(batch)))));
    start.elapsed().as_secs_f64() * 1e9 / (BATCH as usize * batches.len()) as f64
}

fn main() {
    let args = Command::new("peers/compare arrow")
        .args([
            arg!(--rounds <N> "How many samples each probe gets")
                .value_parser(value_parser!(u32).range(1..))
                .default_value("31"),
            arg!(--smoke "Runs once, at toy sizes"),
        ])
        .get_matches();
    let rounds: u32 = *args.get_one("rounds").expect("it has a default");
    let (count, rounds) = if args.get_flag("smoke") { (2, 1) } else { (64, rounds) };

    let members: Int64Array = (0..KEYS).map(key).collect();
    let set: hashbrown::HashSet<i64> = members.values().iter().copied().collect();
    let mut sbbf = Sbbf::new_with_ndv_fpp(KEYS, 0.01).expect("a valid rate");
    members.values().iter().for_each(|member| sbbf.insert(member));
    let sbbf_batch = |array: &Int64Array| {
        let hash = |value: &i64| XxHash64::oneshot(0, &value.to_le_bytes());
        sbbf.check_hashes(&array.values().iter().map(hash).collect::<Vec<_>>()).into()
    };
    let sbbf_bytes = 32 * sbbf.num_blocks();
    let mut subjects: Vec<(&str, usize, Probe)> = vec![
        ("hashbrown", set.allocation_size(), Box::new(|a| by_row(a, |v| set.contains(v)))),
        ("Sbbf::check", sbbf_bytes, Box::new(|a| by_row(a, |v| sbbf.check(v)))),
        ("Sbbf::check_hashes", sbbf_bytes, Box::new(sbbf_batch)),
    ];
    for (name, spec) in
        [("**blocked-xor**", "blocked-xor:fpr=1%"), ("**blocked**", "blocked:fpr=1%")]
    {
        let filter = cribble_arrow::build(spec.parse().expect("a spec"), &members).expect("memory");
        let bytes = filter.size_in_bytes();
        let probe = move |array: &Int64Array| cribble_arrow::contains(&filter, array).unwrap();
        subjects.push((name, bytes, Box::new(probe)));
    }

    let passed = |batches: &[Int64Array], probe: &Probe| -> usize {
        batches.iter().map(|batch| probe(batch).true_count()).sum()
    };
    let absent = batches(count, 0);
    let about = |(name, bytes, probe): &(&str, usize, Probe)| {
        assert_eq!(probe(&members).false_count(), 0, "{name} lost a key");
        let rate = passed(&absent, probe) as f64 / (BATCH * count) as f64;
        vec![name.to_string(), format!("{:.1}", 8.0 * *bytes as f64 / KEYS as f64), percent(rate)]
    };
    let mut rows = Vec::from_iter(subjects.iter().map(about));
    for batches in [&absent, &batches(count, 50)] {
        let mut times = vec![Vec::new(); subjects.len()];
        for _ in 0..rounds {
            for (times, (_, _, probe)) in times.iter_mut().zip(&subjects) {
                times.push(time(batches, probe));
            }
        }
        rows.iter_mut().zip(times).for_each(|(row, times)| row.push(ns(median(times))));
    }
    let header = ["Filter", "Bits a key", "Rate", "No row present", "Half present"];
    println!("{}", report::table(header, rows));
}

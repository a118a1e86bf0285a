//! Measures the scan filter beside other range filters. docs/benchmarks.md gives the method.

mod subjects;
mod workload;

use std::alloc::System;
use std::hint::black_box;
use std::time::{Duration, Instant};

use cap::Cap;
use clap::{Command, arg, value_parser};
use regex_lite::Regex;
use report::{median, ns, percent};
use subjects::{Cribble, Passes, Subject};
use workload::Workload;

/// A filter's size is what it leaves allocated, since not every peer states it.
#[global_allocator]
static ALLOCATOR: Cap<System> = Cap::new(System, usize::MAX);

/// The columns of [`Row`].
const HEADER: [&str; 10] = [
    "Keys",
    "Filter",
    "Bits a key",
    "Rate: anywhere",
    "beside",
    "Probe: anywhere",
    "beside",
    "batch",
    "Build: sorted",
    "shuffled",
];

fn main() {
    let args = Command::new("peers/compare scan")
        .args([
            arg!([REGEX] "Picks the rows whose workload/filter matches, as in dense/grafite")
                .value_parser(Regex::new),
            arg!(--keys <N> "So many keys [default: 1M, and for random ones 100M too]")
                .value_parser(value_parser!(u32).range(10_000..)),
            arg!(--seconds <N> "For how long the filters take turns on each workload")
                .value_parser(value_parser!(u64).range(1..))
                .default_value("4"),
            arg!(--smoke "Runs once, at toy sizes"),
        ])
        .get_matches();
    let smoke = args.get_flag("smoke");
    let seconds = Duration::from_secs(*args.get_one("seconds").expect("it has a default"));
    let (turns, ranges) = if smoke { (Duration::ZERO, 1000) } else { (seconds, 1_000_000) };
    let keys = args.get_one::<u32>("keys").map(|&keys| keys as usize).or(smoke.then_some(10_000));

    let plan = ["random", "sparse", "dense"].map(|name| (name, keys.unwrap_or(1_000_000)));
    let mut lines = Vec::new();
    for (name, keys) in plan.into_iter().chain(keys.is_none().then_some(("random", 100_000_000))) {
        let mut subjects = vec![
            if name == "random" { subject::<Cribble<8>>() } else { subject::<Cribble<12>>() },
            subject::<grafite::RangeFilter>(),
            subject::<range_filters::Diva>(),
            subject::<rsurf::surf::Surf>(),
        ];
        subjects.retain(|&(filter, most_keys, _)| {
            let is_picked = |pattern: &Regex| pattern.is_match(&format!("{name}/{filter}"));
            keys <= most_keys && args.get_one("REGEX").is_none_or(is_picked)
        });
        if subjects.is_empty() {
            continue;
        }
        let workload = match name {
            "random" => Workload::random(keys, ranges),
            "sparse" => Workload::readings(keys, ranges, 10_000),
            _ => Workload::readings(keys, ranges, 60),
        };
        let count =
            if keys % 1_000_000 == 0 { format!("{}M", keys / 1_000_000) } else { keys.to_string() };
        let rows = take_turns(&workload, &subjects, turns);
        lines.extend(rows.iter().map(|row| row.cells(format!("{count} {name}"))));
    }
    println!("{}", report::table(HEADER, lines));
}

/// A filter's name, the most keys that it takes, and its measurement.
type Measure = (&'static str, usize, fn(&Workload, Duration) -> Row);

fn subject<S: Subject>() -> Measure {
    (S::NAME, S::MOST_KEYS, measure::<S>)
}

/// Each filter's best times. Turns keep a busy spell of the machine from spoiling any one's.
fn take_turns(workload: &Workload, subjects: &[Measure], turns: Duration) -> Vec<Row> {
    let patience = turns / 40;
    let mut rows = Vec::from_iter(subjects.iter().map(|it| (it.2)(workload, patience)));
    let (begun, is_quick) = (Instant::now(), |row: &Row| row.took < turns / 2);
    while begun.elapsed() < turns && rows.iter().any(is_quick) {
        for (subject, row) in subjects.iter().zip(&mut rows).filter(|(_, row)| is_quick(row)) {
            for (best, time) in row.times.iter_mut().zip((subject.2)(workload, patience).times) {
                *best = best.min(time);
            }
        }
    }
    rows
}

struct Row {
    name: &'static str,
    bits: f64,
    rates: [f64; 2],
    /// In nanoseconds, or NaN for a call that the filter lacks.
    times: [f64; 5],
    /// How long it took to measure.
    took: Duration,
}

impl Row {
    fn cells(&self, keys: String) -> Vec<String> {
        let name = if self.name == "cribble" { "**cribble**" } else { self.name };
        let times = self.times.map(|time| if time.is_nan() { String::new() } else { ns(time) });
        let about = [keys, name.into(), format!("{:.1}", self.bits)];
        about.into_iter().chain(self.rates.map(percent)).chain(times).collect()
    }
}

/// `patience` is how long one measurement goes on for, once it has a result.
fn measure<S: Subject>(workload: &Workload, patience: Duration) -> Row {
    let Workload { sorted, shuffled, anywhere, beside_keys } = workload;
    let begun = Instant::now();
    let from_sorted = build::<S>(sorted, patience).1;
    let before = ALLOCATOR.allocated();
    let (mut filter, from_shuffled) = build::<S>(shuffled, patience);
    let bytes = filter.size().unwrap_or(ALLOCATOR.allocated() - before);
    let mut probe = |passes, starts| probe(&mut filter, passes, starts, 5 * patience);
    let (rate, time) = probe(S::passes, anywhere);
    let (rate_beside, time_beside) = probe(S::passes, beside_keys);
    let batch = S::BATCHES.map_or(f64::NAN, |passes| probe(passes, anywhere).1);
    let found = probe(S::passes, &shuffled[..shuffled.len().min(100_000)]).0;
    assert!(found == 1.0, "{} lost a key", S::NAME);
    Row {
        name: S::NAME,
        bits: 8.0 * bytes as f64 / sorted.len() as f64,
        rates: [rate, rate_beside],
        times: [time, time_beside, batch, from_sorted, from_shuffled],
        took: begun.elapsed(),
    }
}

/// A filter, and the best time a key of two builds or more. A virtual machine may give free memory
/// back to its host, and then the first build pays for touching it.
fn build<S: Subject>(keys: &[u64], patience: Duration) -> (S, f64) {
    let begun = Instant::now();
    drop(black_box(S::build(keys)));
    let mut best = begun.elapsed();
    loop {
        let start = Instant::now();
        let filter = black_box(S::build(keys));
        best = best.min(start.elapsed());
        if begun.elapsed() > patience {
            return (filter, best.as_nanos() as f64 / keys.len() as f64);
        }
    }
}

/// The share that pass, and the median time of a probe over rounds of a thousand. A filter too slow
/// for all the ranges gets as many as it has time for.
fn probe<S>(filter: &mut S, passes: Passes<S>, starts: &[u64], patience: Duration) -> (f64, f64) {
    const ROUND: usize = 1000;
    let (begun, mut passed, mut times) = (Instant::now(), 0, Vec::new());
    for round in starts.chunks_exact(ROUND) {
        let start = Instant::now();
        passed += black_box(passes(filter, black_box(round)));
        times.push(start.elapsed().as_nanos() as f64 / ROUND as f64);
        if begun.elapsed() > patience {
            break;
        }
    }
    (passed as f64 / (ROUND * times.len()) as f64, median(times))
}

//! Measures the dynamic filter beside quotient and cuckoo filters. docs/benchmarks.md gives the method.

mod subjects;

use std::hint::black_box;
use std::ops::Range;
use std::time::Instant;

use clap::{Command, arg, value_parser};
use report::{median, ns};
use subjects::{Subject, Xxh3};

const HEADER: [&str; 12] = [
    "Keys",
    "Filter",
    "Bits a key",
    "Rate",
    "Probe: absent",
    "member",
    "batch",
    "Insert",
    "slowest, µs",
    "Remove",
    "Replace",
    "Lost keys",
];

/// Inserts are timed in runs, since reading the clock takes longer than one does.
const RUN: usize = 64;

/// But so many are timed singly at the start, where each may be the first to touch a huge page.
const SINGLY: u64 = 512;

/// What one table asks of each filter.
#[derive(Clone, Copy)]
struct Job {
    keys: u64,
    is_grown: bool,
    probes: u64,
    rounds: usize,
}

/// One life of a filter.
struct Life {
    bits: f64,
    rate: f64,
    /// In the order of [`HEADER`], without the slowest insert.
    times: [Option<f64>; 6],
    /// The time of each run of [`RUN`] inserts.
    runs: Vec<f64>,
    lost: u64,
}

fn main() {
    let args = Command::new("peers/compare dynamic")
        .args([
            arg!([NAME] ... "Only the filters whose names start with one of these"),
            arg!(--keys <N> ... "So many keys [default: 100k, 120k and 30M]")
                .value_parser(value_parser!(u64).range(1000..=1_000_000_000)),
            arg!(--only <TABLE> "Only the filters that were given a capacity, or those that grew")
                .value_parser(["sized", "grown"]),
            arg!(--smoke "Runs once, at toy sizes"),
        ])
        .get_matches();
    let smoke = args.get_flag("smoke");
    let names: Vec<&String> = args.get_many("NAME").into_iter().flatten().collect();
    let subjects = [
        subject::<cribble::DynamicFilter>(),
        subject::<qfilter::Filter>(),
        subject::<cuckoofilter::CuckooFilter<Xxh3>>(),
        subject::<atomic_cuckoo_filter::CuckooFilter<Xxh3>>(),
        subject::<scalable_cuckoo_filter::ScalableCuckooFilter<u64, Xxh3>>(),
        subject::<autoscale_cuckoo_filter::CuckooFilter<u64, Xxh3>>(),
    ];
    let is_wanted = |name: &str| names.is_empty() || names.iter().any(|it| name.starts_with(*it));

    // The peers' sizes double. 100k keys fill three quarters of one, and 120k and 30M nine tenths.
    let tables: [(_, _, &[u64]); 2] = [
        ("sized", "Given a capacity, and filled to it:", &[100_000, 120_000, 30_000_000]),
        ("grown", "Grown from nothing:", &[100_000, 30_000_000]),
    ];
    for (table, caption, sizes) in tables {
        if args.get_one::<String>("only").is_some_and(|only| only != table) {
            continue;
        }
        let sizes = match args.get_many("keys") {
            Some(keys) => keys.copied().collect(),
            None if smoke => vec![5000],
            None => sizes.to_vec(),
        };
        let mut rows = Vec::new();
        for keys in sizes {
            let rounds = if smoke { 1 } else { (1_000_000 / keys as usize).min(15) | 1 };
            let probes = if smoke { keys } else { (3 * keys).min(2_000_000) };
            let job = Job { keys, is_grown: table == "grown", probes, rounds };
            let wanted = subjects.iter().filter(|(name, _)| is_wanted(name));
            rows.extend(wanted.filter_map(|(_, row)| row(job)));
        }
        println!("{caption}\n\n{}\n", report::table(HEADER, rows));
    }
}

type Row = fn(Job) -> Option<Vec<String>>;

fn subject<S: Subject>() -> (&'static str, Row) {
    (S::NAME, row::<S>)
}

fn row<S: Subject>(job: Job) -> Option<Vec<String>> {
    let lives: Vec<_> = (0..job.rounds).map(|_| life::<S>(job)).collect::<Option<_>>()?;
    let [absent, member, batch, insert, remove, replace] = std::array::from_fn(|column| {
        let times: Option<Vec<_>> = lives.iter().map(|life| life.times[column]).collect();
        times.map_or_else(String::new, |times| ns(median(times)))
    });
    let Life { bits, rate, lost, .. } = lives[0];
    let keys = match job.keys {
        keys if keys % 1_000_000 == 0 => format!("{}M", keys / 1_000_000),
        keys if keys % 1000 == 0 => format!("{}k", keys / 1000),
        keys => keys.to_string(),
    };
    // Each run counts with its best time, which leaves out most of the machine's own pauses.
    let best = |run: usize| lives.iter().map(|life| life.runs[run]).fold(f64::MAX, f64::min);
    let slowest = ns((0..lives[0].runs.len()).map(best).fold(0.0, f64::max) / 1000.0);
    let facts = [keys, S::NAME.into(), format!("{bits:.1}"), format!("{:.3}%", 100.0 * rate)];
    let times = [absent, member, batch, insert, slowest, remove, replace, lost.to_string()];
    Some(facts.into_iter().chain(times).collect())
}

/// The time for each key in ns, and how many of them gave true.
#[inline(never)]
fn time(keys: Range<u64>, mut work: impl FnMut(u64) -> bool) -> (f64, u64) {
    let (start, count) = (Instant::now(), keys.end - keys.start);
    let passed = black_box(keys).map(|key| u64::from(work(key))).sum();
    (start.elapsed().as_nanos() as f64 / count as f64, black_box(passed))
}

/// Fills a filter, probes it, replaces some keys, and removes some.
fn life<S: Subject>(job: Job) -> Option<Life> {
    let Job { keys, probes, .. } = job;
    let mut filter = S::new((!job.is_grown).then_some(keys as usize))?;
    let bounds: Vec<_> = (0..SINGLY).chain((SINGLY..keys).step_by(RUN)).chain([keys]).collect();
    let (mut runs, start) = (vec![f64::NAN; bounds.len() - 1], Instant::now());
    let mut insert = 0.0;
    for (ends, run) in bounds.windows(2).zip(&mut runs) {
        (ends[0]..ends[1]).for_each(|key| _ = black_box(filter.insert(key)));
        *run = start.elapsed().as_nanos() as f64 - insert;
        insert += *run;
    }
    let insert = insert / keys as f64;
    let bits = 8.0 * filter.bytes() as f64 / keys as f64;

    let (some, strangers) = (keys.min(probes), 1 << 40..(1 << 40) + probes);
    let (absent, passed) = time(strangers.clone(), |key| filter.contains(key));
    // A peer finds its early keys sooner than its late ones, so these come from all along.
    let stride = keys / some;
    let (member, _) = time(0..some, |key| filter.contains(key * stride));
    let (batch, mut out): (Vec<_>, _) = (strangers.collect(), vec![true; probes as usize]);
    let (whole, has_batch) = time(0..1, |_| filter.contains_all(&batch, &mut out));
    assert!(has_batch == 0 || out.iter().filter(|&&maybe| maybe).count() as u64 == passed);

    let (replace, _) = time(0..some, |it| filter.remove(it * stride) & filter.insert(keys + it));
    let (remove, found) = time(0..some, |it| filter.remove(keys + it));
    let batch = (has_batch == 1).then_some(whole / probes as f64);
    let times = [Some(absent), Some(member), batch, Some(insert), Some(remove), Some(replace)];
    Some(Life { bits, rate: passed as f64 / probes as f64, times, runs, lost: some - found })
}

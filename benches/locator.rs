//! A locator beside a `blocked-xor` filter for each place, all at 1% and over the same keys.
//!
//! ```text
//! cargo bench --bench locator [-- PAIRS]
//! ```
//!
//! The two sides of a ratio take turns, and each has its best of three. Every round of lookups has
//! new keys, half of them present, and both sides act on every place that they are given.

use std::hint::black_box;
use std::ops::Range;
use std::time::Instant;

use cribble::lsm::probe_all;
use cribble::{BlockedXor, Filter, HashFilter, KeyHash, Locator, LocatorBuilder, Spec};

const FPR: f64 = 0.01;
const ROUNDS: u64 = 3;
const ABSENT: u64 = 1 << 40;

/// The hashes of each place.
type Files = Vec<Vec<KeyHash>>;

fn random(seed: u64) -> u64 {
    KeyHash::of_u64(!seed).to_raw()
}

/// Each of so many `keys` in `each` of the `places`, at random.
fn scatter(keys: u64, each: usize, places: u64) -> Files {
    let mut files = vec![Vec::new(); places as usize];
    for key in 0..keys {
        let (hash, mut placed) = (KeyHash::of_u64(key), 0);
        for draw in key << 16.. {
            let file = &mut files[(random(draw) % places) as usize];
            if file.last() != Some(&hash) {
                file.push(hash);
                placed += 1;
            }
            if placed == each {
                break;
            }
        }
    }
    files
}

fn build(files: &[Vec<KeyHash>], capacity: u64) -> Locator {
    let mut builder = LocatorBuilder::with_capacity(FPR, capacity).unwrap();
    (0..).zip(files).for_each(|(place, hashes)| builder.add_hashes(place, hashes));
    builder.finish().unwrap()
}

fn filter(hashes: &[KeyHash]) -> BlockedXor {
    let built = "blocked-xor:fpr=1%".parse::<Spec>().unwrap().build(hashes).unwrap();
    BlockedXor::open(built.into_bytes()).unwrap()
}

fn filters(files: &Files) -> Vec<BlockedXor> {
    files.iter().map(|hashes| filter(hashes)).collect()
}

/// Each job's least nanoseconds an item. A job takes the round, and returns how many items it did.
fn race<const N: usize>(mut jobs: [&mut dyn FnMut(u64) -> usize; N]) -> [f64; N] {
    let mut best = [f64::MAX; N];
    for round in 0..ROUNDS {
        for (job, best) in jobs.iter_mut().zip(&mut best) {
            let start = Instant::now();
            let items = job(round);
            *best = best.min(start.elapsed().as_nanos() as f64 / items as f64);
        }
    }
    best
}

fn space(name: &str, files: &Files, locator: &Locator, probes: u64) {
    let (bytes, index) = (locator.size_in_bytes() as f64, locator.index());
    let absent = (ABSENT..ABSENT + probes).map(KeyHash::of_u64);
    let passed = locator.contains_each_hash(absent.clone()).filter(|&maybe| maybe).count();
    let len = |range: Range<u64>| range.end - range.start;
    println!(
        "| {name} | {:.2} | {:.3}% | {:.3}% | {:.2}% | {} |",
        8.0 * bytes / files.iter().map(Vec::len).sum::<usize>() as f64,
        100.0 * passed as f64 / probes as f64,
        100.0 * locator.expected_fpr(),
        100.0 * len(index.range()) as f64 / bytes,
        absent.map(|hash| len(index.byte_range(hash))).max().unwrap(),
    );
}

fn lookups(name: &str, files: &Files, keys: u64, count: u64) {
    let (locator, filters) = (build(files, 0), filters(files));
    let draw = |i| KeyHash::of_u64(random(ABSENT + i) % (2 * keys));
    let hashes: Vec<_> = (0..3 * ROUNDS * count).map(draw).collect();
    let fresh = |round, job| &hashes[((3 * round + job) * count) as usize..][..count as usize];
    let found = |place: u32| _ = black_box(place);
    let [probes, single, batched] = race([
        &mut |round| {
            let hashes =
                &fresh(round, 0)[..(16 * count as usize / files.len()).min(count as usize)];
            for &hash in hashes {
                let answers = (0..).zip(probe_all(&filters, hash));
                answers.filter(|&(_, maybe)| maybe).for_each(|(place, _)| found(place));
            }
            hashes.len()
        },
        &mut |round| {
            fresh(round, 1).iter().for_each(|&hash| locator.places(hash).for_each(found));
            count as usize
        },
        &mut |round| {
            locator.places_batch(fresh(round, 2), |_, place| found(place));
            count as usize
        },
    ]);
    let (by_single, by_batched) = (probes / single, probes / batched);
    println!(
        "| {name} | {probes:.0} | {single:.0} | {batched:.0} | {by_single:.1} | {by_batched:.1} |"
    );
}

fn builds(name: &str, files: &Files, keys: u64) {
    let pairs = files.iter().map(Vec::len).sum();
    let distinct: Vec<_> = (0..pairs as u64).map(KeyHash::of_u64).collect();
    let parts = |count| {
        let each = files.len().div_ceil(count);
        (each, files.chunks(each).map(|files| build(files, keys)).collect::<Vec<_>>())
    };
    let (two, many) = (parts(2), parts(64));
    let merge = |(each, parts): &(usize, Vec<Locator>)| {
        let merged = Locator::merge(parts, |input, place| Some((input * each) as u32 + place));
        black_box((merged.unwrap(), pairs)).1
    };
    let [one, each, built, two, many] = race([
        &mut |_| black_box((filter(&distinct), pairs)).1,
        &mut |_| black_box((filters(files), pairs)).1,
        &mut |_| black_box((build(files, 0), pairs)).1,
        &mut |_| merge(&two),
        &mut |_| merge(&many),
    ]);
    let [built, two, many] =
        [built, two, many].map(|it| format!("{it:.1} ({:.2})", it / one.min(each)));
    println!("| {name} | {one:.1} | {each:.1} | {built} | {two} | {many} |");
}

fn heading(columns: &[&str]) {
    println!("\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

fn main() {
    // Without `--bench`, as under `cargo test`, each case only has to run.
    let usual = if std::env::args().any(|arg| arg == "--bench") { 20_000_000 } else { 20_000 };
    let pairs: u64 = std::env::args().find_map(|arg| arg.parse().ok()).unwrap_or(usual);
    let cases = [
        ("in 1 of 1,024 places", scatter(pairs, 1, 1024), pairs),
        ("in 10 of 2,000", scatter(pairs / 10, 10, 2000), pairs / 10),
    ];
    println!("{pairs} pairs, at 1%.");

    heading(&[
        "each key is",
        "bits a pair",
        "measured rate",
        "stated rate",
        "index",
        "largest read",
    ]);
    let everywhere = vec![(0..pairs / 2000).map(KeyHash::of_u64).collect(); 2000];
    for (name, files, _) in cases.iter().chain(&[("in all of 2,000", everywhere, 0)]) {
        space(name, files, &build(files, 0), pairs / 10);
    }

    println!("\nLookups in ns, and how many times as fast as `probe_all`.");
    heading(&[
        "each key is",
        "`probe_all`",
        "single",
        "batched",
        "single, times",
        "batched, times",
    ]);
    for (name, files, keys) in &cases {
        lookups(name, files, *keys, pairs / 50);
    }
    for places in [256, 64, 32, 16, 8] {
        let keys = pairs * places / 1024;
        lookups(&format!("in 1 of {places}"), &scatter(keys, 1, places), keys, pairs / 50);
    }

    println!("\nBuilds in ns a pair, and as a multiple of the faster `blocked-xor` build.");
    heading(&[
        "each key is",
        "one filter",
        "a filter a place",
        "build",
        "merge of 2",
        "merge of 64",
    ]);
    for (name, files, keys) in &cases {
        builds(name, files, *keys);
    }
}

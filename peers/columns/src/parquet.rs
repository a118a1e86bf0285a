//! The split-block view against the parquet crate's `check_hashes`, on the same filter and hashes.
//!
//! Both copies of the filter come from the global allocator, so they have the same page size and
//! alignment. The two take turns, and no batch repeats within a pass, so that neither finds its
//! blocks in the cache.

use std::hint::black_box;
use std::time::Instant;

use clap::{Command, arg, value_parser};
use cribble_interop::parquet::SplitBlock;
use parquet::bloom_filter::Sbbf;
use report::{median, ns, percent};

const BATCH: usize = 8192;
const BITS_PER_KEY: usize = 10;

/// Nanoseconds a hash.
fn time(hashes: &[u64], mut probe: impl FnMut(&[u64])) -> f64 {
    let start = Instant::now();
    hashes.chunks(BATCH).for_each(|batch| probe(black_box(batch)));
    start.elapsed().as_secs_f64() * 1e9 / hashes.len() as f64
}

fn main() {
    let args = Command::new("peers/compare parquet")
        .args([
            arg!(--mib <N> "The filter's size, which parquet rounds up to a power of two")
                .value_parser(value_parser!(u32).range(1..=128))
                .default_value("128"),
            arg!(--rounds <N> "How many samples each probe gets")
                .value_parser(value_parser!(u32).range(1..))
                .default_value("9"),
            arg!(--smoke "Runs once, at toy sizes"),
        ])
        .get_matches();
    let [mib, rounds] =
        ["mib", "rounds"].map(|name| *args.get_one::<u32>(name).expect("a default"));
    let (bytes, rounds) = if args.get_flag("smoke") { (1 << 16, 1) } else { (mib << 20, rounds) };

    let mut peer = Sbbf::new_with_num_of_bytes(bytes as usize);
    let bytes = 32 * peer.num_blocks();
    let stored = || {
        let mut rng = fastrand::Rng::with_seed(1);
        (0..8 * bytes / BITS_PER_KEY).map(move |_| rng.u64(..))
    };
    stored().for_each(|hash| peer.insert_hash(hash));
    let mut bitset = Vec::with_capacity(bytes);
    peer.write_bitset(&mut bitset).expect("writing to memory");
    let view = SplitBlock::new(&bitset).expect("whole blocks");

    let mut rng = fastrand::Rng::with_seed(2);
    let mut answers = vec![false; BATCH];
    let rows = [0, 50].map(|present| {
        let pick = |hash| if rng.u8(..100) < present { hash } else { rng.u64(..) };
        let hashes: Vec<u64> = stored().take(peer.num_blocks()).map(pick).collect();
        let mut passed = 0;
        for batch in hashes.chunks(BATCH) {
            let answers = &mut answers[..batch.len()];
            view.contains_hashes(batch, answers);
            assert!(peer.check_hashes(batch).iter().eq(answers.iter().copied()));
            passed += answers.iter().filter(|&&answer| answer).count();
        }
        let (theirs, ours): (Vec<f64>, Vec<f64>) = (0..rounds)
            .map(|_| {
                let theirs = time(&hashes, |batch| drop(black_box(peer.check_hashes(batch))));
                let ours = time(&hashes, |batch| {
                    view.contains_hashes(batch, black_box(&mut answers[..batch.len()]));
                });
                (theirs, ours)
            })
            .unzip();
        let passed = percent(passed as f64 / hashes.len() as f64);
        vec![format!("{present}%"), passed, ns(median(theirs)), ns(median(ours))]
    });
    println!("{}", report::table(["Present", "Passed", "parquet", "**cribble**"], rows));
}

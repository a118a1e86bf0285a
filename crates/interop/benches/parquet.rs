//! The split-block view against the parquet crate's `check_hashes`, on the same filter and hashes.
//!
//! `cargo bench -p cribble-interop --features bench-peer --bench parquet [-- MIB]`
//!
//! Both copies of the filter come from the global allocator, so they have the same page size and
//! alignment. The two take turns, and no batch repeats within a pass, so that neither finds its
//! blocks in the cache.

use std::hint::black_box;
use std::time::Instant;

use cribble::Filter;
use cribble_interop::parquet::SplitBlock;
use parquet::bloom_filter::Sbbf;

const BATCH: usize = 8192;
const BITS_PER_KEY: usize = 10;
const PASSES: usize = 15;

/// Nanoseconds a hash.
fn time(hashes: &[u64], mut probe: impl FnMut(&[u64])) -> f64 {
    let start = Instant::now();
    hashes.chunks(BATCH).for_each(|batch| probe(black_box(batch)));
    start.elapsed().as_secs_f64() * 1e9 / hashes.len() as f64
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() {
    let size = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let mib: usize = size.map_or(128, |size| size.parse().expect("a size in MiB"));
    let mut peer = Sbbf::new_with_num_of_bytes(mib << 20);
    let bytes = 32 * peer.num_blocks();
    let stored = || {
        let mut rng = fastrand::Rng::with_seed(1);
        (0..8 * bytes / BITS_PER_KEY).map(move |_| rng.u64(..))
    };
    stored().for_each(|hash| peer.insert_hash(hash));
    let mut bitset = Vec::with_capacity(bytes);
    peer.write_bitset(&mut bitset).expect("writing to memory");
    let view = SplitBlock::new(&bitset).expect("whole blocks");

    println!(
        "{} MiB, {BITS_PER_KEY} bits a key, expected rate {:.3}%, batches of {BATCH}, \
         medians of {PASSES} passes",
        bytes >> 20,
        100.0 * view.expected_fpr()
    );
    println!("present  passed    parquet ns  cribble ns  ratio");
    let mut rng = fastrand::Rng::with_seed(2);
    let mut answers = vec![false; BATCH];
    for percent in [0, 50, 100] {
        let pick = |hash| if rng.u8(..100) < percent { hash } else { rng.u64(..) };
        let hashes: Vec<u64> = stored().take(peer.num_blocks()).map(pick).collect();
        let mut passed = 0;
        for batch in hashes.chunks(BATCH) {
            let answers = &mut answers[..batch.len()];
            view.contains_hashes(batch, answers);
            assert!(peer.check_hashes(batch).iter().eq(answers.iter().copied()));
            passed += answers.iter().filter(|&&answer| answer).count();
        }
        let (theirs, ours): (Vec<f64>, Vec<f64>) = (0..PASSES)
            .map(|_| {
                let theirs = time(&hashes, |batch| drop(black_box(peer.check_hashes(batch))));
                let ours = time(&hashes, |batch| {
                    view.contains_hashes(batch, black_box(&mut answers[..batch.len()]));
                });
                (theirs, ours)
            })
            .unzip();
        let (theirs, ours) = (median(theirs), median(ours));
        let passed = 100.0 * passed as f64 / hashes.len() as f64;
        println!(
            "{percent:>6}%  {passed:>7.3}%  {theirs:>10.2}  {ours:>10.2}  {:>5.2}",
            theirs / ours
        );
    }
}

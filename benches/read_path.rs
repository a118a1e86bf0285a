//! One hash against many filters: [`probe_all`] beside a plain loop, in nanoseconds a read.
//!
//! Both sides get a fresh absent key for each read, and act on the same answers in the same order.
//! They take turns, and each has the median of its rounds.

use std::hint::black_box;
use std::time::Instant;

use cribble::lsm::probe_all;
use cribble::{AnyFilter, Backend, Buffer, Filter, HashFilter, KeyHash, Spec};

/// Stands for the read that a "maybe" causes.
#[inline(never)]
fn read_file(table: usize) {
    black_box(table);
}

/// Acts on the first `wanted` answers, and returns the last.
#[inline(always)]
fn act(answers: impl Iterator<Item = bool>, wanted: usize) -> bool {
    let mut last = false;
    for (table, maybe) in answers.enumerate().take(wanted) {
        last = black_box(maybe);
        if maybe {
            read_file(table);
        }
    }
    last
}

/// The times of the loop and of `probe_all`. Each read takes `wanted` answers from the next `group`
/// filters.
fn compare(filters: &[AnyFilter], group: usize, wanted: usize, rounds: usize) -> [f64; 2] {
    let reads = 30_000 / wanted.max(30);
    let (mut key, mut groups) = (1 << 40, filters.windows(group).step_by(31).cycle());
    let mut round = |together: bool| {
        let start = Instant::now();
        for filters in groups.by_ref().take(reads) {
            let hash = KeyHash::of_u64(key);
            let last = if together {
                act(probe_all(filters, hash), wanted)
            } else {
                act(filters.iter().map(|filter| filter.contains_hash(hash)), wanted)
            };
            // An engine's reads do not overlap, so the next key waits for this one's answers.
            key += 1 + u64::from(last);
        }
        start.elapsed().as_nanos() as f64 / reads as f64
    };
    let mut times: Vec<_> = (0..rounds).map(|_| [false, true].map(&mut round)).collect();
    [0, 1].map(|side| {
        times.sort_by(|a, b| a[side].total_cmp(&b[side]));
        times[rounds / 2][side]
    })
}

fn main() {
    // Without `--bench`, as under `cargo test`, each case only has to run.
    let is_real = std::env::args().any(|arg| arg == "--bench");
    let (keys, rounds) = if is_real { (100_000, 101) } else { (100, 1) };
    let hashes: Vec<KeyHash> = (0..keys).map(KeyHash::of_u64).collect();
    println!("| Filters | Bits a key | Rate | Case | Loop | `probe_all` | Ratio |");
    println!("|---|--:|--:|---|--:|--:|--:|");
    let best = Backend::best();
    let avx2 = Backend::available().find(|&it| it.name() == "avx2" && it != best);
    let xor = [Some(best), avx2].into_iter().flatten().map(|backend| ("blocked-xor", backend));
    for (family, backend) in xor.chain([("blocked", best), ("ribbon", best)]) {
        // Files differ a little in size. In equal filters a hash has equal offsets, which all fall in
        // one set of the cache.
        let spec: Spec = format!("{family}:fpr=1%").parse().unwrap();
        let build = |i| spec.build(&hashes[i * hashes.len() / 1000..]).unwrap();
        let kinds: Vec<_> = (0..32).map(build).collect();
        let passed = kinds[0].contains_each_hash((keys..11 * keys).map(KeyHash::of_u64));
        let percent = passed.filter(|&maybe| maybe).count() as f64 / keys as f64 * 10.0;
        let bits = 8.0 * kinds[0].size_in_bytes() as f64 / keys as f64;

        let open = |bytes| {
            let mut filter = AnyFilter::open_unverified(bytes).unwrap();
            filter.set_backend(backend);
            filter
        };
        let stored: Vec<_> = kinds.iter().cycle().take(4000).collect();
        let apart: Vec<_> =
            stored.iter().map(|it| open(Buffer::copy_of(it.as_ref()).unwrap())).collect();
        let shared: Vec<_> =
            Buffer::copy_all(&stored[..1024]).unwrap().into_iter().map(open).collect();
        for (case, filters, group, wanted) in [
            ("1,024", &apart[..1024], 1024, 1024),
            ("1,024 in one allocation", &shared, 1024, 1024),
            ("24 out of cache", &apart, 24, 24),
            ("24 in cache", &apart[..24], 24, 24),
            ("the first of 2,000", &apart, 2000, 1),
        ] {
            let [plain, all] = compare(filters, group, wanted, rounds);
            let ratio = plain / all;
            println!(
                "| `{family}`, {backend} | {bits:.2} | {percent:.2}% | {case} | {plain:.0} | {all:.0} | {ratio:.2} |"
            );
        }
    }
}

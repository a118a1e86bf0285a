//! Inserts, removals, probes and whole-filter operations of the filters that change, beside the
//! classic Bloom filter. Hashes are computed beforehand.

use std::hint::black_box;
use std::time::Duration;

use cribble::{AtomicBloom, CountingBloom, Filter, HashFilter, KeyHash, MutableBloom, Spec};
use criterion::{BatchSize, Criterion, SamplingMode, Throughput};

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(400))
        .nresamples(2000)
        .configure_from_args();
    // Without `--bench`, as under `cargo test`, each case only has to run.
    let timed = std::env::args().any(|arg| arg == "--bench");
    for &keys in if timed { &[100_000, 2_000_000][..] } else { &[10_000] } {
        bench(&mut criterion, keys);
    }
    criterion.final_summary();
}

fn bench(criterion: &mut Criterion, count: u64) {
    let keys: Vec<KeyHash> = (0..count).map(KeyHash::of_u64).collect();
    let strangers: Vec<KeyHash> = (count..2 * count).map(KeyHash::of_u64).collect();
    let spec: Spec = "blocked:bits=10".parse().unwrap();
    let classic_spec: Spec = "classic:bits=10".parse().unwrap();
    let new_plain = || MutableBloom::new(spec, count).unwrap();
    let new_atomic = || AtomicBloom::new(spec, count).unwrap();
    let new_counting = || CountingBloom::new(spec, count).unwrap();
    let (mut plain, atomic, mut counting) = (new_plain(), new_atomic(), new_counting());
    plain.insert_hashes(&keys);
    atomic.insert_hashes(&keys);
    counting.insert_hashes(&keys);
    let (classic, stored) = (classic_spec.build(&keys).unwrap(), plain.clone().freeze());

    let mut group = criterion.benchmark_group(format!("{count} keys"));
    group.throughput(Throughput::Elements(count)).sampling_mode(SamplingMode::Flat);
    // Each run gets a filter of its own, made outside the timing.
    macro_rules! change {
        ($name:expr, $make:expr, |$filter:ident| $work:expr) => {
            group.bench_function($name, |b| {
                b.iter_batched_ref($make, |$filter| $work, BatchSize::PerIteration);
            })
        };
    }
    macro_rules! inserts {
        ($name:literal, $make:expr) => {
            change!(concat!($name, "/insert"), $make, |f| keys
                .iter()
                .for_each(|&h| f.insert_hash(h)));
            change!(concat!($name, "/insert batch"), $make, |f| f.insert_hashes(&keys));
        };
    }
    inserts!("mutable", new_plain);
    inserts!("atomic", new_atomic);
    inserts!("counting", new_counting);
    change!("atomic/insert on two threads", new_atomic, |f| std::thread::scope(|scope| {
        for half in keys.chunks(keys.len() / 2) {
            scope.spawn(|| half.iter().for_each(|&hash| f.insert_hash(hash)));
        }
    }));
    let full = || counting.clone();
    change!("counting/remove", full, |f| keys.iter().filter(|&&h| f.remove_hash(h)).count());
    change!("counting/remove batch", full, |f| f.remove_hashes(&keys));
    change!("mutable/merge", new_plain, |f| f.merge(&plain).unwrap());
    let or = |into: &mut Vec<u8>| into.iter_mut().zip(stored.as_bytes()).for_each(|(a, b)| *a |= b);
    change!("plain OR", || vec![1; stored.as_bytes().len()], |bytes| or(black_box(bytes)));
    group.bench_function("mutable/rate", |b| b.iter(|| plain.expected_fpr()));
    change!("mutable/fold", || plain.clone(), |f| assert!(f.fold().unwrap()));
    group.bench_function("atomic/freeze", |b| b.iter(|| atomic.freeze().unwrap()));
    group.bench_function("counting/freeze", |b| b.iter(|| counting.freeze().unwrap()));
    group.bench_function("classic/build", |b| b.iter(|| classic_spec.build(&keys).unwrap()));

    let mut out = vec![false; strangers.len()];
    macro_rules! probes {
        ($name:literal, $filter:expr) => {
            let passed = || strangers.iter().filter(|&&hash| $filter.contains_hash(hash)).count();
            describe($name, &$filter, count, passed());
            group.bench_function(concat!($name, "/probe"), |b| b.iter(passed));
            group.bench_function(concat!($name, "/probe batch"), |b| {
                b.iter(|| $filter.contains_hashes(&strangers, black_box(&mut out)));
            });
        };
    }
    probes!("mutable", plain);
    probes!("atomic", atomic);
    probes!("counting", counting);
    probes!("classic", classic);
    group.finish();
}

fn describe(name: &str, filter: &dyn HashFilter, keys: u64, passed: usize) {
    let bits = 8.0 * filter.size_in_bytes() as f64 / keys as f64;
    let percent = 100.0 * passed as f64 / keys as f64;
    eprintln!("{name}, {keys} keys: {bits:.2} bits a key, {percent:.3}% false positives");
}

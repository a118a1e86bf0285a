//! Build, single and batched probes for each family and back end, with 100,000 keys and so in cache.
//! Half the probes are members. `peers/` compares with other libraries, and out of cache.

#![allow(missing_docs, reason = "criterion's macros make public functions")]

mod scalar;

use std::hint::black_box;
use std::time::Duration;

use cribble::{Backend, Filter, HashFilter, KeyHash, RangeBuilder, RangeFilter, Spec};
use criterion::{Criterion, Throughput, criterion_group, criterion_main};

const KEYS: u64 = 100_000;

/// Members are the even numbers.
fn probe_keys() -> Vec<[u8; 8]> {
    (0..KEYS).map(|i| (KeyHash::of_u64(i).to_raw() % (2 * KEYS)).to_be_bytes()).collect()
}

fn by_hash(c: &mut Criterion) {
    let members: Vec<_> = (0..KEYS).map(|i| KeyHash::of(&(2 * i).to_be_bytes())).collect();
    let probes: Vec<_> = probe_keys().iter().map(|key| KeyHash::of(key)).collect();
    let mut out = vec![false; probes.len()];
    for text in [
        "blocked-xor:fpr=1%",
        "blocked-xor:fpr=1%,partition=4096",
        "blocked:bits=10",
        "blocked:bits=10,partition=4096",
        "ribbon:fpr=1/128",
        "ribbon:bits=10",
        "ribbon:fpr=1/128,partition=4096",
        "ribbon-compact:fpr=1/128",
        "classic:bits=10",
    ] {
        let mut group = c.benchmark_group(text);
        group.throughput(Throughput::Elements(KEYS));
        let mut builder = text.parse::<Spec>().unwrap().builder();
        builder.extend(members.iter().copied());
        for backend in Backend::available() {
            builder.set_backend(backend);
            group.bench_function(format!("build/{backend}"), |b| b.iter(|| builder.build()));
            let filter = builder.build().unwrap();
            group.bench_function(format!("single/{backend}"), |b| {
                b.iter(|| {
                    for (answer, &hash) in black_box(&mut out).iter_mut().zip(&probes) {
                        *answer = filter.contains_hash(hash);
                    }
                });
            });
            group.bench_function(format!("batch/{backend}"), |b| {
                b.iter(|| filter.contains_hashes(&probes, black_box(&mut out)));
            });
        }
        let filter = builder.build().unwrap();
        let (bytes, out) = (filter.as_bytes(), &mut out[..]);
        let scalar_loop: fn(&[u8], &[KeyHash], &mut [bool]) = match text {
            "blocked:bits=10" => scalar::blocked,
            "ribbon:fpr=1/128" => scalar::ribbon,
            _ => continue,
        };
        scalar_loop(bytes, &probes, out);
        assert!(probes.iter().map(|&hash| filter.contains_hash(hash)).eq(out.iter().copied()));
        group.bench_function("plain scalar loop", |b| {
            b.iter(|| scalar_loop(bytes, &probes, black_box(out)))
        });
    }
}

fn by_range(c: &mut Criterion) {
    let owned = probe_keys();
    let probes: Vec<&[u8]> = owned.iter().map(|key| &key[..]).collect();
    let mut out = vec![false; probes.len()];
    for text in ["blocked:bits=10", "ribbon:fpr=1/128"] {
        let spec: Spec = text.parse().unwrap();
        let build = || {
            let (mut builder, mut stored) = (RangeBuilder::new(spec).unwrap(), Vec::new());
            (0..KEYS).for_each(|i| builder.add_into(&(2 * i).to_be_bytes(), &mut stored).unwrap());
            builder.finish_into(&mut stored).unwrap();
            stored
        };
        let filter = RangeFilter::open(build()).unwrap();
        let mut group = c.benchmark_group(format!("{text} by range"));
        group.throughput(Throughput::Elements(KEYS));
        group.bench_function("build", |b| b.iter(build));
        group.bench_function("single", |b| {
            b.iter(|| probes.iter().filter(|key| filter.contains(key)).count())
        });
        group.bench_function("batch", |b| {
            b.iter(|| filter.contains_batch(&probes, black_box(&mut out)))
        });
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(20).warm_up_time(Duration::from_millis(100)).measurement_time(Duration::from_millis(400));
    targets = by_hash, by_range
}
criterion_main!(benches);

//! Clocks and statistics.

use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode, Throughput};

/// The fewest that criterion takes.
const SAMPLES: usize = 10;

pub fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let start = Instant::now();
    let result = black_box(work());
    (result, start.elapsed())
}

pub fn ns_a_key(time: Duration, keys: u64) -> f64 {
    time.as_secs_f64() * 1e9 / keys as f64
}

pub struct Sampler(Criterion);

impl Sampler {
    /// Each round measures for `time`, after warming up for a quarter of that.
    pub fn new(time: Duration) -> Self {
        let criterion = Criterion::default()
            .sample_size(SAMPLES)
            .measurement_time(time)
            .warm_up_time(time / 4)
            // The fewest that criterion takes without a warning; its intervals are not used.
            .nresamples(1001)
            .without_plots();
        Self(criterion)
    }

    /// Has criterion sample `iteration`, which handles `keys` keys and times itself. Returns the
    /// median in nanoseconds a key.
    pub fn round(&mut self, id: &str, keys: usize, mut iteration: impl FnMut() -> Duration) -> f64 {
        let (filter, rest) = id.split_once('/').expect("an id starts with its filter");
        let mut samples = Vec::new();
        self.0
            .benchmark_group(filter)
            .sampling_mode(SamplingMode::Flat)
            .throughput(Throughput::Elements(keys as u64))
            .bench_function(rest, |bencher| {
                bencher.iter_custom(|iterations| {
                    let time = (0..iterations).map(|_| iteration()).sum();
                    samples.push(ns_a_key(time, iterations * keys as u64));
                    time
                });
            });
        // The calls before these were the warm-up.
        let samples = samples.last_chunk_mut::<SAMPLES>().expect("criterion took every sample");
        samples.sort_by(f64::total_cmp);
        samples[SAMPLES / 2 - 1].midpoint(samples[SAMPLES / 2])
    }
}

//! Specs, numbers as people type them, and the planner. What is accepted must keep its promise.

#![no_main]

#[path = "../../crates/cli/src/plan/numbers.rs"]
mod numbers;

use cribble::lsm::{Budget, Level, Sizing};
use cribble::{Family, ScanSpec, Spec, Stem};
use libfuzzer_sys::arbitrary::{self, Arbitrary};

#[derive(Arbitrary, Debug)]
enum Input<'a> {
    Text(Count, &'a str),
    /// A spec with only its values left to the fuzzer.
    Values(Count, Kind, Vec<(u8, &'a str)>),
    Numbers(Count, Kind, Real, Option<Count>),
    /// Keys, stems, a size and a span.
    Scan(Count, Option<Count>, Real, Count),
    Sizing(Kind, Count, Count, Real),
    Budget(Count, Real, Real, Option<Count>, u8, Vec<(Count, Real, Kind)>),
}

/// A whole number, with every magnitude equally likely.
#[derive(Arbitrary, Clone, Copy, Debug)]
struct Count(u64, u8);

impl Count {
    fn get(self) -> u64 {
        self.0 >> (self.1 % 64)
    }
}

#[derive(Arbitrary, Clone, Copy, Debug)]
enum Real {
    Any(f64),
    Rate(u16),
    Bits(u16),
}

impl Real {
    fn get(self) -> f64 {
        match self {
            Self::Any(any) => any,
            Self::Rate(step) => 0.5f64.powf(f64::from(step) / 1024.0),
            Self::Bits(step) => f64::from(step) / 1000.0,
        }
    }
}

#[derive(Arbitrary, Clone, Copy, Debug)]
struct Kind(u8);

impl Kind {
    fn get(self) -> Family {
        use Family::*;
        let all = [Ribbon, Blocked, BlockedXor, RibbonCompact, Classic, None, Counting, Scan];
        all[usize::from(self.0) % all.len()]
    }
}

libfuzzer_sys::fuzz_target!(|input: Input| match input {
    Input::Text(keys, text) => {
        text.parse().into_iter().for_each(|spec| check_spec(spec, keys.get()));
        assert!(numbers::count(text).ok().is_none_or(|count| count > 0));
        assert!(numbers::small_count(text).is_err() || numbers::count(text).is_ok());
        assert!(numbers::level(text).is_err() || numbers::count(text).is_ok());
        for real in [numbers::bits(text), numbers::fanout(text), numbers::weight(text)] {
            assert!(real.ok().is_none_or(|real| real.is_finite() && real >= 0.0));
        }
        assert!(numbers::share(text).ok().is_none_or(|share| (0.0..=1.0).contains(&share)));
        assert!(numbers::time(text).is_err() || text.contains(|c: char| c.is_ascii_digit()));
        if let Ok(plain) = text.parse::<u64>()
            && let Ok(bytes) = numbers::bytes(text)
        {
            assert_eq!(bytes, plain);
        }
    }
    Input::Values(keys, kind, values) => {
        let names = ["fpr", "bits", "partition", "hash", "prefix", "until", "nth"];
        let name = |which: u8| names[usize::from(which) % names.len()];
        let values = values.iter().map(|&(which, value)| format!("{}={value},", name(which)));
        let text = format!("{}:{}", kind.get(), values.collect::<String>());
        text.parse().into_iter().for_each(|spec| check_spec(spec, keys.get()));
    }
    Input::Numbers(keys, kind, size, partition) => {
        let (family, size) = (kind.get(), size.get());
        for spec in [Spec::with_bits(family, size), Spec::with_fpr(family, size)] {
            let split =
                |spec: Spec| partition.map_or(Ok(spec), |b| spec.partitioned(b.get() as u32));
            spec.and_then(split).into_iter().for_each(|spec| check_spec(spec, keys.get()));
        }
    }
    Input::Scan(keys, stems, size, span) => {
        let stem = stems.map_or(Stem::None, |_| Stem::Len(4));
        for spec in [ScanSpec::with_bits(size.get()), ScanSpec::with_fpr(size.get())] {
            if let Ok(spec) = spec.and_then(|spec| spec.with_stem(stem).with_span(span.get())) {
                check_scan_spec(spec, keys.get(), stems.map_or(0, Count::get));
            }
        }
    }
    Input::Sizing(kind, keys, bytes, rate) => {
        let (family, keys, bytes, rate) = (kind.get(), keys.get(), bytes.get(), rate.get());
        if let Ok(sizing) = Sizing::with_memory(family, keys, bytes) {
            assert!(sizing.bytes <= bytes && (0.0..=1.0).contains(&sizing.read_fpr(10)));
        }
        if let Ok(sizing) = Sizing::with_fpr(family, keys, rate) {
            assert!(sizing.fpr <= rate, "{sizing:?}");
        }
        if let Ok(sizing) = Sizing::most_keys(family, bytes, rate) {
            assert!(sizing.bytes <= bytes && sizing.fpr <= rate, "{sizing:?}");
        }
    }
    Input::Budget(bytes, hit_rate, headroom, file_keys, builds, levels) => {
        let level = |&(keys, weight, kind): &(Count, Real, Kind)| {
            Level::new(keys.get()).with_weight(weight.get()).with_family(kind.get())
        };
        let levels: Vec<_> = levels.iter().take(4).map(level).collect();
        let budget = Budget::new(bytes.get()).with_hit_rate(hit_rate.get());
        let budget = budget.with_headroom(headroom.get()).with_builds(builds.into());
        let budget = file_keys.map_or(budget, |keys| budget.with_file_keys(keys.get()));
        if let Ok(plan) = budget.plan(&levels) {
            assert!(plan.best.wasted_reads <= plan.uniform.wasted_reads);
            for spread in [&plan.best, &plan.uniform] {
                assert!(spread.bytes + plan.headroom_bytes + plan.scratch_bytes <= bytes.get());
                assert!(spread.levels.len() == levels.len() && spread.wasted_reads.is_finite());
                assert!((0.0..=1.0).contains(&spread.read_fpr), "{spread:?}");
            }
        }
    }
});

fn check_spec(spec: Spec, keys: u64) {
    assert_eq!(spec.to_string().parse(), Ok(spec));
    let Ok(bytes) = spec.estimate_bytes(keys) else {
        return assert!(spec.estimate_fpr(keys).is_err() && spec.estimate_scratch(keys).is_err());
    };
    assert!((0.0..=spec.fpr().unwrap_or(1.0)).contains(&spec.estimate_fpr(keys).unwrap()));
    spec.estimate_scratch(keys).unwrap();
    if let Some(bits) = spec.bits().filter(|_| keys >= 10_000) {
        assert!(8.0 * bytes as f64 <= bits * keys as f64, "{spec}, {keys} keys: {bytes}");
    }
    let fit = spec.estimate_keys(bytes);
    assert!(fit == 0 || spec.estimate_bytes(fit).unwrap() <= bytes, "{spec}, {bytes} bytes: {fit}");
}

fn check_scan_spec(spec: ScanSpec, keys: u64, stems: u64) {
    assert_eq!(spec.to_string().parse(), Ok(spec));
    let Ok(bytes) = spec.estimate_bytes(keys, stems) else {
        return assert!(spec.estimate_fpr(keys, stems).is_err());
    };
    assert!((0.0..=spec.fpr().unwrap_or(1.0)).contains(&spec.estimate_fpr(keys, stems).unwrap()));
    if let Some(bits) = spec.bits().filter(|_| keys >= 10_000) {
        assert!(8.0 * bytes as f64 <= bits * keys as f64, "{spec}, {keys} keys: {bytes}");
    }
}

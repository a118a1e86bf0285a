//! Measures cribble beside its peers. docs/benchmarks.md gives the method.

mod cpp;
mod crates;
mod measure;
mod ours;
mod plan;
mod run;
mod subject;
mod workload;

use std::fs;
use std::num::NonZeroU32;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{Command, arg, value_parser};
use cribble_peers::results::{Results, Scope, Timing};
use cribble_peers::tables;
use regex::Regex;

use measure::Sampler;
use run::{Run, Settings};

fn main() -> Result<()> {
    let args = Command::new("peers")
        .args([
            arg!([REGEX] "Runs only the benchmarks whose filter/case/keys name matches")
                .value_parser(Regex::new),
            arg!(--list "Prints the names and runs nothing"),
            arg!(--rounds <N> "How many times criterion measures each benchmark")
                .value_parser(value_parser!(NonZeroU32))
                .default_value("25"),
            arg!(--millis <N> "How long it measures each time")
                .value_parser(value_parser!(NonZeroU32))
                .default_value("25"),
            arg!(--bench "Passed by Cargo").hide(true),
        ])
        .get_matches();
    let filter = args.get_one::<Regex>("REGEX");
    let scope = Scope::of(filter.is_some());
    let smoke = scope == Scope::Smoke;
    ensure!(
        smoke || !cfg!(debug_assertions),
        "this build is not optimised: use `cargo bench`, or set {}",
        Scope::SMOKE_VARIABLE
    );
    let count = |name| match smoke {
        true => 1,
        false => args.get_one::<NonZeroU32>(name).expect("it has a default").get(),
    };
    let settings = Settings {
        filter: filter.cloned().unwrap_or(Regex::new("")?),
        rounds: count("rounds") as usize,
        // About 130,000 false positives put a rate within 0.3% of itself, and a size within 0.06%
        // of the limit (one standard error).
        strangers: if smoke { 1 << 16 } else { 1 << 24 },
    };

    let workloads = plan::workloads(smoke);
    let runs: Vec<Run> = workloads.iter().map(|w| Run::select(w, &settings)).collect();
    let chosen: Vec<Timing> = runs.iter().flat_map(Run::timings).collect();
    ensure!(!chosen.is_empty(), "no benchmark matches `{}`; see --list", settings.filter);
    if args.get_flag("list") {
        chosen.iter().for_each(|t| println!("{}/{}/{}", t.filter, t.case, t.workload));
        return Ok(());
    }

    // Every build runs on this thread alone unless it makes a pool of its own.
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
    let mut sampler = Sampler::new(Duration::from_millis(count("millis").into()));
    let mut results = Results { machine: machine(), ..Results::default() };
    for run in runs {
        run.measure(&mut sampler, &mut results);
    }
    results.save(scope)?;
    println!("{}", tables::render(&results));
    Ok(())
}

fn machine() -> Vec<(String, String)> {
    let cpuinfo = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let cpu = |field: &str| {
        let mut fields = cpuinfo.lines().filter_map(|line| line.split_once(':'));
        fields.find(|(name, _)| name.trim() == field).map_or("unknown", |(_, value)| value.trim())
    };
    let pages = fs::read_to_string("/sys/kernel/mm/transparent_hugepage/enabled");
    let pages = pages.as_deref().ok().and_then(|modes| modes.split(['[', ']']).nth(1));
    let flags = match env!("PEERS_RUSTFLAGS") {
        "" => "default flags",
        flags => flags,
    };
    let [name, family, model] = ["model name", "cpu family", "model"].map(cpu);
    let facts = [
        ("CPU", format!("{name} (family {family}, model {model})")),
        ("cribble's back end", cribble::Backend::best().to_string()),
        ("transparent huge pages", pages.unwrap_or("none").to_owned()),
        ("Rust", format!("{}, {flags}", env!("PEERS_RUSTC"))),
        ("C++", format!("{}, -O3 -march=native", env!("PEERS_CXX"))),
    ];
    facts.map(|(name, value)| (name.to_owned(), value)).into()
}

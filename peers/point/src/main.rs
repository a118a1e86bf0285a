//! Measures cribble's point filters beside their peers. docs/benchmarks.md gives the method.

mod built;
mod chart;
mod machine;
mod ours;
mod plan;
mod ratios;
mod results;
mod rivals;
mod run;
mod tables;
mod workload;

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::{self, Stdio};
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgMatches, Command, arg, value_parser};
use cribble::Backend;
use regex_lite::Regex;

use machine::Pages;
use plan::Contender;
use results::{Benchmark, Row};
use rivals::Rivals;
use workload::Workload;

fn command() -> Command {
    let names = PossibleValuesParser::new(Backend::available().map(Backend::name));
    let backend = |name: String| Backend::available().find(|backend| backend.name() == name);
    let shrink = PossibleValuesParser::new(["1", "2", "4", "8", "16"]);
    Command::new("peers/compare point")
        .about("With nothing picked, prints the tables of docs/benchmarks.md. Ratios go to stderr")
        .args([
            arg!([REGEX]... "Picks the benchmarks whose filter/case/keys matches every one")
                .value_parser(Regex::new),
            arg!(--ratio <REGEX> "Picks what the ratios with such a name need")
                .value_parser(Regex::new),
            arg!(--list "Prints the names of the benchmarks and of the ratios"),
            arg!(--backend <NAMES> "cribble's back ends [default: the best, and avx2]")
                .value_delimiter(',')
                .value_parser(
                    names.map(move |name| backend(name).expect("it is a possible value")),
                ),
            arg!(--rounds <N> "How many samples each benchmark gets")
                .value_parser(value_parser!(NonZeroUsize))
                .default_value("40"),
            arg!(--shrink <N> "Divides the 100M keys of `large` and the 1,024 filters of `many`")
                .value_parser(shrink.try_map(|text| text.parse::<usize>()))
                .default_value("1"),
            arg!(--"small-pages" "Denies huge pages to all, in place of asking for them for all"),
            arg!(--smoke "Runs once, at toy sizes"),
            arg!(--chart <FILE> "Draws the README's chart there")
                .value_parser(value_parser!(PathBuf))
                .conflicts_with_all(["REGEX", "ratio", "shrink", "small-pages"]),
            arg!(--part <NUMBER> "Measures one part and prints JSON")
                .value_parser(value_parser!(usize))
                .hide(true),
        ])
}

fn main() -> Result<()> {
    let args = command().get_matches();
    let smoke = args.get_flag("smoke");
    let rounds = args.get_one::<NonZeroUsize>("rounds").expect("it has a default").get();
    let rounds = if smoke { 1 } else { rounds };
    let shrink = *args.get_one("shrink").expect("it has a default");
    let pages = if args.get_flag("small-pages") { Pages::Small } else { Pages::Huge };
    let backends = backends(&args);
    let (rivals, workloads) = (Rivals::load()?, workload::workloads(rounds, shrink, smoke));

    let parts = workloads.iter().map(|workload| {
        Part::picked(workload, plan::contenders(workload.name, &backends, rivals), &args)
    });
    let parts = Vec::from_iter(parts.filter(|part| !part.contenders.is_empty()));
    ensure!(!parts.is_empty(), "no benchmark matches; `--list .` names them all");
    if args.get_flag("list") {
        let names = parts.iter().flat_map(Part::names).chain(ratios::all().map(|it| it.name()));
        names.for_each(|name| println!("{name}"));
        return Ok(());
    }
    ensure!(smoke || !cfg!(debug_assertions), "this build is not optimised: give it --smoke");
    if let Some(&number) = args.get_one::<usize>("part") {
        return parts[number].measure(pages, rounds);
    }

    let rows = measure_all(&parts, pages)?;
    let backends = Vec::from_iter(backends.into_iter().map(Backend::name));
    let picked = args.contains_id("REGEX") || args.contains_id("ratio");
    let tables = if picked { tables::everything(&rows) } else { tables::page(&rows) };
    println!("{}\n\n{tables}", machine::describe(rivals)?);
    eprintln!("\n{}", ratios::table(&rows, &backends));
    if let Some(path) = args.get_one::<PathBuf>("chart") {
        let written = fs::write(path, chart::render(&rows, backends[0]));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

fn backends(args: &ArgMatches) -> Vec<Backend> {
    if let Some(named) = args.get_many("backend") {
        return named.copied().collect();
    }
    let best = Backend::best();
    let avx2 = Backend::available().filter(|&backend| backend.name() == "avx2" && backend != best);
    [best].into_iter().chain(avx2).collect()
}

/// Runs each part in a new process, since glibc reads its settings only at the start.
fn measure_all(parts: &[Part], pages: Pages) -> Result<Vec<Row>> {
    let (start, mut rows) = (Instant::now(), Vec::new());
    for (number, Part { workload, .. }) in parts.iter().enumerate() {
        let child = process::Command::new(env::current_exe()?)
            .arg(format!("--part={number}"))
            .args(env::args_os().skip(1))
            .envs(machine::environment(pages))
            .stderr(Stdio::inherit())
            .output()?;
        ensure!(child.status.success(), "measuring {} failed: {}", workload.name, child.status);
        eprintln!("{}: measured, {} s in", workload.name, start.elapsed().as_secs());
        rows.extend(serde_json::from_slice::<Vec<Row>>(&child.stdout)?);
    }
    Ok(rows)
}

/// The benchmarks of one workload, which one process measures.
struct Part<'a> {
    workload: &'a Workload,
    contenders: Vec<Contender>,
}

impl<'a> Part<'a> {
    /// Keeps what the arguments ask for.
    fn picked(workload: &'a Workload, mut contenders: Vec<Contender>, args: &ArgMatches) -> Self {
        let patterns: Vec<&Regex> = args.get_many("REGEX").into_iter().flatten().collect();
        let ratio = args.get_one::<Regex>("ratio");
        let ratios = ratios::all().filter(|it| ratio.is_none_or(|name| name.is_match(&it.name())));
        let ratios = Vec::from_iter(ratios);
        for Contender { name: filter, cases, is_variant, .. } in &mut contenders {
            cases.retain(|&case| {
                let benchmark = (filter.as_str(), case, workload.name);
                let matches = patterns.iter().all(|pattern| pattern.is_match(&name(benchmark)));
                let needed = ratios.iter().any(|ratio| ratio.needs(benchmark));
                match (ratio, patterns.is_empty()) {
                    (Some(_), _) => needed && matches,
                    (None, false) => matches,
                    (None, true) => needed || tables::is_on_page(benchmark) && !*is_variant,
                }
            });
        }
        contenders.retain(|contender| !contender.cases.is_empty());
        Self { workload, contenders }
    }

    fn names(&self) -> impl Iterator<Item = String> {
        let each = |it: &Contender| {
            Vec::from_iter(it.cases.iter().map(|&case| name((&it.name, case, self.workload.name))))
        };
        BTreeSet::from_iter(self.contenders.iter().flat_map(each)).into_iter()
    }

    fn measure(&self, pages: Pages, rounds: usize) -> Result<()> {
        machine::settle_on(pages)?;
        // Every build of cribble's runs on this thread alone unless it makes a pool of its own.
        rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
        let rows = run::measure(self.workload, &self.contenders, rounds)?;
        println!("{}", serde_json::to_string(&rows)?);
        Ok(())
    }
}

fn name((filter, case, workload): Benchmark) -> String {
    format!("{filter}/{case}/{workload}")
}

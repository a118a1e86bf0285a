//! One budget spread over the levels of a tree.

use anyhow::{Context, Result, ensure};
use cribble::lsm::{Allocation, Budget, Level, Sizing};
use cribble::{Family, Spec};
use serde::Serialize;

use super::args::{Args, Tree};
use super::engines::{self, Setting, Target};
use super::report::{self, Filter};
use super::traffic::Waste;
use crate::output;

/// The field names, here and below, are those of the JSON, and permanent.
#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    best: Spread,
    uniform_wasted_reads: f64,
    headroom_bytes: u64,
    scratch_bytes: u64,
    uniform: Spread,
}

#[derive(Serialize)]
struct Spread {
    levels: Vec<Row>,
    bytes: u64,
    #[serde(flatten)]
    waste: Waste,
}

#[derive(Serialize)]
struct Row {
    #[serde(flatten)]
    filter: Filter,
    /// Empty for a level without a filter.
    engines: Vec<Setting>,
}

pub fn run(args: &Args) -> Result<()> {
    let tree = &args.tree;
    let budget = Budget::new(args.memory.context("--levels needs --memory")?)
        .with_hit_rate(tree.hit_rate)
        .with_headroom(tree.headroom)
        .with_file_keys(tree.file_keys.unwrap_or(u64::MAX))
        .with_builds(tree.builds);
    let plan = budget.plan(&levels(args)?)?;
    let row = |level: &Sizing| Row {
        filter: level.into(),
        engines: match level.spec {
            spec if spec == Spec::NONE => Vec::new(),
            _ => engines::nearest(Target::Rate(level.fpr)).into(),
        },
    };
    let spread = |allocation: &Allocation| Spread {
        levels: allocation.levels.iter().map(row).collect(),
        bytes: allocation.bytes,
        waste: args.traffic.waste(allocation.wasted_reads, allocation.read_fpr),
    };
    let report = Report {
        best: spread(&plan.best),
        uniform_wasted_reads: plan.uniform.wasted_reads,
        headroom_bytes: plan.headroom_bytes,
        scratch_bytes: plan.scratch_bytes,
        uniform: spread(&plan.uniform),
    };
    if args.json { output::json(&report) } else { report.print() }
}

fn levels(args: &Args) -> Result<Vec<Level>> {
    let Tree { levels, weights, bloom_levels, .. } = &args.tree;
    let (count, given) = (levels.len(), weights.len());
    ensure!(given == 0 || given == count, "--weights has {given} values for {count} levels");
    ensure!(*bloom_levels <= count, "--bloom-levels is {bloom_levels}, of only {count} levels");
    let level = |(i, &keys)| {
        let family = args.family.unwrap_or(Family::Ribbon);
        Level::new(keys)
            .with_family(if i < *bloom_levels { Family::Blocked } else { family })
            .with_weight(weights.get(i).copied().unwrap_or(1.0))
    };
    Ok(levels.iter().enumerate().map(level).collect())
}

impl Report {
    fn print(&self) -> Result<()> {
        let levels = self.best.levels.iter().zip(&self.uniform.levels).zip(0..);
        report::table(levels.map(|((best, uniform), number): (_, u32)| {
            let rocksdb = best.engines.first().map_or(0.0, |setting| setting.value);
            let last = vec![
                ("uniform bits", format!("{:.2}", uniform.filter.bits_per_key)),
                ("rocksdb bits_per_key", rocksdb.to_string()),
            ];
            [vec![("level", number.to_string())], best.filter.cells(), last].concat()
        }))?;
        output::print(|out| writeln!(out))?;
        report::table([("planned", &self.best), ("uniform", &self.uniform)].map(
            |(name, spread)| {
                let first = vec![
                    ("bits", name.into()),
                    ("memory", output::size(spread.bytes)),
                    ("wasted in 1,000 reads", format!("{:.3}", 1000.0 * spread.waste.wasted_reads)),
                ];
                [first, spread.waste.cells()].concat()
            },
        ))?;
        if self.headroom_bytes == 0 && self.scratch_bytes == 0 {
            return Ok(());
        }
        let [headroom, scratch] = [self.headroom_bytes, self.scratch_bytes].map(output::size);
        output::print(|out| {
            writeln!(out, "\nKept free: {headroom} for compactions, {scratch} for builds.")
        })
    }
}

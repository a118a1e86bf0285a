//! One budget spread over the levels of a tree.

use anyhow::Result;
use cribble::Spec;
use cribble::lsm::{Allocation, Sizing};
use serde::Serialize;

use super::args::Args;
use super::engines::{self, Amount, Setting, Target};
use super::report::{self, Filter};
use super::traffic::Waste;
use super::tree::{Level, Tree};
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
    level: u32,
    #[serde(flatten)]
    filter: Filter,
    /// Empty for a level without a filter.
    engines: Vec<Setting>,
}

pub fn run(args: &Args) -> Result<()> {
    let tree = Tree::new(args)?;
    let budget = tree.budget(tree.memory(args)?, args);
    let budget = budget.with_headroom(args.tuning.headroom).with_builds(args.tuning.builds);
    let plan = tree.plan(&budget, args)?;
    let row = |(level, sizing): (&Level, &Sizing)| Row {
        level: level.number,
        filter: sizing.into(),
        engines: match sizing.spec {
            spec if spec == Spec::NONE => Vec::new(),
            _ => engines::nearest(Target::Rate(sizing.fpr), Amount::Keys(sizing.keys)).into(),
        },
    };
    let spread = |allocation: &Allocation| Spread {
        levels: tree.levels.iter().zip(&allocation.levels).map(row).collect(),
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

impl Report {
    fn print(&self) -> Result<()> {
        let rocksdb =
            |row: &Row| row.engines.first().map_or((0.0, 0), |own| (own.value, own.bytes));
        report::table(self.best.levels.iter().zip(&self.uniform.levels).map(|(best, uniform)| {
            let (value, bytes) = rocksdb(best);
            let last = vec![
                ("uniform bits", format!("{:.2}", uniform.filter.bits_per_key)),
                ("rocksdb bits_per_key", value.to_string()),
                ("its memory", output::size(bytes)),
            ];
            [vec![("level", best.level.to_string())], best.filter.cells(), last].concat()
        }))?;
        output::print(|out| writeln!(out))?;
        let spreads = [("planned", &self.best), ("uniform", &self.uniform)];
        report::totals("bits", spreads.map(|(name, spread)| (name, spread.bytes, &spread.waste)))?;
        output::print(|out| {
            if self.headroom_bytes > 0 || self.scratch_bytes > 0 {
                let [headroom, scratch] =
                    [self.headroom_bytes, self.scratch_bytes].map(output::size);
                writeln!(out, "\nKept free: {headroom} for compactions, {scratch} for builds.")?;
            }
            let bytes = output::size(self.best.levels.iter().map(|row| rocksdb(row).1).sum());
            writeln!(
                out,
                "\nRocksDB's Bloom filters of the same rates take {bytes}. To spend this budget on \
                 an engine's own filters, give --engine."
            )
        })
    }
}

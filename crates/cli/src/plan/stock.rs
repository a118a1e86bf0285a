//! One budget spent on another engine's own filters, with only the settings that it has.

use anyhow::{Context, Result, bail, ensure};
use cribble::lsm::{self, Budget, Sizing};
use indicatif::HumanCount;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::args::Args;
use super::engines::{self, Engine, Knobs};
use super::report;
use super::traffic::Waste;
use super::tree::{self, Level, Tree};
use crate::output;

/// The field names, here and below, are those of the JSON, and permanent.
#[derive(Serialize)]
struct Report {
    engine: Engine,
    levels: Vec<Row>,
    bytes: u64,
    #[serde(flatten)]
    waste: Waste,
    headroom_bytes: u64,
    /// False if the engine cannot reach the rate. The settings are then its limit.
    meets_target: bool,
    #[serde(serialize_with = "as_object")]
    settings: Vec<(&'static str, Value)>,
    #[serde(skip)]
    paste_into: &'static str,
    paste: Vec<String>,
    /// Null if the memory is too little for them.
    cribble: Option<Ours>,
}

#[derive(Serialize)]
struct Row {
    level: u32,
    family: &'static str,
    keys: u64,
    bits_per_key: f64,
    bytes: u64,
    fpr: f64,
    #[serde(skip)]
    promised: f64,
}

/// cribble's filters in the same memory.
#[derive(Serialize)]
struct Ours {
    specs: Vec<String>,
    bytes: u64,
    #[serde(flatten)]
    waste: Waste,
    /// Empty if the engine has no plug-in.
    paste: Vec<String>,
}

fn as_object<S: Serializer>(pairs: &[(&str, Value)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().cloned())
}

struct Planner<'a> {
    args: &'a Args,
    engine: Engine,
    tree: Tree,
}

pub fn run(args: &Args, engine: Engine) -> Result<()> {
    ensure!(
        args.tuning.bloom_levels == 0 || engine.is_rocksdb(),
        "--bloom-levels cannot be used with {}, which has one kind of filter",
        engine.name()
    );
    let planner = Planner { args, engine, tree: Tree::new(args)? };
    let values = engine.values(planner.tree.file_keys);
    let most = *values.last().context("so many keys are too many for one row group's filter")?;
    let (knobs, meets_target, headroom_bytes) = match (args.fpr, args.memory) {
        (Some(rate), None) => {
            let misses = |&value: &f64| {
                planner.rows(planner.knobs(value, false)).iter().any(|row| row.promised > rate)
            };
            let found = values.get(values.partition_point(misses));
            (planner.knobs(*found.unwrap_or(&most), false), found.is_some(), 0)
        }
        _ => {
            let mut bytes = planner.tree.memory(args)?;
            if args.bits.is_some() {
                // Files round their sizes up, which should not turn 10 bits into 9.99.
                bytes += planner.tree.keys / 1600;
            }
            let headroom = (args.tuning.headroom * bytes as f64) as u64;
            (planner.within(&values, bytes.saturating_sub(headroom))?, true, headroom)
        }
    };
    let levels = planner.rows(knobs);
    let (bytes, (paste_into, paste)) = (total(&levels), engine.paste(knobs));
    let report = Report {
        engine,
        bytes,
        waste: planner.waste(levels.iter().map(|row| row.fpr)),
        levels,
        headroom_bytes,
        meets_target,
        settings: engine.settings(knobs),
        paste_into,
        paste,
        cribble: if engine.is_rocksdb() { planner.plug_in(bytes) } else { planner.library(bytes) },
    };
    if args.json { output::json(&report) } else { report.print() }
}

fn total(rows: &[Row]) -> u64 {
    rows.iter().map(|row| row.bytes).sum()
}

impl Planner<'_> {
    fn knobs(&self, value: f64, optimize_filters_for_hits: bool) -> Knobs {
        let bloom_before_level = self.before(self.args.tuning.bloom_levels);
        Knobs {
            value,
            file_keys: self.tree.file_keys,
            bloom_before_level,
            optimize_filters_for_hits,
        }
    }

    /// The `bloom_before_level` that takes in so many levels. To RocksDB, a flush is level -1.
    fn before(&self, count: usize) -> i64 {
        self.tree.levels[..count].last().map_or(-1, |last| i64::from(last.number) + 1)
    }

    /// The settings that waste the fewest reads in at most `bytes`.
    fn within(&self, values: &[f64], bytes: u64) -> Result<Knobs> {
        let may_skip_last = self.engine.is_rocksdb() && self.tree.levels.len() > 1;
        let largest = |skip_last| {
            let fits = |&value: &f64| total(&self.rows(self.knobs(value, skip_last))) <= bytes;
            let knobs = self.knobs(*values[..values.partition_point(fits)].last()?, skip_last);
            Some((knobs, self.waste(self.rows(knobs).iter().map(|row| row.fpr)).wasted_reads))
        };
        let choices = [false, may_skip_last].into_iter().filter_map(largest);
        match choices.min_by(|(_, one), (_, other)| one.total_cmp(other)) {
            Some((knobs, _)) => Ok(knobs),
            None => bail!(
                "{bytes} bytes are too few: the smallest filters of {} take {}",
                self.engine.name(),
                total(&self.rows(self.knobs(values[0], may_skip_last)))
            ),
        }
    }

    fn rows(&self, knobs: Knobs) -> Vec<Row> {
        let last = self.tree.levels.len() - 1;
        let row = |(i, &Level { number, keys, files, .. }): (usize, &Level)| {
            let is_bloom = i64::from(number) < knobs.bloom_before_level;
            let engine = if is_bloom { Engine::Rocksdb } else { self.engine };
            let filter = engine.filter(knobs.value, keys.div_ceil(files));
            let (family, bytes, fpr) = if knobs.optimize_filters_for_hits && i == last {
                ("none", 0, 1.0)
            } else {
                (filter.family, files * filter.bytes, filter.fpr)
            };
            let bits_per_key = report::fine(8.0 * bytes as f64 / keys as f64);
            Row { level: number, family, keys, bits_per_key, bytes, fpr, promised: filter.promised }
        };
        self.tree.levels.iter().enumerate().map(row).collect()
    }

    /// The share of reads that go past each level: those whose key is nowhere, or further down.
    fn passing(&self) -> impl Iterator<Item = f64> {
        let (hit_rate, keys) = (self.args.tuning.hit_rate, self.tree.keys);
        self.tree.levels.iter().scan(keys, move |deeper, level| {
            *deeper -= level.keys;
            Some(1.0 - hit_rate + hit_rate * (*deeper as f64 / keys as f64))
        })
    }

    /// What levels of these rates waste, counted as [`Budget`] counts it.
    fn waste(&self, rates: impl Iterator<Item = f64>) -> Waste {
        let (mut wasted, mut read_fpr, mut clean_so_far) = (0.0, 0.0, 1.0);
        for ((level, passing), rate) in self.tree.levels.iter().zip(self.passing()).zip(rates) {
            let clean =
                (1.0 - rate).powf(level.weight.trunc()) * (1.0 - level.weight.fract() * rate);
            wasted += passing * level.weight * rate;
            read_fpr += passing * clean_so_far * (1.0 - clean);
            clean_so_far *= clean;
        }
        self.args.traffic.waste(wasted, read_fpr)
    }

    fn ours(&self, sizings: &[Sizing], bytes: u64, paste: Vec<String>) -> Ours {
        let specs = sizings.iter().map(|sizing| sizing.spec.to_string()).collect();
        Ours { specs, bytes, waste: self.waste(sizings.iter().map(|sizing| sizing.fpr)), paste }
    }

    /// A spec for each level, as a program that links the library may have.
    fn library(&self, bytes: u64) -> Option<Ours> {
        let plan = self.tree.plan(&self.tree.budget(bytes, self.args), self.args);
        plan.ok().map(|plan| self.ours(&plan.best.levels, plan.best.bytes, Vec::new()))
    }

    /// The plug-in has two specs, and a level at which it changes from one to the other. Nearly all
    /// keys are in the last few levels, so the best place for that is among them.
    fn plug_in(&self, bytes: u64) -> Option<Ours> {
        let count = self.tree.levels.len();
        let splits = match self.args.tuning.bloom_levels {
            0 => count.saturating_sub(8)..=count - 1,
            split => split..=split,
        };
        let plans = splits.filter_map(|split| self.split_at(split, bytes));
        plans.min_by(|one, other| one.waste.wasted_reads.total_cmp(&other.waste.wasted_reads))
    }

    fn split_at(&self, split: usize, bytes: u64) -> Option<Ours> {
        let levels = &self.tree.levels;
        let misses: Vec<f64> =
            levels.iter().zip(self.passing()).map(|(l, p)| l.weight * p).collect();
        let parts = [0..split, split..levels.len()].into_iter().filter(|part| !part.is_empty());
        let merged = parts.clone().map(|part| {
            // Only the ratio of the weights counts, and their mean is within a weight's range.
            let weight = misses[part.clone()].iter().sum::<f64>() / levels.len() as f64;
            let family = tree::named_family(self.args, part.start);
            let keys = levels[part].iter().map(|level| level.keys).sum();
            (lsm::Level::new(keys).with_weight(weight), family)
        });
        let marks = engines::ROCKSDB_METADATA * levels.iter().map(|level| level.files).sum::<u64>();
        let budget = Budget::new(bytes.checked_sub(marks)?).with_file_keys(self.tree.file_keys);
        let plan = tree::plan(&budget, &Vec::from_iter(merged)).ok()?.best;
        let each = parts.zip(&plan.levels).flat_map(|(part, &sizing)| part.map(move |_| sizing));
        let policy = format!(
            "{{id=cribble;spec={};bloom_spec={};bloom_before_level={}}}",
            plan.levels.last()?.spec,
            plan.levels.first()?.spec,
            self.before(split)
        );
        let paste = engines::rocksdb_lines(policy, false);
        Some(self.ours(&each.collect::<Vec<_>>(), plan.bytes + marks, paste))
    }
}

impl Report {
    fn print(&self) -> Result<()> {
        report::table(self.levels.iter().map(|row| {
            vec![
                ("level", row.level.to_string()),
                ("filter", row.family.into()),
                ("keys", HumanCount(row.keys).to_string()),
                ("bits a key", format!("{:.2}", row.bits_per_key)),
                ("memory", output::size(row.bytes)),
                ("rate", output::percent(row.fpr)),
            ]
        }))?;
        output::print(|out| writeln!(out))?;
        let name = self.engine.name();
        let ours = self.cribble.as_ref().map(|ours| ("cribble", ours.bytes, &ours.waste));
        report::totals("filters", [(&*name, self.bytes, &self.waste)].into_iter().chain(ours))?;
        output::print(|out| {
            if self.headroom_bytes > 0 {
                writeln!(
                    out,
                    "\nKept free: {} for compactions.",
                    output::size(self.headroom_bytes)
                )?;
            }
            let settings = self.settings.iter().map(|(name, value)| match value.as_f64() {
                Some(number) => format!("{name} = {number}"),
                None => format!("{name} = {value}"),
            });
            let limit = if self.meets_target { "" } else { " (its limit, short of the rate)" };
            writeln!(out, "\nSet {}{limit}.", settings.collect::<Vec<_>>().join(", "))?;
            writeln!(out, "Paste into {}:\n{}", self.paste_into, self.paste.join("\n"))?;
            let Some(ours) = &self.cribble else { return Ok(()) };
            let [wasted, instead] = [&ours.waste, &self.waste].map(report::in_a_thousand);
            let gain = format!("would waste {wasted} reads in 1,000, against {instead}");
            if ours.paste.is_empty() {
                writeln!(out, "\nIn that memory cribble {gain}, but it has no plug-in for {name}.")
            } else {
                writeln!(
                    out,
                    "\nIn that memory cribble's plug-in {gain}:\n{}",
                    ours.paste.join("\n")
                )
            }
        })
    }
}

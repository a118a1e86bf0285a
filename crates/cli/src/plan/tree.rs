//! The levels that a plan is for, however they were given.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use cribble::lsm::{self, Budget, Plan, Sizing};
use cribble::{Family, Spec};

use super::args::{Args, Shape};
use crate::{output, progress};

/// Keeps every sum of bytes within 64 bits.
pub const MOST_KEYS: u64 = 1_000_000_000_000_000;

pub struct Tree {
    /// In the order that a read visits them.
    pub levels: Vec<Level>,
    pub keys: u64,
    /// The most keys in one file.
    pub file_keys: u64,
}

pub struct Level {
    /// As the engine counts it.
    pub number: u32,
    pub keys: u64,
    pub files: u64,
    /// How many of its filters a read probes, if it gets this far.
    pub weight: f64,
}

impl Tree {
    /// Without a shape, the keys are one level.
    pub fn new(args: &Args) -> Result<Self> {
        let (tuning, keys) = (&args.tuning, args.keys.context("--engine needs --keys or --levels"));
        let file_keys =
            tuning.file_keys.or(args.engine.and_then(|engine| engine.usual_file_keys()));
        let described = |sizes: Vec<u64>| {
            let level = |(keys, number): (u64, _)| Level {
                number,
                keys,
                files: keys.div_ceil(file_keys.unwrap_or(keys)),
                weight: args.files.unwrap_or(1).into(),
            };
            sizes.into_iter().zip(0..).map(level).collect()
        };
        let mut levels: Vec<Level> = match &args.shape {
            None => described(vec![keys?]),
            Some(Shape { depth: Some(depth), .. }) => {
                described(grown(keys?, *depth, tuning.fanout.unwrap_or(10.0))?)
            }
            Some(Shape { from: Some(dir), .. }) => {
                read(dir, tuning.column_family.as_deref()).context(output::name(dir))?
            }
            Some(Shape { levels, .. }) => described(listed(levels, args.keys.is_some())?),
        };
        let (count, weights, bloom) = (levels.len(), tuning.weights.len(), tuning.bloom_levels);
        ensure!(count <= 1000, "a plan covers at most 1,000 levels");
        ensure!(
            weights == 0 || weights == count,
            "--weights has {weights} values for {count} levels"
        );
        ensure!(bloom <= count, "--bloom-levels is {bloom}, of only {count} levels");
        for (i, level) in levels.iter_mut().enumerate() {
            level.weight = tuning.weights.get(i).copied().unwrap_or(level.weight);
            level.files = tuning.file_keys.map_or(level.files, |most| level.keys.div_ceil(most));
        }
        let keys = levels.iter().fold(0, |keys, level| level.keys.saturating_add(keys));
        ensure!(keys <= MOST_KEYS, "a plan covers at most 10^15 keys");
        let largest = levels.iter().map(|level| level.keys.div_ceil(level.files)).max();
        let file_keys = tuning.file_keys.unwrap_or(largest.unwrap_or(1)).min(keys);
        Ok(Self { levels, keys, file_keys })
    }

    /// The memory that was given, or that the bits a key come to.
    pub fn memory(&self, args: &Args) -> Result<u64> {
        match (args.memory, args.bits, args.fpr) {
            (Some(bytes), None, None) => Ok(bytes),
            (None, Some(bits), None) => Ok((bits * self.keys as f64 / 8.0).ceil() as u64),
            _ => bail!(
                "give one of --memory and --bits; --fpr cannot be used with those, and only with --engine"
            ),
        }
    }

    /// A budget of `bytes` for this tree's files and reads.
    pub fn budget(&self, bytes: u64, args: &Args) -> Budget {
        Budget::new(bytes).with_hit_rate(args.tuning.hit_rate).with_file_keys(self.file_keys)
    }

    /// Spends a budget on a filter for each level.
    pub fn plan(&self, budget: &Budget, args: &Args) -> Result<Plan> {
        let level = |(i, level): (usize, &Level)| {
            (lsm::Level::new(level.keys).with_weight(level.weight), named_family(args, i))
        };
        plan(budget, &Vec::from_iter(self.levels.iter().enumerate().map(level)))
    }
}

/// The family that the options give the level that has so many above it.
pub fn named_family(args: &Args, index: usize) -> Option<Family> {
    if index < args.tuning.bloom_levels { Some(Family::Blocked) } else { args.family }
}

/// Spends a budget on some levels. One with no family named gets the library's for its bits a key.
pub fn plan(budget: &Budget, levels: &[(lsm::Level, Option<Family>)]) -> Result<Plan> {
    /// A level at the very edge between two families could change sides for ever.
    const ROUNDS: usize = 4;
    let plan_with = |families: &[Family]| {
        let levels = levels.iter().zip(families).map(|((level, _), &it)| level.with_family(it));
        budget.plan(&Vec::from_iter(levels))
    };
    // The bits depend on the families in turn. Ribbons come first, since they can have any size.
    let mut families = Vec::from_iter(levels.iter().map(|(_, it)| it.unwrap_or(Family::Ribbon)));
    let mut plan = plan_with(&families)?;
    for _ in 0..ROUNDS {
        let usual = |sizing: &Sizing| Some(Spec::for_bits(sizing.spec.bits()?).ok()?.family());
        let sized = levels.iter().zip(&plan.best.levels);
        let next = sized.map(|((_, named), it)| named.or(usual(it)).unwrap_or(Family::Ribbon));
        let next = Vec::from_iter(next);
        let Some(Ok(better)) = (next != families).then(|| plan_with(&next)) else { break };
        (plan, families) = (better, next);
    }
    Ok(plan)
}

fn listed(levels: &[u64], has_keys: bool) -> Result<Vec<u64>> {
    let advice = match levels {
        [depth] => format!("for a tree of {depth} levels, give --keys and --depth {depth}"),
        _ => "commas part the levels, and digits are grouped with _".into(),
    };
    let all_tiny = levels.iter().all(|&keys| keys < 1000);
    let advice = if all_tiny { &advice } else { "--depth spreads --keys over levels" };
    ensure!(
        !has_keys,
        "--levels lists each level's keys, and cannot be used with --keys; {advice}"
    );
    if all_tiny {
        output::note(format_args!("cribble: --levels lists each level's keys; {advice}"));
    }
    Ok(levels.into())
}

/// `keys` in all, with each level `fanout` times the one above.
fn grown(keys: u64, depth: u16, fanout: f64) -> Result<Vec<u64>> {
    let shares: Vec<f64> = (0..depth).rev().map(|below| fanout.powi(-i32::from(below))).collect();
    let whole: f64 = shares.iter().sum();
    // Nudged up, so that an error in the last digit does not cost a level its last key.
    let size = |share: &f64| (keys as f64 * share / whole + 1e-3) as u64;
    let mut levels: Vec<_> = shares.iter().map(size).collect();
    ensure!(
        levels[0] > 0,
        "{keys} keys leave none for the first of {depth} levels with a fanout of {fanout}"
    );
    levels.pop();
    levels.push(keys - levels.iter().sum::<u64>());
    Ok(levels)
}

/// The live tables of a database. Column families are summed level by level.
fn read(dir: &Path, only: Option<&str>) -> Result<Vec<Level>> {
    let mut found = {
        let _step = progress::step(format!("reading {}", output::name(dir)));
        cribble_interop::levels(dir)?
    };
    found.retain(|level| level.keys.iter().any(|&keys| keys > 0));
    let mut names: Vec<_> = found.iter().map(|level| level.column_family.clone()).collect();
    names.dedup();
    ensure!(!names.is_empty(), "the database has no tables with keys yet");
    match only {
        Some(name) => found.retain(|level| level.column_family == name),
        None if names.len() > 1 => output::note(format_args!(
            "cribble: one plan covers the column families {names:?}; --column-family picks one"
        )),
        None => {}
    }
    ensure!(!found.is_empty(), "the column families that have keys are {names:?}");
    let mut levels = BTreeMap::new();
    for cribble_interop::Level { level: number, keys, .. } in found {
        let level =
            levels.entry(number).or_insert(Level { number, keys: 0, files: 0, weight: 1.0 });
        let files = keys.iter().filter(|&&keys| keys > 0).count() as u64;
        level.keys = keys.iter().fold(level.keys, |sum, &keys| sum.saturating_add(keys));
        level.files += files;
        if number == 0 {
            // Its files overlap, and a read is of one column family.
            level.weight = level.weight.max(files as f64);
        }
    }
    Ok(levels.into_values().collect())
}

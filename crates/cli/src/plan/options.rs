//! Any two of keys, memory and rate give the third, for each family.

use anyhow::{Result, bail};
use cribble::lsm::Sizing;
use serde::Serialize;

use super::args::Args;
use super::engines::{self, Setting, Target};
use super::report::{self, Filter};
use super::traffic::Waste;
use crate::output;
use crate::size::FAMILIES;

/// The field names, here and in [`Row`], are those of the JSON, and permanent.
#[derive(Serialize)]
struct Report {
    options: Vec<Row>,
    engines: [Setting; 3],
}

#[derive(Serialize)]
struct Row {
    #[serde(flatten)]
    filter: Filter,
    #[serde(flatten)]
    waste: Waste,
}

pub fn run(args: &Args) -> Result<()> {
    let families = args.family.as_ref().map_or(&FAMILIES[..], std::slice::from_ref).iter();
    let (sizings, target): (Vec<_>, _) = match (args.keys, args.memory, args.fpr) {
        (Some(keys), Some(bytes), None) => (
            families.map(|&family| Sizing::with_memory(family, keys, bytes)).collect(),
            Target::Bits(8.0 * bytes as f64 / keys as f64),
        ),
        (Some(keys), None, Some(fpr)) => (
            families.map(|&family| Sizing::with_fpr(family, keys, fpr)).collect(),
            Target::Rate(fpr),
        ),
        (None, Some(bytes), Some(fpr)) => (
            families.map(|&family| Sizing::most_keys(family, bytes, fpr)).collect(),
            Target::Rate(fpr),
        ),
        _ => bail!("give exactly two of --keys, --memory and --fpr, or --levels and --memory"),
    };
    if let (true, Some(Err(why))) = (sizings.iter().all(Result::is_err), sizings.first()) {
        return Err(why.clone().into());
    }
    let skip = |why: &_| output::note(format_args!("cribble: a family is left out: {why}"));
    let row = |sizing: Sizing| Row {
        filter: Filter::from(&sizing),
        waste: args.traffic.waste(f64::from(args.files) * sizing.fpr, sizing.read_fpr(args.files)),
    };
    let options = sizings.into_iter().filter_map(|sizing| sizing.inspect_err(skip).ok()).map(row);
    let report = Report { options: options.collect(), engines: engines::nearest(target) };
    if args.json { output::json(&report) } else { report.print() }
}

impl Report {
    fn print(&self) -> Result<()> {
        report::table(
            self.options.iter().map(|row| [row.filter.cells(), row.waste.cells()].concat()),
        )?;
        output::print(|out| writeln!(out))?;
        report::table(self.engines.map(|setting| {
            let limit = if setting.meets_target { "" } else { " (its limit)" };
            vec![
                ("engine", setting.engine.into()),
                ("nearest setting", format!("{} = {}{limit}", setting.setting, setting.value)),
                ("bits a key", format!("{:.2}", setting.bits_per_key)),
                ("rate", output::percent(setting.fpr)),
            ]
        }))
    }
}

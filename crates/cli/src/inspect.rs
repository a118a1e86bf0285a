//! `cribble inspect`: verifies a filter file and describes it, or audits many tables.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use cribble::{Family, Filter, KeyColumn, Kinds, ScanFilter, Stem};
use cribble_interop::Engine;
use indicatif::HumanCount;
use serde::Serialize;
use serde_json::Value;

use crate::audit::{Audit, Own, WEAK_ABOVE};
use crate::output;
use crate::rates::Rates;
use crate::stored::Stored;

#[derive(clap::Args)]
#[command(
    after_help = "Exits with 1 if --check fails, and 2 if a table cannot be read or there is none."
)]
pub struct Args {
    /// Filter files; tables of RocksDB, LevelDB, Cassandra, HBase or Parquet; or folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Fail if a table has no filter, or a weak one
    #[arg(long)]
    check: bool,
    /// Call a filter weak if its rate is over this [default: 10%]
    #[arg(long, value_name = "RATE", value_parser = crate::size::rate)]
    max_fpr: Option<f64>,
    /// Look only at this column of Parquet files
    #[arg(long, value_name = "NAME")]
    column: Option<String>,
    /// Leave out the tables of other column families of RocksDB or HBase
    #[arg(long, value_name = "NAME")]
    column_family: Option<String>,
}

/// The field names are those of the JSON, and permanent.
#[derive(Serialize)]
struct Description {
    path: String,
    /// Whose format the file is in.
    format: &'static str,
    family: &'static str,
    keys: u64,
    bytes: u64,
    bits_per_key: Option<f64>,
    fpr: f64,
    partition: Option<&'static str>,
    partitions: Option<usize>,
    key_order: Option<String>,
    hash_tag: u8,
    stored_fpr: f64,
    scan: Option<Scan>,
    /// Empty if the filter says nothing of its keys.
    key_columns: Vec<Column>,
    /// As in a spec.
    prefixes: Option<String>,
    #[serde(skip)]
    rates: Rates,
}

#[derive(Serialize)]
struct Column {
    /// Null for a lone column, and for the items of a tuple.
    name: Option<String>,
    kinds: Vec<String>,
}

impl Column {
    fn of(column: KeyColumn) -> Self {
        let each = (0..u16::BITS).filter_map(|bit| Kinds::from_bits(1 << bit));
        let kinds = each.filter(|&kind| column.kinds.contains(kind)).map(|kind| kind.to_string());
        Self { name: (!column.name.is_empty()).then(|| column.name.into()), kinds: kinds.collect() }
    }

    fn words(&self) -> String {
        let kinds = if self.kinds.is_empty() { "nothing".into() } else { self.kinds.join(", ") };
        self.name.as_ref().map_or(kinds.clone(), |name| format!("{name}: {kinds}"))
    }
}

/// What only a scan filter has.
#[derive(Serialize)]
struct Scan {
    #[serde(skip)]
    cut: Stem,
    stem: Option<u32>,
    until: Option<u8>,
    /// At which of those delimiters a stem ends: a number, or "every".
    nth: Option<Value>,
    step: u64,
    span: u64,
    stems: u64,
    point_fpr: f64,
    stem_fpr: Option<f64>,
}

impl Scan {
    fn of(filter: &ScanFilter<impl AsRef<[u8]>>) -> Self {
        let cut = filter.stem();
        let (until, nth) = match cut {
            Stem::Until(delimiter) => Some((delimiter, 1.into())),
            Stem::Through { delimiter, nth } => Some((delimiter, nth.into())),
            Stem::Every(delimiter) => Some((delimiter, "every".into())),
            _ => None,
        }
        .unzip();
        Self {
            cut,
            stem: if let Stem::Len(len) = cut { Some(len) } else { None },
            until,
            nth,
            step: filter.step(),
            span: filter.span(),
            stems: filter.stem_count(),
            point_fpr: filter.expected_fpr(),
            stem_fpr: (cut != Stem::None).then(|| filter.expected_stem_fpr()),
        }
    }

    fn rows(&self) -> [(&'static str, Option<String>); 6] {
        [
            ("span", Some(format!("{} steps, for that rate", HumanCount(self.span)))),
            ("step", Some(HumanCount(self.step).to_string())),
            ("stem", Some(self.cut.to_string())),
            ("stems", self.stem_fpr.map(|_| HumanCount(self.stems).to_string())),
            ("rate for a key", Some(output::percent(self.point_fpr))),
            ("rate for a stem", self.stem_fpr.map(output::percent)),
        ]
    }
}

pub fn run(args: &Args) -> Result<ExitCode> {
    args.paths.iter().try_for_each(|path| output::refuse_stdout(path))?;
    if let [path] = &args.paths[..] {
        match Stored::open(path) {
            Ok(stored) => return describe(args, &Description::of(path, &stored)),
            Err(_) if path.is_dir() || matches!(Engine::detect(path), Ok(Some(_))) => {}
            Err(error) => return Err(error),
        }
    }
    let describe = |path: &Path| Ok(Description::of(path, &Stored::open(path)?).summary());
    let (column, column_family) = (args.column.as_deref(), args.column_family.as_deref());
    let audit = Audit { column, column_family, max_fpr: args.max_fpr, describe };
    audit.run(&args.paths, args.json, args.check)
}

fn describe(args: &Args, description: &Description) -> Result<ExitCode> {
    if args.json { output::json(description) } else { description.print() }?;
    let Own { fpr, note, .. } = description.summary();
    let weak = Some(args.max_fpr.unwrap_or(WEAK_ABOVE)).filter(|&max| fpr > max).map(|max| {
        format!("weak: its rate of {} is over {}", output::percent(fpr), output::percent(max))
    });
    for warning in note.iter().chain(&weak) {
        output::note(format_args!("cribble: {}: {warning}", description.path));
    }
    Ok(ExitCode::from(u8::from(args.check && (fpr == 1.0 || weak.is_some()))))
}

impl Description {
    fn of(path: &Path, stored: &Stored) -> Self {
        let (filter, family, keys, hash_tag): (&dyn Filter, _, _, _) = match stored {
            Stored::Hashed(filter) => {
                (filter, filter.family(), filter.key_count(), filter.hash_tag())
            }
            Stored::Ranged(filter, _) => {
                let index = filter.index();
                (filter, index.family(), index.key_count(), index.hash_tag())
            }
            Stored::Scan(filter) => (filter, Family::Scan, filter.key_count(), 0),
            Stored::Locator(it) => (it, Family::Locator, it.key_count(), it.hash_tag()),
        };
        let (routing, partitions, key_order) = match stored {
            Stored::Hashed(filter) => ("hash", filter.partitions(), None),
            Stored::Ranged(filter, order) => {
                ("range", Some(filter.index().partitions()), Some(order.clone()))
            }
            Stored::Scan(_) | Stored::Locator(_) => ("", None, None),
        };
        let prefixes = match stored {
            Stored::Hashed(filter) => filter.prefixes(),
            Stored::Ranged(filter, _) => filter.index().prefixes(),
            _ => None,
        };
        let mut rates = Rates::of(filter, keys);
        let mut scan = None;
        if let Stored::Scan(filter) = stored {
            // As in its spec, the rate is that of a range. No caller's hash goes into it.
            let rate = filter.expected_range_fpr(filter.span());
            (rates.expected, rates.stored, scan) = (rate, rate, Some(Scan::of(filter)));
        }
        let bytes = filter.size_in_bytes() as u64;
        Self {
            path: path.to_string_lossy().into(),
            format: "cribble",
            family: family.name(),
            keys,
            bytes,
            bits_per_key: output::bits_per_key(bytes, keys),
            fpr: rates.expected,
            partition: partitions.map(|_| routing),
            partitions,
            key_order,
            hash_tag,
            stored_fpr: rates.stored,
            scan,
            key_columns: filter.key_columns().map(Column::of).collect(),
            prefixes: prefixes.map(|rule| rule.to_string()),
            rates,
        }
    }

    fn summary(&self) -> Own {
        let Self { family, bytes, keys, fpr, rates, .. } = *self;
        Own { family, bytes, keys, fpr: rates.worse().unwrap_or(fpr), note: rates.warning() }
    }

    fn print(&self) -> Result<()> {
        let partitions = self.partitions.zip(self.partition);
        let kinds = Vec::from_iter(self.key_columns.iter().map(Column::words));
        let rows = [
            ("file", Some(self.path.clone())),
            ("family", Some(self.family.into())),
            ("keys", Some(HumanCount(self.keys).to_string())),
            ("key kinds", (!kinds.is_empty()).then(|| kinds.join("; "))),
            ("prefixes", self.prefixes.clone()),
            ("bytes", Some(HumanCount(self.bytes).to_string())),
            ("bits a key", self.bits_per_key.map(|bits| format!("{bits:.2}"))),
            ("expected rate", Some(output::percent(self.fpr))),
            ("rate by its bits", self.rates.warning().map(|_| output::percent(self.stored_fpr))),
            ("partitions", partitions.map(|(count, by)| format!("{count}, by {by}"))),
            ("key order", self.key_order.clone()),
            ("hash tag", (self.hash_tag != 0).then(|| self.hash_tag.to_string())),
        ];
        let rows = rows.into_iter().chain(self.scan.iter().flat_map(Scan::rows));
        output::table(rows.filter_map(|(label, value)| Some([label.into(), value?])))
    }
}

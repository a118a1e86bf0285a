//! `cribble build`: keys in, a filter file out.

mod sorted;

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use cribble::{AnyFilter, Family, Filter, KeyColumn, KeyHash, Kinds, PrefixRule, ScanSpec, Spec};
use cribble_keys::save::Target;
use indicatif::HumanCount;

use self::sorted::SortedKeys;
use crate::keys::{Format, Type, start_threads};
use crate::rates::Rates;
use crate::size::{Size, family_parser};
use crate::{output, progress};

/// One page, so that a cold probe costs one read.
const PARTITION_BYTES: u32 = 4096;

#[derive(clap::Args)]
pub struct Args {
    /// A file with one key a line, or - for standard input
    keys: PathBuf,
    /// The filter file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The kind of filter [default: blocked-xor down to a rate of 0.1%, and ribbon below]
    #[arg(long, ignore_case = true, value_parser = family_parser(&[]))]
    family: Option<Family>,
    #[command(flatten)]
    size: Size,
    /// Split the filter into partitions of about 4 KiB that can be loaded one at a time
    #[arg(long, value_name = "BY", ignore_case = true)]
    partition: Option<Partition>,
    /// Hold prefixes too, for query --prefixes: prefix=8, until=/, until=/,nth=2 or until=/,nth=every
    #[arg(long, value_name = "RULE", value_parser = prefix_rule)]
    prefixes: Option<PrefixRule>,
    /// Build a filter for range scans instead, such as scan:fpr=0.25%,span=32,stem=12
    #[arg(
        long,
        value_name = "SPEC",
        conflicts_with_all = ["family", "fpr", "bits", "partition", "prefixes"]
    )]
    scan: Option<ScanSpec>,
    /// Replace the output even if it is not a cribble filter
    #[arg(long)]
    force: bool,
    /// If there are no keys, write a filter that says no to all
    #[arg(long)]
    allow_empty: bool,
    #[command(flatten)]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Partition {
    /// By the key's hash
    Hash,
    /// By key range, so that neighbouring keys share a partition
    Range,
}

/// The library reads the rule, as the settings of a spec.
fn prefix_rule(settings: &str) -> Result<PrefixRule> {
    let base = Spec::for_fpr(0.01)?;
    let spec: Spec = format!("{base},{settings}").parse()?;
    let rule = spec.prefixes().filter(|&rule| base.with_prefixes(rule) == Ok(spec));
    rule.context("write prefix=8, until=/, until=/,nth=2 or until=/,nth=every")
}

impl Args {
    fn spec(&self) -> Result<Spec> {
        let mut spec = self.size.spec(self.family)?;
        if self.partition.is_some() {
            spec = spec.partitioned(PARTITION_BYTES).context("--partition")?;
        }
        if let Some(rule) = self.prefixes {
            let is_string = self.format.of_type.is_none_or(Type::is_string);
            ensure!(is_string, "--prefixes is for keys that are text or bytes");
            spec = spec.with_prefixes(rule)?;
        }
        Ok(spec)
    }
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let spec = args.spec()?;
    let keys = args.format.open(&args.keys)?;
    let (source, name) = (keys.name.clone(), output::name(&args.output));
    ensure!(args.output != Path::new("-"), "a filter is written to a file, not to standard output");
    ensure!(!keys.come_from(&args.output), "{name}: the filter would overwrite its own keys");
    let target = Target::check(&args.output, args.force).map_err(unsaved).context(name.clone())?;

    let save = |filter: &dyn Filter, bytes: &[u8], count: u64| {
        // A producer that failed leaves an empty pipe, and its filter would deny every key.
        ensure!(
            count > 0 || args.allow_empty,
            "{source}: there are no keys; --allow-empty writes a filter that says no to all"
        );
        target.write(bytes).map_err(unsaved).context(name.clone())?;
        summarise(&name, bytes.len() as u64, count);
        if let Some(warning) = Rates::of(filter, count).warning() {
            output::note(format_args!("cribble: {name}: {warning}"));
        }
        Ok(ExitCode::SUCCESS)
    };
    if let Some(spec) = args.scan {
        start_threads()?;
        let mut builder = spec.builder();
        let kinds = keys.for_each_ordered(|key| {
            builder.add(key);
            Ok(())
        })?;
        builder.describe(&[KeyColumn::new("", kinds)])?;
        let filter = building(&name, || Ok(builder.finish()?))?;
        save(&filter, filter.as_bytes(), filter.key_count())
    } else if let Some(Partition::Range) = args.partition {
        let sorted = SortedKeys::read(keys)?;
        let filter = building(&name, || sorted.by_range(spec))?;
        save(&filter, filter.as_bytes(), sorted.iter().len() as u64)
    } else if spec.prefixes().is_some() {
        let sorted = SortedKeys::read(keys)?;
        let filter = building(&name, || sorted.with_prefixes(spec))?;
        save(&filter, filter.as_bytes(), sorted.iter().len() as u64)
    } else {
        let (hashes, kinds) = keys.into_hashes_and_kinds()?;
        let count = hashes.len() as u64;
        let filter = building(&name, || of_hashes(spec, hashes, kinds))?;
        save(&filter, filter.as_bytes(), count)
    }
}

fn of_hashes(spec: Spec, hashes: Vec<KeyHash>, kinds: Kinds) -> Result<AnyFilter> {
    let mut builder = spec.builder();
    builder.describe(&[KeyColumn::new("", kinds)])?;
    builder.extend(hashes);
    Ok(builder.finish()?)
}

fn building<T>(name: &str, build: impl FnOnce() -> Result<T>) -> Result<T> {
    let _step = progress::step("building");
    build().context(name.to_owned())
}

fn unsaved(error: io::Error) -> anyhow::Error {
    match error.kind() {
        ErrorKind::AlreadyExists => anyhow!("{error}; --force replaces it"),
        _ => anyhow!("cannot write it: {error}"),
    }
}

fn summarise(name: &str, bytes: u64, count: u64) {
    let bits = output::bits_per_key(bytes, count).map(|bits| format!(", {bits:.2} bits a key"));
    output::note(format_args!(
        "{name}: {} {}, {} bytes{}",
        HumanCount(count),
        if count == 1 { "key" } else { "keys" },
        HumanCount(bytes),
        bits.unwrap_or_default()
    ));
}

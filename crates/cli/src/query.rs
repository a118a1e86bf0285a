//! `cribble query`: prints the keys that may be in a filter.

mod ranges;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use cribble_interop::Engine;

use self::ranges::Ranges;
use crate::asking::Asking;
use crate::foreign::Foreign;
use crate::keys::{Batch, Format, HexHint, Keys, filled};
use crate::output;
use crate::stored::Stored;

const NO_RANGES: &str = "--ranges needs a scan filter, as build --scan makes";

#[derive(clap::Args)]
#[command(after_help = "Exits with 0 if a key was selected, 1 if none was, and 2 on an error.")]
pub struct Args {
    /// A filter file, or a table of RocksDB, LevelDB, Cassandra, HBase or Parquet
    file: PathBuf,
    /// A file with one key a line, or - for standard input
    #[arg(default_value = "-")]
    keys: PathBuf,
    /// Select the keys that are certainly absent instead
    #[arg(short = 'v', long)]
    absent: bool,
    /// Print only how many keys were selected
    #[arg(short, long)]
    count: bool,
    /// For a scan filter: each line is a first key, a tab and a last key
    #[arg(long, conflicts_with_all = ["column", "field"])]
    ranges: bool,
    /// Each key is a prefix, which is selected if a key may start with it
    #[arg(long, conflicts_with_all = ["column", "ranges"])]
    prefixes: bool,
    /// The column of a Parquet file. Keys are its values; with --hex, their hashed bytes
    #[arg(long, value_name = "NAME")]
    column: Option<String>,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    output::refuse_stdout(&args.file)?;
    let name = || output::name(&args.file);
    let (stored, watch) = match Stored::watch(&args.file) {
        Ok(opened) => opened,
        Err(error) => {
            let Ok(Some(engine)) = Engine::detect(&args.file) else { return Err(error) };
            return in_table(args, engine);
        }
    };
    ensure!(args.column.is_none(), "--column is for Parquet files");
    let asking = Asking::new(&stored, &args.format).with_context(name)?;
    let hints_hex = !args.format.hex && !asking.reads_values();
    if args.ranges {
        let Stored::Scan(filter) = &stored else { bail!("{}: {NO_RANGES}", name()) };
        let mut ranges = Ranges::new(&asking, args.format.hex);
        let keys = args.format.for_pairs().open(&args.keys)?;
        let code = stream(args, keys, false, |batch, answers| {
            ranges.probe(filter, batch, answers)?;
            watch.check().with_context(name)
        });
        return code.inspect(|_| ranges.finish());
    }
    let mut keys = args.format.open(&args.keys)?;
    if args.prefixes {
        asking.prefix(b"").with_context(name)?;
        return stream(args, keys, hints_hex, |batch, answers| {
            for (index, answer) in answers.iter_mut().enumerate() {
                *answer = asking.prefix(batch.keys[index]).with_context(|| batch.place(index))?;
            }
            watch.check().with_context(name)
        });
    }
    if asking.knows_kinds() {
        keys.expect_kinds();
    }
    let mut may_be_ranges = matches!(stored, Stored::Scan(_));
    stream(args, keys, hints_hex, |batch, answers| {
        if let Some(first) = batch.written.first()
            && std::mem::take(&mut may_be_ranges)
            && first.contains(&b'\t')
        {
            let place = batch.place(0);
            output::note(format_args!(
                "cribble: {place}: the tab is taken as part of one key; for ranges, give --ranges"
            ));
        }
        asking.probe(batch, answers)?;
        watch.check().with_context(name)
    })
}

/// Asks the filter of another engine's table.
fn in_table(args: &Args, engine: Engine) -> Result<ExitCode> {
    let (name, format) = (output::name(&args.file), &args.format);
    ensure!(!args.ranges, "{name}: {NO_RANGES}");
    ensure!(!args.prefixes, "{name}: --prefixes needs one of cribble's own filters");
    format.refuse_type().context(name)?;
    let table = Foreign::open(&args.file, engine, args.column.as_deref(), format.hex)?;
    let reading = if table.decodes_lines() { &format.for_pairs() } else { format };
    let keys = reading.open(&args.keys)?;
    stream(args, keys, !format.hex, |batch, answers| {
        table.probe(batch, answers)?;
        if !format.has_fields() {
            return Ok(());
        }
        let plain: Vec<_> = batch.keys.iter().map(|key| format.plain_spelling(key)).collect();
        if plain.iter().any(Option::is_some) {
            let (mut respelled, mut more) = (batch.clone(), filled(true, answers.len())?);
            for (key, plain) in respelled.keys.iter_mut().zip(&plain) {
                *key = plain.as_ref().map_or(*key, String::as_bytes);
            }
            table.probe(&respelled, &mut more)?;
            answers.iter_mut().zip(more).for_each(|(answer, maybe)| *answer |= maybe);
        }
        Ok(())
    })
}

/// Selects lines by what `probe` answers for each batch.
fn stream(
    args: &Args,
    mut keys: Keys,
    hints_hex: bool,
    mut probe: impl FnMut(&Batch, &mut [bool]) -> Result<()>,
) -> Result<ExitCode> {
    if !args.count && io::stdout().is_terminal() {
        keys.hide_progress();
    }
    let (mut count, mut hint) = (0u64, HexHint::default());
    keys.for_each_batch(|batch| {
        let mut answers = filled(true, batch.keys.len())?;
        probe(batch, &mut answers)?;
        batch.keys.iter().zip(&answers).for_each(|(key, &maybe)| hint.see(key, maybe));
        count += answers.iter().filter(|&&maybe| maybe != args.absent).count() as u64;
        if args.count {
            return Ok(());
        }
        if batch.header_in_doubt && !args.absent {
            // If it is a row after all, it is one more false positive.
            answers[0] = true;
        }
        let selected = batch.lines.iter().zip(&answers).filter(|&(_, &maybe)| maybe != args.absent);
        output::print(|out| {
            batch.header.iter().chain(selected.map(|(line, _)| line)).try_for_each(|line| {
                output::write_text(out, line)?;
                out.write_all(b"\n")
            })
        })
    })?;
    if args.count {
        output::print(|out| writeln!(out, "{count}"))?;
    }
    if hints_hex {
        hint.finish();
    }
    Ok(ExitCode::from(u8::from(count == 0)))
}

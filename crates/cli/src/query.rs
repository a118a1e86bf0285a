//! `cribble query`: prints the keys that may be in a filter.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use cribble_interop::Engine;

use crate::foreign::Foreign;
use crate::keys::{Batch, Keys, filled};
use crate::output;
use crate::stored::Stored;

#[derive(clap::Args)]
#[command(after_help = "Exits with 0 if a key was selected, 1 if none was, and 2 on an error.")]
pub struct Args {
    /// A filter file, or a table of RocksDB, Cassandra, HBase or Parquet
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
    /// The keys are written in hex
    #[arg(long)]
    hex: bool,
    /// The column of a Parquet file. Keys are its values; with --hex, their hashed bytes
    #[arg(long, value_name = "NAME")]
    column: Option<String>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let stored = match Stored::open(&args.file) {
        Ok(stored) => stored,
        Err(error) => {
            let Ok(Some(engine)) = Engine::detect(&args.file) else { return Err(error) };
            let table = Foreign::open(&args.file, engine, args.column.as_deref(), args.hex)?;
            let hex = args.hex && !table.decodes_lines();
            return stream(args, hex, |batch, answers| table.probe(batch, answers));
        }
    };
    ensure!(args.column.is_none(), "--column is for Parquet files");
    let filter = stored.for_keys().with_context(|| output::name(&args.file))?;
    stream(args, args.hex, |batch, answers| {
        filter.contains_batch(&batch.keys, answers);
        Ok(())
    })
}

/// Selects keys by what `probe` answers for each batch.
fn stream(
    args: &Args,
    hex: bool,
    mut probe: impl FnMut(&Batch, &mut [bool]) -> Result<()>,
) -> Result<ExitCode> {
    let mut keys = Keys::open(&args.keys, hex)?;
    if !args.count && io::stdout().is_terminal() {
        keys.hide_progress();
    }
    let mut count = 0u64;
    keys.for_each_batch(|batch| {
        let mut answers = filled(true, batch.keys.len())?;
        probe(batch, &mut answers)?;
        let mut selected =
            batch.lines.iter().zip(&answers).filter(|&(_, &maybe)| maybe != args.absent);
        count += selected.clone().count() as u64;
        if args.count {
            return Ok(());
        }
        output::print(|out| {
            selected.try_for_each(|(line, _)| {
                out.write_all(line)?;
                out.write_all(b"\n")
            })
        })
    })?;
    if args.count {
        output::print(|out| writeln!(out, "{count}"))?;
    }
    Ok(ExitCode::from(u8::from(count == 0)))
}

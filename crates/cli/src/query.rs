//! `cribble query`: prints the keys that may be in a filter.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::keys::{Batch, Keys, filled};
use crate::output;
use crate::stored::Stored;

#[derive(clap::Args)]
#[command(after_help = "Exits with 0 if a key was selected, 1 if none was, and 2 on an error.")]
pub struct Args {
    /// The filter file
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
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let stored = Stored::open(&args.file)?;
    let filter = stored.for_keys().with_context(|| output::name(&args.file))?;
    stream(args, |batch, answers| {
        filter.contains_batch(&batch.keys, answers);
        Ok(())
    })
}

/// Selects keys by what `probe` answers for each batch.
fn stream(
    args: &Args,
    mut probe: impl FnMut(&Batch, &mut [bool]) -> Result<()>,
) -> Result<ExitCode> {
    let mut keys = Keys::open(&args.keys, args.hex)?;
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

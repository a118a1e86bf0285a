//! The `cribble` command.

// What the subcommands share.
mod keys;
mod output;
mod progress;
mod rates;
mod size;
mod stored;

mod asking;

// Other engines' tables.
mod audit;
mod files;
mod foreign;

// One module for each subcommand.
mod build;
mod compare;
mod find;
mod inspect;
mod plan;
mod query;

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};

/// Builds, queries, inspects and compares membership filters.
#[derive(Parser)]
#[command(name = "cribble", version)]
enum Command {
    /// Build a filter from keys
    Build(build::Args),
    /// Print the keys, or the ranges, that may be in a filter, as grep would
    Query(query::Args),
    /// Print the tables and filters that may hold each key
    Find(find::Args),
    /// Verify and describe a filter, or those of an engine's data directory
    Inspect(inspect::Args),
    /// Measure every family on these keys and this CPU
    Compare(compare::Args),
    /// Size filters from keys, memory or rate, or spread one budget over levels
    Plan(plan::Args),
    /// Print a completion script for a shell
    Completions {
        /// The shell that will read the script
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Build(args) => build::run(&args),
        Command::Query(args) => query::run(&args),
        Command::Find(args) => find::run(&args),
        Command::Inspect(args) => inspect::run(&args),
        Command::Compare(args) => compare::run(&args),
        Command::Plan(args) => plan::run(&args),
        Command::Completions { shell } => completions(shell),
    };
    outcome.unwrap_or_else(|error| {
        let io_error = error.downcast_ref::<io::Error>();
        if io_error.is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            // The reader has all that it wants, as `head` does.
            return ExitCode::SUCCESS;
        }
        output::note(format_args!("cribble: {error:#}"));
        ExitCode::from(2)
    })
}

fn completions(shell: clap_complete::Shell) -> Result<ExitCode> {
    // Through a buffer, since the generator panics if a write fails.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "cribble", &mut script);
    output::print(|out| out.write_all(&script))?;
    Ok(ExitCode::SUCCESS)
}

//! `cribble plan`: sizes filters before any key is at hand.

// In layers: each module imports only from those above it.
mod engines;
mod numbers;
mod report;

mod traffic;

mod args;

mod levels;
mod options;

use std::process::ExitCode;

use anyhow::Result;

pub use args::Args;

pub fn run(args: &Args) -> Result<ExitCode> {
    if args.tree.levels.is_empty() { options::run(args) } else { levels::run(args) }?;
    Ok(ExitCode::SUCCESS)
}

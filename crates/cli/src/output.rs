//! Tables, JSON, numbers and names, as every subcommand prints them.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;
use tabwriter::TabWriter;

/// Writes to standard output and flushes. Unlike `println!`, it does not panic on a closed pipe.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    write(&mut out).and_then(|()| out.flush()).context("standard output")
}

/// Writes a line to standard error. If that fails there is nowhere left to say so.
pub fn note(message: impl Display) {
    let _ = writeln!(io::stderr(), "{message}");
}

pub fn json(value: &impl Serialize) -> Result<()> {
    let text = serde_json::to_string_pretty(value)?;
    print(|out| writeln!(out, "{text}"))
}

/// Prints rows with their columns lined up.
pub fn table(rows: impl IntoIterator<Item: IntoIterator<Item = String>>) -> Result<()> {
    print(|out| {
        let mut table = TabWriter::new(out);
        for row in rows {
            let cells: Vec<_> = row.into_iter().map(|cell| printable(&cell)).collect();
            writeln!(table, "{}", cells.join("\t"))?;
        }
        table.flush()
    })
}

/// A path for a message.
pub fn name(path: &Path) -> String {
    printable(&path.to_string_lossy())
}

/// Escapes control characters, which a terminal would obey.
pub fn printable(text: &str) -> String {
    let shown = |c: char| if c.is_control() { c.escape_debug().to_string() } else { c.into() };
    text.chars().map(shown).collect()
}

/// A rate as a percentage, to three significant digits.
pub fn percent(rate: f64) -> String {
    let percent = 100.0 * rate;
    let decimals = if percent > 0.0 { (2.0 - percent.log10().floor()) as usize } else { 0 };
    format!("{percent:.decimals$}%")
}

/// What each key costs, if there are any.
pub fn bits_per_key(bytes: u64, keys: u64) -> Option<f64> {
    (keys > 0).then(|| 8.0 * bytes as f64 / keys as f64)
}

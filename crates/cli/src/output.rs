//! Tables, JSON, numbers and names, as every subcommand prints them.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::DecimalBytes;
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
    // Rounded first, since 0.9999 then has a digit more before the point.
    let percent = format!("{:.2e}", 100.0 * rate).parse().unwrap_or(f64::NAN);
    let decimals = if percent > 0.0 { (2.0 - percent.log10().floor()) as usize } else { 0 };
    format!("{percent:.decimals$}%")
}

/// A size, to two decimals of its unit.
pub fn size(bytes: u64) -> String {
    DecimalBytes(carried(bytes, 2)).to_string()
}

/// A time, to one decimal of its unit.
pub fn time(seconds: f64) -> String {
    match Duration::try_from_secs_f64(seconds) {
        Ok(time) if time.as_secs() > 0 => format!("{time:.1?}"),
        Ok(time) => format!("{:.1?}", Duration::from_nanos(carried(time.subsec_nanos().into(), 1))),
        Err(_) => format!("{seconds:.1e}s"),
    }
}

/// The next power of 1,000 if the number would print as 1000 of its unit, and otherwise the number.
fn carried(number: u64, decimals: u32) -> u64 {
    let unit = 1000u64.pow(number.max(1).ilog(1000));
    let next = unit.saturating_mul(1000);
    if next - number <= unit / 10u64.pow(decimals) / 2 { next } else { number }
}

/// What each key costs, if there are any.
pub fn bits_per_key(bytes: u64, keys: u64) -> Option<f64> {
    (keys > 0).then(|| 8.0 * bytes as f64 / keys as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_carries_into_the_next_digit_or_unit() {
        let rates = [0.0, 0.009994, 0.0099999, 0.01, 0.099999, 0.99999, 9.9999e-6];
        let shown = ["0%", "0.999%", "1.00%", "1.00%", "10.0%", "100%", "0.00100%"];
        assert_eq!(rates.map(percent), shown);
        let sizes = [0, 999, 999_994, 999_995, 999_999_960, u64::MAX];
        let shown = ["0 B", "999 B", "999.99 kB", "1.00 MB", "1.00 GB", "18.45 EB"];
        assert_eq!(sizes.map(size), shown);
        let times = [0.0, 999.94e-6, 999.96e-6, 0.99999, 1234.5];
        assert_eq!(times.map(time), ["0.0ns", "999.9µs", "1.0ms", "1.0s", "1234.5s"]);
    }
}

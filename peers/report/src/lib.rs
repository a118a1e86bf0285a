//! Prints the figures of a comparison as Markdown, which `peers/compare` puts in docs/benchmarks.md.

use tabled::builder::Builder;
use tabled::settings::Style;

/// A table with its columns lined up, so that it reads in a terminal too.
pub fn table(
    header: impl IntoIterator<Item = impl Into<String>>,
    rows: impl IntoIterator<Item = Vec<String>>,
) -> String {
    let mut builder = Builder::from_iter(rows);
    builder.insert_record(0, header);
    builder.build().with(Style::markdown()).to_string()
}

/// A time, to about three digits.
pub fn ns(time: f64) -> String {
    format!("{time:.*}", usize::from(time < 100.0) + usize::from(time < 10.0))
}

/// A share of one, as a percentage.
pub fn percent(share: f64) -> String {
    format!("{:.2}%", 100.0 * share)
}

/// The middle one of some times.
pub fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

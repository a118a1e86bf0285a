//! What false positives cost under a load.

use std::time::Duration;

use serde::Serialize;

use super::numbers;
use crate::output::{percent, time};

#[derive(clap::Args)]
pub struct Traffic {
    /// Point reads a second, to count the wasted ones
    #[arg(long, value_name = "COUNT", value_parser = numbers::count)]
    reads_per_second: Option<u64>,
    /// What one read of a file takes, such as 100us or 5ms
    #[arg(long, value_name = "TIME", value_parser = numbers::time)]
    read_latency: Option<Duration>,
}

/// The field names are those of the JSON, and permanent.
#[derive(Serialize)]
pub struct Waste {
    read_fpr: f64,
    pub wasted_reads: f64,
    p99_touched: bool,
    wasted_reads_per_second: Option<f64>,
    wasted_seconds_per_read: Option<f64>,
    wasted_seconds_per_second: Option<f64>,
}

impl Traffic {
    /// For reads that each waste `wasted_reads` on average, and at least one with chance `read_fpr`.
    pub fn waste(&self, wasted_reads: f64, read_fpr: f64) -> Waste {
        let a_second = self.reads_per_second.map(|reads| reads as f64 * wasted_reads);
        let latency = self.read_latency.map(|latency| latency.as_secs_f64());
        Waste {
            read_fpr,
            wasted_reads,
            // Rounding must not carry a rate of exactly 1% over the line.
            p99_touched: read_fpr > 0.01 + 1e-12,
            wasted_reads_per_second: a_second,
            wasted_seconds_per_read: latency.map(|latency| latency * wasted_reads),
            wasted_seconds_per_second: latency.zip(a_second).map(|(each, reads)| each * reads),
        }
    }
}

impl Waste {
    /// Each figure that is known, under its heading.
    pub fn cells(&self) -> Vec<(&'static str, String)> {
        let cells = [
            ("reads with waste", Some(percent(self.read_fpr))),
            ("p99 touched", Some(if self.p99_touched { "yes" } else { "no" }.into())),
            ("wasted reads a second", self.wasted_reads_per_second.map(|n| format!("{n:.1}"))),
            ("time lost a read", self.wasted_seconds_per_read.map(time)),
            ("time lost a second", self.wasted_seconds_per_second.map(time)),
        ];
        cells.into_iter().filter_map(|(heading, cell)| Some((heading, cell?))).collect()
    }
}

//! The options of `cribble plan`.

use std::path::PathBuf;

use cribble::Family;

use super::engines::Engine;
use super::numbers;
use super::traffic::Traffic;
use crate::size;

#[derive(clap::Args)]
pub struct Args {
    /// How many keys, such as 500M, 5e8, 1B or 1,000,000
    #[arg(long, value_name = "COUNT", value_parser = numbers::count)]
    pub(super) keys: Option<u64>,
    /// The memory for all the filters, such as 1GB or 512MiB
    #[arg(long, value_name = "SIZE", value_parser = numbers::bytes)]
    pub(super) memory: Option<u64>,
    /// The highest false-positive rate, such as 1%, 0.01 or 1/128
    #[arg(long, value_name = "RATE", value_parser = size::rate)]
    pub(super) fpr: Option<f64>,
    /// Bits a key, in place of a rate; for a tree, their mean, in place of the memory
    #[arg(long, conflicts_with = "fpr", value_parser = numbers::bits)]
    pub(super) bits: Option<f64>,
    /// The kind of filter [default: all, or for a tree, blocked-xor down to 0.1% and ribbon below]
    #[arg(long, ignore_case = true, value_parser = size::family_parser(&[Family::None]))]
    pub(super) family: Option<Family>,
    /// Plan this engine's own filters, and print the settings to paste
    #[arg(long, ignore_case = true, conflicts_with = "builds")]
    pub(super) engine: Option<Engine>,
    /// How many files' filters one read probes [default: 1]
    #[arg(long, value_name = "COUNT", conflicts_with = "Shape", value_parser = numbers::small_count)]
    pub(super) files: Option<u32>,
    #[command(flatten)]
    pub(super) traffic: Traffic,
    /// Print JSON
    #[arg(long)]
    pub(super) json: bool,
    /// Plan a scan filter, for ranges of this many steps
    #[arg(long, value_name = "STEPS", help_heading = "A scan filter")]
    #[arg(conflicts_with_all = ["family", "engine", "Shape"], value_parser = numbers::count)]
    pub(super) span: Option<u64>,
    /// How many different stems its keys have [default: keys have none]
    #[arg(long, value_name = "COUNT", help_heading = "A scan filter")]
    #[arg(requires = "span", conflicts_with_all = ["family", "engine", "Shape"])]
    #[arg(value_parser = numbers::count)]
    pub(super) stems: Option<u64>,
    #[command(flatten, next_help_heading = "One budget over levels")]
    pub(super) shape: Option<Shape>,
    #[command(flatten)]
    pub(super) tuning: Tuning,
}

#[derive(clap::Args)]
#[group(multiple = false)]
pub(super) struct Shape {
    /// The keys of each level or run, in the order that reads visit them, such as 1M,10M,100M
    #[arg(long, value_name = "COUNTS", value_delimiter = ',', value_parser = numbers::level)]
    pub levels: Vec<u64>,
    /// Spread --keys over this many levels
    #[arg(long, value_name = "COUNT", requires = "keys")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1000))]
    pub depth: Option<u16>,
    /// Read the levels of this RocksDB or LevelDB database
    #[arg(long, value_name = "DIR", conflicts_with = "keys")]
    pub from: Option<PathBuf>,
}

#[derive(clap::Args, Default, PartialEq)]
pub(super) struct Tuning {
    /// With --depth: how many times larger each level is than the one above [default: 10]
    #[arg(long, value_name = "TIMES", requires = "depth", value_parser = numbers::fanout)]
    pub fanout: Option<f64>,
    /// With --from: only this column family [default: all, level by level]
    #[arg(long, value_name = "NAME", requires = "from")]
    pub column_family: Option<String>,
    /// How many filters a read probes in each level, such as 4,1,1 [default: 1 each]
    #[arg(long, value_delimiter = ',', value_parser = numbers::weight)]
    pub weights: Vec<f64>,
    /// The share of reads that find their key
    #[arg(long, value_name = "SHARE", default_value = "0%", value_parser = numbers::share)]
    pub hit_rate: f64,
    /// Keep blocked Bloom, which builds fastest, on this many levels from the top
    #[arg(long, value_name = "COUNT", default_value = "0")]
    pub bloom_levels: usize,
    /// The share of the memory to keep free for a compaction burst
    #[arg(long, value_name = "SHARE", default_value = "0%", value_parser = numbers::share)]
    pub headroom: f64,
    /// The most keys in one file or row group [default: a whole level; 1M for RocksDB and Parquet]
    #[arg(long, value_name = "COUNT", value_parser = numbers::count)]
    pub file_keys: Option<u64>,
    /// Keep memory free for building this many files' filters at once
    #[arg(long, value_name = "COUNT", default_value = "0")]
    pub builds: u32,
}

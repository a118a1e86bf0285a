//! `cribble inspect`: verifies a filter file and describes it.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use cribble::Filter;
use indicatif::HumanCount;
use serde::Serialize;

use crate::output;
use crate::stored::Stored;

#[derive(clap::Args)]
pub struct Args {
    /// The filter file
    file: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// The field names are those of the JSON, and permanent.
#[derive(Serialize)]
struct Description {
    path: String,
    /// Whose format the file is in.
    format: &'static str,
    family: &'static str,
    keys: u64,
    bytes: u64,
    bits_per_key: Option<f64>,
    fpr: f64,
    partition: Option<&'static str>,
    partitions: Option<usize>,
    key_order: Option<String>,
    hash_tag: u8,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let description = Description::of(&args.file, &Stored::open(&args.file)?);
    if args.json { output::json(&description) } else { description.print() }?;
    Ok(ExitCode::SUCCESS)
}

impl Description {
    fn of(path: &Path, stored: &Stored) -> Self {
        let (filter, family, keys, hash_tag): (&dyn Filter, _, _, _) = match stored {
            Stored::Hashed(filter) => {
                (filter, filter.family(), filter.key_count(), filter.hash_tag())
            }
            Stored::Ranged(filter, _) => {
                let index = filter.index();
                (filter, index.family(), index.key_count(), index.hash_tag())
            }
        };
        let (routing, partitions, key_order) = match stored {
            Stored::Hashed(filter) => ("hash", filter.partitions(), None),
            Stored::Ranged(filter, order) => {
                ("range", Some(filter.index().partitions()), Some(order.clone()))
            }
        };
        let bytes = filter.size_in_bytes() as u64;
        Self {
            path: path.to_string_lossy().into(),
            format: "cribble",
            family: family.name(),
            keys,
            bytes,
            bits_per_key: output::bits_per_key(bytes, keys),
            fpr: filter.expected_fpr(),
            partition: partitions.map(|_| routing),
            partitions,
            key_order,
            hash_tag,
        }
    }

    fn print(&self) -> Result<()> {
        let partitions = self.partitions.zip(self.partition);
        let rows = [
            ("file", Some(self.path.clone())),
            ("family", Some(self.family.into())),
            ("keys", Some(HumanCount(self.keys).to_string())),
            ("bytes", Some(HumanCount(self.bytes).to_string())),
            ("bits a key", self.bits_per_key.map(|bits| format!("{bits:.2}"))),
            ("expected rate", Some(output::percent(self.fpr))),
            ("partitions", partitions.map(|(count, by)| format!("{count}, by {by}"))),
            ("key order", self.key_order.clone()),
            ("hash tag", (self.hash_tag != 0).then(|| self.hash_tag.to_string())),
        ];
        output::table(rows.into_iter().filter_map(|(label, value)| Some([label.into(), value?])))
    }
}

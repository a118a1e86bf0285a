//! `cribble find`: prints the tables that may hold each key.

mod listing;

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use cribble::{HashFilter, KeyHash};
use cribble_interop::{Entry, Error, Found, Search, walk};

use self::listing::{Layout, Listing, Outcome, Trouble};
use crate::files::{self, ColumnFamilies, Strays, is_named_as_filter};
use crate::keys::{Format, from_hex, reserve};
use crate::stored::Stored;

/// About how many matches may wait to be printed.
const MATCHES_IN_HAND: usize = 1 << 23;

#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("wanted").args(["key", "keys"]).required(true).multiple(true),
    after_help = "Prints a key, a tab and a path for each table that may hold the key, as a \
                  write-ahead log or a file that cannot be read may.\nExits with 0 if one may hold a \
                  key, 1 if all were ruled out, and 2 on an error or if there was no table."
)]
pub struct Args {
    /// Tables of RocksDB, LevelDB, Cassandra, HBase or Parquet; filter files; or folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// A key to look for. Repeat it for more
    #[arg(long, allow_negative_numbers = true)]
    key: Vec<OsString>,
    /// A file with one key a line, or - for standard input
    #[arg(long, value_name = "FILE")]
    keys: Option<PathBuf>,
    /// The column of Parquet files. Keys are its values; with --hex, their hashed bytes
    #[arg(long, value_name = "NAME")]
    column: Option<String>,
    /// Leave out the tables of other column families of RocksDB or HBase
    #[arg(long, value_name = "NAME")]
    column_family: Option<String>,
    /// Print only the paths, each once
    #[arg(short = 'l', long, conflicts_with = "json")]
    files_with_matches: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let (written, keys) = read_keys(args)?.into_iter().unzip();
    let mut search = Search::new(keys);
    if let Some(column) = &args.column {
        search = search.with_column(column);
    }
    if args.format.hex {
        search = search.with_stored_bytes();
    }
    let batch = (MATCHES_IN_HAND / search.keys().len().max(1)).clamp(8, files::BATCH);
    let families = ColumnFamilies::new(args.column_family.clone());
    let finder = Finder { search, families, strays: Strays::default(), hashes: OnceLock::new() };
    let layout = match (args.json, args.files_with_matches) {
        (true, _) => Layout::Json,
        (_, true) => Layout::Paths,
        _ => Layout::Lines,
    };
    let mut listing = Listing::start(written, layout)?;
    let walk = walk(&args.paths).in_bounded_memory();
    let printed = files::each(walk, batch, |entry| finder.look_at(entry), |all| listing.add(all));
    if printed.is_ok() {
        listing.close(finder.strays, finder.families);
    }
    listing.finish(printed, args.format.hex)
}

/// Each distinct key, as it was first written and as bytes.
fn read_keys(args: &Args) -> Result<Vec<(Vec<u8>, Vec<u8>)>> {
    let (mut all, mut seen) = (Vec::new(), HashSet::new());
    let mut add = |written: &[u8], key: &[u8]| {
        if seen.insert(key.to_vec()) {
            reserve(&mut all, 1)?;
            all.push((written.to_vec(), key.to_vec()));
        }
        Ok(())
    };
    for key in &args.key {
        let written = key.as_encoded_bytes();
        match args.format.hex {
            true => add(written, &from_hex(written).with_context(|| format!("--key {key:?}"))?),
            false => add(written, written),
        }?;
    }
    if let Some(path) = &args.keys {
        args.format.open(path)?.for_each_batch(|batch| {
            batch.written.iter().zip(&batch.keys).try_for_each(|(written, key)| add(written, key))
        })?;
    }
    Ok(all)
}

struct Finder {
    search: Search,
    families: ColumnFamilies,
    strays: Strays,
    /// For cribble's own filters.
    hashes: OnceLock<Vec<KeyHash>>,
}

impl Finder {
    fn look_at(&self, entry: Entry) -> (PathBuf, Outcome) {
        let named = entry.is_named();
        let (path, found) = entry.open();
        if !named {
            self.strays.see(&path, &found);
        }
        let outcome = match found {
            Ok(Found::Table(table)) if self.families.leaves_out(&table) => Outcome::Nothing,
            Ok(Found::Table(table)) => match self.search.run(table) {
                Ok(found) => {
                    let error = found.misfit.map(|misfit| Trouble::Key(misfit.to_string()));
                    Outcome::Place { keys: found.keys, note: found.note, error }
                }
                // The only input that is not the file's own is the name of a column.
                Err(Error::BadInput(why)) => self.any_key(None, Some(Trouble::Column(why))),
                Err(error) => self.unreadable(error.to_string()),
            },
            Ok(Found::Unfiltered(what)) => self.any_key(Some(what), None),
            Ok(Found::Gone(why)) => Outcome::Failed(why),
            Ok(Found::PassedOver(why)) => Outcome::PassedOver(why),
            Ok(Found::Other) if !is_named_as_filter(&path) => match named {
                true => Outcome::Failed("not a table or a filter, or one cut short".into()),
                false => Outcome::Nothing,
            },
            Ok(_) => {
                self.own(&path).unwrap_or_else(|e| self.unreadable(e.root_cause().to_string()))
            }
            Err(error) if is_no_table(&path, named) => Outcome::Failed(error.to_string()),
            Err(error) => self.unreadable(error.to_string()),
        };
        (path, outcome)
    }

    fn any_key(&self, note: Option<String>, error: Option<Trouble>) -> Outcome {
        Outcome::Place { keys: (0..self.search.keys().len()).collect(), note, error }
    }

    fn unreadable(&self, why: String) -> Outcome {
        self.any_key(None, Some(Trouble::File(why)))
    }

    fn own(&self, path: &Path) -> Result<Outcome> {
        let ((stored, watch), keys) = (Stored::watch(path)?, self.search.keys());
        let mut answers = vec![true; keys.len()];
        let mut note = None;
        match (stored.for_keys(), &stored) {
            (Err(why), _) => note = Some(why.to_string()),
            (Ok(_), Stored::Hashed(filter)) => {
                let hashes =
                    self.hashes.get_or_init(|| keys.iter().map(|k| KeyHash::of(k)).collect());
                filter.contains_hashes(hashes, &mut answers);
            }
            (Ok(filter), _) => {
                filter
                    .contains_batch(&Vec::from_iter(keys.iter().map(Vec::as_slice)), &mut answers);
            }
        }
        watch.check()?;
        let keys = (0..keys.len()).filter(|&key| answers[key]).collect();
        Ok(Outcome::Place { keys, note, error: None })
    }
}

/// Whether a path that could not be looked at is certainly not that of a table.
fn is_no_table(path: &Path, named: bool) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    path.is_dir() || named && !path.exists() || name.starts_with(b"MANIFEST-")
}

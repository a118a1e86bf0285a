//! `cribble find`: prints the tables that may hold each key.

mod lake;
mod listing;

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use cribble_interop::{Entry, Error, Found, Search, TableFile, walk};

use self::lake::Lakes;
use self::listing::{Layout, Listing, Outcome, Trouble};
use crate::asking::Asking;
use crate::files::{self, ColumnFamilies, Strays, is_named_as_filter};
use crate::keys::{Format, from_hex, reserve};
use crate::output;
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
    args.paths.iter().try_for_each(|path| output::refuse_stdout(path))?;
    let (written, keys) = read_keys(args)?.into_iter().unzip();
    let format = &args.format;
    let respell = |key: &[u8]| format.plain_spelling(key).map(String::into_bytes);
    let mut search = Search::new(keys).with_spellings(respell);
    if let Some(column) = &args.column {
        search = search.with_column(column);
    }
    if format.hex {
        search = search.with_stored_bytes();
    }
    let batch = (MATCHES_IN_HAND / search.keys().len().max(1)).clamp(8, files::BATCH);
    let families = ColumnFamilies::new(args.column_family.clone());
    let finder = Finder { search, format, families, strays: Strays::default() };
    let layout = match (args.json, args.files_with_matches) {
        (true, _) => Layout::Json,
        (_, true) => Layout::Paths,
        _ => Layout::Lines,
    };
    let mut listing = Listing::start(written, layout)?;
    let walk = walk(&args.paths).in_bounded_memory();
    let lakes = Lakes::new(args.column.as_deref(), finder.search.keys(), &args.format);
    let look_at = |entry| lakes.narrow(entry, |entry| finder.look_at(entry));
    let printed = files::each(walk, batch, look_at, |all| listing.add(all));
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

struct Finder<'a> {
    search: Search,
    format: &'a Format,
    families: ColumnFamilies,
    strays: Strays,
}

impl Finder<'_> {
    fn look_at(&self, entry: Entry) -> (PathBuf, Outcome) {
        let named = entry.is_named();
        let (path, found) = entry.open();
        if !named {
            self.strays.see(&path, &found);
        }
        let outcome = match found {
            Ok(Found::Table(table)) if self.families.leaves_out(&table) => Outcome::Nothing,
            Ok(Found::Table(table)) => self.table(table),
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

    fn misfit(&self, why: &anyhow::Error) -> Outcome {
        self.any_key(None, Some(Trouble::Key(format!("{why:#}"))))
    }

    fn table(&self, table: TableFile) -> Outcome {
        if let Err(why) = self.format.refuse_type() {
            return self.misfit(&why);
        }
        match self.search.run(table) {
            Ok(found) => {
                let error = found.misfit.map(|misfit| Trouble::Key(misfit.to_string()));
                Outcome::Place { keys: found.keys, note: found.note, error }
            }
            // The only input that is not the file's own is the name of a column.
            Err(Error::BadInput(why)) => self.any_key(None, Some(Trouble::Column(why))),
            Err(error) => self.unreadable(error.to_string()),
        }
    }

    fn own(&self, path: &Path) -> Result<Outcome> {
        let (stored, watch) = Stored::watch(path)?;
        if let Err(why) = stored.for_keys() {
            return Ok(self.any_key(Some(why.to_string()), None));
        }
        let asking = match Asking::new(&stored, self.format) {
            Ok(asking) => asking,
            Err(why) => return Ok(self.misfit(&why)),
        };
        let keys = Vec::from_iter(self.search.keys().iter().map(Vec::as_slice));
        let mut answers = vec![true; keys.len()];
        let error = asking.probe_all(&keys, &mut answers).err();
        watch.check()?;
        Ok(Outcome::Place {
            keys: (0..keys.len()).filter(|&key| answers[key]).collect(),
            note: None,
            error: error.map(|why| Trouble::Key(format!("{why:#}"))),
        })
    }
}

/// Whether a path that could not be looked at is certainly not that of a table.
fn is_no_table(path: &Path, named: bool) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    path.is_dir() || named && !path.exists() || name.starts_with(b"MANIFEST-")
}

//! Reports on the filters of many tables, for `cribble inspect`.

mod findings;
mod remedy;
mod table;
mod text;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use cribble_interop::{Entry, Found, walk};

use self::findings::{Findings, PassedOver};
pub use self::table::Own;
use self::table::{Status, Table};
use crate::files::{self, ColumnFamilies, Remarks, Strays, is_named_as_filter};
use crate::output;

/// A filter is weak above this rate, unless another is given. No engine's default is above it: the
/// highest is that of Cassandra's levelled tables.
pub const WEAK_ABOVE: f64 = 0.1;

/// What is asked of the tables.
pub struct Audit<'a> {
    pub column: Option<&'a str>,
    pub column_family: Option<&'a str>,
    pub max_fpr: Option<f64>,
    /// Describes one of cribble's own files.
    pub describe: fn(&Path) -> Result<Own>,
}

enum Outcome {
    Table(Box<Table>),
    PassedOver(String),
    NotATable,
}

impl Audit<'_> {
    /// Prints what is found at or below the paths, and gives the exit status. A table that cannot be
    /// read does not stop the rest.
    pub fn run(&self, paths: &[PathBuf], json: bool, check: bool) -> Result<ExitCode> {
        let (mut tables, mut passed_over, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        let take = |outcomes: Vec<Option<(PathBuf, Outcome)>>| {
            for (path, outcome) in outcomes.into_iter().flatten() {
                // A file may be named twice, or be linked to.
                if !seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())) {
                    continue;
                }
                match outcome {
                    Outcome::Table(table) => tables.push(*table),
                    Outcome::PassedOver(note) => {
                        passed_over.push(PassedOver { path: path.to_string_lossy().into(), note });
                    }
                    // A shell's `*` names the other files of a directory too.
                    Outcome::NotATable => {
                        output::note(format_args!("cribble: {}: not a table", output::name(&path)));
                    }
                }
            }
            Ok(())
        };
        let families = ColumnFamilies::new(self.column_family.map(String::from));
        let strays = Strays::default();
        let look_at = |entry| self.look_at(entry, &families, &strays);
        files::each(walk(paths), files::BATCH, look_at, take)?;
        let cut = |(path, why): (PathBuf, String)| Table::of_own(&path, Err(anyhow::anyhow!(why)));
        tables.extend(strays.finish().map(cut));

        // A mistyped folder or name must not pass for a sound one.
        if let Some(why) = families.complaint() {
            bail!(why);
        }
        ensure!(!tables.is_empty(), "no tables were found");
        let findings = Findings::of(&tables, passed_over);
        let printed = if json { output::json(&findings) } else { text::print(&findings) };
        let failed = |table: &&Table| matches!(table.status, Status::Unreadable | Status::NoColumn);
        let mut failures = tables.iter().filter(failed).peekable();
        let lacking = !(findings.no_filter.is_empty() && findings.weak.is_empty());
        // A failure comes before a closed pipe, which by itself would end in success.
        let code = match failures.peek() {
            Some(_) => Ok(ExitCode::from(2)),
            None if check && lacking => Ok(ExitCode::FAILURE),
            None => printed.map(|()| ExitCode::SUCCESS),
        };
        let mut no_column = Remarks::default();
        for Table { path, note, status, .. } in failures {
            let why = note.as_deref().unwrap_or_default();
            match status {
                Status::NoColumn => no_column.add_as_first(why, Path::new(path)),
                _ => output::note(output::printable(&format!("cribble: {path}: {why}"))),
            }
        }
        no_column.print();
        code
    }

    fn look_at(
        &self,
        entry: Entry,
        families: &ColumnFamilies,
        strays: &Strays,
    ) -> Option<(PathBuf, Outcome)> {
        let named = entry.is_named();
        let (path, found) = entry.open();
        if !named {
            strays.see(&path, &found);
        }
        let table = match found {
            Ok(Found::Table(file)) if families.leaves_out(&file) => return None,
            Ok(Found::Table(file)) => {
                let (engine, size) = (file.engine(), file.size());
                match file.report(self.column) {
                    // Cassandra's files are opened only now.
                    Err(_) if !named && matches!(path.try_exists(), Ok(false)) => {
                        return Some((path, Outcome::PassedOver("deleted meanwhile".into())));
                    }
                    report => Table::of_engine(&path, engine, size, report),
                }
            }
            Ok(Found::PassedOver(why) | Found::Gone(why)) => {
                return Some((path, Outcome::PassedOver(why)));
            }
            Ok(Found::Cribble) => Table::of_own(&path, (self.describe)(&path)),
            Ok(Found::Other) if is_named_as_filter(&path) => {
                Table::of_own(&path, (self.describe)(&path))
            }
            Ok(_) => return named.then_some((path, Outcome::NotATable)),
            Err(error) => Table::of_error(&path, &error),
        };
        Some((path, Outcome::Table(Box::new(table.judged(self.max_fpr)))))
    }
}

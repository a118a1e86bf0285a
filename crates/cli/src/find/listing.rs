//! What `cribble find` prints. Each match goes out as it comes, and only counts are kept.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use indicatif::HumanCount;
use serde::Serialize;

use crate::files::{ColumnFamilies, Remarks, Strays};
use crate::keys::HexHint;
use crate::output;

/// What came of one file.
pub enum Outcome {
    /// A table, a log or a filter. `keys` are the numbers of those that it may hold.
    Place {
        keys: Vec<usize>,
        note: Option<String>,
        error: Option<Trouble>,
    },
    /// An error that is about no table.
    Failed(String),
    PassedOver(String),
    Nothing,
}

/// Why a place could not rule some keys out.
pub enum Trouble {
    /// It cannot be read.
    File(String),
    /// It lacks the column. Files that differ in their other columns still share the cause.
    Column(String),
    /// A key is not of the kind that it holds.
    Key(String),
}

impl Trouble {
    fn text(&self) -> &str {
        let (Self::File(text) | Self::Column(text) | Self::Key(text)) = self;
        text
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Lines,
    Paths,
    Json,
}

/// The field names are those of the JSON, and permanent.
#[derive(Serialize)]
struct Match<'a> {
    key: &'a str,
    path: &'a str,
    note: Option<&'a str>,
    error: Option<&'a str>,
}

pub struct Listing {
    /// Each key as it was written, and whether a filter let it through.
    keys: Vec<(Vec<u8>, bool)>,
    layout: Layout,
    tables: u64,
    matches: u64,
    errors: u64,
    notes: Remarks,
    misfits: Remarks,
    no_column: Remarks,
}

impl Listing {
    pub fn start(written: Vec<Vec<u8>>, layout: Layout) -> Result<Self> {
        if layout == Layout::Json {
            output::print(|out| write!(out, "{{\n  \"matches\": ["))?;
        }
        Ok(Self {
            keys: written.into_iter().map(|key| (key, false)).collect(),
            layout,
            tables: 0,
            matches: 0,
            errors: 0,
            notes: Remarks::default(),
            misfits: Remarks::default(),
            no_column: Remarks::default(),
        })
    }

    pub fn add(&mut self, outcomes: Vec<(PathBuf, Outcome)>) -> Result<()> {
        output::print(|out| outcomes.iter().try_for_each(|(path, one)| self.write(out, path, one)))
    }

    fn fail(&mut self, path: &Path, why: &str) {
        self.errors += 1;
        output::note(format_args!("cribble: {}: {why}", output::name(path)));
    }

    fn write(&mut self, out: &mut dyn Write, path: &Path, outcome: &Outcome) -> io::Result<()> {
        match outcome {
            Outcome::Place { keys, note, error } => {
                self.tables += 1;
                match error {
                    Some(Trouble::File(why)) => self.fail(path, why),
                    Some(Trouble::Column(why)) => self.no_column.add_as_first(why, path),
                    Some(Trouble::Key(why)) => self.misfits.add(why, path),
                    None => {}
                }
                note.iter().for_each(|note| self.notes.add(note, path));
                let error = error.as_ref().map(Trouble::text);
                return self.write_matches(out, path, keys, note.as_deref(), error);
            }
            Outcome::Failed(why) => self.fail(path, why),
            Outcome::PassedOver(why) => {
                output::note(format_args!("cribble: {}: passed over: {why}", output::name(path)));
            }
            Outcome::Nothing => {}
        }
        Ok(())
    }

    fn write_matches(
        &mut self,
        out: &mut dyn Write,
        path: &Path,
        keys: &[usize],
        note: Option<&str>,
        error: Option<&str>,
    ) -> io::Result<()> {
        let write_path = |out: &mut dyn Write| {
            output::write_text(out, path.as_os_str().as_encoded_bytes())?;
            out.write_all(b"\n")
        };
        for (index, &key) in keys.iter().enumerate() {
            let (key, passed) = &mut self.keys[key];
            *passed = true;
            match self.layout {
                Layout::Lines => {
                    output::write_text(out, key)?;
                    out.write_all(b"\t")?;
                    write_path(out)?;
                }
                Layout::Paths if index == 0 => write_path(out)?,
                Layout::Paths => {}
                Layout::Json => {
                    let (key, path) = (&*String::from_utf8_lossy(key), &*path.to_string_lossy());
                    out.write_all(if self.matches == 0 { b"\n    " } else { b",\n    " })?;
                    let text = serde_json::to_string(&Match { key, path, note, error })?;
                    output::write_json(out, &text)?;
                }
            }
            self.matches += 1;
        }
        Ok(())
    }

    /// Counts what can be told only once every file has been seen.
    pub fn close(&mut self, strays: Strays, families: ColumnFamilies) {
        strays.finish().for_each(|(path, why)| self.fail(&path, &why));
        self.errors += self.misfits.count() + self.no_column.count();
        // A mistyped folder or name must not pass for one that lacks the key.
        let nothing = (self.tables == 0 && self.errors == 0).then(|| "no tables were found".into());
        if let Some(why) = families.complaint().or(nothing) {
            self.errors += 1;
            output::note(format_args!("cribble: {why}"));
        }
    }

    /// Gives the exit status. `printed` is how the printing went so far.
    pub fn finish(self, mut printed: Result<()>, hex: bool) -> Result<ExitCode> {
        let Self { tables, errors, matches, .. } = self;
        if self.layout == Layout::Json && printed.is_ok() {
            printed = output::print(|out| {
                writeln!(out, "\n  ],\n  \"tables\": {tables},\n  \"errors\": {errors}\n}}")
            });
        }
        let unsaid = [&self.notes, &self.misfits, &self.no_column].map(Remarks::print);
        if let count @ 1.. = unsaid.into_iter().sum() {
            let count = HumanCount(count);
            output::note(format_args!(
                "cribble: {count} more tables have notes or errors, which --json shows"
            ));
        }
        if !hex && tables > 0 && !self.keys.is_empty() {
            let mut hint = HexHint::default();
            self.keys.iter().for_each(|(key, passed)| hint.see(key, *passed));
            hint.finish();
        }
        // A failure comes before a closed pipe, which by itself would end in success.
        match printed {
            Err(error) if errors == 0 => Err(error),
            _ if errors > 0 => Ok(ExitCode::from(2)),
            _ => Ok(ExitCode::from(u8::from(matches == 0))),
        }
    }
}

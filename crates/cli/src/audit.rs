//! Reports on the filters of many tables, for `cribble inspect`.

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use cribble_interop::{Engine, FilterReport, Report, Status, find_tables, parquet};
use indicatif::HumanCount;
use serde::Serialize;

use crate::{output, progress};

// The field names of these types are those of the JSON, and permanent. So are these statuses.
const OK: &str = "ok";
const OVERFULL: &str = "overfull";
const NO_FILTER: &str = "no filter";
const EMPTY: &str = "empty";
const UNREADABLE: &str = "unreadable";

#[derive(Serialize)]
struct Table {
    path: String,
    /// Whose format the file is in, if that could be told.
    format: Option<String>,
    status: &'static str,
    filters: Vec<Row>,
    /// Why the table is unreadable, or what else there is to know.
    note: Option<String>,
}

/// One filter of a table.
#[derive(Serialize)]
pub struct Row {
    kind: String,
    column: Option<String>,
    bytes: u64,
    keys: u64,
    keys_estimated: bool,
    bits_per_key: Option<f64>,
    fpr: Option<f64>,
    overfull: bool,
    ribbon_bytes: Option<u64>,
}

#[derive(Serialize)]
struct Totals {
    tables: usize,
    bytes: u64,
    keys: u64,
    keys_estimated: bool,
    bits_per_key: Option<f64>,
    /// Over the filters that a ribbon would make smaller.
    ribbon_saving: u64,
}

#[derive(Serialize)]
struct Findings<'a> {
    tables: &'a [Table],
    totals: Totals,
    no_filter: Vec<&'a str>,
    overfull: Vec<&'a str>,
    unreadable: Vec<&'a str>,
}

impl Row {
    /// For a cribble filter.
    pub fn own(family: &str, bytes: u64, keys: u64, fpr: f64) -> Self {
        Self {
            kind: family.into(),
            column: None,
            bytes,
            keys,
            keys_estimated: false,
            bits_per_key: output::bits_per_key(bytes, keys),
            fpr: Some(fpr),
            overfull: false,
            ribbon_bytes: None,
        }
    }

    /// Whether it rules nothing out.
    pub fn is_useless(&self) -> bool {
        self.fpr == Some(1.0)
    }

    fn of(filter: FilterReport) -> Self {
        Self {
            bytes: filter.bytes,
            keys: filter.keys,
            keys_estimated: filter.keys_estimated,
            bits_per_key: filter.bits_per_key(),
            fpr: filter.fpr,
            overfull: filter.overfull,
            ribbon_bytes: filter.ribbon_bytes(),
            kind: filter.kind,
            column: filter.column,
        }
    }
}

/// The tables seen so far.
#[derive(Default)]
pub struct Audit {
    tables: Vec<Table>,
    seen: HashSet<PathBuf>,
}

impl Audit {
    /// Adds every table at or below `root`. One that cannot be read does not stop the rest.
    pub fn add_tables(&mut self, root: &Path, column: Option<&str>) {
        let step = progress::step("");
        for (path, engine) in find_tables(root) {
            step.set_message(format!("verifying {}", output::name(&path)));
            let format = engine.as_ref().ok().map(|engine| engine.to_string().to_lowercase());
            let report = engine.and_then(|engine| match (engine, column) {
                (Engine::Parquet, Some(_)) => {
                    parquet::Table::read(File::open(&path)?)?.report(column)
                }
                _ => engine.report(&path),
            });
            match report {
                Ok(Report { status, filters, note, .. }) => {
                    let status = match status {
                        Status::Ok => OK,
                        Status::Overfull => OVERFULL,
                        Status::Empty => EMPTY,
                        _ => NO_FILTER,
                    };
                    self.push(
                        &path,
                        format,
                        status,
                        filters.into_iter().map(Row::of).collect(),
                        note,
                    );
                }
                Err(error) => self.push(&path, format, UNREADABLE, vec![], Some(error.to_string())),
            }
        }
    }

    pub fn add_own(&mut self, path: &Path, filter: Row) {
        let status = if filter.is_useless() { NO_FILTER } else { OK };
        self.push(path, Some("cribble".into()), status, vec![filter], None);
    }

    pub fn add_unreadable(&mut self, path: &Path, why: String) {
        self.push(path, None, UNREADABLE, vec![], Some(why));
    }

    fn push(
        &mut self,
        path: &Path,
        format: Option<String>,
        status: &'static str,
        filters: Vec<Row>,
        note: Option<String>,
    ) {
        // Paths may overlap, and links may lead to a table twice.
        if self.seen.insert(path.canonicalize().unwrap_or_else(|_| path.into())) {
            let path = path.to_string_lossy().into();
            self.tables.push(Table { path, format, status, filters, note });
        }
    }

    /// Prints the findings, and gives the exit status.
    pub fn finish(self, json: bool, check: bool) -> Result<ExitCode> {
        // A mistyped folder must not pass for a sound one.
        ensure!(!check || !self.tables.is_empty(), "no tables were found to check");
        let with_status = |status| self.tables.iter().filter(move |table| table.status == status);
        let paths = |status| with_status(status).map(|table| &*table.path).collect();
        let findings = Findings {
            tables: &self.tables,
            totals: self.totals(),
            no_filter: paths(NO_FILTER),
            overfull: paths(OVERFULL),
            unreadable: paths(UNREADABLE),
        };
        let printed = if json { output::json(&findings) } else { findings.print() };
        for Table { path, note, .. } in with_status(UNREADABLE) {
            let message = format!("cribble: {path}: {}", note.as_deref().unwrap_or_default());
            output::note(output::printable(&message));
        }
        // A failure comes before a closed pipe, which by itself would end in success.
        match (findings.unreadable.is_empty(), check && !findings.no_filter.is_empty()) {
            (false, _) => Ok(ExitCode::from(2)),
            (true, true) => Ok(ExitCode::FAILURE),
            (true, false) => printed.map(|()| ExitCode::SUCCESS),
        }
    }

    fn totals(&self) -> Totals {
        let rows = || self.tables.iter().flat_map(|table| &table.filters);
        let sum = |of: fn(&Row) -> u64| rows().map(of).fold(0, u64::saturating_add);
        let (bytes, keys) = (sum(|row| row.bytes), sum(|row| row.keys));
        Totals {
            tables: self.tables.len(),
            bytes,
            keys,
            keys_estimated: rows().any(|row| row.keys_estimated),
            bits_per_key: output::bits_per_key(bytes, keys),
            ribbon_saving: sum(|row| {
                row.bytes.saturating_sub(row.ribbon_bytes.unwrap_or(u64::MAX))
            }),
        }
    }
}

/// The cells for bytes, keys and bits a key.
fn sizes(bytes: u64, keys: u64, estimated: bool) -> [String; 3] {
    let mark = if estimated { "~" } else { "" };
    let bits = output::bits_per_key(bytes, keys).map_or("-".into(), |b| format!("{mark}{b:.2}"));
    [HumanCount(bytes).to_string(), format!("{mark}{}", HumanCount(keys)), bits]
}

/// A nearly empty filter's rate would otherwise stretch its column with dozens of zeros.
fn rate(fpr: f64) -> String {
    if fpr < 1e-8 { "<0.000001%".into() } else { output::percent(fpr) }
}

impl Findings<'_> {
    fn print(&self) -> Result<()> {
        let header =
            ["table", "format", "filter", "bytes", "keys", "bits a key", "est. rate", "status"];
        let mut rows = vec![header.map(String::from)];
        for table in self.tables {
            let mut push = |kind, [bytes, keys, bits]: [String; 3], fpr| {
                let format = table.format.clone().unwrap_or("-".into());
                let (path, status) = (table.path.clone(), table.status.into());
                rows.push([path, format, kind, bytes, keys, bits, fpr, status]);
            };
            for row in &table.filters {
                let column = row.column.as_ref().map(|name| format!(" on {name}"));
                push(
                    row.kind.clone() + &column.unwrap_or_default(),
                    sizes(row.bytes, row.keys, row.keys_estimated),
                    row.fpr.map_or("-".into(), rate),
                );
            }
            if table.filters.is_empty() {
                push("-".into(), ["-"; 3].map(String::from), "-".into());
            }
        }
        let totals = &self.totals;
        let [bytes, keys, bits] = sizes(totals.bytes, totals.keys, totals.keys_estimated);
        let (label, blank) =
            (format!("total of {}", HumanCount(totals.tables as u64)), String::new);
        rows.push([label, blank(), blank(), bytes, keys, bits, blank(), blank()]);
        output::table(rows)?;

        let mut lines = vec![String::new()];
        if totals.keys_estimated {
            lines.push("~ marks an estimate, where a file holds no count of its keys.".into());
        }
        lines.push(match totals.ribbon_saving {
            0 => "cribble ribbons at the same rates would save nothing.".into(),
            saving => format!(
                "cribble ribbons at the same rates would save about {} bytes ({:.0}%).",
                HumanCount(saving),
                100.0 * saving as f64 / totals.bytes as f64
            ),
        });
        let lists = [
            (NO_FILTER, &self.no_filter),
            (OVERFULL, &self.overfull),
            (UNREADABLE, &self.unreadable),
        ];
        for (status, paths) in lists {
            lines.extend(paths.iter().map(|path| format!("{status}: {path}")));
        }
        for table in self.tables.iter().filter(|table| table.status != UNREADABLE) {
            lines.extend(table.note.iter().map(|note| format!("note: {}: {note}", table.path)));
        }
        output::print(|out| {
            lines.iter().try_for_each(|line| writeln!(out, "{}", output::printable(line)))
        })
    }
}

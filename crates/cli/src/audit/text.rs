//! An audit for people to read. What matters most comes last, where a long listing leaves it in view.

use anyhow::Result;
use indicatif::HumanCount;

use super::findings::{Findings, Level, Totals};
use super::table::{Row, Status, Table};
use crate::files::and_more;
use crate::output;

/// A column's heading, and a row's cell under it if it has one.
type Cell = (&'static str, Option<String>);

pub fn print(findings: &Findings) -> Result<()> {
    let Findings { tables, totals, levels, passed_over, .. } = findings;
    let mut rows = Vec::new();
    for table in *tables {
        rows.extend(table.filters.iter().map(|row| cells(table, Some(row))));
        rows.extend(table.filters.is_empty().then(|| cells(table, None)));
    }
    let label = ("table", Some(format!("total of {}", HumanCount(totals.tables as u64))));
    let total = [label].into_iter().chain(sizes(totals.bytes, totals.keys, totals.keys_estimated));
    columns(&rows, Some(total.collect()))?;

    let readable =
        tables.iter().filter(|t| !matches!(t.status, Status::Unreadable | Status::NoColumn));
    let notes = readable.filter_map(|t| Some(format!("note: {}: {}", t.path, t.note.as_ref()?)));
    let others =
        passed_over.iter().map(|file| format!("passed over: {}: {}", file.path, file.note));
    paragraph(notes.chain(others).collect())?;

    if levels.iter().map(|level| level.totals.tables).sum::<usize>() > 1 {
        let several = levels.iter().any(|level| level.folder != levels[0].folder);
        output::print(|out| writeln!(out))?;
        columns(&Vec::from_iter(levels.iter().map(|level| level_cells(level, several))), None)?;
    }
    let estimate = "~ marks an estimate, where a file holds no count of its keys.";
    let estimate = totals.keys_estimated.then(|| estimate.into());
    paragraph(estimate.into_iter().chain([saving(totals)]).collect())?;

    let mut needy: Vec<&Table> = tables.iter().filter(|table| table.remedy.is_some()).collect();
    needy.sort_by_key(|table| table.status as u8);
    // A misnamed column is one mistake, however many files lack it.
    let lacking = needy.iter().filter(|table| table.status == Status::NoColumn).count() as u64;
    needy.dedup_by(|a, b| a.status == Status::NoColumn && a.status == b.status);
    let line = |Table { status, path, remedy, .. }: &Table| {
        let more = and_more(if *status == Status::NoColumn { lacking } else { 1 });
        format!("{}: {path}{more}: {}", status.name(), remedy.unwrap_or_default())
    };
    paragraph(needy.into_iter().map(line).collect())
}

fn cells(table: &Table, row: Option<&Row>) -> Vec<Cell> {
    let kind = row.map(|Row { kind, column, .. }| match column {
        Some(column) => format!("{kind} on {column}"),
        None => kind.clone(),
    });
    let in_tree = table.column_family.is_some() || table.ingested;
    let mark = if table.ingested { ", ingested" } else { "" };
    let mut cells = vec![
        ("table", Some(table.path.clone())),
        ("format", table.format.clone()),
        ("column family", table.column_family.clone()),
        ("level", table.level.map(|level| level.to_string())),
        ("entries", table.entries.map(count)),
        ("size", table.file_bytes.filter(|_| in_tree).map(output::size)),
        ("filter", kind),
    ];
    let sized =
        row.map_or(sizes(0, 0, false), |row| sizes(row.bytes, row.keys, row.keys_estimated));
    cells.extend(sized.map(|(heading, cell)| (heading, row.and(cell))));
    cells.extend([
        ("est. rate", row.and_then(|row| row.fpr).map(rate)),
        ("whole file", row.and_then(|row| row.file_fpr).map(rate)),
        ("status", Some(format!("{}{mark}", table.status.name()))),
    ]);
    cells
}

fn level_cells(level: &Level, with_folder: bool) -> Vec<Cell> {
    let Totals { tables, bytes, keys, keys_estimated, .. } = level.totals;
    let [(_, bytes), _, bits] = sizes(bytes, keys, keys_estimated);
    vec![
        ("folder", with_folder.then(|| level.folder.to_string_lossy().into())),
        ("column family", Some(level.column_family.into())),
        ("level", level.level.map(|level| level.to_string())),
        ("tables", Some(count(tables as u64))),
        ("entries", level.entries.map(count)),
        ("size", Some(output::size(level.file_bytes))),
        ("filter bytes", bytes),
        bits,
        ("est. rate", level.fpr.map(rate)),
        ("no filter", (level.no_filter > 0).then(|| count(level.no_filter as u64))),
        ("ingested", (level.ingested > 0).then(|| count(level.ingested as u64))),
    ]
}

/// Prints rows under their headings, leaving out the columns in which no row has a cell.
fn columns(rows: &[Vec<Cell>], total: Option<Vec<Cell>>) -> Result<()> {
    let Some(first) = rows.first() else { return Ok(()) };
    let used = (0..first.len()).filter(|&column| rows.iter().any(|row| row[column].1.is_some()));
    let headings: Vec<&str> = used.map(|column| first[column].0).collect();
    let line = |row: &[Cell]| {
        let cell = |heading: &&str| match row.iter().find(|(own, _)| own == heading) {
            Some((_, cell)) => cell.clone().unwrap_or("-".into()),
            None => String::new(),
        };
        headings.iter().map(cell).collect::<Vec<_>>()
    };
    let header = headings.iter().map(|&heading| heading.into()).collect();
    output::table([header].into_iter().chain(rows.iter().chain(&total).map(|row| line(row))))
}

fn paragraph(lines: Vec<String>) -> Result<()> {
    let blank = (!lines.is_empty()).then(String::new);
    output::print(|out| {
        blank.iter().chain(&lines).try_for_each(|line| writeln!(out, "{}", output::printable(line)))
    })
}

fn count(number: u64) -> String {
    HumanCount(number).to_string()
}

fn sizes(bytes: u64, keys: u64, estimated: bool) -> [Cell; 3] {
    let mark = if estimated { "~" } else { "" };
    [
        ("bytes", Some(count(bytes))),
        ("keys", Some(format!("{mark}{}", HumanCount(keys)))),
        ("bits a key", output::bits_per_key(bytes, keys).map(|bits| format!("{mark}{bits:.2}"))),
    ]
}

/// A nearly empty filter's rate would otherwise stretch its column with dozens of zeros.
fn rate(fpr: f64) -> String {
    if fpr < 1e-8 { "<0.000001%".into() } else { output::percent(fpr) }
}

fn saving(totals: &Totals) -> String {
    match totals.ribbon_saving {
        0 => "cribble ribbons at the same rates would save nothing.".into(),
        saving => format!(
            "cribble ribbons at the same rates would save about {} bytes ({:.0}%).",
            HumanCount(saving),
            100.0 * saving as f64 / totals.bytes as f64
        ),
    }
}

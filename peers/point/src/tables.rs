//! The results as Markdown.

use std::collections::BTreeSet;

use report::{ns, percent, table};

use crate::results::{Benchmark, CACHED, Case, LARGE, LARGE_TABLE, MANY, Row, SMALL_TABLE};

/// A workload, a case and their heading.
type Column = (&'static str, Case, &'static str);

const PROBES: [Column; 6] = [
    (CACHED, Case::BatchAbsent, "100k: batch"),
    (CACHED, Case::SingleAbsent, "single"),
    (MANY, Case::SingleAbsent, "Many: single"),
    (LARGE, Case::BatchAbsent, "Large: batch"),
    (LARGE, Case::SingleAbsent, "single"),
    (LARGE, Case::Dependent, "dependent"),
];

const BUILDS: [Column; 5] = [
    (CACHED, Case::Build, "Build from hashes: 100k"),
    (LARGE, Case::Build, "large"),
    (SMALL_TABLE, Case::Add, "From keys: 10k"),
    (CACHED, Case::Add, "100k"),
    (LARGE_TABLE, Case::Add, "1M"),
];

/// Whether [`page`] has a column for it.
pub fn is_on_page((_, case, workload): Benchmark) -> bool {
    PROBES.iter().chain(&BUILDS).any(|column| (column.0, column.1) == (workload, case))
}

/// The tables of docs/benchmarks.md. Sizes and rates are the large filter's.
pub fn page(rows: &[Row]) -> String {
    let filters = || rows.iter().filter(|row| row.workload == LARGE && !row.is_variant);
    let times = |of: &Row, columns: &[Column]| {
        let time = |(workload, case, _): &Column| {
            let is_it = |row: &&Row| row.workload == *workload && name(row) == name(of);
            rows.iter().find(is_it)?.times.get(case).copied().map(ns)
        };
        Vec::from_iter(columns.iter().map(|column| time(column).unwrap_or_default()))
    };
    let probes = table(
        ["Filter", "Bits a key", "Rate"].into_iter().chain(PROBES.map(|column| column.2)),
        filters().map(|row| [about(row), times(row, &PROBES)].concat()),
    );
    let builds = table(
        ["Filter"].into_iter().chain(BUILDS.map(|column| column.2)),
        filters().map(|row| [vec![name(row)], times(row, &BUILDS)].concat()),
    );
    format!("{probes}\n\n{builds}")
}

/// Every figure that was measured.
pub fn everything(rows: &[Row]) -> String {
    let cases = BTreeSet::from_iter(rows.iter().flat_map(|row| row.times.keys()));
    let line = |row: &Row| {
        let time = |case| row.times.get(case).copied().map(ns).unwrap_or_default();
        [vec![row.workload.clone()], about(row), cases.iter().copied().map(time).collect()].concat()
    };
    let header = ["Keys", "Filter", "Bits a key", "Rate"].map(String::from);
    table(
        header.into_iter().chain(cases.iter().map(|case| case.to_string())),
        rows.iter().map(line),
    )
}

fn about(row: &Row) -> Vec<String> {
    vec![name(row), format!("{:.2}", row.bits_a_key), percent(row.fpr)]
}

fn name(row: &Row) -> String {
    match &row.backend {
        Some(backend) => format!("**{}**, {backend}", row.filter),
        None => row.filter.clone(),
    }
}

//! The ratios that tuning goes by: the fastest call of some others, over one of cribble's.

use crate::results::Case::{self, *};
use crate::results::{Benchmark, CACHED, LARGE, LARGE_TABLE, MANY, Row, SMALL_TABLE};

pub struct Ratio {
    filter: &'static str,
    case: Case,
    workload: &'static str,
    others: &'static [&'static str],
    aim: f64,
}

/// One of cribble's filters, a case, the others, and the aim on each workload.
type Line = (&'static str, Case, &'static [&'static str], &'static [(&'static str, f64)]);

const BLOOMS: &[&str] = &["boost", "parquet", "rocksdb-bloom", "sbbf-rs"];
const TABLES: &[(&str, f64)] = &[(SMALL_TABLE, 1.5), (CACHED, 1.5), (LARGE_TABLE, 1.5)];
const ROUTED: &[(&str, f64)] = &[(CACHED, 0.67), (LARGE, 0.67)];

#[rustfmt::skip]
const LINES: &[Line] = &[
    ("blocked-xor", Build, &["ribbon", "xorf"], &[(CACHED, 1.5), (LARGE, 1.5)]),
    ("blocked-xor", Add, &["ribbon", "xorf"], TABLES),
    ("blocked-xor", SingleAbsent, &["blocked"], &[(CACHED, 0.7), (MANY, 0.9), (LARGE, 0.9)]),
    ("blocked-xor", SingleAbsent, &["ribbon"], &[(CACHED, 1.5), (MANY, 2.0), (LARGE, 2.0)]),
    ("blocked-xor", SingleAbsent, &["xorf"], &[(CACHED, 1.0), (MANY, 1.5), (LARGE, 1.5)]),
    ("blocked-xor", Batch, &["blocked"], &[(CACHED, 0.6), (LARGE, 0.8)]),
    ("blocked-xor", Batch, &["rocksdb-bloom"], &[(LARGE, 1.3)]),

    ("blocked", Build, BLOOMS, &[(CACHED, 1.0), (LARGE, 1.2)]),
    ("blocked", Single, &["boost"], &[(CACHED, 1.0), (MANY, 1.0), (LARGE, 1.0)]),
    ("blocked", Single, &["sbbf-rs"], &[(CACHED, 1.0), (LARGE, 1.0)]),
    ("blocked", Batch, &["boost"], &[(CACHED, 1.05), (LARGE, 1.3)]),
    ("blocked", Batch, &["rocksdb-bloom"], &[(CACHED, 1.2), (LARGE, 1.7)]),

    ("ribbon", Build, &["pleat", "xorf"], &[(CACHED, 1.0), (LARGE, 1.0)]),
    ("ribbon", Single, &["rocksdb-ribbon"], &[(CACHED, 3.0), (LARGE, 3.0)]),
    ("ribbon", Batch, &["pleat", "xorf"], &[(CACHED, 1.0), (LARGE, 2.0)]),
    ("ribbon", Batch, &["rocksdb-ribbon"], &[(CACHED, 4.0), (LARGE, 3.0)]),

    ("blocked-xor-by-hash", Single, &["blocked-xor"], ROUTED),
    ("blocked-by-hash", Single, &["blocked"], ROUTED),
    ("ribbon-by-hash", Single, &["ribbon"], ROUTED),
    ("blocked-xor-2t", Build, &["blocked-xor"], &[(LARGE, 1.7)]),
    ("ribbon-2t", Build, &["ribbon"], &[(LARGE, 1.7)]),
];

pub fn all() -> impl Iterator<Item = Ratio> {
    LINES.iter().flat_map(|&(filter, case, others, aims)| {
        aims.iter().map(move |&(workload, aim)| Ratio { filter, case, workload, others, aim })
    })
}

impl Ratio {
    /// As in `blocked/batch/100k:boost`.
    pub fn name(&self) -> String {
        format!("{}/{}/{}:{}", self.filter, self.case, self.workload, self.others.join(","))
    }

    pub fn needs(&self, (filter, case, workload): Benchmark) -> bool {
        let is_other = self.others.contains(&filter) && self.cases_of_others().contains(&case);
        workload == self.workload && (is_other || (filter, case) == (self.filter, self.case))
    }

    /// Not every peer has a batch call, and some are faster without theirs.
    fn cases_of_others(&self) -> Vec<Case> {
        if self.case == Batch { vec![Batch, Single] } else { vec![self.case] }
    }

    /// More is asked of the `blocked-xor` build with AVX-512.
    fn aim(&self, backend: &str) -> f64 {
        let wide = backend == "avx512" && self.filter == "blocked-xor" && self.case.is_build();
        if wide { 2.0 } else { self.aim }
    }

    /// The others' least time and cribble's, if every one of them was measured.
    fn times(&self, rows: &[Row], backend: &str) -> Option<(f64, f64)> {
        let time = |filter: &str, cases: &[Case]| {
            let is_it = |row: &&Row| row.filter == filter && row.workload == self.workload;
            rows.iter().filter(is_it).find(|row| row.goes_with(backend))?.fastest(cases)
        };
        let others = self.others.iter().map(|other| time(other, &self.cases_of_others()));
        let least = others.collect::<Option<Vec<f64>>>()?.into_iter().reduce(f64::min)?;
        Some((least, time(self.filter, &[self.case])?))
    }

    fn cell(&self, rows: &[Row], backend: &str) -> Option<String> {
        let ((theirs, ours), aim) = (self.times(rows, backend)?, self.aim(backend));
        let (ratio, theirs, ours) = (theirs / ours, report::ns(theirs), report::ns(ours));
        let verdict = if ratio >= aim { "meets" } else { "MISSES" };
        Some(format!("{ratio:.2} = {theirs} / {ours}, {verdict} {aim}"))
    }
}

/// Those that the rows give, with a column for each back end.
pub fn table(rows: &[Row], backends: &[&str]) -> String {
    let line = |ratio: Ratio| {
        let cells = Vec::from_iter(backends.iter().map(|backend| ratio.cell(rows, backend)));
        let measured = cells.iter().any(Option::is_some);
        let cells = cells.into_iter().map(Option::unwrap_or_default);
        measured.then(|| [ratio.name()].into_iter().chain(cells).collect())
    };
    report::table([&["Their time over ours"], backends].concat(), all().filter_map(line))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(filter: &str, backend: Option<&str>, times: &[(Case, f64)]) -> Row {
        Row {
            filter: filter.into(),
            backend: backend.map(Into::into),
            workload: CACHED.into(),
            is_variant: false,
            bits_a_key: 10.0,
            fpr: 0.01,
            times: times.iter().copied().collect(),
        }
    }

    #[test]
    fn a_batch_meets_the_fastest_call_of_the_fastest_peer() {
        let ratio = all().find(|ratio| ratio.name() == "ribbon/batch/100k:pleat,xorf").unwrap();
        let rows = [
            row("ribbon", Some("avx512"), &[(Batch, 4.0), (Single, 1.0)]),
            row("ribbon", Some("avx2"), &[(Batch, 10.0)]),
            row("pleat", None, &[(Batch, 9.0), (Single, 6.0)]),
            row("xorf", None, &[(Single, 7.0)]),
        ];
        assert_eq!(ratio.cell(&rows, "avx512").unwrap(), "1.50 = 6.00 / 4.00, meets 1");
        assert_eq!(ratio.cell(&rows, "avx2").unwrap(), "0.60 = 6.00 / 10.0, MISSES 1");
        assert_eq!(ratio.cell(&rows[..3], "avx512"), None);
    }
}

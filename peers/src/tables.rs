//! The results as Markdown.

use tabled::builder::Builder;
use tabled::settings::Style;

use crate::results::{CACHED, Results, UNCACHED};
use crate::targets::{Bound, TARGETS};

/// A table of times: its heading, the workloads in its rows and the cases in its columns.
type Section = (&'static str, &'static [&'static str], &'static [&'static str]);

const SECTIONS: &[Section] = &[
    ("In cache", &[CACHED], &["build", "batch", "single"]),
    ("Out of cache", &[UNCACHED], &["build", "batch", "single", "floor"]),
    ("Batch sizes", &[CACHED, UNCACHED], &["batch-8", "batch-32", "batch-8192"]),
    ("Byte keys, hashing included", &["100k-8B", "100k-24B", "100k-128B"], &["batch-keys"]),
    ("Many small filters", &["1000x4k"], &["in-turn"]),
    ("Reopening at every probe", &[CACHED], &["any", "reopen"]),
];

/// Every table that the results have a row for.
pub fn render(results: &Results) -> String {
    let machine = results.machine.iter().map(|(name, value)| vec![name.clone(), value.clone()]);
    let mut text = table("Machine", &["", ""], machine.collect());
    text += &targets(results);
    text.extend(SECTIONS.iter().map(|section| times(results, section)));
    text
}

fn targets(results: &Results) -> String {
    let mut rows = Vec::new();
    for target in TARGETS {
        for verdict in target.verdicts(results) {
            let rival = verdict.rival;
            rows.push(vec![
                target.filter.to_owned(),
                target.what.to_owned(),
                rival.workload.clone(),
                format!("{:.2}", verdict.ratio),
                match verdict.bound {
                    Bound::Speed(least) => format!("≥ {least:.1}"),
                    Bound::Cost(most) => format!("≤ {most:.1}"),
                },
                if verdict.met() { "met" } else { "**missed**" }.to_owned(),
                format!("{}/{}", rival.filter, rival.case),
                cell(verdict.ratio_without_huge_pages),
            ]);
        }
    }
    let header = [
        "filter",
        "call, against",
        "keys",
        "ratio",
        "target",
        "",
        "fastest rival",
        "no huge pages",
    ];
    table("Targets", &header, rows)
}

fn times(results: &Results, &(heading, workloads, cases): &Section) -> String {
    let mut rows = Vec::new();
    for &workload in workloads {
        for space in results.spaces.iter().filter(|space| space.workload == workload) {
            let time = |cases: &[&str]| results.fastest(&[&space.filter], cases, workload);
            if time(cases).is_none() {
                continue;
            }
            let mut row = vec![
                space.filter.clone(),
                workload.to_owned(),
                format!("{:.2}", space.bits_a_key),
                format!("{:.3}%", 100.0 * space.fpr),
                format!("{:.1}%", space.over_limit()),
            ];
            row.extend(cases.iter().map(|case| cell(time(&[case]).map(|t| t.ns_a_key))));
            rows.push(row);
        }
    }
    let header = [&["filter", "keys", "bits a key", "rate", "over the limit"], cases].concat();
    table(&format!("{heading}, ns a key"), &header, rows)
}

fn cell(value: Option<f64>) -> String {
    value.map(|value| format!("{value:.2}")).unwrap_or_default()
}

fn table(heading: &str, header: &[&str], rows: Vec<Vec<String>>) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let mut builder = Builder::from(rows);
    builder.insert_record(0, header.iter().copied());
    format!("\n### {heading}\n\n{}\n", builder.build().with(Style::markdown()))
}

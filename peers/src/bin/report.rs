//! Rewrites the tables in docs/benchmarks.md and docs/chart.svg from the last full run. In a smoke
//! run it writes both beside that run's results instead.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use cribble_peers::results::{Results, Scope};
use cribble_peers::{chart, tables};

const BEGIN: &str = "<!-- begin: written by peers/compare -->\n";
const END: &str = "\n<!-- end: written by peers/compare -->";

fn main() -> Result<()> {
    let scope = Scope::of(false);
    let results = Results::load(scope)?;
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("docs");

    let page = fs::read_to_string(docs.join("benchmarks.md"))?.replace("\r\n", "\n");
    let lacks = |marker: &str| format!("docs/benchmarks.md lacks the line {}", marker.trim());
    let (before, rest) = page.split_once(BEGIN).with_context(|| lacks(BEGIN))?;
    let (_, after) = rest.split_once(END).with_context(|| lacks(END))?;
    let page = [before, BEGIN, &tables::render(&results), END, after].concat();

    let folder = if scope == Scope::Full { docs } else { scope.folder() };
    for (name, text) in [("benchmarks.md", page), ("chart.svg", chart::render(&results))] {
        let path = folder.join(name);
        fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
        println!("wrote {}", path.display());
    }
    Ok(())
}

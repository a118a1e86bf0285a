//! Filters that were cut short. A filter is known by its last bytes, so these have only their names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use cribble_interop::{Error, Found};

use crate::output;

/// Whether a file that is nothing known has one of the extensions that say "filter".
pub fn is_named_as_filter(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "filter" || extension == "cribble")
}

/// Finds the files that are named as a filter beside them is, and are none: those with its
/// extension or, if it has none, with its name but for the digits.
#[derive(Default)]
pub struct Strays(Mutex<BTreeMap<PathBuf, Namesakes>>);

#[derive(Default)]
struct Namesakes {
    filter: Option<PathBuf>,
    first_other: Option<PathBuf>,
    others: u64,
}

impl Strays {
    /// Takes a file that lies below one of the paths of a walk.
    pub fn see(&self, path: &Path, found: &Result<Found, Error>) {
        let is_filter = match found {
            Ok(Found::Cribble) => true,
            Ok(Found::Other) if !is_named_as_filter(path) => false,
            _ => return,
        };
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let pattern = match path.extension() {
            Some(extension) => format!("*.{}", extension.to_string_lossy()),
            None => format!("#{}", name.replace(|c: char| c.is_ascii_digit(), "")),
        };
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let namesakes = all.entry(path.with_file_name(pattern)).or_default();
        namesakes.others += u64::from(!is_filter);
        let first = if is_filter { &mut namesakes.filter } else { &mut namesakes.first_other };
        // Threads come in any order.
        if first.as_deref().is_none_or(|first| path < first) {
            *first = Some(path.into());
        }
    }

    /// The first of each lot, and what is wrong with it.
    pub fn finish(self) -> impl Iterator<Item = (PathBuf, String)> {
        let all = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        all.into_values().filter_map(|Namesakes { filter, first_other, others }| {
            let filter = output::name(&filter?);
            let mut why = format!("cut short or no filter, though named like {filter}");
            if others > 1 {
                why += &format!("; so are {} more", others - 1);
            }
            Some((first_other?, why))
        })
    }
}

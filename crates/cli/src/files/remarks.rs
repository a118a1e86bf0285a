//! Thousands of files from one writer have the same to say, so it is said once.

use std::path::{Path, PathBuf};

use indicatif::HumanCount;

use crate::output;

/// How many different remarks are told apart.
const MOST: usize = 20;

#[derive(Default)]
pub struct Remarks {
    /// Each one, the first file that had it, and how many did.
    known: Vec<(String, PathBuf, u64)>,
    others: u64,
}

impl Remarks {
    pub fn add(&mut self, text: &str, path: &Path) {
        if let Some((.., count)) = self.known.iter_mut().find(|(known, ..)| known == text) {
            *count += 1;
        } else if self.known.len() < MOST {
            self.known.push((text.into(), path.into(), 1));
        } else {
            self.others += 1;
        }
    }

    /// For remarks that have one cause, however they are worded.
    pub fn add_as_first(&mut self, text: &str, path: &Path) {
        match self.known.first_mut() {
            Some((.., count)) => *count += 1,
            None => self.add(text, path),
        }
    }

    pub fn count(&self) -> u64 {
        self.known.iter().map(|(.., count)| count).sum::<u64>() + self.others
    }

    /// Writes them to standard error, and returns how many files that leaves out.
    pub fn print(&self) -> u64 {
        for (text, path, count) in &self.known {
            let (path, more) = (output::name(path), and_more(*count));
            output::note(format_args!("cribble: {path}{more}: {}", output::printable(text)));
        }
        self.others
    }
}

/// What follows the first of so many paths.
pub fn and_more(count: u64) -> String {
    if count > 1 { format!(" and {} more", HumanCount(count - 1)) } else { String::new() }
}

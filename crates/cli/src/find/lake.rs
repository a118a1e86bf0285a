//! Asks the index that `cribble.lake` keeps of a Parquet folder, so that most files stay unopened.

mod segment;

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::path::{self, Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use cribble::{KeyHash, Kinds};
use cribble_interop::Entry;
use cribble_interop::parquet::spellings;
use cribble_keys::{Ask, Held, parse};

use self::segment::Segment;
use super::listing::Outcome;
use crate::keys::Format;
use crate::output;

/// For each file's name and stamp, the numbers of the keys that it may hold, in order.
type Answers = HashMap<(String, String), Vec<usize>>;

/// The indexes that have been met, with their answers for all the keys.
pub struct Lakes<'a> {
    /// `None` if no index can be asked.
    column: Option<&'a str>,
    keys: &'a [Vec<u8>],
    format: &'a Format,
    met: Mutex<HashMap<PathBuf, Answers>>,
}

impl<'a> Lakes<'a> {
    pub fn new(column: Option<&'a str>, keys: &'a [Vec<u8>], format: &'a Format) -> Self {
        // An index holds values, and not the bytes that a file's own filter hashes.
        let column = column.filter(|_| !format.hex && format.refuse_type().is_ok());
        Self { column, keys, format, met: Mutex::default() }
    }

    /// What `look` finds, less what an index rules out. If that is every key, it is not called.
    pub fn narrow(
        &self,
        entry: Entry,
        look: impl FnOnce(Entry) -> (PathBuf, Outcome),
    ) -> (PathBuf, Outcome) {
        let Some(left) = self.ask(entry.path()) else { return look(entry) };
        if left.is_empty() {
            return (entry.path().into(), Outcome::Place { keys: left, note: None, error: None });
        }
        let (path, mut outcome) = look(entry);
        if let Outcome::Place { keys, note, .. } = &mut outcome {
            keys.retain(|key| left.binary_search(key).is_ok());
            // That the file has no filter of its own no longer matters.
            *note = None;
        }
        (path, outcome)
    }

    /// The keys that a file may hold, if an index above it knows it as it is now.
    fn ask(&self, path: &Path) -> Option<Vec<usize>> {
        let (column, path) = (self.column?, path::absolute(path).ok()?);
        path.ancestors().skip(1).find_map(|lake| {
            let index = Some(lake.join("_cribble")).filter(|index| index.is_dir())?;
            let name = path.strip_prefix(lake).ok()?.to_str()?.into();
            let stamp = stamp(&fs::metadata(&path).ok()?)?;
            let mut met = self.met.lock().unwrap_or_else(PoisonError::into_inner);
            let answers = met.entry(index).or_insert_with_key(|index| self.answers(index, column));
            answers.get(&(name, stamp)).cloned()
        })
    }

    fn answers(&self, index: &Path, column: &str) -> Answers {
        let mut all = Answers::new();
        for entry in fs::read_dir(index).into_iter().flatten().flatten() {
            let path = entry.path();
            let answers = Segment::open(&path, column)
                .and_then(|segment| segment.map(|segment| self.look_up(segment)).transpose());
            match answers {
                Ok(answers) => all.extend(answers.into_iter().flatten()),
                // A merge has replaced it.
                Err(_) if !path.exists() => {}
                Err(why) => {
                    output::note(format_args!("cribble: {}: not used: {why}", output::name(&path)));
                }
            }
        }
        all
    }

    fn look_up(&self, mut segment: Segment) -> Result<Answers> {
        let mut by_kinds = HashMap::<_, Vec<_>>::new();
        for file in std::mem::take(&mut segment.files) {
            if let (Some(kinds), true) = (file.kinds.and_then(Kinds::from_bits), file.groups > 0) {
                by_kinds.entry(kinds).or_default().push(file);
            }
        }
        let mut answers = Answers::new();
        for (kinds, mut files) in by_kinds {
            let (mut asked, mut untold) = (Vec::new(), Vec::new());
            for (number, key) in self.keys.iter().enumerate() {
                let plain = self.format.plain_spelling(key).map(String::into_bytes);
                for spelling in [key].into_iter().chain(&plain) {
                    match hashes(spelling, kinds) {
                        Some(hashes) => asked.extend(hashes.into_iter().map(|hash| (hash, number))),
                        None => untold.push(number),
                    }
                }
            }
            files.sort_unstable_by_key(|file| file.first);
            let mut found = vec![Vec::new(); files.len()];
            segment.places(&mut asked, |number, place| {
                if let Some(at) = files.partition_point(|file| file.first <= place).checked_sub(1)
                    && place - files[at].first < files[at].groups
                    && found[at].last() != Some(&number)
                {
                    found[at].push(number);
                }
            })?;
            for (file, mut numbers) in files.into_iter().zip(found) {
                numbers.extend(&untold);
                numbers.sort_unstable();
                numbers.dedup();
                answers.insert((file.name, file.stamp), numbers);
            }
        }
        Ok(answers)
    }
}

/// Every hash that the text may have in a column of these kinds, or `None` if only the file can tell.
fn hashes(key: &[u8], kinds: Kinds) -> Option<Vec<KeyHash>> {
    let Ask::Parse(parser) = Held::new(kinds, false).ask(Kinds::TEXT).ok()? else {
        return Some(spellings(key).iter().map(|spelling| KeyHash::of(spelling)).collect());
    };
    let text = str::from_utf8(key).ok()?;
    // What a fraction or a double equals depends on the column's type, and not only on its kind.
    let is_whole = || parse::number(text.trim()).is_some_and(|number| number.to_i128().is_some());
    let is_inexact = kinds.contains(Kinds::NUMBER) && (text.contains(['e', 'E']) || !is_whole());
    if is_inexact || parser.has_strings() {
        return None;
    }
    Some(parser.hashes(text).ok()?.to_vec())
}

#[cfg(unix)]
fn stamp(file: &Metadata) -> Option<String> {
    use std::os::unix::fs::MetadataExt;

    let nanos = |seconds: i64, nanos: i64| i128::from(seconds) * 1_000_000_000 + i128::from(nanos);
    let modified = nanos(file.mtime(), file.mtime_nsec());
    Some(format!("{} {modified} {}", file.len(), nanos(file.ctime(), file.ctime_nsec())))
}

#[cfg(not(unix))]
fn stamp(_: &Metadata) -> Option<String> {
    None
}

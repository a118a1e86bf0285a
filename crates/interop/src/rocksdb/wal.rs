//! A database's write-ahead logs, which hold the keys that no table has yet.

use std::fs;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};

use super::database::is_number;
use crate::source::open;

pub(crate) const NO_FILTER: &str = "a write-ahead log, which has no filter";

/// Whether it is named as in `000012.log`.
pub(crate) fn is_log(path: &Path) -> bool {
    let number = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".log"));
    number.is_some_and(|number| number.len() >= 6 && is_number(number))
}

/// Tells a log from text of such a name, by the byte that has the type of its first record.
pub(crate) fn starts_a_record(head: &[u8]) -> bool {
    head.get(6).is_some_and(|kind| matches!(kind, 1..0x20 | 0x80..))
}

/// The logs of the database in this folder that are not empty, or else the folder that cannot be
/// searched for them, each with a few words on it.
pub(crate) fn logs(folder: &Path) -> Vec<(PathBuf, String)> {
    let unknown = |folder: &Path, error| {
        vec![(folder.into(), format!("the database's write-ahead logs cannot be listed: {error}"))]
    };
    let beside = match files_in(folder) {
        Ok(files) => files,
        Err(error) => return unknown(folder, error),
    };
    let mut logs: Vec<PathBuf> = beside.iter().filter(|path| is_log(path)).cloned().collect();
    match wal_dir(&beside) {
        Ok(None) => {}
        Ok(Some(other)) => match files_in(&other) {
            Ok(files) => logs.extend(files.into_iter().filter(|path| is_log(path))),
            // A checkpoint or a copy has its logs beside it, and the options of the original.
            Err(error) if error.kind() == ErrorKind::NotFound && !logs.is_empty() => {}
            Err(error) => return unknown(&other, error),
        },
        Err(error) => return unknown(folder, error),
    }
    let written = logs.into_iter().filter(|log| !is_empty(log));
    written.map(|log| (log, NO_FILTER.into())).collect()
}

fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
    paths.sort_unstable();
    Ok(paths)
}

/// The folder that the latest `OPTIONS` file gives the logs, if it gives one.
fn wal_dir(files: &[PathBuf]) -> io::Result<Option<PathBuf>> {
    let number = |path: &Path| -> Option<u64> {
        path.file_name()?.to_str()?.strip_prefix("OPTIONS-")?.parse().ok()
    };
    let Some((_, latest)) = files.iter().filter_map(|path| Some((number(path)?, path))).max()
    else {
        return Ok(None);
    };
    // The database's own options come before those of its column families.
    for line in BufReader::new(open(latest)?.take(1 << 20)).split(b'\n') {
        if let Some(value) = line?.trim_ascii().strip_prefix(b"wal_dir=") {
            // A backslash goes before `#`, `:` and another backslash.
            let text = String::from_utf8_lossy(value);
            let parts: Vec<_> = text.split("\\\\").map(|part| part.replace('\\', "")).collect();
            return Ok((!value.is_empty()).then(|| parts.join("\\").into()));
        }
    }
    Ok(None)
}

/// Room that is set aside for records is zeros. A log that has gone has been flushed.
fn is_empty(log: &Path) -> bool {
    let mut head = Vec::new();
    match open(log).and_then(|file| file.take(8).read_to_end(&mut head)) {
        Ok(_) => head.iter().all(|&byte| byte == 0),
        Err(error) => error.kind() == ErrorKind::NotFound && !log.is_symlink(),
    }
}

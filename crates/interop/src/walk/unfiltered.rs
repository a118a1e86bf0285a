//! Files that hold an engine's or a lake's keys, and have no filter that is read here.

use std::fs::File;
use std::path::Path;

use crate::error::Result;
#[cfg(feature = "rocksdb")]
use crate::rocksdb::wal;
use crate::source::Source;

/// What the file is, if it is one of them.
pub(super) fn what(path: &Path, file: &File) -> Result<Option<&'static str>> {
    let mut source = Source::new(file)?;
    let head = source.read(0, source.len().min(8), "a magic")?;
    let name = &*path.file_name().unwrap_or_default().to_string_lossy();
    let lies_in = |folder: &str| path.parent().is_some_and(|parent| parent.ends_with(folder));
    // What a log held has been flushed by the time it is moved to `archive` or `oldWALs`.
    Ok(Some(match &head[..] {
        [] => return Ok(None),
        #[cfg(feature = "rocksdb")]
        _ if wal::is_log(path) && wal::starts_a_record(&head) && !lies_in("archive") => {
            wal::NO_FILTER
        }
        [b'P', b'W', b'A', b'L', ..] if !lies_in("oldWALs") => {
            "a write-ahead log of HBase, which has no filter"
        }
        _ if name.starts_with("CommitLog-") && name.ends_with(".log") => {
            "a commit log of Cassandra, which has no filter"
        }
        [b'#', b'H', b'U', b'D', b'I', b'#', ..] => "a log file of Hudi, which is not read",
        [b'O', b'R', b'C', ..] if name.ends_with(".orc") => "an ORC file, which is not read",
        // Iceberg's manifests hold no rows.
        [b'O', b'b', b'j', 1, ..] if name.ends_with(".avro") && !lies_in("metadata") => {
            "an Avro file, which is not read"
        }
        _ => return Ok(None),
    }))
}

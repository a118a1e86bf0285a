//! The names under which engines keep what looks like a table and is not one.

use std::ffi::OsStr;
use std::path::Path;

/// A lake's index, the logs of table formats, and where jobs and flushes write before they commit.
/// The rule that hides every name with a leading `_` or `.` would also hide Cassandra's secondary
/// indexes.
const FOLDERS: [&str; 10] = [
    "_cribble",
    "_delta_log",
    "_change_data",
    "_spark_metadata",
    ".hoodie",
    "_temporary",
    "_impala_insert_staging",
    "__magic",
    ".tmp",
    ".temp",
];

/// As those, with a job's name after them; and where HBase notes who links to a file.
const FOLDER_STARTS: [&str; 6] =
    [".spark-staging-", ".hive-staging", "__magic_job-", "_tmp.", "_task_tmp.", ".links-"];

pub(super) fn hides_folder(name: &OsStr) -> bool {
    let name = &*name.to_string_lossy();
    FOLDERS.contains(&name) || FOLDER_STARTS.iter().any(|start| name.starts_with(start))
}

pub(super) fn hides_file(path: &Path) -> bool {
    // A Cassandra table goes by its filter, if it has one.
    #[cfg(feature = "cassandra")]
    if crate::cassandra::filter_path(path).is_some_and(|filter| filter != path && filter.is_file())
    {
        return true;
    }
    let name = &*path.file_name().unwrap_or_default().to_string_lossy();
    // A Parquet data set's summaries repeat the metadata of its files.
    matches!(name, "_metadata" | "_common_metadata")
        // macOS keeps a file's attributes beside it, under the same extension.
        || name.starts_with("._")
        // Unfinished files of Flink, and of a copy into HDFS.
        || name.starts_with('.') && name.contains(".inprogress")
        || name.ends_with("._COPYING_")
}

//! Finding the tables in a data directory.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::engine::Engine;
use crate::error::{Error, Result};

/// The tables at or below a path, in order of name, each with its engine or with why it could not
/// be looked at. Links are followed. Other files are passed over, as are those that a running
/// engine deletes meanwhile.
///
/// A Cassandra table is listed once: by its `Filter.db`, or by its `Data.db` if it has none.
///
/// ```
/// use cribble_interop::{Status, find_tables};
///
/// let mut bare = Vec::new();
/// for (path, engine) in find_tables("tests/fixtures/rocksdb") {
///     if engine?.report(&path)?.status == Status::NoFilter {
///         bare.push(path);
///     }
/// }
/// assert_eq!(bare.len(), 1);
/// # Ok::<(), cribble_interop::Error>(())
/// ```
pub fn find_tables(root: impl AsRef<Path>) -> impl Iterator<Item = (PathBuf, Result<Engine>)> {
    let root = root.as_ref().to_path_buf();
    #[cfg(feature = "cassandra")]
    let root = crate::cassandra::filter_path(&root).filter(|path| path.is_file()).unwrap_or(root);
    let walk = WalkDir::new(&root).follow_links(true).sort_by_file_name();
    walk.into_iter().filter_map(move |entry| {
        let (path, engine) = match entry {
            Ok(entry) if entry.depth() > 0 && is_listed_otherwise(entry.path()) => return None,
            Ok(entry) => (entry.path().to_path_buf(), Engine::detect(entry.path())),
            // A link back up the tree leads to nothing new, and has no I/O error.
            Err(error) => {
                (error.path().unwrap_or(&root).to_path_buf(), Err(error.into_io_error()?.into()))
            }
        };
        match engine {
            Err(Error::Io(error)) if error.kind() == ErrorKind::NotFound && path != root => None,
            engine => Some((path, engine.transpose()?)),
        }
    })
}

fn is_listed_otherwise(path: &Path) -> bool {
    // A Parquet data set's summaries repeat the metadata of its files.
    let summary = path.ends_with("_metadata") || path.ends_with("_common_metadata");
    #[cfg(feature = "cassandra")]
    if let Some(filter) = crate::cassandra::filter_path(path) {
        return filter != path && filter.is_file();
    }
    summary && path.is_file()
}

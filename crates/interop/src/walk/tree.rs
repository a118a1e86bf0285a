//! What lies below one folder, in sorted lots, with links not followed.

use std::fs::FileType;
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::names::hides_folder;

type Item = (PathBuf, io::Result<FileType>);

#[derive(Debug)]
pub(super) struct Tree {
    path: PathBuf,
    real: PathBuf,
    unread: walkdir::IntoIter,
    /// The next is last.
    lot: Vec<Item>,
}

impl Tree {
    pub(super) fn new(path: &Path, real: &Path) -> Self {
        let unread = WalkDir::new(path).min_depth(1).into_iter();
        Self { path: path.into(), real: real.into(), unread, lot: Vec::new() }
    }

    /// A folder comes before what is in it. Those that are hidden, or whose real path is `done`, are
    /// left out.
    pub(super) fn next(&mut self, run: usize, done: impl Fn(&Path) -> bool) -> Option<Item> {
        if self.lot.is_empty() {
            let Self { path, real, unread, lot } = self;
            let is_done = |folder: &Path| {
                folder.strip_prefix(&*path).is_ok_and(|below| done(&real.join(below)))
            };
            while let Some(next) = (lot.len() < run).then(|| unread.next()).flatten() {
                match next {
                    Ok(folder)
                        if folder.file_type().is_dir()
                            && (hides_folder(folder.file_name()) || is_done(folder.path())) =>
                    {
                        unread.skip_current_dir();
                    }
                    Ok(entry) => lot.push((entry.path().into(), Ok(entry.file_type()))),
                    Err(error) => {
                        let at = error.path().unwrap_or(path).into();
                        // The only other error is a loop, which takes links to be followed.
                        lot.extend(error.into_io_error().map(|error| (at, Err(error))));
                    }
                }
            }
            lot.sort_unstable_by(|a, b| b.0.cmp(&a.0));
        }
        self.lot.pop()
    }
}

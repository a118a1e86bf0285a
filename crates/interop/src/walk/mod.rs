//! Finding the tables in data directories.

#[cfg(feature = "rocksdb")]
mod databases;
mod entry;
mod names;
mod tree;
mod unfiltered;

use std::collections::HashSet;
use std::fs::FileType;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

pub use entry::{Entry, Found};
use names::{hides_file, hides_folder};
use tree::Tree;

use crate::engine::Engine;

/// How many paths [`Walk::in_bounded_memory`] holds.
const RUN: usize = 4096;

/// A path through more links than this gives way to the real one. Systems follow only a few dozen.
const MAX_LINKS: u8 = 8;

/// The files at or below some paths, in order of name.
///
/// - Symbolic links are followed, and each folder is visited once. Pipes and devices are never opened.
/// - In the folder of a RocksDB or LevelDB database, the tables are those of the MANIFEST, and come
///   first. If a compaction replaces one meanwhile, the new ones are found too. One that `db_paths`
///   or `cf_paths` puts in another folder is an error, unless that folder is among the paths.
/// - A Cassandra table comes once: as its `Filter.db`, or as its `Data.db` if it has none.
/// - An HBase link or reference file stands for the store file that it names.
/// - Metadata and unfinished output, such as `_delta_log` and `_temporary`, are left out unless named.
///
/// See [`Search`](crate::Search) for an example.
pub fn walk(paths: impl IntoIterator<Item: AsRef<Path>>) -> Walk {
    let paths: Vec<PathBuf> = paths.into_iter().map(|path| path.as_ref().into()).collect();
    Walk {
        #[cfg(feature = "rocksdb")]
        databases: databases::Databases::new(&paths),
        roots: paths.into_iter().rev().map(|path| (path, 0)).collect(),
        tree: None,
        entered: HashSet::new(),
        run: usize::MAX,
    }
}

/// The iterator of a [`walk`].
#[derive(Debug)]
pub struct Walk {
    /// What was named or linked to, with how many links led there. The next is last.
    roots: Vec<(PathBuf, u8)>,
    /// The root in hand, and its links.
    tree: Option<(Tree, u8)>,
    /// The real paths of the roots. Only through those can a folder be reached twice, so the others
    /// need not be remembered.
    entered: HashSet<PathBuf>,
    run: usize,
    #[cfg(feature = "rocksdb")]
    databases: databases::Databases,
}

impl Walk {
    /// Takes paths a few thousand at a time, and sorts only each lot.
    pub fn in_bounded_memory(self) -> Self {
        Self { run: RUN, ..self }
    }

    fn visit_root(&mut self, path: PathBuf, links: u8) -> Option<Entry> {
        #[cfg(feature = "cassandra")]
        let path =
            crate::cassandra::filter_path(&path).filter(|path| path.is_file()).unwrap_or(path);
        let known = match path.metadata() {
            Ok(folder) if folder.is_dir() => Some(Err(self.enter(&path, links).err()?.into())),
            Ok(file) if file.is_file() => None,
            Ok(_) => Some(Ok(Found::Other)),
            Err(error) => Some(Err(error.into())),
        };
        Some(Entry { path, named: links == 0, known })
    }

    /// Starts on a folder, unless the walk has it in another's tree.
    fn enter(&mut self, path: &Path, links: u8) -> io::Result<()> {
        let real = path.canonicalize()?;
        for above in real.ancestors() {
            if self.entered.contains(above) {
                return Ok(());
            } else if above.file_name().is_some_and(hides_folder) {
                break;
            }
        }
        self.entered.insert(real.clone());
        let (path, links) = if links > MAX_LINKS { (&*real, 0) } else { (path, links) };
        #[cfg(feature = "rocksdb")]
        self.databases.enter(path);
        self.tree = Some((Tree::new(path, &real), links));
        Ok(())
    }

    fn visit(&mut self, path: PathBuf, kind: io::Result<FileType>, links: u8) -> Option<Entry> {
        let mut kind = match kind {
            Ok(kind) => kind,
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Some(Entry::deleted(path));
            }
            Err(error) => return Some(Entry::failed(path, error)),
        };
        if kind.is_dir() {
            #[cfg(feature = "rocksdb")]
            self.databases.enter(&path);
            return None;
        }
        let hidden_as_folder = || path.file_name().is_some_and(hides_folder);
        if kind.is_symlink() {
            kind = match path.metadata() {
                Ok(target) => target.file_type(),
                Err(_) if hidden_as_folder() || hides_file(&path) => return None,
                Err(error) => return Some(broken_link(path, error)),
            };
        }
        if kind.is_dir() && !hidden_as_folder() {
            self.roots.push((path, links + 1));
            return None;
        } else if !kind.is_file() || hides_file(&path) {
            return None;
        }
        let entry = Entry::new(path, None);
        #[cfg(feature = "rocksdb")]
        let entry = self.databases.unless_given(entry)?;
        Some(entry)
    }
}

/// It may have led to a folder, as on a disk that is not mounted.
fn broken_link(path: PathBuf, error: io::Error) -> Entry {
    let why = format!("a link that leads nowhere: {error}");
    match error.kind() {
        ErrorKind::PermissionDenied => Entry::failed(path, error),
        _ if Engine::by_name(&path).is_some() => Entry::failed(path, io::Error::other(why)),
        _ => Entry::new(path, Some(Ok(Found::Gone(why)))),
    }
}

impl Iterator for Walk {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        loop {
            #[cfg(feature = "rocksdb")]
            if let Some(entry) = self.databases.next() {
                return Some(entry);
            }
            let below = self.tree.as_mut().and_then(|(tree, links)| {
                Some((tree.next(self.run, |real| self.entered.contains(real))?, *links))
            });
            let entry = match below {
                Some(((path, kind), links)) => self.visit(path, kind, links),
                None => {
                    let (root, links) = self.roots.pop()?;
                    self.visit_root(root, links)
                }
            };
            if entry.is_some() {
                return entry;
            }
        }
    }
}

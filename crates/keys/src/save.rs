//! Writes a filter to a file: in one step or not at all, and never over someone's data.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;
use cribble::{AnyFilter, Error};
use xxhash_rust::xxh3::Xxh3Default;

/// It ends with the magic, and the XXH3 of all that comes before that checksum.
const TRAILER_LEN: usize = 24;

/// Writes `bytes` beside `path`, syncs them, and renames them over it. A replaced file keeps its
/// permissions, and a symbolic link is followed.
///
/// # Errors
///
/// [`ErrorKind::AlreadyExists`] if `force` is not set, and the file there is neither a cribble
/// filter nor empty. Whatever the error, the old file or the new one is there whole.
pub fn save(path: &Path, bytes: &[u8], force: bool) -> io::Result<()> {
    let mut file = open(path, force)?;
    file.write_all(bytes)?;
    file.commit()
}

/// A file that a filter will be saved to, once it is built.
#[derive(Debug)]
pub struct Target {
    path: PathBuf,
    force: bool,
}

impl Target {
    /// Fails now, and not after a long build, where [`save`] would refuse.
    pub fn check(path: &Path, force: bool) -> io::Result<Self> {
        open(path, force)?.discard()?;
        Ok(Self { path: path.into(), force })
    }

    /// As [`save`]. It checks again, since another file may have taken the name meanwhile.
    pub fn write(self, bytes: &[u8]) -> io::Result<()> {
        save(&self.path, bytes, self.force)
    }
}

fn open(path: &Path, force: bool) -> io::Result<AtomicWriteFile> {
    let old = match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return AtomicWriteFile::open(path),
        found => found?,
    };
    // The rename would replace a device or a pipe, and not write to it.
    if !old.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    if !(force || old.len() == 0 || is_filter(path)) {
        let why = "the file exists, and is not a sound cribble filter";
        return Err(io::Error::new(ErrorKind::AlreadyExists, why));
    }
    AtomicWriteFile::open(fs::canonicalize(path)?)
}

/// Whether this is a regular file that holds a sound cribble filter, of any release, and nothing
/// else. A trailer alone does not show that, since a table may end with its filter.
pub fn is_filter(path: &Path) -> bool {
    // Asked first, since opening a named pipe would wait for a writer.
    path.is_file() && File::open(path).and_then(is_whole_filter).unwrap_or(false)
}

fn is_whole_filter(mut file: File) -> io::Result<bool> {
    let mut trailer = [0; TRAILER_LEN];
    let start = file.seek(SeekFrom::End(-(TRAILER_LEN as i64)))?;
    file.read_exact(&mut trailer)?;
    if matches!(AnyFilter::open_unverified(&trailer[..]), Err(Error::NotAFilter)) {
        return Ok(false);
    }
    // In a stream, since the file may be larger than memory.
    let (fields, checksum) = trailer.split_at(TRAILER_LEN - 8);
    let mut hasher = Xxh3Default::new();
    file.rewind()?;
    let mut covered = BufReader::with_capacity(1 << 16, file.take(start)).chain(fields);
    while let piece @ [_, ..] = covered.fill_buf()? {
        let len = piece.len();
        hasher.update(piece);
        covered.consume(len);
    }
    Ok(hasher.digest().to_le_bytes() == checksum)
}

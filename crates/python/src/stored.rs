//! A filter's bytes: in a Python object, and in a file.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::Path;

use bytes::Bytes;
use cribble::{AnyFilter, Buffer};
use memmap2::Mmap;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyMemoryView};

use crate::error;

/// Covers the trailer, which has the magic.
const TAIL_LEN: u64 = 64;

/// Raises `MemoryError` where `PyBytes::new` would panic.
pub fn bytes<'py>(py: Python<'py>, bytes: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
    PyBytes::new_with(py, bytes.len(), |copy| {
        copy.copy_from_slice(bytes);
        Ok(())
    })
}

/// The contents of any object that has a buffer, in a form that cannot change.
pub fn immutable<'py>(data: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyBytes>> {
    match data.cast::<PyBytes>() {
        Ok(bytes) => Ok(bytes.clone()),
        Err(_) => Ok(PyMemoryView::from(data)?.call_method0("tobytes")?.cast_into()?),
    }
}

pub fn read(path: &Path) -> PyResult<Bytes> {
    let of_file = |why| error::of_file(why, path);
    let (mut file, mut tail) = (open(path).map_err(of_file)?, Vec::new());
    let len = file.metadata().map_err(of_file)?.len();
    // A large file of another kind is refused before memory is taken for it.
    file.seek(SeekFrom::Start(len.saturating_sub(TAIL_LEN))).map_err(of_file)?;
    (&file).take(TAIL_LEN).read_to_end(&mut tail).map_err(of_file)?;
    if let Err(other @ cribble::Error::NotAFilter) = AnyFilter::open_unverified(&tail[..]) {
        return Err(error::of_library(other));
    }
    let buffer = Buffer::zeroed(len.try_into().unwrap_or(usize::MAX));
    let mut buffer = buffer.map_err(error::of_library)?;
    file.rewind().and_then(|()| file.read_exact(buffer.bytes_mut())).map_err(of_file)?;
    Ok(Bytes::from_owner(buffer))
}

#[expect(unsafe_code, reason = "processes share a mapped filter, with no copy")]
pub fn map(path: &Path) -> PyResult<Bytes> {
    // SAFETY: the file must not be changed in place while it is mapped. `save` never does that: it
    // renames a new file over the old. Whoever asks for a map promises the same of other programs.
    let map = open(path).and_then(|file| unsafe { Mmap::map(&file) });
    map.map(Bytes::from_owner).map_err(|why| error::of_file(why, path))
}

fn open(path: &Path) -> io::Result<File> {
    // Asked first, since opening a named pipe would wait for a writer.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    File::open(path)
}

pub fn save(py: Python, bytes: &[u8], path: &Path, force: bool) -> PyResult<()> {
    py.detach(|| cribble_keys::save::save(path, bytes, force)).map_err(|why| {
        let why = match why.kind() {
            kind @ ErrorKind::AlreadyExists => {
                io::Error::new(kind, format!("{why}: choose another name, or give force=True"))
            }
            _ => why,
        };
        error::of_file(why, path)
    })
}

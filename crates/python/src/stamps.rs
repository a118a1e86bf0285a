//! Whether a lake's files on a disk have changed. Every lookup asks that of every file, and in
//! Python it would be most of the lookup's time.

use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::path::PathBuf;

use pyo3::prelude::*;

use crate::error;

/// A file's path, its stamp, its size, and when it last changed.
type Stamped<'py> = (Bound<'py, PyAny>, String, u64, i64);

/// Stamps those of the paths that are files.
#[pyfunction(name = "_stamps")]
pub fn stamps<'py>(py: Python<'py>, paths: Vec<Bound<'py, PyAny>>) -> PyResult<Vec<Stamped<'py>>> {
    let names: Vec<PathBuf> = paths.iter().map(|path| path.extract()).collect::<PyResult<_>>()?;
    let found = py.detach(|| Vec::from_iter(names.iter().map(fs::metadata)));
    let mut all = Vec::with_capacity(paths.len());
    for ((path, name), found) in paths.into_iter().zip(&names).zip(found) {
        match found {
            Ok(file) if file.is_file() => {
                let (size, (modified, changed)) = (file.len(), times(&file));
                all.push((path, format!("{size} {modified} {changed}"), size, changed as i64));
            }
            Err(why) if why.kind() != ErrorKind::NotFound => return Err(error::of_file(why, name)),
            _ => {}
        }
    }
    Ok(all)
}

/// Nanoseconds since 1970 of the last write, and of the last change, which no program can set back.
#[cfg(unix)]
fn times(file: &Metadata) -> (i128, i128) {
    use std::os::unix::fs::MetadataExt;

    let times = [(file.mtime(), file.mtime_nsec()), (file.ctime(), file.ctime_nsec())];
    times.map(|(seconds, nanos)| i128::from(seconds) * 1_000_000_000 + i128::from(nanos)).into()
}

#[cfg(windows)]
fn times(file: &Metadata) -> (i128, i128) {
    use std::os::windows::fs::MetadataExt;

    // Windows counts tenths of microseconds from 1601.
    let written = 100 * (i128::from(file.last_write_time()) - 116_444_736_000_000_000);
    (written, written)
}

//! Rust's errors as Python's exceptions.

use std::io;
use std::path::Path;

use arrow_schema::ArrowError;
use pyo3::exceptions::{PyMemoryError, PyOSError, PyTypeError, PyValueError};
use pyo3::prelude::*;

pub fn of_library(error: cribble::Error) -> PyErr {
    match error {
        cribble::Error::OutOfMemory { .. } => PyMemoryError::new_err(error.to_string()),
        _ => PyValueError::new_err(error.to_string()),
    }
}

pub fn of_kinds(error: cribble_keys::Error) -> PyErr {
    match error {
        cribble_keys::Error::NotParsed { .. } => PyValueError::new_err(error.to_string()),
        _ => PyTypeError::new_err(error.to_string()),
    }
}

pub fn of_keys(error: cribble_arrow::Error) -> PyErr {
    use cribble_arrow::Error::{
        Filter, OtherKeys, Unordered, UnsupportedExtension, UnsupportedType,
    };
    match error {
        Filter(error) => of_library(error),
        OtherKeys(error) => of_kinds(error),
        UnsupportedType(_) | UnsupportedExtension(_) | Unordered(_) => {
            PyTypeError::new_err(error.to_string())
        }
        _ => PyValueError::new_err(error.to_string()),
    }
}

pub fn of_arrow(error: ArrowError) -> PyErr {
    PyValueError::new_err(format!("cannot read the Arrow data: {error}"))
}

/// Given a number, `OSError` picks its own subclass, such as `FileNotFoundError`.
pub fn of_file(error: io::Error, path: &Path) -> PyErr {
    let has_subclass = cfg!(unix) && error.kind() != io::ErrorKind::OutOfMemory;
    match error.raw_os_error().filter(|_| has_subclass) {
        Some(number) => {
            PyOSError::new_err((number, error.to_string(), path.as_os_str().to_owned()))
        }
        None => io::Error::new(error.kind(), format!("{}: {error}", path.display())).into(),
    }
}

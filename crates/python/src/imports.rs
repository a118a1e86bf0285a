//! What the native half uses of the Python half, and of numpy.

use std::sync::OnceLock;

use pyo3::prelude::*;

pub struct Imports {
    pub int64: Py<PyAny>,
    pub mask: Py<PyAny>,
    pub pieces: Py<PyAny>,
    pub plain: Py<PyAny>,
}

static IMPORTS: OnceLock<Imports> = OnceLock::new();

/// Not left until first use, since a child that was forked during that would wait for ever.
pub fn init(py: Python) -> PyResult<()> {
    let import = |module: &str, name: &str| py.import(module)?.getattr(name).map(Bound::unbind);
    let imports = Imports {
        int64: import("numpy", "int64")?,
        mask: import("cribble._columns", "mask")?,
        pieces: import("cribble._columns", "pieces")?,
        plain: import("cribble._values", "plain")?,
    };
    IMPORTS.get_or_init(|| imports);
    Ok(())
}

pub fn get() -> &'static Imports {
    IMPORTS.get().expect("the module was imported")
}

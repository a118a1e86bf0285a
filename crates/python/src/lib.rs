//! The native half of the `cribble` package. The Python half reduces unusual keys and columns to
//! the few kinds that are read here.

// In layers: each module imports only from those above it.
mod error;
mod imports;
mod known;
mod shared;

mod key;
mod pieces;
mod settings;
mod stored;

mod objects;

mod hashed;
mod ordered;

mod changing;
mod finished;
mod limited;

mod filter;
mod scan;

mod dynamic;
mod mutable;
mod slot;

mod load;
mod locator;
mod stamps;

#[pyo3::pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::dynamic::DynamicFilter;
    #[pymodule_export]
    use crate::filter::{Filter, build};
    #[pymodule_export]
    use crate::load::{load, open};
    #[pymodule_export]
    use crate::locator::{LocatorBuilder, LocatorIndex, hashes, hashes_to_ask, merge};
    #[pymodule_export]
    use crate::mutable::MutableFilter;
    #[pymodule_export]
    use crate::scan::{ScanFilter, build_scan};
    #[pymodule_export]
    use crate::stamps::stamps;

    #[pymodule_export]
    #[expect(non_upper_case_globals, reason = "Python's name for it")]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        crate::imports::init(module.py())?;
        crate::slot::init(module.py())?;
        crate::shared::init()
    }
}

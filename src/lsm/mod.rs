//! What an LSM-tree needs around its filters.

mod probe;
#[cfg(target_has_atomic = "64")]
mod stats;

pub use probe::probe_all;
#[cfg(target_has_atomic = "64")]
pub use stats::{Counts, Health, Stats};

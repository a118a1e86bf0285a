//! What every filter can be asked.

mod batch;
mod traits;

pub use traits::{Filter, HashFilter};
pub(crate) use traits::{hash_and_probe, probes_by_key};

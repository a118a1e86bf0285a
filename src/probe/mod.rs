//! What every filter can be asked.

mod batch;
mod located;
mod traits;

pub(crate) use located::{Kernel, Located};
pub use traits::{Filter, HashFilter};
pub(crate) use traits::{hash_and_probe, probes_by_key};

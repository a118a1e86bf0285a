//! The locator: from a key to the places that may hold it.

mod builder;
mod index;
mod merge;
mod view;

pub use builder::*;
pub use index::*;
pub use merge::*;
pub use view::*;

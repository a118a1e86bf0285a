//! How values become the keys of [`cribble`]'s filters, for the command, Arrow and Python alike.

pub mod hash;
mod ordered;
pub mod parse;
#[cfg(feature = "save")]
pub mod save;

pub use self::ordered::Ordered;

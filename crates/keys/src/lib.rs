//! How values become the keys of [`cribble`]'s filters, for the command, Arrow and Python alike.
//!
//! [`hash`] and [`Ordered`] give a value's key, and [`parse`] reads values from text. [`Held`] says
//! how a filter is asked, given the kinds of value that went into it.
//!
//! ```
//! use cribble::{Filter, HashFilter, KeyColumn, KeyHash, Kinds, Spec};
//! use cribble_keys::{Ask, Held};
//!
//! let mut builder = Spec::for_fpr(0.01)?.builder();
//! builder.add_hash(KeyHash::of_u64(1001));
//! builder.describe(&[KeyColumn::new("", Kinds::NUMBER)])?;
//! let filter = builder.finish()?;
//!
//! let held = Held::lone(filter.key_columns())?;
//! let Ask::Parse(parser) = held.ask(Kinds::TEXT)? else { unreachable!() };
//! assert!(parser.hashes("1001.0")?.iter().any(|&hash| filter.contains_hash(hash)));
//! assert!(parser.hashes("pear").is_err() && held.ask(Kinds::INSTANT).is_err());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// In layers: each module imports only from those above it.
mod error;
pub mod hash;

mod ordered;
pub mod parse;

mod value;

mod held;

mod described;
#[cfg(feature = "save")]
pub mod save;

pub use self::described::Described;
pub use self::error::Error;
pub use self::held::{Ask, Held, kind_of_text};
pub use self::ordered::Ordered;
pub use self::value::{Hashes, Parser, Value};

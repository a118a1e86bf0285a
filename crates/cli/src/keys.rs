//! Reads keys from a file or standard input: one a line, or one column of a CSV file.

// In layers: each module imports only from those above it.
mod binary;
mod memory;
mod spelling;

mod types;

mod batch;

mod decoding;
mod hints;

mod column;

mod format;

mod source;

mod members;

pub use self::batch::{Batch, from_hex};
pub use self::format::Format;
pub use self::hints::HexHint;
pub use self::memory::{filled, reserve, start_threads};
pub use self::source::Keys;
pub use self::spelling::may_be_date;
pub use self::types::{Type, as_utf8, not_iso, ordered, value_text};

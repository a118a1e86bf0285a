//! Stored bytes: the memory that holds them, and the trailer that ends them.

mod buffer;
mod fields;
mod trailer;
mod view;

pub use buffer::Buffer;
pub(crate) use buffer::{Sink, addressable, reserve, resize};
pub(crate) use fields::{le_u32, le_u64};
pub use trailer::{Family, Routing};
pub(crate) use trailer::{
    MAX_KEYS, TRAILER_LEN, Trailer, body, check_hash_tag, check_key_count, verify,
};
pub(crate) use view::stored_filter;

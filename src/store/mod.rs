//! Stored bytes: the memory that holds them, and the trailer that ends them.

mod buffer;
mod description;
mod fields;
mod trailer;
mod view;

pub use buffer::Buffer;
pub(crate) use buffer::{Sink, addressable, reserve, reserve_exact, resize};
pub(crate) use description::{Described, Description};
pub(crate) use fields::{le_u32, le_u64};
pub(crate) use trailer::{
    FOOTER_LEN, MAX_KEYS, TRAILER_LEN, Trailer, check_hash_tag, check_key_count, verify,
};
pub use trailer::{Family, Routing};
pub(crate) use view::{stored_facts, stored_filter};

//! Filters that change. Each is made from a blocked [`Spec`](crate::Spec) and a capacity, and
//! freezes to a [`BlockedBloom`](crate::BlockedBloom).

#[cfg(all(target_has_atomic = "32", target_has_atomic = "ptr"))]
mod atomic;
mod bloom;
mod by_key;
mod counting;
mod draft;
mod fill;

#[cfg(all(target_has_atomic = "32", target_has_atomic = "ptr"))]
pub use atomic::AtomicBloom;
pub use bloom::MutableBloom;
pub use counting::CountingBloom;

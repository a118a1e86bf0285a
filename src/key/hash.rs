//! The one hash of a key that every filter works from.

use xxhash_rust::xxh3::xxh3_64;

use crate::arch::kernels::xxh3::{first_round, second_round};

/// The 64-bit hash of a key. Compute it once and use it for every filter that a read touches.
///
/// It is [`bytemuck::Pod`], so `bytemuck::cast_slice` turns a column of your own `u64` hashes into a
/// batch with no copy.
///
/// ```
/// use cribble::KeyHash;
///
/// assert_eq!(KeyHash::of_u64(7), KeyHash::of(&7u64.to_le_bytes()));
/// ```
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    bytemuck::Pod,
    bytemuck::Zeroable,
)]
#[repr(transparent)]
pub struct KeyHash(u64);

impl KeyHash {
    /// Hashes a key with XXH3-64, seed 0.
    #[inline]
    pub fn of(key: &[u8]) -> Self {
        Self(xxh3_64(key))
    }

    /// Hashes an integer as [`of`](Self::of) hashes its little-endian bytes. This also mends a
    /// weak hash.
    #[inline(always)]
    pub fn of_u64(key: u64) -> Self {
        Self(second_round(first_round(key)))
    }

    /// Takes the caller's own hash, all 64 bits of which must be well mixed. A weak hash raises the
    /// false-positive rate, and [`of_u64`](Self::of_u64) mends it.
    ///
    /// **Unless the number is the key's XXH3-64, give the spec a [tag](crate::Spec::with_hash_tag).**
    /// A filter cannot tell which function made its hashes. Without a tag it takes them for XXH3's,
    /// and so answers no when it is asked for a member by key. Probes by the same hash always find it.
    #[inline]
    pub const fn from_raw(hash: u64) -> Self {
        Self(hash)
    }

    /// The hash as a number.
    #[inline]
    pub const fn to_raw(self) -> u64 {
        self.0
    }
}

//! Keys as bytes that keep their order, for the scan filter.

use cribble::ScanFilter;

use crate::hash;

/// A key of a scan filter. Stored filters depend on its bytes, so they never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ordered<'a> {
    /// A string, a binary or a UUID.
    Bytes(&'a [u8]),
    /// A whole number, or a time in nanoseconds.
    Integer {
        /// Its low 64 bits, big-endian. So negative numbers come after the rest, in order.
        bytes: [u8; 8],
        /// Tells -1 from 2^64 - 1, which have the same bytes.
        negative: bool,
    },
}

impl Ordered<'_> {
    /// `None` outside -2^63 to 2^64 - 1, which for instants is the years 1678 to 2553.
    #[inline]
    pub fn integer(number: i128) -> Option<Self> {
        Some(Self::Integer { bytes: hash::word(number)?.to_be_bytes(), negative: number < 0 })
    }

    /// What the filter stores, and is asked for.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Integer { bytes, .. } => bytes,
        }
    }

    /// Whether a key may lie from `first` to `last`, both included. `None` if one is bytes and the
    /// other an integer.
    ///
    /// ```
    /// use cribble::ScanSpec;
    /// use cribble_keys::Ordered;
    ///
    /// let key = |number| Ordered::integer(number).unwrap();
    /// let mut builder = ScanSpec::with_fpr(1e-6)?.builder();
    /// builder.add(key(-2).bytes());
    /// let filter = builder.finish()?;
    /// assert_eq!(Ordered::overlaps(&filter, key(-3), key(3)), Some(true));
    /// assert_eq!(Ordered::overlaps(&filter, key(-1), key(3)), Some(false));
    /// # Ok::<(), cribble::Error>(())
    /// ```
    #[inline]
    pub fn overlaps<B: AsRef<[u8]>>(
        filter: &ScanFilter<B>,
        first: Ordered<'_>,
        last: Ordered<'_>,
    ) -> Option<bool> {
        use Ordered::{Bytes, Integer};
        match (first, last) {
            (
                Integer { bytes: first, negative: true },
                Integer { bytes: last, negative: false },
            ) => Some(filter.overlaps(&first, &[0xFF; 8]) || filter.overlaps(&[0; 8], &last)),
            (Bytes(_), Bytes(_)) | (Integer { .. }, Integer { .. }) => {
                Some(filter.overlaps(first.bytes(), last.bytes()))
            }
            _ => None,
        }
    }
}

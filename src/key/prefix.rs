//! Which prefixes of its keys a filter holds.

use core::fmt;

use crate::error::{Error, Result};

/// Which prefixes of each key go into a filter with it, so that a prefix scan can skip a file too.
/// The filter stores the rule, and so answers truly for any prefix.
///
/// ```
/// use cribble::{PrefixRule, Spec};
///
/// let spec: Spec = "fpr=0.01%,until=/,nth=every".parse()?;
/// assert_eq!(spec.prefixes(), Some(PrefixRule::Every(b'/')));
///
/// let mut builder = spec.builder();
/// builder.add(b"acme/orders/17");
/// let filter = builder.finish()?;
/// assert!(filter.contains_prefix(b"acme/") && filter.contains_prefix(b"acme/orders/1"));
/// assert!(!filter.contains_prefix(b"acme/users/") && !filter.contains_prefix(b"zenith/or"));
/// // No stored form is so short.
/// assert!(filter.contains_prefix(b"zen"));
/// # Ok::<(), cribble::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PrefixRule {
    /// The first so many bytes, at least one: `prefix=8`.
    Len(u32),
    /// All bytes through the `nth` delimiter: `until=/`, or `until=/,nth=2`.
    Through {
        /// The byte that ends each part of a key.
        delimiter: u8,
        /// Counted from 1.
        nth: u8,
    },
    /// All bytes through each of the first 64 of this delimiter: `until=/,nth=every`.
    Every(u8),
}

impl PrefixRule {
    /// The most prefixes of one key. Each is hashed whole, so with no limit a key of many delimiters
    /// would take quadratic time.
    pub(crate) const MOST: usize = 64;

    /// A kind, which is 0 for no rule, and four bytes of settings.
    pub(crate) const STORED_LEN: usize = 5;

    /// The longest form that a filter stores of the keys that start with `prefix`, if they share one.
    #[inline(always)]
    pub(crate) fn cut(self, prefix: &[u8]) -> Option<&[u8]> {
        let len = match self {
            Self::Len(len) => len as usize,
            Self::Through { delimiter, nth } => {
                ends(prefix, delimiter).nth(usize::from(nth).checked_sub(1)?)?
            }
            Self::Every(delimiter) => ends(prefix, delimiter).take(Self::MOST).last()?,
        };
        prefix.get(..len)
    }

    /// Hands over each form that is stored of `key`, with its number, which is below
    /// [`MOST`](Self::MOST).
    #[inline]
    pub(crate) fn for_each(
        self,
        key: &[u8],
        mut take: impl FnMut(usize, &[u8]) -> Result<()>,
    ) -> Result<()> {
        match self {
            Self::Every(delimiter) => (0..Self::MOST)
                .zip(ends(key, delimiter))
                .try_for_each(|(number, len)| take(number, &key[..len])),
            _ => self.cut(key).map_or(Ok(()), |prefix| take(0, prefix)),
        }
    }

    pub(crate) fn checked(self) -> Result<Self> {
        let why = match self {
            Self::Len(0) => "a prefix takes at least one byte",
            Self::Through { nth: 0, .. } => "nth counts delimiters from 1",
            _ => return Ok(self),
        };
        Err(Error::InvalidSpec(why.into()))
    }

    pub(crate) fn to_bytes(rule: Option<Self>) -> [u8; Self::STORED_LEN] {
        let (kind, [a, b, c, d]) = match rule {
            None => (0, [0; 4]),
            Some(Self::Len(len)) => (1, len.to_le_bytes()),
            Some(Self::Through { delimiter, nth }) => (2, [delimiter, nth, 0, 0]),
            Some(Self::Every(delimiter)) => (3, [delimiter, 0, 0, 0]),
        };
        [kind, a, b, c, d]
    }

    #[inline]
    pub(crate) fn from_bytes(stored: [u8; Self::STORED_LEN]) -> Result<Option<Self>> {
        Ok(Some(match stored {
            [0, 0, 0, 0, 0] => return Ok(None),
            [1, len @ ..] if len != [0; 4] => Self::Len(u32::from_le_bytes(len)),
            [2, delimiter, nth @ 1..=255, 0, 0] => Self::Through { delimiter, nth },
            [3, delimiter, 0, 0, 0] => Self::Every(delimiter),
            _ => return Err(Error::Newer("rule for prefixes")),
        }))
    }

    /// Writes the rule as a spec's settings, where `len_name` names that of a fixed length.
    pub(crate) fn write(self, len_name: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Len(len) => write!(f, "{len_name}={len}"),
            // Hex passes unharmed through shells and engines' option files.
            Self::Through { delimiter, nth: 1 } => write!(f, "until={delimiter:#04x}"),
            Self::Through { delimiter, nth } => write!(f, "until={delimiter:#04x},nth={nth}"),
            Self::Every(delimiter) => write!(f, "until={delimiter:#04x},nth=every"),
        }
    }
}

/// The length of `key` through each `delimiter`.
#[inline(always)]
fn ends(key: &[u8], delimiter: u8) -> impl Iterator<Item = usize> {
    (1..).zip(key).filter(move |&(_, &byte)| byte == delimiter).map(|(len, _)| len)
}

impl fmt::Display for PrefixRule {
    /// As in a spec.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write("prefix", f)
    }
}

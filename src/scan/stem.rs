//! Where a key's stem ends.

use core::fmt;

use crate::key::PrefixRule;

/// The front of a key that stays the same throughout a scan, such as a sensor's or a user's id. Any
/// [`PrefixRule`] converts to one.
///
/// A key that ends before its stem does is a stem of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stem {
    /// Keys start with their number.
    #[default]
    None,
    /// So many bytes.
    Len(u32),
    /// All up to and including the first of this byte.
    Until(u8),
    /// All up to and including the `nth` delimiter.
    Through {
        /// The byte that ends each part of a key.
        delimiter: u8,
        /// Counted from 1.
        nth: u8,
    },
    /// A key goes in once for each of its first 64 of this byte, with the stem that ends there. So a
    /// scan gains at any depth.
    Every(u8),
}

impl Stem {
    /// The stem and the rest of a key that has a whole stem. Of several stems, it is the first.
    #[inline(always)]
    pub(super) fn split(self, key: &[u8]) -> Option<(&[u8], &[u8])> {
        key.split_at_checked(match self {
            Self::None => 0,
            Self::Len(len) => len as usize,
            Self::Until(end) | Self::Every(end) => key.iter().position(|&byte| byte == end)? + 1,
            Self::Through { delimiter, nth } => len_through(key, delimiter, nth)?,
        })
    }

    /// The same stem in its one stored form.
    pub(super) const fn plain(self) -> Self {
        match self {
            Self::Len(0) | Self::Through { nth: 0, .. } => Self::None,
            Self::Through { delimiter, nth: 1 } => Self::Until(delimiter),
            _ => self,
        }
    }

    pub(super) fn rule(self) -> Option<PrefixRule> {
        Some(match self {
            Self::None => return None,
            Self::Len(len) => PrefixRule::Len(len),
            Self::Until(delimiter) => PrefixRule::Through { delimiter, nth: 1 },
            Self::Through { delimiter, nth } => PrefixRule::Through { delimiter, nth },
            Self::Every(delimiter) => PrefixRule::Every(delimiter),
        })
    }
}

/// Out of line, so that the probes of the other stems stay short.
#[inline(never)]
fn len_through(key: &[u8], delimiter: u8, nth: u8) -> Option<usize> {
    PrefixRule::Through { delimiter, nth }.cut(key).map(<[u8]>::len)
}

impl From<PrefixRule> for Stem {
    fn from(rule: PrefixRule) -> Self {
        let stem = match rule {
            PrefixRule::Len(len) => Self::Len(len),
            PrefixRule::Through { delimiter, nth } => Self::Through { delimiter, nth },
            PrefixRule::Every(delimiter) => Self::Every(delimiter),
        };
        stem.plain()
    }
}

impl fmt::Display for Stem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("none"),
            Self::Len(1) => f.write_str("the first byte"),
            Self::Len(len) => write!(f, "the first {len} bytes"),
            Self::Until(end) => write!(f, "through the first {end:#04x}"),
            Self::Through { delimiter, nth } => write!(f, "through {nth} of {delimiter:#04x}"),
            Self::Every(end) => write!(f, "through each {end:#04x}"),
        }
    }
}

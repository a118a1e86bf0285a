//! The kinds of value that a filter's keys were made from.

use core::fmt;
use core::ops::{BitOr, BitOrAssign};

/// A set of the kinds of value that went into one column of a filter's keys.
///
/// A key is bytes, so the number 123 and the text `123` are two keys. A filter that
/// [describes](crate::Filter::key_columns) its kinds lets a caller convert the one, or refuse it,
/// where it would otherwise be answered no. The library stores kinds and never acts on them.
///
/// ```
/// use cribble::Kinds;
///
/// let kinds = Kinds::NUMBER | Kinds::NULL;
/// assert!(kinds.contains(Kinds::NULL) && !kinds.intersects(Kinds::TEXT | Kinds::BYTES));
/// assert_eq!(kinds.to_string(), "number, null");
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Kinds(u16);

impl Kinds {
    /// No kind.
    pub const NONE: Self = Self(0);
    /// UTF-8 text, other than [`DATE_TEXT`](Self::DATE_TEXT).
    pub const TEXT: Self = Self(1);
    /// Text that spells a date as `2026-03-04`.
    pub const DATE_TEXT: Self = Self(1 << 1);
    /// Any bytes.
    pub const BYTES: Self = Self(1 << 2);
    /// Integers, floats, decimals and booleans.
    pub const NUMBER: Self = Self(1 << 3);
    /// Dates and timestamps.
    pub const INSTANT: Self = Self(1 << 4);
    /// Durations and times of day.
    pub const DURATION: Self = Self(1 << 5);
    /// UUIDs.
    pub const UUID: Self = Self(1 << 6);
    /// A null was among the values. It has no key.
    pub const NULL: Self = Self(1 << 7);

    /// By bit.
    const NAMES: [&str; 8] =
        ["text", "date as text", "bytes", "number", "instant", "duration", "uuid", "null"];

    /// Whether all of `other` are among these.
    #[inline]
    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// Whether any of `other` is among these.
    #[inline]
    pub const fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Whether there is no kind.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The kinds of these stored bits, unless one is not known.
    pub const fn from_bits(bits: u16) -> Option<Self> {
        if bits >> Self::NAMES.len() == 0 { Some(Self(bits)) } else { None }
    }

    /// The bits that are stored.
    pub const fn to_bits(self) -> u16 {
        self.0
    }
}

impl BitOr for Kinds {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Kinds {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl fmt::Display for Kinds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut names = (0..).zip(Self::NAMES).filter(|(bit, _)| self.0 >> bit & 1 == 1);
        f.write_str(names.next().map_or("nothing", |(_, name)| name))?;
        names.try_for_each(|(_, name)| write!(f, ", {name}"))
    }
}

impl fmt::Debug for Kinds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kinds({self})")
    }
}

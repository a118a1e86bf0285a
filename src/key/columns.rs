//! The columns of a filter's keys, and their stored form.
//!
//! ```text
//! 0       2               4
//! | kinds | name's length | name |    for each column
//! ```

use core::fmt;

use super::Kinds;
use crate::error::{Error, Result};

/// One column of a filter's keys. A key of several is a row of a table, or a tuple.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KeyColumn<'a> {
    /// Empty for a tuple's items, and for a lone column, whose name is not stored.
    pub name: &'a str,
    /// What went in.
    pub kinds: Kinds,
}

impl<'a> KeyColumn<'a> {
    /// The stored bytes that come before a name.
    pub(crate) const HEAD_LEN: usize = 4;

    /// A column of this name and these kinds.
    pub const fn new(name: &'a str, kinds: Kinds) -> Self {
        Self { name, kinds }
    }

    /// For a name of under 64 KiB.
    pub(crate) fn head(self) -> [u8; KeyColumn::HEAD_LEN] {
        ((self.name.len() as u32) << 16 | u32::from(self.kinds.to_bits())).to_le_bytes()
    }

    /// Takes the first column off `stored`.
    fn read(stored: &mut &'a [u8]) -> Result<Self> {
        let damaged = || Error::Damaged("the description of its keys is malformed");
        let (&[a, b, c, d], rest) = stored.split_first_chunk().ok_or_else(damaged)?;
        let name_len = u16::from_le_bytes([c, d]).into();
        let (name, rest) = rest.split_at_checked(name_len).ok_or_else(damaged)?;
        let Some(kinds) = Kinds::from_bits(u16::from_le_bytes([a, b])) else {
            return Err(Error::Newer("kind of key"));
        };
        *stored = rest;
        Ok(Self { name: str::from_utf8(name).map_err(|_| damaged())?, kinds })
    }
}

/// The [`KeyColumn`]s of a filter, in order. There are none if nobody described its keys.
///
/// ```
/// use cribble::{Filter, KeyColumn, Kinds, Spec};
///
/// let mut builder = "fpr=1%".parse::<Spec>()?.builder();
/// builder.add(&123u64.to_le_bytes());
/// builder.describe(&[KeyColumn::new("", Kinds::NUMBER)])?;
/// let filter = builder.finish()?;
/// assert!(filter.key_columns().map(|column| column.kinds).eq([Kinds::NUMBER]));
/// # Ok::<(), cribble::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct KeyColumns<'a> {
    /// These have been checked.
    stored: &'a [u8],
    len: usize,
    may_grow: bool,
}

impl<'a> KeyColumns<'a> {
    pub(crate) fn read(stored: &'a [u8]) -> Result<Self> {
        let (mut rest, mut len) = (stored, 0);
        while !rest.is_empty() {
            KeyColumn::read(&mut rest)?;
            len += 1;
        }
        Ok(Self { stored, len, may_grow: false })
    }

    /// The same columns, of a filter that changes.
    pub(crate) fn growing(self) -> Self {
        Self { may_grow: true, ..self }
    }

    /// Whether the filter still takes keys, so that other kinds may yet go in.
    pub fn may_grow(&self) -> bool {
        self.may_grow
    }
}

impl<'a> Iterator for KeyColumns<'a> {
    type Item = KeyColumn<'a>;

    fn next(&mut self) -> Option<Self::Item> {
        self.len = self.len.checked_sub(1)?;
        KeyColumn::read(&mut self.stored).ok()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.len, Some(self.len))
    }
}

impl ExactSizeIterator for KeyColumns<'_> {}

impl fmt::Debug for KeyColumns<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.clone()).finish()
    }
}

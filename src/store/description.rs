//! What a filter of format version 2 knows of its keys.
//!
//! ```text
//! | column 0 | column 1 | ... | rule for prefixes | length of all this |
//! ```
//!
//! It comes just before the trailer or, in a partitioned filter, the footer. A filter with nothing to
//! describe has none, and is of version 1.

use alloc::vec::Vec;

use super::reserve;
use crate::error::{Error, Result};
use crate::key::{KeyColumn, KeyColumns, Kinds, PrefixRule};

/// The rule and the length.
const END_LEN: usize = PrefixRule::STORED_LEN + 2;

/// With the trailer, it is counted in 16 bits.
const MOST_LEN: u16 = 65_500;

/// A stored description.
#[derive(Clone, Copy, Default)]
pub(crate) struct Described<'a> {
    columns: &'a [u8],
    pub prefixes: Option<PrefixRule>,
}

impl<'a> Described<'a> {
    /// The length that a description at the end of `bytes` claims.
    #[inline(always)]
    pub(super) fn len_at_end(bytes: &[u8]) -> u16 {
        bytes.last_chunk().map_or(0, |&len| u16::from_le_bytes(len))
    }

    /// The description at the end of `bytes`, in constant time.
    #[inline]
    pub(super) fn at_end(bytes: &'a [u8]) -> Result<Self> {
        let len = Self::len_at_end(bytes);
        let start = bytes.len().checked_sub(len.into()).filter(|_| len <= MOST_LEN);
        let parts = start.and_then(|start| bytes[start..].split_last_chunk::<END_LEN>());
        let Some((columns, &[rule @ .., _, _])) = parts else {
            return Err(Error::Damaged("the description of its keys has no valid length"));
        };
        Ok(Self { columns, prefixes: PrefixRule::from_bytes(rule)? })
    }

    pub(super) fn checked(self) -> Result<Self> {
        KeyColumns::read(self.columns).map(|_| self)
    }

    pub(crate) fn columns(self) -> KeyColumns<'a> {
        KeyColumns::read(self.columns).unwrap_or_default()
    }
}

/// A description that is being gathered.
#[derive(Clone, Debug, Default)]
pub(crate) struct Description {
    /// As they are stored.
    columns: Vec<u8>,
    prefixes: Option<PrefixRule>,
    /// Whether keys of unknown kinds went in. No list of kinds is then complete, so none is kept.
    unknown: bool,
    /// Whether the columns are left from other keys, and whoever adds more has not described them.
    inherited: bool,
}

impl Description {
    pub(crate) const fn new(prefixes: Option<PrefixRule>) -> Self {
        Self { columns: Vec::new(), prefixes, unknown: false, inherited: false }
    }

    /// That of a filter with these columns, and so many keys, to which more will be added. It has no
    /// rule for prefixes, since keys that are added by hash would break one.
    pub(crate) fn of(columns: KeyColumns, keys: u64) -> Result<Self> {
        let unknown = keys > 0 && has_no_kinds(columns.clone());
        Self { unknown, ..Self::default() }.with(columns).map(|it| Self { inherited: true, ..it })
    }

    /// This with the kinds of `more`, which are the same columns unless either side has none.
    pub(crate) fn with<'a>(
        &self,
        more: impl ExactSizeIterator<Item = KeyColumn<'a>> + Clone,
    ) -> Result<Self> {
        let (mut ours, count) = (self.columns(), more.len());
        let more = more.map(|it| KeyColumn::new(if count == 1 { "" } else { it.name }, it.kinds));
        let names_agree = || ours.clone().map(|it| it.name).eq(more.clone().map(|it| it.name));
        if ours.len() > 0 && count > 0 && !names_agree() {
            let why = "these keys have other columns than those that are in the filter";
            return Err(Error::InvalidSpec(why.into()));
        }
        let len: u64 = more.clone().map(|it| (KeyColumn::HEAD_LEN + it.name.len()) as u64).sum();
        if len + END_LEN as u64 > MOST_LEN.into() {
            return Err(Error::TooLarge(
                "the names of a key's columns take up to about 65,000 bytes",
            ));
        }
        let mut columns = Vec::new();
        reserve(&mut columns, self.columns.len().max(len as usize))?;
        if count == 0 || self.unknown {
            columns.extend_from_slice(&self.columns);
        } else {
            for mut column in more {
                column.kinds |= ours.next().map(|it| it.kinds).unwrap_or_default();
                columns.extend(column.head().iter().chain(column.name.as_bytes()));
            }
        }
        Ok(Self { columns, inherited: self.inherited && count == 0, ..*self })
    }

    /// That of a filter with the `keys` of this one and the `other_keys` of the `other`.
    pub(crate) fn merged(&self, keys: u64, other: &Self, other_keys: u64) -> Result<Self> {
        let is_unknown = |it: &Self, keys| it.unknown || keys > 0 && has_no_kinds(it.columns());
        if is_unknown(self, keys) || is_unknown(other, other_keys) {
            return Ok(Self { unknown: true, ..Self::default() });
        }
        let inherited = self.inherited || self.columns.is_empty();
        self.with(other.columns()).map(|it| Self { inherited, ..it })
    }

    /// Notes that a key went in by its bytes. Unless its kind was described, it is of that kind.
    #[inline]
    pub(crate) fn took_bytes(&mut self) {
        if self.inherited
            && let Some(kinds) = self.columns.first_chunk_mut()
        {
            *kinds = (u16::from_le_bytes(*kinds) | Kinds::BYTES.to_bits()).to_le_bytes();
        }
    }

    /// Forgets the columns.
    pub(crate) fn clear(&mut self) {
        *self = Self::new(self.prefixes);
    }

    /// Keeps the columns, and so the length, for a filter that holds no key any more.
    pub(crate) fn forget_kinds(&mut self) {
        let mut rest = &mut self.columns[..];
        while let [a, b, c, d, after @ ..] = rest {
            (*a, *b) = (0, 0);
            rest = &mut after[u16::from_le_bytes([*c, *d]).into()..];
        }
        (self.unknown, self.inherited) = (false, true);
    }

    pub(crate) fn columns(&self) -> KeyColumns<'_> {
        Described { columns: &self.columns, prefixes: self.prefixes }.columns()
    }

    /// The stored length, which is zero if there is nothing to describe.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        let is_empty = self.columns.is_empty() && self.prefixes.is_none();
        if is_empty { 0 } else { self.columns.len() + END_LEN }
    }

    /// How much of it `bits=` pays for. Long names come on top, since paying for them would spoil a
    /// small filter's rate.
    pub(crate) fn paid_len(&self) -> u64 {
        self.len().min(256) as u64
    }

    /// Writes it over the end of `bytes`.
    pub(crate) fn write(&self, bytes: &mut [u8]) {
        let (len, start) = (self.len(), bytes.len() - self.len());
        if let Some((columns, [rule @ .., a, b])) = bytes[start..].split_last_chunk_mut::<END_LEN>()
        {
            columns.copy_from_slice(&self.columns);
            (*rule, [*a, *b]) = (PrefixRule::to_bytes(self.prefixes), (len as u16).to_le_bytes());
        }
    }
}

fn has_no_kinds(mut columns: KeyColumns) -> bool {
    columns.all(|column| column.kinds.is_empty())
}

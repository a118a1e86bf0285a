//! The filters of one column, loaded.

use cribble::Filter;

use super::split_block::{SplitBlock, hash};
use super::types::Type;
use super::value::{Value, encode, misfit};
use crate::bits::{estimate_keys, is_overfull, mean};
use crate::error::Result;
use crate::report::FilterReport;

/// Keys hashed in one go, to be tried on each row group in turn.
const CHUNK: usize = 512;

#[derive(Debug)]
pub(super) struct Group {
    pub(super) bitset: Option<Vec<u8>>,
    /// An upper bound on the values that are not null.
    pub(super) values: u64,
}

impl Group {
    fn filter(&self) -> Option<SplitBlock<'_>> {
        match &self.bitset {
            Some(bitset) => Some(SplitBlock { blocks: bitset.as_chunks().0 }),
            None => (self.values == 0).then_some(SplitBlock { blocks: &[[0; 32]] }),
        }
    }
}

/// The filters of one column. As a [`Filter`] it answers "maybe" if any row group does, and a row
/// group that has values and no filter always does.
#[derive(Debug)]
pub struct Column {
    pub(super) name: String,
    pub(super) of: Type,
    pub(super) groups: Vec<Group>,
    pub(super) note: Option<String>,
}

impl Column {
    /// The filter of each row group, where it has one. A row group that is empty, or all null in
    /// this column, needs none, and is given an empty one.
    pub fn row_groups(&self) -> impl ExactSizeIterator<Item = Option<SplitBlock<'_>>> {
        self.groups.iter().map(Group::filter)
    }

    /// The length of every key, if the column's type fixes it.
    pub fn key_length(&self) -> Option<usize> {
        self.of.width()
    }

    /// Which column was taken, if the name could have meant another.
    pub fn note(&self) -> Option<&str> {
        self.note.as_deref()
    }

    /// Whether the column may hold a value that SQL calls equal to this text, which may be written
    /// as DuckDB, PostgreSQL or Arrow print it.
    ///
    /// | Column | Text |
    /// |---|---|
    /// | string | its bytes |
    /// | binary | its bytes, `a\xFF` or `\x61ff`; at a fixed length also `61FF` |
    /// | integer, float, decimal | `-12`, `101.0`, `1.5e3`, `19.99` |
    /// | date, time | `2024-02-29`, `23:59:59.5` |
    /// | timestamp | `2024-02-29 23:59:59.5`, and `Z`, `+01` or `+01:00` if the column is in UTC |
    /// | UUID | 32 hex digits, with or without hyphens |
    ///
    /// `0` and `-0` find each other. `NaN` has many forms, and is a "maybe" if there is any value.
    /// Text that the type cannot hold exactly is an error, as is any for other types.
    pub fn contains_text(&self, text: &[u8]) -> Result<bool> {
        match encode(self.of, text) {
            Some(Value::OneOf(forms)) => Ok(forms.iter().any(|form| self.contains(form))),
            Some(Value::Any) => Ok(self.groups.iter().any(|group| group.values > 0)),
            Some(Value::Unheld) | None => Err(misfit(self.of, text, &self.name)),
        }
    }

    fn bitsets(&self) -> impl Iterator<Item = (&[u8], u64)> {
        self.groups.iter().filter_map(|group| Some((group.bitset.as_deref()?, group.values)))
    }

    pub(super) fn report(&self) -> Option<FilterReport> {
        self.bitsets().next()?;
        let stored = self.groups.iter().filter(|group| group.bitset.is_some());
        let rates: Vec<f64> = stored.filter_map(Group::filter).map(|f| f.expected_fpr()).collect();
        let bare = self.row_groups().any(|filter| filter.is_none());
        let keys = self.bitsets().map(|(bits, values)| estimate_keys(bits, 8).min(values));
        Some(FilterReport {
            column: Some(self.name.clone()),
            keys_estimated: true,
            fpr: Some(mean(rates.iter().copied())),
            file_fpr: Some(if bare { 1.0 } else { any_passes(rates) }),
            overfull: self.bitsets().any(|(bits, _)| is_overfull(bits)),
            ..FilterReport::new("split-block Bloom", self.size_in_bytes() as u64, keys.sum())
        })
    }
}

fn any_passes(rates: impl IntoIterator<Item = f64>) -> f64 {
    rates.into_iter().fold(0.0, |any, rate| any + (1.0 - any) * rate)
}

impl Filter for Column {
    fn contains(&self, key: &[u8]) -> bool {
        let hash = hash(key);
        self.row_groups().any(|filter| filter.is_none_or(|filter| filter.contains_hash(hash)))
    }

    fn contains_batch(&self, keys: &[&[u8]], out: &mut [bool]) {
        assert_eq!(keys.len(), out.len(), "a batch needs one answer for each key");
        if self.row_groups().any(|filter| filter.is_none()) {
            return out.fill(true);
        }
        out.fill(false);
        let (mut hashes, mut found) = ([0; CHUNK], [false; CHUNK]);
        for (keys, out) in keys.chunks(CHUNK).zip(out.chunks_mut(CHUNK)) {
            let (hashes, found) = (&mut hashes[..keys.len()], &mut found[..keys.len()]);
            hashes.iter_mut().zip(keys).for_each(|(slot, key)| *slot = hash(key));
            for filter in self.row_groups().flatten() {
                filter.contains_hashes(hashes, found);
                out.iter_mut().zip(&*found).for_each(|(answer, found)| *answer |= found);
            }
        }
    }

    /// The chance that at least one row group answers "maybe".
    fn expected_fpr(&self) -> f64 {
        any_passes(self.row_groups().map(|filter| filter.map_or(1.0, |f| f.expected_fpr())))
    }

    fn size_in_bytes(&self) -> usize {
        self.bitsets().map(|(bits, _)| bits.len()).sum()
    }
}

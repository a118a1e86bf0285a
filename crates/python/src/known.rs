//! What a filter knows of its keys, read once so that a probe of one key need not.

use cribble::{KeyColumns, Kinds};
use cribble_keys::{Ask, Described, Held};

/// The kinds that a value is asked for as.
const ASKED: [Kinds; 6] =
    [Kinds::TEXT, Kinds::BYTES, Kinds::NUMBER, Kinds::INSTANT, Kinds::DURATION, Kinds::UUID];

#[derive(Clone, Debug)]
pub struct Known {
    pub described: Described,
    /// What a key of one column meets, unless such a key is an error.
    pub lone: Option<Held>,
    /// The kinds that are asked for by their own hash.
    pub as_is: Kinds,
    /// It holds keys that nobody described, as a filter of format version 1 does.
    pub undescribed: bool,
}

impl Known {
    pub fn new(described: Described, has_keys: bool) -> Self {
        let lone = described.ask(&[""]).ok().map(|columns| columns[0].1);
        let is_as_is = |&kind: &Kinds| lone.is_some_and(|held| held.ask(kind) == Ok(Ask::AsIs));
        let as_is = ASKED.into_iter().filter(is_as_is).fold(Kinds::NONE, |all, kind| all | kind);
        Self { undescribed: described.is_empty() && has_keys, described, lone, as_is }
    }

    /// A filter with a hash tag is never asked for a key's own hash.
    pub fn of(columns: KeyColumns, has_keys: bool, hash_tag: u8) -> Self {
        let known = Self::new(columns.into(), has_keys);
        if hash_tag == 0 { known } else { Self { as_is: Kinds::NONE, ..known } }
    }

    /// Whether a key of one column and these kinds would add nothing to the description.
    #[inline]
    pub fn has_recorded(&self, kinds: Kinds) -> bool {
        self.undescribed || self.lone.is_some_and(|held| held.kinds().contains(kinds))
    }

    /// The name and the kinds of each column, as Python shows them.
    pub fn shown(&self) -> Vec<(String, String)> {
        let columns = self.described.columns().into_iter();
        columns.map(|column| (column.name.into(), column.kinds.to_string())).collect()
    }

    /// For a `repr`: ` (number)`, or ` (name: text; year: number, null)`.
    pub fn in_brackets(&self) -> String {
        let each = self.shown().into_iter();
        let each =
            each.map(|(name, kinds)| if name.is_empty() { kinds } else { name + ": " + &kinds });
        let all = each.collect::<Vec<_>>().join("; ");
        if all.is_empty() { all } else { format!(" ({all})") }
    }
}

//! The columns of a filter's keys, and how other columns are matched to them.

use cribble::{KeyColumn, KeyColumns, Kinds};

use crate::{Error, Held};

/// An owned copy of what a filter knows of its keys: to add to, and to ask by.
///
/// Columns are matched by name where both sides have names, and otherwise by position. A lone
/// column and the items of a tuple have none.
///
/// ```
/// use cribble::{KeyColumn, Kinds};
/// use cribble_keys::Described;
///
/// let mut described = Described::default();
/// described.add(&[KeyColumn::new("name", Kinds::TEXT), KeyColumn::new("year", Kinds::NUMBER)])?;
/// let (order, _): (Vec<_>, Vec<_>) = described.ask(&["year", "name"])?.into_iter().unzip();
/// assert_eq!(order, [1, 0]);
/// assert!(described.ask(&["name"]).is_err());
/// # Ok::<(), cribble_keys::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Described {
    columns: Vec<(String, Kinds)>,
    may_grow: bool,
}

impl From<KeyColumns<'_>> for Described {
    fn from(columns: KeyColumns<'_>) -> Self {
        Self { may_grow: columns.may_grow(), ..columns.collect() }
    }
}

impl<'a> FromIterator<KeyColumn<'a>> for Described {
    fn from_iter<I: IntoIterator<Item = KeyColumn<'a>>>(columns: I) -> Self {
        let columns = columns.into_iter().map(|column| (column.name.into(), column.kinds));
        Self { columns: columns.collect(), may_grow: false }
    }
}

impl Described {
    /// What to give to a builder's or a filter's `describe`.
    pub fn columns(&self) -> Vec<KeyColumn<'_>> {
        self.columns.iter().map(|(name, kinds)| KeyColumn::new(name, *kinds)).collect()
    }

    /// Whether nothing is described.
    pub fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    /// Whether a null went into any column.
    pub fn has_null(&self) -> bool {
        self.columns.iter().any(|(_, kinds)| kinds.contains(Kinds::NULL))
    }

    /// For each column of the filter's keys in turn, an index into `names`, and what went in.
    ///
    /// # Errors
    ///
    /// [`Error::Columns`] if their counts or their names differ. But tuples of any length may be
    /// asked of a filter that is empty, that holds several lengths, or that may come to.
    pub fn ask(&self, names: &[&str]) -> Result<Vec<(usize, Held)>, Error> {
        if let Some(order) = self.order(names) {
            let held = self.columns.iter().map(|(_, kinds)| Held::new(*kinds, self.may_grow));
            return Ok(order.into_iter().zip(held).collect());
        }
        let all = |test: fn(Kinds) -> bool| self.columns.iter().all(|(_, kinds)| test(*kinds));
        let is_open = all(|kinds| kinds.contains(every_kind()))
            || all(|kinds| Kinds::NULL.contains(kinds))
            || self.may_grow && !self.has_names() && !are_names(names);
        if !is_open {
            return Err(self.refusal(names));
        }
        let held = Held::new(if self.has_null() { Kinds::NULL } else { Kinds::NONE }, false);
        Ok((0..names.len()).map(|index| (index, held)).collect())
    }

    /// Records keys that are about to go in. For each column of the filter's keys in turn, it gives
    /// an index into `more`: the order in which to hash them.
    ///
    /// Tuples of several lengths have no columns in common, so a filter that takes them is said to
    /// hold every kind, and no question of it is an error.
    ///
    /// # Errors
    ///
    /// [`Error::Columns`] if either side has names, and their counts or their names differ.
    pub fn add(&mut self, more: &[KeyColumn]) -> Result<Vec<usize>, Error> {
        let names: Vec<_> = more.iter().map(|column| column.name).collect();
        let added = more.iter().fold(Kinds::NONE, |all, column| all | column.kinds);
        // A lone null stands for a missing row of any length.
        let only_null = matches!(self.columns[..], [(_, Kinds::NULL)]) && !self.may_grow;
        if let Some(order) = self.order(&names) {
            for ((_, kinds), &index) in self.columns.iter_mut().zip(&order) {
                *kinds |= more[index].kinds;
            }
            return Ok(order);
        } else if added.is_empty() || added == Kinds::NULL && more.len() == 1 && !self.is_empty() {
            self.add_to_each(added);
        } else if self.is_empty() || only_null {
            let name = |column: &KeyColumn| if more.len() > 1 { column.name } else { "" }.into();
            self.columns = more.iter().map(|column| (name(column), column.kinds)).collect();
            self.add_to_each(if only_null { Kinds::NULL } else { Kinds::NONE });
        } else if self.has_names() || are_names(&names) {
            return Err(self.refusal(&names));
        } else {
            let has_null = self.has_null() || added.contains(Kinds::NULL);
            // So the result does not depend on which length came first. A live filter keeps its own.
            if !self.may_grow {
                self.columns.truncate(1);
            }
            self.add_to_each(if has_null { every_kind() | Kinds::NULL } else { every_kind() });
        }
        Ok((0..more.len()).collect())
    }

    fn add_to_each(&mut self, more: Kinds) {
        self.columns.iter_mut().for_each(|(_, kinds)| *kinds |= more);
    }

    fn has_names(&self) -> bool {
        self.columns.len() > 1 && self.columns.iter().any(|(name, _)| !name.is_empty())
    }

    fn order(&self, names: &[&str]) -> Option<Vec<usize>> {
        if names.len() != self.columns.len() {
            return None;
        }
        let mut left: Vec<_> = (0..names.len()).collect();
        if !(self.has_names() && are_names(names)) {
            return Some(left);
        }
        // Columns of one name are matched in their order.
        let find = |(name, _): &(String, Kinds)| {
            Some(left.remove(left.iter().position(|&index| names[index] == name)?))
        };
        self.columns.iter().map(find).collect()
    }

    fn refusal(&self, names: &[&str]) -> Error {
        Error::other_columns(self.columns.iter().map(|(name, _)| &name[..]), names)
    }
}

fn are_names(names: &[&str]) -> bool {
    names.len() > 1 && names.iter().any(|name| !name.is_empty())
}

fn every_kind() -> Kinds {
    let strings = Kinds::TEXT | Kinds::DATE_TEXT | Kinds::BYTES;
    strings | Kinds::NUMBER | Kinds::INSTANT | Kinds::DURATION | Kinds::UUID
}

//! `--column-family`: which tables to leave out, and whether the name was right.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use cribble_interop::TableFile;

pub struct ColumnFamilies {
    wanted: Option<String>,
    seen: Mutex<BTreeSet<String>>,
}

impl ColumnFamilies {
    pub fn new(wanted: Option<String>) -> Self {
        Self { wanted, seen: Mutex::default() }
    }

    /// A table whose family is not known may be of any.
    pub fn leaves_out(&self, table: &TableFile) -> bool {
        let Some(wanted) = &self.wanted else { return false };
        let Some(own) = table.column_family() else { return false };
        let other = own != *wanted;
        self.seen.lock().unwrap_or_else(PoisonError::into_inner).insert(own);
        other
    }

    /// What to say if no table was of the family.
    pub fn complaint(self) -> Option<String> {
        let seen = self.seen.into_inner().unwrap_or_else(PoisonError::into_inner);
        let wanted = self.wanted.filter(|wanted| !seen.contains(wanted))?;
        let seen = Vec::from_iter(seen);
        Some(format!("no table is of column family {wanted:?}; those with tables are {seen:?}"))
    }
}

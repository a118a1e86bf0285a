//! Fuzzer-chosen descriptions of keys.

use cribble::{KeyColumn, Kinds, PrefixRule};
use libfuzzer_sys::arbitrary::{self, Arbitrary};

/// A valid [`PrefixRule`], short enough to cut a fuzzer's keys.
#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum Rule {
    Len(u8),
    Through(u8, u8),
    Every(u8),
}

impl Rule {
    pub fn get(self) -> PrefixRule {
        match self {
            Self::Len(len) => PrefixRule::Len(1 + u32::from(len % 6)),
            Self::Through(delimiter, nth) => PrefixRule::Through { delimiter, nth: 1 + nth % 3 },
            Self::Every(delimiter) => PrefixRule::Every(delimiter),
        }
    }
}

/// The kinds and the name of up to three columns.
#[derive(Arbitrary, Debug)]
pub struct Columns([Option<(u8, String)>; 3]);

impl Columns {
    /// As a filter gives them back, so a lone one has no name.
    pub fn get(&self) -> Vec<KeyColumn<'_>> {
        let is_lone = self.0.iter().flatten().count() == 1;
        let columns = self.0.iter().flatten().map(|(bits, name)| {
            let kinds = Kinds::from_bits((*bits).into()).expect("there are eight kinds");
            KeyColumn::new(if is_lone { "" } else { name }, kinds)
        });
        columns.collect()
    }
}

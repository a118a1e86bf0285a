//! Many keys against many files: each row group's bounds first, and its filter only if need be.

use std::collections::HashMap;
use std::io::{Read, Seek};
use std::sync::{Arc, Mutex, PoisonError};

use super::split_block::{SplitBlock, hash};
use super::table::{Table, read_bitset};
use super::types::{Meaning, Type};
use super::value::{Value, encode, misfit, respellings};
use crate::error::{Error, Result};
use crate::keys::{Keys, Matches};

/// The keys as one type of column stores them.
#[derive(Debug, Default)]
struct Typed {
    /// Each stored form, with its hash and the number of its key.
    forms: Vec<(Vec<u8>, u64, usize)>,
    /// The keys that no value rules out, those that do not fit included.
    any: Vec<usize>,
    first_misfit: Option<usize>,
}

/// How to look keys up in Parquet files, and what they have come to for the types met so far.
#[derive(Debug, Default)]
pub(crate) struct Lookup {
    pub(crate) column: Option<String>,
    /// The keys are the hashed bytes, not text.
    pub(crate) stored: bool,
    typed: Mutex<HashMap<Type, Arc<Typed>>>,
}

impl Lookup {
    pub(crate) fn run(&self, keys: &Keys, reader: impl Read + Seek) -> Result<Matches> {
        let table = Table::read(reader)?;
        let (leaf, mut note) = table.find(self.column.as_deref())?;
        let Table { mut source, metadata } = table;
        let of = metadata.schema.type_of(leaf);
        let typed = self.typed(keys, of);

        let (mut maybe, mut empty) = (vec![false; keys.len()], true);
        let mut within = Vec::new();
        for chunk in metadata.chunks(leaf) {
            let chunk = chunk?;
            if chunk.values() == 0 && chunk.filter.is_none() {
                continue;
            }
            empty = false;
            let bounds = metadata.bounds(leaf, &chunk);
            let below = |a, b| of.compare(a, b).is_some_and(|order| order.is_lt());
            within.clear();
            within.extend(typed.forms.iter().filter(|(form, _, key)| {
                !maybe[*key]
                    && bounds.is_none_or(|[min, max]| !below(form, min) && !below(max, form))
            }));
            if within.is_empty() {
                continue;
            }
            let bitset = read_bitset(&mut source, &metadata, &chunk)?;
            let filter = bitset.as_deref().map(SplitBlock::new).transpose()?;
            if filter.is_none() {
                note.get_or_insert_with(|| "a row group has no filter for this column".into());
            }
            for &&(_, hash, key) in &within {
                maybe[key] |= filter.is_none_or(|filter| filter.contains_hash(hash));
            }
        }
        typed.any.iter().for_each(|&key| maybe[key] = !empty);

        let misfit = typed.first_misfit.map(|key| match (self.stored, keys.get(key)) {
            (false, text) => misfit(of, text, &metadata.schema.name(leaf)),
            (true, bytes) => Error::BadInput(format!(
                "this column's values have {} bytes, and a key has {}",
                of.width().unwrap_or(0),
                bytes.len()
            )),
        });
        Ok(Matches { keys: (0..keys.len()).filter(|&key| maybe[key]).collect(), note, misfit })
    }

    fn typed(&self, keys: &Keys, of: Type) -> Arc<Typed> {
        let encode_all = || {
            let mut typed = Typed::default();
            for key in 0..keys.len() {
                let bytes = keys.get(key);
                let fits = of.width().is_none_or(|width| width == bytes.len());
                let value = match self.stored {
                    true => fits.then(|| Value::OneOf(vec![bytes.to_vec()])),
                    false => encode(of, bytes),
                };
                match value {
                    Some(Value::OneOf(mut forms)) => {
                        if of.meaning == Meaning::Text && !self.stored {
                            forms.extend(respellings(bytes));
                        }
                        typed.forms.extend(forms.into_iter().map(|form| {
                            let hash = hash(&form);
                            (form, hash, key)
                        }));
                    }
                    Some(Value::Any) => typed.any.push(key),
                    Some(Value::Unheld) => {}
                    // Its other spelling is the value.
                    None if keys.other_spelling(key).and_then(|it| encode(of, it)).is_some() => {}
                    None => {
                        typed.first_misfit.get_or_insert(key);
                        typed.any.push(key);
                    }
                }
            }
            Arc::new(typed)
        };
        let mut all = self.typed.lock().unwrap_or_else(PoisonError::into_inner);
        all.entry(of).or_insert_with(encode_all).clone()
    }
}

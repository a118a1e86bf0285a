//! Asks a filter for rows, as the kinds and the columns that it holds require.

use arrow_array::BooleanArray;
use arrow_buffer::{BooleanBuffer, NullBuffer};
use cribble::{HashFilter, KeyHash};
use cribble_keys::{Ask, Described, Hashes, Held, Parser};

use crate::column::{self, CHUNK, Column};
use crate::error::Error;
use crate::extension::Meaning;
use crate::keys::{Keys, Pairing};
use crate::leaf::Leaf;

/// A fraction in text may be a decimal, an `f64` or an `f32`, so each such column triples the
/// probes of a row. This allows six.
const MOST_READINGS: usize = 729;

/// A column, in the place that it has in the filter's keys.
pub(crate) struct Asked<'a> {
    pub leaf: &'a Leaf,
    column: &'a Column,
    held: Held,
    pub parser: Option<Parser>,
}

impl Keys {
    /// Whether each key may be in the filter. One with a hash tag answers maybe to all.
    ///
    /// Text is parsed if the filter holds only numbers, times or UUIDs. If a null or a NaN went in,
    /// both give true. Otherwise a null gives null, and under it the mask's own bit is clear, so its
    /// `values()` can select rows as they are.
    ///
    /// # Errors
    ///
    /// [`Error::OtherKeys`] if the filter holds other kinds or columns, or text is not of its kind.
    pub fn try_probe(&self, filter: &dyn HashFilter) -> Result<BooleanArray, Error> {
        let asked = self.asked(&filter.key_columns().into())?;
        if filter.hash_tag() != 0 {
            return Ok(self.mask(&asked, BooleanBuffer::new_set(self.rows())));
        }
        let (mut bitmap, mut answered) = (vec![0; self.rows().div_ceil(8)], 0);
        self.for_each_reading(&asked, &mut |from, hashes| {
            let bitmap = &mut bitmap[from / 8..][..hashes.len().div_ceil(8)];
            if from == answered {
                answered += hashes.len();
                return filter.contains_hashes_bitmap(hashes, bitmap);
            }
            let more = &mut [0; CHUNK / 8][..bitmap.len()];
            filter.contains_hashes_bitmap(hashes, more);
            bitmap.iter_mut().zip(more).for_each(|(bits, more)| *bits |= *more);
        })?;
        Ok(self.mask(&asked, BooleanBuffer::new(bitmap.into(), 0, self.rows())))
    }

    /// As [`try_probe`](Self::try_probe), for a caller that must go on: where that fails, this
    /// rules no row out.
    pub fn probe(&self, filter: &dyn HashFilter) -> BooleanArray {
        self.try_probe(filter).unwrap_or_else(|_| BooleanBuffer::new_set(self.rows()).into())
    }

    /// Hands over what to look up in a structure of your own that holds the `described` keys: a
    /// first row, and a hash for each row from there on. Rows come again if they have another hash
    /// to try. Those of [nulls](Self::nulls) mean nothing.
    ///
    /// # Errors
    ///
    /// As [`try_probe`](Self::try_probe).
    pub fn for_each_asked(
        &self,
        described: &Described,
        mut take: impl FnMut(usize, &[KeyHash]),
    ) -> Result<(), Error> {
        self.for_each_reading(&self.asked(described)?, &mut take)
    }

    pub(crate) fn asked(&self, described: &Described) -> Result<Vec<Asked<'_>>, Error> {
        let names: Vec<_> = self.columns.iter().map(|(leaf, _)| &leaf.name[..]).collect();
        let each = described.ask(&names)?.into_iter().map(|(index, held)| {
            let (leaf, column) = &self.columns[index];
            let parser = if let Ask::Parse(parser) = leaf.ask(held)? { Some(parser) } else { None };
            Ok(Asked { leaf, column, held, parser })
        });
        each.collect()
    }

    fn for_each_reading(
        &self,
        asked: &[Asked],
        take: &mut dyn FnMut(usize, &[KeyHash]),
    ) -> Result<(), Error> {
        let mut pairing = Pairing::new(asked.iter().map(|asked| asked.leaf));
        if asked.iter().any(|asked| asked.parser.is_some()) {
            for (from, len) in self.chunks() {
                parsed(asked, (from, len), &mut pairing, take)?;
            }
            return Ok(());
        }
        for (from, len) in self.chunks() {
            take(from, pairing.hash(len, |index, out| (asked[index].column)(from, out)));
        }
        // A filter of format version 1 may hold an extension type's stored bytes as its keys.
        if asked.iter().any(|asked| asked.held == Held::UNKNOWN && asked.leaf.meaning.is_number()) {
            let stored = asked.iter().map(|asked| column::of(&asked.leaf.array, Meaning::Plain));
            let stored = stored.collect::<Result<Vec<_>, _>>()?;
            for (from, len) in self.chunks() {
                take(from, pairing.hash(len, |index, out| stored[index](from, out)));
            }
        }
        Ok(())
    }

    /// Settles the rows that are null or NaN.
    pub(crate) fn mask(&self, asked: &[Asked], mut maybe: BooleanBuffer) -> BooleanArray {
        let mut valid = self.nulls().map(|nulls| nulls.inner().clone());
        if let Some(valid) = &valid {
            maybe = &maybe & valid;
        }
        let with_nulls = asked.iter().filter(|asked| asked.held.has_null());
        for missing in with_nulls.filter_map(|asked| asked.leaf.missing()) {
            let matched = !missing.inner();
            maybe = &maybe | &matched;
            valid = valid.map(|valid| &valid | &matched);
        }
        BooleanArray::new(maybe, valid.map(NullBuffer::new))
    }
}

/// Hands over a chunk's hashes once for each way to read its text.
fn parsed(
    asked: &[Asked],
    (from, len): (usize, usize),
    pairing: &mut Pairing,
    take: &mut dyn FnMut(usize, &[KeyHash]),
) -> Result<(), Error> {
    let parse = |asked: &Asked| -> Result<Vec<Hashes>, Error> {
        let (Some(parser), Some(text)) = (asked.parser, asked.leaf.texts()) else {
            return Ok(Vec::new());
        };
        let null = || Ok(KeyHash::default().into());
        let rows =
            (from..from + len).map(|row| text(row).map_or_else(null, |it| parser.hashes(it)));
        Ok(rows.collect::<Result<_, _>>()?)
    };
    let columns = asked.iter().map(parse).collect::<Result<Vec<_>, _>>()?;
    let widest = |rows: &Vec<Hashes>| rows.iter().map(|hashes| hashes.len()).max().unwrap_or(1);
    let widths: Vec<_> = columns.iter().map(widest).collect();
    let readings = widths.iter().fold(1, |product: usize, &width| product.saturating_mul(width));
    if readings > MOST_READINGS {
        return Err(cribble::Error::TooLarge("at most six columns give fractions as text").into());
    }
    for mut reading in 0..readings {
        let hashes = pairing.hash(len, |index, out| {
            if columns[index].is_empty() {
                return (asked[index].column)(from, out);
            }
            let choice = reading % widths[index];
            reading /= widths[index];
            for (out, hashes) in out.iter_mut().zip(&columns[index]) {
                *out = hashes[choice.min(hashes.len() - 1)];
            }
        });
        take(from, hashes);
    }
    Ok(())
}

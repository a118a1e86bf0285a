//! What goes into a filter for the keys that were read, and their kinds.

use anyhow::{Context, Result, ensure};
use cribble::{KeyHash, Kinds};
use cribble_keys::{Value, kind_of_text};
use indicatif::HumanCount;
use rayon::slice::ParallelSliceMut;

use super::format::Format;
use super::memory::{reserve, start_threads};
use super::source::Keys;
use super::spelling::is_local_date;
use super::types::{Type, as_utf8, ordered, value_text};
use crate::{output, progress};

enum Member<'a> {
    Bytes(&'a [u8]),
    Value(Type, Value<'a>),
}

impl Keys {
    /// The distinct hashes of all the keys, sorted.
    pub fn into_hashes(self) -> Result<Vec<KeyHash>> {
        Ok(self.into_hashes_and_kinds()?.0)
    }

    pub fn into_hashes_and_kinds(self) -> Result<(Vec<KeyHash>, Kinds)> {
        const LEAST_ROOM: usize = 1 << 12;
        start_threads()?;
        let mut hashes = Vec::new();
        let compact = |hashes: &mut Vec<KeyHash>| {
            hashes.par_sort_unstable();
            hashes.dedup();
        };
        let kinds = self.for_each_member(|member| {
            // A value has at most three keys.
            if hashes.capacity() - hashes.len() < 3 {
                // Memory follows the distinct keys, and not the lines. Leaving as much room as is
                // used keeps all these sorts within a constant factor of one.
                compact(&mut hashes);
                let room = hashes.len().max(LEAST_ROOM);
                reserve(&mut hashes, room)?;
            }
            match member {
                Member::Bytes(key) => hashes.push(KeyHash::of(key)),
                Member::Value(of, value) => of.each_hash(value, |hash| hashes.push(hash))?,
            }
            Ok(())
        })?;
        let _step = progress::step("removing repeats");
        compact(&mut hashes);
        hashes.shrink_to_fit();
        Ok((hashes, kinds))
    }

    /// Hands over each key as bytes that keep its order, and returns their kinds.
    pub fn for_each_ordered(self, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<Kinds> {
        self.for_each_member(|member| match member {
            Member::Bytes(key) => take(key),
            Member::Value(_, value) => take(ordered(&value)?.bytes()),
        })
    }

    fn for_each_member(mut self, mut take: impl FnMut(Member) -> Result<()>) -> Result<Kinds> {
        let (name, format) = (self.name.clone(), self.format.clone());
        ensure!(
            format.date_format.is_none()
                || matches!(format.of_type, Some(Type::Date | Type::Timestamp)),
            "--date-format needs --type date or --type timestamp"
        );
        let (mut kinds, mut nulls, mut first) = (Kinds::NONE, 0, None);
        let mut all_local_dates = format.has_fields() && format.respells();
        self.expect_kinds();
        self.for_each_batch(|batch| {
            for (index, (key, written)) in batch.keys.iter().zip(&batch.written).enumerate() {
                if written.is_empty() {
                    nulls += 1;
                    continue;
                }
                kinds |= members_of(key, &format, &mut take).with_context(|| batch.place(index))?;
                if all_local_dates {
                    all_local_dates = as_utf8(key).is_ok_and(is_local_date);
                    first.get_or_insert_with(|| batch.place(index));
                }
            }
            Ok(())
        })?;
        // As text, they would be missed in any other spelling, and nothing could tell.
        if let Some(place) = first.filter(|_| all_local_dates) {
            anyhow::bail!(
                "{place}: the keys are dates in a local spelling; give --type date and their form, \
                 as in --date-format %d/%m/%Y, or --type text"
            );
        }
        if nulls > 0 {
            let rows = HumanCount(nulls);
            output::note(format_args!(
                "cribble: {name}: rows whose field is empty, a null: {rows}"
            ));
            kinds |= Kinds::NULL;
        }
        Ok(kinds)
    }
}

/// Hands over all that stands for one key, and returns its kinds.
#[inline]
fn members_of(
    key: &[u8],
    format: &Format,
    take: &mut impl FnMut(Member) -> Result<()>,
) -> Result<Kinds> {
    if let Some(of) = format.of_type.filter(|of| !of.is_string()) {
        let text = value_text(key)?;
        if text.is_empty() {
            return Ok(if format.has_fields() { Kinds::NULL } else { Kinds::NONE });
        }
        let value = of.read(text, format.date_format.as_deref())?;
        take(Member::Value(of, value))?;
        // pandas turns each into the other.
        let is_nan = matches!(value, Value::Number(number) if number.to_f64().is_nan());
        return Ok(if is_nan { of.kind() | Kinds::NULL } else { of.kind() });
    }
    take(Member::Bytes(key))?;
    if format.takes_bytes() {
        return Ok(Kinds::BYTES);
    }
    if !key.is_ascii() && str::from_utf8(key).is_err() {
        return if format.respells() {
            Ok(Kinds::BYTES)
        } else {
            as_utf8(key).map(|_| Kinds::TEXT)
        };
    }
    match format.plain_spelling(key) {
        None => Ok(kind_of_text(key)),
        Some(plain) if plain.is_empty() && format.has_fields() => Ok(Kinds::TEXT | Kinds::NULL),
        Some(plain) if plain.is_empty() => Ok(Kinds::TEXT),
        Some(plain) => {
            take(Member::Bytes(plain.as_bytes())).map(|()| kind_of_text(plain.as_bytes()))
        }
    }
}

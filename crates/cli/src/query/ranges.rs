//! Ranges of keys, two to a line, for a scan filter.

use std::borrow::Cow;

use anyhow::{Context, Result, bail};
use cribble::ScanFilter;
use cribble_keys::Ordered;

use crate::asking::Asking;
use crate::keys::{Batch, HexHint, from_hex, ordered, reserve, value_text};
use crate::output;

/// The first key and the last. An end that is left empty is open.
type Range<'a> = [Option<Cow<'a, [u8]>>; 2];

pub struct Ranges<'a> {
    asking: &'a Asking<'a>,
    hex: bool,
    told_order: bool,
    hint: HexHint,
}

impl<'a> Ranges<'a> {
    pub fn new(asking: &'a Asking, hex: bool) -> Self {
        Self { asking, hex, told_order: false, hint: HexHint::default() }
    }

    /// Sets each answer to whether the range on that line may hold a key.
    pub fn probe(
        &mut self,
        filter: &ScanFilter<impl AsRef<[u8]>>,
        batch: &Batch,
        answers: &mut [bool],
    ) -> Result<()> {
        if self.asking.reads_values() {
            for (index, (line, answer)) in batch.keys.iter().zip(answers).enumerate() {
                *answer = self.of_values(filter, line).with_context(|| batch.place(index))?;
            }
            return Ok(());
        }
        let mut ranges = Vec::new();
        reserve(&mut ranges, batch.keys.len())?;
        for (index, line) in batch.keys.iter().enumerate() {
            ranges.push(self.parse(line).with_context(|| batch.place(index))?);
        }
        let mut ends = Vec::new();
        reserve(&mut ends, ranges.len())?;
        ends.extend(ranges.iter().map(|[first, last]| {
            (first.as_deref().unwrap_or_default(), last.as_deref().unwrap_or_default())
        }));
        filter.overlaps_batch(&ends, answers);
        for (index, (&(first, last), answer)) in ends.iter().zip(answers).enumerate() {
            if ranges[index][1].is_none() {
                *answer = true;
                continue;
            }
            self.hint.see(first, *answer);
            if !self.told_order && (first > last || !self.hex && are_ragged_numbers(first, last)) {
                self.told_order = true;
                output::note(format_args!(
                    "cribble: {}: keys are ordered as bytes, so 10 is before 9 unless numbers are \
                     padded to one length; a range that ends before it starts is not ruled out",
                    batch.place(index)
                ));
            }
        }
        Ok(())
    }

    pub fn finish(&self) {
        if !self.hex {
            self.hint.finish();
        }
    }

    fn of_values(&self, filter: &ScanFilter<impl AsRef<[u8]>>, line: &[u8]) -> Result<bool> {
        let [first, last] = ends(line)?.map(|end| match value_text(end)? {
            "" => Ok(None),
            text => self.asking.value(text).map(Some),
        });
        // An open range has more steps than any filter can rule out.
        let (Some(first), Some(last)) = (first?, last?) else { return Ok(true) };
        Ordered::overlaps(filter, ordered(&first)?, ordered(&last)?)
            .context("the ends of a range are of one kind")
    }

    fn parse<'k>(&self, line: &'k [u8]) -> Result<Range<'k>> {
        let [first, last] = ends(line)?.map(|written| match self.hex {
            true if written.trim_ascii().is_empty() => Ok(None),
            true => from_hex(written).map(|key| Some(key.into())),
            false if written.is_empty() => Ok(None),
            false => self.asking.range_end(written).map(Some),
        });
        Ok([first?, last?])
    }
}

fn ends(line: &[u8]) -> Result<[&[u8]; 2]> {
    let mut fields = line.split(|&byte| byte == b'\t');
    let (Some(first), Some(last), None) = (fields.next(), fields.next(), fields.next()) else {
        bail!("a range is two keys with one tab between them; keys that hold tabs need --hex");
    };
    Ok([first, last])
}

/// As `id5` and `id50`, between which `id7` does not lie.
fn are_ragged_numbers(first: &[u8], last: &[u8]) -> bool {
    let digits = |key: &[u8]| key.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let (low, high) = (digits(first), digits(last));
    low > 0 && high > 0 && low != high && first[..first.len() - low] == last[..last.len() - high]
}

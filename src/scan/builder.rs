//! Keys in, scan filter out.

use alloc::vec::Vec;
use core::fmt;

use super::filter::ScanFilter;
use super::input::Input;
use super::set::Grid;
use super::shape::{OVERHEAD, Shape};
use super::sort::Sorter;
use super::spec::ScanSpec;
use super::stem::Stem;
use crate::arch::{Backend, dispatch};
use crate::error::{Error, Result};
use crate::key::{KeyColumn, KeyColumns};
use crate::store::{Buffer, Description, Family, Sink, TRAILER_LEN, Trailer};

impl ScanSpec {
    /// A builder that takes keys one at a time, and needs no count of them.
    pub fn builder(&self) -> ScanBuilder {
        ScanBuilder {
            spec: *self,
            input: Input::new(self),
            description: Description::default(),
            failure: None,
            sorter: Sorter::default(),
            stems: Vec::new(),
            stem_filter: Vec::new(),
            whole_filter: Vec::new(),
        }
    }
}

/// Collects keys, in any order and with any repeats, and builds a [`ScanFilter`] from them. The same
/// distinct keys always give the same bytes.
///
/// It keeps eight bytes a key, sixteen more each time the stem changes, and eight more for whole
/// keys. Building takes another eight, a ribbon's scratch for the stems and the whole keys, and sixteen
/// more if a step repeats other than at once. Use one builder for many filters, and its memory is
/// reused.
///
/// ```
/// use cribble::{ScanFilter, ScanSpec};
///
/// let mut builder = "scan:bits=17".parse::<ScanSpec>()?.builder();
/// builder.add(&1000u64.to_be_bytes());
///
/// let mut table = b"data blocks".to_vec();
/// let len = builder.finish_into(&mut table)?;
/// let filter = ScanFilter::open(&table[table.len() - len..])?;
/// assert!(filter.overlaps(&990u64.to_be_bytes(), &1010u64.to_be_bytes()));
/// # Ok::<(), cribble::Error>(())
/// ```
pub struct ScanBuilder {
    spec: ScanSpec,
    input: Input,
    description: Description,
    /// Why a key was not taken. No filter is built without it.
    failure: Option<Error>,
    sorter: Sorter,
    stems: Vec<u64>,
    stem_filter: Vec<u8>,
    whole_filter: Vec<u8>,
}

impl ScanBuilder {
    /// Adds a key. If that fails for lack of memory, the error comes when the filter is built.
    #[inline]
    pub fn add(&mut self, key: &[u8]) {
        if self.failure.is_none()
            && let Err(error) = self.input.push(key)
        {
            self.failure = Some(error);
        }
    }

    /// Builds a filter, and clears the builder for the next one.
    ///
    /// # Errors
    ///
    /// As [`build`](Self::build). The keys are then kept.
    pub fn finish(&mut self) -> Result<ScanFilter> {
        self.build().inspect(|_| self.clear())
    }

    /// As [`finish`](Self::finish), but appends the filter to `out` and returns its length.
    ///
    /// # Errors
    ///
    /// As [`build`](Self::build). The keys are then kept, and `out` is unchanged.
    pub fn finish_into(&mut self, out: &mut Vec<u8>) -> Result<usize> {
        let start = out.len();
        self.write(out)?;
        self.clear();
        Ok(out.len() - start)
    }

    /// Builds a filter and keeps the keys, so that more can follow.
    ///
    /// # Errors
    ///
    /// Past 4,000,000,000 keys; if memory ran out, now or since the last [`clear`](Self::clear); or
    /// if the keys times the span are more than 2^60 times the spec's rate.
    pub fn build(&mut self) -> Result<ScanFilter> {
        let mut buffer = Buffer::zeroed(0)?;
        self.write(&mut buffer)?;
        ScanFilter::open_unverified(buffer)
    }

    /// Forgets the keys, their kinds and any failure, and keeps the memory.
    pub fn clear(&mut self) {
        self.input.clear();
        self.description.clear();
        self.failure = None;
    }

    /// Records the kinds of value that keys were made from, as
    /// [`Builder::describe`](crate::Builder::describe) does.
    ///
    /// # Errors
    ///
    /// As there.
    pub fn describe(&mut self, columns: &[KeyColumn]) -> Result<()> {
        self.description = self.description.with(columns.iter().copied())?;
        Ok(())
    }

    /// What [`describe`](Self::describe) has recorded.
    pub fn key_columns(&self) -> KeyColumns<'_> {
        self.description.columns()
    }

    /// How many keys are waiting, less those that the filter cannot tell from the one before.
    pub fn len(&self) -> usize {
        match self.input.wholes() {
            [] => self.input.steps.len(),
            wholes => wholes.len(),
        }
    }

    /// Whether no key is waiting.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The spec that filters are built to.
    pub fn spec(&self) -> ScanSpec {
        self.spec
    }

    /// Whatever can fail comes before the sink is claimed, so a failure leaves it as it was.
    fn write(&mut self, sink: &mut dyn Sink) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)?;
        self.input.settle_wholes(&mut self.sorter)?;
        // Places depend on the count of distinct steps, and repeats show only among sorted places.
        // They are rare, so try without looking. Their number may also be why a try fails.
        let grid = match self.place() {
            Ok((grid, distinct)) if distinct == self.input.steps.len() => grid,
            _ => self.input.steps.drop_repeats().and_then(|()| self.place())?.0,
        };
        let steps = self.input.steps.len() as u32;
        let set_len = grid.len(steps.into());
        self.build_whole_filter(set_len)?;

        let end_len = Shape::end_len(&self.stem_filter, &self.whole_filter);
        let bytes =
            sink.claim(set_len + (end_len + self.description.len() + TRAILER_LEN) as u64)?;
        let (codes, set) = (self.sorter.sorted(), &mut *bytes);
        dispatch!(Backend::best(), |_simd, grid, codes, set| Grid::write(grid, codes, set));
        let shape = Shape { cutter: self.input.cutter, span: self.spec.span(), grid };
        let end = &mut bytes[set_len as usize..][..end_len];
        shape.write(steps, &self.stem_filter, &self.whole_filter, end);
        let trailer = Trailer { keys: self.len() as u64, ..Trailer::new(Family::Scan) };
        trailer.seal_described(&self.description, bytes);
        Ok(())
    }

    /// Builds the stems' filter and sorts the steps' codes, as if no step repeated. Returns the grid
    /// and how many codes are distinct.
    fn place(&mut self) -> Result<(Grid, usize)> {
        let len = self.input.steps.len();
        let spec = self.spec.beside_wholes(len as u64, self.input.wholes().len() as u64);
        let stems = self.build_stem_filter(&spec)?;
        let grid = spec.grid(len as u64, stems, self.paid_len())?;
        let (steps, sorter) = (&self.input.steps, &mut self.sorter);
        let distinct = dispatch!(Backend::best(), |_simd| {
            let codes = steps.iter().map(
                #[inline(always)]
                move |(stem, step)| grid.code(stem, step),
            );
            sorter.sort(codes, len, grid.code_limit())
        })?;
        Ok((grid, distinct))
    }

    /// What `bits=` pays for the stems and the description.
    fn paid_len(&self) -> u64 {
        self.stem_filter.len() as u64 + self.description.paid_len()
    }

    /// Returns how many stems there are.
    fn build_stem_filter(&mut self, spec: &ScanSpec) -> Result<u64> {
        self.stem_filter.clear();
        if spec.stem() == Stem::None {
            return Ok(0);
        }
        self.input.steps.stems(&mut self.stems)?;
        let all = self.stems.iter().copied();
        let stems = self.sorter.sort(all, self.stems.len(), u64::MAX)? as u64;
        if let Some(spec) = spec.stem_spec(self.input.steps.len() as u64, stems)? {
            spec.build_into(bytemuck::cast_slice(self.sorter.sorted()), &mut self.stem_filter)?;
        }
        Ok(stems)
    }

    fn build_whole_filter(&mut self, set_len: u64) -> Result<()> {
        self.whole_filter.clear();
        if let wholes @ [_, ..] = self.input.wholes() {
            let others = set_len + self.paid_len() + OVERHEAD as u64;
            let steps = self.input.steps.len() as u64;
            let spec = self.spec.wholes_spec(wholes.len() as u64, steps, others)?;
            spec.build_into(bytemuck::cast_slice(wholes), &mut self.whole_filter)?;
        }
        Ok(())
    }
}

impl<K: AsRef<[u8]>> Extend<K> for ScanBuilder {
    fn extend<I: IntoIterator<Item = K>>(&mut self, keys: I) {
        keys.into_iter().for_each(|key| self.add(key.as_ref()));
    }
}

impl fmt::Debug for ScanBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("ScanBuilder");
        fields.field("spec", &self.spec).field("keys", &self.len()).finish_non_exhaustive()
    }
}

//! Keys in, scan filter out.

use alloc::vec::Vec;
use core::fmt;

use super::filter::ScanFilter;
use super::key::{Cutter, Stem};
use super::set::Grid;
use super::shape::{OVERHEAD, Shape};
use super::sort::Sorter;
use super::spec::ScanSpec;
use super::steps::Steps;
use crate::arch::{Backend, dispatch};
use crate::error::{Error, Result};
use crate::key::KeyHash;
use crate::store::{Buffer, Family, Sink, Trailer};

impl ScanSpec {
    /// A builder that takes keys one at a time, and needs no count of them.
    pub fn builder(&self) -> ScanBuilder {
        ScanBuilder {
            spec: *self,
            cutter: Cutter::new(self.stem(), self.step()),
            steps: Steps::default(),
            failure: None,
            sorter: Sorter::default(),
            stems: Vec::new(),
            stem_filter: Vec::new(),
        }
    }
}

/// Collects keys, in any order and with any repeats, and builds a [`ScanFilter`] from them. The same
/// distinct keys always give the same bytes.
///
/// It keeps eight bytes a key, and sixteen more each time the stem changes. Building takes another
/// eight, some for the stems, and sixteen more if a step repeats other than at once. Use one builder
/// for many filters, and its memory is reused.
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
    cutter: Cutter,
    steps: Steps,
    /// Why a key was not taken. No filter is built without it.
    failure: Option<Error>,
    sorter: Sorter,
    stems: Vec<u64>,
    stem_filter: Vec<u8>,
}

impl ScanBuilder {
    /// Adds a key. If that fails for lack of memory, the error comes when the filter is built.
    #[inline]
    pub fn add(&mut self, key: &[u8]) {
        let (stem, step) = self.cutter.admit(key);
        if self.failure.is_none()
            && let Err(error) = self.steps.push(stem, step)
        {
            self.failure = Some(error);
        }
    }

    /// How many keys are waiting, less those with the stem and the step of the one before.
    pub fn len(&self) -> usize {
        self.steps.len()
    }

    /// Whether no key is waiting.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The spec that filters are built to.
    pub fn spec(&self) -> ScanSpec {
        self.spec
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

    /// Forgets the keys and any failure, and keeps the memory.
    pub fn clear(&mut self) {
        self.cutter = Cutter::new(self.spec.stem(), self.spec.step());
        self.steps.clear();
        self.failure = None;
    }

    /// Whether large filters and scratch ask Linux for huge pages. They do by default.
    pub fn set_huge_pages(&mut self, huge: bool) {
        crate::set_huge_pages(huge);
    }

    /// Whatever can fail comes before the sink is claimed, so a failure leaves it as it was.
    fn write(&mut self, sink: &mut dyn Sink) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)?;
        // Places depend on the count of distinct keys, and repeats show only among sorted places.
        // They are rare, so try without looking. Their number may also be why a try fails.
        let grid = match self.place() {
            Ok((grid, distinct)) if distinct == self.len() => grid,
            _ => self.steps.drop_repeats().and_then(|()| self.place())?.0,
        };
        let (keys, codes) = (self.len() as u64, self.sorter.sorted());
        let set_len = grid.len(keys);
        let bytes = sink.claim(set_len + (self.stem_filter.len() + OVERHEAD) as u64)?;
        let set = &mut *bytes;
        dispatch!(Backend::best(), |_simd, grid, codes, set| Grid::write(grid, codes, set));
        bytes[set_len as usize..][..self.stem_filter.len()].copy_from_slice(&self.stem_filter);
        Shape { cutter: self.cutter, span: self.spec.span(), grid }.write(bytes);
        Trailer { keys, ..Trailer::new(Family::Scan) }.seal(bytes);
        Ok(())
    }

    /// Builds the stems' filter and sorts the keys' codes, as if no key repeated. Returns the grid
    /// and how many codes are distinct.
    fn place(&mut self) -> Result<(Grid, usize)> {
        let (len, stems) = (self.len(), self.build_stem_filter()?);
        let grid = self.spec.grid(len as u64, stems, self.stem_filter.len() as u64)?;
        let (steps, sorter) = (&self.steps, &mut self.sorter);
        let distinct = dispatch!(Backend::best(), |_simd| {
            let codes = steps.iter().map(
                #[inline(always)]
                move |(stem, step)| grid.code(stem, step),
            );
            sorter.sort(codes, len, grid.code_limit())
        })?;
        Ok((grid, distinct))
    }

    /// Returns how many stems there are.
    fn build_stem_filter(&mut self) -> Result<u64> {
        self.stem_filter.clear();
        if self.spec.stem() == Stem::None {
            return Ok(0);
        }
        self.steps.stems(&mut self.stems)?;
        let all = self.stems.iter().copied();
        let stems = self.sorter.sort(all, self.stems.len(), u64::MAX)? as u64;
        if let Some(spec) = self.spec.stem_spec(self.len() as u64, stems)? {
            let mut builder = spec.builder();
            builder.extend(self.sorter.sorted().iter().copied().map(KeyHash::from_raw));
            builder.finish_into(&mut self.stem_filter)?;
        }
        Ok(stems)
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

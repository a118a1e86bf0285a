//! A stored scan filter, and its probes.

use core::ops::Bound;

use super::model::rate;
use super::shape::Layout;
use super::stem::Stem;
use super::view::View;
use crate::arch::{Backend, check_lengths};
use crate::error::{Error, Result};
use crate::key::KeyColumns;
use crate::probe::Filter;
use crate::store::{Buffer, Family, Trailer, stored_facts, stored_filter};

/// A filter that answers "can this file hold any key in this range?", as a view of its stored
/// bytes. It is a [`Filter`] of single keys too. Keys are in plain bytewise order.
///
/// A range that holds a key is never answered no. An empty one is told apart if it stays within one
/// [`Stem`] and either is short or has a stem that no key has. Any other is maybe. The rate does not
/// rise for ranges next to keys. A [`ScanSpec`](crate::ScanSpec) says how keys are cut, and
/// [`key_count`](Self::key_count) counts keys that it cannot tell apart as one.
///
/// ```
/// use cribble::{Filter, ScanSpec};
///
/// let key = |sensor: &str, time: u64| [sensor.as_bytes(), &time.to_be_bytes()].concat();
/// let mut builder = "scan:fpr=0.1%,span=60,until=:".parse::<ScanSpec>()?.builder();
/// builder.add(&key("boiler:", 1000));
/// builder.add(&key("boiler:", 5000));
/// let filter = builder.finish()?;
///
/// assert!(filter.overlaps(&key("boiler:", 960), &key("boiler:", 1019)));
/// assert!(!filter.overlaps(&key("boiler:", 1001), &key("boiler:", 1060)));
/// assert!(filter.overlaps_prefix(b"boiler:") && !filter.overlaps_prefix(b"pump:"));
/// assert!(filter.contains(&key("boiler:", 5000)));
/// # Ok::<(), cribble::Error>(())
/// ```
#[derive(Clone)]
pub struct ScanFilter<B = Buffer> {
    bytes: B,
    trailer: Trailer,
    backend: Backend,
    layout: Layout,
}

stored_filter!(ScanFilter);

impl<B: AsRef<[u8]>> ScanFilter<B> {
    #[inline]
    fn read(bytes: B) -> Result<Self> {
        let (trailer, layout) = check(bytes.as_ref())?;
        Ok(Self { bytes, trailer, backend: Backend::best(), layout })
    }

    /// Whether a key from `first` to `last`, both included, may be in the set.
    #[inline]
    pub fn overlaps(&self, first: &[u8], last: &[u8]) -> bool {
        self.view().answer_range(Bound::Included(first), Bound::Included(last))
    }

    /// Whether a key between these bounds may be in the set.
    ///
    /// Pass an engine's bounds as they are. An excluded end can be told from a key that lies on it,
    /// and one that ends a prefix scan of a stem, such as `b"pump;"` for `b"pump:"`, stays within
    /// that stem.
    ///
    /// ```
    /// use std::ops::Bound::{Excluded, Included};
    ///
    /// let mut builder = "scan:bits=17".parse::<cribble::ScanSpec>()?.builder();
    /// let [ten, twenty] = [10, 20].map(u64::to_be_bytes);
    /// builder.extend([ten, twenty]);
    /// let filter = builder.finish()?;
    /// assert!(filter.overlaps_bounds(Included(&ten), Excluded(&twenty)));
    /// assert!(!filter.overlaps_bounds(Excluded(&ten), Excluded(&twenty)));
    /// # Ok::<(), cribble::Error>(())
    /// ```
    #[inline]
    pub fn overlaps_bounds(&self, lower: Bound<&[u8]>, upper: Bound<&[u8]>) -> bool {
        self.view().answer_range(lower, upper)
    }

    /// Whether a key that starts with `prefix` may be in the set. A prefix that ends before its stem
    /// does is maybe.
    #[inline]
    pub fn overlaps_prefix(&self, prefix: &[u8]) -> bool {
        self.view().answer_prefix(prefix)
    }

    /// Sets `out[i]` to what [`overlaps`](Self::overlaps) says of `ranges[i]`, and overlaps their
    /// cache misses.
    ///
    /// # Panics
    ///
    /// If `ranges` and `out` differ in length.
    #[track_caller]
    pub fn overlaps_batch(&self, ranges: &[(&[u8], &[u8])], out: &mut [bool]) {
        check_lengths(ranges, out);
        self.view().answer_ranges(ranges, out);
    }

    /// Where a key's stem ends.
    pub fn stem(&self) -> Stem {
        self.layout.shape.cutter.stem
    }

    /// What tails are divided by.
    pub fn step(&self) -> u64 {
        self.layout.shape.cutter.step
    }

    /// How many steps a scan was expected to touch.
    pub fn span(&self) -> u64 {
        self.layout.shape.span
    }

    /// How many distinct stems went in: none, for [`Stem::None`].
    pub fn stem_count(&self) -> u64 {
        self.view().stems().map_or(0, |stems| stems.key_count())
    }

    /// The chance that a range is answered maybe which touches `steps` steps of a stem that is
    /// present, and no key's step. It is lower where keys lie fewer than `steps` apart.
    pub fn expected_range_fpr(&self, steps: u64) -> f64 {
        rate(self.layout.shape.grid, self.layout.steps, steps)
    }

    /// The chance that a scan of a whole stem which no key has is answered maybe. With
    /// [`Stem::None`], that is a scan of everything.
    pub fn expected_stem_fpr(&self) -> f64 {
        let without = self.expected_range_fpr(u64::MAX);
        self.view().stems().map_or(without, |stems| stems.expected_fpr())
    }

    #[inline(always)]
    fn view(&self) -> View<'_> {
        View { bytes: self.as_bytes(), layout: &self.layout, backend: self.backend }
    }
}

stored_facts!(ScanFilter);

impl<B: AsRef<[u8]>> Filter for ScanFilter<B> {
    #[inline]
    fn contains(&self, key: &[u8]) -> bool {
        self.view().answer_point(key)
    }

    #[track_caller]
    fn contains_batch(&self, keys: &[&[u8]], out: &mut [bool]) {
        check_lengths(keys, out);
        self.view().answer_points(keys, out);
    }

    /// The rate for single keys. If the filter holds whole keys, it is the most that any absent ones
    /// get. Keys that only a [`step`](Self::step) above one joins count as the same key, and so do
    /// all that share a stem and a step in a filter built
    /// [without points](crate::ScanSpec::without_points). For ranges, see
    /// [`expected_range_fpr`](Self::expected_range_fpr).
    fn expected_fpr(&self) -> f64 {
        self.view().wholes().map_or(self.expected_range_fpr(1), |wholes| wholes.expected_fpr())
    }

    fn key_columns(&self) -> KeyColumns<'_> {
        self.trailer.described(self.as_bytes()).columns()
    }

    fn size_in_bytes(&self) -> usize {
        self.as_bytes().len()
    }
}

fn check(bytes: &[u8]) -> Result<(Trailer, Layout)> {
    let trailer = Trailer::read(bytes)?;
    if trailer.family != Family::Scan || trailer.routing.is_some() {
        return Err(trailer.wrong_kind("a scan filter"));
    }
    if trailer.hash_tag != 0 {
        return Err(Error::Newer("hash for a scan filter"));
    }
    Ok((trailer, Layout::read(bytes, &trailer)?))
}

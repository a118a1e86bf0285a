//! A stored scan filter, and its probes.

use core::ops::Bound;

use super::key::{Cutter, Query, Run, Stem};
use super::model::{rate, reach};
use super::set::{Arc, Block, Set};
use super::shape::{OVERHEAD, Shape};
use crate::any::AnyFilter;
use crate::arch::{Backend, Select, check_lengths, dispatch, dispatch_one};
use crate::error::{Error, Result};
use crate::key::KeyHash;
use crate::probe::{Filter, HashFilter};
use crate::store::{Buffer, Family, MAX_KEYS, Trailer, le_u32, stored_filter};

/// Ranges whose cache misses a batch overlaps.
const CHUNK: usize = 64;

/// A filter that answers "can this file hold any key in this range?", as a view of its stored
/// bytes. It is a [`Filter`] of single keys too. Keys are in plain bytewise order.
///
/// A range that holds a key is never answered no. An empty one is told apart if it stays within one
/// [`Stem`] and either is short or has a stem that no key has. Any other is maybe. The rate does not
/// rise for ranges next to keys. A [`ScanSpec`](crate::ScanSpec) says how keys are cut, and
/// [`key_count`](Self::key_count) counts keys that share a stem and a step as one.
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
    shape: Shape,
}

stored_filter!(ScanFilter);

impl<B: AsRef<[u8]>> ScanFilter<B> {
    #[inline]
    fn read(bytes: B) -> Result<Self> {
        let (trailer, shape) = check(bytes.as_ref())?;
        Ok(Self { bytes, trailer, backend: Backend::best(), shape })
    }

    /// Whether a key from `first` to `last`, both included, may be in the set.
    #[inline]
    pub fn overlaps(&self, first: &[u8], last: &[u8]) -> bool {
        self.view().answer(self.shape.cutter.range(Bound::Included(first), Bound::Included(last)))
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
        self.view().answer(self.shape.cutter.range(lower, upper))
    }

    /// Whether a key that starts with `prefix` may be in the set. A prefix that ends before its stem
    /// does is maybe.
    #[inline]
    pub fn overlaps_prefix(&self, prefix: &[u8]) -> bool {
        self.view().answer(self.shape.cutter.prefix(prefix))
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
        self.shape.cutter.stem
    }

    /// What tails are divided by.
    pub fn step(&self) -> u64 {
        self.shape.cutter.step
    }

    /// How many steps a scan was expected to touch.
    pub fn span(&self) -> u64 {
        self.shape.span
    }

    /// How many distinct stems went in: none, for [`Stem::None`].
    pub fn stem_count(&self) -> u64 {
        self.view().stems().map_or(0, |stems| stems.key_count())
    }

    /// The chance that a range is answered maybe which touches `steps` steps of a stem that is
    /// present, and no key's step. It is lower where keys lie fewer than `steps` apart.
    pub fn expected_range_fpr(&self, steps: u64) -> f64 {
        rate(self.shape.grid, self.trailer.keys, steps)
    }

    /// The chance that a scan of a whole stem which no key has is answered maybe. With
    /// [`Stem::None`], that is a scan of everything.
    pub fn expected_stem_fpr(&self) -> f64 {
        let without = self.expected_range_fpr(u64::MAX);
        self.view().stems().map_or(without, |stems| stems.expected_fpr())
    }

    #[inline(always)]
    fn view(&self) -> View<'_> {
        let Self { shape, trailer, backend, .. } = self;
        View { bytes: self.as_bytes(), shape, keys: trailer.keys, backend: *backend }
    }
}

impl<B: AsRef<[u8]>> Filter for ScanFilter<B> {
    #[inline]
    fn contains(&self, key: &[u8]) -> bool {
        self.view().answer(self.shape.cutter.point(key))
    }

    #[track_caller]
    fn contains_batch(&self, keys: &[&[u8]], out: &mut [bool]) {
        check_lengths(keys, out);
        self.view().answer_points(keys, out);
    }

    /// The rate for single keys that share no stem and step with one in the set. For ranges, see
    /// [`expected_range_fpr`](Self::expected_range_fpr).
    fn expected_fpr(&self) -> f64 {
        self.expected_range_fpr(1)
    }

    fn size_in_bytes(&self) -> usize {
        self.as_bytes().len()
    }
}

fn check(bytes: &[u8]) -> Result<(Trailer, Shape)> {
    let trailer = Trailer::read(bytes)?;
    if trailer.family != Family::Scan || trailer.routing.is_some() {
        return Err(trailer.wrong_kind("a scan filter"));
    }
    if trailer.hash_tag != 0 {
        return Err(Error::Newer("hash for a scan filter"));
    }
    let (shape, keys) = (Shape::read(bytes)?, trailer.keys);
    let counted = || le_u32(bytes, 4 * shape.grid.blocks as usize).into();
    let has_stems = shape.cutter.stem != Stem::None && keys > 0;
    match stem_filter(bytes, &shape, keys) {
        Some(stems) if trailer.k == 0 && keys == counted() && stems.is_empty() != has_stems => {
            if has_stems {
                AnyFilter::open_unverified(stems).map_err(|error| match error {
                    Error::Newer(_) => error,
                    _ => Error::Damaged("its filter of stems is unreadable"),
                })?;
            }
            Ok((trailer, shape))
        }
        _ => Err(Error::Damaged("its length does not match its settings")),
    }
}

/// What lies between the set and the shape.
fn stem_filter<'a>(bytes: &'a [u8], shape: &Shape, keys: u64) -> Option<&'a [u8]> {
    let start = (keys <= MAX_KEYS).then(|| shape.grid.len(keys))?;
    bytes.get(usize::try_from(start).ok()?..bytes.len().checked_sub(OVERHEAD)?)
}

/// A filter whatever holds its bytes, so that the probes are compiled once.
#[derive(Clone, Copy)]
struct View<'a> {
    bytes: &'a [u8],
    shape: &'a Shape,
    keys: u64,
    backend: Backend,
}

/// A query that one look at the set answers, or else its answer.
type Located = core::result::Result<Arc, bool>;

impl<'a> View<'a> {
    #[inline(always)]
    fn answer(self, query: Query) -> bool {
        match self.locate(query) {
            Ok(arc) => hits(self.backend, self.set(), arc),
            Err(answer) => answer,
        }
    }

    #[inline(always)]
    fn locate(self, query: Query) -> Located {
        let Shape { span, grid, .. } = *self.shape;
        match query {
            Query::Run(Run { stem, first, last })
                if last <= grid.window_end(first) && last - first < span =>
            {
                Ok(grid.arc(stem, first, last))
            }
            Query::Run(run) => Err({ self }.answer_long(run)),
            Query::Settled(answer) => Err(answer && self.keys > 0),
        }
    }

    /// Answers a run that is longer than planned, or leaves its window.
    #[inline(never)]
    fn answer_long(self, Run { stem, mut first, last }: Run) -> bool {
        let Shape { span, grid, .. } = *self.shape;
        let lacks_stem = |stems: AnyFilter<_>| !stems.contains_hash(KeyHash::from_raw(stem));
        if self.keys == 0 || last - first >= span && self.stems().is_some_and(lacks_stem) {
            return false;
        }
        if last - first >= reach(grid) {
            return true;
        }
        loop {
            let end = grid.window_end(first).min(last);
            let hit = hits(self.backend, self.set(), grid.arc(stem, first, end));
            if hit || end == last {
                return hit;
            }
            first = end + 1;
        }
    }

    fn answer_ranges(self, ranges: &[(&[u8], &[u8])], out: &mut [bool]) {
        dispatch!(self.backend, |simd| self.answer_all(
            simd,
            ranges,
            out,
            #[inline(always)]
            |cutter, (first, last)| cutter.range(Bound::Included(first), Bound::Included(last))
        ));
    }

    fn answer_points(self, keys: &[&[u8]], out: &mut [bool]) {
        dispatch!(self.backend, |simd| self.answer_all(simd, keys, out, Cutter::point));
    }

    /// A probe reads the directory and then a block, so a batch has three stages where the shared
    /// pipeline has two.
    #[inline(always)]
    fn answer_all<T: Copy>(
        self,
        simd: impl Select,
        items: &[T],
        out: &mut [bool],
        cut: impl Fn(&Cutter, T) -> Query,
    ) {
        let (set, cutter) = (self.set(), self.shape.cutter);
        let mut waiting = [(0, Arc::default(), Block::default()); CHUNK];
        for (items, out) in items.chunks(CHUNK).zip(out.chunks_mut(CHUNK)) {
            let mut len = 0;
            for (i, &item) in items.iter().enumerate() {
                match self.locate(cut(&cutter, item)) {
                    Ok(arc) => {
                        set.prefetch_entry(arc);
                        (waiting[len].0, waiting[len].1) = (i, arc);
                        len += 1;
                    }
                    Err(answer) => out[i] = answer,
                }
            }
            for (_, arc, block) in &mut waiting[..len] {
                *block = set.block(*arc);
                set.prefetch_sizes(*block);
                set.prefetch_lows(*block, *arc);
            }
            for &(i, arc, block) in &waiting[..len] {
                out[i] = set.hits(simd, block, arc);
            }
        }
    }

    #[inline(always)]
    fn set(self) -> Set<'a> {
        Set { bytes: self.bytes, grid: self.shape.grid }
    }

    fn stems(self) -> Option<AnyFilter<&'a [u8]>> {
        let bytes = stem_filter(self.bytes, self.shape, self.keys).filter(|all| !all.is_empty())?;
        let mut stems = AnyFilter::open_unverified(bytes).ok()?;
        stems.set_backend(self.backend);
        Some(stems)
    }
}

#[inline]
fn hits(backend: Backend, set: Set, arc: Arc) -> bool {
    let Set { bytes, grid } = set;
    dispatch_one!(backend, |simd, bytes, grid, arc| {
        let set = Set { bytes, grid };
        let block = set.block(arc);
        set.prefetch_lows(block, arc);
        set.hits(simd, block, arc)
    })
}

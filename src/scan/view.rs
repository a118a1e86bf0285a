//! The probes of a scan filter.

use core::ops::Bound::{self, Excluded, Included, Unbounded};
use core::ops::Range;

use super::key::{Cutter, Query, Run};
use super::model::reach;
use super::set::{Arc, Block, Set};
use super::shape::{Layout, Shape};
use super::stem::Stem;
use crate::any::AnyFilter;
use crate::arch::{Backend, Select, dispatch, dispatch_one, is_far, prefetch, prefetch_near};
use crate::key::{KeyHash, PrefixRule};
use crate::probe::HashFilter;

/// Ranges whose cache misses a batch overlaps.
const CHUNK: usize = 64;

/// A filter whatever holds its bytes, so that the probes are compiled once.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub bytes: &'a [u8],
    pub layout: &'a Layout,
    pub backend: Backend,
}

/// A query that one look at the set answers, or else its answer.
type Located = core::result::Result<Arc, bool>;

impl<'a> View<'a> {
    #[inline(always)]
    pub(super) fn answer_range(self, lower: Bound<&[u8]>, upper: Bound<&[u8]>) -> bool {
        self.answer(self.cutter().range(lower, upper))
            && (!self.knows_more() || self.apart(move |this| this.confirms(lower, upper)))
    }

    #[inline(always)]
    pub(super) fn answer_point(self, key: &[u8]) -> bool {
        self.answer(self.cutter().point(key))
            && (!self.knows_more()
                || self.apart(move |this| this.confirms(Included(key), Included(key))))
    }

    #[inline(always)]
    pub(super) fn answer_prefix(self, prefix: &[u8]) -> bool {
        self.answer(self.cutter().prefix(prefix))
            && self.later_stems_pass(prefix, |cutter| cutter.prefix(prefix))
    }

    /// Runs a rare part of a probe out of line. The view goes there in registers: as a whole it would
    /// be built in memory, and copied, for every probe.
    #[inline(always)]
    fn apart(self, work: impl FnOnce(View) -> bool) -> bool {
        #[cold]
        #[inline(never)]
        fn call(
            bytes: &[u8],
            layout: &Layout,
            backend: Backend,
            work: impl FnOnce(View) -> bool,
        ) -> bool {
            work(View { bytes, layout, backend })
        }
        call(self.bytes, self.layout, self.backend, work)
    }

    /// Whether there is more to ask once a key's first stem and its step have passed.
    #[inline(always)]
    fn knows_more(self) -> bool {
        !self.layout.wholes.is_empty() || matches!(self.cutter().stem, Stem::Every(_))
    }

    #[inline(never)]
    fn confirms(self, lower: Bound<&[u8]>, upper: Bound<&[u8]>) -> bool {
        let first = match lower {
            Included(key) | Excluded(key) => key,
            Unbounded => &[],
        };
        let lacks_key = |wholes: AnyFilter<_>| {
            !wholes.contains_hash(KeyHash::from_raw(self.cutter().hash_whole(first)))
        };
        let is_one_key = matches!(lower, Included(_)) && lower == upper;
        !(is_one_key && self.wholes().is_some_and(lacks_key))
            && self.later_stems_pass(first, |cutter| cutter.range(lower, upper))
    }

    /// Every key went in under each of its stems, so any stem of a range's `first` key may say no.
    /// The deepest is not always the one to ask: a number may hold the delimiter among its bytes.
    #[inline(always)]
    fn later_stems_pass(self, first: &[u8], cut: impl Fn(&Cutter) -> Query) -> bool {
        let Stem::Every(delimiter) = self.cutter().stem else { return true };
        let mut maybe = true;
        let _never_fails = PrefixRule::Every(delimiter).for_each(first, |depth, stem| {
            if let (true, 1.., Ok(len)) = (maybe, depth, stem.len().try_into()) {
                maybe = self.answer(cut(&Cutter { stem: Stem::Len(len), ..*self.cutter() }));
            }
            Ok(())
        });
        maybe
    }

    #[inline(always)]
    fn answer(self, query: Query) -> bool {
        match self.locate(query) {
            Ok(arc) => hits(self.backend, self.set(), arc),
            Err(answer) => answer,
        }
    }

    #[inline(always)]
    fn locate(self, query: Query) -> Located {
        let Shape { span, grid, .. } = self.layout.shape;
        match query {
            Query::Run(Run { stem, first, last })
                if last <= grid.window_end(first) && last - first < span =>
            {
                Ok(grid.arc(stem, first, last))
            }
            Query::Run(run) => Err(self.apart(move |this| this.answer_long(run))),
            Query::Settled(answer) => Err(answer && self.layout.steps > 0),
        }
    }

    /// Answers a run that is longer than planned, or leaves its window.
    #[inline(never)]
    fn answer_long(self, Run { stem, mut first, last }: Run) -> bool {
        let Shape { span, grid, .. } = self.layout.shape;
        let lacks_stem = |stems: AnyFilter<_>| !stems.contains_hash(KeyHash::from_raw(stem));
        if self.layout.steps == 0 || last - first >= span && self.stems().is_some_and(lacks_stem) {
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

    pub(super) fn answer_ranges(self, ranges: &[(&[u8], &[u8])], out: &mut [bool]) {
        let answers = &mut *out;
        dispatch!(self.backend, |simd| self.answer_all(
            simd,
            ranges,
            answers,
            #[inline(always)]
            |cutter, (first, last)| cutter.range(Included(first), Included(last))
        ));
        self.confirm_all(ranges.iter().copied(), out);
    }

    pub(super) fn answer_points(self, keys: &[&[u8]], out: &mut [bool]) {
        let answers = &mut *out;
        dispatch!(self.backend, |simd| self.answer_all(simd, keys, answers, Cutter::point));
        self.confirm_all(keys.iter().map(|&key| (key, key)), out);
    }

    fn confirm_all<'k>(self, ranges: impl Iterator<Item = (&'k [u8], &'k [u8])>, out: &mut [bool]) {
        if self.knows_more() {
            for ((first, last), maybe) in ranges.zip(out) {
                *maybe = *maybe && self.confirms(Included(first), Included(last));
            }
        }
    }

    #[inline(always)]
    fn answer_all<T: Copy>(
        self,
        simd: impl Select,
        items: &[T],
        out: &mut [bool],
        cut: impl Fn(&Cutter, T) -> Query,
    ) {
        if is_far(self.bytes) {
            self.answer_in_stages(simd, items, out, cut, prefetch);
        } else {
            self.answer_in_stages(simd, items, out, cut, prefetch_near);
        }
    }

    /// A probe reads the directory and then a block, so a batch has three stages where the shared
    /// pipeline has two.
    #[inline(always)]
    fn answer_in_stages<T: Copy>(
        self,
        simd: impl Select,
        items: &[T],
        out: &mut [bool],
        cut: impl Fn(&Cutter, T) -> Query,
        prefetch: impl Fn(&[u8], usize) + Copy,
    ) {
        let (set, cutter) = (self.set(), *self.cutter());
        let mut waiting = [(0, Arc::default(), Block::default()); CHUNK];
        for (items, out) in items.chunks(CHUNK).zip(out.chunks_mut(CHUNK)) {
            let mut len = 0;
            for (i, &item) in items.iter().enumerate() {
                match self.locate(cut(&cutter, item)) {
                    Ok(arc) => {
                        set.prefetch_entry(prefetch, arc);
                        (waiting[len].0, waiting[len].1) = (i, arc);
                        len += 1;
                    }
                    Err(answer) => out[i] = answer,
                }
            }
            for (_, arc, block) in &mut waiting[..len] {
                *block = set.block(*arc);
                set.prefetch_sizes(prefetch, *block);
                set.prefetch_lows(prefetch, *block, *arc);
            }
            for &(i, arc, block) in &waiting[..len] {
                out[i] = set.hits(simd, block, arc);
            }
        }
    }

    #[inline(always)]
    fn set(self) -> Set<'a> {
        Set { bytes: self.bytes, grid: self.layout.shape.grid }
    }

    #[inline(always)]
    fn cutter(self) -> &'a Cutter {
        &self.layout.shape.cutter
    }

    pub(super) fn stems(self) -> Option<AnyFilter<&'a [u8]>> {
        self.part(&self.layout.stems)
    }

    pub(super) fn wholes(self) -> Option<AnyFilter<&'a [u8]>> {
        self.part(&self.layout.wholes)
    }

    fn part(self, range: &Range<usize>) -> Option<AnyFilter<&'a [u8]>> {
        let bytes = self.bytes.get(range.clone()).filter(|bytes| !bytes.is_empty())?;
        let mut filter = AnyFilter::open_unverified(bytes).ok()?;
        filter.set_backend(self.backend);
        Some(filter)
    }
}

#[inline]
fn hits(backend: Backend, set: Set, arc: Arc) -> bool {
    let Set { bytes, grid } = set;
    dispatch_one!(backend, |simd, bytes, grid, arc| {
        let set = Set { bytes, grid };
        let block = set.block(arc);
        set.prefetch_lows(prefetch_near, block, arc);
        set.hits(simd, block, arc)
    })
}

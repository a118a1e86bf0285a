//! A shard: a multiset of numbers, in lines, a spill and a list of repeats.
//!
//! Its bytes follow from its layout and its numbers alone, whatever came and went before. So a filter
//! is no larger and no slower after any amount of churn.

use alloc::vec::Vec;
use core::ops::Range;

use super::contents::{COPIES, Contents, Repeat};
use super::plan;
use crate::arch::kernels::dynamic::{Layout, Place, Spot};
use crate::arch::{Line, Select, Splice};
use crate::error::Result;
use crate::families::LINE;
use crate::families::dynamic::{Spill, line_count, search};
use crate::store::{Buffer, addressable, reserve};

/// The fields that a probe reads come first.
#[derive(Clone)]
#[repr(C)]
pub(super) struct Shard {
    pub layout: Layout,
    /// How many low bits of a fingerprint are not part of its number.
    pub depth: u32,
    /// Its lines, in `own` or, if that is empty, in its generation's arena.
    lines: Range<usize>,
    own: Buffer,
    /// It should grow when its spill is longer. So an insert that does not spill counts nothing here.
    pub spill_limit: usize,
    pub spill: Spill,
    pub repeats: Vec<Repeat>,
}

/// How the entries of a number stand.
struct Found {
    line: usize,
    spot: Spot,
    place: Place,
    /// Where it lies in the spill or would, if its line ends with it or before.
    spill_at: Option<usize>,
    spilled: u32,
}

impl Found {
    fn entries(&self) -> usize {
        (self.place.copies + self.spilled) as usize
    }
}

/// About how many of the numbers up to `most` a lodger takes before it should grow.
pub(super) fn room_in_arena(layout: &Layout, most: u64) -> u64 {
    plan::room(layout, most) * 9 / 8
}

/// The bytes of the lines for numbers up to `most`.
pub(super) fn lines_len(layout: &Layout, most: u64) -> Result<usize> {
    addressable(line_count(layout, most).saturating_mul(LINE as u64))
}

impl Shard {
    /// An empty one, whose lines are those of the arena from `first`. Leaving frees nothing, so it stays
    /// until it is about an eighth too full, which chance never makes it.
    pub(super) fn lodger(layout: Layout, depth: u32, most: u64, first: usize) -> Result<Self> {
        let lines = lines_len(&layout, most)? / LINE;
        Ok(Self {
            layout,
            depth,
            lines: first..first + lines,
            own: Buffer::zeroed(0)?,
            spill_limit: 4 * plan::full_spill(&layout, lines) + 64,
            spill: Spill::new(Vec::new(), most),
            repeats: Vec::new(),
        })
    }

    /// An empty one with lines of its own.
    pub(super) fn new(layout: Layout, depth: u32, most: u64) -> Result<Self> {
        let own = Buffer::zeroed(lines_len(&layout, most)?)?;
        let spill_limit = plan::full_spill(&layout, own.len() / LINE);
        Ok(Self { own, spill_limit, ..Self::lodger(layout, depth, most, 0)? })
    }

    /// Gives an empty one its numbers.
    pub(super) fn filled(mut self, arena: &mut Buffer, contents: Contents) -> Result<Self> {
        let bytes = if self.is_lodger() { arena.bytes_mut() } else { self.own.bytes_mut() };
        let lines = &mut bytes.as_chunks_mut().0[self.lines.clone()];
        contents.encode(&self.layout, lines, &mut self.spill)?;
        self.put_off_growing();
        Ok(Self { repeats: copy_of(&contents.repeats)?, ..self })
    }

    /// For when growing has failed, or has not shortened the spill, as with keys chosen to crowd a line.
    pub(super) fn put_off_growing(&mut self) {
        self.spill_limit = self.spill_limit.max(self.spill.len() + self.spill.len() / 4);
    }

    pub(super) fn should_grow(&self) -> bool {
        self.spill.len() > self.spill_limit
    }

    /// The numbers in its lines and its spill.
    pub(super) fn entries(&self, arena: &Buffer) -> u64 {
        let in_lines = self.lines(arena).iter().map(|line| u64::from(self.layout.count(line)));
        in_lines.sum::<u64>() + self.spill.len() as u64
    }

    pub(super) fn contents(&self, arena: &Buffer) -> Result<Contents> {
        Contents::decode(&self.layout, self.lines(arena), &self.spill, self.repeats.iter().copied())
    }

    pub(super) fn try_clone(&self, most: u64) -> Result<Self> {
        Ok(Self {
            lines: self.lines.clone(),
            own: Buffer::copy_of(&self.own)?,
            spill: Spill::new(copy_of(self.spill.as_bytes())?, most),
            repeats: copy_of(&self.repeats)?,
            ..*self
        })
    }

    /// Leaves lines in the arena to its caller.
    pub(super) fn clear(&mut self) {
        self.own.bytes_mut().fill(0);
        self.spill.clear();
        self.repeats.clear();
    }

    #[inline(always)]
    pub(super) fn is_lodger(&self) -> bool {
        self.own.is_empty()
    }

    /// What it has allocated.
    pub(super) fn memory(&self) -> usize {
        self.own.len() + self.spill.memory() + self.repeats.capacity() * size_of::<Repeat>()
    }

    pub(super) fn lines<'a>(&'a self, arena: &'a Buffer) -> &'a [Line] {
        &self.home(arena)[self.lines.clone()]
    }

    #[inline(always)]
    fn home<'a>(&'a self, arena: &'a Buffer) -> &'a [Line] {
        if self.is_lodger() { arena } else { &self.own }.as_chunks().0
    }

    #[inline(always)]
    pub(super) fn line_mut<'a>(
        &'a mut self,
        arena: &'a mut Buffer,
        line: usize,
    ) -> (&'a Layout, &'a mut Line) {
        let home = if self.is_lodger() { arena } else { &mut self.own };
        (&self.layout, &mut home.bytes_mut().as_chunks_mut().0[line])
    }

    #[inline(always)]
    pub(super) fn locate(&self, number: u64) -> (usize, Spot) {
        let (line, spot) = self.layout.locate(number);
        (self.lines.start + line as usize, spot)
    }

    /// A number's line, and its spot there.
    #[inline(always)]
    pub(super) fn line<'a>(&'a self, arena: &'a Buffer, number: u64) -> (&'a Line, Spot) {
        let (line, spot) = self.locate(number);
        (&self.home(arena)[line], spot)
    }

    #[inline(always)]
    pub(super) fn contains(&self, simd: impl Select, arena: &Buffer, number: u64) -> bool {
        search(simd, &self.layout, self.line(arena, number), &self.spill, number)
    }

    #[inline(always)]
    fn find(&self, simd: impl Select, arena: &Buffer, number: u64) -> Found {
        let (line, spot) = self.locate(number);
        let place = self.layout.find(simd, &self.home(arena)[line], spot);
        let spill_at = self.layout.ends_with(place).then(|| self.spill.rank(number));
        let spilled = spill_at.map_or(0, |at| self.spill.copies(at, number));
        Found { line, spot, place, spill_at, spilled }
    }

    /// Adds a number, and says whether it is new. Changes nothing if it fails.
    #[inline(always)]
    pub(super) fn insert(
        &mut self,
        simd: impl Select + Splice,
        arena: &mut Buffer,
        number: u64,
    ) -> Result<bool> {
        let found = self.find(simd, arena, number);
        if found.entries() == COPIES {
            return self.count_repeat(number).map(|()| false);
        }
        if let Some(at) = found.spill_at {
            self.spill.insert(at, number)?;
        } else {
            let (layout, line) = (&self.layout, &self.home(arena)[found.line]);
            let last = layout.is_full(line).then(|| layout.last(line));
            if let Some((_, spot)) = last {
                let last = number - layout.offset(found.spot) + layout.offset(spot);
                self.spill.insert(self.spill.rank(last), last)?;
            }
            let (layout, line) = self.line_mut(arena, found.line);
            if let Some((place, _)) = last {
                layout.take(simd, line, place);
            }
            layout.put(simd, line, found.place, found.spot);
        }
        Ok(found.entries() == 0)
    }

    fn count_repeat(&mut self, number: u64) -> Result<()> {
        match self.repeats.binary_search_by_key(&number, |repeat| repeat.0) {
            Ok(at) => self.repeats[at].1 += 1,
            Err(at) => {
                reserve(&mut self.repeats, 1)?;
                self.repeats.insert(at, (number, 1));
            }
        }
        Ok(())
    }

    /// Removes one copy of a number, if there is any, and says whether it was the last.
    #[inline(always)]
    pub(super) fn remove(
        &mut self,
        simd: impl Select + Splice,
        arena: &mut Buffer,
        number: u64,
    ) -> Option<bool> {
        let found = self.find(simd, arena, number);
        if found.entries() == 0 {
            return None;
        }
        if found.entries() == COPIES && self.uncount_repeat(number) {
            return Some(false);
        }
        if let Some(at) = found.spill_at.filter(|_| found.spilled > 0) {
            self.spill.remove(at);
        } else {
            let was_full = self.layout.is_full(&self.home(arena)[found.line]);
            let base = number - self.layout.offset(found.spot);
            let heir = if was_full { self.take_heir(base) } else { None };
            let (layout, line) = self.line_mut(arena, found.line);
            layout.take(simd, line, found.place);
            if let Some(spot) = heir {
                layout.put(simd, line, layout.last_place(spot), spot);
            }
        }
        Some(found.entries() == 1)
    }

    /// Takes from the spill the smallest number that the line which starts at `base` had no room for.
    #[inline(always)]
    fn take_heir(&mut self, base: u64) -> Option<Spot> {
        let at = self.spill.rank(base);
        let heir = self.spill.get(at).filter(|heir| heir - base < self.layout.span())?;
        self.spill.remove(at);
        Some(self.layout.locate(heir).1)
    }

    fn uncount_repeat(&mut self, number: u64) -> bool {
        let Ok(at) = self.repeats.binary_search_by_key(&number, |repeat| repeat.0) else {
            return false;
        };
        self.repeats[at].1 -= 1;
        if self.repeats[at].1 == 0 {
            self.repeats.remove(at);
        }
        true
    }
}

fn copy_of<T: Copy>(items: &[T]) -> Result<Vec<T>> {
    let mut copy = Vec::new();
    reserve(&mut copy, items.len())?;
    copy.extend_from_slice(items);
    Ok(copy)
}

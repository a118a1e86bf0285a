//! Merging locators in one pass.
//!
//! Fingerprints are evenly spread, so a window of them holds a known number of pairs. Each window's
//! pairs are drawn from every input and sorted. Unlike a heap's, the cost of that a pair does not
//! grow with the inputs, and it puts renumbered places in order too.

use alloc::vec::Vec;
use core::ops::{Range, RangeInclusive};

use super::directory::fingerprint_bits;
use super::index::LocatorIndex;
use super::sort::{Pair, Sortable, Sorter};
use super::view::Locator;
use super::writer::{Gathered, Writer};
use crate::arch::dispatch;
use crate::error::Error;
use crate::partitioned::{Fetched, Part};
use crate::store::{Buffer, check_key_count, reserve, resize};

/// A window holds from half this many pairs to all.
const WINDOW: u64 = 8 << 10;

const DISORDERED: Error = Error::Damaged("its pages are not what its index says");

/// Merges locators without their keys, dropping or renumbering places on the way. It reads and writes
/// through the caller, so no locator need fit in memory. [`Locator::merge`] is the short form for
/// those that do.
///
/// The result has the shortest fingerprints of any input that is not empty. **It keeps the inputs'
/// rate only if they were built [with the capacity](crate::LocatorBuilder::with_capacity)** for all
/// its keys, and is then the very bytes that one such build would give.
///
/// ```
/// use cribble::{KeyHash, Locator, LocatorBuilder, LocatorMerger};
///
/// let mut builder = LocatorBuilder::with_capacity(0.01, 1_000_000)?;
/// builder.add(0, b"pear");
/// let old = builder.finish()?;
/// builder.add(0, b"pear");
/// builder.add(1, b"quince");
/// let files = [old, builder.finish()?];
///
/// let mut merged = Vec::new();
/// LocatorMerger::new().merge(
///     &[files[0].index(), files[1].index()],
///     |input, place| Some(10 * input as u32 + place),
///     |input, range| Ok(&files[input].as_bytes()[range.start as usize..range.end as usize]),
///     |bytes| Ok::<_, cribble::Error>(merged.extend(bytes)),
/// )?;
/// assert!(Locator::open(merged)?.places(KeyHash::of(b"pear")).eq([0, 10]));
/// # Ok::<(), cribble::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct LocatorMerger {
    most_bits: u32,
    read_size: u64,
}

impl LocatorMerger {
    /// A merger that keeps fingerprints as long as it can.
    pub fn new() -> Self {
        Self { most_bits: u64::BITS, read_size: 1 << 20 }
    }

    /// A merger that cuts fingerprints down to what so many distinct `keys` need for a rate. So parts
    /// can be built with room to spare, and give it back once the count is known.
    ///
    /// # Errors
    ///
    /// As [`LocatorBuilder::with_capacity`](crate::LocatorBuilder::with_capacity).
    pub fn with_capacity(fpr: f64, keys: u64) -> Result<Self, Error> {
        Ok(Self { most_bits: fingerprint_bits(fpr, keys)?, ..Self::new() })
    }

    /// The most bytes to read from an input at once, though never less than a page. The default is
    /// 1 MiB.
    pub fn set_read_size(&mut self, bytes: u64) {
        self.read_size = bytes;
    }

    /// Merges the locators that `inputs` are the indexes of, and returns the result's index.
    ///
    /// - `renumber(input, place)` gives a place's new number, or `None` to drop it. It need not keep
    ///   their order, and may give several the same number.
    /// - `read(input, range)` gives those bytes of a locator. Each is asked for once, in order, and
    ///   checked against its checksum.
    /// - `write` takes the result, in order.
    ///
    /// It holds one read and one page of each input, the result's index, about 1 MiB more, and up to 32
    /// bytes for each place of the key that has the most.
    ///
    /// # Errors
    ///
    /// Those of `read` and `write`, [`Error::Damaged`], [`Error::OutOfMemory`], [`Error::Mismatch`] if
    /// the hash tags differ, and [`Error::TooLarge`] from 1 TiB or for a key in over 2^24 places.
    /// What was written is then no locator.
    pub fn merge<B: AsRef<[u8]>, P: AsRef<[u8]>, E: From<Error>>(
        &mut self,
        inputs: &[LocatorIndex<B>],
        renumber: impl FnMut(usize, u32) -> Option<u32>,
        mut read: impl FnMut(usize, Range<u64>) -> Result<P, E>,
        mut write: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<LocatorIndex, E> {
        let (bits, hash_tag) = (self.bits_for(inputs), common_tag(inputs)?);
        let total = inputs.iter().fold(0u64, |sum, input| sum.saturating_add(input.pair_count()));
        let windows = total.div_ceil(WINDOW).max(2).next_power_of_two();
        let window_bits = bits.saturating_sub(windows.ilog2());

        let mut cursors = Vec::new();
        reserve(&mut cursors, inputs.len())?;
        for (number, input) in inputs.iter().enumerate() {
            let mut cursor = Cursor::new(input, bits, self.read_size);
            cursor.turn_page(|range| read(number, range))?;
            cursors.push(cursor);
        }
        let mut writer = Writer::new(bits, hash_tag);
        let pour =
            if window_bits <= u32::BITS { pour::<u64, _, _, _> } else { pour::<Pair, _, _, _> };
        pour(&mut cursors, window_bits, &mut writer, renumber, read, &mut write)?;
        if cursors.iter().any(|cursor| cursor.pairs_left > 0) {
            return Err(DISORDERED.into());
        }
        Ok(LocatorIndex::open_unverified(Buffer::copy_of(&writer.finish(write)?)?)?)
    }

    fn bits_for<B: AsRef<[u8]>>(&self, inputs: &[LocatorIndex<B>]) -> u32 {
        let bits = |input: &LocatorIndex<B>| input.footer.fingerprint_bits;
        let shortest = inputs.iter().filter(|input| input.pair_count() > 0).map(bits).min();
        let kept = shortest.or(inputs.iter().map(bits).max());
        kept.map_or(self.most_bits, |kept| kept.min(self.most_bits))
    }
}

impl Default for LocatorMerger {
    fn default() -> Self {
        Self::new()
    }
}

/// Gives the writer one window after another, each of `2^window_bits` fingerprints.
fn pour<T: Sortable + Default, B: AsRef<[u8]>, P: AsRef<[u8]>, E: From<Error>>(
    cursors: &mut [Cursor<B, P>],
    window_bits: u32,
    writer: &mut Writer,
    mut renumber: impl FnMut(usize, u32) -> Option<u32>,
    mut read: impl FnMut(usize, Range<u64>) -> Result<P, E>,
    mut write: impl FnMut(&[u8]) -> Result<(), E>,
) -> Result<(), E> {
    let (mut sorter, mut pairs, mut latest) = (Sorter::<T>::default(), Window::default(), None);
    while let Some(next) = cursors.iter().filter_map(Cursor::peek).min() {
        let (first, last) = (next >> window_bits << window_bits, next | ((1 << window_bits) - 1));
        if latest.replace(first) >= Some(first) {
            return Err(DISORDERED.into());
        }
        pairs.len = 0;
        for (number, cursor) in cursors.iter_mut().enumerate() {
            while cursor.peek().is_some_and(|key| (first..=last).contains(&key)) {
                cursor.take(first..=last, |place| renumber(number, place), &mut pairs)?;
                cursor.turn_page(|range| read(number, range))?;
            }
        }
        check_key_count(pairs.len as u64)?;
        writer.push(
            sorter.sort([&pairs.room[..pairs.len]].into_iter(), window_bits)?,
            first,
            &mut write,
        )?;
    }
    Ok(())
}

fn common_tag<B: AsRef<[u8]>>(inputs: &[LocatorIndex<B>]) -> Result<u8, Error> {
    let mut tags = inputs.iter().map(LocatorIndex::hash_tag);
    let first = tags.next().unwrap_or(0);
    tags.find(|&tag| tag != first).map_or(Ok(first), |other| {
        Err(Error::Mismatch { what: "hash tag", expected: first.into(), found: other.into() })
    })
}

impl Locator {
    /// Merges locators in memory, as a [`LocatorMerger`] does, whose word on the rate holds here too.
    /// `renumber(input, place)` gives a place's new number, or `None` to drop it.
    ///
    /// # Errors
    ///
    /// As [`LocatorMerger::merge`].
    pub fn merge<B: AsRef<[u8]>>(
        inputs: &[Locator<B>],
        renumber: impl FnMut(usize, u32) -> Option<u32>,
    ) -> Result<Self, Error> {
        let len =
            inputs.iter().fold(0usize, |len, input| len.saturating_add(input.as_bytes().len()));
        let (mut indexes, mut merged) = (Vec::new(), Gathered::new(len.saturating_add(len / 2))?);
        reserve(&mut indexes, inputs.len())?;
        indexes.extend(inputs.iter().map(Locator::index));
        let read = |input: usize, range: Range<u64>| {
            inputs[input].as_bytes().get(range.start as usize..range.end as usize).ok_or(DISORDERED)
        };
        LocatorMerger::new().merge(&indexes, renumber, read, |bytes| merged.write(bytes))?;
        Self::open_unverified(merged.finish()?)
    }
}

const MOST_PLACES: usize = 1 << 24;

/// How far the merge has come in one input.
struct Cursor<'a, B, P> {
    index: &'a LocatorIndex<B>,
    read_size: u64,
    fetched: Option<Fetched<P>>,
    next_page: usize,
    /// The current page's, of which so many are `taken`.
    items: Vec<Pair>,
    taken: usize,
    keys: Vec<u64>,
    /// The bits that a fingerprint loses in the result.
    cut: u32,
    /// It bounds the work that a forged run can cause.
    pairs_left: u64,
}

impl<'a, B: AsRef<[u8]>, P: AsRef<[u8]>> Cursor<'a, B, P> {
    fn new(index: &'a LocatorIndex<B>, bits: u32, read_size: u64) -> Self {
        let (cut, pairs_left) =
            (index.footer.fingerprint_bits.saturating_sub(bits), index.pair_count());
        let (fetched, next_page, items, taken, keys) = Default::default();
        Self { index, read_size, fetched, next_page, items, taken, keys, cut, pairs_left }
    }

    /// The next fingerprint, as the result will have it.
    fn peek(&self) -> Option<u64> {
        self.items.get(self.taken).map(|item| item.key >> self.cut)
    }

    /// Moves on to the next page, if this one is used up and there is another.
    fn turn_page<E: From<Error>>(
        &mut self,
        mut read: impl FnMut(Range<u64>) -> Result<P, E>,
    ) -> Result<(), E> {
        let parts = self.index.parts();
        while self.taken >= self.items.len()
            && let [entry, later @ ..] = parts.entries.get(self.next_page..).unwrap_or_default()
        {
            if self.fetched.as_ref().is_none_or(|run| run.partitions().end <= self.next_page) {
                let Range { start, end } = entry.range();
                let ends = later.iter().map(|entry| entry.range().end);
                let near = |next: &u64| (end..=start.saturating_add(self.read_size)).contains(next);
                let end = ends.take_while(near).last().unwrap_or(end);
                // Letting go comes first, so that two reads are not held at once.
                self.fetched = None;
                self.fetched = Some(parts.verify(start, read(start..end)?)?);
            }
            let (entry, page) = parts.find(self.fetched.as_slice(), self.next_page)?;
            let (keys, items) = (&mut self.keys, &mut self.items);
            dispatch!(self.index.backend, |_simd| entry.read(page, keys, items))?;
            (self.next_page, self.taken) = (self.next_page + 1, 0);
        }
        Ok(())
    }

    /// Adds the page's next pairs to `pairs`, while their fingerprints are in the `window`.
    #[inline(never)]
    fn take<T: Sortable + Default>(
        &mut self,
        window: RangeInclusive<u64>,
        mut renumber: impl FnMut(u32) -> Option<u32>,
        pairs: &mut Window<T>,
    ) -> Result<(), Error> {
        let (mut rest, cut) = (&self.items[self.taken..], self.cut);
        let (start, span) =
            (window.start() << cut, (window.end() - window.start()) << cut | ((1 << cut) - 1));
        let inside = |item: Pair| item.key.wrapping_sub(start) <= span;
        while let [first, ..] = rest {
            let mut latest = Pair { key: !first.key, place: 0 };
            // One test for a repeat, since whether the key changes is hard to foresee.
            let plain = rest.iter().copied().take_while(|&item| {
                let before = core::mem::replace(&mut latest, item);
                inside(item) && (item.key ^ before.key) | u64::from(item.place ^ before.place) != 0
            });
            let count = pairs.extend(plain, rest.len(), cut, &mut renumber)?;
            self.pairs_left = self.pairs_left.checked_sub(count as u64).ok_or(DISORDERED)?;
            rest = &rest[count..];
            match *rest {
                [again, end, ..] if inside(again) => {
                    let Pair { key, place } = again;
                    let run = (place..end.place).map(|before| Pair { key, place: before + 1 });
                    let len = run.len();
                    // A run of any length is stored in a few bytes, and here takes memory for each.
                    if pairs.len.saturating_add(len) > MOST_PLACES {
                        return Err(Error::TooLarge("a merge takes a key in at most 2^24 places"));
                    }
                    self.pairs_left = self.pairs_left.checked_sub(len as u64).ok_or(DISORDERED)?;
                    pairs.extend(run, len, cut, &mut renumber)?;
                    rest = &rest[2..];
                }
                _ => break,
            }
        }
        self.taken = self.items.len() - rest.len();
        Ok(())
    }
}

/// The pairs of a window are the first `len`. Pushing to a vector would check its room for each.
#[derive(Default)]
struct Window<T> {
    room: Vec<T>,
    len: usize,
}

impl<T: Sortable + Default> Window<T> {
    /// Adds those of at `most` so many `pairs` whose places are kept. Returns how many it was given.
    #[inline(always)]
    fn extend(
        &mut self,
        pairs: impl Iterator<Item = Pair>,
        most: usize,
        cut: u32,
        mut renumber: impl FnMut(u32) -> Option<u32>,
    ) -> Result<usize, Error> {
        if self.room.len() - self.len < most {
            resize(&mut self.room, self.len.saturating_add(most), T::default)?;
        }
        let (room, mut kept, mut given) = (&mut self.room[self.len..], 0, 0);
        for Pair { key, place } in pairs {
            let place = renumber(place);
            room[kept] = T::new(key >> cut, place.unwrap_or(0));
            (kept, given) = (kept + usize::from(place.is_some()), given + 1);
        }
        self.len += kept;
        Ok(given)
    }
}

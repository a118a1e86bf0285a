//! A page: the places of a stretch of keys, and its entry in the index.
//!
//! A page's items are the numbers `key << place_bits | place`, as one [sequence](super::sequence).
//! There `key` is how far a fingerprint lies after the page's first. Where keys have several places
//! each, it is smaller to list those distances once, in a sequence before the items, and for `key` to
//! be a rank in that list.
//!
//! Three or more places in a row, from `a` to `b`, are the items `a, a, b`.

use alloc::vec::Vec;
use core::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

use super::sequence::{Numbers, Shape};
use super::sort::Pair;
use crate::arch::Select;
use crate::error::Result;
use crate::partitioned::Part;
use crate::store::{le_u64, resize};

pub(super) const ENTRY_LEN: usize = 32;
pub(super) const OFFSET_BITS: u32 = 40;

/// An item on its way into a page.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Item {
    pub key: u64,
    pub place: u32,
    /// It goes up by one at each new key, and wraps.
    pub rank: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Layout {
    /// Empty where the items hold distances themselves.
    keys: Shape,
    items: Shape,
    place_bits: u32,
}

impl Layout {
    /// The smaller layout of some `items`, which have no place above `highest`.
    pub(super) fn new(items: &[Item], highest: u32) -> Self {
        let (first, last) = (items[0], items[items.len() - 1]);
        let (span, keys) = (last.key - first.key, last.rank.wrapping_sub(first.rank) as usize + 1);
        let place_bits = u32::BITS - highest.leading_zeros();
        let up_to = |key: u64| Shape::new(items.len(), key << place_bits | u64::from(last.place));
        let ranked =
            Self { keys: Shape::new(keys, span), items: up_to(keys as u64 - 1), place_bits };
        let direct = Self { keys: Shape::default(), items: up_to(span), place_bits };
        let fits = span.leading_zeros() >= place_bits;
        if fits && direct.bytes() <= ranked.bytes() { direct } else { ranked }
    }

    pub(super) fn items(self) -> usize {
        self.items.len()
    }

    #[inline(always)]
    pub(super) fn bytes(self) -> usize {
        self.keys.bytes() + self.items.bytes()
    }

    /// Appends the page to `out`, which has room for it.
    #[inline(always)]
    pub(super) fn write(self, items: &[Item], out: &mut Vec<u8>) {
        let first = items[0];
        let number = |key: u64, item: &Item| key << self.place_bits | u64::from(item.place);
        if self.keys.len() == 0 {
            return self.items.write(items.iter().map(|it| number(it.key - first.key, it)), out);
        }
        let lists = items.chunk_by(|a, b| a.key == b.key);
        self.keys.write(lists.map(|list| list[0].key - first.key), out);
        let rank = |item: &Item| u64::from(item.rank.wrapping_sub(first.rank));
        self.items.write(items.iter().map(|item| number(rank(item), item)), out);
    }

    #[inline(always)]
    fn item_bytes(self, page: &[u8]) -> &[u8] {
        page.get(self.keys.bytes()..).unwrap_or_default()
    }
}

/// ```text
/// 0                   8        13           14     19      24         32
/// | first fingerprint | offset | place bits | keys | items | checksum |
/// ```
///
/// The layout is here and not in the page, so that a lookup knows what to prefetch before it has
/// touched the page. The methods take bytes that start with the page, and may go on after it.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub(super) struct Entry(pub [u8; ENTRY_LEN]);

impl Entry {
    pub(super) fn new(first: u64, offset: u64, layout: Layout, page: &[u8]) -> Self {
        let mut entry = [0; ENTRY_LEN];
        entry[..8].copy_from_slice(&first.to_le_bytes());
        entry[8..13].copy_from_slice(&offset.to_le_bytes()[..5]);
        entry[13] = layout.place_bits as u8;
        entry[14..19].copy_from_slice(&layout.keys.to_bytes());
        entry[19..24].copy_from_slice(&layout.items.to_bytes());
        entry[24..].copy_from_slice(&xxh3_64(page).to_le_bytes());
        Self(entry)
    }

    #[inline(always)]
    pub(super) fn first(&self) -> u64 {
        le_u64(&self.0, 0)
    }

    #[inline(always)]
    pub(super) fn offset(&self) -> u64 {
        le_u64(&self.0, 8) % (1 << OFFSET_BITS)
    }

    #[inline(always)]
    fn layout(&self) -> Layout {
        let shape = |at: usize| Shape::from_bytes(core::array::from_fn(|i| self.0[at + i]));
        Layout { keys: shape(14), items: shape(19), place_bits: u32::BITS.min(self.0[13].into()) }
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, page: &[u8], fingerprint: u64) {
        let (layout, mut key) = (self.layout(), fingerprint.wrapping_sub(self.first()));
        if layout.keys.len() > 0 {
            key = layout.keys.prefetch(page, key) as u64;
        }
        layout.items.prefetch(layout.item_bytes(page), key << layout.place_bits);
    }

    /// The places that the page has for a fingerprint.
    #[inline(always)]
    pub(super) fn list<'a>(&self, simd: impl Select, page: &'a [u8], fingerprint: u64) -> List<'a> {
        let (layout, mut key) = (self.layout(), fingerprint.wrapping_sub(self.first()));
        if layout.keys.len() > 0 {
            let mut keys = layout.keys.seek(simd, page, key);
            if keys.next_from(key) != Some(key) {
                return List::default();
            }
            key = keys.rank() as u64 - 1;
        }
        let (base, place_bits) = (key << layout.place_bits, layout.place_bits);
        if base >> place_bits != key {
            return List::default();
        }
        let items = layout.items.seek(simd, layout.item_bytes(page), base);
        List { items, base, places: 1 << place_bits, run: 0..0 }
    }

    /// Replaces `items` with all of the page's. `keys` is scratch.
    #[inline(always)]
    pub(super) fn read(
        &self,
        page: &[u8],
        keys: &mut Vec<u64>,
        items: &mut Vec<Pair>,
    ) -> Result<()> {
        let (layout, first) = (self.layout(), self.first());
        resize(keys, layout.keys.len(), || 0)?;
        resize(items, layout.items.len(), Pair::default)?;
        layout.keys.read(page, keys, |distance| first.wrapping_add(distance));
        let (bytes, bits, keys) = (layout.item_bytes(page), layout.place_bits, &keys[..]);
        let pair = |key, number: u64| Pair { key, place: (number & ((1 << bits) - 1)) as u32 };
        if keys.is_empty() {
            layout.items.read(bytes, items, |it| pair(first.wrapping_add(it >> bits), it));
        } else {
            layout
                .items
                .read(bytes, items, |it| pair(*keys.get((it >> bits) as usize).unwrap_or(&0), it));
        }
        Ok(())
    }
}

impl Part for Entry {
    #[inline]
    fn range(&self) -> Range<u64> {
        self.offset()..self.offset() + self.layout().bytes() as u64
    }

    fn matches(&self, page: &[u8]) -> bool {
        le_u64(&self.0, 24) == xxh3_64(page)
    }
}

/// One key's places in one page.
#[derive(Clone, Default)]
pub(super) struct List<'a> {
    items: Numbers<'a>,
    /// The key's items are `base..base + places`.
    base: u64,
    places: u64,
    /// The places still to give of the latest item or run. It ends at zero before the first.
    run: Range<u64>,
}

impl List<'_> {
    #[inline(always)]
    fn item(&mut self) -> Option<u64> {
        let place = self.items.next_from(self.base)? - self.base;
        (place < self.places).then_some(place)
    }
}

impl Iterator for List<'_> {
    type Item = u32;

    #[inline(always)]
    fn next(&mut self) -> Option<u32> {
        if self.run.is_empty() {
            let place = self.item()?;
            let repeats = place + 1 == self.run.end;
            self.run = if repeats { place + 1..self.item()? + 1 } else { place..place + 1 };
        }
        self.run.next().map(|place| place as u32)
    }
}

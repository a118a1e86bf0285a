//! From sorted pairs to the stored bytes, in one pass. The bytes depend on the distinct pairs alone,
//! and not on how they were cut into stretches.

use alloc::vec::Vec;

use xxhash_rust::xxh3::Xxh3;

use super::directory::Footer;
use super::page::{ENTRY_LEN, Entry, Item, Layout, OFFSET_BITS};
use super::sequence::PAGE;
use super::sort::Sortable;
use crate::arch::{Backend, dispatch};
use crate::error::Error;
use crate::store::{Buffer, reserve, resize};

/// The bytes that gather before a write.
const WRITE_SIZE: usize = 128 << 10;

pub(super) struct Writer {
    footer: Footer,
    /// The first `len` are in no page yet.
    items: Vec<Item>,
    len: usize,
    /// Those that have not been written yet.
    pages: Vec<u8>,
    index: Vec<u8>,
    checksum: Xxh3,
}

impl Writer {
    pub(super) fn new(fingerprint_bits: u32, hash_tag: u8) -> Self {
        let footer = Footer { fingerprint_bits, hash_tag, ..Footer::default() };
        let (items, pages, index) = Default::default();
        Self { footer, items, len: 0, pages, index, checksum: Xxh3::new() }
    }

    /// Takes all the pairs of some fingerprints, in order, and after those that it has. They may repeat.
    /// All their fingerprints have the bits of `shared`, which the pairs need not hold.
    pub(super) fn push<E: From<Error>>(
        &mut self,
        pairs: &[impl Sortable],
        shared: u64,
        write: impl FnOnce(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        self.add_items(pairs, shared)?;
        self.make_pages(false)?;
        if self.pages.len() >= WRITE_SIZE {
            write(&self.pages)?;
            self.pages.clear();
        }
        Ok(())
    }

    /// Writes the last pages and the index, which it returns too.
    pub(super) fn finish<E: From<Error>>(
        mut self,
        mut write: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<Vec<u8>, E> {
        self.make_pages(true)?;
        self.footer.seal(&mut self.index, |end| {
            self.checksum.update(end);
            self.checksum.digest()
        })?;
        write(&self.pages)?;
        write(&self.index).map(|()| self.index)
    }

    fn add_items(&mut self, pairs: &[impl Sortable], shared: u64) -> Result<(), Error> {
        let Some(first) = pairs.first() else { return Ok(()) };
        if self.items.len() < self.len + pairs.len() {
            resize(&mut self.items, self.len + pairs.len(), Item::default)?;
        }
        let (items, before) = (&mut self.items[self.len..], self.footer.keys as u32);
        let mut latest = Item { key: !(shared | first.key()), place: 0, rank: before };
        // Where the latest run's items start and end.
        let (mut len, mut run, mut repeats) = (0, 0..0, 0);
        for pair in pairs {
            let (key, place) = (shared | pair.key(), pair.place());
            let step = place.wrapping_sub(latest.place);
            // One test, since whether the key changes is hard to foresee.
            let is_near = (key ^ latest.key) | u64::from(step / 2) == 0;
            latest =
                Item { key, place, rank: latest.rank.wrapping_add((key != latest.key).into()) };
            if is_near {
                // A repeat, or the next place of a run, whose items go `a`, then `a, b`, then `a, a, b`.
                if step == 0 {
                    repeats += 1;
                    continue;
                }
                if run.end != len {
                    run.start = len - 1;
                }
                len = len.min(run.start + 2);
                items[len - 1] = items[run.start];
                run.end = len + 1;
            }
            items[len] = latest;
            len += 1;
        }
        self.len += len;
        self.footer.keys += u64::from(latest.rank.wrapping_sub(before));
        self.footer.pairs += pairs.len() as u64 - repeats;
        Ok(())
    }

    fn make_pages(&mut self, all: bool) -> Result<(), Error> {
        let mut rest = &self.items[..self.len];
        while let Some(layout) = next_page(rest, all) {
            let (items, start) = (&rest[..layout.items()], self.pages.len());
            let offset = self.footer.page_bytes;
            self.footer.page_bytes += layout.bytes() as u64;
            if self.footer.page_bytes >> OFFSET_BITS != 0 {
                return Err(Error::TooLarge("a locator's pages take less than 1 TiB"));
            }
            let out = &mut self.pages;
            reserve(out, layout.bytes())?;
            dispatch!(Backend::best(), |_simd| layout.write(items, out));
            let page = &self.pages[start..];
            self.checksum.update(page);
            reserve(&mut self.index, ENTRY_LEN)?;
            self.index.extend(Entry::new(items[0].key, offset, layout, page).0);
            self.footer.pages += 1;
            rest = &rest[items.len()..];
        }
        let (left, len) = (self.len - rest.len()..self.len, rest.len());
        self.items.copy_within(left, 0);
        self.len = len;
        Ok(())
    }
}

/// The page that `items` start with. Unless they are `all` there will be, there is none while more
/// items could change it.
fn next_page(items: &[Item], all: bool) -> Option<Layout> {
    let (mut len, mut highest) = (1, items.first()?.place);
    for step in [128, 16, 1] {
        loop {
            if !all && len + step >= items.len() {
                return None;
            }
            let end = items.len().min(len + step);
            let higher = items[len..end].iter().fold(highest, |bits, item| bits | item.place);
            if end == len || Layout::new(&items[..end], higher).bytes() > PAGE {
                break;
            }
            (len, highest) = (end, higher);
        }
    }
    // A key's places are parted only if no page would hold them, and a run's three items never.
    let ends_key = |&end: &usize| items.get(end).is_none_or(|next| next.key != items[end - 1].key);
    let ends_run = |&end: &usize| items[end - 2] != items[end - 1] && items[end - 1] != items[end];
    let mut most = len;
    loop {
        let end = (1..=most).rev().find(ends_key).or_else(|| (2..=most).rev().find(ends_run));
        let end = end.expect("a page holds hundreds of items");
        let layout = Layout::new(&items[..end], highest);
        // Rounding can make fewer items a byte or two larger.
        if layout.bytes() <= PAGE {
            return Some(layout);
        }
        most = end - 1;
    }
}

/// Where a locator that stays in memory is written. Its length is known only at the end.
pub(super) struct Gathered {
    /// A vector would be on small pages, whose faults take a tenth of a merge.
    room: Buffer,
    len: usize,
}

impl Gathered {
    pub(super) fn new(likely_len: usize) -> Result<Self, Error> {
        Ok(Self { room: Buffer::zeroed(likely_len)?, len: 0 })
    }

    pub(super) fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let end = self.len + bytes.len();
        if end > self.room.len() {
            let mut larger = Buffer::zeroed(end.saturating_add(end / 2))?;
            larger.bytes_mut()[..self.len].copy_from_slice(&self.room[..self.len]);
            self.room = larger;
        }
        self.room.bytes_mut()[self.len..end].copy_from_slice(bytes);
        self.len = end;
        Ok(())
    }

    pub(super) fn finish(self) -> Result<Buffer, Error> {
        Buffer::copy_of(&self.room[..self.len])
    }
}

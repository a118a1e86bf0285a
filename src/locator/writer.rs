//! From sorted pairs to the stored bytes, in one pass. The bytes depend on the distinct pairs alone,
//! and not on how they were cut into stretches.

use alloc::vec::Vec;

use xxhash_rust::xxh3::Xxh3;

use super::directory::Footer;
use super::page::{ENTRY_LEN, Entry, Layout, OFFSET_BITS, PAGE};
use super::sequence::SLACK;
use super::sort::{Pair, key_changes};
use crate::error::{Error, Result};
use crate::store::{reserve, resize};

pub(super) struct Writer {
    footer: Footer,
    /// The items that are in no page yet.
    items: Vec<Pair>,
    /// The pages that have not been taken away.
    pub pages: Vec<u8>,
    index: Vec<u8>,
    checksum: Xxh3,
}

impl Writer {
    pub(super) fn new(fingerprint_bits: u32, hash_tag: u8) -> Self {
        let footer = Footer { fingerprint_bits, hash_tag, ..Footer::default() };
        let (items, pages, index) = Default::default();
        Self { footer, items, pages, index, checksum: Xxh3::new() }
    }

    /// Takes all the pairs of some fingerprints, in order, and after those that it has. They may repeat.
    pub(super) fn push(&mut self, pairs: &[Pair]) -> Result<()> {
        let Some((&first, rest)) = pairs.split_first() else { return Ok(()) };
        let items = &mut self.items;
        reserve(items, pairs.len())?;
        items.push(first);
        let (mut latest, mut run, mut keys, mut repeats) = (first, 1, 1, 0);
        for &pair in rest {
            let (step, end) = (pair.place.wrapping_sub(latest.place), items.len());
            keys += u64::from(pair.key != latest.key);
            // One branch, since whether the key changes is hard to foresee.
            if (pair.key ^ latest.key) | u64::from(step / 2) != 0 {
                run = 1;
                items.push(pair);
            } else if step == 0 {
                repeats += 1;
            } else if run == 3 {
                items[end - 1] = pair;
            } else {
                items[end - 1] = items[end - run];
                items.push(pair);
                run += 1;
            }
            latest = pair;
        }
        self.footer.keys += keys;
        self.footer.pairs += pairs.len() as u64 - repeats;
        self.write_pages(false)
    }

    /// Writes the last pages, and returns the index that follows them.
    pub(super) fn finish(&mut self) -> Result<Vec<u8>> {
        self.write_pages(true)?;
        let mut index = core::mem::take(&mut self.index);
        self.footer.seal(&mut index, |end| {
            self.checksum.update(end);
            self.checksum.digest()
        })?;
        Ok(index)
    }

    fn write_pages(&mut self, all: bool) -> Result<()> {
        let mut rest = &self.items[..];
        while let Some(layout) = next_page(rest, all) {
            let (items, start) = (&rest[..layout.items()], self.pages.len());
            let offset = self.footer.page_bytes;
            self.footer.page_bytes += layout.bytes() as u64;
            if self.footer.page_bytes >> OFFSET_BITS != 0 {
                return Err(Error::TooLarge("a locator's pages take less than 1 TiB"));
            }
            resize(&mut self.pages, start + layout.bytes() + SLACK, || 0)?;
            layout.write(items, &mut self.pages[start..]);
            self.pages.truncate(start + layout.bytes());
            let page = &self.pages[start..];
            self.checksum.update(page);
            reserve(&mut self.index, ENTRY_LEN)?;
            self.index.extend(Entry::new(items[0].key, offset, layout, page).0);
            self.footer.pages += 1;
            rest = &rest[items.len()..];
        }
        self.items.drain(..self.items.len() - rest.len());
        Ok(())
    }
}

/// The page that `items` start with. Unless they are `all` there will be, there is none while more
/// items could change it.
fn next_page(items: &[Pair], all: bool) -> Option<Layout> {
    let (mut len, mut keys, mut highest) = (1, 1, items.first()?.place);
    for step in [128, 16, 1] {
        loop {
            if !all && len + step >= items.len() {
                return None;
            }
            let end = items.len().min(len + step);
            let more_keys = keys + key_changes(&items[len - 1..end]);
            let higher = items[len..end].iter().fold(highest, |bits, item| bits | item.place);
            if end == len || Layout::new(&items[..end], more_keys, higher).bytes() > PAGE {
                break;
            }
            (len, keys, highest) = (end, more_keys, higher);
        }
    }
    // A key's places are parted only if no page would hold them, and a run's three items never.
    let ends_key = |&end: &usize| items.get(end).is_none_or(|next| next.key != items[end - 1].key);
    let ends_run = |&end: &usize| items[end - 2] != items[end - 1] && items[end - 1] != items[end];
    let mut most = len;
    loop {
        let end = (1..=most).rev().find(ends_key).or_else(|| (2..=most).rev().find(ends_run));
        let end = end.expect("a page holds hundreds of items");
        let layout = Layout::new(&items[..end], keys - key_changes(&items[end - 1..len]), highest);
        // Rounding can make fewer items a byte or two larger.
        if layout.bytes() <= PAGE {
            return Some(layout);
        }
        most = end - 1;
    }
}

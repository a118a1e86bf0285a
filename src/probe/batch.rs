//! The forms of a batch beside the plain one: drawn from an iterator, as a bitmap, and as a selection.

use crate::key::CHUNK;

/// Items in one batch. They wait on the stack, and the pipeline drains once for them all.
pub(super) const ITEMS: usize = 256;

/// The answers to `items`. `probe` takes up to [`ITEMS`] of them, and returns how many it answered.
pub(super) fn answers<I: Iterator>(
    items: I,
    mut probe: impl FnMut(&mut core::iter::Fuse<I>, &mut [bool; ITEMS]) -> usize,
) -> impl Iterator<Item = bool> {
    let (mut items, mut ready, mut unread) = (items.fuse(), [false; ITEMS], 0..0);
    core::iter::from_fn(move || {
        if unread.is_empty() {
            unread = 0..probe(&mut items, &mut ready);
        }
        unread.next().map(|at| ready[at])
    })
}

/// Overwrites `slots` from `items` until either ends, and returns how many it wrote.
#[inline]
pub(super) fn fill<T>(slots: &mut [T], items: impl Iterator<Item = T>) -> usize {
    slots.iter_mut().zip(items).fold(0, |count, (slot, item)| {
        *slot = item;
        count + 1
    })
}

pub(super) fn fill_bitmap<T>(items: &[T], bitmap: &mut [u8], probe: impl Fn(&[T], &mut [bool])) {
    assert_eq!(items.len().div_ceil(8), bitmap.len(), "a bitmap needs one bit for each key");
    for (items, bitmap) in items.chunks(CHUNK).zip(bitmap.chunks_mut(CHUNK / 8)) {
        let mut answers = [false; CHUNK];
        probe(items, &mut answers[..items.len()]);
        for (byte, eight) in bitmap.iter_mut().zip(answers.as_chunks::<8>().0) {
            // The product moves bit 8i to bit 56 + i, and no two of its terms collide.
            let spread = u64::from_le_bytes(eight.map(u8::from));
            *byte = (spread.wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
        }
    }
}

pub(super) fn narrow<T: Copy + Default>(
    items: &[T],
    selection: &mut [u32],
    probe: impl Fn(&[T], &mut [bool]),
) -> usize {
    let mut picked = [T::default(); CHUNK];
    let mut answers = [false; CHUNK];
    let mut kept = 0;
    for from in (0..selection.len()).step_by(CHUNK) {
        let count = CHUNK.min(selection.len() - from);
        for (item, &index) in picked.iter_mut().zip(&selection[from..]) {
            *item = items[index as usize];
        }
        probe(&picked[..count], &mut answers[..count]);
        for (i, &answer) in answers[..count].iter().enumerate() {
            selection[kept] = selection[from + i];
            kept += usize::from(answer);
        }
    }
    kept
}

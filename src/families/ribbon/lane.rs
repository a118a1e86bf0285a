//! One thread's work on a ribbon: eliminating a run of buckets, and substituting back through one.

use alloc::vec::Vec;
use core::ops::Range;

use super::layout::{KEPT_RANKS, equation, place};
use crate::arch::Simd;
use crate::arch::kernels::ribbon_band::{Band, substitute};
use crate::arch::kernels::ribbon_window::keep_scalar;
use crate::build::distinct;
use crate::error::Result;
use crate::families::Shape;
use crate::store::reserve;

/// Keeps a bucket's reduced rows from overwriting its own keys, which bumping still needs.
pub(super) const GAP: usize = 256;

/// A layer's buckets come in sections of so many, which is a million keys or two. Between two, one
/// bucket bumps all its keys, so no equation joins them and threads can solve them apart. That
/// leaves under one block empty.
pub(super) const SECTION: u32 = 1 << 15;

#[derive(Clone, Copy, Default)]
pub(super) struct Bucket {
    pub rows: u8,
    pub threshold: u8,
}

/// The memory in which consecutive buckets of one layer are eliminated.
pub(super) struct Lane<'a, const W: usize> {
    /// Reduced rows grow from the front. The keys wait at the back, and are used up before the rows
    /// reach them.
    pub rows_and_keys: &'a mut [u64],
    pub fingerprints: &'a mut [u32],
    /// The lane's own, the first of which is bucket `first` of the layer's `layer_size`.
    pub buckets: &'a mut [Bucket],
    pub first: u32,
    pub layer_size: u32,
    pub band: &'a mut Band<W>,
    pub rows: usize,
    /// How many keys are waiting.
    pub keys: usize,
}

impl<const W: usize> Lane<'_, W> {
    pub(super) fn range(&self) -> Range<u32> {
        self.first..self.first + self.buckets.len() as u32
    }

    pub(super) fn waiting(&mut self) -> &mut [u64] {
        let from = self.rows_and_keys.len() - self.keys;
        &mut self.rows_and_keys[from..]
    }

    /// Eliminates the next `buckets`, whose keys are sorted.
    #[inline(always)]
    pub(super) fn eliminate<S: Simd>(
        &mut self,
        s: S,
        buckets: Range<u32>,
        bumped: &mut Vec<u64>,
    ) -> Result<()> {
        let (size, band) = (self.layer_size, &mut *self.band);
        for bucket in buckets {
            let from = self.rows_and_keys.len() - self.keys;
            let (done, later) = self.rows_and_keys.split_at_mut(from);
            let count = later.iter().take_while(|&&key| place(key, size).0 == bucket).count();
            self.keys -= count;
            let mut keys = &mut later[..count];
            if count > Band::<W>::MAX_ROWS {
                keys = distinct(keys);
            }
            let divides = (bucket + 1).is_multiple_of(SECTION) && bucket + 1 < size;
            let tried = if divides { 0 } else { keys.len().min(Band::<W>::MAX_ROWS) };
            for (row, &key) in keys[..tried].iter().enumerate() {
                let (coefficients, fingerprint) = equation(key);
                band.set_row(row, coefficients, fingerprint);
                keep_scalar();
            }
            let rows = &mut done[self.rows * (W / 2)..][..tried * (W / 2)];
            let rows = bytemuck::cast_slice_mut::<_, u32>(rows).as_chunks_mut().0;
            let mut kept = band.eliminate(s, rows, &mut self.fingerprints[self.rows..][..tried]);
            let mut threshold = 0;
            if let Some(&refused) = keys.get(kept) {
                // Take the mildest threshold that bumps the refused key, and all that it bumps.
                let rank = |key| if divides { 0 } else { place(key, size).1 };
                threshold = KEPT_RANKS.iter().filter(|&&ranks| rank(refused) < ranks).count();
                while kept > 0 && rank(keys[kept - 1]) >= KEPT_RANKS[threshold] {
                    kept -= 1;
                }
                band.keep(kept);
                reserve(bumped, keys.len() - kept)?;
                bumped.extend_from_slice(&keys[kept..]);
            }
            self.rows += kept;
            self.buckets[(bucket - self.first) as usize] =
                Bucket { rows: kept as u8, threshold: threshold as u8 };
        }
        Ok(())
    }
}

/// Writes `blocks` into `stored`, which starts with the first. The rows are those of their buckets,
/// and no equation joins them to other blocks.
#[inline(always)]
pub(super) fn write_blocks<S: Simd, const W: usize>(
    s: S,
    (shape, buckets): (Shape, &[Bucket]),
    (all_rows, fingerprints): (&[[u32; W]], &[u32]),
    blocks: Range<usize>,
    stored: &mut [u8],
) {
    // The window's solution, for each group of eight columns. Free slots stay zero, which makes
    // the solution unique, whatever order the keys came in.
    let mut solution = [[[0; 8]; W]; 4];
    let solution = &mut solution[..shape.groups() as usize];
    let (mut end, base) = (all_rows.len(), shape.block_offset(W, blocks.start as u32));
    for block in blocks.rev() {
        // The bucket before a block has the last pivots in it.
        let count = block.checked_sub(1).map_or(0, |bucket| buckets[bucket].rows);
        let rows = end - usize::from(count)..end;
        end = rows.start;
        let columns = shape.columns_of(block as u32) as usize;
        let stored = &mut stored[4 * (shape.block_offset(W, block as u32) - base) as usize..];
        for (group, window) in solution.iter_mut().enumerate() {
            substitute(s, window, &all_rows[rows.clone()], &fingerprints[rows.clone()], group);
            let len = 4 * columns.saturating_sub(8 * group).min(8);
            for part in 0..W / 2 {
                let finished = s.le_bytes(s.load(&window[W / 2 + part]));
                stored[4 * part * columns + 32 * group..][..len].copy_from_slice(&finished[..len]);
                window[W / 2 + part] = core::mem::take(&mut window[part]);
            }
        }
    }
}

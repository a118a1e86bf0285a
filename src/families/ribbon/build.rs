//! Building a ribbon.
//!
//! 1. Sort the keys by bucket, and within it by how soon a threshold would bump them.
//! 2. Eliminate bucket by bucket. A bucket's rows fill what is left of its first block and spill into
//!    its second. At the first row that contradicts the rest, take the mildest threshold that bumps it.
//! 3. Repeat with the bumped keys, under a remixed hash, as the next layer. It starts in the block
//!    where the last one ended, so only the filter's very end has slots to spare.
//! 4. Choose the columns, now that the share of absent keys in each block is known. The first blocks
//!    get one fewer, as many as the spec allows.
//! 5. Substitute from the last row back, for eight columns at once.
//!
//! Free slots are zero, and the set of pivots depends only on the equations, so keys in any order make
//! the same bytes. Threads take whole [`SECTION`]s, which no equation crosses. Their dividers cost
//! under 0.01% of the space, and are there with one thread too.

use alloc::vec;
use alloc::vec::Vec;
use core::mem::{swap, take};

use super::lane::{Bucket, GAP, Lane, SECTION, write_blocks};
use super::layout::{KEPT_RANKS, MAX_LAYERS};
use super::model;
use super::sort::{ONE_PASS, Offered, Sorter, Stretches};
use crate::arch::kernels::ribbon_band::Band;
use crate::arch::{Backend, dispatch};
use crate::build::{Hashes, Scratch, for_each, share, threads};
use crate::error::{Error, Result};
use crate::families::rate::Goal;
use crate::families::{Region, Shape};
use crate::store::{reserve, resize};

/// The state of a build. Its memory serves the next build too.
#[derive(Default)]
pub(crate) struct Solver {
    /// Reduced rows fill these from the front, and the rest is the next layer's [`Lane`]s.
    rows_and_keys: Scratch<u64>,
    fingerprints: Scratch<u32>,
    rows: usize,
    buckets: Vec<Bucket>,
    layers: Vec<u32>,
    /// One of each for every lane.
    sorters: Vec<Sorter>,
    bumped: Vec<Vec<u64>>,
    /// The bucket and the row at which each lane after a layer's first starts.
    cuts: Vec<(usize, usize)>,
}

impl Solver {
    /// Finds each key a layer and a pivot. That settles all but the number of columns.
    pub(crate) fn eliminate<const W: usize>(
        &mut self,
        hashes: Hashes,
        backend: Backend,
    ) -> Result<()> {
        let keys = hashes.len();
        let lanes = model::lanes(model::layer_size(W, keys as u64));
        self.rows_and_keys.fit(keys.saturating_mul(W / 2).saturating_add(GAP * lanes))?;
        self.fingerprints.fit(keys)?;
        self.rows = 0;
        self.buckets.clear();
        self.layers.clear();
        self.cuts.clear();
        reserve(&mut self.buckets, keys / (15 * W) + 8)?;
        reserve(&mut self.layers, MAX_LAYERS.into())?;
        resize(&mut self.sorters, lanes, Sorter::default)?;
        resize(&mut self.bumped, lanes, Vec::new)?;
        if keys == 0 {
            // One bucket that bumps everything to a layer that is not there says no.
            self.buckets.push(Bucket { rows: 0, threshold: 3 });
            self.layers.push(1);
            return Ok(());
        }
        let (mut band, mut first) = (Band::<W>::new(), Some(Offered::All(hashes, lanes)));
        for _ in 0..MAX_LAYERS {
            let keys = first.unwrap_or(Offered::Bumped(&self.bumped)).len();
            let size = model::layer_size(W, keys as u64);
            self.layers.push(size);
            let buckets = self.buckets.len() + size as usize;
            resize(&mut self.buckets, buckets, Bucket::default)?;
            if keys <= ONE_PASS {
                self.small_layer(first.take(), size, &mut band, backend)?;
            } else {
                self.large_layer(first.take(), size, &mut band, backend)?;
            }
            if self.bumped.iter().all(Vec::is_empty) {
                return Ok(());
            }
            self.bumped.iter_mut().for_each(Vec::dedup);
        }
        Err(Error::TooLarge("a ribbon has at most 64 layers, and these hashes collide in them all"))
    }

    /// Eliminates the last `size` buckets, with the `first` layer's keys or else those last bumped.
    fn small_layer<const W: usize>(
        &mut self,
        first: Option<Offered>,
        size: u32,
        band: &mut Band<W>,
        backend: Backend,
    ) -> Result<()> {
        let offered = first.unwrap_or(Offered::Bumped(&self.bumped));
        let (keys, from) = (offered.len(), self.buckets.len() - size as usize);
        let lane = &mut Lane {
            rows_and_keys: &mut self.rows_and_keys[self.rows * (W / 2)..][..keys * (W / 2) + GAP],
            fingerprints: &mut self.fingerprints[self.rows..],
            buckets: &mut self.buckets[from..],
            first: 0,
            layer_size: size,
            band,
            rows: 0,
            keys,
        };
        let (sorter, sorted) = (&mut self.sorters[0], lane.waiting());
        dispatch!(backend, |_simd| sorter.layer(offered, size, sorted))?;
        self.bumped.iter_mut().for_each(Vec::clear);
        reserve(&mut self.bumped[0], model::bumped_at_most(keys as u64) as usize)?;
        eliminate(lane, backend, 0..size, &mut self.bumped[0])?;
        self.rows += lane.rows;
        Ok(())
    }

    /// As [`small_layer`](Self::small_layer), with each thread taking a lane of whole sections.
    fn large_layer<const W: usize>(
        &mut self,
        first: Option<Offered>,
        size: u32,
        band: &mut Band<W>,
        backend: Backend,
    ) -> Result<()> {
        let offered = first.unwrap_or(Offered::Bumped(&self.bumped));
        let stretches = Stretches::count(offered, size)?;
        let each = size.div_ceil(model::lanes(size).min(self.sorters.len()) as u32);
        let each = each.next_multiple_of(SECTION.max(stretches.width()));
        let (mut bands, mut lanes) = (Vec::new(), Vec::new());
        resize(&mut bands, size.div_ceil(each) as usize, Band::<W>::new)?;
        reserve(&mut lanes, bands.len())?;
        reserve(&mut self.cuts, bands.len())?;
        swap(band, &mut bands[0]);

        let from = self.buckets.len() - size as usize;
        let mut free = &mut self.rows_and_keys[self.rows * (W / 2)..];
        let mut free_fingerprints = &mut self.fingerprints[self.rows..];
        for (buckets, band) in self.buckets[from..].chunks_mut(each as usize).zip(&mut bands) {
            let first = each * lanes.len() as u32;
            let keys = stretches.keys_in(first..first + buckets.len() as u32);
            let (rows_and_keys, fingerprints);
            (rows_and_keys, free) = take(&mut free).split_at_mut(keys * (W / 2) + GAP);
            (fingerprints, free_fingerprints) = take(&mut free_fingerprints).split_at_mut(keys);
            let (layer_size, rows) = (size, 0);
            lanes.push(Lane {
                rows_and_keys,
                fingerprints,
                buckets,
                first,
                layer_size,
                band,
                rows,
                keys,
            });
        }
        stretches.spread(offered, lanes.iter_mut().map(Lane::waiting))?;
        self.bumped.iter_mut().for_each(Vec::clear);
        // Units take no memory.
        let workers = &mut vec![(); lanes.len()];
        let tasks = lanes.iter_mut().zip(&mut self.sorters).zip(&mut self.bumped);
        for_each(tasks, workers, |(), _, ((lane, sorter), bumped)| {
            reserve(bumped, model::bumped_at_most(lane.keys as u64) as usize)?;
            for start in lane.range().step_by(stretches.width() as usize) {
                let own = start..size.min(start + stretches.width());
                let keys = &mut lane.waiting()[..stretches.keys_in(own.clone())];
                let (sorter, stretches, stretch) = (&mut *sorter, &stretches, own.clone());
                dispatch!(backend, |_simd| sorter.stretch(stretches, stretch, keys))?;
                eliminate(lane, backend, own, bumped)?;
            }
            Ok(())
        })?;

        // Close the holes that bumped keys left, since the next layer needs the room.
        let mut done = Vec::new();
        reserve(&mut done, lanes.len())?;
        done.extend(lanes.iter().map(|lane| (lane.first, lane.rows, lane.fingerprints.len())));
        let mut start = self.rows;
        for (number, (first, rows, keys)) in done.into_iter().enumerate() {
            if number > 0 {
                let words = start * (W / 2) + GAP * number;
                self.rows_and_keys.copy_within(words..words + rows * (W / 2), self.rows * (W / 2));
                self.fingerprints.copy_within(start..start + rows, self.rows);
                self.cuts.push((from + first as usize, self.rows));
            }
            (start, self.rows) = (start + keys, self.rows + rows);
        }
        *band = bands.pop().expect("there is a lane");
        Ok(())
    }

    /// Chooses the columns that meet `goal`. Returns the shape and the payload's length.
    pub(crate) fn shape(&self, words: usize, goal: Goal) -> (Shape, u64) {
        let buckets = self.buckets.len() as u32;
        let layers = self.layers.len() as u8;
        let mut shape = Shape { columns: 1, layers, first_layer: self.layers[0], narrow: 0 };
        (shape.columns, shape.narrow) = match goal {
            Goal::Rate(rate) => {
                let kept =
                    |bucket| KEPT_RANKS[usize::from(self.buckets[bucket as usize].threshold)];
                model::columns_for_rate(rate, self.layers.iter().copied(), kept)
            }
            Goal::Bytes(bytes) => {
                // Spend what one column everywhere leaves over, or take back what it overspends.
                let (column, blocks) = (2 * words as u64, u64::from(buckets) + 1);
                let afforded =
                    (bytes + column * blocks).saturating_sub(shape.payload_len(words, buckets));
                let total = (afforded / column).clamp(1, 32 * blocks);
                let columns = total.div_ceil(blocks);
                (columns as u8, (columns * blocks - total) as u32)
            }
        };
        (shape, shape.payload_len(words, buckets))
    }

    /// Writes the payload into zeroed bytes of the length that [`shape`](Self::shape) gave.
    pub(crate) fn write<const W: usize>(&self, shape: Shape, payload: &mut [u8], backend: Backend) {
        let region = Region::new(0, payload.len() as u64, shape);
        for (layer, size) in (0..).zip(&self.layers).skip(1) {
            payload[4 * region.layer_size_at(layer) as usize..][..4]
                .copy_from_slice(&size.to_le_bytes());
        }
        for (number, bucket) in (0..).zip(&self.buckets) {
            let word = 4 * region.threshold_at(number) as usize;
            payload[word + number as usize % 16 / 4] |= bucket.threshold << (2 * (number % 4));
        }
        let all_rows = bytemuck::cast_slice::<_, u32>(&self.rows_and_keys).as_chunks::<W>().0;
        let last = (self.buckets.len() + 1, self.rows);
        let (mut start, mut rest) = ((0, 0), payload);
        let pieces = self.cuts.iter().copied().chain([last]).map(|end| {
            let [from, to] = [start, end].map(|(block, _)| shape.block_offset(W, block as u32));
            let stored;
            (stored, rest) = take(&mut rest).split_at_mut(4 * (to - from) as usize);
            let from = core::mem::replace(&mut start, end);
            (from.0..end.0, from.1..end.1, stored)
        });
        share(threads(self.cuts.len() + 1), pieces, |_, (blocks, rows, stored)| {
            let rows = (&all_rows[rows.clone()], &self.fingerprints[rows]);
            dispatch!(backend, |s| write_blocks(s, (shape, &self.buckets), rows, blocks, stored));
        });
    }
}

/// [`Lane::eliminate`], compiled once.
#[inline(never)]
fn eliminate<const W: usize>(
    lane: &mut Lane<W>,
    backend: Backend,
    buckets: core::ops::Range<u32>,
    bumped: &mut Vec<u64>,
) -> Result<()> {
    dispatch!(backend, |s| lane.eliminate(s, buckets, bumped))
}

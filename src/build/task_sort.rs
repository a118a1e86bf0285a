//! The first round of a large build: it sorts the hashes into groups, each of which is then a task.
//!
//! Each slice of the input is sorted by itself, in cache and on any thread. A group is its run in
//! every slice.

use alloc::vec;
use alloc::vec::Vec;

use super::{Bins, Hashes, Scratch, for_each, threads, without_repeats};
use crate::error::Result;
use crate::store::resize;

/// The fewest keys in a task, and the most slices.
pub(crate) const TASK_KEYS: usize = 1 << 13;
pub(crate) const TASKS: usize = 256;

/// Its memory serves the next build too.
#[derive(Default)]
pub(crate) struct TaskSort {
    hashes: Scratch<u64>,
    slice_len: usize,
    slices: Vec<Bins>,
}

/// Only repeats make a slice's run longer than this, given its mean length.
fn crowded(mean: u64) -> u64 {
    2 * mean + 32
}

impl TaskSort {
    /// Sorts by `group_of`, which is below `groups`, and drops the repeats that would crowd a group.
    pub(crate) fn sort(
        &mut self,
        hashes: Hashes,
        groups: usize,
        group_of: impl Fn(u64) -> usize + Copy + Sync,
    ) -> Result<()> {
        let all = hashes.all();
        let slice_len = all.len().div_ceil(TASKS).max(TASK_KEYS);
        self.slice_len = slice_len;
        resize(&mut self.slices, all.len().div_ceil(slice_len), Bins::default)?;
        // Units take no memory.
        let workers = &mut vec![(); threads_for(all.len() as u64, groups)];
        let outputs = self.hashes.fit(all.len())?.chunks_mut(slice_len);
        for_each(self.slices.iter_mut().zip(outputs), workers, |(), number, (bins, out)| {
            let (before, input) = all.split_at(number * slice_len);
            let input = &input[..out.len()];
            if hashes.len() == all.len() {
                bins.sort_slices([input].into_iter(), groups, group_of, out)?;
            } else {
                bins.sort(without_repeats(input, before.last().copied()), groups, group_of, out)?;
            }
            bins.thin(out, crowded((slice_len / groups) as u64) as usize);
            Ok(())
        })
    }

    pub(crate) fn len(&self, group: usize) -> usize {
        self.slices.iter().map(|bins| bins.range(group).len()).sum()
    }

    #[inline(always)]
    pub(crate) fn hashes(&self, group: usize) -> impl Iterator<Item = &[u64]> + Clone {
        let slices = self.slices.iter().zip(self.hashes.chunks(self.slice_len));
        slices.map(move |(bins, hashes)| &hashes[bins.range(group)])
    }
}

fn slices(keys: u64) -> u64 {
    keys.div_ceil(TASK_KEYS as u64).min(TASKS as u64)
}

/// The threads that share a build: each has a slice of the keys and a group. Rounding may cut even
/// one slice's keys into two groups, which is no reason to wake a pool.
pub(crate) fn threads_for(keys: u64, groups: usize) -> usize {
    threads(groups.min(slices(keys).max(1) as usize))
}

/// The most hashes in one of so many groups, with any repeats, if they are well mixed.
pub(crate) fn largest(keys: u64, groups: u64) -> u64 {
    let slice_len = keys.div_ceil(TASKS as u64).max(TASK_KEYS as u64);
    keys.min(slices(keys) * crowded(slice_len / groups.max(1)))
}

/// The memory that sorting needs.
pub(crate) fn scratch(keys: u64, groups: u64) -> u64 {
    8 * keys + (slices(keys) + 4) * (4 * groups + 128)
}

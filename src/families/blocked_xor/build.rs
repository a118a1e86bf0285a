//! Building a blocked XOR filter: sort the keys by line, fill the lines, and check the rate.
//!
//! A large filter is built in runs of lines, whose keys are sorted in cache. Runs are independent, so
//! under the `rayon` feature they share the threads.

use alloc::vec::Vec;

use super::fill::{PADDING, fill};
use super::model;
use crate::arch::{Backend, Line, wide_mul};
use crate::build::task_sort::{self, TaskSort};
use crate::build::{Bins, Hashes, STREAMS, Scratch, for_each, share, threads};
use crate::error::Result;
use crate::families::LINE;
use crate::families::rate::Goal;
use crate::store::{addressable, resize};

/// Up to this many lines are one run.
const ONE_RUN: u64 = 2048;

/// The same with no other thread to share runs with. One round of sorting is faster than two while
/// the place that each line's keys have reached fits the second-level cache.
const ONE_RUN_ALONE: u64 = 16_384;

/// A run has `2^run_shift` lines.
fn run_shift(lines: u64) -> u32 {
    lines.div_ceil(2 * STREAMS as u64).max(512).next_power_of_two().ilog2()
}

/// One thread's scratch.
#[derive(Default)]
struct Worker {
    hashes: Scratch<u64>,
    lines: Bins,
}

impl Worker {
    /// Builds `lines` from `len` hashes, which `sort` groups by line.
    fn build(
        &mut self,
        backend: Backend,
        len: usize,
        sort: impl FnOnce(&mut Bins, &mut [u64]) -> Result<()>,
        lines: &mut [Line],
    ) -> Result<()> {
        let sorted = self.hashes.fit(len + PADDING)?;
        sort(&mut self.lines, sorted)?;
        fill(backend, sorted, &self.lines, lines);
        Ok(())
    }
}

/// The state of a build. Its memory serves the next build too.
#[derive(Default)]
pub(crate) struct Solver {
    groups: TaskSort,
    workers: Vec<Worker>,
    lines: Scratch<Line>,
    len: usize,
}

impl Solver {
    pub(super) fn payload(&self) -> &[u8] {
        self.lines[..self.len].as_flattened()
    }

    /// Copies the payload. In a large one most of that is faulting pages in, which threads can share.
    pub(super) fn write(&self, payload: &mut [u8]) {
        const PIECE: usize = 4 << 20;
        let pieces = payload.chunks_mut(PIECE).zip(self.payload().chunks(PIECE));
        share(threads(pieces.len()), pieces, |_, (to, from)| to.copy_from_slice(from));
    }

    /// Builds `first` lines, or more if a rate needs them.
    pub(super) fn meet(
        &mut self,
        goal: Goal,
        hashes: Hashes,
        first: u64,
        backend: Backend,
    ) -> Result<()> {
        let (mut lines, mut step) = (first, model::first_step(first));
        // All tries sort alike, so that they share their scratch.
        let is_one_run = first <= ONE_RUN || first <= ONE_RUN_ALONE && threads(2) == 1;
        let build = |this: &mut Self, lines| this.build(hashes, lines, is_one_run, backend);
        loop {
            build(self, lines)?;
            let Goal::Rate(target) = goal else { return Ok(()) };
            let rate = model::rate_of(&self.lines[..self.len]);
            if rate <= target {
                return Ok(());
            }
            // Bad luck does not explain an excess worth several lines that say maybe to everything,
            // nor one that outlasts a doubling. Such hashes are badly mixed, and space will not help.
            if (rate - 2.0 * target) * lines as f64 > 4.0
                || lines + step > 2 * first + 8
                || model::is_lopsided(&self.lines[..self.len], hashes.len())
            {
                return if lines == first { Ok(()) } else { build(self, first) };
            }
            lines += step;
            // Each count of lines is a new draw, so eight small steps come first.
            if lines >= first + 8 * model::first_step(first) {
                step *= 2;
            }
        }
    }

    fn build(
        &mut self,
        hashes: Hashes,
        count: u64,
        is_one_run: bool,
        backend: Backend,
    ) -> Result<()> {
        self.len = addressable(count * LINE as u64)? / LINE;
        let lines = self.lines.fit(self.len)?;
        let line_of = move |hash| wide_mul(hash, count).0 as usize;
        if is_one_run {
            resize(&mut self.workers, 1, Worker::default)?;
            let (all, count) = (hashes.all(), lines.len());
            let sort = |bins: &mut Bins, out: &mut _| match hashes.len() == all.len() {
                true => bins.sort_slices([all].into_iter(), count, line_of, out),
                false => bins.sort(hashes.iter(), count, line_of, out),
            };
            return self.workers[0].build(backend, hashes.len(), sort, lines);
        }
        let shift = run_shift(count);
        let runs = lines.chunks_mut(1 << shift);
        resize(&mut self.workers, threads(runs.len()), Worker::default)?;
        self.groups.sort(hashes, runs.len(), move |hash| line_of(hash) >> shift)?;
        for_each(runs, &mut self.workers, |worker, run, lines| {
            let (hashes, count, first) = (self.groups.hashes(run), lines.len(), run << shift);
            let line_of = move |hash| line_of(hash) - first;
            let sort = |bins: &mut Bins, out: &mut _| bins.sort_slices(hashes, count, line_of, out);
            worker.build(backend, self.groups.len(run), sort, lines)
        })
    }
}

/// The memory that a build of about so many lines needs beyond its hashes and its output.
pub(super) fn scratch(keys: u64, lines: u64) -> u64 {
    // A small filter may be unlucky until it has doubled.
    let lines = lines + lines.min(ONE_RUN) + lines / 16 + 8;
    let own = LINE as u64 * lines + 256 + 8 * PADDING as u64;
    let one_run = 8 * keys + 4 * lines;
    if lines <= ONE_RUN {
        return own + one_run;
    }
    let (run, runs) = (1 << run_shift(lines), lines.div_ceil(1 << run_shift(lines)));
    let worker = 8 * task_sort::largest(keys, runs / 2) + 4 * run + 256 + 8 * PADDING as u64;
    own + one_run.max(task_sort::scratch(keys, runs) + worker * threads(runs as usize) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::key::KeyHash;

    #[test]
    fn one_run_and_many_give_the_same_lines() {
        // With no repeats, with adjacent ones, and with one key so often that it crowds its run.
        let keys: [fn(u64) -> u64; 3] = [|i| i, |i| i / 2, |i| if i % 9 == 0 { 0 } else { i }];
        for key in keys {
            let all: Vec<_> = (0..200_000).map(|i| KeyHash::of_u64(key(i)).to_raw()).collect();
            let [one, many] = [true, false].map(|is_one_run| {
                let (mut solver, backend) = (Solver::default(), Backend::best());
                solver.build(Hashes::new(&all, backend), 3000, is_one_run, backend).unwrap();
                solver.payload().to_vec()
            });
            assert!(one == many);
        }
    }
}

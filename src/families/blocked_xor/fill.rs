//! Gives each line of a run the widest slots that solve.
//!
//! Lines wait by width until there is one for each lane of the solver. A line that fails waits again
//! with its next seed, and after the last seed at the next narrower width.

use arrayvec::ArrayVec;

use crate::arch::kernels::xor_line::{EMPTY, Rung, SEEDS};
use crate::arch::kernels::xor_solver::{ROWS, Solver, System};
use crate::arch::{Backend, Lanes, Line, MOST_LANES, Simd, dispatch};
use crate::build::{Bins, distinct};

/// The solver reads each lane as far as its longest, so this many numbers follow a run's hashes.
pub(super) const PADDING: usize = ROWS;

/// A line that is not solved yet.
#[derive(Clone, Copy)]
struct Job {
    line: u32,
    /// Its keys, among the run's.
    start: u32,
    len: u8,
    rung: Rung,
    /// The first seed that has not failed at that width.
    seed: u8,
}

struct Run<'a> {
    hashes: &'a mut [u64],
    lines: &'a mut [Line],
    /// Fewer than the lanes wait at each width before a line comes in.
    waiting: ArrayVec<Job, { MOST_LANES * Rung::COUNT }>,
    counts: [usize; Rung::COUNT],
}

/// Writes `lines` from their `hashes`, which `bins` has sorted by line, and [`PADDING`] follows.
pub(super) fn fill(backend: Backend, hashes: &mut [u64], bins: &Bins, lines: &mut [Line]) {
    let run = &mut Run { hashes, lines, waiting: ArrayVec::new(), counts: [0; _] };
    dispatch!(backend, |s| run.fill(s.widest(), bins));
}

impl Run<'_> {
    #[inline(always)]
    fn fill<L: Lanes>(&mut self, s: L, bins: &Bins) {
        let (mut solver, mut lines) = (Solver::new(s), 0..self.lines.len());
        loop {
            // The widest first, since its failures come down to the others.
            let least = if lines.is_empty() { 1 } else { L::LANES };
            match self.counts.iter().rposition(|&count| count >= least) {
                Some(rung) => self.solve(&mut solver, Rung(rung as u8)),
                None if lines.is_empty() => return,
                None => self.admit_until(L::LANES, &mut lines, bins),
            }
        }
    }

    /// Admits lines until `enough` wait at one width.
    fn admit_until(&mut self, enough: usize, lines: &mut core::ops::Range<usize>, bins: &Bins) {
        lines.any(|line| {
            let keys = bins.range(line);
            let rung = self.admit(line as u32, keys.start, keys.len());
            self.counts[usize::from(rung.0)] >= enough
        });
    }

    /// Queues a line at the widest width that has room for it.
    #[inline]
    fn admit(&mut self, line: u32, start: usize, mut len: usize) -> Rung {
        if Rung::widest_for(len) == Rung(0) {
            len = distinct(&mut self.hashes[start..][..len]).len();
        }
        let rung = Rung::widest_for(len);
        self.queue(Job { line, start: start as u32, len: len.min(ROWS) as u8, rung, seed: 0 });
        rung
    }

    #[inline]
    fn queue(&mut self, job: Job) {
        if job.len == 0 || job.rung == Rung(0) {
            self.lines[job.line as usize] = if job.len == 0 { EMPTY } else { [0; 64] };
        } else {
            self.waiting.push(job);
            self.counts[usize::from(job.rung.0)] += 1;
        }
    }

    /// Takes as many jobs of a width as there are `lanes`, and says how many it found. Lanes that would
    /// be idle try later seeds of the same lines.
    fn take(&mut self, rung: Rung, lanes: usize) -> ([Job; MOST_LANES], usize) {
        let (mut jobs, mut taken, mut kept) = ([self.waiting[0]; _], 0, 0);
        for at in 0..self.waiting.len() {
            // No branch could guess which jobs these are.
            let job = self.waiting[at];
            let is_taken = (job.rung == rung) & (taken < lanes);
            self.waiting[kept] = job;
            *jobs.get_mut(taken).unwrap_or(&mut { job }) = job;
            (taken, kept) = (taken + usize::from(is_taken), kept + usize::from(!is_taken));
        }
        self.waiting.truncate(kept);
        self.counts[usize::from(rung.0)] -= taken;
        for lane in taken..MOST_LANES {
            let before: Job = jobs[lane - taken];
            jobs[lane] = Job { seed: (before.seed + 1).min(SEEDS - 1), ..before };
        }
        (jobs, taken)
    }

    #[inline(always)]
    fn solve<L: Lanes>(&mut self, solver: &mut Solver<L>, rung: Rung) {
        let (jobs, taken) = self.take(rung, L::LANES);
        solver.solve(rung, &self.systems(&jobs));
        for first in 0..taken {
            // The first of a line's seeds that solved, or else the last.
            let mut lane = first;
            while solver.rank(lane).is_none() && lane + taken < L::LANES {
                lane += taken;
            }
            let job = jobs[lane];
            match solver.rank(lane) {
                Some(rank) if self.retry_without_repeats(job, rank) => {}
                Some(_) => self.lines[job.line as usize] = solver.line(lane),
                None if job.seed + 1 < SEEDS => self.queue(Job { seed: job.seed + 1, ..job }),
                None => self.queue(Job { rung: Rung(rung.0 - 1), seed: 0, ..job }),
            }
        }
    }

    fn systems(&self, jobs: &[Job; MOST_LANES]) -> [System<'_>; MOST_LANES] {
        jobs.map(|Job { start, len, seed, .. }| {
            let hashes = self.hashes[start as usize..].first_chunk().expect("padding follows");
            System { hashes, len, seed }
        })
    }

    /// Repeats do no harm to a solution, but may have denied a line a wider width. They show as
    /// equations that were not independent. Returns whether the line starts again without them.
    #[inline(always)]
    fn retry_without_repeats(&mut self, job: Job, rank: usize) -> bool {
        let (start, len) = (job.start as usize, job.len.into());
        if Rung::widest_for(rank) == Rung::widest_for(len) {
            return false;
        }
        let left = distinct(&mut self.hashes[start..][..len]).len();
        if left < len {
            self.admit(job.line, start, left);
        }
        left < len
    }
}

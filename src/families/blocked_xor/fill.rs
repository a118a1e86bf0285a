//! Gives each line of a run the widest slots that solve.
//!
//! Lines wait by width until there are eight, one for each lane of the solver. A line that fails
//! waits again with its next seed, and after the last seed at the next narrower width.

use crate::arch::kernels::xor_line::{EMPTY, Rung, SEEDS};
use crate::arch::kernels::xor_solver::Systems;
use crate::arch::{Backend, Line, Simd, dispatch};
use crate::build::{Bins, distinct};

/// A line that is not solved yet.
#[derive(Clone, Copy, Default)]
struct Job {
    line: u32,
    /// Its keys, among the run's.
    start: u32,
    len: u32,
    /// The first seed that has not failed at its width.
    seed: u8,
}

impl Job {
    fn keys(self) -> core::ops::Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }
}

struct Run<'a> {
    hashes: &'a mut [u64],
    lines: &'a mut [Line],
    /// Fewer than eight wait at each width before a line comes in, so all of them together fit in one.
    waiting: [[Job; 8 * Rung::COUNT]; Rung::COUNT],
    counts: [usize; Rung::COUNT],
    systems: Systems,
}

/// Writes `lines` from their `hashes`, which `bins` has sorted by line.
pub(super) fn fill(backend: Backend, hashes: &mut [u64], bins: &Bins, lines: &mut [Line]) {
    let count = lines.len();
    let (waiting, systems) = ([[Job::default(); _]; _], Systems::new());
    let run = &mut Run { hashes, lines, waiting, counts: [0; _], systems };
    for line in 0..count {
        let keys = bins.range(line);
        let rung = run.admit(Job {
            line: line as u32,
            start: keys.start as u32,
            len: keys.len() as u32,
            seed: 0,
        });
        if run.counts[usize::from(rung.0)] >= 8 {
            run.solve_while(backend, 8);
        }
    }
    run.solve_while(backend, 1);
}

impl Run<'_> {
    /// Queues a line at the widest width that has room for it.
    #[inline(always)]
    fn admit(&mut self, mut job: Job) -> Rung {
        if Rung::widest_for(job.len as usize) == Rung(0) {
            job.len = distinct(&mut self.hashes[job.keys()]).len() as u32;
        }
        let rung = Rung::widest_for(job.len as usize);
        self.queue(rung, job);
        rung
    }

    #[inline(always)]
    fn queue(&mut self, rung: Rung, job: Job) {
        if job.len == 0 || rung == Rung(0) {
            self.lines[job.line as usize] = if job.len == 0 { EMPTY } else { [0; 64] };
        } else {
            let count = &mut self.counts[usize::from(rung.0)];
            self.waiting[usize::from(rung.0)][*count] = job;
            *count += 1;
        }
    }

    /// Solves for as long as `least` lines wait at any width, the widest first.
    #[inline(never)]
    fn solve_while(&mut self, backend: Backend, least: usize) {
        dispatch!(backend, |s| while let Some(rung) =
            self.counts.iter().rposition(|&count| count >= least)
        {
            self.solve(s, Rung(rung as u8));
        });
    }

    #[inline(always)]
    fn solve<S: Simd>(&mut self, s: S, rung: Rung) {
        let count = &mut self.counts[usize::from(rung.0)];
        let taken = (*count).min(8);
        *count -= taken;
        let waiting = &self.waiting[usize::from(rung.0)][*count..][..taken];
        // Lanes that would be idle try later seeds of the same lines.
        let mut lanes = [Job::default(); 8];
        lanes[..taken].copy_from_slice(waiting);
        for lane in taken..8 {
            let before = lanes[lane - taken];
            lanes[lane] = Job { seed: (before.seed + 1).min(SEEDS - 1), ..before };
        }
        let keys = lanes.map(|job| &self.hashes[job.keys()]);
        let ranks = self.systems.solve(s, rung, keys, lanes.map(|job| job.seed));
        for mut lane in 0..taken {
            while ranks[lane].is_none() && lane + taken < 8 {
                lane += taken;
            }
            let job = lanes[lane];
            match ranks[lane] {
                Some(rank) if self.retry_without_repeats(job, rank) => {}
                Some(_) => self.lines[job.line as usize] = self.systems.line(lane, rung, job.seed),
                None if job.seed + 1 < SEEDS => self.queue(rung, Job { seed: job.seed + 1, ..job }),
                None => self.queue(Rung(rung.0 - 1), Job { seed: 0, ..job }),
            }
        }
    }

    /// Repeats do no harm to a solution, but may have denied a line a wider width. They show as
    /// equations that were not independent. Returns whether the line starts again without them.
    #[inline(always)]
    fn retry_without_repeats(&mut self, job: Job, rank: u32) -> bool {
        if Rung::widest_for(rank as usize) == Rung::widest_for(job.len as usize) {
            return false;
        }
        let len = distinct(&mut self.hashes[job.keys()]).len() as u32;
        if len < job.len {
            self.admit(Job { len, seed: 0, ..job });
        }
        len < job.len
    }
}

//! The input of a build: the stem and the step of each key.

use alloc::vec::Vec;

use crate::error::Result;
use crate::store::{check_key_count, reserve};

/// The largest table of stems, which stays in the second-level cache.
const MOST_SLOTS: usize = 1 << 15;

/// Pairs of a stem's hash and a step, with none repeating its neighbour. A stem is kept once for
/// each stretch of keys that have it, so sorted keys take eight bytes each.
#[derive(Default)]
pub(super) struct Steps {
    steps: Vec<u64>,
    /// Each stretch's stem, and the index of its first step.
    stretches: Vec<(u64, usize)>,
}

impl Steps {
    #[inline(always)]
    pub(super) fn push(&mut self, stem: u64, step: u64) -> Result<()> {
        let same_stem = self.stretches.last().is_some_and(|last| last.0 == stem);
        if same_stem && self.steps.last() == Some(&step) {
            return Ok(());
        }
        check_key_count(self.steps.len() as u64 + 1)?;
        reserve(&mut self.steps, 1)?;
        if !same_stem {
            reserve(&mut self.stretches, 1)?;
            self.stretches.push((stem, self.steps.len()));
        }
        self.steps.push(step);
        Ok(())
    }

    pub(super) fn len(&self) -> usize {
        self.steps.len()
    }

    #[inline(always)]
    pub(super) fn iter(&self) -> impl Iterator<Item = (u64, u64)> + Clone {
        let (mut later, mut stem, mut end) = (&self.stretches[..], 0, 0);
        self.steps.iter().enumerate().map(move |(at, &step)| {
            if at == end {
                (stem, later) = (later[0].0, &later[1..]);
                end = later.first().map_or(usize::MAX, |next| next.1);
            }
            (stem, step)
        })
    }

    /// Sets `stems` to every stem, at least once. Keys in no order name the same few stems over and
    /// over, and a table of the latest spares the sort most of those.
    pub(super) fn stems(&self, stems: &mut Vec<u64>) -> Result<()> {
        // The table is the front of `stems`. A slot starts with a number that belongs in another.
        let slots = self.stretches.len().clamp(2, MOST_SLOTS).next_power_of_two();
        stems.clear();
        reserve(stems, slots)?;
        stems.extend((0..slots as u64).map(|slot| !slot));
        for &(stem, _) in &self.stretches {
            if core::mem::replace(&mut stems[stem as usize & (slots - 1)], stem) != stem {
                reserve(stems, 1)?;
                stems.push(stem);
            }
        }
        stems.drain(..slots);
        Ok(())
    }

    pub(super) fn drop_repeats(&mut self) -> Result<()> {
        let mut pairs = Vec::new();
        reserve(&mut pairs, self.len())?;
        pairs.extend(self.iter());
        pairs.sort_unstable();
        // Sorted pairs need no more room than they had, so none of these pushes can fail.
        self.clear();
        pairs.into_iter().try_for_each(|(stem, step)| self.push(stem, step))
    }

    pub(super) fn clear(&mut self) {
        self.steps.clear();
        self.stretches.clear();
    }
}

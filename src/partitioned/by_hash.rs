//! Builds a filter whose partitions are routed by hash.
//!
//! Two rounds of independent tasks do it, and run on rayon under that feature. The first sorts each
//! slice of the input by group of partitions. The second gathers a group's keys from all the slices,
//! sorts them by partition, and builds those. No task's result depends on which thread ran it.

use alloc::vec::Vec;
use core::ops::Range;

use super::layout::{Entry, Footer, TAIL_LEN, route};
use crate::buffer::{Pages, Sink, reserve};
use crate::error::Result;
use crate::format::Routing;
use crate::hashes::{Bins, Hashes, without_repeats};
use crate::payload::{self, Workshop};
use crate::rate::Goal;
use crate::spec::{INDEX_ENTRY_LEN, Spec};

/// The fewest keys in a task, and the most tasks in a round. Both rounds then work in cache.
const TASK_KEYS: usize = 1 << 13;
const TASKS: usize = 256;

pub(crate) fn partition_count(spec: &Spec, keys: u64) -> u32 {
    keys.div_ceil(spec.keys_a_partition()).max(1) as u32
}

/// The first round's result for one slice of the input.
#[derive(Default)]
struct Slice {
    hashes: Vec<u64>,
    groups: Bins,
}

/// The second round's result for one group.
#[derive(Default)]
struct Group {
    keys_before: u64,
    keys: usize,
    payloads: Vec<u8>,
    entries: Vec<Entry>,
}

/// One thread's scratch.
struct Bench {
    workshop: Workshop,
    hashes: Vec<u64>,
    partitions: Bins,
}

/// Memory that serves the next build too.
#[derive(Default)]
pub(crate) struct Router {
    slices: Vec<Slice>,
    groups: Vec<Group>,
}

impl Router {
    pub(crate) fn build(
        &mut self,
        spec: &Spec,
        hashes: Hashes,
        workshop: &Workshop,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let (all, keys) = (hashes.all(), hashes.len() as u64);
        let plan = Plan::new(spec, keys)?;
        let slice_len = all.len().div_ceil(TASKS).max(TASK_KEYS);
        self.slices.resize_with(all.len().div_ceil(slice_len), Slice::default);
        self.groups.resize_with(plan.groups(), Group::default);

        for_each(
            &mut self.slices,
            || (),
            |(), number, slice| {
                let (before, input) = all.split_at(number * slice_len);
                let input = &input[..slice_len.min(input.len())];
                let out = workshop.pages.fit(&mut slice.hashes, input.len())?;
                let group_of = |hash| route(hash, plan.partitions) >> plan.group_shift;
                slice.groups.sort(
                    without_repeats(input, before.last().copied()),
                    plan.groups(),
                    group_of,
                    out,
                )
            },
        )?;

        let mut keys_before = 0;
        for (number, group) in self.groups.iter_mut().enumerate() {
            group.keys = self.slices.iter().map(|slice| slice.groups.range(number).len()).sum();
            group.keys_before = keys_before;
            keys_before += group.keys as u64;
        }
        let bench = || Bench {
            workshop: Workshop::new(workshop.backend, workshop.pages),
            hashes: Vec::new(),
            partitions: Bins::default(),
        };
        for_each(&mut self.groups, bench, |bench, number, group| {
            let runs =
                self.slices.iter().flat_map(|slice| &slice.hashes[slice.groups.range(number)]);
            plan.build_group(bench, number, runs.copied(), group)
        })?;
        self.assemble(spec, plan.partitions, workshop.pages, sink)
    }

    fn assemble(
        &self,
        spec: &Spec,
        partitions: u32,
        pages: Pages,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let payload_len = self.groups.iter().map(|group| group.payloads.len() as u64).sum();
        let entries = self.groups.iter().flat_map(|group| &group.entries);
        let trailer = spec.trailer(entries.clone().map(Entry::keys).sum(), Some(Routing::Hash));
        let footer = Footer { payload_len, partitions, text_len: 0 };
        footer.check_limit(&trailer)?;
        let bytes = sink.claim(payload_len + footer.index_len(&trailer), pages)?;
        let (mut payloads, index) = bytes.split_at_mut(payload_len as usize);
        for group in &self.groups {
            let (to, rest) = payloads.split_at_mut(group.payloads.len());
            to.copy_from_slice(&group.payloads);
            payloads = rest;
        }
        let mut offset = 0;
        for (to, entry) in index.as_chunks_mut::<INDEX_ENTRY_LEN>().0.iter_mut().zip(entries) {
            *to = bytemuck::cast(entry.at(offset));
            offset += entry.range().end;
        }
        footer.write(index, &trailer);
        trailer.seal(bytes);
        Ok(())
    }
}

struct Plan<'a> {
    spec: &'a Spec,
    partitions: u32,
    /// A group is `2^group_shift` partitions.
    group_shift: u32,
    /// Every partition's goal, unless the spec caps the bytes.
    goal: Option<Goal>,
}

impl<'a> Plan<'a> {
    fn new(spec: &'a Spec, keys: u64) -> Result<Self> {
        let partitions = partition_count(spec, keys);
        let for_cache = TASK_KEYS as u64 / spec.keys_a_partition();
        let group = for_cache.max(u64::from(partitions) / (4 * TASKS as u64)).next_power_of_two();
        let goal = if spec.is_capped(keys) { None } else { Some(spec.rate_goal(keys)?) };
        Ok(Self { spec, partitions, group_shift: group.ilog2(), goal })
    }

    fn groups(&self) -> usize {
        (self.partitions as usize).div_ceil(1 << self.group_shift)
    }

    /// A partition's share of a capped filter. Rounding where it starts and ends, and not its
    /// length, keeps the roundings from adding up.
    fn share(&self, partition: usize, keys: Range<u64>) -> Goal {
        let unit = payload::unit(self.spec.family());
        let end_of = |partitions: usize, keys| {
            let index = (partitions * INDEX_ENTRY_LEN + TAIL_LEN) as u64;
            self.spec.allowance(keys).unwrap_or(0).saturating_sub(index) / unit * unit
        };
        Goal::Bytes(end_of(partition + 1, keys.end).saturating_sub(end_of(partition, keys.start)))
    }

    fn build_group(
        &self,
        bench: &mut Bench,
        number: usize,
        hashes: impl Iterator<Item = u64> + Clone,
        group: &mut Group,
    ) -> Result<()> {
        let first = number << self.group_shift;
        let count = (self.partitions as usize - first).min(1 << self.group_shift);
        let sorted = bench.workshop.pages.fit(&mut bench.hashes, group.keys)?;
        bench.partitions.sort(
            hashes,
            count,
            |hash| route(hash, self.partitions) - first,
            sorted,
        )?;
        group.payloads.clear();
        group.entries.clear();
        let expected = group.keys as f64 * self.spec.bits_at_scale / 8.0;
        reserve(&mut group.payloads, (expected * 1.01) as usize + 128 * count)?;
        reserve(&mut group.entries, count)?;
        for partition in 0..count {
            let range = bench.partitions.range(partition);
            let keys = group.keys_before + range.start as u64..group.keys_before + range.end as u64;
            let goal = self.goal.unwrap_or_else(|| self.share(first + partition, keys));
            let hashes = Hashes::new(&sorted[range], bench.workshop.backend);
            let (payload, shape) =
                bench.workshop.build(self.spec, hashes, goal, &mut group.payloads, 0)?;
            group.entries.push(Entry::new(payload, shape, hashes.len())?);
        }
        Ok(())
    }
}

/// Runs `task` on each item and its number, with scratch that a thread keeps between items.
fn for_each<T: Send, S>(
    items: &mut [T],
    scratch: impl Fn() -> S + Sync + Send,
    task: impl Fn(&mut S, usize, &mut T) -> Result<()> + Sync + Send,
) -> Result<()> {
    #[cfg(feature = "rayon")]
    if items.len() > 1 {
        use rayon::prelude::*;
        let items = items.par_iter_mut().enumerate();
        return items
            .try_for_each_init(scratch, |scratch, (number, item)| task(scratch, number, item));
    }
    let mut scratch = scratch();
    items.iter_mut().enumerate().try_for_each(|(number, item)| task(&mut scratch, number, item))
}

/// The scratch of a build of `bytes` bytes, where one payload's is `solving`.
pub(crate) fn scratch(spec: &Spec, keys: u64, bytes: u64, solving: impl Fn(u64) -> u64) -> u64 {
    let Ok(plan) = Plan::new(spec, keys) else { return 0 };
    let (partitions, groups) = (u64::from(plan.partitions), plan.groups() as u64);
    let slices = keys.div_ceil(TASK_KEYS as u64).min(TASKS as u64);
    // Counts vary, by far less than this.
    let at_most = |mean: u64| keys.min(mean + mean / 8 + 256);
    let partition = keys.div_ceil(partitions);
    let bench = 8 * at_most(partition << plan.group_shift)
        + (4 << plan.group_shift)
        + solving(at_most(partition));
    #[cfg(feature = "rayon")]
    let bench =
        bench * groups.min(std::thread::available_parallelism().map_or(1, |n| n.get() as u64));
    // A group's payloads may outgrow their reservation, and double it.
    8 * keys + 2 * (bytes + 128 * partitions) + (slices + 32) * (4 * groups + 128) + bench
}

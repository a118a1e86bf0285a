//! Builds a filter whose partitions are routed by hash.
//!
//! The hashes are sorted by group of partitions. Each group is then a task, which sorts its keys by
//! partition and builds those.

use alloc::vec::Vec;

use super::layout::{Entry, Footer, route};
use super::parts::Part;
use crate::arch::Backend;
use crate::build::task_sort::{TaskSort, threads_for};
use crate::build::{Bins, Hashes, Scratch, for_each};
use crate::error::Result;
use crate::families::PayloadBuilder;
use crate::spec::Spec;
use crate::spec::partitions::{GROUP_LEN, INDEX_ENTRY_LEN, Plan, SPARE, WORKER_LEN, check_size};
use crate::store::{Description, Routing, Sink, reserve, resize};

/// One task's result.
#[derive(Default)]
struct Group {
    keys_before: u64,
    keys: usize,
    payloads: Vec<u8>,
    entries: Vec<Entry>,
}

/// One thread's scratch.
struct Worker {
    payload_builder: PayloadBuilder,
    hashes: Scratch<u64>,
    partitions: Bins,
}

const _: () =
    assert!(size_of::<Group>() as u64 <= GROUP_LEN && size_of::<Worker>() as u64 <= WORKER_LEN);

/// Memory that serves the next build too.
#[derive(Default)]
pub(crate) struct ByHashBuilder {
    sorted: TaskSort,
    groups: Vec<Group>,
    workers: Vec<Worker>,
}

impl ByHashBuilder {
    pub(crate) fn build(
        &mut self,
        (spec, description): (&Spec, &Description),
        hashes: Hashes,
        backend: Backend,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let plan = Plan::new(spec, hashes.len() as u64, description.paid_len())?;
        resize(&mut self.groups, plan.groups(), Group::default)?;
        let worker = || Worker {
            payload_builder: PayloadBuilder::new(backend),
            hashes: Scratch::default(),
            partitions: Bins::default(),
        };
        resize(&mut self.workers, threads_for(plan.keys, plan.groups()), worker)?;
        for worker in &mut self.workers {
            worker.payload_builder.backend = backend;
        }

        let Plan { partitions, group_shift, .. } = plan;
        let group_of = move |hash| route(hash, partitions) >> group_shift;
        self.sorted.sort(hashes, plan.groups(), group_of)?;
        let mut keys_before = 0;
        for (number, group) in self.groups.iter_mut().enumerate() {
            group.keys = self.sorted.len(number);
            group.keys_before = keys_before;
            keys_before += group.keys as u64;
        }
        for_each(&mut self.groups, &mut self.workers, |worker, number, group| {
            plan.build_group(worker, number, self.sorted.hashes(number), group)
        })?;
        self.assemble(spec, description, plan.partitions, sink)
    }

    fn assemble(
        &self,
        spec: &Spec,
        description: &Description,
        partitions: u32,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let payload_len = self.groups.iter().map(|group| group.payloads.len() as u64).sum();
        let entries = self.groups.iter().flat_map(|group| &group.entries);
        let trailer = spec.trailer(entries.clone().map(Entry::keys).sum(), Some(Routing::Hash));
        let trailer = trailer.describing(description);
        let footer = Footer { payload_len, partitions, text_len: description.len() as u32 };
        check_size(spec.family(), payload_len + footer.index_len(&trailer))?;
        let bytes = sink.claim(payload_len + footer.index_len(&trailer))?;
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
        footer.write(index, description, &trailer);
        trailer.seal(bytes);
        Ok(())
    }
}

impl Plan<'_> {
    fn build_group<'a>(
        &self,
        worker: &mut Worker,
        number: usize,
        hashes: impl Iterator<Item = &'a [u64]> + Clone,
        group: &mut Group,
    ) -> Result<()> {
        let (first, partitions) = (number << self.group_shift, self.partitions);
        let count = (self.partitions as usize - first).min(1 << self.group_shift);
        let sorted = worker.hashes.fit(group.keys)?;
        worker.partitions.sort_slices(
            hashes,
            count,
            move |hash| route(hash, partitions) - first,
            sorted,
        )?;
        group.payloads.clear();
        group.entries.clear();
        let expected = group.keys as f64 * self.spec.scale.bits / 8.0;
        reserve(&mut group.payloads, (expected * 1.01) as usize + SPARE * count)?;
        reserve(&mut group.entries, count)?;
        for partition in 0..count {
            let range = worker.partitions.range(partition);
            let keys = group.keys_before + range.start as u64..group.keys_before + range.end as u64;
            let goal = self.goal.unwrap_or_else(|| self.share(first + partition, keys));
            let hashes = Hashes::new(&sorted[range], worker.payload_builder.backend);
            let (payload, shape) = worker.payload_builder.build(
                self.spec.order(),
                hashes,
                goal,
                &mut group.payloads,
                0,
            )?;
            group.entries.push(Entry::new(payload, shape, hashes.len())?);
        }
        Ok(())
    }
}

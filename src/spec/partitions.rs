//! The sizes of a partitioned filter, which its estimates and its build both go by.

use core::ops::Range;

use super::Spec;
use crate::build::task_sort::{self, TASK_KEYS, TASKS, threads_for};
use crate::error::{Error, Result};
use crate::families::facts;
use crate::families::rate::{Goal, fixed_share};
use crate::store::{FOOTER_LEN, Family, TRAILER_LEN};

/// What the index of a partitioned filter spends on each partition.
pub(crate) const INDEX_ENTRY_LEN: usize = 32;

/// The footer and the trailer.
pub(crate) const TAIL_LEN: usize = FOOTER_LEN + TRAILER_LEN;

/// The most that a build keeps for each thread and each group, beside what those point to.
pub(crate) const WORKER_LEN: u64 = 1024;
pub(crate) const GROUP_LEN: u64 = 64;

/// What a payload may take beyond its keys' bits: two lines, or a ribbon's last blocks and its tail.
pub(crate) const SPARE: usize = 128;

pub(crate) fn partition_count(spec: &Spec, keys: u64) -> u32 {
    keys.div_ceil(spec.keys_a_partition()).max(1) as u32
}

pub(crate) fn index_len(partitions: u64) -> u64 {
    partitions * INDEX_ENTRY_LEN as u64 + TAIL_LEN as u64
}

/// Checks the length of a filter routed by hash. Only the ribbons have a limit.
pub(crate) fn check_size(family: Family, len: u64) -> Result<()> {
    if len > facts(family).most_bytes {
        return Err(Error::TooLarge("a ribbon partitioned by hash holds less than 16 GiB"));
    }
    Ok(())
}

/// How a build shares its keys and its bytes among partitions routed by hash.
pub(crate) struct Plan<'a> {
    pub spec: &'a Spec,
    pub keys: u64,
    pub partitions: u32,
    /// A group is `2^group_shift` partitions.
    pub group_shift: u32,
    /// Every partition's goal, unless the spec caps the bytes.
    pub goal: Option<Goal>,
    /// The length of a payload of one key.
    smallest: u64,
    /// What the description takes of a capped filter.
    described: u64,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(spec: &'a Spec, keys: u64, described: u64) -> Result<Self> {
        let partitions = partition_count(spec, keys);
        let for_cache = TASK_KEYS as u64 / spec.keys_a_partition();
        let group = for_cache.max(u64::from(partitions) / (4 * TASKS as u64)).next_power_of_two();
        let goal = if spec.is_capped(keys) { None } else { Some(spec.rate_goal(keys)?) };
        let smallest = spec.payload_len(1, spec.rate_goal(1)?);
        Ok(Self { spec, keys, smallest, described, partitions, group_shift: group.ilog2(), goal })
    }

    pub(crate) fn groups(&self) -> usize {
        (self.partitions as usize).div_ceil(1 << self.group_shift)
    }

    /// A partition's share of a capped filter: what any payload needs, and the rest by its keys. So
    /// one that repeats have left nearly empty still gets the others' rate. Rounding where it starts
    /// and ends, and not its length, keeps the roundings from adding up.
    pub(crate) fn share(&self, partition: usize, keys: Range<u64>) -> Goal {
        let (unit, partitions) = (self.spec.facts().unit, u64::from(self.partitions));
        let total =
            self.spec.allowance(self.keys).unwrap_or(0) - index_len(partitions) - self.described;
        let fixed = fixed_share(self.smallest, total, partitions);
        let end_of = |before: usize, keys: u64| {
            let by_keys =
                u128::from(total - partitions * fixed) * u128::from(keys) / u128::from(self.keys);
            (before as u64 * fixed + by_keys as u64) / unit * unit
        };
        Goal::Bytes(end_of(partition + 1, keys.end) - end_of(partition, keys.start))
    }
}

/// The scratch of a build of `bytes` bytes, where one payload's is `solving`.
pub(crate) fn scratch(spec: &Spec, keys: u64, bytes: u64, solving: impl Fn(u64) -> u64) -> u64 {
    let Ok(plan) = Plan::new(spec, keys, 0) else { return 0 };
    let (partitions, groups) = (u64::from(plan.partitions), plan.groups() as u64);
    // Each thread holds one group's hashes and a four-byte edge for each of its partitions. Repeats
    // may put nearly all of those hashes in one partition.
    let largest = task_sort::largest(keys, partitions >> plan.group_shift);
    let worker = 8 * largest + (4 << plan.group_shift) + solving(largest) + WORKER_LEN;
    // All payloads and entries are held until they are copied out. Each group reserves `SPARE` more
    // for each payload than the mean, and a vector that outgrows its reservation doubles.
    let held = 2 * (bytes + SPARE as u64 * partitions) + groups * GROUP_LEN;
    task_sort::scratch(keys, groups) + held + worker * threads_for(keys, plan.groups()) as u64
}

//! Building a blocked filter that is far larger than the caches.
//!
//! Inserting in arrival order costs a cache miss a key. Here keys wait in a queue for their region of
//! the filter, until there are enough to share the misses.

use alloc::vec::Vec;

use super::{LINE, insert_batch, insert_with_lead};
use crate::arch::{Backend, LEAD, prefetch};
use crate::buffer::Pages;

/// Up to this size, enough of a filter stays in the last-level cache that queueing does not pay.
const QUEUE_ABOVE: u64 = 32 << 20;

/// A full queue's keys for each line of its region. The queues then take half the filter's size.
const KEYS_A_LINE: u64 = 4;

/// A hash's top bits are its region, as they are its line.
const REGIONS: usize = 512;

/// The length of a queue, if a payload of `len` bytes has them. It is an odd number of cache lines, so
/// that the queues' ends fall in different cache sets.
fn queue_len(len: u64) -> Option<u64> {
    (len > QUEUE_ABOVE).then(|| ((len / LINE as u64 * KEYS_A_LINE / REGIONS as u64 / 8) | 1) * 8)
}

/// The memory that building a payload of `len` bytes needs.
pub(crate) fn scratch(len: u64) -> u64 {
    queue_len(len).map_or(0, |queue| 8 * queue * REGIONS as u64)
}

/// Sets the bits of `hashes` in a payload. Without memory for the queues, it does without.
pub(crate) fn insert_all(
    backend: Backend,
    queues: &mut Vec<u64>,
    k: u8,
    payload: &mut [u8],
    hashes: &[u64],
) {
    let queue_len = queue_len(payload.len() as u64).map(|len| len as usize);
    // Only the queues' ends are in use at a time, so huge pages would save no TLB misses.
    let Some(Ok(queues)) = queue_len.map(|len| Pages::Small.fit(queues, len * REGIONS)) else {
        return insert_batch(backend, k, payload, hashes);
    };
    let len = queues.len() / REGIONS;
    // Fewer keys miss the cache, so the prefetches must run further ahead.
    let mut empty =
        |queue: &[u64]| insert_with_lead(backend, k, payload, queue, KEYS_A_LINE as usize * LEAD);
    let mut waiting = [0; REGIONS];
    for &hash in hashes {
        let region = (hash >> (64 - REGIONS.ilog2())) as usize;
        let (start, before) = (region * len, waiting[region]);
        waiting[region] = before + 1;
        queues[start + before] = hash;
        prefetch(bytemuck::cast_slice(queues), 8 * (start + before) + 2 * LINE);
        if before + 1 == len {
            empty(&queues[start..][..len]);
            waiting[region] = 0;
        }
    }
    queues.chunks(len).zip(waiting).for_each(|(queue, waiting)| empty(&queue[..waiting]));
}

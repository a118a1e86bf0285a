//! Prefetching, and the pipeline that batches share.

use core::mem::MaybeUninit;

/// How many keys lie between a prefetch and the probe that needs it. Zen 5 keeps over a hundred
/// cache misses in flight, and takes twice as long with a lead of 32. A core with fewer loses
/// nothing, since the lines that wait are only 8 KiB.
pub(crate) const LEAD: usize = 128;

/// Whether a batch should prefetch from a filter of `bytes` bytes. A small one stays in the
/// second-level cache, whose delay the CPU hides by itself.
#[inline(always)]
pub(crate) fn worth_prefetching(bytes: usize) -> bool {
    bytes > 256 << 10
}

/// Asks the CPU to fetch the cache line that holds `bytes[offset]`. An offset past the end is
/// harmless.
#[inline(always)]
pub fn prefetch(bytes: &[u8], offset: usize) {
    prefetch_to::<false>(bytes, offset);
}

/// As [`prefetch`], all the way to the first-level cache. It suits a line that is likely to be in the
/// second already, and a probe so long that few misses are in flight.
#[inline(always)]
pub(crate) fn prefetch_near(bytes: &[u8], offset: usize) {
    prefetch_to::<true>(bytes, offset);
}

/// Whichever of the two suits a filter whose bytes these `all` are.
#[inline(always)]
pub(crate) fn prefetch_in(all: &[u8], offset: usize) {
    if is_far(all) { prefetch(all, offset) } else { prefetch_near(all, offset) }
}

/// Whether `all` of a filter's bytes are more than the caches can be counted on to hold.
#[inline(always)]
pub(crate) fn is_far(all: &[u8]) -> bool {
    all.len() > 4 << 20
}

/// On x86, a line from memory is brought only as far as the second-level cache. That has room for two
/// or three times as many misses as the first, which on Zen 4 doubles the speed of a large batch.
/// A line that is already there gains nothing, which costs a hot filter of 1 MB about 5%. Its size does
/// not tell it from one of a thousand cold ones, so it pays that.
#[inline(always)]
fn prefetch_to<const FIRST_LEVEL: bool>(bytes: &[u8], offset: usize) {
    let address = bytes.as_ptr().wrapping_add(offset);
    #[cfg(all(target_arch = "x86_64", target_feature = "sse"))]
    #[allow(unused_unsafe, reason = "older compilers need it")]
    // SAFETY: a prefetch is a hint that never faults, whatever the address.
    unsafe {
        use core::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        if FIRST_LEVEL {
            _mm_prefetch::<_MM_HINT_T0>(address.cast());
        } else {
            _mm_prefetch::<_MM_HINT_T1>(address.cast());
        }
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch is a hint that never faults, whatever the address.
    unsafe {
        core::arch::asm!(
            "prfm pldl1keep, [{}]",
            in(reg) address,
            options(nostack, readonly, preserves_flags),
        );
    }
    let _ = address;
}

/// Answers a batch in two overlapped stages, so that its cache misses overlap too.
///
/// `locate` works out where an item's bits lie and [prefetches](prefetch) them. A hundred or so
/// items later, `test` gets what `locate` returned and gives the answer. Each is called once an item,
/// in order.
///
/// # Panics
///
/// If `items` and `out` differ in length.
///
/// ```
/// use cribble::batch::{pipeline, prefetch};
///
/// let bits = [0b101u8; 64];
/// let mut out = [false; 3];
/// let locate = |&bit: &usize| {
///     prefetch(&bits, bit / 8);
///     bit
/// };
/// pipeline(&[0, 1, 2], &mut out, locate, |bit| bits[bit / 8] >> (bit % 8) & 1 == 1);
/// assert_eq!(out, [true, false, true]);
/// ```
#[inline(always)]
#[track_caller]
pub fn pipeline<'a, T, S: Copy, A>(
    items: &'a [T],
    out: &mut [A],
    locate: impl FnMut(&'a T) -> S,
    test: impl FnMut(S) -> A,
) {
    pipeline_with_lead::<LEAD, _, _, _>(items, out, locate, test);
}

/// [`pipeline`] with another lead, for items that are several keys each.
#[inline(always)]
#[track_caller]
pub(crate) fn pipeline_with_lead<'a, const LEAD: usize, T, S: Copy, A>(
    items: &'a [T],
    out: &mut [A],
    mut locate: impl FnMut(&'a T) -> S,
    mut test: impl FnMut(S) -> A,
) {
    check_lengths(items, out);
    let (head, rest) = items.split_at(items.len().min(LEAD));
    // Filling every slot would cost a short batch more than its probes.
    let mut slots = [const { MaybeUninit::<S>::uninit() }; LEAD];
    for (slot, item) in slots.iter_mut().zip(head) {
        slot.write(locate(item));
    }
    // SAFETY: `head` is no longer than `slots`, and a slot was just written for each of its items.
    let ring: &mut [S] =
        unsafe { core::slice::from_raw_parts_mut(slots.as_mut_ptr().cast(), head.len()) };
    let (early, late) = out.split_at_mut(rest.len());
    for (answers, items) in early.chunks_mut(LEAD).zip(rest.chunks(LEAD)) {
        for ((answer, item), slot) in answers.iter_mut().zip(items).zip(&mut *ring) {
            *answer = test(core::mem::replace(slot, locate(item)));
        }
    }
    for (i, answer) in late.iter_mut().enumerate() {
        *answer = test(ring[(rest.len() + i) % LEAD]);
    }
}

#[inline(always)]
#[track_caller]
pub(crate) fn check_lengths<T, A>(items: &[T], out: &[A]) {
    assert!(items.len() == out.len(), "a batch needs one answer for each key");
}

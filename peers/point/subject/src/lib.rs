//! What the benchmarks ask of a filter, and the timed loops. The loops are compiled anew for each
//! filter, with that filter's compiler flags, so a probe inlines exactly as far as it would for its
//! users. ../rivals/cpp/exports.h has the same loops in C++.

mod exports;

pub use exports::{Exports, Rival};

/// The size of every Bloom filter.
pub const BLOOM_BITS: usize = 10;
/// One over the rate of every ribbon.
pub const RIBBON_ONE_IN: usize = 128;

/// A finished filter.
pub trait Subject: Sized {
    fn bytes(&self) -> usize;

    fn contains(&self, hash: u64) -> bool;

    /// The filter's own batch call, if it has one.
    fn batch(&self, hashes: &[u64], out: &mut [bool]) {
        each(hashes, out, |hash| self.contains(hash));
    }
}

/// A way of probing.
#[derive(Clone, Copy)]
#[repr(C)]
pub enum Call {
    Batch,
    /// Batches of the size of RocksDB's `MultiGet`.
    Batch32,
    Single,
    Dependent,
}

/// Answers every hash. Single and dependent probes put hash `i` to filter `i % filters.len()`, and
/// batches go to the first filter.
pub fn probe<S: Subject>(filters: &[S], call: Call, hashes: &[u64], out: &mut [bool]) {
    match call {
        Call::Batch => filters[0].batch(hashes, out),
        Call::Batch32 => batches(&filters[0], hashes, out),
        Call::Single => singles::<S, false>(filters, hashes, out),
        Call::Dependent => singles::<S, true>(filters, hashes, out),
    }
}

#[inline(never)]
fn batches<S: Subject>(filter: &S, hashes: &[u64], out: &mut [bool]) {
    for (hashes, out) in hashes.chunks(32).zip(out.chunks_mut(32)) {
        filter.batch(hashes, out);
    }
}

fn singles<S: Subject, const DEPENDENT: bool>(filters: &[S], hashes: &[u64], out: &mut [bool]) {
    match filters {
        [filter] => alone::<S, DEPENDENT>(filter, hashes, out),
        _ => in_turn::<S, DEPENDENT>(filters, hashes, out),
    }
}

#[inline(never)]
fn alone<S: Subject, const DEPENDENT: bool>(filter: &S, hashes: &[u64], out: &mut [bool]) {
    let mut last = false;
    for (answer, &hash) in out.iter_mut().zip(hashes) {
        last = filter.contains(if DEPENDENT { after(last, hash) } else { hash });
        *answer = last;
    }
}

#[inline(never)]
fn in_turn<S: Subject, const DEPENDENT: bool>(filters: &[S], hashes: &[u64], out: &mut [bool]) {
    let mut last = false;
    for (hashes, out) in hashes.chunks(filters.len()).zip(out.chunks_mut(filters.len())) {
        for ((answer, &hash), filter) in out.iter_mut().zip(hashes).zip(filters) {
            last = filter.contains(if DEPENDENT { after(last, hash) } else { hash });
            *answer = last;
        }
    }
}

/// Returns `hash`, which the CPU cannot know until it has `answer`.
#[inline(always)]
fn after(answer: bool, hash: u64) -> u64 {
    let mut hidden = u64::from(answer);
    // SAFETY: there is no instruction. It only hides from the compiler that the shift gives zero.
    unsafe { std::arch::asm!("/* {} */", inout(reg) hidden, options(pure, nomem, nostack)) };
    hash ^ (hidden >> 1)
}

/// Stores the answer for each item.
#[inline(always)]
pub fn each<T: Copy>(items: &[T], out: &mut [bool], probe: impl Fn(T) -> bool) {
    for (answer, &item) in out.iter_mut().zip(items) {
        *answer = probe(item);
    }
}

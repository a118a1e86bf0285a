//! What the benchmarks ask of a filter, and the loops that they all share.

use std::hint::black_box;

use cribble::{AnyFilter, HashFilter, KeyHash};

/// A finished filter. The loops are compiled anew for each type, so a probe inlines exactly as far
/// as it would for the filter's users.
pub trait Subject: Sized + 'static {
    fn bytes(&self) -> usize;

    fn contains(&self, hash: KeyHash) -> bool;

    /// The filter's own batch call, if it has one.
    fn batch(&self, hashes: &[KeyHash], out: &mut [bool]) {
        self.singles(hashes, out);
    }

    /// A batch of byte keys. Peers hash as cribble does, so that only the filters differ.
    fn keys(&self, keys: &[&[u8]], out: &mut [bool]) {
        const CHUNK: usize = 512;
        let mut hashes = [KeyHash::default(); CHUNK];
        for (keys, out) in keys.chunks(CHUNK).zip(out.chunks_mut(CHUNK)) {
            for (hash, key) in hashes.iter_mut().zip(keys) {
                *hash = KeyHash::of(key);
            }
            self.batch(&hashes[..keys.len()], out);
        }
    }

    /// The bytes of a filter in cribble's format.
    fn stored(&self) -> Option<&[u8]> {
        None
    }

    #[inline(never)]
    fn singles(&self, hashes: &[KeyHash], out: &mut [bool]) {
        each(hashes, out, |hash| self.contains(hash));
    }

    #[inline(never)]
    fn batches(&self, size: usize, hashes: &[KeyHash], out: &mut [bool]) {
        for (hashes, out) in hashes.chunks(size).zip(out.chunks_mut(size)) {
            self.batch(hashes, out);
        }
    }

    /// Puts hash `i` to filter `i % filters.len()`.
    #[inline(never)]
    fn in_turn(filters: &[Self], hashes: &[KeyHash], out: &mut [bool]) {
        for (hashes, out) in hashes.chunks(filters.len()).zip(out.chunks_mut(filters.len())) {
            for ((answer, &hash), filter) in out.iter_mut().zip(hashes).zip(filters) {
                *answer = filter.contains(hash);
            }
        }
    }
}

#[inline(always)]
fn each(hashes: &[KeyHash], out: &mut [bool], probe: impl Fn(KeyHash) -> bool) {
    for (answer, &hash) in out.iter_mut().zip(hashes) {
        *answer = probe(hash);
    }
}

/// A way of probing. docs/benchmarks.md describes each.
#[derive(Clone, Copy, PartialEq)]
pub enum Call {
    Batch,
    Batches(usize),
    Single,
    Keys,
    InTurn,
    Any,
    Reopen,
    Floor,
}

impl Call {
    pub fn name(self) -> String {
        match self {
            Self::Batch => "batch",
            Self::Batches(size) => return format!("batch-{size}"),
            Self::Single => "single",
            Self::Keys => "batch-keys",
            Self::InTurn => "in-turn",
            Self::Any => "any",
            Self::Reopen => "reopen",
            Self::Floor => "floor",
        }
        .to_owned()
    }
}

/// One stretch of probes. `keys` is empty unless the workload has byte keys.
#[derive(Clone, Copy)]
pub struct Pass<'a> {
    pub hashes: &'a [KeyHash],
    pub keys: &'a [&'a [u8]],
}

/// The filters that one contender built for a workload, with their type erased.
pub trait Built {
    fn bytes(&self) -> usize;

    fn probe(&self, call: Call, pass: Pass, out: &mut [bool]);
}

impl<S: Subject> Built for Vec<S> {
    fn bytes(&self) -> usize {
        self.iter().map(S::bytes).sum()
    }

    fn probe(&self, call: Call, Pass { hashes, keys }: Pass, out: &mut [bool]) {
        let filter = &self[0];
        let stored = || filter.stored().expect("only cribble's filters get this call");
        match call {
            Call::Batch => filter.batch(hashes, out),
            Call::Batches(size) => filter.batches(size, hashes, out),
            Call::Single => filter.singles(hashes, out),
            Call::Keys => filter.keys(keys, out),
            Call::InTurn => S::in_turn(self, hashes, out),
            Call::Any => any(&open(stored()), hashes, out),
            Call::Reopen => reopen(stored(), hashes, out),
            Call::Floor => floor(stored(), hashes, out),
        }
    }
}

#[inline(always)]
fn open(bytes: &[u8]) -> AnyFilter<&[u8]> {
    AnyFilter::open_unverified(bytes).expect("cribble opens what it built")
}

#[inline(never)]
fn any(filter: &AnyFilter<&[u8]>, hashes: &[KeyHash], out: &mut [bool]) {
    each(hashes, out, |hash| filter.contains_hash(hash));
}

#[inline(never)]
fn reopen(bytes: &[u8], hashes: &[KeyHash], out: &mut [bool]) {
    // Without `black_box` the compiler could open once, ahead of the loop.
    each(hashes, out, |hash| open(black_box(bytes)).contains_hash(hash));
}

/// The least that any filter could do: prefetch one cache line a key and read a byte of it.
#[inline(never)]
fn floor(bytes: &[u8], hashes: &[KeyHash], out: &mut [bool]) {
    const LEAD: usize = 128;
    let lines = (bytes.len() / 64) as u64;
    let offset = |hash: KeyHash| (((hash.to_raw() >> 32) * lines) >> 32) as usize * 64;
    let touch = |hash| bytes[offset(hash)] & 1 == 1;

    let (first, ahead) = hashes.split_at(LEAD);
    for &hash in first {
        cribble::batch::prefetch(bytes, offset(hash));
    }
    let (early, late) = out.split_at_mut(ahead.len());
    for ((answer, &hash), &next) in early.iter_mut().zip(hashes).zip(ahead) {
        cribble::batch::prefetch(bytes, offset(next));
        *answer = touch(hash);
    }
    each(&hashes[ahead.len()..], late, touch);
}

//! A contender's filters with their type erased.

use std::hint::black_box;
use std::time::{Duration, Instant};

use cribble::KeyHash;
use subject::Call;

use crate::results::Case;
use crate::workload::{Probes, Text};

/// The filters that one contender built for a workload.
pub trait Built {
    fn bytes(&self) -> usize;

    fn probe(&self, case: Case, probes: Probes, out: &mut [bool]);
}

/// Builds a filter from each run of this many hashes, and says how long that took.
pub type Build = Box<dyn Fn(&[u64], usize) -> (Box<dyn Built>, Duration)>;

/// Builds one filter from keys, and says how long that took.
pub type Add = Box<dyn Fn(&[Text]) -> Duration>;

/// For a filter that is built from hashes: the keys are hashed as cribble hashes them.
pub fn hashing_first(build: Build) -> Add {
    Box::new(move |keys| {
        let (hashes, hashing) =
            timed(|| Vec::from_iter(keys.iter().map(|key| KeyHash::of(opaque(key)).to_raw())));
        hashing + build(&hashes, hashes.len()).1
    })
}

/// The key as a slice whose length the compiler does not know, as an engine's is.
#[inline(always)]
pub fn opaque(key: &Text) -> &[u8] {
    black_box(&key[..])
}

/// The call behind one of [`Case::SHARED`].
pub fn call(case: Case) -> Call {
    match case {
        Case::Batch | Case::BatchAbsent => Call::Batch,
        Case::Batch32 => Call::Batch32,
        Case::Single | Case::SingleAbsent => Call::Single,
        Case::Dependent => Call::Dependent,
        _ => panic!("the plan gives `{case}` to a filter that lacks it"),
    }
}

pub fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let start = Instant::now();
    let result = black_box(work());
    (result, start.elapsed())
}

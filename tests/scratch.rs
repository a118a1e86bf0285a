//! A build's peak memory on all its threads, against its bound and its estimate.

mod common;
mod limited;

use std::process::ExitCode;

use common::*;
use cribble::{Error, Filter, KeyHash, Spec};

fn main() -> ExitCode {
    // The first is exact to the byte, so it runs before there are other threads.
    limited::run(&[
        ("a_bloom_build_takes_no_scratch", a_bloom_build_takes_no_scratch),
        (
            "scratch_stays_within_its_bound_and_estimate",
            scratch_stays_within_its_bound_and_estimate,
        ),
    ])
}

/// Builds with only `room` more bytes to be had. Huge pages would be mapped, and go uncounted.
fn size_within(room: u64, spec: Spec, hashes: &[KeyHash]) -> Result<u64, Error> {
    let mut builder = spec.builder();
    cribble::set_huge_pages(false);
    builder.extend(hashes.iter().copied());
    Ok(limited::within(room as usize, || builder.finish())?.size_in_bytes() as u64)
}

fn a_bloom_build_takes_no_scratch() {
    let (spec, hashes) = (spec("blocked:bits=64"), members(4_400_000));
    let size = spec.estimate_bytes(4_400_000).unwrap();
    assert_eq!(
        (size_within(size, spec, &hashes), spec.estimate_scratch(4_400_000)),
        (Ok(size), Ok(0))
    );
    assert!(size_within(size - 1, spec, &hashes).is_err());
}

fn scratch_stays_within_its_bound_and_estimate() {
    #[cfg(not(feature = "rayon"))]
    assert_scratch_fits(true);
    // Each thread has scratch of its own. The estimate counts that, and the bound allows for a few.
    #[cfg(feature = "rayon")]
    {
        let pools =
            [4, 64].map(|n| rayon::ThreadPoolBuilder::new().num_threads(n).build().unwrap());
        // A worker allocates as it starts, so all have started before there is a limit.
        pools.iter().for_each(|pool| drop(pool.broadcast(|_| ())));
        pools[0].install(|| assert_scratch_fits(true));
        pools[1].install(|| assert_scratch_fits(false));
    }
}

fn assert_scratch_fits(bounded: bool) {
    let distinct = members(2_000_000);
    let repeated: Vec<_> = distinct[..3].iter().copied().cycle().take(distinct.len()).collect();
    // Too few repeats to be sorted out beforehand, and all of them in one place.
    let mut crowded = distinct.clone();
    crowded.iter_mut().step_by(9).for_each(|hash| *hash = distinct[0]);
    for (text, most) in [
        ("blocked:bits=10", 0),
        ("blocked-xor:fpr=1%", 12),
        ("ribbon:fpr=1/256", 16),
        ("ribbon:bits=32", 21),
        ("ribbon-compact:bits=32", 21),
        ("blocked-xor:fpr=1%,partition=4096", 12),
        ("ribbon:fpr=1%,partition=4096", 16),
    ] {
        let spec = spec(text);
        for (hashes, copied) in [
            (&distinct[..], 0),
            (&distinct[..250_000], 0),
            (&distinct[..100], 0),
            (&crowded, 0),
            // What the estimate's documentation allows for sorting repeats out.
            (&repeated, 32 * 3 + (32 << 10)),
        ] {
            let keys = hashes.len() as u64;
            let size = size_within(u64::MAX, spec, hashes).unwrap();
            let bound = if bounded { most * keys + 500_000 } else { u64::MAX };
            let scratch = (spec.estimate_scratch(keys).unwrap() + copied).min(bound);
            assert_eq!(size_within(size + scratch, spec, hashes), Ok(size), "{text} with {keys}");
        }
    }
}

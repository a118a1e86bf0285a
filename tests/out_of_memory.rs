//! A build that runs out of memory, wherever it does, gives an error and loses nothing.
//!
//! The limit is the process's, so this file has one test.

mod common;

use std::alloc::System;

use cap::Cap;
use common::*;
use cribble::{AtomicBloom, CountingBloom, Error, Filter, MutableBloom, RangeBuilder, RangeFilter};

#[global_allocator]
static ALLOCATOR: Cap<System> = Cap::new(System, usize::MAX);

/// Runs `work` with only `room` more bytes to be had. Returns nothing if they were too few.
fn within<T>(room: usize, work: impl FnOnce() -> Result<T, Error>) -> Option<T> {
    ALLOCATOR.set_limit(ALLOCATOR.allocated() + room).unwrap();
    let result = work();
    ALLOCATOR.set_limit(usize::MAX).unwrap();
    assert!(matches!(result, Ok(_) | Err(Error::OutOfMemory { .. })));
    result.ok()
}

/// Tries with a little more room each time until `fits`, which must not be at once.
fn with_growing_room(fits: impl FnMut(usize) -> bool) {
    let mut rooms = std::iter::successors(Some(500), |room| Some(room + room / 8)).take(100);
    assert!(rooms.position(fits).unwrap() > 0);
}

#[test]
fn every_failed_allocation_is_an_error() {
    // Too few to wake rayon, whose own small allocations abort.
    let hashes = members(8000);
    for spec in specs() {
        let expected = spec.build(&hashes).unwrap();
        with_growing_room(|room| {
            let (mut builder, mut out) = (spec.builder(), vec![7]);
            builder.extend(hashes.iter().copied());
            let fits = within(room, || builder.finish_into(&mut out)).is_some();
            if !fits {
                assert_eq!(out, [7]);
                builder.finish_into(&mut out).unwrap();
            }
            assert!(out[1..] == *expected.as_bytes(), "{spec} in {room} bytes");
            fits
        });
    }

    // A key that could not be kept must fail the build, even once memory is back.
    let mut builder = spec("ribbon:fpr=1%").builder();
    within(2000, || {
        builder.extend(hashes.iter().copied());
        Ok(())
    });
    assert!(matches!(builder.finish(), Err(Error::OutOfMemory { .. })));

    with_growing_room(|room| {
        let mut builder = RangeBuilder::new(spec("ribbon:fpr=1%,partition=1024")).unwrap();
        let mut stored = Vec::with_capacity(1 << 16);
        let keys = || (0..30_000u32).map(u32::to_be_bytes);
        let built = within(room, || {
            keys().try_for_each(|key| builder.add(&key).map(|bytes| stored.extend(bytes)))?;
            builder.finish().map(|bytes| stored.extend(bytes))
        });
        let holds = |filter: RangeFilter<_>| keys().all(|key| filter.contains(&key));
        built.inspect(|()| assert!(holds(RangeFilter::open(stored).unwrap()))).is_some()
    });

    let bloom = spec("blocked:bits=10");
    assert!(within(2000, || MutableBloom::new(bloom, 30_000)).is_none());
    assert!(within(2000, || AtomicBloom::new(bloom, 30_000)).is_none());
    assert!(within(2000, || CountingBloom::new(bloom, 30_000)).is_none());
}

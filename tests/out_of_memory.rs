//! A build that runs out of memory, wherever it does, gives an error and loses nothing.

mod common;
#[path = "dynamic/memory.rs"]
mod dynamic;
#[path = "scan/keys.rs"]
mod keys;
mod limited;

use std::fmt::Display;
use std::process::ExitCode;

use common::*;
use cribble::{
    AtomicBloom, Builder, CountingBloom, Error, Filter, Locator, LocatorBuilder, Lookup,
    MutableBloom, PartitionIndex, RangeBuilder, RangeFilter, ReadLimits, ScanBuilder,
};

fn main() -> ExitCode {
    limited::run(&[
        ("a_failed_build_can_be_tried_again", a_failed_build_can_be_tried_again),
        ("a_failed_scan_build_can_be_tried_again", a_failed_scan_build_can_be_tried_again),
        ("a_key_that_was_not_kept_fails_the_build", a_key_that_was_not_kept_fails_the_build),
        ("a_locator_is_whole_or_an_error", a_locator_is_whole_or_an_error),
        ("a_plan_of_reads_with_no_room_is_an_error", a_plan_of_reads_with_no_room_is_an_error),
        ("a_range_build_is_whole_or_an_error", a_range_build_is_whole_or_an_error),
        ("a_mutable_filter_with_no_room_is_an_error", a_mutable_filter_with_no_room_is_an_error),
        ("a_failed_dynamic_insert_changes_nothing", dynamic::a_failed_insert_changes_nothing),
        ("a_failed_dynamic_batch_adds_no_key", dynamic::a_failed_batch_adds_no_key),
        ("a_dynamic_filter_outlives_any_failure", dynamic::copies_and_shrinks_fail_cleanly),
    ])
}

/// Runs `work` with only `room` more bytes to be had. Returns nothing if they were too few.
fn within<T>(room: usize, work: impl FnOnce() -> Result<T, Error>) -> Option<T> {
    let result = limited::within(room, work);
    assert!(matches!(result, Ok(_) | Err(Error::OutOfMemory { .. })));
    result.ok()
}

/// Tries with a little more room each time until `fits`, which must not be at once.
fn with_growing_room(fits: impl FnMut(usize) -> bool) {
    let rooms = std::iter::successors(Some(500), |room| Some(room + room / 16));
    assert!(rooms.take_while(|&room| room < 50 << 20).position(fits).unwrap() > 0);
}

/// In any room, a `filled` builder appends the `expected` bytes, or nothing until it is tried again.
fn assert_retries<B>(
    what: impl Display,
    expected: &[u8],
    filled: impl Fn() -> B,
    finish_into: impl Fn(&mut B, &mut Vec<u8>) -> Result<usize, Error>,
) {
    with_growing_room(|room| {
        let (mut builder, mut out) = (filled(), vec![7]);
        let fits = within(room, || finish_into(&mut builder, &mut out)).is_some();
        if !fits {
            assert_eq!(out, [7]);
            finish_into(&mut builder, &mut out).unwrap();
        }
        assert!(out[1..] == *expected, "{what} in {room} bytes");
        fits
    });
}

fn a_failed_build_can_be_tried_again() {
    let hashes = members(8000);
    for spec in specs() {
        let filled = || {
            let mut builder = spec.builder();
            builder.extend(hashes.iter().copied());
            builder
        };
        let expected = spec.build(&hashes).unwrap();
        assert_retries(spec, expected.as_bytes(), filled, Builder::finish_into);
    }

    // Rayon's own allocations abort, so builds this small must leave it alone. Its global pool can
    // be built only once.
    #[cfg(feature = "rayon")]
    {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread();
        pool.build_global().expect("a small build started rayon's threads");
    }
}

const SCAN: &str = "scan:bits=17,stem=4";

/// Some of them repeat.
fn readings() -> Vec<impl AsRef<[u8]>> {
    (0..8000).map(|i| keys::reading(i % 500, keys::random(u64::from(i % 7000)))).collect()
}

fn a_failed_scan_build_can_be_tried_again() {
    let readings = readings();
    let filled = || {
        let mut builder = keys::spec(SCAN).builder();
        builder.extend(&readings);
        builder
    };
    let expected = keys::build(SCAN, &readings);
    assert_retries(SCAN, expected.as_bytes(), filled, ScanBuilder::finish_into);
}

/// Even once memory is back.
fn a_key_that_was_not_kept_fails_the_build() {
    let (mut builder, hashes) = (spec("ribbon:fpr=1%").builder(), members(8000));
    limited::within(2000, || builder.extend(hashes.iter().copied()));
    assert!(matches!(builder.finish(), Err(Error::OutOfMemory { .. })));

    let (mut builder, readings) = (keys::spec(SCAN).builder(), readings());
    limited::within(2000, || builder.extend(&readings));
    assert!(matches!(builder.finish(), Err(Error::OutOfMemory { .. })));
}

fn a_locator_is_whole_or_an_error() {
    let hashes = members(8000);
    let fill = |builder: &mut LocatorBuilder| (0..3).for_each(|at| builder.add_hashes(at, &hashes));
    let mut builder = LocatorBuilder::new(0.01).unwrap();
    fill(&mut builder);
    let whole = [builder.finish().unwrap()];
    let is_whole = |built: &Locator| assert!(built.as_bytes() == whole[0].as_bytes());
    with_growing_room(|room| {
        fill(&mut builder);
        let built = within(room, || builder.finish());
        let fits = built.is_some();
        is_whole(&built.unwrap_or_else(|| builder.finish().unwrap()));
        fits
    });
    with_growing_room(|room| {
        within(room, || Locator::merge(&whole, |_, place| Some(place))).inspect(is_whole).is_some()
    });
    limited::within(5000, || fill(&mut builder));
    assert!(matches!(builder.finish(), Err(Error::OutOfMemory { .. })));
}

fn a_plan_of_reads_with_no_room_is_an_error() {
    let built = spec("blocked:bits=10,partition=256").build(&members(8000)).unwrap();
    let index = PartitionIndex::open(built.as_bytes()).unwrap();
    let lookups: Vec<_> = members(40).into_iter().map(Lookup::Hash).collect();
    let plan = || index.plan_reads(&lookups, ReadLimits::new().largest(0), |_| false);
    let whole = plan().unwrap();
    with_growing_room(|room| within(room, plan).inspect(|it| assert_eq!(*it, whole)).is_some());
}

fn a_range_build_is_whole_or_an_error() {
    with_growing_room(|room| {
        let mut builder = RangeBuilder::new(spec("ribbon:fpr=1%,partition=1024")).unwrap();
        let mut stored = Vec::with_capacity(1 << 16);
        let keys = || (0..30_000u32).map(u32::to_be_bytes);
        let built = within(room, || {
            keys().try_for_each(|key| builder.add_into(&key, &mut stored))?;
            builder.finish_into(&mut stored).map(drop)
        });
        let holds = |filter: RangeFilter<_>| keys().all(|key| filter.contains(&key));
        built.inspect(|()| assert!(holds(RangeFilter::open(stored).unwrap()))).is_some()
    });
}

fn a_mutable_filter_with_no_room_is_an_error() {
    let bloom = spec("blocked:bits=10");
    assert!(within(2000, || MutableBloom::new(bloom, 30_000)).is_none());
    assert!(within(2000, || AtomicBloom::new(bloom, 30_000)).is_none());
    assert!(within(2000, || CountingBloom::new(bloom, 30_000)).is_none());
}

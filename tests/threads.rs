//! One large filter is built on many threads, to the bytes that one thread gives.

#![cfg(feature = "rayon")]

mod common;

use common::*;
use cribble::{Filter, KeyHash};

#[track_caller]
fn assert_same_on_any_threads(text: &str, hashes: &[KeyHash]) {
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| spec(text).build(hashes).unwrap())
    };
    let alone = on(1);
    assert_holds(&alone, hashes, text);
    assert_rate(passes(&alone, &strangers(1_000_000)), 1_000_000, alone.expected_fpr(), text);
    assert!(alone.as_bytes() == on(3).as_bytes(), "{text}");
}

#[test]
fn threads_build_the_same_bytes() {
    // Enough for three lanes of a ribbon, and two of a compact one.
    let hashes = members(4_500_000);
    assert_same_on_any_threads("blocked-xor:fpr=1%", &hashes[..700_000]);
    assert_same_on_any_threads("ribbon:fpr=1%", &hashes[..3_400_000]);
    assert_same_on_any_threads("ribbon-compact:bits=9", &hashes);
}

#[test]
fn threads_build_the_same_bytes_from_repeats() {
    // Some repeats crowd one place, and runs of them lie across the parts that threads read.
    let mut hashes = members(2_600_000);
    let first = hashes[0];
    hashes.iter_mut().step_by(11).for_each(|hash| *hash = first);
    let hashes: Vec<_> = hashes.into_iter().flat_map(|hash| [hash; 2]).collect();
    assert_same_on_any_threads("blocked-xor:fpr=1%", &hashes[..700_001]);
    assert_same_on_any_threads("ribbon:fpr=1%", &hashes[1..]);
}

#[test]
fn a_pool_that_cannot_start_leaves_one_thread_to_build() {
    // No thread can have so large a stack. Given one thread for tests, the harness starts none.
    let (name, stack) = ("RUST_MIN_STACK", (usize::MAX / 4).to_string());
    if std::env::var(name).is_ok_and(|value| value == stack) {
        assert!(std::thread::Builder::new().spawn(|| ()).is_err());
        return assert_holds(&build("fpr=1%,partition=4096", 100_000), &members(100_000), "alone");
    }
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    let output =
        child.env(name, stack).args(["cannot_start", "--test-threads=1"]).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains(" 1 passed"), "{output:?}");
}

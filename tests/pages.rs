//! What large filters ask of Linux. The switch is the process's, so this is one test.

#![cfg(target_os = "linux")]

use std::ops::Range;

use cribble::{AtomicBloom, Buffer, CountingBloom, MutableBloom, set_huge_pages};

/// The addresses of the mapping that `bytes` start in, and whether it has asked for huge pages.
fn mapping(bytes: &[u8]) -> (Range<usize>, bool) {
    let maps = std::fs::read_to_string("/proc/self/smaps").unwrap();
    let range = |line: &str| {
        let (start, end) = line.split(' ').next()?.split_once('-')?;
        let [start, end] = [start, end].map(|at| usize::from_str_radix(at, 16).ok());
        Some(start?..end?).filter(|range| range.contains(&bytes.as_ptr().addr()))
    };
    let mut lines = maps.lines();
    let range = lines.find_map(range).unwrap();
    (range, lines.find(|line| line.starts_with("VmFlags")).unwrap().contains(" hg"))
}

#[test]
fn a_large_filter_is_one_mapping_on_huge_pages_unless_those_are_declined() {
    let (spec, capacity) = ("blocked:bits=10".parse().unwrap(), 8_000_000);
    let possible = std::path::Path::new("/sys/kernel/mm/transparent_hugepage").exists();
    for huge in [true, false] {
        set_huge_pages(huge);
        let mut plain = MutableBloom::new(spec, capacity).unwrap();
        plain.fold().unwrap();
        let plain = plain.freeze();
        let reopened = MutableBloom::open(plain.as_bytes(), 0).unwrap().freeze();
        let atomic = AtomicBloom::new(spec, capacity).unwrap().freeze().unwrap();
        let mut counting = CountingBloom::new(spec, capacity / 4).unwrap();
        let copy = Buffer::copy_of(plain.as_bytes()).unwrap();
        for bytes in
            [plain.as_bytes(), reopened.as_bytes(), atomic.as_bytes(), counting.seal(), &copy]
        {
            let (range, advised) = mapping(bytes);
            assert_eq!(advised, huge && possible);
            assert!(range.end >= bytes.as_ptr_range().end.addr(), "its end is in another mapping");
        }
    }
}

//! Stored dynamic filters, with their answers. Every later release must open them, and every platform
//! must build the same bytes. They are compiled in, for emulators with no files.
//!
//! Each `.answers` is the bitmap of its filter's answers for [`probes`].

mod common;
#[path = "dynamic/footer.rs"]
mod footer;
#[path = "dynamic/plain.rs"]
mod plain;

use common::{members, reseal, strangers};
use cribble::{AnyFilter, Backend, DynamicFilter, HashFilter, KeyColumn, KeyHash, Kinds};

const SIZED: (&[u8], &[u8]) =
    (include_bytes!("frozen/dynamic.filter"), include_bytes!("frozen/dynamic.answers"));
const GROWN: (&[u8], &[u8]) =
    (include_bytes!("frozen/dynamic-grown.filter"), include_bytes!("frozen/dynamic-grown.answers"));

/// So many members, the first 50 of them seven times.
fn keys(count: u64) -> Vec<KeyHash> {
    [members(50).repeat(6), members(count)].concat()
}

fn probes() -> Vec<KeyHash> {
    [members(2000), strangers(6192)].concat()
}

fn sized(backend: Backend) -> DynamicFilter {
    let mut filter = DynamicFilter::with_capacity(0.01, 2000).unwrap();
    filter.set_backend(backend);
    filter.insert_hashes(&keys(2000)).unwrap();
    filter
}

/// It has a description, and three generations, the last in three shards.
fn grown(backend: Backend) -> DynamicFilter {
    let mut filter = footer::with_short_generations(0.05, 500, 300, 8);
    filter.set_backend(backend);
    filter.describe(&[KeyColumn::new("", Kinds::NUMBER)]).unwrap();
    filter.insert_hashes(&keys(42_000)).unwrap();
    filter
}

#[test]
fn frozen_filters_give_their_answers_and_their_keys_back() {
    for ((stored, expected), count) in [(SIZED, 2000), (GROWN, 42_000)] {
        let plain = plain::Reference::new(stored);
        let bits = (0..8192).map(|at| expected[at / 8] >> (at % 8) & 1 == 1);
        assert!(probes().iter().map(|hash| plain.contains(hash.to_raw())).eq(bits));
        assert!(expected[..250] == [0xFF; 250] && expected.contains(&0));

        let mut view = AnyFilter::open(stored).unwrap();
        let mut filter = DynamicFilter::open(stored, 0).unwrap();
        for backend in Backend::available() {
            view.set_backend(backend);
            filter.set_backend(backend);
            for filter in [&view as &dyn HashFilter, &filter] {
                let mut bitmap = [0; 1024];
                filter.contains_hashes_bitmap(&probes(), &mut bitmap);
                assert!(bitmap == expected, "on {backend}");
            }
        }
        assert!(filter.remove_hashes(&keys(count)) == keys(count).len() && filter.is_empty());
    }
}

/// A release that grows otherwise freezes its filters beside these, and compares with them here.
#[test]
fn this_platform_builds_the_frozen_bytes() {
    for backend in Backend::available() {
        assert!(*sized(backend).to_bytes().unwrap() == *SIZED.0, "on {backend}");
        assert!(*grown(backend).to_bytes().unwrap() == *GROWN.0, "on {backend}");
    }
}

//! Build, store, open and probe: no key is lost, and every back end agrees with the reference.

#![no_main]

use cribble::{AnyFilter, Backend, Filter, HashFilter, KeyHash, RangeFilter};
use cribble_fuzz::{Recipe, reference};

libfuzzer_sys::fuzz_target!(|recipe: Recipe| {
    let (spec, hashes) = (recipe.spec(), recipe.hashes());
    let built = spec.build(&hashes).unwrap();
    assert!(built.expected_fpr() <= spec.fpr().unwrap_or(1.0));
    let strangers = hashes.iter().take(20).map(|hash| KeyHash::from_raw(hash.to_raw() ^ 1));
    let probes: Vec<_> = hashes.iter().copied().chain(strangers).collect();
    let mut expected = vec![true; hashes.len()];
    expected.extend(
        probes[hashes.len()..].iter().map(|h| reference::contains(built.as_bytes(), h.to_raw())),
    );

    for backend in Backend::available() {
        let (mut builder, mut stored) = (spec.builder(), vec![0]);
        builder.set_backend(backend);
        builder.extend(hashes.iter().copied());
        builder.finish_into(&mut stored).unwrap();
        assert!(stored[1..] == *built.as_bytes());
        let mut filter = AnyFilter::open(&stored[1..]).unwrap();
        filter.set_backend(backend);
        let mut out = vec![false; probes.len()];
        filter.contains_hashes(&probes, &mut out);
        assert!(out == expected && probes.iter().map(|&hash| filter.contains_hash(hash)).eq(out));
    }
    if let Some((keys, stored)) = recipe.by_range() {
        let filter = RangeFilter::open(stored).unwrap();
        assert!(keys.iter().all(|key| filter.contains(key) && filter.contains_prefix(&key[..1])));
    }
});

//! What a locator allocates.

use allocation_counter::measure;
use cribble::{Error, Filter, HashFilter, KeyHash, Locator, LocatorIndex, LocatorMerger};

use crate::pairs::*;

#[test]
fn opening_and_looking_up_allocate_nothing() {
    let built = build(0.01, 0, &mixed());
    let (file, hashes) = (built.as_bytes(), (3900..4100).map(KeyHash::of_u64).collect::<Vec<_>>());
    let (mut counts, mut maybe) = ([0; 3], [false; 200]);
    let allocated = measure(|| {
        let (locator, index) = (Locator::open(file).unwrap(), LocatorIndex::open(file).unwrap());
        locator.places_batch(&hashes, |_, _| counts[0] += 1);
        locator.contains_hashes(&hashes, &mut maybe);
        locator.contains_batch(&[b"pear"], &mut maybe[..1]);
        for &hash in &hashes {
            counts[1] += locator.places(hash).count();
            let range = index.byte_range(hash);
            let fetched = [index.verify(range.start, fetch(file, range)).unwrap()];
            counts[2] += index.places(&fetched, hash).unwrap().count();
        }
    });
    assert_eq!((allocated.count_total, counts), (0, [counts[0].max(1); 3]));
}

#[test]
fn a_merge_holds_little_of_what_passes_through() {
    let many = build(0.01, 1 << 40, &scattered(0..300_000, 1, 1 << 30));
    let long = build(0.01, 1 << 40, &everywhere(0..300, 0..1000));
    let (inputs, mut written) = ([&many, &long, &many], 0);
    let indexes = inputs.map(Locator::index);
    let allocated = measure(|| {
        let mut merger = LocatorMerger::new();
        merger.set_read_size(32 << 10);
        let renumber = |input, place| Some(4 * place + input as u32);
        let read = |input: usize, range| Ok(fetch(inputs[input].as_bytes(), range).to_vec());
        let write = |bytes: &[u8]| {
            written += bytes.len() as u64;
            Ok::<_, Error>(())
        };
        merger.merge(&indexes, renumber, read, write).unwrap();
    });
    assert!(written > 3 << 20 && allocated.bytes_max < 3 << 19, "{allocated:?} for {written}");
}

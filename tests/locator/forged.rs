//! Every use of bytes that were tampered with. None may panic.

use cribble::{Backend, Filter, HashFilter, KeyHash, Locator, LocatorIndex, ReadLimits};
use xxhash_rust::xxh3::xxh3_64;

/// Makes each page's checksum fit again, so that a merge reads what was forged.
pub fn reseal_pages(bytes: &mut [u8]) {
    let Ok(index) = LocatorIndex::open_unverified(bytes.to_vec()) else { return };
    let Ok(all) = index.assume_verified(0, bytes.to_vec()) else { return };
    let entries = bytes.len() - (index.range().end - index.range().start) as usize;
    for page in index.split(&all).unwrap() {
        let at = entries + 32 * page.partitions().start + 24;
        bytes[at..at + 8].copy_from_slice(&xxh3_64(page.as_bytes()).to_le_bytes());
    }
}

pub fn exercise(bytes: &[u8], hashes: &[KeyHash]) {
    // A forged run may have billions of places.
    const MOST: usize = 10_000;
    if let Ok(mut locator) = Locator::open_unverified(bytes) {
        let mut maybe = vec![false; hashes.len()];
        for backend in Backend::available() {
            locator.set_backend(backend);
            locator.contains_hashes(hashes, &mut maybe);
            hashes.iter().for_each(|&hash| locator.places(hash).take(MOST).for_each(drop));
        }
        assert!((0.0..=1.0).contains(&locator.expected_fpr()));
        if locator.pair_count() < 100_000
            && let Ok(merged) = Locator::merge(&[locator], |_, place| Some(place))
        {
            Locator::open(merged.as_bytes()).unwrap();
        }
    }
    let _ = LocatorIndex::locate(bytes, bytes.len() as u64);
    let Ok(index) = LocatorIndex::open_unverified(bytes) else { return };
    index.plan_reads(hashes, ReadLimits::new(), |_| false).unwrap();
    let fetched: Vec<_> = index.assume_verified(0, bytes).into_iter().collect();
    for &hash in hashes {
        index.byte_range(hash);
        index.places(&fetched, hash).into_iter().flatten().take(MOST).for_each(drop);
    }
}

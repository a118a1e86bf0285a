//! Filters that reach all their generations with few keys.

use cribble::DynamicFilter;

use crate::reseal;

/// An empty filter whose second generation takes only `middle` keys, with fingerprints `longer` times
/// as many as the first's. The third's are as many times more again.
pub fn with_short_generations(fpr: f64, capacity: u64, middle: u32, longer: u64) -> DynamicFilter {
    let empty = DynamicFilter::with_capacity(fpr, capacity).unwrap();
    let mut stored = empty.to_bytes().unwrap().to_vec();
    let footer = stored.len() - 24 - 68;
    let (first, later) = stored[footer..].split_at_mut(20);
    let mut universe = u64::from_le_bytes(first[..8].try_into().unwrap());
    let rest = 4_000_000_000 - middle - u32::from_le_bytes(first[8..12].try_into().unwrap());
    for (record, limit) in later.chunks_mut(20).zip([middle, rest]) {
        universe *= longer;
        record[..8].copy_from_slice(&universe.to_le_bytes());
        record[8..12].copy_from_slice(&limit.to_le_bytes());
    }
    reseal(&mut stored);
    DynamicFilter::open(&stored, 0).unwrap()
}

//! What holds of any filter, however it was made or damaged.

use cribble::{Filter, HashFilter, KeyHash};

/// A filter's answers, which single and batched probes must agree on.
pub fn answers(filter: &dyn Filter, keys: &[impl AsRef<[u8]>]) -> Vec<bool> {
    let keys: Vec<&[u8]> = keys.iter().map(AsRef::as_ref).collect();
    let mut out = vec![false; keys.len()];
    filter.contains_batch(&keys, &mut out);
    assert!(keys.iter().map(|key| filter.contains(key)).eq(out.iter().copied()));
    out
}

/// As [`answers`], by hash.
pub fn hash_answers(filter: &dyn HashFilter, hashes: &[KeyHash]) -> Vec<bool> {
    let mut out = vec![false; hashes.len()];
    filter.contains_hashes(hashes, &mut out);
    hashes.iter().for_each(|&hash| filter.prefetch(hash));
    assert!(hashes.iter().map(|&hash| filter.contains_hash(hash)).eq(out.iter().copied()));
    out
}

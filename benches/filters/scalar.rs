//! The probes as anyone would first write them, a word at a time, to measure the vectors against.
//! Neither leaves early: with half the probes members, that would be slower.

use cribble::KeyHash;

fn word(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(bytes.as_chunks().0[at])
}

fn pick(hash: u64, places: usize) -> usize {
    ((u128::from(hash) * places as u128) >> 64) as usize
}

/// For `k = 8`.
pub fn blocked(filter: &[u8], hashes: &[KeyHash], out: &mut [bool]) {
    const SALTS: [u32; 8] = [
        0x428A2F99, 0x71374491, 0xB5C0FBCF, 0xE9B5DBA5, 0x3956C25B, 0x59F111F1, 0x923F82A5,
        0xAB1C5ED5,
    ];
    let lines = filter.as_chunks::<64>().0;
    for (answer, hash) in out.iter_mut().zip(hashes) {
        let (line, mut all) = (&lines[pick(hash.to_raw(), lines.len())], !0);
        for (sector, salt) in SALTS.into_iter().enumerate() {
            let product = (hash.to_raw() as u32).wrapping_mul(salt);
            all &= word(line, sector + 8 * (product >> 31) as usize) << ((product >> 26) % 32);
        }
        *answer = all >> 31 == 1;
    }
}

/// For `ribbon` with seven columns throughout.
pub fn ribbon(filter: &[u8], hashes: &[KeyHash], out: &mut [bool]) {
    let (payload, shape) = filter.split_at(filter.len() - 34);
    let (layers, first_layer) = (usize::from(shape[1]), word(&shape[2..], 0) as usize);
    let table = payload.len() / 4 - layers;
    let contains = |mut hash: u64| {
        let mut before = 0;
        for layer in 0..layers {
            let buckets =
                if layer == 0 { first_layer } else { word(payload, table + layer) as usize };
            hash =
                hash.wrapping_mul(0xBF58476D1CE4E5B9).swap_bytes().wrapping_mul(0x94D049BB133111EB);
            let position = pick(hash, 16 * buckets);
            let bucket = before + position / 16;
            let threshold = word(payload, table - bucket / 16) >> (2 * (bucket % 16)) & 3;
            if position % 16 < [16, 13, 9, 0][threshold as usize] {
                let (product, window) =
                    (u128::from(hash) * 0xD6E8FEB86659FD93, &payload[28 * bucket..][..56]);
                let mut wrong = (product >> 64) as u32;
                for column in 0..7 {
                    let first = word(window, column) & product as u32;
                    let second = word(window, 7 + column) & (product >> 32) as u32;
                    wrong ^= ((first ^ second).count_ones() & 1) << column;
                }
                return wrong.is_multiple_of(128);
            }
            before += buckets;
        }
        false
    };
    out.iter_mut().zip(hashes).for_each(|(answer, hash)| *answer = contains(hash.to_raw()));
}

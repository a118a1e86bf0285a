//! The Rust peers, each through its fastest public call.

use bytemuck::cast_slice;
use cribble::KeyHash;
use parquet::bloom_filter::Sbbf;
use pleat::filter::RibbonFilter;
use xorf::{BinaryFuse8, Filter};

use crate::subject::Subject;

pub fn fastbloom(hashes: &[KeyHash], bits_a_key: usize) -> fastbloom::BloomFilter {
    let mut filter = fastbloom::BloomFilter::with_num_bits(bits_a_key * hashes.len())
        .expected_items(hashes.len());
    for hash in hashes {
        filter.insert_hash(hash.to_raw());
    }
    filter
}

impl Subject for fastbloom::BloomFilter {
    fn bytes(&self) -> usize {
        self.num_bits() / 8
    }

    #[inline(always)]
    fn contains(&self, hash: KeyHash) -> bool {
        self.contains_hash(hash.to_raw())
    }
}

/// sbbf-rs-safe adds only a buffer to sbbf-rs, and its calls always inline.
pub fn sbbf(hashes: &[KeyHash], bits_a_key: usize) -> sbbf_rs_safe::Filter {
    let mut filter = sbbf_rs_safe::Filter::new(bits_a_key, hashes.len());
    for hash in hashes {
        filter.insert_hash(hash.to_raw());
    }
    filter
}

impl Subject for sbbf_rs_safe::Filter {
    fn bytes(&self) -> usize {
        self.as_bytes().len()
    }

    #[inline(always)]
    fn contains(&self, hash: KeyHash) -> bool {
        self.contains_hash(hash.to_raw())
    }
}

/// Parquet rounds the size up to a power of two.
pub fn parquet(hashes: &[KeyHash], bits_a_key: usize) -> Sbbf {
    let mut filter = Sbbf::new_with_num_of_bytes(bits_a_key * hashes.len() / 8);
    for hash in hashes {
        filter.insert_hash(hash.to_raw());
    }
    filter
}

impl Subject for Sbbf {
    fn bytes(&self) -> usize {
        32 * self.num_blocks()
    }

    /// Never timed: parquet's single probe takes a key, not a hash.
    fn contains(&self, hash: KeyHash) -> bool {
        self.check_hashes(&[hash.to_raw()]).value(0)
    }

    fn batch(&self, hashes: &[KeyHash], out: &mut [bool]) {
        // Parquet answers with a bitmap. A table spreads it at one load and store for eight keys.
        static SPREAD: [[bool; 8]; 256] = {
            let mut table = [[false; 8]; 256];
            let mut i = 0;
            while i < 8 * 256 {
                table[i / 8][i % 8] = (i / 8) >> (i % 8) & 1 == 1;
                i += 1;
            }
            table
        };
        let bitmap = self.check_hashes(cast_slice(hashes));
        let (eights, []) = out.as_chunks_mut() else { panic!("passes come in eights") };
        for (eight, &byte) in eights.iter_mut().zip(bitmap.values()) {
            *eight = SPREAD[usize::from(byte)];
        }
    }
}

pub fn xorf(hashes: &[KeyHash]) -> BinaryFuse8 {
    BinaryFuse8::try_from(cast_slice::<_, u64>(hashes)).expect("the hashes are distinct")
}

impl Subject for BinaryFuse8 {
    fn bytes(&self) -> usize {
        self.fingerprints.len()
    }

    #[inline(always)]
    fn contains(&self, hash: KeyHash) -> bool {
        Filter::contains(self, &hash.to_raw())
    }
}

pub fn pleat(hashes: &[KeyHash]) -> RibbonFilter {
    RibbonFilter::from_keys_pleated(cast_slice(hashes))
}

/// The same filter without the grouping pass, which pleat recommends only beyond the cache.
pub fn pleat_in_arrival_order(hashes: &[KeyHash]) -> RibbonFilter {
    RibbonFilter::from_keys(cast_slice(hashes))
}

impl Subject for RibbonFilter {
    fn bytes(&self) -> usize {
        self.size_bytes()
    }

    #[inline(always)]
    fn contains(&self, hash: KeyHash) -> bool {
        RibbonFilter::contains(self, hash.to_raw())
    }

    #[inline(always)]
    fn batch(&self, hashes: &[KeyHash], out: &mut [bool]) {
        self.contains_batch(cast_slice(hashes), out);
    }
}

//! The Rust peers, each through its fastest public call.

use std::borrow::Borrow;

use bytemuck::TransparentWrapper;
use dsi_progress_logger::no_logs;
use parquet::bloom_filter::Sbbf;
use pleat::filter::RibbonFilter;
use subject::{BLOOM_BITS, Rival, Subject};
use sux::dict::VFilter;
use sux::func::VBuilder;
use sux::func::shard_edge::{Fuse3NoShards, FuseAug3Shards};
use sux::utils::ToSig;
use xorf::{BinaryFuse8, Filter};

pub struct FastBloom(fastbloom::BloomFilter);

impl Rival for FastBloom {
    fn build(hashes: &[u64]) -> Self {
        let mut filter = fastbloom::BloomFilter::with_num_bits(BLOOM_BITS * hashes.len())
            .expected_items(hashes.len());
        for &hash in hashes {
            filter.insert_hash(hash);
        }
        Self(filter)
    }
}

impl Subject for FastBloom {
    fn bytes(&self) -> usize {
        self.0.num_bits() / 8
    }

    #[inline(always)]
    fn contains(&self, hash: u64) -> bool {
        self.0.contains_hash(hash)
    }
}

/// sbbf-rs-safe adds only a buffer to sbbf-rs, and its calls always inline.
pub struct SbbfRs(sbbf_rs_safe::Filter);

impl Rival for SbbfRs {
    fn build(hashes: &[u64]) -> Self {
        let mut filter = sbbf_rs_safe::Filter::new(BLOOM_BITS, hashes.len());
        for &hash in hashes {
            filter.insert_hash(hash);
        }
        Self(filter)
    }
}

impl Subject for SbbfRs {
    fn bytes(&self) -> usize {
        self.0.as_bytes().len()
    }

    #[inline(always)]
    fn contains(&self, hash: u64) -> bool {
        self.0.contains_hash(hash)
    }
}

/// Parquet rounds the size up to a power of two.
pub struct Parquet(Sbbf);

impl Rival for Parquet {
    fn build(hashes: &[u64]) -> Self {
        let mut filter = Sbbf::new_with_num_of_bytes(BLOOM_BITS * hashes.len() / 8);
        for &hash in hashes {
            filter.insert_hash(hash);
        }
        Self(filter)
    }
}

impl Subject for Parquet {
    fn bytes(&self) -> usize {
        32 * self.0.num_blocks()
    }

    /// Never timed: parquet's single probe takes a key, not a hash.
    fn contains(&self, hash: u64) -> bool {
        self.0.check_hashes(&[hash]).value(0)
    }

    fn batch(&self, hashes: &[u64], out: &mut [bool]) {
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
        let bitmap = self.0.check_hashes(hashes);
        let (eights, []) = out.as_chunks_mut() else { panic!("batches come in eights") };
        for (eight, &byte) in eights.iter_mut().zip(bitmap.values()) {
            *eight = SPREAD[usize::from(byte)];
        }
    }
}

pub struct Xorf(BinaryFuse8);

impl Rival for Xorf {
    fn build(hashes: &[u64]) -> Self {
        Self(BinaryFuse8::try_from(hashes).expect("the hashes are distinct"))
    }
}

impl Subject for Xorf {
    fn bytes(&self) -> usize {
        self.0.fingerprints.len()
    }

    #[inline(always)]
    fn contains(&self, hash: u64) -> bool {
        self.0.contains(&hash)
    }
}

/// pleat recommends its grouping pass only beyond the cache. The filter is the same without it.
pub struct Pleat<const GROUPED: bool>(RibbonFilter);

impl<const GROUPED: bool> Rival for Pleat<GROUPED> {
    fn build(hashes: &[u64]) -> Self {
        Self(match GROUPED {
            true => RibbonFilter::from_keys_pleated(hashes),
            false => RibbonFilter::from_keys(hashes),
        })
    }
}

impl<const GROUPED: bool> Subject for Pleat<GROUPED> {
    fn bytes(&self) -> usize {
        self.0.size_bytes()
    }

    #[inline(always)]
    fn contains(&self, hash: u64) -> bool {
        self.0.contains(hash)
    }

    #[inline(always)]
    fn batch(&self, hashes: &[u64], out: &mut [bool]) {
        self.0.contains_batch(hashes, out);
    }
}

/// A key that spares sux from running XXH3 on what is a hash already. One multiplication a word
/// remains, since a build that fails needs other signatures from its next seed.
#[derive(Debug, TransparentWrapper)]
#[repr(transparent)]
struct Hashed(u64);

impl ToSig<[u64; 1]> for Hashed {
    #[inline(always)]
    fn to_sig(key: impl Borrow<Self>, seed: u64) -> [u64; 1] {
        [(key.borrow().0 ^ seed).wrapping_mul(0x9E37_79B9_7F4A_7C15)]
    }
}

impl ToSig<[u64; 2]> for Hashed {
    #[inline(always)]
    fn to_sig(key: impl Borrow<Self>, seed: u64) -> [u64; 2] {
        let [first] = Self::to_sig(key.borrow(), seed);
        [first, (key.borrow().0 ^ seed).rotate_left(32).wrapping_mul(0xD6E8_FEB8_6659_FD93)]
    }
}

macro_rules! sux {
    ($(#[$doc:meta])* $name:ident, $words:literal, $edges:ty) => {
        $(#[$doc])*
        pub struct $name(VFilter<Hashed, Box<[u8]>, [u64; $words], $edges>);

        impl Rival for $name {
            fn build(hashes: &[u64]) -> Self {
                let filter = <VFilter<Hashed, Box<[u8]>, _, _>>::try_par_new_with_builder(
                    Hashed::wrap_slice(hashes),
                    VBuilder::default().expected_num_keys(hashes.len()).max_num_threads(1),
                    no_logs![],
                );
                Self(filter.expect("the hashes are distinct"))
            }
        }

        impl Subject for $name {
            fn bytes(&self) -> usize {
                mem_dbg::MemSize::mem_size(&self.0, mem_dbg::SizeFlags::default())
            }

            #[inline(always)]
            fn contains(&self, hash: u64) -> bool {
                self.0.contains(Hashed(hash))
            }
        }
    };
}

sux! {
    /// What sux recommends for small and medium sets, as the fastest to probe.
    Sux, 1, Fuse3NoShards
}
sux! {
    /// Its default, which it recommends for large sets.
    SuxSharded, 2, FuseAug3Shards
}

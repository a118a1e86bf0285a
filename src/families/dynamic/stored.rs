//! The stored form of a dynamic filter.
//!
//! ```text
//! | each shard's lines | each shard's spill and repeats | a record for each shard | footer |
//! ```

use super::{GENERATIONS, Spill, depth, fingerprint, search, shard_mask, shard_of};
use crate::arch::kernels::dynamic::{Layout, Spot};
use crate::arch::{Line, Select};
use crate::error::{Error, Result};
use crate::families::lines::prefetch_line;
use crate::store::{le_u32, le_u64};

#[derive(Clone, Copy)]
pub(crate) struct GenerationRecord {
    pub universe: u64,
    /// The most distinct fingerprints that it takes, and how many it has.
    pub limit: u32,
    pub distinct: u32,
    pub shards: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct Footer {
    pub generations: [GenerationRecord; GENERATIONS],
    pub fpr: f64,
}

impl Footer {
    const EACH: usize = 20;
    pub(crate) const LEN: usize = GENERATIONS * Self::EACH + 8;

    #[inline]
    fn from_bytes(bytes: &[u8; Self::LEN]) -> Self {
        let generations = core::array::from_fn(|index| {
            let record = &bytes[index * Self::EACH..];
            let [limit, distinct, shards] = [8, 12, 16].map(|at| le_u32(record, at));
            GenerationRecord { universe: le_u64(record, 0), limit, distinct, shards }
        });
        Self { generations, fpr: f64::from_bits(le_u64(bytes, Self::LEN - 8)) }
    }

    pub(crate) fn to_bytes(self) -> [u8; Self::LEN] {
        let mut bytes = [0; Self::LEN];
        for (record, it) in bytes.chunks_exact_mut(Self::EACH).zip(self.generations) {
            let counts = [it.limit, it.distinct, it.shards].map(u32::to_le_bytes);
            record[..8].copy_from_slice(&it.universe.to_le_bytes());
            record[8..].copy_from_slice(counts.as_flattened());
        }
        bytes[Self::LEN - 8..].copy_from_slice(&self.fpr.to_le_bytes());
        bytes
    }
}

#[derive(Clone, Copy)]
pub(crate) struct ShardRecord {
    /// Where its lines, its spill and its repeats start, and where the last end.
    pub offsets: [usize; 4],
    pub layout: Layout,
}

impl ShardRecord {
    pub(crate) const LEN: usize = 34;

    #[inline]
    fn from_bytes(bytes: &[u8; Self::LEN]) -> Option<Self> {
        let offset = |at| usize::try_from(le_u64(bytes, at)).unwrap_or(usize::MAX);
        let layout = Layout::new(bytes[32].into(), bytes[33].into())?;
        Some(Self { offsets: [0, 8, 16, 24].map(offset), layout })
    }

    pub(crate) fn to_bytes(self) -> [u8; Self::LEN] {
        let mut bytes = [0; Self::LEN];
        bytes[..32]
            .copy_from_slice(self.offsets.map(|at| (at as u64).to_le_bytes()).as_flattened());
        (bytes[32], bytes[33]) = (self.layout.bits() as u8, self.layout.buckets() as u8);
        bytes
    }
}

/// A stored body, in its parts. Only their lengths have been checked.
pub(crate) struct Stored<'a> {
    /// All that the records point into.
    pub data: &'a [u8],
    records: [&'a [[u8; ShardRecord::LEN]]; GENERATIONS],
    pub footer: Footer,
}

/// Where a probe has to look.
struct Target<'a> {
    record: ShardRecord,
    line: (&'a Line, Spot),
    number: u64,
    most: u64,
}

impl<'a> Stored<'a> {
    #[inline]
    pub(crate) fn read(body: &'a [u8]) -> Result<Self> {
        let short = || Error::Damaged("it is too short for its shards");
        let (mut data, footer) = body.split_last_chunk().ok_or_else(short)?;
        let (footer, mut records) = (Footer::from_bytes(footer), [&[][..]; GENERATIONS]);
        for (records, generation) in records.iter_mut().zip(&footer.generations).rev() {
            let len = (generation.shards as usize).saturating_mul(ShardRecord::LEN);
            let (before, ours) = data.split_at(data.len().checked_sub(len).ok_or_else(short)?);
            (data, *records) = (before, ours.as_chunks().0);
        }
        Ok(Self { data, records, footer })
    }

    /// The records of a generation, with nothing for one that has no valid layout.
    pub(crate) fn records(&self, generation: usize) -> impl Iterator<Item = Option<ShardRecord>> {
        self.records[generation].iter().map(ShardRecord::from_bytes)
    }

    /// In each generation that has keys. Nothing stands for a line that is not there.
    #[inline(always)]
    fn targets(&self, hash: u64) -> impl Iterator<Item = Option<Target<'a>>> {
        let used = self.footer.generations.iter().zip(self.records).filter(|it| it.0.distinct > 0);
        used.map(move |(generation, records)| {
            let (fingerprint, shards) = (fingerprint(hash, generation.universe), records.len());
            let shard = shard_of(fingerprint, shards, shard_mask(shards));
            let record = ShardRecord::from_bytes(records.get(shard)?)?;
            let depth = depth(shard, shards);
            let (line, spot) = record.layout.locate(fingerprint >> depth);
            let lines = self.data.get(record.offsets[0]..)?.as_chunks().0;
            let line = (lines.get(usize::try_from(line).ok()?)?, spot);
            let most = generation.universe.saturating_sub(1) >> depth;
            Some(Target { record, line, number: fingerprint >> depth, most })
        })
    }

    #[inline(always)]
    pub(super) fn contains(&self, simd: impl Select, hash: u64) -> bool {
        for target in self.targets(hash) {
            let Some(Target { record, line, number, most }) = target else { return true };
            let found = match record.layout.quick_test(simd, line.0, line.1) {
                (found, true) => found,
                _ => match self.data.get(record.offsets[1]..record.offsets[2]) {
                    Some(it) => search(simd, &record.layout, line, &Spill::new(it, most), number),
                    None => true,
                },
            };
            if found {
                return true;
            }
        }
        false
    }

    pub(super) fn prefetch(&self, hash: u64) {
        self.targets(hash).flatten().for_each(|target| prefetch_line(target.line.0));
    }
}

//! A compound Bloom filter: chunks over consecutive ranges of keys.

use std::io::{Read, Seek};

use bytes::{Buf, TryGetError};
use cribble::Filter;

use super::chunk::{Chunk, HashType};
use super::hfile::HFile;
use crate::bits::{estimate_keys, fill, is_overfull, mean_by_keys};
use crate::error::{Error, Result, damaged};
use crate::report::FilterReport;

/// What follows the qualifier in a `ROWCOL` key: the latest timestamp and the highest cell type.
const CELL_SUFFIX: [u8; 9] = [0x7F, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF];

/// A Bloom key in the order of chunks: the row, then the qualifier if the filter has those.
pub(super) type Position<'a> = (&'a [u8], &'a [u8]);

/// The bytes that a `ROWCOL` filter hashes: a cell's key with no family. `None` if the row is
/// longer than HBase allows.
pub(super) fn cell_key((row, qualifier): Position) -> Option<Vec<u8>> {
    let length = i16::try_from(row.len()).ok()?.to_be_bytes();
    Some([&length, row, &[0], qualifier, &CELL_SUFFIX].concat())
}

/// Where a stored Bloom key lies, which for a cell's key is not where its bytes would.
pub(super) fn position(key: &[u8], by_column: bool) -> Result<(Vec<u8>, Vec<u8>)> {
    let cell = || {
        let (&length, rest) = key.strip_suffix(&CELL_SUFFIX)?.split_first_chunk()?;
        let (row, rest) = rest.split_at_checked(u16::from_be_bytes(length).into())?;
        Some((row.to_vec(), rest.strip_prefix(&[0])?.to_vec()))
    };
    if by_column {
        cell().ok_or_else(|| damaged("a ROWCOL key of the filter's index is malformed"))
    } else {
        Ok((key.to_vec(), Vec::new()))
    }
}

fn short(_: TryGetError) -> Error {
    damaged("the Bloom filter's metadata is cut short")
}

/// Takes bytes that follow their length as a Hadoop vint: itself up to 127, and otherwise 0x90
/// less the number of big-endian bytes that hold it.
pub(super) fn take_bytes<'a>(meta: &mut &'a [u8]) -> Result<&'a [u8]> {
    let length = match meta.try_get_u8().map_err(short)? {
        length @ 0..=0x7F => length.into(),
        first @ 0x8C..=0x8F => meta.try_get_uint(usize::from(0x90 - first)).map_err(short)?,
        _ => u64::MAX,
    };
    let bytes = usize::try_from(length).ok().and_then(|length| meta.split_off(..length));
    bytes.ok_or_else(|| damaged("a length in the Bloom filter's metadata is out of range"))
}

/// The bytes and keys of a compound ribbon filter, if that is what `meta` describes. Its chunks are
/// not read.
pub(super) fn ribbon_size(mut meta: &[u8]) -> Result<Option<(u64, u64)>> {
    const RIBBON_VERSION: u32 = 101;
    if meta.try_get_u32().map_err(short)? != RIBBON_VERSION {
        return Ok(None);
    }
    let bytes = meta.try_get_u64().map_err(short)?;
    let _bandwidth_hash_and_overhead = meta.try_get_u128().map_err(short)?;
    Ok(Some((bytes, meta.try_get_u64().map_err(short)?)))
}

#[derive(Debug)]
struct Part {
    first: (Vec<u8>, Vec<u8>),
    bits: Vec<u8>,
}

#[derive(Debug)]
pub(super) struct Compound {
    parts: Vec<Part>,
    probes: u32,
    hash_type: HashType,
    keys: u64,
    pub(super) comparator: Vec<u8>,
}

impl Compound {
    /// Reads the chunks that `meta` lists. The inner error says why the engine's own reader could
    /// not use the filter either.
    pub(super) fn read(
        file: &mut HFile<impl Read + Seek>,
        mut meta: &[u8],
        by_column: bool,
    ) -> Result<std::result::Result<Self, String>> {
        let version = meta.try_get_u32().map_err(short)?;
        if version != 3 {
            return Ok(Err(format!("unknown Bloom filter version {version}")));
        }
        let mut bytes_left = meta.try_get_u64().map_err(short)?;
        let probes = meta.try_get_u32().map_err(short)?;
        let hash_type = match meta.try_get_u32().map_err(short)? {
            0 => HashType::Jenkins,
            1 => HashType::Murmur,
            2 => HashType::Murmur3,
            other => return Ok(Err(format!("unknown Bloom hash type {other}"))),
        };
        let keys = meta.try_get_u64().map_err(short)?;
        let _room = meta.try_get_u64().map_err(short)?;
        let count = meta.try_get_u32().map_err(short)?;
        let comparator = take_bytes(&mut meta)?.to_vec();

        let (mut parts, mut end) = (Vec::new(), 0);
        for _ in 0..count {
            let offset = meta.try_get_u64().map_err(short)?;
            let size = meta.try_get_u32().map_err(short)?;
            let first = position(take_bytes(&mut meta)?, by_column)?;
            // With no overlap, all chunks together are read in one pass over the file at most.
            let header = file.header(offset)?;
            if header.magic() != b"BLMFBLK2" || offset < end || header.end() - offset != size.into()
            {
                return Err(damaged(format!("the Bloom chunk at offset {offset} is misplaced")));
            }
            end = header.end();
            bytes_left = bytes_left
                .checked_sub(header.payload_size())
                .ok_or_else(|| damaged("the Bloom chunks are larger than their metadata says"))?;
            let bits = file.payload(&header)?;
            Chunk::new(&bits, probes, hash_type)?;
            parts.push(Part { first, bits });
        }
        if parts.is_empty() || !meta.is_empty() {
            return Err(damaged("the Bloom filter's metadata miscounts its chunks"));
        }
        Ok(Ok(Self { parts, probes, hash_type, keys, comparator }))
    }

    pub(super) fn is_sorted(&self) -> bool {
        self.parts.is_sorted_by_key(|part| &part.first)
    }

    fn view<'a>(&self, part: &'a Part) -> Chunk<'a> {
        Chunk { bits: &part.bits, probes: self.probes, hash_type: self.hash_type }
    }

    pub(super) fn chunks(&self) -> impl ExactSizeIterator<Item = Chunk<'_>> {
        self.parts.iter().map(|part| self.view(part))
    }

    /// The last chunk that starts no later than the key. Without one, the key is absent.
    #[inline]
    pub(super) fn chunk_for(&self, key: Position) -> Option<Chunk<'_>> {
        let after = self.parts.partition_point(|Part { first, .. }| (&*first.0, &*first.1) <= key);
        Some(self.view(self.parts[..after].last()?))
    }

    /// The last chunk may be far smaller than the rest, and then covers as few keys. So beside
    /// others it is not worth sampling.
    pub(super) fn fpr(&self) -> f64 {
        if let [only] = &self.parts[..] {
            return self.view(only).expected_fpr();
        }
        mean_by_keys(self.parts.iter().map(|Part { bits, .. }| {
            (fill(bits).powi(self.probes as i32), estimate_keys(bits, self.probes))
        }))
    }

    pub(super) fn size_in_bytes(&self) -> usize {
        self.parts.iter().map(|part| part.bits.len()).sum()
    }

    pub(super) fn report(&self, kind: String) -> FilterReport {
        FilterReport {
            fpr: Some(self.fpr()),
            overfull: self.parts.iter().any(|part| is_overfull(&part.bits)),
            ..FilterReport::new(kind, self.size_in_bytes() as u64, self.keys)
        }
    }
}

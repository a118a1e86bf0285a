//! The container: an `.sst` file's footer, its checksummed blocks and its properties.

use std::io::{Read, Seek};

use xxhash_rust::{xxh3::xxh3_64, xxh32::xxh32, xxh64::xxh64};

use super::block::{BLOCK_TRAILER, Entries, Handle, varint};
use crate::bits::{le32, le64};
use crate::error::{Result, damaged, unsupported};
use crate::source::{METADATA_LIMIT, Source};

/// The last bytes of a block-based table, and of LevelDB's.
pub(crate) const MAGIC: [u8; 8] = 0x88E2_41B7_85F4_CFF7u64.to_le_bytes();
pub(crate) const LEVELDB_MAGIC: [u8; 8] = 0xDB47_7524_8B80_FB57u64.to_le_bytes();
const FOOTER: u64 = 53;
const LEVELDB_FOOTER: u64 = 48;

/// The most that Snappy can expand, rounded up. LZ4 is held to it too.
const MAX_EXPANSION: usize = 32;

/// What a file that ends in these bytes is, if it is a sound table of a format that is not read.
pub(crate) fn unread_format(magic: &[u8]) -> Option<&'static str> {
    Some(match u64::from_le_bytes(*magic.last_chunk()?) {
        0x8242_2296_63BF_9564 | 0x4F34_18EB_7A8F_13B8 => "a RocksDB PlainTable file",
        0x9267_89D0_C5F1_7873 => "a RocksDB cuckoo table",
        0xB3AA_9FF0_B3AA_9FF0 => "a Pebble table",
        _ => return None,
    })
}

/// CRC-32C, changed so that the checksum of bytes which hold checksums is no weaker.
pub(super) fn masked_crc(data: &[u8]) -> u32 {
    crc32c::crc32c(data).rotate_right(15).wrapping_add(0xA282_EAD8)
}

pub(crate) struct Sst<R> {
    source: Source<R>,
    checksum_type: u8,
    /// Ties each checksum to its file and offset from version 6 on. Before that it is 0.
    salt: u32,
    pub(crate) metaindex: Handle,
    /// From version 6 on, the metaindex has it instead.
    pub(crate) index: Option<Handle>,
}

impl<R: Read + Seek> Sst<R> {
    /// Refuses a file that does not end in `magic`, naming its format if that is known.
    fn footer(source: &mut Source<R>, magic: [u8; 8], size: u64) -> Result<Vec<u8>> {
        let footer = source.read_tail(size, "a table's footer")?;
        Err(match unread_format(&footer) {
            _ if footer.ends_with(&magic) => return Ok(footer),
            Some(format) => unsupported(format),
            None if footer.ends_with(&MAGIC) => unsupported("a RocksDB table, read as LevelDB's"),
            None if footer.ends_with(&LEVELDB_MAGIC) => {
                unsupported("a LevelDB table, or RocksDB format version 0, read as RocksDB's")
            }
            None => damaged(
                "no footer of a block-based table: cut short, encrypted or of another format",
            ),
        })
    }

    fn unsalted(source: Source<R>, checksum_type: u8, mut handles: &[u8]) -> Result<Self> {
        let (metaindex, index) = (Handle::take(&mut handles)?, Handle::take(&mut handles)?);
        Ok(Self { source, checksum_type, salt: 0, metaindex, index: Some(index) })
    }

    pub(crate) fn open_leveldb(reader: R) -> Result<Self> {
        let mut source = Source::new(reader)?;
        let footer = Self::footer(&mut source, LEVELDB_MAGIC, LEVELDB_FOOTER)?;
        Self::unsalted(source, 1, &footer[..40])
    }

    pub(super) fn open(reader: R) -> Result<Self> {
        let mut source = Source::new(reader)?;
        let mut footer = Self::footer(&mut source, MAGIC, FOOTER)?;
        let footer_offset = source.len() - FOOTER;
        let (checksum_type, version) = (footer[0], le32(&footer, 41));
        if !(2..=7).contains(&version) {
            return Err(unsupported(format!("RocksDB format version {version}")));
        }
        if checksum_type > 4 {
            return Err(unsupported(format!("RocksDB checksum type {checksum_type}")));
        }
        if version < 6 {
            return Self::unsalted(source, checksum_type, &footer[1..41]);
        }

        let size = le32(&footer, 13).into();
        let offset = footer_offset.checked_sub(size + BLOCK_TRAILER);
        let (Some(offset), [0x3E, 0, 0x7A, 0]) = (offset, &footer[1..5]) else {
            return Err(damaged("the footer is malformed"));
        };
        let metaindex = Handle { offset, size };
        let sst = Self { source, checksum_type, salt: le32(&footer, 9), metaindex, index: None };
        let stored = le32(&footer, 5);
        footer[5..9].fill(0);
        sst.verify(&footer, footer_offset, stored, "the footer")?;
        if le64(&footer, 33) != 0 {
            return Err(unsupported("a feature in the footer's reserved bytes"));
        }
        Ok(sst)
    }

    pub(crate) fn len(&self) -> u64 {
        self.source.len()
    }

    /// How many bytes the keys of an index may take once their shared prefixes are written out.
    /// Each stands for a block or more of the file, which starts with a whole key.
    pub(crate) fn key_budget(&self) -> KeyBudget {
        KeyBudget(self.len().saturating_mul(4).saturating_add(1 << 20))
    }

    pub(crate) fn read_metadata(&mut self, handle: Handle, what: &str) -> Result<Vec<u8>> {
        let size = handle.size.saturating_add(BLOCK_TRAILER);
        let block = self.source.read_metadata(handle.offset, size, what)?;
        self.unwrap_block(block, handle, what)
    }

    pub(crate) fn read_filter(&mut self, handle: Handle) -> Result<Vec<u8>> {
        let size = handle.size.saturating_add(BLOCK_TRAILER);
        let block = self.source.read(handle.offset, size, "a filter")?;
        self.unwrap_block(block, handle, "a filter")
    }

    fn unwrap_block(&self, mut block: Vec<u8>, handle: Handle, what: &str) -> Result<Vec<u8>> {
        let size = handle.size as usize;
        self.verify(&block[..=size], handle.offset, le32(&block, size + 1), what)?;
        let compression = block[size];
        block.truncate(size);
        let limit = size.saturating_mul(MAX_EXPANSION).min(METADATA_LIMIT as usize);
        // Both codecs start with the size once decompressed.
        let mut stream = &block[..];
        let length = varint::<usize>(&mut stream).ok().filter(|&length| length <= limit);
        let decompressed = match (compression, length) {
            (0, _) => return Ok(block),
            (1, Some(_)) => snap::raw::Decoder::new().decompress_vec(&block).ok(),
            (4 | 5, Some(length)) => lz4_flex::block::decompress(stream, length).ok(),
            _ => None,
        };
        decompressed.ok_or_else(|| unsupported(format!("compression type {compression} on {what}")))
    }

    /// `data` is not empty: it is the footer, or a block and its compression type.
    fn verify(&self, data: &[u8], offset: u64, stored: u32, what: &str) -> Result<()> {
        let sum = match self.checksum_type {
            0 => return Ok(()),
            1 => masked_crc(data),
            2 => xxh32(data, 0),
            3 => xxh64(data, 0) as u32,
            _ => {
                let last = data.len() - 1;
                xxh3_64(&data[..last]) as u32 ^ u32::from(data[last]).wrapping_mul(0x6B90_83D9)
            }
        };
        let context = match self.salt {
            0 => 0,
            salt => salt ^ (offset as u32).wrapping_add((offset >> 32) as u32),
        };
        if sum.wrapping_add(context) != stored {
            return Err(damaged(format!("checksum mismatch in {what} at offset {offset}")));
        }
        Ok(())
    }
}

pub(crate) struct KeyBudget(u64);

impl KeyBudget {
    pub(crate) fn spend(&mut self, key: &[u8]) -> Result<()> {
        let left = self.0.checked_sub(key.len() as u64);
        self.0 =
            left.ok_or_else(|| unsupported("index keys of over 4 times the file and 1 MiB"))?;
        Ok(())
    }
}

/// The properties that bear on filters and audits, with the engine's defaults for those that are absent.
#[derive(Clone, Debug, Default)]
pub(super) struct Properties {
    pub(super) comparator: Vec<u8>,
    pub(super) prefix_extractor: Vec<u8>,
    pub(super) no_whole_keys: bool,
    pub(super) no_prefixes: bool,
    pub(super) index_has_user_keys: bool,
    pub(super) index_is_delta_coded: bool,
    /// With the range deletions.
    pub(super) entries: Option<u64>,
    range_deletions: u64,
    data_blocks: Option<u64>,
    pub(super) filter_entries: Option<u64>,
    pub(super) index_type: u8,
    column_family: Vec<u8>,
    pub(super) external: bool,
}

impl Properties {
    pub(super) fn parse(block: &[u8]) -> Result<Self> {
        let (mut all, mut since_6) = (Self::default(), false);
        let mut entries = Entries::new(block)?;
        while let Some((name, value)) = entries.next_pair()? {
            let number = || varint::<u64>(&mut &*value);
            match name.strip_prefix(b"rocksdb.").unwrap_or_default() {
                b"comparator" => all.comparator = value.to_vec(),
                b"prefix.extractor.name" => all.prefix_extractor = value.to_vec(),
                b"block.based.table.whole.key.filtering" => all.no_whole_keys = value != b"1",
                b"block.based.table.prefix.filtering" => all.no_prefixes = value != b"1",
                b"index.key.is.user.key" => all.index_has_user_keys = number()? != 0,
                b"index.value.is.delta.encoded" => all.index_is_delta_coded = number()? != 0,
                b"num.entries" => all.entries = Some(number()?),
                b"num.range-deletions" => all.range_deletions = number()?,
                b"num.data.blocks" => all.data_blocks = Some(number()?),
                b"compression_options" => since_6 = true,
                b"num.filter_entries" => all.filter_entries = Some(number()?),
                b"block.based.table.index.type" => all.index_type = *value.first().unwrap_or(&0),
                b"column.family.name" => all.column_family = value.to_vec(),
                b"external_sst_file.version" => all.external = true,
                _ => {}
            }
        }
        // RocksDB 5.15 to 5.18 leave range deletions out of `num.entries`, and earlier releases do
        // not count them apart. No property gives the release, but none before 6 has this one. A
        // table of 6 that lacks it is overcounted, which is the safe side.
        if !since_6 {
            all.entries = all.entries.map(|entries| entries.saturating_add(all.range_deletions));
        }
        Ok(all)
    }

    /// The entries that a filter could hold. They are what the data blocks have.
    pub(super) fn point_entries(&self) -> Option<u64> {
        let counted = self.entries.map(|entries| entries.saturating_sub(self.range_deletions));
        if self.has_no_keys() { Some(0) } else { counted }
    }

    /// It goes by the blocks, since releases differ over what an entry is.
    pub(super) fn has_no_keys(&self) -> bool {
        self.data_blocks == Some(0)
    }

    pub(super) fn column_family(&self) -> Option<String> {
        let name = &self.column_family;
        (!name.is_empty()).then(|| String::from_utf8_lossy(name).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The entries, the keys and whether there are none, of a table with 3 range deletions.
    fn counts(entries: u8, data_blocks: u8, since_6: bool) -> (u64, u64, bool) {
        let numbers = [
            ("num.data.blocks", data_blocks),
            ("num.entries", entries),
            ("num.range-deletions", 3),
        ];
        let all = since_6.then_some(("compression_options", 0)).into_iter().chain(numbers);
        let pairs = all.flat_map(|(name, value)| {
            [&[0, 8 + name.len() as u8, 1], &b"rocksdb."[..], name.as_bytes(), &[value]].concat()
        });
        let read = Properties::parse(&Vec::from_iter(pairs.chain([0; 4]))).unwrap();
        (read.entries.unwrap(), read.point_entries().unwrap(), read.has_no_keys())
    }

    #[test]
    fn range_deletions_are_no_keys_in_any_release() {
        assert_eq!(counts(2, 1, false), (5, 2, false));
        assert_eq!(counts(5, 1, true), (5, 2, false));
        assert_eq!(counts(0, 0, false), (3, 0, true));
        assert_eq!(counts(3, 0, true), (3, 0, true));
    }
}

//! The container: an `.sst` file's footer, its checksummed blocks and its properties.

use std::io::{Read, Seek};

use xxhash_rust::{xxh3::xxh3_64, xxh32::xxh32, xxh64::xxh64};

use super::block::{BLOCK_TRAILER, Entries, Handle, varint};
use crate::bits::{le32, le64};
use crate::error::{Result, damaged, unsupported};
use crate::source::Source;

/// The last bytes of a block-based table.
pub(crate) const MAGIC: [u8; 8] = 0x88E2_41B7_85F4_CFF7u64.to_le_bytes();
const FOOTER: u64 = 53;

pub(super) struct Sst<R> {
    source: Source<R>,
    checksum_type: u8,
    /// Ties each checksum to its file and offset from version 6 on. Before that it is 0.
    salt: u32,
    pub(super) metaindex: Handle,
}

impl<R: Read + Seek> Sst<R> {
    pub(super) fn open(reader: R) -> Result<Self> {
        let mut source = Source::new(reader)?;
        let mut footer = source.read_tail(FOOTER, "a table's footer")?;
        let footer_offset = source.len() - FOOTER;
        match le64(&footer, 45) {
            _ if footer.ends_with(&MAGIC) => {}
            0xDB47_7524_8B80_FB57 => {
                return Err(unsupported("a LevelDB table, or RocksDB format version 0"));
            }
            _ => {
                return Err(damaged(
                    "no footer of a block-based table: cut short, encrypted or of another format",
                ));
            }
        }
        let (checksum_type, version) = (footer[0], le32(&footer, 41));
        if !(2..=7).contains(&version) {
            return Err(unsupported(format!("RocksDB format version {version}")));
        }
        if checksum_type > 4 {
            return Err(unsupported(format!("RocksDB checksum type {checksum_type}")));
        }
        if version < 6 {
            let metaindex = Handle::take(&mut &footer[1..41])?;
            return Ok(Self { source, checksum_type, salt: 0, metaindex });
        }

        let size = le32(&footer, 13).into();
        let offset = footer_offset.checked_sub(size + BLOCK_TRAILER);
        let (Some(offset), [0x3E, 0, 0x7A, 0]) = (offset, &footer[1..5]) else {
            return Err(damaged("the footer is malformed"));
        };
        let metaindex = Handle { offset, size };
        let sst = Self { source, checksum_type, salt: le32(&footer, 9), metaindex };
        let stored = le32(&footer, 5);
        footer[5..9].fill(0);
        sst.verify(&footer, footer_offset, stored, "the footer")?;
        if le64(&footer, 33) != 0 {
            return Err(unsupported("a feature in the footer's reserved bytes"));
        }
        Ok(sst)
    }

    pub(super) fn read_metadata(&mut self, handle: Handle, what: &str) -> Result<Vec<u8>> {
        let size = handle.size.saturating_add(BLOCK_TRAILER);
        let block = self.source.read_metadata(handle.offset, size, what)?;
        self.unwrap_block(block, handle, what)
    }

    pub(super) fn read_filter(&mut self, handle: Handle) -> Result<Vec<u8>> {
        let size = handle.size.saturating_add(BLOCK_TRAILER);
        let block = self.source.read(handle.offset, size, "a filter")?;
        self.unwrap_block(block, handle, "a filter")
    }

    fn unwrap_block(&self, mut block: Vec<u8>, handle: Handle, what: &str) -> Result<Vec<u8>> {
        let size = handle.size as usize;
        self.verify(&block[..=size], handle.offset, le32(&block, size + 1), what)?;
        if block[size] != 0 {
            return Err(unsupported(format!("compression type {} on {what}", block[size])));
        }
        block.truncate(size);
        Ok(block)
    }

    /// `data` is not empty: it is the footer, or a block and its compression type.
    fn verify(&self, data: &[u8], offset: u64, stored: u32, what: &str) -> Result<()> {
        let sum = match self.checksum_type {
            0 => return Ok(()),
            1 => crc32c::crc32c(data).rotate_right(15).wrapping_add(0xA282_EAD8),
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

/// The properties that bear on filters, with the engine's defaults for those that are absent.
#[derive(Debug, Default)]
pub(super) struct Properties {
    pub(super) comparator: Vec<u8>,
    pub(super) prefix_extractor: Vec<u8>,
    pub(super) no_whole_keys: bool,
    pub(super) no_prefixes: bool,
    pub(super) index_has_user_keys: bool,
    pub(super) index_is_delta_coded: bool,
    pub(super) entries: Option<u64>,
    pub(super) range_deletions: u64,
    pub(super) filter_entries: Option<u64>,
}

impl Properties {
    pub(super) fn parse(block: &[u8]) -> Result<Self> {
        let mut all = Self::default();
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
                b"num.filter_entries" => all.filter_entries = Some(number()?),
                _ => {}
            }
        }
        Ok(all)
    }
}

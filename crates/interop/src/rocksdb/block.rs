//! The key-value blocks of a table: its metaindex, its properties and its index of partitions.

use integer_encoding::VarInt;

use crate::error::{Error, Result, damaged};

/// The compression type and checksum that follow each block.
pub(super) const BLOCK_TRAILER: u64 = 5;

/// Where a block lies, its trailer not counted.
#[derive(Clone, Copy, Debug)]
pub(super) struct Handle {
    pub(super) offset: u64,
    pub(super) size: u64,
}

impl Handle {
    pub(super) fn take(bytes: &mut &[u8]) -> Result<Self> {
        Ok(Self { offset: varint(bytes)?, size: varint(bytes)? })
    }

    /// The offset after the block and its trailer. If it saturates, no file reaches it.
    pub(super) fn end(self) -> u64 {
        self.offset.saturating_add(self.size).saturating_add(BLOCK_TRAILER)
    }
}

fn malformed() -> Error {
    damaged("an entry of a metadata block is malformed")
}

/// Takes a varint, which is zigzag-coded if `T` is signed.
pub(super) fn varint<T: VarInt>(bytes: &mut &[u8]) -> Result<T> {
    let (value, used) = T::decode_var(bytes).ok_or_else(malformed)?;
    *bytes = &bytes[used..];
    Ok(value)
}

/// A front-to-back scan, which has no need of the restart points.
pub(super) struct Entries<'a> {
    rest: &'a [u8],
    key: Vec<u8>,
    previous: Option<Handle>,
}

impl<'a> Entries<'a> {
    pub(super) fn new(block: &'a [u8]) -> Result<Self> {
        let (rest, &count) = block.split_last_chunk().ok_or_else(malformed)?;
        // The top four bits are flags of other layouts, which only data blocks use.
        let restarts = u32::from_le_bytes(count);
        if restarts >> 28 != 0 {
            return Err(malformed());
        }
        let end = rest.len().checked_sub(4 * restarts as usize).ok_or_else(malformed)?;
        Ok(Self { rest: &rest[..end], key: Vec::new(), previous: None })
    }

    /// The next key and value.
    pub(super) fn next_pair(&mut self) -> Result<Option<(&[u8], &'a [u8])>> {
        if self.rest.is_empty() {
            return Ok(None);
        }
        let (shared, fresh) = (varint(&mut self.rest)?, varint(&mut self.rest)?);
        let value_len: usize = varint(&mut self.rest)?;
        self.take_key(shared, fresh)?;
        let value = self.rest.split_off(..value_len).ok_or_else(malformed)?;
        Ok(Some((&self.key, value)))
    }

    /// The next key and handle of an index. Delta-coded entries have no value length, and where
    /// they share a prefix they hold only the change in size from the block before.
    pub(super) fn next_handle(&mut self, delta_coded: bool) -> Result<Option<(&[u8], Handle)>> {
        if !delta_coded || self.rest.is_empty() {
            let Some((key, mut value)) = self.next_pair()? else { return Ok(None) };
            return Ok(Some((key, Handle::take(&mut value)?)));
        }
        let (shared, fresh) = (varint(&mut self.rest)?, varint(&mut self.rest)?);
        self.take_key(shared, fresh)?;
        let handle = match self.previous {
            Some(previous) if shared > 0 => {
                let size = previous.size.checked_add_signed(varint(&mut self.rest)?);
                Handle { offset: previous.end(), size: size.ok_or_else(malformed)? }
            }
            _ => Handle::take(&mut self.rest)?,
        };
        self.previous = Some(handle);
        Ok(Some((&self.key, handle)))
    }

    fn take_key(&mut self, shared: usize, fresh: usize) -> Result<()> {
        if shared > self.key.len() {
            return Err(malformed());
        }
        self.key.truncate(shared);
        self.key.extend_from_slice(self.rest.split_off(..fresh).ok_or_else(malformed)?);
        Ok(())
    }
}

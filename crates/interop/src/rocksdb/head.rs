//! What a table says of itself before any filter is read, and the range of its keys.

use std::io::{Read, Seek};

use super::block::{Entries, Handle, user_key};
use super::sst::{Properties, Sst};
use crate::error::{Error, Result, damaged, quoted, unsupported};
use crate::keys::KeyRange;

const BUILT_IN: &[u8] = b"rocksdb.BuiltinBloomFilter";
pub(crate) const BYTEWISE: &[u8] = b"leveldb.BytewiseComparator";
pub(super) const REVERSE_BYTEWISE: &[u8] = b"rocksdb.ReverseBytewiseComparator";

pub(crate) struct Head<R> {
    pub(super) sst: Sst<R>,
    pub(super) properties: Properties,
    /// Where the filter is, whether it is partitioned, and its policy if that is a custom one.
    pub(super) filter: Option<(Handle, bool, Option<String>)>,
}

impl<R: Read + Seek> Head<R> {
    /// Reads the footer, the metaindex and the properties.
    pub(crate) fn read(reader: R) -> Result<Self> {
        let mut sst = Sst::open(reader)?;
        let metaindex = sst.read_metadata(sst.metaindex, "the metaindex")?;
        let (mut properties, mut filter) = (None, None);
        let mut entries = Entries::new(&metaindex)?;
        while let Some((name, mut value)) = entries.next_pair()? {
            // The engine itself ignores the per-block filters of old, under "filter.".
            let full = name.strip_prefix(b"fullfilter.");
            if let Some(policy) = full.or(name.strip_prefix(b"partitionedfilter.")) {
                let custom = (policy != BUILT_IN).then(|| quoted(policy));
                filter = Some((Handle::take(&mut value)?, full.is_none(), custom));
            } else if name == b"rocksdb.properties" {
                properties = Some(Handle::take(&mut value)?);
            } else if name == b"rocksdb.index" {
                sst.index = Some(Handle::take(&mut value)?);
            }
        }
        let properties = properties.ok_or_else(|| damaged("the table has no properties"))?;
        let properties = Properties::parse(&sst.read_metadata(properties, "the properties")?)?;
        Ok(Self { sst, properties, filter })
    }

    /// How many keys its filter holds, or would hold.
    pub(crate) fn keys(&self) -> u64 {
        let in_filter = self.properties.filter_entries.filter(|&entries| entries > 0);
        in_filter.or(self.properties.point_entries()).unwrap_or(0)
    }

    pub(crate) fn column_family(&self) -> Option<String> {
        self.properties.column_family()
    }

    /// The range between a first and a last key in the table's order, if that order is known.
    pub(super) fn range(&self, first: &[u8], last: &[u8]) -> Option<KeyRange> {
        match &*self.properties.comparator {
            BYTEWISE => KeyRange::new(first, last),
            REVERSE_BYTEWISE => KeyRange::new(last, first),
            _ => None,
        }
    }

    /// The range from the first key of the first block to the index's last bound, unless either
    /// block has a codec or a layout that is not read here.
    pub(super) fn stored_range(&mut self) -> Result<Option<KeyRange>> {
        match self.read_ends() {
            Ok([first, last]) => Ok(self.range(&first, &last)),
            Err(Error::Unsupported(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn read_ends(&mut self) -> Result<[Vec<u8>; 2]> {
        // Binary search and hash search have one level of plain entries, and partitions have two.
        let (Some(root), kind @ 0..=2) = (self.sst.index, self.properties.index_type) else {
            return Err(unsupported("this kind of index"));
        };
        let (mut first, last) = self.index_ends(root)?;
        if kind == 2 {
            (first, _) = self.index_ends(first)?;
        }
        let block = self.sst.read_metadata(first, "the first data block")?;
        let mut entries = Entries::new(&block)?;
        let (key, _) = entries.next_pair()?.ok_or_else(|| unsupported("an empty data block"))?;
        let last = if self.properties.index_has_user_keys { &last } else { user_key(&last)? };
        Ok([user_key(key)?.to_vec(), last.to_vec()])
    }

    /// An index block's first handle and last key.
    fn index_ends(&mut self, index: Handle) -> Result<(Handle, Vec<u8>)> {
        let block = self.sst.read_metadata(index, "the index")?;
        let (mut entries, mut first) = (Entries::new(&block)?, None);
        while let Some((_, handle)) = entries.next_handle(self.properties.index_is_delta_coded)? {
            first.get_or_insert(handle);
        }
        Ok((first.ok_or_else(|| unsupported("an empty index"))?, entries.into_key()))
    }
}

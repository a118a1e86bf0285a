//! LevelDB's Bloom filters, and the `.ldb` files that hold them.
//!
//! A table has a small filter for every 2 KiB of its data, and its index says which to ask. That
//! takes the order of its keys, which only the database's MANIFEST names.
//!
//! ```
//! use cribble::Filter;
//! use cribble_interop::leveldb::Table;
//!
//! let file = std::fs::File::open("tests/fixtures/leveldb/snappy-index/table.ldb")?;
//! let table = Table::read(file)?;
//! assert!(table.expected_fpr() < 0.05);
//! # Ok::<(), cribble_interop::Error>(())
//! ```

use std::io::{Read, Seek};

use cribble::Filter;
use cribble::batch::pipeline;

use crate::bits::{self, bit, le32};
use crate::error::{Error, Result, damaged, quoted, unsupported};
use crate::keys::{Function, Key, KeyRange, Keys, Matches};
use crate::report::{FilterReport, Report};
use crate::rocksdb::block::{Bound, Entries, Handle, user_key};
use crate::rocksdb::hash::{hash32, hash32_by};
use crate::rocksdb::head::BYTEWISE;
use crate::rocksdb::manifest::Listed;
use crate::rocksdb::sst::Sst;

const POLICY: &[u8] = b"leveldb.BuiltinBloomFilter2";

/// The same in old releases, whose tail bytes had the sign of the platform's `char`.
const OLD_POLICY: &[u8] = b"leveldb.BuiltinBloomFilter";

/// How far shared prefixes may swell the keys of a data block. By default every 16th is whole.
const MAX_KEY_EXPANSION: usize = 256;

fn hash(key: &[u8]) -> u32 {
    hash32_by(key, |tail| tail.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte)))
}

/// A view of one filter: a bit array, and then the number of probes.
#[derive(Clone, Copy, Debug)]
pub struct Bloom<'a> {
    bits: &'a [u8],
    /// Zero if every answer is "maybe".
    probes: u8,
}

impl<'a> Bloom<'a> {
    /// Any bytes are a filter, as they are to the engine. Fewer than two hold no key, and a
    /// reserved number of probes makes every answer "maybe".
    pub fn new(bytes: &'a [u8]) -> Self {
        match bytes.split_last() {
            Some((&probes, bits)) => Self { bits, probes: if probes > 30 { 0 } else { probes } },
            None => Self { bits: &[], probes: 0 },
        }
    }

    #[inline]
    fn test(&self, hash: u32) -> bool {
        let position = |i: u32| u64::from(hash.wrapping_add(i.wrapping_mul(hash.rotate_right(17))));
        let bits = 8 * self.bits.len() as u64;
        bits > 0 && (0..self.probes.into()).all(|i| bit(self.bits, position(i) % bits))
    }

    fn estimate_keys(&self) -> u64 {
        bits::estimate_keys(self.bits, self.probes.max(1).into())
    }

    fn is_reserved(&self) -> bool {
        self.probes == 0 && !self.bits.is_empty()
    }
}

impl Filter for Bloom<'_> {
    fn contains(&self, key: &[u8]) -> bool {
        self.test(hash(key))
    }

    fn contains_batch(&self, keys: &[&[u8]], out: &mut [bool]) {
        pipeline(keys, out, |key| hash(key), |hash| self.test(hash));
    }

    fn expected_fpr(&self) -> f64 {
        mean_rate(&[*self])
    }

    fn size_in_bytes(&self) -> usize {
        self.bits.len() + usize::from(!self.bits.is_empty())
    }
}

/// These filters are mostly small enough for double hashing to cost much, so they are sampled.
fn mean_rate(filters: &[Bloom]) -> f64 {
    let ends = Vec::from_iter(filters.iter().scan(0, |keys, filter| {
        *keys += filter.estimate_keys().max(1);
        Some(*keys)
    }));
    let Some(&keys) = ends.last().filter(|_| filters.iter().any(|it| !it.bits.is_empty())) else {
        return 0.0;
    };
    // Each is met as often as it has keys.
    let sampled = bits::sampled_rate(1 << 16, |hash, pick| {
        filters[ends.partition_point(|&end| end <= pick % keys)].test(hash as u32)
    });
    sampled.max(bits::mean_by_keys(filters.iter().map(|filter| {
        (bits::fill(filter.bits).powi(filter.probes.into()), filter.estimate_keys())
    })))
}

/// A table's filters: all of them, their offsets, the offset of those, and a shift.
#[derive(Debug)]
struct FilterBlock {
    bytes: Vec<u8>,
    old: bool,
}

impl FilterBlock {
    /// Where the offsets lie. Each filter ends where the next entry says, the last one included.
    fn offsets(&self) -> Option<&[[u8; 4]]> {
        let end = self.bytes.len().checked_sub(5)?;
        Some(self.bytes.get(le32(&self.bytes, end) as usize..end + 4)?.as_chunks().0)
    }

    /// The number of the filter for the data block at this offset.
    fn number(&self, offset: u64) -> Option<usize> {
        offset.checked_shr((*self.bytes.last()?).into())?.try_into().ok()
    }

    fn get(&self, number: usize) -> Option<Bloom<'_>> {
        let [start, end] = self.offsets()?.get(number..)?.first_chunk()?.map(u32::from_le_bytes);
        self.bytes.get(start as usize..end as usize).map(Bloom::new)
    }

    /// Those that are not empty.
    fn all(&self) -> impl Iterator<Item = Bloom<'_>> {
        (0..).map_while(|number| self.get(number)).filter(|filter| !filter.bits.is_empty())
    }
}

/// The filters of an `.ldb` file, loaded and verified.
///
/// [`contains`](Filter::contains) takes a user key and answers as a point lookup in this table
/// does. A table without a filter always answers "maybe", as does one with a
/// [`doubt`](Self::doubt).
#[derive(Debug, Default)]
pub struct Table {
    index: Vec<(Bound, Handle)>,
    filters: Option<FilterBlock>,
    /// The size of a custom policy's block.
    custom_bytes: Option<u64>,
    /// Known only if the data blocks were read.
    entries: Option<u64>,
    range: Option<KeyRange>,
    doubt: Option<String>,
}

impl Table {
    /// Reads the whole table, to see that its keys are in bytewise order. If they are not, or are
    /// compressed with anything but Snappy, that is a [`doubt`](Self::doubt).
    pub fn read(reader: impl Read + Seek) -> Result<Self> {
        Self::read_listed(reader, None)
    }

    /// If the MANIFEST has named the order, no data block is read.
    pub(crate) fn read_listed(reader: impl Read + Seek, listed: Option<&Listed>) -> Result<Self> {
        let mut sst = Sst::open_leveldb(reader)?;
        let mut table = Self::default();
        let metaindex = sst.read_metadata(sst.metaindex, "the metaindex")?;
        let (mut entries, mut filter) = (Entries::new(&metaindex)?, None);
        while let Some((name, mut value)) = entries.next_pair()? {
            match name.strip_prefix(b"filter.") {
                Some(policy @ (POLICY | OLD_POLICY)) => {
                    filter = Some((Handle::take(&mut value)?, policy == OLD_POLICY));
                }
                Some(policy) => {
                    table.doubt = Some(format!("unknown filter policy {}", quoted(policy)));
                    table.custom_bytes = Some(Handle::take(&mut value)?.size);
                }
                None if name.starts_with(b"rocksdb.") => {
                    return Err(unsupported("RocksDB format version 0, which Pebble writes too"));
                }
                None => {}
            }
        }
        if let Some((handle, old)) = filter {
            let filters = FilterBlock { bytes: sst.read_filter(handle)?, old };
            // In order, they cannot overlap, and going through them all takes no longer than one.
            if !filters
                .offsets()
                .is_some_and(|all| all.is_sorted_by_key(|&at| u32::from_le_bytes(at)))
            {
                return Err(damaged("the offsets of the filters are out of order"));
            }
            table.filters = Some(filters);
        }

        table.read_index(&mut sst)?;
        let unknown_order = match listed {
            Some(listed) if listed.family.comparator == BYTEWISE => {
                if !table.index.is_sorted_by_key(|(bound, _)| &bound.key) {
                    return Err(damaged("the index is out of order"));
                }
                table.range = KeyRange::new(&listed.smallest, &listed.largest);
                None
            }
            Some(listed) => {
                Some(format!("unknown comparator {}", quoted(&listed.family.comparator)))
            }
            None => match table.scan(&mut sst) {
                Ok(true) => None,
                Ok(false) => Some("its keys are not in bytewise order".into()),
                Err(Error::Unsupported(what)) => {
                    Some(format!("{what} hides the order of its keys"))
                }
                Err(error) => return Err(error),
            },
        };
        table.doubt = table.doubt.or(unknown_order);
        Ok(table)
    }

    fn read_index(&mut self, sst: &mut Sst<impl Read + Seek>) -> Result<()> {
        let handle = sst.index.ok_or_else(|| damaged("the table has no index"))?;
        let block = sst.read_metadata(handle, "the index")?;
        let (mut entries, mut budget, mut end) = (Entries::new(&block)?, sst.key_budget(), 0);
        while let Some((key, handle)) = entries.next_handle(false)? {
            budget.spend(key)?;
            // With no overlap, there are no more blocks than the file has room for.
            if handle.offset < end || handle.end() > sst.len() {
                return Err(damaged("a data block is misplaced"));
            }
            end = handle.end();
            self.index.push((Bound::of_internal_key(key)?, handle));
        }
        Ok(())
    }

    /// Whether the keys and the index's bounds between them are in bytewise order.
    fn scan(&mut self, sst: &mut Sst<impl Read + Seek>) -> Result<bool> {
        let (mut first, mut last, mut count) = (None, Vec::new(), 0);
        let mut floor: &[u8] = &[];
        for (bound, handle) in &self.index {
            let block = sst.read_metadata(*handle, "a data block")?;
            let mut entries = Entries::new(&block)?;
            let mut budget = block.len().saturating_mul(MAX_KEY_EXPANSION);
            last.clear();
            last.extend_from_slice(floor);
            while let Some((key, _)) = entries.next_pair()? {
                let key = user_key(key)?;
                budget = budget
                    .checked_sub(key.len())
                    .ok_or_else(|| unsupported("a long restart interval"))?;
                if key < &*last || bound.is_before(key) {
                    return Ok(false);
                }
                first.get_or_insert_with(|| key.to_vec());
                key.clone_into(&mut last);
                count += 1;
            }
            floor = &bound.key;
        }
        self.entries = Some(count);
        self.range = first.and_then(|first| KeyRange::new(&first, &last));
        Ok(true)
    }

    /// The order or filter policy that this crate does not know, if one makes every answer "maybe".
    pub fn doubt(&self) -> Option<&str> {
        self.doubt.as_deref()
    }

    /// The filters that hold keys, in key order.
    pub fn filters(&self) -> impl Iterator<Item = Bloom<'_>> {
        self.filters.iter().flat_map(FilterBlock::all)
    }

    /// What the filters cost and achieve. A key counts once for each of its versions.
    pub fn report(&self) -> Report {
        let all: Vec<Bloom> = self.filters().collect();
        let keys = self.entries.unwrap_or_else(|| all.iter().map(Bloom::estimate_keys).sum());
        let kind = if self.filters.is_some() { "classic Bloom" } else { "custom policy" };
        let present = self.filters.is_some() || self.custom_bytes.is_some();
        let filter = present.then(|| FilterReport {
            keys_estimated: self.entries.is_none(),
            fpr: self.filters.is_some().then(|| mean_rate(&all)),
            // By chance one of many small filters may be, so they are judged together.
            overfull: bits::mean(all.iter().map(|filter| bits::fill(filter.bits))) > bits::OVERFULL,
            ..FilterReport::new(kind, self.size_in_bytes() as u64, keys)
        });
        let filtered = present && !all.iter().any(Bloom::is_reserved);
        let (empty, note) = (self.index.is_empty(), self.doubt.clone());
        Report {
            entries: self.entries,
            ..Report::new(Vec::from_iter(filter), filtered, empty, note)
        }
    }

    pub(crate) fn search(
        mut reader: impl Read + Seek,
        listed: Option<&Listed>,
        keys: &Keys,
    ) -> Result<Matches> {
        Sst::open_leveldb(&mut reader)?;
        let bytewise = listed.filter(|listed| listed.family.comparator == BYTEWISE);
        let range = bytewise.and_then(|listed| KeyRange::new(&listed.smallest, &listed.largest));
        if keys.within(range.as_ref()).next().is_none() {
            return Ok(Matches::default());
        }
        let table = Self::read_listed(reader, listed)?;
        let held = keys.within(table.range.as_ref()).filter(|&key| table.holds(key));
        Ok(Matches::of(held, table.doubt(), table.filters.is_some()))
    }

    fn holds(&self, key: impl Key) -> bool {
        let Some(filters) = self.filters.as_ref().filter(|_| self.doubt.is_none()) else {
            return true;
        };
        let place = self.index.partition_point(|(bound, _)| bound.is_before(key.bytes()));
        let Some((_, block)) = self.index.get(place) else { return false };
        filters.number(block.offset).and_then(|number| filters.get(number)).is_none_or(|filter| {
            let unsigned = key.hash(Function::LevelDb, |key| (hash(key).into(), 0));
            let signed = || key.hash(Function::RocksDb32, |key| (hash32(key).into(), 0));
            filter.test(unsigned.0 as u32) || filters.old && filter.test(signed().0 as u32)
        })
    }
}

impl Filter for Table {
    fn contains(&self, key: &[u8]) -> bool {
        self.holds(key)
    }

    fn contains_batch(&self, keys: &[&[u8]], out: &mut [bool]) {
        pipeline(keys, out, |&key| self.holds(key), |answer| answer);
    }

    /// The rate for keys within the table's range.
    fn expected_fpr(&self) -> f64 {
        match (&self.filters, &self.doubt) {
            (Some(_), None) => mean_rate(&Vec::from_iter(self.filters())),
            _ => 1.0,
        }
    }

    fn size_in_bytes(&self) -> usize {
        let custom = self.custom_bytes.map(|bytes| bytes as usize);
        self.filters.as_ref().map(|filters| filters.bytes.len()).or(custom).unwrap_or(0)
    }
}

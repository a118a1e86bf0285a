//! A table's filter as a point lookup uses it.

use std::collections::BTreeSet;
use std::io::{Read, Seek};

use cribble::Filter;
use cribble::batch::pipeline;

use super::block::{Entries, Handle};
use super::filter::{FilterBlock, Kind, Layout};
use super::sst::{Properties, Sst};
use crate::bits::mean;
use crate::error::{Result, damaged, quoted, unsupported};
use crate::report::{FilterReport, Report};

const BUILT_IN: &[u8] = b"rocksdb.BuiltinBloomFilter";
const BYTEWISE: &[u8] = b"leveldb.BytewiseComparator";
const REVERSE_BYTEWISE: &[u8] = b"rocksdb.ReverseBytewiseComparator";

/// How far shared prefixes may swell an index. The restart interval, 1 by default, bounds that in
/// a real one.
const MAX_KEY_EXPANSION: usize = 256;

#[derive(Debug)]
struct Partition {
    /// No key of the partition is greater. Empty for a full filter.
    bound: Vec<u8>,
    /// The bound is made up, and a key equal to it belongs to the next partition.
    exclusive: bool,
    bytes: Vec<u8>,
    layout: Layout,
}

impl Partition {
    fn new(bound: &[u8], exclusive: bool, bytes: Vec<u8>) -> Self {
        Self { bound: bound.to_vec(), exclusive, layout: Layout::of(&bytes), bytes }
    }

    fn view(&self) -> FilterBlock<'_> {
        FilterBlock { bytes: &self.bytes, layout: self.layout }
    }
}

/// What a lookup asks the filter about.
#[derive(Debug)]
enum Question {
    WholeKey,
    FixedPrefix(usize),
    CappedPrefix(usize),
    /// Nothing can be asked, for this reason.
    None(String),
}

impl Question {
    fn of(properties: &Properties, partitioned: bool) -> Self {
        // Another comparator may order partitions otherwise, equate different bytes, or mean that
        // keys carry timestamps.
        let comparator = &*properties.comparator;
        if comparator != BYTEWISE && (partitioned || comparator != REVERSE_BYTEWISE) {
            return Self::None(format!("unknown comparator {}", quoted(comparator)));
        }
        if !properties.no_whole_keys {
            return Self::WholeKey;
        }
        let name = &*properties.prefix_extractor;
        let length = |kind| str::from_utf8(name).ok()?.strip_prefix::<&str>(kind)?.parse().ok();
        match (length("rocksdb.FixedPrefix."), length("rocksdb.CappedPrefix.")) {
            _ if properties.no_prefixes => Self::None("neither keys nor prefixes filtered".into()),
            (Some(length), _) => Self::FixedPrefix(length),
            (_, Some(length)) => Self::CappedPrefix(length),
            _ => Self::None(format!("unknown prefix extractor {}", quoted(name))),
        }
    }
}

/// The filter of an `.sst` file, full or partitioned, loaded and verified.
///
/// [`contains`](Filter::contains) takes a user key and answers as a point lookup does: it picks
/// the partition, and asks about the key's prefix if the table filters only those. Range deletions
/// are in no filter. A table without a filter always answers "maybe", as does one with a
/// [`doubt`](Self::doubt).
#[derive(Debug)]
pub struct Table {
    partitions: Vec<Partition>,
    partitioned: bool,
    /// The size of the partition index, or of a custom policy's block.
    other_bytes: u64,
    custom_policy: bool,
    question: Question,
    properties: Properties,
}

impl Table {
    /// Reads the footer, the metaindex, the properties and the filter, and nothing else.
    pub fn read(reader: impl Read + Seek) -> Result<Self> {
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
            }
        }
        let properties = properties.ok_or_else(|| damaged("the table has no properties"))?;
        let properties = Properties::parse(&sst.read_metadata(properties, "the properties")?)?;

        let mut table = Self {
            partitions: Vec::new(),
            partitioned: false,
            other_bytes: 0,
            custom_policy: false,
            question: Question::WholeKey,
            properties,
        };
        let Some((handle, partitioned, custom)) = filter else { return Ok(table) };
        table.partitioned = partitioned;
        table.question = Question::of(&table.properties, partitioned);
        if let Some(policy) = custom {
            table.question = Question::None(format!("unknown filter policy {policy}"));
            (table.custom_policy, table.other_bytes) = (true, handle.size);
        } else if partitioned {
            table.other_bytes = handle.size;
            table.read_partitions(&mut sst, handle)?;
        } else {
            table.partitions.push(Partition::new(&[], false, sst.read_filter(handle)?));
        }
        Ok(table)
    }

    fn read_partitions(&mut self, sst: &mut Sst<impl Read + Seek>, index: Handle) -> Result<()> {
        let index = sst.read_metadata(index, "the index of filter partitions")?;
        let mut entries = Entries::new(&index)?;
        let mut key_budget = index.len().saturating_mul(MAX_KEY_EXPANSION);
        let mut end = 0;
        while let Some((key, handle)) = entries.next_handle(self.properties.index_is_delta_coded)? {
            key_budget = key_budget.checked_sub(key.len()).ok_or_else(|| {
                unsupported(format!("index keys over {MAX_KEY_EXPANSION} times their stored size"))
            })?;
            // With no overlap, all partitions together are no larger than the file.
            if handle.offset < end {
                return Err(damaged("filter partitions overlap"));
            }
            end = handle.end();
            let (bound, exclusive) = match key.split_last_chunk::<8>() {
                _ if self.properties.index_has_user_keys => (key, false),
                // A type byte and then the sequence number, whose maximum marks a made-up key.
                Some((bound, [_, sequence @ ..])) => (bound, *sequence == [0xFF; 7]),
                None => return Err(damaged("an index key is too short")),
            };
            self.partitions.push(Partition::new(bound, exclusive, sst.read_filter(handle)?));
        }
        if self.doubt().is_none() && !self.partitions.is_sorted_by_key(|part| &part.bound) {
            return Err(damaged("filter partitions are out of order"));
        }
        Ok(())
    }

    /// The comparator, prefix extractor or filter policy that this crate does not know, if one
    /// makes every answer "maybe".
    pub fn doubt(&self) -> Option<&str> {
        match &self.question {
            Question::None(why) => Some(why),
            _ => None,
        }
    }

    /// The full filter, or the partitions in key order.
    pub fn filters(&self) -> impl ExactSizeIterator<Item = FilterBlock<'_>> {
        self.partitions.iter().map(Partition::view)
    }

    /// What the filter costs and achieves.
    pub fn report(&self) -> Report {
        let Properties { entries, range_deletions, filter_entries, .. } = self.properties;
        let point_entries = entries.map(|entries| entries.saturating_sub(range_deletions));
        let kinds: BTreeSet<Kind> = self.filters().map(|filter| filter.kind()).collect();
        let mut kind = kinds.iter().map(Kind::to_string).collect::<Vec<_>>().join(" and ");
        if self.custom_policy {
            kind = "custom policy".into();
        }
        let present = !kind.is_empty();
        if self.partitioned {
            kind += ", partitioned";
        }
        if self.properties.no_whole_keys {
            kind += ", prefixes only";
        }
        let filter = present.then(|| FilterReport {
            kind,
            column: None,
            bytes: self.size_in_bytes() as u64,
            keys: filter_entries.or(point_entries).unwrap_or(0),
            keys_estimated: filter_entries.is_none(),
            fpr: (!self.custom_policy).then(|| self.mean_fpr()),
            overfull: self.filters().any(|filter| filter.is_overfull()),
        });
        let filtered = present && !kinds.contains(&Kind::Reserved);
        let note = self.doubt().map(str::to_owned);
        Report::new(Vec::from_iter(filter), filtered, point_entries == Some(0), note)
    }

    fn mean_fpr(&self) -> f64 {
        mean(self.filters().map(|filter| filter.expected_fpr()))
    }

    /// The partition and hash to test, unless the answer is "maybe" regardless.
    #[inline]
    fn locate(&self, key: &[u8]) -> Option<(&Partition, u64)> {
        let asked = match self.question {
            Question::WholeKey => key,
            Question::FixedPrefix(length) => key.get(..length)?,
            Question::CappedPrefix(length) => &key[..length.min(key.len())],
            Question::None(_) => return None,
        };
        // The whole key picks the partition, even when its prefix is asked about. The last one
        // takes all keys beyond the others.
        let (_, bounded) = self.partitions.split_last()?;
        let index = bounded.partition_point(|part| (&*part.bound, !part.exclusive) < (key, true));
        let partition = &self.partitions[index];
        Some((partition, partition.view().locate(asked)))
    }
}

#[inline]
fn test(located: Option<(&Partition, u64)>) -> bool {
    located.is_none_or(|(partition, hash)| partition.view().test(hash))
}

impl Filter for Table {
    fn contains(&self, key: &[u8]) -> bool {
        test(self.locate(key))
    }

    fn contains_batch(&self, keys: &[&[u8]], out: &mut [bool]) {
        pipeline(keys, out, |key| self.locate(key), test);
    }

    fn expected_fpr(&self) -> f64 {
        if self.partitions.is_empty() || self.doubt().is_some() { 1.0 } else { self.mean_fpr() }
    }

    fn size_in_bytes(&self) -> usize {
        let filters: usize = self.partitions.iter().map(|part| part.bytes.len()).sum();
        filters.saturating_add(self.other_bytes as usize)
    }
}

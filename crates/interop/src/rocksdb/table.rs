//! A table's filter as a point lookup uses it.

use std::collections::BTreeSet;
use std::io::{Read, Seek};

use cribble::Filter;
use cribble::batch::pipeline;

use super::block::{Bound, Entries, Handle};
use super::filter::{FilterBlock, Kind, Layout, open_cribble};
use super::head::{BYTEWISE, Head, REVERSE_BYTEWISE};
use super::manifest::Listed;
use super::sst::{Properties, Sst};
use crate::bits::mean_by_keys;
use crate::error::{Result, damaged, quoted};
use crate::keys::{Key, Keys, Matches};
use crate::report::{FilterReport, Report};

#[derive(Debug)]
struct Partition {
    /// Empty for a full filter.
    bound: Bound,
    bytes: Vec<u8>,
    layout: Layout,
}

impl Partition {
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
    /// What the filter is, if it is not one that can be read.
    unknown: Option<&'static str>,
    question: Question,
    properties: Properties,
}

impl Table {
    /// Reads the footer, the metaindex, the properties and the filter, and nothing else.
    pub fn read(reader: impl Read + Seek) -> Result<Self> {
        Self::load(&mut Head::read(reader)?)
    }

    fn load(head: &mut Head<impl Read + Seek>) -> Result<Self> {
        let Head { sst, properties, filter } = head;
        let mut table = Self {
            partitions: Vec::new(),
            partitioned: false,
            other_bytes: 0,
            unknown: None,
            question: Question::WholeKey,
            properties: properties.clone(),
        };
        let Some((handle, partitioned, custom)) = filter.take() else { return Ok(table) };
        table.partitioned = partitioned;
        table.question = Question::of(&table.properties, partitioned);
        if let Some(policy) = custom {
            table.question = Question::None(format!("unknown filter policy {policy}"));
            (table.unknown, table.other_bytes) = (Some("custom policy"), handle.size);
        } else if partitioned {
            table.other_bytes = handle.size;
            table.read_partitions(sst, handle)?;
        } else {
            table.push(Bound::default(), sst.read_filter(handle)?)?;
        }
        Ok(table)
    }

    fn read_partitions(&mut self, sst: &mut Sst<impl Read + Seek>, index: Handle) -> Result<()> {
        let index = sst.read_metadata(index, "the index of filter partitions")?;
        let mut entries = Entries::new(&index)?;
        let (mut budget, mut end) = (sst.key_budget(), 0);
        while let Some((key, handle)) = entries.next_handle(self.properties.index_is_delta_coded)? {
            budget.spend(key)?;
            // With no overlap, all partitions together are no larger than the file.
            if handle.offset < end {
                return Err(damaged("filter partitions overlap"));
            }
            end = handle.end();
            let bound = match self.properties.index_has_user_keys {
                true => Bound::of_user_key(key),
                false => Bound::of_internal_key(key)?,
            };
            self.push(bound, sst.read_filter(handle)?)?;
        }
        if self.doubt().is_none() && !self.partitions.is_sorted_by_key(|part| &part.bound.key) {
            return Err(damaged("filter partitions are out of order"));
        }
        Ok(())
    }

    fn push(&mut self, bound: Bound, bytes: Vec<u8>) -> Result<()> {
        let layout = Layout::of(&bytes);
        if let Layout::Reserved = layout {
            match open_cribble(&bytes) {
                Some(Err(why @ (cribble::Error::Newer(_) | cribble::Error::WrongKind { .. }))) => {
                    self.question = Question::None(why.to_string());
                    self.unknown = Some("cribble filter of a newer release");
                }
                Some(Err(why)) => return Err(damaged(format!("cribble's block: {why}"))),
                _ => {}
            }
        }
        self.partitions.push(Partition { bound, bytes, layout });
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
        let Properties { entries, filter_entries, external, .. } = self.properties;
        let point_entries = self.properties.point_entries();
        let kinds: BTreeSet<_> = self.filters().map(|f| (f.kind(), f.description())).collect();
        let mut kind = match self.unknown {
            Some(kind) => kind.into(),
            None => kinds.iter().map(|(_, words)| &**words).collect::<Vec<_>>().join(" and "),
        };
        let present = !kind.is_empty();
        if self.partitioned {
            kind += ", partitioned";
        }
        if self.properties.no_whole_keys {
            kind += ", prefixes only";
        }
        let keys = filter_entries.or(point_entries).unwrap_or(0);
        let filter = present.then(|| FilterReport {
            keys_estimated: filter_entries.is_none(),
            fpr: self.unknown.is_none().then(|| self.mean_fpr()),
            overfull: self.filters().any(|filter| filter.is_overfull()),
            ..FilterReport::new(kind, self.size_in_bytes() as u64, keys)
        });
        let note = self.doubt().map(str::to_owned);
        Report {
            column_family: self.properties.column_family(),
            entries,
            ingested: external,
            ..Report::new(
                Vec::from_iter(filter),
                self.is_filtered(),
                self.properties.has_no_keys(),
                note,
            )
        }
    }

    fn is_filtered(&self) -> bool {
        let reserved = self.filters().any(|filter| filter.kind() == Kind::Reserved);
        self.unknown.is_some() || !self.partitions.is_empty() && !reserved
    }

    /// The filter is not read unless a key lies in the range that the MANIFEST gives. Without a
    /// MANIFEST the range costs more than the filter, and comes second.
    pub(crate) fn search(
        reader: impl Read + Seek,
        listed: Option<&Listed>,
        keys: &Keys,
    ) -> Result<Matches> {
        let mut head = Head::read(reader)?;
        let range = listed.and_then(|table| head.range(&table.smallest, &table.largest));
        let mut held = keys.within(range.as_ref()).peekable();
        if held.peek().is_none() || head.properties.has_no_keys() {
            return Ok(Matches::default());
        }
        let table = Self::load(&mut head)?;
        let mut held: Vec<_> = held.filter(|&key| test(table.locate(key))).collect();
        if let (None, [_, ..]) = (listed, &held[..])
            && let Some(range) = head.stored_range()?
        {
            held.retain(|key| range.contains(key.bytes()));
        }
        Ok(Matches::of(held, table.doubt(), table.is_filtered()))
    }

    fn mean_fpr(&self) -> f64 {
        mean_by_keys(self.filters().map(|filter| (filter.expected_fpr(), filter.estimate_keys())))
    }

    /// The partition and hash to test, unless the answer is "maybe" regardless.
    #[inline]
    fn locate(&self, key: impl Key) -> Option<(&Partition, u64)> {
        let whole = key.bytes();
        let prefix = match self.question {
            Question::WholeKey => None,
            Question::FixedPrefix(length) => Some(whole.get(..length)?),
            Question::CappedPrefix(length) => Some(&whole[..length.min(whole.len())]),
            Question::None(_) => return None,
        };
        // The whole key picks the partition, even when its prefix is asked about. The last one
        // takes all keys beyond the others.
        let (_, bounded) = self.partitions.split_last()?;
        let partition =
            &self.partitions[bounded.partition_point(|part| part.bound.is_before(whole))];
        let view = partition.view();
        Some((partition, prefix.map_or_else(|| view.locate(key), |prefix| view.locate(prefix))))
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
        pipeline(keys, out, |&key| self.locate(key), test);
    }

    fn expected_fpr(&self) -> f64 {
        if self.partitions.is_empty() || self.doubt().is_some() { 1.0 } else { self.mean_fpr() }
    }

    fn size_in_bytes(&self) -> usize {
        let filters: usize = self.partitions.iter().map(|part| part.bytes.len()).sum();
        filters.saturating_add(self.other_bytes as usize)
    }
}

//! A Parquet file's filters, column by column.

use std::io::{Read, Seek};

use super::column::{Column, Group};
use super::metadata::{Chunk, Metadata};
use super::split_block::SplitBlock;
use super::thrift::{Kind, Thrift};
use crate::error::{Error, Result, damaged, quoted, unsupported};
use crate::report::Report;
use crate::source::Source;

/// Enough for a filter's header, which takes at most 19 bytes.
const HEADER: u64 = 32;

/// The metadata of a Parquet file, from which the filters of any column can be loaded.
#[derive(Debug)]
pub struct Table<R> {
    pub(super) source: Source<R>,
    pub(super) metadata: Metadata,
}

impl<R: Read + Seek> Table<R> {
    /// Reads the footer's metadata, and nothing else.
    pub fn read(reader: R) -> Result<Self> {
        let mut source = Source::new(reader)?;
        Ok(Self { metadata: Metadata::read(&mut source)?, source })
    }

    /// The names of the leaf columns. That of a nested one is its path, joined by dots, or in the
    /// form `"a"."b"` if a top-level column is called `a.b`.
    pub fn column_names(&self) -> impl ExactSizeIterator<Item = String> {
        (0..self.metadata.schema.len()).map(|leaf| self.metadata.schema.name(leaf))
    }

    /// The name of the only column. If there are more, the error lists them.
    pub fn only_column_name(&self) -> Result<String> {
        Ok(self.metadata.schema.name(self.find(None)?.0))
    }

    /// Loads the filters of one column. The parts of its path may be quoted as in SQL, and those
    /// that only wrap a list or a map may be left out: `tags` stands for `tags.list.element`.
    pub fn column(&mut self, name: &str) -> Result<Column> {
        let (leaf, note) = self.metadata.schema.find(name)?;
        let (groups, schema) = (self.load(leaf)?, &self.metadata.schema);
        Ok(Column { name: schema.name(leaf), of: schema.type_of(leaf), groups, note })
    }

    /// What the filters of all columns, or of the one named, cost and achieve. The table has a
    /// filter if some such column has one in every row group that holds values of it. Parquet
    /// stores no key counts, so those are estimates.
    pub fn report(&mut self, column: Option<&str>) -> Result<Report> {
        let (leaves, note) = match column {
            Some(_) => self.find(column).map(|(leaf, note)| (leaf..leaf + 1, note))?,
            None => (0..self.metadata.schema.len(), None),
        };
        let (mut filters, mut notes) = (Vec::new(), Vec::from_iter(note));
        let (mut filtered, mut empty) = (false, true);
        for leaf in leaves {
            let (groups, schema) = (self.load(leaf)?, &self.metadata.schema);
            let holding = groups.iter().filter(|group| group.values > 0);
            let bare = holding.clone().filter(|group| group.bitset.is_none()).count();
            let all = holding.count();
            empty &= all == 0;
            if groups.iter().all(|group| group.bitset.is_none()) {
                continue;
            }
            let name = schema.name(leaf);
            if bare > 0 {
                let name = quoted(name.as_bytes());
                notes.push(format!("{name} has no filter in {bare} of {all} row groups"));
            }
            // The filters of a column without values stand before none of the file's rows.
            filtered |= bare == 0 && all > 0;
            filters.extend(Column { name, of: schema.type_of(leaf), groups, note: None }.report());
        }
        let filtered = filtered || empty && !filters.is_empty();
        Ok(Report::new(filters, filtered, empty, (!notes.is_empty()).then(|| notes.join("; "))))
    }

    pub(super) fn find(&self, name: Option<&str>) -> Result<(usize, Option<String>)> {
        let schema = &self.metadata.schema;
        match name {
            Some(name) => schema.find(name),
            None if schema.len() == 1 => Ok((0, None)),
            None => Err(Error::BadInput(format!("pick a column among {}", schema.listing()))),
        }
    }

    fn load(&mut self, leaf: usize) -> Result<Vec<Group>> {
        let Self { source, metadata } = self;
        let group = |chunk: Result<Chunk>| {
            let chunk = chunk?;
            Ok(Group { bitset: read_bitset(source, metadata, &chunk)?, values: chunk.values() })
        };
        metadata.chunks(leaf).map(group).collect()
    }
}

/// The bytes of a chunk's [`SplitBlock`], if it has one.
pub(super) fn read_bitset(
    source: &mut Source<impl Read + Seek>,
    metadata: &Metadata,
    chunk: &Chunk,
) -> Result<Option<Vec<u8>>> {
    let Some(offset) = chunk.filter else { return Ok(None) };
    if chunk.encrypted {
        return Err(unsupported("the filter of an encrypted column"));
    }
    let room = metadata.room(offset);
    let header = source.read(offset, room.min(HEADER), "a filter's header")?;
    let (mut thrift, mut size, mut members) = (Thrift(&header), None, [0; 3]);
    let parsed = thrift.fields(|thrift, id, kind| {
        match (id, kind) {
            (1, Kind::Int) => size = u64::try_from(thrift.int()?).ok(),
            (2..=4, Kind::Struct) => members[id as usize - 2] = thrift.member()?,
            _ => thrift.skip(kind)?,
        }
        Ok(())
    });
    let Some(size) = size.filter(|_| parsed.is_ok() && !members.contains(&0)) else {
        return Err(damaged(format!("the filter at offset {offset} has a malformed header")));
    };
    // Each of these unions has had one member so far.
    for (union, member) in ["Algorithm", "Hash", "Compression"].into_iter().zip(members) {
        if member != 1 {
            return Err(unsupported(format!("BloomFilter{union} number {member}")));
        }
    }
    let used = (header.len() - thrift.0.len()) as u64;
    if size > room - used {
        return Err(damaged(format!("the filter at offset {offset} overruns its place")));
    }
    let bitset = source.read(offset + used, size, "a filter")?;
    SplitBlock::new(&bitset)?;
    Ok(Some(bitset))
}

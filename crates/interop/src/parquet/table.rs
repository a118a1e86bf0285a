//! A Parquet file's filters, column by column.

use std::io::{Read, Seek};

use ::parquet::DecodeResult;
use ::parquet::bloom_filter::SbbfPushDecoder;
use ::parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataReader};
use ::parquet::schema::types::ColumnDescPtr;
use cribble::Filter;

use super::nesting::check_nesting;
use super::split_block::{SplitBlock, hash};
use super::value::{encode, width};
use crate::bits::{estimate_keys, is_overfull, le32, mean};
use crate::error::{Error, Result, damaged, quoted, unsupported};
use crate::report::{FilterReport, Report};
use crate::source::Source;

/// The metadata's length and the magic.
const FOOTER: u64 = 8;

/// Keys hashed in one go, to be tried on each row group in turn.
const CHUNK: usize = 512;

/// The metadata of a Parquet file, from which the filters of any column can be loaded.
#[derive(Debug)]
pub struct Table<R> {
    source: Source<R>,
    metadata: ParquetMetaData,
    /// The offsets of all filters and of the metadata, sorted. Each filter must end by the next,
    /// so that all together are no larger than the file.
    starts: Vec<u64>,
}

impl<R: Read + Seek> Table<R> {
    /// Reads the footer's metadata, and nothing else.
    pub fn read(reader: R) -> Result<Self> {
        let mut source = Source::new(reader)?;
        let footer = source.read_tail(FOOTER, "a Parquet footer")?;
        match &footer[4..] {
            b"PAR1" => {}
            b"PARE" => return Err(unsupported("an encrypted Parquet footer")),
            _ => return Err(damaged("no Parquet footer: cut short, or of another format")),
        }
        let size = u64::from(le32(&footer, 0));
        let bytes = source.read_tail(size + FOOTER, "the metadata")?;
        check_nesting(&bytes)?;
        let metadata = ParquetMetaDataReader::decode_metadata(&bytes[..size as usize])
            .map_err(|e| damaged(format!("the metadata: {}", e.to_string().escape_debug())))?;

        let chunks = metadata.row_groups().iter().flat_map(|group| group.columns());
        if chunks.clone().any(|chunk| chunk.file_path().is_some_and(|path| !path.is_empty())) {
            return Err(unsupported("a summary file, whose columns lie in other files"));
        }
        let offsets = chunks.filter_map(|chunk| Some(chunk.bloom_filter_offset()? as u64));
        let metadata_offset = source.len() - FOOTER - size;
        let mut starts: Vec<u64> = offsets.chain([metadata_offset]).collect();
        starts.sort_unstable();
        if starts.last() != Some(&metadata_offset) || !starts.is_sorted_by(|a, b| a < b) {
            return Err(damaged("a filter's offset is out of range, or shared with another"));
        }
        Ok(Self { source, metadata, starts })
    }

    /// The names of the leaf columns. That of a nested one is its path, joined by dots.
    pub fn column_names(&self) -> impl ExactSizeIterator<Item = String> {
        self.leaves().iter().map(|leaf| leaf.path().string())
    }

    /// Loads the filters of one column.
    pub fn column(&mut self, name: &str) -> Result<Column> {
        self.load(self.find(name)?)
    }

    /// What the filters of all columns, or of the one named, cost and achieve. The table has a
    /// filter if some such column has one in every row group that holds values of it. Parquet
    /// stores no key counts, so those are estimates.
    pub fn report(&mut self, column: Option<&str>) -> Result<Report> {
        let columns = match column {
            Some(name) => self.find(name).map(|index| index..index + 1)?,
            None => 0..self.leaves().len(),
        };
        let (mut filters, mut gaps) = (Vec::new(), Vec::new());
        let (mut filtered, mut empty) = (false, true);
        for index in columns {
            let column = self.load(index)?;
            let groups = column.groups.iter().filter(|group| group.values > 0);
            let bare = groups.clone().filter(|group| group.bitset.is_none()).count();
            let all = groups.count();
            empty &= all == 0;
            let Some(report) = column.report() else { continue };
            if bare > 0 {
                let name = quoted(column.leaf.path().string().as_bytes());
                gaps.push(format!("{name} has no filter in {bare} of {all} row groups"));
            }
            filtered |= bare == 0;
            filters.push(report);
        }
        Ok(Report::new(filters, filtered, empty, (!gaps.is_empty()).then(|| gaps.join("; "))))
    }

    fn leaves(&self) -> &[ColumnDescPtr] {
        self.metadata.file_metadata().schema_descr().columns()
    }

    fn find(&self, name: &str) -> Result<usize> {
        let mut matches = self.column_names().enumerate().filter(|(_, other)| other == name);
        let problem = match (matches.next(), matches.next()) {
            (Some((index, _)), None) => return Ok(index),
            (Some(_), Some(_)) => "more than one column",
            (None, _) => "no column",
        };
        let names: Vec<_> = self.column_names().map(|name| quoted(name.as_bytes())).collect();
        Err(Error::BadInput(format!("{problem} is named {name:?} among {}", names.join(", "))))
    }

    fn load(&mut self, index: usize) -> Result<Column> {
        let mut groups = Vec::new();
        for group in self.metadata.row_groups() {
            let chunk = group.columns().get(index);
            let chunk = chunk.ok_or_else(|| damaged("a row group lacks a column"))?;
            let nulls = chunk.statistics().and_then(|stats| stats.null_count_opt()).unwrap_or(0);
            groups.push(Group {
                bitset: read_bitset(&mut self.source, &self.starts, chunk)?,
                values: u64::try_from(chunk.num_values()).unwrap_or(0).saturating_sub(nulls),
            });
        }
        Ok(Column { leaf: self.leaves()[index].clone(), groups })
    }
}

fn read_bitset(
    source: &mut Source<impl Read + Seek>,
    starts: &[u64],
    chunk: &ColumnChunkMetaData,
) -> Result<Option<Vec<u8>>> {
    let offset = chunk.bloom_filter_offset().unwrap_or(0) as u64;
    let unreadable = |error: ::parquet::errors::ParquetError| {
        damaged(format!(
            "the filter at offset {offset} is malformed, encrypted or of an unknown kind: {}",
            error.to_string().escape_debug()
        ))
    };
    let Some(mut decoder) = SbbfPushDecoder::try_new(chunk).map_err(unreadable)? else {
        return Ok(None);
    };
    let limit = starts[starts.partition_point(|&start| start <= offset)];
    let filter = loop {
        let ranges = match decoder.try_decode().map_err(unreadable)? {
            DecodeResult::NeedsData(ranges) => ranges,
            DecodeResult::Data(filter) => break filter,
            DecodeResult::Finished => return Ok(None),
        };
        for range in ranges {
            if range.end > limit {
                return Err(damaged(format!("the filter at offset {offset} overruns its place")));
            }
            let bytes = source.read(range.start, range.end - range.start, "a filter")?;
            decoder.push_range(range, bytes.into()).map_err(unreadable)?;
        }
    };
    // The decoder holds a copy too.
    drop(decoder);
    let mut bitset = Vec::new();
    filter.write_bitset(&mut bitset).map_err(unreadable)?;
    SplitBlock::new(&bitset)?;
    Ok(Some(bitset))
}

#[derive(Debug)]
struct Group {
    bitset: Option<Vec<u8>>,
    /// An upper bound on the values that are not null.
    values: u64,
}

impl Group {
    fn filter(&self) -> Option<SplitBlock<'_>> {
        self.bitset.as_ref().map(|bitset| SplitBlock { blocks: bitset.as_chunks().0 })
    }
}

/// The filters of one column. As a [`Filter`] it answers "maybe" if any row group does, and a row
/// group without a filter always does.
#[derive(Debug)]
pub struct Column {
    leaf: ColumnDescPtr,
    groups: Vec<Group>,
}

impl Column {
    /// The filter of each row group, where it has one.
    pub fn row_groups(&self) -> impl ExactSizeIterator<Item = Option<SplitBlock<'_>>> {
        self.groups.iter().map(Group::filter)
    }

    /// The length of every key, if the column's type fixes it.
    pub fn key_length(&self) -> Option<usize> {
        width(&self.leaf)
    }

    /// Whether the column may hold the value that this text stands for.
    ///
    /// | Column | Text |
    /// |---|---|
    /// | string, binary | its bytes |
    /// | integer, float, decimal | `-12`, `1.5e3`, `19.99` |
    /// | date, time | `2024-02-29`, `23:59:59.5` |
    /// | timestamp | `2024-02-29T23:59:59.5`, and `Z` or `+01:00` if the column is in UTC |
    /// | UUID | 32 hex digits, with or without hyphens |
    ///
    /// Floats are matched by their bits, so `0` and `-0` differ. `NaN` has many, and is a "maybe".
    /// Text that the type cannot hold exactly is an error, as is any for other types.
    pub fn contains_text(&self, text: &[u8]) -> Result<bool> {
        Ok(encode(&self.leaf, text)?.is_none_or(|key| self.contains(&key)))
    }

    fn report(&self) -> Option<FilterReport> {
        let bitsets = self.groups.iter().filter_map(|g| Some((g.bitset.as_deref()?, g.values)));
        bitsets.clone().next()?;
        let rates: Vec<f64> = self.row_groups().flatten().map(|f| f.expected_fpr()).collect();
        Some(FilterReport {
            kind: "split-block Bloom".into(),
            column: Some(self.leaf.path().string()),
            bytes: self.size_in_bytes() as u64,
            keys: bitsets.clone().map(|(bits, values)| estimate_keys(bits, 8).min(values)).sum(),
            keys_estimated: true,
            fpr: Some(mean(rates.into_iter())),
            overfull: bitsets.clone().any(|(bits, _)| is_overfull(bits)),
        })
    }
}

impl Filter for Column {
    fn contains(&self, key: &[u8]) -> bool {
        let hash = hash(key);
        self.row_groups().any(|filter| filter.is_none_or(|filter| filter.contains_hash(hash)))
    }

    fn contains_batch(&self, keys: &[&[u8]], out: &mut [bool]) {
        assert_eq!(keys.len(), out.len(), "a batch needs one answer for each key");
        if self.row_groups().any(|filter| filter.is_none()) {
            return out.fill(true);
        }
        out.fill(false);
        let (mut hashes, mut found) = ([0; CHUNK], [false; CHUNK]);
        for (keys, out) in keys.chunks(CHUNK).zip(out.chunks_mut(CHUNK)) {
            let (hashes, found) = (&mut hashes[..keys.len()], &mut found[..keys.len()]);
            hashes.iter_mut().zip(keys).for_each(|(slot, key)| *slot = hash(key));
            for filter in self.row_groups().flatten() {
                filter.contains_hashes(hashes, found);
                out.iter_mut().zip(&*found).for_each(|(answer, found)| *answer |= found);
            }
        }
    }

    /// The chance that at least one row group answers "maybe".
    fn expected_fpr(&self) -> f64 {
        let rates = self.row_groups().map(|filter| filter.map_or(1.0, |f| f.expected_fpr()));
        rates.fold(0.0, |any, rate| any + (1.0 - any) * rate)
    }

    fn size_in_bytes(&self) -> usize {
        self.row_groups().flatten().map(|filter| filter.size_in_bytes()).sum()
    }
}

//! Reads one segment of a lake's index. docs/format.md gives the bytes.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::iter::zip;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use cribble::{KeyHash, LocatorIndex, ReadLimits};
use serde::Deserialize;

const VERSION: u32 = 1;

/// So many hashes are looked up at a time, which bounds the pages in hand.
const HASHES: usize = 4096;

#[derive(Deserialize)]
struct Contents {
    column: String,
    files: Files,
}

/// Each has an item for every file.
#[derive(Deserialize)]
struct Files {
    name: Vec<String>,
    stamp: Vec<String>,
    kinds: Vec<Option<u16>>,
    first: Vec<u32>,
    groups: Vec<u32>,
}

pub struct Indexed {
    pub name: String,
    pub stamp: String,
    /// `None` if the file lacks the column.
    pub kinds: Option<u16>,
    /// Its row groups are the places from here.
    pub first: u32,
    pub groups: u32,
}

pub struct Segment {
    pub files: Vec<Indexed>,
    index: LocatorIndex<Vec<u8>>,
    file: File,
}

impl Segment {
    /// `None` if it is no segment, another column's, or unfinished.
    pub fn open(path: &Path, column: &str) -> Result<Option<Self>> {
        let Some((size, tail_len)) = sizes(path, column) else { return Ok(None) };
        let named = path.metadata()?;
        if !named.is_file() || named.len() != size {
            return Ok(None);
        }
        let file = File::open(path)?;
        let tail = read(&file, size.saturating_sub(tail_len)..size)?;
        let (index, json, version) = split(&tail).context("it is damaged")?;
        ensure!(version == VERSION, "it is of version {version}, which needs a later cribble");
        let contents: Contents = serde_json::from_slice(json)?;
        ensure!(contents.column == column, "its name is another column's");
        let index = LocatorIndex::open(index.to_vec())?;
        ensure!(index.range().end <= size, "it is damaged");
        let Files { name, stamp, kinds, first, groups } = contents.files;
        let files = zip(zip(name, stamp), zip(kinds, zip(first, groups))).map(
            |((name, stamp), (kinds, (first, groups)))| Indexed {
                name,
                stamp,
                kinds,
                first,
                groups,
            },
        );
        Ok(Some(Self { files: files.collect(), index, file }))
    }

    /// Calls `found` with each hash's number and each place that may hold it.
    pub fn places(
        &self,
        asked: &mut [(KeyHash, usize)],
        mut found: impl FnMut(usize, u32),
    ) -> Result<()> {
        // Pages are in this order, so each is read about once.
        asked.sort_unstable_by_key(|(hash, _)| hash.to_raw());
        for some in asked.chunks(HASHES) {
            let hashes: Vec<_> = some.iter().map(|&(hash, _)| hash).collect();
            let mut fetched = Vec::new();
            for range in self.index.plan_reads(&hashes, ReadLimits::new(), |_| false)? {
                fetched.push(self.index.verify(range.start, read(&self.file, range)?)?);
            }
            for &(hash, number) in some {
                self.index.places(&fetched, hash)?.for_each(|place| found(number, place));
            }
        }
        Ok(())
    }
}

/// The lengths of the whole and of its tail, which the name of one of this column's has.
fn sizes(path: &Path, column: &str) -> Option<(u64, u64)> {
    let tag = format!("{:016x}", KeyHash::of(column.as_bytes()).to_raw());
    let name = path.file_name()?.to_str()?.strip_suffix(".segment")?;
    match name.split('-').collect::<Vec<_>>()[..] {
        [first, _, size, tail] if first == tag => size.parse().ok().zip(tail.parse().ok()),
        _ => None,
    }
}

/// The locator's index, the JSON and the version, if the checksum holds.
fn split(tail: &[u8]) -> Option<(&[u8], &[u8], u32)> {
    let (checked, checksum) = tail.split_last_chunk()?;
    let (rest, version) = checked.split_last_chunk()?;
    let (rest, json_len) = rest.split_last_chunk()?;
    let start = rest.len().checked_sub(u32::from_le_bytes(*json_len) as usize)?;
    (KeyHash::of(&checked[start..]).to_raw() == u64::from_le_bytes(*checksum))
        .then(|| (&rest[..start], &rest[start..], u32::from_le_bytes(*version)))
}

fn read(mut file: &File, range: Range<u64>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(range.start))?;
    file.take(range.end - range.start).read_to_end(&mut bytes)?;
    Ok(bytes)
}

//! A MANIFEST: the log of edits that says which tables make up a RocksDB or LevelDB database. The
//! tags are those of RocksDB's `db/version_edit.h`, of which LevelDB has the first few.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::sync::Arc;

use integer_encoding::VarInt;

use super::block::user_key;
use super::log::for_each_record;
use crate::error::{Error, Result, damaged, unsupported};

/// A tag with this bit has a length, so that a reader which does not know it can go on.
const SKIPPABLE: u32 = 1 << 13;

/// The field of a new file that says which of `db_paths` it is in.
const PATH_ID: u32 = 65;

/// A column family. LevelDB has only the default one.
#[derive(Debug)]
pub(crate) struct Family {
    pub(crate) name: String,
    pub(crate) comparator: Vec<u8>,
}

/// A table that is part of the database.
#[derive(Debug)]
pub(crate) struct Listed {
    pub(crate) number: u64,
    pub(crate) family: Arc<Family>,
    pub(crate) level: u32,
    /// User keys, in the family's order.
    pub(crate) smallest: Box<[u8]>,
    pub(crate) largest: Box<[u8]>,
    /// Of its file.
    pub(super) size: u64,
}

/// The tables that are left after all the edits, by number.
pub(super) fn read(reader: impl Read) -> Result<Vec<Listed>> {
    let (mut state, mut group) = (State::default(), Vec::new());
    state.families.insert(0, (b"default".to_vec(), Vec::new()));
    for_each_record(reader, |record| {
        // The edits of an atomic group count only once the last is there. Kept as bytes, they take
        // no more memory than in the file.
        group.extend(record.len().encode_var_vec());
        group.extend(record);
        if Edit::read(Fields(record))?.still_to_come == 0 {
            let mut records = Fields(&group);
            while !records.0.is_empty() {
                state.apply(Edit::read(Fields(records.bytes()?))?);
            }
            group.clear();
        }
        Ok(())
    })?;
    if !state.numbered {
        return Err(damaged("the MANIFEST is empty or cut short"));
    }

    let family = |(id, (name, comparator)): (u32, (Vec<u8>, _))| {
        (id, Arc::new(Family { name: String::from_utf8_lossy(&name).into(), comparator }))
    };
    let families: HashMap<u32, Arc<Family>> = state.families.into_iter().map(family).collect();
    // The tables of a dropped family are never deleted one by one.
    let listed = |(number, (id, table)): (u64, (u32, Added))| {
        let Added { level, smallest, largest, size } = table;
        let family = families.get(&id)?.clone();
        Some(Listed { number, family, level, smallest, largest, size })
    };
    Ok(state.tables.into_iter().filter_map(listed).collect())
}

#[derive(Default)]
struct State {
    /// Each one's name and comparator.
    families: HashMap<u32, (Vec<u8>, Vec<u8>)>,
    tables: BTreeMap<u64, (u32, Added)>,
    numbered: bool,
}

impl State {
    fn apply(&mut self, edit: Edit) {
        if let Some(name) = edit.new_family {
            self.families.insert(edit.family, (name.to_vec(), Vec::new()));
        }
        if let Some((name, (_, comparator))) =
            edit.comparator.zip(self.families.get_mut(&edit.family))
        {
            *comparator = name.to_vec();
        }
        if edit.drops_family {
            self.families.remove(&edit.family);
        }
        // In this order, since one edit may move a table to another level.
        for number in edit.deleted {
            self.tables.remove(&number);
        }
        self.tables.extend(edit.added.into_iter().map(|(n, table)| (n, (edit.family, table))));
        self.numbered |= edit.has_next_number;
    }
}

struct Added {
    level: u32,
    smallest: Box<[u8]>,
    largest: Box<[u8]>,
    size: u64,
}

#[derive(Default)]
struct Edit<'a> {
    family: u32,
    new_family: Option<&'a [u8]>,
    drops_family: bool,
    comparator: Option<&'a [u8]>,
    deleted: Vec<u64>,
    added: Vec<(u64, Added)>,
    has_next_number: bool,
    still_to_come: u32,
}

impl<'a> Edit<'a> {
    fn read(mut fields: Fields<'a>) -> Result<Self> {
        let mut edit = Self::default();
        while !fields.0.is_empty() {
            match fields.number::<u32>()? {
                1 => edit.comparator = Some(fields.bytes()?),
                3 => edit.has_next_number = fields.skip(1, 0).map(|()| true)?,
                // Numbers of logs, sequences and families; and the deletion of logs.
                2 | 4 | 9 | 10 | 203 | 8197 => fields.skip(1, 0)?,
                // Where a level's next compaction starts.
                5 => fields.skip(1, 1)?,
                6 => edit.deleted.push(fields.skip(1, 0).and_then(|()| fields.number())?),
                tag @ (7 | 100 | 102 | 103) => edit.added.push(fields.new_file(tag)?),
                200 => edit.family = fields.number()?,
                201 => edit.new_family = Some(fields.bytes()?),
                202 => edit.drops_family = true,
                300 => edit.still_to_come = fields.number()?,
                // A blob file, and its garbage. These first had skippable tags without a length.
                400 | 8194 => fields.skip(3, 2).and_then(|()| fields.custom(0, |_| Ok(())))?,
                401 | 8195 => fields.skip(3, 0).and_then(|()| fields.custom(0, |_| Ok(())))?,
                // So had a log: its number, and tagged numbers up to tag 1.
                8196 => {
                    fields.skip(1, 0)?;
                    while fields.number::<u32>()? != 1 {
                        fields.skip(1, 0)?;
                    }
                }
                tag if tag & SKIPPABLE != 0 => fields.skip(0, 1)?,
                tag => return Err(unsupported(format!("MANIFEST tag {tag}"))),
            }
        }
        Ok(edit)
    }
}

struct Fields<'a>(&'a [u8]);

fn malformed() -> Error {
    damaged("an edit of the MANIFEST is malformed")
}

impl<'a> Fields<'a> {
    fn number<T: VarInt>(&mut self) -> Result<T> {
        super::block::varint(&mut self.0).map_err(|_| malformed())
    }

    fn bytes(&mut self) -> Result<&'a [u8]> {
        let length = self.number()?;
        self.0.split_off(..length).ok_or_else(malformed)
    }

    fn skip(&mut self, numbers: u8, strings: u8) -> Result<()> {
        (0..numbers).try_for_each(|_| self.number::<u64>().map(drop))?;
        (0..strings).try_for_each(|_| self.bytes().map(drop))
    }

    /// Skips pairs of a tag and bytes, up to the tag `end`, and hands over the tags.
    fn custom(&mut self, end: u32, mut each: impl FnMut(u32) -> Result<()>) -> Result<()> {
        loop {
            match self.number()? {
                tag if tag == end => return Ok(()),
                tag => self.bytes().and_then(|_| each(tag))?,
            }
        }
    }

    fn new_file(&mut self, tag: u32) -> Result<(u64, Added)> {
        let (level, number) = (self.number()?, self.number()?);
        // Which of `db_paths` it is in, which tells nothing, since no file records what they are.
        self.skip(u8::from(tag == 102), 0)?;
        let size = self.number()?;
        let (smallest, largest) =
            (user_key(self.bytes()?)?.into(), user_key(self.bytes()?)?.into());
        if tag != 7 {
            // The least and the greatest sequence number.
            self.skip(2, 0)?;
        }
        if tag == 103 {
            self.custom(1, |tag| {
                // Bit 6 marks a field that a reader must understand.
                if tag != PATH_ID && tag & 1 << 6 != 0 {
                    return Err(unsupported(format!("field {tag} of a table in the MANIFEST")));
                }
                Ok(())
            })?;
        }
        Ok((number, Added { level, smallest, largest, size }))
    }
}

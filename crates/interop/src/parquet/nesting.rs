//! A limit on how deep a schema may nest. The parquet crate recurses once for each level, so a
//! small file could otherwise overflow the stack. This walks just enough of the metadata, which is
//! in Thrift's compact protocol, to count the levels first.

use integer_encoding::VarInt;

use crate::error::{Result, damaged, unsupported};

const MAX_SCHEMA_DEPTH: usize = 128;
const MAX_THRIFT_DEPTH: u8 = 32;

/// The fields `FileMetaData.schema` and `SchemaElement.num_children`.
const SCHEMA: i16 = 2;
const CHILDREN: i16 = 5;

pub(super) fn check_nesting(metadata: &[u8]) -> Result<()> {
    match Thrift(metadata).schema_depth() {
        Some(..=MAX_SCHEMA_DEPTH) => Ok(()),
        Some(_) => Err(unsupported(format!("a schema nested over {MAX_SCHEMA_DEPTH} deep"))),
        None => Err(damaged("the metadata's schema is malformed")),
    }
}

struct Thrift<'a>(&'a [u8]);

impl Thrift<'_> {
    /// The schema lists its tree depth first, each group with its number of children.
    fn schema_depth(&mut self) -> Option<usize> {
        let mut id = 0;
        loop {
            match self.field(&mut id)? {
                0 => return None,
                _ if id == SCHEMA => break,
                kind => self.skip(kind, MAX_THRIFT_DEPTH)?,
            }
        }
        let (mut children_left, mut deepest) = (Vec::<i32>::new(), 0);
        for _ in 0..self.list()?.0 {
            while children_left.pop_if(|left| *left == 0).is_some() {}
            if let Some(left) = children_left.last_mut() {
                *left -= 1;
            }
            let mut id = 0;
            while let kind @ 1.. = self.field(&mut id)? {
                match id {
                    CHILDREN => children_left.push(self.varint::<i32>()?.max(0)),
                    _ => self.skip(kind, MAX_THRIFT_DEPTH)?,
                }
            }
            deepest = deepest.max(children_left.len());
        }
        Some(deepest)
    }

    fn varint<T: VarInt>(&mut self) -> Option<T> {
        let (value, used) = T::decode_var(self.0)?;
        self.0 = &self.0[used..];
        Some(value)
    }

    /// The type of a struct's next field, or 0 at its end. Advances `id` to the field's.
    fn field(&mut self, id: &mut i16) -> Option<u8> {
        let byte = *self.0.split_off_first()?;
        match (byte >> 4, byte & 15) {
            (_, 0) => {}
            (0, _) => *id = self.varint()?,
            (step, _) => *id = id.checked_add(step.into())?,
        }
        Some(byte & 15)
    }

    /// The length and element type of a list.
    fn list(&mut self) -> Option<(u32, u8)> {
        let byte = *self.0.split_off_first()?;
        Some((if byte >> 4 == 15 { self.varint()? } else { u32::from(byte >> 4) }, byte & 15))
    }

    /// Skips a value of any type that Parquet uses.
    fn skip(&mut self, kind: u8, depth: u8) -> Option<()> {
        let depth = depth.checked_sub(1)?;
        let mut bytes = 0;
        match kind {
            1 | 2 => {}
            3 => bytes = 1,
            4..=6 => _ = self.varint::<u64>()?,
            7 => bytes = 8,
            8 => bytes = self.varint()?,
            9 | 10 => match self.list()? {
                (length, 1 | 2) => bytes = length as usize,
                (length, kind) => (0..length).try_for_each(|_| self.skip(kind, depth))?,
            },
            12 => {
                while let kind @ 1.. = self.field(&mut 0)? {
                    self.skip(kind, depth)?;
                }
            }
            _ => return None,
        }
        self.0.split_off(..bytes).map(drop)
    }
}

//! The tree of columns, and how a name picks one of its leaves.
//!
//! A group's name is kept once, however many leaves lie under it, and paths are joined on demand.

use std::collections::HashSet;
use std::iter::successors;

use super::thrift::{Kind, Thrift};
use super::types::{Meaning, Physical, Type};
use crate::error::{Error, Result, damaged, quoted, unsupported};

const MAX_DEPTH: usize = 128;
const MAX_FIELDS: usize = 1 << 20;

/// How many names an error lists.
const LISTED: usize = 100;

#[derive(Debug)]
struct Field {
    name: Box<str>,
    /// `None` at the top level.
    parent: Option<u32>,
    role: Role,
}

/// A field's part in a list or a map, by the rules of the format's `LogicalTypes.md`.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Role {
    Plain,
    List,
    Map,
    /// The repeated group of a list, whose only field is the element.
    Wrapper,
}

#[derive(Debug, Default)]
pub(super) struct Schema {
    fields: Vec<Field>,
    /// Each leaf's place in `fields`.
    leaves: Vec<(u32, Type)>,
    /// The top-level leaves that have a dot in their name, as a nested one's path has.
    dotted: HashSet<Box<str>>,
}

/// A `SchemaElement`.
struct Element<'a> {
    name: &'a [u8],
    children: u64,
    leaf: Option<Type>,
    annotation: Option<Meaning>,
}

impl<'a> Element<'a> {
    fn read(thrift: &mut Thrift<'a>) -> Result<Self> {
        let (mut name, mut physical, mut converted, mut logical) = (None, None, None, None);
        let (mut length, mut children, mut scale) = (-1, 0, 0);
        thrift.fields(|thrift, id, kind| {
            match (id, kind) {
                (1, Kind::Int) => physical = Some(thrift.int()?),
                (2, Kind::Int) => length = thrift.int()?,
                (4, Kind::Bytes) => name = Some(thrift.bytes()?),
                (5, Kind::Int) => children = thrift.int()?.try_into().unwrap_or(0),
                (6, Kind::Int) => converted = Some(thrift.int()?),
                (7, Kind::Int) => scale = thrift.int()?,
                (10, Kind::Struct) => logical = Some(Meaning::logical(thrift)?),
                _ => thrift.skip(kind)?,
            }
            Ok(())
        })?;
        let name = name.ok_or_else(|| damaged("a column of the schema has no name"))?;
        let annotation = logical.or(converted.map(|code| Meaning::converted(code, scale)));
        let leaf = physical.filter(|_| children == 0).map(|code| {
            let unknown = || unsupported(format!("physical type {code} of {}", quoted(name)));
            Physical::of(code, length).map(|of| Type::new(of, annotation)).ok_or_else(unknown)
        });
        Ok(Self { name, children, leaf: leaf.transpose()?, annotation })
    }
}

impl Schema {
    /// Reads the list of elements: the tree depth first, each group with its number of children.
    pub(super) fn read(thrift: &mut Thrift) -> Result<Self> {
        let miscounted = || damaged("the schema miscounts a group's columns");
        let mut schema = Self::default();
        // The groups that are open, from the root down, with how many children each still lacks.
        let (mut open, mut rooted) = (Vec::<(Option<u32>, u64)>::new(), false);
        thrift.structs(|thrift| {
            let Element { name, children, leaf, annotation } = Element::read(thrift)?;
            if !std::mem::replace(&mut rooted, true) {
                open.push((None, children));
                return Ok(());
            }
            while open.pop_if(|(_, left)| *left == 0).is_some() {}
            if open.len() > MAX_DEPTH {
                return Err(unsupported(format!("a schema nested over {MAX_DEPTH} deep")));
            }
            if schema.fields.len() == MAX_FIELDS {
                return Err(unsupported(format!("a schema of over {MAX_FIELDS} columns")));
            }
            let (parent, left) = open.last_mut().ok_or_else(miscounted)?;
            *left -= 1;
            let (index, parent) = (schema.fields.len() as u32, *parent);
            let name: Box<str> = String::from_utf8_lossy(name).into();
            if leaf.is_some() && parent.is_none() && name.contains('.') {
                schema.dotted.insert(name.clone());
            }
            schema.leaves.extend(leaf.map(|leaf| (index, leaf)));
            let above = parent.map(|parent| schema.fields[parent as usize].role);
            // Old writers made a group of such a name the element itself.
            let wraps = children == 1 && &*name != "array" && !name.ends_with("_tuple");
            let role = match annotation {
                Some(Meaning::List) => Role::List,
                Some(Meaning::Map) if above != Some(Role::Map) => Role::Map,
                _ if above == Some(Role::List) && wraps => Role::Wrapper,
                _ => Role::Plain,
            };
            schema.fields.push(Field { name, parent, role });
            open.push((Some(index), children));
            Ok(())
        })?;
        if rooted && open.iter().all(|&(_, left)| left == 0) {
            Ok(schema)
        } else {
            Err(miscounted())
        }
    }

    pub(super) fn len(&self) -> usize {
        self.leaves.len()
    }

    pub(super) fn type_of(&self, leaf: usize) -> Type {
        self.leaves[leaf].1
    }

    /// The fields along a leaf's path, its own first.
    fn lineage(&self, leaf: usize) -> impl Iterator<Item = &Field> {
        let field = |index: u32| &self.fields[index as usize];
        successors(Some(field(self.leaves[leaf].0)), move |child| child.parent.map(field))
    }

    fn ancestry(&self, leaf: usize) -> impl Iterator<Item = &str> {
        self.lineage(leaf).map(|field| &*field.name)
    }

    /// As [`ancestry`](Self::ancestry), without the names that writers make up for the insides of
    /// lists and maps, and spell in several ways.
    fn short_ancestry(&self, leaf: usize) -> impl Iterator<Item = &str> {
        let is_plain = |parent: u32| self.fields[parent as usize].role == Role::Plain;
        let named = self.lineage(leaf).filter(move |field| field.parent.is_none_or(is_plain));
        named.map(|field| &*field.name)
    }

    /// The leaves whose names, from their own up, spell `name` with dots or as SQL quotes it.
    fn matching<'a, I>(&self, name: &str, names: impl Fn(usize) -> I) -> Vec<usize>
    where
        I: Iterator<Item = &'a str>,
    {
        let spelled = |&leaf: &usize| {
            let mut parts = names(leaf);
            let rest = parts.next().and_then(|own| name.strip_suffix(own));
            parts.fold(rest, |rest, part| rest?.strip_suffix('.')?.strip_suffix(part)) == Some("")
        };
        let mut matches: Vec<usize> = (0..self.len()).filter(spelled).collect();
        if let ([], Some(path)) = (&matches[..], sql_path(name)) {
            matches.extend((0..self.len()).filter(|&leaf| names(leaf).eq(path.iter().rev())));
        }
        matches
    }

    /// The length of all the paths together.
    pub(super) fn path_bytes(&self) -> u64 {
        (0..self.len()).flat_map(|leaf| self.ancestry(leaf)).map(|name| name.len() as u64 + 1).sum()
    }

    fn path(&self, leaf: usize) -> Vec<&str> {
        let mut path: Vec<&str> = self.ancestry(leaf).collect();
        path.reverse();
        path
    }

    /// The path joined by dots or, where that names a top-level column, quoted as in SQL.
    pub(super) fn name(&self, leaf: usize) -> String {
        let path = self.path(leaf);
        let joined = path.join(".");
        if path.len() > 1 && self.dotted.contains(&*joined) { sql_quoted(&path) } else { joined }
    }

    /// The leaf of this name, and a note if another has the same.
    pub(super) fn find(&self, name: &str) -> Result<(usize, Option<String>)> {
        let mut matches = self.matching(name, |leaf| self.ancestry(leaf));
        if matches.is_empty() {
            matches = self.matching(name, |leaf| self.short_ancestry(leaf));
        }
        let (top, nested): (Vec<usize>, _) =
            matches.iter().partition(|&&leaf| self.ancestry(leaf).count() == 1);
        let shown = |leaf: usize| sql_quoted(&self.path(leaf)).replace(char::is_control, "?");
        Err(Error::BadInput(match (&top[..], &nested[..]) {
            ([only], []) | ([], [only]) => return Ok((*only, None)),
            ([only], [other, ..]) => {
                let other = shown(*other);
                let note = format!("took the top-level column {name:?}; {other} is the nested one");
                return Ok((*only, Some(note)));
            }
            ([], []) => format!("no column is named {name:?} among {}", self.listing()),
            _ => {
                let paths: Vec<_> = matches.iter().take(2).map(|&leaf| shown(leaf)).collect();
                format!("more than one column is named {name:?}: {}", paths.join(" and "))
            }
        }))
    }

    /// The first names, safe to print.
    pub(super) fn listing(&self) -> String {
        let names = (0..self.len().min(LISTED)).map(|leaf| quoted(self.name(leaf).as_bytes()));
        let more = (self.len() > LISTED).then(|| format!("and {} more", self.len() - LISTED));
        names.chain(more).collect::<Vec<_>>().join(", ")
    }
}

fn sql_quoted(path: &[&str]) -> String {
    let parts = path.iter().map(|part| format!("\"{}\"", part.replace('"', "\"\"")));
    parts.collect::<Vec<_>>().join(".")
}

/// Takes apart `"a"."b"` or `a."b.c"`. Within quotes, two of them stand for one.
fn sql_path(name: &str) -> Option<Vec<String>> {
    let (mut path, mut within) = (vec![String::new()], false);
    let mut chars = name.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '"' if !within || chars.next_if_eq(&'"').is_none() => within = !within,
            '.' if !within => path.push(String::new()),
            _ => path.last_mut()?.push(c),
        }
    }
    (!within).then_some(path)
}

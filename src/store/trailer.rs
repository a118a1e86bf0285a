//! The trailer that ends every stored filter. `docs/format.md` specifies the rest.
//!
//! ```text
//! 0              7   8        9         10         11        12      16         24
//! | keys         | k | family | routing | hash tag | version | magic | checksum |
//! ```
//!
//! Every version will keep the last thirteen bytes and the checksum's rule, so that any release can
//! tell a later one's filter from a damaged one.

use core::fmt;

use xxhash_rust::xxh3::xxh3_64;

use super::{Described, Description, le_u64};
use crate::error::{Error, Result};

pub(crate) const TRAILER_LEN: usize = 24;
const MAGIC: [u8; 4] = *b"crib";

/// What a partitioned filter has between its description and its trailer.
pub(crate) const FOOTER_LEN: usize = 24;

/// The most keys in one filter or partition. It keeps a ribbon's offsets and a Bloom filter's line
/// numbers within 32 bits.
pub(crate) const MAX_KEYS: u64 = 4_000_000_000;

pub(crate) fn check_key_count(keys: u64) -> Result<()> {
    if keys > MAX_KEYS {
        return Err(Error::TooLarge("one filter holds at most 4,000,000,000 keys"));
    }
    Ok(())
}

/// A key hashed here would be lost to probes by the caller's own hash.
#[inline]
pub(crate) fn check_hash_tag(tag: u8) -> Result<()> {
    if tag != 0 {
        let why = "a filter with a hash tag takes the caller's hashes, and not keys";
        return Err(Error::InvalidSpec(why.into()));
    }
    Ok(())
}

/// A kind of filter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Family {
    /// No filter: always says maybe.
    None = 0,
    /// Cache-line blocked Bloom: the fastest to build.
    Blocked = 1,
    /// Bumped ribbon in blocks of 32 slots: about 30% smaller than Bloom.
    Ribbon = 2,
    /// Bumped ribbon in blocks of 64 slots: 1% smaller again, and slower.
    RibbonCompact = 3,
    /// The textbook Bloom filter, whose probes touch several cache lines.
    Classic = 4,
    /// Blocked Bloom with a counter for each bit, as a [`CountingBloom`](crate::CountingBloom)
    /// stores it. No spec has this family.
    Counting = 5,
    /// A small linear system in each cache line: one line a probe, in a quarter less memory than Bloom.
    BlockedXor = 6,
    /// A filter for ranges of keys. It has a spec and a type of its own.
    Scan = 7,
    /// An index from a key to the places that may hold it. It has a builder and a type of its own.
    Locator = 8,
    /// What a [`DynamicFilter`](crate::DynamicFilter) stores. No spec has this family.
    Dynamic = 9,
}

impl Family {
    /// By code.
    pub(crate) const ALL: [Self; 10] = [
        Self::None,
        Self::Blocked,
        Self::Ribbon,
        Self::RibbonCompact,
        Self::Classic,
        Self::Counting,
        Self::BlockedXor,
        Self::Scan,
        Self::Locator,
        Self::Dynamic,
    ];

    /// The name that a [`Spec`](crate::Spec) uses.
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Blocked => "blocked",
            Self::BlockedXor => "blocked-xor",
            Self::Ribbon => "ribbon",
            Self::RibbonCompact => "ribbon-compact",
            Self::Classic => "classic",
            Self::Counting => "counting",
            Self::Scan => "scan",
            Self::Locator => "locator",
            Self::Dynamic => "dynamic",
        }
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// How a key finds its partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Routing {
    /// By its hash.
    Hash = 1,
    /// By its place in the key order.
    Range = 2,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Trailer {
    pub keys: u64,
    /// The bits that a key sets, in the Bloom families. Otherwise zero.
    pub k: u8,
    pub family: Family,
    pub routing: Option<Routing>,
    pub hash_tag: u8,
    /// 2 if the filter has a description, and otherwise 1.
    pub version: u8,
    /// See [`tail_len`](Self::tail_len).
    pub tail_len: u16,
}

impl Trailer {
    /// That of an empty, whole filter with no description.
    #[inline(always)]
    pub(crate) const fn new(family: Family) -> Self {
        Self {
            keys: 0,
            k: 0,
            family,
            routing: None,
            hash_tag: 0,
            version: 1,
            tail_len: TRAILER_LEN as u16,
        }
    }

    /// The same for a filter with this description.
    pub(crate) fn describing(self, description: &Description) -> Self {
        let tail_len = (TRAILER_LEN + self.routing.map_or(description.len(), |_| 0)) as u16;
        Self { version: if description.len() == 0 { 1 } else { 2 }, tail_len, ..self }
    }

    /// The length of the trailer, with a whole filter's description. A partitioned filter's is part
    /// of its index.
    #[inline(always)]
    pub(crate) fn tail_len(&self) -> usize {
        self.tail_len.into()
    }

    /// All of a filter's `bytes` that come before the [tail](Self::tail_len).
    #[inline(always)]
    pub(crate) fn body<'a>(&self, bytes: &'a [u8]) -> &'a [u8] {
        &bytes[..bytes.len().saturating_sub(self.tail_len())]
    }

    /// The description in `bytes`, which end in this trailer. One that cannot be read says nothing.
    #[inline]
    pub(crate) fn described<'a>(&self, bytes: &'a [u8]) -> Described<'a> {
        self.find_description(bytes).unwrap_or_default()
    }

    /// [`read`](Self::read) does this for a whole filter. A partitioned one's needs its index.
    #[inline]
    pub(crate) fn check_description(&self, bytes: &[u8]) -> Result<()> {
        if self.version == 1 { Ok(()) } else { self.find_description(bytes)?.checked().map(drop) }
    }

    #[inline]
    fn find_description<'a>(&self, bytes: &'a [u8]) -> Result<Described<'a>> {
        if self.version == 1 {
            return Ok(Described::default());
        }
        let after = TRAILER_LEN + if self.routing.is_some() { FOOTER_LEN } else { 0 };
        Described::at_end(&bytes[..bytes.len().saturating_sub(after)])
    }

    /// Counts more keys, up to the most that the field's seven bytes hold.
    #[inline]
    pub(crate) fn add_keys(&mut self, more: u64) {
        self.keys = self.keys.saturating_add(more).min(u64::MAX >> 8);
    }

    /// Everything that comes before the checksum.
    #[inline(always)]
    pub(crate) fn fields(&self) -> [u8; 16] {
        let mut fields = [0; 16];
        fields[..8].copy_from_slice(&self.keys.to_le_bytes());
        let routing = self.routing.map_or(0, |routing| routing as u8);
        fields[7..12].copy_from_slice(&[
            self.k,
            self.family as u8,
            routing,
            self.hash_tag,
            self.version,
        ]);
        fields[12..].copy_from_slice(&MAGIC);
        fields
    }

    /// Writes the trailer over the last [`TRAILER_LEN`] bytes of a filter.
    pub(crate) fn seal(&self, filter: &mut [u8]) {
        self.seal_with(filter, xxh3_64);
    }

    /// Writes a description and the trailer over the end of a whole filter.
    pub(crate) fn seal_described(self, description: &Description, filter: &mut [u8]) {
        let end = filter.len() - TRAILER_LEN;
        description.write(&mut filter[..end]);
        self.describing(description).seal(filter);
    }

    /// As [`seal`](Self::seal) for the end of a filter, where `hash` takes in what came before.
    pub(crate) fn seal_with(&self, end: &mut [u8], hash: impl FnOnce(&[u8]) -> u64) {
        let (covered, checksum) = end.split_at_mut(end.len() - 8);
        let fields_at = covered.len() - 16;
        covered[fields_at..].copy_from_slice(&self.fields());
        checksum.copy_from_slice(&hash(covered).to_le_bytes());
    }

    /// Reads the trailer at the end of `bytes`, without its checksum.
    #[inline]
    pub(crate) fn read(bytes: &[u8]) -> Result<Self> {
        let (stored, trailer) = (find(bytes)?, Self::of(bytes));
        let known = trailer.fields();
        for (at, field) in [(11, "format version"), (8, "family"), (9, "routing")] {
            if stored[at] != known[at] {
                return Err(Error::Newer(field));
            }
        }
        if trailer.routing.is_none() {
            trailer.check_description(bytes)?;
        }
        Ok(trailer)
    }

    /// As [`read`](Self::read), unchecked.
    #[inline(always)]
    pub(crate) fn of(bytes: &[u8]) -> Self {
        let (before, stored) = bytes.split_last_chunk().unwrap_or((&[], &[0; TRAILER_LEN]));
        let family = Family::ALL.get(usize::from(stored[8])).copied().unwrap_or(Family::None);
        let routing = match stored[9] {
            1 => Some(Routing::Hash),
            2 => Some(Routing::Range),
            _ => None,
        };
        let version = if stored[11] == 2 { 2 } else { 1 };
        let described =
            if version == 2 && routing.is_none() { Described::len_at_end(before) } else { 0 };
        Self {
            keys: le_u64(stored, 0) << 8 >> 8,
            k: stored[7],
            family,
            routing,
            hash_tag: stored[10],
            version,
            tail_len: described.saturating_add(TRAILER_LEN as u16),
        }
    }

    /// Whether `bytes` end in the trailer of a whole filter of this `family` and of version 1, in one
    /// comparison.
    #[inline(always)]
    pub(crate) fn is_whole(bytes: &[u8], family: Family) -> bool {
        let expected = Self { hash_tag: 0xFF, ..Self::new(family) }.fields();
        let stored = bytes.last_chunk::<TRAILER_LEN>();
        stored.is_some_and(|stored| le_u64(stored, 8) | 0xFF << 16 == le_u64(&expected, 8))
    }

    /// The error for a filter that is not the `expected` kind.
    #[cold]
    pub(crate) fn wrong_kind(self, expected: &'static str) -> Error {
        let found = match self.routing {
            None => self.family.name(),
            Some(Routing::Hash) => "a filter partitioned by hash",
            Some(Routing::Range) => "a filter partitioned by key range",
        };
        Error::WrongKind { expected, found }
    }
}

#[inline]
fn find(bytes: &[u8]) -> Result<&[u8; TRAILER_LEN]> {
    match bytes.last_chunk::<TRAILER_LEN>() {
        Some(trailer) if trailer[12..16] == MAGIC => Ok(trailer),
        _ => Err(Error::NotAFilter),
    }
}

/// Checks every byte of a stored filter against its checksum.
pub(crate) fn verify(bytes: &[u8]) -> Result<()> {
    if le_u64(find(bytes)?, 16) != xxh3_64(&bytes[..bytes.len() - 8]) {
        return Err(Error::Damaged("its checksum does not match"));
    }
    Ok(())
}

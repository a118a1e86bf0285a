//! One filter: a body, and a trailer of five bytes that says what kind it is.

use std::fmt;

use cribble::batch::{pipeline, prefetch};
use cribble::{AnyFilter, Family, Filter, HashFilter, KeyHash};

use super::hash::{hash32, hash64};
use super::ribbon::Ribbon;
use crate::bits::{self, bit, fill, mean};
use crate::keys::{Function, Key};

const TRAILER: usize = 5;
const LINE: usize = 64;

/// The trailer of cribble's plug-in, which follows a whole cribble filter. To RocksDB's own
/// policies its zero means "maybe".
const CRIBBLE: [u8; TRAILER] = *b"\0crib";

/// The kinds of filter that a trailer can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Kind {
    /// The cache-local Bloom (`FastLocalBloom`) of format versions 5 and later.
    Bloom,
    /// The Standard128 ribbon.
    Ribbon,
    /// The Bloom of format versions before 5.
    LegacyBloom,
    /// A filter of no keys. Every answer is "no".
    Empty,
    /// A reserved or unknown marker. Every answer is "maybe".
    Reserved,
    /// One that cribble's plug-in wrote.
    Cribble,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Bloom => "cache-local Bloom",
            Self::Ribbon => "Standard128 ribbon",
            Self::LegacyBloom => "legacy Bloom",
            Self::Empty => "empty filter",
            Self::Reserved => "reserved marker",
            Self::Cribble => "cribble filter",
        })
    }
}

/// What a trailer says, checked against the body's length.
#[derive(Clone, Copy, Debug)]
pub(super) enum Layout {
    Bloom { probes: u8, lines: u32 },
    Ribbon(Ribbon),
    Legacy { probes: u8, lines: u32, line_bytes: u32 },
    Cribble(Family),
    Empty,
    Reserved,
}

/// The filter of a block that cribble's plug-in wrote, verified.
pub(super) fn open_cribble(bytes: &[u8]) -> Option<Result<AnyFilter<&[u8]>, cribble::Error>> {
    bytes.strip_suffix(&CRIBBLE).map(AnyFilter::open)
}

impl Layout {
    pub(super) fn of(bytes: &[u8]) -> Self {
        let Some((body @ [_, ..], &trailer)) = bytes.split_last_chunk::<TRAILER>() else {
            return Self::Empty;
        };
        // The engine counts a filter's bytes in 32 bits.
        let Ok(len) = u32::try_from(body.len()) else { return Self::Reserved };
        match trailer {
            CRIBBLE => match AnyFilter::open(body) {
                Ok(own) if own.hash_tag() == 0 && own.family() != Family::None => {
                    Self::Cribble(own.family())
                }
                _ => Self::Reserved,
            },
            [probes @ 1..=127, lines @ ..] => {
                let lines = u32::from_le_bytes(lines);
                match len.checked_div(lines) {
                    Some(line_bytes) if len % lines == 0 && line_bytes.is_power_of_two() => {
                        Self::Legacy { probes, lines, line_bytes }
                    }
                    _ => Self::Reserved,
                }
            }
            [0xFF, 0, probes @ 1..=30, 0, 0] if body.len() >= LINE => {
                Self::Bloom { probes, lines: len / LINE as u32 }
            }
            [0xFE, seed, a, b, c] => match u32::from_le_bytes([a, b, c, 0]) {
                blocks @ 2.. => Self::Ribbon(Ribbon::new(body.len(), seed, blocks)),
                _ => Self::Reserved,
            },
            _ => Self::Reserved,
        }
    }
}

/// A view of a full filter block, or of one partition, without the table's block trailer.
///
/// It answers for what was added to it, which in a prefix-only table is not the keys.
/// [`Table`](super::Table) takes care of that.
///
/// ```
/// use cribble::Filter;
/// use cribble_interop::rocksdb::{FilterBlock, Kind};
///
/// let filter = FilterBlock::new(&[0; 6]);
/// assert_eq!(filter.kind(), Kind::Reserved);
/// assert!(filter.contains(b"anything"));
/// ```
#[derive(Clone, Copy, Debug)]
pub struct FilterBlock<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) layout: Layout,
}

impl<'a> FilterBlock<'a> {
    /// Any bytes are a filter, as they are to the engine: see [`Kind`].
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, layout: Layout::of(bytes) }
    }

    /// The kind that its trailer names.
    pub fn kind(&self) -> Kind {
        match self.layout {
            Layout::Bloom { .. } => Kind::Bloom,
            Layout::Ribbon(_) => Kind::Ribbon,
            Layout::Legacy { .. } => Kind::LegacyBloom,
            Layout::Cribble(_) => Kind::Cribble,
            Layout::Empty => Kind::Empty,
            Layout::Reserved => Kind::Reserved,
        }
    }

    /// What it is, in words.
    pub(super) fn description(&self) -> String {
        match self.layout {
            Layout::Cribble(family) => format!("cribble {family}"),
            _ => self.kind().to_string(),
        }
    }

    /// A view of a cribble filter that has been verified, which takes constant time.
    #[inline]
    fn cribble(&self) -> Option<AnyFilter<&'a [u8]>> {
        AnyFilter::open_unverified(self.body()).ok()
    }

    /// Hashes a key for [`test`](Self::test), and starts fetching what that will read.
    #[inline]
    pub(super) fn locate(&self, key: impl Key) -> u64 {
        let (hash, _) = match self.layout {
            Layout::Legacy { .. } => key.hash(Function::RocksDb32, |key| (hash32(key).into(), 0)),
            Layout::Cribble(_) => key.hash(Function::Cribble, |key| (KeyHash::of(key).to_raw(), 0)),
            _ => key.hash(Function::RocksDb64, |key| (hash64(key), 0)),
        };
        if let Layout::Ribbon(ribbon) = self.layout {
            ribbon.prefetch(self.bytes, hash);
        } else if let Layout::Cribble(_) = self.layout {
            self.cribble().inspect(|own| own.prefetch(KeyHash::from_raw(hash)));
        } else if let line @ [_, ..] = self.line(hash) {
            prefetch(line, 0);
            prefetch(line, line.len() - 1);
        }
        hash
    }

    /// The line of a Bloom filter that holds all of a key's bits.
    #[inline]
    fn line(&self, hash: u64) -> &'a [u8] {
        let (index, size) = match self.layout {
            Layout::Bloom { lines, .. } => {
                (((u64::from(hash as u32) * u64::from(lines)) >> 32) as usize, LINE)
            }
            Layout::Legacy { lines, line_bytes, .. } => {
                ((hash as u32 % lines) as usize, line_bytes as usize)
            }
            _ => (0, 0),
        };
        &self.bytes[index * size..][..size]
    }

    #[inline]
    pub(super) fn test(&self, hash: u64) -> bool {
        let line = self.line(hash);
        // The Bloom probes have no early exit: once the line is here, a mispredicted branch costs
        // more than the remaining bits.
        match self.layout {
            Layout::Bloom { probes, .. } => {
                let mut h = (hash >> 32) as u32;
                (0..probes).fold(true, |all, _| {
                    let set = bit(line, (h >> 23).into());
                    h = h.wrapping_mul(0x9E37_79B9);
                    all & set
                })
            }
            Layout::Legacy { probes, .. } => {
                let h = hash as u32;
                let mask = 8 * line.len() as u64 - 1;
                (0..u32::from(probes)).fold(true, |all, i| {
                    let position = h.wrapping_add(i.wrapping_mul(h.rotate_right(17)));
                    all & bit(line, u64::from(position) & mask)
                })
            }
            Layout::Ribbon(ribbon) => ribbon.test(self.bytes, hash),
            Layout::Cribble(_) => {
                self.cribble().is_none_or(|own| own.contains_hash(KeyHash::from_raw(hash)))
            }
            Layout::Empty => false,
            Layout::Reserved => true,
        }
    }

    fn body(&self) -> &'a [u8] {
        &self.bytes[..self.bytes.len().saturating_sub(TRAILER)]
    }

    /// About how many keys it holds, since a partition has no count of its own.
    pub(super) fn estimate_keys(&self) -> u64 {
        match self.layout {
            Layout::Bloom { probes, .. } | Layout::Legacy { probes, .. } => {
                bits::estimate_keys(self.body(), probes.into())
            }
            Layout::Ribbon(ribbon) => ribbon.starts().into(),
            Layout::Cribble(_) => self.cribble().map_or(0, |own| own.key_count()),
            Layout::Empty => 0,
            // At about the usual bits a key.
            Layout::Reserved => self.bytes.len() as u64,
        }
    }

    pub(super) fn is_overfull(&self) -> bool {
        matches!(self.kind(), Kind::Bloom | Kind::LegacyBloom) && bits::is_overfull(self.body())
    }
}

impl Filter for FilterBlock<'_> {
    #[inline]
    fn contains(&self, key: &[u8]) -> bool {
        self.test(self.locate(key))
    }

    fn contains_batch(&self, keys: &[&[u8]], out: &mut [bool]) {
        pipeline(keys, out, |&key| self.locate(key), |hash| self.test(hash));
    }

    /// For a Bloom filter this counts the bits of every line.
    fn expected_fpr(&self) -> f64 {
        let by_line = |size, probes: u8| {
            mean(self.body().chunks_exact(size).map(|line| fill(line).powi(probes.into())))
        };
        match self.layout {
            Layout::Bloom { probes, .. } => by_line(LINE, probes),
            Layout::Legacy { probes, line_bytes, .. } => {
                let len = self.bytes.len();
                let samples = len.clamp(1 << 15, 1 << 20).min(len.saturating_mul(512));
                let sampled = bits::sampled_rate(samples, |hash, _| self.test(hash));
                sampled.max(by_line(line_bytes as usize, probes))
            }
            Layout::Ribbon(ribbon) => ribbon.fpr(),
            Layout::Cribble(_) => self.cribble().map_or(1.0, |own| own.expected_fpr()),
            Layout::Empty => 0.0,
            Layout::Reserved => 1.0,
        }
    }

    fn size_in_bytes(&self) -> usize {
        self.bytes.len()
    }
}

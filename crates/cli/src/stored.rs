//! Opens a file that holds a cribble filter of any kind.

mod bytes;

use std::cmp::Ordering;
use std::path::Path;

use anyhow::{Context, Result, bail};
use cribble::{
    AnyFilter, Bytewise, Error, Filter, HashFilter, KeyOrder, Locator, RangeFilter, ScanFilter,
};
use memmap2::Mmap;

pub use self::bytes::{Watch, is_filter};
use crate::{output, progress};

/// A filter whose checksum has been verified.
pub enum Stored {
    /// Whole, or partitioned by hash.
    Hashed(AnyFilter<Mmap>),
    /// Partitioned by key range, with the name of its key order.
    Ranged(RangeFilter<Mmap, NamedOrder>, String),
    Scan(ScanFilter<Mmap>),
    /// As a filter, it says whether any place may hold a key.
    Locator(Locator<Mmap>),
}

/// Stands in for the order that a file names, so that any file can be described. It can be probed
/// only if the order is bytewise.
pub struct NamedOrder(String);

impl KeyOrder for NamedOrder {
    fn name(&self) -> &str {
        &self.0
    }

    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        Bytewise.compare(a, b)
    }

    fn compare_to_prefix(&self, key: &[u8], prefix: &[u8]) -> Option<Ordering> {
        Bytewise.compare_to_prefix(key, prefix)
    }
}

impl Stored {
    /// For a file of another format, the error downcasts to [`Error::NotAFilter`].
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self::watch(path)?.0)
    }

    /// As [`open`](Self::open), for a caller that goes on to probe the filter.
    pub fn watch(path: &Path) -> Result<(Self, Watch)> {
        output::refuse_stdout(path)?;
        let name = output::name(path);
        let _step = progress::step(format!("verifying {name}"));
        let (bytes, watch) = bytes::load(path).context(name.clone())?;
        let verified = Self::verify(bytes);
        Ok((watch.check().and(verified).context(name)?, watch))
    }

    fn verify(bytes: Mmap) -> Result<Self> {
        if !matches!(AnyFilter::open_unverified(&bytes[..]), Err(Error::WrongKind { .. })) {
            return Ok(Self::Hashed(AnyFilter::open(bytes)?));
        }
        if !matches!(ScanFilter::open_unverified(&bytes[..]), Err(Error::WrongKind { .. })) {
            return Ok(Self::Scan(ScanFilter::open(bytes)?));
        }
        if !matches!(Locator::open_unverified(&bytes[..]), Err(Error::WrongKind { .. })) {
            return Ok(Self::Locator(Locator::open(bytes)?));
        }
        let order = match RangeFilter::open_unverified(&bytes[..]) {
            Err(Error::WrongOrder { stored, .. }) => stored,
            _ => Bytewise.name().to_owned(),
        };
        Ok(Self::Ranged(RangeFilter::open_with_order(bytes, NamedOrder(order.clone()))?, order))
    }

    /// The filter, unless it keeps its keys in order, and so is asked by their bytes.
    pub fn by_hash(&self) -> Option<&dyn HashFilter> {
        match self {
            Self::Hashed(filter) => Some(filter),
            Self::Locator(locator) => Some(locator),
            Self::Ranged(..) | Self::Scan(_) => None,
        }
    }

    /// Whether a key may start with `prefix`. It is an error if the answer could never be no.
    pub fn contains_prefix(&self, prefix: &[u8]) -> Result<bool> {
        match self {
            Self::Hashed(filter) if filter.prefixes().is_some() => {
                Ok(filter.contains_prefix(prefix))
            }
            // An engine's may hold prefixes of one length, with no rule.
            Self::Ranged(filter, _)
                if filter.index().prefixes().is_some() || filter.key_columns().len() == 0 =>
            {
                Ok(filter.contains_prefix(prefix))
            }
            Self::Scan(filter) => Ok(filter.overlaps_prefix(prefix)),
            _ => bail!("the filter holds no prefixes; build it with --prefixes or --scan"),
        }
    }

    /// The filter, unless only the program that built it can look keys up.
    pub fn for_keys(&self) -> Result<&dyn Filter> {
        if let Some(tag @ 1..) = self.by_hash().map(HashFilter::hash_tag) {
            bail!(
                "built with another program's hash function (hash tag {tag}), so keys cannot be \
                 looked up here"
            );
        }
        match self {
            Self::Ranged(_, order) if order != Bytewise.name() => bail!(
                "built in another program's key order ({order:?}), so keys cannot be looked up here"
            ),
            Self::Hashed(filter) => Ok(filter),
            Self::Ranged(filter, _) => Ok(filter),
            Self::Scan(filter) => Ok(filter),
            Self::Locator(locator) => Ok(locator),
        }
    }
}

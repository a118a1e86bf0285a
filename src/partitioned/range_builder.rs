//! Builds a filter whose partitions are routed by key range, from a stream of sorted keys.

use alloc::vec::Vec;
use core::cmp::Ordering;
use core::fmt;
use core::ops::Range;

use xxhash_rust::xxh3::Xxh3Default;

use super::bounds::{Bounds, HEAD_LEN, PrefixLens, SKIP_LEN};
use super::layout::{Entry, Footer};
use super::order::{Bytewise, KeyOrder, is_bytewise};
use crate::arch::Backend;
use crate::build::Collected;
use crate::error::{Error, Result};
use crate::families::PayloadBuilder;
use crate::families::rate::Goal;
use crate::key::{KeyColumn, KeyHash};
use crate::spec::partitions::{INDEX_ENTRY_LEN, TAIL_LEN};
use crate::spec::{COUNTS_EVERY_BYTE, Spec, reach};
use crate::store::{Description, Routing, Sink, reserve};

/// Builds a [`RangeFilter`](crate::RangeFilter) from sorted keys, holding one partition and the
/// index. The filter is all the bytes that [`add_into`](Self::add_into) and
/// [`finish_into`](Self::finish_into) append, in order. Between calls, the caller may write them out
/// and clear its vector.
///
/// The spec's `partition` setting defaults to 4096 bytes. The filter keeps the rate that
/// [`Spec::estimate_fpr`] gives, and where it must, the size of `bits=` gives way: by some hundred
/// bytes in the last partition, for long bounds in the index, and for all bounds if partitions have
/// under 4096 bytes or 2,048 keys, or are within a bit of the family's fewest.
///
/// ```
/// use cribble::{Filter, RangeBuilder, RangeFilter};
///
/// let mut builder = RangeBuilder::new("ribbon:fpr=1%,partition=4096".parse()?)?;
/// let mut stored = Vec::new();
/// for key in 0..100_000u64 {
///     builder.add_into(&key.to_be_bytes(), &mut stored)?;
/// }
/// let index = builder.finish_into(&mut stored)?;
/// assert_eq!(index.end, stored.len() as u64);
/// assert!(RangeFilter::open(stored)?.contains(&42u64.to_be_bytes()));
/// # Ok::<(), cribble::Error>(())
/// ```
pub struct RangeBuilder<O = Bytewise> {
    spec: Spec,
    /// The rate of every partition, if they are too small to pay for their bounds.
    small_rate: Option<f64>,
    description: Description,
    order: O,
    payload_builder: PayloadBuilder,
    /// The open partition's hashes.
    collected: Collected,
    last_key: Vec<u8>,
    position: u64,
    /// A failure that left the builder part way through a key.
    failure: Option<Error>,
    /// What the closed partitions come to.
    keys: u64,
    payload_len: u64,
    allowance_spent: u64,
    checksum: Xxh3Default,
    entries: Vec<Entry>,
    text_ends: Vec<[u8; 4]>,
    text: Vec<u8>,
    prefix_lens: PrefixLens,
    /// The length of the longest key that was added with no prefix.
    longest_bare: usize,
}

impl RangeBuilder {
    /// A builder for keys in [`Bytewise`] order.
    ///
    /// # Errors
    ///
    /// As [`with_order`](Self::with_order).
    pub fn new(spec: Spec) -> Result<Self> {
        Self::with_order(spec, Bytewise)
    }
}

impl<O: KeyOrder> RangeBuilder<O> {
    /// A builder for keys in a custom order.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidSpec`] if the family cannot be partitioned, or the spec has a hash tag.
    pub fn with_order(spec: Spec, order: O) -> Result<Self> {
        if spec.hash_tag() != 0 {
            let why =
                "a filter partitioned by key range hashes its own keys, and takes no hash tag";
            return Err(Error::InvalidSpec(why.into()));
        }
        let spec = spec.partitioned(spec.partition_bytes().unwrap_or(4096))?;
        // A bound and a line's rounding take a fifth of a bit a key or more in small partitions, and
        // near a family's fewest bits even less would spoil the rate. The keys to come are not
        // counted yet, so those take the lower of the estimates for few and for many.
        let is_small = spec.partition_bytes() < Some(4096)
            || spec.keys_a_partition() < 2048
            || spec.scale.bits < reach(spec.family())?.least_bits + 1.0;
        let estimate = |keys| spec.estimate_fpr(keys);
        let lower = || Ok(estimate(COUNTS_EVERY_BYTE - 1)?.min(estimate(1 << 18)?));
        let mut builder = Self {
            spec,
            small_rate: is_small.then(lower).transpose()?,
            description: spec.description(),
            order,
            payload_builder: PayloadBuilder::new(Backend::best()),
            collected: Collected::default(),
            last_key: Vec::new(),
            position: 0,
            failure: None,
            keys: 0,
            payload_len: 0,
            allowance_spent: (TAIL_LEN + PrefixLens::LEN + SKIP_LEN) as u64,
            checksum: Xxh3Default::new(),
            entries: Vec::new(),
            text_ends: Vec::new(),
            text: Vec::new(),
            prefix_lens: PrefixLens::NONE,
            longest_bare: 0,
        };
        push_text(&mut builder.text, &mut builder.text_ends, builder.order.name().as_bytes())?;
        builder.allowance_spent += 4 + builder.text.len() as u64;
        Ok(builder)
    }

    /// Adds the next key, which may repeat the last. If it closes a partition, that is appended to
    /// `out`.
    ///
    /// # Errors
    ///
    /// [`Error::Unsorted`] refuses the key and changes nothing. After any other error, which means
    /// that memory or a limit ran out, every later call fails too.
    pub fn add_into(&mut self, key: &[u8], out: &mut Vec<u8>) -> Result<()> {
        self.add_key(key, None, out)
    }

    /// As [`add_into`](Self::add_into), and adds the key's first `prefix_len` bytes (or all, if it
    /// has fewer) for [`RangeFilter::contains_prefix`](crate::RangeFilter::contains_prefix). That
    /// rules nothing out unless every key has the same length of prefix. For others, give the spec
    /// a [`PrefixRule`](crate::PrefixRule).
    ///
    /// # Errors
    ///
    /// As [`add_into`](Self::add_into).
    pub fn add_with_prefix_into(
        &mut self,
        key: &[u8],
        prefix_len: usize,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        self.add_key(key, Some(prefix_len), out)
    }

    /// Appends the rest of the filter to `out`: the last partition, and the index.
    ///
    /// Returns where the index lies, counted from the filter's start. It runs to the filter's end.
    /// A reader that is told this needs no [`locate`](crate::PartitionIndex::locate).
    ///
    /// # Errors
    ///
    /// If memory or a limit ran out, now or earlier.
    pub fn finish_into(mut self, out: &mut Vec<u8>) -> Result<Range<u64>> {
        self.failure.take().map_or(Ok(()), Err)?;
        self.close_partition(None, out)?;
        let bounds = Bounds { ends: &self.text_ends, text: &self.text };
        let heads = if is_bytewise(&self.order) { bounds.make_heads()? } else { Vec::new() };
        let lens = self.prefix_lens.given_bare(self.longest_bare).to_bytes();
        let (text, description) = ([&self.text[..], &lens, &heads], self.description);
        let trailer = self.spec.trailer(self.keys, Some(Routing::Range)).describing(&description);
        let text_len = text_len(text.map(<[u8]>::len).into_iter().chain([description.len()]))?;
        let partitions = self.entries.len() as u32;
        let footer = Footer { payload_len: self.payload_len, partitions, text_len };
        let index = out.claim(footer.index_len(&trailer))?;
        let mut at = 0;
        let tables = [bytemuck::cast_slice(&self.entries), self.text_ends.as_flattened()];
        for part in tables.into_iter().chain(text) {
            index[at..][..part.len()].copy_from_slice(part);
            at += part.len();
        }
        footer.write(index, &description, &trailer);
        trailer.seal_with(index, |covered| {
            self.checksum.update(covered);
            self.checksum.digest()
        });
        Ok(footer.payload_len..footer.payload_len + index.len() as u64)
    }

    /// As [`Builder::describe`](crate::Builder::describe).
    ///
    /// # Errors
    ///
    /// As there.
    pub fn describe(&mut self, columns: &[KeyColumn]) -> Result<()> {
        self.description.with(columns.iter().copied()).map(|with| self.description = with)
    }

    /// Picks the instruction set for building, for tests and benchmarks.
    pub fn set_backend(&mut self, backend: Backend) {
        self.payload_builder.backend = backend;
    }

    fn add_key(&mut self, key: &[u8], prefix_len: Option<usize>, out: &mut Vec<u8>) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let is_new = match (self.position > 0).then(|| self.order.compare(&self.last_key, key)) {
            Some(Ordering::Greater) => return Err(Error::Unsorted { position: self.position }),
            order => order == Some(Ordering::Less),
        };
        self.accept(key, prefix_len, is_new, out)
            .inspect_err(|error| self.failure = Some(error.clone()))
    }

    fn accept(
        &mut self,
        key: &[u8],
        prefix_len: Option<usize>,
        is_new: bool,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        // No bound can part keys that compare equal, so they stay together.
        if is_new && self.collected.hashes().len() as u64 >= self.spec.keys_a_partition() {
            let mut bound = self.order.separator(&self.last_key, key);
            if self.order.compare(&self.last_key, bound).is_ge()
                || self.order.compare(bound, key).is_gt()
            {
                bound = key;
            }
            push_text(&mut self.text, &mut self.text_ends, bound)?;
            self.close_partition(Some(bound.len()), out)?;
        }
        if let Some(rule) = self.spec.prefixes() {
            self.collected.push_prefixes(key, rule)?;
        }
        if let Some(len) = prefix_len {
            self.collected.push_prefix(0, &key[..len.min(key.len())])?;
            self.prefix_lens.include(len);
        } else {
            self.longest_bare = self.longest_bare.max(key.len());
        }
        self.collected.push(KeyHash::of(key))?;
        self.last_key.clear();
        reserve(&mut self.last_key, key.len())?;
        self.last_key.extend_from_slice(key);
        self.position += 1;
        Ok(())
    }

    /// Builds the open partition into `out`. All but the last are followed by a bound.
    fn close_partition(&mut self, bound_len: Option<usize>, out: &mut Vec<u8>) -> Result<()> {
        let hashes = self.collected.hashes();
        self.keys += hashes.len() as u64;
        let goal = match (self.spec.allowance(self.keys), bound_len) {
            (Some(allowance), Some(bound_len)) if self.small_rate.is_none() => {
                // An eighth of a bit a key.
                let most = hashes.len() / 64;
                let head_len = if is_bytewise(&self.order) { HEAD_LEN } else { 0 };
                self.allowance_spent +=
                    (INDEX_ENTRY_LEN + 4 + head_len + bound_len.min(most)) as u64;
                Goal::Bytes(
                    allowance.saturating_sub(self.allowance_spent + self.description.paid_len()),
                )
            }
            _ => match (self.spec.rate_goal(hashes.len() as u64)?, self.small_rate) {
                (Goal::Rate(rate), Some(small_rate)) => Goal::Rate(rate.min(small_rate)),
                (goal, _) => goal,
            },
        };
        let (payload, shape) =
            self.payload_builder.build(self.spec.order(), hashes, goal, out, 0)?;
        reserve(&mut self.entries, 1)?;
        self.entries.push(Entry::new(payload, shape, hashes.len())?.at(self.payload_len));
        self.checksum.update(payload);
        self.payload_len += payload.len() as u64;
        self.allowance_spent += payload.len() as u64;
        if self.payload_len >> 48 != 0 {
            return Err(Error::TooLarge("a partitioned filter holds less than 256 TiB"));
        }
        self.collected.clear();
        Ok(())
    }
}

const TOO_MUCH_TEXT: Error = Error::TooLarge("an index holds less than 4 GiB of bounds");

fn text_len(parts: impl IntoIterator<Item = usize>) -> Result<u32> {
    parts.into_iter().map(|len| len as u64).sum::<u64>().try_into().or(Err(TOO_MUCH_TEXT))
}

fn push_text(text: &mut Vec<u8>, ends: &mut Vec<[u8; 4]>, more: &[u8]) -> Result<()> {
    let end = text_len([text.len(), more.len()])?;
    if ends.len() >= u32::MAX as usize {
        return Err(TOO_MUCH_TEXT);
    }
    reserve(text, more.len())?;
    reserve(ends, 1)?;
    text.extend_from_slice(more);
    ends.push(end.to_le_bytes());
    Ok(())
}

impl<O> fmt::Debug for RangeBuilder<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("RangeBuilder");
        fields.field("spec", &self.spec).field("position", &self.position).finish_non_exhaustive()
    }
}

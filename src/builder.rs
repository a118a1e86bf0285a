//! Keys in, filter out.

use alloc::vec::Vec;
use core::fmt;

use crate::any::AnyFilter;
use crate::arch::Backend;
use crate::build::{Collected, Hashes, survey, without_any};
use crate::error::{Error, Result};
use crate::families::{PayloadBuilder, Shape};
use crate::key::{KeyColumn, KeyColumns, KeyHash};
use crate::partitioned::by_hash::ByHashBuilder;
use crate::spec::Spec;
use crate::store::{Buffer, Description, Sink, TRAILER_LEN, check_hash_tag, check_key_count};

impl Spec {
    /// Builds a filter from hashes in any order. It is at most twice the size that the distinct ones
    /// need, and without repeats the same hashes always give the same bytes.
    ///
    /// # Errors
    ///
    /// Past 4,000,000,000 keys or, for a ribbon, 16 GiB; if memory runs out; if so many 64-bit
    /// hashes cannot reach the spec's rate; or if the spec has prefixes, which take keys.
    pub fn build(&self, hashes: &[KeyHash]) -> Result<AnyFilter> {
        self.check_takes_hashes()?;
        FilterWriter::new(*self).filter(bytemuck::cast_slice(hashes))
    }

    /// As [`build`](Self::build), but appends the filter to `out` and returns its length.
    ///
    /// ```
    /// use cribble::{AnyFilter, Filter, KeyHash, Spec};
    ///
    /// let mut table = b"data blocks".to_vec();
    /// let len = "blocked-xor:bits=8".parse::<Spec>()?.build_into(&[KeyHash::of(b"pear")], &mut table)?;
    /// assert!(AnyFilter::open(&table[table.len() - len..])?.contains(b"pear"));
    /// # Ok::<(), cribble::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As there. `out` is then unchanged.
    pub fn build_into(&self, hashes: &[KeyHash], out: &mut Vec<u8>) -> Result<usize> {
        self.check_takes_hashes()?;
        FilterWriter::new(*self).append(bytemuck::cast_slice(hashes), out)
    }

    /// A builder that takes keys one at a time, and needs no count of them.
    pub fn builder(&self) -> Builder {
        Builder { writer: FilterWriter::new(*self), collected: Collected::default(), failure: None }
    }

    /// A key that came as a hash would leave its prefixes out, and a prefix scan would miss it.
    #[inline]
    fn check_takes_hashes(&self) -> Result<()> {
        let why = "a filter with prefixes is built from keys, and not from hashes";
        self.prefixes().map_or(Ok(()), |_| Err(Error::InvalidSpec(why.into())))
    }
}

/// All that a build needs but its keys.
struct FilterWriter {
    spec: Spec,
    description: Description,
    payload_builder: PayloadBuilder,
    by_hash: ByHashBuilder,
}

impl FilterWriter {
    fn new(spec: Spec) -> Self {
        Self {
            spec,
            description: spec.description(),
            payload_builder: PayloadBuilder::new(Backend::best()),
            by_hash: ByHashBuilder::default(),
        }
    }

    fn append(&mut self, hashes: &[u64], out: &mut Vec<u8>) -> Result<usize> {
        let start = out.len();
        self.write(hashes, out).map(|()| out.len() - start)
    }

    fn filter(&mut self, hashes: &[u64]) -> Result<AnyFilter> {
        let mut buffer = Buffer::zeroed(0)?;
        self.write(hashes, &mut buffer)?;
        let mut filter = AnyFilter::open_unverified(buffer)?;
        filter.set_backend(self.payload_builder.backend);
        Ok(filter)
    }

    /// Whatever can fail comes before the sink is claimed, so a failure leaves it as it was.
    fn write(&mut self, all: &[u64], sink: &mut dyn Sink) -> Result<()> {
        let uses_threads = self.spec.facts().uses_threads || self.spec.partition_bytes().is_some();
        let survey = survey(all, uses_threads, self.payload_builder.backend)?;
        let mut hashes = Hashes::counted(all, survey.adjacent);
        let distinct;
        if survey.many_more && self.spec.facts().reach.is_some() {
            distinct = without_any(all)?;
            hashes = Hashes::counted(&distinct, 0);
        }
        let (spec, description, keys) = (&self.spec, &self.description, hashes.len() as u64);
        check_key_count(keys)?;
        if spec.partition_bytes().is_some() {
            spec.estimate_bytes(keys)?;
            return self.by_hash.build(
                (spec, description),
                hashes,
                self.payload_builder.backend,
                sink,
            );
        }
        let fixed = spec.facts().shape_len() + TRAILER_LEN;
        let goal = spec.goal(keys, fixed as u64 + description.paid_len())?;
        let spare = fixed + description.len();
        let (bytes, shape) = self.payload_builder.build(spec.order(), hashes, goal, sink, spare)?;
        if spec.facts().has_shape {
            let at = bytes.len() - spare;
            bytes[at..][..Shape::LEN].copy_from_slice(&shape.to_bytes());
        }
        spec.trailer(keys, None).seal_described(description, bytes);
        Ok(())
    }
}

/// Collects keys, in any order and with any repeats, and builds a filter from them. It keeps eight
/// bytes a key until then. Use one builder for many filters, and its memory is reused.
///
/// ```
/// use cribble::{AnyFilter, Filter, Spec};
///
/// let mut builder = "ribbon:fpr=1%".parse::<Spec>()?.builder();
/// builder.add(b"apple");
/// builder.add(b"pear");
///
/// let mut table = b"data blocks".to_vec();
/// let len = builder.finish_into(&mut table)?;
/// assert!(AnyFilter::open(&table[table.len() - len..])?.contains(b"pear"));
/// assert!(builder.is_empty());
/// # Ok::<(), cribble::Error>(())
/// ```
pub struct Builder {
    writer: FilterWriter,
    collected: Collected,
    /// Why a key was not taken. No filter is built without it.
    failure: Option<Error>,
}

impl Builder {
    /// Adds a key, and the prefixes that the spec asks for. If that fails, for lack of memory or
    /// because the spec has a hash tag, the error comes when the filter is built.
    #[inline]
    pub fn add(&mut self, key: &[u8]) {
        if self.writer.spec.hash_tag() == 0 && self.writer.spec.prefixes().is_none() {
            self.attempt(|_, collected| collected.push(KeyHash::of(key)));
        } else {
            self.add_otherwise(key);
        }
    }

    /// It is apart so that the usual case is small enough to inline.
    #[inline(never)]
    fn add_otherwise(&mut self, key: &[u8]) {
        self.attempt(|spec, collected| {
            check_hash_tag(spec.hash_tag())?;
            spec.prefixes().map_or(Ok(()), |rule| collected.push_prefixes(key, rule))?;
            collected.push(KeyHash::of(key))
        });
    }

    /// Adds a key and, as another key, its first `prefix_len` bytes (or all, if it has fewer). A run
    /// of keys with one prefix stores it once.
    ///
    /// This is for an engine that cuts prefixes by a rule of its own, and probes for them as keys.
    /// [`contains_prefix`](AnyFilter::contains_prefix) knows only the spec's rule.
    ///
    /// ```
    /// use cribble::{Filter, Spec};
    ///
    /// let mut builder = "ribbon:fpr=0.01%".parse::<Spec>()?.builder();
    /// builder.add_with_prefix(b"user1/mail", 6);
    /// builder.add_with_prefix(b"user1/name", 6);
    /// let filter = builder.finish()?;
    /// assert!(filter.contains(b"user1/") && filter.contains(b"user1/name"));
    /// assert_eq!(filter.key_count(), 3);
    /// # Ok::<(), cribble::Error>(())
    /// ```
    #[inline]
    pub fn add_with_prefix(&mut self, key: &[u8], prefix_len: usize) {
        self.attempt(|_, collected| collected.push_prefix(0, &key[..prefix_len.min(key.len())]));
        self.add(key);
    }

    /// Adds a key by its hash. If that fails, for lack of memory or because the spec has prefixes,
    /// the error comes when the filter is built.
    #[inline]
    pub fn add_hash(&mut self, hash: KeyHash) {
        self.attempt(|spec, collected| {
            spec.check_takes_hashes().and_then(|()| collected.push(hash))
        });
    }

    /// Builds a filter, and clears the builder for the next one.
    ///
    /// # Errors
    ///
    /// As [`build`](Self::build). The keys are then kept.
    pub fn finish(&mut self) -> Result<AnyFilter> {
        self.build().inspect(|_| self.clear())
    }

    /// As [`finish`](Self::finish), but appends the filter to `out` and returns its length. It
    /// probes fastest if it is later read to a multiple of 64 bytes in memory.
    ///
    /// # Errors
    ///
    /// As [`build`](Self::build). The keys are then kept, and `out` is unchanged.
    pub fn finish_into(&mut self, out: &mut Vec<u8>) -> Result<usize> {
        self.failure.clone().map_or(Ok(()), Err)?;
        self.writer.append(self.collected.hashes().all(), out).inspect(|_| self.clear())
    }

    /// Builds a filter and keeps the keys, so that more can follow.
    ///
    /// # Errors
    ///
    /// As [`Spec::build`], or if a key could not be added since the last [`clear`](Self::clear).
    pub fn build(&mut self) -> Result<AnyFilter> {
        self.failure.clone().map_or(Ok(()), Err)?;
        self.writer.filter(self.collected.hashes().all())
    }

    /// Forgets the keys, their kinds and any failure, and keeps the memory.
    pub fn clear(&mut self) {
        self.writer.description.clear();
        self.collected.clear();
        self.failure = None;
    }

    #[inline(always)]
    fn attempt(&mut self, add: impl FnOnce(&Spec, &mut Collected) -> Result<()>) {
        if self.failure.is_none()
            && let Err(error) = add(&self.writer.spec, &mut self.collected)
        {
            self.fail(error);
        }
    }

    #[cold]
    #[inline(never)]
    fn fail(&mut self, error: Error) {
        self.failure = Some(error);
    }

    /// Records the kinds of value that keys were made from, beside those recorded already, for
    /// [`key_columns`](crate::Filter::key_columns). Describe all of a filter's keys, or none.
    ///
    /// # Errors
    ///
    /// If the columns' number or names differ from those given before, if their names take over 65,000 bytes,
    /// or if memory runs out.
    pub fn describe(&mut self, columns: &[KeyColumn]) -> Result<()> {
        let description = &mut self.writer.description;
        description.with(columns.iter().copied()).map(|with| *description = with)
    }

    /// What [`describe`](Self::describe) has recorded.
    pub fn key_columns(&self) -> KeyColumns<'_> {
        self.writer.description.columns()
    }

    /// How many keys are waiting, less adjacent repeats.
    pub fn len(&self) -> usize {
        self.collected.hashes().len()
    }

    /// Whether no key is waiting.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The spec that filters are built to.
    pub fn spec(&self) -> Spec {
        self.writer.spec
    }

    /// Picks the instruction set for building and for the filters built, for tests and benchmarks.
    pub fn set_backend(&mut self, backend: Backend) {
        self.writer.payload_builder.backend = backend;
    }
}

impl Extend<KeyHash> for Builder {
    fn extend<I: IntoIterator<Item = KeyHash>>(&mut self, hashes: I) {
        hashes.into_iter().for_each(|hash| self.add_hash(hash));
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Builder");
        fields.field("spec", &self.writer.spec).field("keys", &self.len()).finish_non_exhaustive()
    }
}

//! The blocked Bloom filter that takes inserts, merges and folds.

use super::by_key::inserts_by_key;
use super::draft::{Draft, lines_for, must_match};
use super::fill::{self, Fill};
use crate::arch::Backend;
use crate::build::without_repeats;
use crate::error::Result;
use crate::families::blocked::{self, Blocked};
use crate::families::{BlockedBloom, Design, LINE, Whole};
use crate::key::{KeyColumn, KeyColumns, KeyHash};
use crate::probe::{Filter, HashFilter, probes_by_key};
use crate::spec::Spec;
use crate::store::{Description, Family};

/// A blocked Bloom filter that takes inserts from one thread. Unlike a
/// [`Builder`](crate::Builder), it answers probes meanwhile and keeps no hashes, but it needs a
/// capacity beforehand. Past that capacity its rate rises; no key is lost.
///
/// Keys may repeat. [`expected_fpr`](Filter::expected_fpr) therefore reads every bit, and takes time
/// in proportion to the size.
///
/// ```
/// use cribble::{Filter, MutableBloom};
///
/// let mut filter = MutableBloom::new("blocked:fpr=1%".parse()?, 100_000)?;
/// filter.insert_batch(&[b"apple", b"pear"])?;
/// assert!(filter.contains(b"apple"));
///
/// // Far fewer keys came than expected.
/// filter.fold_within(0.01)?;
/// let frozen = filter.freeze();
/// assert!(frozen.contains(b"pear") && frozen.size_in_bytes() < 1000);
///
/// let mut again = MutableBloom::open(frozen.as_bytes(), 0)?;
/// again.insert(b"quince")?;
/// assert_eq!(again.key_count(), 3);
/// # Ok::<(), cribble::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct MutableBloom {
    draft: Draft,
    backend: Backend,
    /// The latest hash, so that adjacent repeats count once, as they do in a build.
    last: Option<u64>,
}

impl MutableBloom {
    /// An empty filter that meets `spec` at `capacity` keys. Its block count is rounded up to four
    /// significant binary digits, so that it can [fold](Self::fold). That adds less than an eighth,
    /// on top of what `bits=` allows. Where no rounding is needed, the frozen bytes are those of
    /// [`Spec::build`].
    ///
    /// # Errors
    ///
    /// Unless the spec is blocked, with no partitions or prefixes; past 4,000,000,000 keys, or if memory runs
    /// out.
    pub fn new(spec: Spec, capacity: u64) -> Result<Self> {
        let len = lines_for(&spec, capacity)? * LINE as u64;
        Draft::zeroed(len, spec.trailer(0, None), capacity).map(Self::of)
    }

    /// Copies a stored blocked Bloom filter, to add more keys. `hash_tag` names the hash that they
    /// will go in by: 0 for XXH3. A rule for prefixes is dropped, since inserts would not keep it.
    ///
    /// # Errors
    ///
    /// As [`BlockedBloom::open`], if the stored hash tag is another, or if memory runs out.
    pub fn open(stored: &[u8], hash_tag: u8) -> Result<Self> {
        Draft::open(stored, Family::Blocked, LINE, hash_tag).map(Self::of)
    }

    fn of(draft: Draft) -> Self {
        Self { draft, backend: Backend::best(), last: None }
    }

    inserts_by_key!(mut draft);

    /// Adds a key by its hash.
    #[inline]
    pub fn insert_hash(&mut self, hash: KeyHash) {
        self.insert_hashes(&[hash]);
    }

    /// Adds keys by their hashes, with their cache misses overlapped.
    #[inline]
    pub fn insert_hashes(&mut self, hashes: &[KeyHash]) {
        let hashes: &[u64] = bytemuck::cast_slice(hashes);
        blocked::insert_batch(self.backend, self.draft.trailer.k, self.draft.payload_mut(), hashes);
        self.draft.trailer.add_keys(without_repeats(hashes, self.last).count() as u64);
        self.last = hashes.last().copied().or(self.last);
    }

    /// As [`Builder::describe`](crate::Builder::describe). A filter that was opened or merged with
    /// keys of unknown kinds stays undescribed.
    ///
    /// Where the kinds came from a stored filter, or are left after [`clear`](Self::clear), inserts by
    /// key count as bytes until this is called. Those by hash are always the caller's to describe.
    ///
    /// # Errors
    ///
    /// As there. The filter is then unchanged.
    pub fn describe(&mut self, columns: &[KeyColumn]) -> Result<()> {
        self.draft.set_description(self.draft.description().with(columns.iter().copied())?)
    }

    /// Adds every key of another filter: one that another thread filled, or a stored one that was
    /// [opened](Self::open). If their sizes differ, the result has the smaller, and is the filter
    /// that all the keys would have made in that size.
    ///
    /// ```
    /// use cribble::{Filter, MutableBloom};
    ///
    /// let mut all = MutableBloom::new("blocked:fpr=1%".parse()?, 1000)?;
    /// let mut part = all.clone();
    /// std::thread::scope(|scope| {
    ///     scope.spawn(|| all.insert(b"apple").unwrap());
    ///     scope.spawn(|| part.insert(b"pear").unwrap());
    /// });
    /// all.merge(&part)?;
    /// assert!(all.contains(b"apple") && all.contains(b"pear"));
    /// # Ok::<(), cribble::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Mismatch`](crate::Error::Mismatch) unless the two agree in hash tag and in bits set
    /// for each key, and one's number of blocks divides the other's. Filters of one spec and
    /// capacity do, however they were folded since. It is the same error if this filter would have
    /// to shrink to a capacity that the keys exceed by an eighth. Or as [`describe`](Self::describe). This filter
    /// is then unchanged.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        let (ours, theirs) = (self.draft.trailer, other.draft.trailer);
        must_match("hash tag", ours.hash_tag.into(), theirs.hash_tag.into())?;
        must_match("number of bits for each key", ours.k.into(), theirs.k.into())?;
        let description =
            self.draft.description().merged(ours.keys, other.draft.description(), theirs.keys)?;
        let (blocks, other_blocks) = (self.blocks(), other.blocks());
        let mismatch = || must_match("number of blocks", blocks, other_blocks);
        if other_blocks.is_multiple_of(blocks) {
            self.draft.set_description(description)?;
            fold_into(&mut self.draft, &other.draft);
        } else if blocks.is_multiple_of(other_blocks) {
            let mut smaller = folded_as(&self.draft, other_blocks, description)?;
            fold_into(&mut smaller, &other.draft);
            smaller.capacity = smaller.capacity.max(other.capacity());
            let keys = Fill::of(smaller.lines(), ours.k).to_store(ours.keys + theirs.keys);
            if keys > smaller.capacity + smaller.capacity / 8 {
                return mismatch();
            }
            self.draft = smaller;
        } else {
            return mismatch();
        }
        self.draft.trailer.add_keys(theirs.keys);
        Ok(())
    }

    /// Removes every key, and keeps the size.
    pub fn clear(&mut self) {
        self.draft.clear();
        self.last = None;
    }

    /// As `clone`, which aborts if memory runs out.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory).
    pub fn try_clone(&self) -> Result<Self> {
        Ok(Self { draft: folded(&self.draft, self.blocks())?, ..*self })
    }

    /// Halves the filter, and returns whether it could: an odd number of blocks stays as it is. The
    /// result is the filter that the same keys would have made in half the blocks.
    ///
    /// # Errors
    ///
    /// If memory for the smaller copy runs out. The filter is then unchanged.
    pub fn fold(&mut self) -> Result<bool> {
        let even = self.blocks().is_multiple_of(2);
        if even {
            self.draft = folded(&self.draft, self.blocks() / 2)?;
        }
        Ok(even)
    }

    /// Halves the filter as often as its rate, read off its bits, stays at most `fpr`. Returns how
    /// often.
    ///
    /// # Errors
    ///
    /// As [`fold`](Self::fold).
    pub fn fold_within(&mut self, fpr: f64) -> Result<u32> {
        let (blocks, mut smallest, mut halvings) = (self.blocks(), None, 0);
        while halvings < blocks.trailing_zeros() {
            let half = folded(smallest.as_ref().unwrap_or(&self.draft), blocks >> (halvings + 1))?;
            let Some(half) = (rate(&half) <= fpr).then_some(half) else { break };
            (smallest, halvings) = (Some(half), halvings + 1);
        }
        if let Some(smallest) = smallest {
            self.draft = smallest;
        }
        Ok(halvings)
    }

    /// Finishes the filter, without a copy.
    ///
    /// A blocked filter's expected rate follows from its key count. So where the bits show that keys
    /// were repeated, the count that is stored is [`distinct_keys`](Self::distinct_keys).
    pub fn freeze(mut self) -> BlockedBloom {
        self.draft.recount();
        self.draft.freeze()
    }

    /// How many keys went in. Repeats count unless they were adjacent.
    pub fn key_count(&self) -> u64 {
        self.draft.trailer.keys
    }

    /// How many keys it was sized for, halved at each fold. A spec is not stored, so for a filter
    /// that was [opened](Self::open) it is the number that sets half the bits.
    pub fn capacity(&self) -> u64 {
        self.draft.capacity
    }

    /// An estimate of how many different keys went in, from the share of bits that are set. Within
    /// capacity, it is off by about 1% at a thousand keys and 0.1% at 100,000. Once every bit is
    /// set, it is [`key_count`](Self::key_count).
    pub fn distinct_keys(&self) -> u64 {
        Fill::of(self.draft.lines(), self.draft.trailer.k).distinct(self.key_count())
    }

    /// How many blocks of 64 bytes there are.
    pub fn blocks(&self) -> u64 {
        (self.draft.payload().len() / LINE) as u64
    }

    /// Which hash the keys go in by: 0 for XXH3, or the caller's own number.
    #[inline]
    pub fn hash_tag(&self) -> u8 {
        self.draft.trailer.hash_tag
    }

    #[inline(always)]
    fn view(&self) -> Whole<'_> {
        Whole::of(self.draft.payload())
    }
}

fn rate(draft: &Draft) -> f64 {
    fill::rate(draft.lines(), draft.trailer.k, draft.trailer.keys)
}

fn folded(draft: &Draft, blocks: u64) -> Result<Draft> {
    folded_as(draft, blocks, draft.description().with(KeyColumns::default())?)
}

fn folded_as(draft: &Draft, blocks: u64, description: Description) -> Result<Draft> {
    let len = blocks * LINE as u64;
    let capacity = draft.capacity / (draft.payload().len() as u64 / len);
    let mut folded = Draft::described(len, draft.trailer, capacity, description)?;
    fold_into(&mut folded, draft);
    Ok(folded)
}

/// Sets the bits of the keys in `from`, whose lines are a multiple of those of `into`.
///
/// A hash's line is `floor(hash * lines / 2^64)`, so dividing the count by a factor of it divides
/// each line's number, rounding down: neighbours merge. Patterns do not change.
fn fold_into(into: &mut Draft, from: &Draft) {
    let (into, from) = (into.payload_mut(), from.payload().as_chunks::<LINE>().0);
    let factor = from.len() / (into.len() / LINE);
    if factor == 1 {
        return or(into, from.as_flattened());
    }
    for (into, group) in into.as_chunks_mut::<LINE>().0.iter_mut().zip(from.chunks(factor)) {
        group.iter().for_each(|line| or(into, line));
    }
}

#[inline]
fn or(into: &mut [u8], from: &[u8]) {
    into.iter_mut().zip(from).for_each(|(into, from)| *into |= from);
}

impl Filter for MutableBloom {
    probes_by_key!();

    fn expected_fpr(&self) -> f64 {
        rate(&self.draft)
    }

    fn size_in_bytes(&self) -> usize {
        self.draft.stored_len()
    }

    fn key_columns(&self) -> KeyColumns<'_> {
        self.draft.description().columns().growing()
    }
}

impl HashFilter for MutableBloom {
    #[inline]
    fn contains_hash(&self, hash: KeyHash) -> bool {
        Blocked::contains(self.view(), self.backend, self.draft.trailer.k, hash.to_raw())
    }

    #[track_caller]
    fn contains_hashes(&self, hashes: &[KeyHash], out: &mut [bool]) {
        self.view().contains_all(&self.draft.trailer, self.backend, hashes, out);
    }

    #[inline]
    fn prefetch(&self, hash: KeyHash) {
        Blocked::prefetch(self.view(), self.draft.trailer.k, hash.to_raw());
    }

    fn hash_tag(&self) -> u8 {
        self.hash_tag()
    }
}

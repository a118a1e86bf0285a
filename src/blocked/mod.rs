//! The cache-line blocked Bloom filter (Putze, Sanders and Singler, 2007), with one bit in each of
//! `k` sectors of the line (Lang, Neumann, Kemper and Boncz, 2019).
//!
//! The payload is whole lines. A hash's top bits choose its line and its low 32 bits its pattern
//! there, as [`bloom`] describes.

pub(crate) mod model;

use crate::arch::bloom::{self, Line, with_k};
use crate::arch::{Backend, dispatch, dispatch_one, pipeline, prefetch};
use crate::buffer::Buffer;
use crate::error::{Error, Result};
use crate::filter::{Filter, HashFilter, probes_by_key};
use crate::format::{Family, TRAILER_LEN, Trailer, stored_filter};
use crate::hash::{KeyHash, wide_mul};

pub(crate) const LINE: usize = size_of::<Line>();

/// A blocked Bloom filter, as a view of its stored bytes. A probe reads one cache line.
///
/// ```
/// use cribble::{BlockedBloom, HashFilter, KeyHash, Spec};
///
/// let built = "blocked:bits=10".parse::<Spec>()?.build(&[KeyHash::of(b"apple")])?;
/// let filter = BlockedBloom::open(built.as_bytes())?;
/// assert!(filter.contains_hash(KeyHash::of(b"apple")));
/// assert!(!filter.contains_hash(KeyHash::of(b"pear")));
/// # Ok::<(), cribble::Error>(())
/// ```
#[derive(Clone)]
pub struct BlockedBloom<B = Buffer> {
    bytes: B,
    trailer: Trailer,
    backend: Backend,
}

stored_filter!(BlockedBloom);

impl<B: AsRef<[u8]>> BlockedBloom<B> {
    #[inline]
    pub(crate) fn with_trailer(bytes: B, trailer: Trailer) -> Result<Self> {
        if trailer.family != Family::Blocked || trailer.routing.is_some() {
            return Err(trailer.wrong_kind("blocked"));
        }
        check(bytes.as_ref().len().saturating_sub(TRAILER_LEN), trailer.k)?;
        Ok(Self { bytes, trailer, backend: Backend::best() })
    }

    #[inline(always)]
    fn view(&self) -> View<'_> {
        View::whole(self.as_bytes())
    }
}

impl<B: AsRef<[u8]>> Filter for BlockedBloom<B> {
    probes_by_key!();

    fn expected_fpr(&self) -> f64 {
        model::rate(self.trailer.keys, self.view().count, self.trailer.k)
    }

    fn size_in_bytes(&self) -> usize {
        self.as_bytes().len()
    }
}

impl<B: AsRef<[u8]>> HashFilter for BlockedBloom<B> {
    #[inline]
    fn contains_hash(&self, hash: KeyHash) -> bool {
        self.view().contains(self.backend, self.trailer.k, hash.to_raw())
    }

    #[track_caller]
    fn contains_hashes(&self, hashes: &[KeyHash], out: &mut [bool]) {
        self.view().contains_all(self.backend, self.trailer.k, hashes, out);
    }

    #[inline]
    fn prefetch(&self, hash: KeyHash) {
        self.view().prefetch(hash.to_raw());
    }
}

/// Checks a stored payload's length and `k`.
#[inline]
pub(crate) fn check(payload_len: usize, k: u8) -> Result<()> {
    if payload_len == 0 || !payload_len.is_multiple_of(LINE) {
        return Err(Error::Damaged("it is not a whole number of lines"));
    }
    if !k.is_power_of_two() || k > 16 {
        return Err(Error::Newer("number of bits for each key"));
    }
    Ok(())
}

/// The `count` lines from `first` that make up one filter or partition.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub lines: &'a [Line],
    pub first: u64,
    pub count: u64,
}

impl<'a> View<'a> {
    /// A trailer is shorter than a line, so it may be left on.
    #[inline(always)]
    pub(crate) fn whole(bytes: &'a [u8]) -> Self {
        let lines = bytes.as_chunks().0;
        Self { lines, first: 0, count: lines.len() as u64 }
    }

    /// A line that is not there says maybe.
    #[inline(always)]
    fn line(self, hash: u64) -> &'a Line {
        let line = self.first + wide_mul(hash, self.count).0;
        self.lines.get(line as usize).unwrap_or(&[0xFF; LINE])
    }

    #[inline(always)]
    pub(crate) fn prefetch(self, hash: u64) {
        prefetch(self.line(hash), 0);
    }

    #[inline(always)]
    pub(crate) fn contains(self, backend: Backend, k: u8, hash: u64) -> bool {
        let (line, pattern) = (self.line(hash), hash as u32);
        if k == 8 {
            return dispatch_one!(backend, |s| bloom::test::<_, 8>(s, line, pattern));
        }
        dispatch_one!(backend, |s| with_k!(k, |K| bloom::test::<_, K>(s, line, pattern)))
    }

    #[track_caller]
    pub(crate) fn contains_all(
        self,
        backend: Backend,
        k: u8,
        hashes: &[KeyHash],
        out: &mut [bool],
    ) {
        let lines = self.lines;
        let whole = move |_| View { lines, first: 0, count: lines.len() as u64 };
        probe_batch(backend, k, whole, hashes, out);
    }
}

/// Answers a batch, each hash from the filter that `view_of` gives for it.
#[inline(always)]
pub(crate) fn probe_batch<'a>(
    backend: Backend,
    k: u8,
    view_of: impl Fn(u64) -> View<'a>,
    hashes: &[KeyHash],
    out: &mut [bool],
) {
    dispatch!(backend, |s| with_k!(k, |K| pipeline(
        hashes,
        out,
        #[inline(always)]
        |hash| {
            let line = view_of(hash.to_raw()).line(hash.to_raw());
            prefetch(line, 0);
            (line, hash.to_raw() as u32)
        },
        #[inline(always)]
        |(line, pattern)| bloom::test::<_, K>(s, line, pattern),
    )));
}

/// Sets the bits of `hashes` in a payload of at least one line.
pub(crate) fn insert_batch(backend: Backend, k: u8, payload: &mut [u8], hashes: &[u64]) {
    let lines: &mut [Line] = payload.as_chunks_mut().0;
    let count = lines.len() as u64;
    dispatch!(backend, |s| with_k!(k, |K| {
        for (i, &hash) in hashes.iter().enumerate() {
            if let Some(&ahead) = hashes.get(i + 32) {
                prefetch(lines.as_flattened(), wide_mul(ahead, count).0 as usize * LINE);
            }
            bloom::set::<_, K>(s, &mut lines[wide_mul(hash, count).0 as usize], hash as u32);
        }
    }));
}

//! The cache-line blocked Bloom filter (Putze, Sanders and Singler, 2007), with one bit in each of
//! `k` sectors of the line (Lang, Neumann, Kemper and Boncz, 2019).
//!
//! The payload is whole lines. A hash's top bits choose its line and its low 32 bits its pattern
//! there, as [`bloom`] describes.

pub(crate) mod model;

use crate::arch::bloom::{self, Line, with_k};
use crate::arch::{
    Backend, Inline, LEAD, Simd, check_lengths, dispatch, dispatch_one, pick, pick_mut, pipeline,
    prefetch, worth_prefetching,
};
use crate::buffer::Buffer;
use crate::error::{Error, Result};
use crate::filter::{Filter, HashFilter, probes_by_key};
use crate::format::{Family, TRAILER_LEN, Trailer, stored_filter};
use crate::hash::KeyHash;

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
    fn read(bytes: B) -> Result<Self> {
        let trailer = Trailer::read(bytes.as_ref())?;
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
        model::rate(self.trailer.keys, self.view().count(), self.trailer.k)
    }

    fn size_in_bytes(&self) -> usize {
        self.as_bytes().len()
    }
}

impl<B: AsRef<[u8]>> HashFilter for BlockedBloom<B> {
    #[inline(always)]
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

/// What a line that is not there reads as: it says maybe.
#[cold]
pub(crate) fn missing<'a>() -> &'a Line {
    &[0xFF; LINE]
}

/// The lines of a filter that is not partitioned.
#[derive(Clone, Copy)]
pub(crate) struct View<'a>(pub &'a [Line]);

impl<'a> View<'a> {
    /// A trailer is shorter than a line, so it may be left on.
    #[inline(always)]
    pub(crate) fn whole(bytes: &'a [u8]) -> Self {
        Self(bytes.as_chunks().0)
    }

    pub(crate) fn count(self) -> u64 {
        self.0.len() as u64
    }

    #[inline(always)]
    fn line(self, hash: u64) -> &'a Line {
        pick(self.0, hash).unwrap_or_else(missing)
    }

    #[inline(always)]
    pub(crate) fn prefetch(self, hash: u64) {
        prefetch(self.line(hash), 0);
    }

    #[inline(always)]
    pub(crate) fn contains(self, backend: Backend, k: u8, hash: u64) -> bool {
        line_contains(backend, k, self.line(hash), hash)
    }

    #[track_caller]
    pub(crate) fn contains_all(
        self,
        backend: Backend,
        k: u8,
        hashes: &[KeyHash],
        out: &mut [bool],
    ) {
        probe_batch(backend, k, size_of_val(self.0), move |hash| self.line(hash), hashes, out);
    }
}

#[inline(always)]
pub(crate) fn line_contains(backend: Backend, k: u8, line: &Line, hash: u64) -> bool {
    let pattern = hash as u32;
    // What inlines into a caller is only the usual case.
    match Inline::on(backend) {
        Some(kernels) if k == 8 => kernels.test(line, pattern),
        _ => line_contains_otherwise(backend, k, line, pattern),
    }
}

#[cold]
#[inline(never)]
fn line_contains_otherwise(backend: Backend, k: u8, line: &Line, pattern: u32) -> bool {
    with_k!(k, |K| dispatch_one!(backend, |s| bloom::test::<_, K>(s, line, pattern)))
}

/// Answers a batch, each hash from the line that `line_of` gives for it in a filter of `len` bytes.
#[inline(always)]
#[track_caller]
pub(crate) fn probe_batch<'a>(
    backend: Backend,
    k: u8,
    len: usize,
    line_of: impl Fn(u64) -> &'a Line + Copy,
    hashes: &[KeyHash],
    out: &mut [bool],
) {
    check_lengths(hashes, out);
    let hashes: &[u64] = bytemuck::cast_slice(hashes);
    // The CPU has all the loads of a short batch in flight by itself.
    if !worth_prefetching(len) || hashes.len() <= 16 {
        return with_k!(k, |K| dispatch!(backend, |s| {
            // Finding four lines first lets their loads start together.
            let ((fours, rest), (out, out_rest)) =
                (hashes.as_chunks::<4>(), out.as_chunks_mut::<4>());
            for (out, four) in out.iter_mut().zip(fours) {
                let lines =
                    [line_of(four[0]), line_of(four[1]), line_of(four[2]), line_of(four[3])];
                for (i, answer) in out.iter_mut().enumerate() {
                    *answer = bloom::test::<_, K>(s, lines[i], four[i] as u32);
                }
            }
            for (answer, &hash) in out_rest.iter_mut().zip(rest) {
                *answer = bloom::test::<_, K>(s, line_of(hash), hash as u32);
            }
        }));
    }
    with_k!(k, |K| dispatch!(backend, |s| pipeline(
        hashes,
        out,
        #[inline(always)]
        |&hash| {
            let line = line_of(hash);
            prefetch(line, 0);
            (line, hash as u32)
        },
        #[inline(always)]
        |(line, pattern)| bloom::test::<_, K>(s, line, pattern),
    )));
}

/// Sets the bits of `hashes` in a payload.
pub(crate) fn insert_batch(backend: Backend, k: u8, payload: &mut [u8], hashes: &[u64]) {
    let ahead = if worth_prefetching(payload.len()) { hashes.get(LEAD..) } else { None };
    let (ahead, lines) = (ahead.unwrap_or_default(), payload.as_chunks_mut().0);
    let (early, late) = hashes.split_at(ahead.len());
    // The lines are about to be written, so they cannot wait in `pipeline` as references.
    with_k!(k, |K| dispatch!(backend, |s| {
        for (&hash, &ahead) in early.iter().zip(ahead) {
            View(lines).prefetch(ahead);
            insert::<_, K>(s, lines, hash);
        }
        // Four to a turn of the loop is 7% faster in cache.
        let (fours, rest) = late.as_chunks::<4>();
        for four in fours {
            for &hash in four {
                insert::<_, K>(s, lines, hash);
            }
        }
        for &hash in rest {
            insert::<_, K>(s, lines, hash);
        }
    }));
}

#[inline(always)]
fn insert<S: Simd, const K: usize>(s: S, lines: &mut [Line], hash: u64) {
    if let Some(line) = pick_mut(lines, hash) {
        bloom::set::<S, K>(s, line, hash as u32);
    }
}

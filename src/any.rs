//! A filter of whichever family its trailer names.

use crate::arch::{Backend, check_lengths};
use crate::buffer::Buffer;
use crate::error::{Error, Result};
use crate::filter::{Filter, HashFilter, probes_by_key};
use crate::format::{Family, Routing, TRAILER_LEN, Trailer, stored_filter};
use crate::hash::KeyHash;
use crate::partitioned::layout::{Footer, Whole};
use crate::{blocked, classic, counting, ribbon};

/// Any stored filter that needs only a key's hash, as a view of its bytes: every family, whole or
/// partitioned by hash. `B` is whatever holds the bytes: `&[u8]`, `Bytes`, `Arc<[u8]>`, a memory
/// map.
///
/// ```
/// use cribble::{AnyFilter, Family, Filter, KeyHash, Spec};
///
/// let spec: Spec = "ribbon:fpr=1%".parse()?;
/// let stored = spec.build(&[KeyHash::of(b"apple")])?.as_bytes().to_vec();
///
/// let filter = AnyFilter::open(&stored)?;
/// assert_eq!(filter.family(), Family::Ribbon);
/// assert!(filter.contains(b"apple"));
/// # Ok::<(), cribble::Error>(())
/// ```
#[derive(Clone)]
pub struct AnyFilter<B = Buffer> {
    bytes: B,
    trailer: Trailer,
    backend: Backend,
    layout: Layout,
}

#[derive(Clone, Copy)]
enum Layout {
    Blocked,
    Ribbon(ribbon::Shape),
    Classic,
    Counting,
    Partitioned(Footer),
    None,
}

stored_filter!(AnyFilter);

impl<B: AsRef<[u8]>> AnyFilter<B> {
    #[inline]
    fn with_trailer(bytes: B, trailer: Trailer) -> Result<Self> {
        let (all, k) = (bytes.as_ref(), trailer.k);
        let payload_len = all.len().saturating_sub(TRAILER_LEN);
        let layout = match (trailer.routing, trailer.family) {
            (None, Family::Blocked) => blocked::check(payload_len, k).map(|()| Layout::Blocked)?,
            (None, Family::Ribbon | Family::RibbonCompact) => {
                Layout::Ribbon(ribbon::read_shape(all, trailer.family)?)
            }
            (None, Family::Classic) => classic::check(payload_len, k).map(|()| Layout::Classic)?,
            (None, Family::Counting) => {
                counting::check(payload_len, k).map(|()| Layout::Counting)?
            }
            (None, Family::None) if payload_len == 0 => Layout::None,
            (None, Family::None) => return Err(Error::Damaged("it has a payload but no family")),
            (Some(Routing::Hash), _) => {
                let footer = Footer::read(all, &trailer)?;
                footer.check_len(&trailer, all.len() as u64)?;
                Layout::Partitioned(footer)
            }
            (Some(Routing::Range), _) => return Err(trailer.wrong_kind("a filter probed by hash")),
        };
        Ok(Self { bytes, trailer, backend: Backend::best(), layout })
    }

    /// How many partitions there are, if the filter is partitioned.
    pub fn partitions(&self) -> Option<usize> {
        match self.layout {
            Layout::Partitioned(footer) => Some(footer.partitions as usize),
            _ => None,
        }
    }
}

#[inline]
fn payload(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.len().saturating_sub(TRAILER_LEN)]
}

impl<B: AsRef<[u8]>> Filter for AnyFilter<B> {
    probes_by_key!();

    fn expected_fpr(&self) -> f64 {
        let (bytes, Trailer { keys, k, .. }) = (self.as_bytes(), self.trailer);
        match self.layout {
            Layout::Blocked => blocked::model::rate(keys, blocked::View::whole(bytes).count(), k),
            Layout::Ribbon(shape) => ribbon::View::whole(bytes, shape).expected_fpr(keys),
            Layout::Classic => classic::rate(keys, payload(bytes).len() as u64, k),
            Layout::Counting => counting::rate(bytes, k, keys),
            Layout::Partitioned(footer) => Whole::new(bytes, footer).expected_fpr(&self.trailer),
            Layout::None => 1.0,
        }
    }

    fn size_in_bytes(&self) -> usize {
        self.as_bytes().len()
    }
}

impl<B: AsRef<[u8]>> HashFilter for AnyFilter<B> {
    #[inline]
    fn contains_hash(&self, hash: KeyHash) -> bool {
        let (bytes, hash, Trailer { family, k, .. }) =
            (self.as_bytes(), hash.to_raw(), self.trailer);
        match self.layout {
            Layout::Blocked => blocked::View::whole(bytes).contains(self.backend, k, hash),
            Layout::Ribbon(shape) => {
                ribbon::View::whole(bytes, shape).contains_on(self.backend, family, hash)
            }
            Layout::Classic => classic::contains(payload(bytes), k, hash),
            Layout::Counting => counting::contains(bytes, k, hash),
            Layout::Partitioned(footer) => Whole::new(bytes, footer).partition_of(hash).contains(
                &self.trailer,
                self.backend,
                hash,
            ),
            Layout::None => true,
        }
    }

    #[track_caller]
    fn contains_hashes(&self, hashes: &[KeyHash], out: &mut [bool]) {
        check_lengths(hashes, out);
        let (bytes, backend, Trailer { family, k, .. }) =
            (self.as_bytes(), self.backend, self.trailer);
        match self.layout {
            Layout::Blocked => blocked::View::whole(bytes).contains_all(backend, k, hashes, out),
            Layout::Ribbon(shape) => {
                ribbon::View::whole(bytes, shape).contains_all(backend, family, hashes, out);
            }
            Layout::Classic => classic::contains_all(payload(bytes), k, hashes, out),
            Layout::Counting => counting::contains_all(bytes, k, hashes, out),
            Layout::Partitioned(footer) => {
                Whole::new(bytes, footer).contains_all(&self.trailer, backend, hashes, out);
            }
            Layout::None => out.fill(true),
        }
    }

    #[inline]
    fn prefetch(&self, hash: KeyHash) {
        let (bytes, hash, Trailer { family, k, .. }) =
            (self.as_bytes(), hash.to_raw(), self.trailer);
        match self.layout {
            Layout::Blocked => blocked::View::whole(bytes).prefetch(hash),
            Layout::Ribbon(shape) => ribbon::View::whole(bytes, shape).prefetch_on(family, hash),
            Layout::Classic => classic::prefetch_first(payload(bytes), k, hash),
            Layout::Counting => counting::prefetch_block(bytes, hash),
            Layout::Partitioned(footer) => {
                Whole::new(bytes, footer).partition_of(hash).prefetch(&self.trailer, hash);
            }
            Layout::None => {}
        }
    }
}

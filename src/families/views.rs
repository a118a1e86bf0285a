//! The public views of whole filters whose family is known.

use super::blocked::Blocked;
use super::blocked_xor::Xor;
use super::ribbon::Bumped;
use super::{Design, Region, Source, Whole, prefetch_line, shortcut};
use crate::arch::{Backend, Shortcut};
use crate::error::Result;
use crate::probe::{Kernel, Located};
use crate::store::{Buffer, Family, Trailer, stored_facts, stored_filter};

#[cold]
#[inline(never)]
fn the_long_way<D: Design>(payload: &[u8], backend: Backend, k: u8, hash: u64) -> bool {
    D::contains(Whole::of(payload), backend, k, hash)
}

/// The traits of a view of a whole filter of a known family. The type has the methods `source`,
/// `probe` and `fetch`: the last two are its own design's, so that they inline. Given a family whose
/// payload is lines, its design and its usual kernel, this writes those methods and `read` too.
macro_rules! typed_probes {
    ($name:ident, $family:expr, $design:ident, $kernel:expr) => {
        impl<B: AsRef<[u8]>> $name<B> {
            #[inline]
            fn read(bytes: B) -> Result<Self> {
                let trailer = Trailer::read(bytes.as_ref())?;
                if trailer.family != $family || trailer.routing.is_some() {
                    return Err(trailer.wrong_kind($family.name()));
                }
                $design::check(trailer.body(bytes.as_ref()), trailer.k)?;
                let mut this =
                    Self { bytes, trailer, backend: Backend::best(), shortcut: Shortcut::NONE };
                this.find_shortcut();
                Ok(this)
            }

            #[inline(always)]
            fn find_shortcut(&mut self) {
                let kernel = $design::kernel(self.trailer.k);
                self.shortcut = shortcut(kernel, self.backend, self.as_bytes(), &self.trailer);
            }

            #[inline(always)]
            fn source(&self) -> Whole<'_> {
                Whole::of(self.trailer.body(self.as_bytes()))
            }

            #[inline(always)]
            fn probe(&self, hash: u64) -> bool {
                match self.shortcut.line(self.as_bytes(), hash) {
                    Some(line) => $kernel.test_one(line, hash),
                    None => the_long_way::<$design>(
                        self.source().bytes,
                        self.backend,
                        self.trailer.k,
                        hash,
                    ),
                }
            }

            #[inline(always)]
            fn fetch(&self, hash: u64) -> Located<'_> {
                let Some((_, line)) = self.shortcut.line(self.as_bytes(), hash) else {
                    $design::prefetch(self.source(), self.trailer.k, hash);
                    return Located::ELSEWHERE;
                };
                prefetch_line(line);
                Located { line, kernel: $kernel, backend: self.backend }
            }
        }

        typed_probes!($name);
    };
    ($name:ident) => {
        impl<B: AsRef<[u8]>> $crate::probe::Filter for $name<B> {
            $crate::probe::probes_by_key!();

            fn expected_fpr(&self) -> f64 {
                self.source().rate(&self.trailer, $crate::families::Basis::Expected)
            }

            fn stored_fpr(&self) -> f64 {
                self.source().rate(&self.trailer, $crate::families::Basis::Stored)
            }

            fn size_in_bytes(&self) -> usize {
                self.as_bytes().len()
            }

            fn key_columns(&self) -> $crate::key::KeyColumns<'_> {
                self.trailer.described(self.as_bytes()).columns()
            }
        }

        impl<B: AsRef<[u8]>> $crate::probe::HashFilter for $name<B> {
            #[inline(always)]
            fn contains_hash(&self, hash: $crate::key::KeyHash) -> bool {
                self.probe(hash.to_raw())
            }

            #[track_caller]
            fn contains_hashes(&self, hashes: &[$crate::key::KeyHash], out: &mut [bool]) {
                self.source().contains_all(&self.trailer, self.backend, hashes, out);
            }

            #[inline]
            fn prefetch(&self, hash: $crate::key::KeyHash) {
                self.fetch(hash.to_raw());
            }

            #[inline(always)]
            fn locate(&self, hash: $crate::key::KeyHash) -> Located<'_> {
                self.fetch(hash.to_raw())
            }

            fn hash_tag(&self) -> u8 {
                self.trailer.hash_tag
            }
        }
    };
}

/// A blocked XOR filter, as a view of its stored bytes. A probe reads one cache line, as a blocked
/// Bloom filter's does, and at 1% the filter is a quarter smaller.
///
/// ```
/// use cribble::{BlockedXor, Filter, KeyHash, Spec};
///
/// let hashes: Vec<_> = (0..100_000).map(KeyHash::of_u64).collect();
/// let built = "blocked-xor:fpr=1%".parse::<Spec>()?.build(&hashes)?;
/// let filter = BlockedXor::open(built.as_bytes())?;
/// assert!(filter.contains(&7u64.to_le_bytes()));
/// assert!(filter.size_in_bytes() * 8 < 8 * hashes.len() && filter.expected_fpr() <= 0.01);
/// # Ok::<(), cribble::Error>(())
/// ```
#[derive(Clone)]
pub struct BlockedXor<B = Buffer> {
    bytes: B,
    trailer: Trailer,
    backend: Backend,
    shortcut: Shortcut,
}

stored_filter!(BlockedXor);
stored_facts!(BlockedXor, find_shortcut);
typed_probes!(BlockedXor, Family::BlockedXor, Xor, Kernel::Xor);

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
    shortcut: Shortcut,
}

stored_filter!(BlockedBloom);
stored_facts!(BlockedBloom, find_shortcut);
typed_probes!(BlockedBloom, Family::Blocked, Blocked, Kernel::Bloom);

/// A ribbon filter of either width, as a view of its stored bytes.
///
/// ```
/// use cribble::{Filter, KeyHash, Ribbon, Spec};
///
/// let hashes: Vec<_> = (0..100_000).map(KeyHash::of_u64).collect();
/// let built = "ribbon:fpr=1%".parse::<Spec>()?.build(&hashes)?;
/// let filter = Ribbon::open(built.as_bytes())?;
/// assert!(filter.contains(&7u64.to_le_bytes()));
/// assert!(filter.size_in_bytes() * 8 < 7 * hashes.len());
/// # Ok::<(), cribble::Error>(())
/// ```
#[derive(Clone)]
pub struct Ribbon<B = Buffer> {
    bytes: B,
    trailer: Trailer,
    backend: Backend,
    region: Region,
}

stored_filter!(Ribbon);
stored_facts!(Ribbon);
typed_probes!(Ribbon);

impl<B: AsRef<[u8]>> Ribbon<B> {
    #[inline]
    fn read(bytes: B) -> Result<Self> {
        let trailer = Trailer::read(bytes.as_ref())?;
        match (trailer.family, trailer.routing) {
            (Family::Ribbon, None) => Bumped::<2>::check(trailer.body(bytes.as_ref()), trailer.k)?,
            (Family::RibbonCompact, None) => {
                Bumped::<4>::check(trailer.body(bytes.as_ref()), trailer.k)?
            }
            _ => return Err(trailer.wrong_kind("ribbon")),
        }
        let region = Region::of(trailer.body(bytes.as_ref()));
        Ok(Self { region, bytes, trailer, backend: Backend::best() })
    }

    #[inline(always)]
    fn source(&self) -> Whole<'_> {
        Whole { bytes: self.trailer.body(self.as_bytes()), region: self.region }
    }

    #[inline(always)]
    fn probe(&self, hash: u64) -> bool {
        let words = if self.trailer.family == Family::Ribbon { 2 } else { 4 };
        self.source().region(hash).contains(self.backend, words, self.as_bytes(), hash)
    }

    #[inline(always)]
    fn fetch(&self, hash: u64) -> Located<'_> {
        if self.trailer.family == Family::Ribbon {
            Bumped::<2>::prefetch(self.source(), 0, hash);
        } else {
            Bumped::<4>::prefetch(self.source(), 0, hash);
        }
        Located::ELSEWHERE
    }
}

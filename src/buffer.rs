//! Owned memory: the aligned bytes of a filter, and scratch. Only `Clone` aborts if memory runs out.

use alloc::vec::Vec;
use core::fmt;
use core::ops::Deref;

use aligned_vec::{AVec, RuntimeAlign};

use crate::arch::{HUGE_PAGE, advise_huge_pages};
use crate::error::{Error, Result};

/// The owned bytes of a filter, aligned so that each block is one cache line.
///
/// From 4 MiB up, a buffer asks Linux for transparent huge pages, which spare probes of a large
/// filter most TLB misses. It never takes more memory for that. To decline, see
/// [`Builder::set_huge_pages`](crate::Builder::set_huge_pages) and
/// [`copy_on_small_pages`](Self::copy_on_small_pages).
///
/// ```
/// use cribble::{AnyFilter, Buffer, Spec};
///
/// let read_from_disk = Spec::NONE.build(&[])?.as_bytes().to_vec();
/// let filter = AnyFilter::open(Buffer::copy_of(&read_from_disk)?)?;
/// assert_eq!(filter.as_bytes().as_ptr() as usize % 64, 0);
/// # Ok::<(), cribble::Error>(())
/// ```
pub struct Buffer {
    bytes: AVec<u8, RuntimeAlign>,
}

impl Buffer {
    /// Copies bytes into aligned memory.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`].
    pub fn copy_of(bytes: &[u8]) -> Result<Self> {
        Self::copy(bytes, Pages::Huge)
    }

    /// As [`copy_of`](Self::copy_of), without asking for huge pages.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`].
    pub fn copy_on_small_pages(bytes: &[u8]) -> Result<Self> {
        Self::copy(bytes, Pages::Small)
    }

    fn copy(bytes: &[u8], pages: Pages) -> Result<Self> {
        let mut buffer = Self::with_capacity(bytes.len(), pages)?;
        buffer.bytes.extend_from_slice(bytes);
        Ok(buffer)
    }

    pub(crate) fn zeroed(len: usize, pages: Pages) -> Result<Self> {
        let mut buffer = Self::with_capacity(len, pages)?;
        buffer.bytes.resize(len, 0);
        Ok(buffer)
    }

    fn with_capacity(len: usize, pages: Pages) -> Result<Self> {
        let huge = pages.suits(len);
        let mut bytes = AVec::new(if huge { HUGE_PAGE } else { 64 });
        bytes.try_reserve_exact(len).map_err(|_| Error::OutOfMemory { bytes: len })?;
        if huge {
            advise_huge_pages(bytes.as_ptr(), len);
        }
        Ok(Self { bytes })
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.bytes
    }
}

impl Clone for Buffer {
    fn clone(&self) -> Self {
        let pages = if self.bytes.alignment() == HUGE_PAGE { Pages::Huge } else { Pages::Small };
        Self::copy(self, pages).unwrap_or_else(|_| {
            alloc::alloc::handle_alloc_error(core::alloc::Layout::for_value::<[u8]>(self))
        })
    }
}

impl Deref for Buffer {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl AsRef<[u8]> for Buffer {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffer").field("len", &self.len()).finish_non_exhaustive()
    }
}

/// Whether large allocations ask for huge pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pages {
    Huge,
    Small,
}

impl Pages {
    fn suits(self, bytes: usize) -> bool {
        self == Self::Huge && bytes >= 2 * HUGE_PAGE
    }

    /// Makes `scratch` at least `len` long, with any contents, and returns its first `len` items.
    pub(crate) fn fit<T: Copy + Default>(
        self,
        scratch: &mut Vec<T>,
        len: usize,
    ) -> Result<&mut [T]> {
        if scratch.capacity() < len {
            // Growing in place would copy the contents, and hold both allocations meanwhile.
            *scratch = Vec::new();
            scratch.try_reserve_exact(len).map_err(|_| out_of_memory::<T>(len))?;
            let bytes = len * size_of::<T>();
            if self.suits(bytes) {
                advise_huge_pages(scratch.as_ptr().cast(), bytes);
            }
        }
        if scratch.len() < len {
            scratch.resize(len, T::default());
        }
        Ok(&mut scratch[..len])
    }
}

/// Makes room for `more` items at the end of `items`.
#[inline]
pub(crate) fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    items.try_reserve(more).map_err(|_| out_of_memory::<T>(items.len().saturating_add(more)))
}

fn out_of_memory<T>(len: usize) -> Error {
    Error::OutOfMemory { bytes: len.saturating_mul(size_of::<T>()) }
}

/// Where a build writes. It knows its size before it writes a byte.
pub(crate) trait Sink {
    /// Gives `len` zeroed bytes to write.
    fn claim(&mut self, len: u64, pages: Pages) -> Result<&mut [u8]>;
}

pub(crate) fn addressable(len: u64) -> Result<usize> {
    usize::try_from(len).map_err(|_| Error::TooLarge("a filter must fit in the address space"))
}

impl Sink for Vec<u8> {
    fn claim(&mut self, len: u64, _: Pages) -> Result<&mut [u8]> {
        let (start, len) = (self.len(), addressable(len)?);
        reserve(self, len)?;
        self.resize(start + len, 0);
        Ok(&mut self[start..])
    }
}

impl Sink for Buffer {
    fn claim(&mut self, len: u64, pages: Pages) -> Result<&mut [u8]> {
        *self = Self::zeroed(addressable(len)?, pages)?;
        Ok(self.bytes_mut())
    }
}

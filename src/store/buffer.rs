//! Owned memory: the aligned bytes of a filter, and vectors. Only `Clone` aborts if memory runs out.

use alloc::vec::Vec;
use core::fmt;
use core::ops::Deref;

use crate::arch::Memory;
use crate::error::{Error, Result};

/// The owned bytes of a filter, aligned so that each block is one cache line.
///
/// From 4 MiB up it lies on [huge pages](crate::set_huge_pages).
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
    memory: Memory,
}

impl Buffer {
    /// Copies bytes into aligned memory.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`].
    pub fn copy_of(bytes: &[u8]) -> Result<Self> {
        let mut buffer = Self::zeroed(bytes.len())?;
        buffer.bytes_mut().copy_from_slice(bytes);
        Ok(buffer)
    }

    /// Copies many filters into one allocation, which lies on huge pages where each alone would be too
    /// small to. A read that probes them all then seldom misses the TLB.
    ///
    /// The memory is given back when the last of the buffers is dropped, so put together the filters
    /// that go together, such as a level's.
    ///
    /// ```
    /// use cribble::{AnyFilter, Buffer, Filter, KeyHash, Spec};
    ///
    /// let stored = [b"apple", b"melon"].map(|key| Spec::for_fpr(1e-4)?.build(&[KeyHash::of(key)]));
    /// let stored: Vec<_> = stored.into_iter().collect::<Result<_, _>>()?;
    ///
    /// let filters = Buffer::copy_all(&stored)?.into_iter().map(AnyFilter::open);
    /// let filters: Vec<AnyFilter> = filters.collect::<Result<_, _>>()?;
    /// assert!(filters[1].contains(b"melon") && !filters[0].contains(b"melon"));
    /// # Ok::<(), cribble::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`].
    #[cfg(target_has_atomic = "ptr")]
    pub fn copy_all(all: &[impl AsRef<[u8]>]) -> Result<Vec<Self>> {
        let lens = all.iter().map(|bytes| bytes.as_ref().len());
        let total = lens.clone().fold(0, |sum, len| len.next_multiple_of(64).saturating_add(sum));
        let mut buffers = Vec::new();
        reserve(&mut buffers, all.len())?;
        for (mut memory, bytes) in Memory::zeroed(total)?.cut(lens).zip(all) {
            memory.bytes_mut().copy_from_slice(bytes.as_ref());
            buffers.push(Self { memory });
        }
        Ok(buffers)
    }

    /// So many zeros, to read a file into through [`bytes_mut`](Self::bytes_mut).
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`].
    pub fn zeroed(len: usize) -> Result<Self> {
        Ok(Self { memory: Memory::zeroed(len)? })
    }

    /// The bytes, to write to.
    #[inline]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        self.memory.bytes_mut()
    }
}

impl Clone for Buffer {
    fn clone(&self) -> Self {
        Self::copy_of(self).unwrap_or_else(|_| {
            alloc::alloc::handle_alloc_error(core::alloc::Layout::for_value::<[u8]>(self))
        })
    }
}

impl Deref for Buffer {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.memory.bytes()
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

pub(crate) fn resize<T>(items: &mut Vec<T>, len: usize, new: impl FnMut() -> T) -> Result<()> {
    reserve(items, len.saturating_sub(items.len())).map(|()| items.resize_with(len, new))
}

/// Makes room for `more` items at the end of `items`.
#[inline]
pub(crate) fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    items.try_reserve(more).map_err(|_| out_of_memory::<T>(items.len().saturating_add(more)))
}

/// As [`reserve`], with none to spare.
pub(crate) fn reserve_exact<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    items.try_reserve_exact(more).map_err(|_| out_of_memory::<T>(items.len().saturating_add(more)))
}

fn out_of_memory<T>(len: usize) -> Error {
    Error::OutOfMemory { bytes: len.saturating_mul(size_of::<T>()) }
}

/// Where a build writes. It knows its size before it writes a byte.
pub(crate) trait Sink {
    /// Gives `len` zeroed bytes to write.
    fn claim(&mut self, len: u64) -> Result<&mut [u8]>;
}

pub(crate) fn addressable(len: u64) -> Result<usize> {
    usize::try_from(len).map_err(|_| Error::TooLarge("a filter must fit in the address space"))
}

impl Sink for Vec<u8> {
    fn claim(&mut self, len: u64) -> Result<&mut [u8]> {
        let (start, len) = (self.len(), addressable(len)?);
        reserve(self, len)?;
        self.resize(start + len, 0);
        Ok(&mut self[start..])
    }
}

impl Sink for Buffer {
    fn claim(&mut self, len: u64) -> Result<&mut [u8]> {
        *self = Self::zeroed(addressable(len)?)?;
        Ok(self.bytes_mut())
    }
}

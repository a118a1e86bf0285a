//! Owned, zeroed memory that is aligned to a cache line, from the heap or on huge pages.

use core::alloc::Layout;
use core::ptr::NonNull;
use core::slice;
use core::sync::atomic::{AtomicBool, Ordering};

use aligned_vec::{AVec, ConstAlign};

use crate::error::{Error, Result};

const ALIGN: usize = 64;

static HUGE_PAGES: AtomicBool = AtomicBool::new(true);

/// Whether this process's filters and scratch ask Linux for transparent huge pages, from now on. By
/// default they do, from 4 MiB up, which spares a large filter's probes most TLB misses.
///
/// Each is then one mapping of its own, which the global allocator does not see, and takes no more
/// memory than it would on the heap. If the kernel refuses the mapping, the heap serves.
///
/// ```
/// // This engine accounts for all memory in its allocator.
/// cribble::set_huge_pages(false);
/// ```
pub fn set_huge_pages(huge: bool) {
    HUGE_PAGES.store(huge, Ordering::Relaxed);
}

/// `len` initialised bytes from `start` belong to this value alone.
pub(crate) struct Memory {
    start: NonNull<u8>,
    len: usize,
    _owner: Owner,
}

/// What gives the bytes back. A probe never asks which it is.
#[expect(dead_code, reason = "they are held to be dropped")]
enum Owner {
    Heap(AVec<u8, ConstAlign<ALIGN>>),
    #[cfg(all(feature = "std", target_os = "linux"))]
    Mapping(super::huge_pages::Mapping),
    /// Memory that was cut up, and is not itself read or written any more.
    #[cfg(target_has_atomic = "ptr")]
    Part(alloc::sync::Arc<Memory>),
}

// SAFETY: it owns its bytes as a `Box<[u8]>` does.
unsafe impl Send for Memory {}
// SAFETY: as above. Only `Atomics` writes through a shared reference, and it lends no plain bytes.
unsafe impl Sync for Memory {}

impl Default for Memory {
    fn default() -> Self {
        Self::zeroed(0).expect("no bytes need no allocation")
    }
}

impl Memory {
    pub(crate) fn zeroed(len: usize) -> Result<Self> {
        #[cfg(all(feature = "std", target_os = "linux"))]
        if HUGE_PAGES.load(Ordering::Relaxed)
            && let Some((mapping, start)) = super::huge_pages::Mapping::new(len)
        {
            return Ok(Self { start, len, _owner: Owner::Mapping(mapping) });
        }
        let (mut heap, refused) = (AVec::new(ALIGN), Error::OutOfMemory { bytes: len });
        // `aligned-vec` does not refuse a size past `isize::MAX` itself.
        Layout::from_size_align(len, ALIGN).map_err(|_| refused.clone())?;
        heap.try_reserve_exact(len).map_err(|_| refused.clone())?;
        let start = NonNull::<u8>::new(heap.as_mut_ptr()).ok_or(refused)?;
        // SAFETY: the vector has room for `len` bytes, and is not touched again until it is dropped.
        unsafe { start.write_bytes(0, len) };
        Ok(Self { start, len, _owner: Owner::Heap(heap) })
    }

    /// Parts of these lengths, each from the start of a cache line, for as long as there is room. The
    /// whole is given back with the last of them.
    #[cfg(target_has_atomic = "ptr")]
    pub(crate) fn cut(self, lens: impl Iterator<Item = usize>) -> impl Iterator<Item = Self> {
        let (whole, mut used) = (alloc::sync::Arc::new(self), 0);
        lens.map_while(move |len| {
            let at = usize::checked_next_multiple_of(used, ALIGN)?;
            used = at.checked_add(len).filter(|&end| end <= whole.len)?;
            // SAFETY: the part lies within the whole, and after every earlier part.
            let start = unsafe { whole.start.add(at) };
            Some(Self { start, len, _owner: Owner::Part(whole.clone()) })
        })
    }

    #[inline(always)]
    pub(crate) fn bytes(&self) -> &[u8] {
        // SAFETY: the bytes are initialised, are ours, and live as long as `self`.
        unsafe { slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }

    #[inline(always)]
    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `bytes`, and `self` is borrowed alone.
        unsafe { slice::from_raw_parts_mut(self.start.as_ptr(), self.len) }
    }
}

/// Memory as lines of words that threads share.
#[cfg(all(target_has_atomic = "32", target_has_atomic = "ptr"))]
pub(crate) struct Atomics(Memory);

#[cfg(all(target_has_atomic = "32", target_has_atomic = "ptr"))]
impl Atomics {
    pub(crate) fn new(memory: Memory) -> Self {
        Self(memory)
    }

    #[inline(always)]
    pub(crate) fn lines(&self) -> &[[core::sync::atomic::AtomicU32; 16]] {
        // SAFETY: the bytes are ours, aligned and initialised, any bits are an `AtomicU32`, and
        // nothing reaches them but through these atomics.
        unsafe { slice::from_raw_parts(self.0.start.as_ptr().cast(), self.0.len / ALIGN) }
    }

    /// Prefetches a line.
    #[inline(always)]
    pub(crate) fn prefetch(&self, line: usize) {
        // SAFETY: an empty slice claims no bytes.
        let start = unsafe { slice::from_raw_parts(self.0.start.as_ptr(), 0) };
        super::prefetch_near(start, ALIGN * line);
    }
}

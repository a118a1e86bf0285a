//! Memory on Linux's transparent huge pages.
//!
//! A probe of a large filter misses the TLB as well as the cache, and 2 MiB pages take the first miss
//! away. Linux keeps that advice with the addresses, so on the heap it would outlive us and swell
//! whatever the host put there next. Such memory is therefore a mapping of our own.

use core::ops::Range;
use core::ptr::{NonNull, null_mut};

use libc::{
    MADV_DONTNEED, MADV_HUGEPAGE, MAP_ANONYMOUS, MAP_FAILED, MAP_PRIVATE, PROT_READ, PROT_WRITE,
};

/// The size of a huge page on x86-64, and on AArch64 with 4 KiB pages.
const HUGE_PAGE: usize = 2 << 20;

/// A multiple of any small page's size.
const PAGE: usize = 64 << 10;

/// The bytes `kept`, counted from `base`, are mapped and are ours.
pub(super) struct Mapping {
    base: NonNull<u8>,
    kept: Range<usize>,
}

impl Mapping {
    /// Maps `len` zeroed bytes from the start of a huge page, and says where that is. Nothing if
    /// they are too few to gain, or if the kernel refuses, as it does past `vm.max_map_count`.
    pub(super) fn new(len: usize) -> Option<(Self, NonNull<u8>)> {
        let len = len.checked_next_multiple_of(PAGE).filter(|_| len >= 2 * HUGE_PAGE)?;
        let total = len.checked_add(HUGE_PAGE)?;
        let (access, kind) = (PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
        // SAFETY: a new anonymous mapping, at an address of the kernel's choice, affects no other.
        let base = unsafe { libc::mmap(null_mut(), total, access, kind, -1, 0) };
        let base = NonNull::new(base.cast::<u8>()).filter(|_| base != MAP_FAILED)?;
        let mut mapping = Self { base, kept: 0..total };
        // Advice for a part would split the mapping in two. So the spare ends go, and all that stays
        // is advised. A huge page must lie within a mapping, so the last few bytes get small ones.
        let start = base.addr().get().wrapping_neg() % HUGE_PAGE;
        if mapping.unmap(start + len..total) {
            mapping.kept.end = start + len;
        }
        if mapping.unmap(0..start) {
            mapping.kept.start = start;
        }
        mapping.advise(MADV_HUGEPAGE);
        let start = NonNull::new(mapping.at(start).cast())?;
        Some((mapping, start))
    }

    fn at(&self, offset: usize) -> *mut libc::c_void {
        self.base.as_ptr().wrapping_add(offset).cast()
    }

    /// Whether the kernel took back these kept bytes, to which no reference may be left.
    fn unmap(&mut self, range: Range<usize>) -> bool {
        // SAFETY: the range is ours, and the callers have lent none of it.
        range.is_empty() || unsafe { libc::munmap(self.at(range.start), range.len()) } == 0
    }

    /// Advice that the kernel declines changes nothing.
    fn advise(&mut self, advice: libc::c_int) {
        // SAFETY: the range is ours, and the callers have lent none of it.
        unsafe { libc::madvise(self.at(self.kept.start), self.kept.len(), advice) };
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // The kernel may have joined this mapping to both neighbours, and at its limit it will not
        // part them again. The addresses are then lost, but the memory need not be.
        if !self.unmap(self.kept.clone()) {
            self.advise(MADV_DONTNEED);
        }
    }
}

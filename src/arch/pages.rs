//! Huge pages. A probe of a large filter misses the TLB as well as the cache, and 2 MiB pages take
//! the first miss away.

/// The size of a huge page on x86-64, and on AArch64 with 4 KiB pages.
pub(crate) const HUGE_PAGE: usize = 2 << 20;

/// Asks Linux to back the whole huge pages within `len` bytes of `start` with huge pages. It acts
/// on pages that are not yet touched. Elsewhere this does nothing.
pub(crate) fn advise_huge_pages(start: *const u8, len: usize) {
    #[cfg(all(feature = "std", target_os = "linux"))]
    {
        let skipped = start.align_offset(HUGE_PAGE);
        let whole = len.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
        if whole > 0 {
            let first = start.wrapping_add(skipped).cast_mut();
            // SAFETY: this advice changes neither the contents of memory nor its protection,
            // whatever the range. If the kernel declines it, the pages just stay small.
            unsafe { libc::madvise(first.cast(), whole, libc::MADV_HUGEPAGE) };
        }
    }
    let _ = (start, len);
}

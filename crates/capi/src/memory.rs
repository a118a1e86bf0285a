//! Which pages large filters lie on.

/// Sets whether memory of 4 MiB or more that cribble allocates from now on, on any thread, asks
/// Linux for transparent huge pages. It does by default.
///
/// Ownership: nothing is kept.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_set_huge_pages(huge: bool) {
    cribble::set_huge_pages(huge);
}

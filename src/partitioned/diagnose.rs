//! Tells a newer release's index from a damaged one, given only the end of the filter.

use super::layout::{Footer, index_checksum, stored_index_checksum};
use crate::error::Error;
use crate::store::{Family, Routing, Trailer, verify};

/// Corrects [`Error::Newer`] where the field that is not known was only damaged.
///
/// The index's checksum covers the trailer as it was written. So if some trailer of this release
/// fits that checksum, this release's format wrote the index, and the trailer has changed since.
#[cold]
pub(super) fn or_damaged(error: Error, bytes: &[u8]) -> Error {
    let Error::Newer(_) = error else { return error };
    let (stored, footer) = (Trailer::of(bytes), Footer::of(bytes));
    let fits = |trailer: Trailer| {
        let start = (bytes.len() as u64).checked_sub(footer.index_len(&trailer));
        start.is_some_and(|start| {
            index_checksum(&bytes[start as usize..], &trailer) == stored_index_checksum(bytes)
        })
    };
    let mut trailers = [Routing::Hash, Routing::Range].into_iter().flat_map(|routing| {
        Family::ALL.into_iter().flat_map(move |family| {
            [0, 1, 2, 4, 8, 16].into_iter().flat_map(move |k| {
                [1, 2].map(|version| Trailer {
                    routing: Some(routing),
                    family,
                    k,
                    version,
                    ..stored
                })
            })
        })
    });
    if verify(bytes).is_err() && trailers.any(|t| Footer::read(bytes, &t).is_ok() && fits(t)) {
        return Error::Damaged("its trailer is not the one that its index was written with");
    }
    error
}

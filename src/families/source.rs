//! Where a probe finds its payload.

use super::Region;
use crate::arch::{Line, pick};

/// What a line that is not there reads as. It says maybe in every family.
#[cold]
pub(crate) fn missing_line<'a>() -> &'a Line {
    &[0xFF; _]
}

/// Stored bytes with one payload or many. Each family's probe is written once, over this.
pub(crate) trait Source<'a>: Copy {
    /// Whether there is one payload, from the first byte.
    const WHOLE: bool;

    fn bytes(self) -> &'a [u8];

    /// A hash's line, in a family whose payload is lines.
    fn line(self, hash: u64) -> &'a Line;

    /// Where a hash's ribbon lies.
    fn region(self, hash: u64) -> Region;

    /// Prefetches what [`line`](Self::line) and [`region`](Self::region) will read.
    #[inline(always)]
    fn prefetch_route(self, _hash: u64) {}
}

/// The [body](crate::store::Trailer::body) of a filter that is not partitioned.
#[derive(Clone, Copy)]
pub(crate) struct Whole<'a> {
    pub bytes: &'a [u8],
    /// Only a ribbon has one.
    pub region: Region,
}

impl<'a> Whole<'a> {
    /// For any family but the ribbons.
    #[inline(always)]
    pub(crate) fn of(bytes: &'a [u8]) -> Self {
        Self { bytes, region: Region::default() }
    }
}

impl<'a> Source<'a> for Whole<'a> {
    const WHOLE: bool = true;

    #[inline(always)]
    fn bytes(self) -> &'a [u8] {
        self.bytes
    }

    #[inline(always)]
    fn line(self, hash: u64) -> &'a Line {
        pick(self.bytes.as_chunks().0, hash).unwrap_or_else(missing_line)
    }

    #[inline(always)]
    fn region(self, _: u64) -> Region {
        Region { start: 0, ..self.region }
    }
}

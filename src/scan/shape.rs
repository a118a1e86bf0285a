//! The settings that a stored scan filter ends with, just before its trailer.
//!
//! ```text
//! | set | point filter of the stems | shape | trailer |
//!
//! 0      8      16       20          24          25         26         27        28       29
//! | step | span | blocks | stem size | stem kind | low bits | shortest | longest | layout |
//! ```
//!
//! The layout's number comes last, so that a later one may have a shape of another length.

use super::key::{Cutter, Stem, TAIL_LEN};
use super::set::Grid;
use crate::error::{Error, Result};
use crate::store::{TRAILER_LEN, le_u32, le_u64};

const LEN: usize = 29;
const LAYOUT: u8 = 1;

/// The bytes of the shape and the trailer.
pub(super) const OVERHEAD: usize = LEN + TRAILER_LEN;

#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub cutter: Cutter,
    pub span: u64,
    pub grid: Grid,
}

impl Shape {
    /// Writes the shape to its place in a filter.
    pub(super) fn write(&self, filter: &mut [u8]) {
        let Cutter { stem, step, shortest, longest } = self.cutter;
        let (kind, size) = match stem {
            Stem::None => (0, 0),
            Stem::Len(len) => (1, len),
            Stem::Until(end) => (2, end.into()),
        };
        let at = filter.len() - OVERHEAD;
        let out = &mut filter[at..][..LEN];
        out[..8].copy_from_slice(&step.to_le_bytes());
        out[8..16].copy_from_slice(&self.span.to_le_bytes());
        out[16..20].copy_from_slice(&self.grid.blocks.to_le_bytes());
        out[20..24].copy_from_slice(&size.to_le_bytes());
        out[24..].copy_from_slice(&[kind, self.grid.low_bits, shortest, longest, LAYOUT]);
    }

    pub(super) fn read(filter: &[u8]) -> Result<Self> {
        let body = &filter[..filter.len().saturating_sub(TRAILER_LEN)];
        if body.last().is_some_and(|&layout| layout != LAYOUT) {
            return Err(Error::Newer("scan layout"));
        }
        let stored: &[u8; LEN] =
            body.last_chunk().ok_or(Error::Damaged("it is too short for a scan filter"))?;
        let impossible = Error::Damaged("its scan settings are impossible");
        let [.., kind, low_bits, shortest, longest, _] = *stored;
        let stem = match (kind, le_u32(stored, 20)) {
            (0, 0) => Stem::None,
            (1, len @ 1..) => Stem::Len(len),
            (2, end @ ..=0xFF) => Stem::Until(end as u8),
            (3.., _) => return Err(Error::Newer("kind of stem")),
            _ => return Err(impossible),
        };
        let (step, span) = (le_u64(stored, 0), le_u64(stored, 8));
        let grid = Grid { blocks: le_u32(stored, 16), low_bits };
        let lengths_fit = shortest <= TAIL_LEN && longest <= TAIL_LEN + 1;
        if step == 0 || span == 0 || !grid.is_valid() || !lengths_fit {
            return Err(impossible);
        }
        Ok(Self { cutter: Cutter { stem, step, shortest, longest }, span, grid })
    }
}

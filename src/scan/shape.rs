//! The settings that a stored scan filter ends with, and where its parts lie.
//!
//! ```text
//! layout 1:  | set | filter of the stems | shape | trailer |
//! layout 2:  | set | filter of the stems | filter of whole keys | counts | shape | trailer |
//!
//! 0      8      16       20          24          25         26         27        28       29
//! | step | span | blocks | stem size | stem kind | low bits | shortest | longest | layout |
//! ```
//!
//! The counts are that filter's length and the set's steps, since the trailer then counts whole keys.
//! The layout's number comes last, so that a later one may have a shape of another length. A
//! description of the keys, if there is one, comes between the shape and the trailer.

use core::ops::Range;

use super::key::{Cutter, TAIL_LEN};
use super::set::Grid;
use super::stem::Stem;
use crate::any::AnyFilter;
use crate::error::{Error, Result};
use crate::store::{MAX_KEYS, TRAILER_LEN, Trailer, le_u32, le_u64};

const LEN: usize = 29;
const STEPS_ALONE: u8 = 1;
const WITH_WHOLES: u8 = 2;

/// The bytes of the shape and the trailer.
pub(super) const OVERHEAD: usize = LEN + TRAILER_LEN;

/// The bytes of the counts that follow a filter of whole keys.
pub(super) const WHOLES_OVERHEAD: usize = 12;

#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub cutter: Cutter,
    pub span: u64,
    pub grid: Grid,
}

impl Shape {
    /// The bytes that [`write`](Self::write) takes.
    pub(super) fn end_len(stems: &[u8], wholes: &[u8]) -> usize {
        stems.len() + wholes.len() + if wholes.is_empty() { 0 } else { WHOLES_OVERHEAD } + LEN
    }

    /// Writes all that lies between the set and the description.
    pub(super) fn write(&self, steps: u32, stems: &[u8], wholes: &[u8], out: &mut [u8]) {
        let Cutter { stem, step, shortest, longest } = self.cutter;
        let (kind, size) = match stem {
            Stem::None => (0, 0),
            Stem::Len(len) => (1, len),
            Stem::Until(end) => (2, end.into()),
            Stem::Through { delimiter, nth } => (3, u32::from_le_bytes([delimiter, nth, 0, 0])),
            Stem::Every(end) => (4, end.into()),
        };
        let (parts, out) = out.split_at_mut(out.len() - LEN);
        parts[..stems.len()].copy_from_slice(stems);
        if let Some((filter, counts)) =
            parts[stems.len()..].split_last_chunk_mut::<WHOLES_OVERHEAD>()
        {
            filter.copy_from_slice(wholes);
            counts[..8].copy_from_slice(&(wholes.len() as u64).to_le_bytes());
            counts[8..].copy_from_slice(&steps.to_le_bytes());
        }
        let layout = if wholes.is_empty() { STEPS_ALONE } else { WITH_WHOLES };
        out[..8].copy_from_slice(&step.to_le_bytes());
        out[8..16].copy_from_slice(&self.span.to_le_bytes());
        out[16..20].copy_from_slice(&self.grid.blocks.to_le_bytes());
        out[20..24].copy_from_slice(&size.to_le_bytes());
        out[24..].copy_from_slice(&[kind, self.grid.low_bits, shortest, longest, layout]);
    }

    fn read(body: &[u8]) -> Result<Self> {
        if body.last().is_some_and(|&layout| layout != STEPS_ALONE && layout != WITH_WHOLES) {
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
            (3, size @ 0x200..=0xFFFF) => {
                Stem::Through { delimiter: size as u8, nth: (size >> 8) as u8 }
            }
            (4, end @ ..=0xFF) => Stem::Every(end as u8),
            (5.., _) => return Err(Error::Newer("kind of stem")),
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

/// A stored filter's shape, and where its parts lie. A part that it lacks has an empty range.
#[derive(Clone)]
pub(super) struct Layout {
    pub shape: Shape,
    /// The distinct pairs of a stem and a step.
    pub steps: u64,
    pub stems: Range<usize>,
    pub wholes: Range<usize>,
}

impl Layout {
    pub(super) fn read(filter: &[u8], trailer: &Trailer) -> Result<Self> {
        let body = trailer.body(filter);
        let layout = Self::find(body, Shape::read(body)?, trailer.keys)
            .filter(|_| trailer.k == 0)
            .ok_or(Error::Damaged("its length does not match its settings"))?;
        let open = |part: &Range<usize>, unreadable| {
            let opened =
                (!part.is_empty()).then(|| AnyFilter::open_unverified(&body[part.clone()]));
            opened.transpose().map_err(|error| match error {
                Error::Newer(_) => error,
                _ => Error::Damaged(unreadable),
            })
        };
        open(&layout.stems, "its filter of stems is unreadable")?;
        match open(&layout.wholes, "its filter of whole keys is unreadable")? {
            Some(wholes) if wholes.key_count() != trailer.keys => {
                Err(Error::Damaged("its counts of keys disagree"))
            }
            _ => Ok(layout),
        }
    }

    fn find(body: &[u8], shape: Shape, keys: u64) -> Option<Self> {
        let parts = &body[..body.len() - LEN];
        let (wholes, steps) = if body.last() == Some(&WITH_WHOLES) {
            let (rest, counts) = parts.split_last_chunk::<WHOLES_OVERHEAD>()?;
            let len = usize::try_from(le_u64(counts, 0)).ok().filter(|&len| len > 0)?;
            (rest.len().checked_sub(len)?..rest.len(), le_u32(counts, 8).into())
        } else {
            (parts.len()..parts.len(), keys)
        };
        let set_len = (steps <= MAX_KEYS).then(|| shape.grid.len(steps))?;
        let stems = usize::try_from(set_len).ok().filter(|&len| len <= wholes.start)?..wholes.start;
        let counted = u64::from(le_u32(body, 4 * shape.grid.blocks as usize));
        let has_stems = shape.cutter.stem != Stem::None && steps > 0;
        let fits = steps == counted && stems.is_empty() != has_stems;
        fits.then_some(Self { shape, steps, stems, wholes })
    }
}

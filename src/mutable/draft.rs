//! The size of a filter that changes, and the bytes that it keeps.

use alloc::format;

use super::fill::Fill;
use crate::arch::Line;
use crate::error::{Error, Result};
use crate::families::{BlockedBloom, Design, LINE, with_design};
use crate::spec::Spec;
use crate::store::{
    Buffer, Family, TRAILER_LEN, Trailer, addressable, body, check_key_count, verify,
};

/// The lines that `spec` gives `capacity` keys, rounded up to four significant binary digits. That
/// costs less than an eighth, and lets the count be halved until it is below 16.
pub(super) fn lines_for(spec: &Spec, capacity: u64) -> Result<u64> {
    if spec.family() != Family::Blocked || spec.partition_bytes().is_some() {
        return Err(Error::InvalidSpec(format!(
            "a filter that changes takes a blocked spec without partitions, not {spec}"
        )));
    }
    check_key_count(capacity)?;
    let goal = spec.goal(capacity, TRAILER_LEN as u64)?;
    let lines = spec.payload_len(capacity, goal) / LINE as u64;
    Ok(lines.next_multiple_of(1 << lines.ilog2().saturating_sub(3)))
}

pub(super) fn must_match(what: &'static str, expected: u64, found: u64) -> Result<()> {
    if expected == found { Ok(()) } else { Err(Error::Mismatch { what, expected, found }) }
}

/// The trailer of stored bytes that are whole and of this `family` (blocked or counting) and
/// `hash_tag`. The checksum is never skipped, since sealing would pass any damage off as sound.
pub(super) fn read(stored: &[u8], family: Family, hash_tag: u8) -> Result<Trailer> {
    verify(stored)?;
    let trailer = Trailer::read(stored)?;
    if trailer.family != family || trailer.routing.is_some() {
        return Err(trailer.wrong_kind(family.name()));
    }
    with_design!(family, |D| D::check(body(stored), trailer.k))?;
    must_match("hash tag", hash_tag.into(), trailer.hash_tag.into())?;
    Ok(trailer)
}

/// A payload with room for its trailer, so that storing it copies nothing.
#[derive(Clone, Debug)]
pub(super) struct Draft {
    pub bytes: Buffer,
    /// What is true now. The trailer in `bytes` is stale until it is sealed.
    pub trailer: Trailer,
}

impl Draft {
    pub(super) fn zeroed(payload_len: u64, trailer: Trailer) -> Result<Self> {
        let len = addressable(payload_len + TRAILER_LEN as u64)?;
        Ok(Self { bytes: Buffer::zeroed(len)?, trailer })
    }

    pub(super) fn open(stored: &[u8], family: Family, hash_tag: u8) -> Result<Self> {
        let trailer = read(stored, family, hash_tag)?;
        Ok(Self { bytes: Buffer::copy_of(stored)?, trailer })
    }

    /// For a draft of the blocked family.
    pub(super) fn lines(&self) -> impl Iterator<Item = Line> {
        self.bytes.as_chunks().0.iter().copied()
    }

    #[inline]
    pub(super) fn payload_mut(&mut self) -> &mut [u8] {
        let len = self.bytes.len() - TRAILER_LEN;
        &mut self.bytes.bytes_mut()[..len]
    }

    /// For a draft of the blocked family: takes the repeats out of its key count.
    pub(super) fn recount(&mut self) {
        self.trailer.keys = Fill::of(self.lines(), self.trailer.k).to_store(self.trailer.keys);
    }

    pub(super) fn seal(&mut self) -> &[u8] {
        self.trailer.seal(self.bytes.bytes_mut());
        &self.bytes
    }

    /// For a draft of the blocked family.
    pub(super) fn freeze(mut self) -> BlockedBloom {
        self.seal();
        BlockedBloom::open_unverified(self.bytes).expect("its size and k were checked when made")
    }
}

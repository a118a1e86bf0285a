//! The size of a filter that changes, and the bytes that it keeps.

use alloc::format;

use super::fill::Fill;
use crate::arch::Line;
use crate::error::{Error, Result};
use crate::families::{BlockedBloom, Design, LINE, with_design};
use crate::spec::Spec;
use crate::store::{
    Buffer, Description, Family, TRAILER_LEN, Trailer, addressable, check_key_count, verify,
};

/// The lines that `spec` gives `capacity` keys, rounded up to four significant binary digits. That
/// costs less than an eighth, and lets the count be halved until it is below 16.
pub(super) fn lines_for(spec: &Spec, capacity: u64) -> Result<u64> {
    if spec.family() != Family::Blocked
        || spec.partition_bytes().is_some()
        || spec.prefixes().is_some()
    {
        return Err(Error::InvalidSpec(format!(
            "a filter that changes takes a blocked spec without partitions or prefixes, not {spec}"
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

/// The keys that set half the bits of so many lines, which is where `k` bits a key serve best.
fn natural_capacity(lines: usize, k: u8) -> u64 {
    (512.0 * lines as f64 * core::f64::consts::LN_2 / f64::from(k)) as u64
}

/// A payload with room for its description and its trailer, so that storing it copies nothing.
#[derive(Clone, Debug)]
pub(super) struct Draft {
    bytes: Buffer,
    /// What is true now. The tail of `bytes` is stale until it is sealed.
    pub trailer: Trailer,
    description: Description,
    pub capacity: u64,
}

impl Draft {
    pub(super) fn zeroed(payload_len: u64, trailer: Trailer, capacity: u64) -> Result<Self> {
        Self::described(payload_len, trailer, capacity, Description::default())
    }

    pub(super) fn described(
        payload_len: u64,
        trailer: Trailer,
        capacity: u64,
        description: Description,
    ) -> Result<Self> {
        let trailer = trailer.describing(&description);
        let bytes = Buffer::zeroed(addressable(payload_len + trailer.tail_len() as u64)?)?;
        Ok(Self { bytes, trailer, description, capacity })
    }

    /// Copies a whole filter of this `family` (blocked or counting) and `hash_tag`, whose blocks have
    /// `block` bytes. The checksum is never skipped, since sealing would pass any damage off as sound.
    pub(super) fn open(stored: &[u8], family: Family, block: usize, hash_tag: u8) -> Result<Self> {
        verify(stored)?;
        let trailer = Trailer::read(stored)?;
        if trailer.family != family || trailer.routing.is_some() {
            return Err(trailer.wrong_kind(family.name()));
        }
        let payload = trailer.body(stored);
        with_design!(family, |D| D::check(payload, trailer.k))?;
        must_match("hash tag", hash_tag.into(), trailer.hash_tag.into())?;
        let description = Description::of(trailer.described(stored).columns(), trailer.keys)?;
        let capacity = natural_capacity(payload.len() / block, trailer.k);
        let mut draft = Self::described(payload.len() as u64, trailer, capacity, description)?;
        draft.payload_mut().copy_from_slice(payload);
        Ok(draft)
    }

    pub(super) fn description(&self) -> &Description {
        &self.description
    }

    #[inline]
    pub(super) fn took_bytes(&mut self) {
        self.description.took_bytes();
    }

    /// A description of another length moves the payload, which mostly happens while it is empty.
    pub(super) fn set_description(&mut self, description: Description) -> Result<()> {
        if description.len() == self.description.len() {
            self.description = description;
        } else {
            let len = self.payload().len() as u64;
            let mut moved = Self::described(len, self.trailer, self.capacity, description)?;
            // Pages that hold only zeros are left untouched, and so take no memory.
            let pages = moved.payload_mut().chunks_mut(4096).zip(self.payload().chunks(4096));
            pages.filter(|(to, from)| to != from).for_each(|(to, from)| to.copy_from_slice(from));
            *self = moved;
        }
        Ok(())
    }

    pub(super) fn clear(&mut self) {
        self.payload_mut().fill(0);
        self.trailer.keys = 0;
        self.description.forget_kinds();
    }

    pub(super) fn stored_len(&self) -> usize {
        self.bytes.len()
    }

    /// For a draft of the blocked family.
    pub(super) fn lines(&self) -> impl Iterator<Item = Line> {
        self.payload().as_chunks().0.iter().copied()
    }

    #[inline(always)]
    pub(super) fn payload(&self) -> &[u8] {
        self.trailer.body(&self.bytes)
    }

    #[inline]
    pub(super) fn payload_mut(&mut self) -> &mut [u8] {
        let len = self.payload().len();
        &mut self.bytes.bytes_mut()[..len]
    }

    /// For a draft of the blocked family: takes the repeats out of its key count.
    pub(super) fn recount(&mut self) {
        self.trailer.keys = Fill::of(self.lines(), self.trailer.k).to_store(self.trailer.keys);
    }

    pub(super) fn seal(&mut self) -> &[u8] {
        self.trailer.seal_described(&self.description, self.bytes.bytes_mut());
        &self.bytes
    }

    /// For a draft of the blocked family.
    pub(super) fn freeze(mut self) -> BlockedBloom {
        self.seal();
        BlockedBloom::open_unverified(self.bytes).expect("its size and k were checked when made")
    }
}

//! Damage to valid bytes, which reaches far more code than bytes made from nothing.

use libfuzzer_sys::arbitrary::{self, Arbitrary};
use xxhash_rust::xxh3::xxh3_64;

/// One change.
#[derive(Arbitrary, Debug)]
pub struct Edit {
    /// Every format here keeps its parameters at the end. The shift makes short distances likely.
    from_end: u16,
    shift: u8,
    change: Change,
}

#[derive(Arbitrary, Debug)]
enum Change {
    Set(u8),
    Add(i8),
    Write([u8; 4]),
    Insert(Vec<u8>),
    Remove(u8),
    KeepFrom,
    KeepUpTo,
}

impl Edit {
    /// Whether it changes at most four bytes and moves none, which any checksum catches.
    pub fn is_small(&self) -> bool {
        matches!(self.change, Change::Set(_) | Change::Add(_) | Change::Write(_))
    }
}

/// A copy with the edits made in turn.
pub fn edited(valid: &[u8], edits: &[Edit]) -> Vec<u8> {
    let mut bytes = valid.to_vec();
    for Edit { from_end, shift, change } in edits {
        let Some(last) = bytes.len().checked_sub(1) else { break };
        let at = last - usize::from(from_end >> (shift % 12)) % bytes.len();
        match change {
            Change::Set(byte) => bytes[at] = *byte,
            Change::Add(step) => bytes[at] = bytes[at].wrapping_add_signed(*step),
            Change::Write(new) => bytes[at..].iter_mut().zip(new).for_each(|(b, new)| *b = *new),
            Change::Insert(new) => drop(bytes.splice(at..at, new.iter().copied())),
            Change::Remove(len) => drop(bytes.drain(at.saturating_sub((*len).into())..at)),
            Change::KeepFrom => drop(bytes.drain(..at)),
            Change::KeepUpTo => bytes.truncate(at),
        }
    }
    // With no spare capacity, the sanitizer sees a read of one byte too many.
    bytes.shrink_to_fit();
    bytes
}

/// Makes a cribble filter's checksum right again, so that it hides no code.
pub fn reseal(bytes: &mut [u8]) {
    if let Some((covered, checksum)) = bytes.split_last_chunk_mut() {
        *checksum = xxh3_64(covered).to_le_bytes();
    }
}

//! The layout of a blocked-xor line, and its probe.
//!
//! A line is eight little-endian 64-bit words. The top byte of the last is its header, which gives
//! a width and a seed. Each word is cut into slots of that width, from its low end. Nibble `j` of a
//! key's hash picks one slot of word `j`, or none, and the key may be in the set if the XOR of its
//! picks equals its fingerprint.
//!
//! ```text
//! word 0   | slot 0 | slot 1 | slot 2 | ... | slot s-1 | spare |
//!  ...
//! word 7   | slot 0 | slot 1 | slot 2 | ... |    | header      |   it overlaps the last slot
//! ```
//!
//! A pick is a shift of the word, and "none" is a shift by 64. So a probe looks all eight shifts up
//! in a 16-byte table that the header selects, shifts, and XORs the words together.

use crate::arch::{Lanes, Line, Simd};

/// The widths, narrowest first. Each is the widest that gives a word so many slots.
const WIDTHS: [u8; 12] = [0, 4, 5, 6, 7, 8, 9, 10, 12, 16, 21, 31];

pub(crate) const SEEDS: u8 = 8;

/// A width, by its place in [`WIDTHS`]. Rung 0 checks no bit, and so says maybe to everything.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Rung(pub u8);

impl Rung {
    pub(crate) const COUNT: usize = WIDTHS.len();

    pub(crate) const fn width(self) -> u32 {
        WIDTHS[self.0 as usize] as u32
    }

    /// The slots in a word. A nibble has sixteen values, and one must be left for "none": without
    /// that, the slots of every word would add up to the same sum, and seven would be wasted.
    pub(crate) const fn slots(self) -> u32 {
        match self.width() {
            0 => 0,
            4 => 15,
            width => 64 / width,
        }
    }

    /// The most keys that can have a solution: the header takes one slot.
    pub(crate) const fn capacity(self) -> usize {
        (8 * self.slots() as usize).saturating_sub(1)
    }

    /// The widest that has room for so many keys, or else rung 0.
    #[inline]
    pub(crate) const fn widest_for(keys: usize) -> Self {
        // By the slots that a word needs.
        const WIDEST: [u8; 15] = [11, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 2, 1, 1, 1];
        Self(if keys / 8 < WIDEST.len() { WIDEST[keys / 8] } else { 0 })
    }

    /// Headers are even, so that a probe reaches its table by an address scaled by eight.
    pub(crate) const fn header(self, seed: u8) -> u8 {
        16 * self.0 + 2 * seed
    }

    /// The slot that a nibble picks once it is multiplied by [`multiplier`], where
    /// [`slots`](Self::slots) itself means none. Neighbours share a slot, and each seed makes other
    /// nibbles neighbours, which is what gives it other equations.
    pub(super) const fn slot(self, nibble: u32) -> u32 {
        nibble % 16 * (self.slots() + 1) / 16
    }
}

pub(super) const fn multiplier(seed: u8) -> u32 {
    2 * seed as u32 + 1
}

/// The line of no keys. Every nibble picks the start of its word, and the one bit that is checked
/// is set in the sum and in no fingerprint.
pub(crate) const EMPTY: Line = {
    let mut line = [0; 64];
    (line[3], line[63]) = (0x80, 16 * Rung::COUNT as u8);
    line
};

/// What each header means. One that means nothing has no mask, and says maybe.
#[repr(C, align(64))]
pub(super) struct Tables {
    /// From byte `8 * header`, the shift for each nibble. That of nibble 0 is always 0.
    pub shifts: [u8; 8 * 256 + 64],
    /// The bits of the fingerprint that are checked.
    masks: [u32; 256],
}

pub(super) static TABLES: Tables = {
    let mut tables = Tables { shifts: [0; _], masks: [0; _] };
    let mut header = 16;
    while header < 16 * Rung::COUNT {
        let (rung, seed) = (Rung(header as u8 / 16), header as u8 % 16 / 2);
        tables.masks[header] = (1 << rung.width()) - 1;
        let mut nibble = 0;
        while nibble < 16 {
            let slot = rung.slot(nibble * multiplier(seed));
            let shift = if slot == rung.slots() { 64 } else { slot * rung.width() };
            tables.shifts[8 * header + nibble as usize] = shift as u8;
            nibble += 1;
        }
        header += 2;
    }
    tables.masks[EMPTY[63] as usize] = 1 << 31;
    tables
};

#[inline(always)]
pub(super) fn shifts(line: &Line) -> &'static [u8; 16] {
    let from = &TABLES.shifts[8 * usize::from(line[63])..];
    from.first_chunk().expect("the table has room for the last header")
}

#[inline(always)]
pub(super) fn mask(line: &Line) -> u32 {
    TABLES.masks[usize::from(line[63])]
}

/// 31 bits. The hash's top bits are the same throughout a line and its low ones are the picks, so
/// the fingerprint is taken from the middle of a product, where they are all mixed.
#[inline(always)]
pub(super) fn fingerprint(hash: u64) -> u32 {
    (hash.wrapping_mul(MIXER.into()) >> 33) as u32
}

const MIXER: u32 = 0x7FEB_352D;

/// [`fingerprint`] in each lane, from the halves of the hashes.
#[inline(always)]
pub(super) fn fingerprints<L: Lanes>(s: L, low: L::V, high: L::V) -> L::V {
    s.shr::<1>(s.add(s.mul_high(low, MIXER), s.mul(high, s.splat(MIXER))))
}

/// The chance that an absent key passes a line.
#[inline]
pub(crate) fn rate(line: &Line) -> f64 {
    if line[63] == EMPTY[63] { 0.0 } else { 1.0 / (f64::from(mask(line)) + 1.0) }
}

/// Whether a key's equation holds, given the XOR of its picks.
#[inline(always)]
pub(super) fn holds(line: &Line, hash: u64, sum: u32) -> bool {
    (sum ^ fingerprint(hash)) & mask(line) == 0
}

#[inline(always)]
pub(crate) fn test<S: Simd>(s: S, line: &Line, hash: u64) -> bool {
    holds(line, hash, s.xor_of_picks(line, shifts(line), hash as u32))
}

/// A bit for each key that passes.
#[inline(always)]
pub(crate) fn test_eight<S: Simd>(s: S, lines: [&Line; 8], hashes: &[u64; 8]) -> u8 {
    let (mut tables, mut masks, mut fingerprints) = ([&[0; 16]; 8], [0; 8], [0; 8]);
    for key in 0..8 {
        (tables[key], masks[key]) = (shifts(lines[key]), mask(lines[key]));
        fingerprints[key] = fingerprint(hashes[key]);
    }
    let wrong = s.xor(s.xors_of_picks(lines, tables, hashes), s.load(&fingerprints));
    s.signs(s.eq(s.and(wrong, s.load(&masks)), s.splat(0))) as u8
}

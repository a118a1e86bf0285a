//! Solves the equations of many blocked-xor lines at once, a line to a lane.
//!
//! A row is up to five 32-bit words. In coefficient word `q`, bit `4 * j + i` stands for slot
//! `4 * q + i` of the line's word `j`. The fingerprint is the last word. If the last coefficient word
//! uses only two bits of each nibble, the fingerprint moves into the other two, which saves a word.

use super::elimination::{self, BLOCK, LAST, Row, WORDS};
use super::xor_line::{Rung, fingerprints, multiplier};
use crate::arch::{Lanes, Line, MOST_LANES};

/// The most rows: a line's keys and its header.
pub(crate) const ROWS: usize = Rung(1).capacity() + 1;

/// One lane's task.
#[derive(Clone, Copy)]
pub(crate) struct System<'a> {
    /// Its keys, and then any numbers.
    pub hashes: &'a [u64; ROWS],
    /// The rung has room for so many.
    pub len: u8,
    pub seed: u8,
}

/// Where a rung's rows keep what.
#[derive(Clone, Copy)]
struct Packing {
    rung: Rung,
    /// The first coefficient word, and the end of them.
    first: usize,
    end: usize,
}

impl Packing {
    const LOW_PAIRS: u32 = 0x3333_3333;

    fn of(rung: Rung) -> Self {
        let shares = matches!(rung.slots() % 4, 1 | 2) && rung.width() <= 16;
        let end = LAST + usize::from(shares);
        Self { rung, first: end - rung.slots().div_ceil(4) as usize, end }
    }

    /// The bits of the last word that are coefficients.
    fn coefficients(self) -> u32 {
        if self.end == WORDS { Self::LOW_PAIRS } else { 0 }
    }

    /// A fingerprint as it lies in the last word.
    #[inline(always)]
    fn pack<L: Lanes>(self, s: L, value: L::V) -> L::V {
        let value = s.and(value, s.splat((1 << self.rung.width()) - 1));
        if self.end == LAST {
            return value;
        }
        s.and_not(s.or(value, s.shl::<18>(value)), s.splat(Self::LOW_PAIRS))
    }
}

/// The memory in which systems of one width are solved, and the latest solutions.
pub(crate) struct Solver<L: Lanes> {
    s: L,
    rows: [Row<L>; ROWS],
    /// For each bit of the fingerprint, that bit of every slot, laid out as coefficients are.
    planes: [Row<L>; 31],
    /// The low halves of the lines' eight words, and the high ones.
    halves: [[L::V; 8]; 2],
    ranks: L::V,
    contradictions: L::V,
}

impl<L: Lanes> Solver<L> {
    #[inline(always)]
    pub(crate) fn new(s: L) -> Self {
        let zero = s.splat(0);
        let (rows, planes, halves) = ([[zero; _]; _], [[zero; _]; _], [[zero; _]; _]);
        Self { s, rows, planes, halves, ranks: zero, contradictions: zero }
    }

    /// Solves the first of `systems`, one for each lane.
    #[inline(always)]
    pub(crate) fn solve(&mut self, rung: Rung, systems: &[System; MOST_LANES]) {
        let (s, packing) = (self.s, Packing::of(rung));
        let len = self.set_up(packing, systems);
        let planes = &mut self.planes[..rung.width() as usize];
        for (bit, plane) in planes.iter_mut().enumerate() {
            *plane = [s.splat(0); _];
            plane[LAST] = packing.pack(s, s.splat(1 << bit));
        }
        let (blocks, coefficients) = (self.rows[..len].as_chunks_mut().0, packing.coefficients());
        (self.ranks, self.contradictions) =
            elimination::solve(s, blocks, packing.first, s.splat(coefficients), planes);
        self.lay_out(packing);
        let headers = s.each(|lane| u32::from(rung.header(systems[lane].seed)) << 24);
        self.halves[1][7] = s.or(self.halves[1][7], headers);
    }

    /// How many of a lane's keys gave independent equations, if they have a solution.
    #[inline(always)]
    pub(crate) fn rank(&self, lane: usize) -> Option<usize> {
        let is_solved = self.s.lane(&self.contradictions, lane) == 0;
        // The header's equation is no key's.
        is_solved.then(|| self.s.lane(&self.ranks, lane) as usize - 1)
    }

    /// The line of a lane that has a solution.
    #[inline(always)]
    pub(crate) fn line(&self, lane: usize) -> Line {
        let mut line = [0; _];
        for (i, bytes) in line.as_chunks_mut().0.iter_mut().enumerate() {
            *bytes = self.s.lane(&self.halves[i % 2][i / 2], lane).to_le_bytes();
        }
        line
    }

    /// Writes a row for each key, one for the header, and rows of zeros up to a whole block. Returns
    /// how many those are.
    #[cfg_attr(not(unoptimised), inline(always))]
    fn set_up(&mut self, packing: Packing, systems: &[System; MOST_LANES]) -> usize {
        let (s, Packing { rung, first, end }) = (self.s, packing);
        let most = systems[..L::LANES].iter().map(|system| system.len).max().unwrap_or(0).into();
        let (nibbles, times) =
            (s.splat(0x0F0F_0F0F), s.each(|lane| multiplier(systems[lane].seed)));
        let mut left = s.each(|lane| systems[lane].len.into());
        for (at, pair) in (0..usize::div_ceil(most, 2)).zip(self.rows.as_chunks_mut::<2>().0) {
            let halves = s.halves(
                #[inline(always)]
                |lane| &systems[lane].hashes.as_chunks().0[at],
            );
            for (row, &[low, high]) in pair.iter_mut().zip(halves.as_chunks().0) {
                left = s.sub(left, s.splat(1));
                // No product reaches the next byte.
                let even = s.and(s.mul(s.and(low, nibbles), times), nibbles);
                let odd = s.and(s.mul(s.and(s.shr::<4>(low), nibbles), times), nibbles);
                // Past a lane's keys every nibble is 15, which picks no slot.
                row[0] = s.or(s.or(even, s.shl::<4>(odd)), s.spread_sign(left));
                let fingerprints = packing.pack(s, fingerprints(s, low, high));
                row[LAST] = s.and_not(fingerprints, s.spread_sign(left));
            }
        }
        let len = (most + 1).next_multiple_of(BLOCK);
        let (rows, rest) = self.rows[..len].split_at_mut(most);
        // Word 0 holds the nibbles until the last.
        for (w, table) in (first..end).zip(&ONE_HOT[usize::from(rung.0)]).rev() {
            let kept = s.splat(if w == LAST { !0 } else { 0 });
            for row in &mut *rows {
                let even = s.lookup(table, s.and(row[0], nibbles));
                let odd = s.lookup(table, s.and(s.shr::<4>(row[0]), nibbles));
                row[w] = s.or(s.and(row[LAST], kept), s.or(even, s.shl::<4>(odd)));
            }
        }

        // Rows are sparse, so it would take most of them to use up the first word in every lane.
        // Adding the later half to the earlier changes no solution, and does it in little over 32.
        let (earlier, later) = rows.split_at_mut(most.div_ceil(2));
        for w in first..WORDS {
            for (row, other) in earlier.iter_mut().zip(&*later) {
                row[w] = s.xor(row[w], other[w]);
            }
        }

        // The last slot of the last word must be what the header makes it.
        rest.fill([s.splat(0); _]);
        let slot = rung.slots() - 1;
        let known = |seed| (u64::from(rung.header(seed)) << 56 >> (slot * rung.width())) as u32;
        rest[0][LAST] = packing.pack(s, s.each(|lane| known(systems[lane].seed)));
        rest[0][end - 1] = s.or(rest[0][end - 1], s.splat(1 << (28 + slot % 4)));
        len
    }

    /// Turns the planes into words. A plane has a nibble for each word, so one bit of all eight moves
    /// at once: first to a vector for each nibble of a word, and then by a transposition.
    #[cfg_attr(not(unoptimised), inline(always))]
    fn lay_out(&mut self, Packing { rung, first, .. }: Packing) {
        let (s, mut at) = (self.s, 0);
        self.halves = [[s.splat(0); _]; _];
        for slot in 0..rung.slots() {
            for plane in &self.planes[..rung.width() as usize] {
                let bits = s.shr_each(plane[first + slot as usize / 4], s.splat(slot % 4));
                let bits = s.shl_each(s.and(bits, s.splat(0x1111_1111)), s.splat(at % 4));
                let nibbles = &mut self.halves.as_flattened_mut()[at as usize / 4];
                (*nibbles, at) = (s.or(*nibbles, bits), at + 1);
            }
        }
        for half in &mut self.halves {
            swap_corners::<L, 16>(s, half, 0x0000_FFFF);
            swap_corners::<L, 8>(s, half, 0x00FF_00FF);
            swap_corners::<L, 4>(s, half, 0x0F0F_0F0F);
        }
    }
}

/// One round of transposing eight rows of eight nibbles: in each square of twice `BITS` bits a side,
/// two opposite quarters change places.
#[inline(always)]
fn swap_corners<L: Lanes, const BITS: i32>(s: L, rows: &mut [L::V; 8], low: u32) {
    let apart = BITS as usize / 4;
    for i in 0..4 {
        let (a, b) = (i + i / apart * apart, i + i / apart * apart + apart);
        let differ = s.and(s.xor(s.shr::<BITS>(rows[a]), rows[b]), s.splat(low));
        (rows[a], rows[b]) = (s.xor(rows[a], s.shl::<BITS>(differ)), s.xor(rows[b], differ));
    }
}

/// For each rung and coefficient word, the bit that a multiplied nibble sets.
static ONE_HOT: [[[u8; 16]; 4]; Rung::COUNT] = {
    let (mut tables, mut entry) = ([[[0; 16]; 4]; Rung::COUNT], 0);
    while entry < 16 * Rung::COUNT {
        let (rung, nibble) = (Rung((entry / 16) as u8), entry % 16);
        let slot = rung.slot(nibble as u32);
        if slot < rung.slots() {
            tables[entry / 16][slot as usize / 4][nibble] = 1 << (slot % 4);
        }
        entry += 1;
    }
    tables
};

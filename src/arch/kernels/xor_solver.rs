//! Solves the equations of eight blocked-xor lines at once, a line to a lane.
//!
//! Every lane takes the same steps whatever its pivots are, so Gaussian elimination needs no search,
//! no shuffle and no branch on a key. Each row in turn becomes the pivot of its lowest set bit, and
//! that column is cleared from all later rows. Which columns get pivots depends only on the set of
//! equations, so with the free slots left zero, keys in any order give the same line.
//!
//! A row is up to five 32-bit words. In coefficient word `q`, bit `4 * j + i` stands for slot
//! `4 * q + i` of the line's word `j`. The fingerprint is the last word. If the last coefficient word
//! uses only two bits of each nibble, the fingerprint moves into the other two, which saves a word.

use super::xor_line::{Rung, fingerprint, multiplier};
use crate::arch::{Line, Simd};

const WORDS: usize = 5;
const LAST: usize = WORDS - 1;

/// Rows that become pivots together, so that the others are loaded and stored once for them all.
const BLOCK: usize = 4;

/// One row of eight systems. A short row lies at the end.
#[derive(Clone, Copy)]
#[repr(align(32))]
struct Row([[u32; 8]; WORDS]);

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

    #[inline(always)]
    fn pack<S: Simd>(self, s: S, value: S::V) -> S::V {
        let value = s.and(value, s.splat((1 << self.rung.width()) - 1));
        if self.end == LAST {
            return value;
        }
        s.and_not(s.or(value, s.shl::<18>(value)), s.splat(Self::LOW_PAIRS))
    }

    #[inline(always)]
    fn unpack<S: Simd>(self, s: S, word: S::V) -> S::V {
        if self.end == LAST {
            return word;
        }
        let word = s.and_not(word, s.splat(Self::LOW_PAIRS));
        s.and(s.or(word, s.shr::<18>(word)), s.splat(0xFFFF))
    }
}

/// Eight systems of one width.
pub(crate) struct Systems {
    rows: [Row; 120],
    len: usize,
}

impl Systems {
    pub(crate) fn new() -> Self {
        Self { rows: [Row([[0; 8]; WORDS]); _], len: 0 }
    }

    /// Solves for each lane's keys, which the rung has room for, under that lane's seed. Returns
    /// for each lane that has a solution how many of its equations were independent.
    #[inline(always)]
    pub(crate) fn solve<S: Simd>(
        &mut self,
        s: S,
        rung: Rung,
        keys: [&[u64]; 8],
        seeds: [u8; 8],
    ) -> [Option<u32>; 8] {
        let packing = Packing::of(rung);
        self.set_up(s, packing, keys, seeds);
        let (rows, coefficients) = (&mut self.rows[..self.len], s.splat(packing.coefficients()));
        for from in (0..rows.len()).step_by(BLOCK) {
            let (block, later) =
                rows[from..].split_first_chunk_mut().expect("rows are whole blocks");
            // As pivots use up the first words, the rows that are left get shorter.
            let mut first = packing.first;
            while first < LAST {
                let mut any = s.splat(0);
                for row in &*block {
                    any = s.or(any, s.load(&row.0[first]));
                }
                if !is_zero(s, any) {
                    break;
                }
                first += 1;
            }
            match WORDS - first {
                1 => pivot_on::<S, 1>(s, block, later, coefficients),
                2 => pivot_on::<S, 2>(s, block, later, coefficients),
                3 => pivot_on::<S, 3>(s, block, later, coefficients),
                4 => pivot_on::<S, 4>(s, block, later, coefficients),
                _ => pivot_on::<S, 5>(s, block, later, coefficients),
            }
        }
        match packing.end - packing.first {
            1 => self.substitute::<S, 1>(s, packing),
            2 => self.substitute::<S, 2>(s, packing),
            3 => self.substitute::<S, 3>(s, packing),
            _ => self.substitute::<S, 4>(s, packing),
        }
    }

    /// Writes a row for each key, one for the header, and rows of zeros up to a whole block.
    #[inline(always)]
    fn set_up<S: Simd>(&mut self, s: S, packing: Packing, keys: [&[u64]; 8], seeds: [u8; 8]) {
        let (Packing { rung, first, end }, zero) = (packing, s.splat(0));
        let most = keys.iter().map(|keys| keys.len()).max().unwrap_or(0);
        self.len = (most + 1).next_multiple_of(BLOCK);
        let (rows, rest) = self.rows[..self.len].split_at_mut(most);
        for lane in 0..8 {
            for (row, &hash) in rows.iter_mut().zip(keys[lane]) {
                (row.0[0][lane], row.0[LAST][lane]) = (hash as u32, fingerprint(hash));
            }
        }

        let (nibbles, times) = (s.splat(0x0F0F_0F0F), s.load(&seeds.map(multiplier)));
        let mut left = s.load(&keys.map(|keys| keys.len() as u32));
        for row in &mut *rows {
            left = s.sub(left, s.splat(1));
            let (pattern, past_end) = (s.load(&row.0[0]), s.spread_sign(left));
            // No product reaches the next byte.
            let even = s.and(s.mul(s.and(pattern, nibbles), times), nibbles);
            let odd = s.and(s.mul(s.and(s.shr::<4>(pattern), nibbles), times), nibbles);
            let mut word = packing.pack(s, s.load(&row.0[LAST]));
            row.0[LAST] = s.lanes(s.and_not(word, past_end));
            for (w, table) in (first..end).zip(&ONE_HOT[usize::from(rung.0)]) {
                let picked = s.or(s.lookup(table, even), s.shl::<4>(s.lookup(table, odd)));
                word = if w == LAST { s.or(s.load(&row.0[LAST]), picked) } else { picked };
                row.0[w] = s.lanes(s.and_not(word, past_end));
            }
        }

        // Rows are sparse, so it would take most of them to use up the first word in every lane.
        // Adding the later half to the earlier changes no solution, and does it in little over 32.
        let (earlier, later) = rows.split_at_mut(most.div_ceil(2));
        for (row, other) in earlier.iter_mut().zip(later) {
            for w in 0..WORDS {
                row.0[w] = s.lanes(s.xor(s.load(&row.0[w]), s.load(&other.0[w])));
            }
        }

        // The last slot of the last word must be what the header makes it.
        rest.fill(Row([s.lanes(zero); WORDS]));
        let slot = rung.slots() - 1;
        let known = |seed| (u64::from(rung.header(seed)) << 56 >> (slot * rung.width())) as u32;
        rest[0].0[LAST] = s.lanes(packing.pack(s, s.load(&seeds.map(known))));
        rest[0].0[end - 1].iter_mut().for_each(|word| *word |= 1 << (28 + slot % 4));
    }

    /// Finds the pivots' values from the last row back, for rows of `C` coefficient words. Leaves in
    /// each row the word that has its pivot, the shift of that word's first slot, and the value.
    #[inline(always)]
    fn substitute<S: Simd, const C: usize>(&mut self, s: S, packing: Packing) -> [Option<u32>; 8] {
        let (zero, width) = (s.splat(0), packing.rung.width());
        let (mut contradictions, mut independent) = (zero, s.splat(self.len as u32 - 1));
        // For each bit of the fingerprint, that bit of every slot, laid out as coefficients are.
        let mut solution = [[zero; C]; 31];
        let solution = &mut solution[..width as usize];
        for row in self.rows[..self.len].iter_mut().rev() {
            let (mut words, mut pivot) = ([zero; C], [zero; C]);
            let (mut found, mut shift, mut none_yet) = (zero, zero, s.splat(!0));
            for w in 0..C {
                words[w] = s.load(&row.0[packing.first + w]);
                if w == C - 1 && packing.end == WORDS {
                    words[w] = s.and(words[w], s.splat(Packing::LOW_PAIRS));
                }
                pivot[w] = s.and(s.lowest_bit(words[w]), none_yet);
                found = s.or(found, pivot[w]);
                none_yet = s.eq(found, zero);
                shift = s.add(shift, s.and(none_yet, s.splat(4 * width)));
            }
            let wanted = packing.unpack(s, s.load(&row.0[LAST]));
            contradictions = s.or(contradictions, s.and(wanted, none_yet));
            independent = s.add(independent, none_yet);
            // The bits pass through the sign, highest first.
            let (mut wanted, mut value) = (s.shl_each(wanted, s.splat(32 - width)), zero);
            for known in &mut *solution {
                let mut terms = s.and(known[0], words[0]);
                for w in 1..C {
                    terms = s.xor(terms, s.and(known[w], words[w]));
                }
                let bit = s.spread_sign(s.xor(s.parity(terms), wanted));
                for w in 0..C {
                    known[w] = s.or(known[w], s.and(pivot[w], bit));
                }
                (wanted, value) = (s.add(wanted, wanted), s.sub(s.add(value, value), bit));
            }
            (row.0[0], row.0[1], row.0[2]) = (s.lanes(found), s.lanes(shift), s.lanes(value));
        }
        let (contradictions, independent) = (s.lanes(contradictions), s.lanes(independent));
        core::array::from_fn(|lane| (contradictions[lane] == 0).then_some(independent[lane]))
    }

    /// The line of a lane that has a solution.
    #[inline(always)]
    pub(crate) fn line(&self, lane: usize, rung: Rung, seed: u8) -> Line {
        let (mut words, width) = ([0; 8], rung.width());
        words[7] = u64::from(rung.header(seed)) << 56;
        for row in &self.rows[..self.len] {
            // A row with no pivot has the value zero, so its place does not matter.
            let (bit, value) = (row.0[0][lane].trailing_zeros(), u64::from(row.0[2][lane]));
            words[bit as usize / 4 % 8] |= value.wrapping_shl(row.0[1][lane] + bit % 4 * width);
        }
        bytemuck::cast(words.map(u64::to_le_bytes))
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

#[inline(always)]
fn is_zero<S: Simd>(s: S, v: S::V) -> bool {
    s.signs(s.eq(v, s.splat(0))) == 0xFF
}

/// Makes pivots of a block of rows, which are zero but for their last `K` words.
#[inline(always)]
fn pivot_on<S: Simd, const K: usize>(
    s: S,
    rows: &mut [Row; BLOCK],
    later: &mut [Row],
    coefficients: S::V,
) {
    let zero = s.splat(0);
    let (mut block, mut pivots) = ([[zero; K]; BLOCK], [[zero; K]; BLOCK]);
    for i in 0..BLOCK {
        block[i] = load(s, &rows[i]);
    }
    // Whether any pivot lies past the first word, and past the second.
    let mut beyond = [zero; 2];
    macro_rules! unrolled {
        ($($i:literal: $($other:literal)+;)+) => {$(
            let mut found = zero;
            for w in 0..K {
                let word = if w == K - 1 { s.and(block[$i][w], coefficients) } else { block[$i][w] };
                pivots[$i][w] = s.and(s.lowest_bit(word), s.eq(found, zero));
                found = s.or(found, word);
                if w > 0 {
                    beyond[w.min(2) - 1] = s.or(beyond[w.min(2) - 1], pivots[$i][w]);
                }
            }
            $(block[$other] = clear::<S, K, K>(s, block[$other], &block[$other], &block[$i], &pivots[$i]);)+
        )+};
    }
    unrolled!(0: 1 2 3; 1: 0 2 3; 2: 0 1 3; 3: 0 1 2;);
    for i in 0..BLOCK {
        store(s, &mut rows[i], block[i]);
    }
    if K == 1 || is_zero(s, s.or(beyond[0], beyond[1])) {
        sweep::<S, K, 1>(s, later, &block, &pivots);
    } else if K == 2 || is_zero(s, beyond[1]) {
        sweep::<S, K, 2>(s, later, &block, &pivots);
    } else {
        sweep::<S, K, K>(s, later, &block, &pivots);
    }
}

/// Clears the columns of a block's pivots, which lie in the first `TESTED` words, from every row.
/// No row of the block has a bit at another's pivot, so the tests do not wait for each other.
#[inline(always)]
fn sweep<S: Simd, const K: usize, const TESTED: usize>(
    s: S,
    rows: &mut [Row],
    block: &[[S::V; K]; BLOCK],
    pivots: &[[S::V; K]; BLOCK],
) {
    for row in rows {
        let before: [S::V; K] = load(s, row);
        let mut after = before;
        for i in 0..BLOCK {
            after = clear::<S, K, TESTED>(s, after, &before, &block[i], &pivots[i]);
        }
        store(s, row, after);
    }
}

/// Adds `term` to `sum` in the lanes where `tested` has a bit at `pivot`.
#[inline(always)]
fn clear<S: Simd, const K: usize, const TESTED: usize>(
    s: S,
    mut sum: [S::V; K],
    tested: &[S::V; K],
    term: &[S::V; K],
    pivot: &[S::V; K],
) -> [S::V; K] {
    let mut hit = s.splat(0);
    for w in 0..TESTED {
        hit = s.or(hit, s.and(tested[w], pivot[w]));
    }
    for w in 0..K {
        sum[w] = s.xor_where(sum[w], term[w], hit);
    }
    sum
}

#[inline(always)]
fn load<S: Simd, const K: usize>(s: S, row: &Row) -> [S::V; K] {
    let mut words = [s.splat(0); K];
    for w in 0..K {
        words[w] = s.load(&row.0[WORDS - K + w]);
    }
    words
}

#[inline(always)]
fn store<S: Simd, const K: usize>(s: S, row: &mut Row, words: [S::V; K]) {
    for w in 0..K {
        row.0[WORDS - K + w] = s.lanes(words[w]);
    }
}

//! Gaussian elimination and back-substitution for one bucket of a ribbon.
//!
//! A row has `W` words of coefficients, over two blocks of `W / 2` words each, and a fingerprint.
//! Rows are taken in order. Each becomes the pivot of its lowest set bit, and that column is then
//! cleared from all later rows, eight rows to a vector. So there is no search for a pivot, and the
//! first `n` rows come out the same whether or not the rest are kept: undoing is truncating.
//!
//! ```text
//!            this block   next block
//! carried    1 x x x x x                   pivots that the bucket before left in this block
//!              1 x x x x
//! new        0 0 1 x x x  x x x x x x      pivots in this block
//!            0 0 0 1 x x  x x x x x x
//!            ...
//!            0 0 0 0 0 0  1 x x x x x      pivots in the next block: carried on
//! ```

use crate::arch::Simd;

/// Room for the widest window's 128 rows, rounded up to whole sweeps of [`Band::apply_carried`].
const CHUNKS: usize = 18;

/// One word of every row.
#[derive(Clone, Copy)]
#[repr(align(32))]
struct Plane([[u32; 8]; CHUNKS]);

/// A pivot in the second block of its bucket's window.
#[derive(Clone, Copy, Default)]
struct Carried {
    /// Its place among its bucket's rows.
    row: u32,
    /// Its coefficients on that block, and its lowest set bit alone.
    words: [u32; 2],
    pivot: [u32; 2],
    fingerprint: u32,
}

/// The rows of the bucket in hand, and the pivots carried into it.
pub(crate) struct Band<const W: usize> {
    words: [Plane; W],
    fingerprints: Plane,
    carried: [Carried; 64],
    carried_len: usize,
}

impl<const W: usize> Band<W> {
    /// No more rows than a window has unknowns can be independent.
    pub(crate) const MAX_ROWS: usize = 32 * W;

    pub(crate) fn new() -> Self {
        let plane = Plane([[0; 8]; CHUNKS]);
        let carried = [Carried::default(); 64];
        Self { words: [plane; W], fingerprints: plane, carried, carried_len: 0 }
    }

    #[inline(always)]
    pub(crate) fn set_row(&mut self, row: usize, words: [u32; W], fingerprint: u32) {
        for (plane, word) in self.words.iter_mut().zip(words) {
            plane.0.as_flattened_mut()[row] = word;
        }
        self.fingerprints.0.as_flattened_mut()[row] = fingerprint;
    }

    /// Reduces the first `rows.len()` rows into `rows` and `fingerprints`, up to the first that
    /// contradicts those before it, and returns how many it reduced. A row that merely repeats
    /// them comes out as zeros. Call [`keep`](Self::keep) next.
    #[inline(always)]
    pub(crate) fn eliminate<S: Simd>(
        &mut self,
        s: S,
        rows: &mut [[u32; W]],
        fingerprints: &mut [u32],
    ) -> usize {
        assert!(rows.len() <= Self::MAX_ROWS && rows.len() == fingerprints.len());
        let chunks = rows.len().div_ceil(8);
        // As many chunks at once as fit in sixteen registers.
        if W == 2 {
            self.apply_carried::<S, 5>(s, chunks);
        } else {
            self.apply_carried::<S, 3>(s, chunks);
        }
        self.carried_len = 0;
        for row in 0..rows.len() {
            let words: [u32; W] = core::array::from_fn(|w| self.words[w].0.as_flattened()[row]);
            let fingerprint = self.fingerprints.0.as_flattened()[row];
            (rows[row], fingerprints[row]) = (words, fingerprint);
            match words.iter().position(|&word| word != 0) {
                Some(0) => self.pivot::<S, 0>(s, row, chunks),
                Some(1) => self.pivot::<S, 1>(s, row, chunks),
                Some(2) => self.pivot::<S, 2>(s, row, chunks),
                Some(_) => self.pivot::<S, 3>(s, row, chunks),
                None if fingerprint == 0 => {}
                None => return row,
            }
        }
        rows.len()
    }

    /// Drops the pivots of all but the first `rows` rows from what the next bucket is given.
    #[inline(always)]
    pub(crate) fn keep(&mut self, rows: usize) {
        while self.carried[..self.carried_len].last().is_some_and(|last| last.row as usize >= rows)
        {
            self.carried_len -= 1;
        }
    }

    /// Clears the carried pivots' columns from every row. They touch the first block only.
    #[inline(always)]
    fn apply_carried<S: Simd, const SWEEP: usize>(&mut self, s: S, chunks: usize) {
        let zero = s.splat(0);
        for from in (0..chunks).step_by(SWEEP) {
            let (mut words, mut fingerprints) = ([[zero; 2]; SWEEP], [zero; SWEEP]);
            for c in 0..SWEEP {
                for w in 0..W / 2 {
                    words[c][w] = s.load(&self.words[w].0[from + c]);
                }
                fingerprints[c] = s.load(&self.fingerprints.0[from + c]);
            }
            for carried in &self.carried[..self.carried_len] {
                for c in 0..SWEEP {
                    let mut hit = zero;
                    for w in 0..W / 2 {
                        hit = s.or(hit, s.and(words[c][w], s.splat(carried.pivot[w])));
                    }
                    for w in 0..W / 2 {
                        words[c][w] = s.xor_where(words[c][w], s.splat(carried.words[w]), hit);
                    }
                    fingerprints[c] =
                        s.xor_where(fingerprints[c], s.splat(carried.fingerprint), hit);
                }
            }
            for c in 0..SWEEP {
                for w in 0..W / 2 {
                    self.words[w].0[from + c] = s.lanes(words[c][w]);
                }
                self.fingerprints.0[from + c] = s.lanes(fingerprints[c]);
            }
        }
    }

    /// Makes `row`, whose first non-zero word is `FIRST`, a pivot. The rows before it in its chunk
    /// are zero by now, since a pivot clears itself too.
    #[inline(always)]
    fn pivot<S: Simd, const FIRST: usize>(&mut self, s: S, row: usize, chunks: usize) {
        let zero = s.splat(0);
        let mut words = [zero; W];
        for w in FIRST..W {
            words[w] = s.splat(self.words[w].0.as_flattened()[row]);
        }
        let fingerprint = self.fingerprints.0.as_flattened()[row];
        if FIRST >= W / 2 {
            let mut carried = Carried { row: row as u32, fingerprint, ..Carried::default() };
            for w in FIRST..W {
                let word = self.words[w].0.as_flattened()[row];
                carried.words[w - W / 2] = word;
                if w == FIRST {
                    carried.pivot[w - W / 2] = word & word.wrapping_neg();
                }
            }
            self.carried[self.carried_len] = carried;
            self.carried_len += 1;
        }
        let (pivot, fingerprint) = (s.lowest_bit(words[FIRST % W]), s.splat(fingerprint));
        for c in row / 8..chunks {
            let hit = s.and(s.load(&self.words[FIRST % W].0[c]), pivot);
            for w in FIRST..W {
                let chunk = &mut self.words[w].0[c];
                *chunk = s.lanes(s.xor_where(s.load(chunk), words[w], hit));
            }
            let chunk = &mut self.fingerprints.0[c];
            *chunk = s.lanes(s.xor_where(s.load(chunk), fingerprint, hit));
        }
    }
}

/// Solves for the pivots of one bucket's reduced rows, in the eight columns from `8 * group`.
///
/// `solution[w]` holds those columns for the slots of word `w`: zero at these pivots, and final
/// at the pivots of later buckets. A row has no bit at an earlier row's pivot, so going backwards
/// each row has one unknown left.
#[inline(always)]
pub(crate) fn substitute<S: Simd, const W: usize>(
    s: S,
    solution: &mut [[u32; 8]; W],
    rows: &[[u32; W]],
    fingerprints: &[u32],
    group: usize,
) {
    let zero = s.splat(0);
    let column_to_sign =
        s.sub(s.load(&[31, 30, 29, 28, 27, 26, 25, 24]), s.splat(8 * group as u32));
    let mut known = [zero; W];
    for w in 0..W {
        known[w] = s.load(&solution[w]);
    }
    // A parity is a long chain, and each row would wait for the one before. So a row's value joins
    // `known` one step late, and the next row adds it by itself if it has a bit at that pivot.
    let (mut late_pivot, mut late_value) = ([zero; W], zero);
    for (row, &fingerprint) in rows.iter().zip(fingerprints).rev() {
        let (mut terms, mut overlap, mut none_yet) = (zero, zero, s.splat(!0));
        for w in 0..W {
            let word = s.splat(row[w]);
            terms = s.xor(terms, s.and(known[w], word));
            overlap = s.or(overlap, s.and(late_pivot[w], word));
            known[w] = s.or(known[w], s.and(late_pivot[w], late_value));
            late_pivot[w] = s.and(s.lowest_bit(word), none_yet);
            none_yet = s.and(none_yet, s.eq(word, zero));
        }
        let wanted = s.shl_each(s.splat(fingerprint), column_to_sign);
        let value = s.spread_sign(s.xor(s.parity(terms), wanted));
        late_value = s.xor_where(value, late_value, overlap);
    }
    for w in 0..W {
        solution[w] = s.lanes(s.or(known[w], s.and(late_pivot[w], late_value)));
    }
}

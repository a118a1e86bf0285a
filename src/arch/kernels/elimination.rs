//! Gaussian elimination over GF(2), on a small system in each lane.
//!
//! Every lane takes the same steps whatever its pivots are, so there is no search, no shuffle and no
//! branch on a key. Each row in turn becomes the pivot of its lowest set bit, and that column is
//! cleared from all later rows. Which columns get pivots depends only on the set of equations, so with
//! the free unknowns left zero, rows in any order give the same solution.

use crate::arch::Lanes;

pub(super) const WORDS: usize = 5;
pub(super) const LAST: usize = WORDS - 1;

/// Rows that become pivots together, so that the others are loaded and stored once for them all.
pub(super) const BLOCK: usize = 4;

/// One row of each lane's system. A short row lies at the end.
pub(super) type Row<L> = [<L as Lanes>::V; WORDS];

type Block<L> = [Row<L>; BLOCK];

/// The last `K` words of each row of a block.
type Ends<L, const K: usize> = [[<L as Lanes>::V; K]; BLOCK];

/// `with_words!(first, |K| work)` runs `work` with the number of words from `first` as a constant.
macro_rules! with_words {
    ($first:expr, |$K:ident| $work:expr) => {
        super::bloom::with_k!(WORDS - $first, $K, $work, 1 => 1, 2 => 2, 3 => 3, 4 => 4, _ => 5)
    };
}

/// Solves at most 32 blocks of rows, whose words start at `first`. Of the last word, the bits of
/// `coefficients` are coefficients too, and the others are right-hand sides.
///
/// Each of `planes` comes with the one bit of a right-hand side set, and gets the unknowns that make
/// its product with every row even. Returns each lane's rank, and bits that are set only in the lanes
/// that have no solution.
#[cfg_attr(not(unoptimised), inline(always))]
pub(super) fn solve<L: Lanes>(
    s: L,
    blocks: &mut [Block<L>],
    first: usize,
    coefficients: L::V,
    planes: &mut [Row<L>],
) -> (L::V, L::V) {
    // For each block, its first word, and whether that has all its pivots.
    let mut extents = [(0, false); 32];
    for at in 0..blocks.len() {
        let (block, later) = blocks[at..].split_first_mut().expect("it is in range");
        // As pivots use up the first words, the rows that are left get shorter.
        let mut first = first;
        while first < LAST {
            let [a, b, c, d] = &*block;
            if !s.is_zero(s.or(s.or(a[first], b[first]), s.or(c[first], d[first]))) {
                break;
            }
            first += 1;
        }
        let later = later.as_flattened_mut();
        extents[at] =
            (first as u8, with_words!(first, |K| pivot_on::<L, K>(s, block, later, coefficients)));
    }
    let (mut ranks, mut contradictions) = (s.splat((BLOCK * blocks.len()) as u32), s.splat(0));
    for (block, (first, is_narrow)) in blocks.iter().zip(extents).rev() {
        let found = with_words!(usize::from(first), |K| if K > 1 && is_narrow {
            substitute::<L, K, 1>(s, block, coefficients, planes)
        } else {
            substitute::<L, K, K>(s, block, coefficients, planes)
        });
        for (row, found) in block.iter().zip(found) {
            let has_no_pivot = s.eq(found, s.splat(0));
            ranks = s.add(ranks, has_no_pivot);
            contradictions = s.or(contradictions, s.and(row[LAST], has_no_pivot));
        }
    }
    (ranks, contradictions)
}

/// A row's lowest coefficient, and a word that is zero only if it has none.
#[cfg_attr(not(unoptimised), inline(always))]
fn pivot<L: Lanes, const K: usize>(s: L, row: &[L::V; K], coefficients: L::V) -> ([L::V; K], L::V) {
    let (mut pivot, mut found) = ([s.splat(0); K], s.splat(0));
    for w in 0..K {
        let word = if w == K - 1 { s.and(row[w], coefficients) } else { row[w] };
        pivot[w] = s.and(s.lowest_bit(word), s.eq(found, s.splat(0)));
        found = s.or(found, word);
    }
    (pivot, found)
}

/// Makes pivots of a block of rows, which are zero but for their last `K` words. Returns whether
/// they all lie in the first of those.
#[cfg_attr(not(unoptimised), inline(always))]
fn pivot_on<L: Lanes, const K: usize>(
    s: L,
    rows: &mut Block<L>,
    later: &mut [Row<L>],
    coefficients: L::V,
) -> bool {
    let (mut block, mut pivots) = (ends::<L, K>(rows), [[s.splat(0); K]; BLOCK]);
    // Whether any pivot lies past the first word, and past the second.
    let mut beyond = [s.splat(0); 2];
    macro_rules! unrolled {
        ($($i:literal: $($other:literal)+;)+) => {$(
            pivots[$i] = pivot(s, &block[$i], coefficients).0;
            for w in 1..K {
                beyond[w.min(2) - 1] = s.or(beyond[w.min(2) - 1], pivots[$i][w]);
            }
            $(block[$other] = clear::<L, K, K>(s, block[$other], &block[$other], &block[$i], &pivots[$i]);)+
        )+};
    }
    unrolled!(0: 1 2 3; 1: 0 2 3; 2: 0 1 3; 3: 0 1 2;);
    for i in 0..BLOCK {
        *end_mut(&mut rows[i]) = block[i];
    }
    let is_narrow = K == 1 || s.is_zero(s.or(beyond[0], beyond[1]));
    if is_narrow {
        sweep::<L, K, 1>(s, later, &block, &pivots);
    } else if K == 2 || s.is_zero(beyond[1]) {
        sweep::<L, K, 2>(s, later, &block, &pivots);
    } else {
        sweep::<L, K, K>(s, later, &block, &pivots);
    }
    is_narrow
}

/// Clears the columns of a block's pivots, which lie in the first `TESTED` words, from every row.
/// No row of the block has a bit at another's pivot, so the tests do not wait for each other.
#[cfg_attr(not(unoptimised), inline(always))]
fn sweep<L: Lanes, const K: usize, const TESTED: usize>(
    s: L,
    rows: &mut [Row<L>],
    block: &Ends<L, K>,
    pivots: &Ends<L, K>,
) {
    for row in rows {
        let before: [L::V; K] = *end_mut(row);
        let mut after = before;
        for i in 0..BLOCK {
            after = clear::<L, K, TESTED>(s, after, &before, &block[i], &pivots[i]);
        }
        *end_mut(row) = after;
    }
}

/// Adds `term` to `sum` in the lanes where `tested` has a bit at `pivot`.
#[cfg_attr(not(unoptimised), inline(always))]
fn clear<L: Lanes, const K: usize, const TESTED: usize>(
    s: L,
    mut sum: [L::V; K],
    tested: &[L::V; K],
    term: &[L::V; K],
    pivot: &[L::V; K],
) -> [L::V; K] {
    let mut hit = s.splat(0);
    for w in 0..TESTED {
        hit = s.or(hit, s.and(tested[w], pivot[w]));
    }
    for w in 0..K {
        sum[w] = s.xor_where(sum[w], term[w], hit);
    }
    sum
}

/// Sets the unknowns at a block's pivots, which lie in the first `SET` words, given those of all later
/// blocks. As in a sweep, its rows do not wait for each other. Returns what [`pivot`] found in each.
#[cfg_attr(not(unoptimised), inline(always))]
fn substitute<L: Lanes, const K: usize, const SET: usize>(
    s: L,
    rows: &Block<L>,
    coefficients: L::V,
    planes: &mut [Row<L>],
) -> [L::V; BLOCK] {
    let (block, mut found) = (ends::<L, K>(rows), [s.splat(0); BLOCK]);
    let mut pivots = block;
    for i in 0..BLOCK {
        (pivots[i], found[i]) = pivot(s, &block[i], coefficients);
    }
    for plane in planes {
        let before: [L::V; K] = *end_mut(plane);
        let mut after = before;
        for i in 0..BLOCK {
            let mut terms = s.splat(0);
            for w in 0..K {
                terms = s.xor(terms, s.and(before[w], block[i][w]));
            }
            for w in 0..SET {
                after[w] = s.xor_where_odd(after[w], pivots[i][w], terms);
            }
        }
        *end_mut(plane) = after;
    }
    found
}

#[cfg_attr(not(unoptimised), inline(always))]
fn ends<L: Lanes, const K: usize>(rows: &Block<L>) -> Ends<L, K> {
    let [mut a, mut b, mut c, mut d] = *rows;
    [*end_mut(&mut a), *end_mut(&mut b), *end_mut(&mut c), *end_mut(&mut d)]
}

#[cfg_attr(not(unoptimised), inline(always))]
fn end_mut<V, const K: usize>(row: &mut [V; WORDS]) -> &mut [V; K] {
    row.last_chunk_mut().expect("no row has more words")
}

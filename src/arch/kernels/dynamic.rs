//! A line of the dynamic filter: a short sorted list of numbers, coded as Elias and Fano did.
//!
//! A number is a bucket and a remainder. The line, from its lowest bit, is
//!
//! ```text
//! | header: `buckets + slots` bits | slot 0 | slot 1 | ... | spare |
//!   0 11 0 0 1 0 ...
//! ```
//!
//! The header has a zero for each bucket, followed by a one for each number in it, and the slots
//! hold the remainders in the same order. All other bits are zero, so zeroed memory is empty lines.
//! This is the pocket dictionary of Bercea and Even, which the vector quotient and prefix filters use.
//!
//! Each operation has a quick form, with no branch that depends on the line but the one that gives
//! up. It compares a whole bucket in one word. [`Layout::find`] serves in every case.

use core::hint::select_unpredictable;

use crate::arch::{Line, Select, Splice, wide_mul};

/// How the lines of a table are cut. Reading any line with any layout is free of panics.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Layout {
    /// 2^64 over `buckets`, rounded up.
    reciprocal: u64,
    /// The lowest bit of each slot that one load reaches, and the highest.
    lows: u64,
    highs: u64,
    /// All the bits of one slot.
    mask: u64,
    bits: u32,
    buckets: u32,
    slots: u32,
    /// How many slots one load reaches.
    lanes: u32,
    /// Where the header ends, and its bits as two words.
    slots_at: u32,
    header: [u64; 2],
}

/// A number within its line.
#[derive(Clone, Copy)]
pub(crate) struct Spot {
    bucket: u32,
    remainder: u64,
}

/// Where a number lies in a line, or would.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    /// A bit of the header among its bucket's ones, or where the first would go.
    mark: u32,
    /// How many numbers of the line are smaller.
    slot: u32,
    /// How many are equal.
    pub copies: u32,
}

/// The slots of a bucket, in one word.
struct Window {
    /// Whether the word has them all, and they do not end a full line. If not, the rest means nothing.
    is_whole: bool,
    mark: u32,
    first: u32,
    slots: u64,
    /// The highest bit of each of them.
    highs: u64,
}

/// At least 57 bits from `at`, or as many as the line has.
#[inline(always)]
fn bits_from(line: &Line, at: u32) -> u64 {
    let byte = (at / 8).min(56);
    let word: [u8; 8] = bytemuck::pod_read_unaligned(&line[byte as usize..][..8]);
    u64::from_le_bytes(word).wrapping_shr(at - 8 * byte)
}

#[inline(always)]
fn front(line: &Line) -> u128 {
    u128::from_le_bytes(line.as_chunks().0[0])
}

#[inline(always)]
fn set_front(line: &mut Line, front: u128) {
    line.as_chunks_mut().0[0] = front.to_le_bytes();
}

/// The ones of a header from `mark` up, plus one at `mark`.
#[inline(always)]
fn ones_from(header: u128, mark: u32) -> u128 {
    // A shift of 128 bits would take eight instructions.
    static FROM: [u128; 128] = {
        let (mut masks, mut bit) = ([0; 128], 0);
        while bit < 128 {
            masks[bit] = u128::MAX << bit;
            bit += 1;
        }
        masks
    };
    (FROM[mark as usize % 128] & !header).wrapping_neg()
}

/// The bit of the header after a bucket's zero, and its first slot.
#[inline(always)]
fn bucket_start(s: impl Select, line: &Line, bucket: u32) -> (u32, u32) {
    let (low, high) = (!front(line) as u64, !(front(line) >> 64) as u64);
    let in_low = low.count_ones();
    let is_low = bucket < in_low;
    let word = select_unpredictable(is_low, low, high);
    let rank = bucket - select_unpredictable(is_low, 0, in_low);
    let zero = select_unpredictable(is_low, 0, 64) + s.select(word, rank);
    (zero + 1, zero - bucket)
}

impl Layout {
    pub(crate) const MOST_BITS: u32 = 56;
    pub(crate) const MOST_BUCKETS: u32 = 64;

    /// The layout with remainders of so many bits, if there is one. With a single bit, a borrow would
    /// hide a second copy from [`equal`](Self::equal).
    #[inline]
    pub(crate) fn new(bits: u32, buckets: u32) -> Option<Self> {
        if !(2..=Self::MOST_BITS).contains(&bits) || !(2..=Self::MOST_BUCKETS).contains(&buckets) {
            return None;
        }
        let slots = ((512 - buckets) / (bits + 1)).min(128 - buckets);
        let lanes = 57 / bits;
        let lows = ((1 << (lanes * bits)) - 1) / ((1 << bits) - 1);
        let header = u128::MAX >> (128 - buckets - slots);
        Some(Self {
            reciprocal: u64::MAX / u64::from(buckets) + 1,
            lows,
            highs: lows << (bits - 1),
            mask: (1 << bits) - 1,
            bits,
            buckets,
            slots,
            lanes,
            slots_at: buckets + slots,
            header: [header as u64, (header >> 64) as u64],
        })
    }

    pub(crate) fn bits(&self) -> u32 {
        self.bits
    }

    pub(crate) fn buckets(&self) -> u32 {
        self.buckets
    }

    pub(crate) fn slots(&self) -> u32 {
        self.slots
    }

    /// How many numbers a line has.
    #[inline(always)]
    pub(crate) fn count(&self, line: &Line) -> u32 {
        self.header(line).count_ones()
    }

    /// How many consecutive numbers share a line.
    #[inline(always)]
    pub(crate) fn span(&self) -> u64 {
        u64::from(self.buckets) << self.bits
    }

    /// The line of a number, and its spot there. The spot is valid if the line is below 2^50.
    #[inline(always)]
    pub(crate) fn locate(&self, number: u64) -> (u64, Spot) {
        let buckets = number >> self.bits;
        let line = wide_mul(buckets, self.reciprocal).0;
        let bucket = (buckets as u32).wrapping_sub((line as u32).wrapping_mul(self.buckets));
        (line, Spot { bucket, remainder: self.low_slot(number) })
    }

    /// How far a spot lies from the first number of its line.
    #[inline(always)]
    pub(crate) fn offset(&self, spot: Spot) -> u64 {
        u64::from(spot.bucket) << self.bits | spot.remainder
    }

    #[inline(always)]
    fn low_slot(&self, word: u64) -> u64 {
        word & self.mask
    }

    #[inline(always)]
    fn slots_from(&self, line: &Line, slot: u32) -> u64 {
        bits_from(line, self.slots_at + slot * self.bits)
    }

    #[inline(always)]
    fn header(&self, line: &Line) -> u128 {
        front(line) & (u128::from(self.header[1]) << 64 | u128::from(self.header[0]))
    }

    #[inline(always)]
    pub(crate) fn is_full(&self, line: &Line) -> bool {
        self.count(line) >= self.slots
    }

    /// Whether the line is full of numbers that are no larger.
    #[inline(always)]
    pub(crate) fn ends_with(&self, place: Place) -> bool {
        place.slot + place.copies >= self.slots
    }

    #[inline(always)]
    fn window(&self, s: impl Select, line: &Line, bucket: u32) -> Window {
        let (mark, first) = bucket_start(s, line, bucket);
        let len = bits_from(line, mark % 256).trailing_ones();
        Window {
            is_whole: (len <= self.lanes) & (first + len < self.slots),
            mark,
            first,
            slots: self.slots_from(line, first),
            highs: self.highs & !u64::MAX.wrapping_shl(len * self.bits),
        }
    }

    /// The highest bit of each slot that holds `remainder`, and perhaps of some after the first.
    #[inline(always)]
    fn equal(&self, window: &Window, remainder: u64) -> u64 {
        let differences = window.slots ^ (remainder * self.lows);
        differences.wrapping_sub(self.lows) & !differences & window.highs
    }

    /// Where `remainder` goes in a window.
    #[inline(always)]
    fn place_in(&self, window: &Window, remainder: u64) -> Place {
        let (ours, theirs) = (remainder * self.lows, window.slots);
        // With its highest bit set, no slot borrows from the next.
        let rest_not_less = (theirs | self.highs).wrapping_sub(ours & !self.highs);
        let less = (!theirs & ours | !(theirs ^ ours) & !rest_not_less) & window.highs;
        Place { mark: window.mark, slot: window.first + less.count_ones(), copies: 0 }
    }

    /// Whether the line has the number, and whether that answer counts.
    #[inline(always)]
    pub(crate) fn quick_test(&self, s: impl Select, line: &Line, spot: Spot) -> (bool, bool) {
        let window = self.window(s, line, spot.bucket);
        (self.equal(&window, spot.remainder) != 0, window.is_whole)
    }

    /// Adds a number that is new to a line with room, if that is quickly done.
    #[inline(always)]
    pub(crate) fn quick_put(&self, s: impl Select + Splice, line: &mut Line, spot: Spot) -> bool {
        if self.is_full(line) {
            return false;
        }
        let window = self.window(s, line, spot.bucket);
        if !window.is_whole || self.equal(&window, spot.remainder) != 0 {
            return false;
        }
        self.put(s, line, self.place_in(&window, spot.remainder), spot);
        true
    }

    /// Takes the one copy of a number from a line that is not full, or finds that there is none, if
    /// that is quickly done.
    #[inline(always)]
    pub(crate) fn quick_take(
        &self,
        s: impl Select + Splice,
        line: &mut Line,
        spot: Spot,
    ) -> Option<bool> {
        let window = self.window(s, line, spot.bucket);
        let equal = self.equal(&window, spot.remainder);
        if !window.is_whole || !equal.is_power_of_two() || self.is_full(line) {
            return (window.is_whole && equal == 0).then_some(false);
        }
        let slot = window.first + (window.highs & (equal - 1)).count_ones();
        self.take(s, line, Place { mark: window.mark, slot, copies: 1 });
        Some(true)
    }

    #[inline(always)]
    pub(crate) fn find(&self, s: impl Select, line: &Line, spot: Spot) -> Place {
        let (mark, first) = bucket_start(s, line, spot.bucket);
        let mut place = Place { mark, slot: first, copies: 0 };
        for slot in first..first + self.header(line).unbounded_shr(mark).trailing_ones() {
            let remainder = self.low_slot(self.slots_from(line, slot));
            place.slot += u32::from(remainder < spot.remainder);
            place.copies += u32::from(remainder == spot.remainder);
        }
        place
    }

    /// Adds a number to a line with room, where it was found to belong.
    #[inline(always)]
    pub(crate) fn put(&self, s: impl Splice, line: &mut Line, place: Place, spot: Spot) {
        // Adding bits to themselves moves them up.
        let moved = ones_from(self.header(line), place.mark);
        s.splice_in(line, self.slots_at + place.slot * self.bits, self.bits, spot.remainder);
        set_front(line, front(line) + moved);
    }

    /// Takes out a number that was found.
    #[inline(always)]
    pub(crate) fn take(&self, s: impl Splice, line: &mut Line, place: Place) {
        let moved = ones_from(self.header(line) / 2, place.mark - 1);
        s.splice_out(line, self.slots_at + place.slot * self.bits, self.bits);
        set_front(line, front(line) - moved);
    }

    /// The largest number of a full line.
    #[inline(always)]
    pub(crate) fn last(&self, line: &Line) -> (Place, Spot) {
        let (mark, slot) = (self.header(line).ilog2(), self.slots - 1);
        let remainder = self.low_slot(self.slots_from(line, slot));
        (Place { mark, slot, copies: 1 }, Spot { bucket: mark - self.slots, remainder })
    }

    /// Where a number goes that fills a line, and is its largest.
    #[inline(always)]
    pub(crate) fn last_place(&self, spot: Spot) -> Place {
        Place { mark: spot.bucket + self.slots, slot: self.slots - 1, copies: 0 }
    }

    /// Writes the [offsets](Self::offset) of a line's numbers, plus `base`, and returns how many
    /// they are.
    #[inline(always)]
    pub(crate) fn decode(&self, line: &Line, base: u64, out: &mut [u64; 128]) -> usize {
        let (header, mut slot) = (self.header(line), 0);
        for (start, mut ones) in [(0, header as u64), (64, (header >> 64) as u64)] {
            while ones != 0 {
                let bucket = (start + ones.trailing_zeros() - slot).wrapping_sub(1);
                let remainder = self.low_slot(self.slots_from(line, slot));
                out[slot as usize % 128] =
                    base.wrapping_add(self.offset(Spot { bucket, remainder }));
                (slot, ones) = (slot + 1, ones & (ones - 1));
            }
        }
        slot as usize
    }

    /// The line of these numbers less `base`. They ascend, lie within its span, and fit its slots.
    #[inline(always)]
    pub(crate) fn encode(&self, numbers: &[u64], base: u64) -> Line {
        let (mut words, mut header) = ([0; 9], 0u128);
        let (mut at, mut word) = (self.slots_at, 0);
        for (slot, number) in numbers.iter().enumerate() {
            let (offset, shift) = (number - base, at % 64);
            header |= 2 << ((offset >> self.bits) as usize + slot);
            word |= self.low_slot(offset) << shift;
            words[at as usize / 64] = word;
            let rest = self.low_slot(offset) >> 1 >> (63 - shift);
            word = select_unpredictable(shift + self.bits >= 64, rest, word);
            at += self.bits;
        }
        words[at as usize / 64] = word;
        words[0] |= header as u64;
        words[1] |= (header >> 64) as u64;
        bytemuck::cast(core::array::from_fn::<_, 8, _>(|i| words[i].to_le_bytes()))
    }
}

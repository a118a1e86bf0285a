//! Where steps go, and the stored set of those places.
//!
//! The idea is Grafite's (Costa, Ferragina and Vinciguerra, SIGMOD 2024): hash so that neighbours
//! stay neighbours, and keep the results as Elias-Fano codes. Here a stem's steps are cut into
//! *windows* of `2^low_bits`. A window's hash picks a *bucket* and an offset, and a step's *low* is
//! its number plus that offset, modulo the window's length. So a run inside a window is one arc of
//! one bucket, and other windows' keys fall on it by chance alone, wherever the run lies.
//!
//! ```text
//! | keys before block 0, 1, ..., blocks (u32 each) | block 0 | block 1 | ...
//!
//! a block of 64 buckets and n keys:  | sizes: 64 + n bits | n lows, by bucket and then by value |
//! ```
//!
//! A bucket's size is in unary: a one for each key, then a zero. Keeping the sizes beside the lows
//! lets a probe read one directory entry and then one or two lines. Keys that are close together
//! share a bucket, so a block may hold thousands. From [`CROWDED`] keys up, the same bits hold a
//! table of where each bucket ends instead, and no probe scans more than a dozen words.

use core::hint::select_unpredictable;
use core::ops::Range;

use crate::arch::{Select, wide_mul};
use crate::key::KeyHash;
use crate::store::le_u64;

pub(super) const BUCKETS_A_BLOCK: u64 = 64;

/// What a block costs without its keys: a directory entry, and a zero for each bucket.
pub(super) const BITS_A_BLOCK: u64 = 32 + BUCKETS_A_BLOCK;

/// A place has at most this many bits, so that a 64-bit hash chooses among places evenly.
pub(super) const PLACE_BITS: u32 = 60;

/// The fewest keys whose 64 + n bits hold 64 numbers up to n, here of ten bits each.
const CROWDED: u64 = 576;

/// The bits that eight bytes give from any bit offset, rounded down to whole bytes.
const WORD: u64 = 56;

/// The size of a set. It has `64 * blocks << low_bits` places.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    pub blocks: u32,
    pub low_bits: u8,
}

/// The lows from `start` to `start + width`, modulo the window's length, in one bucket.
#[derive(Clone, Copy, Default)]
pub(super) struct Arc {
    bucket: u64,
    start: u64,
    width: u64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Block {
    /// Its first bit.
    at: u64,
    keys: u64,
}

impl Grid {
    pub(super) fn is_valid(self) -> bool {
        let fits = || self.buckets() <= 1 << (PLACE_BITS - u32::from(self.low_bits));
        self.blocks > 0 && (1..=PLACE_BITS).contains(&self.low_bits.into()) && fits()
    }

    #[inline(always)]
    pub(super) fn places(self) -> u64 {
        self.buckets() << self.low_bits
    }

    /// The bytes of a set of `keys` keys.
    pub(super) fn len(self, keys: u64) -> u64 {
        self.bit_of(self.blocks.into(), keys).div_ceil(8)
    }

    /// The last step in the window of `step`.
    #[inline(always)]
    pub(super) fn window_end(self, step: u64) -> u64 {
        step | self.mask()
    }

    /// Where the steps `first..=last` of one window lie.
    #[inline(always)]
    pub(super) fn arc(self, stem: u64, first: u64, last: u64) -> Arc {
        let hash = self.hash(stem, first);
        let bucket = wide_mul(hash, self.buckets()).0;
        Arc { bucket, start: hash.wrapping_add(first), width: last - first }
    }

    /// A step's place, in the top bits of a number to sort by. The rest is more of the window's
    /// hash, so that equal numbers nearly always mean a repeated step.
    #[inline(always)]
    pub(super) fn code(self, stem: u64, step: u64) -> u64 {
        let hash = self.hash(stem, step);
        let (bucket, more) = wide_mul(hash, self.buckets());
        let place = bucket << self.low_bits | hash.wrapping_add(step) & self.mask();
        place << self.spare_bits() | more >> (64 - self.spare_bits())
    }

    /// A number above every [code](Self::code).
    pub(super) fn code_limit(self) -> u64 {
        self.places() << self.spare_bits()
    }

    #[inline(always)]
    fn spare_bits(self) -> u32 {
        self.places().leading_zeros()
    }

    #[inline(always)]
    fn hash(self, stem: u64, step: u64) -> u64 {
        KeyHash::of_u64(stem.wrapping_add(step >> self.low_bits)).to_raw()
    }

    #[inline(always)]
    fn buckets(self) -> u64 {
        BUCKETS_A_BLOCK * u64::from(self.blocks)
    }

    #[inline(always)]
    fn mask(self) -> u64 {
        (1 << self.low_bits) - 1
    }

    /// Where a block starts that has `keys` keys before it.
    #[inline(always)]
    fn bit_of(self, block: u64, keys: u64) -> u64 {
        let directory = 32 * (u64::from(self.blocks) + 1);
        directory + BUCKETS_A_BLOCK * block + keys * (u64::from(self.low_bits) + 1)
    }

    /// Writes the set of these sorted [codes](Self::code). `out` is zeroed, and has eight bytes to
    /// spare, which stay zero.
    #[inline(always)]
    pub(super) fn write(self, codes: &[u64], out: &mut [u8]) {
        let (directory, blocks) = out.split_at_mut(self.bit_of(0, 0) as usize / 8);
        let mut writer = BitWriter { out: blocks, at: 0, pending: 0, pending_bits: 0 };
        let (spare, low_bits) = (self.spare_bits(), u64::from(self.low_bits));
        let bucket_of = |code: u64| code >> (spare + u32::from(self.low_bits));
        let mut rest = codes;
        for (block, entry) in (0..).zip(&mut directory.as_chunks_mut::<4>().0[1..]) {
            let first = BUCKETS_A_BLOCK * block;
            let inside = |&&code: &&u64| bucket_of(code) < first + BUCKETS_A_BLOCK;
            let own;
            (own, rest) = rest.split_at(rest.iter().take_while(inside).count());
            *entry = ((codes.len() - rest.len()) as u32).to_le_bytes();

            let keys = own.len() as u64;
            let mut written = 0;
            if keys < CROWDED {
                let mut word = 0;
                for (before, &code) in (0..).zip(own) {
                    while bucket_of(code) - first + before >= written + WORD {
                        writer.push(core::mem::take(&mut word), WORD);
                        written += WORD;
                    }
                    word |= 1 << (bucket_of(code) - first + before - written);
                }
                let len = WORD.min(BUCKETS_A_BLOCK + keys - written);
                writer.push(word, len);
                written += len;
            } else {
                for bucket in first..first + BUCKETS_A_BLOCK {
                    let end = own.partition_point(|&code| bucket_of(code) <= bucket);
                    writer.push(end as u64, end_bits(keys));
                    written += end_bits(keys);
                }
            }
            while written < BUCKETS_A_BLOCK + keys {
                let len = WORD.min(BUCKETS_A_BLOCK + keys - written);
                writer.push(0, len);
                written += len;
            }
            for &code in own {
                writer.push(code >> spare & self.mask(), low_bits);
            }
        }
    }
}

/// The width of a number in a crowded block's table.
#[inline(always)]
fn end_bits(keys: u64) -> u64 {
    u64::from(64 - keys.leading_zeros())
}

struct BitWriter<'a> {
    out: &'a mut [u8],
    at: usize,
    /// The bits so far of the byte at `at`.
    pending: u64,
    pending_bits: u64,
}

impl BitWriter<'_> {
    /// Appends a value of at most [`WORD`] bits.
    #[inline(always)]
    fn push(&mut self, value: u64, bits: u64) {
        let (word, len) = (self.pending | value << self.pending_bits, self.pending_bits + bits);
        self.out[self.at..self.at + 8].copy_from_slice(&word.to_le_bytes());
        self.at += len as usize / 8;
        (self.pending, self.pending_bits) = (word >> (len & !7), len % 8);
    }
}

/// A stored set. At least 32 more bytes follow it in `bytes`. If they are damaged, answers may be
/// wrong, but no probe panics or takes long.
#[derive(Clone, Copy)]
pub(super) struct Set<'a> {
    pub bytes: &'a [u8],
    pub grid: Grid,
}

impl Set<'_> {
    #[inline(always)]
    pub(super) fn prefetch_entry(self, prefetch: impl Fn(&[u8], usize), arc: Arc) {
        prefetch(self.bytes, entry_of(arc));
    }

    #[inline(always)]
    pub(super) fn block(self, arc: Arc) -> Block {
        let entries = le_u64(self.bytes, entry_of(arc));
        let (before, through) = (entries as u32, (entries >> 32) as u32);
        let at = self.grid.bit_of(arc.bucket / BUCKETS_A_BLOCK, before.into());
        Block { at, keys: through.wrapping_sub(before).into() }
    }

    /// Fetches a block's sizes.
    #[inline(always)]
    pub(super) fn prefetch_sizes(self, prefetch: impl Fn(&[u8], usize), block: Block) {
        let at = ((block.at - 1) / 8) as usize;
        prefetch(self.bytes, at);
        prefetch(self.bytes, at.wrapping_add(23));
    }

    /// Fetches the line where an arc's lows lie if the block's keys are evenly spread.
    #[inline(always)]
    pub(super) fn prefetch_lows(self, prefetch: impl Fn(&[u8], usize), block: Block, arc: Arc) {
        let before = block.keys * (arc.bucket % BUCKETS_A_BLOCK) / BUCKETS_A_BLOCK;
        prefetch(self.bytes, (self.low_at(block, before + 2) / 8) as usize);
    }

    /// Whether a key lies on the arc, whose block this is.
    #[inline(always)]
    pub(super) fn hits(self, simd: impl Select, block: Block, arc: Arc) -> bool {
        let (bucket, low_bits) = (arc.bucket % BUCKETS_A_BLOCK, u64::from(self.grid.low_bits));
        let keys = match self.keys_nearby(simd, block, bucket) {
            Some(keys) => keys,
            None => self.keys_anywhere(simd, block, bucket),
        };
        let (at, len) = (self.low_at(block, keys.start), keys.end - keys.start);
        let on_arc = |low: u64| low.wrapping_sub(arc.start) & self.grid.mask() <= arc.width;
        if len <= 4 && 2 * low_bits <= WORD {
            // Testing four lows, whatever the size, is cheaper than a branch on it.
            let (a, b) = (self.bits(at), self.bits(at + 2 * low_bits));
            let lows = [b >> low_bits, b, a >> low_bits, a];
            let hits = lows.into_iter().fold(0, |hits, low| 2 * hits + u32::from(on_arc(low)));
            return hits & ((1 << len) - 1) != 0;
        }
        if len == 0 {
            return false;
        }
        // The first low from the arc's start on decides, or the bucket's first if the arc wraps.
        let start = arc.start & self.grid.mask();
        let (mut before, mut left) = (at, len);
        while left > 1 {
            let middle = before + left / 2 * low_bits;
            let early = self.bits(middle) & self.grid.mask() < start;
            before = select_unpredictable(early, middle, before);
            left -= left / 2;
        }
        let next = (before + low_bits).min(at + (len - 1) * low_bits);
        on_arc(self.bits(next)) | on_arc(self.bits(at))
    }

    /// Which of a block's keys are a bucket's, with no branch, if its size lies in the first three
    /// words. Among scattered keys it nearly always does.
    #[inline(always)]
    fn keys_nearby(self, simd: impl Select, block: Block, bucket: u64) -> Option<Range<u64>> {
        // Reading from one bit early puts each bucket's start where the zero before it was.
        let (byte, shift) = ((block.at - 1) / 8, (block.at - 1) % 8);
        let window: &[u8; 32] = self.bytes.get(byte as usize..)?.first_chunk()?;
        let starts = |word: usize| !(le_u64(window, 7 * word) >> shift) & ((1 << WORD) - 1);
        let words = [starts(0) | 1, starts(1), starts(2)];
        let (mut word, mut rank, mut at, mut seen) = (words[0], bucket as u32, 0, 0);
        for i in 1..words.len() {
            seen += words[i - 1].count_ones();
            let later = bucket as u32 >= seen;
            word = select_unpredictable(later, words[i], word);
            rank = select_unpredictable(later, (bucket as u32).wrapping_sub(seen), rank);
            at = select_unpredictable(later, WORD * i as u64, at);
        }
        let within = u64::from(simd.select(word, rank));
        let size_at = shift + at + within + 1;
        let size = le_u64(window, size_at as usize / 8) >> (size_at % 8);
        let len = u64::from(size.trailing_ones());
        let found = (within < WORD) & (len < WORD) & (block.keys < CROWDED);
        found.then(|| at + within - bucket..at + within - bucket + len)
    }

    #[inline(always)]
    fn keys_anywhere(self, simd: impl Select, block: Block, bucket: u64) -> Range<u64> {
        if block.keys >= CROWDED {
            let bits = end_bits(block.keys);
            let end = |bucket: u64| self.bits(block.at + bucket * bits) & ((1 << bits) - 1);
            let start = bucket.checked_sub(1).map_or(0, end);
            return start..end(bucket).max(start);
        }
        // The keys before a bucket's zero are the ones before that.
        let (mut at, mut seen) = (0, 0);
        let mut end = |bucket: u64| {
            while at < BUCKETS_A_BLOCK + block.keys {
                let zeros = !self.bits(block.at + at) & ((1 << WORD) - 1);
                let count = u64::from(zeros.count_ones());
                if seen + count > bucket {
                    return at + u64::from(simd.select(zeros, (bucket - seen) as u32)) - bucket;
                }
                (at, seen) = (at + WORD, seen + count);
            }
            block.keys
        };
        let start = if bucket == 0 { 0 } else { end(bucket - 1) };
        start..end(bucket).max(start)
    }

    #[inline(always)]
    fn low_at(self, block: Block, key: u64) -> u64 {
        block.at + BUCKETS_A_BLOCK + block.keys + key * u64::from(self.grid.low_bits)
    }

    /// At least [`WORD`] bits from bit `at` on.
    #[inline(always)]
    fn bits(self, at: u64) -> u64 {
        le_u64(self.bytes, (at / 8) as usize) >> (at % 8)
    }
}

#[inline(always)]
fn entry_of(arc: Arc) -> usize {
    (arc.bucket / BUCKETS_A_BLOCK * 4) as usize
}

//! A slow, plain reader of scan filters, written from `docs/format.md`. It unpacks every bucket one
//! bit at a time, and shares no code with the library but XXH3.

use cribble::KeyHash;

use super::reference::contains;

pub struct Reference {
    step: u64,
    span: u64,
    stem_kind: u8,
    stem_size: usize,
    low_bits: u64,
    longest: usize,
    /// The lows in each bucket.
    buckets: Vec<Vec<u64>>,
    stems: Vec<u8>,
    wholes: Vec<u8>,
}

/// The number in the `len` bits from bit `at` on.
fn bits(bytes: &[u8], at: u64, len: u64) -> u64 {
    (0..len).map(|i| u64::from(bytes[(at + i) as usize / 8] >> ((at + i) % 8) & 1) << i).sum()
}

fn xxh3(bytes: &[u8]) -> u64 {
    KeyHash::of(bytes).to_raw()
}

fn stem_hash(stem: &[u8]) -> u64 {
    if stem.is_empty() { 0 } else { xxh3(stem) }
}

fn tail(rest: &[u8]) -> u128 {
    (0..8).fold(0, |tail, i| tail * 256 + u128::from(*rest.get(i).unwrap_or(&0)))
}

impl Reference {
    pub fn new(filter: &[u8]) -> Self {
        let number_before =
            |end: usize, len: u64| bits(filter, 8 * (end as u64 - len), 8 * len) as usize;
        let mut end = filter.len() - 24;
        if filter[end + 11] == 2 {
            end -= number_before(end, 2);
        }
        let (mut body, shape) = filter[..end].split_at(end - 29);
        let mut wholes = &[][..];
        if shape[28] == 2 {
            let end = body.len() - 12;
            (body, wholes) = body[..end].split_at(end - number_before(end + 8, 8));
        }
        let field = |at: u64, len: u64| bits(shape, 8 * at, 8 * len);
        let (blocks, low_bits) = (field(16, 4), field(25, 1));
        let (mut buckets, mut at) = (Vec::new(), 32 * (blocks + 1));
        for block in 0..blocks {
            let keys = bits(body, 32 * (block + 1), 32) - bits(body, 32 * block, 32);
            let ends: Vec<u64> = if keys < 576 {
                let zeros = (0..64 + keys).filter(|i| bits(body, at + i, 1) == 0);
                (0..).zip(zeros).map(|(bucket, zero)| zero - bucket).collect()
            } else {
                let width = u64::from(keys.ilog2() + 1);
                (0..64).map(|bucket| bits(body, at + bucket * width, width)).collect()
            };
            assert!(ends.len() == 64 && ends[63] == keys);
            at += 64 + keys;
            for (start, end) in [0].iter().chain(&ends).zip(&ends) {
                let low = |key| bits(body, at + key * low_bits, low_bits);
                let lows: Vec<_> = (*start..*end).map(low).collect();
                assert!(lows.is_sorted());
                buckets.push(lows);
            }
            at += keys * low_bits;
        }
        Self {
            step: field(0, 8),
            span: field(8, 8),
            stem_kind: shape[24],
            stem_size: field(20, 4) as usize,
            low_bits,
            longest: shape[27].into(),
            buckets,
            stems: body[at.div_ceil(8) as usize..].to_vec(),
            wholes: wholes.to_vec(),
        }
    }

    /// The length of each whole stem of a key.
    fn stem_lens(&self, key: &[u8]) -> Vec<usize> {
        let ends = (1..=key.len()).filter(|&len| usize::from(key[len - 1]) == self.stem_size % 256);
        match self.stem_kind {
            2 => ends.take(1).collect(),
            3 => ends.skip(self.stem_size / 256 - 1).take(1).collect(),
            4 => ends.take(64).collect(),
            _ => Vec::from_iter(Some(self.stem_size).filter(|&len| len <= key.len())),
        }
    }

    pub fn overlaps(&self, first: &[u8], last: &[u8]) -> bool {
        let lacks_whole = || !self.wholes.is_empty() && !contains(&self.wholes, self.whole(first));
        if self.buckets.iter().all(Vec::is_empty) || first == last && lacks_whole() {
            return false;
        }
        match &self.stem_lens(first)[..] {
            [] => first != last || self.holds(first, 0, 0),
            lens => lens.iter().all(|&len| self.overlaps_in_stem(len, first, last)),
        }
    }

    fn whole(&self, key: &[u8]) -> u64 {
        match self.stem_lens(key).first().map(|&len| key.split_at(len)) {
            Some((stem, rest)) if rest.len() <= 8 => {
                let words = [stem_hash(stem), tail(rest) as u64 / self.step, rest.len() as u64];
                xxh3(&words.map(u64::to_le_bytes).concat())
            }
            _ => xxh3(key),
        }
    }

    fn overlaps_in_stem(&self, len: usize, first: &[u8], last: &[u8]) -> bool {
        if last.get(..len) != Some(&first[..len]) || tail(&first[len..]) > tail(&last[len..]) {
            return true;
        }
        let too_long = self.longest < 9 && first.len() - len > self.longest;
        let (low, high) = (tail(&first[len..]) + u128::from(too_long), tail(&last[len..]));
        let step = |tail| tail as u64 / self.step;
        low <= high && self.holds(&first[..len], step(low), step(high))
    }

    fn holds(&self, stem: &[u8], first: u64, last: u64) -> bool {
        let (stem, window) = (stem_hash(stem), 1 << self.low_bits);
        if last - first >= self.span && !self.stems.is_empty() && !contains(&self.stems, stem) {
            return false;
        }
        last - first >= 16 * window
            || (first / window..=last / window).any(|number| {
                let hash = xxh3(&stem.wrapping_add(number).to_le_bytes());
                let bucket = (u128::from(hash) * self.buckets.len() as u128) >> 64;
                let step_of = |low: &u64| number * window + low.wrapping_sub(hash) % window;
                self.buckets[bucket as usize]
                    .iter()
                    .any(|low| (first..=last).contains(&step_of(low)))
            })
    }
}

//! How a key becomes a stem and a step, and a range of keys a run of steps.
//!
//! Two facts keep every key of a range inside its run. All keys between two that start with one
//! stem start with it too. And among those, a later key never has a smaller tail.

use core::ops::Bound;

use super::stem::Stem;
use crate::key::KeyHash;

/// The bytes after the stem that a filter tells apart.
pub(super) const TAIL_LEN: u8 = 8;

/// The steps `first..=last` of the stem with this hash.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub stem: u64,
    pub first: u64,
    pub last: u64,
}

/// What a question comes to.
#[derive(Clone, Copy)]
pub(super) enum Query {
    /// The bounds alone give the answer.
    Settled(bool),
    Run(Run),
}

/// A filter's way to cut keys, and what it knows of their lengths.
///
/// Padding gives keys of different lengths one tail, as does cutting off long ones. The lengths
/// show when no key can share a tail with a bound and yet lie inside it. Without them, "after this
/// key" and "before that one" would always be maybe.
#[derive(Clone, Copy)]
pub(super) struct Cutter {
    pub stem: Stem,
    pub step: u64,
    /// The fewest bytes that follow a whole stem, up to [`TAIL_LEN`].
    pub shortest: u8,
    /// The most, up to one more than [`TAIL_LEN`].
    pub longest: u8,
}

impl Cutter {
    /// A cutter that has seen no key.
    pub(super) fn new(stem: Stem, step: u64) -> Self {
        Self { stem, step, shortest: TAIL_LEN, longest: 0 }
    }

    /// Notes the length of what follows the stem in a key that goes in. Returns its step.
    #[inline(always)]
    pub(super) fn admit(&mut self, rest: &[u8]) -> u64 {
        let len = rest.len().min(usize::from(TAIL_LEN) + 1) as u8;
        (self.shortest, self.longest) = (self.shortest.min(len), self.longest.max(len));
        self.step_of_rest(rest)
    }

    /// Whether cutting or padding gives absent keys the tails of those that went in. Steps that are
    /// longer than one join more keys than padding does, and were asked to.
    pub(super) fn blurs_keys(&self) -> bool {
        self.longest > TAIL_LEN || self.shortest < self.longest && self.step == 1
    }

    /// The hash that tells apart what a key's tail does not.
    #[inline(always)]
    pub(super) fn hash_whole(&self, key: &[u8]) -> u64 {
        match self.stem.split(key) {
            Some((stem, rest)) if rest.len() <= TAIL_LEN.into() => {
                hash_whole_short(hash_stem(stem), self.step_of_rest(rest), rest.len())
            }
            _ => KeyHash::of(key).to_raw(),
        }
    }

    #[inline(always)]
    pub(super) fn step_of_rest(&self, rest: &[u8]) -> u64 {
        self.step_of(tail(rest, 0))
    }

    #[inline(always)]
    pub(super) fn point(&self, key: &[u8]) -> Query {
        let Some((stem, rest)) = self.stem.split(key) else { return bare(key) };
        if self.outlasts_keys(rest.len()) {
            return Query::Settled(false);
        }
        let step = self.step_of_rest(rest);
        Query::Run(Run { stem: hash_stem(stem), first: step, last: step })
    }

    #[inline(always)]
    pub(super) fn prefix(&self, prefix: &[u8]) -> Query {
        let Some((stem, rest)) = self.stem.split(prefix) else { return Query::Settled(true) };
        if self.outlasts_keys(rest.len()) {
            return Query::Settled(false);
        }
        self.run(stem, tail(rest, 0), tail(rest, 0xFF))
    }

    #[inline(always)]
    pub(super) fn range(&self, lower: Bound<&[u8]>, upper: Bound<&[u8]>) -> Query {
        let (first, after) = match lower {
            Bound::Included(key) => (key, false),
            Bound::Excluded(key) => (key, true),
            Bound::Unbounded => (&[][..], false),
        };
        let Some((stem, rest)) = self.stem.split(first) else {
            let one_key = upper == Bound::Included(first);
            return if one_key { bare(first) } else { Query::Settled(true) };
        };
        let (high, skip_high) = match upper {
            Bound::Included(last) if starts_with(last, stem) => {
                (tail(&last[stem.len()..], 0), false)
            }
            // A key with this tail comes earlier only if it is shorter.
            Bound::Excluded(end) if starts_with(end, stem) => {
                let rest = &end[stem.len()..];
                (tail(rest, 0), rest.len() <= usize::from(self.shortest))
            }
            Bound::Excluded(end) if follows(end, stem) => (u64::MAX, false),
            Bound::Unbounded if stem.iter().all(|&byte| byte == 0xFF) => (u64::MAX, false),
            _ => return Query::Settled(true),
        };
        let low = tail(rest, 0);
        if low > high {
            // A caller with reversed bounds may have a reversed order, and keys to lose.
            return Query::Settled(true);
        }
        // A key with this tail is inside only if it is as long as the bound, or longer if that is
        // excluded.
        let skip_low = self.outlasts_keys(rest.len() + usize::from(after));
        if high - low < u64::from(skip_low) + u64::from(skip_high) {
            return Query::Settled(false);
        }
        self.run(stem, low + u64::from(skip_low), high - u64::from(skip_high))
    }

    /// Whether every key is known to have fewer than `len` bytes after its stem.
    #[inline(always)]
    fn outlasts_keys(&self, len: usize) -> bool {
        len > usize::from(self.longest) && self.longest <= TAIL_LEN
    }

    #[inline(always)]
    fn run(&self, stem: &[u8], low: u64, high: u64) -> Query {
        Query::Run(Run {
            stem: hash_stem(stem),
            first: self.step_of(low),
            last: self.step_of(high),
        })
    }

    #[inline(always)]
    fn step_of(&self, tail: u64) -> u64 {
        if self.step > 1 { tail / self.step } else { tail }
    }
}

/// The run of a key that has no whole stem.
fn bare(key: &[u8]) -> Query {
    Query::Run(Run { stem: hash_stem(key), first: 0, last: 0 })
}

/// The whole hash of a key with `len` bytes after its stem, all of them in its tail.
#[inline(always)]
pub(super) fn hash_whole_short(stem: u64, step: u64, len: usize) -> u64 {
    let words = [stem, step, len as u64].map(u64::to_le_bytes);
    KeyHash::of(words.as_flattened()).to_raw()
}

#[inline(always)]
pub(super) fn hash_stem(stem: &[u8]) -> u64 {
    if stem.is_empty() { 0 } else { KeyHash::of(stem).to_raw() }
}

/// The first eight bytes as a big-endian number, with `pad` for any that are missing.
#[inline(always)]
fn tail(rest: &[u8], pad: u8) -> u64 {
    u64::from_be_bytes(match rest.first_chunk() {
        Some(whole) => *whole,
        None => core::array::from_fn(|i| rest.get(i).copied().unwrap_or(pad)),
    })
}

/// Stems are mostly short, and for those a call that compares bytes costs more than two loads.
#[inline(always)]
fn starts_with(key: &[u8], stem: &[u8]) -> bool {
    let Some(front) = key.get(..stem.len()) else { return false };
    match stem.len() {
        0 => true,
        4..8 => ends::<4>(front) == ends::<4>(stem),
        8..=16 => ends::<8>(front) == ends::<8>(stem),
        _ => front == stem,
    }
}

#[inline(always)]
fn ends<const N: usize>(bytes: &[u8]) -> [Option<&[u8; N]>; 2] {
    [bytes.first_chunk(), bytes.last_chunk()]
}

/// Whether `key` is the first that comes after all those which start with `stem`. Engines end a
/// prefix scan there.
fn follows(key: &[u8], stem: &[u8]) -> bool {
    let Some(at) = stem.iter().rposition(|&byte| byte != 0xFF) else { return false };
    key.split_last() == Some((&(stem[at] + 1), &stem[..at]))
}

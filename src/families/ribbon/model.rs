//! A ribbon's rate, which is exact, and its size before it is built, which is an estimate.
//!
//! An absent key's fingerprint is independent of its equation, so it passes a bucket of `c` columns
//! with chance `2^-c`. If a share `s` of absent keys end in narrow buckets, the rate is
//! `2^-columns * (1 + s)`.

use super::lane::SECTION;
use super::layout::{KEPT_RANKS, View};
use super::sort::ONE_PASS;
use crate::build::threads;
use crate::families::rate::{Goal, fixed_share, mean_over_loads};
use crate::families::{Scale, Shape};

/// The measured behaviour of one width.
struct Width {
    /// Keys offered to a layer for every thousand slots. More leaves fewer slots empty, and bumps
    /// more keys, which slows probes.
    load: u64,
    /// Slots for each key, in a large filter.
    slots_a_key: f64,
    /// Slots lost in any filter, mostly in its last two blocks.
    end_slots: f64,
}

const fn width(words: usize) -> Width {
    match words {
        2 => Width { load: 1036, slots_a_key: 1.0046, end_slots: 30.0 },
        _ => Width { load: 1050, slots_a_key: 1.0002, end_slots: 40.0 },
    }
}

/// The buckets of a layer for `keys` keys. Rounding down keeps all layers but the last full.
pub(super) fn layer_size(words: usize, keys: u64) -> u32 {
    (keys * 1000 / (16 * words as u64 * width(words).load)).max(1) as u32
}

/// With more, the work that threads cannot share would take most of the time.
const MOST_LANES: u32 = 16;

/// The threads that share a layer. Each has a whole section at least.
pub(super) fn lanes(buckets: u32) -> usize {
    threads((buckets / SECTION).clamp(1, MOST_LANES) as usize)
}

/// Room for the keys that a first layer bumps, unless the hashes are hostile.
pub(super) fn bumped_at_most(keys: u64) -> u64 {
    keys / 14 + 128
}

/// For each bucket in turn, the share of absent keys that end in it or in one before it.
fn shares(
    layers: impl Iterator<Item = u32>,
    kept_ranks: impl Fn(u32) -> u8,
) -> impl Iterator<Item = f64> {
    let sizes = layers.flat_map(|size| (0..size).map(move |bucket| (bucket, size)));
    let (mut settled, mut share_a_rank) = (0.0, 0.0);
    sizes.zip(0..).map(move |((bucket, size), number)| {
        if bucket == 0 {
            share_a_rank = (1.0 - settled) / (f64::from(KEPT_RANKS[0]) * f64::from(size));
        }
        settled += share_a_rank * f64::from(kept_ranks(number));
        settled
    })
}

fn mixed_rate(columns: u8, narrow_share: f64) -> f64 {
    libm::ldexp(1.0 + narrow_share.min(1.0), -i32::from(columns))
}

/// The fewest columns whose rate is at most `rate`, when none is narrow.
fn columns_needed(rate: f64) -> u8 {
    (1..32).find(|&columns| mixed_rate(columns, 0.0) <= rate).unwrap_or(32)
}

/// The columns, and the most narrow blocks, that keep the rate within `rate`.
pub(super) fn columns_for_rate(
    rate: f64,
    layers: impl Iterator<Item = u32>,
    kept_ranks: impl Fn(u32) -> u8,
) -> (u8, u32) {
    let columns = columns_needed(rate);
    let widest = mixed_rate(columns, 0.0);
    let narrow = shares(layers, kept_ranks).take_while(|share| widest * (1.0 + share) <= rate);
    (columns, narrow.count() as u32)
}

impl View<'_> {
    /// The rate of a ribbon that holds keys. It reads the thresholds of the narrow buckets.
    pub(crate) fn rate(self) -> f64 {
        let layers = (0..self.shape.layers).map(|layer| self.layer_size(layer));
        // A bucket takes two bits at least, which bounds the work whatever the shape says.
        let narrow = (self.shape.narrow as usize).min(self.words.bytes().len().saturating_mul(4));
        let share = shares(layers, |bucket| self.kept_ranks(bucket)).take(narrow).last();
        mixed_rate(self.shape.columns, share.unwrap_or(0.0))
    }
}

/// The mean columns of a large ribbon with this rate.
fn mean_columns(rate: f64) -> f64 {
    let columns = columns_needed(rate);
    f64::from(columns) - (rate / mixed_rate(columns, 0.0) - 1.0).max(0.0)
}

fn rate_of_mean(columns: f64) -> f64 {
    let columns = columns.clamp(0.0, 32.0);
    let whole = libm::ceil(columns);
    mixed_rate(whole as u8, whole - columns)
}

/// The rate that `bits` bits a key buy in a large ribbon. Each block has a two-bit threshold.
pub(crate) fn rate_at_scale(words: usize, bits: f64) -> f64 {
    rate_of_mean(bits / width(words).slots_a_key - 2.0 / (16 * words) as f64)
}

/// The inverse of [`rate_at_scale`].
pub(crate) fn bits_at_scale(words: usize, rate: f64) -> f64 {
    (mean_columns(rate) + 2.0 / (16 * words) as f64) * width(words).slots_a_key
}

/// The payload's length, and its rate.
pub(crate) fn estimate(words: usize, keys: u64, goal: Goal) -> (u64, f64) {
    estimate_in(words, keys, mean_slots(words, keys), goal)
}

fn mean_slots(words: usize, keys: u64) -> f64 {
    let width = width(words);
    (keys as f64 * width.slots_a_key + width.end_slots).max(32.0 * words as f64)
}

/// The rate of `parts` payloads that share `keys` keys by hash, and `bytes` bytes as a build does.
///
/// Blocks come whole, so in small partitions a few keys more or less move the columns by a third.
/// The rate is then the mean over the loads, and not that of the mean load.
pub(crate) fn rate_in_parts(words: usize, keys: u64, parts: u64, bytes: u64, rate: f64) -> f64 {
    if parts == 1 || keys / parts > 2048 {
        return estimate(words, keys / parts, Goal::Bytes(bytes / parts)).1;
    }
    let fixed = fixed_share(estimate(words, 1, Goal::Rate(rate)).0, bytes, parts);
    mean_over_loads(keys, parts, |load| {
        let block = (16 * words) as f64;
        let slots = libm::round(mean_slots(words, load) / block) * block;
        let share = fixed + (bytes - parts * fixed) * load / keys;
        estimate_in(words, load, slots, Goal::Bytes(share)).1
    })
}

fn estimate_in(words: usize, keys: u64, slots: f64, goal: Goal) -> (u64, f64) {
    let block = (16 * words) as f64;
    // Each layer has some sixteen times fewer keys than the one before.
    let layers = 1 + (keys / 4).max(1).ilog(16) as u8;
    let no_columns = Shape { layers, ..Shape::default() };
    let tail = no_columns.payload_len(words, (slots / block) as u32);
    match goal {
        Goal::Rate(rate) => (libm::ceil(slots * mean_columns(rate) / 8.0) as u64 + tail, rate),
        Goal::Bytes(bytes) => {
            let columns = 8.0 * bytes.saturating_sub(tail) as f64 / slots;
            (bytes.clamp(tail, tail + 4 * slots as u64), rate_of_mean(columns))
        }
    }
}

/// The bytes by which a payload of `bits` bits a key may exceed its [`estimate`].
///
/// Buckets come whole, and their number depends on how many keys each layer bumps. Measured over
/// thousands of sets, its standard deviation is about `sqrt(keys) / 140` buckets of 32 slots. This is
/// four of those, a bucket for the rounding of the last layer, and a column of two blocks, since
/// columns come whole too. And narrow blocks meet up to 1% more than their share of absent keys, so
/// that fewer may be narrow.
pub(crate) fn leeway(words: usize, keys: u64, Scale { bits, rate, .. }: Scale) -> u64 {
    // A single bucket's two blocks hold any few keys.
    let rounding = if keys > 16 * words as u64 { 16.0 * words as f64 } else { 0.0 };
    let spread = if words == 2 { 0.92 } else { 0.72 } * libm::sqrt(keys as f64);
    let narrow = libm::ceil(mean_columns(rate)) - mean_columns(rate);
    (((rounding + spread) * bits + 0.01 * narrow * keys as f64) / 8.0) as u64 + 4 * words as u64
}

/// The memory that a build needs beyond its hashes and its output.
pub(crate) fn scratch(words: usize, keys: u64) -> u64 {
    // A reduced row is its coefficient words and a fingerprint word. A bucket's record is two bytes,
    // and all layers together have under one bucket for every `15 * words` keys.
    let rows = keys * (4 * words as u64 + 4);
    let buckets = 2 * keys / (15 * words as u64);
    // One pass needs three four-byte edges a bucket, which is under half a byte a key. Two passes
    // copy one stretch at a time, of at most twice its mean: 8 * 2 * 1024 buckets of 67 keys is under
    // five bytes for each of `ONE_PASS` keys, and once there are 256 stretches it is under
    // 8 * 2 / 256 bytes a key, which with the edges is a twelfth.
    let sorting = keys.min(ONE_PASS as u64) * 5 + keys / 12;
    // Each lane sorts for itself. It also has the gap between its rows and keys and, in a large
    // layer, its band and a count and a place in every stretch.
    let lane = sorting + 4096 + if keys > ONE_PASS as u64 { 32 << 10 } else { 0 };
    rows + 8 * bumped_at_most(keys) + buckets + lane * lanes(layer_size(words, keys)) as u64
}

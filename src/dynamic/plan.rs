//! The universes that keep a rate, and the layout that holds so many keys.

use alloc::format;

use crate::arch::kernels::dynamic::Layout;
use crate::error::{Error, Result};
use crate::families::dynamic::GENERATIONS;
use crate::families::rate::least;
use crate::store::{MAX_KEYS, check_key_count};

/// Below this, the last generation's fingerprints would need more than a hash's 64 bits.
const LOWEST_FPR: f64 = 1e-9;

/// The share of its rate that a filter plans to use. It leaves a filter that is at its capacity room
/// for a thirty-second more, so that inserting before removing does not make it grow.
const MARGIN: f64 = 0.96;

/// The keys of the middle generation. More would lengthen the fingerprints of small filters, and fewer
/// would start the long ones while they are still costly.
const MIDDLE: u64 = 1 << 22;

pub(super) fn check_fpr(fpr: f64) -> Result<()> {
    if !(LOWEST_FPR..=0.5).contains(&fpr) {
        let why = format!("a dynamic filter's rate is from {LOWEST_FPR:e} to 0.5, not {fpr}");
        return Err(Error::InvalidSpec(why));
    }
    Ok(())
}

/// Each generation's universe, and the distinct fingerprints that it takes. The first is for the
/// `capacity`, and has `fpr` to itself. The other two share as much again.
pub(super) fn generations(fpr: f64, capacity: u64) -> Result<[(u64, u64); GENERATIONS]> {
    check_fpr(fpr)?;
    check_key_count(capacity)?;
    let universe = |keys: u64, share: f64, shorter: u64| {
        let least = libm::ceil(keys as f64 / (fpr * MARGIN * share)) as u64;
        least.max(1).next_multiple_of(shorter)
    };
    let first = (universe(capacity, 1.0, 1), MAX_KEYS.min(capacity + capacity / 32));
    // After a large first generation, it would save little and cost probes a line.
    let (middle, last_share) = if capacity < MIDDLE / 4 { (MIDDLE, 0.5) } else { (0, 1.0) };
    let middle = (universe(middle, 0.5, first.0), middle);
    let rest = MAX_KEYS - first.1 - middle.1;
    Ok([first, middle, (universe(rest, last_share, middle.0), rest)])
}

/// How many of the numbers up to `most` a layout should hold.
///
/// That fills a line to half a standard deviation below its slots, and at 1% spills one number in 40.
/// A fuller one is hardly smaller, and slower.
pub(super) fn room(layout: &Layout, most: u64) -> u64 {
    let slots = f64::from(layout.slots());
    let lines = (most as f64 + 1.0) / layout.span() as f64;
    ((slots - libm::sqrt(slots) / 2.0) * lines.max(1.0)) as u64
}

/// About how many numbers so many lines spill when they have all that they have [`room`] for.
pub(super) fn full_spill(layout: &Layout, lines: usize) -> usize {
    (lines as f64 * libm::sqrt(layout.slots().into()) / 5.0) as usize + 2
}

/// The layout with the fewest lines that has [`room`] for `entries` of the numbers up to `most`.
pub(super) fn layout(most: u64, entries: u64) -> Layout {
    let with = |bits, buckets| Layout::new(bits, buckets as u32).expect("both are within range");
    // With so many bits, a bucket has from a half to one entry. Short remainders gain from fuller
    // buckets, as the header is short of bits. Long ones would not fit the quick forms' word.
    let even = (most / entries.max(1)).max(1).ilog2().min(Layout::MOST_BITS - 1);
    let candidates = (even.max(3) - 1..=even + if even < 6 { 2 } else { 1 }).filter_map(|bits| {
        let is_short = |buckets| room(&with(bits, buckets), most) < entries;
        let too_many = least(2, u64::from(Layout::MOST_BUCKETS) + 1, is_short);
        (too_many > 2).then(|| with(bits, too_many - 1))
    });
    candidates.rev().max_by_key(Layout::span).unwrap_or_else(|| with(2, 2))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::families::dynamic::line_count;

    const RATES: [f64; 6] = [0.5, 0.1, 0.01, 1e-4, 3e-7, LOWEST_FPR];

    #[test]
    fn full_generations_keep_the_rate_up_to_the_limit_on_keys() {
        for fpr in RATES {
            for capacity in [0, 1, 1000, MIDDLE / 4 - 1, MIDDLE, 3_000_000_000, MAX_KEYS] {
                let plan = generations(fpr, capacity).unwrap();
                let rates = plan.map(|(universe, limit)| limit as f64 / universe as f64);
                assert!(rates[0] < fpr && rates[1] + rates[2] < fpr, "{fpr} for {capacity}");
                assert!(plan[0].1 >= capacity);
                assert_eq!(plan.iter().map(|it| it.1).sum::<u64>(), MAX_KEYS);
                assert!(plan.windows(2).all(|pair| pair[1].0.is_multiple_of(pair[0].0)));
            }
        }
    }

    #[test]
    fn a_layout_has_room_and_few_lines_in_any_universe() {
        for most in (0..64).flat_map(|bits| [1 << bits, u64::MAX >> bits, (u64::MAX / 3) >> bits]) {
            for entries in [0, 1, 4, 32, 1000, 50_000] {
                let entries = entries.min(most.saturating_add(1).saturating_mul(4));
                let layout = layout(most, entries);
                assert!(room(&layout, most) >= entries, "{entries} up to {most}");
                assert!(line_count(&layout, most) <= entries / 6 + 4, "{entries} up to {most}");
            }
        }
    }
}

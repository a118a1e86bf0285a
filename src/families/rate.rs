//! What the families' rate models share.

use crate::error::{Error, Result};

/// The lowest rate that any spec may ask for.
pub(crate) const LOWEST_FPR: f64 = 1.0 / 4_294_967_296.0;

/// What a build must meet.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Goal {
    /// The smallest payload whose layout has at most this rate.
    Rate(f64),
    /// The best payload of at most this many bytes, or else the smallest there is.
    Bytes(u64),
}

/// The chance that a probe's 64-bit hash equals that of one of `keys` keys, which no filter can
/// tell apart. It is left out below 1/128 of `rate`, so that round rates stay round.
fn collisions(rate: f64, keys: u64) -> f64 {
    let chance = keys as f64 / 18_446_744_073_709_551_616.0;
    if chance > rate / 128.0 { chance } else { 0.0 }
}

/// The rate of a filter whose layout alone gives `layout_rate`.
pub(crate) fn with_collisions(layout_rate: f64, keys: u64) -> f64 {
    (layout_rate + collisions(layout_rate, keys)).min(1.0)
}

/// The rate that a layout must reach for [`with_collisions`] to be at most `rate`.
pub(crate) fn less_collisions(rate: f64, keys: u64) -> f64 {
    // A layout may overshoot, and so bring collisions into the count: allow for them early.
    rate - collisions(rate / 2.0, keys)
}

pub(crate) fn out_of_reach<T>(rate: f64, keys: u64, best: f64) -> Result<T> {
    Err(Error::InvalidSpec(alloc::format!(
        "a rate of {rate:.3e} is out of reach for {keys} keys with 64-bit hashes; \
         this family reaches {best:.3e}"
    )))
}

/// The least whole number in `low..=high` that passes, or `high`. All above it must pass too.
pub(crate) fn least(mut low: u64, mut high: u64, passes: impl Fn(u64) -> bool) -> u64 {
    while low < high {
        let middle = low + (high - low) / 2;
        if passes(middle) { high = middle } else { low = middle + 1 }
    }
    low
}

/// The mean of `value` over the load of one of `places` places, among which `keys` keys fall at
/// random. `value` is called for one load after another, upwards.
pub(crate) fn mean_over_loads(keys: u64, places: u64, mut value: impl FnMut(u64) -> f64) -> f64 {
    if places <= 1 {
        return value(keys);
    }
    // The load is binomial, and further than ten standard deviations from its mean it does not
    // count. Each weight follows from the one before, and the sum is divided by their total.
    let share = 1.0 / places as f64;
    let load = keys as f64 * share;
    let spread = 10.0 * libm::sqrt(load) + 20.0;
    let (first, last) = ((load - spread).max(0.0) as u64, keys.min((load + spread) as u64));
    let odds = share / (1.0 - share);
    let (mut weight, mut total, mut sum) = (1.0, 0.0, 0.0);
    for j in first..=last {
        total += weight;
        sum += weight * value(j);
        weight *= odds * (keys - j) as f64 / (j + 1) as f64;
    }
    sum / total
}

/// What each of `parts` partitions gets of `bytes` before the rest is shared by their keys: what the
/// `smallest` payload needs, within reason.
pub(crate) fn fixed_share(smallest: u64, bytes: u64, parts: u64) -> u64 {
    smallest.min(bytes / parts / 2)
}

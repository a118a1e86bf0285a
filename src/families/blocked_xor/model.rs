//! The false-positive rate of the blocked XOR layout.
//!
//! An absent key goes to any line with equal chance, so a built filter's rate is the mean of `2^-r`
//! over its lines. Sizing needs it beforehand. For a line of `j` keys, let `r` be the widest width
//! with capacity `c >= j`, and `r'` the next narrower one:
//!
//! ```text
//! solves  = product over i > c - j of (1 - 1.19 / 2^i)        one seed succeeds
//! fails   = (1 - solves)^8                                    none does
//! rate(j) = (1 - fails) / 2^r + fails / 2^r' + j (j - 1) / 2^33
//! ```
//!
//! `fails` is 15% for a full line, 0.3% with one slot to spare, and negligible beyond. The last term
//! is why the family's rates stop at 1e-7. The filter's rate is the mean of `rate(j)` over the
//! binomial loads. Near 5 bits a key that is a few percent low: at width 4 every nibble has a slot to
//! itself, so the seeds hardly differ.

use crate::arch::Line;
use crate::arch::kernels::xor_line::{self, Rung, SEEDS};
use crate::families::Scale;
use crate::families::rate::mean_over_loads;

/// The rate of lines that are built: an absent key passes a line of width `r` one time in `2^r`.
pub(super) fn rate_of(lines: &[Line]) -> f64 {
    // With no lines this is not a number, for which `min` gives 1.
    (lines.iter().map(xor_line::rate).sum::<f64>() / lines.len() as f64).min(1.0)
}

/// Whether more lines are empty than chance explains. There are under `2^n` ways to choose `u` of `n`
/// lines, and all keys fall in those with chance `(u / n)^keys`. Repeats may be half of the count.
pub(super) fn is_lopsided(lines: &[Line], keys: usize) -> bool {
    let (all, used) = (lines.len() as f64, lines.iter().filter(|&line| *line != xor_line::EMPTY));
    keys as f64 / 2.0 * libm::log2(all / used.count() as f64) > all + 64.0
}

/// The chance that every seed fails, with `spare` slots more than keys.
///
/// A random matrix over GF(2) has full rank with chance `(1 - 2^-i)` multiplied over all `i` above
/// `spare`. These rows are sparse, so a slot that no key picks is about as likely as a quarter of
/// a spare slot less.
const fn all_seeds_fail(spare: usize) -> f64 {
    let (mut solves, mut i) = (1.0, spare + 1);
    while i < 40 {
        solves *= 1.0 - 1.19 / (1u64 << i) as f64;
        i += 1;
    }
    let (mut fails, mut seed) = (1.0, 0);
    while seed < SEEDS {
        (fails, seed) = (fails * (1.0 - solves), seed + 1);
    }
    fails
}

/// The mean rate of a line of so many keys. Any more, and it says maybe to everything.
static BY_LOAD: [f64; 120] = {
    let (mut rates, mut keys) = ([0.0; 120], 1);
    while keys < rates.len() {
        // The next rung has eight more slots, and all but always solves.
        let rung = Rung::widest_for(keys);
        let (wide, narrow) = (1u64 << rung.width(), 1u64 << Rung(rung.0 - 1).width());
        let fails = all_seeds_fail(rung.capacity() - keys);
        // Two keys with the same 32 bits of picks contradict each other at any width.
        let twins = (keys * (keys - 1) / 2) as f64 / 4_294_967_296.0;
        rates[keys] = (1.0 - fails) / wide as f64 + fails / narrow as f64 + twins;
        keys += 1;
    }
    rates
};

/// The mean rate of `keys` keys in `lines` lines, over all sets of keys.
pub(super) fn rate(keys: u64, lines: u64) -> f64 {
    if keys / lines.max(1) > 1000 {
        return 1.0;
    }
    mean_over_loads(keys, lines, |load| BY_LOAD.get(load as usize).copied().unwrap_or(1.0)).min(1.0)
}

/// The lines to try first for a rate.
///
/// The rate of `n` built lines strays from the mean by about `0.4 / sqrt(n)` of itself, which
/// `0.07 * sqrt(n)` more lines make up for. And seeds fail together a little more often than
/// the model says, which from 5.5 bits a key up is worth under 0.15% of the lines. A large filter gets
/// that and three and a half deviations, so that it is built once. A small one would pay too much, and
/// builds again if it is unlucky.
pub(super) fn first_try(keys: u64, scale: Scale) -> f64 {
    let lines = keys as f64 * scale.bits / 512.0;
    lines + (0.25 * libm::sqrt(lines) + 0.0015 * lines).min(lines / 250.0)
}

/// The lines that each of the next few tries adds.
pub(super) fn first_step(lines: u64) -> u64 {
    (lines / 400).max(1)
}

/// The lines beyond its `first` try that one small filter in a thousand needs.
///
/// At 10 bits this is four of the deviations of [`first_try`]. With more, the rate is that of a few
/// crowded lines, and strays further: the factor is fitted to thousands of builds. So it is under 6
/// bits, where a line may overflow.
pub(super) fn rare_extra(first: u64, bits: f64) -> u64 {
    let factor = if bits < 6.0 { 16.0 } else { bits.min(40.0) };
    libm::ceil(libm::sqrt(first as f64) * factor / 32.0) as u64
}

//! The false-positive rate of the blocked layout.
//!
//! A line that holds `j` keys has each bit set with chance `1 - (1 - k/512)^j`, independently in
//! each sector, so a stranger passes it with that to the power `k`. Lines are loaded unevenly, and
//! the rate is the mean over the binomial distribution of `j`. The textbook formula, which takes
//! the mean load instead, comes out 1.3 times too low at 10 bits a key and 8 times at 24.

use crate::arch::Line;
use crate::arch::kernels::bloom_scalar::{WORDS, sector_of};
use crate::families::lines::at_scale;
use crate::families::rate::{least, mean_over_loads};

/// The rate of `keys` keys in `lines` lines, with `k` bits each.
pub(crate) fn rate(keys: u64, lines: u64, k: u8) -> f64 {
    let (n, share) = (keys as f64, 1.0 / lines.max(1) as f64);
    let stays_clear = 1.0 - f64::from(k) / 512.0;
    let passes = |clear: f64| (0..k.ilog2()).fold(1.0 - clear, |power, _| power * power);
    let load = n * share;
    // Past 32,768 keys a line, every bit is set for all that a float can tell.
    if lines <= 1 || load > 32_768.0 {
        return passes(libm::pow(stays_clear, load));
    }
    let mut clear = None;
    let passed = mean_over_loads(keys, lines, |j| {
        let now = clear.map_or_else(|| libm::pow(stays_clear, j as f64), |c: f64| c * stays_clear);
        passes(*clear.insert(now))
    });
    (passed + shared_patterns(keys, lines)).min(1.0)
}

/// A pattern has 32 bits, so an absent key may simply share one with a key of its line.
pub(crate) fn shared_patterns(keys: u64, lines: u64) -> f64 {
    keys as f64 * (1.0 / lines as f64) / 4_294_967_296.0
}

/// The chance that an absent key passes this line. It tries one bit in each sector, so that is the
/// product of the sectors' shares of set bits.
pub(crate) fn rate_of_line(line: &Line, k: u8) -> f64 {
    let mut set = [0; WORDS];
    for (word, bits) in line.as_chunks().0.iter().enumerate() {
        set[sector_of(word, k)] += u32::from_le_bytes(*bits).count_ones();
    }
    set[..k.into()].iter().map(|&set| f64::from(set * u32::from(k)) / 512.0).product()
}

/// The rate of a large filter of `bits` bits a key.
pub(crate) fn rate_at_scale(bits: f64, k: u8) -> f64 {
    at_scale(bits, |keys, lines| rate(keys, lines, k))
}

/// The `k` with the lowest rate for a large filter of `bits` bits a key, and that rate.
pub(crate) fn best(bits: f64) -> (u8, f64) {
    let choices = [1, 2, 4, 8, 16].map(|k| (k, rate_at_scale(bits, k)));
    choices.into_iter().fold((1, 1.0), |best, next| if next.1 < best.1 { next } else { best })
}

/// The lines that `keys` keys need for `target`, given the bits a key that a large filter needs.
pub(crate) fn lines_for(keys: u64, k: u8, bits: f64, target: f64) -> u64 {
    let lines = (libm::ceil(keys as f64 * bits / 512.0) as u64).max(1);
    let meets = |lines| rate(keys, lines, k) <= target;
    if meets(lines) { lines } else { least(lines, 2 * lines, meets) }
}

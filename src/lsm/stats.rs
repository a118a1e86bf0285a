//! What filters did for an engine's reads.

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use crate::probe::Filter;

/// The chance, at most, that luck alone makes [`Counts::exceeds`] true.
const FALSE_ALARM: f64 = 1e-6;

/// Counts the answers of one filter, or of many, from any number of threads.
///
/// Filters count nothing themselves, so an engine that keeps no `Stats` pays nothing. Recording an
/// answer is one relaxed atomic addition.
///
/// ```
/// use cribble::{Filter, KeyHash, Spec, lsm::Stats};
///
/// let filter = "ribbon:fpr=0.01%".parse::<Spec>()?.build(&[KeyHash::of(b"apple")])?;
/// let stats = Stats::new();
/// for key in ["apple", "pear", "quince"] {
///     let read_file = || key == "apple";
///     if stats.record(filter.contains(key.as_bytes())) && !read_file() {
///         stats.record_false_positive();
///     }
/// }
/// let counts = stats.counts();
/// assert_eq!((counts.probes, counts.skipped), (3, 2));
/// assert_eq!(counts.observed_fpr(), Some(0.0));
/// # Ok::<(), cribble::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct Stats {
    /// How often the answer was no, and how often maybe.
    answers: [AtomicU64; 2],
    false_positives: AtomicU64,
}

impl Stats {
    /// Counters at zero.
    pub const fn new() -> Self {
        Self { answers: [const { AtomicU64::new(0) }; 2], false_positives: AtomicU64::new(0) }
    }

    /// Counts a filter's answer, and passes it on.
    #[inline]
    pub fn record(&self, maybe: bool) -> bool {
        self.answers[usize::from(maybe)].fetch_add(1, Relaxed);
        maybe
    }

    /// Counts a batch of answers, with two atomic additions in all.
    pub fn record_batch(&self, answers: &[bool]) {
        let maybes = answers.iter().filter(|&&maybe| maybe).count();
        self.answers[0].fetch_add((answers.len() - maybes) as u64, Relaxed);
        self.answers[1].fetch_add(maybes as u64, Relaxed);
    }

    /// Counts a read that a "maybe" caused and that found nothing. A tombstone is something.
    #[inline]
    pub fn record_false_positive(&self) {
        self.false_positives.fetch_add(1, Relaxed);
    }

    /// The counts so far. They are read one by one, so reads in progress may be partly counted.
    pub fn counts(&self) -> Counts {
        self.read(|counter| counter.load(Relaxed))
    }

    /// As [`counts`](Self::counts), and starts again from zero. No event is lost or counted twice.
    pub fn take(&self) -> Counts {
        self.read(|counter| counter.swap(0, Relaxed))
    }

    fn read(&self, read: impl Fn(&AtomicU64) -> u64) -> Counts {
        let false_positives = read(&self.false_positives);
        let [skipped, maybes] = self.answers.each_ref().map(read);
        Counts { probes: skipped + maybes, skipped, false_positives }
    }
}

/// What a [`Stats`] has counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// All answers.
    pub probes: u64,
    /// The answers "no", each of which saved a read.
    pub skipped: u64,
    /// The answers "maybe" whose read found nothing, as the engine reported them.
    pub false_positives: u64,
}

/// Whether a filter does what was planned, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Health {
    /// Nothing shows that it does not.
    Fine,
    /// It holds too many keys for its size: its own expected rate is over twice the planned one.
    Overfull,
    /// It lets through over twice what its size and keys explain. The hash is weak, or reads keep
    /// asking for the same false positives.
    WorseThanExpected,
}

impl Counts {
    /// The share of the probes for absent keys that were answered "maybe", if there were any.
    /// Probes that found their key say nothing about the rate, and are left out.
    pub fn observed_fpr(&self) -> Option<f64> {
        (self.absent() > 0.0).then(|| self.false_positives as f64 / self.absent())
    }

    /// Whether the observed rate is above `fpr` by more than luck explains. For distinct keys and a
    /// filter of that rate, this is true less than once in a million times.
    pub fn exceeds(&self, fpr: f64) -> bool {
        let Some(seen) = self.observed_fpr().filter(|&seen| seen > fpr) else { return false };
        // Chernoff: n trials reach that share with chance at most e^(-n D), for the relative
        // entropy D of the two rates.
        let term = |p: f64, q: f64| if p > 0.0 { p * libm::log(p / q) } else { 0.0 };
        self.absent() * (term(seen, fpr) + term(1.0 - seen, 1.0 - fpr)) > -libm::log(FALSE_ALARM)
    }

    /// Judges the filter that these counts are of against the rate it was sized for. That it is
    /// overfull shows before any probe.
    pub fn health(&self, filter: &(impl Filter + ?Sized), planned_fpr: f64) -> Health {
        let expected = filter.expected_fpr();
        if expected > 2.0 * planned_fpr {
            Health::Overfull
        } else if self.exceeds(2.0 * expected) {
            // The model gives the mean over all sets of keys, and one small filter strays from it.
            Health::WorseThanExpected
        } else {
            Health::Fine
        }
    }

    fn absent(&self) -> f64 {
        self.skipped as f64 + self.false_positives as f64
    }
}

//! The speeds that cribble is held to, as ratios within one run.

use crate::results::{CACHED, NO_HUGE, PEERS, Results, Timing, UNCACHED};

/// A batch competes with whichever call of the peer is faster; not every peer has a batch call.
const BEST: &[&str] = &["batch", "single"];
const STATIC_PEERS: &[&str] = &["xorf", "pleat", "pleat-arrival"];

/// Holds one of cribble's benchmarks to the fastest of some others.
pub struct Target {
    pub what: &'static str,
    pub filter: &'static str,
    case: &'static str,
    rivals: &'static [&'static str],
    rival_cases: &'static [&'static str],
    /// For the cached and the uncached workload.
    bounds: [Option<Bound>; 2],
}

#[derive(Clone, Copy)]
pub enum Bound {
    /// The rival's time over ours is at least this.
    Speed(f64),
    /// Our time over the rival's is at most this.
    Cost(f64),
}

use Bound::{Cost, Speed};

const fn both(cached: f64, uncached: f64) -> [Option<Bound>; 2] {
    [Some(Speed(cached)), Some(Speed(uncached))]
}

const fn uncached(bound: f64) -> [Option<Bound>; 2] {
    [None, Some(Speed(bound))]
}

const fn target(
    what: &'static str,
    (filter, case): (&'static str, &'static str),
    (rivals, rival_cases): (&'static [&'static str], &'static [&'static str]),
    bounds: [Option<Bound>; 2],
) -> Target {
    Target { what, filter, case, rivals, rival_cases, bounds }
}

#[rustfmt::skip]
pub const TARGETS: &[Target] = &[
    target("batch, fastest peer", ("blocked", "batch"), (PEERS, BEST), both(1.0, 1.3)),
    target("batch, RocksDB's Bloom", ("blocked", "batch"), (&["rocksdb-bloom"], BEST), both(1.8, 1.7)),
    target("batch, the floor", ("blocked", "batch"), (&["blocked"], &["floor"]), uncached(0.9)),
    target("single probe, sbbf-rs", ("blocked", "single"), (&["sbbf-rs"], &["single"]), both(1.0, 1.0)),
    target("build, fastest peer", ("blocked", "build"), (PEERS, &["build"]), both(1.0, 1.2)),
    target("batch, RocksDB's ribbon", ("ribbon", "batch"), (&["rocksdb-ribbon"], BEST), both(4.0, 3.0)),
    target("batch, xorf and pleat", ("ribbon", "batch"), (STATIC_PEERS, BEST), both(1.0, 2.0)),
    target("batch, RocksDB's Bloom", ("ribbon", "batch"), (&["rocksdb-bloom"], BEST), uncached(1.0)),
    target("single probe, RocksDB's ribbon", ("ribbon", "single"), (&["rocksdb-ribbon"], &["single"]), both(3.0, 3.0)),
    target("build, xorf and pleat", ("ribbon", "build"), (STATIC_PEERS, &["build"]), both(1.0, 1.0)),
    target("batch, unpartitioned", ("blocked-partitioned", "batch"), (&["blocked"], &["batch"]), both(0.5, 0.5)),
    target("batch, unpartitioned", ("ribbon-partitioned", "batch"), (&["ribbon"], &["batch"]), both(0.5, 0.5)),
    target("build, one thread", ("blocked-partitioned-2t", "build"), (&["blocked-partitioned"], &["build"]), uncached(1.7)),
    target("build, one thread", ("ribbon-partitioned-2t", "build"), (&["ribbon-partitioned"], &["build"]), uncached(1.7)),
    target("cost of reopening, a probe alone", ("blocked", "reopen"), (&["blocked"], &["single", "any"]), [Some(Cost(5.0)), None]),
    target("cost of reopening, a probe alone", ("ribbon", "reopen"), (&["ribbon"], &["single", "any"]), [Some(Cost(5.0)), None]),
];

/// How a target fared on one workload.
pub struct Verdict<'a> {
    pub bound: Bound,
    pub rival: &'a Timing,
    pub ratio: f64,
    /// The same ratio when every cribble filter in it declines huge pages.
    pub ratio_without_huge_pages: Option<f64>,
}

impl Verdict<'_> {
    pub fn met(&self) -> bool {
        match self.bound {
            Speed(least) => self.ratio >= least,
            Cost(most) => self.ratio <= most,
        }
    }
}

impl Target {
    /// A verdict for each workload that has a bound and was measured.
    pub fn verdicts<'a>(&self, results: &'a Results) -> impl Iterator<Item = Verdict<'a>> {
        [CACHED, UNCACHED].into_iter().zip(self.bounds).filter_map(|(workload, bound)| {
            let bound = bound?;
            let (rival, ratio) = self.ratio(results, workload, bound, "")?;
            let ratio_without_huge_pages =
                self.ratio(results, workload, bound, NO_HUGE).map(|(_, ratio)| ratio);
            Some(Verdict { bound, rival, ratio, ratio_without_huge_pages })
        })
    }

    fn ratio<'a>(
        &self,
        results: &'a Results,
        workload: &str,
        bound: Bound,
        suffix: &str,
    ) -> Option<(&'a Timing, f64)> {
        let variant = |name: &&str| match PEERS.contains(name) {
            true => name.to_string(),
            false => format!("{name}{suffix}"),
        };
        let ours = results.fastest(&[&variant(&self.filter)], &[self.case], workload)?;
        let rivals: Vec<String> = self.rivals.iter().map(variant).collect();
        let rivals: Vec<&str> = rivals.iter().map(String::as_str).collect();
        let rival = results.fastest(&rivals, self.rival_cases, workload)?;
        let speed = rival.ns_a_key / ours.ns_a_key;
        Some((rival, if let Cost(_) = bound { speed.recip() } else { speed }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn results(timings: &[(&str, &str, &str, f64)]) -> Results {
        let timing = |&(filter, case, workload, ns_a_key): &(&str, &str, &str, f64)| Timing {
            filter: filter.into(),
            case: case.into(),
            workload: workload.into(),
            ns_a_key,
        };
        Results { timings: timings.iter().map(timing).collect(), ..Results::default() }
    }

    fn verdict<'a>(what: &str, results: &'a Results) -> Verdict<'a> {
        let target = TARGETS.iter().find(|target| target.what == what).unwrap();
        target.verdicts(results).next().unwrap()
    }

    #[test]
    fn a_batch_meets_the_fastest_call_of_the_fastest_peer() {
        let results = results(&[
            ("blocked", "batch", UNCACHED, 10.0),
            ("blocked", "floor", UNCACHED, 9.5),
            ("blocked-nohuge", "batch", UNCACHED, 16.0),
            ("blocked-nohuge", "floor", UNCACHED, 14.0),
            ("boost", "batch", UNCACHED, 15.0),
            ("boost", "batch", CACHED, 1.0),
            ("sbbf-rs", "single", UNCACHED, 12.0),
        ]);
        let peer = verdict("batch, fastest peer", &results);
        assert_eq!((peer.rival.filter.as_str(), peer.ratio, peer.met()), ("sbbf-rs", 1.2, false));
        assert_eq!(peer.ratio_without_huge_pages, Some(0.75));

        let floor = verdict("batch, the floor", &results);
        assert_eq!((floor.ratio, floor.met()), (0.95, true));
        assert_eq!(floor.ratio_without_huge_pages, Some(0.875));
    }

    #[test]
    fn a_cost_is_an_upper_bound() {
        for (reopen, met) in [(8.0, true), (16.0, false)] {
            let results =
                results(&[("blocked", "reopen", CACHED, reopen), ("blocked", "any", CACHED, 2.0)]);
            let verdict = verdict("cost of reopening, a probe alone", &results);
            assert_eq!((verdict.ratio, verdict.met()), (reopen / 2.0, met));
        }
    }
}

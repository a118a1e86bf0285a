//! Measures one workload: builds, then checks, then probes.

use std::time::Duration;

use cribble::KeyHash;
use cribble_peers::results::{Results, Space, Timing};
use regex::Regex;

use crate::measure::{Sampler, ns_a_key, timed};
use crate::plan::{self, Contender};
use crate::subject::{Built, Call, Pass};
use crate::workload::{Kind, Members, PASS, Workload};

const BUILD: &str = "build";
/// A large build is repeated unless it took longer than this.
const SLOW_BUILD: Duration = Duration::from_secs(15);

pub struct Settings {
    pub filter: Regex,
    pub rounds: usize,
    /// How many strangers measure a rate.
    pub strangers: usize,
}

/// A contender with the benchmarks of it that were asked for, each with its best time so far.
struct Entry {
    contender: Contender,
    build_ns: Option<f64>,
    calls: Vec<(Call, f64)>,
}

pub struct Run<'a> {
    workload: &'a Workload,
    settings: &'a Settings,
    entries: Vec<Entry>,
}

fn id(contender: &Contender, case: &str, workload: &Workload) -> String {
    format!("{}/{case}/{}", contender.name, workload.name)
}

impl<'a> Run<'a> {
    /// Picks the benchmarks that the settings ask for. Nothing is built yet.
    pub fn select(workload: &'a Workload, settings: &'a Settings) -> Self {
        let entry = |contender: Contender| {
            let wanted = |case: &str| settings.filter.is_match(&id(&contender, case, workload));
            let build_ns = (workload.kind.times_builds() && wanted(BUILD)).then_some(f64::INFINITY);
            let calls = contender.calls.iter().filter(|call| wanted(&call.name()));
            let calls: Vec<_> = calls.map(|&call| (call, f64::INFINITY)).collect();
            (build_ns.is_some() || !calls.is_empty()).then_some(Entry {
                contender,
                build_ns,
                calls,
            })
        };
        let entries = plan::contenders(workload.kind).into_iter().filter_map(entry).collect();
        Self { workload, settings, entries }
    }

    /// The chosen benchmarks, whose times are infinite until they are measured.
    pub fn timings(&self) -> impl Iterator<Item = Timing> {
        self.entries.iter().flat_map(|entry| {
            let build = entry.build_ns.map(|ns| (BUILD.to_owned(), ns));
            let calls = entry.calls.iter().map(|&(call, ns)| (call.name(), ns));
            build.into_iter().chain(calls).map(|(case, ns_a_key)| Timing {
                filter: entry.contender.name.clone(),
                case,
                workload: self.workload.name.into(),
                ns_a_key,
            })
        })
    }

    pub fn measure(mut self, sampler: &mut Sampler, results: &mut Results) {
        if self.entries.is_empty() {
            return;
        }
        let members = self.workload.members();
        let filters = match self.workload.kind {
            Kind::Uncached => self.large_builds(&members),
            _ => self.small_builds(&members, sampler),
        };
        drop(members);

        let stream = self.workload.stream();
        let keys = stream.keys();
        let mut keys = keys.chunks(PASS);
        let pass = |hashes| Pass { hashes, keys: keys.next().unwrap_or_default() };
        let passes: Vec<Pass> = stream.hashes.chunks(PASS).map(pass).collect();
        let strangers = self.workload.strangers(self.settings.strangers);
        for (entry, filter) in self.entries.iter().zip(&filters) {
            self.check(entry, filter.as_ref(), &passes, &stream.is_member);
            results.spaces.push(self.space(entry, filter.as_ref(), &strangers));
        }
        self.probes(&filters, &passes, sampler);
        results.timings.extend(self.timings());
    }

    fn small_builds(&mut self, members: &Members, sampler: &mut Sampler) -> Vec<Box<dyn Built>> {
        for _ in 0..self.settings.rounds {
            for Entry { contender, build_ns, .. } in &mut self.entries {
                let Some(best) = build_ns else { continue };
                let id = id(contender, BUILD, self.workload);
                let build = || (contender.build)(members).1;
                *best = best.min(sampler.round(&id, self.workload.total_keys(), build));
            }
        }
        self.entries.iter().map(|entry| (entry.contender.build)(members).0).collect()
    }

    /// Criterion's ten samples of these builds would take a quarter of an hour, so each is timed
    /// directly: once, and later twice in a row. A virtual machine may give free memory back to its
    /// host, and then only a build that follows its like is spared the cost of fetching it again.
    fn large_builds(&mut self, members: &Members) -> Vec<Box<dyn Built>> {
        let workload = self.workload;
        let build = |entry: &mut Entry| {
            let (filter, time) = (entry.contender.build)(members);
            if let Some(best) = &mut entry.build_ns {
                let ns = ns_a_key(time, workload.total_keys() as u64);
                println!("{}: {ns:.2} ns a key", id(&entry.contender, BUILD, workload));
                *best = best.min(ns);
            }
            (filter, time)
        };
        let (filters, times): (Vec<_>, Vec<_>) = self.entries.iter_mut().map(build).unzip();
        for (entry, time) in self.entries.iter_mut().zip(times) {
            if entry.build_ns.is_some() && time < SLOW_BUILD {
                build(entry);
                build(entry);
            }
        }
        filters
    }

    /// The call that every contender of the workload can answer.
    fn common_call(&self) -> Call {
        if self.workload.kind == Kind::ManyFilters { Call::InTurn } else { Call::Batch }
    }

    /// Panics if a member is denied, or if two calls differ on any probe of the stream.
    fn check(&self, entry: &Entry, filter: &dyn Built, passes: &[Pass], is_member: &[bool]) {
        let answers = |call| {
            let mut out = vec![false; is_member.len()];
            for (&pass, out) in passes.iter().zip(out.chunks_mut(PASS)) {
                filter.probe(call, pass, out);
            }
            out
        };
        let name = |call: Call| id(&entry.contender, &call.name(), self.workload);
        let common = self.common_call();
        let expected = answers(common);
        let denied = is_member.iter().zip(&expected).filter(|&(&member, &maybe)| member && !maybe);
        assert_eq!(denied.count(), 0, "{} has false negatives", name(common));
        for &(call, _) in &entry.calls {
            // The floor is no filter, and its answers mean nothing.
            if call != common && call != Call::Floor {
                assert!(
                    answers(call) == expected,
                    "{} disagrees with {}",
                    name(call),
                    name(common)
                );
            }
        }
    }

    fn space(&self, entry: &Entry, filter: &dyn Built, strangers: &[KeyHash]) -> Space {
        let mut out = vec![false; PASS];
        let mut maybes = 0;
        for hashes in strangers.chunks(PASS) {
            filter.probe(self.common_call(), Pass { hashes, keys: &[] }, &mut out);
            maybes += out.iter().filter(|&&maybe| maybe).count();
        }
        let name = &entry.contender.name;
        let fpr = maybes as f64 / strangers.len() as f64;
        // Every contender is set to about 1%, and a rate far from that is a fault in its adapter.
        assert!((0.001..0.02).contains(&fpr), "{name} lets through {fpr} of the strangers");
        let bits_a_key = 8.0 * filter.bytes() as f64 / self.workload.total_keys() as f64;
        Space { filter: name.clone(), workload: self.workload.name.into(), bits_a_key, fpr }
    }

    /// Rounds go through every benchmark in turn, so that a noisy spell falls on all of them.
    fn probes(&mut self, filters: &[Box<dyn Built>], passes: &[Pass], sampler: &mut Sampler) {
        let mut passes = passes.iter().cycle();
        let mut out = vec![false; PASS];
        for _ in 0..self.settings.rounds {
            for (Entry { contender, calls, .. }, filter) in self.entries.iter_mut().zip(filters) {
                for (call, best) in calls {
                    let id = id(contender, &call.name(), self.workload);
                    let iteration = || {
                        let pass = *passes.next().expect("a cycle does not end");
                        timed(|| filter.probe(*call, pass, std::hint::black_box(&mut out))).1
                    };
                    *best = best.min(sampler.round(&id, PASS, iteration));
                }
            }
        }
    }
}

//! Measures one workload: builds, then checks, then probes.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::built::{Built, timed};
use crate::machine;
use crate::plan::Contender;
use crate::results::{Case, Row};
use crate::workload::{CALL, Probes, Workload, text, with_probes};

struct Entry<'a> {
    contender: &'a Contender,
    filters: Box<dyn Built>,
    /// Each case's samples, in nanoseconds a key.
    times: BTreeMap<Case, Vec<f64>>,
}

pub fn measure(workload: &Workload, contenders: &[Contender], rounds: usize) -> Result<Vec<Row>> {
    let mut entries = build(workload, contenders);
    add(workload, &mut entries);
    let huge = 100.0 * machine::huge_share()?;
    eprintln!("{}: built, with {huge:.0}% of memory on huge pages", workload.name);
    let has = |case| contenders.iter().any(|contender| contender.cases.contains(&case));

    let absent = workload.absent(workload.rate_probes);
    let rates = with_probes(&absent, has(Case::SingleKey), |absent| {
        entries.iter().map(|entry| entry.rate(absent)).collect::<Result<Vec<f64>>>()
    })?;
    with_probes(&workload.mixed(), has(Case::Keys) || has(Case::SingleKey), |mixed| {
        entries.iter().try_for_each(|entry| entry.check(workload, mixed))?;
        with_probes(&absent[..workload.probes], false, |absent| {
            probe(workload, &mut entries, mixed, absent, rounds);
        });
        anyhow::Ok(())
    })?;

    let row = |(entry, fpr): (Entry, f64)| Row {
        filter: entry.contender.name.clone(),
        backend: entry.contender.backend.map(|backend| backend.to_string()),
        workload: workload.name.into(),
        is_variant: entry.contender.is_variant,
        bits_a_key: 8.0 * entry.filters.bytes() as f64 / workload.total_keys() as f64,
        fpr,
        times: entry.times.into_iter().map(|(case, samples)| (case, typical(samples))).collect(),
    };
    Ok(entries.into_iter().zip(rates).map(row).collect())
}

/// The mean of the middle half. Where a neighbour shares the core most of the time, the fastest
/// sample shows only who happened to catch a quiet moment.
fn typical(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    let middle = &samples[samples.len() / 4..samples.len() - samples.len() / 4];
    middle.iter().sum::<f64>() / middle.len() as f64
}

/// Builds everyone's filters the same number of times, in turn.
fn build<'a>(workload: &Workload, contenders: &'a [Contender]) -> Vec<Entry<'a>> {
    let members = workload.members();
    let build = |contender: &Contender| (contender.build)(&members, workload.keys);
    let is_cached = members.len() <= 1_000_000;
    let first = |contender: &'a Contender| {
        if !is_cached && contender.cases.contains(&Case::Build) {
            machine::warm_memory(members.len());
        }
        let (filters, time) = build(contender);
        let mut entry = Entry { contender, filters, times: BTreeMap::new() };
        entry.record(Case::Build, time, members.len());
        entry
    };
    let mut entries: Vec<Entry> = contenders.iter().map(first).collect();
    for _ in 1..workload.builds {
        for entry in entries.iter_mut().filter(|entry| entry.times.contains_key(&Case::Build)) {
            if is_cached {
                // This brings the code and the hashes into cache, as a probe's warm-up does.
                build(entry.contender);
            } else {
                machine::warm_memory(members.len());
            }
            entry.record(Case::Build, build(entry.contender).1, members.len());
        }
    }
    entries
}

/// The same from keys.
fn add(workload: &Workload, entries: &mut [Entry]) {
    let mut entries =
        Vec::from_iter(entries.iter_mut().filter(|it| it.contender.cases.contains(&Case::Add)));
    if entries.is_empty() {
        return;
    }
    let keys = Vec::from_iter((0..workload.keys as u64).map(text));
    for _ in 0..workload.builds {
        for entry in &mut entries {
            let [_warm_up, time] = [(); 2].map(|()| (entry.contender.add)(&keys));
            entry.record(Case::Add, time, keys.len());
        }
    }
}

/// Each round takes one sample of every benchmark. That spreads a noisy spell over all of them, and
/// the new order each time keeps any from always finding the cache as one other left it.
fn probe(workload: &Workload, entries: &mut [Entry], mixed: Probes, absent: Probes, rounds: usize) {
    let cases = entries.iter().map(|entry| &entry.contender.cases).enumerate();
    let mut order: Vec<(usize, Case)> =
        cases.flat_map(|(i, cases)| cases.iter().map(move |&case| (i, case))).collect();
    order.retain(|&(_, case)| !case.is_build());

    let mut random = fastrand::Rng::with_seed(2);
    let mut calls = (0..mixed.calls()).cycle();
    for _ in 0..rounds {
        random.shuffle(&mut order);
        for &(i, case) in &order {
            let probes = match case {
                Case::BatchAbsent | Case::SingleAbsent | Case::Dependent => absent,
                _ => mixed,
            };
            let entry = &mut entries[i];
            let mut sample = || {
                let calls = calls.by_ref().take(workload.sample / CALL);
                timed(|| entry.maybes(case, calls.map(|index| probes.call(index)))).1
            };
            let [_warm_up, time] = [sample(), sample()];
            entry.record(case, time, workload.sample);
        }
    }
}

impl Entry<'_> {
    fn record(&mut self, case: Case, time: Duration, keys: usize) {
        if self.contender.cases.contains(&case) {
            self.times.entry(case).or_default().push(time.as_secs_f64() * 1e9 / keys as f64);
        }
    }

    /// Makes the calls and counts their "maybe"s.
    fn maybes<'p>(&self, case: Case, calls: impl Iterator<Item = Probes<'p>>) -> usize {
        let mut out = [false; CALL];
        let count = |probes| {
            self.filters.probe(case, probes, black_box(&mut out));
            // Summing in bytes vectorises, so the count adds little to the fastest filters' times.
            let sum = |part: &[bool; 128]| part.iter().map(|&maybe| u8::from(maybe)).sum::<u8>();
            out.as_chunks().0.iter().map(sum).map(usize::from).sum::<usize>()
        };
        calls.map(count).sum()
    }

    /// A way to probe that every filter of the contender answers, whatever cases were selected.
    fn plain_case(&self) -> Case {
        let singly = [Case::Single, Case::SingleAbsent, Case::Dependent];
        if self.contender.cases.iter().any(|case| singly.contains(case)) {
            Case::Single
        } else {
            Case::Batch
        }
    }

    fn rate(&self, absent: Probes) -> Result<f64> {
        let maybes = self.maybes(self.plain_case(), (0..absent.calls()).map(|i| absent.call(i)));
        let fpr = maybes as f64 / absent.numbers.len() as f64;
        // Every contender is set to about 1%, and a rate far from that is a fault in its adapter.
        let name = &self.contender.name;
        ensure!((0.001..0.02).contains(&fpr), "{name} lets through {fpr} of the absent keys");
        Ok(fpr)
    }

    /// Fails if a member is denied, or if two cases differ on a probe, in one sample's worth.
    fn check(&self, workload: &Workload, mixed: Probes) -> Result<()> {
        let name = &self.contender.name;
        for probes in (0..workload.sample / CALL).map(|index| mixed.call(index)) {
            let answers = |case| {
                let mut out = vec![false; CALL];
                self.filters.probe(case, probes, &mut out);
                out
            };
            let expected = answers(self.plain_case());
            let absent = |number: u64| number >= workload.total_keys() as u64;
            let kept = probes.numbers.iter().zip(&expected).all(|(&n, &maybe)| maybe || absent(n));
            ensure!(kept, "{name} has a false negative");
            for &case in &self.contender.cases {
                let same = case.is_build() || answers(case) == expected;
                ensure!(same, "{name}'s {case} and {} disagree", self.plain_case());
            }
        }
        Ok(())
    }
}

//! Who is measured on what.

use std::time::Duration;

use cribble::{AnyFilter, BlockedBloom, Buffer, KeyHash, Ribbon, Spec};
use cribble_peers::results::{CACHED, NO_HUGE, UNCACHED};

use crate::cpp::{BoostBloom, Cpp, RocksBloom, RocksRibbon};
use crate::measure::timed;
use crate::ours::{Ours, Way};
use crate::subject::{Built, Call, Subject};
use crate::workload::{Kind, Members, PASS, Workload};
use crate::{crates, ours};

const BLOOM_BITS: usize = 10;
const RIBBON_ONE_IN: usize = 128;

pub fn workloads(smoke: bool) -> Vec<Workload> {
    let (small, large, filters) =
        if smoke { (10_000, 20_000, 4) } else { (100_000, 100_000_000, 1000) };
    // Out of cache, a stream touches 256 MB of lines before it comes round again. In cache it is
    // still far more than a branch predictor can learn.
    let (short, long) = if smoke { (PASS, PASS) } else { (4 * PASS, 64 * PASS) };
    let workload =
        |name, kind, filters, keys, probes| Workload { name, kind, filters, keys, probes };
    vec![
        workload(CACHED, Kind::Cached, 1, small, short),
        workload("100k-8B", Kind::ByteKeys(8), 1, small, PASS),
        workload("100k-24B", Kind::ByteKeys(24), 1, small, PASS),
        workload("100k-128B", Kind::ByteKeys(128), 1, small, PASS),
        workload("1000x4k", Kind::ManyFilters, filters, 4000, short),
        workload(UNCACHED, Kind::Uncached, 1, large, long),
    ]
}

/// The filters in a workload, in the order that they run: rivals stand close together.
pub fn contenders(kind: Kind) -> Vec<Contender> {
    type Blocked = BlockedBloom<Buffer>;
    type Bumped = Ribbon<Buffer>;
    let blocked = format!("blocked:bits={BLOOM_BITS}");
    let rate = format!("fpr={}", 1.0 / RIBBON_ONE_IN as f64);
    let ribbon = format!("ribbon:{rate}");

    let mut list = List { kind, contenders: Vec::new() };
    let every_size = [Call::Batch, Call::Batches(8), Call::Batches(32), Call::Batches(8192)];
    let plain = [Call::Batch, Call::Single, Call::InTurn];
    let unbatched = [Call::Single, Call::Keys, Call::InTurn];
    let batched = [&every_size[..], &unbatched].concat();
    let reopened = [&batched[..], &[Call::Any, Call::Reopen]].concat();

    list.peer("fastbloom", &unbatched, |h| crates::fastbloom(h, BLOOM_BITS));
    list.peer("parquet", &[Call::Batch, Call::Keys], |h| crates::parquet(h, BLOOM_BITS));
    list.peer("sbbf-rs", &unbatched, |h| crates::sbbf(h, BLOOM_BITS));
    list.peer("boost", &batched, |h| Cpp::<BoostBloom>::build(h, BLOOM_BITS));
    list.ours::<Blocked>("blocked", &[&[Call::Floor], &reopened[..]].concat(), &blocked);
    list.partitioned("blocked-partitioned", &blocked);
    list.peer("rocksdb-bloom", &batched, |h| Cpp::<RocksBloom>::build(h, BLOOM_BITS));
    list.peer("xorf", &unbatched, crates::xorf);
    list.peer("pleat", &batched, crates::pleat);
    if kind == Kind::Cached {
        list.peer("pleat-arrival", &[], crates::pleat_in_arrival_order);
    }
    list.ours::<Bumped>("ribbon", &reopened, &ribbon);
    list.peer("rocksdb-ribbon", &batched, |h| Cpp::<RocksRibbon>::build(h, RIBBON_ONE_IN));
    list.partitioned("ribbon-partitioned", &ribbon);
    list.ours::<Bumped>("ribbon-compact", &plain, &format!("ribbon-compact:{rate}"));
    list.contenders
}

type Build = Box<dyn Fn(&Members) -> (Box<dyn Built>, Duration)>;

pub struct Contender {
    pub name: String,
    pub calls: Vec<Call>,
    pub build: Build,
}

struct List {
    kind: Kind,
    contenders: Vec<Contender>,
}

impl List {
    /// Adds a contender with those of `calls` that belong to the workload.
    fn add<S: Subject>(
        &mut self,
        name: String,
        calls: &[Call],
        build_one: impl Fn(&[KeyHash]) -> (S, Duration) + 'static,
    ) {
        let calls = calls.iter().copied().filter(|&call| self.kind.has(call)).collect();
        let build: Build = Box::new(move |members| {
            let (filters, times): (Vec<S>, Vec<Duration>) = members.sets().map(&build_one).unzip();
            (Box::new(filters), times.iter().sum())
        });
        self.contenders.push(Contender { name, calls, build });
    }

    fn peer<S: Subject>(&mut self, name: &str, calls: &[Call], build: fn(&[KeyHash]) -> S) {
        self.add(name.into(), calls, move |hashes| timed(|| build(hashes)));
    }

    fn variant<F: Ours>(&mut self, name: String, calls: &[Call], spec: &str, way: Way) {
        let spec: Spec = spec.parse().expect("the spec is valid");
        self.add(name, calls, move |hashes| ours::build::<F>(spec, way, hashes));
    }

    fn ours<F: Ours>(&mut self, name: &str, calls: &[Call], spec: &str) {
        self.variant::<F>(name.into(), calls, spec, Way::Default);
        if self.kind == Kind::Uncached {
            let mut calls = calls.to_vec();
            calls.retain(|call| !matches!(call, Call::Batches(_)));
            self.variant::<F>(format!("{name}{NO_HUGE}"), &calls, spec, Way::NoHugePages);
        }
    }

    fn partitioned(&mut self, name: &str, spec: &str) {
        let spec = format!("{spec},partition=4096");
        if self.kind == Kind::Uncached {
            self.variant::<AnyFilter>(format!("{name}-2t"), &[], &spec, Way::TwoThreads);
        }
        self.ours::<AnyFilter>(name, &[Call::Batch, Call::Single], &spec);
    }
}

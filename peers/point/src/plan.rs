//! Who is measured on what.

use cribble::{Backend, Spec};
use subject::{BLOOM_BITS, RIBBON_ONE_IN};

use crate::built::{Add, Build, hashing_first};
use crate::ours;
use crate::results::Case::{self, *};
use crate::results::{CACHED, LARGE, LARGE_TABLE, MANY, SMALL_TABLE};
use crate::rivals::Rivals;

pub struct Contender {
    pub name: String,
    /// A peer has none.
    pub backend: Option<Backend>,
    pub cases: Vec<Case>,
    /// Whether it is a variant of another contender, which docs/benchmarks.md leaves out.
    pub is_variant: bool,
    pub build: Build,
    pub add: Add,
}

/// The filters in a workload, in the order of the tables. Variants run on the first back end.
pub fn contenders(workload: &str, backends: &[Backend], rivals: Rivals) -> Vec<Contender> {
    let blocked = &format!("blocked:bits={BLOOM_BITS}");
    let ribbon = &format!("ribbon:fpr=1/{RIBBON_ONE_IN}");
    let families =
        [("blocked-xor", "blocked-xor:fpr=1%"), ("blocked", blocked), ("ribbon", ribbon)];
    let all = &Case::SHARED;
    let mut list = Vec::new();

    for &backend in backends {
        let cases = [&all[..], &[U64s, Keys, Any, Reopen]].concat();
        list.extend(families.map(|(name, spec)| cribble(name, spec, backend, 1, &cases)));
    }

    let unbatched = &[Build, Add, Single, SingleAbsent, Dependent];
    let peer = |name: &str, export, cases: &[Case]| Contender {
        name: name.into(),
        backend: None,
        cases: cases.into(),
        is_variant: false,
        build: rivals.build(export),
        add: hashing_first(rivals.build(export)),
    };
    let large = workload == LARGE;
    list.extend([
        peer("boost", "boost", all),
        peer("fastbloom", "fastbloom", unbatched),
        peer("sbbf-rs", "sbbf-rs", unbatched),
        peer("rocksdb-bloom", "rocksdb-bloom", all),
        peer("rocksdb-ribbon", "rocksdb-ribbon", all),
        // These two each recommend another build for filters that do not fit the cache.
        peer(
            "pleat",
            if large || workload == LARGE_TABLE { "pleat" } else { "pleat-arrival" },
            all,
        ),
        peer("sux", if large { "sux-sharded" } else { "sux" }, unbatched),
        peer("xorf", "xorf", unbatched),
    ]);
    // Its size is a power of two, which for the other workloads is far from ten bits a key.
    if large || workload == CACHED {
        list.push(peer("parquet", "parquet", &[Build, Add, Batch, BatchAbsent, Batch32]));
    }

    let variant = |name: String, spec: &str, threads, cases: &[Case]| Contender {
        is_variant: true,
        ..cribble(&name, spec, backends[0], threads, cases)
    };
    let compact = &format!("ribbon-compact:fpr=1/{RIBBON_ONE_IN}");
    list.push(variant("ribbon-compact".into(), compact, 1, all));
    for (name, spec) in families {
        let routed = &format!("{spec},partition=4096");
        list.push(variant(format!("{name}-by-hash"), routed, 1, &[Build, Batch, Single]));
        let by_range = variant(format!("{name}-by-range"), spec, 1, &[SingleKey]);
        list.push(Contender { build: ours::by_range(parse(spec)), ..by_range });
        if large {
            list.push(variant(format!("{name}-2t"), spec, 2, &[Build]));
            list.push(variant(format!("{name}-by-hash-2t"), routed, 2, &[Build]));
        }
    }

    for contender in &mut list {
        contender.cases.retain(|&case| belongs(case, workload));
    }
    list
}

fn belongs(case: Case, workload: &str) -> bool {
    let workloads: &[&str] = match case {
        Build => &[SMALL_TABLE, CACHED, LARGE_TABLE, LARGE],
        Add => &[SMALL_TABLE, CACHED, LARGE_TABLE],
        Batch | BatchAbsent | Batch32 => &[CACHED, LARGE],
        Single | SingleAbsent | Dependent => &[CACHED, MANY, LARGE],
        U64s | Keys | SingleKey | Any | Reopen => &[CACHED],
    };
    workloads.contains(&workload)
}

fn cribble(name: &str, spec: &str, backend: Backend, threads: usize, cases: &[Case]) -> Contender {
    Contender {
        name: name.into(),
        backend: Some(backend),
        cases: cases.into(),
        is_variant: false,
        build: ours::by_hash(parse(spec), backend, threads),
        add: ours::by_key(parse(spec), backend),
    }
}

fn parse(spec: &str) -> Spec {
    spec.parse().expect("the spec is valid")
}

//! One hash against many filters, and the statistics of reads.

use std::cell::RefCell;
use std::sync::Arc;

use cribble::lsm::{Counts, Health, Stats, probe_all, probe_all_tagged};
use cribble::{
    AnyFilter, AtomicBloom, Backend, Buffer, Filter, HashFilter, KeyHash, MutableBloom, Spec,
};

fn hashes(keys: std::ops::Range<u64>) -> Vec<KeyHash> {
    keys.map(KeyHash::of_u64).collect()
}

#[test]
fn mixed_families_answer_as_they_do_alone() {
    let specs = ["blocked:bits=4", "ribbon:bits=3", "classic:bits=4", "none"];
    let specs = specs.into_iter().chain(["ribbon-compact:bits=5,partition=256"]).cycle();
    let build = |(spec, i): (&str, u64)| {
        spec.parse::<Spec>().unwrap().build(&hashes(1000 * i..1000 * (i + 1))).unwrap()
    };
    let tables: Vec<AnyFilter> = specs.zip(0..40).map(build).collect();
    let memtable = AtomicBloom::new("blocked:bits=10".parse().unwrap(), 1000).unwrap();
    memtable.insert_hashes(&hashes(40_000..41_000));
    let mut filters: Vec<&dyn HashFilter> = tables.iter().map(|table| table as _).collect();
    filters.push(&memtable);

    for key in (0..41_000).step_by(7) {
        let hash = KeyHash::of_u64(key);
        let answers: Vec<bool> = probe_all(filters.iter().copied(), hash).collect();
        assert!(answers[key as usize / 1000]);
        assert!(filters.iter().map(|filter| filter.contains_hash(hash)).eq(answers.clone()));
        assert!(probe_all(&tables, hash).eq(answers[..40].iter().copied()));
    }
    assert_eq!(probe_all(&tables[..0], KeyHash::of(b"")).count(), 0);
}

#[test]
fn filters_can_be_shared_through_any_pointer() {
    fn answers(filter: impl HashFilter + Send + Sync + 'static) -> Vec<bool> {
        let mut out = vec![false; 2000];
        let probe = move || {
            filter.contains_hashes(&hashes(0..2000), &mut out);
            out
        };
        std::thread::spawn(probe).join().unwrap()
    }
    let filter = "ribbon:bits=3".parse::<Spec>().unwrap().build(&hashes(0..1000)).unwrap();
    let expected = answers(filter.clone());
    assert!(!expected[..1000].contains(&false) && expected[1000..].contains(&false));
    assert_eq!(answers(Box::new(filter.clone())), expected);
    assert_eq!(answers(Arc::new(filter) as Arc<dyn HashFilter + Send + Sync>), expected);
}

/// Writes `f` to a log for a prefetch, and `p` for a probe.
struct Logged<'a>(&'a RefCell<String>);

impl Filter for Logged<'_> {
    fn contains(&self, key: &[u8]) -> bool {
        self.contains_hash(KeyHash::of(key))
    }
    fn contains_batch(&self, _: &[&[u8]], out: &mut [bool]) {
        out.fill(true);
    }
    fn expected_fpr(&self) -> f64 {
        1.0
    }
    fn size_in_bytes(&self) -> usize {
        0
    }
}

impl HashFilter for Logged<'_> {
    fn contains_hash(&self, _: KeyHash) -> bool {
        self.0.borrow_mut().push('p');
        true
    }
    fn contains_hashes(&self, _: &[KeyHash], out: &mut [bool]) {
        out.fill(true);
    }
    fn prefetch(&self, _: KeyHash) {
        self.0.borrow_mut().push('f');
    }
}

#[test]
fn filters_are_prefetched_together_and_only_when_their_answers_are_near() {
    let log = RefCell::default();
    let filters: Vec<_> = (0..2000).map(|_| Logged(&log)).collect();
    // For each run of answers, how many filters are prefetched, and then probed.
    let few = [(1, 24, 24), (23, 0, 0), (16, 16, 16)];
    for (count, runs) in [(40, few), (2000, [(1, 1, 1), (8, 8, 8), (64, 64, 64)])] {
        let mut answers = probe_all(&filters[..count], KeyHash::of(b"apple"));
        for (taken, prefetched, probed) in runs {
            assert_eq!(answers.by_ref().take(taken).count(), taken);
            assert_eq!(log.take(), "f".repeat(prefetched) + &"p".repeat(probed));
        }
    }
}

#[test]
fn any_number_of_filters_of_one_family_answer_as_they_do_alone() {
    for text in [
        "blocked-xor:fpr=3%",
        "blocked:bits=10",
        "blocked:bits=4",
        "blocked-xor:bits=6,partition=256",
    ] {
        let spec: Spec = text.parse().unwrap();
        let built: Vec<_> = (0..100).map(|i| spec.build(&hashes(i..i + 9 * i)).unwrap()).collect();
        let buffers = Buffer::copy_all(&built).unwrap();
        assert!(buffers.iter().all(|buffer| buffer.as_ptr().addr() % 64 == 0));
        let mut filters: Vec<_> =
            buffers.into_iter().map(|it| AnyFilter::open(it).unwrap()).collect();
        for backend in Backend::available() {
            filters.iter_mut().for_each(|filter| filter.set_backend(backend));
            for (count, hash) in (0..=100).zip(hashes(0..1010).into_iter().step_by(10)) {
                let alone = built[..count].iter().map(|filter| filter.contains_hash(hash));
                assert!(probe_all(&filters[..count], hash).eq(alone), "{text}, {count}, {backend}");
            }
        }
        // The last of the buffers keeps the memory of them all.
        let last = filters.pop().unwrap();
        drop(filters);
        assert_eq!(last.as_bytes(), built[99].as_bytes());
    }
}

#[test]
fn a_filter_of_another_hash_says_maybe() {
    let build = |tag| Spec::for_fpr(0.001).unwrap().with_hash_tag(tag).build(&[]).unwrap();
    for other in [0, 5, 24, 39] {
        let filters: Vec<_> = (0..40).map(|i| build(u8::from(i == other))).collect();
        let hash = KeyHash::of(b"apple");
        assert!(probe_all(&filters, hash).eq((0..40).map(|i| i == other)));
        assert!(probe_all_tagged(&filters, hash, 1).eq((0..40).map(|i| i != other)));
    }
}

#[test]
fn threads_lose_no_count_while_another_takes_them() {
    let stats = Stats::new();
    let mut taken = Vec::new();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                for _ in 0..20_000 {
                    assert!(stats.record(true) && !stats.record(false));
                    stats.record_batch(&[false, true, false]);
                    stats.record_false_positive();
                }
            });
        }
        taken.extend((0..1000).map(|_| stats.take()));
    });
    taken.push(stats.take());
    let total = |field: fn(&Counts) -> u64| taken.iter().map(field).sum::<u64>();
    assert_eq!(total(|counts| counts.probes), 400_000);
    assert_eq!(total(|counts| counts.skipped), 240_000);
    assert_eq!(total(|counts| counts.false_positives), 80_000);
    assert_eq!((stats.counts(), stats.counts().observed_fpr()), (Counts::default(), None));
}

#[test]
fn luck_is_told_from_a_high_rate() {
    let counts = |false_positives, skipped| {
        let mut counts = Counts::default();
        (counts.false_positives, counts.skipped) = (false_positives, skipped);
        counts
    };
    assert!(!counts(0, 0).exceeds(0.0));
    assert!(counts(1, 1_000_000).exceeds(0.0));
    // Two in a row have a chance of 1e-4, and four of 1e-8.
    assert!(!counts(2, 0).exceeds(0.01) && counts(4, 0).exceeds(0.01));
    // Four standard deviations high, and six.
    assert!(!counts(10_400, 989_600).exceeds(0.01) && counts(10_600, 989_400).exceeds(0.01));
    assert!(!counts(0, 1_000_000).exceeds(0.01) && !counts(100, 0).exceeds(1.0));
}

#[test]
fn health_names_the_cause() {
    let judge = |keys, hash: fn(u64) -> KeyHash| {
        let mut filter = MutableBloom::new("blocked:fpr=1%".parse().unwrap(), 20_000).unwrap();
        (0..keys).for_each(|key| filter.insert_hash(hash(key)));
        let stats = Stats::new();
        for key in 0..200_000 {
            if stats.record(filter.contains_hash(hash(key))) && key >= keys {
                stats.record_false_positive();
            }
        }
        let counts = stats.counts();
        (counts.health(&filter, 0.01), counts.observed_fpr().unwrap() / filter.expected_fpr())
    };
    for (keys, expected) in [(20_000, Health::Fine), (40_000, Health::Overfull)] {
        let (health, ratio) = judge(keys, KeyHash::of_u64);
        assert_eq!(health, expected);
        assert!((0.85..1.15).contains(&ratio), "{ratio}");
    }
    assert_eq!(judge(20_000, KeyHash::from_raw).0, Health::WorseThanExpected);
}

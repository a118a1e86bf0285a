//! Builds and probes fit a small stack. `.ci/run` also runs this unoptimised, as users' tests are.

use cribble::{Backend, HashFilter, KeyHash, Spec};

#[test]
fn every_family_works_on_a_small_stack() {
    let work = || {
        let hashes: Vec<_> = (0..2000).map(KeyHash::of_u64).collect();
        for spec in ["blocked-xor:fpr=1%", "blocked:bits=10", "ribbon:fpr=1%"] {
            let mut filter = spec.parse::<Spec>().unwrap().build(&hashes).unwrap();
            for backend in Backend::available() {
                filter.set_backend(backend);
                let mut answers = vec![false; hashes.len()];
                filter.contains_hashes(&hashes, &mut answers);
                assert!(!answers.contains(&false) && filter.contains_hash(hashes[0]));
            }
        }
    };
    std::thread::Builder::new().stack_size(384 << 10).spawn(work).unwrap().join().unwrap();
}

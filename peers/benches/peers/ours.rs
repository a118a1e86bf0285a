//! cribble's filters.

use std::time::Duration;

use cribble::{AnyFilter, BlockedBloom, Buffer, Filter, HashFilter, KeyHash, Ribbon, Spec};

use crate::measure::timed;
use crate::subject::Subject;

/// How a filter is built.
#[derive(Clone, Copy)]
pub enum Way {
    Default,
    NoHugePages,
    TwoThreads,
}

/// Builds a filter and opens it as the type `F`. Only the build is timed.
pub fn build<F: Ours>(spec: Spec, way: Way, hashes: &[KeyHash]) -> (F, Duration) {
    let (filter, time) = match way {
        Way::Default => timed(|| spec.build(hashes)),
        Way::NoHugePages => {
            // Only a builder can decline. It starts, like `Spec::build`, with the hashes in hand.
            let mut builder = spec.builder();
            builder.set_huge_pages(false);
            builder.extend(hashes.iter().copied());
            timed(|| builder.finish())
        }
        Way::TwoThreads => {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build();
            pool.expect("two threads start").install(|| timed(|| spec.build(hashes)))
        }
    };
    (F::open_built(filter.expect("the size is within cribble's limits").into_bytes()), time)
}

pub trait Ours: Subject {
    fn open_built(bytes: Buffer) -> Self;
}

macro_rules! ours {
    ($($filter:ident),*) => {$(
        impl Ours for $filter<Buffer> {
            fn open_built(bytes: Buffer) -> Self {
                Self::open_unverified(bytes).expect("cribble opens what it built")
            }
        }

        impl Subject for $filter<Buffer> {
            fn bytes(&self) -> usize {
                self.size_in_bytes()
            }

            #[inline(always)]
            fn contains(&self, hash: KeyHash) -> bool {
                self.contains_hash(hash)
            }

            #[inline(always)]
            fn batch(&self, hashes: &[KeyHash], out: &mut [bool]) {
                self.contains_hashes(hashes, out);
            }

            fn keys(&self, keys: &[&[u8]], out: &mut [bool]) {
                self.contains_batch(keys, out);
            }

            fn stored(&self) -> Option<&[u8]> {
                Some(self.as_bytes())
            }
        }
    )*};
}

ours!(AnyFilter, BlockedBloom, Ribbon);

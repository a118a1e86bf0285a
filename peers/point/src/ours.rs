//! cribble's filters.

use std::hint::black_box;
use std::time::Duration;

use bytemuck::cast_slice;
use cribble::{
    AnyFilter, Backend, BlockedBloom, BlockedXor, Buffer, Family, Filter, HashFilter, KeyHash,
    RangeBuilder, RangeFilter, Ribbon, Spec,
};
use subject::{Subject, each};

use crate::built::{Add, Build, Built, call, opaque, timed};
use crate::results::Case;
use crate::workload::{Probes, text};

/// Builds filters on `threads` threads, and probes them as the type that the spec suggests.
pub fn by_hash(spec: Spec, backend: Backend, threads: usize) -> Build {
    let open = match spec.family() {
        _ if spec.partition_bytes().is_some() => open_all::<AnyFilter>,
        Family::Blocked => open_all::<BlockedBloom<Buffer>>,
        Family::BlockedXor => open_all::<BlockedXor<Buffer>>,
        Family::Ribbon | Family::RibbonCompact => open_all::<Ribbon<Buffer>>,
        _ => open_all::<AnyFilter>,
    };
    Box::new(move |hashes, each| {
        let build_all = || -> (Vec<Buffer>, Vec<Duration>) {
            hashes.chunks(each).map(|hashes| build(spec, backend, cast_slice(hashes))).unzip()
        };
        let pool = || rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        let (buffers, times) = match threads {
            1 => build_all(),
            _ => pool().expect("the threads start").install(build_all),
        };
        (open(buffers, backend), times.iter().sum())
    })
}

fn build(spec: Spec, backend: Backend, hashes: &[KeyHash]) -> (Buffer, Duration) {
    let (filter, time) = if backend == Backend::best() {
        timed(|| spec.build(hashes))
    } else {
        // Only a builder takes a back end. It starts, like `Spec::build`, with the hashes in hand,
        // and its time ends, like that one's, with its scratch freed.
        let mut builder = spec.builder();
        builder.set_backend(backend);
        builder.extend(hashes.iter().copied());
        timed(move || builder.finish())
    };
    (filter.expect("the size is within cribble's limits").into_bytes(), time)
}

pub fn by_key(spec: Spec, backend: Backend) -> Add {
    Box::new(move |keys| {
        let (filter, time) = timed(|| {
            let mut builder = spec.builder();
            builder.set_backend(backend);
            keys.iter().for_each(|key| builder.add(opaque(key)));
            builder.finish().expect("the size is within cribble's limits")
        });
        assert!(keys.iter().step_by(100).all(|key| filter.contains(key)), "{spec} lost a key");
        time
    })
}

fn open_all<F: Stored>(buffers: Vec<Buffer>, backend: Backend) -> Box<dyn Built> {
    Box::new(Vec::from_iter(buffers.into_iter().map(|bytes| Ours(F::open_on(bytes, backend)))))
}

/// What each of cribble's types has as methods of its own.
trait Stored: HashFilter + 'static {
    fn open_on(bytes: Buffer, backend: Backend) -> Self;

    fn stored(&self) -> &[u8];
}

macro_rules! stored {
    ($($filter:ident),*) => {$(
        impl Stored for $filter<Buffer> {
            fn open_on(bytes: Buffer, backend: Backend) -> Self {
                let mut filter = Self::open_unverified(bytes).expect("cribble opens what it built");
                filter.set_backend(backend);
                filter
            }

            fn stored(&self) -> &[u8] {
                self.as_bytes()
            }
        }
    )*};
}

stored!(AnyFilter, BlockedBloom, BlockedXor, Ribbon);

struct Ours<F>(F);

impl<F: Stored> Subject for Ours<F> {
    fn bytes(&self) -> usize {
        self.0.size_in_bytes()
    }

    #[inline(always)]
    fn contains(&self, hash: u64) -> bool {
        self.0.contains_hash(KeyHash::from_raw(hash))
    }

    #[inline(always)]
    fn batch(&self, hashes: &[u64], out: &mut [bool]) {
        self.0.contains_hashes(cast_slice(hashes), out);
    }
}

impl<F: Stored> Built for Vec<Ours<F>> {
    fn bytes(&self) -> usize {
        self.iter().map(Subject::bytes).sum()
    }

    fn probe(&self, case: Case, probes: Probes, out: &mut [bool]) {
        let (filter, hashes) = (&self[0].0, cast_slice(probes.hashes));
        let bytes = filter.stored();
        match case {
            Case::U64s => u64s(filter, probes.numbers, out),
            Case::Keys => filter.contains_batch(probes.keys, out),
            Case::Any => any(&open(bytes), hashes, out),
            Case::Reopen => reopen(bytes, hashes, out),
            _ => subject::probe(self, call(case), probes.hashes, out),
        }
    }
}

#[inline(never)]
fn u64s(filter: &impl HashFilter, numbers: &[u64], out: &mut [bool]) {
    let mut hashes = [KeyHash::default(); 512];
    for (numbers, out) in numbers.chunks(hashes.len()).zip(out.chunks_mut(hashes.len())) {
        KeyHash::of_u64s(numbers, &mut hashes);
        filter.contains_hashes(&hashes, out);
    }
}

#[inline(always)]
fn open(bytes: &[u8]) -> AnyFilter<&[u8]> {
    AnyFilter::open_unverified(bytes).expect("cribble opens what it built")
}

#[inline(never)]
fn any(filter: &AnyFilter<&[u8]>, hashes: &[KeyHash], out: &mut [bool]) {
    each(hashes, out, |hash| filter.contains_hash(hash));
}

#[inline(never)]
fn reopen(bytes: &[u8], hashes: &[KeyHash], out: &mut [bool]) {
    // Without `black_box` the compiler could open once, ahead of the loop.
    each(hashes, out, |hash| open(black_box(bytes)).contains_hash(hash));
}

/// Builds one filter, partitioned by range, from the members as text.
pub fn by_range(spec: Spec) -> Build {
    Box::new(move |hashes, _| {
        let mut keys: Vec<_> = (0..hashes.len() as u64).map(text).collect();
        keys.sort_unstable();
        let (filter, time) = timed(|| {
            let (mut builder, mut stored) = (RangeBuilder::new(spec)?, Vec::new());
            for key in &keys {
                builder.add_into(key, &mut stored)?;
            }
            builder.finish_into(&mut stored)?;
            RangeFilter::open(Buffer::copy_of(&stored)?)
        });
        (Box::new(filter.expect("the keys are sorted")), time)
    })
}

impl Built for RangeFilter<Buffer> {
    fn bytes(&self) -> usize {
        self.size_in_bytes()
    }

    fn probe(&self, _: Case, probes: Probes, out: &mut [bool]) {
        each(probes.texts, out, |key| self.contains(key));
    }
}

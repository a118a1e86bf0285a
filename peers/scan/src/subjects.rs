//! The filters, each as near to 17 bits a key as its settings go.

use cribble::{ScanFilter, ScanSpec};
use grafite::PairwiseIndependentHasher;

use crate::workload::SPAN;

pub trait Subject: Sized {
    const NAME: &str;
    /// Past this many keys a build takes too long to wait for.
    const MOST_KEYS: usize = usize::MAX;
    /// [`passes`](Self::passes) by the filter's call for batches, if it has one.
    const BATCHES: Option<Passes<Self>> = None;

    fn build(keys: &[u64]) -> Self;
    fn overlaps(&mut self, first: u64, last: u64) -> bool;

    /// How many of the ranges from these starts pass.
    fn passes(&mut self, starts: &[u64]) -> usize {
        starts.iter().filter(|&&first| self.overlaps(first, first + SPAN - 1)).count()
    }

    /// Its bytes, if the allocator may not see them all.
    fn size(&self) -> Option<usize> {
        None
    }
}

pub type Passes<S> = fn(&mut S, &[u64]) -> usize;

/// Takes keys of `LEN` bytes: a number, or with 12 a sensor and a time. Making them is timed too.
pub struct Cribble<const LEN: usize>(ScanFilter);

fn bytes<const LEN: usize>(key: u64) -> [u8; LEN] {
    let (mut bytes, tail) = ([0; LEN], if LEN == 8 { key } else { key << 16 >> 16 });
    bytes[..4].copy_from_slice(&((key >> 48) as u32).to_be_bytes());
    bytes[LEN - 8..].copy_from_slice(&tail.to_be_bytes());
    bytes
}

impl<const LEN: usize> Subject for Cribble<LEN> {
    const NAME: &str = "cribble";
    const BATCHES: Option<Passes<Self>> = Some(Self::passes_in_batches);

    fn build(keys: &[u64]) -> Self {
        let spec: ScanSpec = format!("scan:bits=17,stem={}", LEN - 8).parse().unwrap();
        let mut builder = spec.builder();
        builder.extend(keys.iter().map(|&key| bytes::<LEN>(key)));
        Self(builder.finish().unwrap())
    }

    fn overlaps(&mut self, first: u64, last: u64) -> bool {
        self.0.overlaps(&bytes::<LEN>(first), &bytes::<LEN>(last))
    }

    fn size(&self) -> Option<usize> {
        Some(self.0.as_bytes().len())
    }
}

impl<const LEN: usize> Cribble<LEN> {
    fn passes_in_batches(&mut self, starts: &[u64]) -> usize {
        let passes = |starts: &[u64; 250]| {
            let ends = starts.map(|first| [first, first + SPAN - 1].map(bytes::<LEN>));
            let mut out = [false; 250];
            self.0.overlaps_batch(&ends.each_ref().map(|[a, b]| (&a[..], &b[..])), &mut out);
            out.iter().filter(|&&maybe| maybe).count()
        };
        starts.as_chunks().0.iter().map(passes).sum()
    }
}

impl Subject for grafite::RangeFilter {
    const NAME: &str = "grafite";

    fn build(keys: &[u64]) -> Self {
        // It takes two bits a key more than its budget.
        let hasher = PairwiseIndependentHasher::new_with_space_budget(keys.len(), 15, SPAN);
        Self::new(keys.iter().copied(), hasher.unwrap())
    }

    fn overlaps(&mut self, first: u64, last: u64) -> bool {
        self.query(first..=last)
    }
}

impl Subject for range_filters::Diva {
    const NAME: &str = "Diva";
    const MOST_KEYS: usize = 1_000_000;

    fn build(keys: &[u64]) -> Self {
        Self::new_with_keys(keys, 1024, 0.0005)
    }

    fn overlaps(&mut self, first: u64, last: u64) -> bool {
        self.range_query(first, last)
    }
}

impl Subject for rsurf::surf::Surf {
    const NAME: &str = "rsurf";
    const MOST_KEYS: usize = 1_000_000;

    fn build(keys: &[u64]) -> Self {
        let keys = keys.iter().map(|key| key.to_be_bytes().to_vec()).collect();
        Self::new(keys, rsurf::options::Options::new()).unwrap()
    }

    fn overlaps(&mut self, first: u64, last: u64) -> bool {
        // It reports a range past its last key as an error.
        self.range(first.to_be_bytes().to_vec(), last.to_be_bytes().to_vec()).unwrap_or(false)
    }
}

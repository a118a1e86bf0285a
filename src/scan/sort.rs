//! A radix sort for numbers that are spread evenly, but for clusters.

use crate::arch::wide_mul;
use crate::build::{Bins, STREAMS, Scratch};
use crate::error::Result;

/// The most numbers to sort in one pass, whose counts and copy then fit in the first two caches.
const IN_CACHE: usize = 8192;

/// The most numbers in a bin that are left to insertion.
const FEW: usize = 16;

/// The memory of a sort.
#[derive(Default)]
pub(super) struct Sorter {
    sorted: Scratch<u64>,
    len: usize,
    spare: Scratch<u64>,
    /// Two passes bring 4,000,000,000 numbers into cache, one parts their clusters, and one sorts
    /// a cluster.
    passes: [Bins; 5],
}

impl Sorter {
    /// Sorts `len` items, none above `limit`. Returns how many are distinct.
    #[inline(always)]
    pub(super) fn sort(
        &mut self,
        items: impl Iterator<Item = u64> + Clone,
        len: usize,
        limit: u64,
    ) -> Result<usize> {
        let [first, later @ ..] = &mut self.passes;
        let sorted = self.sorted.fit(len)?;
        let bins = (4 * len.div_ceil(IN_CACHE)).clamp(1, STREAMS);
        let scale = ((bins as u128) << 64) / (u128::from(limit) + 1);
        first.sort(items, bins, |item| wide_mul(item, scale as u64).0 as usize, sorted)?;
        let largest = (0..bins).map(|bin| first.range(bin).len()).max().unwrap_or(0);
        let spare = self.spare.fit(largest)?;
        let mut repeats = 0;
        for bin in 0..bins {
            let items = &mut sorted[first.range(bin)];
            sort(items, &mut spare[..items.len()], later)?;
            repeats += items.windows(2).filter(|pair| pair[0] == pair[1]).count();
        }
        self.len = len;
        Ok(len - repeats)
    }

    /// The items of the latest sort.
    pub(super) fn sorted(&self) -> &[u64] {
        &self.sorted[..self.len]
    }
}

fn sort(items: &mut [u64], spare: &mut [u64], passes: &mut [Bins]) -> Result<()> {
    let Some((pass, later)) = passes.split_first_mut().filter(|_| items.len() > 2 * FEW) else {
        items.sort_unstable();
        return Ok(());
    };
    let (least, most) =
        items.iter().fold((u64::MAX, 0), |(a, b), &item| (item.min(a), item.max(b)));
    if least == most {
        return Ok(());
    }
    let most_bins = if items.len() > IN_CACHE { STREAMS } else { 4 * items.len() };
    let shift = ((most - least).ilog2() + 1).saturating_sub(most_bins.ilog2());
    let bin_of = |item: u64| ((item - least) >> shift) as usize;
    pass.sort(items.iter().copied(), bin_of(most) + 1, bin_of, spare)?;
    // A bin of more than `FEW` cannot lie between two of these looks.
    let mut at = 0;
    while let Some(&item) = spare.get(at) {
        let bin = pass.range(bin_of(item));
        if bin.len() > FEW {
            at = bin.end;
            sort(&mut spare[bin.clone()], &mut items[bin], later)?;
        } else {
            at += FEW;
        }
    }
    insert(spare, items);
    Ok(())
}

/// An insertion sort from `nearly` to `out`. Holding back the largest so far mends the commonest
/// fault, a swapped pair, with no branch.
fn insert(nearly: &[u64], out: &mut [u64]) {
    let (mut largest, mut previous) = (nearly[0], 0);
    for (mut at, &item) in nearly[1..].iter().enumerate() {
        let next = item.min(largest);
        largest = item.max(largest);
        if next < previous {
            while at > 0 && out[at - 1] > next {
                out[at] = out[at - 1];
                at -= 1;
            }
        } else {
            previous = next;
        }
        out[at] = next;
    }
    out[nearly.len() - 1] = largest;
}

//! Probing a ribbon for one key.

use super::layout::{KEPT_RANKS, View, equation, place, position, remix};
use crate::arch::kernels::ribbon_window::sum;
use crate::arch::{Backend, Inline, Simd, dispatch_one, prefetch};
use crate::families::Region;

impl Region {
    /// Whether the ribbon here in `bytes` may hold a hash. What inlines into a caller is only the
    /// usual case.
    #[inline(always)]
    pub(crate) fn contains(&self, backend: Backend, words: usize, bytes: &[u8], hash: u64) -> bool {
        match Inline::on(backend) {
            Some(kernels) if words == 2 => self.contains_inline(kernels, backend, bytes, hash),
            // Lending a copy lets a caller keep the original in registers.
            _ => Self::contains_otherwise(&{ *self }, backend, words, bytes, hash),
        }
    }

    /// The usual case: equations of two words, on a back end whose kernels inline.
    #[inline(always)]
    pub(crate) fn contains_inline(
        &self,
        kernels: Inline,
        backend: Backend,
        bytes: &[u8],
        hash: u64,
    ) -> bool {
        match self.in_first_layer(
            bytes,
            hash,
            #[inline(always)]
            |a, b| kernels.sum(a, b),
        ) {
            Some(answer) => answer,
            None => Self::contains_otherwise(&{ *self }, backend, 2, bytes, hash),
        }
    }

    #[cold]
    #[inline(never)]
    fn contains_otherwise(&self, backend: Backend, words: usize, bytes: &[u8], hash: u64) -> bool {
        let region = self;
        if words == 2 {
            return dispatch_one!(backend, |s, region, bytes, hash| region
                .view(bytes)
                .contains_from::<_, 2>(s, 0, hash));
        }
        dispatch_one!(backend, |s, region, bytes, hash| {
            match region.in_first_layer::<4>(
                bytes,
                hash,
                #[inline(always)]
                |a, b| sum(s, a, b),
            ) {
                Some(answer) => answer,
                None => region.view(bytes).contains_from::<_, 4>(s, 0, hash),
            }
        })
    }

    /// The answer, if the key was not bumped and all that it reads is there. Each of those is a
    /// branch beside the probe's chain of dependent instructions, and not a link in it.
    #[inline(always)]
    fn in_first_layer<const W: usize>(
        &self,
        bytes: &[u8],
        hash: u64,
        sum: impl Fn([&[u8; 32]; W], [u32; W]) -> u32,
    ) -> Option<bool> {
        let (stored, mixed) = (bytes.as_chunks::<4>().0, remix(hash));
        let position = position(mixed, self.shape.first_layer);
        let bucket = position / 16;
        // In 32 bits, the compiler would work out the first threshold's place again for each key.
        let at = (self.threshold_at(0) as usize).wrapping_sub(bucket as usize / 16);
        let thresholds = u32::from_le_bytes(*stored.get(at)?);
        if position % 16 >= KEPT_RANKS[(thresholds >> (2 * bucket % 32)) as usize % 4].into() {
            return None;
        }
        let (offsets, (coefficients, fingerprint)) = (self.offsets::<W>(bucket), equation(mixed));
        let (mut wrong, mut done) =
            (fingerprint ^ sum(columns_from(stored, offsets, 0)?, coefficients), 8);
        while done < self.shape.columns {
            wrong ^= sum(columns_from(stored, offsets, done)?, coefficients) << done;
            done += 8;
        }
        Some(wrong.trailing_zeros() >= self.shape.columns_of(bucket))
    }

    /// Prefetches what the first layer needs.
    #[inline(always)]
    pub(crate) fn prefetch<const W: usize>(self, bytes: &[u8], hash: u64) {
        self.prefetch_bucket::<W>(bytes, place(remix(hash), self.shape.first_layer).0);
    }

    #[inline(always)]
    fn prefetch_bucket<const W: usize>(self, bytes: &[u8], bucket: u32) {
        let offsets = self.offsets::<W>(bucket);
        let (threshold, groups) = (self.threshold_at(bucket), self.shape.groups());
        prefetch_windows::<W, 1>(bytes, &[offsets[0]], &[offsets[W - 1]], &[threshold], groups);
    }
}

/// The eight columns from `column` of each part of a window, if they are there.
#[inline(always)]
fn columns_from<const W: usize>(
    stored: &[[u8; 4]],
    offsets: [u32; W],
    column: u8,
) -> Option<[&[u8; 32]; W]> {
    // Counting up from the first part shows the compiler that checking the last checks them all.
    let first = (offsets[0] as usize).checked_add(column.into())?;
    let starts = offsets.map(|at| at.wrapping_sub(offsets[0]) as usize);
    let window = stored.get(first..first.wrapping_add(starts[W - 1]).wrapping_add(8))?;
    let mut columns = [&[0; 32]; W];
    for (columns, start) in columns.iter_mut().zip(starts) {
        *columns = window.get(start..)?.as_flattened().first_chunk()?;
    }
    Some(columns)
}

impl View<'_> {
    #[inline(always)]
    pub(crate) fn contains<const W: usize>(&self, backend: Backend, hash: u64) -> bool {
        self.region.contains(backend, W, self.words.bytes(), hash)
    }

    /// The answer from layer `first`, which is 0 or 1, given the hash before it.
    #[inline(always)]
    pub(super) fn contains_from<S: Simd, const W: usize>(
        &self,
        s: S,
        first: u8,
        mut hash: u64,
    ) -> bool {
        let mut before = if first == 0 { 0 } else { self.shape.first_layer };
        for layer in first..self.shape.layers.max(1) {
            hash = remix(hash);
            let buckets = self.layer_size(layer);
            let (bucket, rank) = place(hash, buckets);
            if rank < self.kept_ranks(before.wrapping_add(bucket)) {
                return self.holds::<S, W>(s, before.wrapping_add(bucket), hash);
            }
            before = before.wrapping_add(buckets);
        }
        // The last layer bumped no key, so this is none of them.
        false
    }

    /// Whether a key's equation holds in every column of its bucket.
    #[inline(always)]
    fn holds<S: Simd, const W: usize>(&self, s: S, bucket: u32, mixed: u64) -> bool {
        let (coefficients, mut wrong) = equation::<W>(mixed);
        let (offsets, mut done) = (self.offsets::<W>(bucket), 0);
        while done < self.shape.columns {
            let mut columns = [&[0; 32]; W];
            for (columns, at) in columns.iter_mut().zip(offsets) {
                *columns = self.words.read(at.saturating_add(done.into()));
            }
            wrong ^= sum(s, columns, coefficients) << done;
            done += 8;
        }
        wrong.trailing_zeros() >= self.shape.columns_of(bucket)
    }

    /// Prefetches what the second layer needs, given a key's hash in the first.
    #[inline(always)]
    pub(super) fn prefetch_bumped<const W: usize>(self, mixed: u64) {
        let (bucket, _) = place(remix(mixed), self.layer_size(1));
        self.prefetch_bucket::<W>(self.words.bytes(), self.shape.first_layer.wrapping_add(bucket));
    }
}

/// Prefetches, for `N` keys, the threshold and every line from the window's first part to the end of
/// the loads of its last.
#[inline(always)]
pub(super) fn prefetch_windows<const W: usize, const N: usize>(
    bytes: &[u8],
    first: &[u32; N],
    last: &[u32; N],
    thresholds: &[u32; N],
    groups: u32,
) {
    let fetch = |at: u32, bytes_on: u32| {
        prefetch(bytes, (at as usize).wrapping_mul(4).wrapping_add(bytes_on as usize));
    };
    for key in 0..N {
        fetch(first[key], 0);
        fetch(last[key], 32 * groups - 1);
        fetch(thresholds[key], 0);
    }
    for line in 1..W as u32 / 2 * groups {
        first.iter().for_each(|&at| fetch(at, 64 * line));
    }
}

//! Builds that need the keys themselves, and not just their hashes.

use anyhow::Result;
use cribble::{AnyFilter, KeyColumn, Kinds, RangeBuilder, RangeFilter, Spec};
use rayon::slice::ParallelSliceMut;

use crate::keys::{Keys, reserve, start_threads};
use crate::progress;

/// Distinct keys in bytewise order, as spans of one allocation.
pub struct SortedKeys {
    bytes: Vec<u8>,
    spans: Vec<(usize, usize)>,
    kinds: Kinds,
}

impl SortedKeys {
    pub fn read(keys: Keys) -> Result<Self> {
        start_threads()?;
        let (mut bytes, mut spans) = (Vec::new(), Vec::new());
        let kinds = keys.for_each_ordered(|key| {
            reserve(&mut bytes, key.len())?;
            reserve(&mut spans, 1)?;
            spans.push((bytes.len(), bytes.len() + key.len()));
            bytes.extend_from_slice(key);
            Ok(())
        })?;
        let _step = progress::step("sorting");
        spans.par_sort_unstable_by_key(|&(start, end)| &bytes[start..end]);
        spans.dedup_by_key(|&mut (start, end)| &bytes[start..end]);
        Ok(Self { bytes, spans, kinds })
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.spans.iter().map(|&(start, end)| &self.bytes[start..end])
    }

    pub fn by_range(&self, spec: Spec) -> Result<RangeFilter<Vec<u8>>> {
        let (mut builder, mut stored) = (RangeBuilder::new(spec)?, Vec::new());
        builder.describe(&[KeyColumn::new("", self.kinds)])?;
        self.iter().try_for_each(|key| builder.add_into(key, &mut stored))?;
        builder.finish_into(&mut stored)?;
        Ok(RangeFilter::open_unverified(stored)?)
    }

    /// In order, keys that share a prefix come together, so the builder keeps it once.
    pub fn with_prefixes(&self, spec: Spec) -> Result<AnyFilter> {
        let mut builder = spec.builder();
        builder.describe(&[KeyColumn::new("", self.kinds)])?;
        self.iter().for_each(|key| builder.add(key));
        Ok(builder.finish()?)
    }
}

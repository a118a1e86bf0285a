//! A table's filter of any kind, as SlateDB holds it.

use std::fmt::Display;
use std::sync::Arc;

use cribble::{Buffer, Error};
use slatedb::bytes::BufMut;
use slatedb::{Filter, FilterQuery, FilterTarget};

/// The table size from which [`estimate_size`] scales.
pub(crate) const TYPICAL_KEYS: u64 = 100_000;

/// SlateDB asks after every write, to see whether the memtable is full. That is too often for
/// running a rate model, and a rough answer will do.
pub(crate) fn estimate_size(typical_bytes: u64, keys: usize) -> usize {
    (keys as f64 * typical_bytes as f64 / TYPICAL_KEYS as f64) as usize
}

/// A filter that was built or opened.
pub(crate) trait Judge: Send + Sync + 'static {
    fn stored(&self) -> &[u8];
    fn might_match(&self, target: &FilterTarget) -> bool;
}

/// SlateDB lets neither building nor decoding fail. `None` stands for a failure: it answers "maybe"
/// to everything and is stored as no bytes.
struct TableFilter<J>(Option<Arc<J>>);

pub(crate) fn built(judge: Result<impl Judge, impl Display>) -> Arc<dyn Filter> {
    let judge = judge.inspect_err(|why| log::warn!("a table gets no cribble filter: {why}"));
    Arc::new(TableFilter(judge.ok().map(Arc::new)))
}

pub(crate) fn decode<J: Judge>(
    bytes: &[u8],
    open: impl FnOnce(Buffer) -> Result<J, Error>,
) -> Arc<dyn Filter> {
    // The bytes are only lent, and lie at any alignment within the filter block.
    let judge = Buffer::copy_of(bytes)
        .and_then(open)
        .inspect_err(|why| log::warn!("a table is read without its cribble filter: {why}"));
    Arc::new(TableFilter(judge.ok().map(Arc::new)))
}

impl<J: Judge> TableFilter<J> {
    fn stored(&self) -> &[u8] {
        self.0.as_deref().map_or(&[], J::stored)
    }
}

impl<J: Judge> Filter for TableFilter<J> {
    fn might_match(&self, query: &FilterQuery) -> bool {
        self.0.as_ref().is_none_or(|judge| judge.might_match(&query.target))
    }

    fn encode(&self, writer: &mut dyn BufMut) {
        writer.put_slice(self.stored());
    }

    fn size(&self) -> usize {
        self.stored().len()
    }

    // Called on every insertion into the cache. The buffer has nothing to give back, so share it.
    fn clamp_allocated_size(&self) -> Arc<dyn Filter> {
        Arc::new(Self(self.0.clone()))
    }
}

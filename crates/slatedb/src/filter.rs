//! One table's filter: built from its rows, stored in it, and asked before it is read.

use std::mem;
use std::sync::Arc;

use cribble::{AnyFilter, Buffer, Filter as _, KeyHash, Spec};
use slatedb::bytes::BufMut;
use slatedb::{Filter, FilterBuilder, FilterQuery, PrefixTarget, RowEntry};

use crate::scope::Scope;

/// Which spec a table gets.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Specs {
    pub(crate) large: Spec,
    pub(crate) small: Spec,
    pub(crate) small_below: usize,
}

impl Specs {
    fn for_entries(&self, entries: usize) -> Spec {
        // The tag says which hash was used, and here that is always cribble's own.
        if entries < self.small_below { self.small } else { self.large }.with_hash_tag(0)
    }
}

/// Collects hashes, because the spec depends on how many there turn out to be.
pub(crate) struct TableBuilder {
    scope: Scope,
    specs: Specs,
    hashes: Vec<KeyHash>,
    last_key: Option<KeyHash>,
    last_prefix: Option<KeyHash>,
    /// The extractor gave a prefix longer than its key. A filter without that prefix could hide
    /// the key from a scan.
    bad_prefix: bool,
}

impl TableBuilder {
    pub(crate) fn new(scope: Scope, specs: Specs) -> Self {
        Self { scope, specs, hashes: vec![], last_key: None, last_prefix: None, bad_prefix: false }
    }

    fn finish(self) -> Result<AnyFilter, Box<dyn std::error::Error>> {
        if self.bad_prefix {
            return Err("the prefix extractor gave a prefix longer than its key".into());
        }
        Ok(self.specs.for_entries(self.hashes.len()).build(&self.hashes)?)
    }
}

impl FilterBuilder for TableBuilder {
    fn add_entry(&mut self, entry: &RowEntry) {
        // Rows come sorted, so the versions of a key are adjacent, as are the keys of a prefix.
        // Tombstones count: a read that skipped one would find the value that it deletes.
        let key = &entry.key;
        let hash = KeyHash::of(key);
        if self.scope.holds_keys() && self.last_key.replace(hash) != Some(hash) {
            self.hashes.push(hash);
        }

        let Some(extractor) = self.scope.extractor() else { return };
        let Some(len) = extractor.prefix_len(&PrefixTarget::Point(key.clone())) else { return };
        let Some(prefix) = key.get(..len).map(KeyHash::of) else {
            self.bad_prefix = true;
            return;
        };
        if self.last_prefix.replace(prefix) != Some(prefix) && self.hashes.last() != Some(&prefix) {
            self.hashes.push(prefix);
        }
    }

    fn build(&mut self) -> Arc<dyn Filter> {
        let built = mem::replace(self, Self::new(self.scope.clone(), self.specs)).finish();
        let built = built.inspect_err(|why| log::warn!("a table gets no cribble filter: {why}"));
        Arc::new(TableFilter { scope: self.scope.clone(), filter: built.ok().map(Arc::new) })
    }
}

#[derive(Clone)]
pub(crate) struct TableFilter {
    scope: Scope,
    /// SlateDB lets neither building nor decoding fail. `None` stands for a failure: it answers
    /// "maybe" to everything and is stored as no bytes.
    filter: Option<Arc<AnyFilter>>,
}

impl TableFilter {
    pub(crate) fn decode(scope: Scope, bytes: &[u8]) -> Self {
        // The bytes are only lent, and lie at any alignment within the filter block.
        let opened = Buffer::copy_of(bytes)
            .and_then(AnyFilter::open)
            .inspect_err(|why| log::warn!("a table is read without its cribble filter: {why}"));
        Self { scope, filter: opened.ok().map(Arc::new) }
    }

    fn as_bytes(&self) -> &[u8] {
        self.filter.as_deref().map_or(&[], AnyFilter::as_bytes)
    }
}

impl Filter for TableFilter {
    fn might_match(&self, query: &FilterQuery) -> bool {
        match (&self.filter, self.scope.witness(&query.target)) {
            (Some(filter), Some(witness)) => filter.contains(witness),
            _ => true,
        }
    }

    fn encode(&self, writer: &mut dyn BufMut) {
        writer.put_slice(self.as_bytes());
    }

    fn size(&self) -> usize {
        self.as_bytes().len()
    }

    // Called on every insertion into the cache. The buffer has nothing to give back, so share it.
    fn clamp_allocated_size(&self) -> Arc<dyn Filter> {
        Arc::new(self.clone())
    }
}

//! One table's filter of keys and prefixes: built from its rows, and asked before it is read.

use std::mem;
use std::sync::Arc;

use cribble::{AnyFilter, Builder, Filter as _, Spec};
use slatedb::{Filter, FilterBuilder, FilterTarget, PrefixTarget, RowEntry};

use crate::scope::Scope;
use crate::stored::{self, Judge};

/// Which spec a table gets.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Specs {
    pub(crate) large: Spec,
    pub(crate) small: Spec,
    pub(crate) small_below: usize,
}

pub(crate) struct TableBuilder {
    scope: Scope,
    specs: Specs,
    large: Builder,
    /// Takes the same keys, until there are too many for a small table.
    small: Option<Builder>,
    /// The extractor gave a prefix longer than its key. A filter without that prefix could hide
    /// the key from a scan.
    bad_prefix: bool,
}

impl TableBuilder {
    pub(crate) fn new(scope: Scope, specs: Specs) -> Self {
        // The tag says which hash was used, and here that is always cribble's own.
        let builder = |spec: Spec| spec.with_hash_tag(0).builder();
        let small = (specs.small_below > 0).then(|| builder(specs.small));
        Self { scope, specs, large: builder(specs.large), small, bad_prefix: false }
    }

    fn finish(self) -> Result<Hashed, Box<dyn std::error::Error>> {
        if self.bad_prefix {
            return Err("the prefix extractor gave a prefix longer than its key".into());
        }
        Ok(Hashed { scope: self.scope, filter: self.small.unwrap_or(self.large).finish()? })
    }
}

impl FilterBuilder for TableBuilder {
    // Rows come sorted, so a builder sees each repeat of a key or a prefix at once, and drops it.
    // Tombstones count: a read that skipped one would find the value that it deletes.
    fn add_entry(&mut self, entry: &RowEntry) {
        let key = &entry.key;
        let extractor = self.scope.extractor();
        let len = extractor.and_then(|cut| cut.prefix_len(&PrefixTarget::Point(key.clone())));
        if len.is_some_and(|len| len > key.len()) {
            self.bad_prefix = true;
            return;
        }
        for builder in self.small.iter_mut().chain([&mut self.large]) {
            match (self.scope.holds_keys(), len) {
                (true, Some(len)) => builder.add_with_prefix(key, len),
                (true, None) => builder.add(key),
                (false, Some(len)) => builder.add(&key[..len]),
                (false, None) => {}
            }
        }
        if self.large.len() >= self.specs.small_below {
            self.small = None;
        }
    }

    fn build(&mut self) -> Arc<dyn Filter> {
        stored::built(mem::replace(self, Self::new(self.scope.clone(), self.specs)).finish())
    }
}

/// A filter of the hashes of what its scope names.
pub(crate) struct Hashed {
    pub(crate) scope: Scope,
    pub(crate) filter: AnyFilter,
}

impl Judge for Hashed {
    fn stored(&self) -> &[u8] {
        self.filter.as_bytes()
    }

    fn might_match(&self, target: &FilterTarget) -> bool {
        // The filter's own rule saw only what the scope gave it, so it needs the whole keys.
        if let FilterTarget::Prefix(prefix) = target
            && self.scope.holds_keys()
            && !self.filter.contains_prefix(prefix)
        {
            return false;
        }
        self.scope.witness(target).is_none_or(|witness| self.filter.contains(witness))
    }
}

//! The policy that a database is configured with.

use std::fmt;
use std::sync::Arc;

use cribble::{AnyFilter, Spec};
use slatedb::{Filter, FilterBuilder, FilterPolicy, PrefixExtractor};

use crate::filter::{Hashed, Specs, TableBuilder};
use crate::scope::Scope;
use crate::stored::{self, TYPICAL_KEYS};

/// A SlateDB [`FilterPolicy`] that gives each table a cribble filter.
///
/// A stored filter describes itself, so the spec is no part of the policy's name: it can change
/// at any time, and processes that share a database need not agree on it. With [`Spec::NONE`] the
/// policy reads existing filters and writes ones that always answer "maybe".
///
/// A filter that cannot be built or read (it is damaged, or from a newer release) also answers
/// "maybe", and a warning goes to the [`log`].
#[derive(Clone)]
pub struct CribblePolicy {
    name: String,
    scope: Scope,
    specs: Specs,
    typical_bytes: u64,
}

impl CribblePolicy {
    /// Filters whole keys as `spec` says. The policy hashes the keys itself, so the spec's hash
    /// tag is not used.
    ///
    /// If the spec has a prefix rule, prefix scans skip tables too. Each filter stores its rule, so
    /// that can change like the rest of the spec.
    ///
    /// ```
    /// use cribble_slatedb::CribblePolicy;
    /// use slatedb::FilterPolicy;
    ///
    /// let policy = CribblePolicy::new("fpr=1%,until=/,nth=every".parse()?);
    /// assert!(policy.supports_prefix_queries());
    /// # Ok::<(), cribble::Error>(())
    /// ```
    pub fn new(spec: Spec) -> Self {
        Self {
            name: Scope::Keys.policy_name(),
            scope: Scope::Keys,
            specs: Specs { large: spec, small: spec, small_below: 0 },
            typical_bytes: spec.estimate_bytes(TYPICAL_KEYS).unwrap_or(0),
        }
    }

    /// Uses `spec` for tables with fewer than `below` distinct keys and prefixes. Small tables are
    /// soon compacted away, so a Bloom filter, which is quicker to build, can suit them better.
    ///
    /// ```
    /// # use cribble_slatedb::CribblePolicy;
    /// let policy = CribblePolicy::new("ribbon:fpr=1%".parse()?)
    ///     .with_small_tables(100_000, "blocked:fpr=1%".parse()?);
    /// # Ok::<(), cribble::Error>(())
    /// ```
    #[must_use]
    pub fn with_small_tables(self, below: usize, spec: Spec) -> Self {
        Self { specs: Specs { small: spec, small_below: below, ..self.specs }, ..self }
    }

    /// Filters each key's prefix as well as the key, for prefixes that no rule in a spec can cut.
    ///
    /// The extractor's name becomes part of the policy's, and must change whenever its answers do.
    ///
    /// ```
    /// # use std::sync::Arc;
    /// # use cribble_slatedb::CribblePolicy;
    /// use slatedb::{FilterPolicy, PrefixExtractor, PrefixTarget};
    ///
    /// struct Tenant;
    ///
    /// impl PrefixExtractor for Tenant {
    ///     fn name(&self) -> &str {
    ///         "first-8-bytes"
    ///     }
    ///
    ///     fn prefix_len(&self, target: &PrefixTarget) -> Option<usize> {
    ///         let (PrefixTarget::Point(bytes) | PrefixTarget::Prefix(bytes)) = target;
    ///         (bytes.len() >= 8).then_some(8)
    ///     }
    /// }
    ///
    /// let policy = CribblePolicy::new("ribbon:bits=10".parse()?).with_prefixes(Arc::new(Tenant));
    /// assert_eq!(policy.name(), "cribble:keys+prefix=first-8-bytes");
    /// # Ok::<(), cribble::Error>(())
    /// ```
    #[must_use]
    pub fn with_prefixes(self, extractor: Arc<dyn PrefixExtractor>) -> Self {
        self.with_scope(Scope::KeysAndPrefixes(extractor))
    }

    /// As [`with_prefixes`](Self::with_prefixes), but leaves whole keys out. The filter is far
    /// smaller, and a point read skips only the tables that lack the key's prefix.
    #[must_use]
    pub fn with_prefixes_only(self, extractor: Arc<dyn PrefixExtractor>) -> Self {
        self.with_scope(Scope::Prefixes(extractor))
    }

    fn with_scope(self, scope: Scope) -> Self {
        Self { name: scope.policy_name(), scope, ..self }
    }
}

impl FilterPolicy for CribblePolicy {
    fn name(&self) -> &str {
        &self.name
    }

    fn builder(&self) -> Box<dyn FilterBuilder> {
        Box::new(TableBuilder::new(self.scope.clone(), self.specs))
    }

    fn decode(&self, data: &[u8]) -> Arc<dyn Filter> {
        stored::decode(data, |bytes| {
            Ok(Hashed { scope: self.scope.clone(), filter: AnyFilter::open(bytes)? })
        })
    }

    fn estimate_size(&self, num_keys: usize) -> usize {
        stored::estimate_size(self.typical_bytes, num_keys)
    }

    fn supports_prefix_queries(&self) -> bool {
        let Specs { large, small, .. } = self.specs;
        self.scope.extractor().is_some() || large.prefixes().or(small.prefixes()).is_some()
    }
}

impl fmt::Debug for CribblePolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CribblePolicy")
            .field("name", &self.name)
            .field("specs", &self.specs)
            .finish_non_exhaustive()
    }
}

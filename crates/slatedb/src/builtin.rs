//! Reading SlateDB's built-in filters without paying for new ones.

use std::sync::Arc;

use slatedb::{BloomFilterPolicy, Filter, FilterBuilder, FilterPolicy, RowEntry};

/// A built-in filter that lets everything through: a big-endian probe count of one, then eight set
/// bits. A policy must store something under its name in each table, and processes that have the
/// plain built-in policy will read it. Nothing shorter will do: SlateDB panics without the count,
/// and takes a filter without bits to mean that the table has no keys.
const ALWAYS_MAYBE: [u8; 3] = [0, 1, 0xff];

/// Uses the built-in Bloom filters that old tables have, and gives new tables a three-byte
/// stand-in that always answers "maybe".
///
/// SlateDB ignores a stored filter unless it has a policy of that name. List this beside
/// [`CribblePolicy`](crate::CribblePolicy) on an existing database, and every table stays
/// filtered while none carries two filters.
///
/// ```
/// # use std::sync::Arc;
/// use cribble_slatedb::{CribblePolicy, ReadOnlyBloomPolicy};
/// use slatedb::{BloomFilterPolicy, FilterPolicy};
///
/// let policies: Vec<Arc<dyn FilterPolicy>> = vec![
///     Arc::new(CribblePolicy::new("ribbon:bits=10".parse()?)),
///     Arc::new(ReadOnlyBloomPolicy::new(BloomFilterPolicy::new(10))),
/// ];
/// # Ok::<(), cribble::Error>(())
/// ```
#[derive(Debug)]
pub struct ReadOnlyBloomPolicy(BloomFilterPolicy);

impl ReadOnlyBloomPolicy {
    /// Takes the policy that wrote the old tables, with its prefix settings. SlateDB's default is
    /// `BloomFilterPolicy::new(10)`.
    pub fn new(old: BloomFilterPolicy) -> Self {
        Self(old)
    }
}

impl FilterPolicy for ReadOnlyBloomPolicy {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn builder(&self) -> Box<dyn FilterBuilder> {
        Box::new(StandIn(self.decode(&ALWAYS_MAYBE)))
    }

    fn decode(&self, data: &[u8]) -> Arc<dyn Filter> {
        self.0.decode(data)
    }

    fn estimate_size(&self, _num_keys: usize) -> usize {
        ALWAYS_MAYBE.len()
    }

    fn supports_prefix_queries(&self) -> bool {
        self.0.supports_prefix_queries()
    }
}

struct StandIn(Arc<dyn Filter>);

impl FilterBuilder for StandIn {
    fn add_entry(&mut self, _entry: &RowEntry) {}

    fn build(&mut self) -> Arc<dyn Filter> {
        Arc::clone(&self.0)
    }
}

//! Which parts of a key go into a filter, and so which questions the filter can answer.

use std::sync::Arc;

use slatedb::{FilterTarget, PrefixExtractor};

/// What a filter holds.
#[derive(Clone)]
pub(crate) enum Scope {
    Keys,
    KeysAndPrefixes(Arc<dyn PrefixExtractor>),
    Prefixes(Arc<dyn PrefixExtractor>),
}

impl Scope {
    /// The name under which tables store the filter. Reading a filter under another scope would
    /// lose keys, so no two scopes share a name: the extractor's part, which is free text, comes
    /// last. These strings are part of the stored format.
    pub(crate) fn policy_name(&self) -> String {
        match self {
            Self::Keys => "cribble".to_owned(),
            Self::KeysAndPrefixes(extractor) => format!("cribble:keys+prefix={}", extractor.name()),
            Self::Prefixes(extractor) => format!("cribble:prefix={}", extractor.name()),
        }
    }

    pub(crate) fn holds_keys(&self) -> bool {
        !matches!(self, Self::Prefixes(_))
    }

    pub(crate) fn extractor(&self) -> Option<&dyn PrefixExtractor> {
        match self {
            Self::Keys => None,
            Self::KeysAndPrefixes(extractor) | Self::Prefixes(extractor) => Some(&**extractor),
        }
    }

    /// The bytes that the filter must hold if its table has a match for `target`, or `None` where
    /// the filter cannot judge.
    pub(crate) fn witness<'a>(&self, target: &'a FilterTarget) -> Option<&'a [u8]> {
        let bytes = match target {
            FilterTarget::Point(key) if self.holds_keys() => return Some(key),
            FilterTarget::Point(bytes) | FilterTarget::Prefix(bytes) => bytes,
            FilterTarget::Range { .. } => return None,
        };
        bytes.get(..self.extractor()?.prefix_len(&target.as_prefix_target()?)?)
    }
}

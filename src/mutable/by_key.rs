//! Changes by key, which are changes by hash behind a check of the hash tag.

/// The inserts by key of a filter that has `hash_tag`, `insert_hash` and `insert_hashes`. One that
/// is borrowed alone names its [`Draft`](super::draft::Draft).
macro_rules! inserts_by_key {
    ($($mut:tt $draft:ident)?) => {
        /// Adds a key.
        ///
        /// # Errors
        ///
        /// Only if the filter has a hash tag other than 0. Nothing is then added.
        #[inline]
        pub fn insert(&$($mut)? self, key: &[u8]) -> $crate::error::Result<()> {
            $crate::store::check_hash_tag(self.hash_tag())?;
            $(self.$draft.took_bytes();)?
            self.insert_hash($crate::key::KeyHash::of(key));
            Ok(())
        }

        /// Adds keys, with their cache misses overlapped.
        ///
        /// # Errors
        ///
        /// As [`insert`](Self::insert).
        pub fn insert_batch(&$($mut)? self, keys: &[&[u8]]) -> $crate::error::Result<()> {
            $crate::store::check_hash_tag(self.hash_tag())?;
            $(self.$draft.took_bytes();)?
            $crate::key::hash_in_chunks(keys, |_, hashes| self.insert_hashes(hashes));
            Ok(())
        }
    };
}
pub(super) use inserts_by_key;

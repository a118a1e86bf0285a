//! Which places may hold a key.

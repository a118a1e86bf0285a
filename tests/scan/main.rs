//! Scan filters. `scan_frozen.rs` and `out_of_memory.rs` have the rest of their tests.

#[path = "../common/mod.rs"]
mod common;
#[path = "../seeded/mod.rs"]
mod seeded;

mod allocation;
mod damage;
mod keys;
mod plain;
mod ranges;
mod rates;
mod spec;
mod text;

use common::reference;

//! The locator.

mod allocation;
mod cold;
mod damage;
mod forged;
mod map;
mod merging;
mod pairs;
mod plain;
#[path = "../seeded/mod.rs"]
mod seeded;
mod space;

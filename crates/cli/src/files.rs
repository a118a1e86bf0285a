//! Works through the files of a walk on all cores, and takes the results in order.

mod families;
mod remarks;
mod strays;

use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use cribble_interop::{Entry, Walk};
use indicatif::HumanCount;
use rayon::prelude::*;

pub use self::families::ColumnFamilies;
pub use self::remarks::{Remarks, and_more};
pub use self::strays::{Strays, is_named_as_filter};
use crate::{keys, progress};

/// The most files that are in hand at once. Each may be open, and some systems allow only 256.
pub const BATCH: usize = 128;

/// `take` may print, since the line of progress is put away meanwhile.
pub fn each<T: Send>(
    mut walk: Walk,
    batch: usize,
    work: impl Fn(Entry) -> T + Sync,
    mut take: impl FnMut(Vec<T>) -> Result<()>,
) -> Result<()> {
    keys::start_threads()?;
    let (step, done) = (progress::step("reading files"), AtomicU64::new(0));
    let counted = |entry| {
        let outcome = work(entry);
        if !step.is_hidden() {
            let done = HumanCount(done.fetch_add(1, Ordering::Relaxed) + 1);
            step.set_message(format!("read {done} files"));
        }
        outcome
    };
    loop {
        let entries: Vec<Entry> = walk.by_ref().take(batch).collect();
        if entries.is_empty() {
            return Ok(());
        }
        let outcomes = entries.into_par_iter().with_max_len(1).map(counted).collect();
        step.suspend(|| take(outcomes))?;
    }
}

//! Independent tasks, which run on rayon under that feature. No task's result may depend on which
//! thread ran it.

use alloc::vec;

use crate::error::Result;

/// How many threads share `tasks` tasks.
pub(crate) fn threads(tasks: usize) -> usize {
    #[cfg(feature = "rayon")]
    if tasks > 1 && has_pool() {
        return tasks.min(rayon::current_num_threads());
    }
    tasks.min(1)
}

/// Whether rayon has threads to give. Left to start its global pool itself, it panics if the system
/// refuses a thread.
#[cfg(feature = "rayon")]
fn has_pool() -> bool {
    use core::error::Error;
    // Only a refusal has a source. The other error is that the pool has been started already.
    static GLOBAL: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
        !rayon::ThreadPoolBuilder::new().build_global().is_err_and(|why| why.source().is_some())
    });
    rayon::current_thread_index().is_some() || *GLOBAL
}

/// Runs `task` on each item and its number, on a thread for each worker.
pub(crate) fn for_each<T, B: Send>(
    items: impl IntoIterator<Item = T, IntoIter: Send>,
    workers: &mut [B],
    task: impl Fn(&mut B, usize, T) -> Result<()> + Sync,
) -> Result<()> {
    let mut items = items.into_iter().enumerate();
    #[cfg(feature = "rayon")]
    if workers.len() > 1 {
        use rayon::prelude::*;
        let items = std::sync::Mutex::new(items);
        let next = || items.lock().unwrap_or_else(std::sync::PoisonError::into_inner).next();
        return workers.par_iter_mut().try_for_each(|worker| {
            core::iter::from_fn(next).try_for_each(|(number, item)| task(worker, number, item))
        });
    }
    items.try_for_each(|(number, item)| task(&mut workers[0], number, item))
}

/// As [`for_each`] on so many `threads`, for tasks that need no scratch and cannot fail.
pub(crate) fn share<T>(
    threads: usize,
    items: impl IntoIterator<Item = T, IntoIter: Send>,
    task: impl Fn(usize, T) + Sync,
) {
    // Units take no memory.
    for_each(items, &mut vec![(); threads], |(), number, item| {
        task(number, item);
        Ok(())
    })
    .expect("no task fails");
}

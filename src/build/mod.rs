//! What builds share: their input, finding its repeats, sorting it, scratch memory and threads.

mod bins;
mod input;
mod repeats;
mod scratch;
pub(crate) mod task_sort;
mod threads;

pub(crate) use bins::{Bins, STREAMS, distinct};
pub(crate) use input::{Collected, Hashes, without_repeats};
pub(crate) use repeats::{survey, without_any};
pub(crate) use scratch::Scratch;
pub(crate) use threads::{for_each, share, threads};

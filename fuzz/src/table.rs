//! Files that real engines wrote, damaged.

use std::alloc::System;

use cap::Cap;
use cribble_interop::{Error, Report};
use libfuzzer_sys::arbitrary::{self, Arbitrary};

use crate::cases::Case;
use crate::edit::{Edit, edited};

/// A file as its engine wrote it.
pub struct Sample {
    pub name: String,
    pub bytes: Vec<u8>,
    /// Some keys that the engine answers "maybe", from all over the table, and their qualifiers.
    pub keys: Vec<Vec<u8>>,
    pub qualifiers: Vec<Vec<u8>>,
}

impl Sample {
    /// The fixtures, as far as an [`Edit`] reaches.
    pub fn all(engine: &str) -> Vec<Self> {
        let mut cases = Case::all(engine);
        cases.retain(|case| case.bytes().len() <= 1 << 16);
        cases.sort_by(|a, b| a.folder.cmp(&b.folder));
        let sample = |case: &Case| {
            let passing = case.probes().into_iter().filter(|probe| probe.answers[0]);
            let passing = passing.step_by(5).take(40);
            let (keys, qualifiers) =
                passing.map(|p| (p.key, p.qualifier.unwrap_or_default())).unzip();
            let name = case.table.file_name().unwrap().to_str().unwrap().into();
            Self { name, bytes: case.bytes(), keys, qualifiers }
        };
        cases.iter().map(sample).collect()
    }
}

/// A choice of sample, and damage to it.
#[derive(Arbitrary, Debug)]
pub struct Table {
    sample: u8,
    edits: Vec<Edit>,
}

impl Table {
    pub fn sample<'a>(&self, samples: &'a [Sample]) -> &'a Sample {
        &samples[usize::from(self.sample) % samples.len()]
    }

    pub fn damage(&self, bytes: &[u8]) -> Vec<u8> {
        edited(bytes, &self.edits)
    }

    /// Whether the damage is too slight to switch a checksum off and also change what it covered.
    pub fn is_slight(&self) -> bool {
        self.edits.len() <= 1 && self.edits.iter().all(Edit::is_small)
    }
}

/// Declares the `ALLOCATOR` that [`in_proportion`] takes.
#[macro_export]
macro_rules! metered_allocator {
    () => {
        #[global_allocator]
        static ALLOCATOR: cap::Cap<std::alloc::System> =
            cap::Cap::new(std::alloc::System, usize::MAX);
    };
}

/// Runs a reader with memory in proportion to the file: more aborts, or is an I/O error that
/// [`accepted`] refuses. The constant is for buffers, such as a decompressor's.
pub fn in_proportion<T>(allocator: &Cap<System>, file: &[u8], read: impl FnOnce() -> T) -> T {
    allocator.set_limit(allocator.allocated() + 64 * file.len() + (256 << 10)).unwrap();
    let outcome = read();
    allocator.set_limit(usize::MAX).unwrap();
    outcome
}

/// An I/O error from bytes in memory would mean that a length went unchecked. Any other must be
/// safe to print.
pub fn accepted<T>(result: Result<T, Error>) -> Option<T> {
    if let Err(error) = &result {
        assert!(!matches!(error, Error::Io(_)), "{error}");
        assert!(!error.to_string().contains(char::is_control), "{error:?}");
    }
    result.ok()
}

/// Whatever the file, a report's figures are numbers.
pub fn check_report(report: &Report) {
    for filter in &report.filters {
        assert!(filter.fpr.is_none_or(|fpr| (0.0..=1.0).contains(&fpr)), "{filter:?}");
        assert!(filter.bits_per_key().is_none_or(f64::is_finite));
        assert_ne!(filter.ribbon_bytes(), Some(0));
    }
}

//! Notes on keys that were read as asked, but perhaps not as meant.

use std::fmt::Display;

use indicatif::{HumanCount, ProgressBar};

use super::batch::{Batch, digits};
use crate::output;

/// Watches one source, and gives each note at most once.
pub(super) struct Hints<'a> {
    name: &'a str,
    bar: &'a ProgressBar,
    seen_first: bool,
    /// Whether to tell of spaces around a key, and of one that is not UTF-8.
    pub on_spaces: bool,
    pub on_encoding: bool,
    /// Rows that were left out because they have other cells, but no key.
    pub keyless_rows: u64,
}

impl<'a> Hints<'a> {
    pub fn new(name: &'a str, bar: &'a ProgressBar) -> Self {
        Self { name, bar, seen_first: false, on_spaces: false, on_encoding: false, keyless_rows: 0 }
    }

    pub fn note(&self, message: impl Display) {
        self.bar.suspend(|| output::note(format_args!("cribble: {}: {message}", self.name)));
    }

    pub fn see(&mut self, batch: &Batch) {
        let Some(first) = batch.written.first() else { return };
        let is_first = !std::mem::replace(&mut self.seen_first, true);
        if is_first && self.on_encoding && first.contains(&b'\r') {
            self.note("the first key holds a CR; if lines end in CR, convert them to LF");
        }
        let is_padded = |key: &&&[u8]| key.starts_with(b" ") || key.ends_with(b" ");
        if is_first
            && self.on_spaces
            && let Some(key) = batch.written.iter().find(is_padded)
        {
            self.note(format_args!(
                "spaces around a key are part of it, as in \"{}\"",
                key[..key.len().min(60)].escape_ascii()
            ));
        }
        if self.on_encoding
            && str::from_utf8(batch.text).is_err()
            && let Some(key) = batch.written.iter().find(|key| str::from_utf8(key).is_err())
        {
            self.on_encoding = false;
            self.note(format_args!(
                "\"{}\" is not UTF-8, and such keys are taken as bytes; if this is text, name its \
                 encoding, as in --encoding windows-1252",
                key[..key.len().min(60)].escape_ascii()
            ));
        }
    }

    pub fn finish(&self) {
        if self.keyless_rows > 0 {
            let rows = HumanCount(self.keyless_rows);
            self.note(format_args!("rows left out because the field is empty: {rows}"));
        }
    }
}

/// Watches keys that are looked up without `--hex`, in case it was forgotten.
#[derive(Default)]
pub struct HexHint {
    keys: u64,
    passed: u64,
    some_not_hex: bool,
    some_not_decimal: bool,
}

impl HexHint {
    /// Takes a key as it was looked up, and whether it may be present.
    #[inline]
    pub fn see(&mut self, key: &[u8], maybe: bool) {
        if self.some_not_hex {
            return;
        }
        let hex = digits(key);
        self.some_not_hex = hex.len() % 2 == 1 || !hex.iter().all(u8::is_ascii_hexdigit);
        // Short numbers are far more often just that.
        self.some_not_decimal |=
            key.len() > 10 || key.starts_with(b"0") || !key.iter().all(u8::is_ascii_digit);
        self.keys += 1;
        self.passed += u64::from(maybe);
    }

    pub fn finish(&self) {
        // Keys that are all wrong still pass as false positives.
        if !self.some_not_hex && self.some_not_decimal && self.passed <= self.keys / 20 {
            let missed = if self.passed == 0 { "all" } else { "nearly all" };
            output::note(format_args!(
                "cribble: the keys look like hex, and {missed} are absent as text; if they stand \
                 for bytes, give --hex"
            ));
        }
    }
}

//! Turns a file into text, or says why it is none.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Result, bail, ensure};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::batch::Batch;
use super::binary;

/// The most that is read for one batch, which then stays in the cache.
pub(super) const READ_LEN: usize = 1 << 16;

/// Refuses a file of a known binary kind and, unless keys are `any_bytes`, UTF-16 with no mark.
/// Drops a byte-order mark, and turns UTF-16 that has one, or the `encoding` given, into UTF-8. All
/// else passes untouched.
pub(super) fn as_text(
    source: impl Read + 'static,
    path: &Path,
    encoding: Option<&'static Encoding>,
    any_bytes: bool,
) -> Result<Box<dyn Read>> {
    let mut source = BufReader::with_capacity(READ_LEN, source);
    let head = source.fill_buf()?;
    if encoding.is_none_or(Encoding::is_ascii_compatible)
        && let Some(kind) = binary::kind_of(head, path)
    {
        bail!("this is {kind}, and not text with keys; unpack or export them first");
    }
    let is_utf32 = head.starts_with(b"\xFF\xFE\0\0");
    let is_named = encoding.is_some_and(|encoding| !encoding.is_ascii_compatible());
    let is_decoded = is_named || Encoding::for_bom(head).is_some() && !is_utf32;
    ensure!(
        any_bytes || is_decoded || !is_wide(head),
        "this reads as UTF-16 with no mark, or as UTF-32; give --encoding utf-16le or utf-16be, \
         convert it to UTF-8, or give --type bytes to take keys as they are"
    );
    // The decoder waits for three bytes, which would hold up the answer to a first key of one.
    if encoding.is_none() && head.get(1) == Some(&b'\n') {
        return Ok(Box::new(source));
    }
    let mut decoder = DecodeReaderBytesBuilder::new();
    let marked_utf8 = Encoding::for_bom(head).is_some_and(|(marked, _)| marked == UTF_8);
    decoder.encoding(encoding.filter(|_| !marked_utf8)).bom_override(true);
    Ok(Box::new(decoder.utf8_passthru(true).strip_bom(true).build(source)))
}

/// Whether it reads as lines of UTF-16 or UTF-32, and not as binary keys that happen to hold NULs.
fn is_wide(head: &[u8]) -> bool {
    let lines = head.iter().filter(|&&byte| byte == b'\n').count();
    head.contains(&0)
        && [u16::from_le_bytes, u16::from_be_bytes].into_iter().any(|unit| {
            let mut units = head.as_chunks().0.iter().map(|&pair| unit(pair));
            // Other characters have that byte too, such as U+4E0A.
            4 * units.clone().filter(|&unit| unit == 0x0A).count() >= lines
                && !units.any(|unit| matches!(unit, 1..=8 | 14..=26))
        })
}

/// The decoder puts U+FFFD for bytes that it cannot read, which would make different keys one.
pub(super) fn check_decoded(batch: &Batch, text: &[u8], encoding: &'static Encoding) -> Result<()> {
    match text.windows(3).find(|&bytes| bytes == "\u{fffd}".as_bytes()) {
        Some(bytes) => bail!("{}: not valid {}", batch.place_of(bytes), encoding.name()),
        None => Ok(()),
    }
}

//! The keys of one read, and how lines become them.

use anyhow::{Context, Result, ensure};

use super::memory::reserve;
use super::types::as_utf8;

/// The longest line, without its ending.
pub(super) const MAX_LINE: usize = 1 << 20;

/// The byte-order mark, in UTF-8.
pub(super) const MARK: &[u8] = "\u{feff}".as_bytes();

/// The keys that arrived together. Blank lines are left out.
#[derive(Clone, Default)]
pub struct Batch<'a> {
    pub keys: Vec<&'a [u8]>,
    /// Each key as it was written: its hex digits, or the key itself. It is empty for a null.
    pub written: Vec<&'a [u8]>,
    /// The line or the whole row of each key, without its ending.
    pub lines: Vec<&'a [u8]>,
    /// The header of a CSV file, in the batch that has it.
    pub header: Option<&'a [u8]>,
    /// Whether the first key is from a first row that may be a header.
    pub header_in_doubt: bool,
    /// What the lines are cut from, the name of its source, and how many lines came before it.
    pub(super) text: &'a [u8],
    pub(super) name: &'a str,
    before: u64,
}

impl Batch<'_> {
    /// The file and the line of a key, for an error.
    pub fn place(&self, index: usize) -> String {
        let place = self.place_of(self.lines[index]);
        if index == 0 && self.header_in_doubt {
            place + " (if a header, give --header)"
        } else {
            place
        }
    }

    /// The file and the line where `part` of the text starts.
    pub(super) fn place_of(&self, part: &[u8]) -> String {
        let offset = part.as_ptr().addr() - self.text.as_ptr().addr();
        format!("{}, line {}", self.name, self.before + count_lines(&self.text[..offset]) + 1)
    }
}

pub(super) fn count_lines(text: &[u8]) -> u64 {
    text.iter().filter(|&&byte| byte == b'\n').count() as u64
}

/// The key that hex digits stand for. They may have `0x` in front, and spaces around them.
pub fn from_hex(written: &[u8]) -> Result<Vec<u8>> {
    hex::decode(digits(written)).context("not a key in hex")
}

pub(super) fn digits(written: &[u8]) -> &[u8] {
    let written = written.trim_ascii();
    written.strip_prefix(b"0x").unwrap_or(written)
}

/// What a line or a cell may hold.
#[derive(Clone, Copy)]
pub(super) struct Rules {
    pub hex: bool,
    /// Otherwise a cell is UTF-8.
    pub any_bytes: bool,
    /// Otherwise a row whose cell is empty is left out.
    pub nulls: bool,
}

/// Fills a batch from whole lines of text.
pub(super) struct Parser<'a> {
    pub batch: Batch<'a>,
    /// Keys that are not in the text as it stands are cut from the front of this.
    spare: &'a mut [u8],
    pub rules: Rules,
}

impl<'a> Parser<'a> {
    pub fn new(
        text: &'a [u8],
        name: &'a str,
        before: u64,
        spare: &'a mut [u8],
        rules: Rules,
    ) -> Self {
        Self { batch: Batch { text, name, before, ..Batch::default() }, spare, rules }
    }

    /// Takes each line as a key, and returns how much text that was.
    pub fn lines(&mut self, last: bool) -> Result<usize> {
        let Batch { text, name, before, .. } = self.batch;
        // Taken as one key, such a file would make a filter that lacks all its keys.
        ensure!(
            !(last && before == 0 && text.trim_ascii_end().contains(&b'\r')),
            "{name}, line 1: lines seem to end in CR alone; convert them to LF, or use --hex"
        );
        for line in text.split_inclusive(|&byte| byte == b'\n') {
            self.line(line).with_context(|| self.batch.place_of(line))?;
        }
        Ok(text.len())
    }

    fn line(&mut self, line: &'a [u8]) -> Result<()> {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let mut line = line.strip_suffix(b"\r").unwrap_or(line);
        check_length(line)?;
        // Joined files have a mark on any line, and CRLF written in text mode becomes CR CR LF.
        while let Some(rest) = line.strip_prefix(MARK).or(line.strip_suffix(b"\r")) {
            line = rest;
        }
        self.push(line, line, false).map(drop)
    }

    /// Takes a cell as the key of a row, and says whether the row was kept.
    pub fn cell(&mut self, row: &'a [u8], cell: &[u8]) -> Result<bool> {
        if !self.rules.any_bytes && !cell.is_ascii() {
            as_utf8(cell)?;
        }
        let copy = self.cut(cell.len());
        copy.copy_from_slice(cell);
        self.push(row, copy, self.rules.nulls)
    }

    #[inline]
    fn push(&mut self, line: &'a [u8], written: &'a [u8], nulls: bool) -> Result<bool> {
        let written = if self.rules.hex { written.trim_ascii() } else { written };
        if written.is_empty() && !nulls {
            return Ok(false);
        }
        let mut key = written;
        if self.rules.hex {
            let bytes = self.cut(digits(written).len() / 2);
            hex::decode_to_slice(digits(written), bytes).context("not a key in hex")?;
            key = bytes;
        }
        let batch = &mut self.batch;
        reserve(&mut batch.keys, 1)?;
        reserve(&mut batch.written, 1)?;
        reserve(&mut batch.lines, 1)?;
        batch.keys.push(key);
        batch.written.push(written);
        batch.lines.push(line);
        Ok(true)
    }

    fn cut(&mut self, len: usize) -> &'a mut [u8] {
        let (front, rest) = std::mem::take(&mut self.spare).split_at_mut(len);
        self.spare = rest;
        front
    }
}

pub(super) fn check_length(line: &[u8]) -> Result<()> {
    ensure!(line.len() <= MAX_LINE, "longer than the limit of {MAX_LINE} bytes a line");
    Ok(())
}

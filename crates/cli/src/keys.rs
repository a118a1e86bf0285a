//! Reads keys, one a line, from a file or standard input.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use cribble::KeyHash;
use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::ProgressBar;
use rayon::slice::ParallelSliceMut;

use crate::{output, progress};

/// The longest line, without its ending.
const MAX_LINE: usize = 1 << 20;

/// The most that is read for one batch, which then stays in the cache.
const READ_LEN: usize = 1 << 16;

/// The byte-order mark, in UTF-8.
const MARK: &[u8] = "\u{feff}".as_bytes();

/// A source of keys, not yet read.
pub struct Keys {
    pub name: String,
    source: Box<dyn Read>,
    len: Option<u64>,
    hex: bool,
    show_progress: bool,
}

/// The keys that arrived together. Blank lines are left out.
#[derive(Default)]
pub struct Batch<'a> {
    pub keys: Vec<&'a [u8]>,
    /// Each key as it was written, without its line ending.
    pub lines: Vec<&'a [u8]>,
    /// What the lines are cut from, the name of its source, and how many lines came before it.
    text: &'a [u8],
    name: &'a str,
    before: u64,
}

impl Keys {
    /// Opens a file, or standard input if `path` is `-`.
    pub fn open(path: &Path, hex: bool) -> Result<Self> {
        if path == Path::new("-") {
            let (name, source) = ("standard input".into(), Box::new(io::stdin()));
            let show_progress = !source.is_terminal();
            return Ok(Self { name, source, len: None, hex, show_progress });
        }
        let name = output::name(path);
        let file = File::open(path).context(name.clone())?;
        let len = file.metadata().ok().filter(|file| file.is_file()).map(|file| file.len());
        Ok(Self { name, source: Box::new(file), len, hex, show_progress: true })
    }

    /// For when answers go to the terminal too.
    pub fn hide_progress(&mut self) {
        self.show_progress = false;
    }

    /// Hands over the whole lines of each read before it waits for the next, so a slow pipe is
    /// answered promptly. The keys before a bad line are handed over too.
    pub fn for_each_batch(self, mut each: impl FnMut(&Batch) -> Result<()>) -> Result<()> {
        let Self { name, source, len, hex, show_progress } = self;
        let bar = if show_progress {
            progress::bytes(format!("reading {name}"), len)
        } else {
            ProgressBar::hidden()
        };
        let mut source = decoded(bar.wrap_read(source)).context(name.clone())?;
        // Room for the longest line and CRLF. Once a longer one fills it, the next read is empty,
        // and the line is refused as if it were the last.
        let mut text = filled(0, MAX_LINE + 2)?;
        let mut binary = filled(0, if hex { text.len() / 2 } else { 0 })?;
        let (mut held, mut number, mut first) = (0, 0u64, true);
        loop {
            let room = READ_LEN.min(text.len() - held);
            let read = source.read(&mut text[held..][..room]).with_context(|| name.clone())?;
            let end = held + read;
            let whole = match text[held..end].iter().rposition(|&byte| byte == b'\n') {
                Some(newline) => held + newline + 1,
                None if read == 0 => end,
                None => 0,
            };
            // Taken as one key, such a file would make a filter that lacks all its keys.
            ensure!(
                !(read == 0 && number == 0 && text[..end].trim_ascii_end().contains(&b'\r')),
                "{name}, line 1: lines seem to end in CR alone; convert them to LF, or use --hex"
            );
            let mut batch = Batch { text: &text, name: &name, before: number, ..Batch::default() };
            let mut spare = hex.then_some(&mut binary[..]);
            let parsed =
                text[..whole].split_inclusive(|&byte| byte == b'\n').try_for_each(|line| {
                    number += 1;
                    batch.push(line, spare.as_mut())
                });
            if let Some(line) = batch.lines.first()
                && std::mem::take(&mut first)
                && line.iter().any(|byte| b"\0\r".contains(byte))
            {
                bar.suspend(|| {
                    output::note(format_args!(
                        "cribble: {name}: the first key holds a NUL or a CR, and is taken as it \
                         is; a file that is compressed, in UTF-32, in UTF-16 with no byte-order \
                         mark, or has lines that end in CR must be converted first"
                    ));
                });
            }
            each(&batch)?;
            parsed.with_context(|| format!("{name}, line {number}"))?;
            if read == 0 {
                return Ok(());
            }
            text.copy_within(whole..end, 0);
            held = end - whole;
        }
    }

    /// The distinct hashes of all the keys, sorted.
    pub fn into_hashes(self) -> Result<Vec<KeyHash>> {
        start_threads()?;
        let name = self.name.clone();
        let mut hashes = Vec::new();
        let compact = |hashes: &mut Vec<KeyHash>| {
            hashes.par_sort_unstable();
            hashes.dedup();
        };
        self.for_each_batch(|batch| {
            if hashes.capacity() - hashes.len() < batch.keys.len() {
                // Memory follows the distinct keys, and not the lines. Leaving as much room as is
                // used keeps all these sorts within a constant factor of one.
                compact(&mut hashes);
                let room = hashes.len().max(batch.keys.len());
                reserve(&mut hashes, room).with_context(|| name.clone())?;
            }
            hashes.extend(batch.keys.iter().map(|key| KeyHash::of(key)));
            Ok(())
        })?;
        let _step = progress::step("removing repeats");
        compact(&mut hashes);
        hashes.shrink_to_fit();
        Ok(hashes)
    }
}

impl<'a> Batch<'a> {
    /// The file and the line of a key, for an error.
    pub fn place(&self, index: usize) -> String {
        let offset = self.lines[index].as_ptr().addr() - self.text.as_ptr().addr();
        let endings = self.text[..offset].iter().filter(|&&byte| byte == b'\n').count();
        format!("{}, line {}", self.name, self.before + endings as u64 + 1)
    }

    /// Takes one line. If it is in hex, its key is cut from the front of `spare`.
    fn push(&mut self, line: &'a [u8], spare: Option<&mut &'a mut [u8]>) -> Result<()> {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let mut line = line.strip_suffix(b"\r").unwrap_or(line);
        ensure!(line.len() <= MAX_LINE, "longer than the limit of {MAX_LINE} bytes a line");
        // Joined files have a mark on any line, and CRLF written in text mode becomes CR CR LF.
        while let Some(rest) = line.strip_prefix(MARK).or(line.strip_suffix(b"\r")) {
            line = rest;
        }
        let written = if spare.is_some() { line.trim_ascii() } else { line };
        if written.is_empty() {
            return Ok(());
        }
        let mut key = written;
        if let Some(spare) = spare {
            let digits = written.strip_prefix(b"0x").unwrap_or(written);
            let (bytes, rest) = std::mem::take(spare).split_at_mut(digits.len() / 2);
            hex::decode_to_slice(digits, bytes).context("not a key in hex")?;
            (key, *spare) = (bytes, rest);
        }
        reserve(&mut self.keys, 1)?;
        reserve(&mut self.lines, 1)?;
        self.keys.push(key);
        self.lines.push(line);
        Ok(())
    }
}

/// Drops a byte-order mark, and turns UTF-16 that has one into UTF-8. All else passes untouched.
fn decoded(source: impl Read + 'static) -> io::Result<Box<dyn Read>> {
    let mut source = BufReader::new(source);
    // The decoder waits for three bytes, which would hold up the answer to a first key of one.
    if source.fill_buf()?.get(1) == Some(&b'\n') {
        return Ok(Box::new(source));
    }
    Ok(Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source)))
}

/// Starts the threads that sort and build. Left to its first use, the pool would panic where there
/// is no memory for them.
pub fn start_threads() -> Result<()> {
    rayon::ThreadPoolBuilder::new().build_global().map_err(|why| {
        anyhow!("cannot start threads (RAYON_NUM_THREADS sets how many), or out of memory: {why}")
    })
}

/// Makes room for `more` items, with an error where growing would abort.
pub fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    items.try_reserve(more).map_err(|_| anyhow!("out of memory"))
}

/// As `vec![item; len]`, with an error where that would abort.
pub fn filled<T: Clone>(item: T, len: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    reserve(&mut items, len)?;
    items.resize(len, item);
    Ok(items)
}

//! A file of keys, or standard input, read a batch at a time.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use same_file::Handle;

use super::batch::{self, Batch, MAX_LINE, Parser, Rules};
use super::column::Column;
use super::decoding::{READ_LEN, as_text, check_decoded};
use super::format::Format;
use super::hints::Hints;
use super::memory::filled;
use crate::{output, progress};

/// A source of keys, not yet read.
pub struct Keys {
    pub name: String,
    path: PathBuf,
    source: Box<dyn Read>,
    /// Of a regular file.
    identity: Option<Handle>,
    len: Option<u64>,
    pub(super) format: Format,
    expects_kinds: bool,
    show_progress: bool,
}

impl Format {
    /// Opens a file, or standard input if `path` is `-`.
    pub fn open(&self, path: &Path) -> Result<Keys> {
        let is_stdin = path == Path::new("-");
        let name = if is_stdin { "standard input".into() } else { output::name(path) };
        let (identity, source): (_, Box<dyn Read>) = if is_stdin {
            (Handle::stdin(), Box::new(io::stdin()))
        } else {
            let file = File::open(path).context(name.clone())?;
            (file.try_clone().and_then(Handle::from_file), Box::new(file))
        };
        let len = identity.as_ref().ok().and_then(|file| file.as_file().metadata().ok());
        let len = len.filter(|file| file.is_file()).map(|file| file.len());
        let identity = identity.ok().filter(|_| len.is_some());
        ensure!(
            !identity.as_ref().is_some_and(output::is_stdout),
            "{name}: the input is also the output"
        );
        self.check_name(path).context(name.clone())?;
        Ok(Keys {
            name,
            // Only Linux opens that name anew, and so leaves standard input's position alone.
            path: if is_stdin && cfg!(target_os = "linux") { "/dev/stdin".as_ref() } else { path }
                .into(),
            source,
            identity,
            len,
            format: self.clone(),
            expects_kinds: false,
            show_progress: !(is_stdin && io::stdin().is_terminal()),
        })
    }
}

impl Keys {
    /// Whether the keys come from the file at `path`, under whatever name.
    pub fn come_from(&self, path: &Path) -> bool {
        // Asked first, since opening a named pipe would wait for a writer.
        path.is_file() && self.identity.is_some() && Handle::from_path(path).ok() == self.identity
    }

    /// For when answers go to the terminal too.
    pub fn hide_progress(&mut self) {
        self.show_progress = false;
    }

    /// For a filter that knows its keys' kinds. A row whose field is empty is then a null, with an
    /// empty key as written, and is not left out.
    pub fn expect_kinds(&mut self) {
        self.expects_kinds = true;
    }

    /// Hands over the whole lines of each read before it waits for the next, so a slow pipe is
    /// answered promptly. The keys before a bad line are handed over too.
    pub fn for_each_batch(self, mut each: impl FnMut(&Batch) -> Result<()>) -> Result<()> {
        let Self { name, path, source, len, format, show_progress, expects_kinds, .. } = self;
        let bar = if show_progress {
            progress::bytes(format!("reading {name}"), len)
        } else {
            ProgressBar::hidden()
        };
        let mut source = as_text(
            bar.wrap_read(source),
            &path,
            format.encoding,
            format.takes_bytes() && !format.hex,
        )
        .context(name.clone())?;
        let mut column = format.field.clone().map(|field| Column::new(field, format.csv(&path)));
        let mut hints = Hints::new(&name, &bar);
        hints.on_spaces = format.respells() && !expects_kinds && column.is_none();
        hints.on_encoding = format.respells() && column.is_none();
        let rules =
            Rules { hex: format.hex, any_bytes: format.takes_bytes(), nulls: expects_kinds };
        // Room for the longest line and CRLF. Once a longer one fills it, the next read is empty,
        // and the line is refused as if it were the last.
        let mut text = filled(0, MAX_LINE + 2)?;
        // For keys that are not in the text as it stands: a cell without its quotes is no longer
        // than its row, and a key in hex is half that.
        let copies = usize::from(column.is_some()) * 2 + usize::from(format.hex);
        let mut spare = filled(0, copies * text.len() / 2)?;
        let (mut held, mut before) = (0, 0u64);
        loop {
            let room = READ_LEN.min(text.len() - held);
            let read = source.read(&mut text[held..][..room]).with_context(|| name.clone())?;
            let (end, last) = (held + read, read == 0);
            let ends_line = |&byte: &u8| byte == b'\n' || byte == b'\r' && column.is_some();
            let whole = match text[held..end].iter().rposition(ends_line) {
                Some(ending) => held + ending + 1,
                None if last => end,
                None => 0,
            };
            let mut parser = Parser::new(&text[..whole], &name, before, &mut spare, rules);
            if let Some(encoding) = format.encoding {
                check_decoded(&parser.batch, &text[..whole], encoding)?;
            }
            let parsed = match &mut column {
                Some(column) => column.parse(&mut parser, last, &mut hints),
                None => parser.lines(last),
            };
            hints.see(&parser.batch);
            each(&parser.batch)?;
            let used = parsed?;
            ensure!(room > 0, "{name}: a row is longer than the limit of {MAX_LINE} bytes");
            if last {
                hints.finish();
                return Ok(());
            }
            before += batch::count_lines(&text[..used]);
            text.copy_within(used..end, 0);
            held = end - used;
        }
    }
}

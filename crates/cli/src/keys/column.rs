//! Keys from one column of a CSV or TSV file.

use anyhow::{Context, Result, bail, ensure};
use csv::{ByteRecord, ReaderBuilder};

use super::batch::{MARK, MAX_LINE, Parser, check_length, from_hex};
use super::hints::Hints;

/// How many lines of titles and comments may stand above a header.
const MOST_TITLES: usize = 20;

/// What the user and the file's name say of it.
pub(super) struct Dialect {
    /// Those that it may have, the likeliest first.
    pub delimiters: Vec<u8>,
    pub header: Option<bool>,
    pub quoting: bool,
}

pub(super) struct Column {
    field: String,
    dialect: Dialect,
    /// Known from the first row on.
    layout: Option<Layout>,
    /// The lines in which the field's name was not found.
    titles: Vec<String>,
}

#[derive(Clone, Copy)]
struct Layout {
    delimiter: u8,
    index: usize,
    /// How many fields the header has, if there certainly is one.
    width: Option<usize>,
    /// Whether the header shows that fields are padded with spaces.
    padded: bool,
}

/// One way to read the first row of some text.
struct Reading<'a> {
    delimiter: u8,
    row: &'a [u8],
    cells: ByteRecord,
}

impl Column {
    pub fn new(field: String, dialect: Dialect) -> Self {
        Self { field, dialect, layout: None, titles: Vec::new() }
    }

    /// Takes the key of each whole row, and returns how much text that was. Unless the text is the
    /// `last`, it may end within a quoted field.
    pub fn parse(&mut self, parser: &mut Parser, last: bool, hints: &mut Hints) -> Result<usize> {
        let text = parser.batch.text;
        let mut rest = row_start(text);
        while !rest.is_empty() {
            let left = match self.layout {
                Some(layout) => self.rows(layout, rest, parser, last, hints)?,
                None => (self.first_row(rest, parser, last, hints))
                    .with_context(|| parser.batch.place_of(rest))?,
            };
            let Some(left) = left else { break };
            rest = row_start(left);
        }
        if last && self.layout.is_none() && !self.titles.is_empty() {
            return Err(self.not_found()).context(parser.batch.name.to_owned());
        }
        Ok(text.len() - rest.len())
    }

    /// Takes rows from the front of `text`, and returns the rest. `None` asks for more text.
    fn rows<'a>(
        &self,
        layout: Layout,
        text: &'a [u8],
        parser: &mut Parser<'a>,
        last: bool,
        hints: &mut Hints,
    ) -> Result<Option<&'a [u8]>> {
        let (mut reader, mut cells) = (self.reader(layout.delimiter, text), ByteRecord::new());
        let mut start = 0;
        while reader.read_byte_record(&mut cells)? {
            let end = reader.position().byte() as usize;
            let row = without_endings(&text[start..end]);
            let quotes = self.quotes(row, layout.delimiter);
            // A reader skips a byte-order mark only at its start, and joined files have more.
            if row.starts_with(MARK) || quotes == Quotes::Open && !last {
                return Ok((start > 0).then(|| &text[start..]));
            }
            (quotes.check(row).and_then(|()| layout.take(row, &cells, parser, hints)))
                .with_context(|| parser.batch.place_of(row))?;
            start = end;
        }
        Ok(Some(&text[text.len()..]))
    }

    /// Learns the layout from the first row of `text` if it can. Returns as [`rows`](Self::rows).
    fn first_row<'a>(
        &mut self,
        text: &'a [u8],
        parser: &mut Parser<'a>,
        last: bool,
        hints: &mut Hints,
    ) -> Result<Option<&'a [u8]>> {
        let readings = self.dialect.delimiters.iter().map(|&delimiter| {
            let (mut reader, mut cells) = (self.reader(delimiter, text), ByteRecord::new());
            reader.read_byte_record(&mut cells)?;
            let row = without_endings(&text[..reader.position().byte() as usize]);
            Ok(Reading { delimiter, row, cells })
        });
        let readings = readings.collect::<Result<Vec<_>>>()?;
        // With the wrong delimiter, a quote may never close.
        let is_open =
            |reading: &Reading| self.quotes(reading.row, reading.delimiter) == Quotes::Open;
        if !last && text.len() < MAX_LINE / 2 && readings.iter().any(is_open) {
            return Ok(None);
        }
        if let Some(blank) = readings.iter().find(|reading| is_blank(&reading.cells)) {
            return Ok(Some(&text[blank.row.len()..]));
        }
        let number = self.field.parse::<usize>().ok();
        let numbered = number.map(|number| by_number(&readings, number)).transpose()?.flatten();
        let is_named = numbered.is_none();
        let Some((reading, index)) =
            numbered.map_or_else(|| self.by_name(&readings), |n| Ok(Some(n)))?
        else {
            let widest = readings.iter().rev().max_by_key(|reading| reading.cells.len());
            let cells = widest.into_iter().flat_map(|reading| reading.cells.iter().take(100));
            self.titles.push(cells.map(quoted).collect::<Vec<_>>().join(", "));
            if self.titles.len() > MOST_TITLES || self.dialect.header == Some(false) {
                return Err(self.not_found());
            }
            return Ok(Some(&text[readings[0].row.len()..]));
        };
        let Reading { delimiter, row, ref cells } = *reading;
        self.quotes(row, delimiter).check(row)?;
        if !self.titles.is_empty() {
            hints.note(format_args!("lines left out above the header: {}", self.titles.len()));
        }
        let cell = &cells[index];
        let cannot_be_key = cell.is_empty() || parser.rules.hex && from_hex(cell).is_err();
        let header = if is_named { Some(true) } else { self.dialect.header };
        let header = header.or(cannot_be_key.then_some(true));
        let mut layout = Layout { delimiter, index, width: None, padded: false };
        if header == Some(true) {
            layout.padded = is_named && cell.trim_ascii() != cell && cell != self.field.as_bytes();
            layout.width = Some(cells.len());
            parser.batch.header = Some(row);
        } else {
            layout.take(row, cells, parser, hints)?;
        }
        if header.is_none() {
            // A header that is taken for a key does little harm, and a key that is lost does much.
            parser.batch.header_in_doubt = true;
            hints.note(format_args!(
                "{} in the first row is taken as a key; --header or --no-header says which it is",
                quoted(cell)
            ));
        }
        self.layout = Some(layout);
        Ok(Some(&text[row.len()..]))
    }

    /// An exact name wins over one that differs in case or in the spaces around it.
    fn by_name<'r, 'a>(
        &self,
        readings: &'r [Reading<'a>],
    ) -> Result<Option<(&'r Reading<'a>, usize)>> {
        let plain = |name: &[u8]| String::from_utf8_lossy(name).trim().to_lowercase();
        let name = self.field.as_bytes();
        for exact in [true, false].into_iter().filter(|_| self.dialect.header != Some(false)) {
            let matches = |cell| if exact { cell == name } else { plain(cell) == plain(name) };
            for reading in readings {
                let mut found = (0..reading.cells.len()).filter(|&i| matches(&reading.cells[i]));
                match (found.next(), found.next()) {
                    (Some(index), None) => return Ok(Some((reading, index))),
                    (Some(one), Some(other)) => bail!(
                        "columns {} and {} are both named {:?}; give --field a number",
                        one + 1,
                        other + 1,
                        self.field
                    ),
                    _ => {}
                }
            }
        }
        Ok(None)
    }

    fn not_found(&self) -> anyhow::Error {
        let (field, first) = (&self.field, &self.titles[0]);
        let advice = match self.dialect.header {
            Some(false) => "with --no-header, a field is one of their numbers",
            _ => "--field takes a name or a number from 1, and --delimiter says what parts them",
        };
        anyhow::anyhow!("no column is {field:?}; the first row has {first}; {advice}")
    }

    fn reader<'a>(&self, delimiter: u8, text: &'a [u8]) -> csv::Reader<&'a [u8]> {
        let mut builder = ReaderBuilder::new();
        builder.has_headers(false).flexible(true).quoting(self.dialect.quoting);
        builder.delimiter(delimiter).from_reader(text)
    }

    /// The `csv` crate reads any bytes as some row. A stray quote would then change a key, or
    /// swallow the rows up to the next quote, so rows are held to RFC 4180 here.
    fn quotes(&self, row: &[u8], delimiter: u8) -> Quotes {
        if !self.dialect.quoting || !row.contains(&b'"') {
            return Quotes::Sound;
        }
        let (mut inside, mut at_start, mut just_closed) = (false, true, false);
        for &byte in row {
            if byte == b'"' && (inside || at_start || just_closed) {
                (inside, just_closed) = (!inside, inside);
            } else if std::mem::take(&mut just_closed) && byte != delimiter {
                return Quotes::Stray;
            }
            at_start = !inside && byte == delimiter;
        }
        if inside { Quotes::Open } else { Quotes::Sound }
    }
}

/// The reading that has a field of this number, if one does.
fn by_number<'r, 'a>(
    readings: &'r [Reading<'a>],
    number: usize,
) -> Result<Option<(&'r Reading<'a>, usize)>> {
    ensure!(number > 0, "--field counts columns from 1");
    let split = readings.iter().find(|reading| reading.cells.len() >= number.max(2));
    if number > 1 {
        return Ok(split.map(|reading| (reading, number - 1)));
    }
    // The row may as well be one key that holds such a character.
    if let Some(other) = split.filter(|other| other.delimiter != readings[0].delimiter) {
        bail!(
            "{:?} may be what parts the fields; say with --delimiter",
            char::from(other.delimiter)
        );
    }
    Ok(Some((&readings[0], 0)))
}

impl Layout {
    fn take<'a>(
        self,
        row: &'a [u8],
        cells: &ByteRecord,
        parser: &mut Parser<'a>,
        hints: &mut Hints,
    ) -> Result<()> {
        if let Some(width) = self.width.filter(|&width| cells.len() > width) {
            ensure!(
                cells.iter().skip(width).all(|cell| cell.trim_ascii().is_empty()),
                "the row has {} fields, and the header {width}; a field that holds {:?} needs quotes",
                cells.len(),
                char::from(self.delimiter)
            );
        }
        // That is how a null is written where it is the only field.
        if is_blank(cells) && !(row == b"\"\"" && self.width == Some(1)) {
            return Ok(());
        }
        let cell = cells.get(self.index).with_context(|| {
            format!("the key is field {}, and the row has only {}", self.index + 1, cells.len())
        })?;
        ensure!(
            !(self.padded && cell.starts_with(b" ") && cell.trim_ascii().starts_with(b"\"")),
            "a quoted field has spaces before it, which CSV does not allow"
        );
        let cell = if self.padded { cell.trim_ascii() } else { cell };
        hints.keyless_rows += u64::from(!parser.cell(row, cell)?);
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Quotes {
    Sound,
    /// The text ends within a quoted field.
    Open,
    /// A quoted field goes on after its closing quote.
    Stray,
}

impl Quotes {
    fn check(self, row: &[u8]) -> Result<()> {
        let fault = match self {
            Self::Sound => return check_length(row),
            Self::Open => "a quote is not closed",
            Self::Stray => "a field goes on after its closing quote",
        };
        bail!("{fault}; in CSV a quote within quotes is doubled, and otherwise give --no-quoting")
    }
}

fn is_blank(cells: &ByteRecord) -> bool {
    cells.as_slice().trim_ascii().is_empty()
}

fn quoted(cell: &[u8]) -> String {
    format!("{:?}", String::from_utf8_lossy(&cell[..cell.len().min(60)]))
}

/// Skips line endings and byte-order marks.
fn row_start(mut text: &[u8]) -> &[u8] {
    while let Some(rest) = [b"\n", b"\r", MARK].iter().find_map(|skip| text.strip_prefix(*skip)) {
        text = rest;
    }
    text
}

fn without_endings(mut row: &[u8]) -> &[u8] {
    while let [b'\r' | b'\n', rest @ ..] | [rest @ .., b'\r' | b'\n'] = row {
        row = rest;
    }
    row
}

//! The options that say how keys are written.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs::Encoding;

use super::column::Dialect;
use super::spelling;
use super::types::Type;

#[derive(clap::Args, Clone, Default)]
#[command(about = None, long_about = None)]
pub struct Format {
    /// The keys are written in hex
    #[arg(long)]
    pub hex: bool,
    /// What the keys are [default: text, or in a query what the filter holds]
    #[arg(long = "type", value_name = "TYPE", ignore_case = true, conflicts_with = "hex")]
    pub of_type: Option<Type>,
    /// How dates or timestamps are written, in strftime's terms, such as %d/%m/%Y
    #[arg(long, value_name = "FORMAT", conflicts_with = "hex")]
    pub date_format: Option<String>,
    /// Read CSV or TSV, with the keys in the column of this name, or of this number from 1
    #[arg(long, value_name = "NAME")]
    pub(super) field: Option<String>,
    /// What is between fields: one character, or tab [default: what the header shows]
    #[arg(long, value_name = "CHAR", requires = "field", value_parser = delimiter)]
    delimiter: Option<u8>,
    /// With a field's number: the first row is a header
    #[arg(long, requires = "field")]
    header: bool,
    /// With a field's number: there is no header
    #[arg(long, requires = "field", conflicts_with = "header")]
    no_header: bool,
    /// Quotes in fields are ordinary characters
    #[arg(long, requires = "field")]
    no_quoting: bool,
    /// Turn the keys from this encoding, such as windows-1252 or shift_jis, into UTF-8
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    pub(super) encoding: Option<&'static Encoding>,
    /// A line is two keys and a tab, which the caller parts and decodes.
    #[arg(skip)]
    pairs: bool,
}

impl Format {
    /// The same, for lines of two keys and a tab. They are handed over as they were written.
    pub fn for_pairs(&self) -> Self {
        Self { hex: false, pairs: true, ..self.clone() }
    }

    pub fn has_fields(&self) -> bool {
        self.field.is_some()
    }

    /// Whether keys are bytes, and not text.
    pub fn takes_bytes(&self) -> bool {
        self.hex || self.of_type == Some(Type::Bytes)
    }

    /// Whether keys are text that may have been saved in another spelling.
    pub fn respells(&self) -> bool {
        !self.hex && self.of_type.is_none()
    }

    /// What a key that an editor or a spreadsheet changed would have been, if that differs.
    #[inline]
    pub fn plain_spelling(&self, key: &[u8]) -> Option<String> {
        if self.respells() { spelling::plain(key, self.has_fields()) } else { None }
    }

    /// For another engine's table, whose keys are not cribble's values.
    pub fn refuse_type(&self) -> Result<()> {
        ensure!(
            self.of_type.is_none_or(Type::is_string) && self.date_format.is_none(),
            "--type and --date-format are for cribble's own filters; a Parquet column has its type, \
             and --hex gives the bytes of other engines' keys"
        );
        Ok(())
    }

    /// A table that is read as lines would give a filter that lacks every key in it.
    pub(super) fn check_name(&self, path: &Path) -> Result<()> {
        ensure!(
            self.has_fields() || self.pairs || !has_extension(path, &["csv", "tsv", "tab"]),
            "say which column has the keys, with --field NAME, or --field 1 --no-header; to take \
             whole lines, give the file on standard input"
        );
        Ok(())
    }

    pub(super) fn csv(&self, path: &Path) -> Dialect {
        let mut delimiters = self.delimiter.map_or(b",\t;|".into(), |given| vec![given]);
        if self.delimiter.is_none() && has_extension(path, &["tsv", "tab"]) {
            delimiters.swap(0, 1);
        }
        let header = (self.header || self.no_header).then_some(self.header);
        Dialect { delimiters, header, quoting: !self.no_quoting }
    }
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|one| own.eq_ignore_ascii_case(one)))
}

fn delimiter(text: &str) -> Result<u8> {
    match text.as_bytes() {
        b"tab" | b"TAB" | br"\t" => Ok(b'\t'),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => bail!("write tab, or one ASCII character other than a quote or a line ending"),
    }
}

fn encoding(label: &str) -> Result<&'static Encoding> {
    // Labels are those of the WHATWG Encoding Standard. Others write "latin-1" and "utf_16".
    let spellings = [label.into(), label.replace('_', "-"), label.replace(['-', '_'], "")];
    let known = |label: &String| Encoding::for_label_no_replacement(label.as_bytes());
    spellings.iter().find_map(known).context(
        "not a known encoding; there are windows-1252, latin1, macintosh, shift_jis, gbk, big5, \
         euc-kr, utf-16le and the others of the WHATWG Encoding Standard",
    )
}

//! Recognises files that are not text, so that they are not read as keys.

use std::path::Path;

use cribble_interop::recognise;
use encoding_rs::Encoding;
use file_format::FileFormat;

use crate::stored;

/// Data files that have no signature, or none that [`FileFormat`] knows.
const EXTENSIONS: [&str; 14] = [
    "arrows", "blob", "br", "deflate", "duckdb", "h5", "hdf5", "ldb", "npy", "orc", "pickle",
    "pkl", "snappy", "zz",
];

/// What a file that starts with `head` is, as in "this is ...", unless it may be lines of keys.
pub(super) fn kind_of(head: &[u8], path: &Path) -> Option<String> {
    // Signatures are short, and names can mislead: a list that starts with "BMW" is no bitmap.
    let is_binary = head.iter().any(|byte| matches!(byte, 0..=8 | 14..=26 | 28..=31));
    if !is_binary {
        None
    } else if stored::is_filter(path) {
        Some("a cribble filter".into())
    } else if let Ok(Some(kind)) = recognise(path) {
        Some(kind.into())
    } else if Encoding::for_bom(head).is_some() {
        None
    } else {
        by_signature(head).or_else(|| by_extension(path))
    }
}

fn by_signature(head: &[u8]) -> Option<String> {
    match FileFormat::from_bytes(head) {
        FileFormat::ArbitraryBinaryData | FileFormat::PlainText => None,
        FileFormat::Zip => Some("a ZIP archive or a workbook".into()),
        format => Some(format!("a file in the {} format", format.name())),
    }
}

fn by_extension(path: &Path) -> Option<String> {
    let extension = path.extension()?.to_str()?.to_ascii_lowercase();
    EXTENSIONS.contains(&&*extension).then(|| format!("a binary .{extension} file"))
}

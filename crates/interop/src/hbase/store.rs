//! Where store files lie: `ROOT/data/NAMESPACE/TABLE/REGION/FAMILY/FILE`. After a split, a merge or
//! the cloning of a snapshot, a small file there stands for another region's. The names are those
//! of HBase's `StoreFileInfo` and `HFileLink`.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::source::open;

/// The folders of the root that repeat its layout, in the order in which HBase tries them.
const AREAS: [&str; 4] = ["", "archive", ".tmp", "mobdir"];

fn is_hex(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// A region goes by an MD5, but for that of `hbase:meta`.
fn is_region(name: &str) -> bool {
    name.len() == 32 && is_hex(name) || name == "1588230740"
}

/// The store file that a name stands for.
struct Target<'a> {
    /// A link names a namespace and a table. A reference stays in its own.
    table: Option<[&'a str; 2]>,
    region: &'a str,
    file: &'a str,
}

impl<'a> Target<'a> {
    /// A link is `[NAMESPACE=]TABLE=REGION-FILE`, and a reference is either that or `FILE`, and then
    /// `.REGION`.
    fn of(name: &'a str) -> Option<Self> {
        let target = match name.rsplit_once('=') {
            Some((table, rest)) => {
                let (region, file) = rest.split_once('-')?;
                let table = table.split_once('=').unwrap_or(("default", table)).into();
                Self { table: Some(table), region, file: file.split('.').next()? }
            }
            None => {
                name.split_once('.').map(|(file, region)| Self { table: None, region, file })?
            }
        };
        // A bulk load adds `_SeqId_7_` to a file's digits.
        (is_hex(target.region) && is_hex(target.file.split('_').next()?)).then_some(target)
    }

    /// Where it may be, for a link or a reference in this folder.
    fn places(&self, folder: &Path) -> Option<Vec<PathBuf>> {
        let within = Path::new(self.region).join(folder.file_name()?).join(self.file);
        let own_table = folder.parent()?.parent()?;
        let mut places = Vec::from_iter(self.table.is_none().then(|| own_table.join(&within)));
        if let Some(data) = own_table.ancestors().nth(2).filter(|data| data.ends_with("data")) {
            let table = match self.table {
                Some(names) => PathBuf::from_iter(names),
                None => own_table.strip_prefix(data).ok()?.into(),
            };
            let area = data.parent()?;
            let in_area = AREAS[1..].iter().any(|name| area.ends_with(name));
            for root in [Some(area), area.parent().filter(|_| in_area)].into_iter().flatten() {
                places.extend(AREAS.map(|a| root.join(a).join("data").join(&table).join(&within)));
            }
        }
        Some(places)
    }
}

/// Opens the store file that a link or a reference names, if this is one. A reference means only
/// half of that file, so the whole errs towards "maybe".
pub(crate) fn follow(path: &Path) -> Result<Option<File>> {
    let Some(target) = path.file_name().and_then(|name| Target::of(name.to_str()?)) else {
        return Ok(None);
    };
    for place in folder_of(path).and_then(|folder| target.places(&folder)).unwrap_or_default() {
        match open(&place) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
            file => return Ok(Some(file?)),
        }
    }
    // Other programs' files have names such as `1.db`.
    if !is_region(target.region) {
        return Ok(None);
    }
    let Target { region, file, .. } = target;
    let why =
        format!("it stands for store file {file:?} of HBase region {region}, which is missing");
    Err(io::Error::other(why).into())
}

fn folder_of(path: &Path) -> Option<PathBuf> {
    std::path::absolute(path).ok()?.parent()?.canonicalize().ok()
}

/// The name of a file's folder, if that lies in a region's.
pub(crate) fn column_family(path: &Path) -> Option<String> {
    let folder = folder_of(path)?;
    let in_region = is_region(folder.parent()?.file_name()?.to_str()?);
    Some(folder.file_name().filter(|_| in_region)?.to_string_lossy().into())
}

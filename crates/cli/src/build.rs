//! `cribble build`: keys in, a filter file out.

use std::fs::{self, Permissions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use cribble::{Family, RangeBuilder, Spec};
use indicatif::HumanCount;
use rayon::slice::ParallelSliceMut;

use crate::keys::{Keys, reserve, start_threads};
use crate::size::{FAMILIES, Size};
use crate::{output, progress};

/// One page, so that a cold probe costs one read.
const PARTITION_BYTES: u32 = 4096;

#[derive(clap::Args)]
pub struct Args {
    /// A file with one key a line, or - for standard input
    keys: PathBuf,
    /// The filter file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The kind of filter
    #[arg(long, default_value = "ribbon", ignore_case = true, value_parser = family_parser())]
    family: Family,
    #[command(flatten)]
    size: Size,
    /// Split the filter into partitions of about 4 KiB that can be loaded one at a time
    #[arg(long, value_name = "BY", ignore_case = true)]
    partition: Option<Partition>,
    /// The keys are written in hex
    #[arg(long)]
    hex: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Partition {
    /// By the key's hash
    Hash,
    /// By key range, so that neighbouring keys share a partition
    Range,
}

fn family_parser() -> impl TypedValueParser<Value = Family> {
    PossibleValuesParser::new(FAMILIES.map(Family::name)).try_map(|name| name.parse::<Family>())
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let mut spec = args.size.spec(args.family)?;
    if args.partition.is_some() {
        spec = spec.partitioned(PARTITION_BYTES).context("--partition")?;
    }
    let keys = Keys::open(&args.keys, args.hex)?;
    let name = output::name(&args.output);
    let overwrites_keys = args.keys.is_file()
        && args.output.is_file()
        && same_file::is_same_file(&args.keys, &args.output).unwrap_or(false);
    ensure!(!overwrites_keys, "{name}: the filter would overwrite its own keys");
    let target = Target::check(&args.output).context(name.clone())?;

    let (count, written) = if let Some(Partition::Range) = args.partition {
        let sorted = SortedKeys::read(keys)?;
        (sorted.spans.len(), target.replace(|out| sorted.write_filter(spec, out)))
    } else {
        let hashes = keys.into_hashes()?;
        let _step = progress::step("building");
        let filter = spec.build(&hashes).context(name.clone())?;
        (hashes.len(), target.replace(|out| Ok(out.write_all(filter.as_bytes())?)))
    };
    let (count, bytes) = (count as u64, written.context(name.clone())?);
    let bits = output::bits_per_key(bytes, count).map(|bits| format!(", {bits:.2} bits a key"));
    output::note(format_args!(
        "{name}: {} {}, {} bytes{}",
        HumanCount(count),
        if count == 1 { "key" } else { "keys" },
        HumanCount(bytes),
        bits.unwrap_or_default()
    ));
    Ok(ExitCode::SUCCESS)
}

/// Distinct keys in bytewise order, as spans of one allocation.
struct SortedKeys {
    bytes: Vec<u8>,
    spans: Vec<(usize, usize)>,
}

impl SortedKeys {
    fn read(keys: Keys) -> Result<Self> {
        start_threads()?;
        let name = keys.name.clone();
        let (mut bytes, mut spans) = (Vec::new(), Vec::new());
        keys.for_each_batch(|batch| {
            reserve(&mut bytes, batch.keys.iter().map(|key| key.len()).sum())
                .and_then(|()| reserve(&mut spans, batch.keys.len()))
                .with_context(|| name.clone())?;
            for key in &batch.keys {
                spans.push((bytes.len(), bytes.len() + key.len()));
                bytes.extend_from_slice(key);
            }
            Ok(())
        })?;
        let _step = progress::step("sorting");
        spans.par_sort_unstable_by_key(|&(start, end)| &bytes[start..end]);
        spans.dedup_by_key(|&mut (start, end)| &bytes[start..end]);
        Ok(Self { bytes, spans })
    }

    fn write_filter(&self, spec: Spec, out: &mut dyn Write) -> Result<()> {
        let _step = progress::step("building");
        let mut builder = RangeBuilder::new(spec)?;
        for &(start, end) in &self.spans {
            out.write_all(builder.add(&self.bytes[start..end])?)?;
        }
        Ok(out.write_all(&builder.finish()?)?)
    }
}

/// A file to be replaced in one step, or not at all.
struct Target {
    path: PathBuf,
    folder: PathBuf,
    /// Those of the file that is there now.
    permissions: Option<Permissions>,
}

impl Target {
    /// Fails now, and not after a long build, if the file cannot be written.
    fn check(path: &Path) -> Result<Self> {
        ensure!(path != Path::new("-"), "a filter is written to a file, not to standard output");
        let (path, permissions) = match fs::metadata(path) {
            Ok(old) => {
                ensure!(old.is_file(), "not a regular file");
                // A symbolic link stays one, and what it points to is replaced.
                (fs::canonicalize(path)?, Some(old.permissions()))
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                (std::path::absolute(path)?, None)
            }
            Err(error) => return Err(error.into()),
        };
        let folder = path.parent().context("not a regular file")?.to_owned();
        tempfile::tempfile_in(&folder).context("cannot write in its folder")?;
        Ok(Self { path, folder, permissions })
    }

    /// Returns the new file's length.
    fn replace(self, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<u64> {
        // Created as any new file is, under the umask. A temporary file would be private.
        let mut temporary = tempfile::Builder::new()
            .prefix(".cribble-")
            .make_in(&self.folder, |path| fs::File::create_new(path))?;
        let file = temporary.as_file_mut();
        if let Some(permissions) = self.permissions {
            file.set_permissions(permissions)?;
        }
        let mut out = BufWriter::new(file);
        write(&mut out)?;
        let file = out.into_inner().map_err(io::IntoInnerError::into_error)?;
        file.sync_all()?;
        let len = file.metadata()?.len();
        temporary.persist(&self.path).map_err(|failed| failed.error)?;
        Ok(len)
    }
}

//! `cribble compare`: measures every family on the same keys.

use std::hint::black_box;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use cribble::{AnyFilter, Backend, Buffer, Family, Filter, HashFilter, KeyHash, Spec};
use indicatif::HumanCount;
use serde::Serialize;

use crate::keys::{Format, filled, reserve};
use crate::size::{FAMILIES, Size};
use crate::{output, progress};

const BUILT_IN_KEYS: u64 = 1_000_000;

/// A rate of 1% is then measured with a standard error of 0.01%.
const ABSENT_KEYS: usize = 1_000_000;

const BATCH: usize = 8192;

/// An LSM read probes one filter of each of many files, and finds few of them in cache.
const MANY_FILTERS: usize = 1024;
const KEYS_IN_EACH: u64 = 100_000;
/// Above 20 bits a key there are fewer filters. So many bytes are out of any cache already.
const MANY_BYTES: usize = 256 << 20;

/// Each piece of work is repeated for this long, and its fastest run is reported.
const TIMING: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
#[command(mut_group("Format", |format| format.requires("keys")))]
pub struct Args {
    /// A file with one key a line, or - for standard input [default: a million built-in keys]
    keys: Option<PathBuf>,
    #[command(flatten)]
    size: Size,
    #[command(flatten)]
    format: Format,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// The field names, here and in [`Row`], are those of the JSON, and permanent.
#[derive(Serialize)]
struct Comparison {
    keys: u64,
    absent_keys: u64,
    backend: &'static str,
    filters: Vec<Row>,
    /// The one that a build of this size takes when none is named.
    default_family: Option<&'static str>,
}

#[derive(Serialize)]
struct Row {
    family: &'static str,
    spec: String,
    backend: &'static str,
    bytes: u64,
    bits_per_key: f64,
    fpr: f64,
    measured_fpr: f64,
    build_ns_per_key: f64,
    probe_ns_per_key: f64,
    batch_probe_ns_per_key: f64,
    many_filters_probe_ns_per_key: f64,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let specs = specs(&args.size)?;
    let mut members = members(args)?;
    let absent = absent_from(&members)?;
    // An engine's hashes come in no order. Sorted, they would make each build look faster.
    fastrand::Rng::with_seed(0).shuffle(&mut members);
    // Some families would build on every core.
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    let rows = specs.iter().map(|spec| one_thread.install(|| measure(spec, &members, &absent)));
    let comparison = Comparison {
        keys: members.len() as u64,
        absent_keys: absent.len() as u64,
        backend: Backend::best().name(),
        filters: rows.collect::<Result<_>>()?,
        default_family: args.size.spec(None).ok().map(|spec| spec.family().name()),
    };
    if args.json { output::json(&comparison) } else { comparison.print() }?;
    if cfg!(debug_assertions) {
        output::note("cribble: this is a debug build; for true times, build with --release");
    }
    Ok(ExitCode::SUCCESS)
}

/// A spec for each family that can have this size. It is an error if none can.
fn specs(size: &Size) -> Result<Vec<Spec>> {
    let specs = FAMILIES.map(|family| size.spec(family));
    if specs.iter().all(Result::is_err) {
        return specs.into_iter().collect();
    }
    let skip = |why: &_| output::note(format_args!("cribble: left out for {why:#}"));
    Ok(specs.into_iter().filter_map(|spec| spec.inspect_err(skip).ok()).collect())
}

/// The distinct hashes to build from, sorted.
fn members(args: &Args) -> Result<Vec<KeyHash>> {
    let Some(path) = &args.keys else {
        let mut hashes = Vec::new();
        reserve(&mut hashes, BUILT_IN_KEYS as usize)?;
        hashes.extend((0..BUILT_IN_KEYS).map(KeyHash::of_u64));
        hashes.sort_unstable();
        return Ok(hashes);
    };
    let keys = args.format.open(path)?;
    let name = keys.name.clone();
    let hashes = keys.into_hashes()?;
    ensure!(!hashes.is_empty(), "{name}: no keys to compare on");
    Ok(hashes)
}

/// The hashes of made-up keys. None equals a member's hash, so none is a member's.
fn absent_from(sorted: &[KeyHash]) -> Result<Vec<KeyHash>> {
    let candidates = (0..=u64::MAX).rev().map(KeyHash::of_u64);
    let mut absent = Vec::new();
    reserve(&mut absent, ABSENT_KEYS)?;
    absent.extend(candidates.filter(|hash| sorted.binary_search(hash).is_err()).take(ABSENT_KEYS));
    Ok(absent)
}

fn measure(spec: &Spec, members: &[KeyHash], absent: &[KeyHash]) -> Result<Row> {
    let family = spec.family().name();
    let _step = progress::step(format!("measuring {family}"));
    let (filter, build_ns_per_key) = fastest(members.len(), || spec.build(members));
    let filter = filter?;
    let mut answers = filled(false, BATCH)?;
    let mut count_maybes = |hashes: &[KeyHash]| -> usize {
        let in_batch = |batch: &[KeyHash]| {
            let answers = &mut answers[..batch.len()];
            filter.contains_hashes(batch, answers);
            answers.iter().filter(|&&maybe| maybe).count()
        };
        hashes.chunks(BATCH).map(in_batch).sum()
    };
    ensure!(count_maybes(members) == members.len(), "{spec} lost a key, which is a bug in cribble");
    let (passed, batch_probe_ns_per_key) = fastest(absent.len(), || count_maybes(absent));
    let (_, probe_ns_per_key) =
        fastest(absent.len(), || absent.iter().filter(|&&hash| filter.contains_hash(hash)).count());
    let bytes = filter.size_in_bytes() as u64;
    Ok(Row {
        family,
        spec: spec.to_string(),
        // A classic filter has no vector code.
        backend: if spec.family() == Family::Classic { "scalar" } else { filter.backend().name() },
        bytes,
        bits_per_key: 8.0 * bytes as f64 / members.len() as f64,
        fpr: filter.expected_fpr(),
        measured_fpr: passed as f64 / absent.len() as f64,
        build_ns_per_key,
        probe_ns_per_key,
        batch_probe_ns_per_key,
        many_filters_probe_ns_per_key: probe_many(spec, absent)?,
    })
}

/// The nanoseconds that a probe takes when each goes to the next of many filters. They are copies
/// of one, which the cache cannot tell, and which spares building from 100 million keys.
fn probe_many(spec: &Spec, absent: &[KeyHash]) -> Result<f64> {
    let mut builder = spec.builder();
    builder.extend((0..KEYS_IN_EACH).map(KeyHash::of_u64));
    let bytes = builder.finish()?.into_bytes();
    let copy = |_| AnyFilter::open_unverified(Buffer::copy_of(&bytes)?);
    let copies = MANY_FILTERS.min(MANY_BYTES / bytes.len());
    let filters = (0..copies).map(copy).collect::<Result<Vec<_>, _>>()?;
    let turn = |hashes: &[KeyHash]| {
        filters.iter().zip(hashes).filter(|&(filter, &hash)| filter.contains_hash(hash)).count()
    };
    Ok(fastest(absent.len(), || absent.chunks(copies).map(turn).sum::<usize>()).1)
}

/// What `work` returns, and the nanoseconds that its fastest run took for each of `keys`.
fn fastest<T>(keys: usize, mut work: impl FnMut() -> T) -> (T, f64) {
    let (began, mut best) = (Instant::now(), Duration::MAX);
    loop {
        let start = Instant::now();
        let outcome = black_box(work());
        best = best.min(start.elapsed());
        if began.elapsed() >= TIMING {
            return (outcome, best.as_secs_f64() * 1e9 / keys as f64);
        }
    }
}

impl Comparison {
    fn print(&self) -> Result<()> {
        let (keys, absent) = (HumanCount(self.keys), HumanCount(self.absent_keys));
        output::print(|out| {
            writeln!(
                out,
                "keys: {keys}   absent keys probed: {absent}   back end: {}\n",
                self.backend
            )
        })?;
        let head = [
            "family",
            "bits a key",
            "expected rate",
            "measured rate",
            "build",
            "probe",
            "batched",
            "many filters",
            "runs on",
        ];
        let rows = self.filters.iter().map(|row| {
            [
                row.family.into(),
                format!("{:.2}", row.bits_per_key),
                output::percent(row.fpr),
                output::percent(row.measured_fpr),
                format!("{:.1}", row.build_ns_per_key),
                format!("{:.1}", row.probe_ns_per_key),
                format!("{:.1}", row.batch_probe_ns_per_key),
                format!("{:.1}", row.many_filters_probe_ns_per_key),
                row.backend.into(),
            ]
        });
        output::table([head.map(String::from)].into_iter().chain(rows))?;
        output::print(|out| {
            writeln!(
                out,
                "\nTimes are nanoseconds a key, on one thread, with the keys already hashed.\n\
                 \"Many filters\" probes 1,024 filters of 100,000 keys in turn, as the reads of an \
                 LSM tree do."
            )?;
            self.default_family.map_or(Ok(()), |family| {
                writeln!(out, "With no --family, build takes {family} at this size.")
            })
        })
    }
}

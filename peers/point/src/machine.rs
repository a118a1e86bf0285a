//! What the figures depend on outside the filters: the CPU, the compilers and the pages.

use std::hint::black_box;
use std::{fs, io};

use anyhow::{Context, Result, ensure};

use crate::rivals::Rivals;

/// The pages that all memory in a measuring process is on.
#[derive(Clone, Copy, PartialEq)]
pub enum Pages {
    Huge,
    Small,
}

/// The CPU and the compilers, in words.
pub fn describe(rivals: Rivals) -> Result<String> {
    let cpuinfo = fs::read_to_string("/proc/cpuinfo")?;
    let [name, family, model] = ["model name", "cpu family", "model"]
        .map(|name| field(&cpuinfo, name).unwrap_or("unknown"));
    // A virtual machine often hides the model's name, and leaves only these numbers.
    let design = match (family, model) {
        ("6", "85") => "Skylake or Cascade Lake, ",
        ("6", "106") => "Ice Lake, ",
        ("6", "143") => "Sapphire Rapids, ",
        ("23", "49") => "Zen 2, ",
        ("25", "1") => "Zen 3, ",
        ("25", "17") => "Zen 4, ",
        ("26", _) => "Zen 5, ",
        _ => "",
    };
    let flags =
        if cfg!(target_feature = "avx2") { "AVX2 or more compiled in" } else { "default flags" };
    Ok(format!(
        "Measured on: {name} ({design}family {family}, model {model}).\n\
         Peers: {}.\ncribble: the same rustc, {flags}.",
        rivals.compilers()
    ))
}

/// The environment of a measuring process.
pub fn environment(pages: Pages) -> [(&'static str, String); 3] {
    let tunables = [
        // `malloc` asks for transparent huge pages, for everyone.
        ("hugetlb", usize::from(pages == Pages::Huge)),
        // That misses the heaps of other threads, and sux builds on one.
        ("arena_max", 1),
        // Where glibc's own thresholds settle in a long-lived process. Fixed, they do not depend
        // on who freed what before.
        ("mmap_threshold", 32 << 20),
        ("trim_threshold", 64 << 20),
        ("top_pad", 8 << 20),
    ];
    let tunables = tunables.map(|(name, value)| format!("glibc.malloc.{name}={value}"));
    [
        ("GLIBC_TUNABLES", tunables.join(":")),
        // glibc 2.36 reads the kernel's huge-page mode into a string that it does not terminate.
        // What lazy binding leaves on the stack then turns `hugetlb` off in about half of all runs.
        ("LD_BIND_NOW", "1".into()),
        // The peers' library has a rayon of its own.
        ("RAYON_NUM_THREADS", "1".into()),
    ]
}

/// Makes sure that what this process allocates from now on is on these pages.
pub fn settle_on(pages: Pages) -> Result<()> {
    if pages == Pages::Small {
        // This holds even where cribble asks for huge pages, or the kernel gives them unasked.
        // SAFETY: the call takes only numbers, and changes no memory's contents.
        let status = unsafe { libc::prctl(libc::PR_SET_THP_DISABLE, 1_u64, 0_u64, 0_u64, 0_u64) };
        ensure!(status == 0, "cannot turn huge pages off: {}", io::Error::last_os_error());
    }
    // The heap starts part way into a huge page, which therefore stays small. This uses it up.
    black_box(vec![1_u8; 16 << 20].leak());
    ensure!(
        pages == Pages::Small || huge_share()? > 0.5,
        "malloc gets no huge pages: that takes glibc 2.35, and `madvise` or `always` in \
         /sys/kernel/mm/transparent_hugepage/enabled. `--small-pages` runs without them"
    );
    Ok(())
}

/// Touches and frees enough memory for the hungriest build of so many keys, xorf's.
///
/// A virtual machine may give free memory back to its host within seconds, and then the first touch
/// of it takes ten times as long. Without this, a build's time would depend on what the one before
/// it had just freed.
pub fn warm_memory(keys: usize) {
    let mut memory = vec![0_u8; 26 * keys];
    memory.iter_mut().step_by(4096).for_each(|byte| *byte = 1);
    black_box(memory);
}

/// The share of this process's own memory that is on huge pages.
pub fn huge_share() -> Result<f64> {
    let totals = fs::read_to_string("/proc/self/smaps_rollup")?;
    let size = |name| field(&totals, name)?.trim_end_matches(" kB").parse::<f64>().ok();
    let share = size("AnonHugePages").zip(size("Anonymous")).map(|(huge, all)| huge / all);
    share.context("/proc/self/smaps_rollup has no count of huge pages")
}

/// The first value of this name in a file of /proc.
fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
}

//! What the families whose payload is 64-byte lines share.

use super::rate::{fixed_share, mean_over_loads};
use super::{Payload, Source};
use crate::arch::{
    Backend, LEAD, Line, Shortcut, bools, pipeline_with_lead, prefetch, worth_prefetching,
};
use crate::error::{Error, Result};
use crate::probe::Kernel;
use crate::store::Trailer;

pub(crate) const LINE: usize = size_of::<Line>();

#[inline]
pub(super) fn check_len(payload_len: usize) -> Result<()> {
    if payload_len == 0 || !payload_len.is_multiple_of(LINE) {
        return Err(Error::Damaged("it is not a whole number of lines"));
    }
    Ok(())
}

/// The lines that `bytes` pay for, and at least one.
pub(super) fn lines_in(bytes: u64) -> u64 {
    (bytes / LINE as u64).max(1)
}

/// The rate of a large filter of `bits` bits a key, given the `rate` of so many keys in so many lines.
pub(super) fn at_scale(bits: f64, rate: impl Fn(u64, u64) -> f64) -> f64 {
    const LINES: u64 = 1 << 24;
    rate((512.0 * LINES as f64 / bits) as u64, LINES)
}

/// The mean `rate` of the lines that are not `empty`, scaled by the share of lines that so many keys
/// should have reached. For well-mixed hashes that is the mean of all lines. Weak ones leave lines
/// empty that absent keys will not reach either.
pub(super) fn rate_where_used(payload: Payload, empty: &Line, rate: impl Fn(&Line) -> f64) -> f64 {
    let lines: &[Line] = payload.bytes.as_chunks().0;
    if lines.is_empty() {
        return 1.0;
    }
    let used = lines.iter().filter(|&line| line != empty);
    let (sum, count) = used.fold((0.0, 0.0), |(sum, count), line| (sum + rate(line), count + 1.0));
    let reached = 1.0 - libm::pow(1.0 - 1.0 / lines.len() as f64, payload.keys as f64);
    (sum / f64::max(count, 1.0) * reached.max(count / lines.len() as f64)).clamp(0.0, 1.0)
}

/// Whether partitions have so few lines that their rate must be taken load by load.
pub(super) fn is_few(bytes: u64, parts: u64) -> bool {
    bytes / parts < 10 * LINE as u64
}

/// The rate of `keys` keys in `parts` payloads of `bytes` bytes in all, given the `rate` of so many
/// keys in so many lines.
pub(super) fn capped_rate(
    keys: u64,
    parts: u64,
    bytes: u64,
    rate: impl Fn(u64, u64) -> f64,
) -> f64 {
    if is_few(bytes, parts) {
        // A partition's ends are rounded, so it gets the whole numbers around its share.
        let fixed = fixed_share(LINE as u64, bytes, parts) as f64;
        let a_key = (bytes as f64 - parts as f64 * fixed) / keys as f64;
        return mean_over_loads(keys, parts, |load| {
            let (over, lines) = libm::modf((fixed + a_key * load as f64) / LINE as f64);
            (1.0 - over) * rate(load, (lines as u64).max(1)) + over * rate(load, lines as u64 + 1)
        });
    }
    // Rounding both ends of a partition to whole lines moves its length by a standard deviation of
    // 0.41 lines, which tells in small ones.
    let lines = bytes as f64 / (parts * LINE as u64) as f64;
    let whole = libm::round(lines);
    let rate = |lines| rate((keys as f64 / parts as f64 * whole / lines) as u64, whole as u64);
    (rate(lines - 0.41) + rate(lines + 0.41)) / 2.0
}

/// Prefetches both ends of a line. In bytes that are not aligned, as in an engine's block cache, they
/// lie in two cache lines.
#[inline(always)]
pub(crate) fn prefetch_line(line: &Line) {
    prefetch(line, 0);
    if straddles(line) {
        prefetch(line, LINE - 1);
    }
}

#[inline(always)]
fn straddles(lines: &[u8]) -> bool {
    !lines.as_ptr().addr().is_multiple_of(LINE)
}

/// The shortcut to the lines of the whole filter in `bytes`, which this `kernel` tests.
#[inline(always)]
pub(crate) fn shortcut(
    kernel: Kernel,
    backend: Backend,
    bytes: &[u8],
    trailer: &Trailer,
) -> Shortcut {
    match kernel {
        Kernel::Own => Shortcut::NONE,
        _ => Shortcut::new(backend, bytes.len(), trailer.body(bytes).len()),
    }
}

/// Answers a batch, eight keys at a time by `test_eight` and the rest by `test`.
#[inline(always)]
pub(super) fn probe_batch<'a>(
    source: impl Source<'a>,
    hashes: &[u64],
    out: &mut [bool],
    test_eight: impl Fn([&'a Line; 8], &[u64; 8]) -> u8,
    test: impl Fn(&'a Line, u64) -> bool,
) {
    // Settled here, it is not asked again for each key.
    if source.bytes().as_chunks::<LINE>().0.is_empty() {
        return out.fill(true);
    }
    let ((eights, rest), (out, out_rest)) = (hashes.as_chunks::<8>(), out.as_chunks_mut::<8>());
    if worth_prefetching(source.bytes().len()) {
        let straddles = straddles(source.bytes());
        for line in rest.iter().map(|&hash| source.line(hash)) {
            prefetch(line, 0);
            prefetch(line, LINE - 1);
        }
        pipeline_with_lead::<{ LEAD / 8 }, _, _, _>(
            eights,
            out,
            #[inline(always)]
            |eight| {
                let lines = lines_of(source, eight);
                lines.iter().for_each(|&line| prefetch(line, 0));
                if straddles {
                    lines.iter().for_each(|&line| prefetch(line, LINE - 1));
                }
                (lines, eight)
            },
            #[inline(always)]
            |(lines, eight)| bools(test_eight(lines, eight)),
        );
    } else {
        // A hash that is loaded again goes to all lanes in one instruction. The compiler would keep it
        // in a register, from which that takes two shuffles.
        let again = core::hint::black_box(eights);
        for ((out, eight), again) in out.iter_mut().zip(eights).zip(again) {
            *out = bools(test_eight(lines_of(source, eight), again));
        }
    }
    for (answer, &hash) in out_rest.iter_mut().zip(rest) {
        *answer = test(source.line(hash), hash);
    }
}

#[inline(always)]
fn lines_of<'a>(source: impl Source<'a>, hashes: &[u64; 8]) -> [&'a Line; 8] {
    let mut lines = [&[0; LINE]; 8];
    for (line, &hash) in lines.iter_mut().zip(hashes) {
        *line = source.line(hash);
    }
    lines
}

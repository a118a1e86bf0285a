//! The nearest filter settings of other engines, each by the engine's own sizing rule.

use std::f64::consts::LN_2;

use serde::Serialize;

/// What a setting should match.
#[derive(Clone, Copy)]
pub enum Target {
    /// At most this false-positive rate.
    Rate(f64),
    /// At most these bits a key.
    Bits(f64),
}

/// The field names are those of the JSON, and permanent.
#[derive(Clone, Copy, Serialize)]
pub struct Setting {
    pub engine: &'static str,
    pub setting: &'static str,
    pub value: f64,
    pub bits_per_key: f64,
    pub fpr: f64,
    /// False if the engine cannot go so far. The value is then its limit.
    pub meets_target: bool,
}

pub fn nearest(target: Target) -> [Setting; 3] {
    let tenths = (10..=1000).map(|tenths| f64::from(tenths) / 10.0);
    [
        choose("rocksdb", "bits_per_key", tenths.map(rocksdb), target),
        choose("cassandra", "bloom_filter_fp_chance", rates().filter_map(cassandra), target),
        choose("hbase", "io.storefile.bloom.error.rate", rates().map(hbase), target),
    ]
}

/// One value of a setting, and what the engine makes of it.
#[derive(Clone, Copy, Default)]
struct Choice {
    value: f64,
    /// The rate that the value asks for, which the engine may better.
    promised: f64,
    bits: f64,
    fpr: f64,
}

/// `choices` run from the smallest filter to the largest.
fn choose(
    engine: &'static str,
    setting: &'static str,
    choices: impl Iterator<Item = Choice>,
    target: Target,
) -> Setting {
    let choices: Vec<_> = choices.collect();
    let (found, limit) = match target {
        Target::Rate(rate) => (choices.iter().find(|c| c.promised <= rate), choices.last()),
        Target::Bits(bits) => (choices.iter().rfind(|c| c.bits <= bits), choices.first()),
    };
    let Choice { value, bits, fpr, .. } = found.or(limit).copied().unwrap_or_default();
    Setting { engine, setting, value, bits_per_key: bits, fpr, meets_target: found.is_some() }
}

/// Every rate of three significant digits, from 0.5 down to 1e-10.
fn rates() -> impl Iterator<Item = f64> {
    let decade = |power| (100..1000).rev().map(move |n| f64::from(n) / 10u64.pow(power) as f64);
    (3..=12).flat_map(decade).filter(|&rate| rate <= 0.5)
}

fn textbook_rate(bits: f64, probes: f64) -> f64 {
    (1.0 - (-probes / bits).exp()).powf(probes)
}

/// The cache-local Bloom filter of format version 5 and later. RocksDB estimates its rate as the
/// mean over two lines, loaded a standard deviation above and below the average. Its ribbon takes
/// the same setting, and aims at the same rate.
fn rocksdb(bits: f64) -> Choice {
    /// The most thousandths of a bit for one probe, for two, and so on.
    const LIMITS: [u32; 12] =
        [2080, 3580, 5100, 6640, 8300, 10070, 11720, 14001, 16050, 18300, 22001, 25501];
    let millibits = (bits * 1000.0).round() as u32;
    let probes = match LIMITS.iter().position(|&limit| millibits <= limit) {
        Some(fewer) => fewer as u32 + 1,
        None => ((millibits - 1) / 2000 - 1).min(24),
    };
    let load = 512.0 / bits;
    let rate = |load| textbook_rate(512.0 / load, probes.into());
    let fpr = (rate(load + load.sqrt()) + rate(load - load.sqrt())) / 2.0;
    Choice { value: bits, promised: fpr, bits, fpr }
}

/// Cassandra's rounded rates for 2 to 20 bits a key, by probes from 1 up to the best number. The
/// exact formula would choose differently close to them.
#[rustfmt::skip]
const CASSANDRA_RATES: [&[f64]; 19] = [
    &[0.393],
    &[0.283, 0.237],
    &[0.221, 0.155, 0.147],
    &[0.181, 0.109, 0.092],
    &[0.154, 0.0804, 0.0609, 0.0561],
    &[0.133, 0.0618, 0.0423, 0.0359, 0.0347],
    &[0.118, 0.0489, 0.0306, 0.024, 0.0217, 0.0216],
    &[0.105, 0.0397, 0.0228, 0.0166, 0.0141, 0.0133],
    &[0.0952, 0.0329, 0.0174, 0.0118, 0.00943, 0.00844, 0.00819],
    &[0.0869, 0.0276, 0.0136, 0.00864, 0.0065, 0.00552, 0.00513, 0.00509],
    &[0.08, 0.0236, 0.0108, 0.00646, 0.00459, 0.00371, 0.00329, 0.00314],
    &[0.074, 0.0203, 0.00875, 0.00492, 0.00332, 0.00255, 0.00217, 0.00199, 0.00194],
    &[0.0689, 0.0177, 0.00718, 0.00381, 0.00244, 0.00179, 0.00146, 0.00129, 0.00121, 0.0012],
    &[0.0645, 0.0156, 0.00596, 0.003, 0.00183, 0.00128, 0.001, 8.52e-4, 7.75e-4, 7.44e-4],
    &[0.0606, 0.0138, 0.005, 0.00239, 0.00139, 9.35e-4, 7.02e-4, 5.74e-4, 5.05e-4, 4.7e-4, 4.59e-4],
    &[0.0571, 0.0123, 0.00423, 0.00193, 0.00107, 6.92e-4, 4.99e-4, 3.94e-4, 3.35e-4, 3.02e-4,
      2.87e-4, 2.84e-4],
    &[0.054, 0.0111, 0.00362, 0.00158, 8.39e-4, 5.19e-4, 3.6e-4, 2.75e-4, 2.26e-4, 1.98e-4,
      1.83e-4, 1.76e-4],
    &[0.0513, 0.00998, 0.00312, 0.0013, 6.63e-4, 3.94e-4, 2.64e-4, 1.94e-4, 1.55e-4, 1.32e-4,
      1.18e-4, 1.11e-4, 1.09e-4],
    &[0.0488, 0.00906, 0.0027, 0.00108, 5.3e-4, 3.03e-4, 1.96e-4, 1.4e-4, 1.08e-4, 8.89e-5,
      7.77e-5, 7.12e-5, 6.79e-5, 6.71e-5],
];

/// Cassandra takes the fewest bits, and then the fewest probes, that meet the chance. Its lowest
/// rate is the limit of the setting, so advice stays above it.
fn cassandra(chance: f64) -> Option<Choice> {
    let choice = |bits, fpr| Choice { value: chance, promised: chance.max(fpr), bits, fpr };
    if chance >= CASSANDRA_RATES[0][0] {
        // Here it swaps the two numbers, and makes two probes in one bit a key.
        return Some(choice(1.0, textbook_rate(1.0, 2.0)));
    }
    let mut rows = CASSANDRA_RATES.iter().zip(2u8..).filter(|_| chance > 6.71e-5);
    rows.find_map(|(row, bits)| Some(choice(bits.into(), *row.iter().find(|&&r| r <= chance)?)))
}

/// HBase fills chunks of 128 KiB, each with as many keys as keep the rate. This is its rule for row
/// filters.
fn hbase(error_rate: f64) -> Choice {
    const CHUNK_BITS: f64 = 8.0 * 131_072.0;
    let log_rate = f64::from(error_rate as f32).ln();
    let ideal_keys = (CHUNK_BITS * (LN_2 * LN_2 / -log_rate)).trunc();
    let probes = (LN_2 * (CHUNK_BITS / ideal_keys).trunc()).ceil();
    let keys = (-CHUNK_BITS / probes * (1.0 - (log_rate / probes).exp()).ln()).trunc();
    Choice { value: error_rate, promised: error_rate, bits: CHUNK_BITS / keys, fpr: error_rate }
}

//! Keys, and ranges that hold none of them.

use fastrand::Rng;

/// The values in a range.
pub const SPAN: u64 = 32;

pub struct Workload {
    pub sorted: Vec<u64>,
    pub shuffled: Vec<u64>,
    /// Where empty ranges start: anywhere among the keys, and just after one.
    pub anywhere: Vec<u64>,
    pub beside_keys: Vec<u64>,
}

impl Workload {
    pub fn random(keys: usize, ranges: usize) -> Self {
        let mut rng = Rng::with_seed(1);
        let shuffled: Vec<_> = (0..keys).map(|_| rng.u64(..u64::MAX - SPAN)).collect();
        Self::new(shuffled, ranges, |rng| rng.u64(..u64::MAX - SPAN))
    }

    /// A thousand sensors, each with a reading every 1 to `2 * gap` ticks. A key is a sensor in its
    /// top 16 bits, and a time below.
    pub fn readings(keys: usize, ranges: usize, gap: u64) -> Self {
        const START: u64 = 1_700_000_000;
        let (mut rng, each, mut all) = (Rng::with_seed(1), keys as u64 / 1000, Vec::new());
        for sensor in 0..1000 {
            let mut key = sensor << 48 | START;
            all.extend((0..each).map(|_| {
                key += rng.u64(1..=2 * gap);
                key
            }));
        }
        rng.shuffle(&mut all);
        Self::new(all, ranges, |rng| rng.u64(..1000) << 48 | (START + rng.u64(..each * gap)))
    }

    fn new(shuffled: Vec<u64>, ranges: usize, anywhere: impl Fn(&mut Rng) -> u64) -> Self {
        let mut sorted = shuffled.clone();
        sorted.sort_unstable();
        let empty = |start: &dyn Fn(&mut Rng) -> u64| {
            let mut rng = Rng::with_seed(2);
            let next_key = |first| sorted.get(sorted.partition_point(|&key| key < first));
            let is_empty = |&first: &u64| next_key(first).is_none_or(|&key| key >= first + SPAN);
            std::iter::repeat_with(|| start(&mut rng)).filter(is_empty).take(ranges).collect()
        };
        let (anywhere, beside_keys) =
            (empty(&anywhere), empty(&|rng| sorted[rng.usize(..sorted.len())] + 1));
        Self { sorted, shuffled, anywhere, beside_keys }
    }
}

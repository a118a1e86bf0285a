//! What a spec will cost and give, before any key is at hand.

use super::partitions::{self, check_size, partition_count};
use super::{COUNTS_EVERY_BYTE, Spec};
use crate::error::Result;
use crate::families::rate::{Goal, least};
use crate::families::{Design, Scale, with_design};
use crate::store::{Family, MAX_KEYS, TRAILER_LEN, check_key_count};

impl Spec {
    /// The stored size of a filter of `keys` distinct keys.
    ///
    /// It is exact for an unpartitioned Bloom filter, and under `bits=` it is an upper bound from
    /// 10,000 keys up. Otherwise the size depends on how the keys fall, and this allows for bad luck:
    /// a whole ribbon all but never exceeds it, and a whole blocked XOR filter seldom, by a few
    /// lines. With partitions it is the mean, to within 0.5% and a hundred bytes (3% with partitions
    /// of under 4096 bytes). The bounds that a filter partitioned by key range stores come on top.
    ///
    /// ```
    /// let spec: cribble::Spec = "ribbon:fpr=1%".parse()?;
    /// let bytes = spec.estimate_bytes(1_000_000)?;
    /// assert!((840_000..860_000).contains(&bytes));
    /// assert!(spec.estimate_keys(bytes) >= 1_000_000);
    /// # Ok::<(), cribble::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If [`build`](Self::build) would refuse so many keys.
    pub fn estimate_bytes(&self, keys: u64) -> Result<u64> {
        let leeway = match self.forecast(keys)? {
            Forecast { parts: 1, goal: Goal::Rate(_), .. } => {
                with_design!(self.family(), |D| D::leeway(self.scale, keys))
            }
            _ => 0,
        };
        let bytes = self.usual_bytes(keys)? + leeway;
        check_size(self.family(), bytes).map(|()| bytes)
    }

    /// [`estimate_bytes`](Self::estimate_bytes) with no allowance for bad luck.
    pub(crate) fn usual_bytes(&self, keys: u64) -> Result<u64> {
        let Forecast { parts, overhead, goal } = self.forecast(keys)?;
        let payloads = match goal {
            _ if parts == 1 => self.payload_len(keys, goal),
            Goal::Bytes(bytes) => bytes,
            Goal::Rate(rate) => {
                with_design!(self.family(), |D| D::len_in_parts(self.scale, keys, parts, rate))
            }
        };
        check_size(self.family(), payloads + overhead).map(|()| payloads + overhead)
    }

    /// The most keys whose filter fits in `bytes`, or zero if none fit. It inverts
    /// [`estimate_bytes`](Self::estimate_bytes), and where that can be exceeded, keeps room to spare.
    pub fn estimate_keys(&self, bytes: u64) -> u64 {
        let needed = |keys| Some(self.estimate_bytes(keys).ok()? + self.bad_luck(keys).ok()?);
        let too_many = |keys| needed(keys).is_none_or(|needed| needed > bytes);
        // The size drops where `bits=` starts to cap it, so search on one side of that.
        let from = if too_many(COUNTS_EVERY_BYTE) {
            1..COUNTS_EVERY_BYTE
        } else {
            COUNTS_EVERY_BYTE..MAX_KEYS + 1
        };
        least(from.start, from.end, too_many) - 1
    }

    /// The bytes by which payloads that must meet a rate may exceed their estimate.
    fn bad_luck(&self, keys: u64) -> Result<u64> {
        let Forecast { parts, goal: Goal::Rate(_), .. } = self.forecast(keys)? else {
            return Ok(0);
        };
        let leeway = |scale| with_design!(self.family(), |D| D::leeway(scale, keys / parts));
        let rare = leeway(Scale { caps_rate: false, ..self.scale });
        if parts == 1 {
            return Ok(rare - leeway(self.scale));
        }
        // Partitions are unlucky independently, but the mean's own error is in them all.
        let each = rare + self.facts().unit;
        Ok(each * (parts.isqrt() + 1) + parts * (each / 8).max(16))
    }

    /// The false-positive rate of a filter of `keys` distinct keys. Partitioned by key range, it is
    /// about the same or lower.
    ///
    /// # Errors
    ///
    /// If [`build`](Self::build) would refuse so many keys.
    pub fn estimate_fpr(&self, keys: u64) -> Result<f64> {
        let Forecast { parts, overhead, goal } = self.forecast(keys)?;
        let payloads = self.estimate_bytes(keys)? - overhead;
        if keys == 0 && self.family() != Family::None {
            return Ok(0.0);
        }
        let rate =
            with_design!(self.family(), |D| D::forecast(self.scale, keys, parts, payloads, goal));
        Ok(rate.min(self.fpr().unwrap_or(1.0)))
    }

    /// The most memory that building from `keys` hashes needs, beyond the hashes and the output. A
    /// [`Builder`](crate::Builder) holds the hashes too: eight bytes a key, and up to twice that
    /// reserved. If many hashes repeat, a copy of the distinct ones comes on top, in up to 32 bytes
    /// each or 32 KiB. Under the `rayon` feature, this is for the threads of the current pool.
    ///
    /// # Errors
    ///
    /// If [`build`](Self::build) would refuse so many keys.
    pub fn estimate_scratch(&self, keys: u64) -> Result<u64> {
        let bytes = self.estimate_bytes(keys)?;
        let solving = |keys| with_design!(self.family(), |D| D::scratch(self.scale, keys));
        Ok(match self.partition_bytes() {
            Some(_) => partitions::scratch(self, keys, bytes, solving),
            None => solving(keys),
        })
    }

    fn forecast(&self, keys: u64) -> Result<Forecast> {
        check_key_count(keys)?;
        let parts = u64::from(partition_count(self, keys));
        let overhead = self.description().paid_len()
            + match self.partition_bytes() {
                Some(_) => partitions::index_len(parts),
                None => (self.facts().shape_len() + TRAILER_LEN) as u64,
            };
        Ok(Forecast { parts, overhead, goal: self.goal(keys, overhead)? })
    }
}

struct Forecast {
    /// Payloads: one, unless the filter is partitioned.
    parts: u64,
    /// All other bytes.
    overhead: u64,
    /// For the payloads together.
    goal: Goal,
}

//! Making a spec, and checking its settings.

use super::{Size, Spec, invalid, partitions, reach};
use crate::error::Result;
use crate::families::{Design, Reach, Scale, with_design};
use crate::key::PrefixRule;
use crate::store::Family;

/// The lowest rate at which `blocked-xor` is the default. It is there 21% over the least space
/// possible, and the gap to a ribbon only widens below.
const LOWEST_FOR_XOR: f64 = 0.001;

impl Spec {
    /// No filter: a few storable bytes that always say maybe.
    pub const NONE: Self = Self {
        family: Family::None,
        size: None,
        partition: None,
        prefixes: None,
        hash_tag: 0,
        scale: Scale { k: 0, bits: 0.0, rate: 1.0, caps_rate: false },
    };

    /// A filter whose false-positive rate is at most `fpr`, of the family that suits it:
    /// `blocked-xor` down to 0.1%, and `ribbon` below.
    ///
    /// ```
    /// use cribble::{Family, Spec};
    ///
    /// assert_eq!(Spec::for_fpr(0.01)?, "fpr=1%".parse()?);
    /// assert_eq!(Spec::for_fpr(0.001)?.family(), Family::BlockedXor);
    /// assert_eq!(Spec::for_fpr(0.0009)?.family(), Family::Ribbon);
    /// assert_eq!(Spec::for_bits(10.0)?.family(), Family::BlockedXor);
    /// assert_eq!(Spec::for_bits(16.0)?.family(), Family::Ribbon);
    /// # Ok::<(), cribble::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidSpec`](crate::Error::InvalidSpec) unless `fpr` is from 2^-32 to 0.5.
    pub fn for_fpr(fpr: f64) -> Result<Self> {
        Self::with_fpr(if fpr >= LOWEST_FOR_XOR { Family::BlockedXor } else { Family::Ribbon }, fpr)
    }

    /// As [`for_fpr`](Self::for_fpr), by the rate that `bits` bits a key buy. Under 5 bits, which
    /// `blocked-xor` needs, it is a ribbon.
    ///
    /// # Errors
    ///
    /// [`InvalidSpec`](crate::Error::InvalidSpec) unless `bits` is from 1 to 32.
    pub fn for_bits(bits: f64) -> Result<Self> {
        // Asking first spares an error's text, for hosts that parse a spec when memory is short.
        let suits_xor = bits >= reach(Family::BlockedXor)?.least_bits
            && bits <= reach(Family::Ribbon)?.most_bits
            && Self::with_bits(Family::BlockedXor, bits)?.scale.rate >= LOWEST_FOR_XOR;
        Self::with_bits(if suits_xor { Family::BlockedXor } else { Family::Ribbon }, bits)
    }

    /// A filter of `bits` bits a key.
    ///
    /// # Errors
    ///
    /// [`InvalidSpec`](crate::Error::InvalidSpec) if the family cannot have that size.
    pub fn with_bits(family: Family, bits: f64) -> Result<Self> {
        let Reach { least_bits: least, most_bits: most, .. } = reach(family)?;
        if !(least..=most).contains(&bits) {
            return invalid(format_args!(
                "{family} takes from {least} to {most} bits a key, not {bits}"
            ));
        }
        let (k, rate) = with_design!(family, |D| D::best(bits));
        let scale = Scale { k, bits, rate, caps_rate: false };
        Ok(Self { family, size: Some(Size::Bits(bits)), scale, ..Self::NONE })
    }

    /// A filter whose false-positive rate is at most `fpr`.
    ///
    /// # Errors
    ///
    /// [`InvalidSpec`](crate::Error::InvalidSpec) if the family cannot have that rate.
    pub fn with_fpr(family: Family, fpr: f64) -> Result<Self> {
        let reach = reach(family)?;
        let lowest = reach.lowest_fpr;
        if !(lowest..=0.5).contains(&fpr) {
            return invalid(format_args!(
                "{family} takes a false-positive rate from {lowest:.3e} to 0.5, not {fpr:?}"
            ));
        }
        let bits = with_design!(family, |D| D::bits_for(fpr, reach));
        let k = with_design!(family, |D| D::best(bits).0);
        let scale = Scale { k, bits, rate: fpr, caps_rate: true };
        Ok(Self { family, size: Some(Size::Fpr(fpr)), scale, ..Self::NONE })
    }

    /// As [`with_bits`](Self::with_bits), but a size out of the family's reach becomes the nearest
    /// within it. Use it where an engine's own setting may be any number.
    ///
    /// ```
    /// use cribble::{Family, Spec};
    ///
    /// assert_eq!(Spec::nearest_bits(Family::Ribbon, 40.0)?.bits(), Some(32.0));
    /// assert_eq!(Spec::nearest_fpr(Family::Blocked, 0.9)?.fpr(), Some(0.5));
    /// # Ok::<(), cribble::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidSpec`](crate::Error::InvalidSpec) if the family takes no size, or `bits` is not a number.
    pub fn nearest_bits(family: Family, bits: f64) -> Result<Self> {
        let reach = reach(family)?;
        Self::with_bits(family, bits.clamp(reach.least_bits, reach.most_bits))
    }

    /// As [`nearest_bits`](Self::nearest_bits), for a rate.
    ///
    /// # Errors
    ///
    /// As there.
    pub fn nearest_fpr(family: Family, fpr: f64) -> Result<Self> {
        Self::with_fpr(family, fpr.clamp(reach(family)?.lowest_fpr, 0.5))
    }

    /// The same filter in partitions of about `bytes` bytes each. [`build`](Self::build) routes keys
    /// to them by hash, and a [`RangeBuilder`](crate::RangeBuilder) by key range.
    ///
    /// # Errors
    ///
    /// [`InvalidSpec`](crate::Error::InvalidSpec) if the family is `classic` or `none`, or unless `bytes` is from 256 to
    /// 2^30.
    pub fn partitioned(mut self, bytes: u32) -> Result<Self> {
        let family = self.family;
        if !self.facts().partitions {
            return invalid(format_args!(
                "{family} cannot be partitioned; blocked, blocked-xor and ribbons can"
            ));
        }
        if !(256..=1 << 30).contains(&bytes) {
            return invalid(format_args!("a partition takes from 256 to 2^30 bytes, not {bytes}"));
        }
        self.partition = Some(bytes);
        if self.bits().is_some() {
            // The index is paid for from the same bits.
            let (keys, bytes) = (self.keys_a_partition(), u64::from(bytes));
            let len = bytes - partitions::INDEX_ENTRY_LEN as u64;
            self.scale.rate =
                with_design!(family, |D| D::rate_in_partitions(self.scale, keys, len, bytes));
        }
        Ok(self)
    }

    /// The same filter with prefixes of its keys, for
    /// [`contains_prefix`](crate::AnyFilter::contains_prefix). It is then built from keys, and not
    /// from hashes.
    ///
    /// # Errors
    ///
    /// [`InvalidSpec`](crate::Error::InvalidSpec) if the rule's length or `nth` is zero.
    pub fn with_prefixes(self, rule: PrefixRule) -> Result<Self> {
        Ok(Self { prefixes: Some(rule.checked()?), ..self })
    }

    /// The same filter for the caller's own hashes, marked with a `tag` other than 0. Probes by key
    /// then answer maybe, since the library cannot hash a key that way.
    #[must_use]
    pub const fn with_hash_tag(mut self, tag: u8) -> Self {
        self.hash_tag = tag;
        self
    }
}

//! The options that size a filter.

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use cribble::{Family, Spec};

/// The families that hold keys. A new one goes last, since lists in the JSON have this order.
pub const FAMILIES: [Family; 5] =
    [Family::Classic, Family::Blocked, Family::Ribbon, Family::RibbonCompact, Family::BlockedXor];

/// Takes the names of [`FAMILIES`], and of some others that help does not offer.
pub fn family_parser(unlisted: &[Family]) -> impl TypedValueParser<Value = Family> + use<> {
    let value = |family: &Family| PossibleValue::new(family.name());
    let unlisted = unlisted.iter().map(|family| value(family).hide(true));
    PossibleValuesParser::new(FAMILIES.iter().map(value).chain(unlisted))
        .try_map(|name| name.parse::<Family>())
}

#[derive(clap::Args)]
pub struct Size {
    /// The highest false-positive rate, such as 1%, 0.01 or 1/128
    #[arg(long, value_name = "RATE", default_value = "1%")]
    fpr: String,
    /// Size by bits a key instead of by rate
    #[arg(long, conflicts_with = "fpr")]
    bits: Option<f64>,
}

impl Size {
    /// With no family, the library chooses.
    pub fn spec(&self, family: impl Into<Option<Family>>) -> Result<Spec> {
        let family = family.into();
        if let Some(bits) = self.bits {
            let spec = family.map_or_else(|| Spec::for_bits(bits), |it| Spec::with_bits(it, bits));
            return spec.context("--bits");
        }
        // The library reads the rate. To it, a comma would start another setting.
        let rate = &self.fpr;
        ensure!(!rate.contains(','), "--fpr: write {rate:?} with no comma, as in 0.5% or 0.005");
        let named = family.map(|family| format!("{family}:")).unwrap_or_default();
        format!("{named}fpr={rate}").parse().context("--fpr")
    }
}

/// A false-positive rate that some family can have, as a spec reads it.
pub fn rate(text: &str) -> Result<f64> {
    ensure!(!text.contains(','), "write a rate with no comma, as in 0.5% or 0.005");
    format!("ribbon:fpr={text}").parse::<Spec>()?.fpr().context("not a rate")
}

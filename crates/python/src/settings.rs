//! The keyword arguments that several kinds of filter take.

use cribble::{Family, PrefixRule, ScanSpec, Spec};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::error;
use crate::key::{self, Key};

/// How large a filter is to be.
#[derive(Clone, Copy)]
pub enum Size {
    Fpr(f64),
    Bits(f64),
}

impl Size {
    pub fn of(fpr: Option<f64>, bits: Option<f64>) -> PyResult<Self> {
        match (fpr, bits) {
            (Some(_), Some(_)) => Err(PyValueError::new_err("give fpr or bits, and not both")),
            (None, Some(bits)) => Ok(Self::Bits(bits)),
            (fpr, None) => Ok(Self::Fpr(fpr.unwrap_or(0.01))),
        }
    }

    /// With no family, the library chooses.
    pub fn spec(self, family: Option<Family>) -> PyResult<Spec> {
        let spec = match (self, family) {
            (Self::Fpr(fpr), Some(family)) => Spec::with_fpr(family, fpr),
            (Self::Bits(bits), Some(family)) => Spec::with_bits(family, bits),
            (Self::Fpr(fpr), None) => Spec::for_fpr(fpr),
            (Self::Bits(bits), None) => Spec::for_bits(bits),
        };
        spec.map_err(error::of_library)
    }

    pub fn scan_spec(self) -> Result<ScanSpec, cribble::Error> {
        match self {
            Self::Fpr(fpr) => ScanSpec::with_fpr(fpr),
            Self::Bits(bits) => ScanSpec::with_bits(bits),
        }
    }
}

/// Where prefixes or stems end. `name` is that of the argument for a fixed length.
pub fn prefix_rule(
    (name, len): (&str, Option<u32>),
    until: Option<&Bound<PyAny>>,
    nth: Option<&Bound<PyAny>>,
) -> PyResult<Option<PrefixRule>> {
    let refuse = |why: String| Err(PyValueError::new_err(why));
    Ok(Some(match (len, until.map(one_byte).transpose()?, nth) {
        (None, None, None) => return Ok(None),
        (Some(len), None, None) => PrefixRule::Len(len),
        (None, Some(delimiter), Some(nth)) if nth.eq("every")? => PrefixRule::Every(delimiter),
        (None, Some(delimiter), nth) => match nth.map_or(Ok(1), |nth| nth.extract()) {
            Ok(nth @ 1..) => PrefixRule::Through { delimiter, nth },
            _ => return refuse("nth takes a number from 1 to 255, or 'every'".into()),
        },
        (_, None, Some(_)) => return refuse("nth counts delimiters, so give until too".into()),
        (Some(_), Some(_), _) => return refuse(format!("give {name} or until, and not both")),
    }))
}

fn one_byte(until: &Bound<PyAny>) -> PyResult<u8> {
    key::with(until, |until| match until {
        Key::Text(text) if text.len() == 1 => Ok(text.as_bytes()[0]),
        Key::Bytes(_, &[byte]) => Ok(byte),
        _ => Err(PyValueError::new_err("until takes one byte or ASCII character, such as ':'")),
    })
}

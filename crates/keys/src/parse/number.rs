//! Numbers, read exactly.

use cribble::KeyHash;
use ethnum::I256;

use crate::hash;

/// As many as Arrow's widest decimal has. They fit in 256 bits.
const MOST_DIGITS: usize = 76;

/// A number as it was written, with nothing rounded yet.
#[derive(Clone, Copy, Debug)]
pub struct Number<'a> {
    text: &'a str,
    nearest: f64,
    /// `None` for an infinity, a NaN, and too many digits.
    exact: Option<Exact>,
}

/// `coefficient / 10^scale`, with no factor 10 in the coefficient.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Exact {
    coefficient: I256,
    scale: i32,
    digits: usize,
}

/// Reads `1001`, `+1001.0`, `-1.9E-18`, `inf` or `NaN`.
///
/// ```
/// let number = cribble_keys::parse::number("1.001e3").unwrap();
/// assert_eq!(number.to_i128(), Some(1001));
/// ```
pub fn number(text: &str) -> Option<Number<'_>> {
    let text = text.trim();
    Some(Number { text, nearest: text.parse().ok()?, exact: Exact::of(text) })
}

impl Exact {
    /// Of text that parses as a float.
    fn of(text: &str) -> Option<Self> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let unsigned = mantissa.trim_start_matches(['+', '-']);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let all = [whole, fraction].concat();
        let digits = all.trim_matches('0');
        if digits.is_empty() {
            return Some(Self { coefficient: I256::ZERO, scale: 0, digits: 1 });
        }
        let size: I256 = digits.parse().ok().filter(|_| digits.len() <= MOST_DIGITS)?;
        let places = all.trim_end_matches('0').len() as i64 - whole.len() as i64;
        Some(Self {
            coefficient: if mantissa.starts_with('-') { -size } else { size },
            scale: places.checked_sub(exponent.parse().ok()?)?.try_into().ok()?,
            digits: digits.len(),
        })
    }
}

impl Number<'_> {
    /// The nearest float. Beyond their range, that is an infinity or zero.
    pub fn to_f64(&self) -> f64 {
        self.nearest
    }

    /// The number, if it is whole and fits.
    pub fn to_i128(&self) -> Option<i128> {
        let exact = self.exact?;
        hash::whole(exact.coefficient, -i64::from(exact.scale))
    }

    /// The number times `10^scale`, if that is whole and fits in 256 bits: little-endian, and in
    /// two's complement.
    pub fn scaled(&self, scale: i32) -> Option<[u8; 32]> {
        let exact = self.exact?;
        if exact.coefficient == I256::ZERO {
            return Some([0; 32]);
        }
        let power = I256::new(10).checked_pow(scale.checked_sub(exact.scale)?.try_into().ok()?)?;
        Some(exact.coefficient.checked_mul(power)?.to_le_bytes())
    }

    /// Its shortest digits with no exponent, if the point moves by at most `most_places`.
    pub fn to_plain(&self, most_places: usize) -> Option<String> {
        let Exact { coefficient, scale, .. } = self.exact?;
        let places = Some(scale.unsigned_abs() as usize).filter(|&places| places <= most_places)?;
        let (sign, digits) =
            (if coefficient < 0 { "-" } else { "" }, coefficient.abs().to_string());
        if scale <= 0 {
            return Some(format!("{sign}{digits}{:0<places$}", ""));
        }
        let digits = format!("{digits:0>0$}", places + 1);
        let (whole, fraction) = digits.split_at(digits.len() - places);
        Some(format!("{sign}{whole}.{fraction}"))
    }

    /// The key of exactly this number, if it has one: a decimal has at most 76 digits.
    pub fn exact_hash(&self) -> Option<KeyHash> {
        self.exact.map(|exact| hash::wide_decimal(exact.coefficient.to_le_bytes(), exact.scale))
    }

    /// The keys of the values that are written so, each once.
    ///
    /// Digits alone are that integer. But `0.1` is how a decimal, an `f64` and an `f32` print,
    /// which are three keys, and the text does not say which of them it came from.
    pub fn hashes(&self) -> impl Iterator<Item = KeyHash> + use<> {
        let exact = self.exact_hash();
        let mut floats = [None; 2];
        if exact.is_none() || self.text.contains(['.', 'e', 'E']) {
            floats = [self.double(), self.single()].map(|float| float.map(hash::float));
        }
        let all = [exact, floats[0], floats[1]];
        (0..3).filter(move |&i| !all[..i].contains(&all[i])).filter_map(move |i| all[i])
    }

    /// What a reader of floats makes of it, unless it is out of their range.
    fn double(&self) -> Option<f64> {
        let is_word = !self.text.contains(|c: char| c.is_ascii_digit());
        (is_word || self.nearest.is_finite() && self.nearest != 0.0).then_some(self.nearest)
    }

    /// The `f32` that prints so. Taking the nearest one for any text would make one key of all the
    /// numbers that agree in seven digits, such as two minutes' worth of times in seconds.
    fn single(&self) -> Option<f64> {
        let (exact, single) = (self.exact?, self.text.parse::<f32>().ok()?);
        let is_this = |printed: String| Exact::of(&printed) == Some(exact);
        let prints_so = single.is_normal() && exact.digits <= f32::DIGITS as usize
            || is_this(format!("{single:e}"))
            || is_this(format!("{single:.0$e}", exact.digits - 1));
        prints_so.then_some(single.into())
    }
}

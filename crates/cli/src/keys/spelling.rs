//! The plain spelling of a key that an editor or a spreadsheet saved another way.
//!
//! A filter holds, and is asked for, both spellings. Where they were meant as two keys, that costs a
//! false positive, and never a member.

use std::borrow::Cow;

use cribble_keys::parse;
use unicode_normalization::UnicodeNormalization;

/// A larger exponent would make a long key of a short one.
const MOST_PLACES: usize = 40;

/// Without the spaces around it, or the `="..."` that makes a spreadsheet keep leading zeros.
pub(super) fn unwrapped(field: &str) -> &str {
    let field = field.trim();
    let quoted = field.strip_prefix('=').unwrap_or(field).strip_prefix('"');
    quoted.and_then(|rest| rest.strip_suffix('"')).map_or(field, str::trim)
}

/// `None` if it is plain already. Only a field's numbers, timestamps and formulas are respelled.
#[inline]
pub(super) fn plain(key: &[u8], is_field: bool) -> Option<String> {
    let is_bare = |byte: &u8| byte.is_ascii_graphic() && !(is_field && *byte == b'"');
    let may_be_value = || {
        let is_marked = |byte: &u8| matches!(byte, b'.' | b',' | b'+' | b' ' | b':' | b'$' | b'(');
        matches!(key[0], b'0'..=b'9' | b'+' | b'-' | b'.' | b'$' | b'(')
            && (key.iter().any(is_marked) || key.ends_with(b"-"))
    };
    let is_plain = key.first().is_some_and(is_bare)
        && key.last().is_some_and(is_bare)
        && key.is_ascii()
        && !(is_field && may_be_value());
    if is_plain { None } else { respelled(str::from_utf8(key).ok()?, is_field) }
}

fn respelled(key: &str, is_field: bool) -> Option<String> {
    let bare = if is_field { unwrapped(key) } else { key.trim() };
    // This composes the accents that macOS stores apart, and undoes no-break and full-width forms.
    let text: String = bare.nfkc().map(as_typed).collect();
    let value =
        || decimal(&ungrouped(&text)).or_else(|| amount(&text)).or_else(|| timestamp(&text));
    Some(is_field.then(value).flatten().unwrap_or(text)).filter(|plain| plain != key)
}

/// What was typed, for the punctuation that word processors put in.
fn as_typed(c: char) -> char {
    match c {
        '\u{2018}' | '\u{2019}' => '\'',
        '\u{201c}' | '\u{201d}' => '"',
        '\u{2010}'..='\u{2014}' | '\u{2212}' => '-',
        _ => c,
    }
}

/// The number in an amount of money: `$12`, `12 €`, or an accountant's `(20.25)` and `20.25-`.
fn amount(text: &str) -> Option<String> {
    let bracketed = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let negated = bracketed.or(text.strip_suffix('-')).or(text.strip_prefix('-'));
    let digits = negated.unwrap_or(text).trim_matches(['$', '€', '£', '¥', ' ']);
    let number = format!("{}{}", if negated.is_some() { "-" } else { "" }, ungrouped(digits));
    parse::number(&number).filter(|_| number != text)?.to_plain(MOST_PLACES)
}

fn timestamp(text: &str) -> Option<String> {
    text.contains(':').then(|| parse::instant(text)?.iso_timestamp())?
}

/// `1234.5` for `1,234.5`, `1.234,5` or `1 234,5`, and other text as it is.
fn ungrouped(text: &str) -> Cow<'_, str> {
    let regrouped = [(',', '.'), ('.', ','), (' ', ',')].into_iter().find_map(|(group, point)| {
        let (whole, fraction) = match text.split_once(point) {
            Some(parts) => parts,
            // With no comma, points part an address more often than thousands.
            None if group == '.' || !text.contains(group) => return None,
            None => (text, "0"),
        };
        let is_grouped = whole.split(group).skip(1).all(|digits| digits.len() == 3)
            && !fraction.contains([group, point])
            && (group == ' ' || !whole.contains(' '));
        is_grouped.then(|| format!("{}.{fraction}", whole.replace(group, "")))
    });
    regrouped.map_or(text.into(), Cow::from)
}

/// The shortest digits of a number that has a point or a signed exponent: `1001` for `1001.0`,
/// `1.001e3` or `1E+03`. Text such as `007` and `12e4` is more often a code, and is left alone.
fn decimal(text: &str) -> Option<String> {
    let is_respelled = text.contains('.') || text.contains("e+") || text.contains("E+");
    let number = parse::number(text).filter(|_| is_respelled)?;
    number.to_plain(MOST_PLACES)
}

/// Whether text that is no ISO date may well be a date: it starts with a number, or has two.
pub fn may_be_date(text: &[u8]) -> bool {
    let mut numbers = text.split(|byte| !byte.is_ascii_digit()).filter(|digits| !digits.is_empty());
    text.first().is_some_and(u8::is_ascii_digit) || numbers.nth(1).is_some()
}

/// Whether text is a date as spreadsheets write them in some country.
pub(super) fn is_local_date(text: &str) -> bool {
    const FORMATS: [&str; 10] = [
        "%d/%m/%Y", "%m/%d/%Y", "%Y/%m/%d", "%d.%m.%Y", "%d-%m-%Y", "%d %b %Y", "%d-%b-%Y",
        "%d/%m/%y", "%m/%d/%y", "%d-%b-%y",
    ];
    FORMATS.iter().any(|format| parse::instant_as(unwrapped(text), format).is_some())
}

//! Numbers as people type them.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use parse_size::{ByteSuffix, Config};

/// A count above zero. Its suffix B is a billion, where a size's is a byte.
pub fn count(text: &str) -> Result<u64> {
    let text = ungrouped(text)?;
    let text = text.strip_suffix(['b', 'B']).map_or(text.clone(), |number| format!("{number}G"));
    let count = Config::new().with_byte_suffix(ByteSuffix::Deny).parse_size(&text);
    let count = count.map_err(|why| anyhow!("{why}; write a count as 500M, 5e8 or 500,000,000"))?;
    ensure!(count > 0, "a count is at least 1");
    // The parser rounds.
    ensure!(text.parse::<f64>().ok().is_none_or(|n| n.fract() == 0.0), "a count is a whole number");
    Ok(count)
}

/// One count of a list, in which commas part the counts.
pub fn level(text: &str) -> Result<u64> {
    ensure!(
        !matches!(text.trim().as_bytes(), [b'0'] | [b'0', b'0'..=b'9', ..]),
        "a level has at least 1 key, and in this list digits are grouped with _, not commas"
    );
    count(text)
}

pub fn small_count(text: &str) -> Result<u32> {
    count(text)?.try_into().ok().with_context(|| format!("the most is {}", u32::MAX))
}

pub fn bytes(text: &str) -> Result<u64> {
    parse_size::parse_size(ungrouped(text)?)
        .map_err(|why| anyhow!("{why}; write a size as 1GB, 512MiB or 1e9"))
}

pub fn time(text: &str) -> Result<Duration> {
    Ok(humantime::parse_duration(&ungrouped(text)?)?)
}

/// In much of the world 1.000 is a thousand, and nothing says which was meant.
fn refuse_grouping_points(text: &str) -> Result<()> {
    let Some((whole, rest)) = text.split_once('.') else { return Ok(()) };
    let (fraction, unit) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    let leads = matches!(whole.parse(), Ok(1..1000u16)) && !whole.starts_with('0');
    // Before an exponent it is always the decimal mark.
    let has_exponent = text.contains(['e', 'E']) && text.parse::<f64>().is_ok();
    if !leads || fraction.len() != 3 || has_exponent {
        return Ok(());
    }
    let grouped = text.replace('.', "");
    ensure!(!unit.contains('.'), "points may not group thousands; write {grouped}");
    bail!(
        "{text} is ambiguous: write {grouped} if the point groups thousands, or \
         {whole}.{fraction}0{unit} if it is the decimal mark"
    )
}

/// Drops the commas of 1,000,000 or 10,00,000. In 1,5 or 1,500M one may be a decimal mark.
fn ungrouped(text: &str) -> Result<String> {
    let text = text.trim();
    refuse_grouping_points(text)?;
    let groups: Vec<_> = text.split(',').collect();
    if let [first, middle @ .., last] = &groups[..] {
        let digits = |group: &str| group.bytes().take_while(u8::is_ascii_digit).count();
        let whole =
            |group: &str, least| (least..=3).contains(&group.len()) && digits(group) == group.len();
        let sure = !middle.is_empty() || whole(last, 3);
        ensure!(
            whole(first, 1)
                && !first.starts_with('0')
                && middle.iter().all(|group| whole(group, 2))
                && digits(last) == 3
                && sure,
            "commas may only group thousands, as in 1,500,000; the decimal mark is a point"
        );
    }
    Ok(groups.concat())
}

pub fn bits(text: &str) -> Result<f64> {
    within(text, 1.0, 100.0).context("write from 1 to 100 bits a key, such as 10 or 7.5")
}

pub fn fanout(text: &str) -> Result<f64> {
    within(text, 1.0, 1e6).context("write a number from 1 to a million, such as 10")
}

pub fn weight(text: &str) -> Result<f64> {
    within(text, 0.0, 1e9).context("a weight is from 0 to 10^9")
}

pub fn share(text: &str) -> Result<f64> {
    let text = text.trim();
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |percent| (percent, 100.0));
    Ok(within(number, 0.0, whole).context("write from 0 to 1, or 0% to 100%")? / whole)
}

fn within(text: &str, least: f64, most: f64) -> Option<f64> {
    text.trim().parse().ok().filter(|number| (least..=most).contains(number))
}

//! Shares bytes among levels so that the weighted sum of their rates is least.
//!
//! At the optimum, one more byte saves as much in any level as in any other. For an ideal filter
//! that makes each rate proportional to the level's keys over its weight (Monkey: Dayan,
//! Athanassoulis and Idreos, SIGMOD 2017). Real filters have fixed costs, a least and a most size,
//! and kinks where `k` changes, so this works from each level's own curve of rate against bytes. It
//! takes the curve's lower convex hull, and buys the hulls' edges in order of saving per byte.

use alloc::vec::Vec;

use super::sizing::{
    MOST_BITS, ONE_BIT, Sizing, least_millibits, most_bits, smallest, with_millibits,
};
use crate::error::Result;
use crate::spec::Spec;
use crate::store::Family;

/// A curve has a point every twentieth of a bit. Only a level's last purchase falls between them.
const STEP: usize = ONE_BIT as usize / 20;

/// One level's claim on the budget.
pub(super) struct Claim {
    pub family: Family,
    /// The level without a filter.
    pub bare: Sizing,
    pub file_keys: u64,
    /// The probes that a read makes in this level for a key that the file lacks.
    pub misses: f64,
}

/// A step up in size for one level.
struct Edge {
    level: usize,
    to: Sizing,
    /// Wasted reads saved by each byte.
    saving: f64,
}

impl Claim {
    fn sized(&self, spec: Spec) -> Result<Sizing> {
        Sizing::of(spec, self.bare.keys, self.file_keys)
    }

    /// The hull that starts at `first`, from the smallest size up.
    fn hull(&self, level: usize, first: Sizing) -> Vec<Edge> {
        let saving = |from: &Sizing, to: &Sizing| {
            self.misses * (from.fpr - to.fpr) / to.bytes.saturating_sub(from.bytes) as f64
        };
        let sizes = (least_millibits(self.family)..=MOST_BITS).step_by(STEP);
        let specs = sizes.map_while(|millibits| with_millibits(self.family, millibits).ok());
        let mut hull: Vec<Edge> = Vec::new();
        for to in specs.filter_map(|spec| self.sized(spec).ok()) {
            if self.misses == 0.0 || to.fpr >= hull.last().map_or(first.fpr, |edge| edge.to.fpr) {
                continue;
            }
            while hull.pop_if(|edge| saving(&edge.to, &to) >= edge.saving).is_some() {}
            let from = hull.last().map_or(&first, |edge| &edge.to);
            hull.push(Edge { level, to, saving: saving(from, &to) });
        }
        hull
    }
}

pub(super) fn total_bytes(levels: &[Sizing]) -> u64 {
    levels.iter().map(|level| level.bytes).sum()
}

pub(super) fn wasted_reads(claims: &[Claim], levels: &[Sizing]) -> f64 {
    claims.iter().zip(levels).map(|(claim, level)| claim.misses * level.fpr).sum()
}

/// Allocations within `bytes`, of which the best is all but optimal. There are none if the levels
/// do not fit even without filters.
pub(super) fn candidates(claims: &[Claim], bytes: u64) -> Vec<Vec<Sizing>> {
    let mut start: Vec<_> = claims.iter().map(|claim| claim.bare).collect();
    let Some((levels, left_out)) = buy(claims, start.clone(), bytes) else { return Vec::new() };
    // A family has a smallest size, so a level cannot buy part of its first edge. If the
    // money ran out there, it may pay to give it that size first, at the others' expense.
    let other = left_out.and_then(|level| {
        let claim = &claims[level];
        start[level] = claim.sized(smallest(claim.family).ok()?).ok()?;
        Some(buy(claims, start, bytes)?.0)
    });
    [levels].into_iter().chain(other).collect()
}

/// Grows `levels` to fill `bytes`. Also names the first level that could afford no filter.
fn buy(
    claims: &[Claim],
    mut levels: Vec<Sizing>,
    bytes: u64,
) -> Option<(Vec<Sizing>, Option<usize>)> {
    let mut spare = bytes.checked_sub(total_bytes(&levels))?;
    let hulls = claims.iter().enumerate().flat_map(|(i, claim)| claim.hull(i, levels[i]));
    let mut edges: Vec<_> = hulls.collect();
    edges.sort_by(|a, b| b.saving.total_cmp(&a.saving));

    let mut finished = alloc::vec![false; claims.len()];
    let mut left_out = None;
    for Edge { level, mut to, .. } in edges {
        if finished[level] {
            continue;
        }
        let (claim, now) = (&claims[level], levels[level]);
        let means = now.bytes + spare;
        if to.bytes > means {
            finished[level] = true;
            let part = Sizing::largest(claim.family, now.keys, claim.file_keys, means);
            to = part.filter(|part| part.fpr < now.fpr).unwrap_or(now);
            left_out = left_out.or((to.spec == Spec::NONE).then_some(level));
        }
        (levels[level], spare) = (to, means - to.bytes);
    }
    Some((levels, left_out))
}

/// The same bits a key at every level, or no filters if `bytes` do not pay for the fewest that all
/// their families take.
pub(super) fn uniform(claims: &[Claim], bytes: u64) -> Vec<Sizing> {
    let fit = |millibits| {
        let sized = |claim: &Claim| match claim.family {
            Family::None => Ok(claim.bare),
            family => claim.sized(with_millibits(family, millibits)?),
        };
        let levels = claims.iter().map(sized).collect::<Result<Vec<_>>>().ok()?;
        (total_bytes(&levels) <= bytes).then_some(levels)
    };
    let fewest = claims.iter().map(|claim| least_millibits(claim.family)).max().unwrap_or(ONE_BIT);
    most_bits(fewest, fit).unwrap_or_else(|| claims.iter().map(|claim| claim.bare).collect())
}

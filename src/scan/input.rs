//! The keys of a build: their steps, and their whole hashes once steps do not tell them apart.

use alloc::vec::Vec;

use super::key::{Cutter, TAIL_LEN, hash_stem, hash_whole_short};
use super::sort::Sorter;
use super::spec::ScanSpec;
use super::stem::Stem;
use super::steps::Steps;
use crate::error::Result;
use crate::key::PrefixRule;
use crate::store::{check_key_count, reserve};

pub(super) struct Input {
    pub cutter: Cutter,
    pub steps: Steps,
    has_points: bool,
    /// A key with so many bytes after its stem needs only its step kept. While all keys have one
    /// length that the tail holds, their steps give their whole hashes, should those be wanted later.
    usual: Option<usize>,
    /// The whole hash of every key, from the first unusual one on.
    wholes: Vec<u64>,
    /// Under [`Stem::Every`], the latest stem and step at each depth. Sorted keys repeat them.
    latest: Vec<(u64, u64)>,
}

impl Input {
    pub(super) fn new(spec: &ScanSpec) -> Self {
        Self {
            cutter: Cutter::new(spec.stem(), spec.step()),
            steps: Steps::default(),
            has_points: spec.has_points(),
            usual: None,
            wholes: Vec::new(),
            latest: Vec::new(),
        }
    }

    #[inline(always)]
    pub(super) fn push(&mut self, key: &[u8]) -> Result<()> {
        match self.cutter.stem.split(key) {
            Some((stem, rest)) if Some(rest.len()) == self.usual => {
                self.steps.push(hash_stem(stem), self.cutter.step_of_rest(rest))
            }
            parts => self.push_unusual(key, parts),
        }
    }

    fn push_unusual(&mut self, key: &[u8], parts: Option<(&[u8], &[u8])>) -> Result<()> {
        let len = parts.map(|(_, rest)| rest.len());
        let is_first_and_short =
            self.steps.len() == 0 && len.is_some_and(|len| len <= TAIL_LEN.into());
        if !matches!(self.cutter.stem, Stem::Every(_)) && (is_first_and_short || !self.has_points) {
            self.usual = len;
        } else if self.has_points {
            self.push_whole(key)?;
        }
        match (self.cutter.stem, parts) {
            (_, None) => self.steps.push(hash_stem(key), 0),
            (Stem::Every(delimiter), _) => PrefixRule::Every(delimiter)
                .for_each(key, |depth, stem| self.push_at(depth, stem, &key[stem.len()..])),
            (_, Some((stem, rest))) => self.steps.push(hash_stem(stem), self.cutter.admit(rest)),
        }
    }

    fn push_whole(&mut self, key: &[u8]) -> Result<()> {
        if let Some(len) = self.usual {
            reserve(&mut self.wholes, self.steps.len())?;
            let earlier = self.steps.iter().map(|(stem, step)| hash_whole_short(stem, step, len));
            self.wholes.extend(earlier);
            self.usual = None;
        }
        let hash = self.cutter.hash_whole(key);
        if self.wholes.last() != Some(&hash) {
            check_key_count(self.wholes.len() as u64 + 1)?;
            reserve(&mut self.wholes, 1)?;
            self.wholes.push(hash);
        }
        Ok(())
    }

    fn push_at(&mut self, depth: usize, stem: &[u8], rest: &[u8]) -> Result<()> {
        let pair = (hash_stem(stem), self.cutter.admit(rest));
        match self.latest.get_mut(depth) {
            Some(latest) if *latest == pair => return Ok(()),
            Some(latest) => *latest = pair,
            None => reserve(&mut self.latest, 1).map(|()| self.latest.push(pair))?,
        }
        self.steps.push(pair.0, pair.1)
    }

    /// The whole hashes that the filter is to hold, which are none if steps tell its keys apart.
    pub(super) fn wholes(&self) -> &[u64] {
        if self.cutter.blurs_keys() { &self.wholes } else { &[] }
    }

    /// Sorts the [`wholes`](Self::wholes), and drops their repeats.
    pub(super) fn settle_wholes(&mut self, sorter: &mut Sorter) -> Result<()> {
        if !self.wholes().is_empty() {
            sorter.sort(self.wholes.iter().copied(), self.wholes.len(), u64::MAX)?;
            self.wholes.copy_from_slice(sorter.sorted());
            self.wholes.dedup();
        }
        Ok(())
    }

    pub(super) fn clear(&mut self) {
        self.cutter = Cutter::new(self.cutter.stem, self.cutter.step);
        self.usual = None;
        self.steps.clear();
        self.wholes.clear();
        self.latest.clear();
    }
}

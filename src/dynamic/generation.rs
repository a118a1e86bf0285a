//! A generation: fingerprints of one length, in shards that grow, split and shrink one at a time.

use alloc::vec::Vec;

use super::contents::{Contents, Repeat};
use super::plan;
use super::shard::{Shard, lines_len, room_in_arena};
use crate::arch::kernels::dynamic::{Layout, Spot};
use crate::arch::{Backend, Line, Select, Splice, dispatch, prefetch_near};
use crate::error::Result;
use crate::families::LINE;
use crate::families::dynamic::{GenerationRecord, depth, fingerprint, shard_mask, shard_of};
use crate::store::{Buffer, addressable, reserve, reserve_exact};

/// The distinct fingerprints of an average shard. Fewer would shorten the slowest insert and a search
/// of the spill, and would cost memory: each shard takes some 200 bytes.
const SHARD: u64 = 1 << 14;

#[derive(Clone)]
pub(super) struct Generation {
    pub universe: u64,
    /// The most distinct fingerprints that keep its share of the rate, and how many it has.
    pub limit: u64,
    pub distinct: u64,
    /// There are none until it is needed.
    pub shards: Vec<Shard>,
    mask: usize,
    /// The lines of the shards that were sized together: one allocation, which can lie on huge pages.
    /// It is freed when the last of those lodgers has been written anew.
    pub arena: Buffer,
    lodgers: usize,
    grid: Option<Grid>,
}

/// The shape of an arena that has every shard, all alike. A line is then found with no look at its
/// shard, which saves a third of a probe's instructions and, in a large filter, a cache miss.
#[derive(Clone, Copy)]
struct Grid {
    layout: Layout,
    depth: u32,
    lines_each: usize,
}

impl Grid {
    #[inline(always)]
    fn locate(&self, fingerprint: u64, mask: usize) -> (usize, Spot) {
        let (line, spot) = self.layout.locate(fingerprint >> self.depth);
        ((fingerprint as usize & mask) * self.lines_each + line as usize, spot)
    }
}

/// The entries to make room for when a shard grows. A third more moves each entry four times in all,
/// and keeps a grown filter at 1% within 24 bits a key.
fn grown(entries: u64) -> u64 {
    entries + entries / 3 + 32
}

impl Generation {
    pub(super) fn new((universe, limit): (u64, u64)) -> Result<Self> {
        let (shards, arena) = (Vec::new(), Buffer::zeroed(0)?);
        Ok(Self { universe, limit, distinct: 0, shards, mask: 0, arena, lodgers: 0, grid: None })
    }

    /// Gives one that has no shards room for so many keys, in an arena.
    pub(super) fn make_room(&mut self, keys: u64) -> Result<()> {
        let shards = keys.div_ceil(3 * SHARD).next_power_of_two();
        let (depth, most) = (shards.ilog2(), self.most(shards.ilog2()));
        // A little more room nearly halves the spill, for 2% more memory. That pays once a look at the
        // spill misses the cache.
        let spare = if keys > 1 << 20 { keys / 24 } else { 0 };
        let layout = plan::layout(most, (keys + spare).div_ceil(shards));
        let len = lines_len(&layout, most)?;
        self.arena = Buffer::zeroed(addressable(shards * len as u64)?)?;
        reserve_exact(&mut self.shards, shards as usize)?;
        for shard in 0..shards as usize {
            self.push(Shard::lodger(layout, depth, most, shard * len / LINE)?);
        }
        self.find_grid();
        Ok(())
    }

    /// For when it has been given all its shards.
    pub(super) fn find_grid(&mut self) {
        let Some(&Shard { layout, depth, .. }) = self.shards.first() else { return };
        let alike = |it: &Shard| it.is_lodger() && it.layout == layout && it.depth == depth;
        let lines_each = self.arena.len() / LINE / self.shards.len();
        self.grid = self.shards.iter().all(alike).then_some(Grid { layout, depth, lines_each });
    }

    /// Adds a shard, for which room has been reserved.
    pub(super) fn push(&mut self, shard: Shard) {
        self.lodgers += usize::from(shard.is_lodger());
        self.shards.push(shard);
        self.mask = shard_mask(self.shards.len());
    }

    pub(super) fn try_clone(&self) -> Result<Self> {
        let mut shards = Vec::new();
        reserve_exact(&mut shards, self.shards.len())?;
        for shard in &self.shards {
            shards.push(shard.try_clone(self.most(shard.depth))?);
        }
        Ok(Self { shards, arena: Buffer::copy_of(&self.arena)?, ..*self })
    }

    pub(super) fn clear(&mut self) {
        self.arena.bytes_mut().fill(0);
        self.shards.iter_mut().for_each(Shard::clear);
        self.distinct = 0;
    }

    pub(super) fn record(&self) -> GenerationRecord {
        let [limit, distinct] = [self.limit, self.distinct].map(|count| count as u32);
        let shards = self.shards.len() as u32;
        GenerationRecord { universe: self.universe, limit, distinct, shards }
    }

    pub(super) fn capacity(&self) -> u64 {
        let rooms = self.shards.iter().map(|shard| {
            let room = if shard.is_lodger() { room_in_arena } else { plan::room };
            room(&shard.layout, self.most(shard.depth))
        });
        rooms.sum::<u64>().min(self.limit).max(self.distinct)
    }

    pub(super) fn memory(&self) -> usize {
        let shards = self.shards.capacity() * size_of::<Shard>();
        self.arena.len() + shards + self.shards.iter().map(Shard::memory).sum::<usize>()
    }

    /// The largest number that the lines of a shard of this depth must span.
    pub(super) fn most(&self, depth: u32) -> u64 {
        (self.universe - 1) >> depth
    }

    /// A hash's shard, and its number there. There must be shards.
    #[inline(always)]
    fn locate(&self, hash: u64) -> (usize, u64) {
        let fingerprint = fingerprint(hash, self.universe);
        let shard = shard_of(fingerprint, self.shards.len(), self.mask);
        (shard, fingerprint >> self.shards[shard].depth)
    }

    #[inline(always)]
    pub(super) fn has_grid(&self) -> bool {
        self.grid.is_some()
    }

    /// A hash's line, with its layout and its spot there.
    #[inline(always)]
    pub(super) fn line(&self, hash: u64) -> (&Layout, &Line, Spot) {
        if let Some(grid) = &self.grid {
            let (line, spot) = grid.locate(fingerprint(hash, self.universe), self.mask);
            return (&grid.layout, &self.arena.as_chunks().0[line], spot);
        }
        let (shard, number) = self.locate(hash);
        let (line, spot) = self.shards[shard].line(&self.arena, number);
        (&self.shards[shard].layout, line, spot)
    }

    #[inline(always)]
    fn line_mut(&mut self, hash: u64) -> (&Layout, &mut Line, Spot) {
        if let Some(grid) = &self.grid {
            let (line, spot) = grid.locate(fingerprint(hash, self.universe), self.mask);
            return (&grid.layout, &mut self.arena.bytes_mut().as_chunks_mut().0[line], spot);
        }
        let (shard, number) = self.locate(hash);
        let (line, spot) = self.shards[shard].locate(number);
        let (layout, line) = self.shards[shard].line_mut(&mut self.arena, line);
        (layout, line, spot)
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, hash: u64) {
        prefetch_near(self.line(hash).1, 0);
    }

    #[inline(always)]
    pub(super) fn prefetch_spill(&self, hash: u64) {
        let (shard, number) = self.locate(hash);
        self.shards[shard].spill.prefetch(number);
    }

    /// Whether it has a hash, if that is quickly told.
    #[inline(always)]
    pub(super) fn quick_test(&self, simd: impl Select, hash: u64) -> Option<bool> {
        let (layout, line, spot) = self.line(hash);
        let (found, counts) = layout.quick_test(simd, line, spot);
        counts.then_some(found)
    }

    #[inline(never)]
    pub(super) fn contains(&self, backend: Backend, hash: u64) -> bool {
        let (shard, number) = self.locate(hash);
        dispatch!(backend, |simd| self.shards[shard].contains(simd, &self.arena, number))
    }

    /// Adds a hash if it is new, and that is quickly done.
    #[inline(always)]
    pub(super) fn quick_insert(&mut self, simd: impl Select + Splice, hash: u64) -> bool {
        let (layout, line, spot) = self.line_mut(hash);
        if !layout.quick_put(simd, line, spot) {
            return false;
        }
        self.distinct += 1;
        true
    }

    /// Removes the only copy of a hash, or finds that there is none, if that is quickly done.
    #[inline(always)]
    pub(super) fn quick_remove(&mut self, simd: impl Select + Splice, hash: u64) -> Option<bool> {
        let (layout, line, spot) = self.line_mut(hash);
        let found = layout.quick_take(simd, line, spot)?;
        self.distinct -= u64::from(found);
        Some(found)
    }

    /// Changes nothing if it fails.
    #[inline(never)]
    pub(super) fn insert(&mut self, backend: Backend, hash: u64) -> Result<()> {
        if self.shards.is_empty() {
            self.start()?;
        }
        let (index, number) = self.locate(hash);
        let (shard, arena) = (&mut self.shards[index], &mut self.arena);
        self.distinct += u64::from(dispatch!(backend, |simd| shard.insert(simd, arena, number))?);
        if self.shards[index].should_grow() && self.grow(index).is_err() {
            // The key is in, and the spill takes any number. Growing is tried again a little later.
            self.shards[index].put_off_growing();
        }
        Ok(())
    }

    #[inline(never)]
    pub(super) fn remove(&mut self, backend: Backend, hash: u64) -> bool {
        let (shard, number) = self.locate(hash);
        let (shard, arena) = (&mut self.shards[shard], &mut self.arena);
        let was_last = dispatch!(backend, |simd| shard.remove(simd, arena, number));
        self.distinct -= u64::from(was_last == Some(true));
        was_last.is_some()
    }

    #[cold]
    fn start(&mut self) -> Result<()> {
        reserve_exact(&mut self.shards, 1)?;
        self.write(Contents::default(), 0, grown).map(|shard| self.push(shard))
    }

    /// Writes at most two shards anew. Shards grow more than twice as often as the count of keys
    /// doubles, so splitting only here keeps up with them.
    #[cold]
    fn grow(&mut self, index: usize) -> Result<()> {
        if self.distinct > SHARD * self.shards.len() as u64 {
            self.split()?;
        }
        if self.shards[index].should_grow() {
            self.rewrite(index, grown)?;
        }
        Ok(())
    }

    /// A shard of its own lines, with room for `room` of its entries.
    fn write(&mut self, contents: Contents, depth: u32, room: fn(u64) -> u64) -> Result<Shard> {
        let layout = plan::layout(self.most(depth), room(contents.entries.len() as u64));
        Shard::new(layout, depth, self.most(depth))?.filled(&mut self.arena, contents)
    }

    fn rewrite(&mut self, index: usize, room: fn(u64) -> u64) -> Result<()> {
        let old = &self.shards[index];
        let new = self.write(old.contents(&self.arena)?, old.depth, room)?;
        self.replace(index, new)
    }

    fn replace(&mut self, index: usize, new: Shard) -> Result<()> {
        let old = core::mem::replace(&mut self.shards[index], new);
        self.retire(old)
    }

    fn retire(&mut self, shard: Shard) -> Result<()> {
        self.grid = None;
        self.lodgers -= usize::from(shard.is_lodger());
        if self.lodgers == 0 {
            self.arena = Buffer::zeroed(0)?;
        }
        Ok(())
    }

    /// The shard that the one at `index` is split from.
    fn parent(index: usize) -> usize {
        index - (1 << index.ilog2())
    }

    fn split(&mut self) -> Result<()> {
        let index = Self::parent(self.shards.len());
        let depth = depth(index, self.shards.len() + 1);
        reserve(&mut self.shards, 1)?;
        let [even, odd] = self.shards[index].contents(&self.arena)?.split()?;
        let (even, odd) = (self.write(even, depth, grown)?, self.write(odd, depth, grown)?);
        self.push(odd);
        self.replace(index, even)
    }

    fn join(&mut self) -> Result<()> {
        let last = self.shards.len() - 1;
        let [even, odd] =
            [Self::parent(last), last].map(|it| self.shards[it].contents(&self.arena));
        let whole = Contents::join([even?, odd?])?;
        let whole = self.write(whole, depth(Self::parent(last), last), |entries| entries)?;
        let odd = self.shards.remove(last);
        self.mask = shard_mask(last);
        self.replace(Self::parent(last), whole)?;
        self.retire(odd)
    }

    /// Each step leaves it whole, so a failure loses nothing.
    pub(super) fn shrink_to_fit(&mut self) -> Result<()> {
        if self.distinct == 0 {
            *self = Self::new((self.universe, self.limit))?;
            return Ok(());
        }
        let mut needed = size_of::<Shard>() * self.distinct.div_ceil(SHARD) as usize;
        for shard in &self.shards {
            let most = self.most(shard.depth);
            needed += lines_len(&plan::layout(most, shard.entries(&self.arena)), most)?;
            needed += shard.spill.as_bytes().len() + shard.repeats.len() * size_of::<Repeat>();
        }
        // So little is not worth the time, or the arena.
        if needed >= self.memory() - self.memory() / 16 {
            return Ok(());
        }
        while self.distinct <= SHARD * (self.shards.len() as u64 - 1) {
            self.join()?;
        }
        (0..self.shards.len()).try_for_each(|index| self.rewrite(index, |entries| entries))?;
        let mut shards = Vec::new();
        reserve_exact(&mut shards, self.shards.len())?;
        shards.append(&mut self.shards);
        self.shards = shards;
        Ok(())
    }
}

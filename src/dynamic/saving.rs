//! To stored bytes and back.

use super::DynamicFilter;
use super::contents::Contents;
use super::generation::Generation;
use super::plan;
use super::shard::{Shard, lines_len, room_in_arena};
use crate::error::{Error, Result};
use crate::families::dynamic::{Dynamic, Footer, GENERATIONS, ShardRecord, Spill, Stored, depth};
use crate::families::{Design, LINE};
use crate::store::{
    Buffer, Description, Family, MAX_KEYS, TRAILER_LEN, Trailer, le_u64, reserve_exact, verify,
};

/// A stored repeat: its number, and its count.
const REPEAT_LEN: usize = 16;

const MALFORMED: Error = Error::Damaged("its shards are malformed");

impl DynamicFilter {
    /// The bytes to store, with a checksum. [`open`](Self::open) takes them to go on changing, and
    /// [`AnyFilter`](crate::AnyFilter) probes them in place.
    ///
    /// # Errors
    ///
    /// If memory runs out.
    pub fn to_bytes(&self) -> Result<Buffer> {
        let mut buffer = Buffer::zeroed(self.stored_len())?;
        let (bytes, [lines, lists, _]) = (buffer.bytes_mut(), self.part_lens());
        let mut append = |at: &mut usize, part: &[u8]| {
            bytes[*at..][..part.len()].copy_from_slice(part);
            *at += part.len();
            *at - part.len()
        };
        let (mut lines_at, mut lists_at, mut records_at) = (0, lines, lines + lists);
        for (shard, arena) in self.shards() {
            let lines = append(&mut lines_at, shard.lines(arena).as_flattened());
            let spill = append(&mut lists_at, shard.spill.as_bytes());
            let repeats = lists_at;
            for &(number, more) in &shard.repeats {
                append(&mut lists_at, [number, more].map(u64::to_le_bytes).as_flattened());
            }
            let offsets = [lines, spill, repeats, lists_at];
            append(&mut records_at, &ShardRecord { offsets, layout: shard.layout }.to_bytes());
        }
        let generations = self.generations.each_ref().map(Generation::record);
        append(&mut records_at, &Footer { generations, fpr: self.fpr }.to_bytes());
        self.trailer().seal_described(&self.description, bytes);
        Ok(buffer)
    }

    /// Copies what [`to_bytes`](Self::to_bytes) gave, to change it further. `hash_tag` names the hash
    /// that keys will come by: 0 for XXH3.
    ///
    /// # Errors
    ///
    /// If the bytes are not a sound dynamic filter with that hash tag, or if memory runs out.
    pub fn open(stored: &[u8], hash_tag: u8) -> Result<Self> {
        verify(stored)?;
        let trailer = Trailer::read(stored)?;
        if trailer.family != Family::Dynamic || trailer.routing.is_some() {
            return Err(trailer.wrong_kind(Family::Dynamic.name()));
        }
        if trailer.hash_tag != hash_tag {
            let (expected, found) = (hash_tag.into(), trailer.hash_tag.into());
            return Err(Error::Mismatch { what: "hash tag", expected, found });
        }
        Dynamic::check(trailer.body(stored), trailer.k)?;
        let parts = Stored::read(trailer.body(stored))?;
        let mut filter = Self::of(parts.footer.fpr, checked_plan(&parts.footer)?)?;
        let lines = check_offsets(&parts, &filter.generations)?;
        for (index, generation) in filter.generations.iter_mut().enumerate() {
            let arena = (index == 0).then_some(lines[0]);
            let keys = read_shards(generation, &parts, index, arena)?;
            // Far beyond what inserts could reach, and with room for all that may follow.
            filter.len =
                filter.len.checked_add(keys).filter(|&len| len < 1 << 63).ok_or(MALFORMED)?;
        }
        filter.hash_tag = hash_tag;
        filter.description = Description::of(trailer.described(stored).columns(), filter.len)?;
        if filter.trailer().keys != trailer.keys {
            return Err(Error::Damaged("its count of keys is not that of its shards"));
        }
        Ok(filter)
    }

    fn trailer(&self) -> Trailer {
        let mut trailer = Trailer { hash_tag: self.hash_tag, ..Trailer::new(Family::Dynamic) };
        trailer.add_keys(self.len);
        trailer
    }

    /// Each with its generation's arena.
    fn shards(&self) -> impl Iterator<Item = (&Shard, &Buffer)> {
        self.generations.iter().flat_map(|it| it.shards.iter().map(|shard| (shard, &it.arena)))
    }

    /// The stored lengths of all lines, of all spills and repeats, and of all records.
    fn part_lens(&self) -> [usize; 3] {
        self.shards().fold([0; 3], |[lines, lists, records], (shard, arena)| {
            let list = shard.spill.as_bytes().len() + REPEAT_LEN * shard.repeats.len();
            [lines + LINE * shard.lines(arena).len(), lists + list, records + ShardRecord::LEN]
        })
    }

    pub(super) fn stored_len(&self) -> usize {
        self.part_lens().iter().sum::<usize>() + Footer::LEN + self.description.len() + TRAILER_LEN
    }
}

/// Each generation's universe and limit. Removals rest on each universe's dividing the next.
fn checked_plan(footer: &Footer) -> Result<[(u64, u64); GENERATIONS]> {
    let all = footer.generations;
    let is_sound = plan::check_fpr(footer.fpr).is_ok()
        && all.iter().all(|it| it.universe >= it.shards.max(1).into() && it.distinct <= it.limit)
        && all.windows(2).all(|pair| pair[1].universe.is_multiple_of(pair[0].universe))
        && all.iter().map(|it| u64::from(it.limit)).sum::<u64>() == MAX_KEYS;
    let plan = all.map(|it| (it.universe, it.limit.into()));
    is_sound.then_some(plan).ok_or(Error::Damaged("its generations do not fit together"))
}

/// Checks that the shards' parts follow one another and fill the data, so that opening allocates in
/// proportion to it. Returns the length of each generation's lines.
fn check_offsets(
    parts: &Stored,
    generations: &[Generation; GENERATIONS],
) -> Result<[usize; GENERATIONS]> {
    let (mut lens, mut lines_end, mut lists) = ([0; GENERATIONS], 0usize, None);
    for (index, generation) in generations.iter().enumerate() {
        let (start, shards) = (lines_end, parts.footer.generations[index].shards as usize);
        for (shard, record) in parts.records(index).enumerate() {
            let ShardRecord { offsets, layout } = record.ok_or(MALFORMED)?;
            let (_, lists_end) = lists.get_or_insert((offsets[1], offsets[1]));
            if offsets[..2] != [lines_end, *lists_end] || !offsets.is_sorted() {
                return Err(MALFORMED);
            }
            let len = lines_len(&layout, generation.most(depth(shard, shards)));
            lines_end = len.ok().and_then(|len| len.checked_add(lines_end)).ok_or(MALFORMED)?;
            *lists_end = offsets[3];
        }
        lens[index] = lines_end - start;
    }
    (lists.unwrap_or((0, 0)) == (lines_end, parts.data.len())).then_some(lens).ok_or(MALFORMED)
}

/// Gives a generation its shards, and returns how many keys they hold. They go in an `arena` of that
/// length, if one is offered and they need not grow.
///
/// Each is written anew from its numbers, and must come out as it was stored. So no change ever meets
/// lines that changes could not have made.
fn read_shards(
    generation: &mut Generation,
    parts: &Stored,
    index: usize,
    arena: Option<usize>,
) -> Result<u64> {
    let stored = parts.footer.generations[index];
    let count = stored.shards as usize;
    let records = || parts.records(index).flatten().enumerate();
    let room = records()
        .map(|(shard, it)| room_in_arena(&it.layout, generation.most(depth(shard, count))));
    let arena = arena.filter(|_| room.sum::<u64>() >= generation.limit);
    generation.arena = Buffer::zeroed(arena.unwrap_or(0))?;
    reserve_exact(&mut generation.shards, count)?;
    let mut keys = 0u64;
    for (shard, ShardRecord { offsets: [lines_at, spill_at, repeats_at, end], layout }) in records()
    {
        let depth = depth(shard, count);
        let most = generation.most(depth);
        let lines = parts.data[lines_at..][..lines_len(&layout, most)?].as_chunks().0;
        let spill = Spill::new(&parts.data[spill_at..repeats_at], most);
        let (repeats, rest) = parts.data[repeats_at..end].as_chunks::<REPEAT_LEN>();
        let repeats = repeats.iter().map(|it| (le_u64(it, 0), le_u64(it, 8)));
        let contents = Contents::decode(&layout, lines, &spill, repeats)?;
        let largest = (generation.universe - 1 - shard as u64) >> depth;
        let (distinct, copies) = contents.checked_counts(largest).ok_or(MALFORMED)?;
        let shard = match arena {
            Some(_) => Shard::lodger(layout, depth, most, lines_at / LINE)?,
            None => Shard::new(layout, depth, most)?,
        };
        let shard = shard.filled(&mut generation.arena, contents)?;
        let same_lines = shard.lines(&generation.arena) == lines;
        if !same_lines || shard.spill.as_bytes() != spill.as_bytes() || !rest.is_empty() {
            return Err(MALFORMED);
        }
        generation.push(shard);
        generation.distinct += distinct;
        keys = keys.checked_add(copies).ok_or(MALFORMED)?;
    }
    generation.find_grid();
    (generation.distinct == u64::from(stored.distinct)).then_some(keys).ok_or(MALFORMED)
}

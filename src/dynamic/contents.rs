//! A shard's numbers in plain form, between one layout and the next.

use alloc::vec::Vec;

use crate::arch::Line;
use crate::arch::kernels::dynamic::Layout;
use crate::error::Result;
use crate::families::dynamic::Spill;
use crate::store::reserve;

/// The most entries of one number. Further copies are counted.
pub(super) const COPIES: usize = 4;

/// A number with [`COPIES`] entries, and how many more copies it has.
pub(super) type Repeat = (u64, u64);

/// Both lists ascend.
#[derive(Default)]
pub(super) struct Contents {
    pub entries: Vec<u64>,
    pub repeats: Vec<Repeat>,
}

impl Contents {
    fn with_room(entries: usize, repeats: usize) -> Result<Self> {
        let mut contents = Self::default();
        reserve(&mut contents.entries, entries)?;
        reserve(&mut contents.repeats, repeats)?;
        Ok(contents)
    }

    /// Lines that no shard wrote give entries that may not ascend.
    pub(super) fn decode<B: AsRef<[u8]>>(
        layout: &Layout,
        lines: &[Line],
        spill: &Spill<B>,
        repeats: impl ExactSizeIterator<Item = Repeat>,
    ) -> Result<Self> {
        let most = lines.len() * layout.slots() as usize + spill.len();
        let mut contents = Self::with_room(most, repeats.len())?;
        let (mut numbers, mut base, mut spilled) = ([0; 128], 0u64, 0);
        for line in lines {
            let len = layout.decode(line, base, &mut numbers).min(layout.slots() as usize);
            contents.entries.extend_from_slice(&numbers[..len]);
            while let Some(next) = spill.get(spilled)
                && next.wrapping_sub(base) < layout.span()
            {
                contents.entries.push(next);
                spilled += 1;
            }
            base = base.wrapping_add(layout.span());
        }
        contents.repeats.extend(repeats);
        Ok(contents)
    }

    /// Fills `lines`, which span every number, and an empty `spill`.
    pub(super) fn encode(
        &self,
        layout: &Layout,
        lines: &mut [Line],
        spill: &mut Spill,
    ) -> Result<()> {
        let (mut rest, mut base) = (&self.entries[..], 0u64);
        for line in lines {
            let len = rest.iter().take_while(|&&number| number - base < layout.span()).count();
            let (kept, spilled) = rest[..len].split_at(len.min(layout.slots() as usize));
            *line = layout.encode(kept, base);
            spilled.iter().try_for_each(|&number| spill.insert(spill.len(), number))?;
            (rest, base) = (&rest[len..], base.wrapping_add(layout.span()));
        }
        Ok(())
    }

    /// The even numbers and the odd ones, halved.
    pub(super) fn split(&self) -> Result<[Self; 2]> {
        let half = || Self::with_room(self.entries.len(), self.repeats.len());
        let mut halves = [half()?, half()?];
        for &number in &self.entries {
            halves[number as usize % 2].entries.push(number / 2);
        }
        for &(number, more) in &self.repeats {
            halves[number as usize % 2].repeats.push((number / 2, more));
        }
        Ok(halves)
    }

    /// Undoes [`split`](Self::split).
    pub(super) fn join([even, odd]: [Self; 2]) -> Result<Self> {
        let entries = even.entries.len() + odd.entries.len();
        let mut whole = Self::with_room(entries, even.repeats.len() + odd.repeats.len())?;
        for (half, bit) in [(even, 0), (odd, 1)] {
            whole.entries.extend(half.entries.iter().map(|number| 2 * number + bit));
            whole
                .repeats
                .extend(half.repeats.iter().map(|&(number, more)| (2 * number + bit, more)));
        }
        whole.entries.sort_unstable();
        whole.repeats.sort_unstable();
        Ok(whole)
    }

    /// How many distinct numbers there are, and how many copies in all, if a shard of numbers up to
    /// `most` could have had these contents.
    pub(super) fn checked_counts(&self, most: u64) -> Option<(u64, u64)> {
        let entries = &self.entries;
        if !entries.is_sorted()
            || entries.last().is_some_and(|&last| last > most)
            || entries.windows(COPIES + 1).any(|run| run[0] == run[COPIES])
            || !self.repeats.is_sorted_by(|a, b| a.0 < b.0)
        {
            return None;
        }
        let copies =
            self.repeats.iter().try_fold(entries.len() as u64, |sum, &(number, more)| {
                let last = entries.partition_point(|&entry| entry < number) + COPIES - 1;
                sum.checked_add(more).filter(|_| more > 0 && entries.get(last) == Some(&number))
            })?;
        let equal = entries.windows(2).filter(|pair| pair[0] == pair[1]).count();
        Some(((entries.len() - equal) as u64, copies))
    }
}

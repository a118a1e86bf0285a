"""Makes one segment of runs or of other segments, and chooses which segments to merge."""

import tempfile
from collections.abc import Callable
from typing import NamedTuple, Never

from tqdm.auto import tqdm

from cribble import _native
from cribble.lake import _segment
from cribble.lake._lake import Lake
from cribble.lake._scan import FPR
from cribble.lake._segment import Contents, Entry, Segment, Share

# The keys that a segment has room for, and the most rows of a lake in which one is made. Stored
# fingerprints cannot grow, so a lake that outgrows a class goes on in the next, and classes never
# merge. They spend at most 1/2, 1/4 and 1/8 of the rate.
CLASSES = [(1 << 28, 1 << 27), (1 << 36, 1 << 34), (1 << 44, 1 << 41)]
# A segment is at least this many times as large as all the smaller ones of its class.
RATIO = 16

# What a merge holds of all its inputs together.
_READ_BYTES = 8 << 20

Reader = Callable[[int, int], bytes]


class Piece(NamedTuple):
    """Locators that number their places alike, and the files to keep of them."""

    entries: dict[str, Entry]
    locators: list[tuple[_native._LocatorIndex, Reader]]


def bar(show: bool, label: str, total: int, unit: str) -> "tqdm[Never]":
    scaled = unit == "B"
    return tqdm(desc=label, total=total, unit=unit, unit_scale=scaled, delay=1, disable=not show)


def rows_of(entries: dict[str, Entry]) -> int:
    return sum(entry.rows for entry in entries.values())


def capacity_for(rows: int) -> int:
    return next((capacity for capacity, most in CLASSES if rows <= most), CLASSES[-1][0])


def merge(lake: Lake, column: str, capacity: int, pieces: list[Piece], progress: bool) -> Segment:
    entries: dict[str, Entry] = {}
    inputs, readers, places = [], [], 0
    for piece in pieces:
        moves = []
        for name, entry in piece.entries.items():
            moves.append((entry.first, entry.groups, places))
            entries[name] = entry._replace(first=places)
            places += entry.groups
        inputs += [(index, moves) for index, _ in piece.locators]
        readers += [reader for _, reader in piece.locators]

    total = sum(index.start for index, _ in inputs)
    with tempfile.TemporaryFile() as scratch, bar(progress, "merging", total, "B") as done:

        def read(input: int, start: int, end: int) -> bytes:
            done.update(end - start)
            return readers[input](start, end)

        read_size = _READ_BYTES // max(len(inputs), 1)
        start = _native._merge_locators(inputs, FPR, capacity, read_size, read, scratch.write)
        return _segment.write(lake, scratch, Contents(column, capacity, entries), start)


def to_merge(shares: list[Share]) -> list[Share]:
    """Which of one class's segments, the largest first, should become one."""
    for at, (segment, live) in enumerate(shares):
        smaller = sum(other.size for other, _ in shares[at + 1 :])
        crowded = smaller > 0 and segment.size <= max(RATIO * smaller, _segment.SMALL)
        # The keys of files that are gone take space, and the rate that CLASSES leaves over.
        entries = segment.contents.entries
        wasted = 8 * rows_of(live) < 7 * rows_of(entries) or 2 * len(live) < len(entries)
        if crowded or wasted:
            return shares[at:]
    return []

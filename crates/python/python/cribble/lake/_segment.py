"""A segment: one stored file that tells, for one column of some files, where each key is.

An index is whichever segments its folder has. Each is complete in itself and never changes, and
says which version of each file it speaks for. So any set of them is a right index, and writers
need no lock. docs/format.md gives the bytes.
"""

import json
import re
import secrets
import struct
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import IO, NamedTuple

import pyarrow as pa

from cribble import _native
from cribble.lake._lake import SEGMENT_SUFFIX, Lake
from cribble.lake._store import File, Store, as_tuples
from cribble.lake._wanted import Hashes, hashed

VERSION = 1
# A segment up to this size is fetched whole and kept, so a warm lookup makes no request for it.
SMALL = 4 << 20

_NAME = re.compile(r"([0-9a-f]{16})-[0-9a-f]{16}-([0-9]+)-([0-9]+)" + re.escape(SEGMENT_SUFFIX))
# The length of the contents' JSON and the version; then the checksum of all three.
_FOOTER, _CHECKSUM = struct.Struct("<II"), struct.Struct("<Q")
# So many hashes are looked up at a time, which bounds the pages in hand.
_HASHES = 4096


class Entry(NamedTuple):
    """What is known of one version of a file. The fields' names are stored."""

    stamp: str
    # None if it is not Parquet.
    schema: str | None
    # None if it lacks the column.
    kinds: int | None
    rows: int
    # Its row groups are the places from `first`.
    first: int
    groups: int


@dataclass(frozen=True)
class Contents:
    column: str
    # The distinct keys that the fingerprints have room for.
    capacity: int
    entries: dict[str, Entry]


class DamagedError(ValueError):
    def __init__(self, path: str, cause: object) -> None:
        super().__init__(f"{path} is damaged ({cause}): delete it, and run index again")


class Segment:
    def __init__(self, store: Store, file: File, name: re.Match[str]) -> None:
        self.store, self.file = store, file
        self.tag, self.size, self._tail_len = name[1], int(name[2]), int(name[3])

    @property
    def is_whole(self) -> bool:
        """The name has the size, since no rename can be counted on to hide an unfinished write."""
        return self.file.size == self.size

    @property
    def contents(self) -> Contents:
        return self._tail[0]

    @property
    def locator(self) -> _native._LocatorIndex:
        return self._tail[1]

    def read(self, start: int, end: int) -> bytes:
        kept = self._kept
        if start >= self.size - len(kept):
            offset = self.size - len(kept)
            return kept[start - offset : end - offset]
        return self._fetch(start, end)

    def places(self, hashes: Hashes) -> Iterator[int]:
        """Those that may hold any of the hashes, which ascend. A place may come again."""
        for at in range(0, len(hashes), _HASHES):
            some = hashes[at : at + _HASHES].tobytes()
            ranges = self.locator.ranges(some)
            if len(ranges) > 1 and not self.store.is_local:
                with ThreadPoolExecutor(self.store.threads) as pool:
                    pages = list(pool.map(lambda r: (r[0], self.read(*r)), ranges))
            else:
                pages = [(start, self.read(start, end)) for start, end in ranges]
            with self._checked():
                found = self.locator.places(some, pages)
            yield from found

    def verify(self) -> None:
        inputs = [(self.locator, list[tuple[int, int, int]]())]
        with self._checked():
            _native._merge_locators(inputs, 0.5, 1, SMALL, lambda _, *at: self.read(*at), len)

    @contextmanager
    def _checked(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, LookupError, TypeError, struct.error) as error:
            raise DamagedError(self.file.path, error) from error

    def _fetch(self, start: int, end: int) -> bytes:
        try:
            if not self.store.is_local:
                return bytes(self._remote.read_at(end - start, start))
            with self.store.open(self.file) as source:
                return bytes(source.read_at(end - start, start))
        except OSError:
            # pyarrow does not say which failed requests were for a missing object.
            if not self.store.stat([self.file.path]):
                raise FileNotFoundError(f"{self.file.path} is gone") from None
            raise

    @cached_property
    def _remote(self) -> pa.NativeFile:
        """Kept, since opening an object is a request of its own."""
        return self.store.open(self.file)

    @cached_property
    def _kept(self) -> bytes:
        start = 0 if self.size <= SMALL else max(self.size - self._tail_len, 0)
        return self._fetch(start, self.size)

    @cached_property
    def _tail(self) -> tuple[Contents, _native._LocatorIndex]:
        tail = self._kept[-self._tail_len :]
        with self._checked():
            checked_end = len(tail) - _CHECKSUM.size
            json_end = checked_end - _FOOTER.size
            json_len, version = _FOOTER.unpack_from(tail, json_end)
            json_start = json_end - json_len
            if _CHECKSUM.pack(_xxh3(tail[json_start:checked_end])) != tail[checked_end:]:
                raise ValueError("its checksum does not match")
        if version != VERSION:
            raise ValueError(f"{self.file.path} is of version {version}: upgrade cribble to use it")
        with self._checked():
            contents = _decode(tail[json_start:json_end])
            if tag(contents.column) != self.tag:
                raise ValueError("its name is another column's")
            return contents, _native._LocatorIndex(tail[:json_start])


# A segment, and the files that it answers for.
Share = tuple[Segment, dict[str, Entry]]


def tag(column: str) -> str:
    """What the names of a column's segments begin with."""
    return f"{_xxh3(column.encode()):016x}"


def listed(lake: Lake, known: Iterable[Segment] = ()) -> list[Segment]:
    """The largest first, unfinished ones included. What was read of the `known` is kept."""
    kept = {segment.file: segment for segment in known}
    try:
        files = lake.index_store.walk(lake.index_folder, _NAME.fullmatch)
    except FileNotFoundError:
        return []
    segments = [kept.get(file) or _named(lake.index_store, file) for file in files]
    return sorted(segments, key=lambda segment: (-segment.size, segment.file.path))


def share_out(
    segments: list[Segment], files: dict[str, File]
) -> tuple[list[Share], dict[str, File]]:
    """For each segment, the files that it is the first to know as they are; and the other files."""
    shares, rest = [], files
    for segment in segments:
        entries = segment.contents.entries
        share = {
            name: entry
            for name, file in rest.items()
            if (entry := entries.get(name)) and entry.stamp == file.stamp
        }
        shares.append((segment, share))
        all_known = len(share) == len(rest)
        rest = {} if all_known else {name: rest[name] for name in rest if name not in share}
    return shares, rest


def write(lake: Lake, scratch: IO[bytes], contents: Contents, index_start: int) -> Segment:
    """Stores the locator that `scratch` holds, with what its places mean."""
    text = _encode(contents)
    checked = text + _FOOTER.pack(len(text), VERSION)
    scratch.write(checked + _CHECKSUM.pack(_xxh3(checked)))
    size = scratch.tell()
    name = f"{tag(contents.column)}-{secrets.token_hex(8)}-{size}-{size - index_start}"
    path = f"{lake.index_folder}/{name}{SEGMENT_SUFFIX}"
    scratch.seek(0)
    lake.index_store.write(path, scratch)
    return _named(lake.index_store, File(path, "", size))


def _named(store: Store, file: File) -> Segment:
    name = _NAME.fullmatch(file.path.rpartition("/")[2])
    assert name, "only such names are listed or written"
    return Segment(store, file, name)


def _xxh3(data: bytes) -> int:
    return int(hashed([data])[0][0])


def _encode(contents: Contents) -> bytes:
    entries = contents.entries.values()
    files = {field: [entry[at] for entry in entries] for at, field in enumerate(Entry._fields)}
    numbers = {schema: number for number, schema in enumerate(dict.fromkeys(files["schema"]))}
    files |= {"name": list(contents.entries), "schema": [numbers[it] for it in files["schema"]]}
    fields = {"column": contents.column, "capacity": contents.capacity, "schemas": list(numbers)}
    return json.dumps({**fields, "files": files}, separators=(",", ":")).encode()


def _decode(text: bytes) -> Contents:
    fields = json.loads(text)
    files, schemas = fields["files"], [it and sys.intern(it) for it in fields["schemas"]]
    files["schema"] = map(schemas.__getitem__, files["schema"])
    entries = as_tuples(Entry, zip(*(files[field] for field in Entry._fields), strict=True))
    named = dict(zip(files["name"], entries, strict=True))
    return Contents(fields["column"], fields["capacity"], named)

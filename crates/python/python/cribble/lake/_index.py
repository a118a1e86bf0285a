"""Lookups."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from cribble.lake import _parquet, _schema, _segment
from cribble.lake._hive import Partitions
from cribble.lake._lake import Lake
from cribble.lake._segment import Entry, Segment, Share
from cribble.lake._store import File
from cribble.lake._wanted import NULL_HASH, Wanted

# A merge may delete a segment between the listing and the read, but hardly so many times running.
_ATTEMPTS = 8


class Index:
    """An index of a lake. Each lookup lists the lake, so no answer is stale.

    `lake.index` and `lake.open` make one. Threads may share it.
    """

    def __init__(self, lake: Lake) -> None:
        self._lake = lake
        self._segments: list[Segment] = []
        self._refresh()
        if not self._segments:
            raise FileNotFoundError(f"{lake.index_folder} has no index: make one with lake.index")

    @property
    def columns(self) -> list[str]:
        """Those that are indexed."""
        while True:
            self._refresh()
            with suppress(FileNotFoundError):
                return sorted({segment.contents.column for segment in self._segments})

    @property
    def nbytes(self) -> int:
        """The size as stored."""
        return sum(segment.size for segment in self._segments)

    def files(self, column: str, keys: Any) -> list[str]:
        """The paths of the files that may hold any of the keys, in order."""
        lookup = self._look_up(column, keys)
        return [self._lake.store.scheme + file.path for file in sorted(lookup.candidates)]

    def row_groups(self, column: str, keys: Any) -> dict[str, list[int] | None]:
        """The same paths, each with the row groups that may hold a key, or None for any."""
        candidates = self._look_up(column, keys).candidates
        return {self._lake.store.scheme + f.path: candidates[f] for f in sorted(candidates)}

    def read(self, column: str, keys: Any, *, columns: Iterable[str] | None = None) -> pa.Table:
        """Exactly the rows that hold any of the keys, in the order of the files and their rows.

        The table has every column of the lake, or else those of `columns`.
        """
        return self._look_up(column, keys).read(None if columns is None else list(columns))

    def __reduce__(self) -> tuple[type["Index"], tuple[Lake]]:
        return Index, (self._lake,)

    def __repr__(self) -> str:
        return f"<cribble.lake.Index: {self._lake.store.scheme}{self._lake.index_folder}>"

    def _refresh(self) -> None:
        self._segments = [s for s in _segment.listed(self._lake, self._segments) if s.is_whole]

    def _look_up(self, column: str, keys: Any) -> "_Lookup":
        wanted, files, tag = Wanted(column, keys), self._lake.files(), _segment.tag(column)
        # The segments in hand are as good as any, if they know every file and are still there.
        for attempt in range(_ATTEMPTS):
            if attempt:
                self._refresh()
            segments = [segment for segment in self._segments if segment.tag == tag]
            try:
                shares, unknown = _segment.share_out(segments, files)
                if attempt == 0 and (unknown or not segments):
                    continue
                if not segments:
                    raise ValueError(f"{column!r} is not indexed; these are: {self.columns}")
                return _Lookup(self._lake, column, wanted, files, shares, unknown)
            except FileNotFoundError:
                continue
        return _Lookup(self._lake, column, wanted, files, [], files)


class _Lookup:
    def __init__(
        self,
        lake: Lake,
        column: str,
        wanted: Wanted,
        files: dict[str, File],
        known: list[Share],
        unknown: dict[str, File],
    ) -> None:
        self._lake, self._column, self._wanted = lake, column, wanted
        self._partitions = Partitions(lake.root, files.values())
        schemas = [entry.schema for _, share in known for entry in share.values()]
        self._schemas = tuple(filter(None, dict.fromkeys(schemas)))
        schema = _schema.unite(self._schemas)
        wanted.may_be_text = column in schema.names and _schema.is_text(schema.field(column).type)

        # The row groups of each that may hold a key. None stands for all.
        self.candidates: dict[File, list[int] | None] = dict.fromkeys(unknown.values())
        for segment, share in known:
            self._ask(segment, share, files)

    def _ask(self, segment: Segment, share: dict[str, Entry], files: dict[str, File]) -> None:
        held = {entry.kinds for entry in share.values() if entry.groups}
        hashes = [self._wanted.hashes(kinds) for kinds in held if kinds is not None]
        if self._wanted.null and hashes:
            hashes.append(np.array([NULL_HASH], np.uint64))
        places = sorted(set(segment.places(np.unique(np.concatenate(hashes))))) if hashes else []
        low, high = (places[0], places[-1]) if places else (0, -1)
        for name, (_, _, kinds, _, first, groups) in share.items():
            if kinds is None:
                if self._may_hold_without_column(files[name].path):
                    self.candidates[files[name]] = None
            elif first <= high and low < first + groups:
                own = places[bisect_left(places, first) : bisect_left(places, first + groups)]
                if own:
                    self.candidates[files[name]] = [place - first for place in own]

    def _may_hold_without_column(self, path: str) -> bool:
        # Unless it is a partition's, the column may have been renamed.
        partitions = self._partitions
        return self._column not in partitions.of(path) or partitions.holds(
            path, self._column, self._wanted
        )

    def read(self, columns: list[str] | None) -> pa.Table:
        def read_one(file: File) -> tuple[str | None, list[pa.Table]]:
            return self._read_current(file, self.candidates[file], columns)

        files = sorted(self.candidates)
        if len(files) > 1:
            with ThreadPoolExecutor(self._lake.store.threads) as pool:
                results = list(pool.map(read_one, files))
        else:
            results = list(map(read_one, files))

        met = dict.fromkeys([*self._schemas, *(schema for schema, _ in results if schema)])
        types = {field.name: field.type for field in _schema.unite(tuple(met))}
        for name, of in self._partitions.types.items():
            types.setdefault(name, of)
        if missing := [name for name in columns or () if name not in types]:
            raise ValueError(f"no file has a column {missing[0]!r}; they have {', '.join(types)}")
        schema = pa.schema({name: types[name] for name in columns or types})
        return _schema.conform((table for _, tables in results for table in tables), schema)

    def _read_current(
        self, file: File, groups: list[int] | None, columns: list[str] | None
    ) -> tuple[str | None, list[pa.Table]]:
        """Reads a file again, whole, if it has changed since the listing."""
        store, failure = self._lake.store, None
        for _ in range(_ATTEMPTS):
            try:
                with _parquet.opened(store, file, [self._column]) as parquet:
                    result = self._read_file(parquet, file.path, groups, columns)
                failure = None
            except _parquet.UNREADABLE as error:
                failure = error
            now = file if file.size is None else next(iter(store.stat([file.path])), None)
            if now is None and self._lake.is_folder:
                return None, []
            if now is None or now == file:
                if failure:
                    raise OSError(f"cannot read {file.path}: {failure}") from failure
                return result
            file, groups = now, None
        raise OSError(f"cannot read {file.path}: it keeps changing")

    def _read_file(
        self,
        parquet: ParquetFile | None,
        path: str,
        groups: Sequence[int] | None,
        columns: list[str] | None,
    ) -> tuple[str | None, list[pa.Table]]:
        if parquet is None:
            return None, []
        schema, key, partitions = parquet.schema_arrow, self._column, self._partitions
        stored = [name for name in schema.names if not columns or name in (*columns, key)]
        encoded, tables = _schema.encode(schema), []
        if key not in stored:
            partitioned = key in partitions.of(path)
            if not (
                partitions.holds(path, key, self._wanted) if partitioned else self._wanted.null
            ):
                return encoded, []

        for group in range(parquet.num_row_groups):
            if groups is not None and group not in groups:
                continue
            # Where the index has not vouched for a row group, most likely it has no key.
            if groups is None and key in stored and not self._holds(parquet, group):
                continue
            for batch in _parquet.batches(parquet, group, stored):
                table = pa.Table.from_batches([batch])
                if key in stored:
                    table = _schema.selected(table, self._wanted.rows(batch.column(key)))
                if not (rows := table.num_rows):
                    continue
                for name in partitions.of(path):
                    if name not in schema.names:
                        table = table.append_column(name, partitions.column(path, name, rows))
                tables.append(table)
        return encoded, tables

    def _holds(self, parquet: ParquetFile, group: int) -> bool:
        batches = _parquet.batches(parquet, group, [self._column])
        return any(self._wanted.rows(batch.column(self._column)).true_count for batch in batches)

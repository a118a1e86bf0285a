"""A worker's task: reads columns of some files into runs, which are locators of a bounded size."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from cribble import _native
from cribble.lake import _parquet, _schema
from cribble.lake._segment import Entry
from cribble.lake._store import File, Store

FPR = 0.01
# A run has room for any lake. A merge shortens its fingerprints, and could not lengthen them.
RUN_CAPACITY = 1 << 44
RUN_ROWS = 1 << 19


class Run(NamedTuple):
    # The locator's index.
    tail: bytes
    # The locator, or where it starts in the scratch file.
    data: bytes | int


@dataclass
class Scanned:
    """One column of a task's files."""

    entries: dict[str, Entry] = field(default_factory=dict)
    runs: list[Run] = field(default_factory=list)


Keep = Callable[[Run], Run]
# Each file, with its name and the columns to read.
Task = list[tuple[str, File, list[str]]]
# The columns, and why any file could not be read.
Result = tuple[dict[str, Scanned], list[str]]


def scan(store: Store, files: Task, keep: Keep | None) -> Result:
    builders: dict[str, _Builder] = {}
    failures = []
    for name, file, columns in files:
        for column in columns:
            if column not in builders:
                builders[column] = _Builder(keep)
        try:
            with _parquet.opened(store, file, columns) as parquet:
                entries = _read(parquet, file, {column: builders[column] for column in columns})
        except _parquet.UNREADABLE as error:
            # Its places stay without an entry, and the merge drops them.
            failures.append(f"{file.path}: {error}")
            continue
        for column, entry in entries.items():
            builders[column].scanned.entries[name] = entry
    for builder in builders.values():
        builder.end_run()
    return {column: builder.scanned for column, builder in builders.items()}, failures


class _Builder:
    def __init__(self, keep: Keep | None) -> None:
        self.scanned, self.places = Scanned(), 0
        self._keep, self._rows = keep, 0
        self._locator = _native._LocatorBuilder(FPR, RUN_CAPACITY)

    def add(self, place: int, keys: pa.Array) -> int:
        kinds = self._locator.add(place, keys)
        self._rows += len(keys)
        if self._rows >= RUN_ROWS:
            self.end_run()
        return kinds

    def end_run(self) -> None:
        if self._rows:
            data, index_start = self._locator.finish()
            run = Run(data[index_start:], data)
            self.scanned.runs.append(self._keep(run) if self._keep else run)
            self._rows = 0


def _read(
    parquet: ParquetFile | None, file: File, builders: dict[str, _Builder]
) -> dict[str, Entry]:
    if parquet is None:
        return dict.fromkeys(builders, Entry(file.stamp, None, 0, 0, 0, 0))
    schema, groups = parquet.schema_arrow, parquet.num_row_groups
    names = schema.names
    kinds = {column: 0 for column in builders if column in names}
    first = {column: builders[column].places for column in kinds}
    for column in kinds:
        if names.count(column) > 1:
            raise ValueError(f"{file.path} has several columns named {column!r}")
        if (of := schema.field(column).type).num_fields:
            raise TypeError(f"{column!r} cannot be indexed: in {file.path} it is a {of}")
        builders[column].places += groups
    for group in range(groups if kinds else 0):
        for batch in _parquet.batches(parquet, group, list(kinds)):
            for column in kinds:
                place = first[column] + group
                kinds[column] |= builders[column].add(place, batch.column(column))

    encoded, rows = _schema.encode(schema), parquet.metadata.num_rows
    return {
        column: Entry(file.stamp, encoded, kinds[column], rows, first[column], groups)
        if column in kinds
        else Entry(file.stamp, encoded, None, 0, 0, 0)
        for column in builders
    }

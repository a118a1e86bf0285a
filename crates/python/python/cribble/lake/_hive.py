"""Hive's partition columns, whose values are in the names of folders: `year=2026/`."""

import re
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from cribble.lake._store import File
from cribble.lake._wanted import Kinds, Wanted, asked

_NULL = "__HIVE_DEFAULT_PARTITION__"
# With a leading zero it stays text, so that nothing of it is lost.
_INTEGER = re.compile("0|-?[1-9][0-9]{0,17}")


class Partitions:
    def __init__(self, root: str, files: Iterable[File]) -> None:
        folders = {file.path.rpartition("/")[0] for file in files if "=" in file.path}
        self._values = {folder: _parse(folder[len(root) :]) for folder in sorted(folders)}
        seen: dict[str, set[str | None]] = {}
        for values in self._values.values():
            for name, value in values.items():
                seen.setdefault(name, set()).add(value)
        self.types = {name: _type_of(values) for name, values in seen.items()}
        self._seen = seen
        self._kinds: dict[str, Kinds] = {}
        self._answers: dict[tuple[str, str | None], bool] = {}

    def of(self, path: str) -> dict[str, str | None]:
        return self._values.get(path.rpartition("/")[0], {})

    def column(self, path: str, name: str, rows: int) -> pa.Array:
        value = pa.scalar(self.of(path)[name], pa.string())
        return pa.repeat(value.cast(self.types[name]), rows)

    def holds(self, path: str, name: str, wanted: Wanted) -> bool:
        """Whether the file's value is a key. `wanted` is the same in every call."""
        value = self.of(path)[name]
        if (name, value) not in self._answers:
            if name not in self._kinds:
                self._kinds[name] = _kinds_of(self._seen[name], self.types[name])
            self._answers[name, value] = _is_wanted(value, self._kinds[name], wanted)
        return self._answers[name, value]


def _parse(folder: str) -> dict[str, str | None]:
    parts = (part.partition("=") for part in folder.split("/"))
    return {
        unquote(name): None if value == _NULL else unquote(value)
        for name, equals, value in parts
        if name and equals
    }


def _type_of(values: set[str | None]) -> pa.DataType:
    texts = [value for value in values if value is not None]
    if not texts or not all(map(_INTEGER.fullmatch, texts)):
        return pa.string()
    return pa.int32() if all(abs(int(text)) < 2**31 for text in texts) else pa.int64()


def _kinds_of(values: set[str | None], of: pa.DataType) -> Kinds:
    """A path has no types, so a column is of each kind that all its values can be read as."""
    kinds = Kinds.TEXT if of == pa.string() else Kinds(0)
    for kind in (Kinds.NUMBER, Kinds.INSTANT, Kinds.DURATION, Kinds.UUID):
        with suppress(ValueError):
            asked(values, kind)
            kinds |= kind
    return kinds


def _is_wanted(value: str | None, column: Kinds, wanted: Wanted) -> bool:
    if value is None:
        return wanted.null
    # In a column of any text, some values may yet be of the keys' kinds.
    held = column | wanted.kinds & ~Kinds.STRINGS if column == Kinds.TEXT else column
    keys = wanted.own if column == Kinds.TEXT else wanted.hashes(held)
    return bool(np.isin(asked([value], held | Kinds.TEXT)[0], keys).any())

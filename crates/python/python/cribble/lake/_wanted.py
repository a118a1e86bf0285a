"""The keys that a caller asks for, as each kind of column holds them."""

import math
import sys
from collections.abc import Iterator
from contextlib import suppress
from enum import IntFlag
from functools import cached_property
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cribble import _native
from cribble.lake import _schema

Hashes = NDArray[np.uint64]

# A row group with a null or a NaN is filed under this hash too.
NULL_HASH = 0


class Kinds(IntFlag):
    """The library's bits, as they are stored."""

    TEXT = 1
    DATE_TEXT = 2
    BYTES = 4
    NUMBER = 8
    INSTANT = 16
    DURATION = 32
    UUID = 64
    NULL = 128
    STRINGS = TEXT | DATE_TEXT | BYTES


def hashed(keys: Any) -> tuple[Hashes, Kinds]:
    """The hashes of the keys that are not null, in order, and their kinds."""
    hashes, kinds = _native._hashes(keys)
    return np.frombuffer(hashes, np.uint64), Kinds(kinds)


def asked(keys: Any, held: int) -> tuple[Hashes, bool]:
    """The hashes under which a column of the kinds `held` has the keys, and whether one is null."""
    # With NULL among the kinds, a NaN would be answered for by the nulls, and get no hash.
    hashes, null = _native._hashes_to_ask(keys, int(held) & ~Kinds.NULL.value)
    return np.frombuffer(hashes, np.uint64), null


class Wanted:
    def __init__(self, column: str, keys: Any) -> None:
        # The keys are read once for each kind of column, and these can be read only once.
        if isinstance(keys, pa.RecordBatchReader):
            keys = keys.read_all()
        elif isinstance(keys, Iterator):
            keys = list(keys)
        self._column, self._keys = column, keys
        self.own, self.kinds = hashed(keys)
        # A NaN stands for a null, except in a column of floats.
        self.null = Kinds.NULL in self.kinds
        # Set where some files hold the column as text, and others do not.
        self.may_be_text = False
        self._by_kinds: dict[int, Hashes] = {}

    def hashes(self, held: int) -> Hashes:
        """Raises if a column of those kinds is not to be asked with these keys."""
        if held not in self._by_kinds:
            # Many writers store a UUID as sixteen plain bytes.
            hashes = self._parsed(held | Kinds.UUID if held & Kinds.BYTES else held)
            pandas = sys.modules.get("pandas")
            if self.null and pandas and isinstance(self._keys, pandas.Series | pandas.Index):
                # There, one value stands for both.
                hashes = np.append(hashes, hashed([math.nan])[0])
            self._by_kinds[held] = hashes
        return self._by_kinds[held]

    def rows(self, column: pa.Array) -> pa.BooleanArray:
        """Which rows hold a key."""
        column = _schema.plain(column)
        values = column.drop_null() if column.null_count else column
        hashes, kinds = hashed(values)
        found = np.isin(hashes, self.hashes(kinds))
        if found.any() and self._can_compare(values.type, kinds):
            # Unequal values can share a hash: -1 and 2**64 - 1 always do.
            coded = pc.dictionary_encode(values.filter(_mask(found)))
            equal = np.array([self._has(value) for value in coded.dictionary.to_pylist()])
            found[found] = equal[np.from_dlpack(coded.indices).astype(np.intp)]
        if not column.null_count:
            return _mask(found)
        null = self.null and (not pa.types.is_floating(column.type) or asked(self._keys, 0)[1])
        nulls = _mask(np.full(len(column), null))
        return pc.replace_with_mask(nulls, column.is_valid(), _mask(found))

    def _parsed(self, held: int) -> Hashes:
        try:
            return asked(self._keys, held)[0]
        except TypeError:
            kinds = f"holds {_words(Kinds(held))}, and was asked for {_words(self.kinds)}"
            raise TypeError(f"{self._column!r} {kinds}: give the keys as text") from None
        except ValueError as error:
            if not self.may_be_text or self._values is None:
                raise ValueError(f"a key does not fit {self._column!r}: {error}") from None
        # Text that is no number, say, can only be in the files that hold text.
        each = [self.own[:0]]
        for key in self._values:
            with suppress(ValueError):
                each.append(asked([key], held)[0])
        return np.concatenate(each)

    def _can_compare(self, of: pa.DataType, held: Kinds) -> bool:
        both = (held | self.kinds) & ~Kinds.NULL
        alike = both in Kinds.NUMBER or both in Kinds.STRINGS
        return alike and not isinstance(of, pa.BaseExtensionType) and self._values is not None

    def _has(self, value: object) -> bool:
        is_nan = isinstance(value, float) and math.isnan(value)
        return is_nan or _comparable(value) in self._set

    @cached_property
    def _set(self) -> set[object]:
        values = set(map(_comparable, self._values or ()))
        for key in self._values or ():
            if isinstance(key, str) and len(key) >= 32:
                with suppress(ValueError):
                    values.add(UUID(key.strip()).bytes)
        return values

    @cached_property
    def _values(self) -> list[object] | None:
        """The keys as Python's own values, if a loop gives them. Over a frame, it gives names."""
        with suppress(TypeError, ValueError):
            values = [_unboxed(key) for key in self._keys]
            if np.array_equal(hashed(values)[0], self.own):
                return values
        return None


def _words(kinds: Kinds) -> str:
    return " and ".join(str(kind.name).lower().replace("_", " ") for kind in kinds & ~Kinds.NULL)


def _unboxed(key: Any) -> object:
    if isinstance(key, tuple) and len(key) == 1:
        return _unboxed(key[0])
    if key is np.ma.masked:
        return None
    if isinstance(key, pa.Scalar):
        return key.as_py()
    return key.item() if isinstance(key, np.generic) else key


def _comparable(value: object) -> object:
    if isinstance(value, str):
        return value.encode()
    return bytes(value) if isinstance(value, bytearray | memoryview) else value


def _mask(bits: NDArray[np.bool_]) -> pa.BooleanArray:
    # pa.array would import pandas, which takes longer than many lookups.
    bitmap = pa.py_buffer(np.packbits(bits, bitorder="little"))
    return pa.Array.from_buffers(pa.bool_(), len(bits), [None, bitmap])

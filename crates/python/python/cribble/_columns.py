"""Cuts any collection of keys into pieces that the native half reads, and makes its masks."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cribble import _frames
from cribble._frames import PIECE
from cribble._values import time_unit

# The format strings of Arrow's C data interface.
_FORMATS = dict(
    zip(
        ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"],
        "CcsilCSILefg",
        strict=True,
    )
)


@dataclass(frozen=True)
class Numbers:
    """The parts of an Arrow array: contiguous, aligned values and a bitmap of those not null."""

    format: str
    values: NDArray[Any]
    valid: bytes | None


def pieces(keys: Any, undescribed: bool) -> Iterator[object]:
    """Yields lists of objects, the names and lists of several columns, `Numbers`, and objects with
    Arrow's PyCapsule interface.

    A filter of `undescribed` keys holds what a frame's own export made of its values, so it is
    asked for that.
    """
    if isinstance(keys, str | bytes | bytearray | np.generic):
        name = type(keys).__name__
        raise TypeError(f"expected a collection of keys, and a {name} is one key: put it in a list")
    # None is imported here, since a caller that has their objects has done that.
    pandas, polars, duckdb = map(sys.modules.get, ("pandas", "polars", "duckdb"))
    if pandas and isinstance(keys, pandas.DataFrame):
        yield from _of_pandas_frame(keys, list(keys.columns), undescribed)
    elif pandas and isinstance(keys, pandas.MultiIndex):
        frame = keys.to_frame(index=False, allow_duplicates=True)
        yield from _of_pandas_frame(frame, keys.names, undescribed)
    elif pandas and isinstance(
        keys, pandas.Series | pandas.Index | pandas.api.extensions.ExtensionArray
    ):
        yield from _of_pandas(pandas.Series(keys, dtype=keys.dtype, copy=False), undescribed)
    elif polars and isinstance(keys, polars.Series) and not _frames.polars_exports(keys.dtype):
        is_struct = keys.dtype == polars.Struct
        yield from _frames.of_polars(keys.struct.unnest()) if is_struct else _lists(keys)
    elif polars and isinstance(keys, polars.DataFrame):
        as_rows = undescribed and not all(map(_frames.polars_exports, keys.dtypes))
        yield from _lists(keys.iter_rows()) if as_rows else _frames.of_polars(keys)
    elif duckdb and isinstance(keys, duckdb.DuckDBPyRelation) and not undescribed:
        yield _frames.of_duckdb(keys)
    elif isinstance(keys, np.ma.MaskedArray):
        yield from _arrays(keys.data, np.ma.getmaskarray(keys))
    elif hasattr(keys, "__arrow_c_array__") or hasattr(keys, "__arrow_c_stream__"):
        yield keys
    elif hasattr(keys, "__array__"):
        yield from _arrays(np.asarray(keys), None)
    elif isinstance(keys, Iterable):
        yield from _lists(keys)
    else:
        raise TypeError(f"expected a collection of keys, not {type(keys).__name__}")


def _lists(keys: Iterable[object]) -> Iterator[list[object]]:
    rest = iter(keys)
    while piece := list(islice(rest, PIECE)):
        yield piece


def _of_pandas_frame(frame: Any, names: list[object], undescribed: bool) -> Iterable[object]:
    return [frame.reset_index(drop=True)] if undescribed else _frames.of_pandas(frame, names)


def _of_pandas(series: Any, undescribed: bool) -> Iterator[object]:
    # A Series exports itself through pyarrow, which pandas imports if it is installed.
    has_export = hasattr(series, "__arrow_c_stream__") and sys.modules.get("pyarrow")
    if isinstance(series.dtype, np.dtype):
        yield from _arrays(series.to_numpy(), series.isna().to_numpy())
    elif has_export and (undescribed or _frames.pandas_exports(series)):
        yield series
    else:
        for at in range(0, len(series), PIECE):
            yield _frames.pandas_objects(series, slice(at, at + PIECE))


def _arrays(array: NDArray[Any], nulls: NDArray[np.bool_] | None) -> Iterator[object]:
    if array.ndim != 1:
        raise ValueError(f"an array of keys has one dimension, not {array.ndim}")
    kind = array.dtype.kind
    if kind in "OSUT":
        for at in range(0, len(array), PIECE):
            hidden = False if nulls is None else nulls[at : at + PIECE]
            objects: Any = array[at : at + PIECE].astype(object)
            objects[hidden] = None
            yield objects.tolist()
        return

    if kind in "Mm":
        unit = time_unit(array.dtype)
        dtype = np.dtype(f"{kind}8[{unit}]")
        arrow_format = f"ts{unit[0]}:" if kind == "M" else f"tD{unit[0]}"
    elif arrow_format := _FORMATS.get(array.dtype.str[1:], ""):
        dtype = array.dtype.newbyteorder("=")
    else:
        raise TypeError(f"values of type {array.dtype} cannot be keys")

    in_place = array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned
    step = max(len(array), 1) if in_place else PIECE
    for at in range(0, len(array), step):
        values = np.require(array[at : at + step], dtype, ["C", "A"])
        missing = None if nulls is None else nulls[at : at + step]
        if kind in "Mm":
            missing = np.isnat(values) if missing is None else np.isnat(values) | missing
        valid = None
        if missing is not None and missing.any():
            valid = np.packbits(~missing, bitorder="little").tobytes()
        # numpy lends no buffer of times.
        yield Numbers(arrow_format, values.view(f"u{dtype.itemsize}"), valid)


def mask(bitmap: bytes, rows: int) -> NDArray[np.bool_]:
    bits = np.frombuffer(bitmap, np.uint8)
    return np.unpackbits(bits, count=rows, bitorder="little").view(np.bool_)

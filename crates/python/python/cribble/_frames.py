"""Reads the frames of pandas, Polars and DuckDB, whose own export to Arrow can change a value.

A column that is exported whole goes that way. Otherwise the frame is read as Python objects.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

# Whatever has to be converted is converted so many rows at a time, which bounds the memory.
PIECE = 1 << 16

# DuckDB exports the upper half of a UHUGEINT as negative, and a BIT with its padding.
_DUCKDB_CASTS = {"UHUGEINT": "BIGNUM", "BIT": "VARCHAR"}


def of_pandas(frame: Any, names: Sequence[object]) -> Iterator[object]:
    columns = [column for _, column in frame.items()]
    has_names = frame.columns.is_unique and None not in names
    if has_names and sys.modules.get("pyarrow") and all(map(pandas_exports, columns)):
        # Its index would be exported as one more column of the key.
        yield frame.reset_index(drop=True)
    else:
        texts = ["" if name is None else str(name) for name in names]
        yield from _objects(texts, columns, pandas_objects)


def pandas_exports(column: Any) -> bool:
    """pyarrow gives a column of objects one type, and cuts the rest of its values to fit."""
    pandas, dtype = sys.modules["pandas"], column.dtype
    if isinstance(dtype, pandas.CategoricalDtype):
        return pandas_exports(dtype.categories)
    if not isinstance(dtype, np.dtype):
        return not isinstance(dtype, pandas.SparseDtype)
    if dtype.kind == "O":
        return pandas.api.types.infer_dtype(column, skipna=True) in ("string", "bytes")
    return dtype.kind in "biufMm" and dtype.isnative and dtype.itemsize <= 8


def pandas_objects(column: Any, rows: slice) -> list[object]:
    column = column.iloc[rows]
    if isinstance(column.dtype, sys.modules["pandas"].ArrowDtype):
        return list(sys.modules["pyarrow"].array(column))
    objects = column.astype(object).to_numpy(copy=True)
    objects[np.asarray(column.isna())] = None
    return list(objects)


def of_polars(frame: Any) -> Iterator[object]:
    if all(map(polars_exports, frame.dtypes)):
        yield frame
    else:
        yield from _objects(frame.columns, frame.get_columns(), _polars_objects)


def polars_exports(dtype: Any) -> bool:
    """Polars exports objects as their addresses, and the others in formats of its own."""
    if isinstance(dtype, sys.modules["polars"].Struct):
        return all(polars_exports(field.dtype) for field in dtype.fields)
    return str(dtype) not in ("Object", "Int128", "UInt128", "Null")


def _polars_objects(column: Any, rows: slice) -> list[object]:
    polars, column = sys.modules["polars"], column[rows]
    if isinstance(column.dtype, getattr(polars, "BaseExtension", ())):
        raise TypeError(f"values of type {column.dtype} cannot be keys beside Python objects")
    if column.dtype == polars.Time:
        column = column.to_physical().cast(polars.Duration("ns"))
    # Python's own times have no nanoseconds.
    return list(column.to_numpy() if column.dtype.is_temporal() else column)


def of_duckdb(relation: Any) -> Any:
    casts = [_DUCKDB_CASTS.get(str(kind)) for kind in relation.types]
    if not any(casts):
        return relation
    names = ['"' + name.replace('"', '""') + '"' for name in relation.columns]
    columns = (
        f"#{at}::{cast} AS {name}" if cast else f"#{at} AS {name}"
        for at, (name, cast) in enumerate(zip(names, casts, strict=True), 1)
    )
    return relation.project(", ".join(columns))


def _objects(
    names: list[str], columns: list[Any], read: Callable[[Any, slice], list[object]]
) -> Iterator[object]:
    for at in range(0, len(columns[0]) if columns else 0, PIECE):
        lists = [read(column, slice(at, at + PIECE)) for column in columns]
        yield (names, lists) if len(lists) > 1 else lists[0]

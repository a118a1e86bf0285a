"""One schema for files whose columns and types differ."""

import base64
import sys
from collections.abc import Iterable
from functools import lru_cache

import pyarrow as pa
from pyarrow import types


def encode(schema: pa.Schema) -> str:
    # Writers put what differs from file to file in the metadata. Without it, most files share one.
    return sys.intern(base64.b64encode(schema.remove_metadata().serialize()).decode())


@lru_cache(maxsize=64)
def unite(encoded: tuple[str, ...]) -> pa.Schema:
    """Every column of the schemas, in a type that takes the values of each."""
    columns: dict[str, pa.DataType] = {}
    for text in encoded:
        for field in pa.ipc.read_schema(pa.py_buffer(base64.b64decode(text))):
            own = _without_views(field.type)
            columns[field.name] = wider(columns.get(field.name, own), own)
    return pa.schema(columns)


def wider(one: pa.DataType, other: pa.DataType) -> pa.DataType:
    if one == other:
        return one
    one, other = _undictionaried(one), _undictionaried(other)
    for a, b in (one, other), (other, one):
        if types.is_timestamp(a) and types.is_date(b):
            return a
        if types.is_timestamp(a) and types.is_timestamp(b) and a.tz != b.tz:
            return wider(pa.timestamp(a.unit, "UTC"), pa.timestamp(b.unit, "UTC"))
        # pyarrow would take int64, which holds only half of them.
        if a == pa.uint64() and types.is_signed_integer(b):
            return pa.decimal128(20)
        if getattr(a, "storage_type", None) == b:
            return a
    try:
        schemas = [pa.schema({"": one}), pa.schema({"": other})]
        return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except (pa.ArrowTypeError, pa.ArrowInvalid):
        return pa.large_string()


def is_text(of: pa.DataType) -> bool:
    return _undictionaried(of) in (pa.string(), pa.large_string())


def plain(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """The same values, in a layout that all of pyarrow's functions take."""
    return _cast(column, _without_views(_undictionaried(column.type)))


def selected(table: pa.Table, rows: pa.BooleanArray) -> pa.Table:
    columns = [_cast(column, _without_views(column.type)) for column in table.columns]
    return pa.Table.from_arrays(columns, table.column_names).filter(rows)


def conform(tables: Iterable[pa.Table], schema: pa.Schema) -> pa.Table:
    """Joins tables under a schema. A column that one lacks is null."""

    def fit(table: pa.Table, field: pa.Field) -> pa.Array | pa.ChunkedArray:
        if field.name not in table.schema.names:
            return pa.nulls(table.num_rows, field.type)
        try:
            return _cast(table[field.name], field.type)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise ValueError(
                f"the files' types of {field.name!r} have none in common that holds every value; "
                f"leave it out with columns=: {error}"
            ) from error

    fitted = [pa.Table.from_arrays([fit(t, f) for f in schema], schema=schema) for t in tables]
    return pa.concat_tables(fitted) if fitted else pa.Table.from_batches([], schema)


def _cast(column: pa.Array | pa.ChunkedArray, to: pa.DataType) -> pa.Array | pa.ChunkedArray:
    return column if column.type == to else column.cast(to)


def _undictionaried(of: pa.DataType) -> pa.DataType:
    return of.value_type if types.is_dictionary(of) else of


def _without_views(of: pa.DataType) -> pa.DataType:
    """pyarrow cannot filter views."""

    def inner(field: pa.Field) -> pa.Field:
        return field.with_type(_without_views(field.type))

    if types.is_string_view(of):
        return pa.large_string()
    if types.is_binary_view(of):
        return pa.large_binary()
    if types.is_struct(of):
        return pa.struct(map(inner, of))
    if types.is_list(of):
        return pa.list_(inner(of.value_field))
    if types.is_large_list(of):
        return pa.large_list(inner(of.value_field))
    if types.is_map(of):
        return pa.map_(inner(of.key_field), inner(of.item_field), of.keys_sorted)
    return of

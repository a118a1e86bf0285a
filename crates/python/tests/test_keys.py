"""Equal values are one key, whatever holds them."""

import datetime as dt
import enum
import struct
import sys
import tracemalloc
import uuid
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import cribble


def build(keys: Any) -> cribble.Filter:
    """So exact that any other key would show in its bytes, and no stranger passes."""
    return cribble.build(keys, family="classic", fpr=1e-9)


def assert_same_keys(column: Any, values: list[Any]) -> None:
    assert bytes(build(column)) == bytes(build(values))
    members = build(values[::2])
    mask = members.contains(column)
    assert mask.dtype == np.bool_
    assert mask.tolist() == [value in members for value in values]
    assert mask.tolist() == [value in values[::2] for value in values]


def assert_same_rows(frame: Any, rows: list[Any]) -> None:
    """A filter stores the names of a frame's columns, so its bytes are not those of tuples."""
    built, plain = build(frame), build(rows)
    assert [kinds for _, kinds in built.key_columns] == [kinds for _, kinds in plain.key_columns]
    assert built.key_count == plain.key_count
    assert built.contains(rows).all()
    assert build(rows[::2]).contains(frame).tolist() == [row in rows[::2] for row in rows]


class Colour(enum.IntEnum):
    RED = 5


class Fruit(enum.StrEnum):
    APPLE = "äpple"


NOON = dt.datetime(2024, 2, 29, 12)
EAST = dt.timezone(dt.timedelta(hours=2))
ID = uuid.UUID(int=2**100 + 7)

EQUAL: list[list[Any]] = [
    [
        5,
        np.int32(5),
        np.int64(5),
        np.uint8(5),
        5.0,
        np.float16(5),
        Decimal("5.00"),
        Colour.RED,
        (5,),
    ],
    [-5, np.int8(-5), np.int64(-5), pa.scalar(-5), struct.pack("<q", -5)],
    [0, 0.0, -0.0, False, np.False_, Decimal("-0")],
    [2**64 - 1, np.uint64(2**64 - 1), Decimal(2**64 - 1)],
    [2**70, float(2**70), Decimal(2**70)],
    [10**30 + 1, Decimal(10**30 + 1)],
    [-(10**400), Decimal("-1e400")],
    [2.5, np.float32(2.5), np.float64(2.5), Decimal("2.50")],
    [0.1, Decimal.from_float(0.1)],
    [Decimal("0.1"), Decimal("0.100")],
    [float("nan"), -float("nan"), np.float32("nan"), Decimal("nan")],
    ["äpple", "äpple".encode(), np.str_("äpple"), bytearray("äpple".encode()), Fruit.APPLE],
    [b"", "", memoryview(b"")],
    [ID, ID.bytes],
    [NOON, NOON.replace(hour=14, tzinfo=EAST), np.datetime64("2024-02-29T12"), pd.Timestamp(NOON)],
    [pd.Timestamp(1234567891, tz=EAST), np.datetime64(1234567891, "ns")],
    [dt.date.max, dt.datetime(9999, 12, 31), np.datetime64("9999-12-31")],
    [dt.timedelta(hours=1), dt.time(1), np.timedelta64(60, "m"), pd.Timedelta("1h")],
    [("a", 1), (b"a", 1.0)],
    [(1, "a")],
]


@pytest.mark.parametrize("equal", EQUAL, ids=lambda equal: repr(equal[0])[:20])
def test_equal_values_are_one_key_and_others_are_not(equal: list[Any]) -> None:
    # This kind of filter may be asked for any kind of key.
    members = cribble.MutableFilter(100, fpr=1e-6)
    members.add(equal[0])
    assert all(value in members.freeze() for value in equal)
    for group in EQUAL:
        assert [value in members for value in group] == [group is equal] * len(group)


@pytest.mark.parametrize("null", [None, pd.NA, pd.NaT, np.datetime64("NaT", "s"), (1, None)])
def test_a_null_is_no_key(null: Any) -> None:
    assert build([null]).key_count == 0
    crowded = cribble.MutableFilter(1, fixed=True)
    crowded.update(np.arange(100_000))
    assert crowded.contains(["anything", null]).tolist() == [True, False]
    assert null not in crowded
    crowded.add(None)
    assert null in crowded


NUMBERS = [3, None, -7, 100, 0, 3, None, 42, 9]
TEXTS = ["a", None, "", "longer than twelve bytes", "é", "a", None, "z"]
TIMES = [NOON, None, dt.datetime(1900, 1, 1), dt.datetime(2100, 1, 1, 0, 0, 1)]

COLUMNS: list[tuple[list[Any], Any]] = [
    *[(NUMBERS, kind) for kind in (pa.int8(), pa.int64(), pa.float32(), pa.decimal128(20, 4))],
    *[(TEXTS, kind) for kind in (pa.string(), pa.string_view())],
    ([None if text is None else text.encode() for text in TEXTS], pa.large_binary()),
    *[(TIMES, pa.timestamp(unit)) for unit in ("s", "us", "ns")],
    ([True, None, False], pa.bool_()),
    ([Decimal("19.90"), Decimal("-0.25"), None, Decimal(10**30 + 1)], pa.decimal128(38, 2)),
    ([dt.date.min, None, dt.date.max, dt.date(2000, 1, 1)], pa.date32()),
    ([dt.time(1, 2, 3, 4), dt.time(5), None], pa.time64("us")),
    ([dt.timedelta(days=-1), dt.timedelta(seconds=1), None], pa.duration("ms")),
    ([None, None, None], pa.null()),
]


@pytest.mark.parametrize(("values", "kind"), COLUMNS, ids=lambda kind: str(kind)[:20])
def test_arrow_columns_hash_as_their_values(values: list[Any], kind: Any) -> None:
    array = pa.array(values, kind)
    assert_same_keys(array, values)
    assert_same_keys(array[1:], values[1:])
    assert_same_keys(pa.chunked_array([array[:1], array[:0], array[1:]]), values)
    assert_same_keys(pa.table({"key": array})[1:], values[1:])
    assert_same_keys(pl.Series(array), values)


@pytest.mark.parametrize(
    "encode",
    [
        lambda texts: pa.array(texts).dictionary_encode(),
        lambda texts: pa.array(texts).dictionary_encode(null_encoding="encode"),
        lambda texts: pc.run_end_encode(pa.array(["-", *texts]))[1:],
        lambda texts: pl.Series(texts, dtype=pl.Categorical),
        lambda texts: pd.Series(texts),
        lambda texts: pd.Series(texts, dtype=object),
        lambda texts: pd.Categorical(texts),
        lambda texts: pd.Index(texts),
        lambda texts: np.array(texts, dtype=object),
        lambda texts: np.array(texts, dtype=np.dtypes.StringDType(na_object=None)),
        tuple,
    ],
)
def test_strings_in_other_holders(encode: Callable[[list[Any]], Any]) -> None:
    assert_same_keys(encode(TEXTS), TEXTS)


@pytest.mark.parametrize(
    "dtype",
    ["?", "i1", "u2", "i4", ">i4", "i8", "u8", "f2", "f4", ">f8", "S3", "U3", "M8[D]", ">m8[5s]"],
)
def test_numpy_arrays_hash_as_their_values(dtype: str) -> None:
    array = np.arange(101).astype(dtype)
    misaligned = np.frombuffer(b"x" + array.tobytes(), dtype, offset=1)
    for view in (array, array[::-3], array[:0], misaligned):
        assert_same_keys(view, view.tolist())
    masked = np.ma.masked_array(array, np.arange(101) % 3 == 1)
    assert_same_keys(masked, masked.tolist())


def test_missing_values_of_numpy_and_pandas_are_nulls() -> None:
    assert_same_keys(np.array(TIMES, "M8[us]"), TIMES)
    assert_same_keys(pd.Series(TIMES).dt.tz_localize("UTC"), TIMES)
    assert_same_keys(pd.Series(NUMBERS), NUMBERS)
    assert_same_keys(pd.Series(NUMBERS, dtype="Int16"), NUMBERS)


def test_pandas_needs_no_pyarrow(monkeypatch: pytest.MonkeyPatch) -> None:
    large = [2**62 + 1, None, 2**62 + 2]
    columns: list[tuple[Any, list[Any]]] = [
        (pd.Series(large, dtype="Int64"), large),
        (pd.Series(TEXTS, dtype="category"), TEXTS),
        (pd.Series(TIMES).dt.tz_localize("UTC"), TIMES),
    ]
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    for column, values in columns:
        assert_same_keys(column, values)


def test_polars_columns_that_arrow_has_no_type_for() -> None:
    ids, wide = [uuid.UUID(int=7), ID, None], [2**100 + 1, -5, None]
    assert_same_keys(pl.Series(ids, dtype=pl.Object), ids)
    assert_same_keys(pl.Series(wide, dtype=pl.Int128), wide)
    table = pl.DataFrame([pl.Series("id", ids, dtype=pl.Object), pl.Series("n", [1, 2, 3])])
    assert_same_rows(table, [(ids[0], 1), (ID, 2), (None, 3)])


def test_long_collections_are_read_in_pieces() -> None:
    numbers = np.arange(300_002)[::2]
    members = build(range(0, 300_000, 6))
    for keys in (numbers, iter(numbers.tolist()), numbers.astype(object)):
        assert np.array_equal(members.contains(keys), (numbers % 6 == 0) & (numbers < 300_000))


def test_a_table_is_a_key_of_its_columns() -> None:
    rows: list[Any] = [("a", 1), ("b", 1), ("c", None), ("a", 2)]
    table = pa.table({"name": ["a", "b", "c", "a"], "year": [1, 1, None, 2]})
    shuffled_index = table.to_pandas().set_axis([9, 2, 5, 1])
    for keys in (table, table.to_batches()[0], pl.DataFrame(table), shuffled_index):
        assert_same_rows(keys, rows)
    assert_same_rows(pd.MultiIndex.from_frame(shuffled_index), rows)
    assert_same_rows(duckdb.from_arrow(table), rows)
    assert_same_keys(pd.MultiIndex.from_tuples(rows), rows)


def test_a_numpy_array_is_not_copied() -> None:
    members, numbers = build([1, NOON]), np.arange(600_000)
    for array in (numbers, numbers[::-1], numbers.view("M8[ns]")):
        tracemalloc.start()
        members.contains(array)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert peak < numbers.nbytes / 2


@pytest.mark.parametrize(
    ("keys", "name"),
    [
        ([object()], "object"),
        ([[1]], "list"),
        ([(1, 2j)], "complex"),
        (np.array([2j]), "complex128"),
        (np.zeros(1, "M8[ps]"), r"datetime64\[ps\]"),
        (pa.array([[1]]), "List"),
        (pa.table({"a": [1], "b": [pa.MonthDayNano([1, 2, 3])]}), "Interval"),
        ("apple", "str"),
        (b"apple", "bytes"),
        (5, "int"),
        (np.int8(5), "int8"),
    ],
)
def test_an_unsupported_type_is_named(keys: Any, name: str) -> None:
    for take in (build, build([]).contains, cribble.MutableFilter(1).update):
        with pytest.raises(TypeError, match=name):
            take(keys)


def test_values_past_a_limit_are_refused() -> None:
    deep: Any = 1
    for _ in range(100_000):
        deep = (deep,)
    with pytest.raises(RecursionError, match="32 tuples"):
        build([deep])
    for keys, why in [
        ([7**100], "76 digits"),
        ([()], "empty tuple"),
        (["\ud800"], "surrogates"),
        (np.zeros((2, 2)), "one dimension"),
    ]:
        with pytest.raises(ValueError, match=why):
            build(keys)


def test_a_stream_that_fails_builds_nothing() -> None:
    batch = pa.record_batch({"key": [1]})

    def batches() -> Any:
        yield batch
        raise OSError("the disk went away")

    with pytest.raises(ValueError, match="the disk went away"):
        build(pa.RecordBatchReader.from_batches(batch.schema, batches()))

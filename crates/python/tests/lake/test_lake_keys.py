"""Keys of every kind, and columns that differ from file to file."""

import datetime as dt
import math
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from lakes import names, numbered, write

from cribble import lake

DAY, NOON = dt.date(2026, 3, 4), dt.datetime(2026, 3, 4, 12)
ID = UUID("123e4567-e89b-12d3-a456-426614174000")

# A type, a value and another, and other spellings of the first.
KINDS: list[tuple[pa.DataType, Any, Any, list[Any]]] = [
    (pa.int8(), -5, 6, ["-5", -5.0, Decimal(-5), np.int64(-5)]),
    (pa.uint64(), 2**64 - 1, 0, [str(2**64 - 1)]),
    (pa.float16(), 0.5, 1.5, ["0.5"]),
    (pa.float32(), 0.25, 1.5, ["2.5e-1", Decimal("0.25")]),
    (pa.float64(), 0.0, 0.1, [-0.0, 0, "-0"]),
    (pa.decimal128(9, 2), Decimal("1.10"), Decimal(2), ["1.1", Decimal("1.100")]),
    (pa.decimal256(50, 0), Decimal(10**45 + 1), Decimal(2), [10**45 + 1]),
    (pa.bool_(), True, False, [1]),
    (pa.string(), "é", "", ["é".encode(), np.str_("é")]),
    (pa.large_string(), "2026-03-04", "2026-03-05", []),
    (pa.string_view(), "a long enough text", "b", []),
    (pa.dictionary(pa.int8(), pa.string()), "a", "b", []),
    (pa.binary(), b"\xff\0", b"", [bytearray(b"\xff\0")]),
    (pa.binary(2), b"ab", b"cd", ["ab"]),
    (pa.uuid(), ID, UUID(int=1), [str(ID), str(ID).upper(), ID.bytes]),
    (pa.date32(), DAY, dt.date.max, ["2026-03-04", dt.datetime(2026, 3, 4), np.datetime64(DAY)]),
    (pa.timestamp("ms"), NOON, dt.datetime(1, 1, 1), ["2026-03-04 12:00:00"]),
    (pa.timestamp("ns", "UTC"), NOON, dt.datetime(1970, 1, 1), ["2026-03-04 14:00:00+02"]),
    (pa.time64("us"), dt.time(12), dt.time(13), ["12:00:00"]),
    (pa.duration("s"), dt.timedelta(1), dt.timedelta(2), [np.timedelta64(24, "h")]),
]


@pytest.mark.parametrize(
    ("of", "value", "other", "spellings"), KINDS, ids=[str(k[0]) for k in KINDS]
)
def test_every_kind(
    tmp_path: Path, of: pa.DataType, value: Any, other: Any, spellings: list[Any]
) -> None:
    write(tmp_path / "a.parquet", key=pa.array([other, None, value], of), row=[0, 1, 2])
    write(tmp_path / "b.parquet", key=pa.array([other], of), row=[3])
    index = lake.index(tmp_path, ["key"])
    for keys in [pa.array([value], of), *([key] for key in [value, *spellings])]:
        assert names(index.files("key", keys)) == ["a"], keys
        assert index.read("key", keys)["row"].to_pylist() == [2], keys
    assert names(index.files("key", [None])) == ["a"]
    assert index.read("key", [None, other])["row"].to_pylist() == [0, 1, 3]
    write(tmp_path / "c.parquet", key=pa.array([value, other], of), row=[4, 5])
    for key in [value, *spellings]:
        assert index.read("key", [key])["row"].to_pylist() == [2, 4], key


def test_keys_come_in_any_collection(tmp_path: Path) -> None:
    numbered(tmp_path, range(3))
    index, ids = lake.index(tmp_path, ["id", "name"]), [7, 211]
    for column, keys in ("id", ids), ("name", [f"user {id}" for id in ids]):
        table = pa.table({"k": keys})
        for collection in [
            set(keys),
            iter(keys),
            np.array(keys),
            pd.Series(keys),
            pd.DataFrame({"k": keys}),
            pl.Series(keys),
            pl.DataFrame({"k": keys}),
            table,
            table["k"],
            table.to_reader(),
            duckdb.from_arrow(table),
        ]:
            assert index.read(column, collection)["id"].to_pylist() == ids, type(collection)
    assert index.read("id", []).schema == index.read("id", ids).schema
    assert index.read("id", range(-5000, 5000), columns=["name"]).shape == (300, 1)


def test_a_key_of_another_kind_is_an_error(tmp_path: Path) -> None:
    write(tmp_path / "a.parquet", id=[123], text=["123"], at=[NOON], tags=[[1]])
    index = lake.index(tmp_path, ["id", "text", "at"])
    for column, key, message in [
        ("text", 123, "'text' holds text, and was asked for number"),
        ("at", 1772625600, "'at' holds instant, and was asked for number"),
        ("id", DAY, "'id' holds number, and was asked for instant"),
        ("id", (1, 2), "one column"),
    ]:
        with pytest.raises(TypeError, match=message):
            index.files(column, [key])
    with pytest.raises(ValueError, match="abc"):
        index.files("id", ["abc"])
    with pytest.raises(TypeError, match="put it in a list"):
        index.files("text", "123")
    with pytest.raises(TypeError, match=r"'tags' cannot be indexed.*list"):
        lake.index(tmp_path, ["tags"])


def test_values_that_share_a_hash_are_told_apart(tmp_path: Path) -> None:
    write(tmp_path / "a.parquet", id=[-1, np.float64(0.5).view(np.int64)])
    index = lake.index(tmp_path, ["id"])
    assert names(index.files("id", [2**64 - 1])) == names(index.files("id", [0.5])) == ["a"]
    assert index.read("id", [2**64 - 1, 0.5]).num_rows == 0


def test_nulls_and_nans(tmp_path: Path) -> None:
    for row, value in enumerate([1.0, None, math.nan]):
        write(tmp_path / f"{row}.parquet", x=pa.array([value], pa.float64()), row=[row])
    write(tmp_path / "3.parquet", x=pa.nulls(1), row=[3])
    index = lake.index(tmp_path, ["x"])
    assert names(index.files("x", [1])) == ["0"]
    assert index.read("x", [None])["row"].to_pylist() == [1, 3]
    assert index.read("x", [math.nan])["row"].to_pylist() == [2, 3]
    assert index.read("x", np.array([math.nan]))["row"].to_pylist() == [2, 3]
    assert index.read("x", pd.Series([math.nan]))["row"].to_pylist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("old", "new", "key", "widest"),
    [
        (pa.array([7], pa.int8()), pa.array([7, 2**40]), 7, pa.int64()),
        (pa.array([7], pa.int32()), pa.array([7, 0.5]), 7, pa.float64()),
        (pa.array([7]), pa.array([7, 2**63], pa.uint64()), 7, pa.decimal128(20)),
        (pa.array([Decimal("7.0")]), pa.array(map(Decimal, ["7", "0.25"])), 7, pa.decimal128(3, 2)),
        (pa.array([DAY]), pa.array([dt.datetime(2026, 3, 4), NOON]), DAY, pa.timestamp("us")),
        (pa.array(["a"]).dictionary_encode(), pa.array(["a", "b"]), "a", pa.string()),
        (pa.array([7]), pa.array(["7", "seven"]), "7", pa.large_string()),
    ],
)
def test_a_type_that_widens(
    tmp_path: Path, old: pa.Array, new: pa.Array, key: Any, widest: pa.DataType
) -> None:
    write(tmp_path / "old.parquet", key=old)
    lake.index(tmp_path, ["key"])
    write(tmp_path / "new.parquet", key=new)
    found = lake.open(tmp_path).read("key", [key])
    assert (found.num_rows, found.schema.types) == (2, [widest])
    index = lake.index(tmp_path)
    assert index.read("key", [key]) == found
    assert names(index.files("key", new[1:])) == ["new"]
    assert index.read("key", new[1:])["key"].to_pylist() == new[1:].to_pylist()


def test_columns_are_matched_by_name(tmp_path: Path) -> None:
    write(tmp_path / "a.parquet", id=[1], other=[2])
    write(tmp_path / "b.parquet", other=[1], id=[2], added=["x"])
    write(tmp_path / "renamed.parquet", ID=[1], other=[3])
    index = lake.index(tmp_path, ["id"])
    assert names(index.files("id", [1])) == ["a", "renamed"]
    assert index.read("id", [1]).to_pylist() == [{"id": 1, "other": 2, "added": None, "ID": None}]
    assert index.read("id", [None])["other"].to_pylist() == [3]


def test_sparks_timestamps_past_2262(tmp_path: Path) -> None:
    never = dt.datetime(9999, 12, 31)
    table = pa.table({"until": [NOON, never]})
    pq.write_table(table, tmp_path / "a.parquet", use_deprecated_int96_timestamps=True)
    assert lake.index(tmp_path, ["until"]).read("until", [never]).to_pylist() == [{"until": never}]


def test_hive_partitions(tmp_path: Path) -> None:
    table = pa.table(
        {
            "id": range(4),
            "year": pa.array([2025, 2026, 2026, None], pa.int32()),
            "city": ["São Paulo/SP", "007", "7", "2026-03-04"],
        }
    )
    layout = {"partitioning": ["year", "city"], "partitioning_flavor": "hive"}
    ds.write_dataset(table, tmp_path, format="parquet", **layout)
    index = lake.index(tmp_path, ["id", "year", "city"])
    assert index.read("id", range(4)).sort_by("id") == table
    for column, key, ids in [
        ("year", 2026, [1, 2]),
        ("year", "2.025e3", [0]),
        ("year", None, [3]),
        ("year", 1999, []),
        ("city", "São Paulo/SP", [0]),
        ("city", "7", [2]),
        ("city", 7, [1, 2]),
        ("city", DAY, [3]),
    ]:
        assert len(index.files(column, [key])) == len(ids)
        assert index.read(column, [key])["id"].to_pylist() == ids
    assert index.read("year", [2026], columns=["city"])["city"].to_pylist() == ["007", "7"]


@pytest.mark.parametrize(
    ("folders", "found", "refused"),
    [
        (["2026-03-04 10%3A00%3A00.000000", "2026-03-05"], "2026-03-04T10:00:00", 1772618400),
        (["07", "12"], "7", DAY),
        (["1", "1.5"], "1.0", DAY),
    ],
)
def test_a_partition_is_found_however_its_value_is_spelled(
    tmp_path: Path, folders: list[str], found: str, refused: object
) -> None:
    for number, folder in enumerate(folders):
        (tmp_path / f"k={folder}").mkdir()
        pq.write_table(pa.table({"id": [number]}), tmp_path / f"k={folder}" / "0.parquet")
    index = lake.index(tmp_path, ["k"])
    assert index.read("k", [found, "neither"])["id"].to_pylist() == [0]
    with pytest.raises(TypeError, match="was asked for"):
        index.files("k", [refused])


def test_a_uuid_is_found_in_a_column_of_its_bytes(tmp_path: Path) -> None:
    ids = [UUID(int=7), UUID(int=8)]
    table = pa.table({"k": pa.array([one.bytes for one in ids], pa.binary(16))})
    pq.write_table(table, tmp_path / "0.parquet")
    index = lake.index(tmp_path, ["k"])
    for key in (ids[0], str(ids[0]), ids[0].bytes):
        assert index.read("k", [key]) == table.slice(0, 1)


def test_a_masked_key_is_a_null(tmp_path: Path) -> None:
    pq.write_table(pa.table({"k": [5, 6, None]}), tmp_path / "0.parquet")
    keys = np.ma.array([5, 6], mask=[False, True])
    assert lake.index(tmp_path, ["k"]).read("k", keys)["k"].to_pylist() == [5, None]

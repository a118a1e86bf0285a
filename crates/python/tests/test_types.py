"""Every type of numpy, pandas, pyarrow, Polars and DuckDB has the key of the plain Python value,
as a column, in a frame and as a scalar, or is refused by name."""

import datetime as dt
import uuid
from collections.abc import Iterator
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

ID = uuid.UUID(int=2**100 + 7)
DAY = dt.date(2026, 3, 4)
NOON = dt.datetime(2026, 3, 4, 12, 0, 1)
UTC_NOON = NOON.replace(tzinfo=dt.UTC)
# Python's own times have no nanoseconds.
FINE = np.datetime64("2026-03-04T12:00:01.000000007")
FINE_SPAN = np.timedelta64(1_000_000_007, "ns")
SECONDS = dt.timedelta(seconds=90)
PRICE = Decimal("19.90")


def build(keys: Any) -> cribble.Filter:
    return cribble.build(keys, family="classic", fpr=1e-9)


def check(value: Any, columns: list[Any], frames: list[Any], scalars: list[Any]) -> None:
    """Each column holds the value alone. Each frame holds it and then the number 1."""
    lone, row = build([value]), build([(value, 1)])
    for column in [*columns, *([scalar] for scalar in scalars)]:
        assert bytes(build(column)) == bytes(lone)
        assert lone.contains(column).all()
    for frame in frames:
        assert build(frame).key_columns[0][1] == lone.key_columns[0][1]
        assert (value, 1) in build(frame)
        assert row.contains(frame).all()


def check_refused(name: str, *collections: Any) -> None:
    for keys in collections:
        for take in (build, build([]).contains, cribble.MutableFilter(1).update):
            with pytest.raises(TypeError, match=f"(?i){name}"):
                take(keys)


def pandas_frames(column: Any) -> Iterator[Any]:
    """One that goes through Arrow if it can, and one that is read as objects."""
    for dtype in (int, object):
        yield pd.DataFrame({"key": column, "other": pd.Series([1], dtype=dtype)})


def polars_frames(column: pl.Series) -> Iterator[Any]:
    for dtype in (pl.Int8, pl.Int128):
        frame = pl.DataFrame([column.alias("key"), pl.Series("other", [1], dtype)])
        yield frame
        if column.dtype != pl.Object:
            yield frame.to_struct()


NUMPY: list[tuple[str, Any]] = [
    ("?", True),
    *[(code, -100) for code in [*"bhilq", ">i4"]],
    *[(code, 200) for code in "BHILQ"],
    ("u8", 2**64 - 1),
    *[(code, 2.5) for code in [*"efd", ">f8"]],
    *[(code, "é\0x") for code in "UTO"],
    ("S", b"a\0b"),
    *[(f"M8[{unit}]", dt.date(1970, 1, 1)) for unit in "YMW"],
    ("M8[D]", DAY),
    *[(f"M8[{unit}]", NOON.replace(second=0)) for unit in ("h", "m")],
    *[(f"M8[{unit}]", NOON) for unit in ("s", "ms", "us")],
    ("M8[ns]", FINE),
    *[(f"m8[{unit}]", dt.timedelta(7)) for unit in ("W", "D", "h", "m", "s", "ms", "us")],
    ("m8[ns]", FINE_SPAN),
]


@pytest.mark.parametrize(("dtype", "value"), NUMPY, ids=[dtype for dtype, _ in NUMPY])
def test_numpy(dtype: str, value: Any) -> None:
    array = np.array([value], dtype)
    check(value, [array, pd.Series(array)], list(pandas_frames(array)), [array[0]])


@pytest.mark.parametrize("dtype", ["g", "F", "D", "G", "V4", "i4,i4", "M8[ps]", "m8[M]"])
def test_numpy_types_that_are_refused(dtype: str) -> None:
    array = np.zeros(1, dtype)
    if array.dtype != np.float64:
        check_refused("cannot be keys", array, [array[0]])


PANDAS: list[tuple[Any, Any]] = [
    ("boolean", True),
    *[(f"Int{bits}", -100) for bits in (8, 16, 32, 64)],
    *[(f"UInt{bits}", 200) for bits in (8, 16, 32, 64)],
    ("Float32", 2.5),
    ("Float64", 0.1),
    *[(dtype, "é") for dtype in ("str", "string[python]", "string[pyarrow]", "category")],
    ("datetime64[s, Asia/Tokyo]", UTC_NOON),
    ("datetime64[ns, UTC]", FINE),
    ("Sparse[int64]", 2**62 + 1),
    ("category", 2**100 + 1),
    *[(object, value) for value in (2**100 + 1, PRICE, ID, b"a", pd.Timestamp(FINE), dt.time(1))],
]


@pytest.mark.parametrize(("dtype", "value"), PANDAS, ids=str)
def test_pandas(dtype: Any, value: Any) -> None:
    series = pd.Series([value], dtype=dtype)
    columns = [series, series.array, series.to_frame(), pd.Index(series, dtype=series.dtype)]
    check(value, columns, list(pandas_frames(series)), [series[0]])


@pytest.mark.parametrize(
    "values",
    [
        [DAY, NOON],
        [NOON, pd.Timestamp(FINE)],
        [dt.timedelta(1), pd.Timedelta(FINE_SPAN)],
        [np.float32(0.1), 0.3, 2**53 + 1],
        [PRICE, 1, "a", b"b", ID],
    ],
    ids=str,
)
def test_no_object_of_a_pandas_column_is_cut_to_fit_the_others(values: list[Any]) -> None:
    series = pd.Series(values, dtype=object)
    categories = pd.Categorical.from_codes(range(len(values)), pd.Index(values, dtype=object))
    for keys in (series, series.to_frame(), categories, pd.DataFrame({"key": categories})):
        assert bytes(build(keys)) == bytes(build(values))
    frame = pd.DataFrame({"key": series, "other": 1})
    assert build(frame).contains([(value, 1) for value in values]).all()


@pytest.mark.parametrize(
    ("name", "index"),
    [
        ("period", pd.period_range("2026", periods=1, freq="M")),
        ("interval", pd.interval_range(0, 1)),
    ],
)
def test_pandas_types_that_are_refused(name: str, index: Any) -> None:
    categories = pd.Categorical(index)
    check_refused(name, index, categories, [index[0]], *pandas_frames(index))
    check_refused(name, pa.array(categories), *pandas_frames(categories))


PYARROW: list[tuple[Any, Any]] = [
    (pa.null(), None),
    (pa.bool_(), True),
    *[(kind(), -100) for kind in (pa.int8, pa.int16, pa.int32, pa.int64)],
    *[(kind(), 200) for kind in (pa.uint8, pa.uint16, pa.uint32, pa.uint64)],
    *[(kind(), 2.5) for kind in (pa.float16, pa.float32, pa.float64)],
    *[(kind(9, 3), PRICE) for kind in (pa.decimal32, pa.decimal64, pa.decimal128, pa.decimal256)],
    *[(kind(), "é") for kind in (pa.string, pa.large_string, pa.string_view)],
    *[(kind, b"ab") for kind in (pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(2))],
    *[(kind(), DAY) for kind in (pa.date32, pa.date64)],
    *[(pa.timestamp(unit), NOON) for unit in ("s", "ms", "us")],
    (pa.timestamp("us", "Asia/Tokyo"), UTC_NOON),
    (pa.timestamp("ns"), FINE),
    *[(kind, dt.time(1, 2, 3)) for kind in (pa.time32("s"), pa.time32("ms"), pa.time64("us"))],
    (pa.time64("ns"), FINE_SPAN),
    *[(pa.duration(unit), SECONDS) for unit in ("s", "ms", "us")],
    (pa.duration("ns"), FINE_SPAN),
    (pa.uuid(), ID),
    (pa.json_(), '{"a": 1}'),
    (pa.bool8(), True),
]


@pytest.mark.parametrize(("kind", "value"), PYARROW, ids=str)
def test_pyarrow(kind: Any, value: Any) -> None:
    if kind == pa.bool8():
        array = pa.ExtensionArray.from_storage(kind, pa.array([7], pa.int8()))
    else:
        array = pa.array([1_000_000_007 if value is FINE_SPAN else value], kind)
    arrays = [
        array,
        pa.DictionaryArray.from_arrays([0], array),
        pa.RunEndEncodedArray.from_arrays([1], array),
    ]
    frames = [pa.table({"key": array, "other": [1]}) for array in arrays]
    series = pd.Series(pd.arrays.ArrowExtensionArray(array))
    columns = [*arrays, *(pa.chunked_array([array]) for array in arrays), series]
    check(value, columns, [*frames, *pandas_frames(series)], [array[0] for array in arrays])


OPAQUE = pa.opaque(pa.int8(), "level", "acme")
TENSOR = pa.fixed_shape_tensor(pa.int8(), [1])


@pytest.mark.parametrize(
    ("name", "array"),
    [
        *[("list", pa.array([[1]], kind(pa.int8()))) for kind in (pa.list_, pa.large_list)],
        *[
            ("list", pa.array([[1]], kind(pa.int8())))
            for kind in (pa.list_view, pa.large_list_view)
        ],
        ("list", pa.array([[1]], pa.list_(pa.int8(), 1))),
        ("map", pa.array([[(1, 2)]], pa.map_(pa.int8(), pa.int8()))),
        ("union", pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([[1]])])),
        ("interval", pa.array([pa.MonthDayNano([1, 2, 3])])),
        ("level", pa.ExtensionArray.from_storage(OPAQUE, pa.array([1], pa.int8()))),
        ("tensor", pa.ExtensionArray.from_storage(TENSOR, pa.array([[1]], TENSOR.storage_type))),
    ],
)
def test_pyarrow_types_that_are_refused(name: str, array: Any) -> None:
    encoded = pa.DictionaryArray.from_arrays([0], array)
    check_refused(name, array, encoded, pa.table({"key": encoded, "other": [1]}))
    check_refused("cannot be a key", [array[0]])


def test_a_struct_is_a_tuple() -> None:
    inner = pc.make_struct(["a"], [DAY], field_names=["b", "c"])
    assert (1, ("a", DAY)) in build(pc.make_struct([1], inner, field_names=["a", "s"]))


POLARS: list[tuple[Any, Any]] = [
    (pl.Null, None),
    (pl.Boolean, True),
    *[(kind, -100) for kind in (pl.Int8, pl.Int16, pl.Int32, pl.Int64)],
    *[(kind, 200) for kind in (pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64)],
    (pl.Int128, -(2**100) - 1),
    (pl.UInt128, 2**128 - 1),
    *[(kind, 2.5) for kind in (pl.Float16, pl.Float32, pl.Float64)],
    (pl.Decimal(9, 3), PRICE),
    *[(kind, "é") for kind in (pl.String, pl.Categorical, pl.Enum(["a", "é"]))],
    (pl.Binary, b"ab"),
    (pl.Date, DAY),
    *[(pl.Datetime(unit), NOON) for unit in ("ms", "us")],
    (pl.Datetime("us", "Asia/Tokyo"), UTC_NOON),
    (pl.Datetime("ns"), FINE),
    *[(pl.Duration(unit), SECONDS) for unit in ("ms", "us")],
    (pl.Duration("ns"), FINE_SPAN),
    (pl.Time, FINE_SPAN),
    (pl.Object, ID),
]


@pytest.mark.parametrize(("dtype", "value"), POLARS, ids=str)
def test_polars(dtype: Any, value: Any) -> None:
    # Polars' scalars are Python's own, so they cannot have nanoseconds.
    if isinstance(value, np.generic):
        series, scalars = pl.Series(np.array([value]).view(np.int64)).cast(dtype), []
    else:
        series = pl.Series([value], dtype=dtype)
        scalars = [series[0]]
    check(value, [series, series.to_frame()], list(polars_frames(series)), scalars)


@pytest.mark.parametrize(
    ("name", "series"),
    [
        ("list", pl.Series([[1]])),
        ("list", pl.Series([[1]], dtype=pl.Array(pl.Int8, 1))),
        ("map|dict", pl.Series([{1: 2}], dtype=pl.Map(pl.Int8, pl.Int8))),
        ("acme", pl.Series([1]).ext.to(pl.Extension("acme.level", pl.Int64))),
    ],
    ids=["List", "Array", "Map", "Extension"],
)
def test_polars_types_that_are_refused(name: str, series: pl.Series) -> None:
    check_refused(f"{name}|Series", series, *polars_frames(series))


DUCKDB: dict[str, Any] = {
    "NULL": None,
    "BOOLEAN": True,
    **dict.fromkeys(["TINYINT", "SMALLINT", "INTEGER", "BIGINT"], -100),
    **dict.fromkeys(["UTINYINT", "USMALLINT", "UINTEGER", "UBIGINT"], 200),
    "HUGEINT": 1 - 2**127,
    "UHUGEINT": 2**128 - 1,
    "BIGNUM": -(3**120),
    "FLOAT": 2.5,
    "DOUBLE": 0.1,
    "DECIMAL(9, 3)": PRICE,
    **dict.fromkeys(["VARCHAR", "ENUM('a', '101')", "BIT", "JSON"], "101"),
    "BLOB": b"ab",
    "DATE": DAY,
    **dict.fromkeys(["TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS"], NOON),
    "TIMESTAMP WITH TIME ZONE": UTC_NOON,
    "TIMESTAMP_NS": FINE,
    "TIMESTAMPTZ_NS": FINE,
    "TIME": dt.time(1, 2, 3),
    "TIME_NS": FINE_SPAN,
}

DUCKDB_REFUSED = {
    "INTERVAL": ("INTERVAL 1 DAY", "interval"),
    "LIST": ("[1]", "list"),
    "ARRAY": ("[1]::INT[1]", "list"),
    "MAP": ("MAP {1: 2}", "map"),
    "UNION": ("union_value(a := 1)", "union"),
    "VARIANT": ("1::VARIANT", "variant"),
    "GEOMETRY": ("'POINT(1 2)'::GEOMETRY", "geoarrow"),
}


@pytest.fixture(scope="module", params=[False, True], ids=["default", "lossless"])
def db(request: pytest.FixtureRequest) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"arrow_lossless_conversion": request.param})
    return connection.execute("SET TimeZone = 'UTC'")


@pytest.mark.parametrize("kind", DUCKDB)
def test_duckdb(db: duckdb.DuckDBPyConnection, kind: str) -> None:
    value = DUCKDB[kind]
    text = {"BLOB": "ab", "TIME_NS": "00:00:01.000000007"}.get(kind, value)
    sql = "NULL" if value is None else f"'{text}'::{kind}"
    # Its scalars are Python's own. It gives a BIGNUM as text, and needs pytz for a zone.
    is_plain = not isinstance(value, np.generic) and kind != "BIGNUM" and "ZONE" not in kind
    scalars = [row[0] for row in db.sql(f"SELECT {sql}").fetchall()] if is_plain else []
    check(value, [db.sql(f"SELECT {sql}")], [db.sql(f"SELECT {sql}, 1")], scalars)


def test_duckdb_types_with_a_form_of_their_own(db: duckdb.DuckDBPyConnection) -> None:
    assert build([ID]).contains(db.sql(f"SELECT '{ID}'::UUID")).all()
    assert str(ID) in build(db.sql(f"SELECT '{ID}'::UUID"))
    for sql in ("SELECT (1, 'a')", "SELECT {'n': 1, 's': 'a'}"):
        assert (1, "a") in build(db.sql(sql))
    zoned = db.sql("SELECT '01:02:03+02'::TIMETZ")
    if db.sql("SELECT current_setting('arrow_lossless_conversion')").fetchall() == [(True,)]:
        check_refused("time_tz", zoned)
    else:
        assert zoned.fetchall()[0][0] in build(zoned)
    check_refused("bignum", db.sql(f"SELECT '{3**200}'::BIGNUM"))
    for sql, name in DUCKDB_REFUSED.values():
        check_refused(name, db.sql(f"SELECT {sql}"), db.sql(f"SELECT {sql}, 1"))


def test_no_type_of_duckdb_or_polars_is_left_out() -> None:
    tried = {kind.split("(")[0] for kind in [*DUCKDB, *DUCKDB_REFUSED]}
    tried |= {"UUID", "STRUCT", "TUPLE", "TIME WITH TIME ZONE"}
    kinds = duckdb.connect().execute("SELECT logical_type FROM duckdb_types()").fetchall()
    # TYPE is the type of types, which no column has.
    assert {kind for (kind,) in kinds} - tried == {"TYPE"}

    classes = [it for it in vars(pl).values() if isinstance(it, type)]
    names = {it.__name__ for it in classes if issubclass(it, pl.DataType)}
    names -= {dtype.base_type().__name__ for dtype, _ in POLARS}
    abstract = {"DataType", "BaseExtension", "Unknown"}
    assert names == {"Array", "Extension", "List", "Map", "Struct"} | abstract

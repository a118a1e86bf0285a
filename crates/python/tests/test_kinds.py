"""A filter knows what went into it, so the same value is never answered no."""

import datetime as dt
import os
import subprocess
import uuid
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import cribble

ID = uuid.UUID("0f8fad5b-d9cb-469f-a165-70867728950e")
DAY = dt.date(2026, 3, 4)
EIGHT = dt.datetime(2026, 3, 4, 8)
NAN = float("nan")

Make = Callable[[Any], Any]


def point(keys: Any) -> cribble.Filter:
    return cribble.build(keys, fpr=1e-7)


def scan(keys: Any) -> cribble.ScanFilter:
    return cribble.build_scan(keys, fpr=1e-6)


def growing(keys: Any) -> cribble.MutableFilter:
    made = cribble.MutableFilter(100, fpr=1e-6)
    made.update(keys)
    return made


def frozen(keys: Any) -> cribble.Filter:
    return growing(keys).freeze()


def answers(members: Any, keys: list[Any]) -> list[bool]:
    """Those for a list, which must be those for an Arrow array and for each key too."""
    each = [key in members for key in keys]
    assert members.contains(keys).tolist() == each
    assert members.contains(pa.array(keys)).tolist() == each
    return each


SPELLINGS: list[tuple[Any, list[str], str]] = [
    (1001, ["1001", "1001.0", "1.001e3", "+1001"], "1001.5"),
    (DAY, ["2026-03-04", "2026-03-04T00:00:00Z"], "2026-03-05"),
    (EIGHT, ["2026-03-04 10:00:00+02", "2026-03-04T08:00:00"], "2026-03-04 10:00:00"),
    (dt.time(10, 30), ["10:30:00"], "10:31:00"),
    (ID, [str(ID), str(ID).upper()], str(uuid.UUID(int=1))),
]


@pytest.mark.parametrize("make", [point, scan, growing, frozen])
@pytest.mark.parametrize(("value", "same", "other"), SPELLINGS)
def test_text_is_read_as_the_kind_that_went_in(
    make: Make, value: Any, same: list[str], other: str
) -> None:
    for members in (make([value]), make(pa.array([value]))):
        assert answers(members, [*same, other]) == [True] * len(same) + [False]
        if make is growing:
            assert answers(members, ["pear"]) == [False]
            continue
        for keys in (["pear"], pa.array(["pear"])):
            with pytest.raises(ValueError, match=r"the filter holds .* \"pear\""):
                members.contains(keys)


@pytest.mark.parametrize("tenth", [0.1, np.float32(0.1), Decimal("0.1")])
def test_a_fraction_in_text_is_found_in_any_type(tenth: Any) -> None:
    assert answers(point([tenth]), ["0.1", "0.2", "7"]) == [True, False, False]
    pairs = point([(tenth, 0.3)])
    assert pairs.contains([("0.1", "0.3"), ("0.3", "0.1")]).tolist() == [True, False]
    table = pa.table({"a": ["0.1", "0.3"], "b": ["0.3", "0.1"]})
    assert pairs.contains(table).tolist() == [True, False]


def test_duckdbs_uuids_and_ranges_may_be_text() -> None:
    assert point([ID]).contains(duckdb.connect().query(f"SELECT '{ID}'::UUID")).all()
    days = scan([DAY])
    assert days.overlaps("2026-03-04", "2026-03-05")
    assert not days.overlaps("2026-03-04 00:00:00.000000001", "2026-03-04 00:00:00.000000009")
    assert scan([1]).overlaps("0.5", "1.5")
    with pytest.raises(TypeError, match="no text"):
        days.overlaps_prefix("2026-")


@pytest.mark.parametrize("make", [point, scan, frozen])
@pytest.mark.parametrize(
    ("held", "asked", "words"),
    [
        ("123", 123, "holds text.*numbers.*--type number"),
        (str(DAY), DAY, "holds text.*dates"),
        (str(ID), ID, "holds text.*UUIDs"),
        (EIGHT, 1772611200, "holds dates or timestamps.*numbers"),
        (5000, dt.timedelta(microseconds=5), "holds numbers.*durations"),
    ],
)
def test_another_kind_is_an_error_that_names_both(
    make: Make, held: Any, asked: Any, words: str
) -> None:
    members = make([held])
    for ask, keys in [
        (members.__contains__, asked),
        (members.contains, [asked]),
        (members.contains, pa.array([asked])),
    ]:
        with pytest.raises(TypeError, match=words):
            ask(keys)
    assert b"bytes" not in members
    assert not members.contains(pd.Series([NAN, NAN])).any()


@pytest.mark.parametrize("make", [point, scan, growing])
def test_an_empty_filter_says_no_to_everything(make: Make) -> None:
    for empty in (make([]), make(np.arange(0)), make(pa.array([], pa.string()))):
        assert not empty.contains([1, "pear", DAY, ID, None]).any()
    assert not point(pd.DataFrame({"a": [], "b": []})).contains([1, (1, 2, 3)]).any()


@pytest.mark.parametrize("make", [point, growing, frozen])
def test_nulls_and_nans_match_each_other_if_either_went_in(make: Make) -> None:
    holders: list[Any] = [[1, None], [1, NAN], np.array([1, NAN]), pd.Series([1, NAN])]
    holders += [pa.array([1, None]), pl.Series([1.0, NAN]), pd.DataFrame({"a": [1, NAN]})]
    for asked in holders:
        assert make([1]).contains(asked).tolist() == [True, False]
        assert all(make(held).contains(asked).all() for held in holders)


def test_a_sifted_join_in_pandas_keeps_its_rows() -> None:
    left = pd.DataFrame({"a": ["x", None, "y", "z"], "b": [1, 2, NAN, 4]})
    right = pd.DataFrame({"b": [2, NAN, 9], "a": [None, "y", "z"]})
    sifted = left[point(right).contains(left)]
    assert len(sifted) == len(left.merge(right)) == len(sifted.merge(right)) == 2
    assert [None in scan(keys) for keys in ([1], [1, None], pa.array([1, None]))] == [0, 1, 1]


FRAMES: list[Make] = [
    pa.table,
    pl.DataFrame,
    pd.DataFrame,
    lambda columns: pd.DataFrame(columns, dtype=object),
    lambda columns: duckdb.from_arrow(pa.table(columns)),
]


@pytest.mark.parametrize("make", [point, growing])
@pytest.mark.parametrize("frame", FRAMES)
def test_frames_are_matched_by_name(make: Make, frame: Make) -> None:
    members = make(frame({"a": [1, 3], "b": [2, 4]}))
    assert members.key_columns == [("a", "number"), ("b", "number")]
    assert members.contains([(1, 2), (2, 1)]).tolist() == [True, False]
    for other in FRAMES:
        assert members.contains(other({"b": [2, 3], "a": [1, 4]})).tolist() == [True, False]
    for keys in (frame({"a": [1], "c": [2]}), frame({"a": [1]}), [1], [(1, 2, 3)]):
        with pytest.raises(TypeError, match=r'the columns \["a", "b"\]'):
            members.contains(keys)
    with pytest.raises(TypeError, match="one column"):
        make([1]).contains(frame({"a": [1], "b": [2]}))
    if make is growing:
        members.update(frame({"b": [6], "a": [5]}))
        assert (5, 6) in members
        with pytest.raises(TypeError, match="the columns"):
            members.add(1)


def test_a_filter_that_changes_takes_any_kind_as_a_set_does() -> None:
    keys: list[Any] = [7, "pear", DAY, ("a", 1), ID, (1, 2, 3), b"raw", 0.5]
    for order in (keys, keys[3:] + keys[:3]):
        members = growing([])
        for key in order:
            assert key not in members
            members.add(key)
        assert members.freeze().contains(keys).all()
        assert bytes(point(order)) == bytes(point(keys))
    assert point(keys).contains(keys).all()
    assert point(keys).contains(np.array([7, 8])).tolist() == [True, False]


def test_filters_show_their_kinds() -> None:
    assert point([1, None]).key_columns == scan([1, None]).key_columns == [("", "number, null")]
    assert point(pa.array([str(DAY)])).key_columns == [("", "date as text")]
    assert (growing([1]) | growing([ID])).key_columns == [("", "number, uuid")]
    assert "(a: text; b: instant)" in repr(point(pa.table({"a": ["x"], "b": [DAY]})))


def test_a_filter_of_format_version_1_is_asked_for_what_went_into_it() -> None:
    old = cribble.MutableFilter.load(
        (Path(__file__).parents[3] / "tests/frozen/blocked-k8.filter").read_bytes()
    )
    # Such a filter has the microseconds of this time, and the number that stores this month.
    old.update([pd.Timestamp(1000), 7])
    assert old.key_columns == []
    times = pd.DataFrame({"at": pd.Series([pd.Timestamp(1001)], dtype=object)})
    assert old.freeze().contains(times).all()
    assert old.freeze().contains(pd.period_range("1970-08", periods=1, freq="M")).all()


@pytest.mark.skipif("CRIBBLE" not in os.environ, reason="CRIBBLE names the built command")
@pytest.mark.parametrize(
    ("kind", "lines", "values"),
    [
        ("text", ["pear", "2026-03-04"], ["pear", str(DAY)]),
        ("number", ["1001.0", "+7", "-2.5"], [1001, 7, -2.5]),
        ("date", ["2026-03-04"], [DAY]),
        ("timestamp", ["2026-03-04 10:00:00+02"], [EIGHT]),
        ("uuid", [str(ID).upper()], [ID]),
    ],
)
def test_the_command_builds_and_reads_the_same_file(
    kind: str, lines: list[str], values: list[Any], tmp_path: Path
) -> None:
    def run(*arguments: Any) -> str:
        command = [os.environ["CRIBBLE"], *arguments]
        return subprocess.check_output(command, input="\n".join(lines), text=True)

    theirs, ours = tmp_path / "theirs", tmp_path / "ours"
    run("build", "-", "--type", kind, "--fpr", "0.01", "-o", theirs)
    cribble.build(values).save(ours)
    assert theirs.read_bytes() == ours.read_bytes()
    assert run("query", ours).splitlines() == lines

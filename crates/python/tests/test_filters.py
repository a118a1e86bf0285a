"""The three kinds of filter: their answers, their bytes, and threads."""

import copy
import datetime as dt
import doctest
import os
import pickle
import re
import runpy
import sys
import threading
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pytest

import cribble

ROOT = Path(__file__).parents[3]
MEMBERS = np.arange(0, 20_000_000, 1000)
STRANGERS = np.arange(500, 60_000_000, 1000)


def mutable(keys: Any, capacity: int = len(MEMBERS)) -> cribble.MutableFilter:
    made = cribble.MutableFilter(capacity)
    made.update(keys)
    return made


@pytest.fixture(params=[cribble.build, mutable, cribble.build_scan])
def each(request: pytest.FixtureRequest) -> Any:
    return request.param(MEMBERS)


@pytest.mark.parametrize(
    "family", ["blocked-xor", "blocked", "ribbon", "ribbon-compact", "classic"]
)
def test_each_family_keeps_its_keys_and_its_rate(family: Any) -> None:
    members = cribble.build(MEMBERS, fpr=0.02, family=family)
    assert (members.family, members.key_count) == (family, len(MEMBERS))
    assert members.contains(MEMBERS).all()
    assert members.expected_fpr <= 0.02
    assert members.contains(STRANGERS).mean() == pytest.approx(members.expected_fpr, rel=0.15)
    assert cribble.build(MEMBERS, bits=12, family=family).nbytes == pytest.approx(30_000, rel=0.01)


def test_the_default_is_one_percent_in_the_family_that_suits_the_rate() -> None:
    assert cribble.build(MEMBERS, fpr=0.001).family == "blocked-xor"
    assert cribble.build(MEMBERS, fpr=0.0001).family == "ribbon"
    assert cribble.build(MEMBERS, bits=20).family == "ribbon"
    assert bytes(cribble.build(MEMBERS)) == bytes(
        cribble.build(MEMBERS, fpr=0.01, family="blocked-xor")
    )


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"fpr": 0}, "false-positive rate"),
        ({"bits": float("nan")}, "bits a key"),
        ({"fpr": 0.01, "bits": 10}, "not both"),
        ({"family": "cuckoo"}, "cuckoo"),
        ({"prefix": 4, "until": "/"}, "not both"),
        ({"nth": 2}, "give until"),
        ({"until": "/", "nth": 0}, "from 1 to 255"),
    ],
)
def test_a_bad_setting_is_explained(settings: dict[str, Any], why: str) -> None:
    with pytest.raises(ValueError, match=why):
        cribble.build([1], **settings)


def test_filters_survive_pickles_bytes_and_files(each: Any, tmp_path: Path) -> None:
    data, path = bytes(each), tmp_path / "numbers.filter"
    each.save(path)
    assert (path.read_bytes(), each.nbytes) == (data, len(data))
    twins = [pickle.loads(pickle.dumps(each, protocol)) for protocol in (2, 5)]
    twins += [copy.copy(each), pickle.loads(pickle.dumps(each))]
    assert all(type(twin) is type(each) for twin in twins)
    twins += [cribble.load(data), cribble.load(bytearray(data)), cribble.load(pa.py_buffer(data))]
    twins += [cribble.open(str(path)), cribble.open(path, mmap=True)]
    twins += [pickle.loads(pickle.dumps(twins[-1]))]
    for twin in twins:
        assert bytes(twin) == data
        assert 1000 in twin
        assert np.array_equal(twin.contains(STRANGERS[:5000]), each.contains(STRANGERS[:5000]))


def test_damaged_bytes_are_a_value_error(each: Any, tmp_path: Path) -> None:
    data, path = bytes(each), tmp_path / "damaged.filter"
    for damaged in (b"", data[:-1], data[1:], bytes([data[0] ^ 1]) + data[1:]):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=r"damaged|not a cribble filter"):
            cribble.load(damaged)
        with pytest.raises(ValueError, match=r"damaged|not a cribble filter"):
            cribble.open(path)
        with pytest.raises(ValueError, match=r"damaged|not a cribble filter"):
            cribble.MutableFilter.load(damaged)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's own list of maps")
def test_a_mapped_filter_outlives_a_save_over_it(tmp_path: Path) -> None:
    path = tmp_path / "numbers.filter"
    cribble.build(MEMBERS).save(path)
    mapped = cribble.open(path, mmap=True)
    assert str(path) in Path("/proc/self/maps").read_text()
    cribble.build([]).save(path)
    assert mapped.contains(MEMBERS).all()
    assert cribble.open(path).key_count == 0
    assert list(tmp_path.iterdir()) == [path]


def test_an_opened_filter_outlives_a_write_into_its_file(each: Any, tmp_path: Path) -> None:
    path = tmp_path / "numbers.filter"
    each.save(path)
    opened = cribble.open(path)
    for other in (bytes(each.nbytes), b""):
        path.write_bytes(other)
        assert opened.contains(MEMBERS).all()


def test_saving_replaces_only_a_filter_or_an_empty_file(each: Any, tmp_path: Path) -> None:
    path = tmp_path / "orders.parquet"
    path.write_bytes(b"PAR1")
    with pytest.raises(FileExistsError, match=r"orders\.parquet.*force=True"):
        each.save(path)
    assert path.read_bytes() == b"PAR1"
    each.save(path, force=True)
    each.save(path)
    path.write_bytes(b"")
    each.save(path)
    assert path.read_bytes() == bytes(each)


def test_file_errors_name_the_file(tmp_path: Path) -> None:
    with pytest.raises(FileNotFoundError, match="missing"):
        cribble.open(tmp_path / "missing")
    with pytest.raises(FileNotFoundError, match="missing"):
        cribble.build([1]).save(tmp_path / "missing" / "numbers.filter")
    with pytest.raises(OSError, match="not a regular file"):
        cribble.open(tmp_path)


@pytest.mark.skipif(sys.platform == "win32", reason="makes a link and a named pipe")
def test_saving_follows_a_link_and_replaces_nothing_but_a_file(tmp_path: Path) -> None:
    file, link, pipe = (tmp_path / name for name in ("file", "link", "pipe"))
    file.touch()
    link.symlink_to(file)
    os.mkfifo(pipe)
    cribble.build([1]).save(link)
    assert link.is_symlink()
    assert 1 in cribble.open(file)
    for refused in (cribble.build([1]).save, cribble.open):
        with pytest.raises(OSError, match="not a regular file"):
            refused(pipe)
    assert pipe.is_fifo()


def test_the_librarys_files_give_the_librarys_answers() -> None:
    keys = [number.to_bytes(8, "big") for number in range(8192)]
    for name in ("blocked-k8", "ribbon", "hash-ribbon", "counting"):
        stored = ROOT / "tests" / "frozen" / f"{name}.filter"
        answers = np.packbits(cribble.open(stored).contains(keys), bitorder="little")
        assert answers.tobytes() == stored.with_suffix(".answers").read_bytes()
    # They differ in their ends, since this one describes its keys.
    built = bytes(cribble.build(keys[:2000], family="blocked"))
    assert built.startswith((ROOT / "tests" / "frozen" / "blocked-k8.filter").read_bytes()[:-24])


@pytest.mark.parametrize("name", ["Filter", "MutableFilter", "ScanFilter"])
def test_pickles_of_format_version_1_answer_as_they_did(name: str) -> None:
    """Never change these files. They hold even numbers, a date and "apple"."""
    stored = Path(__file__).parent / "frozen" / f"{name}.pickle"
    opened = pickle.loads(stored.read_bytes())
    assert (type(opened).__name__, opened.key_columns) == (name, [])
    assert bytes(opened) in stored.read_bytes()
    assert b"\x01crib" in bytes(opened)[-13:]
    asked = [*range(2000), *map(str, range(2000)), None]
    answers = np.packbits(opened.contains(asked))
    assert answers.tobytes() == stored.with_suffix(".answers").read_bytes()
    assert opened.contains([*range(0, 200, 2), "apple", dt.date(2026, 3, 4)]).all()
    if name == "MutableFilter":
        opened.add(1)
        assert opened.freeze().contains([1, "apple", ("a", 1)]).all()


def test_in_takes_every_key_that_contains_takes() -> None:
    keys: list[Any] = ["é", b"raw", -1, 2**64 - 2, 2**70, 0.5, np.int64(3), np.float64(1.5), (7,)]
    members = cribble.build(keys, fpr=1e-6)
    assert all(key in members and members.__contains__(key) for key in keys)
    assert not any(key in members for key in ("e", 2**71, float("nan"), None))
    with pytest.raises(ValueError, match="surrogates"):
        members.__contains__("\ud800")


def test_prefixes() -> None:
    paths = ["acme/orders/17", None, "zenith/users/1"]
    for keys in (paths, pa.array(paths)):
        every = cribble.build(keys, fpr=1e-6, until="/", nth="every")
        assert every.contains(paths).all()
        assert all(map(every.contains_prefix, ["", "z", "acme/", "acme/orders/1", "zenith/u"]))
        assert not any(map(every.contains_prefix, ["acme/users/", "other/"]))
    second = cribble.build(paths, fpr=1e-6, until="/", nth=2)
    assert [second.contains_prefix(prefix) for prefix in ("other/", "other/x/")] == [True, False]
    fixed = cribble.build(paths, fpr=1e-6, prefix=3)
    assert [fixed.contains_prefix(prefix) for prefix in ("ot", "oth")] == [True, False]
    assert cribble.build(paths).contains_prefix("other/")
    for numbers in ([1], np.arange(3)):
        with pytest.raises(TypeError, match="prefixes take strings"):
            cribble.build(numbers, prefix=3)


def test_an_array_is_read_without_the_gil() -> None:
    # With so long an interval, the other thread runs only when this one lets go of the GIL.
    members, column, turns = cribble.build([1]), pa.array(np.arange(500_000)), list[int]()
    members.contains(column)
    go = threading.Event()
    other = threading.Thread(target=lambda: turns.append(go.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(10_000)
    try:
        other.start()
        go.set()
        # numpy lets go of it too, so nothing here may make a mask.
        growing = cribble.MutableFilter(1, fixed=True)
        for _ in range(100):
            if not turns:
                growing.update(column)
        assert turns
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_a_scan_filter_finds_every_range_that_holds_a_key() -> None:
    numbers = np.arange(-5000, 5000) * 1000 + 5
    for keys in (numbers, numbers.tolist(), pa.array(numbers, pa.int32()).dictionary_encode()):
        scan = cribble.build_scan(keys, fpr=0.01, span=32)
        assert scan.contains(keys).all()
        assert all(scan.overlaps(n - 20, n + 10) for n in numbers.tolist())
        passed = sum(scan.overlaps(n + 1, n + 32) for n in numbers.tolist())
        assert passed < 150
    assert cribble.build_scan([-1]).overlaps(-3, 3)
    assert cribble.build_scan([2**64 - 1]).overlaps(2**64 - 3, 2**64 - 1)
    assert not cribble.build_scan([100], bits=30).overlaps(-3, 3)


def test_a_scan_filter_takes_stems_and_times() -> None:
    scan = cribble.build_scan(pa.array(["cpu:0005", None, "disk:0700"]), bits=30, until=":")
    assert scan.overlaps("cpu:0001", b"cpu:0009")
    assert scan.overlaps_prefix("disk:")
    paths = cribble.build_scan(["acme/cpu/0005"], fpr=1e-6, until="/", nth=2)
    assert [paths.overlaps_prefix(stem) for stem in ("acme/cpu/", "acme/net/")] == [True, False]
    assert not scan.overlaps_prefix("net:")
    assert scan.contains(["cpu:0005", "cpu:0006", None]).tolist() == [True, False, True]

    noon, second = dt.datetime(2024, 2, 29, 12), dt.timedelta(seconds=1)
    for keys in ([noon], np.array([noon], "M8[s]"), pa.array([noon], pa.timestamp("us"))):
        times = cribble.build_scan(keys, bits=30, step=10**9)
        assert times.overlaps(noon - second, noon + second)
        assert not times.overlaps(noon + second, noon + 9 * second)

    one_am = cribble.build_scan(pa.array([None, dt.time(1)], pa.time32("s"))[1:], bits=30)
    assert one_am.contains([dt.time(1), dt.time(2)]).tolist() == [True, False]

    for floats in ([1.5], np.array([1.5])):
        with pytest.raises(TypeError, match=r"(?i)not float"):
            cribble.build_scan(floats)
    with pytest.raises(TypeError, match="two strings"):
        cribble.build_scan(["a", 5]).overlaps("a", 5)
    with pytest.raises(ValueError, match="one byte"):
        cribble.build_scan([], until="::")


def test_the_manual_runs(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    manual = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    assert len(blocks) >= 4
    Path("manual.py").write_text("\n".join(blocks), encoding="utf-8")
    runpy.run_path("manual.py")
    assert doctest.testmod(cribble) == (0, 4)

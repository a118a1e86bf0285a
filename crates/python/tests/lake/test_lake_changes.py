"""A lake that changes, and runs of `index` that are cut short or overlap."""

import io
import os
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any

import pyarrow.parquet as pq
import pytest
from lakes import names, numbered, segments, watch_opens, write

from cribble import lake
from cribble.lake import _merge, _parquet, _scan, _segment, _update
from cribble.lake._store import Store


@pytest.fixture
def _to_scale(monkeypatch: pytest.MonkeyPatch) -> None:
    """Gives a small lake the several runs, segments and classes of a huge one."""
    monkeypatch.setattr(_segment, "SMALL", 0)
    monkeypatch.setattr(_merge, "RATIO", 2)
    monkeypatch.setattr(
        _merge, "CLASSES", [(1 << 9, 1 << 8), (1 << 14, 1 << 12), (1 << 20, 1 << 17)]
    )
    monkeypatch.setattr(_scan, "RUN_ROWS", 50)
    monkeypatch.setattr(_update, "MOST_RUNS", 4)
    monkeypatch.setattr(_update, "TASK_FILES", 3)


class Crash(BaseException):
    pass


def crash_after(steps: int, patch: pytest.MonkeyPatch, rng: random.Random) -> None:
    """Stops at a write, which is left cut short, or at a deletion."""
    write, delete, left = Store.write, Store.delete, iter(range(steps))

    def cut(store: Store, path: str, contents: IO[bytes]) -> None:
        if next(left, None) is None:
            data = contents.read()
            write(store, path, io.BytesIO(data[: rng.choice([0, len(data) // 2, len(data)])]))
            raise Crash
        write(store, path, contents)

    def stop(store: Store, path: str) -> None:
        if next(left, None) is None:
            raise Crash
        delete(store, path)

    patch.setattr(Store, "write", cut)
    patch.setattr(Store, "delete", stop)


@pytest.mark.usefixtures("_to_scale")
@pytest.mark.parametrize("seed", range(4))
def test_any_history_gives_the_rows_of_a_full_scan(tmp_path: Path, seed: int) -> None:
    rng = random.Random(seed)

    def key() -> int | None:
        return None if rng.random() < 0.02 else rng.randrange(1, 400)

    def rewrite(path: Path, rows: int) -> None:
        ids = [key() for _ in range(rows)]
        columns = {"id": ids, "name": [id and f"{id:03}" for id in ids], "row": range(rows)}
        if rng.random() < 0.1:
            del columns["name"]
        write(path, rng.choice([7, 100]), **columns)

    rewrite(tmp_path / "first.parquet", 40)
    write(tmp_path / "kept" / "both.parquet", id=[1], name=["001"], row=[0])
    indexes, crashes = [lake.index(tmp_path, ["id", "name"])], 0
    for step in range(60):
        paths = sorted(tmp_path.glob("*.parquet"))
        match rng.choice(["add", "add", "rewrite", "delete", "swap", "index", "crash", "twice"]):
            case "add":
                for n in range(rng.randrange(1, 4)):
                    rewrite(tmp_path / f"{step}-{n}.parquet", rng.choice([0, 1, 40, 40]))
            case "rewrite" if paths:
                before = (path := rng.choice(paths)).stat()
                rewrite(path, pq.read_metadata(path).num_rows)
                os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
            case "delete" if paths:
                rng.choice(paths).unlink()
            case "swap" if len(paths) > 1:
                one, other = rng.sample(paths, 2)
                one.replace(other)
            case "index":
                indexes[1:] = [lake.index(tmp_path)]
            case "crash":
                with pytest.MonkeyPatch.context() as patch:
                    crash_after(rng.randrange(4), patch, rng)
                    try:
                        lake.index(tmp_path)
                    except Crash:
                        crashes += 1
            case "twice":
                with ThreadPoolExecutor(2) as pool:
                    list(pool.map(lambda _: lake.index(tmp_path, ["id", "name"]), range(2)))

        scan = [
            {"name": None, **row}
            for path in sorted(map(str, tmp_path.rglob("*.parquet")))
            for row in pq.ParquetFile(path).read().to_pylist()
        ]
        ids = [key() for _ in range(5)]
        for column, keys in ("id", ids), ("name", [id and f"{id:03}" for id in ids]):
            index = rng.choice([*indexes, lake.open(tmp_path)])
            expected = [row for row in scan if row[column] in keys]
            assert index.read(column, keys).to_pylist() == expected, (step, column)
    assert crashes


def test_a_change_is_a_maybe_until_it_is_indexed(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    numbered(tmp_path, range(5))
    index = lake.index(tmp_path, ["id"])
    assert index.row_groups("id", [130, 199, -1]) == {str(tmp_path / "1.parquet"): [1, 3]}
    numbered(tmp_path, [2, 5])
    (tmp_path / "1.parquet").unlink()
    assert names(index.files("id", [130])) == ["2", "5"]

    opened = watch_opens(monkeypatch)
    lake.index(tmp_path, ["id"])
    assert sorted(opened) == ["2", "5"]
    assert names(index.files("id", [130, 250])) == ["2"]
    before = segments(tmp_path)
    lake.index(tmp_path, ["id"])
    assert len(opened) == 2
    assert segments(tmp_path) == before
    assert index.read("id", [401]).to_pylist() == [{"id": 401, "name": "user 401"}]
    assert opened[2:] == ["4"]


@pytest.mark.parametrize("change", [lambda path: write(path, 1, id=[7, 8, 30]), Path.unlink])
def test_a_file_that_changes_during_a_read(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, change: Callable[[Path], object]
) -> None:
    path = write(tmp_path / "a.parquet", 1, id=[30, 31, 32])
    index, opened, changes = lake.index(tmp_path, ["id"]), _parquet.opened, [change]

    def late(*args: Any) -> Any:
        while changes:
            changes.pop()(path)
        return opened(*args)

    monkeypatch.setattr(_parquet, "opened", late)
    assert index.read("id", [30]).num_rows == path.exists()


@pytest.mark.usefixtures("_to_scale")
def test_the_rate_holds_and_segments_stay_few_as_a_lake_grows(tmp_path: Path) -> None:
    for n in range(40):
        numbered(tmp_path, [n], rows=200)
        lake.index(tmp_path, ["id"])
    index = lake.open(tmp_path)
    assert len({segment.contents.capacity for segment in index._segments}) == 3
    assert len(segments(tmp_path)) <= 7
    wasted = sum(len(index.files("id", [-key])) for key in range(1, 2001))
    assert 0 < wasted <= 20

    for n in range(1, 40):
        (tmp_path / f"{n}.parquet").unlink()
    assert lake.index(tmp_path).nbytes < 2000
    (tmp_path / "0.parquet").unlink()
    assert lake.index(tmp_path).files("id", [1]) == []


def test_processes_that_are_killed_or_run_at_once(tmp_path: Path) -> None:
    numbered(tmp_path, [0], rows=2000)
    index = lake.index(tmp_path, ["id"])
    command = [sys.executable, "-m", "cribble.lake", "--quiet", str(tmp_path)]
    for n in range(1, 13, 4):
        numbered(tmp_path, range(n, n + 4), rows=2000)
        before = os.listdir(tmp_path / "_cribble")
        with subprocess.Popen(command) as run:
            while run.poll() is None and os.listdir(tmp_path / "_cribble") == before:
                time.sleep(0.001)
            run.kill()
        keys = list(range(0, (n + 4) * 2000, 1999))
        assert sorted(lake.open(tmp_path).read("id", keys)["id"].to_pylist()) == keys

    numbered(tmp_path, range(13, 20), rows=2000)
    runs = [subprocess.Popen(command) for _ in range(2)]
    while any(run.poll() is None for run in runs):
        assert index.read("id", [5, 39_999]).num_rows == 2
        time.sleep(0.02)
    assert [run.wait() for run in runs] == [0, 0]
    assert names(index.files("id", [39_999])) == ["19"]


def test_what_a_dead_writer_left_is_cleared(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    numbered(tmp_path, [0])
    lake.index(tmp_path, ["id"])
    [whole] = segments(tmp_path)
    tag, _, rest = whole.name.split("-", 2)
    shutil.copy(whole, whole.with_name(f"{tag}-{0:016}-{rest}"))
    whole.with_name(f"{tag}-{1:016}-{rest}").write_bytes(b"cut short")
    lake.index(tmp_path)
    assert len(segments(tmp_path)) == 2, "the copy goes, but a writer may still be at work"
    monkeypatch.setattr(_update, "_ABANDONED", 0)
    assert names(lake.index(tmp_path).files("id", [5, -1])) == ["0"]
    assert len(segments(tmp_path)) == 1


def test_a_file_that_is_being_written(tmp_path: Path) -> None:
    numbered(tmp_path, range(2))
    path = tmp_path / "1.parquet"
    data = path.read_bytes()
    path.write_bytes(data[:-20])
    with pytest.warns(UserWarning, match=r"1 of the files could not be read.*1\.parquet"):
        index = lake.index(tmp_path, ["id"])
    assert names(index.files("id", [-1])) == ["1"]
    with pytest.raises(OSError, match=r"cannot read .*1\.parquet"):
        index.read("id", [5])
    path.write_bytes(data)
    assert index.read("id", [105]).num_rows == 1

"""Where lakes and indexes are, and the programs that work with them."""

import os
import re
import runpy
import subprocess
import sys
from functools import partial
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from distributed import Client
from lakes import names, numbered, watch_opens, write
from tqdm import tqdm

from cribble import lake
from cribble.lake import _merge

ROOT = Path(__file__).parents[4]


def test_only_data_files_count(tmp_path: Path) -> None:
    write(tmp_path / "_day=1" / "000000_0", id=[1])
    for name in "_temporary/a.parquet", ".a.parquet.crc", "_delta_log/0.checkpoint.parquet":
        write(tmp_path / name, id=[1])
    (tmp_path / "README.md").write_text("Orders")
    (tmp_path / "empty.parquet").touch()
    index = lake.index(tmp_path, ["id"])
    assert names(index.files("id", [1])) == ["000000_0"]
    (tmp_path / "notes.txt").write_text("Not indexed yet")
    assert index.read("id", [1]).to_pylist() == [{"id": 1, "_day": 1}]


def test_an_index_elsewhere_leaves_the_lake_alone(tmp_path: Path) -> None:
    numbered(tmp_path / "a", range(2))
    at = tmp_path / "indexes" / "a"
    lake.index(tmp_path / "a", ["id"], at=at)
    assert sorted(os.listdir(tmp_path / "a")) == ["0.parquet", "1.parquet"]
    assert names(lake.open((tmp_path / "a").as_uri(), at=str(at)).files("id", [150])) == ["1"]
    with pytest.raises(FileNotFoundError, match="has no index"):
        lake.open(tmp_path / "a")


def test_a_lake_can_be_renamed(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    numbered(tmp_path / "old", range(2))
    lake.index("old/", ["id"])
    os.rename("old", "new")
    assert lake.open("new").files("id", [150]) == [str(tmp_path / "new" / "1.parquet")]


def test_slips_are_named(tmp_path: Path) -> None:
    with pytest.raises(FileNotFoundError, match="absent"):
        lake.index(tmp_path / "absent", ["id"])
    numbered(tmp_path, [0])
    with pytest.raises(ValueError, match="no file has a column 'Id'; they have id, name"):
        lake.index(tmp_path, ["id", "Id"])
    with pytest.raises(ValueError, match="name the columns"):
        lake.index(tmp_path)
    assert os.listdir(tmp_path) == ["0.parquet"]
    index = lake.index(tmp_path, "id")
    with pytest.raises(ValueError, match=r"'name' is not indexed.*'id'"):
        index.files("name", ["user 1"])
    with pytest.raises(ValueError, match="no file has a column 'nmae'"):
        index.read("id", [1], columns=["nmae"])
    with pytest.raises(FileNotFoundError, match=r"1\.parquet is in the list"):
        lake.index([tmp_path / "1.parquet"])


def test_a_delta_table_after_an_overwrite(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    def save(ids: list[int], cities: list[str], **options: str) -> list[str]:
        table = pa.table({"id": ids, "city": cities})
        write_deltalake(tmp_path, table, partition_by=["city"], **options)  # type: ignore[call-overload]
        return DeltaTable(tmp_path).file_uris()

    lake.index(save([1, 2], ["Oslo", "Oslo"]), ["id"])
    files = save([2, 3], ["São Paulo", "Oslo"], mode="overwrite")
    expected = [{"id": 2, "city": "São Paulo"}]
    assert lake.open(files).read("id", [1, 2]).to_pylist() == expected
    index = lake.index(files)
    assert index.read("id", [1, 2]).to_pylist() == expected

    [path] = index.files("id", [1, 2])
    query = "FROM read_parquet(?, hive_partitioning = true) WHERE id IN (1, 2)"
    assert duckdb.execute(query, [[path]]).fetchall() == [(2, "São Paulo")]
    assert pl.scan_parquet([path], hive_partitioning=True).collect().to_dicts() == expected

    opened = watch_opens(monkeypatch)
    lake.index(save([4], ["Oslo"], mode="append"))
    assert len(opened) == 1


def test_the_callers_versions_stand_for_size_and_time(tmp_path: Path) -> None:
    path = str(write(tmp_path / "a.parquet", id=[1]))
    lake.index({path: "etag 1"}, ["id"])
    os.utime(path, (0, 0))
    assert lake.open({path: "etag 1"}).files("id", [2]) == []
    assert lake.open({path: "etag 2"}).files("id", [2]) == [path]


def test_dask_workers_read_the_files(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    numbered(tmp_path, range(8))
    opened = watch_opens(monkeypatch)
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with Client(n_workers=2, threads_per_worker=1, **local) as client:
        index = lake.index(tmp_path, ["id", "name"], client=client)
        assert names(client.submit(index.files, "id", [150]).result()) == ["1"]
    assert opened == []
    for n in range(8):
        assert names(index.files("name", [f"user {n * 100}"])) == [str(n)]


def test_progress(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    numbered(tmp_path, range(3))
    monkeypatch.setattr(_merge, "tqdm", lambda **options: tqdm(**options | {"delay": 0}))
    lake.index(tmp_path, ["id"], progress=False)
    assert capsys.readouterr() == ("", "")
    lake.index(tmp_path, ["name"])
    assert re.search(r"reading: 100%.*3/3.*merging: 100%", capsys.readouterr().err, re.DOTALL)


def test_the_command(tmp_path: Path) -> None:
    def command(*args: str) -> list[str]:
        return [sys.executable, "-m", "cribble.lake", str(tmp_path), *args]

    run = partial(subprocess.run, capture_output=True, text=True)
    numbered(tmp_path, range(2))
    assert run(command("id", "name"), check=True).stdout.startswith("Indexed id, name in ")
    assert names(lake.open(tmp_path).files("id", [150])) == ["1"]
    failed = run(command("nmae"))
    assert failed.returncode == 2
    assert failed.stderr.startswith("python -m cribble.lake: no file has a column 'nmae'")


@pytest.mark.skipif("CRIBBLE" not in os.environ, reason="CRIBBLE names the built command")
def test_find_uses_the_index(tmp_path: Path) -> None:
    # Each file's bounds span every key, and none has a filter.
    for n in range(3):
        write(tmp_path / "a b" / f"{n}.parquet", id=[-1, n, 99])
    lake.index(tmp_path, ["id"])
    write(tmp_path / "a b" / "2.parquet", id=[-1, 1, 99])
    find = [os.environ["CRIBBLE"], "find", str(tmp_path), "--column", "id", "--key", "1"]
    found = subprocess.run(find, capture_output=True, text=True, check=True).stdout
    assert names(found.splitlines()) == ["1", "2"]


def test_the_manual_runs(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    orders = pa.table({"customer": [7, 8], "email": ["ada@example.com", "alan@example.com"]})
    pq.write_to_dataset(orders, "orders")
    write_deltalake("sales", orders)
    manual = (ROOT / "docs" / "lake.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    Path("manual.py").write_text("\n".join(blocks), encoding="utf-8")
    assert runpy.run_path("manual.py")["rows"].num_rows == 1

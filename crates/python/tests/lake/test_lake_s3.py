"""A lake in a real S3 server."""

import io
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from lakes import names
from s3_server import Server, serve

from cribble import lake
from cribble.lake import _segment
from cribble.lake._store import Store


@pytest.fixture(scope="module")
def s3() -> Iterator[Server]:
    with serve() as server:
        server.filesystem.create_dir("bucket")
        yield server


def put(s3: Server, path: str, ids: Iterable[int]) -> None:
    options = {"compression": "none", "use_dictionary": False}
    pq.write_table(pa.table({"id": ids}), path, filesystem=s3.filesystem, **options)


def test_a_lookup_makes_four_requests_cold_and_one_warm(
    s3: Server, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(_segment, "SMALL", 20_000)
    for n in range(10):
        put(s3, f"bucket/counted/{n}.parquet", range(n * 10_000, (n + 1) * 10_000))
    uri = s3.uri("bucket/counted")
    lake.index(uri, ["id"])
    s3.take("")
    assert lake.open(uri).files("id", [30_001]) == ["s3://bucket/counted/3.parquet"]
    assert len(s3.take("_cribble")) == 4, "the listing; the segment's size, its tail and a page"

    put(s3, "bucket/counted/new.parquet", range(-100, 0))
    s3.take("")
    lake.index(uri)
    assert {request.split("/")[-1] for request in s3.take(".parquet")} == {"new.parquet"}

    index = lake.open(uri)
    assert index.files("id", [30_001]) == ["s3://bucket/counted/3.parquet"]
    assert len(s3.take("_cribble")) == 6, "the new segment's size, and all of it"
    assert index.read("id", [70_001])["id"].to_pylist() == [70_001]
    warm = s3.requests
    assert len(s3.take("_cribble")) == 1
    assert {r.split("/")[-1] for r in warm if ".parquet" in r} == {"7.parquet"}

    # It outlives the segments that it has read.
    for n in range(10, 13):
        put(s3, f"bucket/counted/{n}.parquet", range(n * 10_000, (n + 1) * 10_000))
    lake.index(uri)
    for n in range(10, 13):
        s3.filesystem.delete_file(f"bucket/counted/{n}.parquet")
    assert names(index.files("id", [30_001])) == ["3"]


def test_a_rewrite_of_the_same_size_straight_after_indexing_is_seen(s3: Server) -> None:
    for start in range(0, 30, 10):
        put(s3, "bucket/rewritten/a.parquet", range(start, start + 10))
        if start:
            index = lake.open("s3://bucket/rewritten/", filesystem=s3.filesystem)
            assert index.read("id", [start]).num_rows == 1
        index = lake.index("bucket/rewritten", ["id"], filesystem=s3.filesystem)
        assert index.files("id", [start + 10]) == []
    s3.filesystem.delete_file("bucket/rewritten/a.parquet")
    assert index.read("id", [20]).num_rows == 0


def test_an_index_on_disk_of_a_list_of_objects(s3: Server, tmp_path: Path) -> None:
    paths = [f"s3://bucket/listed/day={n}/a b.parquet" for n in range(3)]
    for n, path in enumerate(paths):
        put(s3, path.removeprefix("s3://"), [n])
    s3.take("")
    index = lake.index(paths[:2], ["id"], at=tmp_path, filesystem=s3.filesystem)
    assert index.read("id", [1, 2]).to_pylist() == [{"id": 1, "day": 1}]
    assert index.files("id", [1, 2]) == [paths[1]]
    assert {request.split()[0] for request in s3.take("")} <= {"GET", "HEAD"}


def test_an_upload_that_was_interrupted_is_not_read(
    s3: Server, monkeypatch: pytest.MonkeyPatch
) -> None:
    put(s3, "bucket/cut/a.parquet", [1])
    lake.index("bucket/cut", ["id"], filesystem=s3.filesystem)
    put(s3, "bucket/cut/b.parquet", [2])
    write = Store.write

    def interrupted(store: Store, path: str, contents: IO[bytes]) -> None:
        write(store, path, io.BytesIO(contents.read(100)))
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Store, "write", interrupted)
        with pytest.raises(KeyboardInterrupt):
            lake.index("bucket/cut", filesystem=s3.filesystem)
    index = lake.open("bucket/cut", filesystem=s3.filesystem)
    assert names(index.files("id", [3])) == ["b"]
    subprocess.run([sys.executable, "-m", "cribble.lake", s3.uri("bucket/cut")], check=True)
    assert index.files("id", [3]) == []

"""Measures cribble.lake on a lake of random ids, beside DuckDB, Polars and pyarrow.

It prints one Markdown table. It needs the `check` group, `minio` on the PATH, and 5 GB in TMPDIR.
"""

import argparse
import multiprocessing
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
from pyarrow.fs import copy_files

from cribble import lake

sys.path.append(str(Path(__file__).parents[1] / "tests" / "lake"))

ROUNDS = 5


def ids_of(file: int, rows: int) -> NDArray[np.int64]:
    return np.random.default_rng(file).integers(0, 2**63, rows)


def write(folder: Path, files: Iterable[int], rows: int, filters: bool = False) -> None:
    def one(file: int) -> None:
        table = pa.table({"id": ids_of(file, rows), "amount": np.arange(rows) % 1000})
        bloom = {"id": {"ndv": rows, "fpp": 0.01}} if filters else None
        pq.write_table(table, folder / f"{file:05}.parquet", bloom_filter_options=bloom)

    folder.mkdir(exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(one, files))
    # Or the kernel would write them out while something is timed.
    os.sync()


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def index(folder: Path) -> float:
    return seconds(lambda: lake.index(folder, ["id"], progress=False))


def first_index(folder: Path) -> float:
    shutil.rmtree(folder / "_cribble", ignore_errors=True)
    return index(folder)


def time_and_peak(folder: Path) -> tuple[float, float]:
    took = first_index(folder)
    # Not getrusage, whose peak a child inherits.
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return took, int(peak) / 1024


def in_new_process(folder: Path) -> tuple[float, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(time_and_peak, folder).result()


def row(what: str, figure: str, against: str = "") -> None:
    print(f"| {what} | {figure} | {against} |", flush=True)


def building(plain: Path, files: int, rows: int) -> None:
    reads, firsts, updates = [], [], []
    more = range(files, files + max(files // 100, 1))
    for _ in range(ROUNDS):
        reads.append(seconds(lambda: pq.read_table(plain, columns=["id"])))
        firsts.append(first_index(plain))
        write(plain, more, rows)
        time.sleep(0.1)
        updates.append(index(plain))
        for file in more:
            (plain / f"{file:05}.parquet").unlink()
    read, first, update = map(statistics.median, [reads, firsts, updates])
    row("pyarrow reads the column", f"{read:.2f} s")
    row("first `index`", f"{first:.2f} s", f"{first / read:.1f} times that")
    row("`index` after 1% more files", f"{update * 1e3:.0f} ms", f"{update / first:.1%} of that")
    size = lake.index(plain).nbytes
    row("size of the index", f"{size / 1e6:.1f} MB", f"{size * 8 / files / rows:.1f} bits a row")


def reading(plain: Path, filtered: Path, files: int, rows: int) -> None:
    # Here, so that they are no part of the memory of the processes that index.
    import duckdb
    import polars as pl

    def with_duckdb(folder: Path, key: int) -> int:
        return len(duckdb.execute(f"FROM '{folder}/*.parquet' WHERE id = {key}").fetchall())

    def with_polars(folder: Path, key: int) -> int:
        return pl.scan_parquet(folder / "*.parquet").filter(pl.col("id") == key).collect().height

    readers: dict[str, Callable[[int], int]] = {
        "`open` and `read`": lambda key: len(lake.open(plain).read("id", [key])),
        "DuckDB": partial(with_duckdb, plain),
        "DuckDB, files with Bloom filters": partial(with_duckdb, filtered),
        "Polars": partial(with_polars, plain),
        "Polars, files with Bloom filters": partial(with_polars, filtered),
    }
    times: dict[str, list[float]] = {name: [] for name in readers}
    for turn in range(2 * ROUNDS + 1):
        key = int(ids_of(turn * 173 % files, rows)[turn])
        for name, reader in readers.items():
            start = time.perf_counter()
            found = reader(key)
            times[name].append(time.perf_counter() - start)
            assert found == 1, name
    ours, *_ = medians = [statistics.median(each) for each in times.values()]
    for name, median in zip(readers, medians, strict=True):
        ratio = "" if median is ours else f"{median / ours:.1f} times as long"
        row(f"one key: {name}", f"{median * 1e3:.1f} ms", ratio)


def requests(plain: Path, files: int, rows: int) -> None:
    from s3_server import serve

    with serve() as s3:
        s3.filesystem.create_dir("bucket")
        for state, count in ("", files), (", after 1% more files", files + max(files // 100, 1)):
            # Which files there are does not change what is asked of the index, so they stay here.
            write(plain, range(files, count), rows)
            index(plain)
            s3.filesystem.delete_dir_contents("bucket")
            copy_files(str(plain / "_cribble"), s3.uri("bucket/_cribble"), use_threads=False)
            s3.take("")
            opened, counts = lake.open(plain, at=s3.uri("bucket/_cribble")), []
            for file in range(2):
                assert len(opened.read("id", ids_of(file, rows)[:1])) == 1
                counts.append(len(s3.take("")))
            row(f"requests to an index on S3{state}", f"{counts[0]} cold", f"{counts[1]} warm")


def scaling(plain: Path, large: Path) -> None:
    times, peaks = zip(*(in_new_process(plain) for _ in range(3)), strict=True)
    took, peak = statistics.median(times), statistics.median(peaks)
    took_more, peak_more = in_new_process(large)
    row("first `index`, ten times the rows", f"{took_more:.1f} s", f"{took_more / took:.1f} times")
    row("its peak memory", f"{peak_more:.0f} MiB", f"{peak:.0f} MiB with a tenth of the rows")


def main() -> None:
    parts = ["building", "reading", "requests", "scaling"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append", help="repeat it for more")
    parser.add_argument("--smoke", action="store_true", help="toy sizes")
    args = parser.parse_args()
    parts = args.only or parts
    files, rows = (20, 100) if args.smoke else (2000, 10_000)

    print(f"| {files:,} files, {files * rows:,} rows | | |\n|---|--:|---|")
    with tempfile.TemporaryDirectory() as scratch:
        plain, filtered, large = (Path(scratch, name) for name in ["plain", "filtered", "large"])
        write(plain, range(files), rows)
        index(plain)
        if "building" in parts:
            building(plain, files, rows)
        if "reading" in parts:
            write(filtered, range(files), rows, filters=True)
            reading(plain, filtered, files, rows)
        if "scaling" in parts:
            write(large, range(files), 10 * rows)
            scaling(plain, large)
        if "requests" in parts:
            requests(plain, files, rows)


if __name__ == "__main__":
    main()

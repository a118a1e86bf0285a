"""Brings an index up to date: reads what changed, stores that, and then tidies.

A segment is deleted only once another has all that it knew of the lake's files. Two runs at once
may both index a file, which the next run puts right.
"""

import tempfile
import threading
import time
import warnings
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import closing
from itertools import islice
from typing import IO, Any

from cribble import _native
from cribble.lake import _merge, _schema, _segment
from cribble.lake._hive import Partitions
from cribble.lake._lake import Lake
from cribble.lake._merge import Piece, Reader
from cribble.lake._scan import Keep, Result, Run, Scanned, Task, scan
from cribble.lake._segment import DamagedError, Segment, Share
from cribble.lake._store import SECOND, File, Store

TASK_BYTES = 32 << 20
TASK_FILES = 256
# So many runs are stored as a segment, which bounds a merge's memory and what a crash loses.
MOST_RUNS = 512

# An unfinished segment that is older than this has no writer.
_ABANDONED = 3600 * SECOND


def update(lake: Lake, columns: Iterable[str] | None, client: Any, progress: bool) -> None:
    # First, so that no segment knows a file that is newer than the listing.
    listed = _segment.listed(lake)
    files = lake.files()
    for segment in listed:
        if not segment.is_whole and time.time_ns() - (segment.file.changed_ns or 0) > _ABANDONED:
            segment.store.delete(segment.file.path)
    whole = [segment for segment in listed if segment.is_whole]
    if columns is None:
        columns = [segment.contents.column for segment in _readable(whole)]
    updates = {name: _Column(lake, name, whole, files, progress) for name in dict.fromkeys(columns)}
    if not updates:
        raise ValueError(f"name the columns to index: {lake.index_folder} has none")

    todo = [
        (name, file, needed)
        for name, file in files.items()
        if (needed := [column for column, own in updates.items() if name in own.unknown])
    ]
    lake.store.settle(file for _, file, _ in todo)
    failures = []
    with (
        tempfile.TemporaryFile() as scratch,
        _merge.bar(progress, "reading", len(todo), "file") as done,
    ):
        spool = _Spool(scratch)
        with closing(_scan_all(lake.store, todo, client, spool.keep)) as results:
            for count, (scanned, failed) in results:
                failures += failed
                for column, part in scanned.items():
                    updates[column].add(part, spool)
                done.update(count)
        done.close()
        for own in updates.values():
            own.check_exists()
        for own in updates.values():
            own.store()
    for own in updates.values():
        own.tidy()
    if failures:
        message = f"{len(failures)} of the files could not be read, and may hold any key"
        warnings.warn(f"{message}: {failures[0]}", stacklevel=3)


def _readable(segments: Iterable[Segment]) -> Iterator[Segment]:
    """Deletes those that are damaged, so that their files are read again."""
    for segment in segments:
        try:
            _ = segment.contents
        except FileNotFoundError:
            continue
        except DamagedError:
            segment.store.delete(segment.file.path)
        else:
            yield segment


class _Spool:
    """Runs, in a scratch file."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._lock = file, threading.Lock()

    def keep(self, run: Run) -> Run:
        if isinstance(run.data, int):
            return run
        with self._lock:
            start = self._file.seek(0, 2)
            self._file.write(run.data)
        return run._replace(data=start)

    def open(self, run: Run) -> tuple[_native._LocatorIndex, Reader]:
        offset = self.keep(run).data
        assert isinstance(offset, int)

        def read(start: int, end: int) -> bytes:
            with self._lock:
                self._file.seek(offset + start)
                return self._file.read(end - start)

        return _native._LocatorIndex(run.tail), read


class _Column:
    def __init__(
        self, lake: Lake, name: str, all: list[Segment], files: dict[str, File], progress: bool
    ) -> None:
        self._lake, self._name, self._files, self._progress = lake, name, files, progress
        tag = _segment.tag(name)
        self._segments = list(_readable(segment for segment in all if segment.tag == tag))
        shares, self.unknown = _segment.share_out(self._segments, files)
        self._rows = sum(_merge.rows_of(share) for _, share in shares)
        self._pieces: list[Piece] = []

    def add(self, scanned: Scanned, spool: _Spool) -> None:
        if scanned.entries:
            self._pieces.append(Piece(scanned.entries, list(map(spool.open, scanned.runs))))
            self._rows += _merge.rows_of(scanned.entries)
        if sum(len(piece.locators) for piece in self._pieces) >= MOST_RUNS:
            self.store()

    def check_exists(self) -> None:
        """A name that no file has is a slip, and an index of it would rule nothing out."""
        entries = (entry for piece in self._pieces for entry in piece.entries.values())
        schemas = tuple(dict.fromkeys(entry.schema for entry in entries if entry.schema))
        if self._segments or not schemas:
            return
        partitions = Partitions(self._lake.root, self._files.values())
        names = [*_schema.unite(schemas).names, *partitions.types]
        if self._name not in names:
            raise ValueError(f"no file has a column {self._name!r}; they have {', '.join(names)}")

    def store(self) -> None:
        # A lake with no files has an index too.
        if self._pieces or not self._segments:
            self._segments.append(self._merge(_merge.capacity_for(self._rows), self._pieces))
            self._pieces = []

    def tidy(self) -> None:
        # Every run takes them in this order, so two never delete each other's copy of a file.
        segments = sorted(self._segments, key=lambda segment: (-segment.size, segment.file.path))
        segments = list(_readable(segments))
        shares, unknown = _segment.share_out(segments, self._files)
        classes: dict[int, list[Share]] = {}
        for at, (segment, share) in enumerate(shares):
            if share or (at == 0 and len(unknown) == len(self._files)):
                classes.setdefault(segment.contents.capacity, []).append((segment, share))
            else:
                segment.store.delete(segment.file.path)
        for capacity, members in classes.items():
            chosen = _merge.to_merge(members)
            pieces = [Piece(share, [(each.locator, each.read)]) for each, share in chosen]
            if not pieces:
                continue
            try:
                self._merge(capacity, pieces)
            except FileNotFoundError:
                # Another run has merged one of them.
                continue
            except ValueError:
                # The merge cannot say whose page it was.
                for segment, _ in chosen:
                    segment.verify()
                raise
            for segment, _ in chosen:
                segment.store.delete(segment.file.path)

    def _merge(self, capacity: int, pieces: list[Piece]) -> Segment:
        return _merge.merge(self._lake, self._name, capacity, pieces, self._progress)


def _scan_all(
    store: Store, todo: Task, client: Any, keep: Keep
) -> Generator[tuple[int, Result], None, None]:
    """Yields each task's count of files and its result. Few results wait at a time."""
    executor: Executor
    if client is None:
        workers = store.threads
        executor = ThreadPoolExecutor(workers)
    else:
        workers = max(sum(client.nthreads().values()), 1)
        executor = client.get_executor(pure=False)
    tasks = _tasks(todo, workers)
    running: dict[Future[Result], int] = {}
    try:
        while True:
            for task in islice(tasks, 2 * workers - len(running)):
                running[executor.submit(scan, store, task, None if client else keep)] = len(task)
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()
    finally:
        for future in running:
            future.cancel()
        executor.shutdown()


def _tasks(todo: Task, workers: int) -> Iterator[Task]:
    """Cuts the files into tasks of about one size, as many for each worker."""
    weights = [max(file.size or TASK_BYTES // 8, TASK_BYTES // TASK_FILES) for _, file, _ in todo]
    total = sum(weights)
    count = workers * -(-total // (workers * TASK_BYTES))
    task, so_far, cut = [], 0, 0
    for each, weight in zip(todo, weights, strict=True):
        task.append(each)
        so_far += weight
        if so_far * count // total > cut:
            yield task
            task, cut = [], so_far * count // total

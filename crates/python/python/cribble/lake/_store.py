"""Files on a disk or in an object store: where they are, and whether they have changed."""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import repeat
from shutil import copyfileobj
from typing import IO, NamedTuple, TypeVar

import pyarrow as pa
from pyarrow import fs

from cribble import _native

Location = str | os.PathLike[str]
_Row = TypeVar("_Row", bound=tuple[object, ...])

SECOND = 10**9
# A disk's times come from a clock that ticks at least this often, unless they are whole seconds.
_DISK_TICK = SECOND // 50
# S3 refuses a client whose clock is further from its own than this.
_STORE_SKEW = 15 * 60 * SECOND
# After these schemes, a URI is the path that pyarrow takes.
_BUCKET_SCHEMES = ("s3://", "gs://", "gcs://")


class File(NamedTuple):
    path: str
    # It differs whenever the contents do, provided that they were read after `Store.settle`.
    stamp: str
    # A file whose stamp is the caller's has neither.
    size: int | None = None
    changed_ns: int | None = None


@dataclass(frozen=True)
class Store:
    filesystem: fs.FileSystem
    # What makes a path into the URI that other programs take.
    scheme: str = ""

    @classmethod
    def of(cls, location: Location, filesystem: fs.FileSystem | None) -> tuple["Store", str]:
        """The store that a path or a URI is in, and its path there."""
        text = os.fspath(location)
        scheme = next((scheme for scheme in _BUCKET_SCHEMES if text.startswith(scheme)), "")
        if filesystem is None and "://" in text:
            filesystem, text = fs.FileSystem.from_uri(text)
        elif filesystem is None:
            filesystem = fs.LocalFileSystem()
        elif not isinstance(filesystem, fs.FileSystem):
            raise TypeError(f"filesystem must be pyarrow's, not a {type(filesystem).__name__}")
        store = cls(filesystem, scheme)
        return store, store.path(text)

    @property
    def is_local(self) -> bool:
        return isinstance(self.filesystem, fs.LocalFileSystem)

    @property
    def threads(self) -> int:
        """How many files to read at a time. The spare one runs while another waits for the GIL."""
        return int(pa.cpu_count() + 1 if self.is_local else pa.io_thread_count())

    def path(self, location: Location) -> str:
        text = os.fspath(location)
        if self.scheme and text.startswith(self.scheme):
            text = text.removeprefix(self.scheme)
        elif "://" in text:
            text = fs.FileSystem.from_uri(text)[1]
        if self.is_local:
            text = os.path.abspath(os.path.expanduser(text)).replace(os.sep, "/")
        return text.rstrip("/")

    def walk(self, folder: str, enter: Callable[[str], object]) -> list[File]:
        """The files under a folder, in order, but for those with a name that `enter` refuses."""
        if self.is_local:
            return self.stat(sorted(_on_disk(folder, enter)))
        return sorted(
            _of_info(info)
            for info in self.filesystem.get_file_info(fs.FileSelector(folder, recursive=True))
            if info.is_file and all(map(enter, info.path[len(folder) :].lstrip("/").split("/")))
        )

    def stat(self, paths: list[str]) -> list[File]:
        """Those that are files."""
        if self.is_local:
            # pyarrow would not give the time of the last change.
            return as_tuples(File, _native._stamps(paths))
        return [_of_info(info) for info in self.filesystem.get_file_info(paths) if info.is_file]

    def settle(self, files: Iterable[File]) -> None:
        """Waits until a write to any of the files, which were just listed, would change its stamp.

        A file can be rewritten at the same size within one tick of the store's clock.
        """
        now, skew = time.time_ns(), 0 if self.is_local else _STORE_SKEW
        wait = 0
        for file in files:
            if file.changed_ns is not None:
                coarse = 2 * SECOND if self.is_local else SECOND
                tick = _DISK_TICK if file.changed_ns % SECOND else coarse
                wait = max(wait, min(tick, file.changed_ns + tick + skew - now))
        time.sleep(wait / SECOND)

    def open(self, file: File) -> pa.NativeFile:
        return self.filesystem.open_input_file(file.path)

    def write(self, path: str, contents: IO[bytes]) -> None:
        """Returns once the file is durable. If it does not return, the file may be cut short."""
        if self.is_local:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "xb") as file:
                copyfileobj(contents, file)
                file.flush()
                os.fsync(file.fileno())
            return
        # A bucket's folders exist only in the names of its objects.
        if self.filesystem.type_name not in ("s3", "gcs"):
            self.filesystem.create_dir(path.rpartition("/")[0])
        with self.filesystem.open_output_stream(path, compression=None) as stream:
            copyfileobj(contents, stream)

    def delete(self, path: str) -> None:
        with suppress(FileNotFoundError):
            self.filesystem.delete_file(path)


def as_tuples(named: type[_Row], rows: Iterable[tuple[object, ...]]) -> list[_Row]:
    """A lookup makes two for each file, and a NamedTuple's own constructor is slow."""
    return list(map(tuple.__new__, repeat(named), rows))


def _on_disk(folder: str, enter: Callable[[str], object]) -> list[str]:
    paths = []
    with os.scandir(folder + "/") as entries:
        for entry in entries:
            if not enter(entry.name):
                continue
            if entry.is_dir():
                with suppress(FileNotFoundError):
                    paths += _on_disk(entry.path, enter)
            else:
                paths.append(entry.path)
    return paths


def _of_info(info: fs.FileInfo) -> File:
    size, modified = info.size, info.mtime_ns
    if modified is None:
        raise ValueError(f"{info.path} has no time: give a dict from each file to its version")
    # A listing may be finer than the answer about one object, which is in seconds.
    return File(info.path, f"{size} {modified // SECOND}", size, modified // SECOND * SECOND)

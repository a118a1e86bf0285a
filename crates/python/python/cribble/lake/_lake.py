"""A lake: which files it has now, and where its index is."""

import os
import posixpath
from collections.abc import Iterable, Mapping

from pyarrow.fs import FileSystem

from cribble.lake._store import File, Location, Store

Source = Location | Iterable[Location] | Mapping[str, object]

INDEX_FOLDER = "_cribble"
SEGMENT_SUFFIX = ".segment"


class Lake:
    def __init__(self, source: Source, at: Location | None, filesystem: FileSystem | None) -> None:
        # The caller's files, each with its version if that was given.
        self._given: dict[str, str | None] | None = None
        if isinstance(source, str | os.PathLike):
            self.store, self.root = Store.of(source, filesystem)
        else:
            if isinstance(source, Mapping):
                given = {file: None if v is None else f"v {v}" for file, v in source.items()}
            else:
                given = dict.fromkeys(source)
            if not given and at is None:
                raise ValueError("the list of files is empty, so at= must say where the index is")
            self.store, _ = Store.of(next(iter(given), at or ""), filesystem)
            self._given = {self.store.path(file): stamp for file, stamp in given.items()}
            self.root = _root_of(list(self._given))

        if at is None:
            self.index_store, self.index_folder = self.store, f"{self.root}/{INDEX_FOLDER}"
        else:
            is_local = not isinstance(at, str) or at.startswith("file://")
            self.index_store, self.index_folder = Store.of(at, None if is_local else filesystem)
        # Files beside the index are known by their way from there, so that both can move together.
        together = self.index_store.filesystem.type_name == self.store.filesystem.type_name
        self._base = posixpath.dirname(self.index_folder).rstrip("/") + "/" if together else None

    @property
    def is_folder(self) -> bool:
        return self._given is None

    def files(self) -> dict[str, File]:
        """By the names that an index knows them by, in the order of their paths."""
        given = self._given
        found = self.store.walk(self.root, _is_data) if given is None else self._listed(given)
        base, start = self._base, len(self._base or "")
        return {
            (path[start:] if base and path.startswith(base) else "/" + path.lstrip("/")): file
            for file in found
            for path in [file.path]
        }

    def _listed(self, given: dict[str, str | None]) -> list[File]:
        files = {path: File(path, stamp) for path, stamp in given.items() if stamp}
        # One request lists a thousand objects.
        if not self.store.is_local and self.root and len(files) < len(given):
            files = {file.path: file for file in self.store.walk(self.root, _is_data)} | files
        unlisted = [path for path in given if path not in files]
        files |= {file.path: file for file in self.store.stat(unlisted)}
        for path in unlisted:
            if path not in files:
                raise FileNotFoundError(f"{path} is in the list of files, but is not a file")
        return [files[path] for path in sorted(given)]


def _is_data(name: str) -> bool:
    """Spark's rule, which leaves out `_delta_log`, `_temporary`, `_SUCCESS` and checksums."""
    hidden = name[:1] == "." or (name[:1] == "_" and "=" not in name)
    return not hidden and not name.endswith(SEGMENT_SUFFIX)


def _root_of(paths: list[str]) -> str:
    """The folder that has all the files, above any partition's."""
    root = posixpath.commonpath([posixpath.dirname(path) for path in paths]) if paths else ""
    while "=" in posixpath.basename(root):
        root = posixpath.dirname(root)
    return root.rstrip("/")

"""An index of a Parquet lake: which files, and which row groups, hold a key?

    from cribble import lake

    index = lake.index("orders/", ["customer"])
    index.files("customer", [7, 11])
    index.read("customer", [7, 11])

It needs the package's `lake` extra.
"""

# In layers, from the bottom: _store, _schema, _parquet, _wanted, _hive, _lake, _segment, _scan,
# _merge, _update and _index.

from collections.abc import Iterable
from typing import Any

from pyarrow.fs import FileSystem

from cribble.lake._index import Index
from cribble.lake._lake import Lake, Source
from cribble.lake._store import Location
from cribble.lake._update import update

__all__ = ["Index", "index", "open"]


def index(
    source: Source,
    columns: Iterable[str] | None = None,
    *,
    at: Location | None = None,
    filesystem: FileSystem | None = None,
    client: Any = None,
    progress: bool = True,
) -> Index:
    """Makes an index of the columns, or brings it up to date. Only changed files are read.

    Args:
        source: A folder, as a path or a URI; or a list of files; or a dict from each file to its
            version, such as its ETag, which then stands for its size and time.
        columns: By default, those that the index has already.
        at: The index's folder. By default, `_cribble` under the lake's.
        filesystem: The pyarrow filesystem that `source`, and `at` if it is a str, are in.
        client: A Dask client, whose workers then read the files.
        progress: Whether work that takes over a second draws a bar on standard error.
    """
    lake = Lake(source, at, filesystem)
    update(lake, [columns] if isinstance(columns, str) else columns, client, progress)
    return Index(lake)


def open(
    source: Source, *, at: Location | None = None, filesystem: FileSystem | None = None
) -> Index:
    """Opens the index that `index` made, given the same arguments. It writes nothing."""
    return Index(Lake(source, at, filesystem))

"""Small lakes, and ways to watch what is done to them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cribble.lake._store import File, Store


def write(path: Path, group: int | None = None, **columns: Any) -> Path:
    """Equally many values of fixed width give equally long files."""
    path.parent.mkdir(parents=True, exist_ok=True)
    options = {"compression": "none", "use_dictionary": False, "row_group_size": group}
    pq.write_table(pa.table(columns), path, **options)
    return path


def numbered(folder: Path, numbers: Iterable[int], rows: int = 100) -> None:
    """File n has the ids from n * rows, in four row groups."""
    for n in numbers:
        ids = range(n * rows, (n + 1) * rows)
        write(folder / f"{n}.parquet", rows // 4, id=ids, name=[f"user {id}" for id in ids])


def names(paths: Iterable[str]) -> list[str]:
    return [Path(path).stem for path in paths]


def segments(folder: Path) -> list[Path]:
    return sorted((folder / "_cribble").iterdir(), key=lambda path: -path.stat().st_size)


def watch_opens(monkeypatch: pytest.MonkeyPatch) -> list[str]:
    """A list to which each data file that is opened from now on is added."""
    opened, original = [], Store.open

    def watched(store: Store, file: File) -> pa.NativeFile:
        if not file.path.endswith(".segment"):
            opened.append(Path(file.path).stem)
        return original(store, file)

    monkeypatch.setattr(Store, "open", watched)
    return opened

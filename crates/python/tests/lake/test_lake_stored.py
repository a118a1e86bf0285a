"""An index's bytes: frozen, damaged, and of a later version."""

import shutil
from pathlib import Path
from uuid import UUID

import pytest
from lakes import names, numbered, segments

from cribble import lake
from cribble.lake import _segment
from cribble.lake._segment import DamagedError

# Never change these files. The command's tests read them too.
FROZEN = Path(__file__).parent / "frozen-1"


def test_the_frozen_index_answers_as_it_did(tmp_path: Path) -> None:
    shutil.copytree(FROZEN, tmp_path, dirs_exist_ok=True)
    # A checkout keeps no times, so the index was made with these versions.
    files = {str(path): "frozen" for path in tmp_path.rglob("*.parquet")}
    index = lake.open(files)
    assert index.columns == ["id", "name", "uuid"]
    for id in range(300):
        file = "abc"[id // 100]
        for column, key in ("id", id), ("name", f"user {id}"), ("uuid", UUID(int=id)):
            found = index.row_groups(column, [key])
            lacking = {"c": None} if column == "uuid" else {}
            assert {Path(path).stem: found[path] for path in found} == {
                file: [id % 100 // 25],
                **lacking,
            }
    assert names(index.files("name", [None, "nobody"])) == ["b"]
    assert index.read("id", ["7"]).to_pylist() == [
        {"id": 7, "name": "user 7", "uuid": UUID(int=7), "part": 1}
    ]
    before = segments(tmp_path)
    lake.index(files)
    assert segments(tmp_path) == before


def test_damage_anywhere_is_an_error(tmp_path: Path) -> None:
    numbered(tmp_path, range(3))
    lake.index(tmp_path, ["id"])
    [path] = segments(tmp_path)
    good, unnoticed = path.read_bytes(), []
    answers = lake.open(tmp_path).row_groups("id", range(300))
    for at in [*range(0, len(good), 7), *range(len(good) - 16, len(good))]:
        path.write_bytes(good[:at] + bytes([good[at] ^ 1 << at % 8]) + good[at + 1 :])
        try:
            assert lake.open(tmp_path).row_groups("id", range(300)) == answers
            unnoticed.append(at)
        except DamagedError:
            pass
    # The locator's checksum of all its bytes is the one thing that a lookup has no use for.
    assert not unnoticed or unnoticed[-1] - unnoticed[0] < 8
    assert names(lake.index(tmp_path, ["id"]).files("id", [150])) == ["1"]
    assert not path.exists()


def test_a_merge_does_not_launder_a_damaged_page(tmp_path: Path) -> None:
    numbered(tmp_path, [0])
    lake.index(tmp_path, ["id"])
    [path] = segments(tmp_path)
    path.write_bytes(bytes(20) + path.read_bytes()[20:])
    numbered(tmp_path, [1])
    with pytest.raises(ValueError, match=f"{path.name} is damaged"):
        lake.index(tmp_path)
    path.unlink()
    assert names(lake.open(tmp_path).files("id", [-1])) == ["0"]
    assert lake.index(tmp_path).files("id", [-1]) == []


def test_a_later_version_is_refused_and_kept(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    numbered(tmp_path, [0])
    with monkeypatch.context() as later:
        later.setattr(_segment, "VERSION", 2)
        lake.index(tmp_path, ["id"])
    before = segments(tmp_path)
    with pytest.raises(ValueError, match="version 2: upgrade"):
        lake.open(tmp_path).files("id", [1])
    with pytest.raises(ValueError, match="version 2: upgrade"):
        lake.index(tmp_path, ["id"])
    assert segments(tmp_path) == before

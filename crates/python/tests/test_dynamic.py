"""The dynamic filter reads like a set that counts, grows, and forgets."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import cribble

MEMBERS = np.arange(0, 200_000_000, 1000)


def exact() -> cribble.DynamicFilter:
    return cribble.DynamicFilter(fpr=1e-9)


def test_it_reads_like_a_set_that_counts() -> None:
    fruit = exact()
    assert not fruit
    fruit.add("apple")
    fruit.update(["apple", "pear", 7])
    assert len(fruit) == 4
    fruit.remove("apple")
    assert "apple" in fruit
    assert fruit.discard(b"apple")
    assert not fruit.discard("apple")
    with pytest.raises(KeyError, match="apple"):
        fruit.remove("apple")
    assert fruit.contains(["apple", "pear", 7.0]).tolist() == [False, True, True]
    assert repr(fruit).endswith(f": 2 keys, {fruit.nbytes} bytes>")
    fruit.clear()
    assert (len(fruit), "pear" in fruit, fruit.key_columns) == (0, False, [])


@pytest.mark.parametrize(("capacity", "bits"), [(None, 24), (len(MEMBERS), 10.5)])
def test_it_keeps_its_rate_and_gives_memory_back(capacity: int | None, bits: float) -> None:
    members = cribble.DynamicFilter(capacity)
    members.update(MEMBERS)
    assert members.contains(MEMBERS).all()
    assert members.contains(np.arange(-1_000_000, 0)).mean() <= 0.01
    assert members.expected_fpr <= 0.01
    assert 8 * members.nbytes <= bits * len(MEMBERS)

    full = members.nbytes
    assert members.difference_update(MEMBERS[1000:]) == len(MEMBERS) - 1000
    members.shrink_to_fit()
    assert members.nbytes < full / 50
    assert 1000 <= members.capacity < 2000
    assert members.contains(MEMBERS[:1000]).all()


def test_a_stream_loses_its_repeats_and_keeps_its_nulls() -> None:
    seen = exact()
    assert [seen.add_new(key) for key in (1, 1.0, None, None)] == [True, False, True, True]
    column = [2, None, 1, 2, 3]
    assert seen.copy().update_new(column).tolist() == [True, True, False, False, True]
    assert seen.update_new(pa.array(column)).tolist() == [True, True, False, False, True]
    assert len(seen) == 3

    stream = np.random.default_rng(1).integers(10, 30_000, 100_000)
    first = np.sort(np.unique(stream, return_index=True)[1])
    assert np.array_equal(np.flatnonzero(seen.update_new(stream)), first)


def test_rows_are_keys_whatever_the_order_of_their_columns() -> None:
    rows = exact()
    table = pa.table({"name": ["a", "b", "a"], "year": [1, 2, 1]})
    assert rows.update_new(table).tolist() == [True, True, False]
    assert not rows.add_new(("b", 2))
    assert rows.difference_update(pa.table({"year": [1], "name": ["a"]})) == 1
    rows.remove(("b", 2))
    with pytest.raises(KeyError) as missing:
        rows.remove(("b", 2))
    assert missing.value.args == (("b", 2),)


def test_keys_of_a_kind_that_never_went_in_remove_no_member() -> None:
    members = cribble.DynamicFilter(1000, fpr=0.5)
    members.update(range(1000))
    as_text = [str(number) for number in range(1000)]
    assert members.difference_update(pa.array(as_text)) == 0
    assert not any(map(members.discard, as_text))
    assert (len(members), members.key_columns) == (1000, [("", "number")])

    with pytest.raises(KeyError):
        members.remove(None)
    members.add(None)
    members.remove(None)
    assert None in members


def test_it_is_pickled_saved_and_probed_in_place(tmp_path: Path) -> None:
    members = cribble.DynamicFilter()
    members.update(MEMBERS[:5000])
    members.save(tmp_path / "members")
    for finished in (members.freeze(), cribble.open(tmp_path / "members", mmap=True)):
        assert (finished.family, finished.key_count) == ("dynamic", 5000)
        assert np.array_equal(finished.contains(MEMBERS), members.contains(MEMBERS))
    loaded = cribble.DynamicFilter.load((tmp_path / "members").read_bytes())
    for twin in (loaded, pickle.loads(pickle.dumps(members)), copy.copy(members), members.copy()):
        assert bytes(twin) == bytes(members)
        twin.remove(1000)
        assert (len(twin), twin.key_columns) == (4999, [("", "number")])


def test_threads_share_it() -> None:
    members = exact()

    def churn(part: int) -> int:
        new = int(members.update_new(MEMBERS[:20_000]).sum())
        for key in range(-1 - part, -4001, -4):
            members.add(key)
            members.remove(key)
        return new

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(churn, range(4))) == len(members) == 20_000


def test_bad_settings_and_bytes_are_refused() -> None:
    with pytest.raises(ValueError, match="rate"):
        cribble.DynamicFilter(fpr=0)
    with pytest.raises(ValueError, match="negative"):
        cribble.DynamicFilter(-1)
    with pytest.raises(ValueError, match="4,000,000,000"):
        cribble.DynamicFilter(10**10)
    with pytest.raises(ValueError, match="expected dynamic"):
        cribble.DynamicFilter.load(bytes(cribble.build([1])))
    with pytest.raises(ValueError, match="damaged"):
        cribble.DynamicFilter.load(bytes(exact())[1:])

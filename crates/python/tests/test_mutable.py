"""The mutable filter keeps its keys and its rate, or says that it cannot."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pytest

import cribble

MEMBERS = np.arange(0, 20_000_000, 1000)


def mutable(keys: Any, capacity: int = len(MEMBERS), **settings: Any) -> cribble.MutableFilter:
    made = cribble.MutableFilter(capacity, **settings)
    made.update(keys)
    return made


def fill(members: cribble.MutableFilter) -> int:
    """Adds 0, 1, 2 and so on, and returns the first number that is refused."""
    numbers = iter(range(10**6))
    with pytest.raises(OverflowError, match="DynamicFilter"):
        any(map(members.add, numbers))
    return next(numbers) - 1


def test_mutable_filters_add_unite_and_fold() -> None:
    left, right = mutable(MEMBERS[::2]), mutable(MEMBERS[1::2])
    before = bytes(left)
    assert bytes(left | right) == bytes(mutable(MEMBERS))
    assert bytes(left) == before
    left |= right
    left |= left
    left.add("apple")
    left.add(None)
    assert left.contains(MEMBERS).all()
    assert "apple" in left.freeze()
    assert left.distinct_keys == pytest.approx(len(MEMBERS), rel=0.02)

    repeats = mutable(np.arange(200_000) % 1000, capacity=200_000)
    assert repeats.fold_within(0.01) == 7
    assert repeats.contains(range(1000)).all()
    with pytest.raises(ValueError, match="number of blocks"):
        left | cribble.MutableFilter(15_000)
    with pytest.raises(TypeError, match="unsupported operand"):
        left | {1}  # type: ignore[operator]
    with pytest.raises(ValueError, match="negative"):
        cribble.MutableFilter(-1)


def test_threads_share_a_mutable_filter() -> None:
    shared, other = cribble.MutableFilter(len(MEMBERS)), cribble.MutableFilter(len(MEMBERS))

    def work(part: Any) -> bool:
        shared.update(part[1:])
        shared.add(part[0])
        other.__ior__(shared)
        shared.__ior__(other)
        return bool(shared.contains(part).all())

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, np.split(MEMBERS, 40)))
    assert other.contains(MEMBERS).all()


@pytest.mark.parametrize("fpr", [0.2, 0.01, 1e-4])
@pytest.mark.parametrize("capacity", [0, 1, 50, 1000, 20_000])
def test_a_full_filter_raises_before_twice_its_rate(capacity: int, fpr: float) -> None:
    members = cribble.MutableFilter(capacity, fpr=fpr)
    taken = fill(members)
    assert taken >= capacity
    assert members.expected_fpr <= 2 * fpr
    assert members.expected_fpr > 1.5 * fpr or capacity < 20_000
    members.update(np.tile(np.arange(taken), 3))
    assert members.contains(np.arange(taken)).all()


@pytest.mark.parametrize("keys", [np.arange(100_000), range(100_000)], ids=["array", "objects"])
def test_an_update_stops_at_the_limit_with_no_key_lost(keys: Any) -> None:
    members = mutable(["apple"], 10_000)
    with pytest.raises(OverflowError, match="DynamicFilter"):
        members.update(keys)
    assert members.contains(["apple", *range(10_000)]).all()
    assert members.contains(np.arange(-200_000, 0)).mean() <= 0.02

    fixed = mutable(keys, 10_000, fixed=True)
    assert fixed.contains(keys).all()
    assert fixed.expected_fpr > 0.4


def test_the_limit_survives_a_pickle_a_fold_and_a_load() -> None:
    exact = pickle.loads(pickle.dumps(cribble.MutableFilter(5000, fpr=0.001)))
    assert fill(exact) >= 5000
    assert exact.expected_fpr <= 0.002
    copy.copy(cribble.MutableFilter(10, fixed=True)).update(range(10_000))

    by_bits = cribble.MutableFilter(5000, bits=10)
    assert fill(by_bits) >= 5000
    assert by_bits.expected_fpr <= 0.021

    folded = mutable(range(1000), 100_000)
    assert folded.fold_within(0.01) > 0
    fill(folded)
    assert folded.expected_fpr <= 0.02

    data = bytes(cribble.MutableFilter(5000))
    loaded, strict = cribble.MutableFilter.load(data), cribble.MutableFilter.load(data, fpr=0.001)
    assert fill(loaded) >= 5000 > fill(strict)
    assert loaded.expected_fpr <= 0.02
    assert strict.expected_fpr <= 0.002
    cribble.MutableFilter.load(data, fixed=True).update(range(50_000))


def test_a_union_that_would_spoil_the_rate_changes_nothing() -> None:
    full = mutable(MEMBERS)
    before = bytes(full)
    small = [cribble.MutableFilter(capacity) for capacity in (1, 100, 1000, len(MEMBERS) // 2)]
    folded = mutable([1])
    folded.fold_within(0.01)
    for other in [*small, folded, mutable(MEMBERS + 1), mutable(MEMBERS[:4000] + 1)]:
        with pytest.raises(ValueError, match="capacity"):
            full | other
        with pytest.raises(ValueError, match="capacity"):
            full |= other
        assert bytes(full) == before

    few = mutable([2])
    with pytest.raises(ValueError, match="number of blocks"):
        few |= small[0]
    few |= folded
    assert few.contains([1, 2]).all()
    assert (mutable(MEMBERS, fixed=True) | mutable(MEMBERS + 1)).expected_fpr > 0.1

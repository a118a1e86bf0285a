"""Times probes beside rbloom, abloom and fastbloom-rs. Each filter is built for a rate of 1%.

    pip install abloom fastbloom-rs rbloom
    python benches/peers.py [--smoke]

All take turns, and the best of each one's rounds counts. None of the probed keys is a member.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import abloom
import fastbloom_rs
import numpy as np
import rbloom
from numpy.typing import NDArray

import cribble

KEYS = 1_000_000
RATE = 0.01
CACHED = 10_000
BULK = 10_000_000
PIECE = 4096
SINGLE = 100_000


def filters(keys: list[Any]) -> dict[str, tuple[Any, int]]:
    """Each filter of the keys, with its bytes."""
    a, r = abloom.BloomFilter(len(keys), RATE), rbloom.Bloom(len(keys), RATE)
    f = fastbloom_rs.BloomFilter(len(keys), RATE)
    a.update(keys)
    r.update(keys)
    (f.add_int_batch if isinstance(keys[0], int) else f.add_str_batch)(keys)
    xor, blocked = cribble.build(keys, fpr=RATE), cribble.build(keys, fpr=RATE, family="blocked")
    return {
        "abloom": (a, a.byte_count),
        "rbloom": (r, r.size_in_bits // 8),
        "fastbloom-rs": (f, len(f.get_bytes())),
        "cribble": (xor, xor.nbytes),
        "cribble, blocked": (blocked, blocked.nbytes),
    }


def in_bulk(members: Any, column: NDArray[np.int64]) -> Any:
    """Each package's answers for an array. The peers take objects, in pieces that stay in cache."""
    if isinstance(members, cribble.Filter):
        return members.contains(column)
    answers = bytearray()
    for at in range(0, len(column), PIECE):
        keys = column[at : at + PIECE].tolist()
        if isinstance(members, fastbloom_rs.BloomFilter):
            answers.extend(members.contains_int_batch(keys, check_type=False))
        else:
            answers.extend(singly(members, keys))
    return np.frombuffer(answers, np.bool_)


def singly(members: Any, keys: list[Any]) -> list[bool]:
    return [key in members for key in keys]


def times(
    subjects: dict[str, tuple[Any, int]], probe: Callable[[Any, Any], Any], probes: Any, rounds: int
) -> list[str]:
    """Each one's nanoseconds a key. Ours have the fastest peer's time over theirs in brackets."""
    best = dict.fromkeys(subjects, float("inf"))
    for _ in range(rounds):
        for name, (members, _) in subjects.items():
            start = time.perf_counter()
            answers = probe(members, probes)
            best[name] = min(best[name], (time.perf_counter() - start) * 1e9 / len(probes))
            del answers
    peer = min(taken for name, taken in best.items() if not name.startswith("cribble"))
    return [
        f"{taken:.1f} ({peer / taken:.2f})" if name.startswith("cribble") else f"{taken:.1f}"
        for name, taken in best.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--smoke", action="store_true", help="use toy sizes")
    shrink = 1000 if parser.parse_args().smoke else 1
    keys, bulk, single = KEYS // shrink, BULK // shrink, SINGLE // shrink
    numbers = np.random.default_rng(1).integers(2**62, size=keys + bulk)
    members, strangers = numbers[:keys].tolist(), numbers[keys:]
    few = strangers[:single].tolist()
    names, unknown = ([f"user-{key:x}" for key in some] for some in (members, few))

    subjects = filters(members)
    columns = {
        "Filter": list(subjects),
        "Bits a key": [f"{8 * size / keys:.1f}" for _, size in subjects.values()],
        "Rate": [f"{in_bulk(it, strangers[:keys]).mean():.2%}" for it, _ in subjects.values()],
        f"`int64` array, {keys:,} keys": times(subjects, in_bulk, strangers, rounds=2),
    }
    for count in (CACHED // shrink, keys):
        for kind, held, asked in (("int", members, few), ("str", names, unknown)):
            title = f"`{kind} in f`, {count:,}"
            columns[title] = times(filters(held[:count]), singly, asked, rounds=15)

    print("Nanoseconds a key, and in brackets the fastest peer's time over ours.\n")
    rule = ["---"] + ["--:"] * (len(columns) - 1)
    for row in (columns, rule, *zip(*columns.values(), strict=True)):
        print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main()

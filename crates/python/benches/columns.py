"""Times `contains` on each kind of column, in nanoseconds a row.

    python benches/columns.py [--smoke] [FOLDER ...]

Each FOLDER holds a build of the package, as `pip install --target` leaves it. They take turns, and
each one's best round counts. With none, the installed package is timed.
"""

import argparse
import json
import os
import subprocess
import sys
import timeit
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

KEYS = 100_000
ROWS = 1_000_000
BATCH = 8192


def columns(rows: int) -> dict[str, Any]:
    random = np.random.default_rng(1)
    numbers = random.integers(2**62, size=rows)
    texts = pa.array(numbers).cast(pa.string())
    few = numbers[: rows // 10]
    return {
        "numpy int64": numbers,
        "numpy float64": random.random(rows),
        "numpy datetime64[us]": (numbers >> 12).view("M8[us]"),
        "Arrow int32": pa.array(numbers.astype(np.int32)),
        "Arrow int64, 10% null": pa.array(numbers, mask=random.random(rows) < 0.1),
        "Arrow int64 in batches": pa.chunked_array(np.split(numbers, range(BATCH, rows, BATCH))),
        "Arrow string": texts,
        "Arrow dictionary": pa.DictionaryArray.from_arrays(numbers % 1000, texts[:1000]),
        "Arrow table of two": pa.table({"a": numbers, "b": texts}),
        "list of int": few.tolist(),
        "list of str": texts[: len(few)].to_pylist(),
        "list of float": random.random(len(few)).tolist(),
        "list of pairs": list(zip(few.tolist(), few.tolist(), strict=True)),
    }


def measure(rows: int, rounds: int) -> dict[str, float]:
    # The process that compares folders may have no package of its own.
    import cribble

    def point(keys: Any) -> cribble.Filter:
        return cribble.build(keys, family="blocked-xor")

    def mutable(keys: Any) -> cribble.MutableFilter:
        made = cribble.MutableFilter(len(keys))
        made.update(keys)
        return made

    cases: dict[str, tuple[Any, Any]] = {name: (point, it) for name, it in columns(rows).items()}
    numbers = cases["numpy int64"][1]
    cases["int64, mutable filter"] = mutable, numbers
    cases["int64, scan filter"] = cribble.build_scan, numbers[: rows // 10]
    times = {}
    for name, (build, column) in cases.items():
        members = build(column[: len(column) * KEYS // ROWS])
        best = min(timeit.repeat(partial(members.contains, column), number=1, repeat=rounds))
        times[name] = best * 1e9 / len(column)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", metavar="FOLDER")
    parser.add_argument("--smoke", action="store_true", help="use toy sizes")
    parser.add_argument("--json", action="store_true", help="print the installed package's times")
    arguments = parser.parse_args()
    if not arguments.folders:
        times = measure(*((10_000, 1) if arguments.smoke else (ROWS, 9)))
        lines = (f"{name:<24}{time:8.2f}" for name, time in times.items())
        print(json.dumps(times) if arguments.json else "\n".join(lines))
        return

    command = [sys.executable, __file__, "--json", *["--smoke"] * arguments.smoke]
    runs: dict[str, list[dict[str, float]]] = {folder: [] for folder in arguments.folders}
    for folder in arguments.folders * 5:
        output = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": folder})
        runs[folder].append(json.loads(output))
    print("Each build's time, and in brackets that over the first's.")
    for name in runs[arguments.folders[0]][0]:
        best = [min(run[name] for run in each) for each in runs.values()]
        print(f"{name:<24}", *(f"{time:8.2f} ({time / best[0]:.2f})" for time in best))


if __name__ == "__main__":
    main()

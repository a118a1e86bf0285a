"""A process outlives a lack of memory, and a fork. Each case runs in a process of its own."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS, /proc and fork")

OUT_OF_MEMORY = """
import copy, pickle, resource
import numpy as np
import cribble

def mapped():
    with open("/proc/self/statm") as pages:
        return int(pages.read().split()[0]) * resource.getpagesize()

MB = 1 << 20
large, other = cribble.MutableFilter(7 * MB), cribble.MutableFilter(7 * MB)
large.add(1)
finished, data = large.freeze(), bytes(large)
finished.save("large.filter")
pickled, numbers = pickle.dumps(large), np.arange(MB)
many, few = np.zeros(8 * MB, np.uint8), [1, "a", None, 0.5] * 20_000
jobs = {
    "new": lambda: cribble.MutableFilter(7 * MB),
    "first add": lambda: other.add("a"),
    "freeze": large.freeze,
    "bytes": lambda: bytes(large),
    "bytes of a finished one": lambda: bytes(finished),
    "pickle": lambda: pickle.dumps(large),
    "pickle of a finished one": lambda: pickle.dumps(finished),
    "unpickle": lambda: pickle.loads(pickled),
    "copy": lambda: copy.copy(large),
    "save": lambda: large.save("large.filter"),
    "open": lambda: cribble.open("large.filter"),
    "map": lambda: cribble.open("large.filter", mmap=True),
    "load": lambda: cribble.load(data),
    "or": lambda: large | large,
    "ior": lambda: large.__ior__(large),
    "fold": lambda: large.fold_within(0),
    "build": lambda: cribble.build(numbers, family="classic", bits=1),
    "build_scan": lambda: cribble.build_scan(numbers[: MB // 2]),
    "objects": lambda: (cribble.build(few, family="classic"), large.contains(few)),
}
_, most = resource.getrlimit(resource.RLIMIT_AS)
for name, job in jobs.items():
    refused = 0
    for room in (MB // 2, 2 * MB, 6 * MB, 12 * MB, 20 * MB, 200 * MB):
        resource.setrlimit(resource.RLIMIT_AS, (mapped() + room, most))
        try:
            job()
            break
        except MemoryError:
            refused += 1
        finally:
            resource.setrlimit(resource.RLIMIT_AS, (most, most))
    assert 0 < refused < 6, (name, refused)
    assert 1 in large and 1 in cribble.open("large.filter"), name

resource.setrlimit(resource.RLIMIT_AS, (mapped() + 2 * MB, most))
try:
    finished.contains(many)
except MemoryError:
    print("done")
"""

FORK = """
import os, signal, threading
import numpy as np
import cribble

shared, keys, stop = cribble.MutableFilter(10**6), np.arange(100_000), threading.Event()

def work():
    while not stop.is_set():
        shared.update(keys)

thread = threading.Thread(target=work)
thread.start()
try:
    for _ in range(10):
        if not (child := os.fork()):
            signal.alarm(20)
            shared.update([-1])
            os._exit(0 if -1 in shared.freeze() else 1)
        assert os.waitpid(child, 0)[1] == 0
finally:
    stop.set()
print("done")
"""


@pytest.mark.parametrize("script", [OUT_OF_MEMORY, FORK], ids=["out of memory", "fork"])
def test_the_process_goes_on(script: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    # So that what is freed goes back at once, and the limit is on what a job itself takes.
    monkeypatch.setenv("MALLOC_MMAP_THRESHOLD_", "65536")
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path) == b"done\n"

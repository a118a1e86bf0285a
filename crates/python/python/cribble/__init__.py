"""Membership filters that take columns and give masks. A key that was added is never denied.

>>> import cribble
>>> fruit = cribble.build(["apple", "pear"], fpr=0.0001)
>>> "apple" in fruit
True
>>> fruit.contains(["pear", None, "quince"])
array([ True, False, False])
"""

from cribble._native import (
    DynamicFilter,
    Filter,
    MutableFilter,
    ScanFilter,
    __version__,
    build,
    build_scan,
    load,
    open,
)

__all__ = [
    "DynamicFilter",
    "Filter",
    "MutableFilter",
    "ScanFilter",
    "__version__",
    "build",
    "build_scan",
    "load",
    "open",
]

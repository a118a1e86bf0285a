"""Reduces the less usual keys to the few forms that the native half hashes itself."""

import datetime as dt
import sys
from decimal import Decimal
from typing import Any, Literal
from uuid import UUID

import numpy as np

# numpy would import this at first use, and a child that is forked during an import hangs in it.
import numpy.ma

# As many as Arrow's widest decimal has.
MOST_DIGITS = 76

_EPOCH = dt.datetime(1970, 1, 1)
_MICROSECOND = dt.timedelta(microseconds=1)
_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}

# An integer fits in 64 bits, and a time is in nanoseconds. A decimal is the digits of a
# coefficient, and the power of ten that divides it.
Plain = (
    tuple[Literal["null"], None]
    | tuple[Literal["text"], str]
    | tuple[Literal["bytes", "uuid"], bytes]
    | tuple[Literal["integer", "instant", "duration"], int]
    | tuple[Literal["float"], float]
    | tuple[Literal["decimal"], tuple[str, int]]
)


def plain(value: Any) -> Plain:
    """The form and the contents of a value that is no tuple."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        return _of_numpy_time(value)
    if isinstance(value, int | np.integer | np.bool_):
        whole = int(value)
        return ("integer", whole) if -(2**63) <= whole < 2**64 else _decimal(Decimal(whole))
    if isinstance(value, float | np.float32 | np.float16):
        return "float", float(value)
    if isinstance(value, str):
        return "text", value
    if isinstance(value, bytes | bytearray | memoryview):
        return "bytes", bytes(value)
    if isinstance(value, Decimal):
        return _decimal(value)
    if isinstance(value, UUID):
        return "uuid", value.bytes
    # Neither is imported here, since a caller that has their objects has done that.
    pandas, pyarrow = sys.modules.get("pandas"), sys.modules.get("pyarrow")
    if value is None or value is numpy.ma.masked:
        return "null", None
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return "null", None
    if pandas and isinstance(value, pandas.Timestamp | pandas.Timedelta):
        return _of_numpy_time(value.asm8)
    if isinstance(value, dt.date):
        return "instant", _elapsed(value) // _MICROSECOND * 1000
    if isinstance(value, dt.time | dt.timedelta):
        return "duration", _elapsed(value) // _MICROSECOND * 1000
    if pyarrow and isinstance(value, pyarrow.Scalar):
        return _of_pyarrow(value, pyarrow)
    if hasattr(value, "as_py"):
        return plain(value.as_py())
    raise TypeError(f"values of type {type(value).__name__} cannot be keys")


def time_unit(dtype: np.dtype[Any]) -> str:
    """The unit of Arrow's that holds every value of a datetime64 or timedelta64 exactly."""
    unit, _ = np.datetime_data(dtype)
    if unit in ("ps", "fs", "as") or (dtype.kind == "m" and unit in ("Y", "M")):
        raise TypeError(f"values of type {dtype} cannot be keys: they are no count of nanoseconds")
    return unit if unit in _NANOSECONDS else "s"


def _of_numpy_time(value: np.datetime64 | np.timedelta64) -> Plain:
    if np.isnat(value):
        return "null", None
    kind, unit = value.dtype.kind, time_unit(value.dtype)
    count = int(value.astype(f"{kind}8[{unit}]").astype(np.int64)) * _NANOSECONDS[unit]
    return ("instant", count) if kind == "M" else ("duration", count)


def _of_pyarrow(scalar: Any, pa: Any) -> Plain:
    """as_py drops the nanoseconds of a time, and gives an extension type as it is stored."""
    kind = scalar.type
    if not scalar.is_valid:
        return "null", None
    if pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind) or pa.types.is_union(kind):
        return plain(scalar.value)
    if pa.types.is_date(kind):
        return "instant", scalar.value * (86_400 * 10**9 if kind == pa.date32() else 10**6)
    if pa.types.is_timestamp(kind):
        return "instant", scalar.value * _NANOSECONDS[kind.unit]
    if pa.types.is_time(kind) or pa.types.is_duration(kind):
        return "duration", scalar.value * _NANOSECONDS[kind.unit]
    extension = getattr(kind, "extension_name", None)
    is_known = extension in (None, "arrow.bool8", "arrow.json", "arrow.uuid")
    if not is_known or pa.types.is_nested(kind) or pa.types.is_interval(kind):
        raise TypeError(f"a scalar of type {kind} cannot be a key")
    return plain(scalar.as_py())


def _elapsed(value: dt.date | dt.time | dt.timedelta) -> dt.timedelta:
    if isinstance(value, dt.timedelta):
        return value
    if isinstance(value, dt.time):
        # Arrow's times of day have no zone.
        return dt.datetime.combine(_EPOCH, value, None) - _EPOCH
    if isinstance(value, dt.datetime):
        return value.replace(tzinfo=None) - _EPOCH - (value.utcoffset() or dt.timedelta())
    return value - _EPOCH.date()


def _decimal(value: Decimal) -> Plain:
    if value.is_nan():
        return "float", float("nan")
    # A float's exact value can have hundreds of digits.
    if Decimal.from_float(nearest := float(value)) == value:
        return "float", nearest
    sign, digits, exponent = value.as_tuple()
    coefficient = "".join(map(str, digits)).rstrip("0")
    scale = len(coefficient) - len(digits) - int(exponent)
    if len(coefficient) > MOST_DIGITS or abs(scale) >= 2**31:
        raise ValueError(f"a number that is a key has at most {MOST_DIGITS} digits; use its bytes")
    return "decimal", ("-" * sign + coefficient, scale)

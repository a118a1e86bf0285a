"""Opens a lake's files."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.parquet import ParquetFile

from cribble.lake._store import File, Store

# What reading a file that is damaged, half written or gone may raise.
UNREADABLE = (OSError, UnicodeError, pa.ArrowInvalid, pa.ArrowNotImplementedError)

_BATCH_ROWS = 1 << 16
_READ_BYTES = 1 << 20


@contextmanager
def opened(store: Store, file: File, key: list[str]) -> Iterator[ParquetFile | None]:
    """Gives None for a file that is not Parquet. Hive and Athena give theirs no extension."""
    with store.open(file) as source:
        named = file.path.lower().endswith((".parquet", ".parq", ".pq"))
        if source.size() == 0 or not (named or source.read_at(4, 0) in (b"PAR1", b"PARE")):
            yield None
            return
        # With no buffer, pyarrow holds the whole of a row group's column.
        buffer = _READ_BYTES if source.size() > _READ_BYTES else 0
        options = {"buffer_size": buffer, "pre_buffer": False}
        parquet = ParquetFile(source, **options)
        if _outruns_nanoseconds(source, parquet, key):
            parquet = ParquetFile(source, coerce_int96_timestamp_unit="us", **options)
        yield parquet


def batches(parquet: ParquetFile, group: int, columns: list[str]) -> Iterator[pa.RecordBatch]:
    yield from parquet.iter_batches(_BATCH_ROWS, [group], columns, use_threads=False)


def _outruns_nanoseconds(source: pa.NativeFile, parquet: ParquetFile, key: list[str]) -> bool:
    """Whether pyarrow would wrap a key of Spark's INT96, such as 9999-12-31, to another year."""
    schema = parquet.schema_arrow
    suspects = {field.name for field in schema if field.type == pa.timestamp("ns")} & set(key)
    if not suspects:
        return False
    names = [c.path for c in parquet.schema if c.path in suspects and c.physical_type == "INT96"]
    coarse = ParquetFile(source, metadata=parquet.metadata, coerce_int96_timestamp_unit="ms")
    return bool(names) and any(
        (pc.max(pc.abs(column.cast(pa.int64()))).as_py() or 0) >= 2**63 // 10**6
        for batch in coarse.iter_batches(_BATCH_ROWS, columns=names)
        for column in batch.columns
    )

"""Columns of Parquet and Arrow files, a few rows at a time."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

LABEL_ROWS, IMAGE_ROWS = 65_536, 16
BUFFER_BYTES = 1_000_000


def tables(path: Path, names: Sequence[str] | None, rows: int) -> Iterator[pa.Table]:
    """With at least the columns among `names` that the file has. A nested one is named as `outer.inner`."""
    if path.suffix == ".parquet":
        with parquet.ParquetFile(pa.OSFile(str(path)), buffer_size=BUFFER_BYTES, pre_buffer=False) as file:
            yield from map(_flat, file.iter_batches(rows, columns=names, use_threads=False))
    else:
        with pa.memory_map(str(path)) as mapped:
            file = pa.ipc.open_file(mapped)
            for batch in map(file.get_batch, range(file.num_record_batches)):
                yield from (_flat(batch.slice(start, rows)) for start in range(0, len(batch), rows))


def _flat(batch: pa.RecordBatch) -> pa.Table:
    table = pa.table(batch)
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def to_numpy(column: pa.ChunkedArray) -> np.ndarray:
    """(rows, values), with nested lists laid flat. Binary values come as `bytes`."""
    values = column.combine_chunks()
    while hasattr(values := getattr(values, "storage", values), "flatten"):
        if values.null_count or len(values.value_lengths().unique()) > 1:
            raise ValueError("the rows of a column differ in length")
        values = values.flatten()
    return values.to_numpy(zero_copy_only=False).reshape(len(column), -1)


def read_columns(path: Path, names: Sequence[str]) -> dict[str, np.ndarray]:
    """Those of `names` that the file has."""
    table = pa.concat_tables(tables(path, names, LABEL_ROWS))
    return {name: to_numpy(table[name]) for name in names if name in table.column_names}

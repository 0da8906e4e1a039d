"""Cuts many rows into chunks, so that memory use stays flat."""

import numpy as np

VALUES_PER_CHUNK = 4_000_000


def slices(n_rows: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def rows_per_chunk(values_per_row: int) -> int:
    return max(1, VALUES_PER_CHUNK // values_per_row)


def even_chunks(rows: np.ndarray, values_per_row: int, most: int = VALUES_PER_CHUNK) -> list[np.ndarray]:
    """Of about `most` values each, and none empty."""
    return [chunk for chunk in np.array_split(rows, 1 + len(rows) * values_per_row // most) if len(chunk)]

"""Reads the factors of a recording from a CSV file: a header, then one row a frame."""

import csv
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from srl.core.errors import UserError
from srl.data.recording.label_order import COUNTERS, Takes, frame_order, squeezed

SEPARATORS = ("\t", ";", "|", ",")  # the comma is last, because it may be a decimal mark
MISSING = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-")
FLAGS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
NOT_FACTORS = ("", "unnamed0", "episode", *COUNTERS)
HEAD_ROWS = 50
LARGEST = float(np.finfo(np.float32).max)
NUMBER = re.compile(r"[+-]?(?:\d[\d.,' ]*|[.,]\d+)(?:e[+-]?\d+)?%?")
WITH_UNIT = re.compile(r"[+-]?[\d.,]*\d ?[a-z°/]+")
GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(?:[{mark}' ]\d{{3}})+(?![\d{mark}])") for mark in ".,"}


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Labels:
    names: tuple[str, ...]
    values: np.ndarray  # float32 (frames, factors), NaN where undefined


def read_labels(
    path: Path,
    n_frames: int,
    files: Sequence[Path] = (),
    decimal: str | None = None,
    gaps: bool = False,
    takes: Takes | None = None,
) -> Labels:
    """Rows follow the frames' order, unless columns number the frames, or name their `files` or `takes`.

    Columns of text are passed over. With `gaps`, an empty cell is an undefined factor.
    """
    header, rows = _read_table(path)
    if not gaps or len(rows) != n_frames:  # else an empty row is a frame with no factor, as pandas writes it
        rows = [row for row in rows if any(row.cells)]
    if len(rows) != n_frames:
        wordy = [row.line for row in rows if not any(map(_is_number, row.cells))]
        raise UserError(
            f"{path} has {len(rows):,} rows below its header, and the recording has {n_frames:,} frames. "
            + (f"Line {wordy[0]} holds no number. " if wordy else "")
            + "Give one row for each frame."
        )
    columns = [[row.cells[index] for row in rows] for index in range(len(header))]
    order = frame_order(path, header, columns, files, takes or {})
    factors = [
        (name, [_plain(cell) for cell in cells])
        for name, cells in zip(header, columns, strict=True)
        if squeezed(name) not in NOT_FACTORS and _is_measured(cells)
    ]
    if not factors:
        raise UserError(f"{path} has no named column of numbers. Give one column for each factor.")
    names = tuple(name for name, _ in factors)
    for name in (name for name, count in Counter(names).items() if count > 1):
        raise UserError(f"{path} has two columns named {name}. Rename one.")
    decimal = decimal or _decimal_mark(path, [cell for _, cells in factors for cell in cells])
    values = np.empty((n_frames, len(names)), np.float32)
    for column, (name, cells) in enumerate(factors):
        for index, cell in enumerate(cells):
            try:
                values[index, column] = _value(cell, decimal, gaps)
            except ValueError as error:
                raise UserError(f"{path}, line {rows[index].line}, column {name}: {error}") from None
    return Labels(names, values[order])


def _read_table(path: Path) -> tuple[list[str], list[Row]]:
    """The header and the rows below it, all of one width."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines(keepends=True)
        separator = _separator(lines)
        if separator == " ":  # NumPy starts such a header with "# "
            lines = [line.strip().replace("# ", "#", 1) for line in lines]
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows = [Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except OSError as error:
        raise UserError(f"data.labels={path} cannot be read: {error.strerror}.") from error
    except (UnicodeDecodeError, csv.Error) as error:
        raise UserError(f"{path} is not a CSV file in UTF-8. Save it as CSV UTF-8.") from error
    filled = [row for row in rows if any(row.cells)]
    start = _header_index([row.cells for row in filled[:HEAD_ROWS]])
    if start is None:
        raise UserError(f"{path} needs a header that names each column, and rows of numbers below it.")
    header, below = filled[start].cells, rows[rows.index(filled[start]) + 1 :]
    body = [row for row in below if row.cells not in ([], header) and not _is_comment(row.cells)]
    for line, cells in body:
        if any(cells[len(header) :]):
            raise UserError(
                f"{path}, line {line}, has {len(cells)} cells under a header of {len(header)}. "
                "Name every column, and put quotes around numbers that hold commas."
            )
        cells.extend([""] * (len(header) - len(cells)))
    return [" ".join(name.lstrip("#").split()) for name in header], body


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#") and _plain(cells[0]) not in MISSING and not any(map(_is_number, cells))


def _separator(lines: list[str]) -> str:
    """The first that splits both a header and the row below it."""
    head = [line for line in lines[: 10 * HEAD_ROWS] if line.strip()]
    for separator in SEPARATORS:
        rows = [cells for cells in csv.reader(head, delimiter=separator) if "".join(cells).strip()]
        start = _header_index(rows)
        if start is not None and min(len(rows[start]), len(rows[start + 1])) > 1:
            return separator
    return " " if _is_spaced([line.split() for line in head]) else ","


def _is_spaced(rows: list[list[str]]) -> bool:
    """Whether a name stands over each of several numbers, with only spaces between them."""
    start = _header_index(rows)
    if start is None:
        return False
    names, below = [name for name in rows[start] if name != "#"], rows[start + 1 :]
    if not 1 < len(names) == len(below[0]) or not all(map(_is_number, below[0])):
        return False
    if all(GROUPED[","].fullmatch(" ".join(cells)) for cells in below):
        raise UserError(
            f"In data.labels, {' '.join(below[0])} may be one number or several. Put commas between the "
            "columns, or take the spaces out of the numbers."
        )
    return True


def _header_index(rows: list[list[str]]) -> int | None:
    """The fullest row of words above the numbers. Titles are shorter, and ties go to the lower row."""
    numeric = [any(map(_is_number, cells)) for cells in rows]
    filled = [sum(_plain(cell) not in MISSING for cell in cells) for cells in rows]
    for index in range(len(rows)):
        words = [above for above in range(index) if not numeric[above]]
        if numeric[index] and words:
            best = max(words, key=lambda above: (len(set(rows[above]) - {""}) * bool(filled[above]), above))
            # A title followed by a line such as "Exported, 2024" is not the table yet.
            wider_below = any(
                not numeric[i] and filled[i] > filled[best] for i in range(index, len(rows) - 1)
            )
            if not wider_below:
                return best
    return None


def _plain(cell: str) -> str:
    return " ".join(cell.split()).lower().replace("−", "-").replace(" %", "%")


def _is_number(cell: str) -> bool:
    cell = _plain(cell)
    return cell in FLAGS or NUMBER.fullmatch(cell) is not None


def _is_measured(cells: list[str]) -> bool:
    """Numbers with units count, so that their column is refused by name and not passed over as text."""
    return any(map(_is_number, cells)) or all(WITH_UNIT.fullmatch(_plain(cell)) for cell in cells)


def _decimal_mark(path: Path, cells: list[str]) -> str:
    """A point, unless some number can only be read with a decimal comma."""
    marked = [cell for cell in cells if "," in cell and NUMBER.fullmatch(cell)]
    if any(cell.rfind(",") > cell.rfind(".") and not GROUPED[","].match(cell) for cell in marked):
        return ","
    if marked and not any("." in cell for cell in cells):
        raise UserError(
            f"{path} holds {marked[0]}, where the comma may mark decimals or thousands. "
            "Say which mark is decimal with data.decimal=comma or data.decimal=point."
        )
    return "."


def _value(cell: str, decimal: str, gaps: bool) -> float:
    if cell in MISSING:
        if gaps:
            return math.nan
        raise ValueError("the value is empty or NaN. Fill it in, or set data.label_gaps=true to skip it.")
    if cell in FLAGS:
        return FLAGS[cell]
    thousands = "," if decimal == "." else "."
    digits = re.sub(f"[{thousands}' ]", "", cell) if GROUPED[thousands].match(cell) else cell
    try:
        value = float(digits.replace(thousands, "?").replace(decimal, ".").removesuffix("%"))
    except ValueError:
        raise ValueError(f"{cell!r} is not a number with {decimal!r} as its decimal mark.") from None
    if not abs(value) <= LARGEST:
        raise ValueError(f"{cell!r} is infinite or too large.")
    return value / 100 if cell.endswith("%") else value

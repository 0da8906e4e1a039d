"""A table as a booktabs `tabular`, to `\\input` into a paper's own `table`."""

import re
import statistics
from collections.abc import Iterator, Sequence

import numpy as np

from srl.reporting.report.tables import Cell, Table

MOST_WIDE_COLUMNS = 3  # with more, headings and cells take two lines, so that the table fits a page
PAGE_WIDTH = 345  # points, as in the article class
LETTER, SMALL_LETTER, COLUMN_GAP = 4.9, 3.5, 12  # typical widths in points
ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # a row's end would take these as its options
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "²": r"\textsuperscript{2}",
        "−": "$-$",
        "–": "--",
    }
)


def escape(text: str) -> str:
    return text.translate(ESCAPES)


def _small_print(cell: Cell, usual_seeds: str) -> list[str]:
    notes = ", ".join(filter(None, ["" if cell.seeds == usual_seeds else cell.seeds, cell.warning]))
    return [part for part in (cell.interval, notes and f"({notes})") if part]


def _cell(cell: Cell, usual_seeds: str, stacked: bool) -> str:
    text = escape(cell.text)
    if cell.best:
        text = rf"\textbf{{\boldmath {text}}}"
    small = [rf"{{\scriptsize {escape(part)}}}" for part in _small_print(cell, usual_seeds)]
    if stacked and small:
        return r"\begin{tabular}[t]{@{}r@{}}" + r"\\[-3pt]".join([text, *small]) + r"\end{tabular}"
    return " ".join([text, *small])


def _heading(text: str, stacked: bool) -> str:
    above, _, below = text.rpartition(" ")
    return rf"\shortstack[r]{{{escape(above)}\\{{}}{escape(below)}}}" if stacked and above else escape(text)


def _width(table: Table, column: int, usual_seeds: str, stacked: bool) -> float:
    heading = table.header[column]
    widths = [LETTER * len(line) for line in (heading.rpartition(" ") if stacked else [heading])]
    for cell in (row[column] for row in [*table.rows, *table.baselines]):
        parts = [LETTER * len(cell.text), *(SMALL_LETTER * len(p) for p in _small_print(cell, usual_seeds))]
        widths.append(max(parts) if stacked else sum(parts))
    return max(widths) + COLUMN_GAP


def _blocks(widths: Sequence[float]) -> list[list[int]]:
    """The columns in as few even blocks as fit the page. Each block repeats the first column."""
    for count in range(1, len(widths)):
        blocks = [[0, *part] for part in np.array_split(range(1, len(widths)), count)]
        if all(len(block) == 2 or sum(widths[column] for column in block) <= PAGE_WIDTH for block in blocks):
            break
    return blocks


def _tabular(table: Table, columns: Sequence[int], usual_seeds: str, stacked: bool) -> Iterator[str]:
    yield rf"\begin{{tabular}}{{l{'r' * (len(columns) - 1)}}}"
    yield r"\toprule"
    yield " & ".join(_heading(table.header[column], stacked) for column in columns) + r" \\"
    for rows in filter(None, [table.rows, table.baselines]):
        yield r"\midrule"
        for row in rows:
            yield " & ".join(_cell(row[column], usual_seeds, stacked) for column in columns) + r" \\"
    yield r"\bottomrule"
    yield r"\end{tabular} \\ \addlinespace"


def to_latex(table: Table) -> str:
    """The most common number of seeds is given once, under the table, to keep it narrow."""
    seeds = [cell.seeds for row in table.rows for cell in row if cell.seeds]
    usual = statistics.mode(seeds) if seeds else ""
    columns = range(len(table.header))
    stacked = (
        len(columns) > MOST_WIDE_COLUMNS or sum(_width(table, c, usual, False) for c in columns) > PAGE_WIDTH
    )
    lines = [
        f"% {escape(table.subject)}: {escape(table.title)}. {escape(table.caption)}",
        r"\begin{tabular}{@{}c@{}}",
    ]
    for block in _blocks([_width(table, column, usual, stacked) for column in columns]):
        lines += _tabular(table, block, usual, stacked)
    if notes := [*([f"{usual} unless marked."] if usual else []), *table.notes]:
        breakable = [re.sub(r",(?=\S)", r",\\allowbreak{}", escape(note)) + r"\par" for note in notes]
        lines += [r"\parbox{0.95\linewidth}{\scriptsize\raggedright", *breakable, "}"]
    return "\n".join([*lines, r"\end{tabular}"]) + "\n"

"""A table as a booktabs `tabular`, to `\\input` into a paper's own `table`."""

from srl.reporting.report.tables import Cell, Table

MOST_WIDE_COLUMNS = 3  # with more, headings and cells take two lines, so that the table fits a page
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


def _cell(cell: Cell, shows_seeds: bool, stacked: bool) -> str:
    text = escape(cell.text)
    if cell.best:
        text = rf"\textbf{{\boldmath {text}}}"
    notes = ", ".join(filter(None, [cell.seeds if shows_seeds else "", cell.warning]))
    small = [rf"{{\scriptsize {escape(part)}}}" for part in (cell.interval, notes and f"({notes})") if part]
    if stacked and small:
        return r"\begin{tabular}[t]{@{}r@{}}" + r"\\[-3pt]".join([text, *small]) + r"\end{tabular}"
    return " ".join([text, *small])


def _heading(text: str, stacked: bool) -> str:
    above, _, below = text.rpartition(" ")
    return rf"\shortstack[r]{{{escape(above)}\\{{}}{escape(below)}}}" if stacked and above else escape(text)


def to_latex(table: Table) -> str:
    """The most common number of seeds is given once, under the table, to keep it narrow."""
    seeds = [cell.seeds for row in table.rows for cell in row if cell.seeds]
    usual = max(dict.fromkeys(seeds), key=seeds.count, default="")
    columns = len(table.header)
    stacked = columns > MOST_WIDE_COLUMNS
    footer = rf"\multicolumn{{{columns}}}{{l}}{{\scriptsize {usual} unless marked}} \\"
    lines = [
        f"% {escape(table.subject)}: {escape(table.title)}. {escape(table.caption)}",
        rf"\begin{{tabular}}{{l{'r' * (columns - 1)}}}",
        r"\toprule",
        " & ".join(_heading(text, stacked) for text in table.header) + r" \\",
        r"\midrule",
        *(
            " & ".join(_cell(cell, cell.seeds != usual, stacked) for cell in row) + r" \\"
            for row in table.rows
        ),
        r"\bottomrule",
        *([footer] if usual else []),
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"

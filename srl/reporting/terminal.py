"""What a run prints: progress bars while it works, and a table when it ends."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table

from srl.core.progress import Advance, ignore_progress

RETURNS = ("eval/return", "eval/random_return")


def console() -> Console:
    """Users' text stays text, and paths are never broken across lines."""
    return Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def format_value(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return f"{value:,}" if isinstance(value, int) else "–" if value is None else str(value)


class Display:
    """Shows nothing, as for a sweep's jobs."""

    @contextmanager
    def stage(self, name: str) -> Iterator[Advance]:
        yield ignore_progress

    def note(self, line: str) -> None:
        pass


class Terminal(Display):
    @contextmanager
    def stage(self, name: str) -> Iterator[Advance]:
        columns = (
            TextColumn("{task.description:<19}"),
            BarColumn(bar_width=10),
            TaskProgressColumn(),
            TimeRemainingColumn(elapsed_when_finished=True),
            TextColumn("{task.fields[detail]}", markup=False),
        )
        progress = Progress(*columns, console=console(), refresh_per_second=4)
        bar = progress.add_task(name, total=1, detail="")

        def advance(done: float, total: float, detail: str = "") -> None:
            progress.start()  # only now, so that a stage with nothing to do shows no bar
            progress.update(bar, completed=done, total=total, detail=detail)

        try:
            yield advance
        finally:
            if progress.live.is_started:
                progress.stop()

    def note(self, line: str) -> None:
        console().print(line)


def print_result(title: str, summary: Mapping[str, Any], folder: Path) -> None:
    table = Table(title=title, show_header=False, min_width=len(title))
    table.add_column()
    table.add_column(justify="right")
    for key, value in summary.items():
        if key != "error":
            table.add_row(key, format_value(value))
    console().print(table, soft_wrap=False)
    console().print(f"Files: {folder}")


def headline(outcome: Mapping[str, Any]) -> str:
    """A job's error, or else its main figures."""
    probes = [key for key in outcome if key.startswith(("probe/r2/", "probe/action_")) or key == "probe/f1"]
    keys = [key for key in RETURNS if key in outcome] or probes
    return outcome.get("error") or ", ".join(f"{key} {format_value(outcome[key])}" for key in keys)


def print_outcomes(outcomes: Sequence[Mapping[str, Any]], folder: Path) -> None:
    """A row for each set of jobs that differ by seed alone and ended alike."""
    rows: dict[tuple[str, str, str], list[Mapping[str, Any]]] = {}
    shared = set.intersection(*(set(outcome["job"].split()) for outcome in outcomes)) if outcomes else set()
    for outcome in outcomes:
        job = " ".join(
            word for word in outcome["job"].split() if word not in shared and not word.startswith("seed=")
        )
        reason = "" if outcome["status"] == "diverged" else outcome.get("error", "")
        rows.setdefault((job, outcome["status"], reason), []).append(outcome)
    table = Table("job", "outcome", "runs", "mean eval/return (random play), or the reason")
    for (job, status, reason), runs in rows.items():
        samples = ([run[key] for run in runs if key in run] for key in RETURNS)
        greedy, chance = (format_value(fmean(sample) if sample else None) for sample in samples)
        result = f"{greedy} ({chance})" if RETURNS[0] in runs[0] else reason
        table.add_row(job or "all", status, str(len(runs)), result)
    console().print(table, soft_wrap=False)
    counts = Counter(outcome["status"] for outcome in outcomes)
    console().print(", ".join(f"{count} {status}" for status, count in counts.items()) + f". Files: {folder}")

"""From run folders to the report's files."""

import base64
import re
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from srl.reporting.report import results
from srl.reporting.report.charts import env_charts
from srl.reporting.report.conditions import SYSTEMS, as_systems, as_text, find_conditions, group
from srl.reporting.report.differences import extras_notes
from srl.reporting.report.files import PAGE, RESULTS, ReportFiles
from srl.reporting.report.generalisation import generalisation_tables
from srl.reporting.report.latex import to_latex
from srl.reporting.report.overview import find_overviews
from srl.reporting.report.overview_tables import overview_tables, subject
from srl.reporting.report.published import published_tables
from srl.reporting.report.runs import STATUSES, find_runs
from srl.reporting.report.scatters import ranking_chart
from srl.reporting.report.sheets import Chart, render_all
from srl.reporting.report.tables import Table, env_tables, score
from srl.reporting.report.verdict import Verdict, judge
from srl.runs.cache import digest

HEADINGS = {"": "Encoders by their probes", SYSTEMS: "Systems"}


@dataclass(frozen=True)
class Report:
    page: Path
    runs: pd.DataFrame
    conditions: pd.DataFrame
    verdicts: dict[str, Verdict]  # by agent
    charts: list[Chart]
    files: list[Path]  # all but the page

    def announcement(self) -> str:
        """For the terminal: each agent's verdict, and where the page is."""
        lines = (f"{agent}: {' '.join([v.text, *v.caveats])}" for agent, v in self.verdicts.items())
        return "\n".join([*lines, f"Report: {self.page}"])


@dataclass(frozen=True)
class Section:
    name: str
    tables: list[Table]
    charts: list[Chart]
    notes: list[str]
    verdict: Verdict | None = None


def write_report(folders: Sequence[Path]) -> Report:
    """Report on the runs under all the folders, into the first."""
    runs = find_runs(folders)
    conditions = find_conditions(runs)
    scores = score(conditions)
    overviews = list(find_overviews(as_systems(conditions)))
    verdicts = {overview.agent: judge(overview) for overview in overviews}
    sections = [
        Section(
            HEADINGS.get(overview.agent, f"Encoders with {overview.agent}"),
            [*published_tables(overview), *overview_tables(overview, verdict)],
            list(ranking_chart(overview, subject(overview))),
            verdict.caveats,
            verdict,
        )
        for overview, verdict in zip(overviews, verdicts.values(), strict=True)
    ] + [
        Section(
            env,
            [*generalisation_tables(env, own, conditions), *env_tables(env, own, scores)],
            list(env_charts(env, own)),
            extras_notes(own),
        )
        for env, own in group(conditions, lambda condition: condition.env).items()
    ]
    charts = [chart for section in sections for chart in section.charts]

    run_frame, condition_frame = results.run_frame(runs, conditions), results.condition_frame(scores)
    top, files = folders[0], ReportFiles(folders[0], run_frame.columns)
    results_name = files.add(top / RESULTS, results.to_csv(run_frame).encode())
    files.add(files.parts / "conditions.csv", results.to_csv(condition_frame).encode())
    files.add(files.parts / "overview.csv", results.to_csv(results.overview_frame(overviews)).encode())
    rendered = iter(render_all(charts, "pdf", "svg"))
    counts = Counter(run.status for run in runs)
    page = _fill_page(
        title=as_text(top.resolve().name),
        counts={status: counts[status] for status in STATUSES if counts[status]},
        conditions=len(conditions),
        envs=len(sections) - len(overviews),
        results=results_name,
        sections=[
            (
                section,
                [_add_table(files, table) for table in section.tables],
                [_add_chart(files, chart, *next(rendered)) for chart in section.charts],
            )
            for section in sections
        ],
        left_out=[
            row
            for row in run_frame[results.FIRST_COLUMNS].to_dict("records")
            if row["status"] != "finished" or row["repeat"]
        ],
    )
    others = list(files.contents)
    page_name = files.add(top / PAGE, page.encode())
    files.write()
    if results_name != RESULTS:
        print(f"Kept your {top / RESULTS}. The report's table of runs is {results_name}.", file=sys.stderr)
    return Report(top / page_name, run_frame, condition_frame, verdicts, charts, others)


def _fill_page(**values: Any) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("srl.reporting.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("page.html").render(**values)


def _stem(part: Table | Chart) -> str:
    """Safe in a path and in LaTeX. A hash keeps subjects apart that lose characters on the way."""
    safe = re.sub(r"[^a-z0-9_]+", "-", part.subject.lower())[:60].strip("-")
    suffix = "" if safe.replace("-", " ") == part.subject else f"-{digest(part.subject)[:6]}"
    return f"{part.kind}-{safe}{suffix}"


def _add_table(files: ReportFiles, table: Table) -> tuple[Table, str]:
    return table, files.add(files.parts / f"table-{_stem(table)}.tex", to_latex(table).encode())


def _add_chart(files: ReportFiles, chart: Chart, pdf: bytes, *panels: bytes) -> tuple[Chart, str, list[str]]:
    link = files.add(files.parts / f"figure-{_stem(chart)}.pdf", pdf)
    return chart, link, [base64.b64encode(panel).decode() for panel in panels]

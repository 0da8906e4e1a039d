"""From run folders to the report's files."""

import base64
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
import pandas as pd

from srl.core.files import replacing, write_text
from srl.reporting.report import results
from srl.reporting.report.charts import Chart, env_charts, render_all
from srl.reporting.report.conditions import as_text, find_conditions, group
from srl.reporting.report.latex import to_latex
from srl.reporting.report.runs import STATUSES, find_runs
from srl.reporting.report.tables import Table, env_tables, score
from srl.runs.cache import digest

FILES = "report_files"  # not `figures`, since the first folder may be a run's own


@dataclass(frozen=True)
class Report:
    page: Path
    runs: pd.DataFrame
    conditions: pd.DataFrame
    charts: list[Chart] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)  # all but the page


def write_report(folders: Sequence[Path]) -> Report:
    """Report on the runs under all the folders, into the first."""
    runs = find_runs(folders)
    conditions = find_conditions(runs)
    scores = score(conditions)
    top = folders[0]
    report = Report(top / "report.html", results.run_frame(runs, conditions), results.condition_frame(scores))
    (top / FILES).mkdir(exist_ok=True)
    _write(report, "results.csv", results.to_csv(report.runs).encode())
    _write(report, f"{FILES}/conditions.csv", results.to_csv(report.conditions).encode())
    by_env = group(conditions, lambda condition: condition.env)
    charts = {env: list(env_charts(env, members)) for env, members in by_env.items()}
    report.charts.extend(chart for own in charts.values() for chart in own)
    rendered = dict(zip(report.charts, render_all(report.charts, "pdf", "svg"), strict=True))
    envs = [
        {
            "name": env,
            "tables": [_add_table(report, table) for table in env_tables(env, members, scores)],
            "charts": [_add_chart(report, chart, *rendered[chart]) for chart in charts[env]],
        }
        for env, members in by_env.items()
    ]
    counts = Counter(run.status for run in runs)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("srl.reporting.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("page.html").render(
        title=as_text(top.resolve().name),
        counts={status: counts[status] for status in STATUSES if counts[status]},
        conditions=len(conditions),
        envs=envs,
        left_out=[
            row
            for row in report.runs[results.FIRST_COLUMNS].to_dict("records")
            if row["status"] != "finished" or row["repeat"]
        ],
    )
    write_text(report.page, page)
    _remove_stale_files(report)
    return report


def _stem(part: Table | Chart) -> str:
    """Safe in a path and in LaTeX. A hash keeps subjects apart that lose characters on the way."""
    safe = re.sub(r"[^a-z0-9_]+", "-", part.subject.lower())[:60].strip("-")
    suffix = "" if safe.replace("-", " ") == part.subject else f"-{digest(part.subject)[:6]}"
    return f"{part.kind}-{safe}{suffix}"


def _write(report: Report, name: str, content: bytes) -> str:
    path = report.page.parent / name
    with replacing(path) as partial:
        partial.write_bytes(content)
    report.files.append(path)
    return name


def _add_table(report: Report, table: Table) -> tuple[Table, str]:
    return table, _write(report, f"{FILES}/table-{_stem(table)}.tex", to_latex(table).encode())


def _add_chart(report: Report, chart: Chart, pdf: bytes, svg: bytes) -> tuple[Chart, str, str]:
    return chart, _write(report, f"{FILES}/figure-{_stem(chart)}.pdf", pdf), base64.b64encode(svg).decode()


def _remove_stale_files(report: Report) -> None:
    """An earlier report's tables and figures would pass for current ones."""
    folder = report.page.parent / FILES
    for path in {*folder.glob("table-*.tex"), *folder.glob("figure-*.pdf")} - set(report.files):
        path.unlink()

"""The report's figures."""

import gc
import io
import math
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import joblib
import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from srl.evaluation.statistics import interquartile_mean, mean_and_margin
from srl.reporting.report.conditions import Condition, group
from srl.reporting.report.curves import PANELS, Panel
from srl.reporting.report.fonts import font_families
from srl.reporting.report.runs import PROBE, Run

Points = dict[Condition, list[float]]

COLOURS = (
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00",
    "#56b4e9", "#222222", "#882255", "#999933", "#8c8c8c",
)  # fmt: skip
MARKERS = "osD^vP*X"
WIDTH, ROW_HEIGHT, LEGEND_LINE = 11.0, 2.55, 0.21  # inches
LEGEND_CHARACTERS = 130
CHARTS_A_WORKER = 12  # fewer would not repay a process's start
STYLE: Any = {
    "text.parse_math": False,  # labels hold users' text
    "text.usetex": False,
    "font.size": 9.5,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.titley": 1.02,  # a fixed place spares a layout pass
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "xtick.bottom": False,  # the grid marks the ticks
    "ytick.left": False,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "grid.color": "#ececec",
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "srl",
}
UNDATED: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}
MEASURES = {
    "eval/return": "final return",
    PROBE: "mean probe R²",
    "encoder/frames": "pretraining frames",
    "time/encoder_fit_s": "seconds to fit the encoder",
}
SCATTERS = (
    ("Probe quality against return", PROBE, "eval/return"),
    ("Pretraining against return", "encoder/frames", "eval/return"),
    ("Fitting time against probe quality", "time/encoder_fit_s", PROBE),
)
CURVES_CAPTION = (
    "Means over finished seeds, with 95% t intervals; one seed has none. A curve ends with its shortest run."
)


@contextmanager
def _rare_collections() -> Iterator[None]:
    """A figure is so many small objects that the collector's walks would take a fifth of the time."""
    before = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*before)


@dataclass(frozen=True)
class Chart:
    kind: str
    subject: str
    caption: str
    draw: Callable[[], Figure]

    def render(self, *formats: str) -> list[bytes]:
        files = {name: io.BytesIO() for name in formats}
        with _rare_collections(), matplotlib.rc_context(STYLE | {"font.family": font_families()}):
            figure = self.draw()
            for name, file in files.items():
                figure.savefig(file, format=name, dpi=130, metadata=UNDATED[name])
        return [file.getvalue() for file in files.values()]


def render_all(charts: Sequence[Chart], *formats: str) -> list[list[bytes]]:
    workers = min(joblib.cpu_count(), 1 + len(charts) // CHARTS_A_WORKER)
    return joblib.Parallel(workers)(joblib.delayed(chart.render)(*formats) for chart in charts)


def env_charts(env: str, conditions: Sequence[Condition]) -> Iterator[Chart]:
    """Curves are split by agent, and then evenly, until each chart has a colour for each condition."""
    learners = [condition for condition in conditions if _with_episodes(condition)]
    for agent, members in group(learners, lambda c: c.agent if len(learners) > len(COLOURS) else "").items():
        parts = np.array_split(np.array(members), math.ceil(len(members) / len(COLOURS)))
        for number, part in enumerate(parts, 1):
            subject = " ".join(filter(None, [env, agent, f"part {number}" if len(parts) > 1 else ""]))
            caption = CURVES_CAPTION + _cut_note(list(part))
            yield Chart("curves", subject, caption, partial(_curves_figure, list(part)))
    if scatters := {scatter: points for scatter in SCATTERS if (points := _points(conditions, *scatter[1:]))}:
        caption = "A point for each condition: interquartile means over its finished seeds."
        yield Chart("encoders", env, caption, partial(_scatter_figure, conditions, scatters))


def _with_episodes(condition: Condition) -> list[Run]:
    return [run for run in condition.finished if run.episodes]


def _cut_note(conditions: Sequence[Condition]) -> str:
    cuts = []
    for condition in conditions:
        lengths = [len(run.episodes.returns) for run in condition.finished if run.episodes]
        if min(lengths) < max(lengths):
            cuts.append(f"{condition.encoder} + {condition.agent}, {min(lengths):,} to {max(lengths):,}")
    return f" Runs differ in their number of episodes: {'; '.join(cuts)}." if cuts else ""


def _short_number(value: float, _position: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k"), (0, "")):
        if abs(value) >= size:
            return f"{round(value / (size or 1), 10) + 0:g}{suffix}".replace("-", "−")
    return ""


def _sheet(rows: int, columns: int, legend: dict[str, Line2D]) -> tuple[Figure, list[Axes]]:
    """Panels above a legend. Margins are fixed, because a layout engine would double the drawing time."""
    labels = [textwrap.fill(label, LEGEND_CHARACTERS) for label in legend]
    across = min(7, max(1, LEGEND_CHARACTERS // (max(map(len, labels)) + 7)))
    down = math.ceil(len(labels) / across)
    lines = down + sum(label.count("\n") for label in labels)
    height = ROW_HEIGHT * rows + LEGEND_LINE * lines + 0.25
    figure = Figure((WIDTH, height))
    bottom = (LEGEND_LINE * lines + 0.7) / height
    figure.subplots_adjust(0.068, bottom, 0.98, 1 - 0.3 / height, wspace=0.115 * columns, hspace=0.5)
    ncols = math.ceil(len(labels) / down)
    figure.legend(legend.values(), labels, loc="lower center", ncols=ncols, frameon=False, labelspacing=0.4)
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def _label(axes: Axes, title: str, x_label: str, y_label: str) -> None:
    axes.set(title=title, xlabel=x_label, ylabel=y_label)
    axes.xaxis.set_label_coords(0.5, -0.17)
    for axis in (axes.xaxis, axes.yaxis):
        if axis.get_scale() == "linear":
            axis.set_major_locator(MaxNLocator(3 if axis is axes.xaxis else 5, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(_short_number)
        axis.set_minor_locator(NullLocator())


def _curves_figure(conditions: Sequence[Condition]) -> Figure:
    several_agents = len({condition.agent for condition in conditions}) > 1
    legend = {}
    for condition, colour in zip(conditions, COLOURS, strict=False):
        name = f"{condition.encoder} + {condition.agent}" if several_agents else condition.encoder
        drawn, total = len(_with_episodes(condition)), len(condition.runs)
        seeds = f"n={drawn}" if drawn == total else f"n={drawn} of {total}"
        legend[f"{name} ({seeds})"] = Line2D([], [], color=colour, linewidth=2.5)
    figure, cells = _sheet(2, len(PANELS) // 2, legend)
    for axes, panel in zip(cells, PANELS, strict=True):
        _draw_panel(axes, panel, conditions)
        _label(axes, panel.title, panel.x_label, panel.y_label)
    return figure


def _draw_panel(axes: Axes, panel: Panel, conditions: Sequence[Condition]) -> None:
    extremes = []
    for condition, colour in zip(conditions, COLOURS, strict=False):
        curve = panel.curve(_with_episodes(condition))
        mean, margin = mean_and_margin(curve.runs)
        axes.plot(curve.x, mean, color=colour, linewidth=1.1, marker="o" if len(mean) == 1 else "")
        if len(curve.runs) > 1:
            axes.fill_between(curve.x, mean - margin, mean + margin, color=colour, alpha=0.14, linewidth=0)
        # The band of two or three seeds is so wide that it would flatten every curve, so the runs cap it.
        extremes.append(np.fmax(mean - margin, curve.runs.min(axis=0)).min())
        extremes.append(np.fmin(mean + margin, curve.runs.max(axis=0)).max())
    if (low := min(extremes)) == (high := max(extremes)):
        return
    if panel.y_label == "steps" and high > 10 * low > 0:
        axes.set(yscale="log", ylim=(low / 1.2, high * 1.2))
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 3) if high < 1000 * low else (1,), numticks=12))
    else:
        axes.set_ylim(low - 0.05 * (high - low), high + 0.05 * (high - low))


def _points(conditions: Sequence[Condition], *keys: str) -> Points:
    samples = {condition: [condition.values(key) for key in keys] for condition in conditions}
    return {
        condition: [float(interquartile_mean(values)) for values in pair]
        for condition, pair in samples.items()
        if all(map(len, pair))
    }


def _scatter_figure(conditions: Sequence[Condition], scatters: dict[tuple[str, str, str], Points]) -> Figure:
    """Colour and fill show the encoder. Shape shows the agent, or the encoder too if there is one agent."""
    conditions = [condition for condition in conditions if condition.finished]
    encoders, agents = (
        list(group(conditions, lambda c: c.encoder)),
        list(group(conditions, lambda c: c.agent)),
    )

    def look(encoder: int, agent: int) -> dict[str, Any]:
        lap, colour = divmod(encoder, len(COLOURS))
        marker = MARKERS[(agent if len(agents) > 1 else encoder) % len(MARKERS)]
        fill = ("full", "none", "left", "top")[lap % 4]
        return {"color": COLOURS[colour], "fillstyle": fill, "marker": marker, "linestyle": "", "alpha": 0.85}

    legend = {encoder: Line2D([], [], **look(index, 0)) for index, encoder in enumerate(encoders)}
    for index, agent in enumerate(agents if len(agents) > 1 else []):
        key = legend[f"agent: {agent or 'none'}"] = Line2D([], [], **look(0, index))
        key.set_color("#555555")
    figure, cells = _sheet(1, len(scatters), legend)
    for axes, ((title, x_key, y_key), points) in zip(cells, scatters.items(), strict=True):
        xs = [x for x, _ in points.values()]
        if x_key == "encoder/frames" and max(xs) > 100 * max(1, min(xs)):
            axes.set_xscale("symlog", linthresh=10)
        for condition, point in points.items():
            axes.plot(*point, **look(encoders.index(condition.encoder), agents.index(condition.agent)))
        _label(axes, title, MEASURES[x_key], MEASURES[y_key])
    return figure
